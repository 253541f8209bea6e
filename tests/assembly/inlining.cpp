// A call that takes several vectors abreast would pass them through memory, and make its loop several times as slow.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>

using Floats = oriel::View<oriel::Cpu, float>;

extern "C" void every_kind_of_loop(const oriel::Cpu& device, const Floats& x, const Floats& weights, const Floats& y) {
  oriel::activation(device, x, y, oriel::act::Gelu{});
  oriel::softmax(device, x, y);
  oriel::layer_norm(device, x, weights, weights, y);
  oriel::reduce(device, x, y);
  oriel::local_response_norm(device, x, y);
}

// Oriel's LayerNorm, RmsNorm and Reduce.
#include "devices.hpp"
#include "oriel_sides/operands.hpp"

namespace bench {
namespace {

template <typename T, oriel::Backend Device>
Trial norm(const Device& device, const Problem& problem) {
  const Operands<Device, T> operands(device, problem);
  const auto x = operands.input(0);
  const auto scale = operands.input(1);
  const auto y = operands.output();
  const oriel::NormOptions options{.axis = problem.row.axis, .epsilon = norm_epsilon};
  if (problem.row.work == Work::rms_norm) {
    oriel::RmsNorm<Device, T> kernel(device, x.info(), scale.info(), y.info(), options);
    return operands.trial([=, kernel = std::move(kernel)] { kernel.run(x, scale, y); });
  }
  const auto bias = operands.input(2);
  oriel::LayerNorm<Device, T> kernel(device, x.info(), scale.info(), bias.info(), y.info(), options);
  return operands.trial([=, kernel = std::move(kernel)] { kernel.run(x, scale, bias, y); });
}

template <oriel::Backend Device>
Trial sum(const Device& device, const Problem& problem) {
  const Operands<Device, float> operands(device, problem);
  const auto x = operands.input(0);
  const auto y = operands.output();
  oriel::Reduce<Device, float, oriel::op::Sum> kernel(device, x.info(), y.info(), {.axis = problem.row.axis});
  return operands.trial([=, kernel = std::move(kernel)] { kernel.run(x, y); });
}

const OrielRegistration side([](const auto& device, const Problem& problem) {
  const Row& row = problem.row;
  if (row.work == Work::reduce) return sum(device, problem);
  if (row.work != Work::layer_norm && row.work != Work::rms_norm) return Trial{};
  return with_float_type(row, [&]<typename T>(T) { return norm<T>(device, problem); });
});

}  // namespace
}  // namespace bench

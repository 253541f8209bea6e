// Two formulas on an image: a mix of its channels, and a curve.
#include <cstdint>

#include "devices.hpp"
#include "oriel_sides/operands.hpp"

namespace bench {
namespace {

template <oriel::Backend Device, typename T, typename Fusion>
Trial evaluate(const Device& device, const Operands<Device, T>& operands, const Fusion& x) {
  const auto y = operands.output();
  oriel::Evaluate<Device, T> kernel(device, x.info(), y.info());
  return operands.trial([=, kernel = std::move(kernel)] { kernel.run(x, y); });
}

template <typename T, oriel::Backend Device>
Trial grey(const Device& device, const Problem& problem) {
  const Operands<Device, T> operands(device, problem);
  const auto image = operands.input(0);
  const auto mix = [](auto r, auto g, auto b) {
    return oriel::math::fma(b, grey_weights[2], oriel::math::fma(g, grey_weights[1], r * grey_weights[0]));
  };
  return evaluate(device, operands, oriel::fuse(mix, image.select(2, 0), image.select(2, 1), image.select(2, 2)));
}

template <oriel::Backend Device>
Trial gamma(const Device& device, const Problem& problem) {
  const Operands<Device, std::uint8_t> operands(device, problem);
  const auto curve = [](auto x) { return 255.0F * oriel::math::pow(x / 255.0F, gamma_exponent); };
  return evaluate(device, operands, oriel::fuse(curve, operands.input(0)));
}

const OrielRegistration side([](const auto& device, const Problem& problem) {
  if (problem.row.work == Work::gamma) return gamma(device, problem);
  if (problem.row.work != Work::grey) return Trial{};
  return problem.row.type == Type::u8 ? grey<std::uint8_t>(device, problem) : grey<float>(device, problem);
});

}  // namespace
}  // namespace bench

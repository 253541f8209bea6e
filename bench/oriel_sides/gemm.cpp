// Oriel's Gemm: plain, with packed weights, and with an epilogue.
#include "devices.hpp"
#include "oriel_sides/operands.hpp"

namespace bench {
namespace {

/// `weights` is B, packed or not. There is one epilogue or none.
template <oriel::Backend Device, typename T, typename Weights, typename... Epilogue>
Trial multiply(const Device& device, const Operands<Device, T>& operands, Weights weights, Epilogue... epilogue) {
  const auto a = operands.input(0);
  const auto out = operands.output();
  oriel::Gemm<Device, T> kernel(device, a.info(), weights.info(), out.info(), epilogue.info()...);
  return operands.trial(
      [=, b = std::move(weights), kernel = std::move(kernel)] { kernel.run(a, b, out, epilogue...); });
}

template <oriel::Backend Device, typename T, typename... Epilogue>
Trial gemm(const Device& device, const Operands<Device, T>& operands, const Row& row, Epilogue... epilogue) {
  const auto b = row.transposed ? operands.input(1).permute({1, 0}) : operands.input(1);
  if (row.packed) return multiply(device, operands, oriel::pack(device, b), epilogue...);
  return multiply(device, operands, b, epilogue...);
}

const OrielRegistration side([]<oriel::Backend Device>(const Device& device, const Problem& problem) {
  const Row& row = problem.row;
  if (row.work == Work::gemm_gelu) {
    const Operands<Device, float> operands(device, problem);
    const auto formula = [](auto ab, auto bias) { return oriel::act::Gelu{}(ab + bias); };
    return gemm(device, operands, row, oriel::fuse(formula, oriel::product, operands.input(2)));
  }
  if (row.work != Work::gemm) return Trial{};
  return with_float_type(row, [&]<typename T>(T) { return gemm(device, Operands<Device, T>(device, problem), row); });
});

}  // namespace
}  // namespace bench

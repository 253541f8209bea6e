// Evaluate: computes a fusion into memory, in one pass.
#pragma once

#include "oriel/kernels/detail/map_kernel.hpp"

namespace oriel::inline ORIEL_ISA {

/// `out = x`, with `x` broadcast to `out` and converted to `T`. Stored to an integer, a value rounds to nearest even
/// and saturates, and NaN gives 0. The scalars of a fusion are those of the one given to `run`.
template <Backend B, FormulaElement T, ShapePolicy... Policies>
class Evaluate : public detail::MapKernel<B, T> {
 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& out) {
    return detail::Checks(name)
        .readable("x", x.type())
        .template output<T, Policies...>("out", out)
        .broadcasts("x", x.shape(), out.shape());
  }

  /// The smallest output. Any shape that this one broadcasts to will do.
  template <InputInfo X>
  static constexpr Shape output_shape(const X& x) {
    return x.shape();
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& out) {
    return Evaluate::select(validate(x, out), work(x, out));
  }

  template <InputInfo X>
  Evaluate(const B& device, const X& x, const TensorInfo& out)
      : detail::MapKernel<B, T>(device, name, validate(x, out), work(x, out)) {}

  template <FormulaInputOn<B> X, OutputOf<B, T> Out>
  void run(const X& x, Out&& out, const OptionalWindow& window = std::nullopt) const {
    this->launch(work(x, out), window);
  }

 private:
  static constexpr const char* name = "evaluate";

  static constexpr auto work(const auto& x, const auto& out) {
    return detail::assign(out, "out", detail::lower(x, "x"));
  }
};

/// Computes the fusion `x` into `out`. With a tensor as `x`, it converts between element types.
template <ShapePolicy... Policies, Backend B, FormulaInputOn<B> X, FormulaOutputOn<B> Out>
void evaluate(const B& device, const X& x, Out&& out) {
  Evaluate<B, detail::ElementOf<Out>, Policies...>(detail::for_one_call(device), x.info(), out.info()).run(x, out);
}

}  // namespace oriel::inline ORIEL_ISA

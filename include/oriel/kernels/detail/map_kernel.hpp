// The base of the kernels on the map pattern.
#pragma once

#include "oriel/fusion/fuse.hpp"
#include "oriel/fusion/patterns/map.hpp"
#include "oriel/kernels/detail/kernel.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// `output = expression`, element by element.
template <Formula F>
struct MapCall {
  Array<Argument, 1 + F::tensor_count> arguments;
  F formula;
  Array<float, F::scalar_count> scalars;

  [[nodiscard]] constexpr Mapping mapping(const char* kernel) const { return {kernel, arguments[0].info->shape(), {}}; }
};

/// The output, and then the expression's tensors.
template <class Y, Formula F>
[[gnu::always_inline]] constexpr auto map_arguments(const Y& output, const char* name,
                                                    const Expression<F>& expression) {
  return concatenate(Array<Argument, 1>{{argument(output, name)}}, expression.tensors);
}

template <class Y, Formula F>
[[gnu::always_inline]] constexpr MapCall<F> assign(const Y& output, const char* name, const Expression<F>& expression) {
  return {map_arguments(output, name, expression), expression.formula, expression.scalars};
}

template <class B, class T>
class MapKernel : public Kernel<typename B::MapPlan> {
 protected:
  template <Formula F>
  MapKernel(const B& device, const char* kernel, const Validation& validation, const MapCall<F>& work)
      : Kernel<typename B::MapPlan>(validated(validation, work).mapping(kernel), work.arguments) {
    if (!this->frame_.empty()) this->plan_.emplace(device, MapProblem{this->frame_.space()}, work.formula);
  }

  template <Formula F>
  static constexpr std::string_view select(const Validation& validation, const MapCall<F>& work) {
    return select_variant<typename B::MapPlan>(validated(validation, work).mapping(""), work.arguments,
                                               [](const Space& space) { return MapProblem{space}; });
  }

  template <Formula F>
  void launch(const MapCall<F>& work, const OptionalWindow& window) const {
    this->execute(work.arguments, window, [&](const Space& space, const Address* addresses) {
      this->plan_->template run<T>(MapProblem{space}, work.formula, {addresses, work.scalars.data()});
    });
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail

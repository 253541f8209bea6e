// Reduce: the sum, mean, maximum or minimum along one axis.
#pragma once

#include "oriel/kernels/detail/rows_kernel.hpp"

namespace oriel::inline ORIEL_ISA {
namespace detail {

struct MeanStage : SumStage {
  template <class V>
  static V settle(V total, V n, const V* /*k*/) {
    return total / n;
  }
};

struct MinStage : SumStage {
  static constexpr float identity = infinity;

  template <class V>
  static V combine(V a, V b) {
    return math::min(a, b);
  }
};

template <class S>
struct Reduction : Policy<PolicyKind::reduction> {
  using Program = OneStage<S, false, true>;
};

}  // namespace detail

/// What Reduce computes. A NaN wins in `Max` and `Min`. Only `Sum` is defined over an empty axis.
namespace op {
struct Sum : detail::Reduction<detail::SumStage> {};
struct Mean : detail::Reduction<detail::MeanStage> {};
struct Max : detail::Reduction<detail::MaxStage> {};
struct Min : detail::Reduction<detail::MinStage> {};
}  // namespace op

/// The options of Reduce.
struct ReduceOptions {
  Index axis = -1;
};

/// One of `oriel::op`, `FixedShape` or `FixedAxis`.
template <class P>
concept ReducePolicy = RowPolicy<P> || detail::PolicyOf<P, detail::PolicyKind::reduction>;

/// Reduces `x`, which may be a fusion, along an axis that `y` keeps with size 1. The default operation is `op::Sum`.
template <RowsBackend B, FloatElement T, ReducePolicy... Policies>
class Reduce : public detail::RowsKernel<B, T, typename detail::PolicyOr<op::Sum, Policies...>::Program, Policies...> {
  using Operation = detail::PolicyOr<op::Sum, Policies...>;
  using Base = detail::RowsKernel<B, T, typename Operation::Program, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& y, const ReduceOptions& options = {}) {
    detail::Checks checks = detail::check_rows<Policies...>(name, "x", x, options.axis);
    return detail::check_row_values<Policies...>(checks, "y", y, x.shape(), options.axis)
        .template output<T>("y", y)
        .that(std::same_as<Operation, op::Sum> || x.shape().element_count() != 0 || y.element_count() == 0,
              "axis {} of shape {} is empty, and only a sum is defined over that", options.axis, x.shape());
  }

  template <InputInfo X>
  static constexpr Shape output_shape(const X& x, const ReduceOptions& options = {}) {
    return detail::reduced_shape(name, x.shape(), detail::row_axis<Policies...>(options.axis));
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& y, const ReduceOptions& options = {}) {
    return Base::select(validate(x, y, options), x.shape(), options.axis, work(x, y));
  }

  template <InputInfo X>
  Reduce(const B& device, const X& x, const TensorInfo& y, const ReduceOptions& options = {})
      : Base(device, name, validate(x, y, options), x.shape(), options.axis, work(x, y)) {}

  template <FloatInputOn<B> X, OutputOf<B, T> Y>
  void run(const X& x, Y&& y, const OptionalWindow& window = std::nullopt) const {
    this->launch(work(x, y), window);
  }

 private:
  static constexpr const char* name = "reduce";

  static constexpr auto work(const auto& x, const auto& y) {
    return Base::rows_call({{detail::argument(y, "y")}}, detail::lower(x, "x"));
  }
};

/// Reduces `x`, which may be a fusion, along an axis that `y` keeps with size 1: `reduce<op::Max>(device, x, y)`.
template <ReducePolicy... Policies, RowsBackend B, FloatInputOn<B> X, FloatOutputOn<B> Y>
void reduce(const B& device, const X& x, Y&& y, const ReduceOptions& options = {}) {
  Reduce<B, detail::ElementOf<Y>, Policies...>(detail::for_one_call(device), x.info(), y.info(), options).run(x, y);
}

}  // namespace oriel::inline ORIEL_ISA

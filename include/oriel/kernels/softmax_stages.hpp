// The three stages of Softmax, for a row that is spread over several devices.
#pragma once

#include "oriel/kernels/detail/map_kernel.hpp"
#include "oriel/kernels/softmax.hpp"

namespace oriel::inline ORIEL_ISA {
namespace detail {

constexpr Checks& check_stage_beta(Checks& checks, float beta) {
  return checks.that(is_finite(beta) && beta > 0, "beta {} must be finite and positive", beta);
}

template <class... Policies>
constexpr Checks check_stage(const char* kernel, const char* name, const auto& x, const SoftmaxOptions& options) {
  Checks checks = check_rows<Policies...>(kernel, name, x, options.axis);
  check_stage_beta(checks, options.beta);
  return checks;
}

template <bool Log>
struct ShiftAndExponentiate {
  template <class V>
  V operator()(const V& x, const V& maximum, const V& before, const V& after) const {
    V t = math::fma(x, before, -shift_for_maximum(maximum) * before) * after;
    if constexpr (Log) {
      return t;
    } else {
      return math::exp(t);
    }
  }
};

struct SumOfExponentials : SumStage {
  template <class V>
  static V term(V t, const V* /*k*/) {
    return math::exp(t);
  }
};

template <class... Policies>
using ShiftExpSumProgram =
    OneStage<std::conditional_t<has_policy<PolicyKind::log, Policies...>, SumOfExponentials, SumStage>, true, true>;

template <class... Policies>
struct NormaliseBySum {
  template <class V>
  V operator()(const V& y, const V& sum) const {
    if constexpr (has_policy<PolicyKind::log, Policies...>) {
      return y - normaliser<Policies...>(sum);
    } else if constexpr (has_policy<PolicyKind::masked_rows, Policies...>) {
      return y / math::select(sum == 0.0F, 1.0F, sum);
    } else {
      return y / sum;
    }
  }
};

}  // namespace detail

/// The first stage: each row's maximum, which is minus infinity for an empty row and NaN if the row has one. `max`
/// keeps the axis with size 1. It is `float` or of `x`'s type, since a narrower type would round it.
template <RowsBackend B, FloatElement T, SoftmaxPolicy... Policies>
class SoftmaxMax : public detail::RowsKernel<B, T, detail::OneStage<detail::MaxStage, false, true>, Policies...> {
  using Base = detail::RowsKernel<B, T, detail::OneStage<detail::MaxStage, false, true>, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& max, const SoftmaxOptions& options = {}) {
    detail::Checks checks = detail::check_stage<Policies...>(name, "x", x, options);
    return detail::check_row_values<Policies...>(checks, "max", max, x.shape(), options.axis)
        .template output<T>("max", max)
        .that(std::same_as<T, float> || max.type() == x.type(), "max is {}, but must be float or x's type, {}",
              max.type(), x.type());
  }

  template <InputInfo X>
  static constexpr Shape output_shape(const X& x, const SoftmaxOptions& options = {}) {
    return detail::reduced_shape(name, x.shape(), detail::row_axis<Policies...>(options.axis));
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& max,
                                                   const SoftmaxOptions& options = {}) {
    return Base::select(validate(x, max, options), x.shape(), options.axis, work(x, max));
  }

  template <InputInfo X>
  SoftmaxMax(const B& device, const X& x, const TensorInfo& max, const SoftmaxOptions& options = {})
      : Base(device, name, validate(x, max, options), x.shape(), options.axis, work(x, max)) {}

  template <FloatInputOn<B> X, OutputOf<B, T> Max>
  void run(const X& x, Max&& max, const OptionalWindow& window = std::nullopt) const {
    this->launch(work(x, max), window);
  }

 private:
  static constexpr const char* name = "softmax_max";

  static constexpr auto work(const auto& x, const auto& max) {
    return Base::rows_call({{detail::argument(max, "max")}}, detail::lower(x, "x"));
  }
};

/// The second stage: `y = exp(beta * (x - max))`, and each row's sum of that. Under `Log`, `y` is `beta * (x - max)`
/// and the sum is still of the exponentials. A masked element adds 0 even where `max` is minus infinity.
template <RowsBackend B, FloatElement T, SoftmaxPolicy... Policies>
class SoftmaxShiftExpSum : public detail::RowsKernel<B, T, detail::ShiftExpSumProgram<Policies...>, Policies...> {
  using Base = detail::RowsKernel<B, T, detail::ShiftExpSumProgram<Policies...>, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& max, const TensorInfo& y, const TensorInfo& sum,
                                       const SoftmaxOptions& options = {}) {
    detail::Checks checks = detail::check_stage<Policies...>(name, "x", x, options);
    detail::check_row_values<Policies...>(checks, "max", max, x.shape(), options.axis);
    detail::check_row_values<Policies...>(checks, "sum", sum, x.shape(), options.axis).writable("sum", sum);
    return checks.template output<T>("y", y).shape("y", y.shape(), x.shape());
  }

  /// The shape of `y`. That of `sum` is the shape of `max`.
  template <InputInfo X>
  static constexpr Shape output_shape(const X& x, const SoftmaxOptions& /*options*/ = {}) {
    return x.shape();
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& max, const TensorInfo& y,
                                                   const TensorInfo& sum, const SoftmaxOptions& options = {}) {
    return Base::select(validate(x, max, y, sum, options), x.shape(), options.axis, work(x, max, y, sum, 1.0F));
  }

  template <InputInfo X>
  SoftmaxShiftExpSum(const B& device, const X& x, const TensorInfo& max, const TensorInfo& y, const TensorInfo& sum,
                     const SoftmaxOptions& options = {})
      : Base(device, name, validate(x, max, y, sum, options), x.shape(), options.axis, work(x, max, y, sum, 1.0F)),
        beta_(options.beta) {}

  /// Throws, and keeps the old value, if `validate` would refuse this one.
  void set_beta(float beta) {
    detail::Checks checks(name);
    detail::check_stage_beta(checks, beta).require();
    beta_ = beta;
  }

  template <FloatInputOn<B> X, FloatTensorOn<B> Max, OutputOf<B, T> Y, FloatOutputOn<B> Sum>
  void run(const X& x, const Max& max, Y&& y, Sum&& sum, const OptionalWindow& window = std::nullopt) const {
    this->launch(work(x, max, y, sum, beta_), window);
  }

 private:
  static constexpr const char* name = "softmax_shift_exp_sum";

  static constexpr auto work(const auto& x, const auto& max, const auto& y, const auto& sum, float beta) {
    using namespace detail;
    const SplitBeta split(beta);
    const ShiftAndExponentiate<has_policy<PolicyKind::log, Policies...>> shift;
    return Base::rows_call({{argument(y, "y"), argument(sum, "sum")}},
                           call(shift, lower(x, "x"), lower(max, "max"), scalar(split.before), scalar(split.after)));
  }

  float beta_;
};

/// The last stage: `out = y / sum`, or `y - log(sum)` under `Log`. It reduces nothing, so a window may cut any axis.
template <Backend B, FloatElement T, SoftmaxPolicy... Policies>
class SoftmaxNorm : public detail::MapKernel<B, T> {
 public:
  template <InputInfo Y>
  static constexpr Validation validate(const Y& y, const TensorInfo& sum, const TensorInfo& out,
                                       const SoftmaxOptions& options = {}) {
    detail::Checks checks = detail::check_stage<Policies...>(name, "y", y, options);
    detail::check_row_values<Policies...>(checks, "sum", sum, y.shape(), options.axis);
    return checks.template output<T>("out", out).shape("out", out.shape(), y.shape());
  }

  template <InputInfo Y>
  static constexpr Shape output_shape(const Y& y, const SoftmaxOptions& /*options*/ = {}) {
    return y.shape();
  }

  template <InputInfo Y>
  static constexpr std::string_view select_variant(const Y& y, const TensorInfo& sum, const TensorInfo& out,
                                                   const SoftmaxOptions& options = {}) {
    return SoftmaxNorm::select(validate(y, sum, out, options), work(y, sum, out));
  }

  template <InputInfo Y>
  SoftmaxNorm(const B& device, const Y& y, const TensorInfo& sum, const TensorInfo& out,
              const SoftmaxOptions& options = {})
      : detail::MapKernel<B, T>(device, name, validate(y, sum, out, options), work(y, sum, out)) {}

  template <FloatInputOn<B> Y, FloatTensorOn<B> Sum, OutputOf<B, T> Out>
  void run(const Y& y, const Sum& sum, Out&& out, const OptionalWindow& window = std::nullopt) const {
    this->launch(work(y, sum, out), window);
  }

 private:
  static constexpr const char* name = "softmax_norm";

  static constexpr auto work(const auto& y, const auto& sum, const auto& out) {
    using namespace detail;
    return assign(out, "out", call(NormaliseBySum<Policies...>{}, lower(y, "y"), lower(sum, "sum")));
  }
};

/// The first stage of a softmax: each row's maximum.
template <SoftmaxPolicy... Policies, RowsBackend B, FloatInputOn<B> X, FloatOutputOn<B> Max>
requires detail::OneOf < detail::ElementOf<Max>,
float, detail::ElementOf < X >>
           void softmax_max(const B& device, const X& x, Max&& max, const SoftmaxOptions& options = {}) {
  SoftmaxMax<B, detail::ElementOf<Max>, Policies...>(detail::for_one_call(device), x.info(), max.info(), options)
      .run(x, max);
}

/// The second stage of a softmax: `y = exp(beta * (x - max))`, and each row's sum.
template <SoftmaxPolicy... Policies, RowsBackend B, FloatInputOn<B> X, FloatTensorOn<B> Max, FloatOutputOn<B> Y,
          FloatOutputOn<B> Sum>
void softmax_shift_exp_sum(const B& device, const X& x, const Max& max, Y&& y, Sum&& sum,
                           const SoftmaxOptions& options = {}) {
  SoftmaxShiftExpSum<B, detail::ElementOf<Y>, Policies...>(detail::for_one_call(device), x.info(), max.info(), y.info(),
                                                           sum.info(), options)
      .run(x, max, y, sum);
}

/// The last stage of a softmax: `out = y / sum`.
template <SoftmaxPolicy... Policies, Backend B, FloatInputOn<B> Y, FloatTensorOn<B> Sum, FloatOutputOn<B> Out>
void softmax_norm(const B& device, const Y& y, const Sum& sum, Out&& out, const SoftmaxOptions& options = {}) {
  SoftmaxNorm<B, detail::ElementOf<Out>, Policies...>(detail::for_one_call(device), y.info(), sum.info(), out.info(),
                                                      options)
      .run(y, sum, out);
}

}  // namespace oriel::inline ORIEL_ISA

// Softmax along one axis.
#pragma once

#include "oriel/kernels/detail/rows_kernel.hpp"
#include "oriel/math/functions.hpp"

namespace oriel::inline ORIEL_ISA {

/// The options of Softmax and of its stages.
struct SoftmaxOptions {
  Index axis = -1;    ///< In `[-rank, rank)`.
  float beta = 1.0F;  ///< Finite and not 0. For the stages it is also positive.
};

/// `Log`, `ZeroMaskedRows`, `FixedShape` or `FixedAxis`.
template <class P>
concept SoftmaxPolicy = RowPolicy<P> || detail::PolicyOf<P, detail::PolicyKind::log, detail::PolicyKind::masked_rows>;

namespace detail {

/// `beta` as two factors, to be applied before and after the maximum is subtracted. The first is exact and carries the
/// sign, which turns a minimum into a maximum. It halves where `beta` is small: the difference of two finite inputs can
/// overflow although `beta` times that difference does not.
struct SplitBeta {
  constexpr explicit SplitBeta(float beta)
      : before((beta < 0 ? -1.0F : 1.0F) * (beta > -1 && beta < 1 ? 0.5F : 1.0F)), after(beta / before) {}

  float before;
  float after;
};

/// What to subtract from a row: its maximum, or 0 if it is wholly masked, so that its terms are 0 rather than NaN.
template <class V>
V shift_for_maximum(V maximum) {
  return math::select(maximum == -infinity, 0.0F, maximum);
}

/// What the last step of a softmax makes of a row's sum: the factor, or under `Log` the number to subtract.
template <class... Policies, class V>
V normaliser(V sum) {
  if constexpr (has_policy<PolicyKind::masked_rows, Policies...>) sum = math::select(sum == 0.0F, 1.0F, sum);
  if constexpr (has_policy<PolicyKind::log, Policies...>) {
    return math::log(sum);
  } else {
    return 1.0F / sum;
  }
}

template <class... Policies>
struct SoftmaxRows {
  static constexpr bool logarithm = has_policy<PolicyKind::log, Policies...>;
  enum Scalar { before, after, after_in_octaves };

  // A NaN may get lost in the maximum, because it comes back in the sum.
  struct Shift : MaxStage {
    template <class V>
    static V term(V x, const V* k) {
      return x * k[before];
    }
    template <class V>
    static V combine(V a, V b) {
      return larger(a, b);
    }
    template <class V>
    static V settle(V maximum, V /*n*/, const V* /*k*/) {
      return -shift_for_maximum(maximum);
    }
    template <class V>
    static V advance(V x, V minus_maximum, const V* k) {
      const V difference = math::fma(x, k[before], minus_maximum);
      if constexpr (logarithm) {
        return difference * k[after];
      } else {
        return exp2_nonpositive(difference * k[after_in_octaves]);
      }
    }
  };

  struct Normalise : SumStage {
    template <class V>
    static V term(V v, const V* /*k*/) {
      if constexpr (logarithm) {
        return exp2_nonpositive(v * log2_e);
      } else {
        return v;
      }
    }
    template <class V>
    static V settle(V sum, V /*n*/, const V* /*k*/) {
      return normaliser<Policies...>(sum);
    }
    template <class V>
    static V advance(V v, V settled, const V* /*k*/) {
      return logarithm ? v - settled : v * settled;
    }
  };

  using Stages = boost::hana::basic_tuple<Shift, Normalise>;
  static constexpr Index stage_count = 2;
  static constexpr Index scalar_count = 3;
  static constexpr bool writes_elements = true;
  static constexpr bool writes_rows = false;

  template <class V>
  static Array<V, 2> merge(const Array<V, 2>& a, V /*a_n*/, const Array<V, 2>& b, V /*b_n*/, const V* k) {
    const V maximum = larger(a[0], b[0]);
    const V shift = shift_for_maximum(maximum);
    const V a_weight = exp2_nonpositive((a[0] - shift) * k[after_in_octaves]);
    const V b_weight = exp2_nonpositive((b[0] - shift) * k[after_in_octaves]);
    return {{maximum, math::fma(a[1], a_weight, b[1] * b_weight)}};
  }

  static constexpr Array<float, scalar_count> scalars(float beta) {
    const SplitBeta split(beta);
    // An infinite factor would turn the maximum's own difference of 0 into NaN.
    constexpr float highest = 0x1.6p127F;
    return {{split.before, split.after, (split.after < highest ? split.after : highest) * log2_e}};
  }
};

/// The program for a kernel's policies. Those that do not change it are left out, so that they share its code.
template <class... Policies>
using SoftmaxProgram =
    SoftmaxRows<std::conditional_t<has_policy<PolicyKind::log, Policies...>, policy::Log, void>,
                std::conditional_t<has_policy<PolicyKind::masked_rows, Policies...>, policy::ZeroMaskedRows, void>>;

}  // namespace detail

/// `y = exp(t) / sum exp(t)` along an axis, with `t = beta * (x - m)`, where `m` is the row's maximum, or its minimum
/// for a negative `beta`. `x` may be a fusion. An element where `beta * x` is minus infinity gives exactly 0. A NaN,
/// the opposite infinity, or (unless `ZeroMaskedRows`) a wholly masked row makes the row NaN.
template <RowsBackend B, FloatElement T, SoftmaxPolicy... Policies>
class Softmax : public detail::RowsKernel<B, T, detail::SoftmaxProgram<Policies...>, Policies...> {
  using Program = detail::SoftmaxProgram<Policies...>;
  using Base = detail::RowsKernel<B, T, Program, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& y, const SoftmaxOptions& options = {}) {
    detail::Checks checks = detail::check_rows<Policies...>(name, "x", x, options.axis);
    return check_beta(checks, options.beta).template output<T>("y", y).shape("y", y.shape(), x.shape());
  }

  template <InputInfo X>
  static constexpr Shape output_shape(const X& x, const SoftmaxOptions& /*options*/ = {}) {
    return x.shape();
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& y,
                                                   const SoftmaxOptions& options = {}) {
    return Base::select(validate(x, y, options), x.shape(), options.axis, work(x, y, {}));
  }

  template <InputInfo X>
  Softmax(const B& device, const X& x, const TensorInfo& y, const SoftmaxOptions& options = {})
      : Base(device, name, validate(x, y, options), x.shape(), options.axis, work(x, y, {})),
        scalars_(Program::scalars(options.beta)) {}

  /// Throws, and keeps the old value, if `validate` would refuse this one.
  void set_beta(float beta) {
    detail::Checks checks(name);
    check_beta(checks, beta).require();
    scalars_ = Program::scalars(beta);
  }

  template <FloatInputOn<B> X, OutputOf<B, T> Y>
  void run(const X& x, Y&& y, const OptionalWindow& window = std::nullopt) const {
    this->launch(work(x, y, scalars_), window);
  }

 private:
  using Scalars = detail::Array<float, Program::scalar_count>;
  static constexpr const char* name = "softmax";

  static constexpr detail::Checks& check_beta(detail::Checks& checks, float beta) {
    return checks.that(detail::is_finite(beta) && beta != 0, "beta {} must be finite and not 0", beta);
  }

  static constexpr auto work(const auto& x, const auto& y, const Scalars& scalars) {
    return Base::rows_call({{detail::argument(y, "y")}}, detail::lower(x, "x"), scalars);
  }

  Scalars scalars_;
};

/// Softmax of `x` along an axis, the last by default. `x` may be a fusion.
template <SoftmaxPolicy... Policies, RowsBackend B, FloatInputOn<B> X, FloatOutputOn<B> Y>
void softmax(const B& device, const X& x, Y&& y, const SoftmaxOptions& options = {}) {
  Softmax<B, detail::ElementOf<Y>, Policies...>(detail::for_one_call(device), x.info(), y.info(), options).run(x, y);
}

}  // namespace oriel::inline ORIEL_ISA

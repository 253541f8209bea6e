// LayerNorm and RmsNorm: rows scaled to unit variance, or to a unit mean square.
#pragma once

#include "oriel/kernels/detail/rows_kernel.hpp"

namespace oriel::inline ORIEL_ISA {

/// The options of LayerNorm and RmsNorm.
struct NormOptions {
  Index axis = -1;
  float epsilon = 1e-5F;  ///< Finite and not negative.
};

namespace detail {

/// Divides by the root of the mean square plus epsilon, the program's one scalar.
struct UnitSquareStage : SumStage {
  template <class V>
  static V term(V v, const V* /*k*/) {
    return v * v;
  }
  template <class V>
  static V settle(V total, V n, const V* k) {
    return math::rsqrt(total / n + k[0]);
  }
  template <class V>
  static V advance(V v, V factor, const V* /*k*/) {
    return v * factor;
  }
};

/// The squares are of the centred values, so that a large common offset does not cancel the variance away.
struct LayerNormRows {
  struct Centre : SumStage {
    template <class V>
    static V settle(V total, V n, const V* /*k*/) {
      return total / n;
    }
    template <class V>
    static V advance(V v, V mean, const V* /*k*/) {
      return v - mean;
    }
  };

  using Stages = boost::hana::basic_tuple<Centre, UnitSquareStage>;
  static constexpr Index stage_count = 2;
  static constexpr Index scalar_count = 1;
  static constexpr bool writes_elements = true;
  static constexpr bool writes_rows = false;

  /// Each piece's squares are about its own mean, so the distance between the means adds a term.
  template <class V>
  static Array<V, 2> merge(const Array<V, 2>& a, V a_n, const Array<V, 2>& b, V b_n, const V* /*k*/) {
    const V distance = b[0] / b_n - a[0] / a_n;
    return {{a[0] + b[0], math::fma(distance * distance, a_n * (b_n / (a_n + b_n)), a[1] + b[1])}};
  }
};

struct ScaleAndShift {
  template <class V>
  V operator()(const V& v, const V& scale) const {
    return v * scale;
  }
  template <class V>
  V operator()(const V& v, const V& scale, const V& bias) const {
    return math::fma(v, scale, bias);
  }
};

/// What both kernels share. `weights` are the scale and, for LayerNorm, the bias.
template <class B, class T, class P, class... Policies>
class RowNorm : public RowsKernel<B, T, P, Policies...> {
  using Base = RowsKernel<B, T, P, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Shape output_shape(const X& x, const NormOptions& /*options*/ = {}) {
    return x.shape();
  }

  /// Throws, and keeps the old value, if `validate` would refuse this one.
  void set_epsilon(float epsilon) {
    Checks checks(name);
    check_epsilon(checks, epsilon).require();
    epsilon_ = epsilon;
  }

 protected:
  static constexpr Validation validate_norm(const auto& x, const TensorInfo& y, const NormOptions& options,
                                            const auto&... weights) {
    Checks checks = check_rows<Policies...>(name, "x", x, options.axis);
    for (const Argument& weight : work(x, y, 0, weights...).store.tensors) {
      checks.floating(weight.name, weight.info->type()).broadcasts(weight.name, weight.info->shape(), x.shape());
    }
    return check_epsilon(checks, options.epsilon).template output<T>("y", y).shape("y", y.shape(), x.shape());
  }

  static constexpr std::string_view select_norm(const auto& x, const TensorInfo& y, const NormOptions& options,
                                                const auto&... weights) {
    return Base::select(validate_norm(x, y, options, weights...), x.shape(), options.axis, work(x, y, 0, weights...));
  }

  RowNorm(const B& device, const auto& x, const TensorInfo& y, const NormOptions& options, const auto&... weights)
      : Base(device, name, validate_norm(x, y, options, weights...), x.shape(), options.axis,
             work(x, y, 0, weights...)),
        epsilon_(options.epsilon) {}

  void normalise(const auto& x, const auto& y, const OptionalWindow& window, const auto&... weights) const {
    this->launch(work(x, y, epsilon_, weights...), window);
  }

 private:
  static constexpr const char* name = P::stage_count == 2 ? "layer_norm" : "rms_norm";

  static constexpr Checks& check_epsilon(Checks& checks, float epsilon) {
    return checks.that(is_finite(epsilon) && epsilon >= 0, "epsilon {} must be finite and not negative", epsilon);
  }

  static constexpr auto work(const auto& x, const auto& y, float epsilon, const auto& scale, const auto&... bias) {
    return Base::rows_call({{argument(y, "y")}}, lower(x, "x"), {{epsilon}},
                           call(ScaleAndShift{}, lower(product, ""), lower(scale, "scale"), lower(bias, "bias")...));
  }

  float epsilon_;
};

using RmsNormRows = OneStage<UnitSquareStage, true, false, 1>;

}  // namespace detail

/// `y = (x - mean) / sqrt(variance + epsilon) * scale + bias` along an axis, with the biased variance. `x` may be a
/// fusion, and `scale` and `bias` broadcast to it.
template <RowsBackend B, FloatElement T, RowPolicy... Policies>
class LayerNorm : public detail::RowNorm<B, T, detail::LayerNormRows, Policies...> {
  using Base = detail::RowNorm<B, T, detail::LayerNormRows, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& scale, const TensorInfo& bias, const TensorInfo& y,
                                       const NormOptions& options = {}) {
    return Base::validate_norm(x, y, options, scale, bias);
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& scale, const TensorInfo& bias,
                                                   const TensorInfo& y, const NormOptions& options = {}) {
    return Base::select_norm(x, y, options, scale, bias);
  }

  template <InputInfo X>
  LayerNorm(const B& device, const X& x, const TensorInfo& scale, const TensorInfo& bias, const TensorInfo& y,
            const NormOptions& options = {})
      : Base(device, x, y, options, scale, bias) {}

  template <FloatInputOn<B> X, FloatTensorOn<B> Scale, FloatTensorOn<B> Bias, OutputOf<B, T> Y>
  void run(const X& x, const Scale& scale, const Bias& bias, Y&& y, const OptionalWindow& window = std::nullopt) const {
    this->normalise(x, y, window, scale, bias);
  }
};

/// `y = x / sqrt(mean(x^2) + epsilon) * scale` along an axis. `x` may be a fusion, and `scale` broadcasts to it.
template <RowsBackend B, FloatElement T, RowPolicy... Policies>
class RmsNorm : public detail::RowNorm<B, T, detail::RmsNormRows, Policies...> {
  using Base = detail::RowNorm<B, T, detail::RmsNormRows, Policies...>;

 public:
  template <InputInfo X>
  static constexpr Validation validate(const X& x, const TensorInfo& scale, const TensorInfo& y,
                                       const NormOptions& options = {}) {
    return Base::validate_norm(x, y, options, scale);
  }

  template <InputInfo X>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& scale, const TensorInfo& y,
                                                   const NormOptions& options = {}) {
    return Base::select_norm(x, y, options, scale);
  }

  template <InputInfo X>
  RmsNorm(const B& device, const X& x, const TensorInfo& scale, const TensorInfo& y, const NormOptions& options = {})
      : Base(device, x, y, options, scale) {}

  template <FloatInputOn<B> X, FloatTensorOn<B> Scale, OutputOf<B, T> Y>
  void run(const X& x, const Scale& scale, Y&& y, const OptionalWindow& window = std::nullopt) const {
    this->normalise(x, y, window, scale);
  }
};

/// Layer normalization of `x`, which may be a fusion, along an axis.
template <RowPolicy... Policies, RowsBackend B, FloatInputOn<B> X, FloatTensorOn<B> Scale, FloatTensorOn<B> Bias,
          FloatOutputOn<B> Y>
void layer_norm(const B& device, const X& x, const Scale& scale, const Bias& bias, Y&& y,
                const NormOptions& options = {}) {
  LayerNorm<B, detail::ElementOf<Y>, Policies...>(detail::for_one_call(device), x.info(), scale.info(), bias.info(),
                                                  y.info(), options)
      .run(x, scale, bias, y);
}

/// Root-mean-square normalization of `x`, which may be a fusion, along an axis.
template <RowPolicy... Policies, RowsBackend B, FloatInputOn<B> X, FloatTensorOn<B> Scale, FloatOutputOn<B> Y>
void rms_norm(const B& device, const X& x, const Scale& scale, Y&& y, const NormOptions& options = {}) {
  RmsNorm<B, detail::ElementOf<Y>, Policies...>(detail::for_one_call(device), x.info(), scale.info(), y.info(), options)
      .run(x, scale, y);
}

}  // namespace oriel::inline ORIEL_ISA

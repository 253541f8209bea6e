// PixelMul: a scaled product, element by element, which is exact on integers.
#pragma once

#include "oriel/kernels/detail/map_kernel.hpp"

namespace oriel::inline ORIEL_ISA {

/// A rounding policy, an overflow policy or `FixedShape`.
template <class P>
concept PixelMulPolicy =
    ShapePolicy<P> || detail::PolicyOf<P, detail::PolicyKind::rounding, detail::PolicyKind::overflow>;

/// What PixelMul can write.
template <class T>
concept PixelMulElement = FormulaElement<T> || std::same_as<T, std::int32_t>;

namespace detail {

constexpr bool multiplies_into(ElementType input, ElementType output) {
  if (is_float(output)) return is_formula_element(input);
  return is_pixel(output) ? is_pixel(input) : input == output;
}

inline constexpr int no_shift = -2;

/// The `shift` of an `ExactProduct` that stands for `scale`, or `no_shift`.
constexpr int shift_for(float scale) {
  if (scale == 1.0F / 255) return shift_for_255;
  for (int shift = 0; shift <= 15; ++shift) {
    if (scale * static_cast<float>(1 << shift) == 1) return shift;
  }
  return no_shift;
}

struct ScaledProduct {
  template <class V>
  V operator()(const V& a, const V& b, const V& scale) const {
    return a * b * scale;
  }
};

}  // namespace detail

/// An input of a PixelMul that writes `T`. For a floating-point `T` it may be of any type that a formula reads, for an
/// 8- or 16-bit integer any such integer, and for `int32_t` only that.
template <class X, class B, class T>
concept FactorOn = TensorOn<X, B> && detail::multiplies_into(element_type<detail::ElementOf<X>>, element_type<T>);

/// `out = a * b * scale`, with both inputs broadcast to `out`. `scale` is finite and not negative. For an integer
/// output it is `1.0f / 255` or 1/2^n with n in 0..15, and the true result is rounded and narrowed as the policies say.
template <Backend B, PixelMulElement T, PixelMulPolicy... Policies>
class PixelMul : public detail::MapKernel<B, T> {
 public:
  static constexpr Validation validate(const TensorInfo& a, const TensorInfo& b, const TensorInfo& out,
                                       float scale = 1.0F) {
    constexpr const char* wrong_type = "{} is {}, which cannot be multiplied into an output of {}";
    detail::Checks checks = check_shapes(a, b);
    checks.template output<T, Policies...>("out", out)
        .that(detail::multiplies_into(a.type(), element_type<T>), wrong_type, "a", a.type(), out.type())
        .that(detail::multiplies_into(b.type(), element_type<T>), wrong_type, "b", b.type(), out.type())
        .broadcasts("a", a.shape(), out.shape())
        .broadcasts("b", b.shape(), out.shape());
    return check_scale(checks, scale);
  }

  /// The shape that `a` and `b` broadcast to together. Throws if there is none.
  static constexpr Shape output_shape(const TensorInfo& a, const TensorInfo& b) {
    check_shapes(a, b).require();
    return detail::joint_shape(a.shape(), b.shape());
  }

  static constexpr std::string_view select_variant(const TensorInfo& a, const TensorInfo& b, const TensorInfo& out,
                                                   float scale = 1.0F) {
    return PixelMul::select(validate(a, b, out, scale), work<void, void>(a, b, out, scale));
  }

  PixelMul(const B& device, const TensorInfo& a, const TensorInfo& b, const TensorInfo& out, float scale = 1.0F)
      : detail::MapKernel<B, T>(device, name, validate(a, b, out, scale), work<void, void>(a, b, out, scale)),
        scale_(scale) {}

  /// Throws, and keeps the old scale, if `validate` would refuse this one.
  void set_scale(float scale) {
    detail::Checks checks(name);
    check_scale(checks, scale).require();
    scale_ = scale;
  }

  template <FactorOn<B, T> X, FactorOn<B, T> Y, OutputOf<B, T> Out>
  void run(const X& a, const Y& b, Out&& out, const OptionalWindow& window = std::nullopt) const {
    this->launch(work<detail::ElementOf<X>, detail::ElementOf<Y>>(a, b, out, scale_), window);
  }

 private:
  static constexpr const char* name = "pixel_mul";
  static constexpr detail::Rounding rounding = detail::PolicyOr<policy::RoundToNearestEven, Policies...>::value;
  static constexpr detail::Overflow overflow = detail::PolicyOr<policy::Saturate, Policies...>::value;

  static constexpr detail::Checks check_shapes(const TensorInfo& a, const TensorInfo& b) {
    detail::Checks checks(name);
    checks.that(detail::broadcast_together(a.shape(), b.shape()),
                "a has shape {} and b has shape {}, which do not broadcast together", a.shape(), b.shape());
    return checks;
  }

  static constexpr detail::Checks& check_scale(detail::Checks& checks, float scale) {
    return checks.that(detail::is_finite(scale) && scale >= 0, "scale {} must be finite and not negative", scale)
        .that(FloatElement<T> || detail::shift_for(scale) != detail::no_shift,
              "scale {} must be 1/255, or 1/2^n with n in 0..15, for an integer output", scale);
  }

  template <class First, class Second>
  static constexpr auto work(const auto& a, const auto& b, const auto& out, float scale) {
    using namespace detail;
    if constexpr (FloatElement<T>) {
      return assign(out, "out", call(ScaledProduct{}, lower(a, "a"), lower(b, "b"), scalar(scale)));
    } else {
      using Exact = Expression<ExactProduct<First, Second, T, rounding, overflow>>;
      return assign(out, "out",
                    Exact{{}, {{argument(a, "a"), argument(b, "b")}}, {{static_cast<float>(shift_for(scale))}}});
    }
  }

  float scale_;
};

/// `out = a * b * scale`, with both inputs broadcast to `out`.
template <PixelMulPolicy... Policies, Backend B, TensorOn<B> X, TensorOn<B> Y, OutputOn<B> Out,
          class T = detail::ElementOf<Out>>
requires PixelMulElement<T> && FactorOn<X, B, T> && FactorOn<Y, B, T>
void pixel_mul(const B& device, const X& a, const Y& b, Out&& out, float scale = 1.0F) {
  PixelMul<B, T, Policies...>(detail::for_one_call(device), a.info(), b.info(), out.info(), scale).run(a, b, out);
}

}  // namespace oriel::inline ORIEL_ISA

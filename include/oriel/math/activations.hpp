// The activations.
#pragma once

#include "oriel/math/activation_function.hpp"
#include "oriel/math/exponential.hpp"
#include "oriel/math/weight.hpp"

namespace oriel::inline ORIEL_ISA {

namespace detail {

/// A bound on `x` that changes `factor * x` only where it would be 0 times infinity, whose limit is 0.
template <Value V>
V reach_under(V factor) {
  return math::select(factor == 0.0F, 1.0F, infinity);
}

/// 14 ln 2. At twice this, Swish's gate is fully open and `below` is exactly 1, so a large `x` comes through unchanged.
inline constexpr float swish_opens = 0x1.3687aap3F;

/// Either GELU, as `max(x, 0) - |x| tail(|x|)`. The tail is a polynomial squared a few times, which needs no division
/// and no exponential, and is exactly 0 from 5.5 up.
template <int Squarings, Value V, std::size_t Count>
V gelu(V x, const std::array<float, Count>& root) {
  constexpr float end = 5.5F;
  const V size = detail::capped(math::abs(x), end);
  V tail = (end - size) * detail::polynomial(size, root);
  for (int i = 0; i < Squarings; ++i) tail *= tail;
  return math::fma(-size, tail, detail::at_least(x, 0.0F));
}

}  // namespace detail

/// Each activation goes to `oriel::activation`, or is called on a Value or a number inside a formula. NaN gives NaN,
/// and an infinity gives the limit. Unless it says otherwise, one with its default parameters is within 4 ULP or 1e-30
/// on the CPU, and within 2e-5 relative with others.
namespace act {

/// `x`.
struct Identity {
  template <Value V>
  static V apply(V x) {
    return x;
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `|x|`. Exact.
struct Abs {
  template <Value V>
  static V apply(V x) {
    return math::abs(x);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x^2`. Correctly rounded.
struct Square {
  template <Value V>
  static V apply(V x) {
    return x * x;
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// The square root; NaN below 0.
struct Sqrt {
  template <Value V>
  static V apply(V x) {
    return math::sqrt(x);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `scale x + offset`, within 2^-22 of the terms' summed magnitudes.
struct Linear {
  float scale = 1.0F;
  float offset = 0.0F;

  template <Value V>
  static V apply(V x, V scale, V offset) {
    const V reach = detail::reach_under(scale);
    return math::fma(scale, detail::clamp(x, -reach, reach), offset);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `max(0, x)`. Exact.
struct Relu {
  template <Value V>
  static V apply(V x) {
    return detail::at_least(x, 0.0F);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `min(upper, max(0, x))`. Exact.
struct BoundedRelu {
  float upper = 6.0F;

  template <Value V>
  static V apply(V x, V upper) {
    return detail::clamp(x, 0.0F, upper);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `min(upper, max(lower, x))`. Exact. A bound that is left out is infinite.
struct Clamp {
  float lower = -detail::infinity;
  float upper = detail::infinity;

  template <Value V>
  static V apply(V x, V lower, V upper) {
    return detail::clamp(x, lower, upper);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x` above 0, else `slope x`. Correctly rounded.
struct LeakyRelu {
  float slope = 0.01F;

  template <Value V>
  static V apply(V x, V slope) {
    return math::select(x > 0.0F, x, slope * detail::at_least(x, -detail::reach_under(slope)));
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x` from 0 up, else `alpha (e^x - 1)`.
struct Elu {
  static constexpr auto weight = detail::Weight::heavy;
  float alpha = 1.0F;

  template <Value V>
  static V apply(V x, V alpha) {
    return math::select(x < 0.0F, alpha * detail::expm1_nonpositive(detail::at_least(x, -detail::exp_saturates)), x);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `ln(1 + e^x)`.
struct Softplus {
  static constexpr auto weight = detail::Weight::heavy;

  template <Value V>
  static V apply(V x) {
    if constexpr (requires { V::softplus(x); }) {
      return V::softplus(x);
    } else {
      // This is max(x, 0) + ln(1 + e) for e = e^-|x|, and ln(1 + e) = 2 atanh(w / 2) for w = e / (1 + e / 2).
      const detail::Ratio<V> e = detail::decay(detail::at_most(math::abs(x), 88.0F), 2);
      const V above = e.power * e.above;
      const V w = above / math::fma(above, 0.5F, e.below);
      const V square = detail::normal_square(w);
      return math::fma(w, square * detail::polynomial(square, detail::coefficients::atanh), w) +
             detail::at_least(x, 0.0F);
    }
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `1 / (1 + e^-x)`.
struct Logistic {
  static constexpr auto weight = detail::Weight::heavy;

  template <Value V>
  static V apply(V x) {
    const detail::Ratio<V> e = detail::decay(detail::clamp(x, -88.5F, detail::exp_saturates), 2);
    return e.below / math::fma(e.power, e.above, e.below);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `a tanh(b x)`.
struct Tanh {
  static constexpr auto weight = detail::Weight::heavy;
  float a = 1.0F;
  float b = 1.0F;

  template <Value V>
  static V apply(V x, V a, V b) {
    // The first two lines depend on the parameters alone, so they leave the loop. They move the sign of a into b, and
    // trade a zero b, whose product with infinity is NaN, for a zero a.
    const V height = math::select(b == 0.0F, 0.0F, a);
    const V slope = math::select(b == 0.0F, 1.0F, b) * math::copysign(1.0F, a);
    const V z = slope * x;
    return detail::tanh_of_size(z) * math::copysign(height, z);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x / (1 + e^(-beta x))`.
struct Swish {
  static constexpr auto weight = detail::Weight::heavy;
  float beta = 1.0F;

  template <Value V>
  static V apply(V x, V beta) {
    const V half_z = beta * 0.5F * x;
    // The cap also takes the NaN of a zero beta times infinity. The mask takes that of infinity over infinity.
    const detail::Ratio<V> e = detail::decay(detail::capped(half_z, detail::swish_opens), 1);
    return detail::zero_where(half_z < -44.0F, x * e.below / math::fma(e.power, e.above, e.below));
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x min(max(x + 3, 0), 6) / 6`.
struct HardSwish {
  template <Value V>
  static V apply(V x) {
    const V bounded = detail::at_least(x, -3.0F);
    return bounded * (detail::at_most(bounded + 3.0F, 6.0F) * (1.0F / 6));
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x (1 + erf(x / sqrt 2)) / 2`. Its error may instead be up to 1e-6.
struct Gelu {
  static constexpr auto weight = detail::Weight::heavy;

  template <Value V>
  static V apply(V x) {
    return detail::gelu<2>(x, detail::coefficients::gelu);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

/// `x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2`. Its error may instead be up to 1e-6.
struct GeluTanh {
  static constexpr auto weight = detail::Weight::heavy;

  template <Value V>
  static V apply(V x) {
    return detail::gelu<3>(x, detail::coefficients::gelu_tanh);
  }
  auto operator()(ValueOrNumber auto x) const { return detail::activate(*this, x); }
};

}  // namespace act

namespace detail {

/// A shorter formula for `A` with its default parameters, if there is one. It gives the same bits from 1e-30 up.
template <class A>
struct AtDefaults {};

template <>
struct AtDefaults<act::Tanh> {
  static constexpr auto weight = Weight::heavy;

  template <Value V>
  static V apply(V x) {
    return math::tanh(x);
  }
};

template <>
struct AtDefaults<act::Swish> {
  static constexpr auto weight = Weight::heavy;

  template <Value V>
  static V apply(V x) {
    // The divisor is infinite at this bound, which spares the mask.
    const V bounded = detail::at_least(x, -88.5F);
    const Ratio<V> e = detail::decay(detail::at_most(bounded, 2 * swish_opens), 2, 0.5F);
    return bounded * e.below / math::fma(e.power, e.above, e.below);
  }
};

}  // namespace detail

}  // namespace oriel::inline ORIEL_ISA

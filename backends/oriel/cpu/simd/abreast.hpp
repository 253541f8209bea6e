// Abreast: a Value of several Floats, which take each step of a formula together.
#pragma once

#include <utility>

#include "oriel/core/array.hpp"
#include "oriel/cpu/simd/memory.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// One `Part` for each `I`. g++ would leave a copy of them all, or a `const` variable of them, in memory. So they are
/// copied one by one, and are `mutable`.
template <class Part, Index... I>
class Parts {
 public:
  Parts() = default;
  explicit Parts(const Part& all) : parts_{{(void(I), all)...}} {}
  Parts(const std::conditional_t<I == 0, Part, Part>&... each) : parts_{{each...}} {}
  Parts(const Parts& other) : Parts(other[I]...) {}
  Parts& operator=(const Parts& other) {
    ((parts_[I] = other[I]), ...);
    return *this;
  }
  ~Parts() = default;

  const Part& operator[](Index i) const { return parts_[i]; }

 private:
  mutable Array<Part, sizeof...(I)> parts_;
};

/// A vector for each `I`, which gets the bits that `Floats` gives. A long formula on one vector after another would
/// fill the core's queues with instructions that wait for each other, and compilers keep that order.
template <Index... I>
struct InStep : ValueBase<InStep<I...>>, Parts<Floats, I...> {
  static constexpr bool fuses = Floats::fuses;

  struct Mask : Parts<Floats::Mask, I...> {
    using Value = InStep;
    using Parts<Floats::Mask, I...>::Parts;

    Mask() = default;
    template <std::same_as<bool> Flag>
    Mask(Flag everywhere) : Mask(Floats::Mask(everywhere)) {}

    friend Mask operator&&(const Mask& a, const Mask& b) { return {(a[I] && b[I])...}; }
    friend Mask operator||(const Mask& a, const Mask& b) { return {(a[I] || b[I])...}; }
    friend Mask operator!(const Mask& a) { return {!a[I]...}; }
  };

  using Parts<Floats, I...>::Parts;

  InStep() = default;
  template <Number T>
  InStep(T value) : InStep(Floats(value)) {}

  explicit InStep(const Array<Floats, sizeof...(I)>& each) : InStep(each[I]...) {}

  static constexpr Index half_lanes = Index{sizeof...(I)} / 2 * Floats::lanes;

  /// Where a vector lies, if the second half of them starts `apart` elements after the first.
  template <class T>
  static T* locate(T* first, Index vector, Index apart) {
    const Index at = vector * Floats::lanes;
    return at < half_lanes ? first + at : first + apart + (at - half_lanes);
  }

  template <FormulaElement T>
  static InStep load(const T* from, Index apart = half_lanes) {
    return {cpu::load(locate(from, I, apart))...};
  }

  template <FormulaElement T>
  friend void store(T* to, const InStep& x) {
    (store(to + I * Floats::lanes, x[I]), ...);
  }

  using In = const InStep&;

  friend InStep operator-(In x) { return {-x[I]...}; }
  friend InStep operator+(In a, In b) { return {(a[I] + b[I])...}; }
  friend InStep operator-(In a, In b) { return {(a[I] - b[I])...}; }
  friend InStep operator*(In a, In b) { return {(a[I] * b[I])...}; }
  friend InStep operator/(In a, In b) { return {(a[I] / b[I])...}; }

  friend Mask operator<(In a, In b) { return {(a[I] < b[I])...}; }
  friend Mask operator<=(In a, In b) { return {(a[I] <= b[I])...}; }
  friend Mask operator==(In a, In b) { return {(a[I] == b[I])...}; }
  friend Mask operator!=(In a, In b) { return !(a == b); }

  static Mask is_nan(In x) { return {Floats::is_nan(x[I])...}; }
  static InStep select(const Mask& mask, In a, In b) { return {Floats::select(mask[I], a[I], b[I])...}; }
  static InStep fma(In a, In b, In c) { return {Floats::fma(a[I], b[I], c[I])...}; }
  static InStep at_least(In x, In bound) { return {Floats::at_least(x[I], bound[I])...}; }
  static InStep at_most(In x, In bound) { return {Floats::at_most(x[I], bound[I])...}; }
  static InStep abs(In x) { return {Floats::abs(x[I])...}; }
  static InStep copysign(In x, In sign) { return {Floats::copysign(x[I], sign[I])...}; }
  static InStep sqrt(In x) { return {Floats::sqrt(x[I])...}; }
  static InStep power_of_two(In n) { return {Floats::power_of_two(n[I])...}; }
  static InStep exponent(In x) { return {Floats::exponent(x[I])...}; }
  static InStep significand(In x) { return {Floats::significand(x[I])...}; }
  static InStep round(In x) { return {Floats::round(x[I])...}; }
  static InStep floor(In x) { return {Floats::floor(x[I])...}; }

  // Every function that `Floats` replaces must be here too, or the bits would differ.

  static InStep with_sign(In size, In sign) { return {Floats::with_sign(size[I], sign[I])...}; }
  static InStep max(In a, In b) { return {Floats::max(a[I], b[I])...}; }
  static InStep min(In a, In b) { return {Floats::min(a[I], b[I])...}; }
  static InStep capped(In x, In bound) { return {Floats::capped(x[I], bound[I])...}; }
  static InStep pow_minus_three_quarters(In x) { return {Floats::pow_minus_three_quarters(x[I])...}; }

  static PowerOfTwo<InStep> nearest_power(In x, float factor, int offset) {
    const auto join = [](auto... each) { return PowerOfTwo<InStep>{{each.exponent...}, {each.value...}}; };
    return join(Floats::nearest_power(x[I], factor, offset)...);
  }

#ifdef ORIEL_SIMD_AVX512
  static InStep exp2_nonpositive(In u) { return {Floats::exp2_nonpositive(u[I])...}; }
  static InStep softplus(In x) { return {Floats::softplus(x[I])...}; }
#else
  static InStep zero_where(const Mask& mask, In x) { return {Floats::zero_where(mask[I], x[I])...}; }
#endif
};

/// With a `std::integer_sequence` among its arguments, a formula's unqualified `max` would find `std::max`.
template <Index Count>
requires(Count == 2 || Count == 4) using Abreast = std::conditional_t<Count == 2, InStep<0, 1>, InStep<0, 1, 2, 3>>;

/// The vectors as `V`s, which are `Floats` or `Abreast`.
template <class V, Index N>
[[gnu::always_inline]] inline Array<V, N> each_as(const Array<Floats, N>& vectors) {
  // After a loop, or a copy of a whole `const Floats`, g++ would store the values again at each use.
  return [&]<Index... I>(std::integer_sequence<Index, I...>) { return Array<V, N>{{V{Floats{vectors[I].native}}...}}; }
  (std::make_integer_sequence<Index, N>{});
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

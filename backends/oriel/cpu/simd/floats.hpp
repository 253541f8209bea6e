// Floats: the CPU's Value, one register of floats.
#pragma once

#include "oriel/cpu/simd/isa.hpp"
#include "oriel/math/exponential.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

// If `Floats` had an empty base, g++ for Arm would print a note on its ABI wherever a struct of them is passed.
struct NativeFloats {
  isa::Register native;
};

struct Floats : ValueBase<Floats, NativeFloats> {
  using Batch = xsimd::batch<float, isa::Architecture>;
  using Bits = Vector<std::uint32_t, isa::vector_bytes>;
  using Integers = Vector<std::int32_t, isa::vector_bytes>;

  static constexpr Index vector_bytes = isa::vector_bytes;
  static constexpr Index lanes = vector_bytes / 4;
  static constexpr Index register_count = isa::register_count;
  static constexpr bool fuses = isa::has_fma;  ///< Whether `fma` rounds once.

  struct Mask {
    using Value = Floats;
    using Batch = xsimd::batch_bool<float, isa::Architecture>;

    Batch batch;

    Mask() = default;
    template <std::same_as<bool> Flag>
    Mask(Flag everywhere) : batch(everywhere) {}
    explicit Mask(Batch lanes_set) : batch(lanes_set) {}

    friend Mask operator&&(Mask a, Mask b) { return Mask(a.batch & b.batch); }
    friend Mask operator||(Mask a, Mask b) { return Mask(a.batch | b.batch); }
    friend Mask operator!(Mask a) { return Mask(~a.batch); }
  };

  Floats() = default;
  template <Number T>
  Floats(T value) : ValueBase{{static_cast<Batch>(static_cast<float>(value))}} {}
  explicit Floats(isa::Register value) : ValueBase{{value}} {}

  template <class Raw>
  static Floats from_bits(Raw raw) {
    return Floats(bits_as<isa::Register>(raw));
  }
  template <class Raw>
  static Floats from_integers(Raw raw) {
    return from_bits(__builtin_convertvector(bits_as<Integers>(raw), Vector<float, isa::vector_bytes>));
  }
  Bits bits() const { return bits_as<Bits>(native); }
  Batch batch() const { return native; }

  friend Floats operator-(Floats x) { return Floats(-x.native); }
  friend Floats operator+(Floats a, Floats b) { return Floats(a.batch() + b.batch()); }
  friend Floats operator-(Floats a, Floats b) { return Floats(a.batch() - b.batch()); }
  // On Arm, xsimd 8 only estimates a quotient.
  friend Floats operator/(Floats a, Floats b) { return Floats(a.native / b.native).opaque(); }
  friend Floats operator*(Floats a, Floats b) { return Floats(a.batch() * b.batch()).opaque(); }

  friend Mask operator<(Floats a, Floats b) { return Mask(a.batch() < b.batch()); }
  friend Mask operator<=(Floats a, Floats b) { return Mask(a.batch() <= b.batch()); }
  friend Mask operator==(Floats a, Floats b) { return Mask(a.batch() == b.batch()); }
  friend Mask operator!=(Floats a, Floats b) { return !(a == b); }

  static Mask is_nan(Floats x) { return Mask(xsimd::isnan(x.batch())); }
  static Floats select(Mask mask, Floats a, Floats b) {
    return Floats(xsimd::select(mask.batch, a.batch(), b.batch()));
  }
  static Floats fma(Floats a, Floats b, Floats c) {
#ifdef ORIEL_SIMD_AVX512
    // xsimd 8 writes a product and a sum here, which a compiler may fuse in one loop and not in the next.
    return Floats(_mm512_fmadd_ps(a.native, b.native, c.native));
#else
    return isa::has_fma ? Floats(xsimd::fma(a.batch(), b.batch(), c.batch())) : a * b + c;
#endif
  }
  static Floats at_least(Floats x, Floats bound) { return Floats(isa::at_least(x.native, bound.native)); }
  static Floats at_most(Floats x, Floats bound) { return Floats(isa::at_most(x.native, bound.native)); }
  static Floats abs(Floats x) { return from_bits(x.bits() & ~sign_bit); }
  static Floats copysign(Floats x, Floats sign) { return with_sign(abs(x), sign); }
  static Floats sqrt(Floats x) { return Floats(isa::sqrt(x.native)); }
  static Floats power_of_two(Floats n) { return from_bits((n + exponent_shifter).bits() << 23U); }
  static Floats exponent(Floats x) { return from_integers((x.bits() >> 23U) - 127U); }
  static Floats significand(Floats x) { return from_bits((x.bits() & 0x7FFFFFU) | 0x3F800000U); }
  static Floats round(Floats x) { return Floats(isa::round(x.native)); }
  static Floats floor(Floats x) { return Floats(isa::floor(x.native)); }

  // The rest replace functions of the math layer with shorter ones.

  static Floats with_sign(Floats size, Floats sign) { return from_bits(size.bits() | (sign.bits() & sign_bit)); }
  static Floats capped(Floats x, Floats bound) { return Floats(isa::smaller_or_second(x.native, bound.native)); }

#ifdef __aarch64__
  // NEON's instructions keep a NaN in either operand.
  static Floats max(Floats a, Floats b) { return at_least(a, b); }
  static Floats min(Floats a, Floats b) { return at_most(a, b); }
#else
  // The test is of `b` alone, so a running maximum in `a` does not wait for it.
  static Floats max(Floats a, Floats b) { return select(is_nan(b), b, at_least(a, b)); }
  static Floats min(Floats a, Floats b) { return select(is_nan(b), b, at_most(a, b)); }
#endif

  static PowerOfTwo<Floats> nearest_power(Floats x, float factor, int offset) {
    const float shifter = exponent_shifter + static_cast<float>(offset);
    const Floats shifted = fma(x, factor, shifter);
    return {shifted - shifter, from_bits(shifted.bits() << 23U)};
  }

  static Floats pow_minus_three_quarters(Floats x) {
    // With z near x^(-1/4) and d = 1 - x z^4, the result is z^3 (1 - d)^(-3/4).
    const Floats root(isa::rsqrt_estimate(x.native));
    const Floats z = root * Floats(isa::rsqrt_estimate(root.native));
    const Floats square = z * z;
    const Floats d = fma(-(x * square), square, 1.0F);
    const Floats cube = square * z;
    return select(x == infinity, 0.0F, fma(cube * d, fma(d, 21.0F / 32, 0.75F), cube));
  }

#ifdef ORIEL_SIMD_AVX512
  static Floats exp2_nonpositive(Floats u) {
    const Floats fraction(isa::fraction(u.native));
    Floats power = coefficients::exp2_fraction.back();
#pragma GCC unroll 8
    for (std::size_t i = coefficients::exp2_fraction.size() - 1; i > 0; --i) {
      power = fma(power, fraction, coefficients::exp2_fraction[i - 1]);
    }
    return Floats(isa::scale_or_zero(fma(power, fraction, 1.0F).native, u.native, -120.0F));
  }

  /// Each octave of `e^-|x|` has its own polynomial, which saves the division.
  static Floats softplus(Floats x) {
    const Floats size(isa::capped_size(x.native, 88.0F));
    const Floats shifted = fma(size, -log2_e, exponent_shifter);
    const Floats exponent = shifted - exponent_shifter;
    const Floats r = fma(exponent, ln2_low, fma(exponent, ln2_high, size));
    const Floats column = at_least(shifted, exponent_shifter - 31);
    const auto& table = coefficients::softplus;
    Floats scaled(isa::look_up(table.back().data(), column.native));
#pragma GCC unroll 8
    for (std::size_t i = table.size() - 1; i > 0; --i)
      scaled = fma(scaled, r, Floats(isa::look_up(table[i - 1].data(), column.native)));
    return fma(scaled, from_bits(shifted.bits() << 23U), at_least(x, 0.0F));
  }
#else
  static Floats zero_where(Mask mask, Floats x) { return from_bits(x.bits() & ~bits_as<Bits>(mask.batch.data)); }
#endif

 private:
  static constexpr std::uint32_t sign_bit = 0x80000000U;

  // Hides where a value came from. A compiler fuses a product, or a quotient by a power of two, into a later sum in
  // some places and not in others, which would make a loop's body and its tail round differently.
  Floats opaque() const { return Floats(hidden(native)); }
};

static_assert(Value<Floats> && std::is_trivial_v<Floats>);

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The inner loop of PixelMul on integers.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "oriel/cpu/prefetch.hpp"
#include "oriel/cpu/simd/integers.hpp"
#include "oriel/fusion/patterns/exact_product.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The narrowest integer that holds every product of an `A` and a `B`, with room for the 127 that rounding adds.
template <class A, class B>
struct ProductLane {
  using Signed = std::conditional_t<sizeof(A) == 4, std::int64_t,
                                    std::conditional_t<sizeof(A) + sizeof(B) == 2, std::int16_t, std::int32_t>>;
  using Type = std::conditional_t<std::is_signed_v<A> || std::is_signed_v<B>, Signed, std::make_unsigned_t<Signed>>;
};

/// `x / 255`, rounded towards 0. No instruction set has the high product that a compiler needs to do this in 64 bits.
inline Integers<std::int64_t> wide_quotient_by_255(Integers<std::int64_t> x) {
  const Integers<std::int64_t> negative = x < 0;
  // A power of 256 is one more than a multiple of 255, so high digits fold onto low ones, as in casting out nines.
  const auto size = lanes_of<std::uint64_t>((x ^ negative) - negative);
  const auto folded = (size >> 32U) + (size & 0xFFFFFFFFU);
  const auto rest = (folded >> 16U) + (folded & 0xFFFFU);
  const auto quotient = ((size >> 32U) * 0x10001U + (folded >> 16U)) * 0x101U + (((rest + 1U) * 0x10101U) >> 24U);
  return (lanes_of<std::int64_t>(quotient) ^ negative) - negative;
}

template <Rounding R, class Lane>
Integers<Lane> divide_by_255(Integers<Lane> product) {
  // The divisor is odd, so there are no ties, and the two ways to round to nearest agree.
  if constexpr (R != Rounding::to_zero) {
    product += 127;
    if constexpr (std::is_signed_v<Lane>) product -= (product < 127) & 254;
  }
  if constexpr (sizeof(Lane) == 8) {
    return wide_quotient_by_255(product);
  } else {
    return product / 255;
  }
}

template <Rounding R, class Lane>
Integers<Lane> divide_by_power_of_two(Integers<Lane> product, int shift) {
  using Unsigned = std::make_unsigned_t<Lane>;
  const auto rest_mask = static_cast<Unsigned>((1 << shift) - 1);
  const Integers<Lane> floor = product >> shift;
  // The bias goes on the remainder, because on the product it could overflow the lane.
  Integers<Unsigned> rest = lanes_of<Unsigned>(product) & rest_mask;
  if constexpr (R == Rounding::half_up) {
    rest += static_cast<Unsigned>((1 << shift) / 2);
  } else if constexpr (R == Rounding::nearest_even) {
    rest += (lanes_of<Unsigned>(floor) & static_cast<Unsigned>(rest_mask & 1U)) + static_cast<Unsigned>(rest_mask / 2U);
  } else if constexpr (std::is_signed_v<Lane>) {
    rest += lanes_of<Unsigned>(product < 0) & rest_mask;
  } else {
    return floor;
  }
  return floor + lanes_of<Lane>(rest >> shift);
}

/// Brings `x` into the range of `Out`, which is unsigned under `Overflow::wrap`.
template <Overflow O, class Lane, class Out>
Integers<Lane> fit(Integers<Lane> x) {
  using LaneLimits = std::numeric_limits<Lane>;
  using OutLimits = std::numeric_limits<Out>;
  if constexpr (O == Overflow::wrap) {
    return x & static_cast<Lane>((OutLimits::max)());
  } else {
    const auto lower = Integers<Lane>{} + static_cast<Lane>(larger_of(OutLimits::lowest(), LaneLimits::lowest()));
    const auto upper = Integers<Lane>{} + static_cast<Lane>(smaller_of((OutLimits::max)(), (LaneLimits::max)()));
    if constexpr (std::is_signed_v<Lane>) x = x < lower ? lower : x;
    return x > upper ? upper : x;
  }
}

/// Operands of one size are multiplied a whole register at a time.
template <class Out, class A, class B>
inline constexpr bool have_one_size = sizeof(A) == sizeof(Out) && sizeof(B) == sizeof(Out);

/// How many rows a product has, and how many elements apart they lie in each operand.
struct ProductRows {
  Index count = 1;
  Index out_pitch = 0;
  Index a_pitch = 0;
  Index b_pitch = 0;
};

/// `out[i] = finish(a[i] * b[i])`, where `finish` maps a register of `Lane` into the range of `Out`.
template <class Lane, class Out, class A, class B, class Finish>
[[gnu::flatten]] void multiply_lanes(Out* out, const A* a, const B* b, std::size_t count, const Lead* leads,
                                     bool streams, ProductRows rows, Finish finish) {
  constexpr bool one_size = have_one_size<Out, A, B>;
  constexpr std::size_t step = (one_size ? 2 : 1) * integer_lanes<Lane>;
  const auto multiply = [finish](Out* to, const A* first, const B* second, [[maybe_unused]] bool past_caches) {
    if constexpr (one_size) {
      const EvenOdd<Lane> x = load_even_odd<Lane>(first);
      const EvenOdd<Lane> y = load_even_odd<Lane>(second);
      store_even_odd<Lane>(to, {finish(x.even * y.even), finish(x.odd * y.odd)}, past_caches);
    } else {
      store_narrowed<Lane>(to, finish(load_widened<Lane>(first) * load_widened<Lane>(second)));
    }
  };
  const auto fetch = [&](std::size_t at) {
    if (leads == nullptr) return;
    if (!streams) leads[0].fetch<1>(out + at);
    leads[1].fetch<1>(a + at);
    leads[2].fetch<1>(b + at);
  };
  if (count == 0) return;
  const std::size_t tail = count % step;
  const std::size_t whole = count - tail;
  for (Index row = 0; row < rows.count; ++row) {
    if (row != 0) {
      out += rows.out_pitch;
      a += rows.a_pitch;
      b += rows.b_pitch;
    }
    Out last[step];
    if (whole == 0) [[unlikely]] {
      A first[step] = {};
      B second[step] = {};
      std::memcpy(first, a, count * sizeof(A));
      std::memcpy(second, b, count * sizeof(B));
      multiply(last, first, second, false);
      std::memcpy(out, last, count * sizeof(Out));
      continue;
    }
    const std::size_t end = tail != 0 ? whole - step : whole;
    if (one_size && !streams && leads == nullptr) {
      // With no tests in the loop, the core runs further ahead of its loads.
      for (std::size_t i = 0; i < end; i += step) multiply(out + i, a + i, b + i, false);
    } else {
      for (std::size_t i = 0; i < end; i += step) {
        fetch(i);
        multiply(out + i, a + i, b + i, streams);
      }
    }
    if (tail == 0) continue;
    // A last vector moves back over the one before it. It is computed first, since `out` may be an input.
    fetch(end);
    fetch(whole);
    multiply(last, a + count - step, b + count - step, false);
    multiply(out + end, a + end, b + end, false);
    std::memcpy(out + count - step, last, sizeof last);
  }
}

/// `out[i] = Product::apply(a[i], b[i], shift)` for `i < count` in each row. `out` may be an input; nothing needs
/// alignment. `leads` is null, or has one for each of the three. Only whole cache lines of operands that
/// `have_one_size` may stream.
template <class Product>
void multiply_exactly(typename Product::Result* out, const typename Product::First* a,
                      const typename Product::Second* b, Index count, int shift, const Lead* leads = nullptr,
                      bool streams = false, const ProductRows& rows = {}) {
  using Lane = typename ProductLane<typename Product::First, typename Product::Second>::Type;
  using Result = typename Product::Result;
  // Wrapping keeps the low bits, whatever their sign.
  using Out = std::conditional_t<Product::overflow == Overflow::wrap, std::make_unsigned_t<Result>, Result>;
  const auto run = [=](auto finish) {
    multiply_lanes<Lane>(reinterpret_cast<Out*>(out), a, b, static_cast<std::size_t>(count), leads, streams, rows,
                         finish);
  };
  if (shift == shift_for_255) {
    run([](Integers<Lane> product) {
      // The product of two unsigned bytes, over 255, is one again.
      constexpr bool fits = std::same_as<Lane, std::uint16_t> && (std::numeric_limits<Out>::max)() >= 255;
      const Integers<Lane> quotient = divide_by_255<Product::rounding, Lane>(product);
      return fits ? quotient : fit<Product::overflow, Lane, Out>(quotient);
    });
  } else {
    run([shift](Integers<Lane> product) {
      return fit<Product::overflow, Lane, Out>(divide_by_power_of_two<Product::rounding, Lane>(product, shift));
    });
  }
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// What xsimd lacks on SSE2 to SSE4. isa.hpp describes each name.
#pragma once

#include <emmintrin.h>
#ifdef __SSSE3__
#include <tmmintrin.h>
#endif
#ifdef __SSE4_1__
#include <smmintrin.h>
#endif

#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "oriel/cpu/simd/isa/portable.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu::sse {

#ifdef __SSE4_1__
using Architecture = xsimd::sse4_1;
#else
using Architecture = xsimd::sse2;
#endif
using Register = __m128;

inline constexpr std::size_t vector_bytes = 16;
inline constexpr std::size_t shuffle_bytes = 16;
inline constexpr Index register_count = 16;
inline constexpr bool has_fma = false;

inline Register smaller_or_second(Register a, Register b) { return _mm_min_ps(a, b); }
inline Register at_least(Register x, Register bound) { return _mm_max_ps(bound, x); }
inline Register at_most(Register x, Register bound) { return _mm_min_ps(bound, x); }
inline Packet<16> round_to_integers(Register x) { return _mm_cvtps_epi32(x); }
inline Register sqrt(Register x) { return _mm_sqrt_ps(x); }
inline Register rsqrt_estimate(Register x) { return _mm_rsqrt_ps(x); }

#ifdef __SSE4_1__
inline Register round(Register x) { return _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
inline Register floor(Register x) { return _mm_floor_ps(x); }
#else
inline Register round(Register x) {
  const Register sign = _mm_and_ps(x, _mm_set1_ps(-0.0F));
  const Register size = _mm_xor_ps(x, sign);
  // From 2^23 up every float is whole, so a sum that reaches it is rounded.
  const Register shifter = _mm_and_ps(_mm_cmplt_ps(size, _mm_set1_ps(0x1p23F)), _mm_set1_ps(0x1p23F));
  return _mm_or_ps(size + shifter - shifter, sign);
}
inline Register floor(Register x) {
  const Register nearest = round(x);
  return nearest - _mm_and_ps(_mm_cmplt_ps(x, nearest), _mm_set1_ps(1.0F));
}
#endif

inline Register read_quads(const float* from, Index /*step*/) { return read_unaligned<Register>(from); }

template <class Wide, class T>
Packet<16> widen(Packet<16> packet) {
  // Each element is repeated until it fills its lane, and a shift then extends it.
  if constexpr (sizeof(T) == 1) packet = _mm_unpacklo_epi8(packet, packet);
  if constexpr (sizeof(Wide) == 4) packet = _mm_unpacklo_epi16(packet, packet);
  using Lane = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Wide>, std::make_unsigned_t<Wide>>;
  return bits_as<Packet<16>>(lanes_of<Lane>(packet) >> (8 * (sizeof(Wide) - sizeof(T))));
}

/// `narrow`, for the lanes of two registers.
template <class T, class Wide>
Packet<16> narrow_pair(Packet<16> low, Packet<16> high) {
  if constexpr (sizeof(Wide) == 2) {
    return std::is_signed_v<T> ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high);
  } else if constexpr (sizeof(T) == 1) {
    const Packet<16> words = _mm_packs_epi32(low, high);
    return narrow_pair<T, std::int16_t>(words, words);
  } else if constexpr (std::is_signed_v<T>) {
    return _mm_packs_epi32(low, high);
  } else {
#ifdef __SSE4_1__
    return _mm_packus_epi32(low, high);
#else
    return _mm_packs_epi32(_mm_srai_epi32(_mm_slli_epi32(low, 16), 16), _mm_srai_epi32(_mm_slli_epi32(high, 16), 16));
#endif
  }
}

template <class T, class Wide>
Packet<16> narrow(Packet<16> packet) {
  return narrow_pair<T, Wide>(packet, packet);
}

inline Register from_half(Packet<8> halves) { return portable::from_half(widen<std::int32_t, std::uint16_t>(halves)); }
inline Packet<8> to_half(Register x) { return narrow<std::uint16_t, std::int32_t>(portable::to_half(x)); }

using portable::four_lanes::read_first;
using portable::four_lanes::write_first;

template <std::size_t Bytes>
void stream(void* to, Packet<Bytes> packet) {
  if constexpr (Bytes == 16) {
    _mm_stream_si128(static_cast<__m128i*>(to), packet);
  } else {
    for (std::size_t i = 0; i < Bytes / 4; ++i) _mm_stream_si32(static_cast<int*>(to) + i, lanes_of<int>(packet)[i]);
  }
}
inline void stream_fence() { _mm_sfence(); }

}  // namespace oriel::inline ORIEL_ISA::detail::cpu::sse

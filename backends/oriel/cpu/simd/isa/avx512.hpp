// What xsimd lacks on AVX-512 (F, BW, DQ and VL). isa.hpp describes each name.
#pragma once

#include <immintrin.h>

#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "oriel/cpu/simd/vector.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu::avx512 {

using Architecture = xsimd::avx512bw;
using Register = __m512;

inline constexpr std::size_t vector_bytes = 64;
inline constexpr std::size_t shuffle_bytes = 32;
inline constexpr Index register_count = 32;
inline constexpr bool has_fma = true;

// GCC 12 warns of an uninitialised variable inside its unmasked intrinsics. With a full mask the code is the same.
inline constexpr __mmask16 all = 0xFFFF;
inline constexpr __mmask32 all_words = 0xFFFFFFFF;

inline Register smaller_or_second(Register a, Register b) { return _mm512_maskz_min_ps(all, a, b); }
inline Register at_least(Register x, Register bound) { return _mm512_maskz_max_ps(all, bound, x); }
inline Register at_most(Register x, Register bound) { return _mm512_maskz_min_ps(all, bound, x); }
inline Packet<64> round_to_integers(Register x) { return _mm512_maskz_cvtps_epi32(all, x); }
inline Register sqrt(Register x) { return _mm512_maskz_sqrt_ps(all, x); }
inline Register rsqrt_estimate(Register x) { return _mm512_maskz_rsqrt14_ps(all, x); }
inline Register round(Register x) { return _mm512_maskz_roundscale_ps(all, x, _MM_FROUND_TO_NEAREST_INT); }
inline Register floor(Register x) { return _mm512_maskz_roundscale_ps(all, x, _MM_FROUND_TO_NEG_INF); }

/// `x - floor(x)`, and 0 for an infinity.
inline Register fraction(Register x) {
  return _mm512_maskz_reduce_ps(all, x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

/// `x 2^floor(exponent)`, or 0 where `exponent` is under `least`.
inline Register scale_or_zero(Register x, Register exponent, float least) {
  return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(exponent, _mm512_set1_ps(least), _CMP_NLT_UQ), x, exponent);
}

/// The smaller of `|x|` and `bound`.
inline Register capped_size(Register x, float bound) {
  constexpr int smaller_size_without_sign = 0b1010;
  return _mm512_maskz_range_ps(all, x, _mm512_set1_ps(bound), smaller_size_without_sign);
}

/// The entry, of 32 aligned ones, that the lowest five bits of each lane name.
inline Register look_up(const float* table, Register bits) {
  return _mm512_permutex2var_ps(_mm512_load_ps(table), _mm512_castps_si512(bits), _mm512_load_ps(table + 16));
}

template <class Wide, class T>
Packet<64> widen(Packet<64 / sizeof(Wide) * sizeof(T)> packet) {
  if constexpr (sizeof(Wide) == 2) {
    return std::is_signed_v<T> ? _mm512_cvtepi8_epi16(packet) : _mm512_cvtepu8_epi16(packet);
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? _mm512_maskz_cvtepi8_epi32(all, packet) : _mm512_maskz_cvtepu8_epi32(all, packet);
  } else {
    return std::is_signed_v<T> ? _mm512_maskz_cvtepi16_epi32(all, packet) : _mm512_maskz_cvtepu16_epi32(all, packet);
  }
}

template <class T, class Wide>
Packet<64 / sizeof(Wide) * sizeof(T)> narrow(Packet<64> packet) {
  if constexpr (sizeof(Wide) == 2) {
    return _mm512_maskz_cvtepi16_epi8(all_words, packet);
  } else if constexpr (sizeof(T) == 1) {
    return _mm512_maskz_cvtepi32_epi8(all, packet);
  } else {
    return _mm512_maskz_cvtepi32_epi16(all, packet);
  }
}

inline Packet<64> widen_high(Packet<32> packet) {
  constexpr Vector<std::uint32_t, 64> lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return _mm512_maskz_permutexvar_epi16(0xAAAAAAAA, bits_as<Packet<64>>(lanes << 16U), _mm512_castsi256_si512(packet));
}

inline Packet<32> narrow_high(Packet<64> packet) {
  constexpr Vector<std::uint16_t, 64> odd{1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31};
  const Packet<64> words = _mm512_maskz_permutexvar_epi16(all_words, bits_as<Packet<64>>(odd), packet);
  return _mm512_maskz_extracti64x4_epi64(0xF, words, 0);
}

inline Register from_half(Packet<32> halves) { return _mm512_maskz_cvtph_ps(all, halves); }
inline Packet<32> to_half(Register x) { return _mm512_maskz_cvtps_ph(all, x, _MM_FROUND_TO_NEAREST_INT); }

inline Register read_quads(const float* from, Index step) {
  const auto quad = [&](Index i) { return read_unaligned<__m128>(from + i * step); };
  const Register two = _mm512_maskz_insertf32x4(all, _mm512_castps128_ps512(quad(0)), quad(1), 1);
  return _mm512_maskz_insertf32x4(all, _mm512_maskz_insertf32x4(all, two, quad(2), 2), quad(3), 3);
}

template <class Mask>
Mask low_bits(std::size_t count) {
  return static_cast<Mask>((std::uint64_t{1} << count) - 1);
}

template <std::size_t Bytes>
Packet<Bytes> read_first(const void* from, std::size_t bytes) {
  if constexpr (Bytes == 64) {
    return _mm512_maskz_loadu_epi32(low_bits<__mmask16>(bytes / 4), from);
  } else if constexpr (Bytes == 32) {
    return _mm256_maskz_loadu_epi16(low_bits<__mmask16>(bytes / 2), from);
  } else {
    return _mm_maskz_loadu_epi8(low_bits<__mmask16>(bytes), from);
  }
}

template <std::size_t Bytes>
void write_first(void* to, Packet<Bytes> packet, std::size_t bytes) {
  if constexpr (Bytes == 64) {
    _mm512_mask_storeu_epi32(to, low_bits<__mmask16>(bytes / 4), packet);
  } else if constexpr (Bytes == 32) {
    _mm256_mask_storeu_epi16(to, low_bits<__mmask16>(bytes / 2), packet);
  } else {
    _mm_mask_storeu_epi8(to, low_bits<__mmask16>(bytes), packet);
  }
}

template <std::size_t Bytes>
void stream(void* to, Packet<Bytes> packet) {
  if constexpr (Bytes == 64) {
    _mm512_stream_si512(static_cast<__m512i*>(to), packet);
  } else if constexpr (Bytes == 32) {
    _mm256_stream_si256(static_cast<__m256i*>(to), packet);
  } else {
    _mm_stream_si128(static_cast<__m128i*>(to), packet);
  }
}
inline void stream_fence() { _mm_sfence(); }

}  // namespace oriel::inline ORIEL_ISA::detail::cpu::avx512

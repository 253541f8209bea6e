// What xsimd lacks on AVX and AVX2. isa.hpp describes each name.
#pragma once

#include <immintrin.h>

#include "oriel/cpu/simd/isa/sse.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu::avx {

#if defined(__AVX2__) && defined(__FMA__)
using Architecture = xsimd::fma3<xsimd::avx2>;
#elif defined(__AVX2__)
using Architecture = xsimd::avx2;
#else
using Architecture = xsimd::avx;
#endif
using Register = __m256;

inline constexpr std::size_t vector_bytes = 32;
inline constexpr std::size_t shuffle_bytes = std::is_same_v<Architecture, xsimd::avx> ? 16 : 32;
inline constexpr Index register_count = 16;
inline constexpr bool has_fma = !std::is_same_v<Architecture, xsimd::avx> && !std::is_same_v<Architecture, xsimd::avx2>;

inline Register smaller_or_second(Register a, Register b) { return _mm256_min_ps(a, b); }
inline Register at_least(Register x, Register bound) { return _mm256_max_ps(bound, x); }
inline Register at_most(Register x, Register bound) { return _mm256_min_ps(bound, x); }
inline Packet<32> round_to_integers(Register x) { return _mm256_cvtps_epi32(x); }
inline Register sqrt(Register x) { return _mm256_sqrt_ps(x); }
inline Register rsqrt_estimate(Register x) { return _mm256_rsqrt_ps(x); }
inline Register round(Register x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
inline Register floor(Register x) { return _mm256_floor_ps(x); }

inline Register read_quads(const float* from, Index step) {
  return _mm256_insertf128_ps(_mm256_castps128_ps256(read_unaligned<__m128>(from)), read_unaligned<__m128>(from + step),
                              1);
}

template <class Wide, class T>
Packet<32> widen(Packet<16> packet) {
#ifdef __AVX2__
  if constexpr (sizeof(Wide) == 2) {
    return std::is_signed_v<T> ? _mm256_cvtepi8_epi16(packet) : _mm256_cvtepu8_epi16(packet);
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? _mm256_cvtepi8_epi32(packet) : _mm256_cvtepu8_epi32(packet);
  } else {
    return std::is_signed_v<T> ? _mm256_cvtepi16_epi32(packet) : _mm256_cvtepu16_epi32(packet);
  }
#else
  const Packet<16> upper = _mm_srli_si128(packet, 16 * sizeof(T) / sizeof(Wide));
  return _mm256_set_m128i(sse::widen<Wide, T>(upper), sse::widen<Wide, T>(packet));
#endif
}

template <class T, class Wide>
Packet<16> narrow(Packet<32> packet) {
  return sse::narrow_pair<T, Wide>(_mm256_castsi256_si128(packet), _mm256_extractf128_si256(packet, 1));
}

#ifdef __AVX2__
// A byte shuffle does the shift too. An index of -1 gives zero.
inline Packet<32> widen_high(Packet<16> packet) {
  const __m256i places = _mm256_setr_epi16(-1, 0x0100, -1, 0x0302, -1, 0x0504, -1, 0x0706,  //
                                           -1, 0x0908, -1, 0x0B0A, -1, 0x0D0C, -1, 0x0F0E);
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(packet), places);
}
inline Packet<16> narrow_high(Packet<32> packet) {
  const __m256i halves = _mm256_shuffle_epi8(packet, _mm256_set1_epi64x(0x0F0E0B0A07060302));
  return _mm256_castsi256_si128(_mm256_permute4x64_epi64(halves, 0b1000));
}
#endif

#ifdef __F16C__
inline Register from_half(Packet<16> halves) { return _mm256_cvtph_ps(halves); }
inline Packet<16> to_half(Register x) { return _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT); }
#else
inline Register from_half(Packet<16> halves) {
  return _mm256_set_m128(sse::from_half(_mm_srli_si128(halves, 8)), sse::from_half(halves));
}
inline Packet<16> to_half(Register x) {
  return _mm_unpacklo_epi64(sse::to_half(_mm256_castps256_ps128(x)), sse::to_half(_mm256_extractf128_ps(x, 1)));
}
#endif

/// The mask of the floats that make up the first `bytes` bytes.
inline Packet<32> first_floats(std::size_t bytes) {
  static constexpr std::int32_t edge[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  return read_packet<32>(edge + 8 - bytes / 4);
}

template <std::size_t Bytes>
Packet<Bytes> read_first(const void* from, std::size_t bytes) {
  if constexpr (Bytes == 32) {
    return _mm256_castps_si256(_mm256_maskload_ps(static_cast<const float*>(from), first_floats(bytes)));
  } else {
    return portable::read_first<Bytes>(from, bytes);
  }
}

// The masked store is microcoded on AMD's cores, and slower there than these branches.
template <std::size_t Bytes>
void write_first(void* memory, Packet<Bytes> packet, std::size_t bytes) {
  if constexpr (Bytes == 32) {
    auto* to = static_cast<unsigned char*>(memory);
    Packet<16> rest = _mm256_castsi256_si128(packet);
    if ((bytes & 16U) != 0) {
      write_packet<16>(to, rest);
      rest = _mm256_extractf128_si256(packet, 1);
    }
    if ((bytes & 8U) != 0) {
      write_packet<8>(to + (bytes & 16U), rest);
      rest = _mm_unpackhi_epi64(rest, rest);
    }
    if ((bytes & 4U) != 0) write_packet<4>(to + (bytes & 24U), rest);
  } else {
    portable::write_first<Bytes>(memory, packet, bytes);
  }
}

template <std::size_t Bytes>
void stream(void* to, Packet<Bytes> packet) {
  if constexpr (Bytes == 32) {
    _mm256_stream_si256(static_cast<__m256i*>(to), packet);
  } else {
    sse::stream<Bytes>(to, packet);
  }
}
using sse::stream_fence;

}  // namespace oriel::inline ORIEL_ISA::detail::cpu::avx

// Picks the widest instruction set that the compiler's flags allow, as the namespace `isa`. Each one has:
//
//   Architecture, Register       xsimd's tag, and the register of floats
//   vector_bytes, shuffle_bytes  the width of arithmetic, and of byte shuffles
//   register_count, has_fma
//   at_least, at_most            one instruction that keeps a NaN in its first operand
//   smaller_or_second            one instruction that drops it
//   round_to_integers            to int32, ties to even
//   sqrt, round, floor           as in C; xsimd 8 estimates the first on Arm, and the others lose the sign of zero
//   rsqrt_estimate               to 11 bits or more, for a positive, normal number
//   widen<Wide, T>               a full register of `Wide` from as many 8- or 16-bit `T`
//   narrow<T, Wide>              the reverse, for values in T's range
//   from_half, to_half
//   read_quads                   a register from pieces of four floats that lie equally far apart
//   read_first<Bytes>            a tail of one vector of elements that is `Bytes` long when whole
//   write_first<Bytes>
//   stream<Bytes>, stream_fence  an aligned store past the caches
#pragma once

#if defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#include "oriel/cpu/simd/isa/avx512.hpp"
#define ORIEL_SIMD avx512
#define ORIEL_SIMD_AVX512
#elif defined(__AVX__)
#include "oriel/cpu/simd/isa/avx.hpp"
#define ORIEL_SIMD avx
#elif defined(__SSE2__)
#include "oriel/cpu/simd/isa/sse.hpp"
#define ORIEL_SIMD sse
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "oriel/cpu/simd/isa/neon.hpp"
#define ORIEL_SIMD neon
#else
#error "Oriel's CPU back end needs x86 with SSE2, or little-endian 64-bit Arm."
#endif

namespace oriel::inline ORIEL_ISA::detail::cpu {

namespace isa = ORIEL_SIMD;

/// Whether one instruction can put the bytes of a register in any order. If so, `pick_bytes` is that instruction.
#if defined(__SSSE3__)
inline constexpr bool has_byte_shuffle = true;
inline Packet<16> pick_bytes(Packet<16> packet, Packet<16> sources) { return _mm_shuffle_epi8(packet, sources); }
#elif defined(__aarch64__)
inline constexpr bool has_byte_shuffle = true;
inline Packet<16> pick_bytes(Packet<16> packet, Packet<16> sources) {
  return bits_as<Packet<16>>(vqtbl1q_u8(bits_as<uint8x16_t>(packet), bits_as<uint8x16_t>(sources)));
}
#else
inline constexpr bool has_byte_shuffle = false;
Packet<16> pick_bytes(Packet<16> packet, Packet<16> sources);
#endif

/// Whether one instruction can read any of 64 bytes, and leave the others untouched. If so, `read_masked` is that
/// instruction, and gives 0 for each byte whose bit is not set.
#ifdef ORIEL_SIMD_AVX512
inline constexpr bool has_masked_loads = true;
inline Packet<64> read_masked(const void* from, std::uint64_t mask) { return _mm512_maskz_loadu_epi8(mask, from); }
#else
inline constexpr bool has_masked_loads = false;
Packet<isa::vector_bytes> read_masked(const void* from, std::uint64_t mask);
#endif

/// A register whose 32-bit lanes have these 16-bit values as their upper halves, and the reverse.
#ifdef __AVX2__
using isa::narrow_high;
using isa::widen_high;
#else
inline Packet<isa::vector_bytes> widen_high(Packet<isa::vector_bytes / 2> packet) {
  return bits_as<Packet<isa::vector_bytes>>(lanes_of<std::uint32_t>(isa::widen<std::int32_t, std::uint16_t>(packet))
                                            << 16U);
}
inline Packet<isa::vector_bytes / 2> narrow_high(Packet<isa::vector_bytes> packet) {
  return isa::narrow<std::uint16_t, std::int32_t>(
      bits_as<Packet<isa::vector_bytes>>(lanes_of<std::uint32_t>(packet) >> 16U));
}
#endif

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

#undef ORIEL_SIMD

// What xsimd lacks on 64-bit Arm. isa.hpp describes each name.
#pragma once

#include <arm_neon.h>

#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "oriel/cpu/simd/isa/portable.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu::neon {

using Architecture = xsimd::neon64;
using Register = float32x4_t;

inline constexpr std::size_t vector_bytes = 16;
inline constexpr std::size_t shuffle_bytes = 16;
inline constexpr Index register_count = 32;
inline constexpr bool has_fma = true;

inline Register smaller_or_second(Register a, Register b) { return vminnmq_f32(a, b); }
inline Register at_least(Register x, Register bound) { return vmaxq_f32(x, bound); }
inline Register at_most(Register x, Register bound) { return vminq_f32(x, bound); }
inline Packet<16> round_to_integers(Register x) { return bits_as<Packet<16>>(vcvtnq_s32_f32(x)); }
inline Register sqrt(Register x) { return vsqrtq_f32(x); }
inline Register rsqrt_estimate(Register x) {
  const Register rough = vrsqrteq_f32(x);
  return rough * vrsqrtsq_f32(x * rough, rough);
}
inline Register round(Register x) { return vrndnq_f32(x); }
inline Register floor(Register x) { return vrndmq_f32(x); }

inline Register read_quads(const float* from, Index /*step*/) { return read_unaligned<Register>(from); }

template <class Wide, class T>
Packet<16> widen(Packet<16> packet) {
  if constexpr (sizeof(T) == 1) {
    packet = std::is_signed_v<T> ? bits_as<Packet<16>>(vmovl_s8(vget_low_s8(bits_as<int8x16_t>(packet))))
                                 : bits_as<Packet<16>>(vmovl_u8(vget_low_u8(bits_as<uint8x16_t>(packet))));
  }
  if constexpr (sizeof(Wide) == 4) {
    packet = std::is_signed_v<T> ? bits_as<Packet<16>>(vmovl_s16(vget_low_s16(bits_as<int16x8_t>(packet))))
                                 : bits_as<Packet<16>>(vmovl_u16(vget_low_u16(bits_as<uint16x8_t>(packet))));
  }
  return packet;
}

template <class Lane>
Packet<16> even_lanes(Packet<16> packet) {
  return bits_as<Packet<16>>(shuffle<Unzip<1, 16 / sizeof(Lane), 0>>(lanes_of<Lane>(packet), lanes_of<Lane>(packet)));
}

template <class T, class Wide>
Packet<16> narrow(Packet<16> packet) {
  if constexpr (sizeof(Wide) == 4) packet = even_lanes<std::uint16_t>(packet);
  if constexpr (sizeof(T) == 1) packet = even_lanes<std::uint8_t>(packet);
  return packet;
}

inline Register from_half(Packet<8> halves) { return vcvt_f32_f16(vget_low_f16(bits_as<float16x8_t>(halves))); }
inline Packet<8> to_half(Register x) { return Packet<8>{bits_as<long long>(vcvt_f16_f32(x))}; }

using portable::four_lanes::read_first;
using portable::four_lanes::write_first;

// Arm cores notice a run of whole-line stores and stop allocating by themselves.
template <std::size_t Bytes>
void stream(void* to, Packet<Bytes> packet) {
  write_packet<Bytes>(to, packet);
}
inline void stream_fence() {}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu::neon

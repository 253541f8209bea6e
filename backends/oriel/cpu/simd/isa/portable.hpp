// Stand-ins for instructions that some instruction sets lack: masked memory access and half conversion.
#pragma once

#include <type_traits>

#include "oriel/cpu/simd/vector.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu::portable {

// Two accesses that overlap in the middle cover any length, with no loop and no trip through the stack.

inline std::uint64_t read_under_8(const unsigned char* from, std::size_t bytes) {
  if (bytes >= 4) {
    return read_unaligned<std::uint32_t>(from) | std::uint64_t{read_unaligned<std::uint32_t>(from + bytes - 4)}
                                                     << (8 * (bytes - 4));
  }
  return from[0] | std::uint64_t{from[bytes / 2]} << (8 * (bytes / 2)) |
         std::uint64_t{from[bytes - 1]} << (8 * (bytes - 1));
}

inline void write_under_8(unsigned char* to, std::uint64_t word, std::size_t bytes) {
  if (bytes >= 4) {
    write_unaligned(to, static_cast<std::uint32_t>(word));
    write_unaligned(to + bytes - 4, static_cast<std::uint32_t>(word >> (8 * (bytes - 4))));
  } else {
    to[0] = static_cast<unsigned char>(word);
    to[bytes / 2] = static_cast<unsigned char>(word >> (8 * (bytes / 2)));
    to[bytes - 1] = static_cast<unsigned char>(word >> (8 * (bytes - 1)));
  }
}

/// The first `bytes` bytes, then zeros, for `0 < bytes < Bytes <= 16`.
template <std::size_t Bytes>
Packet<16> read_first(const void* memory, std::size_t bytes) {
  using Words = Vector<std::uint64_t, 16>;
  const auto* from = static_cast<const unsigned char*>(memory);
  if (Bytes <= 8 || bytes < 8) return bits_as<Packet<16>>(Words{read_under_8(from, bytes)});
  // The shift is in two steps because it can be the whole word.
  const std::uint64_t upper = read_unaligned<std::uint64_t>(from + bytes - 8) >> 8U >> (8 * (15 - bytes));
  return bits_as<Packet<16>>(Words{read_unaligned<std::uint64_t>(from), upper});
}

template <std::size_t Bytes>
void write_first(void* memory, Packet<16> packet, std::size_t bytes) {
  auto* to = static_cast<unsigned char*>(memory);
  const auto words = lanes_of<std::uint64_t>(packet);
  if (Bytes <= 8 || bytes < 8) {
    write_under_8(to, words[0], bytes);
  } else {
    write_unaligned(to, words[0]);
    if (bytes > 8) write_under_8(to + 8, words[1], bytes - 8);
  }
}

/// The tails of a vector of four lanes, `Bytes` in all. The first, middle and last element are any tail's, so these
/// have no branch.
namespace four_lanes {

template <std::size_t Bytes>
using Lane = std::conditional_t<Bytes == 4, std::int8_t, std::conditional_t<Bytes == 8, std::int16_t, std::int32_t>>;

template <std::size_t Bytes>
Packet<16> read_first(const void* memory, std::size_t bytes) {
  using T = Lane<Bytes>;
  const auto* from = static_cast<const unsigned char*>(memory);
  const std::size_t count = bytes / sizeof(T);
  const Vector<T, 16> lanes{read_unaligned<T>(from), read_unaligned<T>(from + count / 2 * sizeof(T)),
                            read_unaligned<T>(from + bytes - sizeof(T))};
  return bits_as<Packet<16>>(lanes & (Vector<T, 16>{0, 1, 2} < static_cast<T>(count)));
}

/// Backwards, so that the right lane is the last to reach each place.
template <std::size_t Bytes>
void write_first(void* memory, Packet<16> packet, std::size_t bytes) {
  using T = Lane<Bytes>;
  auto* to = static_cast<unsigned char*>(memory);
  const auto lanes = lanes_of<T>(packet);
  write_unaligned<T>(to + bytes - sizeof(T), lanes[2]);
  write_unaligned<T>(to + bytes / sizeof(T) / 2 * sizeof(T), lanes[1]);
  write_unaligned<T>(to, lanes[0]);
}

}  // namespace four_lanes

inline constexpr std::int32_t half_rebias = (127 - 15) << 23;

/// The floats for the halves in the low bits of 32-bit lanes.
template <class Register>
auto from_half(Register halves) {
  using Reals = Vector<float, sizeof halves>;
  const auto rest = lanes_of<std::int32_t>(halves) & 0x7FFF;
  const auto normal = (rest << 13) + half_rebias + ((rest > 0x7BFF) & half_rebias);
  const auto subnormal = lanes_of<std::int32_t>(__builtin_convertvector(rest, Reals) * 0x1p-24F);
  const auto sign = (lanes_of<std::uint32_t>(halves) & 0x8000U) << 16U;
  return bits_as<Reals>(lanes_of<std::uint32_t>(rest > 0x3FF ? normal : subnormal) | sign);
}

/// The nearest halves, in the low bits of 32-bit lanes.
template <class Register>
Packet<sizeof(Register)> to_half(Register floats) {
  const auto rest = lanes_of<std::int32_t>(floats) & 0x7FFFFFFF;
  const auto normal = (rest - half_rebias + 0xFFF + ((rest >> 13) & 1)) >> 13;
  // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
  const auto subnormal = lanes_of<std::int32_t>(lanes_of<float>(rest) + 0.5F) - 0x3F000000;
  const auto special = 0x7C00 | ((rest > 0x7F800000) & (0x200 | ((rest >> 13) & 0x3FF)));
  const auto size = rest > 0x477FFFFF ? special : (rest > 0x387FFFFF ? normal : subnormal);
  return bits_as<Packet<sizeof floats>>(size | ((lanes_of<std::int32_t>(floats) >> 16) & 0x8000));
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu::portable

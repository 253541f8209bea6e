// Replaces bytes by their entries in a table of 256, which is kept in registers where the instruction set allows.
#pragma once

#include "oriel/core/array.hpp"
#include "oriel/cpu/simd/isa.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

class ByteTable {
 public:
  static constexpr Index size = 256;

#if defined(ORIEL_SIMD_AVX512)
  /// The bytes of one step.
  static constexpr Index step = 64;

  explicit ByteTable(const std::uint8_t* entries) {
    for (Index i = 0; i < parts_.size(); ++i) parts_[i] = read_packet<step>(entries + i * step);
  }

  /// The shuffles that reach across registers move pairs of bytes, so the even and the odd bytes each fetch a pair.
  void look_up(std::uint8_t* to, const std::uint8_t* from) const {
    const auto both = read_unaligned<Pairs>(from);
    write_unaligned(to, (entry_of(both) & 0xFFU) | entry_of(both >> 8U) << 8U);
  }

 private:
  using Pairs = Vector<std::uint16_t, step>;

  /// In the low byte of each lane, the entry that its low byte names.
  [[nodiscard]] Pairs entry_of(Pairs bytes) const {
    const auto pair = bits_as<Packet<step>>(bytes >> 1U);
    const auto low = bits_as<Pairs>(_mm512_permutex2var_epi16(parts_[0], pair, parts_[1]));
    const auto high = bits_as<Pairs>(_mm512_permutex2var_epi16(parts_[2], pair, parts_[3]));
    const Pairs found = (bytes & 0x80U) != 0 ? high : low;
    return (bytes & 1U) != 0 ? found >> 8U : found;
  }

  Array<Packet<step>, 4> parts_;
#elif defined(__AVX2__)
  static constexpr Index step = 32;

  explicit ByteTable(const std::uint8_t* entries) {
    for (Index i = 0; i < parts_.size(); ++i) {
      const Packet<16> before = i % 8 == 0 ? Packet<16>{} : read_packet<16>(entries + 16 * (i - 1));
      parts_[i] = _mm256_broadcastsi128_si256(read_packet<16>(entries + 16 * i) ^ before);
    }
  }

  /// A shuffle reaches 16 entries, and gives 0 for a negative index. So in each half of the table a byte collects the
  /// differences between the parts, up to its own.
  void look_up(std::uint8_t* to, const std::uint8_t* from) const {
    const auto bytes = read_unaligned<Vector<std::int8_t, step>>(from);
    auto index = bytes & 0x7F;
    Packet<step> low{};
    Packet<step> high{};
#pragma GCC unroll 8
    for (Index i = 0; i < 8; ++i, index -= 16) {
      low ^= _mm256_shuffle_epi8(parts_[i], bits_as<Packet<step>>(index));
      high ^= _mm256_shuffle_epi8(parts_[8 + i], bits_as<Packet<step>>(index));
    }
    write_packet<step>(to, _mm256_blendv_epi8(low, high, bits_as<Packet<step>>(bytes)));
  }

 private:
  Array<Packet<step>, 16> parts_;
#elif defined(__aarch64__)
  static constexpr Index step = 16;

  explicit ByteTable(const std::uint8_t* entries) {
    for (Index i = 0; i < parts_.size(); ++i) parts_[i] = vld1q_u8_x4(entries + 64 * i);
  }

  /// Each part leaves alone the bytes whose index is past its end.
  void look_up(std::uint8_t* to, const std::uint8_t* from) const {
    const uint8x16_t bytes = vld1q_u8(from);
    const uint8x16_t low = vqtbx4q_u8(vqtbl4q_u8(parts_[0], bytes), parts_[1], bytes - 64);
    vst1q_u8(to, low | vqtbx4q_u8(vqtbl4q_u8(parts_[2], bytes - 128), parts_[3], bytes - 192));
  }

 private:
  Array<uint8x16x4_t, 4> parts_;
#else
  static constexpr Index step = 8;

  explicit ByteTable(const std::uint8_t* entries) : entries_(entries) {}

  void look_up(std::uint8_t* to, const std::uint8_t* from) const {
#pragma GCC unroll 8
    for (Index i = 0; i < step; ++i) to[i] = entries_[from[i]];
  }

 private:
  const std::uint8_t* entries_;
#endif
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

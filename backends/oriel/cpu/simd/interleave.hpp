// Rearranges raw elements of 1, 2, 4 or 8 bytes: interleaves and square tiles. Nothing needs alignment, and sources
// never overlap destinations.
#pragma once

#include <type_traits>

#include "oriel/cpu/simd/lanes.hpp"

#ifdef __aarch64__
#include "oriel/cpu/simd/isa/neon_weave.hpp"
#endif

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A lane of `Size` bytes. The wide ones are floating-point, for which x86 has more shuffles; those change no bits.
template <std::size_t Size>
using RawLane =
    std::conditional_t<Size == 1, std::uint8_t,
                       std::conditional_t<Size == 2, std::uint16_t, std::conditional_t<Size == 4, float, double>>>;

#ifdef __aarch64__
using neon::Weave;
#else
/// One step of an interleave, in registers. The 16-byte blocks of a register are separate problems, because x86's
/// cheap shuffles stay within them.
template <std::size_t Size, std::size_t Count>
class Weave {
  using V = Vector<RawLane<Size>, isa::shuffle_bytes>;
  static constexpr std::size_t block = 16 / Size;
  static constexpr std::size_t lanes = sizeof(V) / Size;

  // Without a byte shuffle, three parts are woven by riffling six registers.
  static constexpr bool riffles_six = Count == 3 && Size < 4 && !has_byte_shuffle;
  static constexpr std::size_t per_part = riffles_six ? 2 : 1;
  static constexpr std::size_t registers = Count * per_part;
  using Registers = V[registers];

 public:
  /// The elements of each part in one step.
  static constexpr Index step = per_part * lanes;

  [[gnu::always_inline]] static void join(std::byte* whole, const std::byte* const* parts, Index offset, bool streams) {
    Registers v;
#pragma GCC unroll 6
    for (std::size_t i = 0; i < registers; ++i)
      v[i] = read_unaligned<V>(parts[i / per_part] + offset + i % per_part * sizeof(V));
    if constexpr (riffles_six) {
      unzip_all<1, block, log2_of(2 * block)>(v);
    } else if constexpr (Count == 3) {
      const Registers moved = {shuffle<Spread<0>>(v[0], v[0]), shuffle<Spread<1>>(v[1], v[1]),
                               shuffle<Spread<2>>(v[2], v[2])};
      v[0] = blend<PartAt<0>>(moved);
      v[1] = blend<PartAt<1>>(moved);
      v[2] = blend<PartAt<2>>(moved);
    } else {
      zip_all<1, block, log2_of(Count)>(v);
    }
    order_blocks_for_memory(v);
#pragma GCC unroll 6
    for (std::size_t i = 0; i < registers; ++i) {
      streams ? isa::stream<sizeof(V)>(whole + i * sizeof(V), bits_as<Packet<sizeof(V)>>(v[i]))
              : write_unaligned(whole + i * sizeof(V), v[i]);
    }
  }

  [[gnu::always_inline]] static void split(std::byte* const* parts, Index offset, const std::byte* whole) {
    Registers v;
#pragma GCC unroll 6
    for (std::size_t i = 0; i < registers; ++i) v[i] = read_unaligned<V>(whole + i * sizeof(V));
    order_blocks_for_registers(v);
    if constexpr (riffles_six) {
      zip_all<1, block, log2_of(2 * block)>(v);
    } else if constexpr (Count == 3) {
      const Registers mixed = {blend<RegisterOf<0>>(v), blend<RegisterOf<1>>(v), blend<RegisterOf<2>>(v)};
      v[0] = shuffle<Collect<0>>(mixed[0], mixed[0]);
      v[1] = shuffle<Collect<1>>(mixed[1], mixed[1]);
      v[2] = shuffle<Collect<2>>(mixed[2], mixed[2]);
    } else if constexpr (Size < 4) {
      // Riffling on until the deck comes round takes fewer instructions than undoing it.
      zip_all<1, block, log2_of(block)>(v);
    } else {
      unzip_all<1, block, log2_of(Count)>(v);
    }
#pragma GCC unroll 6
    for (std::size_t i = 0; i < registers; ++i)
      write_unaligned(parts[i / per_part] + offset + i % per_part * sizeof(V), v[i]);
  }

 private:
  // 3 is coprime to a block's length, so each lane of three woven registers holds one element of every part. A part
  // therefore needs one shuffle, to or from its lanes, and the rest is blending.
  template <std::size_t Part>
  struct Collect {
    static constexpr std::size_t source(std::size_t lane, std::size_t /*lanes*/) {
      return lane / block * block + (3 * lane + Part) % block;
    }
  };

  template <std::size_t Part>
  struct Spread {
    static constexpr std::size_t source(std::size_t lane, std::size_t /*lanes*/) {
      return lane / block * block + (RegisterOf<Part>::choice(lane) * block + lane % block) / 3;
    }
  };

  template <std::size_t Register>
  struct PartAt {
    static constexpr std::size_t choice(std::size_t lane) { return (Register * block + lane % block) % 3; }
  };

  template <std::size_t Part>
  struct RegisterOf {
    static constexpr std::size_t choice(std::size_t lane) {
      return PartAt<0>::choice(lane) == Part ? 0 : (PartAt<1>::choice(lane) == Part ? 1 : 2);
    }
  };

  /// Each lane from the one of three registers that `Chooser::choice(lane)` names.
  template <class Chooser>
  [[gnu::always_inline]] static V blend(const Registers& v) {
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
      using Choices = decltype(v[0] < v[1]);
      constexpr Choices choices{Chooser::choice(Lane)...};
      return choices == 2 ? v[2] : (choices == 1 ? v[1] : v[0]);
    }
    (std::make_index_sequence<lanes>{});
  }

  /// Block `First` of one register, and block `Second` of another.
  template <std::size_t First, std::size_t Second>
  struct Blocks {
    static constexpr std::size_t source(std::size_t lane, std::size_t /*lanes*/) {
      return lane < block ? First * block + lane : lanes + Second * block + lane - block;
    }
  };

  // In memory the lower blocks of all registers come first, and then the upper ones.
  [[gnu::always_inline]] static void order_blocks_for_memory(Registers& v) {
    if constexpr (lanes > block && Count == 3) {
      const Registers old = {v[0], v[1], v[2]};
      v[0] = shuffle<Blocks<0, 0>>(old[0], old[1]);
      v[1] = shuffle<Blocks<0, 1>>(old[2], old[0]);
      v[2] = shuffle<Blocks<1, 1>>(old[1], old[2]);
    } else if constexpr (lanes > block) {
      unzip_all<block, lanes, 1>(v);
    }
  }

  [[gnu::always_inline]] static void order_blocks_for_registers(Registers& v) {
    if constexpr (lanes > block && Count == 3) {
      const Registers old = {v[0], v[1], v[2]};
      v[0] = shuffle<Blocks<0, 1>>(old[0], old[1]);
      v[1] = shuffle<Blocks<1, 0>>(old[0], old[2]);
      v[2] = shuffle<Blocks<0, 1>>(old[1], old[2]);
    } else if constexpr (lanes > block) {
      zip_all<block, lanes, 1>(v);
    }
  }
};
#endif

/// Covers `elements >= step` by whole steps. The last one overlaps its neighbour, and so leaves no tail.
template <class Step>
[[gnu::always_inline]] inline void cover(Index elements, Index step, Step run) {
  const Index last = elements - step;
  // The counter itself is not clamped, or each turn would wait three cycles for the one before.
  for (Index at = 0; at < elements; at += step) run(at < last ? at : last);
}

/// `whole[i * Count + p] = parts[p][i]` for `i < elements`. `Count` is 2, 3 or 4. `streams` asks for streaming stores,
/// which need `whole` at a multiple of 64 bytes and a multiple of 64 elements.
template <Index Size, Index Count>
void interleave(std::byte* whole, const std::byte* const* parts, Index elements, bool streams = false) {
  using W = Weave<Size, Count>;
  // A copy of the pointers, since a store of bytes could otherwise change them.
  const std::byte* from[std::size_t{Count}];
#pragma GCC unroll 4
  for (Index p = 0; p < Count; ++p) from[p] = parts[p];
  if (elements >= W::step) {
    cover(elements, W::step, [&](Index i) { W::join(whole + i * Count * Size, from, i * Size, streams); });
  } else {
    for (Index i = 0; i < elements * Count; ++i)
      std::memcpy(whole + i * Size, parts[i % Count] + i / Count * Size, Size);
  }
}

/// `parts[p][i] = whole[i * Count + p]` for `i < elements`. `Count` is 2, 3 or 4. `alongside(place, size)` follows each
/// step, with a `std::integral_constant` for the bytes that it has read there.
template <Index Size, Index Count, class Alongside>
void deinterleave(std::byte* const* parts, const std::byte* whole, Index elements, Alongside alongside) {
  using W = Weave<Size, Count>;
  std::byte* to[std::size_t{Count}];
#pragma GCC unroll 4
  for (Index p = 0; p < Count; ++p) to[p] = parts[p];
  if (elements >= W::step) {
    cover(elements, W::step, [&](Index i) {
      W::split(to, i * Size, whole + i * Count * Size);
      alongside(whole + i * Count * Size, std::integral_constant<Index, W::step * Count * Size>{});
    });
  } else {
    for (Index i = 0; i < elements * Count; ++i)
      std::memcpy(parts[i % Count] + i / Count * Size, whole + i * Size, Size);
  }
}

/// The side of the square that `transpose_tile` moves, in elements.
template <Index Size>
inline constexpr Index tile_side = (Size < 4 ? 16 : Floats::vector_bytes) / Size;

/// Writes the transpose of one tile, first row first. The pitches are in bytes, of either sign. It reads and writes
/// only so many rows, but each of them whole.
template <Index Size, Index Side = tile_side<Size>>
[[gnu::always_inline]] inline void transpose_tile(std::byte* to, Index to_pitch, const std::byte* from,
                                                  Index from_pitch, Index reads = Side, Index writes = Side) {
  constexpr std::size_t side = Side;
  using V = Vector<RawLane<Size>, side * Size>;
  V rows[side];
#pragma GCC unroll 16
  for (Index i = 0; i < Side; ++i) rows[i] = i < reads ? read_unaligned<V>(from + i * from_pitch) : V{};
  if constexpr (Size < 4) {
    zip_all<1, side, log2_of(side)>(rows);
  } else {
    transpose_wide_lanes(rows);
  }
#pragma GCC unroll 16
  for (Index i = 0; i < Side; ++i) {
    if (i < writes) write_unaligned(to + i * to_pitch, rows[i]);
  }
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

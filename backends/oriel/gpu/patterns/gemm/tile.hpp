// The sizes that a Gemm's program is written for.
#pragma once

#include "oriel/core/array.hpp"
#include "oriel/gpu/runtime/tuning_file.hpp"
#include "oriel/gpu/writer/region.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

enum class GemmMethod : std::uint8_t {
  direct,       ///< Each invocation loads its own blocks of A and B, so the loop has no barrier.
  staged,       ///< Blocks pass through shared memory, and the next are loaded while these are multiplied.
  tensor_cores  ///< Asynchronous copies fill a ring of stages, and warps multiply with `mma.sync`.
};

/// A team of invocations computes one tile of the output, and takes `depth` of K in each turn of its loop. It has
/// `slices` layers, which share out each turn and add their sums at the end.
struct GemmTile {
  /// The side of the blocks that the portable methods load, and the width of the packets that all methods store.
  static constexpr Index block = 4;
  static constexpr Index warp_size = 32;

  GemmMethod method;
  Index rows;
  Index columns;
  Index depth;
  Index rows_each;  ///< Of an invocation, or on tensor cores of a warp. Below a block, it is all the tile's rows.
  Index columns_each;
  Index slices;
  Index stages;  ///< The turns that shared memory holds.
  Index speed;   ///< Multiply-adds in one cycle of one busy compute unit. Only ratios between tiles matter much.
  Index turn_latency = 700;  ///< The cycles of a turn that no other team's work hides.
  Index residents = 0;       ///< The teams whose registers fit in one compute unit, or 0 if that is not known.
  Index overhead = 32;       ///< The start and end of a tile, as if they were this much more depth.

  [[nodiscard]] constexpr Index row_lanes() const { return rows / rows_each; }
  [[nodiscard]] constexpr Index column_lanes() const { return columns / columns_each; }

  [[nodiscard]] constexpr Index team_size() const {
    return row_lanes() * column_lanes() * slices * (method == GemmMethod::tensor_cores ? warp_size : 1);
  }

  /// Packets of padding after each block's depth in a stage. Eight neighbouring writes then go to different banks.
  [[nodiscard]] constexpr Index stage_padding() const { return larger_of(8 * block / depth, 1); }

  /// The 16-byte packets in one stage.
  [[nodiscard]] constexpr Index stage_packets() const {
    if (method == GemmMethod::tensor_cores) return (rows + columns) * depth / 8;
    return (rows + columns + 2 * stage_padding()) * depth / block;
  }

  /// Packets from one row of sums to the next, while they wait in shared memory for the epilogue.
  [[nodiscard]] constexpr Index mailbox_pitch() const {
    return columns / block + (method == GemmMethod::tensor_cores ? 2 : 0);
  }

  /// The least shared memory that a team works with.
  [[nodiscard]] constexpr Index shared_bytes() const {
    return packet_bytes * larger_of(stages * stage_packets(), slices * mailbox_pitch());
  }

  /// As the tuner keeps it, with the number of pieces that K is cut into last.
  [[nodiscard]] constexpr Parameters parameters(Index pieces) const {
    const auto narrow = [](auto... sizes) { return Parameters{static_cast<std::int32_t>(sizes)...}; };
    return narrow(rows, columns, depth, rows_each, columns_each, slices, stages, pieces);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

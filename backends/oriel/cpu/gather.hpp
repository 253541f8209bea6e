// The copy pattern's gather on the CPU.
#pragma once

#include <cstdint>
#include <cstring>

#include "oriel/cpu/copy_tile.hpp"
#include "oriel/fusion/patterns/copy.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class GatherVariant { rows, elements };

inline constexpr SelectionTable gather_table{
    rule(GatherVariant::rows, "gather_rows",
         [](const GatherProblem& problem) {
           const Space& space = problem.space;
           return space.inner_stride(GatherProblem::indices) == 0 && space.inner_stride(GatherProblem::output) == 1 &&
                  space.inner_stride(GatherProblem::table) == 1;
         }),
    rule(GatherVariant::elements, "gather_elements", otherwise),
};

/// One patch of a gather, for elements of `Size` bytes.
template <Index Size>
class PatchGather {
 public:
  PatchGather(const GatherProblem& problem, const Tiling& tiling, const Patch& patch)
      : output_(tiling.tile(GatherProblem::output, patch)),
        table_(tiling.tile(GatherProblem::table, patch)),
        indices_(tiling.tile(GatherProblem::indices, patch)),
        rows_(patch.rows),
        columns_(patch.columns),
        slot_step_(problem.slot_stride * Size),
        slot_count_(problem.slot_count) {}

  /// Each row has one index, and is dense on both sides.
  void copy_whole_rows(Traffic traffic) const {
    constexpr Index vector = Floats::vector_bytes;
    // A store of bytes might change any member, so the loops work on a copy that the compiler keeps in registers.
    const PatchGather own = *this;
    const Index bytes = columns_ * Size;
    if (bytes < 2 * vector) return copy_short_rows<vector>(bytes);
    const Lead lead = Lead::of_stored(traffic);
    for (Index row = 0; row < own.rows_; ++row) {
      std::byte* to = own.output_.from(row, 0).at;
      std::byte* from = own.source(row, 0);
      if (from == nullptr) {
        std::memset(to, 0, static_cast<std::size_t>(bytes));
      } else if (traffic != Traffic::cached && bytes >= 16 * cache_line) {
        if (row + 2 < own.rows_) prefetch_start(own.source(row + 2, 0), bytes);
        copy_bytes(to, from, bytes, traffic, lead, lead);
      } else {
        copy_aligning(to, from, bytes);
      }
    }
  }

  void copy_elements() const {
    const PatchGather own = *this;
    for (Index row = 0; row < own.rows_; ++row) {
      for (Index column = 0; column < own.columns_; ++column) {
        const std::byte* from = own.source(row, column);
        std::memcpy(own.output_.from(row, column).at, from == nullptr ? zeros.data() : from, Size);
      }
    }
  }

 private:
  static constexpr Array<std::byte, 2 * Floats::vector_bytes> zeros{};

  /// Rows of under `2 * Move` bytes take two moves each, which overlap.
  template <Index Move>
  void copy_short_rows(Index bytes) const {
    if constexpr (Move > Size) {
      if (bytes < Move) return copy_short_rows<Move / 2>(bytes);
    }
    using Piece = Vector<std::uint8_t, Move>;
    const PatchGather own = *this;
    for (Index row = 0; row < own.rows_; ++row) {
      std::byte* to = own.output_.from(row, 0).at;
      const std::byte* found = own.source(row, 0);
      const std::byte* from = found == nullptr ? zeros.data() : found;
      write_unaligned(to, read_unaligned<Piece>(from));
      write_unaligned(to + bytes - Move, read_unaligned<Piece>(from + bytes - Move));
    }
  }

  /// The hardware cannot guess where a later row is, and needs some lines of it before it follows.
  static void prefetch_start(const std::byte* row, Index bytes) {
    if (row == nullptr) return;
    for (Index at = 0; at < smaller_of(bytes, 32 * cache_line); at += cache_line) prefetch<cache_line, 2>(row + at);
  }

  /// Null if the index is out of range.
  [[nodiscard]] std::byte* source(Index row, Index column) const {
    std::int32_t index = 0;
    std::memcpy(&index, indices_.from(row, column).at, sizeof index);
    return index >= 0 && index < slot_count_ ? table_.from(row, column).at + index * slot_step_ : nullptr;
  }

  Tile output_;
  Tile table_;
  Tile indices_;
  Index rows_;
  Index columns_;
  Index slot_step_;
  Index slot_count_;
};

template <Index Size>
void gather(Workers* workers, const GatherProblem& problem, const Address* addresses) {
  const bool by_rows = static_cast<GatherVariant>(gather_table(problem).id) == GatherVariant::rows;
  const Index count = problem.space.count();
  const Traffic traffic = by_rows ? in_turns_where_it_pays(traffic_for(count * Size, workers)) : Traffic::cached;
  const Tiling tiling(problem.space, addresses, problem.space.rank - 2);
  tiling.visit(workers, by_rows ? count * Size / 4 : 8 * count, false, [&](const Patch& patch) {
    const PatchGather<Size> work(problem, tiling, patch);
    by_rows ? work.copy_whole_rows(traffic) : work.copy_elements();
    if (traffic == Traffic::streamed) stream_fence();
  });
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

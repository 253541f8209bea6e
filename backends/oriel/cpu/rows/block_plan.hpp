// How a patch of rows is cut into blocks, which way they take, and what is prefetched for them.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A *block* is some rows, or a *piece* of each of a few long ones.
struct BlockPlan {
  const RowsJob& job;
  Index length;
  Traffic traffic;  ///< Between the two sizes, or g++ would fetch them by one load, which waits for both their stores.
  Index patch_rows;
  bool direct;  ///< Whether the job's `direct` passes take these operands.
  Index piece;
  Index block_rows;
  Index pitch;
  Array<Tile, 2 * Mapper::max_tiles> operands;

  BlockPlan(const RowsJob& given, const Tiling& tiling, const Patch& patch)
      : job(given), length(patch.columns), traffic(given.traffic), patch_rows(patch.rows) {
    tiling.put_tiles(operands.data(), 0, job.first_store_tensor() + job.store_tensors, patch);
    direct = job.direct != nullptr;
    for (Index i = 0; direct && i <= job.store_tensors; ++i)
      direct = operands[i == 0 ? 0 : job.first_store_tensor() + i - 1].column_step == job.direct->sizes[i];
    if (job.keeping != Keeping::scratch) {
      block_rows = job.long_block_rows;
      piece = piece_of_long_rows(job);
      pitch = job.across ? block_rows : piece;
    } else if (job.across) {
      piece = length;
      pitch = block_rows = smaller_of(block_floats / piece / across_group * across_group, most_block_rows);
    } else {
      piece = length;
      pitch = round_up(piece, Floats::lanes);
      block_rows = patch_rows == 1 ? 1 : rows_along();
    }
    if (streams() && !can_stream()) traffic = Traffic::distant;
  }

  static Index piece_of_long_rows(const RowsJob& of) {
    const Index fit = block_floats / of.long_block_rows;
    return of.across ? fit : fit / 2 / along_step * along_step;
  }

  /// See `DirectStore::pipeline`. Shorter rows gain more by sharing their folds in a block.
  [[nodiscard]] bool pipelines() const {
    return direct && job.keeping == Keeping::scratch && job.store_rows == nullptr && reads_in_place() &&
           length >= shortest_pipelined() && !is_crowded();
  }

  /// See `Drain`.
  [[nodiscard]] bool drains() const {
    return streams() && !job.across && job.load == nullptr && job.finish != nullptr &&
           job.keeping != Keeping::merging && last_stage() == 1 && length >= shortest_drained() &&
           operands[0].column_step == 4 && operands[1].column_step == 4;
  }

  /// Whether the pass that only reads prefetches the block's output, and the one that only writes the next block's
  /// input. Both directions are then busy all the time, as they are in a copy.
  [[nodiscard]] bool crosses() const {
    if (!direct || job.keeping != Keeping::scratch || length > block_floats / 4 || job.load_tensors == 0) return false;
    const bool has_short_far_rows = traffic != Traffic::cached && length < long_stored_row;
    return !streams() && (this_core().looks_ahead || (has_short_far_rows && this_core().crosses_short_rows));
  }

  /// How many inputs of the next block the pass that only writes prefetches. Besides in `crosses`, that pays on long
  /// streamed rows whose stages are over too soon to hide the wait.
  [[nodiscard]] Index inputs_fetched_by_store() const {
    if (crosses()) return 1;
    if (!streams() || !direct || job.keeping != Keeping::scratch || length < 1000) return 0;
    const bool gains = job.load_tensors > 1 ? operands[job.outputs].column_step == 2 : last_stage() == 0;
    return gains && this_core().lost_rows == LostRows::streamed ? job.load_tensors : 0;
  }

  /// The last stage is the busiest, so the next block arrives during it. So does this block's output, unless the loop
  /// that stores it looks ahead by itself. The pass starts at `row` and at its element `first`.
  void add_prefetches(Pass& pass, Index row, Index first) const {
    if (crosses()) {
      pass.next_to = oriented(operands[0].from(row, first));
      return;
    }
    const bool runs_straight = direct && last_stage() == 0;
    if (traffic == Traffic::cached || (runs_straight && !this_core().looks_ahead)) return;
    if (inputs_fetched_by_store() != 0) return;
    // After a whole pass over a row, its later pieces are near already.
    const bool has_read_row = job.goes_by_stages();
    if (has_read_row && length > longest_fetched()) return;
    const bool more_pieces = first + piece < length && !has_read_row;
    if (job.load_tensors > 0 && (more_pieces || row + 2 * block_rows <= patch_rows)) {
      const auto next_of = [&](const Tile& input) {
        return to_fetch(more_pieces ? input.from(row, first + piece)
                                    : input.from(row + block_rows, has_read_row ? first : 0));
      };
      const Tile* inputs = &operands[job.outputs];
      pass.next_from = next_of(inputs[0]);
      // A streamed output leaves its turn to a second input, such as a mask. A norm's stage is too short for two.
      if (streams() && !direct && job.load_tensors > 1 && inputs[1].row_step != 0 && inputs[1].column_step != 0)
        pass.next_to = next_of(inputs[1]);
    }
    const bool stores_soon = job.store != nullptr && traffic == Traffic::distant && job.keeping == Keeping::scratch;
    if (stores_soon && (job.across || job.finish != nullptr)) pass.next_to = to_fetch(operands[0].from(row, first));
  }

  [[nodiscard]] Tile oriented(const Tile& tile) const { return job.across ? tile.transposed() : tile; }
  [[nodiscard]] bool reads_in_place() const {
    return job.load == nullptr && oriented(operands[job.outputs]).column_step == 4;
  }
  [[nodiscard]] bool streams() const { return traffic == Traffic::streamed; }
  [[nodiscard]] Index last_stage() const { return job.passes->stage_count - 1; }

 private:
  /// Short rows go together, so that they share the folds across lanes and hide each other's latency. A block that is
  /// prefetched stays small, as it all arrives during one pass.
  [[nodiscard]] Index rows_along() const {
    const Index fit = block_floats / (crosses() ? 4 : 2) / pitch;
    if (fit <= Floats::lanes) return larger_of(fit, 1);
    const Index wanted = traffic == Traffic::cached ? fit : block_floats / 4 / pitch;
    return larger_of(smaller_of(wanted, most_block_rows) & -Floats::lanes, Floats::lanes);
  }

  [[nodiscard]] bool can_stream() const {
    const Tile output = oriented(operands[0]);
    const Index columns = job.across ? smaller_of(block_rows, patch_rows) : length;
    if (job.keeping == Keeping::output && (patch_rows == 1 || output.column_step != 4)) return false;
    return output.column_step <= 4 && pays_to_stream(output.at, columns * output.column_step, output.row_step);
  }

  [[nodiscard]] bool is_crowded() const {
    if (streams() && last_stage() > 0 && length > this_core().longest_streamed_pipeline) return true;
    return traffic != Traffic::cached && (last_stage() + 2) * length > this_core().most_pipelined_floats;
  }

  [[nodiscard]] Index shortest_pipelined() const {
    if (traffic == Traffic::cached) return long_stored_row;
    return smaller_of(4 * along_step, this_core().always_pipelined);
  }

  static Index shortest_drained() {
    return larger_of(8 * along_step, Floats::vector_bytes < cache_line ? this_core().shortest_narrow_drain : 0);
  }

  [[nodiscard]] Index longest_fetched() const {
    return streams() || job.is_remote ? this_core().longest_fetched_far_row : this_core().longest_fetched_row;
  }

  /// A block that is transposed on its way takes as much memory as in the scratch, and is prefetched in that order.
  [[nodiscard]] Tile to_fetch(const Tile& block) const {
    const Tile tile = oriented(block);
    return magnitude(tile.column_step) > magnitude(tile.row_step) && tile.row_step != 0 ? Tile{tile.at, 4 * pitch, 4}
                                                                                        : tile;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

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
  bool direct;     ///< Whether the job's `direct` passes take these operands.
  bool pipelines;  ///< Whether its `pipeline` does.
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
    pipelines = suits_pipeline();
    if (streams() && !can_stream()) {
      traffic = Traffic::distant;
      pipelines = suits_pipeline();
    }
  }

  static Index piece_of_long_rows(const RowsJob& of) {
    const Index fit = block_floats / of.long_block_rows;
    return of.across ? fit : fit / 2 / along_step * along_step;
  }

  /// Those of a `LoadPass`. Says whether there are any.
  bool put_pipeline_leads(Lead* leads) const {
    if (traffic == Traffic::cached) return false;
    const Index inputs = job.load_tensors;
    const Tile& output = operands[0];
    leads[inputs] = streams() ? Lead{} : Lead::of_stored(traffic, length * output.column_step, output.row_step);
    bool any = static_cast<bool>(leads[inputs]);
    for (Index i = 0; i < inputs; ++i) {
      leads[i] = pipeline_lead(operands[job.outputs + i]);
      any = any || leads[i];
    }
    return any;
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

  /// Whether the pass that stores a `direct` block prefetches the next one, which a single stage is too short to do.
  [[nodiscard]] bool store_fetches() const {
    return length >= long_stored_row && last_stage() == 0 && job.keeping == Keeping::scratch && job.load == nullptr &&
           job.load_tensors == 1 && loses_any_row();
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
    const bool is_near =
        traffic == Traffic::cached || (this_core().fetches_whole_blocks && 4 * job.elements < streamed_bytes / 2);
    const Index wanted = is_near ? fit : block_floats / 4 / pitch;
    return larger_of(smaller_of(wanted, most_block_rows) & -Floats::lanes, Floats::lanes);
  }

  /// Whether `Joints` would take all of the rows' ends. With narrower vectors, a softmax is bound by its arithmetic.
  [[nodiscard]] bool has_joints() const {
    const bool finishes =
        job.finish != nullptr && !job.across && job.keeping == Keeping::scratch && operands[0].column_step == 4;
    return (pipelines || (finishes && Floats::vector_bytes == cache_line)) && operands[0].runs_on(length);
  }

  [[nodiscard]] bool can_stream() const {
    const Tile output = oriented(operands[0]);
    const Index columns = job.across ? smaller_of(block_rows, patch_rows) : length;
    if (job.keeping == Keeping::output && (patch_rows == 1 || output.column_step != 4)) return false;
    if (has_joints() && length * output.column_step >= this_core().least_joined_lines * cache_line) return true;
    return output.column_step <= 4 && pays_to_stream(output.at, columns * output.column_step, output.row_step);
  }

  [[nodiscard, gnu::noinline]] bool suits_pipeline() const {
    if (!direct || job.pipeline == nullptr || job.keeping != Keeping::scratch || job.store_rows != nullptr)
      return false;
    for (Index i = 0; i < job.load_tensors; ++i) {
      if (operands[job.outputs + i].column_step != job.pipeline->sizes[i]) return false;
    }
    if (is_crowded()) return false;
    if (loses_any_row()) return length >= long_stored_row || (length >= 64 && length * bytes_read() >= 512);
    return length >= shortest_pipelined();
  }

  /// See `LostRows`.
  [[nodiscard, gnu::noinline]] bool loses_any_row() const {
    if (traffic == Traffic::cached || this_core().lost_rows != LostRows::any_far) return false;
    return streams() || job.elements * bytes_read() >= 2 * streamed_bytes;
  }

  /// For each element, of the inputs that differ from row to row.
  [[nodiscard]] Index bytes_read() const {
    Index bytes = 0;
    for (Index i = job.outputs; i < job.first_store_tensor(); ++i)
      bytes += operands[i].row_step != 0 ? operands[i].column_step : 0;
    return bytes;
  }

  [[nodiscard]] Lead pipeline_lead(const Tile& input) const {
    const Lead usual = Lead::of(traffic, length * input.column_step, input.row_step);
    if (magnitude(usual.outer) >= 2 * page_bytes) return usual;
    // Several inputs have enough lines on their way without the outer prefetches.
    if (loses_any_row()) return {job.load_tensors == 1 ? 4 * page_bytes : 0, page_bytes};
    const bool is_lost = 4 * job.elements >= streamed_bytes && length >= long_stored_row &&
                         this_core().lost_rows == LostRows::long_and_far;
    return is_lost ? Lead{2 * page_bytes, 0} : usual;
  }

  [[nodiscard]] bool is_crowded() const {
    if (streams() && last_stage() > 0 && length > this_core().longest_streamed_pipeline) return true;
    return traffic != Traffic::cached && job.load == nullptr &&
           (last_stage() + 2) * length > this_core().most_pipelined_floats;
  }

  /// Shorter rows gain more by sharing their folds in a block.
  [[nodiscard]] Index shortest_pipelined() const {
    if (traffic == Traffic::cached) return long_stored_row;
    return smaller_of(larger_of(4 * along_step, 64), this_core().always_pipelined);
  }

  [[nodiscard]] Index shortest_drained() const {
    const CoreTraits& core = this_core();
    const bool is_alone = patch_rows * length == job.elements;
    if (is_alone && has_joints()) return larger_of(8 * along_step, core.shortest_joined_drain);
    return larger_of(8 * along_step, Floats::vector_bytes < cache_line ? core.shortest_narrow_drain : 0);
  }

  [[nodiscard]] Index longest_fetched() const {
    return streams() || job.is_remote() ? this_core().longest_fetched_far_row : this_core().longest_fetched_row;
  }

  /// A block that is transposed on its way takes as much memory as in the scratch, and is prefetched in that order.
  [[nodiscard]] Tile to_fetch(const Tile& block) const {
    const Tile tile = oriented(block);
    return magnitude(tile.column_step) > magnitude(tile.row_step) && tile.row_step != 0 ? Tile{tile.at, 4 * pitch, 4}
                                                                                        : tile;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Reduces rows that fit in a block. Adjacent floats are read where they lie.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Runs a job that only reduces on one patch, with the bits that `RowBlocks` would give. Nothing has to stay in the
/// cache, so many rows share the cost of settling and storing their totals.
class RowTotals {
 public:
  RowTotals(const RowsJob& job, const Tiling& tiling, const Patch& patch)
      : job_(job), rows_(patch.rows), length_(patch.columns) {
    tiling.put_tiles(operands_.data(), 0, 1 + job.load_tensors, patch);
  }

  void run() {
    const Index fit = larger_of(block_floats / 2 / length_, 1);
    const Index together = job_.load == nullptr ? most_totals : (fit > Floats::lanes ? fit & -Floats::lanes : fit);
    for (Index first = 0; first < rows_; first += most_totals) {
      const Index count = smaller_of(most_totals, rows_ - first);
      for (Index row = 0; row < count; row += together)
        reduce(first + row, smaller_of(together, count - row), &totals_[row]);
      job_.passes->settle[0](totals_.data(), totals_.data(), count, length_, job_.scalars);
      job_.put_totals(operands_[0].transposed(), first, totals_.data(), count);
    }
  }

 private:
  static constexpr Index most_totals = 1024;

  void reduce(Index first, Index count, float* totals) {
    const Tile values = job_.load == nullptr
                            ? operands_[1].from(first, 0)
                            : job_.staged(&operands_[1], first, 0, count, length_, Tile::of(stage_.data(), length_));
    Pass pass = job_.pass(values, values, count, length_, nullptr);
    pass.totals = totals;
    if (job_.load == nullptr && job_.traffic != Traffic::cached && count >= 2 * Floats::lanes)
      pass.next_from = values.from(Floats::lanes, 0);
    job_.passes->reduce[0](pass);
  }

  const RowsJob& job_;
  Index rows_;
  Index length_;
  Array<Tile, Mapper::max_tiles> operands_;
  alignas(cache_line) Array<float, most_totals + Floats::lanes> totals_;
  alignas(cache_line) Array<float, block_floats> stage_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

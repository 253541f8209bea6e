// Reduces rows of adjacent floats where they lie.
#pragma once

#include "oriel/cpu/rows_job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Runs a job that only reduces on one patch, with the bits that `RowBlocks` would give. Nothing has to stay in the
/// cache, so many rows share the cost of settling and storing their totals.
class RowTotals {
 public:
  RowTotals(const RowsJob& job, const Tiling& tiling, const Patch& patch)
      : job_(job),
        output_(tiling.tile(0, patch).transposed()),
        input_(tiling.tile(1, patch)),
        rows_(patch.rows),
        length_(patch.columns) {}

  void run() {
    Pass pass{};
    pass.length = length_;
    pass.scalars = job_.scalars;
    for (Index first = 0; first < rows_; first += totals_.size()) {
      const Index count = smaller_of(totals_.size(), rows_ - first);
      for (Index row = first; row < first + count; row += Floats::lanes) {
        pass.from = pass.to = input_.from(row, 0);
        pass.rows = smaller_of(Floats::lanes, rows_ - row);
        pass.totals = &totals_[row - first];
        const bool fetches = job_.traffic != Traffic::cached && row + 2 * Floats::lanes <= rows_;
        pass.next_from = fetches ? input_.from(row + Floats::lanes, 0) : Tile{};
        job_.passes->reduce[0](pass);
      }
      job_.passes->settle[0](totals_.data(), totals_.data(), count, length_, job_.scalars);
      job_.store_rows(output_.from(0, first), job_.rows_type, totals_.data(), count);
    }
  }

 private:
  const RowsJob& job_;
  Tile output_;
  Tile input_;
  Index rows_;
  Index length_;
  alignas(cache_line) Array<float, 1024> totals_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Shares a reduction of a few long rows among threads, along the rows.
#pragma once

#include "oriel/cpu/rows/blocks.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A runner merges a row's pieces pairwise, so each *span* of a power of two of them has a total of its own. Threads
/// work those out, and the caller merges them in the runner's order. That gives the bits of one thread.
class SplitReduction {
 public:
  /// For a job that only reduces, in pieces of `piece` elements. With one stage, to merge totals is to combine them.
  SplitReduction(const RowsJob& job, const Space& space, Workers* workers, Index work, Index piece)
      : job_(job),
        space_(space),
        workers_(workers),
        work_(work),
        threads_(threads_for(workers, work / space.count(2))),
        rows_(space.inner_extent(1)),
        length_(space.inner_extent()),
        pitch_(round_up(rows_, Floats::lanes)),
        span_(piece) {
    if (threads_ == 1 || 2 * pitch_ > total_floats || length_ > piece * RowBlocks::most_paired_pieces) return;
    const Index most_spans = smaller_of(total_floats / pitch_, 16 * threads_);
    while (divide_up(length_, span_) > most_spans) span_ *= 2;
    spans_ = divide_up(length_, span_);
  }

  /// Whether the busiest thread has less to do than if each took some of the rows.
  [[nodiscard]] bool gains(const Tiling& tiling) const {
    return spans_ > 1 && space_.count(2) * divide_up(spans_, threads_) * span_ * rows_ <
                             length_ * tiling.shares(*workers_, work_, true).load;
  }

  /// One plane after another.
  void run(PatchRun* runner, const Tiling& tiling) const {
    tiling.visit(nullptr, 0, true, [&](const Patch& plane) { run_plane(runner, tiling, plane); });
  }

 private:
  static constexpr Index total_floats = 1536;  // The runner needs most of the stack that a call may use.

  void run_plane(PatchRun* runner, const Tiling& tiling, const Patch& plane) const {
    alignas(cache_line) Array<float, total_floats> totals;
    const auto totals_of = [&](Index span) { return totals.data() + span * pitch_; };
    RowPasses unsettled = *job_.passes;
    unsettled.settle[0] = [](float* to, const float* from, Index rows, Index /*length*/, const float* /*scalars*/) {
      for (Index row = 0; row < rows; row += Floats::lanes) store(to + row, load(from + row));
    };
    const Index tasks = smaller_of(threads_, spans_);
    run_tasks(workers_, tasks, work_, [&](Index task) {
      RowsJob part = job_;
      part.passes = &unsettled;
      for (Index span = boundary(spans_, 1, task, tasks); span < boundary(spans_, 1, task + 1, tasks); ++span) {
        part.kept_totals = totals_of(span);
        for (Index row = rows_; row < pitch_; ++row) part.kept_totals[row] = 0;
        Patch patch{plane.index, rows_, smaller_of(span_, length_ - span * span_)};
        patch.index[space_.rank - 1] = span * span_;
        runner(part, tiling, patch);
      }
    });
    for (Index apart = 1; apart < spans_; apart *= 2) {
      for (Index span = 0; span + apart < spans_; span += 2 * apart)
        job_.passes->combine[0](totals_of(span), totals_of(span + apart), rows_);
    }
    job_.passes->settle[0](totals.data(), totals.data(), rows_, length_, job_.scalars);
    job_.put_totals(tiling.tile(0, plane).transposed(), 0, totals.data(), rows_);
  }

  const RowsJob& job_;
  const Space& space_;
  Workers* workers_;
  Index work_;
  Index threads_;  // For one plane.
  Index rows_;
  Index length_;
  Index pitch_;  // From one span's totals to the next one's.
  Index span_;
  Index spans_ = 1;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

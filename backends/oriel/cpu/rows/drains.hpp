// Streams each row of a softmax to the output while the next is computed in its place.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A pass takes a row's body as a `Drain`, and this does the ends. An ordinary store to those would wait for main
/// memory, and hold up all later ones. So where rows have no gaps, each tail and the next head are put together in a
/// *joint* of whole cache lines, which is streamed too.
class RowDrains {
 public:
  /// For the first `rows` of `output`, whose values come one after another to `kept`.
  RowDrains(const RowsJob& job, const Tile& output, const Tile& kept, Index rows, Index length)
      : job_(job), output_(output), kept_(kept), rows_(rows), length_(length) {}

  /// Takes the ends of `row`, whose total is `settled`, and gives its body.
  Drain begin(Index row, const float* settled) {
    auto* const to = output_.row<float>(row);
    const Index head = bytes_to_boundary(to, cache_line) / 4;
    const Index body = (length_ - head) / along_step * along_step;
    const Index tail = length_ - head - body;
    joint_ = joints_[row & 1].data();
    joint_target_ = to - held_;
    joined_ = held_ != 0 ? held_ + head : 0;
    finish(0, head, held_ != 0 ? joint_ + held_ : to, settled);
    held_ = output_.runs_on(length_) && row + 1 < rows_ ? tail : 0;
    finish(head + body, tail, held_ != 0 ? joints_[~row & 1].data() : to + head + body, settled);
    return {kept_.row<float>(0) + head, to + head, body, *settled};
  }

  /// Streams the joint before that row. It comes after the passes, or its loads would wait for the stores they span.
  void end() const {
    for (Index at = 0; at < joined_; at += Floats::lanes) stream(joint_target_ + at, load(joint_ + at));
  }

 private:
  void finish(Index first, Index count, float* to, const float* settled) const {
    if (count > 0) job_.finish(job_.pass(kept_.from(0, first), Tile::of(to, 0), 1, count, settled));
  }

  const RowsJob& job_;
  Tile output_;
  Tile kept_;
  Index rows_;
  Index length_;
  Index held_ = 0;    // The floats of a tail in the next joint.
  Index joined_ = 0;  // Those of the whole joint that is due,
  float* joint_ = nullptr;
  float* joint_target_ = nullptr;  // and where they go.
  alignas(cache_line) Array<Array<float, along_step + cache_line / 4>, 2> joints_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// One stage of a row program on one row, as steps that another loop can take between its own.
#pragma once

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/rows/stage.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// It combines the terms in the order of `PassesAlong::reduce`.
template <RowProgram P, Index S>
class RunningTotal {
 public:
  /// `settled` is the row's total of the stage before.
  RunningTotal(const float* row, Index length, float settled)
      : at_(row), end_(row + (length & -along_step)), length_(length), settled_(settled) {}

  [[nodiscard]] const float* place() const { return at_; }

  /// Takes in `along_step` more elements, if there are that many.
  void step(const Floats* k) {
    if (at_ == end_) return;
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) sums_.add(i, advanced<P, S>(load(at_ + i * Floats::lanes), settled_, k), k);
    at_ += along_step;
    if (--terms_left_ == 0) [[unlikely]] {
      close_block();
    }
  }

  /// Takes in the rest. The total settles as a `float`, whose division and root take half as long as a vector's.
  float settle(const Floats* k, const float* scalars) {
    if (length_ == 0) return 0;
    while (at_ != end_) step(k);
    close_block();
    for (Index left = length_ & (along_step - 1); left > 0; left -= Floats::lanes) {
      const Index count = smaller_of(left, Floats::lanes);
      total_ = add_up_to<Stage>(total_, advanced<P, S>(load_up_to(at_, count), settled_, k), count, k);
      at_ += count;
    }
    return Stage::settle(first_lane(fold_lanes(total_, combine_two<Stage>)), static_cast<float>(length_), scalars);
  }

 private:
  using Stage = StageOf<P, S>;

  void close_block() {
    total_ = sums_.added_to(total_);
    sums_ = {};
    terms_left_ = terms_per_block;
  }

  const float* at_;
  const float* end_;  // Of the whole steps.
  Index length_;
  Index terms_left_ = terms_per_block;
  Floats settled_;
  Floats total_ = Stage::identity;
  BlockSums<Stage> sums_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

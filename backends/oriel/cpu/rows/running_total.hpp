// One stage of a row program on one row, as steps that a loop takes between those of others.
#pragma once

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/rows/stage.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// It combines the terms in the order of `PassesAlong::reduce`.
template <RowProgram P, Index S>
class RunningTotal {
 public:
  /// `settled` is the row's total of the stage before.
  explicit RunningTotal(float settled) : settled_(settled) {}

  void add_step(const Abreast<4>& values, const Floats* k) {
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) sums_.add(i, advanced<P, S>(values[i], settled_, k), k);
  }

  /// After `terms_per_block` steps, and after the last.
  void close_block() {
    total_ = sums_.added_to(total_);
    sums_ = {};
  }

  /// After the whole steps: a vector, or its first `count` values.
  void add(Floats values, Index count, const Floats* k) {
    total_ = add_up_to<Stage>(total_, advanced<P, S>(values, settled_, k), count, k);
  }

  /// As a `float`, whose division and root take half as long as a vector's.
  [[nodiscard]] float settle(Index length, const float* scalars) const {
    return Stage::settle(first_lane(fold_lanes(total_, combine_two<Stage>)), static_cast<float>(length), scalars);
  }

 private:
  using Stage = StageOf<P, S>;

  Floats settled_;
  Floats total_ = Stage::identity;
  BlockSums<Stage> sums_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

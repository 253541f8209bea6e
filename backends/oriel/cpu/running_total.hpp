// One stage of a row program on one row, as steps that another loop can take between its own.
#pragma once

#include "oriel/cpu/row_passes.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// It combines the terms in the order of `PassesOf::reduce_along`.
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
    for (Index i = 0; i < 4; ++i) sums_[i] = combine(sums_[i], term(load(at_ + i * Floats::lanes), k));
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
      total_ = combine(total_, Floats::select(first_lanes(count), term(load_up_to(at_, count), k), Stage::identity));
      at_ += count;
    }
    return Stage::settle(first_lane(fold_lanes(total_, combine)), static_cast<float>(length_), scalars);
  }

 private:
  using Stage = StageOf<P, S>;
  static constexpr auto combine = [](Floats a, Floats b) { return Stage::combine(a, b); };

  Floats term(Floats value, const Floats* k) const {
    if constexpr (S > 0) value = StageOf<P, S - 1>::advance(value, settled_, k);
    return Stage::term(value, k);
  }

  void close_block() {
    total_ = combine(total_, combine(combine(sums_[0], sums_[1]), combine(sums_[2], sums_[3])));
    sums_ = {{Stage::identity, Stage::identity, Stage::identity, Stage::identity}};
    terms_left_ = terms_per_block;
  }

  const float* at_;
  const float* end_;  // Of the whole steps.
  Index length_;
  Index terms_left_ = terms_per_block;
  Floats settled_;
  Floats total_ = Stage::identity;
  Array<Floats, 4> sums_{{Stage::identity, Stage::identity, Stage::identity, Stage::identity}};
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// From some parts of a stack, and a window, to a problem of the copy pattern.
#pragma once

#include "oriel/fusion/patterns/copy.hpp"
#include "oriel/kernels/detail/frame.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// Up to `max_parts` parts whose slots are evenly spaced, on their way to one run of the copy pattern.
class PartGroup {
 public:
  [[gnu::noinline]] constexpr PartGroup(const char* kernel, CopyProblem::Direction direction, const Argument& whole,
                                        Index axis)
      : kernel_(kernel), direction_(direction), whole_(whole.info), axis_(axis) {
    addresses_[0] = whole.address;
  }

  [[nodiscard]] constexpr bool empty() const { return parts_ == 0; }
  [[nodiscard]] constexpr bool full() const { return parts_ == max_parts; }
  [[nodiscard]] constexpr const Address* addresses() const { return addresses_.data(); }

  [[gnu::noinline]] constexpr void add(const Argument& part, Index slot) {
    if (parts_ == 0) first_slot_ = slot;
    Access& access = accesses_[++parts_];
    addresses_[parts_] = part.address;
    spread(access, *part.info, part.info->rank());
    for (Index axis = part.info->rank(); axis > axis_; --axis) access.strides[axis] = access.strides[axis - 1];
    access.strides[axis_] = 0;
  }

  /// The problem for the parts added so far, within `window`. It empties the group, and is good until the next `add`.
  [[gnu::noinline]] constexpr CopyProblem take(const Window& window) {
    Shape box = whole_->shape();
    const Index count = 1 + parts_;
    spread(accesses_[0], *whole_, box.rank());
    const Index slot_stride = parts_ > 1 ? accesses_[0].strides[axis_] * window[axis_].step : 0;
    for (Index axis = 0; axis < box.rank(); ++axis) {
      narrow(box, accesses_.data(), count, axis, axis == axis_ ? Interval{first_slot_, first_slot_ + 1} : window[axis]);
    }
    parts_ = 0;
    CopyProblem problem{{}, direction_, slot_stride, {}};
    arrange(problem.space, kernel_, box, {}, accesses_.data(), count);
    return problem;
  }

 private:
  const char* kernel_;
  CopyProblem::Direction direction_;
  const TensorInfo* whole_;
  Index axis_;
  Index parts_ = 0;
  Index first_slot_ = 0;
  Array<Access, max_parts + 1> accesses_;
  Array<Address, max_parts + 1> addresses_;
};

/// A group's problem that outlives the group, since working it out takes longer than a small copy.
class KeptProblem {
 public:
  /// `slot_pitch` is the whole's stride along the axis of the stack.
  [[gnu::noinline]] KeptProblem(const CopyProblem& problem, Index slot_pitch)
      : problem_(problem), slot_pitch_(slot_pitch), accesses_(problem.space.operand_count) {
    for (Index i = 0; i < problem.space.operand_count; ++i) accesses_[i] = problem.space.operands[i];
  }

  void move_by(Index slots) { accesses_[0].origin += slots * slot_pitch_; }

  [[nodiscard]] CopyProblem get() const {
    CopyProblem problem = problem_;
    problem.space.operands = accesses_.data();
    return problem;
  }

 private:
  CopyProblem problem_;
  Index slot_pitch_;
  PerOperand<Access> accesses_;
};

}  // namespace oriel::inline ORIEL_ISA::detail

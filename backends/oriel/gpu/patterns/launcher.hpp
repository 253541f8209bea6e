// Queues a variant's launches, or only rehearses them: builds their programs and checks them against the limits.
#pragma once

#include "oriel/gpu/patterns/box.hpp"
#include "oriel/gpu/patterns/group_loop.hpp"
#include "oriel/gpu/writer/writer.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A program, and the key that it was found under.
struct KeptProgram {
  ProgramKey key;
  ProgramHandle handle;
};

class Launcher {
 public:
  /// `sketch` only goes through the variant's choices, and builds nothing.
  enum class Mode : std::uint8_t { sketch, rehearse, run };

  /// `resident` is as in Sizes.
  Launcher(Driver& driver, Mode mode, Index batch_size_hint = 0, Index resident = 0)
      : driver_(driver), mode_(mode), batch_size_hint_(batch_size_hint), resident_(can_loop(driver) ? resident : 0) {}

  /// Whether groups may loop over the work, which takes a known number of compute units and no bound on loops.
  [[nodiscard]] static bool can_loop(const Driver& driver) {
    return driver.features().compute_units != 0 && driver.limits().loop_iterations == GpuLimits::unlimited;
  }

  [[nodiscard]] Driver& driver() const { return driver_; }
  [[nodiscard]] bool rehearses() const { return mode_ != Mode::run; }

  /// The latest that came from the device's cache.
  [[nodiscard]] const KeptProgram& program() const { return program_; }

  /// Spares the launches of this program, which must outlive them, the look-up and its lock.
  Launcher& expecting(const KeptProgram& program) {
    expected_ = &program;
    return *this;
  }

  /// Whether one launch can number `items`, with `per_group` of them to a work-group.
  [[nodiscard]] bool can_count(Index items, Index per_group) const {
    return items <= smaller_of(largest_count, largest_grid(driver_) * per_group);
  }

  /// Calls `launch` on each part of `box` that a Cutter gives. If there are several, all are rehearsed first, so that a
  /// refusal comes before anything is written.
  template <class Fits, class LaunchPart>
  void in_parts(Box& box, Index whole_axis, const Fits& fits, const LaunchPart& launch) {
    const Cutter<Fits> cutter(driver_, whole_axis, fits);
    if (mode_ == Mode::sketch) return;
    if (cutter.axis_to_cut(box) < 0) return launch(box);
    const Mode mode = std::exchange(mode_, Mode::rehearse);
    cutter.for_each(box, launch);
    mode_ = mode;
    if (!rehearses()) cutter.for_each(box, launch);
  }

  /// `write_body(Writer&)` gives the program's body, and is called only if the device has not built it yet.
  template <class WriteBody>
  void launch(Interface& call, Index group_size, Index groups, const WriteBody& write_body,
              const GroupWork& work = {}) {
    if (resident_ != 0) groups = loop_if_large(call, group_size, groups, work);
    const ProgramKey key = key_of(call, group_size);
    const bool is_expected = expected_ != nullptr && expected_->key == key;
    if (!is_expected) program_ = {key, program_for(call, group_size, write_body)};
    const Program& program = is_expected ? *expected_->handle : *program_.handle;
    const Launch launch = launch_of(call, groups, batch_size_hint_);
    if (!rehearses()) return driver_.launch(program, launch);
    check_launch(program.source, launch, driver_.limits());
  }

 private:
  /// Gives how many groups to launch.
  Index loop_if_large(Interface& call, Index group_size, Index groups, const GroupWork& work) const {
    const LargeOperands operands = large_operands(call);
    if (operands.most_bytes == 0) return groups;
    const Index at_once = work.resident_groups(resident_, group_size) * driver_.features().compute_units;
    const Index working_set = rehearses() ? 0 : note_operands(call);
    const bool rounds = operands.suit_rounds() && !work.is_scattered;
    const GroupLoop loop = group_loop(groups, at_once, operands, working_set, rounds);
    call.loop_over_groups(groups, loop.span);
    if (rounds) call.loop_over_runs(loop.launched * loop.span);
    return loop.launched;
  }

  Driver& driver_;
  Mode mode_;
  Index batch_size_hint_;
  Index resident_;
  const KeptProgram* expected_ = nullptr;
  KeptProgram program_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// What Stack and Unstack share: many parts, mapped onto the copy pattern a group at a time.
#pragma once

#include "oriel/kernels/detail/kernel.hpp"
#include "oriel/kernels/detail/part_group.hpp"

namespace oriel::inline ORIEL_ISA::detail {

template <class R>
using ItemOf = decltype(*std::begin(std::declval<R&>()));

constexpr const TensorInfo& info_of(const TensorInfo& info) { return info; }
constexpr const TensorInfo& info_of(const TensorLike auto& x) { return x.info(); }

constexpr Index count_of(auto&& range) {
  Index count = 0;
  for (auto at = std::begin(range); at != std::end(range); ++at) ++count;
  return count;
}

/// Which slots along `axis` of the whole a kernel's parts are: `first` and those after it, out of `count`.
struct Slots {
  Index axis;
  Index first;
  Index count;
};

/// Throws if `part` overlaps `whole`, unless it is exactly its own slot, the first of `slots`. One placed on its own
/// may also lie in the others, which its run leaves alone.
[[gnu::cold, gnu::noinline]] inline void check_slot(const char* kernel, const Argument& whole, const Argument& part,
                                                    const Slots& slots) {
  const Operand own = selected(whole.operand(), slots.axis, slots.first);
  if (same_view(own.info, own.address, *part.info, part.address)) return;
  check_overlap(kernel, slots.count == 1 ? Argument{&own.info, own.address, whole.name} : whole, part, false);
}

template <class B, class T, CopyProblem::Direction Direction, class... Policies>
class Stacking : public Kernel<typename B::CopyPlan> {
  static_assert(!has_fixed_shape<Policies...> || fixed_shape<Policies...>.rank() > 0,
                "oriel: a stack's fixed shape needs an axis to stack along");
  using Base = Kernel<typename B::CopyPlan>;
  static constexpr bool joins = Direction == CopyProblem::Direction::join;

 public:
  /// The box of the stacked tensor that the kernel covers.
  [[nodiscard]] Window window() const {
    return Base::window().with(slots_.axis, {slots_.first, slots_.first + parts()});
  }

  /// Whether the window has an axis that can be split.
  [[nodiscard]] bool is_parallelisable() const {
    bool found = false;
    for (const Index size : window().shape()) found = found || size > 1;
    return found;
  }

 protected:
  static constexpr const char* name = joins ? "stack" : "unstack";
  static constexpr const char* whole_name = joins ? "out" : "x";
  static constexpr const char* part_name = joins ? "an input" : "an output";

  /// The checks that make `stacked_shape` meaningful.
  static constexpr Checks check_part(const TensorInfo& part, Index axis) {
    Checks checks(name);
    checks
        .that(part.rank() < max_rank, "{} has shape {}, which leaves no room for another axis", part_name, part.shape())
        .that(is_axis(axis, part.rank() + 1), "axis {} is out of range for a stack of shape {}", axis, part.shape());
    return checks;
  }

  static constexpr Shape stacked_shape(const TensorInfo& part, Index axis, Index count) {
    check_part(part, axis).require();
    Shape shape = part.shape();
    shape.insert(from_front(axis, part.rank() + 1), count);
    return shape;
  }

  static constexpr Validation validate_parts(auto&& parts, const TensorInfo& whole, const Slots& slots) {
    if (slots.count < 1) return {name, "there are no inputs"};
    const TensorInfo first = info_of(*std::begin(parts));
    Checks checks = check_part(first, slots.axis);
    check_index(checks, slots.first, slots.count);
    Index at = 0;
    for (const auto& part : parts) {
      const TensorInfo& info = info_of(part);
      checks.type(part_name, info, element_type<T>)
          .that(info.shape() == first.shape(), "{} {} has shape {}, but the first has shape {}",
                joins ? "input" : "output", at++, info.shape(), first.shape());
      if (!joins) checks.writable(part_name, info);
    }
    if (checks.passed()) checks.shape(whole_name, whole.shape(), stacked_shape(first, slots.axis, slots.count));
    if (joins) checks.writable(whole_name, whole);
    return checks.type(whole_name, whole, element_type<T>).template fixed<Policies...>(whole_name, whole.shape());
  }

  static constexpr std::string_view select(const Validation& validation, auto&& parts, const TensorInfo& whole,
                                           const Slots& slots) {
    validation.require();
    if (whole.element_count() == 0) return no_variant;
    return with_first_problem(parts, whole, slots,
                              [](const CopyProblem& problem) { return B::CopyPlan::select(problem).name; });
  }

  Stacking(const B& device, const Validation& validation, auto&& parts, const TensorInfo& whole, const Slots& slots)
      : Base({name, validated(validation, whole).shape(), {}}, Array<Argument, 1>{{argument(whole, whole_name)}},
             1 + count_of(parts)),
        slots_{from_front(slots.axis, whole.rank()), slots.first, slots.count} {
    Index at = 1;
    for (const auto& part : parts) this->signature_.set(at++, info_of(part));
    if (this->frame_.empty()) return;
    with_first_problem(parts, whole, slots, [&](const CopyProblem& problem) {
      this->plan_.emplace(device, problem);
      first_group_.emplace(problem, whole.strides()[slots_.axis]);
    });
  }

  void set_first_slot(Index index) {
    Checks checks(name);
    checks.that(parts() == 1 || index == 0, "index {} is for one input, but it was configured for {}", index, parts());
    check_index(checks, index, slots_.count).require();
    if (first_group_) first_group_->move_by(index - slots_.first);
    slots_.first = index;
  }

  void launch(auto&& parts, const Argument& whole, const OptionalWindow& chosen) const {
    check_arguments(parts, whole);
    if (chosen) this->frame_.check(*chosen);
    if (this->frame_.empty() || (chosen && chosen->empty())) return;
    if (!chosen && first_group_ && this->parts() <= max_parts) {
      Array<Address, max_parts + 1> addresses;
      addresses[0] = whole.address;
      Index at = 1;
      for (const auto& part : parts) addresses[at++] = argument(part, part_name).address;
      return this->plan_->template run<sizeof(T)>(first_group_->get(), addresses.data());
    }
    const Window box = chosen ? *chosen : window();
    // The window is within the output already, so only its slots are in doubt.
    if (box[slots_.axis].start < slots_.first || box[slots_.axis].last() >= slots_.first + this->parts())
      fail(name, "the window leaves slot {} of axis {}", slots_.first, slots_.axis);
    PartGroup group(name, Direction, whole, slots_.axis);
    Index slot = slots_.first;
    for (const auto& part : parts) {
      if (box[slots_.axis].contains(slot)) group.add(argument(part, part_name), slot);
      if (group.full()) this->plan_->template run<sizeof(T)>(group.take(box), group.addresses());
      ++slot;
    }
    if (!group.empty()) this->plan_->template run<sizeof(T)>(group.take(box), group.addresses());
  }

 private:
  [[nodiscard]] Index parts() const { return this->signature_.size() - 1; }

  static constexpr Checks& check_index(Checks& checks, Index index, Index count) {
    return checks.that(index >= 0 && index < count, "index {} is out of range for a count of {}", index, count);
  }

  /// Calls `use` with the problem of the first group of parts, which is the one that selects the variant.
  static constexpr auto with_first_problem(auto&& parts, const TensorInfo& whole, const Slots& slots, const auto& use) {
    PartGroup group(name, Direction, argument(whole, whole_name), from_front(slots.axis, whole.rank()));
    Index slot = slots.first;
    for (auto at = std::begin(parts); at != std::end(parts) && !group.full(); ++at) {
      group.add(argument(info_of(*at), part_name), slot++);
    }
    return use(group.take(Window::of(whole.shape())));
  }

  void check_arguments(auto&& parts, const Argument& whole) const {
    const Index count = count_of(parts);
    if (this->signature_.size() == 0) fail(name, "it has been moved from");
    if (count != this->parts())
      fail(name, "it was configured for {} {}, but got {}", this->parts(), joins ? "inputs" : "outputs", count);
    this->signature_.check_one(0, whole);
    Index at = 0;
    for (const auto& each : parts) {
      const Argument part = argument(each, part_name);
      const Index slot = slots_.first + at;
      this->signature_.check_one(++at, part);
      if (this->signature_.may_overlap(0, whole, at, part)) check_slot(name, whole, part, {slots_.axis, slot, count});
    }
    if constexpr (!joins) check_outputs_apart(parts);
  }

  /// Comparing all pairs is quadratic, so first look for the usual cases: outputs in rising order of address, or evenly
  /// spaced slices of one tensor.
  void check_outputs_apart(auto&& parts) const {
    if (this->frame_.empty()) return;
    const Operand first = operand_of(*std::begin(parts));
    const Index size = first.info.element_size();
    bool rising = true;
    bool even = true;
    Index spacing = 0;
    Index end = 0;
    Index at = 0;
    for (const auto& part : parts) {
      const Operand& output = operand_of(part);
      const Index distance = position(output.address) - position(first.address);
      const bool comparable = same_memory(output.address, first.address);
      if (at == 1) spacing = distance;
      rising = rising && comparable && (at == 0 || distance + byte_range(output.info).begin >= end);
      even = even && comparable && output.info == first.info && distance == at * spacing && spacing % size == 0;
      end = distance + byte_range(output.info).end;
      ++at;
    }
    if (rising) return;
    if (even) {
      Shape shape = first.info.shape();
      Strides strides = first.info.strides();
      shape.push_back(at);
      strides.push_back(spacing / size);
      if (!overlaps_itself(TensorInfo::of<T>(shape, strides))) return;
    }
    Index i = 1;
    for (auto a = std::begin(parts); a != std::end(parts); ++a, ++i) {
      const auto& one = *a;
      auto b = a;
      for (Index j = i + 1; ++b != std::end(parts); ++j) {
        this->signature_.check_apart(i, argument(one, "an output"), j, argument(*b, "another output"), false);
      }
    }
  }

  Slots slots_;
  std::optional<KeptProblem> first_group_;  // Unless there is nothing to copy.
};

}  // namespace oriel::inline ORIEL_ISA::detail

// Windows: boxes of a kernel's work.
#pragma once

#include <initializer_list>

#include "oriel/core/free_views.hpp"

namespace oriel::inline ORIEL_ISA {

/// The indices `start`, `start + step` and so on, below `end`, along one axis.
struct Interval {
  Index start = 0;
  Index end = 0;
  Index step = 1;

  [[nodiscard]] constexpr Index count() const { return end > start ? detail::divide_up(end - start, step) : 0; }

  /// The highest index, of an interval that is not empty.
  [[nodiscard]] constexpr Index last() const { return start + (count() - 1) * step; }

  [[nodiscard]] constexpr bool contains(Index index) const {
    return index >= start && index < end && (index - start) % step == 0;
  }

  friend constexpr bool operator==(const Interval&, const Interval&) = default;
};

class WindowSlices;

/// One interval for each axis of a kernel's output. A negative start, or a step below 1, is an error.
class Window {
 public:
  /// Of rank 0: one element.
  constexpr Window() = default;

  /// From intervals, outermost first: `Window{{0, 8}, {0, 1000, 2}}`.
  constexpr Window(std::initializer_list<Interval> intervals) {
    for (const Interval& interval : intervals) {
      if (rank_ == max_rank) detail::fail("window", "the rank is above the limit of {}", max_rank);
      intervals_[rank_++] = checked(interval);
    }
  }

  /// All of `shape`.
  [[gnu::noinline]] static constexpr Window of(const Shape& shape) {
    Window window;
    for (const Index size : shape) window.intervals_[window.rank_++] = {0, size};
    return window;
  }

  [[nodiscard]] constexpr Index rank() const { return rank_; }

  /// The interval along `axis`; a negative axis counts from the end.
  constexpr const Interval& operator[](Index axis) const { return intervals_[checked(axis)]; }

  /// How many indices there are along each axis.
  [[nodiscard]] constexpr Shape shape() const {
    Shape counts;
    for (Index axis = 0; axis < rank_; ++axis) counts.push_back(intervals_[axis].count());
    return counts;
  }

  [[nodiscard]] constexpr bool empty() const {
    bool none = false;
    for (Index axis = 0; axis < rank_; ++axis) none = none || intervals_[axis].end <= intervals_[axis].start;
    return none;
  }

  /// This window with another interval along `axis`.
  [[nodiscard]] constexpr Window with(Index axis, const Interval& interval) const {
    Window changed = *this;
    changed.intervals_[checked(axis)] = checked(interval);
    return changed;
  }

  /// Part number `part` of `parts` along `axis`. Their sizes differ by at most one, the larger first: 10 over 4 is
  /// 3, 3, 2, 2. With more parts than indices, the last are empty.
  [[nodiscard]] constexpr Window split(Index axis, Index part, Index parts) const {
    if (part < 0 || part >= parts) detail::fail("window", "there is no part {} of {}", part, parts);
    const Interval& whole = (*this)[axis];
    const auto boundary = [&](Index i) {
      const Index before = i * (whole.count() / parts) + detail::smaller_of(i, whole.count() % parts);
      return before < whole.count() ? whole.start + before * whole.step : detail::larger_of(whole.start, whole.end);
    };
    return with(axis, {boundary(part), boundary(part + 1), whole.step});
  }

  /// The indices that are in both windows, which have the same rank.
  [[nodiscard]] constexpr Window intersect(const Window& other) const {
    if (other.rank_ != rank_) detail::fail("window", "ranks {} and {} differ", rank_, other.rank_);
    Window both = *this;
    for (Index axis = 0; axis < rank_; ++axis) both.intervals_[axis] = common(intervals_[axis], other[axis]);
    return both;
  }

  /// Whether every index of `other` is in this window.
  [[nodiscard]] constexpr bool contains(const Window& other) const {
    if (other.rank_ != rank_) return false;
    for (Index axis = 0; axis < rank_; ++axis) {
      const Interval& own = intervals_[axis];
      const Interval& part = other.intervals_[axis];
      if (part.count() == 0) continue;
      if (!own.contains(part.start) || !own.contains(part.last())) return false;
      if (part.count() > 1 && part.step % own.step != 0) return false;
    }
    return true;
  }

  /// The same elements in fewer, longer runs. An axis is folded into the next inner one wherever that one is covered
  /// whole and every operand, broadcast to `first`, steps evenly across both. A folded axis stays as the one index 0,
  /// so the sum of indices times strides still finds each element.
  template <std::same_as<TensorInfo>... Others>
  [[nodiscard]] constexpr Window collapse(const TensorInfo& first, const Others&... others) const {
    if (!of(first.shape()).contains(*this) || !(others.shape().broadcasts_to(first.shape()) && ...)) {
      detail::fail("window", "the window and the operands do not all fit shape {}", first.shape());
    }
    Window folded = *this;
    Index inner = -1;
    Index size = 1;
    for (Index axis = rank_ - 1; axis >= 0; --axis) {
      if (first.shape()[axis] == 1) continue;
      const auto even = [&](const TensorInfo& info) {
        return detail::broadcast_stride(info, rank_, axis) == detail::broadcast_stride(info, rank_, inner) * size;
      };
      const Interval& outer = intervals_[axis];
      const bool whole = inner >= 0 && folded.intervals_[inner].count() == size;
      if (whole && outer.step == 1 && even(first) && (even(others) && ...)) {
        folded.intervals_[inner] = {outer.start * size, outer.end * size};
        folded.intervals_[axis] = {0, 1};
        size *= first.shape()[axis];
      } else {
        inner = axis;
        size = first.shape()[axis];
      }
    }
    return folded;
  }

  /// A range of the windows that keep the last `Rank` axes whole and one index of each other axis, in row-major order.
  template <Index Rank>
  requires(Rank >= 1 && Rank <= 4) [[nodiscard]] constexpr WindowSlices slices() const;

  friend constexpr bool operator==(const Window& a, const Window& b) {
    bool same = a.rank_ == b.rank_;
    for (Index axis = 0; same && axis < a.rank_; ++axis) same = a.intervals_[axis] == b.intervals_[axis];
    return same;
  }

 private:
  [[nodiscard]] constexpr Index checked(Index axis) const {
    if (!detail::is_axis(axis, rank_)) detail::fail("window", "axis {} is out of range for rank {}", axis, rank_);
    return detail::from_front(axis, rank_);
  }

  static constexpr const Interval& checked(const Interval& interval) {
    if (interval.start < 0 || interval.step < 1) {
      detail::fail("window", "{}:{}:{} needs a start of 0 or more and a step of 1 or more", interval.start,
                   interval.end, interval.step);
    }
    return interval;
  }

  static constexpr Interval common(const Interval& a, const Interval& b) {
    if (a.step < b.step) return common(b, a);
    const Index start = detail::larger_of(a.start, b.start);
    const Index end = detail::smaller_of(a.end, b.end);
    // The indices of `a` repeat their remainders by `b.step` after this many.
    const Index period = b.step / detail::common_divisor(a.step, b.step);
    const Index skipped = detail::divide_up(start - a.start, a.step);
    for (Index i = skipped; i < a.count() && i - skipped < period; ++i) {
      const Index index = a.start + i * a.step;
      if (b.contains(index)) return {index, end, period <= a.count() ? period * a.step : end - index};
    }
    return {start, start};
  }

  Index rank_ = 0;
  detail::Array<Interval, max_rank> intervals_{};
};

/// What `Window::slices` returns.
class WindowSlices {
 public:
  class iterator {  // NOLINT(readability-identifier-naming): as in the standard containers.
   public:
    using value_type = Window;
    using difference_type = Index;

    constexpr iterator() = default;
    constexpr iterator(const WindowSlices* slices, Index at) : slices_(slices), at_(at) {}
    constexpr Window operator*() const { return (*slices_)[at_]; }
    constexpr iterator& operator++() { return *this = {slices_, at_ + 1}; }
    constexpr iterator operator++(int) { return {slices_, at_++}; }
    friend constexpr bool operator==(const iterator&, const iterator&) = default;

   private:
    const WindowSlices* slices_ = nullptr;
    Index at_ = 0;
  };

  constexpr WindowSlices(const Window& window, Index inner_rank)
      : window_(window), outer_rank_(window.rank() - inner_rank) {}

  [[nodiscard]] constexpr Index size() const {
    Index count = window_.empty() ? 0 : 1;
    for (Index axis = 0; axis < outer_rank_; ++axis) count *= window_[axis].count();
    return count;
  }

  /// Slice number `at`, which is below `size()`.
  constexpr Window operator[](Index at) const {
    Window slice = window_;
    for (Index axis = outer_rank_ - 1; axis >= 0; --axis) {
      const Interval& interval = window_[axis];
      const Index index = interval.start + at % interval.count() * interval.step;
      slice = slice.with(axis, {index, index + 1});
      at /= interval.count();
    }
    return slice;
  }

  [[nodiscard]] constexpr iterator begin() const { return {this, 0}; }
  [[nodiscard]] constexpr iterator end() const { return {this, size()}; }

 private:
  Window window_;
  Index outer_rank_;
};

template <Index Rank>
requires(Rank >= 1 && Rank <= 4) constexpr WindowSlices Window::slices() const { return {*this, Rank}; }

/// How many elements before and after an output's place a kernel reads along each axis, where the input has them.
struct BorderSize {
  Indices before;
  Indices after;

  /// Whether the kernel reads no neighbours.
  [[nodiscard]] constexpr bool empty() const {
    bool none = true;
    for (Index axis = 0; axis < before.rank(); ++axis) none = none && before[axis] == 0 && after[axis] == 0;
    return none;
  }

  friend constexpr bool operator==(const BorderSize&, const BorderSize&) = default;
};

}  // namespace oriel::inline ORIEL_ISA

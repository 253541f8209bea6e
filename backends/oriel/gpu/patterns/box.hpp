// The work of one run as a box of axes over addresses, and how it is cut until each part fits one launch.
#pragma once

#include <bit>
#include <span>
#include <utility>

#include "oriel/fusion/patterns/space.hpp"
#include "oriel/gpu/writer/interface.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The tag for bits of the same size. Where only sizes matter, it lets all types of one size share their programs.
constexpr ElementType raw_type(ElementType type) {
  const auto doublings = std::countr_zero(static_cast<std::uint64_t>(size_of(type)));
  return static_cast<ElementType>(static_cast<int>(ElementType::bytes1) + doublings);
}

/// One operand over a box.
struct Strided {
  Address first;
  ElementType type;
  bool written;
  Index reach;  ///< Each index stands for the elements from its own to the one this much further on.
  PerAxis strides;
};

/// A space with its addresses. Axis 0 is the innermost, and those from `rank` on have extent 1 and stride 0.
struct Box {
  /// Of no operands yet, over `space`'s axes.
  explicit Box(const Space& space) : rank(space.rank) {
    for (Index axis = 0; axis < max_rank; ++axis) extents[axis] = axis < rank ? space.inner_extent(axis) : 1;
  }

  /// Without `addresses`, the box is one to build programs for: each operand starts on an aligned address.
  Box(const Driver& driver, const Space& space, Index outputs, const Address* addresses) : Box(space) {
    check_limit("a kernel's number of tensors", space.operand_count, "buffers", max_buffers - 1);
    for (Index i = 0; i < space.operand_count; ++i) {
      Strided& operand = operands[count++];
      operand.type = space.operands[i].type;
      operand.written = i < outputs;
      operand.reach = 0;
      for (Index axis = 0; axis < max_rank; ++axis)
        operand.strides[axis] = extents[axis] > 1 ? space.inner_stride(i, axis) : 0;
      if (addresses == nullptr) {
        operand.first = {};  // `region` reads it.
        operand.first = {nullptr, round_up(-region(i).lowest * size_of(operand.type), packet_bytes), driver.owner()};
      } else {
        driver.check_owner(addresses[i]);
        operand.first = space.operands[i].first(addresses[i]);
      }
    }
  }

  Box(const Box& other) { *this = other; }
  ~Box() = default;

  /// Copies only the operands in use.
  Box& operator=(const Box& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    rank = other.rank;
    extents = other.extents;
    count = other.count;
    for (Index i = 0; i < count; ++i) operands[i] = other.operands[i];
    return *this;
  }

  void swap_axes(Index a, Index b) {
    std::swap(extents[a], extents[b]);
    for (Index i = 0; i < count; ++i) std::swap(operands[i].strides[a], operands[i].strides[b]);
  }

  /// Moves the box's corner `steps` along `axis`.
  void advance(Index axis, Index steps) {
    for (Index i = 0; i < count; ++i) {
      operands[i].first.offset += steps * operands[i].strides[axis] * size_of(operands[i].type);
    }
  }

  /// Makes every operand run the other way along `axis`.
  void reverse(Index axis) {
    advance(axis, extents[axis] - 1);
    for (Index i = 0; i < count; ++i) operands[i].strides[axis] *= -1;
  }

  /// The product of the extents from `axis` on.
  [[nodiscard]] Index volume(Index axis = 0) const {
    Index product = 1;
    for (; axis < rank; ++axis) product *= extents[axis];
    return product;
  }

  [[nodiscard]] Index largest_element() const {
    Index size = 1;
    for (Index i = 0; i < count; ++i) size = larger_of(size, size_of(operands[i].type));
    return size;
  }

  [[nodiscard]] Region region(Index operand, Index width = 1, Layout layout = Layout::any) const {
    const Strided& own = operands[operand];
    Index lowest = smaller_of(own.reach, 0);
    Index highest = larger_of(own.reach, 0);
    for (Index axis = 0; axis < rank; ++axis) {
      const Index span = own.strides[axis] * (extents[axis] - 1);
      lowest += smaller_of(span, 0);
      highest += larger_of(span, 0);
    }
    return {own.first, own.type, lowest, highest, own.written, width, layout};
  }

  /// Whether an operand's elements lie equally far apart over the first `axes`, as if those were one.
  [[nodiscard]] bool runs_evenly(Index operand, Index axes) const {
    const PerAxis& strides = operands[operand].strides;
    for (Index axis = 0, stride = strides[0]; axis < axes; stride *= extents[axis++]) {
      if (extents[axis] > 1 && strides[axis] != stride) return false;
    }
    return true;
  }

  /// What holds for all of an operand's packets, if they run along `axis` from index 0.
  [[nodiscard]] Layout layout(Index operand, Index width, Index axis = 0) const {
    const Strided& own = operands[operand];
    if (own.strides[axis] == 0 && !own.written) return Layout::repeated;
    if (own.strides[axis] != 1 + own.reach) return Layout::any;
    return layout_of_runs(operand, width, extents[axis], axis);
  }

  /// The same for runs of `length` adjacent elements, one from each index of the axes other than `along`.
  [[nodiscard]] Layout layout_of_runs(Index operand, Index width, Index length, Index along = -1) const {
    const Strided& own = operands[operand];
    Index multiples = length | own.first.offset / size_of(own.type);
    for (Index axis = 0; axis < rank; ++axis) multiples |= axis == along ? 0 : own.strides[axis];
    return (multiples & (width - 1)) == 0 ? Layout::dense : Layout::adjacent;
  }

  Index rank = 0;
  PerAxis extents{};
  Index count = 0;
  Uncleared<Strided, max_buffers> operands;
};

/// The regions of one launch.
class Regions {
 public:
  void add(const Region& region) {
    // By members, since a copy of the whole waits for the stores that have just made it.
    const auto& [first, type, lowest, highest, written, width, layout] = region;
    regions_[count_++] = {{first.base, first.offset, first.owner}, type, lowest, highest, written, width, layout};
  }

  operator std::span<const Region>() const { return {regions_.data(), static_cast<std::size_t>(count_)}; }

 private:
  Uncleared<Region, max_buffers> regions_;
  Index count_ = 0;
};

/// Halves a box until no operand spans more than a storage block and `fits(box)` holds. The axis `whole`, if there is
/// one, is never cut. A part that cannot be made to fit is passed on as it is, and its launch is then refused.
template <class Fits>
class Cutter {
 public:
  Cutter(const Driver& driver, Index whole, const Fits& fits) : driver_(driver), whole_(whole), fits_(fits) {}

  /// The axis to cut next, or -1 for none.
  [[nodiscard]] Index axis_to_cut(const Box& box) const {
    for (Index i = 0; i < box.count; ++i) {
      const Region region = box.region(i);
      const Binding binding = driver_.binding(region.begin(), region.bytes());
      if (binding.end - binding.begin > largest_block(driver_)) return longest(box, &box.operands[i].strides);
    }
    return fits_(box) ? -1 : longest(box, nullptr);
  }

  /// Calls `visit` on each part. `box` is changed on the way, and is then as it was.
  template <class Visit>
  void for_each(Box& box, const Visit& visit) const {
    const Index axis = axis_to_cut(box);
    if (axis < 0) return visit(box);
    // A cut at a round number keeps packets aligned.
    constexpr Index round = 64;
    const Index extent = box.extents[axis];
    const Index lower = extent > 2 * round ? round_up(extent / 2, round) : extent / 2;
    box.extents[axis] = lower;
    for_each(box, visit);
    box.extents[axis] = extent - lower;
    box.advance(axis, lower);
    for_each(box, visit);
    box.advance(axis, -lower);
    box.extents[axis] = extent;
  }

 private:
  /// The axis that spans the most, in memory if `strides` are given and else in indices.
  [[nodiscard]] Index longest(const Box& box, const PerAxis* strides) const {
    Index best = -1;
    Index best_span = 0;
    for (Index axis = 0; axis < box.rank; ++axis) {
      const Index span = (box.extents[axis] - 1) * (strides == nullptr ? 1 : magnitude((*strides)[axis]));
      if (axis != whole_ && span > best_span) {
        best = axis;
        best_span = span;
      }
    }
    return best;
  }

  const Driver& driver_;
  Index whole_;
  const Fits& fits_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

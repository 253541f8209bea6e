// From tensors and windows to the loop nest that a pattern runs.
#pragma once

#include <utility>

#include "oriel/fusion/expression.hpp"
#include "oriel/fusion/patterns/space.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// Sets `access` to `info` broadcast to `rank` axes.
[[gnu::noinline]] constexpr void spread(Access& access, const TensorInfo& info, Index rank) {
  access.type = info.type();
  access.origin = 0;
  access.strides = {};
  for (Index own = 0, added = rank - info.rank(); own < info.rank(); ++own) {
    if (info.shape()[own] != 1) access.strides[own + added] = info.strides()[own];
  }
}

/// Cuts one axis of `box`, and of the accesses over it, down to `interval`.
[[gnu::noinline]] constexpr void narrow(Shape& box, Access* accesses, Index count, Index axis,
                                        const Interval& interval) {
  box[axis] = interval.count();
  for (Index i = 0; i < count; ++i) {
    accesses[i].origin += interval.start * accesses[i].strides[axis];
    accesses[i].strides[axis] *= box[axis] > 1 ? interval.step : 1;
  }
}

/// Turns accesses over `box`, which is not empty, into a space, in place. The axes in `kept` go last, as they are.
constexpr void arrange(Space& space, const char* kernel, const Shape& box, const Indices& kept, Access* accesses,
                       Index count) {
  // The free axes, with operand 0 walking forwards along each and its strides falling.
  PerAxis order{};
  Index free_axes = 0;
  for (Index axis = 0; axis < box.rank(); ++axis) {
    bool is_free = box[axis] != 1;
    for (const Index own : kept) is_free = is_free && own != axis;
    if (!is_free) continue;
    for (Index i = count - 1; i >= 0 && accesses[0].strides[axis] < 0; --i) {
      accesses[i].origin += (box[axis] - 1) * accesses[i].strides[axis];
      accesses[i].strides[axis] *= -1;
    }
    Index at = free_axes++;
    for (; at > 0 && accesses[0].strides[order[at - 1]] < accesses[0].strides[axis]; --at) order[at] = order[at - 1];
    order[at] = axis;
  }

  // An axis joins the one before it if every operand steps evenly across both. The inner one's strides then serve.
  space.kernel = kernel;
  space.rank = 0;
  space.operands = accesses;
  space.operand_count = count;
  for (Index at = 0; at < free_axes; ++at) {
    const Index axis = order[at];
    bool joins = space.rank > 0;
    for (Index i = 0; joins && i < count; ++i) {
      joins = accesses[i].strides[order[space.rank - 1]] == accesses[i].strides[axis] * box[axis];
    }
    if (!joins) space.extents[space.rank++] = 1;
    space.extents[space.rank - 1] *= box[axis];
    order[space.rank - 1] = axis;
  }
  if (space.rank == 0) {
    space.extents[0] = 1;
    order[space.rank++] = -1;
  }
  for (const Index axis : kept) {
    space.extents[space.rank] = box[axis];
    order[space.rank++] = axis;
  }

  for (Index i = 0; i < count; ++i) {
    const PerAxis old = accesses[i].strides;
    accesses[i].strides = {};
    for (Index at = 0; at < space.rank; ++at) accesses[i].strides[at] = order[at] < 0 ? 0 : old[order[at]];
  }
}

/// How a kernel's arguments map onto its pattern. The arguments are its outputs and then its inputs.
struct Mapping {
  const char* kernel;
  Shape box;             ///< What the pattern loops over. It is the first output's shape, but for a reduced axis.
  Indices kept;          ///< The pattern's own axes.
  Index outputs = 1;     ///< How many arguments are outputs.
  Index apart = 0;       ///< How many of the first inputs cannot be computed in place.
  bool reduces = false;  ///< Whether the one kept axis is reduced, so that no window may cut it.
  bool product = false;  ///< Whether the first two inputs are a Gemm's A and B, each with K in place of one axis.
};

/// A kernel's loop nest: worked out once for the whole window, and on demand for a part.
class Frame {
 public:
  [[gnu::noinline]] constexpr Frame(const Mapping& mapping, const Argument* arguments, Index count)
      : mapping_(mapping),
        output_shape_(arguments[0].info->shape()),
        accesses_(count),
        empty_(mapping.box.element_count() == 0) {
    spread_all(arguments, accesses_.data());
    if (!empty_) arrange(space_, mapping.kernel, mapping.box, mapping.kept, accesses_.data(), count);
  }

  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  constexpr Frame(Frame&& other) noexcept : accesses_(0) { *this = std::move(other); }
  constexpr Frame& operator=(Frame&& other) noexcept {
    mapping_ = other.mapping_;
    output_shape_ = other.output_shape_;
    accesses_ = std::move(other.accesses_);
    empty_ = other.empty_;
    space_ = other.space_;
    space_.operands = accesses_.data();
    return *this;
  }
  ~Frame() = default;

  [[nodiscard]] constexpr const Mapping& mapping() const { return mapping_; }
  [[nodiscard]] constexpr const Shape& output_shape() const { return output_shape_; }
  [[nodiscard]] constexpr bool empty() const { return empty_; }

  /// The whole space. The frame must not be empty.
  [[nodiscard]] constexpr const Space& space() const { return space_; }

  [[nodiscard]] constexpr bool is_reduced(Index axis) const { return mapping_.reduces && axis == mapping_.kept[0]; }

  /// Throws unless the kernel can run on `window`.
  [[gnu::noinline]] void check(const Window& window) const {
    if (window.rank() != output_shape_.rank()) {
      fail(mapping_.kernel, "the window has rank {}, but the output has shape {}", window.rank(), output_shape_);
    }
    for (Index axis = 0; axis < window.rank(); ++axis) {
      const Interval& interval = window[axis];
      const Indices bounds{interval.start, interval.end, interval.step};
      if (interval.count() != 0 && interval.last() >= output_shape_[axis]) {
        fail(mapping_.kernel, "the window's start, end and step {} leave axis {} of shape {}", bounds, axis,
             output_shape_);
      }
      if (is_reduced(axis) && interval.count() != 0 && interval.count() != output_shape_[axis]) {
        fail(mapping_.kernel, "the window's start, end and step {} cut the reduced axis {} of shape {}", bounds, axis,
             output_shape_);
      }
    }
  }

  /// Sets `part` to the space of a checked window, unless that is empty. `storage` has room for an access to each
  /// argument.
  [[gnu::noinline]] bool cut(const Window& window, const Argument* arguments, Access* storage, Space& part) const {
    if (window.empty()) return false;
    Shape box = mapping_.box;
    spread_all(arguments, storage);
    for (Index axis = 0; axis < box.rank(); ++axis) {
      if (!is_reduced(axis)) narrow(box, storage, accesses_.size(), axis, window[axis]);
    }
    arrange(part, mapping_.kernel, box, mapping_.kept, storage, accesses_.size());
    return true;
  }

 private:
  constexpr void spread_all(const Argument* arguments, Access* accesses) const {
    const Index rank = mapping_.box.rank();
    for (Index i = 0; i < accesses_.size(); ++i) spread(accesses[i], *arguments[i].info, rank);
    if (mapping_.product) accesses[1].strides[rank - 1] = accesses[2].strides[rank - 2] = 0;
  }

  Mapping mapping_{};
  Shape output_shape_;
  PerOperand<Access> accesses_;
  bool empty_ = true;
  Space space_{nullptr, 0, {}, nullptr, 0};
};

}  // namespace oriel::inline ORIEL_ISA::detail

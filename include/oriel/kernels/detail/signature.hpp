// What a kernel remembers of its arguments, so that `run` can refuse others.
#pragma once

#include "oriel/core/overlap.hpp"
#include "oriel/fusion/expression.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// Throws if `other` shares memory with `output`, unless it is the same view and that is allowed.
[[gnu::noinline]] inline void check_overlap(const char* kernel, const Argument& output, const Argument& other,
                                            bool in_place) {
  if (in_place && same_view(*output.info, output.address, *other.info, other.address)) return;
  if (!overlap(output.operand(), other.operand())) return;
  fail(kernel, in_place ? "{} overlaps {}, but is not exactly the same view" : "{} overlaps {}", output.name,
       other.name);
}

/// The element type and layout of each tensor argument.
class Signature {
 public:
  /// With `size` entries, of which the first `count` are set to `arguments`.
  [[gnu::noinline]] Signature(const char* kernel, Index size, const Argument* arguments, Index count)
      : kernel_(kernel), entries_(size) {
    for (Index i = 0; i < count; ++i) set(i, *arguments[i].info);
  }

  [[gnu::noinline]] constexpr void set(Index i, const TensorInfo& info) {
    Entry& entry = entries_[i];
    entry.type = info.type();
    entry.rank = info.rank();
    entry.bytes = byte_range(info);
    for (Index axis = 0; axis < info.rank(); ++axis) {
      // `operator[]` also takes a negative axis, of which g++ would warn here under its sanitizer.
      entry.shape[axis] = info.shape().begin()[axis];
      entry.strides[axis] = info.strides().begin()[axis];
    }
  }

  [[nodiscard]] constexpr Index size() const { return entries_.size(); }

  /// Checks each argument, and that none overlaps an output, except in place. The first `outputs` arguments are the
  /// outputs, and the `apart` after them cannot be computed in place.
  [[gnu::noinline]] void check_all(const Argument* arguments, Index count, Index outputs, Index apart) const {
    if (count != size()) fail(kernel_, "it was configured for {} tensors, but got {}", size(), count);
    for (Index i = 0; i < count; ++i) check(i, arguments[i]);
    for (Index i = 0; i < outputs; ++i) {
      for (Index j = i + 1; j < count; ++j) check_apart(i, arguments[i], j, arguments[j], j >= outputs + apart);
    }
  }

  /// Throws unless `given` is as argument `i` was configured. A stride that is never stepped along may differ.
  [[gnu::noinline]] void check_one(Index i, const Argument& given) const { check(i, given); }
  void check(Index i, const Argument& given) const {
    const Entry& entry = entries_[i];
    const TensorInfo& info = *given.info;
    bool same = entry.type == info.type() && entry.rank == info.rank();
    for (Index axis = 0; same && axis < entry.rank; ++axis) {
      same = entry.shape[axis] == info.shape()[axis] &&
             (entry.strides[axis] == info.strides()[axis] || entry.shape[axis] == 1 || entry.bytes.end == 0);
    }
    if (!same) refuse(entry, given);
  }

  /// Whether arguments `i` and `j`, which have been checked, lie close enough to need `check_overlap`.
  [[nodiscard]] bool may_overlap(Index i, const Argument& a, Index j, const Argument& b) const {
    return ranges_meet(a.address, entries_[i].bytes, b.address, entries_[j].bytes);
  }

  void check_apart(Index i, const Argument& output, Index j, const Argument& other, bool in_place) const {
    if (may_overlap(i, output, j, other)) check_overlap(kernel_, output, other, in_place);
  }

 private:
  struct Entry {
    ElementType type;
    Index rank;
    ByteRange bytes;
    PerAxis shape;
    PerAxis strides;
  };

  [[noreturn, gnu::cold, gnu::noinline]] void refuse(const Entry& entry, const Argument& given) const {
    Shape shape;
    Strides strides;
    for (Index axis = 0; axis < entry.rank; ++axis) {
      shape.push_back(entry.shape[axis]);
      strides.push_back(entry.strides[axis]);
    }
    const TensorInfo& info = *given.info;
    if (info.type() != entry.type) {
      fail(kernel_, "{} is {}, but the kernel was configured for {}", given.name, info.type(), entry.type);
    }
    fail(kernel_, "{} has shape {} and strides {}, but the kernel was configured for shape {} and strides {}",
         given.name, info.shape(), info.strides(), shape, strides);
  }

  const char* kernel_;
  PerOperand<Entry> entries_;
};

}  // namespace oriel::inline ORIEL_ISA::detail

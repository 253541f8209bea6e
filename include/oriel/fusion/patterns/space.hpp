// What the problems of all patterns are made of, and the contract that every plan keeps.
//
// A kernel describes its work as a problem of one pattern, and the back end answers with a plan. Every plan is movable,
// keeps its device's state alive, and has:
//
//   static constexpr Variant select(const Problem&);   the selection table, for a typical device
//   Plan(const Backend&, const Problem&, ...);         picks the variant, compiles, sizes scratch memory
//   Variant variant() const;
//   void run(const Problem& part, ...) const;          the configured problem, or a box cut from it
//
// A plan on a GPU also has `source()`, `max_work_group_size()`, `set_work_group_size(n)` and `set_batch_size(n)`.
//
// No space is empty. A problem's `operands` pointer is good only during the call. `part` may have other extents,
// strides and rank than the configured problem, and each element of it must get the bits that a whole run gives. An
// output is either apart from an input or is exactly that input, and never overlaps itself.
#pragma once

#include <string>
#include <string_view>

#include "oriel/core/window.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// How one operand is laid over a space. The element at `index` is `origin + sum of index[axis] * strides[axis]`
/// elements from the operand's address.
struct Access {
  ElementType type;
  Index origin;
  PerAxis strides;

  /// Where the element at index 0 is, given the operand's address.
  [[nodiscard]] constexpr Address first(const Address& address) const {
    return address.advanced(origin * size_of(type));
  }
};

/// A nest of loops, outermost first, that all operands share. The pattern's own axes, if any, come last. The others, at
/// least one, are merged where possible, and ordered so that operand 0's strides fall
/// and none of them is negative.
struct Space {
  const char* kernel;  ///< For messages.
  Index rank;
  PerAxis extents;
  const Access* operands;
  Index operand_count;

  /// The extent of an axis counted from the inside: 0 is the innermost.
  [[nodiscard]] constexpr Index inner_extent(Index depth = 0) const { return extents[rank - 1 - depth]; }

  [[nodiscard]] constexpr Index inner_stride(Index operand, Index depth = 0) const {
    return operands[operand].strides[rank - 1 - depth];
  }

  /// The product of the extents, leaving out the `skipped` innermost.
  [[nodiscard]] constexpr Index count(Index skipped = 0) const {
    Index product = 1;
    for (Index axis = 0; axis < rank - skipped; ++axis) product *= extents[axis];
    return product;
  }
};

/// What changes from run to run: an address for each operand of the space, and the formula's scalars.
struct Bindings {
  const Address* addresses;
  const float* scalars;
};

/// A row of a back end's selection table.
struct Variant {
  Index id;
  std::string_view name;
};

/// As the `Only` argument of a plan's `run`: the variant is known only at run time. Any other value is the id of the
/// plan's variant, and spares the back end from instantiating the rest.
inline constexpr Index any_variant = -1;

/// The key that tuning is stored under, such as "softmax/registers/float,float/8x1000".
inline std::string config_id(const Space& space, std::string_view variant) {
  std::string id = space.kernel;
  (id += '/') += variant;
  for (Index i = 0; i < space.operand_count; ++i) (id += i == 0 ? '/' : ',') += name_of(space.operands[i].type);
  for (Index axis = 0; axis < space.rank; ++axis) add_text(id += axis == 0 ? '/' : 'x', space.extents[axis]);
  return id;
}

}  // namespace oriel::inline ORIEL_ISA::detail

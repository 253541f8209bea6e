// How a program turns the number of an item of work into indices and offsets, with no division.
#pragma once

#include <bit>
#include <string>

#include "oriel/gpu/patterns/box.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

constexpr Index power_of_two_from(Index value) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// Numbers a box's items with axis 0 running fastest. Along the one or two innermost axes, which are the variant's own,
/// an item is a packet, a tile or a piece of a row. Along the others it is one index.
class Walk {
 public:
  /// `inner` and `second` are how many items lie along the variant's own axes. `second` is 0 if it has only one.
  Walk(const Box& box, Index inner, Index second = 0) : box_(box), counts_(box.extents), own_(second == 0 ? 1 : 2) {
    counts_[0] = inner;
    if (second != 0) counts_[1] = second;
  }

  /// The numbers below this are those of its divisors: one for each axis, and one for a tile's lines.
  static constexpr Index divisors = max_rank + 1;

  /// For a variant with one axis of its own. It goes through the two innermost axes tile by tile, so that neighbouring
  /// items share cache lines along both. A tile is `across` items wide, and has up to `most_lines`.
  static Walk tiled(const Box& box, Index inner, Index across, Index most_lines) {
    Walk walk(box, divide_up(inner, across));
    walk.counts_[1] = divide_up(box.extents[1], most_lines);
    walk.tile_items_ = across;
    walk.tile_lines_ = divide_up(box.extents[1], walk.counts_[1]);
    return walk;
  }

  [[nodiscard]] Index items() const { return tile_items_ * tile_lines_ * counts_[0] * counts_[1] * box_.volume(2); }

  /// The condition, after `locate`, that `item` is within the box along every axis but the variant's own.
  [[nodiscard]] std::string exists() const { return is_tiled() ? "item < items && index1 < lines" : "item < items"; }

  /// Declares `items`, and `stride<axis>_x<i>` for each operand. Unless the program is to be `specialised` for the
  /// box's rank, one program serves all ranks up to four.
  void declare(Interface& call, bool specialised) {
    rank_ = power_of_two_from(larger_of(box_.rank, specialised ? own_ : 4));
    call.depend_on(static_cast<std::uint64_t>(rank_));
    call.integer("items", items());
    for (Index axis = 0; axis + 1 < rank_; ++axis) call.divisor(axis, counts_[axis]);
    if (is_tiled()) {
      call.constant("TILE_ITEMS", tile_items_);
      call.divisor(tile_divisor, tile_lines_);
      call.integer("lines", box_.extents[1]);
    }
    for (Index i = 0; i < box_.count; ++i) {
      const PerAxis& strides = box_.operands[i].strides;
      // With a constant stride, an invocation's accesses share one address.
      const bool is_adjacent = specialised && strides[0] == 1;
      call.depend_on(is_adjacent ? 1U : 0U);
      is_adjacent ? call.constant({"stride", 0, i}, 1) : call.offset({"stride", 0, i}, strides[0]);
      for (Index axis = 1; axis < rank_; ++axis) call.offset({"stride", axis, i}, strides[axis]);
    }
  }

  /// Lines that take `item` apart into `index<axis>`, and set `at_x<i>` for the operands from `begin` up to `end`. The
  /// variant adds its own axes to those offsets.
  [[nodiscard]] std::string locate(Index begin, Index end) const {
    std::string text =
        is_tiled() ? "int rest0 = quotient(item / TILE_ITEMS, magic${n}, shift${n});\n" : "int rest0 = item;\n";
    for (Index axis = 0; axis + 1 < rank_; ++axis) {
      text += filled(R"(int rest${next} = quotient(rest${axis}, magic${axis}, shift${axis});
                        int index${axis} = rest${axis} - rest${next} * extent${axis};
                     )",
                     {{"axis", axis}, {"next", axis + 1}});
    }
    text += repeated("int index${i} = rest${i};\n", rank_ - 1, rank_);
    if (is_tiled()) {
      text = filled(text + R"(index0 = index0 * TILE_ITEMS + item % TILE_ITEMS;
                              index1 = (index1 - rest0) * extent${n} + item / TILE_ITEMS;
                           )",
                    {{"n", tile_divisor}});
    }
    const std::string steps = repeated(" + index${i} * stride${i}_x${operand}", own_, rank_);
    for (Index i = begin; i < end; ++i) {
      text += filled("Offset at_x${operand} = first_x${operand}" + steps + ";\n", {{"operand", i}});
    }
    return text;
  }

 private:
  static constexpr Index tile_divisor = divisors - 1;

  [[nodiscard]] bool is_tiled() const { return tile_items_ > 1; }

  const Box& box_;
  PerAxis counts_;
  Index own_;
  Index tile_items_ = 1;
  Index tile_lines_ = 1;
  Index rank_ = 0;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

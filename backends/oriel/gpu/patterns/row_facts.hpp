// What a GPU needs to know of a problem along rows, and the variant that follows from it.
#pragma once

#include "oriel/fusion/patterns/rows.hpp"
#include "oriel/gpu/patterns/plan.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The most values that an invocation holds.
inline constexpr Index most_row_values = 32;

enum class RowMethod : std::uint8_t {
  registers,  ///< A row is read once, and stays in the registers of its lanes.
  two_pass,   ///< The lanes go over a row for its totals, and again for its output.
  split       ///< One launch finds the totals of a row's pieces, and the next merges them and writes the output.
};

/// A variant is a method, for rows that are strided or not.
constexpr Index row_variant_id(RowMethod method, bool strided) {
  return 2 * static_cast<Index>(method) + (strided ? 1 : 0);
}

/// What the schedule depends on, of the configured problem. Addresses have no part in it.
struct RowFacts {
  /// The longest strided row that stays in registers.
  static constexpr Index most_strided_values = 256;

  /// `stores_narrow` is whether the device can store an element of under four bytes by itself.
  constexpr explicit RowFacts(const RowsProblem& problem, bool stores_narrow = true)
      : length(problem.length()),
        rows(problem.rows()),
        neighbours(problem.space.inner_extent(1)),
        operands(problem.space.operand_count),
        large(is_large(problem.space)) {
    const Space& space = problem.space;
    // A row output has stride 0 along the row, so without an element output the first input decides.
    const Index main = space.inner_stride(0) == 0 && problem.outputs < space.operand_count ? problem.outputs : 0;
    const Index between_rows = magnitude(space.inner_stride(main, 1));
    const Index along = magnitude(space.inner_stride(main));
    only_reads = main != 0;
    main_size = size_of(space.operands[main].type);
    stores_singly = main_size == 4 || stores_narrow;
    // Where just a few short rows lie side by side, stores coalesce only if the lanes run along each.
    const bool has_few_neighbours =
        large && main == 0 && along <= 4 && length * neighbours >= 12 && length <= most_strided_values && stores_singly;
    strided = neighbours > 1 && between_rows != 0 && between_rows < along && !has_few_neighbours;
    for (Index i = 0; i < space.operand_count; ++i)
      largest_size = larger_of(largest_size, size_of(space.operands[i].type));
    for (Index depth = 1; depth < space.rank; ++depth) row_starts |= space.inner_stride(main, depth);
    // A row of one element may be an input that the row output replaces, which only its own lane must read.
    tiled = large && !strided && length > 1 && length <= most_tiled_length(row_starts * main_size) &&
            lies_in_runs(space, main);
  }

  Index length;
  Index rows;
  Index neighbours;  ///< The rows along the innermost of the other axes.
  Index operands;
  bool large;
  bool strided = false;  ///< Whether packets run across rows, which lie closer in memory than the elements of one.
  bool tiled = false;    ///< Whether the rows should go through a `RowTile`.
  bool stores_singly = false;  ///< Whether the main operand's elements can be stored one at a time.
  bool only_reads = false;     ///< Whether the main operand is an input.
  Index main_size = 0;
  Index largest_size = 1;
  Index row_starts = 0;  ///< A power of two divides this if it divides the distance between any two rows.

 private:
  /// The narrower the packets that are aligned in every row, the longer the rows that gain by a tile.
  static constexpr Index most_tiled_length(Index pitch_bytes) {
    return pitch_bytes % 4 != 0 ? 128 : pitch_bytes % 8 != 0 ? 48 : pitch_bytes % packet_bytes != 0 ? 10 : 0;
  }

  /// Whether the main operand is one run of memory, and each other one is that too, or is broadcast.
  static constexpr bool lies_in_runs(const Space& space, Index main) {
    for (Index i = 0; i < space.operand_count; ++i) {
      if (i != main && (space.inner_stride(i) == 0 || space.inner_stride(i, 1) == 0)) continue;
      Index stride = 1;
      for (Index depth = 0; depth < space.rank; stride *= space.inner_extent(depth++)) {
        if (space.inner_extent(depth) > 1 && space.inner_stride(i, depth) != stride) return false;
      }
    }
    return true;
  }
};

inline constexpr SelectionTable row_table{
    rule(row_variant_id(RowMethod::registers, true), "strided_registers",
         [](const RowFacts& facts) { return facts.strided && facts.length <= RowFacts::most_strided_values; }),
    rule(row_variant_id(RowMethod::two_pass, true), "strided_two_pass",
         [](const RowFacts& facts) { return facts.strided && facts.rows >= 16384; }),
    rule(row_variant_id(RowMethod::split, true), "strided_split", [](const RowFacts& facts) { return facts.strided; }),
    rule(row_variant_id(RowMethod::registers, false), "registers",
         [](const RowFacts& facts) { return facts.length <= 32768; }),
    rule(row_variant_id(RowMethod::two_pass, false), "two_pass",
         [](const RowFacts& facts) { return facts.rows >= 128; }),
    rule(row_variant_id(RowMethod::split, false), "split", otherwise)};

/// The table's method. A device with smaller groups may need a later one, and one with few cores an earlier one.
constexpr RowMethod selected_method(const RowFacts& facts) { return static_cast<RowMethod>(row_table(facts).id / 2); }

/// Whether the operands leave no binding for the totals of a split row's pieces.
inline bool is_crowded(const Driver& driver, const RowFacts& facts) {
  return facts.operands >= driver.limits().buffers;
}

/// The facts on one device. A split row's totals take one more buffer.
inline RowFacts row_facts_on(const Driver& driver, const RowsProblem& problem) {
  RowFacts facts(problem, stores_narrow_units(driver, problem.space.operand_count + 1));
  // Mali's shared memory is ordinary memory, and Arm advises against copying to it.
  facts.tiled = facts.tiled && driver.target().vendor != GpuVendor::Arm;
  return facts;
}

/// Where rows start off a full packet's boundary, the widest packets that are aligned coalesce better, if the language
/// can store single elements.
constexpr Index width_along(const RowFacts& facts) {
  if (!facts.large) return 4;
  if (facts.tiled) return 1;
  const Index full = packet_bytes / facts.largest_size;
  const Index multiples = facts.row_starts | full;
  return facts.stores_singly ? multiples & -multiples : full;
}

/// Whether packets of that width are narrower than the elements' size allows.
constexpr bool is_narrow(const RowFacts& facts, Index width) {
  return width * facts.largest_size < packet_bytes && facts.large;
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

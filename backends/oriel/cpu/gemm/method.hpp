// What is decided once for a configured Gemm, and with it the order of every sum.
#pragma once

#include "oriel/cpu/gemm/scratch.hpp"
#include "oriel/fusion/patterns/gemm.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Whether B is in panels. Packed weights of a single panel are an ordinary matrix.
constexpr bool has_panels(const GemmProblem& problem) { return problem.packed_columns > panel_width; }

/// Whether the innermost batch axis shares its B, and continues the rows of all other operands.
constexpr bool batch_continues_rows(const Space& space) {
  bool continues = space.inner_extent(2) > 1 && space.inner_stride(GemmProblem::b, 2) == 0;
  for (Index i = 0; continues && space.inner_extent(1) > 1 && i < space.operand_count; ++i) {
    continues = space.inner_stride(i, 2) == space.inner_stride(i, 1) * space.inner_extent(1);
  }
  return continues;
}

/// From this many columns, the hardware follows each row of B as a stream.
inline constexpr Index long_row_of_b = 128;

/// A problem's matrices as the loops see them: with a batch folded into the rows, and perhaps as `B' A'`.
struct GemmOutline {
  Index rows;
  Index columns;
  Index depth;
  Index b_depth_stride;
  Index b_column_stride;
  Index b_size;  ///< Of an element.
  bool has_panels;
  bool transposed;

  /// Below this, folding the lanes of a dot product costs more than its sum.
  static constexpr Index least_dot_depth = 2 * Floats::lanes;

  static constexpr GemmOutline of(const GemmProblem& problem) {
    const Space& space = problem.space;
    const bool folds = batch_continues_rows(space);
    const Index rows = problem.rows() * (folds ? space.inner_extent(2) : 1);
    const Index row_axis = folds && problem.rows() == 1 ? 2 : 1;
    const Index columns = problem.columns();
    const Index a_row_stride = space.inner_stride(GemmProblem::a, row_axis);
    // Vectors run along the columns. So a few columns become rows, and so do those of a column-major output. Short rows
    // of A must then be transposed, which pays only where most lanes would be empty, as with a colour matrix.
    const bool repays =
        a_row_stride == 1 || problem.depth >= least_dot_depth || (2 * columns < Floats::lanes && rows >= 256);
    const bool gains = columns <= few_rows ? rows > columns && repays
                                           : rows > few_rows && space.inner_stride(GemmProblem::output, row_axis) == 1;
    const auto size = [&](Index operand) { return size_of(space.operands[operand].type); };
    const GemmOutline given{rows,
                            columns,
                            problem.depth,
                            problem.b_depth_stride,
                            space.inner_stride(GemmProblem::b),
                            size(GemmProblem::b),
                            cpu::has_panels(problem),
                            false};
    if (given.has_panels || !(gains || given.has_cheaper_a())) return given;
    return {columns, rows, problem.depth, problem.a_depth_stride, a_row_stride, size(GemmProblem::a), false, true};
  }

  /// Whether A and the output are cheaper to transpose than a large B that lies along K, as a linear layer's weights
  /// do. That saves about a dozen rows' time, but the rows must then nearly fill their vectors.
  [[nodiscard]] constexpr bool has_cheaper_a() const {
    if (b_depth_stride != 1 || rows < 16 || rows > 128 || columns < 4 * rows) return false;
    if (depth < geometry.depth || columns < (Index{1} << 18) / depth || (b_size != 4 && suits_dots())) return false;
    return round_up(rows, Floats::lanes) - rows <= smaller_of(rows / 8, 5);
  }

  /// Transposing B is repaid by many rows, and folding each sum's lanes by a great depth.
  [[nodiscard]] constexpr bool suits_dots() const {
    return b_depth_stride == 1 && depth >= least_dot_depth && rows <= larger_of(smaller_of(depth / 32, 32), few_rows);
  }

  [[nodiscard]] constexpr bool has_long_rows_of_b() const { return b_column_stride == 1 && columns >= long_row_of_b; }

  /// The most rows that a copy of B would not repay. A narrow panel that is read where it lies keeps to one set of the
  /// first-level cache if its rows are whole pages apart.
  [[nodiscard]] constexpr Index most_banded_rows() const {
    const Index most = panel_width >= 64 ? 32 : (b_depth_stride * b_size % page_bytes == 0 ? geometry.rows : 16);
    return b_size == 4 ? most : smaller_of(most, most_widening_rows);
  }
};

/// A B of up to this many elements is used from the first-level cache, wherever it lies.
inline constexpr Index small_b = 6144;

enum class GemmVariant { packed, dots, small, wide, bands, blocked };

inline constexpr SelectionTable gemm_table{
    rule(GemmVariant::packed, "packed", [](const GemmOutline& outline) { return outline.has_panels; }),
    rule(GemmVariant::dots, "dots", [](const GemmOutline& outline) { return outline.suits_dots(); }),
    rule(GemmVariant::small, "small",
         [](const GemmOutline& outline) { return outline.depth <= small_b / outline.columns; }),
    rule(GemmVariant::wide, "few_rows",
         [](const GemmOutline& outline) {
           return outline.rows <= few_rows && outline.has_long_rows_of_b() && outline.depth > 16;
         }),
    rule(GemmVariant::bands, "bands",
         [](const GemmOutline& outline) {
           return outline.rows <= outline.most_banded_rows() && outline.has_long_rows_of_b();
         }),
    rule(GemmVariant::blocked, "blocked", otherwise),
};

/// Each block of K is summed from zero, and the blocks' sums are added in order. Nothing else that the loops decide,
/// for a window or a thread, changes a bit of the result.
struct GemmMethod {
  GemmVariant variant;
  bool transposed;
  Index depth_block;

  static constexpr GemmMethod of(const GemmOutline& outline) {
    const auto variant = static_cast<GemmVariant>(gemm_table(outline).id);
    Index depth_block = tile_depth(outline.depth);
    // B is read from memory, in a few long runs at a time.
    if (variant == GemmVariant::dots) {
      depth_block = even_block(outline.depth, stack_room.a / (outline.rows == 1 ? 1 : few_rows), 16);
    }
    // More rows of B could crowd each other out of the second-level cache too.
    if (variant == GemmVariant::bands) depth_block = even_block(outline.depth, 64, 16);
    return {variant, outline.transposed, depth_block};
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

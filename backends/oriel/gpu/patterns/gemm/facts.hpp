// What a Gemm's variant follows from, and how its problem is laid out for the programs.
#pragma once

#include <utility>

#include "oriel/fusion/patterns/gemm.hpp"
#include "oriel/gpu/patterns/gemm/tile.hpp"
#include "oriel/gpu/patterns/plan.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Packed weights are row-major, with each row on a packet's boundary.
constexpr Index packed_pitch(Index columns, ElementType type) {
  return round_up(columns, packet_bytes / size_of(type));
}

/// A or B. Its lines are A's rows or B's columns, and its depth is K.
struct Factor {
  Index depth_stride;
  Index element_size;
  bool along_depth;          ///< Whether its packets run along the depth, or else across lines.
  bool repays_copy = false;  ///< Whether a staged tile should read an aligned copy, if the factor itself is not.
};

/// Of the configured problem. Addresses have no part in it.
struct GemmFacts {
  static constexpr Index few_rows = 16;

  /// Up to this depth, a product's stores count for as much as its loads.
  static constexpr Index shallow_depth = 64;

  /// `least_reuse` is how often each value must be used, in a large product, to repay an aligned copy of its factor.
  constexpr GemmFacts(const GemmProblem& problem, bool device_has_tensor_cores, Index least_reuse = 0)
      : depth(problem.depth) {
    const Space& space = problem.space;
    const Index folded = batch_extends_rows(space) ? space.inner_extent(2) : 1;
    rows = problem.rows() * folded;
    columns = problem.columns();
    batches = problem.batches() / folded;
    const auto padded = [](Index extent) { return static_cast<double>(round_up(extent, few_rows)); };
    small = static_cast<double>(batches) * padded(rows) * padded(columns) * padded(depth) <= 1 << 21;

    const ElementType a = space.operands[GemmProblem::a].type;
    const ElementType b = space.operands[GemmProblem::b].type;
    const Index row_axis = problem.rows() == 1 && folded > 1 ? 2 : 1;
    const Index b_stride =
        problem.packed_columns == 0 ? problem.b_depth_stride : packed_pitch(problem.packed_columns, b);
    factors = {{factor(problem.a_depth_stride, space.inner_stride(GemmProblem::a, row_axis), a),
                factor(b_stride, space.inner_stride(GemmProblem::b), b)}};
    const auto aligned_to = [&](Index width) {
      return Array<bool, 2>{{is_aligned(factors[0], rows, space.inner_stride(GemmProblem::a, row_axis), width),
                             is_aligned(factors[1], columns, space.inner_stride(GemmProblem::b), width)}};
    };
    plan_copies(aligned_to(GemmTile::block), least_reuse);
    suits_tensor_cores = device_has_tensor_cores && a == b && size_of(a) == 2 && gains_by_tensor_cores(aligned_to(8));

    if (small) {
      factors[0].along_depth = true;
      factors[1].along_depth = false;
    } else if (gains_by_transposing(magnitude(space.inner_stride(0, row_axis)) < magnitude(space.inner_stride(0)))) {
      transposed = true;
      std::swap(rows, columns);
      std::swap(factors[0], factors[1]);
    }
  }

  /// Whether all matrices along the innermost batch axis share B, and lie so that they are one matrix of more rows.
  static constexpr bool batch_extends_rows(const Space& space) {
    bool extends = space.inner_stride(GemmProblem::b, 2) == 0;
    for (Index i = 0; space.inner_extent(1) > 1 && i < space.operand_count; ++i) {
      extends = extends && space.inner_stride(i, 2) == space.inner_extent(1) * space.inner_stride(i, 1);
    }
    return extends;
  }

  [[nodiscard]] constexpr double multiply_adds() const {
    return static_cast<double>(batches * rows * columns) * static_cast<double>(depth);
  }

  /// Turns the box of `part` into that of the product that the programs compute. Its axis 0 is their columns.
  void arrange(Box& box, const GemmProblem& part) const {
    if (part.packed_columns != 0) widen_rows(box.operands[GemmProblem::b], part);
    if (batch_extends_rows(part.space)) {
      if (box.extents[1] == 1) box.swap_axes(1, 2);
      box.extents[1] *= std::exchange(box.extents[2], 1);
      for (Index i = 0; i < box.count; ++i) box.operands[i].strides[2] = 0;
    }
    if (transposed) {
      box.swap_axes(0, 1);
      std::swap(box.operands[GemmProblem::a], box.operands[GemmProblem::b]);
    }
  }

  /// Makes each index of A and B stand for `length` elements of the depth.
  void set_reach(Box& box, Index length) const {
    for (Index i = 0; i < 2; ++i) box.operands[1 + i].reach = larger_of(length - 1, 0) * factors[i].depth_stride;
  }

  Index rows = 0;
  Index columns = 0;
  Index depth;
  Index batches = 0;
  Array<Factor, 2> factors{};
  bool small = false;       ///< All small products share one program, whatever their shapes and layouts.
  bool transposed = false;  ///< The programs compute B' A', which has the few rows or the contiguous stores.
  bool aligned = false;     ///< A staged tile can read whole, aligned packets of both matrices or their copies.
  bool suits_tensor_cores = false;

 private:
  [[nodiscard]] constexpr Factor factor(Index depth_stride, Index line_stride, ElementType type) const {
    const Index stride = depth > 1 ? depth_stride : 0;
    return {stride, size_of(type), line_stride == 0 || (stride != 0 && magnitude(stride) < magnitude(line_stride))};
  }

  [[nodiscard]] constexpr bool is_aligned(const Factor& own, Index lines, Index line_stride, Index width) const {
    return own.along_depth ? own.depth_stride == 1 && (depth | line_stride) % width == 0
                           : line_stride == 1 && (lines | own.depth_stride) % width == 0;
  }

  /// A program knows both factors to be aligned, or neither, so one copy alone may gain nothing.
  constexpr void plan_copies(const Array<bool, 2>& aligned_as_given, Index least_reuse) {
    const bool large = multiply_adds() >= 1 << 28;
    const Array<bool, 2> repays{{large && columns >= least_reuse, large && rows >= least_reuse}};
    aligned = (aligned_as_given[0] || repays[0]) && (aligned_as_given[1] || repays[1]);
    for (Index i = 0; i < 2; ++i) factors[i].repays_copy = aligned && repays[i];
  }

  /// A very narrow product is bound by reading its large factor, which must then need no aligned copy.
  [[nodiscard]] constexpr bool gains_by_tensor_cores(const Array<bool, 2>& aligned_as_given) const {
    const Index narrow = smaller_of(rows, columns);
    if (narrow > 4) return narrow > few_rows || depth > 16;
    return narrow > 1 && depth > shallow_depth && rows * columns >= 256 && aligned_as_given[0] && aligned_as_given[1];
  }

  [[nodiscard]] constexpr bool gains_by_transposing(bool output_is_column_major) const {
    const Index narrow = smaller_of(rows, columns);
    if (narrow > few_rows || (depth <= shallow_depth && narrow > 1)) return output_is_column_major;
    return columns < rows && rows > few_rows;
  }

  /// From the dense copy that the problem describes to the one that `pack` made.
  static void widen_rows(Strided& b, const GemmProblem& part) {
    const Index padding = packed_pitch(part.packed_columns, b.type) - part.packed_columns;
    b.first.offset += part.space.operands[GemmProblem::b].origin / part.packed_columns * padding * size_of(b.type);
    for (Index axis = 2; axis < max_rank; ++axis) b.strides[axis] += b.strides[axis] / part.packed_columns * padding;
  }
};

enum class GemmVariant : std::uint8_t { epilogue_only, small, tensor_cores, few_rows, tiled };

inline constexpr SelectionTable gemm_table{
    rule(GemmVariant::epilogue_only, "epilogue_only", [](const GemmFacts& facts) { return facts.depth == 0; }),
    rule(GemmVariant::small, "small", [](const GemmFacts& facts) { return facts.small; }),
    rule(GemmVariant::tensor_cores, "tensor_cores", [](const GemmFacts& facts) { return facts.suits_tensor_cores; }),
    rule(GemmVariant::few_rows, "few_rows", [](const GemmFacts& facts) { return facts.rows <= GemmFacts::few_rows; }),
    rule(GemmVariant::tiled, "tiled", otherwise)};

/// Measured on Hopper, where GLSL's unaligned loads are much slower than OpenCL's.
inline Index least_reuse_of_a_copy(const Driver& driver) { return driver.language() == Language::GlslEs ? 32 : 192; }

/// `mma.sync` on 16-bit numbers and `cp.async` came with Ampere, and only OpenCL reaches them.
inline bool has_tensor_cores(const Driver& driver) {
  return driver.features().inline_ptx && driver.features().compute_capability >= 80;
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

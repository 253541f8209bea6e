// Which way round a Gemm is computed, and the facts that then choose its variant.
#pragma once

#include "oriel/cpu/gemm/estimate.hpp"
#include "oriel/cpu/traffic.hpp"
#include "oriel/fusion/patterns/gemm.hpp"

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

/// Whether both factors of a deep product of floats together have over so many `bytes`.
constexpr bool has_far_factors(Index rows, Index columns, Index depth, Index bytes = streamed_bytes) {
  return depth > bytes / 4 / (rows + columns);
}

/// A problem's matrices as the loops see them: with a batch folded into the rows, and perhaps as `B' A'`.
struct GemmOutline {
  Index rows;
  Index columns;
  Index depth;
  Index a_depth_stride;
  Index b_depth_stride;
  Index b_column_stride;
  Index b_size;  ///< Of an element.
  bool has_panels;
  bool transposed;
  bool has_floats;                  ///< In both factors.
  bool is_dense;                    ///< Whether all three matrices have floats, and adjacent columns.
  GemmWay way = GemmWay::by_rules;  ///< Or the one that `GemmEstimate` chose.

  /// Below this, folding the lanes of a dot product costs more than its sum.
  static constexpr Index least_dot_depth = 2 * Floats::lanes;

  static constexpr GemmOutline of(const GemmProblem& problem) {
    const Space& space = problem.space;
    const bool folds = batch_continues_rows(space);
    const Index rows = problem.rows() * (folds ? space.inner_extent(2) : 1);
    const Index row_axis = folds && problem.rows() == 1 ? 2 : 1;
    const Index columns = problem.columns();
    const Index depth = problem.depth;
    const Index a_row_stride = space.inner_stride(GemmProblem::a, row_axis);
    const auto size = [&](Index operand) { return size_of(space.operands[operand].type); };
    const bool has_floats = size(GemmProblem::a) == 4 && size(GemmProblem::b) == 4;
    const bool is_column_major = space.inner_stride(GemmProblem::output, row_axis) == 1;
    GemmOutline given{.rows = rows,
                      .columns = columns,
                      .depth = depth,
                      .a_depth_stride = problem.a_depth_stride,
                      .b_depth_stride = problem.b_depth_stride,
                      .b_column_stride = space.inner_stride(GemmProblem::b),
                      .b_size = size(GemmProblem::b),
                      .has_panels = cpu::has_panels(problem),
                      .transposed = false,
                      .has_floats = has_floats,
                      .is_dense = has_dense_operands(problem)};
    GemmOutline turned{.rows = columns,
                       .columns = rows,
                       .depth = depth,
                       .a_depth_stride = problem.b_depth_stride,
                       .b_depth_stride = problem.a_depth_stride,
                       .b_column_stride = a_row_stride,
                       .b_size = size(GemmProblem::a),
                       .has_panels = false,
                       .transposed = true,
                       .has_floats = has_floats,
                       .is_dense = false};
    if (given.has_panels) return given;

    if (has_floats && GemmEstimate::covers(rows, columns, depth)) {
      const Index as_given = given.estimate(space.inner_stride(GemmProblem::output) == 1);
      return turned.estimate(is_column_major) < as_given ? turned : given;
    }
    if (given.has_only_spare_columns()) return given;
    // Vectors run along the columns. So a few columns become rows, and so do those of a column-major output. Short rows
    // of A must then be transposed, which pays only where most lanes would be empty, as with a colour matrix.
    const bool repays = a_row_stride == 1 || depth >= least_dot_depth || (2 * columns < Floats::lanes && rows >= 256);
    const bool gains = columns <= few_rows ? rows > columns && repays : rows > few_rows && is_column_major;
    return gains || given.spares_b() || turned.spares_a() || turned.gains_by_dots() ? turned : given;
  }

  /// Transposing B is repaid by many rows, and folding each sum's lanes by a great depth. A B of less than a vector's
  /// columns is slow to transpose.
  [[nodiscard]] constexpr bool suits_dots() const {
    if (way != GemmWay::by_rules) return way == GemmWay::dots;
    const Index most = columns < Floats::lanes ? smaller_of(depth / 8, 128) : most_dot_rows();
    if (has_only_spare_columns()) return false;
    if (transposed && gains_by_dots()) return true;
    // Under the fewest rows, transposing B by squares of 16 costs more than folding does.
    const Index least_depth = Floats::lanes == 16 && rows < few_rows && has_floats ? Floats::lanes : least_dot_depth;
    return b_depth_stride == 1 && depth >= least_depth && rows <= larger_of(most, few_rows);
  }

  /// Whether B is used from the first-level cache, wherever it lies. Wide panels are read well from the second too, and
  /// a plain product's short way then gains more than a copy would. So it does under few rows, but a single one is
  /// bound by its reads, which a sweep has in a better order.
  [[nodiscard]] constexpr bool has_small_b() const {
    if (rows == 1 && depth >= 128 && suits_sweeps()) return false;
    if (way != GemmWay::by_rules && rows <= few_rows && b_column_stride == 1) return depth * columns <= 65536;
    const bool takes_more = is_dense && panel_width >= 64 && rows > 32 && rows <= 2 * panel_width && depth <= 128;
    return depth <= (takes_more ? 12288 : 6144) / columns;
  }

  [[nodiscard]] constexpr bool has_long_rows_of_b() const { return b_column_stride == 1 && columns >= long_row_of_b; }

  /// Tiles do better with a shallow B, unless its rows are whole pages apart and overfill a set of the first-level
  /// cache.
  [[nodiscard]] constexpr bool suits_sweeps() const {
    // No ragged tile reads a 16-bit B, and the usual one only whole panels.
    const Index least_columns = b_size != 4 ? 16 : (rows == 1 ? 96 : long_row_of_b);
    if (rows > few_rows || b_column_stride != 1 || columns < least_columns) return false;
    // The hardware follows a tile down one panel, and across gaps better than it does a sweep.
    if (b_size != 4 && (columns == panel_width || (columns == 2 * panel_width && b_depth_stride >= 2 * columns)))
      return false;
    return depth > (b_depth_stride * b_size % page_bytes == 0 ? 15 : 16);
  }

  /// Whether `PanelWalk` is the faster way. With less of K, each tile's call would cost more than its prefetches gain.
  [[nodiscard]] constexpr bool suits_walk() const {
    if (b_column_stride != 1 || !fits_walk(rows, columns) || depth <= 32) return false;
    // Only `BlockedProduct` makes pairs.
    if (has_tall_tile && b_size != 4) return has_large_b() && columns >= 8 * panel_width && rows <= most_widening_rows;
    if (has_tall_tile) return has_large_b() && rows <= most_far_walking_rows;
    // Over a B that stays in a cache, a strip or two gain more by the wider tiles of `RaggedTile`.
    return has_large_b() || rows > 2 * geometry.rows;
  }

  /// The same for a B that stays in the second-level cache. Intel's cores are slow to read that again for every strip.
  [[nodiscard]] constexpr bool suits_near_walk() const {
    return may_walk() && rows > geometry.rows && depth > 8 && !has_large_b();
  }

  /// Zen 5 gains under more rows than other cores do. Over a near B, one or two nearly whole strips of the usual tile
  /// keep up.
  [[nodiscard]] constexpr bool suits_wide_walk() const {
    const bool fills_strips = rows <= geometry.rows || (rows >= (depth > 48 ? 9 : 10) && rows <= 2 * geometry.rows);
    return may_walk() && depth >= 8 && (has_large_b() || !fills_strips);
  }

  /// The most rows that a copy of B would not repay. A narrow panel that is read where it lies keeps to one set of the
  /// first-level cache if its rows are whole pages apart. Rows that straddle cache lines are slow to copy.
  [[nodiscard]] constexpr Index most_banded_rows() const {
    const Index pitch = b_depth_stride * b_size;
    const Index most =
        panel_width >= 64 ? (pitch % cache_line == 0 ? 32 : 64) : (pitch % page_bytes == 0 ? geometry.rows : 16);
    return b_size == 4 ? most : smaller_of(most, most_widening_rows);
  }

  /// More than 64 rows of B could crowd each other out of the second-level cache, above all at a pitch that is a
  /// multiple of two pages. At another pitch a shallow B is one band, since its sums then need no buffer.
  [[nodiscard]] constexpr Index deepest_band() const {
    if (panel_width < 64) return suits_walk() ? walk_depth : 64;
    constexpr Index all = 160;
    if (b_size == 4 && depth <= all && b_depth_stride % (page_bytes / 2) != 0) return all;
    return b_size == 4 && suits_walk() ? walk_depth : 64;
  }

  /// Whether `ShallowProduct` may be the faster way.
  [[nodiscard]] constexpr bool is_shallow() const {
    if (!has_floats || has_panels || depth == 0 || depth > most_shallow_depth || columns < 64) return false;
    return rows >= divide_up(2048, columns);
  }

  /// Whether `DeepProduct` is.
  [[nodiscard]] constexpr bool is_deep() const {
    if (!has_floats || b_column_stride != 1 || depth <= 192) return false;
    // From main memory, the first strip would wait too long for a wide block.
    if (columns > (has_far_factors(rows, columns, depth) ? 112 : long_row_of_b - 1)) return false;
    // Rows that lie far apart may share a few sets of the cache.
    if (magnitude(b_depth_stride) > long_row_of_b) return rows <= 2 * geometry.rows && columns > Floats::lanes;
    return rows <= most_deep_rows();
  }

  /// A block of both factors takes half of the first-level cache, unless a tile's sums would then be too short.
  [[nodiscard]] constexpr Index block_of_deep() const {
    return smaller_of(larger_of(4096 / (rows + columns) & -16, 64), geometry.depth);
  }

 private:
  /// Whether some cores may walk where `suits_walk` does not ask for it.
  [[nodiscard]] constexpr bool may_walk() const {
    return has_tall_tile && b_size == 4 && b_column_stride == 1 && columns >= 6 * walk_width &&
           fits_walk(rows, columns);
  }

  [[nodiscard]] constexpr bool has_large_b() const { return columns > 2 * geometry.b_floats / depth; }

  /// A row-major A needs no copy anyway, so with that `DeepProduct` gains less.
  [[nodiscard]] constexpr Index most_deep_rows() const {
    if (a_depth_stride != 1) return magnitude(a_depth_stride) > long_row_of_b ? 48 : 96;
    if (columns > 32) return 64;
    return columns >= 16 && has_far_factors(rows, columns, depth, remote_bytes) ? 32 : 16;
  }

  /// Chooses the way, and gives the time that it takes.
  constexpr Index estimate(bool output_has_adjacent_columns) {
    const GemmEstimate times{rows,
                             columns,
                             depth,
                             a_depth_stride == 1,
                             b_depth_stride == 1,
                             b_column_stride == 1 || columns == 1,
                             output_has_adjacent_columns || columns == 1};
    const GemmEstimate::Choice best = times.best();
    way = best.way;
    return best.time;
  }

  static constexpr bool has_dense_operands(const GemmProblem& problem) {
    bool dense = problem.a_depth_stride == 1;
    for (const Index i : {GemmProblem::output, GemmProblem::a, GemmProblem::b}) {
      dense = dense && problem.space.operands[i].type == ElementType::float32 &&
              (i == GemmProblem::a || problem.space.inner_stride(i) == 1 || problem.columns() == 1);
    }
    return dense;
  }

  /// Whether `SpareColumns` takes all of it, and is faster than the turned product. Dot products win at greater depths,
  /// and sooner on many rows, which they read in order.
  [[nodiscard]] constexpr bool has_only_spare_columns() const {
    if (!is_dense || spare_columns(rows, depth, columns) != columns) return false;
    return depth < least_dot_depth || (depth <= columns * Floats::lanes && rows <= (columns == 2 ? 128 : 1024));
  }

  /// The most rows for which the depth repays folding each sum's lanes. A 16-bit B is slow to transpose.
  [[nodiscard]] constexpr Index most_dot_rows() const {
    return smaller_of(depth / (b_size == 4 ? 32 : (transposed ? 16 : 5)), 32);
  }

  /// Whether A and the output are cheaper to transpose than a large B that lies along K, as a linear layer's weights
  /// do. In a cache that saves up to a dozen rows' time, so the rows must nearly fill their vectors.
  [[nodiscard]] constexpr bool spares_b() const {
    if (b_depth_stride != 1 || rows <= 2 * few_rows || rows > 128 || columns < 4 * rows) return false;
    if (depth == 0 || (b_size != 4 && suits_dots())) return false;
    const Index idle = round_up(rows, Floats::lanes) - rows;
    if (rows >= 16 && depth >= geometry.depth && columns >= (Index{1} << 18) / depth && idle <= smaller_of(rows / 8, 5))
      return true;
    if (!has_floats || rows > 64) return false;
    // The arithmetic would wait for each copy of a far B, which costs more than idle lanes do.
    if (has_far_factors(rows, columns, depth) && depth >= larger_of(rows * rows / 8, 32) && !suits_dots()) return true;
    // A B that stays in a cache saves about four rows' time. The output's share of the cost falls with the depth.
    return idle + divide_up(6 * rows, depth) <= 4;
  }

  /// For a turned product: whether it reads a large column-major A where it lies, and transposes only the smaller B and
  /// output. Its vectors must be about as full.
  [[nodiscard]] constexpr bool spares_a() const {
    if (b_column_stride != 1 || rows > most_far_walking_rows || columns < 2 * rows) return false;
    if (depth < smaller_of(3 * rows, rows + 3 * Floats::lanes)) return false;
    return percent_filled(rows) <= percent_filled(smaller_of(columns, 1024)) + 4;
  }

  /// For a turned product: whether dot products take the place of a tile. They do where that has many idle lanes,
  /// unless it would stream floats from beyond the caches.
  [[nodiscard]] constexpr bool gains_by_dots() const {
    if (b_depth_stride != 1 || rows >= columns || depth < 32) return false;
    const auto has_over = [&](Index bytes) { return columns > bytes / b_size / depth; };
    // A tile would wait for each copy of a far 16-bit A.
    if (b_size != 4 && has_over(streamed_bytes))
      return rows <= smaller_of(depth / (has_over(remote_bytes) ? 6 : 10), 24);
    if (percent_filled(rows) > 75 || (b_size == 4 && has_over(8 << 20))) return false;
    // Folding a sum's lanes takes about as long as 128 more of K.
    return rows <= most_dot_rows() ||
           (b_size == 4 && depth >= 192 && percent_filled(rows) * (depth + 128) <= 85 * depth);
  }

  static constexpr Index percent_filled(Index count) { return 100 * count / round_up(count, Floats::lanes); }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

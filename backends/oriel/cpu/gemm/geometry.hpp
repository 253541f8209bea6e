// The sizes of a Gemm's register tile and cache blocks, by instruction set.
#pragma once

#include "oriel/core/array.hpp"
#include "oriel/cpu/simd.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

struct GemmGeometry {
  Index lanes;      ///< With `registers`, the key.
  Index registers;  ///< Vector registers.
  Index rows;       ///< Of the register tile.
  Index vectors;    ///< In each row of the register tile.
  Index depth;      ///< The longest block of K. `rows` rows of A this long stay in the first-level cache.
  Index b_floats;   ///< The block of B that stays in the second-level cache.
};

inline constexpr Array<GemmGeometry, 4> gemm_geometries{{
    {.lanes = 4, .registers = 16, .rows = 6, .vectors = 2, .depth = 384, .b_floats = 48 << 10},    // SSE
    {.lanes = 8, .registers = 16, .rows = 6, .vectors = 2, .depth = 384, .b_floats = 64 << 10},    // AVX
    {.lanes = 16, .registers = 32, .rows = 6, .vectors = 4, .depth = 384, .b_floats = 128 << 10},  // AVX-512
    {.lanes = 4, .registers = 32, .rows = 5, .vectors = 4, .depth = 384, .b_floats = 48 << 10},    // NEON
}};

inline constexpr GemmGeometry geometry = [] {
  Index at = 0;
  while (gemm_geometries[at].lanes != Floats::lanes || gemm_geometries[at].registers != Floats::register_count) ++at;
  return gemm_geometries[at];
}();

/// A panel is the columns of B that one register tile reads.
inline constexpr Index panel_width = geometry.vectors * Floats::lanes;

/// A row or two of one narrow panel have too few sums to keep the multipliers busy, so a tile takes several panels.
constexpr Index panels_side_by_side(Index rows) {
  return Floats::lanes < 16 ? larger_of(8 / (rows * geometry.vectors), 1) : 1;
}

/// The steps along K in one turn of a register tile's loop.
inline constexpr Index turn_depth = 4;

/// The most columns that `SpareColumns` takes.
inline constexpr Index most_spare_columns = smaller_of(Floats::lanes / 2, 4);

/// How many of a product's last columns it takes.
constexpr Index spare_columns(Index rows, Index depth, Index columns) {
  const Index odd = columns & (Floats::lanes - 1);
  return odd <= most_spare_columns && rows >= Floats::lanes && depth >= turn_depth ? odd : 0;
}

/// Whether the last columns repay a tile of half a vector. Zen 4 takes two turns for a whole one. After other
/// columns it is a pass of its own, whose last strips are too low to keep the multipliers busy.
constexpr bool ends_in_half_a_vector(Index rows, Index columns) {
  const Index odd = columns & (Floats::lanes - 1);
  return Floats::lanes == 16 && odd != 0 && odd <= 8 && rows >= (odd == columns ? 2 : 4) * geometry.rows;
}

/// The most floats of a column-major A that are read where they lie, all of which then stay in a cache.
inline constexpr Index most_column_major = 16384;

/// Whether `PlainNarrow` is used, the rows that it sums together, and the most columns that it takes.
inline constexpr bool has_narrow_tile = Floats::lanes == 16;
inline constexpr Index narrow_tile_rows = 8;
inline constexpr Index most_narrow_columns = Floats::lanes / 2;

/// Where a panel is wide there is also a taller, narrower tile, which reads less of B for as many products.
inline constexpr bool has_tall_tile = panel_width >= 64;
inline constexpr Index tall_rows = 8;

/// Up to this many rows, a product is bound by reading B.
inline constexpr Index few_rows = 4;

/// The most rows of a `TwinTile`.
inline constexpr Index twin_rows = has_tall_tile ? tall_rows : few_rows;

/// With fewer steps of K, a tile is done before a line that it asks for can arrive.
inline constexpr Index short_sum = 16;

/// The most steps of K that `ShallowProduct` takes.
inline constexpr Index most_shallow_depth = 4;

/// Up to this many rows, each strip widens a 16-bit B for itself, which costs less than a copy. CPUs that are too old
/// for a fused multiply-add also widen slowly.
inline constexpr Index most_widening_rows = Floats::fuses ? 24 : geometry.rows;

/// The tile of `PanelWalk`, and the columns of its panels.
inline constexpr Index walk_rows = has_tall_tile ? tall_rows : geometry.rows;
inline constexpr Index walk_vectors = has_tall_tile ? 3 : geometry.vectors;
inline constexpr Index walk_width = walk_vectors * Floats::lanes;

/// Under more rows, a copy of a whole block of B costs as little as a walk does.
inline constexpr Index most_walking_rows = 96;

/// The same for a B that does not stay in a cache,
inline constexpr Index most_far_walking_rows = has_tall_tile ? 48 : most_walking_rows;

/// and where it would have to put its sums aside after each thin layer of B.
inline constexpr Index most_layered_rows = 48;

/// Whether it takes these sizes. With fewer columns, the panels at the edges would repeat too much. That matters less
/// under two tall strips, which mostly wait for B.
constexpr bool fits_walk(Index rows, Index columns) {
  const Index least_panels = has_tall_tile ? (rows <= 2 * tall_rows ? 4 : 6) : 8;
  return rows > few_rows && rows <= most_walking_rows && columns >= least_panels * walk_width;
}

/// Its lowest strip, which is half of the fewest rows that need two.
inline constexpr Index least_walking_strip = (walk_rows + 1) / 2;

/// No block of K in the `bands` variant is longer. A narrow panel this deep stays in the first-level cache.
inline constexpr Index most_band_depth = 192;

/// A walk's block of K. A wide panel this deep stays there too.
inline constexpr Index walk_depth = has_tall_tile ? 128 : most_band_depth;

/// The size of the fewest even blocks of at most `most` that cover `count`, as a multiple of `unit`, which divides
/// `most`.
constexpr Index even_block(Index count, Index most, Index unit) {
  return round_up(count <= most ? count : divide_up(count, divide_up(count, most)), unit);
}

/// The block of K for register tiles, and in packed weights.
constexpr Index tile_depth(Index depth) { return even_block(depth, geometry.depth, 16); }

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// What is decided once for a configured Gemm, and with it the order of every sum.
#pragma once

#include "oriel/cpu/gemm/outline.hpp"
#include "oriel/cpu/gemm/room.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class GemmVariant { packed, dots, small, wide, bands, deep, blocked };

inline constexpr SelectionTable gemm_table{
    rule(GemmVariant::packed, "packed", [](const GemmOutline& outline) { return outline.has_panels; }),
    rule(GemmVariant::dots, "dots", [](const GemmOutline& outline) { return outline.suits_dots(); }),
    rule(GemmVariant::small, "small", [](const GemmOutline& outline) { return outline.has_small_b(); }),
    rule(GemmVariant::wide, "few_rows", [](const GemmOutline& outline) { return outline.suits_sweeps(); }),
    rule(GemmVariant::bands, "bands",
         [](const GemmOutline& outline) {
           return outline.suits_walk() || (outline.rows <= outline.most_banded_rows() && outline.has_long_rows_of_b());
         }),
    rule(GemmVariant::deep, "deep", [](const GemmOutline& outline) { return outline.is_deep(); }),
    rule(GemmVariant::blocked, "blocked", otherwise),
};

/// Each block of K is summed from zero, and the blocks' sums are added in order. Nothing else that the loops decide,
/// for a window or a thread, changes a bit of the result.
struct GemmMethod {
  GemmVariant variant;
  bool transposed;
  Index depth_block;
  bool has_float_tiles;  ///< Whether register tiles multiply floats, in the blocks of `tile_depth`.
  bool is_plain;         ///< Whether it may take the short way of `take_plain_way`.
  bool is_narrow;        ///< Whether that is `PlainNarrow`, whose sums no other way gives.
  bool walks;            ///< Whether `PanelWalk` takes the boxes that fit it.
  bool walks_near;       ///< The same, but only on a core that has this trait.
  bool walks_widely;     ///< Likewise.
  bool is_shallow;       ///< Whether `ShallowProduct` does.

  /// Whether that is the faster way for a box of so many columns. A wider, larger B is worth a copy.
  [[nodiscard]] constexpr bool goes_plain(Index columns) const {
    return is_plain && (variant != GemmVariant::blocked || columns <= panel_width);
  }

  static constexpr GemmMethod of(const GemmOutline& outline) {
    const auto variant = static_cast<GemmVariant>(gemm_table(outline).id);
    Index depth_block = tile_depth(outline.depth);
    // B is read from memory, in a few long runs at a time.
    if (variant == GemmVariant::dots) {
      depth_block = even_block(outline.depth, stack_room.a / (outline.rows == 1 ? 1 : few_rows), 16);
    }
    if (variant == GemmVariant::bands) depth_block = even_block(outline.depth, outline.deepest_band(), 16);
    if (variant == GemmVariant::deep) depth_block = even_block(outline.depth, outline.block_of_deep(), 16);
    const bool has_float_tiles =
        outline.has_floats && (variant == GemmVariant::small || variant == GemmVariant::blocked);
    const bool has_near_dots =
        outline.has_floats && variant == GemmVariant::dots && outline.columns <= heap_room.b / outline.depth;
    const bool has_one_block = outline.depth > 0 && outline.depth <= depth_block;
    const bool has_large_tiles = variant == GemmVariant::bands || variant == GemmVariant::blocked;
    return {variant,
            outline.transposed,
            depth_block,
            has_float_tiles,
            has_one_block && (has_float_tiles || has_near_dots),
            outline.way == GemmWay::narrow,
            variant == GemmVariant::bands && outline.suits_walk(),
            has_large_tiles && depth_block <= most_band_depth && outline.suits_near_walk(),
            has_large_tiles && outline.suits_wide_walk(),
            variant != GemmVariant::dots && outline.is_shallow()};
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

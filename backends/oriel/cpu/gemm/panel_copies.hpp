// Copies of a Gemm's factors, as floats.
#pragma once

#include "oriel/cpu/gemm/geometry.hpp"
#include "oriel/cpu/mapper.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Copies a tile of any layout to floats.
template <class T>
void gather_floats(Tile to, Tile from, Index rows, Index columns) {
  if constexpr (std::same_as<T, float>) {
    copy_tile<4>(to, from, rows, columns);
  } else {
    const TensorLeaf<T> conversion;
    const Array<Tile, 2> tiles{{to, from}};
    Mapper::of<float>(conversion, nullptr)(tiles.data(), rows, columns);
  }
}

/// A panel that is as many vectors wide as it needs, and padded with zeros.
template <class T>
[[gnu::flatten]] void copy_last_panel(float* to, Tile from, Index depth, Index columns) {
  const Index pitch = round_up(columns, Floats::lanes);
  const Index whole = columns & -Floats::lanes;
  for (Index k = 0; k < depth && columns != 0; ++k, to += pitch, from.at += from.row_step) {
    const T* row = from.row<const T>(0);
    for (Index column = 0; column < whole; column += Floats::lanes) store(to + column, load(row + column));
    if (whole != columns) store(to + whole, load_first(row + whole, columns - whole));
  }
}

/// Copies `depth` rows of adjacent elements to panels of floats, one after another.
template <class T>
[[gnu::flatten]] void copy_to_panels(float* to, Tile from, Index depth, Index columns) {
  constexpr Index lanes = Floats::lanes;
  // A few rows at a time: each is a stream for the prefetcher, and together they fill whole lines of a panel.
  constexpr Index band = 8;
  const Index whole = columns / panel_width * panel_width;
  for (Index top = 0; top < depth; top += band) {
    const Index bottom = smaller_of(top + band, depth);
    for (Index column = 0; column < whole; column += panel_width) {
      for (Index k = top; k < bottom; ++k) {
#pragma GCC unroll 4
        for (Index i = 0; i < panel_width; i += lanes) {
          store(to + column * depth + k * panel_width + i, load(from.row<const T>(k) + column + i));
        }
      }
    }
  }
  copy_last_panel<T>(to + whole * depth, from.from(0, whole), depth, columns - whole);
}

/// The same for whole panels of floats whose columns are pixels of `Depth` channels, with no gaps.
template <Index Depth>
void unweave_to_panels(float* to, const Tile& from, Index columns) {
  for (Index column = 0; column < columns; column += panel_width) {
    const Tile panel = Tile::of(to + column * Depth, panel_width);
    Array<std::byte*, Depth> rows;
#pragma GCC unroll 4
    for (Index k = 0; k < Depth; ++k) rows[k] = panel.from(k, 0).at;
    deinterleave<4, Depth>(rows.data(), from.from(0, column).at, panel_width, [](const std::byte*, auto) {});
  }
}

/// The same for any whole panels of floats that are adjacent along K. A call of `copy_tile` for each panel would take
/// as long as a shallow one's copy.
[[gnu::flatten]] inline void transpose_to_panels(float* to, Tile from, Index depth, Index columns) {
  constexpr Index quad = 4;
  const Index pitch = from.column_step / 4;
  if (depth == 2 && pitch == 2) return unweave_to_panels<2>(to, from, columns);
  if (depth == 3 && pitch == 3) return unweave_to_panels<3>(to, from, columns);
  const auto* source = from.row<const float>(0);
  for (Index column = 0; column < columns; column += Floats::lanes, source += Floats::lanes * pitch) {
    float* const target = to + (column & -panel_width) * depth + (column & (panel_width - 1));
    if (depth < quad) {
      for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 16
        for (Index i = 0; i < Floats::lanes; ++i) target[k * panel_width + i] = source[i * pitch + k];
      }
      continue;
    }
    cover(depth, quad, [&](Index k) {
      isa::Register rows[quad];
#pragma GCC unroll 4
      for (Index i = 0; i < quad; ++i) rows[i] = isa::read_quads(source + i * pitch + k, quad * pitch);
      zip_all<1, quad, 2>(rows);
#pragma GCC unroll 4
      for (Index i = 0; i < quad; ++i) store(target + (k + i) * panel_width, Floats(rows[i]));
    });
  }
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Everything in a Gemm that depends on the element type of A or B, behind function pointers.
#pragma once

#include "oriel/cpu/gemm/dot_products.hpp"
#include "oriel/cpu/gemm/panel_copies.hpp"
#include "oriel/cpu/gemm/ragged_tile.hpp"
#include "oriel/cpu/gemm/register_tile.hpp"
#include "oriel/cpu/gemm/spare_columns.hpp"
#include "oriel/cpu/gemm/sweep.hpp"
#include "oriel/cpu/gemm/twin_tile.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A kernel for each number of rows, from 1.
template <Index Rows>
using KernelsByRows = Array<StripKernel*, Rows>;

/// A kernel of `PanelWalk` for each number of rows, from `least_walking_strip`.
using WalkingKernels = Array<StripKernel*, walk_rows + 1 - least_walking_strip>;

struct FactorType {
  Index size;
  void (*gather)(Tile to, Tile from, Index rows, Index columns);
  void (*copy_to_panels)(float* to, Tile from, Index depth, Index columns);
  KernelsByRows<geometry.rows> tiles;                     ///< On whole panels of this type.
  StripKernel* tall_tile;                                 ///< Or null.
  KernelsByRows<geometry.rows> ragged_tiles;              ///< Null unless it is `float`.
  Array<StripKernel*, most_spare_columns> spare_columns;  ///< The same. For each number of columns, from 1.
  KernelsByRows<twin_rows> twin_tiles;                    ///< The same.
  KernelsByRows<few_rows> sweeps;
  KernelsByRows<few_rows> dots;
  WalkingKernels copying_tiles;   ///< On one panel of this type.
  WalkingKernels fetching_tiles;  ///< On one of floats.
  /// On panels of floats: for half a vector, and then for each number of vectors.
  const KernelsByRows<geometry.rows>* float_tiles;

  [[nodiscard]] bool is_float() const { return size == 4; }

  /// For a part of a factor of `elements`.
  [[nodiscard]] bool needs_prefetches(const Tile& from, Index rows, Index elements) const {
    return from.row_step == size && rows * size >= 4 * cache_line && elements > 2 * distant_bytes / size &&
           this_core().loses_transposed;
  }

  /// `gather` for such a part. Where it needs them, it goes a few columns at a time, each group after a prefetch of the
  /// next.
  void gather_part(Tile to, Tile from, Index rows, Index columns, Index elements) const {
    if (!needs_prefetches(from, rows, elements)) return gather(to, from, rows, columns);
    constexpr Index group = 16;
    for (Index left = 0; left < columns; left += group) {
      for (Index column = left + group; column < left + 2 * group; ++column) {
        for (Index at = 0; at < rows * size; at += cache_line)
          prefetch<cache_line, 2>(from.at, column * from.column_step + at);
      }
      gather(to.from(0, left), from.from(0, left), rows, smaller_of(group, columns - left));
    }
  }

  [[nodiscard]] StripKernel* const* float_tiles_for(Index columns) const {
    return float_tiles[2 * columns <= Floats::lanes ? 0 : divide_up(columns, Floats::lanes)].data();
  }
};

template <Index Vectors, class T, TileStep Step = TileStep::vectors>
constexpr KernelsByRows<geometry.rows> tile_kernels() {
  return []<Index... Row>(std::integer_sequence<Index, Row...>) {
    return KernelsByRows<geometry.rows>{{RegisterTile<Row + 1, Vectors, T, Step>::multiply...}};
  }
  (std::make_integer_sequence<Index, geometry.rows>{});
}

template <class T, TileDuty Duty>
constexpr WalkingKernels walking_kernels() {
  return []<Index... Row>(std::integer_sequence<Index, Row...>) {
    return WalkingKernels{{RegisterTile<least_walking_strip + Row, walk_vectors, T>::template multiply_panel<Duty>...}};
  }
  (std::make_integer_sequence<Index, WalkingKernels::size()>{});
}

template <class T>
constexpr StripKernel* tall_kernel() {
  if constexpr (has_tall_tile) return RegisterTile<tall_rows, 3, T>::multiply_tall;
  return nullptr;
}

template <class T, template <Index> class Kernel, Index... Size>
constexpr Array<StripKernel*, sizeof...(Size)> only_for_floats(std::integer_sequence<Index, Size...> /*sizes*/) {
  if constexpr (std::same_as<T, float>) return {{Kernel<Size + 1>::multiply...}};
  return {};
}

template <Index... Vector>
inline constexpr Array<KernelsByRows<geometry.rows>, 1 + sizeof...(Vector)> float_tile_kernels{
    {tile_kernels<1, float, narrowest_step>(), tile_kernels<Vector + 1, float>()...}};

template <class T, Index... Row, Index... Vector>
constexpr FactorType describe_factor(std::integer_sequence<Index, Row...> /*rows*/,
                                     std::integer_sequence<Index, Vector...> /*vectors*/) {
  return {sizeof(T),
          gather_floats<T>,
          copy_to_panels<T>,
          tile_kernels<geometry.vectors, T>(),
          tall_kernel<T>(),
          only_for_floats<T, RaggedTile>(std::make_integer_sequence<Index, geometry.rows>{}),
          only_for_floats<T, SpareColumns>(std::make_integer_sequence<Index, most_spare_columns>{}),
          only_for_floats<T, TwinTile>(std::make_integer_sequence<Index, twin_rows>{}),
          {{Sweep<Row + 1, T>::multiply...}},
          {{DotProducts<Row + 1, T>::multiply...}},
          walking_kernels<T, TileDuty::copy>(),
          walking_kernels<float, TileDuty::next_panel>(),
          float_tile_kernels<Vector...>.data()};
}

template <class T>
inline constexpr FactorType factor_type = describe_factor<T>(std::make_integer_sequence<Index, few_rows>{},
                                                             std::make_integer_sequence<Index, geometry.vectors>{});

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

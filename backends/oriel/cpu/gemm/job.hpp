// One run of the gemm pattern, with its types erased.
#pragma once

#include "oriel/cpu/gemm/factor.hpp"
#include "oriel/cpu/gemm/method.hpp"
#include "oriel/cpu/gemm/pairs.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

struct Epilogue {
  Mapper mapper;
  Index tile_count;
  bool reads_product;
  const float* scale;  ///< Not null if the formula only scales the product into floats.

  /// What the kernels multiply their last sums by.
  [[nodiscard]] float factor() const { return scale != nullptr ? *scale : 1.0F; }

  /// What is then left to do, for `Product::deliver`.
  [[nodiscard]] const Epilogue* rest() const { return scale != nullptr ? nullptr : this; }
};

/// What is the same for all products of one run.
struct GemmJob {
  GemmMethod method;
  const FactorType* a_type;
  const FactorType* b_type;
  const Pairing* pairing;  ///< Or null.
  Index depth;
  Index packed_columns;
  Index bytes_of_b;  ///< In all batches and threads, which decides the cache that it comes from.
  Epilogue epilogue;
};

/// Whether `RaggedTile` should read this A of floats down its columns.
inline bool is_light_column_major(const Tile& a, Index rows, Index depth) {
  if (a.column_step <= 4 || (a.row_step != 4 && rows != 1)) return false;
  // So few columns are streams that the hardware follows, unless they overfill a set of the first-level cache.
  if (depth <= (a.column_step % (page_bytes / 4) == 0 ? 8 : 32)) return true;
  if (larger_of(rows, depth) <= most_column_major && rows * depth <= most_column_major) return true;
  return a.column_step % page_bytes != 0 && rows <= streamed_bytes / 4 / depth && this_core().follows_columns;
}

/// A matrix product, or a box of one.
struct Product {
  Index rows;
  Index columns;
  Tile a;
  Tile b;  ///< For packed weights, as if they were row-major.
  Index first_packed_column;
  Array<Tile, Mapper::max_tiles> tiles;  ///< The epilogue's.

  /// Whether the output's columns lie one after another, without gaps.
  [[nodiscard]] bool has_transposed_output() const { return rows > 1 && tiles[0].transposed().runs_on(rows); }

  /// Whether many strips would each fetch B again, because its rows share a few sets of the first-level cache. So
  /// do those of an attention head's values. Rows that nearly fill their pitch spread over all sets.
  [[nodiscard]] bool has_crowded_b(Index depth) const {
    return b.row_step % (page_bytes / 4) == 0 && 8 * columns <= magnitude(b.row_step) && depth > 16 &&
           rows > 2 * geometry.rows;
  }

  /// Takes the `sums` of a box, whose corner is at `top` and `left`, through the epilogue.
  void finish(const Epilogue& epilogue, const Tile& sums, Index top, Index left, Index down, Index across) const {
    Array<Tile, Mapper::max_tiles> box;
    box[0] = tiles[0].from(top, left);
    box[1] = sums;
    for (Index i = 2; i < epilogue.tile_count; ++i) box[i] = tiles[i].from(top, left);
    // Where the box has whole rows of a transposed output, only the sums then need a transposition.
    if (down == rows && has_transposed_output()) {
      for (Index i = 0; i < epilogue.tile_count; ++i) box[i] = box[i].transposed();
      std::swap(down, across);
    }
    epilogue.mapper(box.data(), down, across);
  }

  /// The same, but with a null `epilogue` the sums are already scaled, and only move to the output.
  void deliver(const Epilogue* epilogue, const Tile& sums, Index top, Index left, Index down, Index across) const {
    if (epilogue == nullptr) return copy_tile<4>(tiles[0].from(top, left), sums, down, across);
    finish(*epilogue, sums, top, left, down, across);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

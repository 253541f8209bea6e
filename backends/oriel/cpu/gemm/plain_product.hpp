// The short ways through a *plain* product: one of floats, with adjacent columns and one block of K, whose sums are
// only scaled. `BlockedProduct` gives the same bits, but its loops may take longer than a small product's arithmetic.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

class PlainProduct {
 public:
  static bool has_adjacent_columns(const Product& product) {
    return product.a.column_step == 4 &&
           (product.columns == 1 || (product.b.column_step == 4 && product.tiles[0].column_step == 4));
  }

  /// For products with the sizes and steps of `product`. `room` has a vector for each step of K.
  PlainProduct(const FactorType& floats, const Product& product, Index depth, float scale, float* room)
      : floats_(floats), product_(product), room_(room) {
    const Index odd = product.columns & (Floats::lanes - 1);
    const bool is_spare = are_spare_columns(product.rows, depth, odd);
    const bool is_half =
        narrowest_step == TileStep::half_vector && 2 * odd <= Floats::lanes && product.rows >= Floats::lanes;
    panels_end_ = product.columns & -panel_width;
    vectors_end_ = odd == 0 || is_spare || is_half ? product.columns - odd : panels_end_;
    spare_ = is_spare ? odd : 0;
    const Index rest = product.columns - vectors_end_ - spare_;
    ragged_ = rest > Floats::lanes ? rest : 0;
    padded_ = rest - ragged_;
    strip_.a_step = 1;
    strip_.a_pitch = product.a.row_step >> 2;
    strip_.depth = depth;
    strip_.earlier = nullptr;
    strip_.to_pitch = product.tiles[0].row_step >> 2;
    strip_.scale = scale;
    strip_.ahead = nullptr;
    strip_.ahead_bytes = 0;
    strip_.distant = false;
  }

  /// Whether `run` suits it, if B is small. Under few rows, wider tiles do better on several panels.
  [[nodiscard]] bool suits() const { return product_.columns <= panel_width || product_.rows > 2 * geometry.rows; }

  void run() {
    const Tile& b = product_.b;
    if (padded_ != 0 && std::exchange(copied_, b.at) != b.at)
      copy_last_panel<float>(room_, b.from(0, vectors_end_), strip_.depth, padded_);
    // A band of A stays in a cache for all its columns.
    constexpr Index band = 16 * geometry.rows;
    for (Index top = 0, bottom = 0; top < product_.rows; top = bottom) {
      bottom = product_.rows - top < 2 * band ? product_.rows : top + band;
      const auto multiply = [&](const Tile& part, Index left, Index columns, bool is_ragged) {
        if (columns != 0) multiply_strips(part, top, bottom, left, columns, is_ragged);
      };
      multiply({b.at, b.row_step, 4 * panel_width}, 0, panels_end_, false);
      multiply(b.from(0, panels_end_), panels_end_, vectors_end_ - panels_end_, false);
      multiply(b.from(0, vectors_end_), vectors_end_, ragged_, true);
      multiply(Tile::of(room_, Floats::lanes), vectors_end_, padded_, false);
      if (spare_ != 0) multiply_spare_columns(top, bottom);
    }
  }

  /// How many of the last columns `SpareColumns` takes.
  [[nodiscard]] Index spare_columns() const { return spare_; }

  void multiply_spare_columns(Index top, Index bottom) {
    strip_.b = product_.b.from(0, vectors_end_);
    strip_.rows = bottom - top;
    move_to(top, vectors_end_);
    floats_.spare_columns[spare_ - 1](strip_);
  }

 private:
  void move_to(Index row, Index column) {
    strip_.a = product_.a.row<const float>(row);
    strip_.to = product_.tiles[0].row<float>(row) + column;
  }

  void multiply_strips(const Tile& b, Index top, Index bottom, Index left, Index columns, bool is_ragged) {
    StripKernel* const* kernels =
        is_ragged ? floats_.ragged_tiles.data() : floats_.float_tiles_for(smaller_of(columns, panel_width));
    strip_.b = b;
    strip_.columns = columns;
    for (Index row = top; row < bottom; row += strip_.rows) {
      const Index height = strip_.take_rows(bottom - row, geometry.rows, /*joins=*/!is_ragged);
      move_to(row, left);
      kernels[height - 1](strip_);
    }
  }

  const FactorType& floats_;
  const Product& product_;
  Index panels_end_;                   // The columns start with whole panels,
  Index vectors_end_;                  // and whole vectors, which are read where they lie.
  Index spare_;                        // The rest are so many spare ones,
  Index ragged_;                       // or so many for `RaggedTile`,
  Index padded_;                       // or so many that are copied and padded to a vector,
  float* room_;                        // here.
  const std::byte* copied_ = nullptr;  // The B that is there.
  Strip strip_;                        // Clearing it would show in a small product's time.
};

/// For a product that has only spare columns, and would be plain but for its epilogue. `room` has `stack_room.total()`
/// floats.
inline void multiply_narrow(const GemmJob& job, const Product& product, float* room) {
  constexpr Index band = 256;
  Product part;  // Clearing it would show in the time.
  part.columns = product.columns;
  part.b = product.b;
  part.tiles[0] = Tile::of(room, product.columns);
  for (Index top = 0; top < product.rows; top += part.rows) {
    part.rows = product.rows - top < 2 * band ? product.rows - top : band;
    part.a = product.a.from(top, 0);
    PlainProduct(*job.b_type, part, job.depth, 1.0F, nullptr).multiply_spare_columns(0, part.rows);
    product.finish(job.epilogue, part.tiles[0], top, 0, part.rows, part.columns);
  }
}

/// Computes a problem of floats with a small B on this thread, if it is one plain product. Otherwise it returns false.
[[gnu::noinline]] inline bool multiply_one_plain(const FactorType& floats, const GemmProblem& problem,
                                                 const Bindings& bindings) {
  const Space& space = problem.space;
  if (space.rank != 3 || space.extents[0] != 1) return false;
  const auto matrix = [&](Index operand) {
    const Access& access = space.operands[operand];
    return Tile{bindings.addresses[operand].host() + 4 * access.origin, 4 * access.strides[1], 4 * access.strides[2]};
  };
  Product product;  // Clearing it would show in the time.
  product.rows = space.extents[1];
  product.columns = space.extents[2];
  product.tiles[0] = matrix(GemmProblem::output);
  product.a = matrix(GemmProblem::a);
  product.a.column_step = 4 * problem.a_depth_stride;
  product.b = matrix(GemmProblem::b);
  product.b.row_step = 4 * problem.b_depth_stride;
  alignas(cache_line) Array<float, geometry.depth * Floats::lanes> room;
  PlainProduct plain(floats, product, problem.depth, *bindings.scalars, room.data());
  if (!PlainProduct::has_adjacent_columns(product) || !plain.suits()) return false;
  plain.run();
  return true;
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

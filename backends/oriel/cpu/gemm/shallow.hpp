// One thread's product of floats with at most four steps of K, such as an outer product or a colour matrix on planes.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The stores take the time, and are fastest along a single row and within cache lines. A block of B stays in the
/// first-level cache for all rows. It gives the bits of `BlockedProduct`.
class ShallowProduct {
 public:
  /// A window may have other sizes and steps than the product that chose the method.
  static bool takes(const GemmJob& job, const Product& product) {
    return job.method.is_shallow && job.epilogue.scale != nullptr && product.tiles[0].column_step == 4 &&
           product.columns >= Floats::lanes && (!is_late_zen(core_kind()) || repays_its_loads(job, product));
  }

  /// For products with the sizes and steps of `product`. `room` has `stack_room.total()` floats.
  ShallowProduct(const GemmJob& job, const Product& product, float* room) : job_(job), product_(product), room_(room) {}

  void run() const {
    constexpr Array<Kernel*, most_shallow_depth> kernels{{multiply<1>, multiply<2>, multiply<3>, multiply<4>}};
    const Index blocks = divide_up(product_.columns, block_floats / job_.depth);
    const Lead lead = Lead::of_stored(traffic_for(4 * product_.rows * product_.columns, nullptr));
    for (Index block = 1, left = 0; block <= blocks; ++block) {
      const Index right = boundary(product_.columns, 1, block, blocks);
      Tile b = product_.b.from(0, left);
      if (b.column_step != 4) {
        const Tile copy = Tile::of(room_, right - left);
        copy_tile<4>(copy, std::exchange(b, copy), job_.depth, right - left);
      }
      kernels[job_.depth - 1](product_.tiles[0].from(0, left), product_.a, b, product_.rows, right - left,
                              *job_.epilogue.scale, lead);
      left = right;
    }
  }

 private:
  using Kernel = void(Tile out, Tile a, Tile b, Index rows, Index columns, float scale, Lead lead);

  static constexpr Index block_floats = 5120;
  static_assert(block_floats <= stack_room.total());

  /// Zen 5 stores so fast that reading B again for each row takes the time, above all across cache lines.
  static bool repays_its_loads(const GemmJob& job, const Product& product) {
    const Tile& out = product.tiles[0];
    const Index offsets = bytes_between(product.b.at, out.at) | product.b.row_step | out.row_step;
    const bool straddles = offsets % Floats::vector_bytes != 0;
    if (Floats::lanes < 16) return Floats::lanes < 8 || job.depth <= 2 || !straddles;
    if (job.depth == 1) return product.columns >= 128;
    return !straddles && job.depth < most_shallow_depth && product.columns >= (job.depth == 2 ? 256 : 2048);
  }

  /// The first and the last vector of a row overlap the aligned ones between them.
  template <Index Depth>
  [[gnu::flatten]] static void multiply(Tile out, Tile a, Tile b, Index rows, Index columns, float scale, Lead lead) {
    constexpr Index lanes = Floats::lanes;
    for (Index row = 0; row < rows; ++row) {
      Array<Floats, Depth> factors;
#pragma GCC unroll 4
      for (Index k = 0; k < Depth; ++k) factors[k] = *a.from(row, k).row<const float>(0);
      auto* const to = out.row<float>(row);
      const auto fill = [&](Index column) {
        Floats sum = 0.0F;
#pragma GCC unroll 4
        for (Index k = 0; k < Depth; ++k) sum = Floats::fma(factors[k], load(b.row<const float>(k) + column), sum);
        store(to + column, scale * sum);
      };
      fill(0);
      Index column = bytes_to_boundary(to + 1, Floats::vector_bytes) / 4 + 1;
#pragma GCC unroll 1
      for (; column + 2 * lanes <= columns; column += 2 * lanes) {
        fill(column);
        fill(column + lanes);
        if (lead) lead.fetch<2 * Floats::vector_bytes>(to + column);
      }
      if (column + lanes < columns) fill(column);
      fill(columns - lanes);
    }
  }

  const GemmJob& job_;
  const Product& product_;
  float* room_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

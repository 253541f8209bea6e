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
    if (!job.method.is_shallow || job.epilogue.scale == nullptr || product.tiles[0].column_step != 4) return false;
    if (streams(job, product)) return true;
    // Main memory takes the ordinary stores of several rows at once faster.
    return product.columns >= Floats::lanes && product.rows + job.depth <= 2 * streamed_bytes / 4 / product.columns &&
           (!this_core().stores_quickly || repays_its_loads(job, product));
  }

  /// For products with the sizes and steps of `product`. `room` has `stack_room.total()` floats.
  ShallowProduct(const GemmJob& job, const Product& product, float* room) : job_(job), product_(product), room_(room) {}

  void run() const {
    if (streams(job_, product_)) return run_streaming();
    constexpr Array<Kernel*, most_shallow_depth> kernels{{multiply<1>, multiply<2>, multiply<3>, multiply<4>}};
    const Index blocks = divide_up(product_.columns, block_floats / job_.depth & -Floats::lanes);
    const Lead lead = Lead::of_stored(traffic_for(4 * product_.rows * product_.columns, nullptr));
    for (Index block = 1, left = 0; block <= blocks; ++block) {
      const Index right = boundary(product_.columns, Floats::lanes, block, blocks);
      kernels[job_.depth - 1](product_.tiles[0].from(0, left), product_.a, block_of_b(left, right), product_.rows,
                              right - left, *job_.epilogue.scale, lead);
      left = right;
    }
  }

 private:
  using Kernel = void(Tile out, Tile a, Tile b, Index rows, Index columns, float scale, Lead lead);

  static constexpr Index block_floats = 5120;
  static constexpr Index streamed_block = 512;
  static_assert(larger_of(block_floats, most_shallow_depth*(streamed_block + cache_line / 4)) <= stack_room.total());

  /// Whether the operands overflow every cache, and the output has several long rows that start alike in a cache line.
  static bool streams(const GemmJob& job, const Product& product) {
    const Tile& out = product.tiles[0];
    return product.rows > 2 && out.row_step % cache_line == 0 && pays_to_stream(out.at, 4 * product.columns) &&
           product.rows + job.depth > remote_bytes / 4 / product.columns &&
           traffic_for(remote_bytes, nullptr) == Traffic::streamed;
  }

  /// Its columns are adjacent.
  [[nodiscard]] Tile block_of_b(Index left, Index right) const {
    const Tile b = product_.b.from(0, left);
    if (b.column_step == 4) return b;
    const Tile copy = Tile::of(room_, right - left);
    copy_tile<4>(copy, b, job_.depth, right - left);
    return copy;
  }

  /// Blocks end with the output's cache lines. They are short, so that B is read while the rows before are written.
  [[gnu::noinline]] void run_streaming() const {
    const Index head = bytes_to_boundary(product_.tiles[0].at, cache_line) / 4;
    for (Index left = 0, right = head; left < product_.columns; left = right) {
      right = smaller_of(right + streamed_block, product_.columns);
      stream_rows(product_.tiles[0].from(0, left), block_of_b(left, right), right - left);
    }
    stream_fence();
  }

  /// Memory takes the time, so one loop serves every depth.
  [[gnu::flatten]] void stream_rows(const Tile out, const Tile b, Index columns) const {
    const Index depth = job_.depth;
    const float scale = *job_.epilogue.scale;
    for (Index row = 0; row < product_.rows; ++row) {
      const Tile a = product_.a.from(row, 0);
      const auto compute = [&](Index at, auto read) __attribute__((flatten)) {
        using V = decltype(read(&scale));
        V sum = 0.0F;
#pragma GCC unroll 4
        for (Index k = 0; k < most_shallow_depth; ++k) {
          if (k < depth) sum = V::fma(*a.from(0, k).row<const float>(0), read(b.row<const float>(k) + at), sum);
        }
        return V(scale) * sum;
      };
      produce<4>(out.row<float>(row), columns, Traffic::streamed, compute, [](Index /*at*/, bool /*cached*/) {});
    }
  }

  /// Zen 5 stores so fast that reading B again for each row takes the time, above all across cache lines.
  static bool repays_its_loads(const GemmJob& job, const Product& product) {
    const Tile& out = product.tiles[0];
    // A copy of B starts at a cache line.
    const Tile b = product.b.column_step == 4 ? product.b : Tile{};
    const bool straddles = (bytes_between(b.at, out.at) | b.row_step | out.row_step) % Floats::vector_bytes != 0;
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

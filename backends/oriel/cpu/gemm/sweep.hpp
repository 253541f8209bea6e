// A Gemm's innermost loop for a few rows of A and a B with long rows, which is bound by reading B.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Gives the bits of a `RegisterTile`, for whole panels of a B that is read where it lies. It walks a few rows of B
/// side by side, a cache line at a time, which is the pattern that the hardware prefetches best.
template <Index Rows, class T>
class Sweep {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    alignas(cache_line) Array<float, Rows * width> sums;
    for (Index left = 0; left < strip.columns; left += width) {
      const Index columns = smaller_of(width, strip.columns - left);
      for (Index at = 0; at < Rows * columns; at += lanes) store(sums.data() + at, 0.0F);
      Index k = 0;
      for (; k + depth <= strip.depth; k += depth) add_rows<depth>(sums.data(), strip, k, left, columns);
      for (; k < strip.depth; ++k) add_rows<1>(sums.data(), strip, k, left, columns);
      for (Index column = 0; column < columns; column += vectors * lanes) {
        Sums done = sums_at(sums.data(), column);
        finish_sums<Rows, vectors>(strip, 0, left + column, done);
      }
    }
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index depth = 8;
  static constexpr Index width = Rows <= 2 ? 4096 : 2048;
  static constexpr Index vectors = smaller_of(cache_line / Floats::vector_bytes, Rows <= 2 ? geometry.vectors : 2);
  static_assert(panel_width % (vectors * lanes) == 0, "a step must not reach past the last panel");
  using Sums = Array<Floats, Rows * vectors>;

  /// The sums of one step along the rows lie together.
  static Sums sums_at(const float* sums, Index column) {
    Sums found;
#pragma GCC unroll 8
    for (Index i = 0; i < Rows * vectors; ++i) found[i] = load(sums + Rows * column + i * lanes);
    return found;
  }

  /// Adds the products of `Depth` rows of B, from row `k`.
  template <Index Depth>
  static void add_rows(float* sums, const Strip& strip, Index k, Index left, Index columns) {
    Array<Floats, Rows * Depth> factors;
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Depth; ++i) factors[i] = strip.a[i / Depth * strip.a_pitch + k + i % Depth];
    const Tile b = strip.b;
    for (Index column = 0; column < columns; column += vectors * lanes) {
      // Keeps g++ from merging two calls' loops into one that walks twice as many rows.
      asm volatile("");
      Sums step = sums_at(sums, column);
#pragma GCC unroll 8
      for (Index down = 0; down < Depth; ++down) {
        Array<Floats, vectors> across;
#pragma GCC unroll 4
        for (Index i = 0; i < vectors; ++i)
          across[i] = in_register<(Rows > 1)>(load(b.row<const T>(k + down) + left + column + i * lanes));
#pragma GCC unroll 4
        for (Index row = 0; row < Rows; ++row) {
          const Floats factor = in_register<(Rows > 2 && vectors > 1)>(factors[row * Depth + down]);
#pragma GCC unroll 4
          for (Index i = 0; i < vectors; ++i)
            step[row * vectors + i] = Floats::fma(factor, across[i], step[row * vectors + i]);
        }
      }
#pragma GCC unroll 8
      for (Index i = 0; i < Rows * vectors; ++i) store(sums + Rows * column + i * lanes, step[i]);
    }
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

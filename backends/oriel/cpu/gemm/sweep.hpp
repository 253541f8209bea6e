// A Gemm's innermost loop for a few rows of A and a B with long rows, which is bound by reading B.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Gives the bits of a `RegisterTile`, for any columns of a B that is read where it lies. It walks a few rows of B
/// side by side, a cache line at a time, which is the pattern that the hardware prefetches best.
template <Index Rows, class T>
class Sweep {
 public:
  static void multiply(const Strip& strip) { strip.b_is_remote ? sweep<is_busy>(strip) : sweep<false>(strip); }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index depth = 8;
  static constexpr Index width = Rows <= 2 ? 4096 : 2048;
  static constexpr Index vectors = smaller_of(cache_line / Floats::vector_bytes, Rows <= 2 ? geometry.vectors : 2);
  static constexpr bool has_runs = Rows == 1 && lanes == 16 && std::same_as<T, float>;

  /// With so much arithmetic for each line of B, the core looks too little ahead to keep main memory busy.
  static constexpr bool is_busy = Rows > 1 || sizeof(T) < 4;

  /// A test for the prefetches would cost a near B a tenth.
  template <bool Fetches>
  [[gnu::flatten, gnu::noinline]] static void sweep(const Strip& strip) {
    alignas(cache_line) Array<float, Rows * width> sums;
    const bool in_runs = has_runs && !strip.distant && this_core().wants_long_runs;
    for (Index left = 0; left < strip.columns; left += width) {
      const Index columns = smaller_of(width, strip.columns - left);
      for (Index at = 0; at < Rows * round_up(columns, lanes); at += lanes) store(sums.data() + at, 0.0F);
      const Lookout lookout(strip, columns);
      Index k = 0;
      for (; k + depth <= strip.depth; k += depth)
        add_rows<depth>(sums.data(), strip, k, left, columns, in_runs, Fetches ? &lookout : nullptr);
      for (; k < strip.depth; ++k) add_rows<1>(sums.data(), strip, k, left, columns);
      for (Index column = 0; column < columns; column += lanes) {
        auto done = sums_at<1>(sums.data() + Rows * column);
        finish_sums<Rows, 1>(strip, 0, left + column, done);
      }
    }
  }

  /// The sums of all rows lie together for each vector of columns.
  template <Index Vectors>
  static Array<Floats, Rows * Vectors> sums_at(const float* sums) {
    Array<Floats, Rows * Vectors> found;
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * Vectors; ++i) found[i] = load(sums + i * lanes);
    return found;
  }

  /// Adds the products of `count` rows of B, from row `k`, for the vector at `column`. That may be a partial one.
  static void add_to_vector(float* sums, const Strip& strip, Index k, Index count, Index column) {
    auto step = sums_at<1>(sums);
    const Index filled = strip.columns - column;
#pragma GCC unroll 1
    for (const Index end = k + count; k != end; ++k) {
      const Floats across = load_up_to(strip.b.row<const T>(k) + column, filled);
#pragma GCC unroll 4
      for (Index row = 0; row < Rows; ++row)
        step[row] = Floats::fma(strip.a[row * strip.a_pitch + k], across, step[row]);
    }
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) store(sums + row * lanes, step[row]);
  }

  /// Zen 5 reads its second-level cache nearly twice as fast in long runs that are prefetched closely. A loop over the
  /// rows would set its own prefetcher to work against that.
  template <Index Vectors>
  static void add_runs(float* sums, const Array<Floats, depth>& factors, const Tile& b) {
    auto step = sums_at<Vectors>(sums);
#pragma GCC unroll 8
    for (Index down = 0; down < depth; ++down) {
#pragma GCC unroll 16
      for (Index i = 0; i < Vectors; ++i) {
        const float* from = b.row<const float>(down) + i * lanes;
        prefetch<cache_line>(from, 2 * cache_line);
        add_product(step[i], factors[down], load(from));
      }
    }
#pragma GCC unroll 16
    for (Index i = 0; i < Vectors; ++i) store(sums + i * lanes, step[i]);
  }

  /// How far to prefetch ahead in each of the rows that are read together. Past their end it goes on with later ones.
  class Lookout {
   public:
    Lookout(const Strip& strip, Index columns)
        : turn_(depth * strip.b.row_step - columns * size), last_(columns - lead / size), has_gaps_(strip.b_has_gaps) {
      for (; last_ <= 0; last_ += columns) near_ += turn_;
    }

    void fetch(const Tile& b, Index column) const {
      const Index ahead = column < last_ ? near_ : near_ + turn_;
#pragma GCC unroll 8
      for (Index down = 0; down < depth; ++down) fetch_line_of_b(b.row<const T>(down) + column, ahead, has_gaps_);
    }

   private:
    static constexpr Index lead = 1024;
    static constexpr Index size = sizeof(T);

    Index turn_;         // What going on with the next rows adds.
    Index near_ = lead;  // The distance for the columns before
    Index last_;         // this one.
    bool has_gaps_;
  };

  /// As `add_to_vector`, for `Depth` rows of B and all `columns` from `left`.
  template <Index Depth>
  static void add_rows(float* sums, const Strip& strip, Index k, Index left, Index columns,
                       [[maybe_unused]] bool in_runs = false, const Lookout* lookout = nullptr) {
    const Index whole = columns & -(vectors * lanes);
    // The last columns go first, so that the others hide their latency.
    for (Index column = whole; column < columns; column += lanes)
      add_to_vector(sums + Rows * column, strip, k, Depth, left + column);
    Array<Floats, Rows * Depth> factors;
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Depth; ++i) factors[i] = strip.a[i / Depth * strip.a_pitch + k + i % Depth];
    const Tile b = strip.b;
    Index column = 0;
    if constexpr (has_runs && Depth == depth) {
      for (; in_runs && column + 16 * lanes <= whole; column += 16 * lanes)
        add_runs<16>(sums + column, factors, b.from(k, left + column));
      for (; in_runs && column + 8 * lanes <= whole; column += 8 * lanes)
        add_runs<8>(sums + column, factors, b.from(k, left + column));
    }
    for (; column < whole; column += vectors * lanes) {
      // Keeps g++ from merging two calls' loops into one that walks twice as many rows.
      asm volatile("");
      auto step = sums_at<vectors>(sums + Rows * column);
      if (lookout != nullptr) lookout->fetch(b.from(k, left), column);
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
            step[i * Rows + row] = Floats::fma(factor, across[i], step[i * Rows + row]);
        }
      }
#pragma GCC unroll 8
      for (Index i = 0; i < Rows * vectors; ++i) store(sums + Rows * column + i * lanes, step[i]);
    }
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

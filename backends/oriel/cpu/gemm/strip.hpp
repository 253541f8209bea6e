// What a Gemm's innermost loops share. Each multiplies a strip, a few rows of A, by a block of B.
#pragma once

#include "oriel/cpu/gemm/geometry.hpp"
#include "oriel/cpu/map_loop.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// `to = scale * (earlier + a b)`. The rows of `earlier` are padded to whole vectors.
struct Strip {
  const float* a;
  Index a_pitch;
  Index a_step;  ///< Along K. Only `RaggedTile`, `TwinTile` and `SpareColumns` take another than 1.
  Tile b;        ///< For register tiles, its columns are whole panels, within which elements are adjacent.
  Index rows;    ///< The kernel's own number. A register tile of `geometry.rows` also takes any multiple of it.
  Index depth;
  Index columns;
  const float* earlier;  ///< The sums over the earlier blocks of K, or null.
  Index earlier_pitch;
  float* to;
  Index to_pitch;
  Index to_step;  ///< Between columns. Only `DotProducts` reads it: the others take it for 1.
  float scale;
  const std::byte* ahead;  ///< Memory that a tile of whole panels prefetches as it goes,
  Index ahead_bytes;       ///< how much of it at each turn: whole cache lines, or none,
  Index ahead_step;        ///< and how far it then moves on.
  Index ahead_gap;         ///< See `TileDuty::next_panel`.
  float* copy;             ///< See `TileDuty::copy`.
  const float* begun;      ///< Null, or sums that a tile with one of those duties starts from. They lie as `earlier`.
  Index sharers;           ///< If not 0, so many strips of dot products prefetch the block at `ahead` between them,
  Index place;             ///< and this is the strip's number among those.
  Index a_stagger;         ///< With `a_is_far`: 0, or half the depth if each half prefetches the other's columns.
  bool distant;            ///< Whether the sums and, unless they are short, A are far. For dots and sweeps, B is.
  bool spreads;            ///< Whether dot products take a distant B from a few places far apart, with no prefetches.
  bool b_is_remote;        ///< Whether a sweep's B comes from main memory.
  bool b_has_gaps;         ///< For a distant B: whether its runs fill at most half of their pitch.
  bool a_is_far;           ///< Whether to prefetch the rows of A that lie `far_rows_ahead`.

  /// Sets `rows` to the next of those that are `left`, and gives the height of their kernel, which is up to `most`.
  Index take_rows(Index left, Index most, bool joins) {
    // A strip of fewer rows leaves the multipliers waiting, so it is evened out with the one before it.
    const Index thin = smaller_of(divide_up(12, geometry.vectors), most);
    if (left < most + thin) return rows = left <= most ? left : (left + 1) / 2;
    const Index joined = left % geometry.rows == 0 ? left : (left - thin) / geometry.rows * geometry.rows;
    rows = joins ? joined : most;
    return most;
  }
};

using StripKernel = void(const Strip&);

/// How far ahead a tile prefetches an A in main memory. The hardware loses its way among the rows that are read
/// together.
inline constexpr Index far_rows_ahead = 24;

/// The same in bytes, for rows that follow each other.
constexpr Index lead_in_a(Index pitch) { return larger_of(4 * pitch * far_rows_ahead, page_bytes); }

/// Prefetches that far ahead of some such `rows`.
[[gnu::always_inline]] inline void fetch_run_of_a(const float* first, Index pitch, Index rows) {
#pragma GCC unroll 1
  for (Index at = 0; at < 4 * rows * pitch; at += cache_line) prefetch<cache_line, 2>(first, lead_in_a(pitch) + at);
}

/// Prefetches a line of B. Runs with wide gaps between them may share a few sets of the first-level cache, which then
/// limit the lines that are on their way.
[[gnu::always_inline]] inline void fetch_line_of_b(const void* place, Index distance, bool has_gaps) {
  has_gaps ? prefetch<cache_line, 2>(place, distance) : prefetch<cache_line>(place, distance);
}

/// Where vector `i` of a tile lies, for each `i` in turn: `row` moves down the tile as they go. Unless that is hidden
/// from it, g++ works out every address first, and spills them.
template <Index Vectors, class Float>
[[gnu::always_inline]] inline Float* place_of(Index i, Float*& row, Index pitch) {
  if (i != 0 && i % Vectors == 0) {
    row += pitch;
    asm("" : "+r"(row));
  }
  return row + i % Vectors * Floats::lanes;
}

/// Stores the sums of `Rows` rows from `top` by `Vectors` vectors, of which only the last may reach past the strip.
template <Index Rows, Index Vectors>
[[gnu::always_inline]] inline void finish_sums(const Strip& strip, Index top, Index column,
                                               Array<Floats, Rows * Vectors>& sums) {
  constexpr Index lanes = Floats::lanes;
  if (strip.earlier != nullptr) {
    const Index pitch = strip.earlier_pitch;
    const float* earlier = strip.earlier + top * pitch + column;
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) sums[i] = sums[i] + load(place_of<Vectors>(i, earlier, pitch));
  }
  if (strip.scale != 1) {
    const Floats scale = strip.scale;
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) sums[i] = scale * sums[i];
  }
  const Index pitch = strip.to_pitch;
  const Index in_last = strip.columns - column - (Vectors - 1) * lanes;
  float* to = strip.to + top * pitch + column;
  if (in_last >= lanes) [[likely]] {
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) store(place_of<Vectors>(i, to, pitch), sums[i]);
    return;
  }
#pragma GCC unroll 32
  for (Index i = 0; i < Rows * Vectors; ++i) {
    store_up_to(place_of<Vectors>(i, to, pitch), sums[i], (i + 1) % Vectors != 0 ? lanes : in_last);
    // Intel's cores merge stores to one cache line only if those come in a row, and g++ would reorder them.
    asm volatile("" ::: "memory");
  }
}

/// Adds in the sum's own register. Given a choice of x86's three forms, g++ moves and spills a tile's sums.
[[gnu::always_inline]] inline void add_product(Floats& sum, Floats a, Floats b) {
#ifdef __FMA__
  asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum.native) : "v"(a.native), "v"(b.native));
#else
  sum = Floats::fma(a, b, sum);
#ifdef __SSE2__
  // Without this, g++ works out a whole turn's products before it adds any, and spills them.
  asm volatile("" : "+v"(sum.native));
#endif
#endif
}

/// For a factor that only one vector takes. With a broadcast of its own, each multiply-add would be a third slower.
[[gnu::always_inline]] inline void add_multiple(Floats& sum, const float& factor, Floats b) {
#ifdef ORIEL_SIMD_AVX512
  asm volatile("vfmadd231ps {%2%{1to16%}, %1, %0|%0, %1, %2%{1to16%}}" : "+v"(sum.native) : "v"(b.native), "m"(factor));
#else
  add_product(sum, factor, b);
#endif
}

/// On x86, g++ would load a vector again for each of the products that it is `Shared` by.
template <bool Shared = true>
[[gnu::always_inline]] inline Floats in_register(Floats value) {
#ifdef __SSE2__
  if constexpr (Shared) return Floats(hidden(value.native));
#endif
  return value;
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

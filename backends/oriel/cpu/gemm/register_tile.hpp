// A Gemm's usual innermost loop.
#pragma once

#include "oriel/cpu/gemm/tile_duties.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// What a register tile reads of B at each k.
enum class TileStep : std::uint8_t {
  vectors,
  half_vector,
  pairs  ///< Whole vectors too, but the floats of both factors are pairs: see pairs.hpp.
};

/// For a tile of at most half a vector's columns.
inline constexpr TileStep narrowest_step = Floats::lanes == 16 ? TileStep::half_vector : TileStep::vectors;

/// Sums `Rows` rows by `Vectors` vectors in registers, one k after another.
template <Index Rows, Index Vectors, class T, TileStep Step = TileStep::vectors>
class RegisterTile {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    if constexpr (Vectors == geometry.vectors && Step == TileStep::vectors && panels_side_by_side(Rows) > 1) {
      constexpr Index side_by_side = panels_side_by_side(Rows);
      const Index panels = strip.columns / (side_by_side * panel_width) * side_by_side;
      RegisterTile<Rows, side_by_side * Vectors, T>::multiply_rows(strip, 0, 0, panels * panel_width);
      return multiply_rows(strip, 0, panels * panel_width, strip.columns);
    }
    Index top = 0;
    // A strip of one vector has too few sums to keep the multipliers busy. But two would overfill a set of the
    // first-level cache if their rows are whole pages apart.
    const bool is_crowded = Vectors == 1 && strip.a_pitch % (page_bytes / 4) == 0;
    if constexpr (Rows == geometry.rows && Step != TileStep::pairs && std::same_as<T, float>) {
      if (strip.a_is_far && strip.rows > Rows) [[unlikely]] {
        using Filled = RegisterTile<(Vectors == 1 ? 2 : 1) * Rows, Vectors, T, Step>;
        top = is_crowded ? multiply_far_rows(strip) : Filled::multiply_far_rows(strip);
        if (top == strip.rows) return;
      } else if constexpr (Vectors < geometry.vectors && Step == TileStep::vectors) {
        if (strip.rows >= 2 * Rows && is_bare(strip) && !is_crowded)
          top = RegisterTile<bare_rows, Vectors, T>::multiply_bare_rows(strip);
        if (top == strip.rows) return;
      }
    }
    if constexpr (Rows == geometry.rows && Vectors == 1) {
      for (; !is_crowded && top + 2 * Rows <= strip.rows; top += 2 * Rows)
        RegisterTile<2 * Rows, 1, T, Step>::multiply_rows(strip, top, 0, strip.columns);
      if (top == strip.rows) return;
    }
    do {
      multiply_rows(strip, top, 0, strip.columns);
      top += Rows;
    } while (Rows == geometry.rows && top < strip.rows);
  }

  /// For one panel and one strip.
  template <TileDuty Duty>
  [[gnu::flatten]] static void multiply_panel(const Strip& strip) {
    multiply_rows<Duty>(strip, 0, 0, walk_width);
  }

  /// For `tall_rows`, and whole panels of a B that is read where it lies. Tiles of two vectors cover what those of
  /// three cannot.
  [[gnu::flatten]] static void multiply_tall(const Strip& strip) requires(Rows == tall_rows && Vectors == 3) {
    const Index vectors = strip.columns / Floats::lanes;
    const Index split = (vectors - 2 * (2 * vectors % 3)) * Floats::lanes;
    multiply_rows(strip, 0, 0, split);
    RegisterTile<Rows, 2, T>::multiply_rows(strip, 0, split, strip.columns);
  }

 private:
  template <Index, Index, class, TileStep>
  friend class RegisterTile;

  using Sums = Array<Floats, Rows * Vectors>;

  /// Nine sums keep the multipliers busy, and the hardware follows so few rows of a far A better than twelve.
  static constexpr Index bare_rows = Vectors > 1 ? Rows : (Rows == 6 ? 9 : 2 * Rows);
  static constexpr Index panels_each = divide_up(Vectors, geometry.vectors);
  static constexpr bool is_tall = Rows == tall_rows;
  static constexpr Index tile_bytes = Vectors * Index{stored_bytes<T>};

  /// A test inside the usual loop would slow that. Says how many rows its whole tiles took.
  [[gnu::flatten, gnu::noinline]] static Index multiply_far_rows(const Strip& strip) {
    Index top = 0;
    for (; top + Rows <= strip.rows; top += Rows) multiply_rows<TileDuty::far_a>(strip, top, 0, strip.columns);
    return top;
  }

  /// Whether a strip is one narrow tile wide, and asks for nothing but whole turns of sums.
  static bool is_bare(const Strip& strip) {
    return strip.columns <= Vectors * Floats::lanes && strip.depth % turn_depth == 0 && strip.earlier == nullptr &&
           !strip.distant;
  }

  /// For such a strip, whose tiles are so short that the tests for all else would take a tenth of their time.
  [[gnu::flatten, gnu::noinline]] static Index multiply_bare_rows(const Strip& given) {
    Strip strip = given;
    strip.depth &= -turn_depth;
    strip.earlier = nullptr;
    strip.distant = false;
    // What it leaves must be whole strips.
    constexpr Index unit = Rows % geometry.rows == 0 ? Rows : 2 * Rows;
    const Index rows = given.rows / unit * unit;
    for (Index top = 0; top < rows; top += Rows) {
      multiply_rows(strip, 0, 0, Vectors * Floats::lanes);
      strip.a += Rows * strip.a_pitch;
      strip.to += Rows * strip.to_pitch;
    }
    return rows;
  }

  /// For the turn at step `k` of the tile whose rows start at `first`.
  static void fetch_far_a(const float* first, Index k, Index stagger, Index pitch) {
    k += k < stagger ? stagger : -stagger;
    // Four turns use up a cache line of each row, so each takes a quarter of the rows.
    constexpr Index share = divide_up(Rows, 4);
    const Index top = far_rows_ahead + (k >> 2 & 3) * share;
#pragma GCC unroll 4
    for (Index row = 0; row < share; ++row) prefetch<cache_line, 2>(first + k, 4 * (top + row) * pitch);
  }

  template <TileDuty Duty = TileDuty::usual>
  [[gnu::flatten]] static void multiply_rows(const Strip& strip, Index top, Index left, Index right) {
    const Index panel_step = strip.b.column_step;
    const std::byte* panel = strip.b.at + (is_tall ? left * Index{sizeof(T)} : left / panel_width * panel_step);
    const Index tile_step = is_tall ? tile_bytes : panels_each * panel_step;
    const std::byte* ahead = strip.ahead;
    for (Index column = left; column < right; column += Vectors * Floats::lanes, panel += tile_step) {
      if (Rows == geometry.rows && Duty < TileDuty::next_panel && strip.distant) fetch_operands(strip, column);
      Sums sums;
#pragma GCC unroll 32
      for (Index i = 0; i < Rows * Vectors; ++i) sums[i] = 0.0F;
      PanelDuties<Duty> duties(strip);
      PanelDuties<Duty>::resume(strip, sums);
      const Index a_pitch = strip.a_pitch;
      const float* const first = strip.a + top * a_pitch;
      const float* a = first;
      const std::byte* b = panel;
      [[maybe_unused]] Index a_step = 4 * a_pitch;
      const Index b_step = strip.b.row_step;
      for (const float* end = a + (strip.depth & -turn_depth); a != end; a += turn_depth) {
#ifdef __aarch64__
        // NEON multiplies by any lane of a register, so one load of a row of A serves all four steps.
        Array<Floats, Rows> along;
#pragma GCC unroll 12
        for (Index row = 0; row < Rows; ++row) along[row] = Floats(vld1q_f32(a + row * a_pitch));
#pragma GCC unroll 4
        for (Index k = 0; k < turn_depth; ++k, b += b_step) {
          duties.fetch(k);
          duties.keep(step(sums, b, panel_step, [&](Index row) { return along[row].native[k]; }));
          // Keeps g++ from loading the next steps' B early, for which it would spill sums.
          asm volatile("");
        }
#else
        // Three rows share one base. Unless these are hidden from it, g++ keeps an offset for each row and step, mostly
        // on the stack.
        Array<const std::byte*, divide_up(Rows, 3)> bases;
#pragma GCC unroll 4
        for (Index row = 0; row < Rows; row += 3) bases[row / 3] = bytes_of(a + row * a_pitch);
#pragma GCC unroll 4
        for (Index k = 0; k < turn_depth; ++k, b += b_step) {
          asm volatile("" : "+r"(b));
          // The hardware cannot follow so many rows of B.
          if constexpr (is_tall && Duty == TileDuty::usual) prefetch<tile_bytes, 2>(b, 2 * tile_bytes);
          duties.fetch(k);
          duties.keep(step(sums, b, panel_step, [&](Index row) -> const float& {
            if (row % 3 == 0) asm volatile("" : "+r"(bases[row / 3]), "+r"(a_step));
            return static_cast<const float*>(static_cast<const void*>(bases[row / 3] + row % 3 * a_step))[k];
          }));
        }
#endif
        if constexpr (Duty == TileDuty::far_a) fetch_far_a(first, a - first, strip.a_stagger, a_pitch);
        // This comes last, since Skylake decodes slowly from a jump that crosses 32 bytes up to the next one taken.
        if (Duty == TileDuty::usual && Vectors >= geometry.vectors && strip.ahead_bytes != 0) [[unlikely]] {
#pragma GCC unroll 1
          for (Index at = 0; at != panels_each * strip.ahead_bytes; at += cache_line)
            prefetch<cache_line, 2>(ahead, at);
          ahead += panels_each * strip.ahead_step;
        }
      }
#pragma GCC unroll 1
      for (const float* end = first + strip.depth; a != end; ++a, b += b_step) {
        const float* down = a;
        duties.keep(
            step(sums, b, panel_step, [&](Index row) -> const float& { return *place_of<1>(row, down, a_pitch); }));
      }
      finish_sums<Rows, Vectors>(strip, top, column, sums);
    }
  }

  static const std::byte* bytes_of(const void* place) { return static_cast<const std::byte*>(place); }

  /// Prefetches what the tile at `column` will add to and store to, and as many columns of the next strip of A.
  /// With short sums that would come too late, so it prefetches for a later tile's stores.
  static void fetch_operands(const Strip& strip, Index column) {
    constexpr Index bytes = Vectors * Floats::vector_bytes;
    if (strip.depth < short_sum) {
      const float* to = strip.to + column;
#pragma GCC unroll 8
      for (Index row = 0; row < Rows; ++row) prefetch<bytes>(place_of<1>(row, to, strip.to_pitch), 2 * cache_line);
      return;
    }
#pragma GCC unroll 1
    for (Index row = 0; row < Rows; ++row) {
      prefetch<bytes, 2>(strip.to + row * strip.to_pitch + column);
      if (strip.earlier != nullptr) prefetch<bytes, 2>(strip.earlier + row * strip.earlier_pitch + column);
      if (column < strip.depth) prefetch<bytes, 2>(strip.a + column, 4 * (Rows + row) * strip.a_pitch);
    }
  }

  template <class ElementOfA>
  static auto step(Sums& sums, const std::byte* b, Index /*panel_step*/,
                   ElementOfA a) requires(Step == TileStep::half_vector) {
    using Half = Vector<float, Floats::vector_bytes / 2>;
    const auto across = read_unaligned<Half>(b);
#pragma GCC unroll 12
    for (Index row = 0; row < Rows; ++row) {
      asm volatile("vfmadd231ps {%2%{1to8%}, %1, %t0|%t0, %1, %2%{1to8%}}"
                   : "+v"(sums[row].native)
                   : "v"(across), "m"(a(row)));
    }
    return across;
  }

  /// Gives the row of B that it read.
  template <class ElementOfA>
  static auto step(Sums& sums, const std::byte* b, Index panel_step, ElementOfA a) {
    Array<Floats, Vectors> across;
#pragma GCC unroll 8
    for (Index i = 0; i < Vectors; ++i) {
      const void* panel = b + i / geometry.vectors * panel_step;
      across[i] = load(static_cast<const T*>(panel) + i % geometry.vectors * Floats::lanes);
    }
#pragma GCC unroll 12
    for (Index row = 0; row < Rows; ++row) {
      const float& element = a(row);
      [[maybe_unused]] const Floats factor = element;
#pragma GCC unroll 8
      for (Index i = 0; i < Vectors; ++i) {
        Floats& sum = sums[row * Vectors + i];
        if constexpr (Step == TileStep::pairs) {
          asm volatile("vdpbf16ps {%2, %1, %0|%0, %1, %2}"
                       : "+v"(sum.native)
                       : "v"(factor.native), "v"(across[i].native));
        } else if constexpr (Vectors == 1) {
          add_multiple(sum, element, across[i]);
        } else {
          add_product(sum, factor, across[i]);
        }
      }
    }
    return across;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

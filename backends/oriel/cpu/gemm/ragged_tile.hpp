// A Gemm's innermost loop for a B of any width that is not worth a copy.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// How many of the `rest` of the columns to take next, up to `most`, which is two or more vectors. It leaves none or a
/// whole vector, so that no part has to move back over sums that another has stored.
constexpr Index ragged_columns(Index rest, Index most) {
  return rest <= most ? rest : smaller_of(most, (rest - Floats::lanes) & -Floats::lanes);
}

/// Gives the bits of a `RegisterTile`, for any number of columns, which it reads where they lie. A vector that would
/// reach past the last column moves back over the one before it, and computes some sums again. A single one is masked.
template <Index Rows>
class RaggedTile {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    for (Index left = 0, columns = 0; left < strip.columns; left += columns) {
      columns = ragged_columns(strip.columns - left, most_vectors * lanes);
      multiply_columns<1>(strip, left, columns);
    }
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index most_vectors =
      larger_of(Rows == 1 ? 8 : (Rows == 2 ? 4 : (Rows <= 4 ? 3 : 2)), geometry.vectors);

  /// With the narrowest tile from `Vectors` up that holds them. A single row has only every other width.
  template <Index Vectors>
  static void multiply_columns(const Strip& strip, Index left, Index columns) {
    if constexpr (Vectors < most_vectors) {
      if (columns > Vectors * lanes)
        return multiply_columns<Vectors + (Rows == 1 && Vectors > 1 ? 2 : 1)>(strip, left, columns);
    }
    multiply_rows<Vectors>(strip, left, columns);
  }

  template <Index Vectors>
  static void multiply_rows(const Strip& strip, Index left, Index columns) {
    Array<Index, Vectors> starts;
#pragma GCC unroll 8
    for (Index i = 0; i < Vectors; ++i) starts[i] = left + (i == 0 ? 0 : smaller_of(i * lanes, columns - lanes));
    Index top = 0;
    do {
      if (Rows == geometry.rows && strip.a_is_far) [[unlikely]] {
        fetch_run_of_a(strip.a + top * strip.a_pitch, strip.a_pitch, Rows);
      }
      multiply_tile(strip, top, starts, Vectors == 1 ? columns : lanes);
      top += Rows;
    } while (Rows == geometry.rows && top < strip.rows);
  }

  /// `filled` lanes of each vector are columns.
  template <Index Vectors>
  static void multiply_tile(const Strip& strip, Index top, const Array<Index, Vectors>& starts, Index filled) {
    Array<Floats, Rows * Vectors> sums;
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) sums[i] = 0.0F;

    const Index a_pitch = strip.a_pitch;
    const Index a_step = strip.a_step;
    Tile b = strip.b;
    const float* a = strip.a + top * a_pitch;
#pragma GCC unroll 2
    for (const float* end = a + strip.depth * a_step; a != end; a += a_step, b.at += b.row_step) {
      asm volatile("" : "+r"(a), "+r"(b.at));
      Array<Floats, Vectors> across;
#pragma GCC unroll 8
      for (Index i = 0; i < Vectors; ++i) across[i] = load_up_to(b.row<const float>(0) + starts[i], filled);
#pragma GCC unroll 8
      for (Index row = 0; row < Rows; ++row) {
        if constexpr (Vectors == 1) {
          add_multiple(sums[row], a[row * a_pitch], across[0]);
        } else {
          const Floats factor = a[row * a_pitch];
#pragma GCC unroll 8
          for (Index i = 0; i < Vectors; ++i) add_product(sums[row * Vectors + i], factor, across[i]);
        }
      }
    }

    if (strip.earlier != nullptr) {
      const float* earlier = strip.earlier + top * strip.earlier_pitch;
#pragma GCC unroll 32
      for (Index i = 0; i < Rows * Vectors; ++i)
        sums[i] = sums[i] + load(earlier + i / Vectors * strip.earlier_pitch + starts[i % Vectors]);
    }
    const Floats scale = strip.scale;
    const Index pitch = strip.to_pitch;
    float* to = strip.to + top * pitch;
#pragma GCC unroll 32
    for (Index i = 0; i < Rows * Vectors; ++i) {
      place_of<Vectors>(i, to, pitch);
      store_up_to(to + starts[i % Vectors], scale * sums[i], filled);
    }
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

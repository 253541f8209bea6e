// A Gemm's innermost loop for the few columns after the last whole vector, where a register tile's lanes would idle.
#pragma once

#include <utility>

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Gives the bits of a `RegisterTile`, with vectors that run down the rows. It reads B where it lies, and a
/// column-major A too. A row-major one is transposed in registers, a turn's steps of K at a time. A strip has at least
/// a vector's rows and a turn's depth, and all blocks of K.
template <Index Columns>
class SpareColumns {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    Index done = 0;
    // Each sum waits for the step before it, so two vectors of rows take no longer than one.
    for (; strip.rows - done > lanes; done += 2 * lanes) multiply_rows<2>(strip, done);
    if (done < strip.rows) multiply_rows<1>(strip, done);
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static_assert(turn_depth == 4, "a turn is 16 bytes of each row");

  template <Index Vectors>
  using Sums = Array<Floats, Vectors * Columns>;

  template <Index Vectors>
  using Places = Array<const float*, Vectors>;

  template <Index Vectors>
  static void multiply_rows(const Strip& strip, Index first) {
    // The last vector moves back over the one before it.
    const auto top = [&](Index vector) { return smaller_of(first + vector * lanes, strip.rows - lanes); };
    const Index depth = strip.depth;
    const Index block = tile_depth(depth);
    Places<Vectors> a;
#pragma GCC unroll 2
    for (Index vector = 0; vector < Vectors; ++vector) a[vector] = strip.a + top(vector) * strip.a_pitch;
    if (strip.a_is_far) [[unlikely]] {
      fetch_run_of_a(a[0], strip.a_pitch, Vectors * lanes);
    }
    Tile b = strip.b;
    Sums<Vectors> totals{};
    for (Index rest = depth;;) {
      Sums<Vectors> sums = sum_block<Vectors>(a, strip.a_pitch, strip.a_step, b, smaller_of(block, rest));
      if (rest != depth) [[unlikely]] {
#pragma GCC unroll 8
        for (Index i = 0; i < Vectors * Columns; ++i) sums[i] = sums[i] + totals[i];
      }
      totals = sums;
      if ((rest -= block) <= 0) [[likely]] {
        break;
      }
    }
#pragma GCC unroll 2
    for (Index vector = 0; vector < Vectors; ++vector) finish(strip, top(vector), &totals[vector * Columns]);
  }

  /// Takes `left` steps. After a whole block, `a` and `b` are at the next.
  template <Index Vectors>
  static Sums<Vectors> sum_block(Places<Vectors>& a, Index pitch, Index a_step, Tile& b, Index left) {
    Sums<Vectors> sums;
#pragma GCC unroll 8
    for (Floats& sum : sums) sum = 0.0F;
    if (a_step != 1) {
      for (; left != 0; --left) {
        Array<Floats, Vectors> down;
#pragma GCC unroll 2
        for (Index vector = 0; vector < Vectors; ++vector)
          down[vector] = load(std::exchange(a[vector], a[vector] + a_step));
        add_step<Vectors>(sums, down, b);
      }
    }
    for (; left >= turn_depth; left -= turn_depth) add_turn<Vectors>(sums, a, pitch, b, 0);
    if (left != 0) add_turn<Vectors>(sums, a, pitch, b, turn_depth - left);
    return sums;
  }

  /// Takes a turn whose steps before `first` are done, and moves `a` and `b` past it.
  template <Index Vectors>
  static void add_turn(Sums<Vectors>& sums, Places<Vectors>& a, Index pitch, Tile& b, Index first) {
    Array<Array<Floats, Vectors>, turn_depth> steps;
#pragma GCC unroll 2
    for (Index vector = 0; vector < Vectors; ++vector) {
      const float* row = a[vector] - first;
      a[vector] = row + turn_depth;
      // Unless these are hidden from it, g++ keeps each row's address on the stack.
      asm("" : "+r"(row));
      isa::Register down[4];
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) down[i] = isa::read_quads(place_of<1>(i, row, pitch), 4 * pitch);
      zip_all<1, 4, 2>(down);
#pragma GCC unroll 4
      for (Index k = 0; k < turn_depth; ++k) steps[k][vector] = Floats(down[k]);
    }
#pragma GCC unroll 4
    for (Index k = 0; k < turn_depth; ++k) {
      if (k >= first) add_step<Vectors>(sums, steps[k], b);
    }
  }

  template <Index Vectors>
  static void add_step(Sums<Vectors>& sums, const Array<Floats, Vectors>& down, Tile& b) {
    asm("" : "+r"(b.at));
#pragma GCC unroll 8
    for (Index i = 0; i < Vectors * Columns; ++i)
      sums[i] = Floats::fma(down[i / Columns], b.row<const float>(0)[i % Columns], sums[i]);
    b.at += b.row_step;
  }

  static void finish(const Strip& strip, Index top, const Floats* sums) {
    isa::Register across[4];
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) across[i] = (strip.scale * sums[smaller_of(i, Columns - 1)]).native;
    if constexpr (Columns > 1) zip_all<1, 4, 2>(across);
    const auto* from = static_cast<const float*>(static_cast<const void*>(across));
    asm("" : "+r"(from) : "m"(across));
    const Index pitch = strip.to_pitch;
    float* to = strip.to + top * pitch;
#pragma GCC unroll 16
    for (Index row = 0; row < lanes; ++row)
      std::memcpy(place_of<1>(row, to, pitch), from + (Columns > 1 ? row % 4 * lanes + row / 4 * 4 : row), 4 * Columns);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

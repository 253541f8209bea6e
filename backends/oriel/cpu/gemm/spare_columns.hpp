// A Gemm's innermost loop for the few columns after the last whole vector, where a register tile's lanes would idle.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Gives the bits of a `RegisterTile`, with vectors that run down the rows. It reads B where it lies, and a
/// column-major A too. A row-major one is transposed in registers, a turn's steps of K at a time. A strip has at least
/// a vector's rows and a turn's depth, and all blocks of K.
template <Index Columns>
class SpareColumns {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    const Index depth = strip.depth;
    const Index block = tile_depth(depth);
    const Index pitch = strip.a_pitch;
    const Index a_step = strip.a_step;
    for (Index done = 0; done < strip.rows; done += lanes) {
      // The last vector moves back over the one before it.
      const Index top = smaller_of(done, strip.rows - lanes);
      const float* a = strip.a + top * pitch;
      if (strip.a_is_far) [[unlikely]] {
        fetch_run_of_a(a, pitch, lanes);
      }
      Tile b = strip.b;
      Sums totals{};
      for (Index rest = depth;;) {
        Sums sums = sum_block(a, pitch, a_step, b, smaller_of(block, rest));
        if (rest != depth) [[unlikely]] {
#pragma GCC unroll 4
          for (Index i = 0; i < Columns; ++i) sums[i] = sums[i] + totals[i];
        }
        totals = sums;
        if ((rest -= block) <= 0) [[likely]] {
          break;
        }
      }
      finish(strip, top, totals);
    }
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static_assert(turn_depth == 4, "a turn is 16 bytes of each row");
  using Sums = Array<Floats, Columns>;

  /// Takes `left` steps. After a whole block, `a` and `b` are at the next.
  static Sums sum_block(const float*& a, Index pitch, Index a_step, Tile& b, Index left) {
    Sums sums;
#pragma GCC unroll 4
    for (Index i = 0; i < Columns; ++i) sums[i] = 0.0F;
    if (a_step != 1) {
      for (; left != 0; --left, a += a_step) add_step(sums, load(a), b);
    }
    for (; left >= turn_depth; left -= turn_depth, a += turn_depth) add_turn(sums, a, pitch, b, 0);
    if (left != 0) add_turn(sums, a + left - turn_depth, pitch, b, turn_depth - left);
    return sums;
  }

  /// Takes the steps from `first` on, and moves `b` past them.
  static void add_turn(Sums& sums, const float* a, Index pitch, Tile& b, Index first) {
    // Unless these are hidden from it, g++ keeps each row's address on the stack.
    asm("" : "+r"(a));
    isa::Register down[4];
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) down[i] = isa::read_quads(place_of<1>(i, a, pitch), 4 * pitch);
    zip_all<1, 4, 2>(down);
#pragma GCC unroll 4
    for (Index k = 0; k < turn_depth; ++k) {
      if (k >= first) add_step(sums, Floats(down[k]), b);
    }
  }

  static void add_step(Sums& sums, Floats down, Tile& b) {
    asm("" : "+r"(b.at));
#pragma GCC unroll 4
    for (Index i = 0; i < Columns; ++i) sums[i] = Floats::fma(down, b.row<const float>(0)[i], sums[i]);
    b.at += b.row_step;
  }

  static void finish(const Strip& strip, Index top, const Sums& sums) {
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

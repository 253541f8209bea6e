// A Gemm's innermost loop for a few rows by one vector of columns, whose sums are too few to keep the multipliers busy.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Gives the bits of two calls of a `RaggedTile`, for two blocks of K that follow each other, each of `Strip::depth`.
/// It sums them side by side. The sums are not scaled, and go to whole vectors.
template <Index Rows>
class TwinTile {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    Array<Floats, 2 * Rows> sums;
#pragma GCC unroll 16
    for (Index i = 0; i < 2 * Rows; ++i) sums[i] = 0.0F;
    const Index columns = strip.columns;
    const Index a_pitch = strip.a_pitch;
    const Index a_step = strip.a_step;
    const Index b_step = strip.b.row_step / 4;
    Array<const float*, 2> a{{strip.a, strip.a + strip.depth * a_step}};
    Array<const float*, 2> b{{strip.b.row<const float>(0), strip.b.row<const float>(strip.depth)}};
    Index ahead = 8 * strip.depth * b_step;
    for (const float* const end = a[1]; a[0] != end; ahead += 4 * b_step) {
      // The hardware does not follow masked loads.
      prefetch<2 * Floats::vector_bytes, 2>(b[0], ahead);
#pragma GCC unroll 2
      for (Index twin = 0; twin < 2; ++twin) {
        asm volatile("" : "+r"(a[twin]), "+r"(b[twin]));
        const Floats across = load_up_to(b[twin], columns);
#pragma GCC unroll 8
        for (Index row = 0; row < Rows; ++row) add_multiple(sums[twin * Rows + row], a[twin][row * a_pitch], across);
        a[twin] += a_step;
        b[twin] += b_step;
      }
    }
#pragma GCC unroll 8
    for (Index row = 0; row < Rows; ++row) {
      if (strip.earlier != nullptr) sums[row] = sums[row] + load(strip.earlier + row * strip.earlier_pitch);
      store(strip.to + row * strip.to_pitch, sums[Rows + row] + sums[row]);
    }
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

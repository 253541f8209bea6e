// The copies of two `bfloat16` factors in a form that some CPUs multiply twice as fast, with the same bits.
//
// A *pair* is the values of two steps along K in the place of one float, the earlier step in the upper half. AVX-512's
// dot product adds the upper halves' product to a sum, rounds, and then does the same for the lower halves. That is
// just two multiply-adds, except that it flushes subnormals. So factors with tiny values are left as floats.
#pragma once

#include "oriel/cpu/gemm/factor.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// If either function returns false, the values do not allow pairs, and its copy is spoilt.
struct Pairing {
  bool (*pair_rows)(Tile to, Tile from, Index rows, Index depth);
  bool (*pair_panel)(float* first, Index pitch, Index depth);
  Array<KernelsByRows<geometry.rows>, geometry.vectors> tiles;  ///< For each number of vectors, from 1.
};

#ifdef ORIEL_SIMD_AVX512

/// The least size, other than 0, among the values of some pairs.
class LeastSize {
 public:
  void add(Floats pairs) {
    const Halves below = (lanes_of<std::uint16_t>(pairs.native) & 0x7FFF) - 1;
    below_ = below < below_ ? below : below_;
  }

  /// From 2^-56 up, products are multiples of the least normal float, and so are their sums.
  [[nodiscard]] bool allows_pairs() const {
    return _mm512_cmplt_epu16_mask(bits_as<__m512i>(below_), _mm512_set1_epi16(((127 - 56) << 7) - 1)) == 0;
  }

 private:
  using Halves = Vector<std::uint16_t, Floats::vector_bytes>;
  Halves below_ = Halves{} - 1;
};

/// Copies A to rows that have room for whole vectors.
inline bool pair_rows(Tile to, Tile from, Index rows, Index depth) {
  if (from.column_step != 2) {
    copy_tile<2>({to.at, to.row_step, 2}, from, rows, depth);
    from = to;
  }
  constexpr Index step = 2 * Floats::lanes;
  LeastSize least;
  for (Index row = 0; row < rows; ++row) {
    for (Index k = 0; k < depth; k += step) {
      const __mmask32 present = ~__mmask32{} >> larger_of(k + step - depth, 0);
      const auto words = lanes_of<std::uint32_t>(_mm512_maskz_loadu_epi16(present, from.row<const bfloat16>(row) + k));
      const Floats pairs = Floats::from_bits(words << 16U | words >> 16U);
      least.add(pairs);
      store(to.row<float>(row) + k / 2, pairs);
    }
  }
  return least.allows_pairs();
}

/// Turns a copy of B, whose rows are whole vectors, from floats to pairs.
inline bool pair_panel(float* first, Index pitch, Index depth) {
  LeastSize least;
  for (Index k = 0; k < depth; k += 2) {
    for (Index column = 0; column < pitch; column += Floats::lanes) {
      const float* upper = first + k * pitch + column;
      const Floats lower = k + 1 < depth ? load(upper + pitch) : 0.0F;
      const Floats pairs = Floats::from_bits(load(upper).bits() | lower.bits() >> 16U);
      least.add(pairs);
      store(first + k / 2 * pitch + column, pairs);
    }
  }
  return least.allows_pairs();
}

template <Index... Vector>
inline constexpr Pairing pairing{pair_rows, pair_panel, {{tile_kernels<Vector + 1, float, TileStep::pairs>()...}}};

#endif

/// Null unless pairs serve these types and gain on this CPU. Their gain is measured only on AMD's.
template <class A, class B>
const Pairing* pairing_for() {
#ifdef ORIEL_SIMD_AVX512
  if constexpr (std::same_as<A, bfloat16> && std::same_as<B, bfloat16>) {
    if (__builtin_cpu_is("amd") != 0 && __builtin_cpu_supports("avx512bf16") != 0) return &pairing<0, 1, 2, 3>;
  }
#endif
  return nullptr;
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

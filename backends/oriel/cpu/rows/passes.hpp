// Gathers a row program's passes, and the steps on its totals, behind function pointers.
#pragma once

#include "oriel/cpu/rows/across.hpp"
#include "oriel/cpu/rows/along.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

template <RowProgram P>
class PassesOf {
 public:
  template <bool Across>
  static constexpr RowPasses passes() {
    RowPasses all{P::stage_count, {}, {{settle<0>, settle<last>}}, {{combine<0>, combine<last>}}, merge};
    if constexpr (Across) {
      all.reduce = {{PassesAcross<P>::template reduce<0>, PassesAcross<P>::template reduce<last>}};
    } else {
      all.reduce = {{PassesAlong<P>::template reduce<0>, PassesAlong<P>::template reduce<last>}};
    }
    return all;
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index last = P::stage_count - 1;

  template <Index S>
  [[gnu::flatten]] static void settle(float* settled, const float* totals, Index rows, Index length,
                                      const float* scalars) {
    const auto k = splat<P::scalar_count>(scalars);
    for (Index row = 0; row < rows; row += lanes) {
      store(settled + row, StageOf<P, S>::settle(load(totals + row), Floats(length), k.data()));
    }
  }

  template <Index S>
  [[gnu::flatten]] static void combine(float* totals, const float* others, Index rows) {
    for (Index row = 0; row < rows; row += lanes)
      store(totals + row, StageOf<P, S>::combine(load(totals + row), load(others + row)));
  }

  [[gnu::flatten]] static void merge(float* totals, Index length, const float* others, Index other_length, Index pitch,
                                     Index rows, const float* scalars) {
    const auto k = splat<P::scalar_count>(scalars);
    for (Index row = 0; row < rows; row += lanes) {
      Array<Floats, P::stage_count> a;
      Array<Floats, P::stage_count> b;
      for (Index stage = 0; stage <= last; ++stage) {
        a[stage] = load(totals + stage * pitch + row);
        b[stage] = load(others + stage * pitch + row);
      }
      a = P::merge(a, Floats(length), b, Floats(other_length), k.data());
      for (Index stage = 0; stage <= last; ++stage) store(totals + stage * pitch + row, a[stage]);
    }
  }
};

template <RowProgram P, bool Across>
inline constexpr RowPasses row_passes = PassesOf<P>::template passes<Across>();

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

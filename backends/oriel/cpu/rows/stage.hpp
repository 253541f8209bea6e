// The arithmetic of a row program's stage on vectors, which every loop along a row shares.
#pragma once

#include "oriel/cpu/simd.hpp"
#include "oriel/fusion/patterns/rows.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The floats of one step along a row.
inline constexpr Index along_step = 4 * Floats::lanes;

/// An accumulator takes this many terms and is then added to another, so that a sum's error grows slowly.
inline constexpr Index terms_per_block = 16;

/// `value` as stage `S` sees it, given the total of the stage before. After the last stage, that is the result.
template <RowProgram P, Index S, class V>
V advanced(V value, [[maybe_unused]] std::type_identity_t<V> settled, [[maybe_unused]] const V* k) {
  if constexpr (S > 0) return StageOf<P, S - 1>::advance(value, settled, k);
  return value;
}

template <class Stage>
inline constexpr auto combine_two = [](Floats a, Floats b) { return Stage::combine(a, b); };

/// Combines `total` with the terms of the first `count` values.
template <class Stage>
Floats add_up_to(Floats total, Floats values, Index count, const Floats* k) {
  const Floats terms = Stage::term(values, k);
  return Stage::combine(total,
                        count >= Floats::lanes ? terms : Floats::select(first_lanes(count), terms, Stage::identity));
}

/// The accumulators for up to `terms_per_block` steps: one for each vector of a step.
template <class Stage>
class BlockSums {
 public:
  void add(Index vector, Floats values, const Floats* k) {
    sums_[vector] = Stage::combine(sums_[vector], Stage::term(values, k));
  }

  [[nodiscard]] Floats added_to(Floats total) const {
    return Stage::combine(total,
                          Stage::combine(Stage::combine(sums_[0], sums_[1]), Stage::combine(sums_[2], sums_[3])));
  }

 private:
  Array<Floats, 4> sums_{{Stage::identity, Stage::identity, Stage::identity, Stage::identity}};
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Takes a few short rows through every stage at once.
#pragma once

#include <utility>

#include "oriel/cpu/rows/pass.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The longest row of `TinyRows`.
inline constexpr Index tiny_row = 64 * Floats::lanes;

/// Their time is all latency, and nothing here waits for a total to go through memory.
template <RowProgram P>
class TinyRows {
 public:
  /// From adjacent floats to adjacent floats.
  [[gnu::flatten]] static void run(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
                                   Index length, const float* scalars) {
    const auto k = splat<P::scalar_count>(scalars);
    const Index whole = length & -lanes;
    Array<float, tiny_row> values;
    for (; rows > 0; --rows, from += from_pitch, to += to_pitch) {
      Floats end = whole != length ? load_first(from + whole, length - whole) : 0.0F;
      Floats settled = take_stage<0>(from, values.data(), end, length, 0.0F, k.data());
      if constexpr (last > 0) settled = take_stage<last>(from, values.data(), end, length, settled, k.data());
      const float* kept = last > 0 ? values.data() : from;
#pragma GCC unroll 2
      for (Index at = 0; at < whole; at += lanes)
        store(to + at, advanced<P, last + 1>(load(kept + at), settled, k.data()));
      if (whole != length) store_first(to + whole, advanced<P, last + 1>(end, settled, k.data()), length - whole);
    }
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index last = P::stage_count - 1;

  /// A second stage leaves its values in `kept`, and those of the row's partial vector in `end`.
  template <Index S>
  static Floats take_stage(const float* from, float* kept, Floats& end, Index length, Floats settled, const Floats* k) {
    using Stage = StageOf<P, S>;
    // The two take turns, so that no term waits for the one before it.
    Floats total = Stage::identity;
    Floats other = Stage::identity;
    const Index whole = length & -lanes;
#pragma GCC unroll 2
    for (Index at = 0; at < whole; at += lanes) {
      const Floats value = advanced<P, S>(load(from + at), settled, k);
      if (S > 0) store(kept + at, value);
      total = std::exchange(other, Stage::combine(total, Stage::term(value, k)));
    }
    if (whole != length) {
      end = advanced<P, S>(end, settled, k);
      total = add_up_to<Stage>(total, end, length - whole, k);
    }
    return Stage::settle(fold_lanes(Stage::combine(total, other), combine_two<Stage>), Floats(length), k);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

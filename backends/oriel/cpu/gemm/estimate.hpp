// How long a product of floats takes in each way, if its operands stay in the caches.
//
// The unit is one lane of a multiply-add. The factors are fitted to the times of random products in all four layouts,
// with AVX2 and with AVX-512, on Zen 4.
#pragma once

#include "oriel/cpu/gemm/geometry.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

struct GemmEstimate {
  /// Beyond this, a product is bound by its memory or has several blocks of K.
  static constexpr Index longest_side = geometry.depth;

  Index rows;
  Index columns;
  Index depth;
  bool a_lies_along_k;
  bool b_lies_along_k;
  bool b_has_adjacent_columns;
  bool output_has_adjacent_columns;

  [[nodiscard]] constexpr bool favours_dots() const { return b_lies_along_k && by_dots() < by_tiles(); }
  [[nodiscard]] constexpr Index least() const { return favours_dots() ? by_dots() : by_tiles(); }

 private:
  static constexpr Index lanes = Floats::lanes;

  static constexpr Index up_to(Index count, Index power_of_two) { return (count + power_of_two - 1) & -power_of_two; }

  /// The thinnest matrices are interleaved, and the others go by squares of 4 or of a vector's lanes.
  static constexpr Index transposition(Index down, Index across) {
    const Index side = smaller_of(down, across);
    const Index moves = side <= 4      ? 4 * down * across
                        : side < lanes ? 8 * up_to(down, 4) * up_to(across, 4)
                                       : 6 * up_to(down, lanes) * up_to(across, lanes);
    return moves + 56 * lanes;
  }

  /// The lanes that register tiles spend on each row of `count` columns. A single vector is bound by its loads of A.
  [[nodiscard]] constexpr Index tile_lanes(Index count) const {
    const Index width = up_to(count, lanes);
    if (lanes < 16) return width != lanes ? width : lanes + (a_lies_along_k ? 1 : lanes / 2);
    return width - (a_lies_along_k && ends_in_half_a_vector(rows, count) ? 4 : 0);
  }

  [[nodiscard]] constexpr Index by_tiles() const {
    const Index spare = spare_columns(rows, depth, columns);
    const Index width = rows * tile_lanes(columns - spare);
    // Each sum waits for its own last step.
    constexpr Index latency = 56;
    Index time = width == 0 ? 0 : larger_of(width, latency) * depth + 5 * width;
    if (spare != 0) time += up_to(rows, lanes) * ((a_lies_along_k ? 9 : 8) * depth + 28);
    if (!b_has_adjacent_columns) time += transposition(depth, columns);
    return output_has_adjacent_columns ? time : time + transposition(rows, columns) + 140 * lanes;
  }

  [[nodiscard]] constexpr Index by_dots() const {
    constexpr Index fold = 7 * lanes / 2;
    Index time = rows * up_to(columns, 4) * (up_to(depth, lanes) * 17 / 16 + fold);
    if (!a_lies_along_k) time += transposition(rows, depth);
    return output_has_adjacent_columns ? time : time + 27 * rows * columns;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

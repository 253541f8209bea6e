// How long a product of floats takes in each way, if its operands stay in the caches.
//
// The unit is one lane of a multiply-add. The factors are fitted to the times of random products in all four layouts,
// with AVX-512 on Zen 4 and Zen 5, and with AVX2 on Zen 4.
#pragma once

#include "oriel/cpu/gemm/geometry.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class GemmWay : std::uint8_t { by_rules, tiles, dots, narrow };

struct GemmEstimate {
  /// Other products have several blocks of K, or their memory decides which way is best. Beside a side of 5 to 8 it
  /// does not, so the other may have any length that leaves the times in range.
  static constexpr bool covers(Index rows, Index columns, Index depth) {
    const Index shorter = smaller_of(rows, columns);
    const Index longest = shorter > few_rows && shorter <= 2 * few_rows ? Index{1} << 40 : geometry.depth;
    return depth > 0 && depth <= geometry.depth && larger_of(rows, columns) <= longest;
  }

  Index rows;
  Index columns;
  Index depth;
  bool a_lies_along_k;
  bool b_lies_along_k;
  bool b_has_adjacent_columns;
  bool output_has_adjacent_columns;

  struct Choice {
    GemmWay way;
    Index time;
  };

  [[nodiscard]] constexpr Choice best() const {
    Choice best{GemmWay::tiles, by_tiles()};
    const auto consider = [&](Choice other) { best = other.time < best.time ? other : best; };
    if (b_lies_along_k) consider({GemmWay::dots, by_dots()});
    if (has_narrow_tile && a_lies_along_k && columns <= most_narrow_columns)
      consider({GemmWay::narrow, by_narrow_tiles()});
    return best;
  }

 private:
  static constexpr Index lanes = Floats::lanes;

  static constexpr Index up_to(Index count, Index power_of_two) { return (count + power_of_two - 1) & -power_of_two; }

  /// The thinnest matrices are interleaved, and the others go by squares of 4 or of a vector's lanes.
  static constexpr Index transposition(Index down, Index across) {
    const Index side = smaller_of(down, across);
    const Index moves = side <= 4      ? 4 * down * across
                        : side < lanes ? 7 * up_to(down, 4) * up_to(across, 4)
                                       : 5 * up_to(down, lanes) * up_to(across, lanes);
    return moves + 64 * lanes;
  }

  /// The lanes that register tiles spend on each row of `count` columns. A single vector is bound by its loads of A.
  [[nodiscard]] constexpr Index tile_lanes(Index count) const {
    const Index width = up_to(count, lanes);
    const Index waiting = width != lanes ? 0 : (a_lies_along_k ? 1 : (lanes < 16 ? lanes / 2 : 2));
    return width + waiting - (a_lies_along_k && ends_in_half_a_vector(rows, count) ? 3 : 0);
  }

  [[nodiscard]] constexpr Index by_tiles() const {
    const Index spare = spare_columns(rows, depth, columns);
    const Index width = rows * tile_lanes(columns - spare);
    // Each sum waits for its own last step.
    constexpr Index latency = 56;
    Index time = width == 0 ? 0 : larger_of(width, latency) * depth + 4 * width;
    if (spare != 0) time += up_to(rows, lanes) * ((a_lies_along_k ? 8 : 7) * depth + 36);
    if (!a_lies_along_k && rows > most_column_major / depth) time += transposition(rows, depth);
    return time + moves_for_tiles();
  }

  [[nodiscard]] constexpr Index by_narrow_tiles() const {
    return up_to(rows, narrow_tile_rows) * (up_to(depth, 2) * lanes / 2 + 78) + 38 * depth + moves_for_tiles();
  }

  /// Tiles want adjacent columns in B and in the output.
  [[nodiscard]] constexpr Index moves_for_tiles() const {
    return (b_has_adjacent_columns ? 0 : transposition(depth, columns)) +
           (output_has_adjacent_columns ? 0 : transposition(rows, columns) + 160 * lanes);
  }

  [[nodiscard]] constexpr Index by_dots() const {
    constexpr Index fold = 7 * lanes / 2;
    Index time = rows * up_to(columns, 4) * (up_to(depth, lanes) + fold);
    if (!a_lies_along_k) time += transposition(rows, depth);
    return output_has_adjacent_columns ? time : time + 25 * rows * columns;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// What a pass of a row program over a block of floats is given.
#pragma once

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/rows/joints.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The row before, whose values leave while a last stage works on the next row in their place. Memory then takes the
/// one while the core computes the other.
struct Drain {
  const float* from = nullptr;
  float* to = nullptr;  ///< At a cache line.
  Index count = 0;      ///< A multiple of `along_step`.
  float settled = 0;

  /// What is left after so many values.
  [[nodiscard]] Drain after(Index done) const {
    return done < count ? Drain{from + done, to + done, count - done, settled} : Drain{};
  }
};

/// One pass over `rows` rows of `length`. Along the rows, each is a row of the tiles. Across them, each is a column, so
/// that a lane works on a row of its own. A *line* is then one element of each row.
struct Pass {
  Tile from;
  Tile to;  ///< Where the values go. It may be `from`.
  Index rows;
  Index length;
  const float* scalars;
  const float* settled;  ///< For each row, of the stage before.
  float* totals;         ///< For each row, with room for a whole vector.
  bool padded;           ///< Whether `to` has room for a whole vector at the end of each row.
  bool continues;        ///< Across rows: whether `totals` has those of earlier lines.
  Tile next_from;        ///< Memory that a last stage prefetches, laid out as the tiles are, or null.
  Tile next_to;          ///< More of that: the output, or a second input.
  Drain drain;
  Joints* joints;  ///< Those of a last pass that streams, or null.
};

/// A block across rows has a multiple of so many.
inline constexpr Index across_group = 2 * Floats::lanes;

/// The lines that are combined in registers. More would collide in the first-level cache where the pitch is a power of
/// two.
inline constexpr Index lines_per_step = 8;

/// A loop along a line of up to so many rows would not repay its start, so loops go down such lines.
inline constexpr Index short_line = 8 * Floats::lanes;

/// A program that keeps no values, and so can take its input in the order that it lies in.
template <class P>
concept OnlyReduces = RowProgram<P> && P::stage_count == 1 && !P::writes_elements;

/// A row program's passes, in one of the two directions.
struct RowPasses {
  Index stage_count;
  /// Advances by the stage before, if there is one, and reduces. A second stage stores the values. So does a first
  /// across rows, unless it only reduces, since lines that lie whole pages apart do not stay in a cache.
  Array<void (*)(const Pass&), 2> reduce;

  /// These work on arrays with a value for each row, which have room for a whole vector.
  Array<void (*)(float* settled, const float* totals, Index rows, Index length, const float* scalars), 2> settle;
  Array<void (*)(float* totals, const float* others, Index rows), 2> combine;
  /// The totals of stage `s` start `s * pitch` further on.
  void (*merge)(float* totals, Index length, const float* others, Index other_length, Index pitch, Index rows,
                const float* scalars);
};

/// Prefetches `Count` floats of the pass's `next_from` and `next_to`.
template <Index Count, int OutputLevel = 2>
void fetch_next(const Pass& pass, Index row, Index column) {
  if (pass.next_from.at != nullptr) prefetch<4 * Count, 2>(pass.next_from.row<const float>(row) + column);
  if (pass.next_to.at != nullptr) prefetch<4 * Count, OutputLevel>(pass.next_to.row<const float>(row) + column);
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

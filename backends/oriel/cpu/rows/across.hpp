// The inner loops whose lanes each take a row of their own.
#pragma once

#include "oriel/cpu/rows/pass.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

template <RowProgram P>
class PassesAcross {
 public:
  /// Advances by the stage before and reduces. With `Keeps`, it stores the values. A step of long lines goes from end
  /// to end, so that each is a run for the hardware to prefetch.
  template <Index S, bool Keeps = !OnlyReduces<P>>
  [[gnu::flatten]] static void reduce(const Pass& given) {
    const Pass pass = given;
    const auto k = splat<P::scalar_count>(pass.scalars);
    // A load waits for a store at the same offset in another page, so fewer vectors would leave gaps between the lines.
    constexpr Index vectors = OnlyReduces<P> || (Keeps && S > 0) ? 4 : 2;
    const Index band = !OnlyReduces<P> && pass.rows <= short_line ? pass.length : lines_per_step;
    for (Index first = 0; first < pass.length; first += band) {
      const Interval lines{first, smaller_of(first + band, pass.length)};
      Index row = 0;
      if constexpr (OnlyReduces<P>) {
        if (pass.rows >= across_group && lines.end - first == lines_per_step)
          row = add_whole_step(pass, first, k.data());
      }
      for (; row + vectors * lanes <= pass.rows; row += vectors * lanes)
        reduce_lanes<S, Keeps, vectors>(pass, lines, row, lanes, k.data());
      for (; row < pass.rows; row += lanes) reduce_lanes<S, Keeps, 1>(pass, lines, row, pass.rows - row, k.data());
    }
  }

  /// The same for so many `planes` of a few rows each, which lie `step` bytes apart. Their totals have no gaps.
  [[gnu::flatten]] static void reduce_planes(const Pass& given, Index planes, Index step) requires OnlyReduces<P> {
    Pass pass = given;
    pass.continues = false;  // A constant spares each plane a test.
    const auto k = splat<P::scalar_count>(pass.scalars);
    const Interval lines{0, pass.length};
    for (Index plane = 0; plane < planes; ++plane) {
      Index row = 0;
      for (; row + across_group <= pass.rows; row += across_group)
        reduce_lanes<0, false, 2>(pass, lines, row, lanes, k.data());
      for (; row < pass.rows; row += lanes) reduce_lanes<0, false, 1>(pass, lines, row, pass.rows - row, k.data());
      pass.from.at += plane + 1 < planes ? step : 0;
      pass.totals += pass.rows;
    }
  }

  /// Advances by the last stage, into floats. It is for a few rows, on whose short lines a map would not pay.
  [[gnu::flatten]] static void finish(const Pass& given) {
    const Pass pass = given;
    const auto k = splat<P::scalar_count>(pass.scalars);
    for (Index row = 0; row < pass.rows; row += lanes) {
      const Floats settled = load(pass.settled + row);
      for (Index at = 0; at < pass.length; ++at) {
        const Floats kept = load_up_to(pass.from.row<const float>(at) + row, pass.rows - row);
        store_up_to(pass.to.row<float>(at) + row, advanced<P, last + 1>(kept, settled, k.data()), pass.rows - row);
      }
    }
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index last = P::stage_count - 1;

  /// Reduces the lines of one step, two vectors of rows at a time, and says how many rows that were. Each line has load
  /// instructions of its own, whose short, even strides the hardware follows best.
  [[gnu::flatten]] static Index add_whole_step(const Pass& pass, Index first, const Floats* k) {
    using Stage = StageOf<P, 0>;
    using Two = Abreast<2>;
    const bool continues = pass.continues || first != 0;
    Index row = 0;
    for (; row + across_group <= pass.rows; row += across_group) {
      Array<Floats, 2> sums{{Stage::identity, Stage::identity}};
#pragma GCC unroll 8
      for (Index line = 0; line < lines_per_step; ++line) {
        const Two values = Two::load(pass.from.row<const float>(first + line) + row);
#pragma GCC unroll 2
        for (Index i = 0; i < 2; ++i) sums[i] = Stage::combine(sums[i], Stage::term(values[i], k));
      }
      const Two before = continues ? Two::load(pass.totals + row) : Two(Stage::identity);
#pragma GCC unroll 2
      for (Index i = 0; i < 2; ++i) store(pass.totals + row + i * lanes, Stage::combine(before[i], sums[i]));
    }
    return row;
  }

  /// Takes `Vectors` of rows from `row` on, each with up to `count` of them.
  template <Index S, bool Keeps, Index Vectors>
  [[gnu::flatten]] static void reduce_lanes(const Pass& pass, const Interval& lines, Index row, Index count,
                                            const Floats* k) {
    using Stage = StageOf<P, S>;
    Array<Floats, Vectors> settled;
    Array<Floats, Vectors> totals;
#pragma GCC unroll 4
    for (Index i = 0; i < Vectors; ++i) {
      settled[i] = S > 0 ? load(pass.settled + row + i * lanes) : 0.0F;
      totals[i] = pass.continues || lines.start != 0 ? load(pass.totals + row + i * lanes) : Stage::identity;
    }
    for (Index line = lines.start; line < lines.end;) {
      Array<Floats, Vectors> sums;
#pragma GCC unroll 4
      for (Floats& sum : sums) sum = Stage::identity;
      for (const Index end = smaller_of(line + lines_per_step, lines.end); line < end; ++line) {
        if (S == last && !OnlyReduces<P>) fetch_next<Vectors * lanes>(pass, line, row);
        Array<Floats, Vectors> values;
#pragma GCC unroll 4
        for (Index i = 0; i < Vectors; ++i)
          values[i] =
              advanced<P, S>(load_up_to(pass.from.row<const float>(line) + row + i * lanes, count), settled[i], k);
#pragma GCC unroll 4
        for (Index i = 0; i < Vectors; ++i) {
          if (Keeps)
            store_up_to(pass.to.row<float>(line) + row + i * lanes, values[i],
                        Vectors > 1 || pass.padded ? lanes : count);
          sums[i] = Stage::combine(sums[i], Stage::term(values[i], k));
        }
      }
#pragma GCC unroll 4
      for (Index i = 0; i < Vectors; ++i) totals[i] = Stage::combine(totals[i], sums[i]);
    }
#pragma GCC unroll 4
    for (Index i = 0; i < Vectors; ++i) store(pass.totals + row + i * lanes, totals[i]);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

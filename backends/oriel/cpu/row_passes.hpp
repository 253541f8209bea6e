// The inner loops of the rows pattern: one pass of a row program over a block of floats.
#pragma once

#include <utility>

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/row_stage.hpp"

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
  bool streaming;
  bool continues;  ///< Across rows: whether `totals` has those of earlier lines.
  Tile next_from;  ///< Memory that a last stage prefetches, laid out as the tiles are, or null.
  Tile next_to;    ///< More of that: the output, or a second input.
  Drain drain;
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

/// The longest row of `run_tiny`.
inline constexpr Index tiny_row = 64 * Floats::lanes;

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

template <RowProgram P>
class PassesOf {
  using Step = Abreast<4>;

  static constexpr Index lanes = Floats::lanes;
  static constexpr Index last = P::stage_count - 1;

 public:
  template <bool Across>
  static constexpr RowPasses passes() {
    RowPasses all{P::stage_count, {}, {{settle<0>, settle<last>}}, {{combine<0>, combine<last>}}, merge};
    if constexpr (Across) {
      all.reduce = {{reduce_across<0>, reduce_across<last>}};
    } else {
      all.reduce = {{reduce_along<0>, reduce_along<last>}};
    }
    return all;
  }

  /// Every stage at once, for a few short rows of adjacent floats. Their time is all latency, and nothing here waits
  /// for a total to go through memory.
  [[gnu::flatten]] static void run_tiny(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
                                        Index length, const float* scalars) {
    const auto k = splat<P::scalar_count>(scalars);
    const Index whole = length & -lanes;
    Array<float, tiny_row> values;
    for (; rows > 0; --rows, from += from_pitch, to += to_pitch) {
      Floats end = whole != length ? load_first(from + whole, length - whole) : 0.0F;
      Floats settled = tiny_stage<0>(from, values.data(), end, length, 0.0F, k.data());
      if constexpr (last > 0) settled = tiny_stage<last>(from, values.data(), end, length, settled, k.data());
      const float* kept = last > 0 ? values.data() : from;
#pragma GCC unroll 2
      for (Index at = 0; at < whole; at += lanes)
        store(to + at, advanced<P, last + 1>(load(kept + at), settled, k.data()));
      if (whole != length) store_first(to + whole, advanced<P, last + 1>(end, settled, k.data()), length - whole);
    }
  }

  /// Advances by the last stage, into adjacent floats.
  [[gnu::flatten]] static void finish_along(const Pass& given) {
    const Pass pass = given;
    const auto k = splat<P::scalar_count>(pass.scalars);
    for (Index row = 0; row < pass.rows; ++row) {
      const auto* from = pass.from.row<const float>(row);
      auto* to = pass.to.row<float>(row);
      const Floats settled = pass.settled[row];
      const auto value = [&](Floats kept) { return advanced<P, last + 1>(kept, settled, k.data()); };
      Index at = 0;
      if (pass.streaming || pass.length >= 32 * lanes) {
        at = smaller_of(bytes_to_boundary(to, Floats::vector_bytes) / 4, pass.length);
        if (at != 0) store_first(to, value(load_first(from, at)), at);
        // Only whole lines are streamed, since a line that takes both kinds of store goes to memory and back.
        const Index first = bytes_to_boundary(to, cache_line) / 4;
        const Index end = pass.streaming ? first + ((pass.length - first) & -(cache_line / 4)) : 0;
        for (; at < end; at += lanes) {
          const Floats result = value(load(from + at));
          at < first ? store(to + at, result) : stream(to + at, result);
        }
      }
#pragma GCC unroll 2
      for (; at + lanes <= pass.length; at += lanes) store(to + at, value(load(from + at)));
      if (at < pass.length) store_first(to + at, value(load_first(from + at, pass.length - at)), pass.length - at);
    }
  }

  /// The same across a few rows, whose elements lie too close together for a loop along them to pay.
  [[gnu::flatten]] static void finish_across(const Pass& given) {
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

  /// Advances by the stage before and reduces. With `Keeps`, it stores the values.
  template <Index S, bool Keeps = (S > 0)>
  [[gnu::flatten]] static void reduce_along(const Pass& given) {
    using Stage = StageOf<P, S>;
    const Pass pass = given;
    const auto k = splat<P::scalar_count>(pass.scalars);
    constexpr Index step = along_step;
    const Index whole = pass.length - pass.length % step;
    // What only far rows need is read from `given`, since copies of it would crowd the registers of short ones.
    const bool fetches = pass.next_from.at != nullptr || pass.next_to.at != nullptr;
    Square partial;
#pragma GCC unroll 16
    for (Floats& each : partial) each = Stage::identity;
    for (Index row = 0; row < pass.rows; ++row) {
      const auto* from = pass.from.row<const float>(row);
      auto* to = pass.to.row<float>(row);
      const Floats settled = S > 0 ? pass.settled[row] : 0.0F;
      Floats total = Stage::identity;
      Index at = 0;
      while (at < whole) {
        BlockSums<Stage> sums;
        for (const Index end = smaller_of(at + terms_per_block * step, whole); at < end; at += step) {
          if (S == last && fetches) fetch_next<step, Keeps ? 2 : 1>(given, row, at);
          const Step values = advanced<P, S>(Step::load(from + at), Step(settled), each_as<Step>(k).data());
          // After the loads, as the input often has the output's offset in its pages.
          if (Keeps && at < pass.drain.count) [[unlikely]] {
            drain(given.drain, at, k.data());
          }
#pragma GCC unroll 4
          for (Index i = 0; i < 4; ++i) {
            if (Keeps) store(to + at + i * lanes, values[i]);
            sums.add(i, values[i], k.data());
          }
        }
        total = sums.added_to(total);
      }
      if (at < pass.length) {
        if (S == last && fetches) fetch_next<step, Keeps ? 2 : 1>(given, row, at);
        const auto add = [&](Index left) __attribute__((always_inline)) {
          const Floats value = advanced<P, S>(load_up_to(from + at, left), settled, k.data());
          if (Keeps) store_up_to(to + at, value, pass.padded ? lanes : left);
          total = add_up_to<Stage>(total, value, left, k.data());
        };
#pragma GCC unroll 1
        for (; at + lanes <= pass.length; at += lanes) add(lanes);
        if (at < pass.length) add(pass.length & (lanes - 1));
      }
      if (pass.rows == 1) return store(pass.totals, fold_lanes(total, combine_two<Stage>));
      const Index lane = row & (lanes - 1);
      partial[static_cast<std::size_t>(lane)] = total;
      if (lane == lanes - 1 || row == pass.rows - 1)
        store(pass.totals + row - lane, fold_each(partial, combine_two<Stage>));
    }
  }

  /// The same across rows. A step of long lines goes from end to end, so that each is a run for the hardware to
  /// prefetch.
  template <Index S, bool Keeps = !OnlyReduces<P>>
  [[gnu::flatten]] static void reduce_across(const Pass& given) {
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

 private:
  /// A second stage leaves its values in `kept`, and those of the row's partial vector in `end`.
  template <Index S>
  static Floats tiny_stage(const float* from, float* kept, Floats& end, Index length, Floats settled, const Floats* k) {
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

  template <Index Count, int OutputLevel = 2>
  static void fetch_next(const Pass& pass, Index row, Index column) {
    if (pass.next_from.at != nullptr) prefetch<4 * Count, 2>(pass.next_from.row<const float>(row) + column);
    if (pass.next_to.at != nullptr) prefetch<4 * Count, OutputLevel>(pass.next_to.row<const float>(row) + column);
  }

  static void drain(const Drain& row, Index at, const Floats* k) {
#pragma GCC unroll 4
    for (Index i = 0; i < along_step; i += lanes)
      stream(row.to + at + i, advanced<P, last + 1>(load(row.from + at + i), row.settled, k));
  }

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

// A Gemm's innermost loop for a B whose elements are adjacent along K.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Each lane sums its share of K, and the lanes are then folded.
template <Index Rows, class T>
class DotProducts {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    if (strip.distant) [[unlikely]] {
      return multiply_far(strip);
    }
    for (Index first = 0; first < strip.columns; first += group) {
      const Group columns{first, 1, smaller_of(group, strip.columns - first)};
      finish(strip, columns, sum_group(strip, columns, {}));
    }
  }

 private:
  /// The columns that are summed together.
  static constexpr Index group = Rows <= 2 || Floats::register_count > 16 ? 4 : 2;
  using Sums = Array<Floats, Rows * group>;

  struct Group {
    Index first;
    Index apart;
    Index count;
  };

  /// Prefetches start so many `bytes` after the loads, or there are none. Each step leaves them `lag` bytes nearer.
  struct Ahead {
    Index bytes;
    Index lag;
  };

  /// Each column's run is over before the hardware is up to speed on it. A single strip prefetches two pages ahead.
  /// Several go through the next block at a steady pace, so that main memory is busy under all of them.
  static Ahead ahead_of(const Strip& strip, Index done) {
    const Index column_step = strip.b.column_step;
    if (strip.sharers == 0)
      return {divide_up(2 * page_bytes, group * strip.depth * Index{sizeof(T)}) * group * column_step, 0};
    constexpr Index step = stored_bytes<T>;
    const Index pace = divide_up(step, strip.sharers);
    const Index turn = strip.place * divide_up(strip.columns, group) + done / group;
    const Index to_group = bytes_between(strip.b.at, strip.ahead) + (turn / strip.sharers * group - done) * column_step;
    return {to_group + turn % strip.sharers * pace * (strip.depth / Floats::lanes), step - pace};
  }

  /// Where it spreads, each load runs straight through its own part of B. An odd distance keeps the parts from sharing
  /// sets of the cache.
  [[gnu::flatten, gnu::noinline]] static void multiply_far(const Strip& strip) {
    const Index spread = strip.spreads ? (strip.columns / group - 1) | 1 : 0;
    for (Index done = 0; done < strip.columns; done += group) {
      const Group columns = done < spread * group ? Group{done / group, spread, group}
                                                  : Group{done, 1, smaller_of(group, strip.columns - done)};
      finish(strip, columns, sum_group(strip, columns, strip.spreads ? Ahead{} : ahead_of(strip, done)));
    }
  }

  /// The last of the `columns` stands in for any that the group lacks.
  static Sums sum_group(const Strip& strip, const Group& columns, Ahead ahead) {
    Sums sums;
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * group; ++i) sums[i] = 0.0F;
    Array<const T*, group> b;
    Tile along = strip.b.transposed().from(columns.first, 0);
#pragma GCC unroll 4
    for (Index i = 0; i < group; ++i) {
      b[i] = along.row<const T>(0);
      along.at += i + 1 < columns.count ? columns.apart * along.row_step : 0;
    }
    const auto step = [&](Index k, auto read) {
      Array<Floats, group> down;
#pragma GCC unroll 4
      for (Index i = 0; i < group; ++i) down[i] = in_register<(Rows > 1)>(read(b[i] + k));
#pragma GCC unroll 4
      for (Index row = 0; row < Rows; ++row) {
        const Floats across = in_register(read(strip.a + row * strip.a_pitch + k));
#pragma GCC unroll 4
        for (Index i = 0; i < group; ++i) sums[row * group + i] = Floats::fma(across, down[i], sums[row * group + i]);
      }
    };
    const Index left = strip.depth % Floats::lanes;
    const Index whole = strip.depth - left;
    const auto read_whole = [](const auto* from) { return load(from); };
    if (ahead.bytes != 0) {
      const bool has_gaps = strip.b_has_gaps;
      for (Index k = 0; k < whole; k += Floats::lanes, ahead.bytes -= ahead.lag) {
        step(k, read_whole);
#pragma GCC unroll 4
        for (Index i = 0; i < group; ++i) fetch_line_of_b(b[i] + k, ahead.bytes, has_gaps);
      }
    } else {
      for (Index k = 0; k < whole; k += Floats::lanes) step(k, read_whole);
    }
    if (left != 0) step(whole, [left](const auto* from) { return load_first(from, left); });
    return sums;
  }

  static void finish(const Strip& strip, const Group& columns, const Sums& sums) {
    constexpr Index lanes = Floats::lanes;
    Array<float, round_up(Rows * group, lanes)> totals;
#pragma GCC unroll 4
    for (Index first = 0; first < Rows * group; first += lanes) {
      // The compiler folds a repeated group only once.
      Square shares;
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) shares[static_cast<std::size_t>(i)] = sums[(first + i) % (Rows * group)];
      store(totals.data() + first, fold_each(shares, [](Floats x, Floats y) { return x + y; }));
    }
    const float scale = strip.scale;
    const Index pitch = strip.to_pitch;
    const Index step = columns.apart * strip.to_step;
    const bool is_whole = step == 1 && columns.count == group;
    float* to = strip.to + columns.first * strip.to_step;
    using Part = Vector<float, 4 * group>;
    Array<float, Rows * group> results;
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      auto part = read_unaligned<Part>(totals.data() + row * group);
      if (strip.earlier != nullptr) [[unlikely]] {
        const float* earlier = strip.earlier + row * strip.earlier_pitch + columns.first;
        Part before{};
#pragma GCC unroll 4
        for (Index i = 0; i < group; ++i) before[i] = earlier[i * columns.apart];
        part += before;
      }
      write_unaligned(is_whole ? to + row * pitch : results.data() + row * group, scale * part);
    }
    if (is_whole) return;
#pragma GCC unroll 1
    for (Index i = 0; i < columns.count; ++i, to += step) {
#pragma GCC unroll 4
      for (Index row = 0; row < Rows; ++row) to[row * pitch] = results[row * group + i];
    }
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// A Gemm's innermost loop for a B whose elements are adjacent along K.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Each lane sums its share of K, and the lanes are then folded.
template <Index Rows, class T>
class DotProducts {
 public:
  [[gnu::flatten]] static void multiply(const Strip& strip) {
    for (Index column = 0; column < strip.columns; column += group) {
      const Index columns = smaller_of(group, strip.columns - column);
      finish(strip, column, columns, sum_group(strip, column, columns));
    }
  }

 private:
  /// The columns that are summed together.
  static constexpr Index group = Rows <= 2 || Floats::register_count > 16 ? 4 : 2;
  using Sums = Array<Floats, Rows * group>;

  /// The last of the `columns` stands in for any that the group lacks.
  static Sums sum_group(const Strip& strip, Index column, Index columns) {
    Sums sums;
#pragma GCC unroll 16
    for (Index i = 0; i < Rows * group; ++i) sums[i] = 0.0F;
    Array<const T*, group> b;
    Tile along = strip.b.transposed().from(column, 0);
#pragma GCC unroll 4
    for (Index i = 0; i < group; ++i) {
      b[i] = along.row<const T>(0);
      along.at += i + 1 < columns ? along.row_step : 0;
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
    if (strip.distant) {
      // Each column's run is over before the hardware is up to speed on it.
      for (Index k = 0, ahead = group * strip.b.column_step; k < whole; k += Floats::lanes) {
        step(k, read_whole);
#pragma GCC unroll 4
        for (Index i = 0; i < group; ++i) prefetch<cache_line, 2>(b[i] + k, ahead);
      }
    } else {
      for (Index k = 0; k < whole; k += Floats::lanes) step(k, read_whole);
    }
    if (left != 0) step(whole, [left](const auto* from) { return load_first(from, left); });
    return sums;
  }

  static void finish(const Strip& strip, Index column, Index columns, const Sums& sums) {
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
    const Index step = strip.to_step;
    float* to = strip.to + column * step;
    using Part = Vector<float, 4 * group>;
    Array<float, Rows * group> results;
#pragma GCC unroll 4
    for (Index row = 0; row < Rows; ++row) {
      auto part = read_unaligned<Part>(totals.data() + row * group);
      if (strip.earlier != nullptr) part += read_unaligned<Part>(strip.earlier + row * strip.earlier_pitch + column);
      write_unaligned(step == 1 && columns == group ? to + row * pitch : results.data() + row * group, scale * part);
    }
    if (step == 1 && columns == group) return;
#pragma GCC unroll 1
    for (Index i = 0; i < columns; ++i, to += step) {
#pragma GCC unroll 4
      for (Index row = 0; row < Rows; ++row) to[row * pitch] = results[row * group + i];
    }
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

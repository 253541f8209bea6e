// Reduces rows that lie side by side, as the columns of a matrix do. A line is one element of each such row.
#pragma once

#include <bit>

#include "oriel/cpu/rows_job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The lines that are combined in registers. More would collide in the first-level cache where the pitch is a power of
/// two.
inline constexpr Index lines_per_step = 8;

/// Combines the terms of `lines` by `count` floats into `totals`, which has room for a whole vector. Unless it
/// `continues`, it ignores what is there.
template <OnlyReduces P>
[[gnu::flatten, gnu::noinline]] void add_lines(Tile from, Index lines, Index count, float* totals, bool continues,
                                               const float* scalars) {
  using Stage = StageOf<P, 0>;
  constexpr Index lanes = Floats::lanes;
  const auto k = splat<P::scalar_count>(scalars);
  for (Index first = 0; first < lines; first += lines_per_step, continues = true) {
    const Index end = smaller_of(first + lines_per_step, lines);
    const auto add = [&]<Index Vectors>(Index at, Index each) __attribute__((flatten)) {
      Array<Floats, Vectors> sums;
#pragma GCC unroll 4
      for (Floats& sum : sums) sum = Stage::identity;
      for (Index line = first; line < end; ++line) {
        const float* values = from.row<const float>(line) + at;
#pragma GCC unroll 4
        for (Index i = 0; i < Vectors; ++i)
          sums[i] = Stage::combine(sums[i], Stage::term(load_up_to(values + i * lanes, each), k.data()));
      }
#pragma GCC unroll 4
      for (Index i = 0; i < Vectors; ++i) {
        float* total = totals + at + i * lanes;
        store(total, continues ? Stage::combine(load(total), sums[i]) : sums[i]);
      }
    };
    Index at = 0;
    for (; at + 4 * lanes <= count; at += 4 * lanes) add.template operator()<4>(at, lanes);
    for (; at < count; at += lanes) add.template operator()<1>(at, count - at);
  }
}

/// Gives the bits of `add_lines`, but reads one line after the other, 64 bytes at a time. `room` is like `totals`.
template <OnlyReduces P>
[[gnu::flatten, gnu::noinline]] void add_lines_in_order(Tile from, Index lines, Index count, float* totals, float* room,
                                                        const float* scalars) {
  using Stage = StageOf<P, 0>;
  constexpr Index lanes = Floats::lanes;
  constexpr Index step = cache_line / 4;
  const auto k = splat<P::scalar_count>(scalars);
  for (Index line = 0; line < lines; ++line) {
    const auto* values = from.row<const float>(line);
    const bool starts = line % lines_per_step == 0;
    const bool ends = (line + 1) % lines_per_step == 0 || line + 1 == lines;
    const bool adds = ends && line >= lines_per_step;
    float* to = ends ? totals : room;
    // With tests inside it, the loop would be slower than main memory.
    const auto add = [&](auto sum_with) __attribute__((flatten)) {
      Index at = 0;
#pragma GCC unroll 1
      for (; at + step <= count; at += step) {
#pragma GCC unroll 4
        for (Index i = 0; i < step; i += lanes)
          store(to + at + i, sum_with(at + i, Stage::term(load(values + at + i), k.data())));
      }
      for (; at < count; at += lanes)
        store(to + at, sum_with(at, Stage::term(load_up_to(values + at, count - at), k.data())));
    };
    const auto so_far = [&](Index at) { return starts ? Floats(Stage::identity) : load(room + at); };
    if (adds) {
      add([&](Index at, Floats term) { return Stage::combine(load(totals + at), Stage::combine(so_far(at), term)); });
    } else if (starts) {
      add([&](Index /*at*/, Floats term) { return Stage::combine(Floats(Stage::identity), term); });
    } else {
      add([&](Index at, Floats term) { return Stage::combine(load(room + at), term); });
    }
  }
}

/// Runs a job on one patch, a strip of rows at a time. The wider the strip, the better the hardware prefetches it.
/// The order of each sum depends on the rows' length alone.
template <OnlyReduces P>
class ColumnTotals {
 public:
  ColumnTotals(const RowsJob& job, const Tiling& tiling, const Patch& patch)
      : job_(job), length_(patch.columns), rows_(patch.rows) {
    for (Index i = 0; i <= job.load_tensors; ++i) operands_[i] = tiling.tile(i, patch).transposed();
    in_place_ = job.load == nullptr && operands_[1].column_step == 4;
    // In main memory, the hardware loses its way among lines that share pages.
    in_order_ = in_place_ && job.is_remote && rows_ >= 64 && magnitude(operands_[1].row_step) < page_bytes;
    const auto levels = static_cast<Index>(std::bit_width(static_cast<std::size_t>(divide_up(length_, piece_lines))));
    const Index most = smaller_of(level_floats / levels / along_step * along_step, widest_strip);
    pitch_ = round_up(divide_up(rows_, divide_up(rows_, most)), along_step);
  }

  [[gnu::noinline]] void run() {
    for (Index row = 0; row < rows_; row += pitch_) {
      const Index count = smaller_of(pitch_, rows_ - row);
      reduce_strip(row, count);
      job_.passes->settle[0](level(0), level(0), count, length_, job_.scalars);
      job_.store_rows(operands_[0].from(0, row), job_.rows_type, level(0), count);
    }
  }

 private:
  static constexpr Index piece_lines = 8 * lines_per_step;
  static constexpr Index widest_strip = 4096;
  static constexpr Index level_floats = 4 * widest_strip;
  static constexpr Index stage_floats = widest_strip;

  /// Leaves the totals in level 0. Pieces are merged pairwise, like the digits of a binary counter.
  void reduce_strip(Index row, Index count) {
    Index depth = 0;
    for (Index first = 0, done = 1; first < length_; first += piece_lines, ++done) {
      const Index lines = smaller_of(piece_lines, length_ - first);
      reduce_piece(first, row, lines, count, level(depth++));
      const bool ends = first + lines == length_;
      for (Index carry = done; depth > 1 && (ends || carry % 2 == 0); carry /= 2, --depth)
        job_.passes->combine[0](level(depth - 2), level(depth - 1), count);
    }
  }

  void reduce_piece(Index first, Index row, Index lines, Index count, float* totals) {
    if (in_order_)
      return add_lines_in_order<P>(operands_[1].from(first, row), lines, count, totals, stage_.data(), job_.scalars);
    if (in_place_) return add_lines<P>(operands_[1].from(first, row), lines, count, totals, false, job_.scalars);
    const Index together = length_ <= Mapper::thin_side ? round_up(length_, lines_per_step) : lines_per_step;
    const Index width = smaller_of(round_up(count, Floats::lanes), stage_floats / together / along_step * along_step);
    const Index height = stage_floats / width / lines_per_step * lines_per_step;
    for (Index line = 0; line < lines; line += height) {
      const Index down = smaller_of(height, lines - line);
      for (Index at = 0; at < count; at += width) {
        const Index across = smaller_of(width, count - at);
        const Tile values = job_.staged(&operands_[1], first + line, row + at, down, across, stage_.data());
        add_lines<P>(values, down, across, totals + at, line > 0, job_.scalars);
      }
    }
  }

  float* level(Index depth) { return levels_.data() + depth * pitch_; }

  const RowsJob& job_;
  Index length_;
  Index rows_;
  Index pitch_;  // The rows of a strip, and the floats of a level.
  bool in_place_;
  bool in_order_;
  Array<Tile, Mapper::max_tiles> operands_;
  alignas(cache_line) Array<float, stage_floats> stage_;
  alignas(cache_line) Array<float, level_floats> levels_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

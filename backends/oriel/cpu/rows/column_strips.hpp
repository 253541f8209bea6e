// Takes rows that lie side by side, as the columns of a matrix do, through a program's passes in wide strips.
#pragma once

#include <bit>

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Gives the bits of a pass across rows, but reads one line after the other, 64 bytes at a time. `to` is room like
/// `totals`.
template <OnlyReduces P>
[[gnu::flatten]] void add_lines_in_order(const Pass& pass) {
  using Stage = StageOf<P, 0>;
  constexpr Index lanes = Floats::lanes;
  constexpr Index step = cache_line / 4;
  const auto k = splat<P::scalar_count>(pass.scalars);
  const Tile from = pass.from;
  const Index lines = pass.length;
  const Index count = pass.rows;
  float* const totals = pass.totals;
  auto* const room = pass.to.row<float>(0);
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

/// Runs a job on one patch, a strip of rows at a time. Each stage goes over the whole strip, which need not fit in a
/// cache: the wider it is, the better the hardware prefetches it. The order of each sum depends on the rows' length
/// alone, and up to `most_block_lines` it is that of `RowBlocks`.
class ColumnStrips {
 public:
  static constexpr Index piece_lines = most_block_lines;

  ColumnStrips(const RowsJob& job, const Tiling& tiling, const Patch& patch)
      : job_(job), length_(patch.columns), rows_(patch.rows), pitch_(strip_width()) {
    for (Index i = 0; i < job.first_store_tensor() + job.store_tensors; ++i)
      operands_[i] = tiling.tile(i, patch).transposed();
    const Tile& input = operands_[job.outputs];
    in_place_ = job.load == nullptr && input.column_step == 4;
    keeps_ = job.keeping == Keeping::output && operands_[0].column_step == 4;
    direct_ = job.direct != nullptr && operands_[0].column_step == job.direct->sizes[0];
    for (Index i = 0; direct_ && i < job.store_tensors; ++i)
      direct_ = operands_[job.first_store_tensor() + i].column_step == 0;
    in_order_ = job.reduce_in_order != nullptr && in_place_ && job.is_remote() && rows_ >= 64 &&
                magnitude(input.row_step) < page_bytes && !this_core().follows_short_lines;
  }

  [[gnu::noinline]] void run() {
    for (row_ = 0; row_ < rows_; row_ += pitch_) {
      count_ = smaller_of(pitch_, rows_ - row_);
      for (Index stage = 0; stage <= last_stage(); ++stage) reduce(stage);
      if (job_.store != nullptr) store();
      job_.put_totals(operands_[job_.outputs - 1], row_, level(last_stage()), count_);
    }
    if (job_.traffic == Traffic::streamed) stream_fence();
  }

 private:
  static constexpr Index widest_strip = 4096;
  static constexpr Index level_floats = 4 * widest_strip;
  static constexpr Index stage_floats = widest_strip;
  static constexpr Index near_floats = distant_bytes / 8;

  /// Some lines of some rows of the strip.
  struct Block {
    Index first;
    Index lines;
    Index at;
    Index rows;
  };

  [[nodiscard]] Index strip_width() const {
    // The divisions below would show in a small patch's time. No length has so many levels that these would not fit.
    if (rows_ <= level_floats / 64) return round_up(rows_, along_step);
    const auto levels = static_cast<Index>(std::bit_width(static_cast<std::size_t>(divide_up(length_, piece_lines))));
    Index most = smaller_of(level_floats / (levels + 2 * last_stage()), widest_strip);
    // A strip that is read again had better stay in the second-level cache, but not with lines of under a page.
    if (job_.store != nullptr && rows_ > most)
      most = smaller_of(most, larger_of(near_floats / length_, page_bytes / 4));
    // A norm's store is faster with its totals in the first-level cache.
    if (job_.direct != nullptr && rows_ > page_bytes / 4 && this_core().follows_short_lines)
      most = smaller_of(most, 512);
    return round_up(divide_up(rows_, divide_up(rows_, most & -along_step)), along_step);
  }

  /// Leaves the settled totals in the stage's level. Pieces are merged pairwise, like the digits of a binary counter.
  void reduce(Index stage) {
    Index depth = stage;
    for (Index first = 0, done = 1; first < length_; first += piece_lines, ++done) {
      const Index lines = smaller_of(piece_lines, length_ - first);
      reduce_piece(stage, first, lines, level(depth++));
      const bool ends = first + lines == length_;
      for (Index carry = done; depth > stage + 1 && (ends || carry % 2 == 0); carry /= 2, --depth)
        job_.passes->combine[stage](level(depth - 2), level(depth - 1), count_);
    }
    job_.passes->settle[stage](level(stage), level(stage), count_, length_, job_.scalars);
  }

  void reduce_piece(Index stage, Index first, Index lines, float* totals) {
    const bool loads = !in_place_ && !(keeps_ && stage > 0);
    Index width = count_;
    Index height = lines;
    if (loads) {
      const Index together = length_ <= Mapper::thin_side ? round_up(length_, lines_per_step) : lines_per_step;
      width = smaller_of(round_up(count_, Floats::lanes), stage_floats / together / along_step * along_step);
      height = stage_floats / width / lines_per_step * lines_per_step;
    }
    auto* const take = in_order_ ? job_.reduce_in_order : (direct_ ? job_.direct->reduce : job_.passes->reduce)[stage];
    for (Index line = 0; line < lines; line += height) {
      for (Index at = 0; at < count_; at += width) {
        const Block block{first + line, smaller_of(height, lines - line), at, smaller_of(width, count_ - at)};
        Pass pass = pass_over(block, loads ? load(block) : part_of(in_place_ ? job_.outputs : 0, block));
        // Values that nothing will read all go to one line.
        pass.to = keeps_ && stage > 0 ? part_of(0, block) : (loads ? pass.from : Tile::of(stage_.data(), 0));
        pass.totals = totals + at;
        pass.continues = line > 0;
        take(pass);
      }
    }
  }

  /// Values that were not kept are loaded once more, a few lines at a time.
  void store() {
    const bool is_whole = count_ > short_line && (keeps_ || (in_place_ && (direct_ || last_stage() == 0)));
    const Index height = is_whole ? length_ : stage_floats / pitch_;
    for (Index line = 0; line < length_; line += height)
      store_block({line, smaller_of(height, length_ - line), 0, count_});
  }

  void store_block(const Block& block) {
    Array<Tile, Mapper::max_tiles> tiles;
    tiles[0] = part_of(0, block);
    tiles[1] = keeps_ ? tiles[0] : (in_place_ ? part_of(job_.outputs, block) : load(block));
    for (Index i = 0; i < job_.store_tensors; ++i)
      tiles[(direct_ ? 2 : 3) + i] = part_of(job_.first_store_tensor() + i, block);
    if (direct_)
      return job_.direct->store(
          job_.store_pass(tiles.data(), level(0), level(1), block.lines, block.rows, job_.traffic));
    Pass pass = pass_over(block, tiles[1]);
    if (keeps_ && count_ <= short_line) {
      pass.to = pass.from;
      pass.settled = level(1);
      return job_.finish(pass);
    }
    if (!keeps_ && last_stage() > 0) {
      tiles[1] = pass.to = Tile::of(stage_.data(), count_);
      pass.totals = level(2);
      job_.passes->reduce[1](pass);
    }
    tiles[2] = Tile::of(level(last_stage()), 0);
    map_block(*job_.store, tiles.data(), block.lines, block.rows, keeps_ ? Traffic::cached : job_.traffic);
  }

  [[gnu::noinline]] Tile load(const Block& block) {
    return job_.staged(&operands_[job_.outputs], block.first, row_ + block.at, block.lines, block.rows,
                       keeps_ ? part_of(0, block) : Tile::of(stage_.data(), block.rows));
  }

  Pass pass_over(const Block& block, const Tile& values) {
    Pass pass;  // Clearing it would show in a small patch's time.
    pass.from = values;
    pass.rows = block.rows;
    pass.length = block.lines;
    pass.scalars = job_.scalars;
    pass.settled = level(0) + block.at;
    pass.padded = pass.continues = false;
    pass.next_from.at = pass.next_to.at = nullptr;
    return pass;
  }

  [[nodiscard, gnu::noinline]] Tile part_of(Index operand, const Block& block) const {
    return operands_[operand].from(block.first, row_ + block.at);
  }
  [[nodiscard]] Index last_stage() const { return job_.passes->stage_count - 1; }
  float* level(Index depth) { return levels_.data() + depth * pitch_; }

  const RowsJob& job_;
  Index length_;
  Index rows_;
  Index pitch_;      // The most rows of a strip, and the floats of a level.
  Index row_ = 0;    // The strip's first row,
  Index count_ = 0;  // and how many it has.
  bool in_place_;    // Whether the passes read the input where it lies.
  bool keeps_;       // Whether the values wait in the output.
  bool direct_;      // Whether the job's `direct` store takes these operands.
  bool in_order_;
  Array<Tile, 2 * Mapper::max_tiles> operands_;
  alignas(cache_line) Array<float, stage_floats> stage_;
  alignas(cache_line) Array<float, level_floats> levels_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

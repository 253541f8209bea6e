// A map with an input that is the same in every row, such as a bias, as a map of fewer and longer rows.
#pragma once

#include "oriel/cpu/mapper.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Where the other operands have no gaps, any cut of them into rows will do. The new rows are whole cache lines of the
/// output if they can be, so they have no ends to store in parts. A buffer holds one such row of each input that
/// repeats.
class RepeatedRows {
 public:
  /// As `map_block`. It changes the `count` tiles.
  static void run(const Mapper& mapper, Tile* tiles, Index count, Index rows, Index columns, Traffic traffic) {
    const RepeatedRows map{mapper, tiles, count, rows, columns, traffic};
    const Index length = rows >= least_rows && rows * columns >= 4096 ? map.new_length() : 0;
    length != 0 ? map.run_recut(length) : map_block(mapper, tiles, rows, columns, traffic);
  }

 private:
  static constexpr Index least_rows = 40;
  static constexpr Index buffer_bytes = 20480;

  RepeatedRows(const Mapper& mapper, Tile* tiles, Index count, Index rows, Index columns, Traffic traffic)
      : mapper_(mapper),
        tiles_(tiles),
        count_(count),
        elements_(rows * columns),
        columns_(columns),
        traffic_(traffic) {}

  /// The elements before the output's first cache line.
  [[nodiscard]] Index head() const { return bytes_to_boundary(tiles_[0].at, cache_line) / tiles_[0].column_step; }

  /// Or 0, if no cut would gain.
  [[nodiscard, gnu::noinline]] Index new_length() const {
    Index buffered = 0;  // The bytes for each element.
    for (Index i = 0; i < count_; ++i) {
      if (tiles_[i].runs_on(columns_)) continue;
      if (tiles_[i].row_step != 0) return 0;
      buffered += mapper_.mover(i).size;
    }
    const Index size = mapper_.mover(0).size;
    if (buffered == 0 || buffered > 64 || tiles_[0].column_step != size) return 0;
    // Filling the buffer must stay a small part of the work.
    const Index most = smaller_of((buffer_bytes / buffered & -cache_line) - cache_line, elements_ / 8);
    const Index whole_lines = columns_ * (cache_line / smaller_of((columns_ & -columns_) * size, cache_line));
    const Index unit = whole_lines <= most ? whole_lines : columns_;
    const Index length = larger_of(smaller_of(most, 2048) / unit, 1) * unit;
    const bool spares_ends = whole_lines <= most && (head() != 0 || whole_lines != columns_);
    return length >= 4 * columns_ || (traffic_ == Traffic::streamed && spares_ends) ? length : 0;
  }

  [[gnu::noinline]] void run_recut(Index length) const {
    alignas(cache_line) Array<std::byte, buffer_bytes> buffer;
    const Index first = head();
    std::byte* room = buffer.data();
    for (Index i = 0; i < count_; ++i) {
      Tile& tile = tiles_[i];
      if (tile.runs_on(columns_)) {
        tile.row_step = length * tile.column_step;
        continue;
      }
      const ElementMover& mover = mapper_.mover(i);
      const Tile copies{room + (-first * mover.size & (cache_line - 1)), columns_ * mover.size, mover.size};
      mover.copy(copies, tile, length / columns_, columns_);
      std::memcpy(copies.from(0, length).at, copies.at, static_cast<std::size_t>(first * mover.size));
      tile = {copies.at, 0, mover.size};
      room += (round_up(length, cache_line) + cache_line) * mover.size;
    }
    const Index rows = (elements_ - first) / length;
    run_part(1, first);
    for (Index i = 0; i < count_; ++i) tiles_[i] = tiles_[i].from(0, first);
    run_part(rows, length);
    for (Index i = 0; i < count_; ++i) tiles_[i] = tiles_[i].from(rows, 0);
    run_part(1, elements_ - first - rows * length);
  }

  void run_part(Index rows, Index columns) const {
    if (columns != 0) map_block(mapper_, tiles_, rows, columns, traffic_);
  }

  const Mapper& mapper_;
  Tile* tiles_;
  Index count_;
  Index elements_;
  Index columns_;
  Traffic traffic_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

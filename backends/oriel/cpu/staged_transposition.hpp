// Transposes a large tile block by block, through a buffer that stays in the cache.
#pragma once

#include "oriel/cpu/copy_tile.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// For a target whose columns are adjacent and a source whose rows are, either way round. Each side then moves in runs
/// of whole cache lines, a few at a time. That pays in main memory, and where the lines of a side share a few sets of
/// the cache, as those of an image's planes often do.
template <Index Size>
class StagedTransposition {
 public:
  static bool suits(const Tile& to, const Tile& from, Index rows, Index columns, bool is_far) {
    if (to.column_step != Size || magnitude(from.row_step) != Size || magnitude(from.column_step) <= Size) return false;
    if (smaller_of(rows, columns) < least_prefetched_side) return false;
    return is_far || is_near_multiple(to.row_step, page_bytes) ||
           (columns >= 32 && is_near_multiple(from.column_step, page_bytes / 2));
  }

  /// With traffic other than `cached`, the source is prefetched.
  StagedTransposition(const Tile& to, const Tile& from, Index rows, Index columns, Traffic traffic)
      : to_(from.row_step < 0 ? to.upside_down(rows) : to),
        from_(from.row_step < 0 ? from.upside_down(rows) : from),
        rows_(rows),
        columns_(columns),
        is_one_run_(to_.runs_on(columns) && columns <= 2 * width),
        prefetches_(traffic != Traffic::cached),
        streams_(traffic == Traffic::streamed && (is_one_run_ || columns >= width)),
        pitch_(is_one_run_ ? columns : width + line),
        height_(smaller_of(capacity / pitch_ & -side, rows)) {}

  /// It goes along the source's lines, whose runs the hardware then knows. The last block moves back over the one above
  /// it.
  [[gnu::noinline]] void run() {
    for (Index left = 0, right = 0; left < columns_; left = right) {
      const bool is_last = columns_ - left <= pitch_;
      right = is_last ? columns_ : left + width;
      // A streamed row goes from the start of one cache line to that of another, wherever those are.
      const Index columns = streams_ && !is_last ? pitch_ : right - left;
      for (Index next = 0; next < rows_; next += height_) {
        const Index top = smaller_of(next, rows_ - side);
        const Index rows = smaller_of(height_, rows_ - top);
        const Index ahead = next + height_ < rows_ ? height_ * Size : width * from_.column_step - top * Size;
        fill(from_.from(top, left), rows, columns, ahead);
        for (Index row = 0; row < (is_one_run_ ? 1 : rows); ++row) {
          std::byte* const target = to_.from(top + row, left).at;
          const std::byte* const source = buffer_.data() + row * pitch_ * Size;
          const Index bytes = (is_one_run_ ? rows : 1) * columns * Size;
          streams_ ? stream(target, source, bytes, left == 0, is_last) : store(target, source, bytes);
        }
      }
    }
  }

 private:
  static constexpr Index side = tile_side<Size>;
  static constexpr Index line = cache_line / Size;
  static constexpr Index width = 8 * line;
  static constexpr Index capacity = 64 * (width + line);
  static_assert(side <= least_prefetched_side && side <= line);

  static bool is_near_multiple(Index pitch, Index unit) {
    return ((pitch + 8) & (unit - 1)) <= 16 && magnitude(pitch) > cache_line;
  }

  /// The next block lies `ahead` bytes further on.
  [[gnu::flatten]] void fill(const Tile from, Index rows, Index columns, Index ahead) {
    const Index pitch = pitch_ * Size;
    const bool prefetches = prefetches_;
    cover(columns, side, [&](Index column) {
      cover(rows, side, [&](Index row) {
        const std::byte* const source = from.at + row * Size + column * from.column_step;
        transpose_tile<Size>(buffer_.data() + row * pitch + column * Size, pitch, source, from.column_step);
        if (!prefetches || row % line != 0) return;
#pragma GCC unroll 16
        for (Index i = 0; i < side; ++i) prefetch<1, 2>(source + i * from.column_step, ahead);
      });
    });
  }

  static void store(std::byte* to, const std::byte* from, Index bytes) {
    if (bytes >= 2 * Floats::vector_bytes) return copy_vectors(to, from, bytes);
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }

  /// Only the first and the last block of a row store its partial lines.
  static void stream(std::byte* to, const std::byte* from, Index bytes, bool is_first, bool is_last) {
    constexpr auto vector = isa::vector_bytes;
    const Index head = bytes_to_boundary(to, cache_line);
    const Index end = head + (is_last ? (bytes - head) & -cache_line : width * Size);
    if (is_first) std::memcpy(to, from, static_cast<std::size_t>(head));
    for (Index at = head; at < end; at += Index{vector}) isa::stream<vector>(to + at, read_packet<vector>(from + at));
    if (is_last) std::memcpy(to + end, from + end, static_cast<std::size_t>(bytes - end));
  }

  Tile to_;
  Tile from_;
  Index rows_;
  Index columns_;
  bool is_one_run_;  // Whether a block has whole rows, which follow each other in the target.
  bool prefetches_;
  bool streams_;
  Index pitch_;  // Of the buffer, in elements.
  Index height_;
  alignas(cache_line) Array<std::byte, capacity * Size> buffer_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Moves a tile of raw elements between any two layouts.
#pragma once

#include <cstring>

#include "oriel/cpu/prefetch.hpp"
#include "oriel/cpu/tiling.hpp"
#include "oriel/cpu/weave.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Copies many adjacent bytes. The C library's `memcpy` cannot be told where they are, and guesses from one call's
/// size.
[[gnu::noinline]] inline void copy_bytes(std::byte* to, const std::byte* from, Index bytes, Traffic traffic,
                                         Lead writes, Lead reads) {
  constexpr Index step = 4 * cache_line;
  constexpr auto width = isa::vector_bytes;
  const Index head = smaller_of(bytes_to_boundary(to, cache_line), bytes);
  const Index end = bytes - (bytes - head) % cache_line;
  if (head != 0) std::memcpy(to, from, static_cast<std::size_t>(head));
  Quarters<step> order(head, end - head, traffic);
  for (Index turn = head; turn < end; turn += step) {
    const Index at = order.next(turn);
    if (reads) reads.fetch<step>(from + at);
    if (traffic == Traffic::streamed) {
      for (Index i = at, last = smaller_of(i + step, end); i < last; i += Index{width})
        isa::stream<width>(to + i, read_packet<width>(from + i));
    } else {
      if (writes) writes.fetch<step>(to + at);
      for (Index i = at, last = smaller_of(i + step, end); i < last; i += Index{width})
        write_packet<width>(to + i, read_packet<width>(from + i));
    }
  }
  if (end != bytes) std::memcpy(to + end, from + end, static_cast<std::size_t>(bytes - end));
}

/// Copies at least two vectors of adjacent bytes that are near.
[[gnu::always_inline]] inline void copy_vectors(std::byte* to, const std::byte* from, Index bytes) {
  constexpr Index vector = Floats::vector_bytes;
  // g++ may split a `memcpy` of a vector's size in two.
  cover(bytes, 2 * vector, [&](Index at) {
    write_packet<vector>(to + at, read_packet<vector>(from + at));
    write_packet<vector>(to + at + vector, read_packet<vector>(from + at + vector));
  });
}

/// The same for at least one vector. Only the first and the last store may straddle cache lines.
[[gnu::always_inline]] inline void copy_aligning(std::byte* to, const std::byte* from, Index bytes) {
  constexpr Index vector = Floats::vector_bytes;
  const auto move = [&](Index at) { write_packet<vector>(to + at, read_packet<vector>(from + at)); };
  move(0);
  for (Index at = 1 + bytes_to_boundary(to + 1, vector); at + vector < bytes; at += vector) move(at);
  move(bytes - vector);
}

/// Copies rows of adjacent bytes. Short ones take a few overlapping moves each, which is cheaper than a call.
template <Index Move = 32>
void copy_rows(const Tile& to, const Tile& from, Index rows, Index bytes) {
  if constexpr (Move > 1) {
    if (bytes < Move) return copy_rows<Move / 2>(to, from, rows, bytes);
  }
  constexpr Index vector = Floats::vector_bytes;
  const bool loops = Move == 32 && bytes >= page_bytes / 2 && this_core().has_slow_memcpy;
  std::byte* target = to.at;
  const std::byte* source = from.at;
  for (const Index to_step = to.row_step, from_step = from.row_step; rows > 0;
       --rows, target += to_step, source += from_step) {
    if (loops) {
      copy_aligning(target, source, bytes);
    } else if (Move == 32 && bytes > 2 * Move && bytes < 8 * vector) {
      cover(bytes, vector, [&](Index at) { write_packet<vector>(target + at, read_packet<vector>(source + at)); });
    } else if (Move == 32 && bytes > 2 * Move) {
      std::memcpy(target, source, static_cast<std::size_t>(bytes));
    } else {
      std::memcpy(target, source, Move);
      std::memcpy(target + bytes - Move, source + bytes - Move, Move);
    }
  }
}

/// Sets `count` adjacent elements to the one at `value`.
template <Index Size>
void repeat(std::byte* to, const std::byte* value, Index count) {
  constexpr Index step = Floats::vector_bytes / Size;
  using Bits = std::conditional_t < Size<4, RawLane<Size>, std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>;
  const auto element = read_unaligned<Bits>(value);
  const auto pattern = Vector<Bits, isa::vector_bytes>{} + element;
  if (count >= step) return cover(count, step, [&](Index i) { write_unaligned(to + i * Size, pattern); });
  for (Index i = 0; i < count; ++i) write_unaligned(to + i * Size, element);
}

/// The way that takes any layout.
template <Index Size>
[[gnu::noinline]] void copy_elements(Tile to, Tile from, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    std::byte* target = to.from(row, 0).at;
    const std::byte* source = from.from(row, 0).at;
#pragma GCC unroll 4
    for (Index column = 0; column < columns; ++column) {
      std::memcpy(target + column * to.column_step, source + column * from.column_step, Size);
    }
  }
}

/// For a target whose columns are adjacent, and a source that differs only in running backwards, as a flipped image
/// or a BGR one does. Returns false for any other.
template <Index Size>
bool copy_mirrored(const Tile& to, const Tile& from, Index rows, Index columns) {
  const Index row_bytes = columns * Size;
  if (magnitude(from.column_step) != Size || rows * row_bytes < 4 * Mirror<Size>::bytes) return false;
  const bool backwards = from.column_step < 0;
  if (row_bytes <= Mirror<Size>::bytes) {
    if (to.row_step != row_bytes || magnitude(from.row_step) != row_bytes) return false;
    const Index done = Mirror<Size>(columns, from.row_step < 0, backwards)
                           .copy(to.at, from.from(0, backwards ? columns - 1 : 0).at, rows);
    if (done < rows) copy_elements<Size>(to.from(done, 0), from.from(done, 0), rows - done, columns);
    return true;
  }
  if (!backwards) return false;
  const Mirror<Size> mirror(1, true, false);
  constexpr Index step = Mirror<Size>::bytes / Size;
  for (Index row = 0; row < rows; ++row) {
    if (mirror.copy(to.from(row, 0).at, from.from(row, 0).at, columns) < columns)
      mirror.copy(to.from(row, columns - step).at, from.from(row, columns - step).at, step);
  }
  return true;
}

/// `copy_transposed` between planes and pixels that have fewer channels than a register has lanes. Each pixel's
/// register runs on into the next pixels, so there must be no gaps between them, and the last few go by themselves.
template <Index Size, Index Side = tile_side<Size>>
[[gnu::flatten]] bool copy_channels(Tile to, Tile from, Index rows, Index columns) {
  const bool joins = columns < rows;
  const Index channels = joins ? columns : rows;
  if constexpr (Size == 4 && Side == 16) {
    // Half a register straddles fewer cache lines, and takes fewer shuffles.
    if (channels <= 8) return copy_channels<Size, 8>(to, from, rows, columns);
  }
  const Index pixels = joins ? rows : columns;
  const Index covered = pixels - (Side - 1) / channels;
  if ((joins ? to.row_step : from.column_step) != channels * Size || covered < Side) return false;
  if (joins) {
    cover(covered, Side, [&](Index at) {
      transpose_tile<Size, Side>(to.from(at, 0).at, to.row_step, from.at + at * Size, from.column_step, channels, Side);
    });
    copy_elements<Size>(to.from(covered, 0), from.from(covered, 0), pixels - covered, channels);
  } else {
    cover(covered, Side, [&](Index at) {
      transpose_tile<Size, Side>(to.at + at * Size, to.row_step, from.from(0, at).at, from.column_step, Side, channels);
    });
    copy_elements<Size>(to.from(0, covered), from.from(0, covered), channels, pixels - covered);
  }
  return true;
}

/// `copy_transposed` for a tile of 4-byte elements that is thinner than a register.
[[gnu::flatten]] inline bool copy_small_squares(Tile to, Tile from, Index rows, Index columns) {
  constexpr Index side = 4;
  if (rows < side || columns < side) return false;
  // The inner loop is the long one, in runs that stay in the cache.
  constexpr Index run = 128;
  const bool is_tall = rows > columns;
  const Index length = is_tall ? rows : columns;
  const Tile target = is_tall ? to : to.transposed();
  const Tile source = is_tall ? from : from.transposed();
  for (Index first = 0; first < length; first += run) {
    const Index start = smaller_of(first, length - side);
    cover(is_tall ? columns : rows, side, [&](Index across) {
      cover(smaller_of(run, length - start), side, [&](Index along) {
        transpose_tile<4, side>(target.from(start + along, across).at, to.row_step,
                                source.from(start + along, across).at, from.column_step);
      });
    });
  }
  return true;
}

/// A transposition of this many bytes prefetches both of its sides, since the hardware cannot follow so many places.
inline constexpr Index prefetched_transposition_bytes = streamed_bytes / 2;

/// That is, unless a side is shorter than this.
inline constexpr Index least_prefetched_side = 16;

/// Prefetches a block of elements of `size` bytes, if they are adjacent along its rows or its columns.
[[gnu::noinline]] inline void prefetch_block(Tile block, Index rows, Index columns, Index size) {
  if (magnitude(block.column_step) != size) {
    block = block.transposed();
    std::swap(rows, columns);
  }
  if (magnitude(block.column_step) != size || columns <= 0) return;
  const std::byte* first = block.from(0, block.column_step < 0 ? columns - 1 : 0).at;
  const Index bytes = columns * size;
  for (Index row = 0; row < rows; ++row) {
    for (Index at = 0; at < bytes; at += cache_line) prefetch<1, 2>(first, row * block.row_step + at);
    prefetch<1, 2>(first, row * block.row_step + bytes - 1);
  }
}

/// For a target whose columns are adjacent and a source whose rows are, either way round. Returns false if the tile is
/// too thin for registers.
template <Index Size>
bool copy_transposed(Tile to, Tile from, Index rows, Index columns) {
  if (from.row_step < 0) {
    to = to.upside_down(rows);
    from = from.upside_down(rows);
  }
  Array<std::byte*, 4> parts{};
  if (is_weavable(columns) && to.row_step == columns * Size) {
    for (Index i = 0; i < columns; ++i) parts[i] = from.from(0, i).at;
    weave<Size>(to.at, parts.data(), columns, rows);
    return true;
  }
  if (can_unweave(rows, Size, from.column_step, columns)) {
    for (Index i = 0; i < rows; ++i) parts[i] = to.from(i, 0).at;
    unweave_some<Size>(parts, from.at, from.column_step / Size, columns);
    return true;
  }
  constexpr Index side = tile_side<Size>;
  if (rows < side || columns < side) {
    if constexpr (side > 4) {
      if (smaller_of(rows, columns) > 4 && copy_channels<Size>(to, from, rows, columns)) return true;
    }
    if constexpr (Size == 4 && side > 4) return copy_small_squares(to, from, rows, columns);
    return false;
  }
  // Squares of two cache lines a side, so that each line on either side is used up while it is in the cache.
  constexpr Index block = 2 * cache_line / Size;
  for (Index top = 0; top < rows; top += block) {
    for (Index left = 0; left < columns; left += block) {
      for (Index i = top; i < smaller_of(top + block, rows); i += side) {
        for (Index j = left; j < smaller_of(left + block, columns); j += side) {
          const Index row = smaller_of(i, rows - side);
          const Index column = smaller_of(j, columns - side);
          transpose_tile<Size>(to.from(row, column).at, to.row_step, from.from(row, column).at, from.column_step);
        }
      }
    }
  }
  return true;
}

/// Copies `rows` by `columns` elements of `Size` bytes, and touches no byte between them. The tiles do not overlap.
template <Index Size>
[[gnu::noinline]] void copy_tile(Tile to, Tile from, Index rows, Index columns) {
  if (columns == 1 || (rows > 1 && to.column_step != Size && to.row_step == Size)) {
    to = to.transposed();
    from = from.transposed();
    std::swap(rows, columns);
  }
  if (to.column_step == Size) {
    if constexpr (has_byte_shuffle) {
      if ((from.row_step < 0 || from.column_step < 0) && copy_mirrored<Size>(to, from, rows, columns)) return;
    }
    if (from.column_step == Size) return copy_rows(to, from, rows, columns * Size);
    const bool repeats = from.column_step == 0 && !is_weavable(columns);
    if (!repeats && magnitude(from.row_step) == Size && copy_transposed<Size>(to, from, rows, columns)) return;
    if (can_unweave(1, Size, from.column_step, columns)) {
      for (Index row = 0; row < rows; ++row)
        unweave_some<Size>({{to.from(row, 0).at}}, from.from(row, 0).at, from.column_step / Size, columns);
      return;
    }
    if (from.column_step == 0) {
      // Where no gap follows a short row, a whole vector may run on into the rows that are written next.
      const Index vector = to.row_step == columns * Size ? larger_of(Floats::vector_bytes / Size, columns) : columns;
      for (Index row = 0; row < rows; ++row)
        repeat<Size>(to.from(row, 0).at, from.from(row, 0).at, smaller_of(vector, (rows - row) * columns));
      return;
    }
  }
  // The inner loop should be the long one, if the tile is small enough to stay in the cache between its rounds.
  if (columns <= 4 && rows > columns && rows * larger_of(magnitude(to.row_step), magnitude(from.row_step)) <= 32768)
    return copy_elements<Size>(to.transposed(), from.transposed(), columns, rows);
  copy_elements<Size>(to, from, rows, columns);
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Copies that rearrange a few short axes, such as a pixel shuffle, an enlargement or the packing of a Bayer mosaic.
//
// The target's short, innermost axes make a *cell*, and the next axis runs along the cells. Each 16 bytes of the target
// are picked from a few *windows* of 16 bytes of the source.
#pragma once

#include "oriel/cpu/simd.hpp"
#include "oriel/cpu/tiling.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// For a copy from operand 1 to operand 0. It needs `has_byte_shuffle`.
class CellShuffle {
 public:
  /// Copies the space and returns true, or returns false if it has no such cells.
  [[gnu::noinline]] static bool copy(const Space& space, const Address* addresses, Workers* workers) {
    CellShuffle shuffle;
    Space cells = space;
    if (space.count() < 4 * least_cells || !shuffle.find_cells(cells)) return false;
    if (cells.count() < least_cells || !shuffle.find_windows(size_of(space.operands[0].type))) return false;
    const Tiling tiling(cells, addresses, cells.rank - 2);
    tiling.visit(workers, cells.count() * shuffle.cell_ / 4, false, [&](const Patch& patch) {
      const Tile to = tiling.tile(0, patch);
      const Tile from = tiling.tile(1, patch);
      for (Index row = 0; row < patch.rows; ++row)
        shuffle.copy_row(to.from(row, 0).at, from.from(row, 0).at, patch.columns);
    });
    return true;
  }

 private:
  /// Fewer do not repay the search for windows.
  static constexpr Index least_cells = 128;

  static constexpr Index width = 16;
  static constexpr Index most_cell_bytes = 256;
  static constexpr Index least_in_a_row = 32;
  static constexpr Index most_windows = 4;

  /// The 16 bytes of the target that begin `at` so many bytes into a step.
  struct Piece {
    Index at;
    Index windows;
    Array<Index, most_windows> starts;
    Array<Array<std::uint8_t, width>, most_windows> picks;
  };

  /// Takes the cell's axes off `space`.
  bool find_cells(Space& space) {
    const Index size = size_of(space.operands[0].type);
    const Index rank = space.rank;
    // Runs of this length are moved whole.
    if (space.inner_stride(1) == 1 && space.inner_extent() * size >= 2 * width) return false;
    for (cell_ = 0; cell_ < size; ++cell_) sources_[cell_] = cell_;
    for (; space.rank > 0 && space.inner_stride(0) * size == cell_; --space.rank) {
      const Index extent = space.inner_extent();
      source_step_ = space.inner_stride(1) * size;
      if (extent >= least_in_a_row) return rank - space.rank >= 2 && has_no_gaps_within(space, rank);
      if (extent * cell_ > most_cell_bytes) break;
      repeat_cell(extent);
      cell_ *= extent;
    }
    return false;
  }

  /// Extends the sources from one cell to `count` of them.
  void repeat_cell(Index count) {
    for (Index i = cell_; i < count * cell_; ++i) sources_[i] = sources_[i - cell_] + source_step_;
  }

  /// Whether all that lies between one cell's source and the next one's belongs to the view, and so may be read.
  static bool has_no_gaps_within(const Space& cells, Index rank) {
    const Index step = cells.inner_stride(1);
    Index span = 1;
    for (Index round = 1; round < rank && span < step; ++round) {
      Index axis = 0;
      while (axis < rank && magnitude(cells.operands[1].strides[axis]) != span) ++axis;
      span *= axis < rank ? cells.extents[axis] : 1;
    }
    return span == step;
  }

  bool find_windows(Index size) {
    cells_in_a_step_ = larger_of(width / cell_, 1);
    const Index step = cells_in_a_step_ * cell_;
    repeat_cell(cells_in_a_step_);
    for (Index at = 0; at < step; at += width) {
      Piece& piece = pieces_[piece_count_++];
      piece.at = smaller_of(at, larger_of(step - width, 0));
      if (!cover_with_windows(piece, smaller_of(step, width))) return false;
      // In a large cell, a window for each element gains nothing over moving the elements.
      if (cell_ > cache_line && piece.windows * size >= width) return false;
    }
    return true;
  }

  /// Each window starts at the lowest byte that no earlier one has.
  bool cover_with_windows(Piece& piece, Index bytes) const {
    constexpr std::uint8_t zero = 0x80;
    const Index* sources = sources_.data() + piece.at;
    std::uint32_t missing = (1U << bytes) - 1;
    piece.windows = 0;
    for (Index window = 0; window < most_windows; ++window) {
      Index lowest = -1;
      for (Index i = 0; i < bytes; ++i) {
        if ((missing >> i & 1U) != 0 && (lowest < 0 || sources[i] < sources[lowest])) lowest = i;
      }
      piece.windows += lowest < 0 ? 0 : 1;
      const Index start = piece.starts[window] = sources[larger_of(lowest, 0)];
      for (Index i = 0; i < width; ++i) {
        const bool takes = (missing >> i & 1U) != 0 && sources[i] - start < width;
        piece.picks[window][i] = takes ? static_cast<std::uint8_t>(sources[i] - start) : zero;
        missing &= ~((takes ? 1U : 0U) << i);
      }
    }
    return missing == 0;
  }

  /// A window or a store may run on into later cells, so the last few go byte by byte.
  void copy_row(std::byte* to, const std::byte* from, Index cells) const {
    const Index spare = divide_up(width, smaller_of(source_step_, cell_));
    const Index end = larger_of(cells - spare, 0) / cells_in_a_step_ * cells_in_a_step_;
    // The pieces share cache lines, so a band of cells goes through all of them before the next band starts.
    const Index band = piece_count_ == 1 ? end : 2048 / cell_;
    for (Index first = 0; first < end; first += band) {
      const Index steps = smaller_of(band, end - first) / cells_in_a_step_;
      for (Index i = 0; i < piece_count_; ++i) {
        const Piece& piece = pieces_[i];
        const auto pick = piece.windows == 1   ? &CellShuffle::pick<1>
                          : piece.windows == 2 ? &CellShuffle::pick<2>
                                               : &CellShuffle::pick<4>;
        (this->*pick)(piece, to + first * cell_ + piece.at, from + first * source_step_, steps);
      }
    }
    for (Index cell = end; cell < cells; ++cell) {
      for (Index i = 0; i < cell_; ++i) to[cell * cell_ + i] = from[cell * source_step_ + sources_[i]];
    }
  }

  template <Index Windows>
  void pick(Piece piece, std::byte* to, const std::byte* from, Index steps) const {
    const Index to_step = cells_in_a_step_ * cell_;
    const Index from_step = cells_in_a_step_ * source_step_;
#pragma GCC unroll 2
    for (; steps > 0; --steps, to += to_step, from += from_step) {
      Packet<width> bytes{};
#pragma GCC unroll 4
      for (Index i = 0; i < Windows; ++i)
        bytes |= pick_bytes(read_packet<width>(from + piece.starts[i]), read_packet<width>(piece.picks[i].data()));
      write_packet<width>(to, bytes);
    }
  }

  Index cell_ = 0;         ///< Its bytes in the target.
  Index source_step_ = 0;  ///< The bytes from one cell's source to the next one's.
  Index cells_in_a_step_ = 1;
  Index piece_count_ = 0;
  Array<Index, most_cell_bytes> sources_;  ///< Where each byte of a step comes from.
  Array<Piece, most_cell_bytes / width> pieces_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

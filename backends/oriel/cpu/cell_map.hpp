// Maps whose two innermost axes are short, and would merge but for some inputs, such as one that is broadcast along
// either.
//
// Those axes make a *cell* of a few *lines*, and the next one runs along the cells. Each such *uneven* input is laid
// out in a buffer, after which a whole cell is one row to the `Mapper`.
#pragma once

#include <utility>

#include "oriel/cpu/mapper.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

class CellMap {
 public:
  /// For a space that it `suits`.
  CellMap(const Space& space, const Mapper& mapper, Traffic traffic)
      : space_(space), mapper_(mapper), traffic_(traffic), cell_(space.inner_extent(1) * space.inner_extent()) {}

  static constexpr bool suits(const Space& space) {
    if (space.rank < 3 || !is_even(space, 0) || Tiling::transposed_axis(space) != space.rank - 2) return false;
    const Index cell = space.inner_extent(1) * space.inner_extent();
    Index uneven = 0;
    for (Index i = 1; i < space.operand_count; ++i) {
      if (!is_even(space, i) && (++uneven > most_uneven || !repays_a_buffer(space, i, cell))) return false;
    }
    return space.inner_extent(2) * cell >= least_run;
  }

  void run(const Address* addresses, Workers* workers, Index work) const {
    Space lines = space_;
    --lines.rank;
    const Tiling tiling(lines, addresses, lines.rank - 2);
    tiling.visit(workers, work, /*whole_rows=*/true, [&](const Patch& patch) {
      Array<Tile, Mapper::max_tiles> firsts;
      tiling.put_tiles(firsts.data(), 0, space_.operand_count, patch);
      run_cells(firsts.data(), patch.rows);
      if (traffic_ == Traffic::streamed) stream_fence();
    });
  }

 private:
  /// The bytes of a buffer, and how many there are.
  static constexpr Index room = 8192;
  static constexpr Index most_uneven = 4;

  /// With fewer elements in a run of cells, bands along an axis further out are faster.
  static constexpr Index least_run = 128;

  struct Axis {
    Index count;
    Index to_step;
    Index from_step;
  };

  static constexpr bool is_even(const Space& space, Index operand) {
    return space.inner_stride(operand, 1) == space.inner_stride(operand) * space.inner_extent();
  }

  static constexpr bool repays_a_buffer(const Space& space, Index operand, Index cell) {
    const Index size = size_of(space.operands[operand].type);
    if (cell > room / size) return false;
    const Index step = space.inner_stride(operand, 2);
    if (step == 0) return true;
    // An element that repeats is slow to write, unless all lines take one copy.
    if (space.inner_stride(operand) == 0 && step != space.inner_extent(1) * space.inner_stride(operand, 1))
      return false;
    // Long lines are as fast where they lie, unless a cell is too large for bands and too small for a patch of its own.
    return space.inner_extent() * size <= cache_line ||
           (cell > Tiling::most_layered && cell <= 2 * Tiling::most_layered);
  }

  /// Each row of `firsts` is a cell, and each element the first of a line.
  void run_cells(const Tile* firsts, Index cells) const {
    Index band = cells;
    for (Index i = 1; i < space_.operand_count; ++i) {
      if (!is_even(space_, i) && firsts[i].row_step != 0)
        band = smaller_of(band, room / (mapper_.mover(i).size * cell_));
    }
    alignas(cache_line) Array<std::byte, most_uneven * room> buffers;
    Array<Tile, Mapper::max_tiles> block;
    for (Index first = 0; first < cells; first += band) {
      const Index count = smaller_of(band, cells - first);
      std::byte* buffer = buffers.data();
      for (Index i = 0; i < space_.operand_count; ++i) {
        const Index size = mapper_.mover(i).size;
        block[i] = {firsts[i].from(first, 0).at, firsts[i].row_step, space_.inner_stride(i) * size};
        if (is_even(space_, i)) continue;
        const bool moves = block[i].row_step != 0;
        if (moves || first == 0) lay_out(buffer, block[i], i, moves ? count : 1);
        block[i] = {std::exchange(buffer, buffer + room), moves ? cell_ * size : 0, size};
      }
      map_block(mapper_, block.data(), count, cell_, traffic_);
    }
  }

  /// Copies `count` cells of an input. `from` has the first line of each.
  void lay_out(std::byte* to, const Tile& from, Index operand, Index count) const {
    const ElementMover& mover = mapper_.mover(operand);
    const Index columns = space_.inner_extent();
    Axis outer{count, cell_ * mover.size, from.row_step};
    Axis inner{space_.inner_extent(1), columns * mover.size, space_.inner_stride(operand, 1) * mover.size};
    if (outer.from_step == inner.count * inner.from_step) inner.count *= std::exchange(outer.count, 1);
    if (outer.count > inner.count) std::swap(outer, inner);
    for (Index i = 0; i < outer.count; ++i) {
      mover.copy({to + i * outer.to_step, inner.to_step, mover.size},
                 {from.at + i * outer.from_step, inner.from_step, from.column_step}, inner.count, columns);
    }
  }

  const Space& space_;
  const Mapper& mapper_;
  Traffic traffic_;
  Index cell_;  // Its elements.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

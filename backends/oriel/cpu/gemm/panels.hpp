// How a Gemm's kernels get each block of B: where it lies, or copied to panels of floats.
#pragma once

#include "oriel/cpu/gemm/job.hpp"
#include "oriel/cpu/gemm/packed.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

struct Block {
  Index top;
  Index rows;
  Index left;
  Index columns;
  Index front;
  Index depth;
};

/// Columns of B that one call of a kernel covers.
struct Panels {
  Tile tile;
  Index columns;
  StripKernel* const* kernels;
};

class PanelSource {
 public:
  /// For products with the sizes and steps of `product`, and `room` floats for copies.
  PanelSource(const GemmJob& job, const Product& product, Index room)
      : job_(job),
        product_(product),
        reads_a_down_(allows_ragged_tiles() && has_light_transposed_a()),
        ragged_(reads_a_down_ || (allows_ragged_tiles() && suits_ragged_tiles())),
        copies_(job.method.variant != GemmVariant::dots && !ragged_ &&
                (!reads_in_place() || panel_width * job.method.depth_block > room)) {}

  void use(float* room) { room_ = room; }

  /// Whether whole panels are copied. A last, partial one may be copied anyway.
  [[nodiscard]] bool copies() const { return copies_; }

  /// Whether `RaggedTile` reads all of each block.
  [[nodiscard]] bool is_ragged() const { return ragged_; }

  /// Whether `RaggedTile` reads a column-major A where it lies. Transposing that would take as long as a narrow
  /// product.
  [[nodiscard]] bool reads_a_down() const { return reads_a_down_; }

  /// Whether `Sweep` reads all of each block.
  [[nodiscard]] bool sweeps() const { return job_.method.variant == GemmVariant::wide && !ragged_ && !copies_; }

  [[nodiscard]] bool is_packed() const { return job_.method.variant == GemmVariant::packed; }

  /// Of the block at `left`, up to `width`. A window may start inside a packed panel. The rest of that panel is then a
  /// block of its own.
  [[nodiscard]] Index columns_from(Index left, Index width) const {
    if (ragged_) return ragged_columns(product_.columns - left, width);
    const Index inside = is_packed() && !copies_ ? (product_.first_packed_column + left) % panel_width : 0;
    return smaller_of(inside != 0 ? smaller_of(panel_width - inside, width) : width, product_.columns - left);
  }

  /// B from column `column` of a block. For packed weights it is good to the end of that column's panel.
  [[nodiscard]] Tile from(const Block& block, Index column) const {
    if (!is_packed()) return product_.b.from(block.front, block.left + column);
    const Index size = job_.b_type->size;
    const Index first = product_.first_packed_column;
    const PackedMatrix matrix{product_.b.at - first * size, job_.packed_columns, size};
    const Tile panel = matrix.panel(block.front, block.depth, first + (block.left + column) * packed_step());
    return {panel.at, panel.row_step, product_.b.column_step};
  }

  /// A block's whole panels, and then the rest. Either may have no columns.
  [[nodiscard]] Array<Panels, 2> panels_of(const Block& block) const {
    const FactorType& type = *job_.b_type;
    if (job_.method.variant == GemmVariant::dots) return {{{from(block, 0), block.columns, type.dots.data()}, {}}};
    if (sweeps()) return {{{from(block, 0), block.columns, type.sweeps.data()}, {}}};
    if (ragged_) return {{{from(block, 0), block.columns, type.ragged_tiles.data()}, {}}};
    const Index rest = block.columns % panel_width;
    const Index whole = block.columns - rest;
    Panels body{Tile::of(room_, panel_width), whole, type.float_tiles_for(panel_width)};
    Panels tail{Tile::of(room_, round_up(rest, Floats::lanes)), rest, type.float_tiles_for(rest)};
    if (copies_) {
      copy(block, 0);
      body.tile.column_step = panel_width * block.depth * 4;
      tail.tile.at += whole * block.depth * 4;
      return {{body, tail}};
    }
    body.tile = from(block, 0);
    body.tile.column_step *= is_packed() ? panel_width * block.depth : panel_width;
    body.kernels = type.tiles.data();
    if (rest == 0) return {{body, tail}};
    if (type.is_float() && rest % Floats::lanes == 0) {
      tail.tile = from(block, whole);
    } else {
      copy(block, whole);
    }
    return {{body, tail}};
  }

 private:
  [[nodiscard]] bool has_light_transposed_a() const {
    if (!job_.a_type->is_float() || !is_light_column_major(product_.a, product_.rows, job_.depth)) return false;
    // A ragged tile has at least half of a panel's vectors.
    const bool fills_tiles = divide_up(product_.columns, Floats::lanes) >= geometry.vectors / 2;
    return product_.columns <= long_row_of_b && (fills_tiles || product_.rows <= geometry.rows);
  }

  [[nodiscard]] bool allows_ragged_tiles() const {
    return (product_.columns >= Floats::lanes || product_.rows <= geometry.rows) && product_.b.column_step == 4 &&
           job_.b_type->is_float() && !is_packed() && job_.method.variant != GemmVariant::dots;
  }

  [[nodiscard]] bool suits_ragged_tiles() const {
    const Index rows = product_.rows;
    const Index columns = product_.columns;
    const bool fills_tiles = columns % (columns <= panel_width ? Floats::lanes : panel_width) == 0;
    const bool is_aligned = (4 * columns | product_.b.row_step) % Floats::vector_bytes == 0;
    if (rows > (is_aligned ? 2 * geometry.rows : 64) || is_crowded()) return false;
    // A single tile takes such rows whole, and so reads B straight through.
    if (rows == 1 && columns <= 8 * Floats::lanes && this_core().wants_long_runs) return true;
    // Down the long rows of a large B they would wait for memory. The fewest rows of A sweep those faster anyway.
    if (columns >= long_row_of_b || job_.method.variant == GemmVariant::wide) {
      return rows > (fills_tiles ? few_rows : 2) && !(has_tall_tile && rows == tall_rows) && job_.depth > 16 &&
             columns * job_.depth <= 2 * heap_room.b;
    }
    return !(fills_tiles && reads_in_place()) && (rows <= few_rows || columns * job_.depth < streamed_bytes / 4);
  }

  /// The other variants have their own limits on the strips that read B in place.
  [[nodiscard]] bool is_crowded() const { return job_.method.has_float_tiles && product_.has_crowded_b(job_.depth); }

  /// For a B of floats. The rows may be a window's, or those that `PanelWalk` has left.
  [[nodiscard]] bool repays_copy() const {
    return job_.method.variant == GemmVariant::blocked || (job_.method.walks && product_.rows > most_layered_rows);
  }

  /// For a 16-bit B. Only a copy can be made into pairs.
  [[nodiscard]] bool widens_in_place() const {
    if (job_.method.variant != GemmVariant::blocked) return product_.rows <= most_widening_rows;
    return product_.columns >= panel_width && product_.columns <= long_row_of_b &&
           product_.rows <= (job_.pairing != nullptr ? 2 * few_rows : most_widening_rows);
  }

  [[nodiscard]] bool reads_in_place() const {
    if (product_.b.column_step != job_.b_type->size) return false;
    if (!job_.b_type->is_float()) return widens_in_place();
    if (is_crowded()) return false;
    if (!repays_copy() || product_.columns <= panel_width) return true;
    // Short rows of whole cache lines are read almost as fast as panels, so only many strips repay a copy.
    const Tile& b = product_.b;
    return product_.rows <= 2 * panel_width && magnitude(b.row_step) <= 16 * cache_line &&
           b.row_step % cache_line == 0 && bytes_to_boundary(b.at, cache_line) == 0;
  }

  /// Whether `transpose_to_panels` makes the copy. A deep one gains nothing by that.
  [[nodiscard]] bool transposes_whole_panels() const {
    const FactorType& type = *job_.b_type;
    return type.is_float() && product_.b.row_step == 4 && !is_packed() && job_.depth <= 128 &&
           !type.needs_prefetches(product_.b, job_.depth, product_.columns * job_.depth);
  }

  [[nodiscard]] Index packed_step() const { return product_.b.column_step / job_.b_type->size; }

  /// Copies a block's columns from `begin` on to panels of floats.
  void copy(const Block& block, Index begin) const {
    const FactorType& type = *job_.b_type;
    const bool adjacent = product_.b.column_step == type.size;
    if (adjacent && !is_packed())
      return type.copy_to_panels(room_, from(block, begin), block.depth, block.columns - begin);
    Index first = begin;
    if (transposes_whole_panels()) {
      first += (block.columns - begin) & -panel_width;
      transpose_to_panels(room_, from(block, begin), block.depth, first - begin);
    }
    for (; first < block.columns; first += panel_width) {
      float* panel = room_ + (first - begin) * block.depth;
      const Index columns = smaller_of(panel_width, block.columns - first);
      if (adjacent && run_from(block, first) >= columns) {
        type.copy_to_panels(panel, from(block, first), block.depth, columns);
        continue;
      }
      const Index pitch = round_up(columns, Floats::lanes);
      for (Index k = 0; pitch != columns && k < block.depth; ++k) store(panel + (k + 1) * pitch - Floats::lanes, 0.0F);
      for (Index done = 0, count = 0; done < columns; done += count) {
        count = smaller_of(run_from(block, first + done), columns - done);
        type.gather_part(Tile::of(panel + done, pitch), from(block, first + done), block.depth, count,
                         product_.columns * job_.depth);
      }
    }
  }

  /// For how many columns `from(block, column)` is good, up to a panel's.
  [[nodiscard]] Index run_from(const Block& block, Index column) const {
    if (!is_packed()) return panel_width;
    const Index step = packed_step();
    return divide_up(panel_width - (product_.first_packed_column + (block.left + column) * step) % panel_width, step);
  }

  const GemmJob& job_;
  const Product& product_;
  bool reads_a_down_;
  bool ragged_;
  bool copies_;
  float* room_ = nullptr;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

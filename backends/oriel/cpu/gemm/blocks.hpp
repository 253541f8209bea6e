// One thread's matrix product: the loops over cache blocks around the micro-kernels.
#pragma once

#include "oriel/cpu/gemm/job.hpp"
#include "oriel/cpu/gemm/packed.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A block of B stays in the second-level cache while every strip of A passes over it, and a strip stays in the first.
/// Sums wait in scratch memory between blocks of K, so the output is written once.
class BlockedProduct {
 public:
  /// For products with the sizes and steps of `product`.
  BlockedProduct(const GemmJob& job, const Product& product, const Room& room)
      : job_(job),
        product_(product),
        dots_(job.method.variant == GemmVariant::dots),
        copies_a_(!job.a_type->is_float() || (product.a.column_step != 4 && job.depth > 1)),
        copies_b_(!dots_ && (!reads_b_in_place() || panel_width * job.method.depth_block > room.b)),
        stores_(job.epilogue.scale != nullptr && (product.tiles[0].column_step == 4 || product.columns == 1)),
        keeps_sums_(job.depth > job.method.depth_block) {
    const Index depth = job.method.depth_block;
    strip_ = smaller_of(product.rows, dots_ ? smaller_of(few_rows, stack_room.a / depth) : geometry.rows);
    const Index strip = strip_;
    width_ = block_width(room);
    height_ = keeps_sums_ && product.rows > strip ? even_block(product.rows, room.sums / width_ / strip * strip, strip)
                                                  : product.rows;
    band_ = copies_a_ && product.rows > strip ? room.a / depth / strip * strip : height_;
  }

  /// Whether the loops would be the same with `stack_room`.
  [[nodiscard]] bool fits_stack() const {
    const Index depth = job_.method.depth_block;
    return (!copies_a_ || smaller_of(band_, height_) * depth <= stack_room.a) &&
           (copies_b_ ? width_ : smaller_of(width_, panel_width)) * depth <= stack_room.b &&
           (keeps_sums_ ? height_ : strip_) * width_ <= stack_room.sums;
  }

  void use(float* memory, const Room& room) {
    a_room_ = memory;
    b_room_ = a_room_ + room.a;
    sums_ = b_room_ + room.b;
  }

  void run() {
    const Index depth_block = job_.method.depth_block;
    for (Index top = 0; top < product_.rows; top += height_) {
      for (Block block{top, smaller_of(height_, product_.rows - top), 0, 0, 0, 0}; block.left < product_.columns;
           block.left += block.columns) {
        block.columns = columns_from(block.left);
        for (block.front = 0; block.front < job_.depth; block.front += depth_block) {
          block.depth = smaller_of(depth_block, job_.depth - block.front);
          multiply(block);
        }
      }
    }
  }

 private:
  /// Narrow strips wait for their epilogue until they have this many sums, which then share the cost of its call.
  static constexpr Index finish_floats = 1024;
  static_assert(2 * finish_floats <= stack_room.sums);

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

  /// What is left to prefetch of the next block.
  struct Prefetch {
    const std::byte* at;
    Index bytes;
    Index bytes_per_turn;
    Index step_per_turn;
    Index share;  ///< How far `at` moves from one strip to the next.

    void give_share(Strip& strip) {
      const bool has_share = share <= bytes;
      strip.ahead = at;
      strip.ahead_bytes = has_share ? bytes_per_turn : 0;
      strip.ahead_step = step_per_turn;
      at += has_share ? share : 0;
      bytes -= share;
    }
  };

  [[nodiscard]] bool is_packed() const { return job_.method.variant == GemmVariant::packed; }

  /// Whether B is read where it lies, in blocks for each of whose rows a strip takes one turn.
  [[nodiscard]] bool is_banded() const {
    return job_.method.variant == GemmVariant::bands && !copies_b_ && job_.depth > 32;
  }

  /// Whether each block's strips prefetch the next block. Otherwise the first strip waits for all of it, which only a
  /// great many others can make up for.
  [[nodiscard]] bool prefetches() const {
    return is_banded() || (is_packed() && !copies_b_ && product_.rows > strip_ && product_.rows <= 64 * geometry.rows);
  }

  [[nodiscard]] Index block_floats_of_b(const Room& room) const {
    // A block shares the cache with one that is being prefetched.
    if (!copies_b_) return prefetches() ? heap_room.b / 2 : heap_room.b;
    // Factors that almost fit in the cache are cheap to read again, and a large copy would push them out.
    const bool near = larger_of(product_.rows, product_.columns) * job_.depth <= 2 * heap_room.b;
    return near ? smaller_of(room.b, heap_room.b / 4) : room.b;
  }

  [[nodiscard]] Index block_width(const Room& room) const {
    static_assert(turn_depth * panel_width * geometry.rows <= stack_room.sums);
    if (is_banded()) return turn_depth * panel_width;
    const Index depth = job_.method.depth_block;
    const Index b_floats = block_floats_of_b(room);
    // The divisions below would show in a small product's time.
    const Index whole = round_up(product_.columns, panel_width);
    if (whole <= room.sums / geometry.rows && whole * depth <= b_floats) return whole;
    Index widest = room.sums / strip_;
    if (copies_b_ || product_.rows > strip_) widest = smaller_of(widest, b_floats / depth);
    const Index unit = widest < panel_width ? Floats::lanes : panel_width;
    return even_block(product_.columns, widest / unit * unit, unit);
  }

  [[nodiscard]] bool reads_b_in_place() const {
    if (product_.b.column_step != job_.b_type->size) return false;
    if (!job_.b_type->is_float()) return product_.rows <= few_rows && job_.method.variant != GemmVariant::blocked;
    if (job_.method.variant != GemmVariant::blocked || product_.columns <= panel_width) return true;
    // Short rows of whole cache lines are read almost as fast as panels, so only many strips repay a copy.
    const Tile& b = product_.b;
    return product_.rows <= 2 * panel_width && magnitude(b.row_step) <= 16 * cache_line &&
           b.row_step % cache_line == 0 && bytes_to_boundary(b.at, cache_line) == 0;
  }

  /// A window may start inside a packed panel. The rest of that panel is then a block of its own.
  [[nodiscard]] Index columns_from(Index left) const {
    const Index inside = is_packed() && !copies_b_ ? (product_.first_packed_column + left) % panel_width : 0;
    return smaller_of(inside != 0 ? smaller_of(panel_width - inside, width_) : width_, product_.columns - left);
  }

  /// B from column `column` of a block. For packed weights it is good to the end of that column's panel.
  [[nodiscard]] Tile b_from(const Block& block, Index column) const {
    if (!is_packed()) return product_.b.from(block.front, block.left + column);
    const Index size = job_.b_type->size;
    const Index first = product_.first_packed_column;
    const PackedMatrix matrix{product_.b.at - first * size, job_.packed_columns, size};
    const Tile panel = matrix.panel(block.front, block.depth, first + (block.left + column) * packed_step());
    return {panel.at, panel.row_step, product_.b.column_step};
  }

  [[nodiscard]] Index packed_step() const { return product_.b.column_step / job_.b_type->size; }

  /// Copies a block's columns from `begin` on to panels of floats.
  void copy_b(const Block& block, Index begin) const {
    const FactorType& type = *job_.b_type;
    const bool adjacent = product_.b.column_step == type.size;
    if (adjacent && !is_packed())
      return type.copy_to_panels(b_room_, b_from(block, begin), block.depth, block.columns - begin);
    for (Index first = begin; first < block.columns; first += panel_width) {
      float* panel = b_room_ + (first - begin) * block.depth;
      const Index columns = smaller_of(panel_width, block.columns - first);
      if (adjacent && run_from(block, first) >= columns) {
        type.copy_to_panels(panel, b_from(block, first), block.depth, columns);
        continue;
      }
      const Index pitch = round_up(columns, Floats::lanes);
      for (Index k = 0; pitch != columns && k < block.depth; ++k) store(panel + (k + 1) * pitch - Floats::lanes, 0.0F);
      for (Index done = 0, count = 0; done < columns; done += count) {
        count = smaller_of(run_from(block, first + done), columns - done);
        type.gather(Tile::of(panel + done, pitch), b_from(block, first + done), block.depth, count);
      }
    }
  }

  /// For how many columns `b_from(block, column)` is good, up to a panel's.
  [[nodiscard]] Index run_from(const Block& block, Index column) const {
    if (!is_packed()) return panel_width;
    const Index step = packed_step();
    return divide_up(panel_width - (product_.first_packed_column + (block.left + column) * step) % panel_width, step);
  }

  /// A block's whole panels, and then the rest. Either may have no columns.
  [[nodiscard]] Array<Panels, 2> panels_of(const Block& block) const {
    const FactorType& type = *job_.b_type;
    if (dots_) return {{{b_from(block, 0), block.columns, type.dots.data()}, {}}};
    const Index rest = block.columns % panel_width;
    const Index whole = block.columns - rest;
    Panels body{Tile::of(b_room_, panel_width), whole, type.float_tiles_for(panel_width)};
    Panels tail{Tile::of(b_room_, round_up(rest, Floats::lanes)), rest, type.float_tiles_for(rest)};
    if (copies_b_) {
      copy_b(block, 0);
      body.tile.column_step = panel_width * block.depth * 4;
      tail.tile.at += whole * block.depth * 4;
      return {{body, tail}};
    }
    body.tile = b_from(block, 0);
    body.tile.column_step *= is_packed() ? panel_width * block.depth : panel_width;
    if (!type.is_float()) body.kernels = type.tiles.data();
    if (job_.method.variant == GemmVariant::wide) body.kernels = type.sweeps.data();
    if (rest == 0) return {{body, tail}};
    if (type.is_float() && rest % Floats::lanes == 0) {
      tail.tile = b_from(block, whole);
    } else {
      copy_b(block, whole);
    }
    return {{body, tail}};
  }

  /// Spread over the block's strips as evenly as whole lines allow. Each takes some columns of a band, or a run of
  /// packed weights.
  [[nodiscard]] Prefetch prefetch_after(Block block) const {
    if (!prefetches()) return {};
    const Index turns = block.columns / panel_width * (block.depth / turn_depth);
    const Index strips = divide_up(block.rows, strip_);
    block.front += block.depth;
    if (block.front == job_.depth) block = {block.top, block.rows, block.left + block.columns, 0, 0, 0};
    if (turns == 0 || block.left == product_.columns) return {};
    block.depth = smaller_of(job_.method.depth_block, job_.depth - block.front);
    const Tile next = b_from(block, 0);
    const Index row_bytes = columns_from(block.left) * job_.b_type->size;
    if (is_banded()) {
      const Index share = divide_up(row_bytes, cache_line * strips) * cache_line;
      return {next.at, round_up(row_bytes, share), share, next.row_step, share};
    }
    const Index lines = divide_up(row_bytes * block.depth, cache_line * turns * strips);
    const Index per_turn = smaller_of(lines, divide_up(4 * panel_width, cache_line)) * cache_line;
    return {next.at, row_bytes * block.depth, per_turn, per_turn, per_turn * turns};
  }

  void multiply(const Block& block) const {
    Array<Panels, 2> panels = panels_of(block);
    bool paired = job_.pairing != nullptr && copies_b_ && block.rows > few_rows;
    const bool last = block.front + block.depth == job_.depth;
    const bool stores = last && stores_;
    const Tile output = product_.tiles[0].from(block.top, block.left);
    Prefetch next = prefetch_after(block);
    Strip strip;  // Clearing it would show in a small product's time.
    strip.earlier_pitch = width_;
    strip.to_pitch = stores ? output.row_step / 4 : width_;
    // The strips of a small block are so short that the hardware follows them.
    strip.distant = product_.rows * (product_.columns + job_.depth) > 2 * heap_room.b &&
                    block.depth * block.columns > 8192 && job_.method.variant != GemmVariant::bands;
    strip.scale = stores ? *job_.epilogue.scale : 1.0F;
    // Strips are joined unless each has an epilogue or prefetches of its own.
    const bool joins = joins_strips && stores && !strip.distant && !prefetches() && strip_ == geometry.rows;
    Index finished = 0;
    const auto sums_of = [&](Index row) { return sums_ + (keeps_sums_ ? row : row - finished) * width_; };
    for (Index top = 0; top < block.rows; top += band_) {
      const Index bottom = smaller_of(top + band_, block.rows);
      const Tile a = band_of(block, top, bottom);
      if (paired) paired = pair_up(block, panels, top, bottom);
      strip.depth = paired ? divide_up(block.depth, 2) : block.depth;
      strip.a_pitch = a.row_step / 4;
      for (Index row = top; row < bottom; row += strip.rows) {
        const Index rows = strip.take_rows(bottom - row, strip_, joins);
        strip.a = a.row<const float>(row - top);
        strip.earlier = block.front != 0 ? sums_of(row) : nullptr;
        strip.to = stores ? output.row<float>(row) : sums_of(row);
        next.give_share(strip);
        multiply_strip(strip, rows, panels, !stores && !dots_);
        const Index waiting = row + rows - finished;
        if (!last || stores || (waiting * width_ < finish_floats && row + rows < block.rows)) continue;
        finish(Tile::of(sums_of(finished), width_), block.top + finished, block.left, waiting, block.columns);
        finished += waiting;
      }
    }
  }

  /// Turns the copy of A's band into pairs, and with the first band that of B. Where the values do not allow it, both
  /// are floats again.
  [[gnu::noinline]] bool pair_up(const Block& block, Array<Panels, 2>& panels, Index top, Index bottom) const {
    const Pairing& pairing = *job_.pairing;
    bool allowed = pairing.pair_rows(a_room_, job_.method.depth_block, bottom - top, block.depth);
    for (Panels& part : panels) {
      for (Index at = 0; allowed && top == 0 && at * panel_width < part.columns; ++at) {
        const Index pitch = part.tile.row_step / 4;
        allowed = pairing.pair_panel(part.tile.from(0, at).row<float>(0), pitch, block.depth);
        part.kernels = pairing.tiles[pitch / Floats::lanes - 1].data();
      }
    }
    if (allowed) return true;
    panels = panels_of(block);
    static_cast<void>(band_of(block, top, bottom));
    return false;
  }

  /// `padded` says that the sums have room for whole vectors.
  static void multiply_strip(Strip& strip, Index rows, const Array<Panels, 2>& panels, bool padded) {
    for (const Panels& part : panels) {
      if (part.columns == 0) continue;
      strip.b = part.tile;
      strip.columns = padded ? round_up(part.columns, Floats::lanes) : part.columns;
      part.kernels[rows - 1](strip);
      if (strip.earlier != nullptr) strip.earlier += part.columns;
      strip.to += part.columns;
      strip.ahead_bytes = 0;
    }
  }

  /// A block's rows of A from `top` to `bottom`, as adjacent floats.
  [[nodiscard]] Tile band_of(const Block& block, Index top, Index bottom) const {
    const Tile a = product_.a.from(block.top + top, block.front);
    if (!copies_a_) return a;
    const Tile copy = Tile::of(a_room_, job_.method.depth_block);
    job_.a_type->gather(copy, a, bottom - top, block.depth);
    return copy;
  }

  void finish(const Tile& sums, Index top, Index left, Index rows, Index columns) const {
    Array<Tile, Mapper::max_tiles> tiles;
    tiles[0] = product_.tiles[0].from(top, left);
    tiles[1] = sums;
    for (Index i = 2; i < job_.epilogue.tile_count; ++i) tiles[i] = product_.tiles[i].from(top, left);
    job_.epilogue.mapper(tiles.data(), rows, columns);
  }

  const GemmJob& job_;
  const Product& product_;
  bool dots_;
  bool copies_a_;
  bool copies_b_;
  bool stores_;      // Whether the kernels write the output themselves.
  bool keeps_sums_;  // Whether K has several blocks.
  Index strip_;      // The most rows of a strip.
  Index width_;      // The columns of a block.
  Index height_;     // The rows of a block.
  Index band_;       // The rows of A that are copied at once.
  float* a_room_ = nullptr;
  float* b_room_ = nullptr;
  float* sums_ = nullptr;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// How one thread's matrix product is cut into cache blocks and strips, and what is prefetched for them.
#pragma once

#include "oriel/cpu/gemm/far_b.hpp"
#include "oriel/cpu/gemm/panels.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// What is left to prefetch of the next block.
struct BlockPrefetch {
  const std::byte* at;
  Index bytes;
  Index bytes_per_turn;
  Index step_per_turn;
  Index share;        ///< How far `at` moves from one strip to the next.
  Index strips = 0;   ///< If not 0, so many are left to divide the `bytes` of each row among them.
  Index sharers = 0;  ///< See `Strip::sharers`.
  Index given = 0;

  void give_share(Strip& strip) {
    if (strips != 0) bytes_per_turn = share = divide_up(bytes, cache_line * strips--) * cache_line;
    const bool has_share = share <= bytes;
    strip.ahead = at;
    strip.ahead_bytes = has_share ? bytes_per_turn : 0;
    strip.ahead_step = step_per_turn;
    at += has_share ? share : 0;
    bytes -= share;
    strip.sharers = sharers;
    strip.place = given++;
  }
};

/// A block of B stays in the second-level cache while every strip of A passes over it, and a strip stays in the first.
struct Blocking {
  const GemmJob& job;
  const Product& product;
  PanelSource b;
  bool dots;
  bool copies_a;
  bool keeps_sums;  ///< Whether K has several blocks.
  bool spreads;
  bool b_has_gaps;
  bool is_narrow;    ///< Whether blocks have `narrow_width`, and each prefetches the rows of the next.
  Index strip_rows;  ///< The most rows of a strip.
  Index width;       ///< The columns of a block.
  Index height;      ///< The rows of a block.
  Index band;        ///< The rows of A that are copied at once.

  /// For products with the sizes and steps of `product`.
  Blocking(const GemmJob& given_job, const Product& given_product, const Room& room)
      : job(given_job),
        product(given_product),
        b(job, product, room.b),
        dots(job.method.variant == GemmVariant::dots),
        copies_a(!job.a_type->is_float() || (product.a.column_step != 4 && job.depth > 1 && !b.reads_a_down())),
        keeps_sums(job.depth > job.method.depth_block),
        spreads(spreads_dots(job, product)),
        b_has_gaps(has_gaps_in_b(job, product)) {
    const Index depth = job.method.depth_block;
    // A window may have more rows than the product that chose the variant, if it turns a batch into rows.
    const bool has_few_kernels = dots || job.method.variant == GemmVariant::wide;
    strip_rows = smaller_of(product.rows, has_few_kernels ? smaller_of(few_rows, stack_room.a / depth) : geometry.rows);
    // A strip of the rows that tall ones leave over would cost what those gain.
    if (has_tall_tile && is_banded() && product.rows % tall_rows == 0) strip_rows = tall_rows;
    is_narrow = is_banded() && !is_tall();
    width = block_width(room);
    height = keeps_sums && product.rows > strip_rows
                 ? even_block(product.rows, room.sums / width / strip_rows * strip_rows, strip_rows)
                 : product.rows;
    band = copies_a && product.rows > strip_rows ? room.a / depth / strip_rows * strip_rows : height;
  }

  /// Whether the loops would be the same with `stack_room`.
  [[nodiscard]] bool fits_stack() const {
    const Index depth = job.method.depth_block;
    return (!copies_a || smaller_of(band, height) * depth <= stack_room.a) &&
           (b.copies() ? width : smaller_of(width, panel_width)) * depth <= stack_room.b &&
           (keeps_sums ? height : strip_rows) * width <= stack_room.sums;
  }

  /// A tall tile prefetches along the rows of a wide block.
  [[nodiscard]] bool is_tall() const { return has_tall_tile && strip_rows == tall_rows; }

  /// Whether each block's strips prefetch the next block. Otherwise the first strip waits for all of it, which only a
  /// great many others can make up for.
  [[nodiscard]] bool prefetches_next_block() const {
    if (dots) return product.rows > strip_rows && job.bytes_of_b >= remote_bytes;
    return is_narrow || (b.is_packed() && product.rows > strip_rows && product.rows <= 64 * geometry.rows);
  }

  /// See `Strip::distant`. The strips of a small block are so short that the hardware follows them.
  [[nodiscard]] bool is_distant(const Block& block) const {
    if (b.sweeps()) return product.columns * job.depth * job.b_type->size > distant_bytes;
    if (spreads) return true;
    // A single row gains little by prefetches, and loses where B is still in the last-level cache.
    if (dots) return job.bytes_of_b >= (product.rows == 1 ? remote_bytes : streamed_bytes);
    if (job.depth < short_sum) return product.rows * product.columns > heap_room.b / 4 && this_core().looks_ahead;
    return product.rows * (product.columns + job.depth) > 2 * heap_room.b && block.depth * block.columns > 8192 &&
           job.method.variant != GemmVariant::bands && !is_narrow;
  }

  /// By a narrow B, a tile reads short pieces of A's rows, which end before the hardware has found them.
  [[nodiscard]] bool repays_prefetching_a() const {
    if (job.depth < 128 || copies_a || dots || b.is_ragged() || product.columns > larger_of(2 * panel_width - 1, 32))
      return false;
    return product.rows >= streamed_bytes / 4 / job.depth && product.columns <= this_core().columns_losing_a;
  }

  /// Whether those prefetches would push out the lines in use, since all rows share a few sets of the cache.
  [[nodiscard]] bool staggers_a() const {
    return product.a.row_step % (page_bytes / 2) == 0 && this_core().prefetches_crowd;
  }

  /// Spread over the block's strips as evenly as whole lines allow. Each takes some columns of a band, or a run of
  /// packed weights.
  [[nodiscard]] BlockPrefetch prefetch_after(Block block) const {
    if (b.is_packed() && is_busy_over_packed_b(job, product)) {
      const Index per_turn = turn_depth * panel_width * job.b_type->size;
      return {b.from(block, 0).at + packed_lead, 0, per_turn, per_turn, 0};
    }
    if (!prefetches_next_block()) return {};
    const Index turns = block.columns / panel_width * (block.depth / turn_depth);
    const Index strips = divide_up(block.rows, strip_rows);
    block.front += block.depth;
    if (block.front == job.depth) block = {block.top, block.rows, block.left + block.columns, 0, 0, 0};
    if (block.left == product.columns || (turns == 0 && !dots)) return {};
    block.depth = smaller_of(job.method.depth_block, job.depth - block.front);
    const Tile next = b.from(block, 0);
    if (dots) return {next.at, 0, 0, 0, 0, 0, strips};
    const Index row_bytes = b.columns_from(block.left, width) * job.b_type->size;
    if (is_narrow) {
      const bool straddles = (bytes_to_boundary(next.at, cache_line) | next.row_step) % cache_line != 0;
      return {next.at, round_up(row_bytes, cache_line) + (straddles ? cache_line : 0), 0, next.row_step, 0, strips};
    }
    const Index lines = divide_up(row_bytes * block.depth, cache_line * turns * strips);
    const Index per_turn = smaller_of(lines, divide_up(4 * panel_width, cache_line)) * cache_line;
    return {next.at, row_bytes * block.depth, per_turn, per_turn, per_turn * turns};
  }

 private:
  /// So narrow that a strip takes one turn for each row of the block that it prefetches.
  static constexpr Index narrow_width = turn_depth * panel_width;

  /// Whether B is read where it lies, and prefetched. The hardware mostly follows a shallow B by itself.
  [[nodiscard]] bool is_banded() const {
    if (job.method.variant != GemmVariant::bands || b.is_ragged() || b.copies()) return false;
    if (job.depth > 32) return true;
    return job.depth > 8 && !job.b_type->is_float() && job.bytes_of_b >= streamed_bytes && this_core().loses_panels;
  }

  [[nodiscard]] Index block_floats_of_b(const Room& room) const {
    // A block shares the cache with one that is being prefetched.
    if (dots && prefetches_next_block()) return smaller_of(heap_room.b / 2, 64 * job.method.depth_block);
    if (!b.copies()) return prefetches_next_block() ? heap_room.b / 2 : heap_room.b;
    // Factors that almost fit in the cache are cheap to read again, and a large copy would push them out.
    const bool near = larger_of(product.rows, product.columns) * job.depth <= 2 * heap_room.b;
    // An A that is copied would be copied again for each block.
    return near && !copies_a ? smaller_of(room.b, heap_room.b / 4) : room.b;
  }

  [[nodiscard]] Index block_width(const Room& room) const {
    static_assert(narrow_width * geometry.rows <= stack_room.sums);
    if (is_narrow) return narrow_width;
    const Index depth = job.method.depth_block;
    const Index b_floats = block_floats_of_b(room);
    // The divisions below would show in a small product's time.
    const Index whole = round_up(product.columns, product.columns < panel_width ? Floats::lanes : panel_width);
    if (whole * larger_of(strip_rows, geometry.rows) <= room.sums && whole * depth <= b_floats) return whole;
    Index widest = room.sums / strip_rows;
    if (b.copies() || product.rows > strip_rows) widest = smaller_of(widest, b_floats / depth);
    const Index unit = widest < panel_width ? Floats::lanes : panel_width;
    return even_block(product.columns, widest / unit * unit, unit);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// One thread's matrix product: the loops over cache blocks around the micro-kernels.
#pragma once

#include "oriel/cpu/gemm/far_b.hpp"
#include "oriel/cpu/gemm/panels.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A block of B stays in the second-level cache while every strip of A passes over it, and a strip stays in the first.
/// Sums wait in scratch memory between blocks of K, so the output is written once.
class BlockedProduct {
 public:
  /// For products with the sizes and steps of `product`.
  BlockedProduct(const GemmJob& job, const Product& product, const Room& room)
      : job_(job),
        product_(product),
        b_(job, product, room.b),
        dots_(job.method.variant == GemmVariant::dots),
        copies_a_(!job.a_type->is_float() || (product.a.column_step != 4 && job.depth > 1 && !b_.reads_a_down())),
        stores_(job.epilogue.scale != nullptr && (dots_ || product.tiles[0].column_step == 4 || product.columns == 1)),
        keeps_sums_(job.depth > job.method.depth_block),
        spreads_(spreads_dots(job, product)),
        b_has_gaps_(has_gaps_in_b(job, product)) {
    const Index depth = job.method.depth_block;
    // A window may have more rows than the product that chose the variant, if it turns a batch into rows.
    const bool has_few_kernels = dots_ || job.method.variant == GemmVariant::wide;
    strip_ = smaller_of(product.rows, has_few_kernels ? smaller_of(few_rows, stack_room.a / depth) : geometry.rows);
    // A strip of the rows that tall ones leave over would cost what those gain.
    if (has_tall_tile && is_banded() && product.rows % tall_rows == 0) strip_ = tall_rows;
    const Index strip = strip_;
    narrow_ = is_banded() && !is_tall();
    width_ = block_width(room);
    height_ = keeps_sums_ && product.rows > strip ? even_block(product.rows, room.sums / width_ / strip * strip, strip)
                                                  : product.rows;
    band_ = copies_a_ && product.rows > strip ? room.a / depth / strip * strip : height_;
  }

  /// Whether the loops would be the same with `stack_room`.
  [[nodiscard]] bool fits_stack() const {
    const Index depth = job_.method.depth_block;
    return (!copies_a_ || smaller_of(band_, height_) * depth <= stack_room.a) &&
           (b_.copies() ? width_ : smaller_of(width_, panel_width)) * depth <= stack_room.b &&
           (keeps_sums_ ? height_ : strip_) * width_ <= stack_room.sums;
  }

  void use(float* memory, const Room& room) {
    a_room_ = memory;
    b_.use(memory + room.a);
    sums_ = memory + room.a + room.b;
  }

  void run() {
    const Index depth_block = job_.method.depth_block;
    for (Index top = 0; top < product_.rows; top += height_) {
      for (Block block{top, smaller_of(height_, product_.rows - top), 0, 0, 0, 0}; block.left < product_.columns;
           block.left += block.columns) {
        block.columns = b_.columns_from(block.left, width_);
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

  /// So narrow that a strip takes one turn for each row of the block that it prefetches.
  static constexpr Index narrow_width = turn_depth * panel_width;

  /// What is left to prefetch of the next block.
  struct Prefetch {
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

  /// The rows that may be joined though an epilogue follows: pairs of narrow strips, or else a single one.
  [[nodiscard]] Index rows_before_epilogue() const {
    constexpr Index pair = 2 * geometry.rows;
    return larger_of(finish_floats / pair / width_ * pair, geometry.rows);
  }

  /// Whether B is read where it lies, and prefetched. The hardware mostly follows a shallow B by itself.
  [[nodiscard]] bool is_banded() const {
    if (job_.method.variant != GemmVariant::bands || b_.is_ragged() || b_.copies()) return false;
    if (job_.depth > 32) return true;
    return job_.depth > 8 && !job_.b_type->is_float() && job_.bytes_of_b >= streamed_bytes && this_core().loses_panels;
  }

  /// A tall tile prefetches along the rows of a wide block.
  [[nodiscard]] bool is_tall() const { return has_tall_tile && strip_ == tall_rows; }

  /// Whether each block's strips prefetch the next block. Otherwise the first strip waits for all of it, which only a
  /// great many others can make up for.
  [[nodiscard]] bool prefetches() const {
    if (dots_) return product_.rows > strip_ && job_.bytes_of_b >= remote_bytes;
    return narrow_ || (b_.is_packed() && product_.rows > strip_ && product_.rows <= 64 * geometry.rows);
  }

  /// See `Strip::distant`. The strips of a small block are so short that the hardware follows them.
  [[nodiscard]] bool is_distant(const Block& block) const {
    if (b_.sweeps()) return product_.columns * job_.depth * job_.b_type->size > distant_bytes;
    if (spreads_) return true;
    // A single row gains little by prefetches, and loses where B is still in the last-level cache.
    if (dots_) return job_.bytes_of_b >= (product_.rows == 1 ? remote_bytes : streamed_bytes);
    if (job_.depth < short_sum) return product_.rows * product_.columns > heap_room.b / 4 && this_core().looks_ahead;
    return product_.rows * (product_.columns + job_.depth) > 2 * heap_room.b && block.depth * block.columns > 8192 &&
           job_.method.variant != GemmVariant::bands && !narrow_;
  }

  /// By a narrow B, a tile reads short pieces of A's rows, which end before the hardware has found them.
  [[nodiscard]] bool repays_prefetching_a() const {
    if (job_.depth < 128 || copies_a_ || dots_ || b_.is_ragged() || product_.columns >= 2 * panel_width) return false;
    return product_.rows >= streamed_bytes / 4 / job_.depth && this_core().loses_short_rows;
  }

  [[nodiscard]] Index block_floats_of_b(const Room& room) const {
    // A block shares the cache with one that is being prefetched.
    if (dots_ && prefetches()) return smaller_of(heap_room.b / 2, 64 * job_.method.depth_block);
    if (!b_.copies()) return prefetches() ? heap_room.b / 2 : heap_room.b;
    // Factors that almost fit in the cache are cheap to read again, and a large copy would push them out.
    const bool near = larger_of(product_.rows, product_.columns) * job_.depth <= 2 * heap_room.b;
    // An A that is copied would be copied again for each block.
    return near && !copies_a_ ? smaller_of(room.b, heap_room.b / 4) : room.b;
  }

  [[nodiscard]] Index block_width(const Room& room) const {
    static_assert(narrow_width * geometry.rows <= stack_room.sums);
    if (narrow_) return narrow_width;
    const Index depth = job_.method.depth_block;
    const Index b_floats = block_floats_of_b(room);
    // The divisions below would show in a small product's time.
    const Index whole = round_up(product_.columns, product_.columns < panel_width ? Floats::lanes : panel_width);
    if (whole * larger_of(strip_, geometry.rows) <= room.sums && whole * depth <= b_floats) return whole;
    Index widest = room.sums / strip_;
    if (b_.copies() || product_.rows > strip_) widest = smaller_of(widest, b_floats / depth);
    const Index unit = widest < panel_width ? Floats::lanes : panel_width;
    return even_block(product_.columns, widest / unit * unit, unit);
  }

  /// Spread over the block's strips as evenly as whole lines allow. Each takes some columns of a band, or a run of
  /// packed weights.
  [[nodiscard]] Prefetch prefetch_after(Block block) const {
    if (b_.is_packed() && is_busy_over_packed_b(job_, product_)) {
      const Index per_turn = turn_depth * panel_width * job_.b_type->size;
      return {b_.from(block, 0).at + packed_lead, 0, per_turn, per_turn, 0};
    }
    if (!prefetches()) return {};
    const Index turns = block.columns / panel_width * (block.depth / turn_depth);
    const Index strips = divide_up(block.rows, strip_);
    block.front += block.depth;
    if (block.front == job_.depth) block = {block.top, block.rows, block.left + block.columns, 0, 0, 0};
    if (block.left == product_.columns || (turns == 0 && !dots_)) return {};
    block.depth = smaller_of(job_.method.depth_block, job_.depth - block.front);
    const Tile next = b_.from(block, 0);
    if (dots_) return {next.at, 0, 0, 0, 0, 0, strips};
    const Index row_bytes = b_.columns_from(block.left, width_) * job_.b_type->size;
    if (narrow_) {
      const bool straddles = (bytes_to_boundary(next.at, cache_line) | next.row_step) % cache_line != 0;
      return {next.at, round_up(row_bytes, cache_line) + (straddles ? cache_line : 0), 0, next.row_step, 0, strips};
    }
    const Index lines = divide_up(row_bytes * block.depth, cache_line * turns * strips);
    const Index per_turn = smaller_of(lines, divide_up(4 * panel_width, cache_line)) * cache_line;
    return {next.at, row_bytes * block.depth, per_turn, per_turn, per_turn * turns};
  }

  void multiply(const Block& block) const {
    Array<Panels, 2> panels = b_.panels_of(block);
    bool paired = job_.pairing != nullptr && b_.copies() && block.rows > few_rows;
    const bool last = block.front + block.depth == job_.depth;
    const bool stores = last && stores_;
    const Tile output = product_.tiles[0].from(block.top, block.left);
    Prefetch next = prefetch_after(block);
    Strip strip;  // Clearing it would show in a small product's time.
    strip.earlier_pitch = width_;
    strip.to_pitch = stores ? output.row_step / 4 : width_;
    strip.to_step = stores ? output.column_step / 4 : 1;
    const bool a_is_far = repays_prefetching_a();
    strip.distant = !a_is_far && is_distant(block);
    strip.spreads = spreads_;
    strip.b_has_gaps = b_has_gaps_;
    strip.b_is_remote = job_.bytes_of_b >= remote_bytes;
    strip.scale = last ? job_.epilogue.factor() : 1.0F;
    const bool joins = !b_.is_ragged() && !strip.distant && !prefetches() && strip_ == geometry.rows;
    const Index most_joined = stores || !last || !joins ? block.rows : rows_before_epilogue();
    const bool padded = !stores && !dots_ && !b_.is_ragged() && !b_.sweeps();
    Index finished = 0;
    const auto sums_of = [&](Index row) { return sums_ + (keeps_sums_ ? row : row - finished) * width_; };
    for (Index top = 0; top < block.rows; top += band_) {
      const Index bottom = smaller_of(top + band_, block.rows);
      if (paired) paired = pair_up(block, panels, top, bottom);
      const Tile a = paired ? copy_of_a() : band_of(block, top, bottom);
      strip.depth = paired ? divide_up(block.depth, 2) : block.depth;
      strip.a_pitch = a.row_step / 4;
      strip.a_step = block.depth > 1 ? a.column_step / 4 : 1;
      for (Index row = top; row < bottom; row += strip.rows) {
        const Index rows = strip.take_rows(bottom - row, strip_, joins);
        strip.rows = smaller_of(strip.rows, most_joined);
        strip.a = a.row<const float>(row - top);
        strip.earlier = block.front != 0 ? sums_of(row) : nullptr;
        strip.to = stores ? output.row<float>(row) : sums_of(row);
        strip.a_is_far = a_is_far;
        next.give_share(strip);
        is_tall() ? multiply_tall_strip(strip, panels, padded) : multiply_strip(strip, rows, panels, padded);
        const Index waiting = row + strip.rows - finished;
        if (!last || stores || (waiting * width_ < finish_floats && row + strip.rows < block.rows)) continue;
        product_.deliver(job_.epilogue.rest(), Tile::of(sums_of(finished), width_), block.top + finished, block.left,
                         waiting, block.columns);
        finished += waiting;
      }
    }
  }

  /// Copies a band of A as pairs, and with the first band turns B into pairs. Where the values do not allow it, B is
  /// floats again.
  [[gnu::noinline]] bool pair_up(const Block& block, Array<Panels, 2>& panels, Index top, Index bottom) const {
    const Pairing& pairing = *job_.pairing;
    bool allowed =
        pairing.pair_rows(copy_of_a(), product_.a.from(block.top + top, block.front), bottom - top, block.depth);
    for (Panels& part : panels) {
      for (Index at = 0; allowed && top == 0 && at * panel_width < part.columns; ++at) {
        const Index pitch = part.tile.row_step / 4;
        allowed = pairing.pair_panel(part.tile.from(0, at).row<float>(0), pitch, block.depth);
        part.kernels = pairing.tiles[pitch / Floats::lanes - 1].data();
      }
    }
    if (!allowed) panels = b_.panels_of(block);
    return allowed;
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
      strip.a_is_far = false;
    }
  }

  /// The columns after the whole panels go through the ordinary kernels, in two halves.
  void multiply_tall_strip(Strip strip, const Array<Panels, 2>& panels, bool padded) const {
    const Index whole = panels[0].columns;
    strip.b = panels[0].tile;
    strip.columns = whole;
    job_.b_type->tall_tile(strip);
    for (Index top = 0; top < tall_rows && panels[1].columns != 0; top += tall_rows / 2) {
      Strip half = strip;
      half.rows = tall_rows / 2;
      half.a += top * strip.a_pitch;
      if (strip.earlier != nullptr) half.earlier += top * strip.earlier_pitch + whole;
      half.to += top * strip.to_pitch + whole;
      multiply_strip(half, half.rows, {{{}, panels[1]}}, padded);
    }
  }

  /// A block's rows of A from `top` to `bottom`, as adjacent floats.
  [[nodiscard]] Tile band_of(const Block& block, Index top, Index bottom) const {
    const Tile a = product_.a.from(block.top + top, block.front);
    if (!copies_a_) return a;
    // Rows without gaps are converted as one.
    const Tile copy = a.runs_on(block.depth) ? Tile::of(a_room_, block.depth) : copy_of_a();
    job_.a_type->gather_part(copy, a, bottom - top, block.depth, product_.rows * job_.depth);
    return copy;
  }

  [[nodiscard]] Tile copy_of_a() const { return Tile::of(a_room_, job_.method.depth_block); }

  const GemmJob& job_;
  const Product& product_;
  PanelSource b_;
  bool dots_;
  bool copies_a_;
  bool stores_;      // Whether the kernels write the output themselves.
  bool keeps_sums_;  // Whether K has several blocks.
  bool spreads_;
  bool b_has_gaps_;
  bool narrow_;   // Whether blocks have `narrow_width`, and each prefetches the rows of the next.
  Index strip_;   // The most rows of a strip.
  Index width_;   // The columns of a block.
  Index height_;  // The rows of a block.
  Index band_;    // The rows of A that are copied at once.
  float* a_room_ = nullptr;
  float* sums_ = nullptr;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

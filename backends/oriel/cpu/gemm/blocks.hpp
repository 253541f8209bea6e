// One thread's matrix product: the loops over cache blocks around the micro-kernels.
#pragma once

#include "oriel/cpu/gemm/blocking.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Sums wait in scratch memory between blocks of K, so the output is written once.
class BlockedProduct {
 public:
  /// For products with the sizes and steps of `product`.
  BlockedProduct(const GemmJob& job, const Product& product, const Room& room)
      : job_(job),
        product_(product),
        plan_(job, product, room),
        stores_(job.epilogue.scale != nullptr &&
                (plan_.dots || product.tiles[0].column_step == 4 || product.columns == 1)) {}

  [[nodiscard]] bool fits_stack() const { return plan_.fits_stack(); }

  void use(float* memory, const Room& room) {
    a_room_ = memory;
    plan_.b.use(memory + room.a);
    sums_ = memory + room.a + room.b;
  }

  void run() {
    const Index depth_block = job_.method.depth_block;
    for (Index top = 0; top < product_.rows; top += plan_.height) {
      for (Block block{top, smaller_of(plan_.height, product_.rows - top), 0, 0, 0, 0}; block.left < product_.columns;
           block.left += block.columns) {
        block.columns = plan_.b.columns_from(block.left, plan_.width);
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

  /// The rows that may be joined though an epilogue follows: pairs of narrow strips, or else a single one.
  [[nodiscard]] Index rows_before_epilogue() const {
    constexpr Index pair = 2 * geometry.rows;
    return larger_of(finish_floats / pair / plan_.width * pair, plan_.strip_rows);
  }

  void multiply(const Block& block) const {
    Array<Panels, 2> panels = plan_.b.panels_of(block);
    bool paired = job_.pairing != nullptr && plan_.b.copies() && block.rows > few_rows;
    const bool last = block.front + block.depth == job_.depth;
    const bool stores = last && stores_;
    const Tile output = product_.tiles[0].from(block.top, block.left);
    BlockPrefetch next = plan_.prefetch_after(block);
    Strip strip;  // Clearing it would show in a small product's time.
    strip.earlier_pitch = plan_.width;
    strip.to_pitch = stores ? output.row_step / 4 : plan_.width;
    strip.to_step = stores ? output.column_step / 4 : 1;
    const Index most_joined = stores || !last ? block.rows : rows_before_epilogue();
    // Only joined strips prefetch A that way.
    const bool a_is_far = most_joined > geometry.rows && plan_.repays_prefetching_a();
    strip.distant = !a_is_far && plan_.is_distant(block);
    strip.spreads = plan_.spreads;
    strip.b_has_gaps = plan_.b_has_gaps;
    strip.b_is_remote = job_.bytes_of_b >= remote_bytes;
    strip.scale = last ? job_.epilogue.factor() : 1.0F;
    const bool joins =
        !plan_.b.is_ragged() && !strip.distant && !plan_.prefetches_next_block() && plan_.strip_rows == geometry.rows;
    const bool padded = !stores && !plan_.dots && !plan_.b.is_ragged() && !plan_.b.sweeps();
    Index finished = 0;
    const auto sums_of = [&](Index row) { return sums_ + (plan_.keeps_sums ? row : row - finished) * plan_.width; };
    for (Index top = 0; top < block.rows; top += plan_.band) {
      const Index bottom = smaller_of(top + plan_.band, block.rows);
      if (paired) paired = pair_up(block, panels, top, bottom);
      const Tile a = paired ? copy_of_a() : band_of(block, top, bottom);
      strip.depth = paired ? divide_up(block.depth, 2) : block.depth;
      strip.a_pitch = a.row_step / 4;
      strip.a_step = block.depth > 1 ? a.column_step / 4 : 1;
      strip.a_stagger = a_is_far && plan_.staggers_a() ? strip.depth / 2 : 0;
      for (Index row = top; row < bottom; row += strip.rows) {
        const Index rows = strip.take_rows(bottom - row, plan_.strip_rows, joins);
        strip.rows = smaller_of(strip.rows, most_joined);
        strip.a = a.row<const float>(row - top);
        strip.earlier = block.front != 0 ? sums_of(row) : nullptr;
        strip.to = stores ? output.row<float>(row) : sums_of(row);
        strip.a_is_far = a_is_far;
        next.give_share(strip);
        plan_.is_tall() ? multiply_tall_strip(strip, panels, padded) : multiply_strip(strip, rows, panels, padded);
        const Index waiting = row + strip.rows - finished;
        if (!last || stores || (waiting * plan_.width < finish_floats && row + strip.rows < block.rows)) continue;
        product_.deliver(job_.epilogue.rest(), Tile::of(sums_of(finished), plan_.width), block.top + finished,
                         block.left, waiting, block.columns);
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
    if (!allowed) panels = plan_.b.panels_of(block);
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
    if (!plan_.copies_a) return a;
    // Rows without gaps are converted as one.
    const Tile copy = a.runs_on(block.depth) ? Tile::of(a_room_, block.depth) : copy_of_a();
    job_.a_type->gather_part(copy, a, bottom - top, block.depth, product_.rows * job_.depth);
    return copy;
  }

  [[nodiscard]] Tile copy_of_a() const { return Tile::of(a_room_, job_.method.depth_block); }

  const GemmJob& job_;
  const Product& product_;
  Blocking plan_;
  bool stores_;  // Whether the kernels write the output themselves.
  float* a_room_ = nullptr;
  float* sums_ = nullptr;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

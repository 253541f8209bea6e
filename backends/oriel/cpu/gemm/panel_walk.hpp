// One thread's product of a few strips of A and a B with long rows, a panel of B at a time.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Every strip passes over a panel while that is in the first-level cache. The first reads it where it lies, and the
/// last two prefetch the next one, so no pass over B only waits for memory. It gives the bits of `BlockedProduct`.
///
/// All panels are whole: the first and the last may move inwards, over their neighbours. Each keeps its own sums.
class PanelWalk {
 public:
  /// A window may have other sizes and steps than the product that chose the variant.
  static bool takes(const GemmJob& job, const Product& product) {
    const GemmMethod& method = job.method;
    const bool walks = method.walks || (method.walks_near && this_core().walks_near) ||
                       (method.walks_widely && this_core().walks_widely);
    return walks && product.b.column_step == job.b_type->size && fits_walk(product.rows, product.columns) &&
           (product.rows <= most_layered_rows || !needs_thin_layers(job, product));
  }

  /// For products with the sizes and steps of `product`. `memory` has `heap_room`.
  PanelWalk(const GemmJob& job, const Product& product, float* memory)
      : job_(job),
        product_(product),
        strips_(divide_up(product.rows, walk_rows)),
        has_thin_layers_(needs_thin_layers(job, product)),
        shift_(shift_to_lines()),
        panels_(divide_up(product.columns + shift_, walk_width)),
        blocks_(divide_up(panels_, most_block_width() / walk_width)),
        pitch_(divide_up(panels_, blocks_) * walk_width),
        stores_(job.epilogue.scale != nullptr && product.tiles[0].column_step == 4),
        copies_(copies_panels()),
        a_room_(memory),
        panel_room_(memory + heap_room.a),
        sums_(panel_room_ + heap_room.b),
        begun_(sums_ + product.rows * pitch_) {}

  void run() const {
    for (Index block = 1, first = 0; block <= blocks_; ++block) {
      const Index end = boundary(panels_, 1, block, blocks_);
      for (Index front = 0; front < job_.depth; front += job_.method.depth_block) {
        const Index back = smaller_of(front + job_.method.depth_block, job_.depth);
        const Index step = has_thin_layers_ ? thin_layer : even_block(back - front, most_band_depth, turn_depth);
        for (Index k = front; k < back; k += step)
          multiply(first, end, {k, smaller_of(step, back - k), k != front, k + step >= back, front != 0});
      }
      if (!stores_) finish(column_of(first), end == panels_ ? product_.columns : column_of(end));
      first = end;
    }
  }

 private:
  /// Some rows of B, within one block of K.
  struct Layer {
    Index front;
    Index depth;
    bool resumes;      ///< Whether it goes on with the sums of the layer before it.
    bool ends_block;   ///< Whether the sums are then complete for their block of K,
    bool has_earlier;  ///< and whether other blocks came before that.
  };

  static constexpr Index thin_layer = 32;
  static constexpr Index least_block_width = 256;
  static constexpr Index least_layered_width = page_bytes / 4;
  static_assert(least_block_width >= 4 * walk_width, "a panel that moves needs its neighbour in its own block");
  static_assert(most_walking_rows * most_band_depth <= heap_room.a && walk_width * most_band_depth <= heap_room.b &&
                2 * larger_of(most_walking_rows * least_layered_width, heap_room.b) <= heap_room.sums);

  static bool needs_thin_layers(const GemmJob& job, const Product& product) {
    return product.columns > 2 * distant_bytes / (job.depth * job.b_type->size) && this_core().needs_thin_layers;
  }

  /// A block's sums stay in the second-level cache, unless that would leave B's rows too short for main memory.
  [[nodiscard]] Index most_block_width() const {
    return has_thin_layers_ ? larger_of(heap_room.b / product_.rows, least_layered_width)
                            : larger_of(heap_room.b / 4 / product_.rows, least_block_width);
  }

  /// How far the panels move to the left so as not to straddle cache lines. That may take one more of them.
  [[nodiscard]] Index shift_to_lines() const {
    const Index size = job_.b_type->size;
    if (product_.b.row_step % smaller_of(walk_width * size, cache_line) != 0) return 0;
    const Index shift =
        -(bytes_to_boundary(product_.b.at, cache_line) / size) & (smaller_of(walk_width, cache_line / size) - 1);
    const bool is_free = shift <= round_up(product_.columns, walk_width) - product_.columns;
    return is_free || product_.columns >= 16 * walk_width ? shift : 0;
  }

  /// Whether the first strip leaves a copy for the others. That costs about as much as two more rows of A. It pays
  /// under many strips, where loads would straddle lines, or where a panel's rows would share a few sets of the cache.
  /// Two tall strips read a near B faster twice, even across lines.
  [[nodiscard]] bool copies_panels() const {
    if (!job_.b_type->is_float()) return true;
    const Tile& b = product_.b;
    if (has_tall_tile && this_core().rereads_panels) return strips_ > 2 && b.row_step % page_bytes == 0;
    const Index misalignment = (bytes_to_boundary(b.at, cache_line) + 4 * shift_) | b.row_step;
    const bool straddles = misalignment % Floats::vector_bytes != 0 && (strips_ > 2 || !job_.method.walks_near);
    return strips_ > 1 && (strips_ > 8 || straddles || b.row_step % (8 * cache_line) == 0);
  }

  [[nodiscard]] Index column_of(Index panel) const {
    return larger_of(smaller_of(panel * walk_width - shift_, product_.columns - walk_width), 0);
  }

  /// A block of A, as adjacent floats.
  [[nodiscard]] Tile a_from(Index front, Index depth) const {
    const Tile a = product_.a.from(0, front);
    if (job_.a_type->is_float() && a.column_step == 4) return a;
    const Tile copy = Tile::of(a_room_, smaller_of(job_.method.depth_block, most_band_depth));
    job_.a_type->gather(copy, a, product_.rows, depth);
    return copy;
  }

  /// The panels from `first` to `end`.
  void multiply(Index first, Index end, const Layer& layer) const {
    const bool is_last = layer.front + layer.depth == job_.depth;
    const Index left = column_of(first);
    const Tile a = a_from(layer.front, layer.depth);
    const Tile b = product_.b.from(layer.front, 0);
    const Tile to =
        is_last && stores_ ? product_.tiles[0].from(0, left) : Tile::of(layer.ends_block ? sums_ : begun_, pitch_);
    const Tile following = is_last ? product_.b.from(0, column_of(end)) : b.from(layer.depth, left);
    Strip strip;  // Clearing it would show in a small product's time.
    strip.a_pitch = a.row_step / 4;
    strip.depth = layer.depth;
    strip.columns = walk_width;
    strip.earlier_pitch = pitch_;
    strip.to_pitch = to.row_step / 4;
    strip.scale = is_last ? job_.epilogue.factor() : 1.0F;
    strip.copy = panel_room_;
    for (Index panel = first; panel < end; ++panel) {
      const Index own = (panel - first) * walk_width;
      strip.a = a.row<const float>(0);
      strip.b = b.from(0, column_of(panel));
      strip.begun = layer.resumes ? begun_ + own : nullptr;
      strip.earlier = layer.ends_block && layer.has_earlier ? sums_ + own : nullptr;
      strip.to = to.row<float>(0) + (is_last ? column_of(panel) - left : own);
      pass_over_panel(strip, panel + 1 < end ? b.from(0, column_of(panel + 1)) : following);
    }
  }

  /// `strip` starts at the top. The strips are as even as can be, and each of two prefetches half of the `next` panel.
  void pass_over_panel(Strip& strip, const Tile& next) const {
    const Index half = divide_up(strip.depth, 2) * next.row_step;
    // Where a panel straddles lines, the one before it has fetched the first.
    const std::byte* ahead = next.at + smaller_of(walk_width * next.column_step, cache_line) - 1;
    strip.ahead_gap = strips_ == 1 ? half : 0;
    for (Index i = 0; i < strips_; ++i) {
      const Index rows = lowest_ + (i < higher_ ? 1 : 0);
      const bool fetches = i + 2 >= strips_;
      const bool copies = i == 0 && copies_;
      strip.ahead = fetches ? ahead : Tile::of(panel_room_, 0).at;
      strip.ahead_step = fetches ? next.row_step : 0;
      (copies ? job_.b_type->copying_tiles : job_.b_type->fetching_tiles)[rows - least_walking_strip](strip);
      if (copies) strip.b = Tile::of(panel_room_, walk_width);
      if (fetches) ahead += half;
      if (strip.begun != nullptr) strip.begun += rows * pitch_;
      if (strip.earlier != nullptr) strip.earlier += rows * pitch_;
      strip.a += rows * strip.a_pitch;
      strip.to += rows * strip.to_pitch;
    }
  }

  void finish(Index left, Index right) const {
    product_.deliver(job_.epilogue.rest(), Tile::of(sums_, pitch_), 0, left, product_.rows, right - left);
  }

  const GemmJob& job_;
  const Product& product_;
  Index strips_;
  Index lowest_ = product_.rows / strips_;  // A strip's rows,
  Index higher_ = product_.rows % strips_;  // and how many have one more.
  bool has_thin_layers_;
  Index shift_;
  Index panels_;
  Index blocks_;  // Of panels, each of which goes through all of K before the next.
  Index pitch_;   // Of the sums.
  bool stores_;   // Whether the kernels write the output themselves.
  bool copies_;
  float* a_room_;
  float* panel_room_;
  float* sums_;   // Over the blocks of K so far.
  float* begun_;  // Over the layers of this block so far.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The short way through a *plain* product, one of floats with one block of K, by register tiles.
// `BlockedProduct` gives the same bits, but its loops may take longer than a small product's arithmetic.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Sets what all strips of a plain product share. Clearing the rest would show in a small product's time.
[[gnu::always_inline]] inline void start_plain_strip(Strip& strip, const Tile& a, const Tile& out, Index depth,
                                                     float scale) {
  strip.a_pitch = a.row_step >> 2;
  strip.a_step = depth > 1 ? a.column_step >> 2 : 1;
  strip.depth = depth;
  strip.earlier = nullptr;
  strip.to_pitch = out.row_step >> 2;
  strip.to_step = out.column_step >> 2;
  strip.scale = scale;
  strip.ahead = nullptr;
  strip.ahead_bytes = 0;
  strip.distant = false;
  strip.a_stagger = 0;
  strip.a_is_far = false;
}

inline bool has_adjacent_columns(const Tile& tile, Index columns) { return tile.column_step == 4 || columns == 1; }

/// A B that is crowded, or has no adjacent columns, is copied first. The sums wait in a buffer if they have an
/// epilogue, or if the output's columns are not adjacent. A product of only spare columns may have any depth.
class PlainProduct {
 public:
  /// For products with the sizes and steps of `product`. With a null `epilogue`, the sums are only scaled. `room` has
  /// `stack_room.total()` floats.
  [[gnu::always_inline]] PlainProduct(const FactorType& floats, const Product& product, Index depth, float scale,
                                      const Epilogue* epilogue, float* room)
      : floats_(floats), product_(product), epilogue_(epilogue), room_(room) {
    const Index columns = product.columns;
    fits_ = product.a.column_step == 4 || depth == 1 || is_light_column_major(product.a, product.rows, depth);
    Index used = smaller_of(depth, geometry.depth) * Floats::lanes;
    if (!has_adjacent_columns(product.b, columns) || (depth <= geometry.depth && product.has_crowded_b(depth))) {
      copy_of_b_ = room + used;
      used += depth * pitch_of_copy();
      fits_ = fits_ && used <= stack_room.total();
    }
    if (epilogue != nullptr || !has_adjacent_columns(product.tiles[0], columns)) place_sums(used);
    start_plain_strip(strip_, product.a, sums_ != nullptr ? Tile::of(sums_, columns) : product.tiles[0], depth, scale);
    divide_columns();
  }

  /// Whether `run` can do it.
  [[nodiscard]] bool fits() const { return fits_; }

  void run() {
    const Tile b = copy_of_b_ != nullptr ? Tile::of(copy_of_b_, pitch_of_copy()) : product_.b;
    if (std::exchange(copied_, product_.b.at) != product_.b.at) {
      if (copy_of_b_ != nullptr) copy_tile<4>(b, product_.b, strip_.depth, product_.columns);
      if (padded_ != 0) copy_last_panel<float>(room_, b.from(0, vectors_end_), strip_.depth, padded_);
    }
    for (Index top = 0, rows = 0; top < product_.rows; top += rows) {
      rows = product_.rows - top < 2 * band_ ? product_.rows - top : band_;
      const Band band{product_.a.row<const float>(top), sums_ != nullptr ? sums_ : product_.tiles[0].row<float>(top),
                      rows};
      // Only the first pass over a band prefetches.
      if (rows != product_.rows) strip_.a_is_far = repays_prefetching_a();
      multiply(band, {b.at, b.row_step, 4 * panel_width}, 0, panels_end_, false);
      multiply(band, b.from(0, panels_end_), panels_end_, vectors_end_ - panels_end_, false);
      multiply(band, b.from(0, vectors_end_), vectors_end_, ragged_, true);
      multiply(band, Tile::of(room_, Floats::lanes), vectors_end_, padded_, false);
      if (spare_ != 0) multiply_spare_columns(band, b);
      if (sums_ != nullptr) finish(top, rows);
    }
  }

 private:
  /// Some rows of A, and where their sums go.
  struct Band {
    const float* a;
    float* to;
    Index rows;
  };

  /// Whether A is one run in main memory, and most of the traffic. The hardware keeps up with the shortest rows.
  [[nodiscard]] bool repays_prefetching_a() const {
    const Index depth = strip_.depth;
    const bool is_a_run = strip_.a_step == 1 && strip_.a_pitch >= depth && strip_.a_pitch <= depth + depth / 8;
    return is_a_run && product_.rows * depth >= streamed_bytes / 4 &&
           depth >= (spare_ == product_.columns ? 16 : larger_of(product_.columns, 32));
  }

  /// Up to four columns are interleaved fastest without gaps.
  [[nodiscard]] Index pitch_of_copy() const {
    return product_.columns <= 4 ? product_.columns : round_up(product_.columns, Floats::lanes);
  }

  /// The sums have no gaps, so that an epilogue can join their rows.
  [[gnu::noinline]] void place_sums(Index used) {
    const Index most_rows = (stack_room.total() - used) / product_.columns;
    sums_ = room_ + smaller_of(used, stack_room.total());
    // Short bands let the epilogue's stores overlap the next one's arithmetic. Yet many sums must share its call.
    constexpr Index unit = 2 * geometry.rows;
    const Index wanted = larger_of(2 * unit, 2048 / product_.columns / unit * unit);
    band_ = product_.rows < 2 * wanted || 2 * wanted > most_rows ? product_.rows : wanted;
    fits_ = fits_ && band_ <= most_rows;
  }

  void divide_columns() {
    const Index rows = product_.rows;
    spare_ = spare_columns(rows, strip_.depth, product_.columns);
    const Index columns = product_.columns - spare_;
    const Index odd = columns & (Floats::lanes - 1);
    // Under few rows, a ragged tile has more vectors than a panel, whose sums may be too few for the multipliers.
    const bool gains_vectors = columns > panel_width && (columns % panel_width != 0 || rows * geometry.vectors < 8);
    const bool is_low = rows <= geometry.rows && (odd != 0 || gains_vectors);
    const bool is_half =
        ends_in_half_a_vector(rows, columns) && strip_.depth >= 8 && (odd == columns || this_core().gains_by_halves);
    const bool all_ragged = is_low || strip_.a_step != 1;
    panels_end_ = all_ragged ? 0 : columns & -panel_width;
    vectors_end_ = !all_ragged && (odd == 0 || is_half) ? columns - odd : panels_end_;
    const Index rest = columns - vectors_end_;
    const bool repays_copy = is_half || rows > 4 * geometry.rows;
    ragged_ = all_ragged || rest > Floats::lanes || !repays_copy ? rest : 0;
    padded_ = rest - ragged_;
    // A single pass needs nothing to stay in a cache.
    const bool has_one_pass = product_.columns == larger_of(padded_, vectors_end_) && columns < panel_width;
    if (has_one_pass && sums_ == nullptr) band_ *= 16;
  }

  [[gnu::always_inline]] void multiply(const Band& band, const Tile& b, Index left, Index columns, bool is_ragged) {
    if (columns == 0) return;
    StripKernel* const* kernels =
        is_ragged ? floats_.ragged_tiles.data() : floats_.float_tiles_for(smaller_of(columns, panel_width));
    strip_.b = b;
    strip_.columns = columns;
    // Joined ragged strips go down the rows before they go across, which far rows of the output would not bear. The
    // output of several bands is further away.
    const bool joins = !is_ragged || columns <= (band.rows == product_.rows ? long_row_of_b : 32);
    for (Index row = 0; row < band.rows; row += strip_.rows) {
      const Index height = strip_.take_rows(band.rows - row, geometry.rows, joins);
      strip_.a = band.a + row * strip_.a_pitch;
      strip_.to = band.to + row * strip_.to_pitch + left;
      kernels[height - 1](strip_);
    }
    strip_.a_is_far = false;
  }

  void multiply_spare_columns(const Band& band, const Tile& b) {
    const Index left = product_.columns - spare_;
    strip_.a = band.a;
    strip_.b = b.from(0, left);
    strip_.to = band.to + left;
    strip_.rows = band.rows;
    floats_.spare_columns[spare_ - 1](strip_);
  }

  [[gnu::noinline]] void finish(Index top, Index rows) const {
    product_.deliver(epilogue_, Tile::of(sums_, product_.columns), top, 0, rows, product_.columns);
  }

  const FactorType& floats_;
  const Product& product_;
  const Epilogue* epilogue_;
  float* room_;
  float* copy_of_b_ = nullptr;
  float* sums_ = nullptr;
  const std::byte* copied_ = nullptr;  // The B that the copies are of.
  bool fits_;
  // So many rows of A stay in a cache for all their columns. The last band has up to twice as many.
  Index band_ = 16 * geometry.rows;

  Index spare_;        // The columns end with so many spare ones.
  Index panels_end_;   // They start with whole panels,
  Index vectors_end_;  // and whole vectors, which are read where they lie.
  Index ragged_;       // Between these are so many for `RaggedTile`,
  Index padded_;       // or so many that are copied to `room_` and padded to a vector.
  Strip strip_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

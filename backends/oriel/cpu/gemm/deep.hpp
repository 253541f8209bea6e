// One thread's product of floats with a small output and a great depth, such as a covariance.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Each element of a factor serves so few sums that a copy would not be repaid. So both are read where they lie, one
/// block of K at a time, which stays in the first-level cache. It gives the bits of `BlockedProduct`.
class DeepProduct {
 public:
  /// A window may have other sizes and steps than the product that chose the variant.
  static bool takes(const GemmJob& job, const Product& product) {
    return job.method.variant == GemmVariant::deep && product.b.column_step == 4 && product.a.column_step != 0 &&
           product.rows <= stack_room.total() / round_up(product.columns, Floats::lanes);
  }

  /// For products with the sizes and steps of `product`. `room` has `stack_room.total()` floats.
  DeepProduct(const GemmJob& job, const Product& product, float* room)
      : job_(job),
        product_(product),
        pitch_(round_up(product.columns, Floats::lanes)),
        is_far_(has_far_factors(product.rows, product.columns, job.depth)),
        sums_(room) {}

  void run() const {
    const Index block = job_.method.depth_block;
    Strip strip;  // Clearing it would show in a small product's time.
    strip.a_pitch = product_.a.row_step / 4;
    strip.a_step = product_.a.column_step / 4;
    strip.columns = product_.columns;
    strip.a_is_far = false;
    strip.earlier_pitch = strip.to_pitch = pitch_;
    const bool fetches = is_far_ && repays_prefetches();
    for (Index front = 0, back = 0; front < job_.depth; front = back) {
      const bool has_twins = front + 2 * block < job_.depth && suits_twins();
      strip.depth = smaller_of(block, job_.depth - front);
      back = front + (has_twins ? 2 : 1) * strip.depth;
      strip.scale = back == job_.depth ? job_.epilogue.factor() : 1.0F;
      strip.b = product_.b.from(front, 0);
      StripKernel* const* kernels = has_twins ? job_.b_type->twin_tiles.data() : job_.b_type->ragged_tiles.data();
      const Index strips = divide_up(product_.rows, has_twins ? twin_rows : geometry.rows);
      const Index ahead = fetches ? smaller_of(back - front, job_.depth - back) : 0;
      for (Index i = 0, top = 0; i < strips; ++i, top += strip.rows) {
        strip.rows = divide_up(product_.rows - top, strips - i);
        strip.a = product_.a.from(top, front).row<const float>(0);
        strip.to = sums_ + top * pitch_;
        strip.earlier = front != 0 ? strip.to : nullptr;
        if (ahead != 0) fetch_share({top, top + strip.rows}, {back, back + ahead});
        kernels[strip.rows - 1](strip);
      }
    }
    product_.deliver(job_.epilogue.rest(), Tile::of(sums_, pitch_), 0, 0, product_.rows, product_.columns);
  }

 private:
  /// The hardware cannot follow two places in each of many rows of A.
  [[nodiscard]] bool suits_twins() const {
    return pitch_ == Floats::lanes && !(is_far_ && product_.a.column_step == 4 && product_.rows > 2 * few_rows);
  }

  /// The first strip would wait for all of a block, and the hardware would idle under the others. With only a few of
  /// those, that matters in main memory alone, and if A is a good part of the block.
  [[nodiscard]] bool repays_prefetches() const {
    const Index rows = product_.rows;
    const bool is_remote = has_far_factors(rows, product_.columns, job_.depth, remote_bytes);
    const bool loses_a = product_.columns <= this_core().columns_losing_deep_a;
    return rows > 32 || (is_remote && rows > (loses_a ? 8 : 16) && 2 * rows >= product_.columns);
  }

  /// Prefetches as large a part of a `block` of K as the strip's `rows` are of all.
  [[gnu::noinline]] void fetch_share(Interval rows, Interval block) const {
    const Index depth = block.end - block.start;
    const Index front = block.start + depth * rows.start / product_.rows;
    const Index count = block.start + depth * rows.end / product_.rows - front;
    prefetch_block(product_.b.from(front, 0), count, product_.columns, 4);
    if (product_.a.column_step == 4)
      return prefetch_block(product_.a.from(rows.start, block.start), rows.end - rows.start, depth, 4);
    prefetch_block(product_.a.from(0, front), product_.rows, count, 4);
  }

  const GemmJob& job_;
  const Product& product_;
  Index pitch_;  // Of the sums.
  bool is_far_;
  float* sums_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

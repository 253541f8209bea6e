// The short way through a product of floats whose B is one small panel. On a batch of those, the loops over blocks
// would take longer than the arithmetic.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// It gives the bits of `BlockedProduct`.
class OnePanelProduct {
 public:
  static bool takes(const GemmJob& job, const Product& product) {
    return job.method.variant == GemmVariant::small && job.depth <= job.method.depth_block &&
           product.columns <= panel_width &&
           job.depth * round_up(product.columns, Floats::lanes) <= stack_room.total() && job.a_type->is_float() &&
           job.b_type->is_float() && job.epilogue.scale != nullptr && product.a.column_step == 4 &&
           product.b.column_step == 4 && product.tiles[0].column_step == 4;
  }

  /// For products with the sizes and steps of `product`. `room` has `stack_room.total()` floats.
  OnePanelProduct(const GemmJob& job, const Product& product, float* room)
      : product_(product),
        kernels_(job.b_type->float_tiles_for(product.columns)),
        copy_(product.columns % Floats::lanes != 0 ? room : nullptr) {
    strip_.a_pitch = product.a.row_step / 4;
    strip_.b = copy_ != nullptr ? Tile::of(room, round_up(product.columns, Floats::lanes)) : product.b;
    strip_.depth = job.depth;
    strip_.columns = product.columns;
    strip_.earlier = nullptr;
    strip_.to_pitch = product.tiles[0].row_step / 4;
    strip_.scale = *job.epilogue.scale;
    strip_.ahead = nullptr;
    strip_.ahead_bytes = 0;
    strip_.distant = false;
  }

  void run() {
    if (copy_ == nullptr) {
      strip_.b.at = product_.b.at;
    } else if (std::exchange(copied_, product_.b.at) != product_.b.at) {
      copy_last_panel<float>(copy_, product_.b, strip_.depth, strip_.columns);
    }
    for (Index row = 0; row < product_.rows; row += strip_.rows) {
      const Index height = strip_.take_rows(product_.rows - row, geometry.rows, /*joins=*/true);
      strip_.a = product_.a.row<const float>(row);
      strip_.to = product_.tiles[0].row<float>(row);
      kernels_[height - 1](strip_);
    }
  }

 private:
  const Product& product_;
  StripKernel* const* kernels_;
  float* copy_;                        // Where B is padded to whole vectors, or null if it is read where it lies.
  const std::byte* copied_ = nullptr;  // The B that is there.
  Strip strip_;                        // Clearing it would show in a small product's time.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

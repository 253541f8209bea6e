// The short way through a plain product whose variant is `dots`.
#pragma once

#include "oriel/cpu/gemm/plain_product.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// For a B that stays in a cache. It is made and used as a `PlainProduct` is.
class PlainDots {
 public:
  PlainDots(const FactorType& floats, const Product& product, Index depth, float scale, const Epilogue* epilogue,
            float* room)
      : floats_(floats), product_(product), epilogue_(epilogue), room_(room), depth_(depth), scale_(scale) {}

  [[nodiscard]] bool fits() const {
    return epilogue_ == nullptr || product_.rows * product_.columns <= stack_room.total() - stack_room.a;
  }

  void run() const {
    const Index rows = product_.rows;
    const Tile to = epilogue_ == nullptr ? product_.tiles[0] : sums();
    const bool copies = product_.a.column_step != 4;
    const Index pitch = round_up(depth_, Floats::lanes);
    const Tile copy = Tile::of(room_, pitch);
    Strip strip;
    start_plain_strip(strip, copies ? copy : product_.a, to, depth_, scale_);
    strip.b = product_.b;
    strip.columns = product_.columns;
    // A window may have more rows than the single one that chose a great depth.
    const Index band = copies && rows * pitch > stack_room.a ? larger_of(stack_room.a / pitch & -few_rows, 1) : rows;
    for (Index top = 0; top < rows; top += band) {
      const Index height = smaller_of(band, rows - top);
      const Tile a = copies ? copy : product_.a.from(top, 0);
      if (copies) copy_tile<4>(copy, product_.a.from(top, 0), height, depth_);
      for (Index row = 0; row < height; row += strip.rows) {
        strip.take_rows(height - row, few_rows, /*joins=*/false);
        strip.a = a.row<const float>(row);
        strip.to = to.row<float>(top + row);
        floats_.dots[strip.rows - 1](strip);
      }
    }
    if (epilogue_ != nullptr) product_.finish(*epilogue_, to, 0, 0, rows, product_.columns);
  }

 private:
  /// They lie the same way round as the output.
  [[nodiscard]] Tile sums() const {
    float* const first = room_ + stack_room.a;
    return product_.has_transposed_output() ? Tile::of(first, product_.rows).transposed()
                                            : Tile::of(first, product_.columns);
  }

  const FactorType& floats_;
  const Product& product_;
  const Epilogue* epilogue_;
  float* room_;
  Index depth_;
  float scale_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

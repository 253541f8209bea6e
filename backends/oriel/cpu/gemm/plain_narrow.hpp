// The way through a plain product of a few columns that keeps all lanes busy.
#pragma once

#include "oriel/cpu/gemm/plain_product.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// For at most half a vector's columns, and an A that lies along K. Each column has two neighbouring lanes, which sum
/// the even and the odd steps of K. So one load of A and one multiply-add take two steps. It is made and used as a
/// `PlainProduct` is.
class PlainNarrow {
 public:
  PlainNarrow(const FactorType& /*floats*/, const Product& product, Index depth, float scale, const Epilogue* epilogue,
              float* room)
      : product_(product), epilogue_(epilogue), room_(room), depth_(depth), scale_(scale) {}

  [[nodiscard]] static bool fits() { return true; }

  [[gnu::noinline]] void run() {
    const Index columns = product_.columns;
    // It holds a copy of B at first, and then the sums.
    const Tile buffer = Tile::of(room_ + b_floats, columns);
    if (std::exchange(copied_, product_.b.at) != product_.b.at) {
      const bool copies = !has_adjacent_columns(product_.b, columns);
      if (copies) copy_tile<4>(buffer, product_.b, depth_, columns);
      interleave(copies ? buffer : product_.b);
    }
    const Tile& out = product_.tiles[0];
    const bool stores = epilogue_ == nullptr && has_adjacent_columns(out, columns);
    for (Index top = 0, rows = 0; top < product_.rows; top += rows) {
      rows = stores ? product_.rows : smaller_of(product_.rows - top, geometry.depth);
      multiply(product_.a.from(top, 0), stores ? out : buffer, rows);
      if (!stores) product_.deliver(epilogue_, buffer, top, 0, rows, columns);
    }
  }

 private:
  static constexpr Index width = most_narrow_columns;
  static constexpr Index height = narrow_tile_rows;
  static constexpr Index b_floats = geometry.depth * width;
  static_assert(2 * b_floats <= stack_room.total());

  using Sums = Array<Floats, height>;

  /// Leaves a vector for each two rows of B at the start of the room.
  [[gnu::flatten]] void interleave(const Tile b) const {
    const Index columns = product_.columns;
    const Index depth = depth_;
    float* const to = room_;
    for (Index k = 0; k < depth; k += 2) {
      const Floats even = load_first(b.row<const float>(k), columns);
      const Floats odd = k + 1 < depth ? load_first(b.row<const float>(k + 1), columns) : 0.0F;
      store(to + k * width, Floats(shuffle<Zip<1, lane_count, 0>>(even.native, odd.native)));
    }
  }

  [[gnu::flatten]] void multiply(const Tile a, const Tile to, Index rows) const {
    const Index columns = product_.columns;
    const Floats scale = scale_;
    for (Index top = 0; top < rows; top += height) {
      const Index left = rows - top;
      Sums sums;
      sum_tile(sums, a.from(top, 0), left);
      auto* place = to.row<float>(top);
#pragma GCC unroll 4
      for (Index row = 0; row < height; row += 2) {
        const isa::Register upper = sums[row].native;
        const isa::Register lower = sums[row + 1].native;
        const Floats both = scale * (Floats(shuffle<Unzip<1, lane_count, 0>>(upper, lower)) +
                                     Floats(shuffle<Unzip<1, lane_count, 1>>(upper, lower)));
        const Floats swapped(shuffle<Swap<lane_count / 2>>(both.native, both.native));
        if (row < left) store_first(place_of<1>(row, place, to.row_step >> 2), both, columns);
        if (row + 1 < left) store_first(place_of<1>(row + 1, place, to.row_step >> 2), swapped, columns);
      }
    }
  }

  /// The last of the `rows` stands in for any that the tile lacks.
  void sum_tile(Sums& sums, Tile from, Index rows) const {
    Array<const float*, height> a;
#pragma GCC unroll 8
    for (Index row = 0; row < height; ++row) {
      sums[row] = 0.0F;
      a[row] = from.row<const float>(0);
      from.at += row + 1 < rows ? from.row_step : 0;
    }
    const Index lead = lead_in_a(from.row_step >> 2);
    const auto step = [&]<class Bits>(Index k, TypeList<Bits> /*of_a*/) {
      const Floats across = load(room_ + k * width);
#pragma GCC unroll 8
      for (Index row = 0; row < height; ++row) {
        const auto factors = Vector<std::uint64_t, Floats::vector_bytes>{} | read_unaligned<Bits>(a[row] + k);
        add_product(sums[row], Floats::from_bits(factors), across);
      }
    };
    const Index even = depth_ & -2;
    for (Index k = 0; k < even; k += 2) {
      step(k, TypeList<std::uint64_t>{});
      // This costs nothing where A is near.
      prefetch<cache_line, 2>(a[0], lead + 4 * height * k);
    }
    // Both factors have 0 for the step that an odd depth lacks.
    if (even != depth_) step(even, TypeList<std::uint32_t>{});
  }

  const Product& product_;
  const Epilogue* epilogue_;
  float* room_;
  const std::byte* copied_ = nullptr;  // The B that the room has.
  Index depth_;
  float scale_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

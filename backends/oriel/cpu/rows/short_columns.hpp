// Takes short rows that lie side by side, such as a few planes of classes, through both stages at once.
#pragma once

#include "oriel/cpu/rows/pass.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// For a program of two stages, from floats to floats. It gives the bits of the passes across a block of rows, whose
/// own cost would outweigh so little arithmetic.
template <RowProgram P>
class ShortColumns {
 public:
  /// It goes down all of a row's lines at once, and the hardware follows only a few of those unless they lie close.
  static constexpr bool suits(const Space& space) {
    const Index rows = space.inner_extent(1);
    const Index plane = rows * space.inner_extent();
    return space.inner_stride(0, 1) == 1 && space.inner_stride(1, 1) == 1 && rows >= least_rows && plane >= 24 &&
           (space.inner_extent() <= 8 || plane <= small_plane);
  }

  /// Whether each plane fills most lanes, and repays its own call.
  static constexpr bool has_large_planes(const Space& space) {
    return space.inner_extent(1) > Floats::lanes / 2 &&
           space.inner_extent(1) * space.inner_extent() >= 16 * Floats::lanes;
  }

  [[gnu::noinline]] static void run(const Space& space, const Address* addresses, const float* scalars,
                                    Workers* workers) {
    const Tiling tiling(space, addresses, space.rank - 2);
    tiling.visit(workers, 2 * space.count(), true, [&](const Patch& patch) {
      run_patch(tiling.tile(0, patch).transposed(), tiling.tile(1, patch).transposed(), patch.rows, patch.columns,
                scalars);
    });
  }

 private:
  using First = StageOf<P, 0>;
  using Second = StageOf<P, 1>;

  static constexpr Index least_rows = 8;
  static constexpr Index small_plane = 768;

  [[gnu::flatten]] static void run_patch(Tile to, Tile from, Index rows, Index length, const float* scalars) {
    const auto k = splat<P::scalar_count>(scalars);
    Array<Floats, small_plane / least_rows> kept;
    for (Index row = 0; row < rows; row += Floats::lanes) {
      const Index count = rows - row;
      const Floats first = settled<First>(
          length, k.data(), [&](Index at) { return kept[at] = load_up_to(from.row<const float>(at) + row, count); });
      const Floats second = settled<Second>(
          length, k.data(), [&](Index at) { return kept[at] = First::advance(kept[at], first, k.data()); });
      for (Index at = 0; at < length; ++at)
        store_up_to(to.row<float>(at) + row, Second::advance(kept[at], second, k.data()), count);
    }
  }

  template <class Stage, class ValueAt>
  static Floats settled(Index length, const Floats* k, const ValueAt& value) {
    Floats total = Stage::identity;
    for (Index at = 0; at < length;) {
      Floats sum = Stage::identity;
      for (const Index end = smaller_of(at + lines_per_step, length); at < end; ++at)
        sum = Stage::combine(sum, Stage::term(value(at), k));
      total = Stage::combine(total, sum);
    }
    return Stage::settle(total, Floats(length), k);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The map pattern on the CPU.
#pragma once

#include "oriel/cpu/cell_map.hpp"
#include "oriel/cpu/device.hpp"
#include "oriel/cpu/repeated_rows.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class MapVariant { strided, short_rows, rows, flat };

/// All four compute the same bits, so a `Mapper` is free to decide again for each tile that it is given.
inline constexpr SelectionTable map_table{
    rule(MapVariant::strided, "strided",
         [](const Space& space) {
           bool adjacent = true;
           for (Index i = 0; i < space.operand_count; ++i)
             adjacent = adjacent && (space.inner_stride(i) == 0 || space.inner_stride(i) == 1);
           return !adjacent;
         }),
    rule(MapVariant::flat, "flat", [](const Space& space) { return space.rank == 1; }),
    rule(MapVariant::short_rows, "short_rows",
         [](const Space& space) { return space.inner_extent() < Mapper::short_row; }),
    rule(MapVariant::rows, "rows", otherwise),
};

class MapPlan {
 public:
  static constexpr auto variants = map_table.variants();
  static constexpr bool switches_formulas = true;
  static constexpr Variant select(const MapProblem& problem) { return map_table(problem.space); }

  template <Formula F>
  MapPlan(const Cpu& device, const MapProblem& problem, const F& /*formula*/)
      : workers_(workers_of(device)), variant_(select(problem)) {}

  [[nodiscard]] Variant variant() const { return variant_; }

  template <class Out, Formula F>
  void run(const MapProblem& part, const F& formula, const Bindings& bindings) const {
    const Space& space = part.space;
    const Mapper mapper = Mapper::of<Out>(formula, bindings.scalars);
    if constexpr (Tabulable<Out, F>) {
      if (space.count() >= least_tabulated) {
        Array<std::uint8_t, ByteTable::size> entries;
        return run_tiles(space, bindings.addresses, mapper.tabulated(entries), Weight::unknown);
      }
    }
    const Index bytes = space.extents[0] * Index{sizeof(Out)};
    if (space.rank > 1 || bytes >= distant_bytes || threads_for(workers_.get(), work_of(bytes, weight_of<F>)) > 1)
      return run_tiles(space, bindings.addresses, mapper, weight_of<F>);
    // A flat call that stays on one thread and in its cache has no use for the tiling.
    Array<Tile, Mapper::tile_count<F>> tiles;
    for (Index i = 0; i < tiles.size(); ++i) {
      const Access& access = space.operands[i];
      tiles[i] = {access.first(bindings.addresses[i]).host(), 0, access.strides[0] * size_of(access.type)};
    }
    mapper(tiles.data(), 1, space.extents[0]);
  }

 private:
  /// Of an output of so many bytes, in the units of `work_per_thread`.
  static constexpr Index work_of(Index bytes, Weight weight) {
    return weight == Weight::heavy ? bytes >> 1 : bytes >> 2;
  }

  [[nodiscard]] Traffic choose_traffic(const Space& space, const Address* addresses, Index output, bool light) const {
    if (output < distant_bytes) return Traffic::cached;
    // Inputs that are larger than the output push it out of the cache sooner.
    Index inputs = 0;
    for (Index i = 1; i < space.operand_count; ++i) inputs += smaller_of(bytes_in(space, i), remote_bytes);
    const Traffic traffic = traffic_of(space, addresses, larger_of(output, (output + inputs) / 2), workers_.get());
    const bool updates_from_memory = traffic == Traffic::distant && space.operand_count == 3 &&
                                     2 * smaller_of(bytes_in(space, 1), bytes_in(space, 2)) >= remote_bytes;
    if (updates_from_memory && this_core().updates_in_order)
      return light && Floats::lanes * size_of(space.operands[0].type) == cache_line ? Traffic::singly : traffic;
    // A map in place does not stream, but it may still gain by the order of `Quarters`.
    const Index tensors = space.operand_count - 1;
    if (traffic == Traffic::distant && output >= streamed_bytes && tensors > 0 &&
        tensors <= this_core().most_turned_inputs)
      return Traffic::in_turns;
    // With more than two inputs, taking turns makes too many places for the hardware to follow.
    return output >= streamed_bytes / 2 && tensors <= 2 ? in_turns_where_it_pays(traffic) : traffic;
  }

  [[gnu::noinline]] void run_tiles(const Space& space, const Address* addresses, const Mapper& mapper,
                                   Weight weight) const {
    const Index bytes = bytes_in(space, 0);
    const Traffic traffic = choose_traffic(space, addresses, bytes, weight == Weight::light);
    const Index work = work_of(bytes, weight);
    if (CellMap::suits(space)) return CellMap(space, mapper, traffic).run(addresses, workers_.get(), work);
    const Tiling tiling(space, addresses, Tiling::best_row_axis(space));
    tiling.visit(workers_.get(), work, false, [&](const Patch& patch) {
      Array<Tile, Mapper::max_tiles> tiles;
      tiling.put_tiles(tiles.data(), 0, space.operand_count, patch);
      RepeatedRows::run(mapper, tiles.data(), space.operand_count, patch.rows, patch.columns, traffic);
      if (traffic == Traffic::streamed) stream_fence();
    });
  }

  SharedWorkers workers_;
  Variant variant_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

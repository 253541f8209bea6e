// The stencil pattern on the CPU.
#pragma once

#include "oriel/cpu/device.hpp"
#include "oriel/cpu/stencil_blocks.hpp"
#include "oriel/cpu/stencil_rows.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class StencilVariant { across, along };

inline constexpr SelectionTable stencil_table{
    // Vectors run along the innermost free axis where the input is denser there than along the neighbourhood.
    rule(StencilVariant::across, "across",
         [](const StencilProblem& problem) {
           const Space& space = problem.space;
           return space.inner_extent(problem.reach_count) > 1 &&
                  magnitude(space.inner_stride(1, problem.reach_count)) <
                      magnitude(problem.reaches[problem.reach_count - 1].stride);
         }),
    rule(StencilVariant::along, "along", otherwise),
};

class StencilPlan {
 public:
  static constexpr auto variants = stencil_table.variants();
  static constexpr Variant select(const StencilProblem& problem) { return stencil_table(problem); }

  template <class S>
  StencilPlan(const Cpu& device, const StencilProblem& problem, S /*stencil*/)
      : workers_(workers_of(device)), variant_(select(problem)) {}

  [[nodiscard]] Variant variant() const { return variant_; }

  template <class Out, class In, class S>
  void run(const StencilProblem& part, S /*stencil*/, const Bindings& bindings) const {
    if constexpr (StencilRows::pays && std::same_as<In, Out>) {
      if (slides(part)) return run_rows(SlidingStencil<S, In>::run, part, bindings);
    }
    const TensorLeaf<In> input;
    const ProductLeaf result;
    const Mapper load = Mapper::of<float>(input, nullptr);
    const Mapper store = Mapper::of<Out>(result, nullptr);
    run_job({sweep_stencil<S>, bindings.scalars, &load, &store, std::same_as<In, float>, std::same_as<Out, float>, {}},
            part, bindings.addresses);
  }

 private:
  /// Whether the neighbourhood is a short line along whole rows of adjacent elements, and there are enough of those.
  static bool slides(const StencilProblem& part) {
    const Space& space = part.space;
    const Reach& reach = part.reaches[0];
    return part.reach_count == 1 && reach.radius <= StencilRows::most_radius && reach.length == space.inner_extent() &&
           reach.stride == 1 && space.inner_stride(0) == 1 && space.inner_extent(1) >= 4 * StencilRows::together;
  }

  [[gnu::noinline]] void run_rows(void (*slide)(const StencilRows&), const StencilProblem& part,
                                  const Bindings& bindings) const {
    const Space& space = part.space;
    const Traffic traffic = traffic_of(space, bindings.addresses, bytes_in(space, 0), workers_.get());
    const Tiling tiling(space, bindings.addresses, space.rank - 2);
    tiling.visit(workers_.get(), 4 * space.count(), true, [&](const Patch& patch) {
      slide({tiling.tile(0, patch), tiling.tile(1, patch), patch.rows, patch.columns, part.reaches[0].radius,
             bindings.scalars, traffic});
    });
  }

  [[gnu::noinline]] void run_job(const StencilBlocks::Job& job, const StencilProblem& part,
                                 const Address* addresses) const {
    const Space& space = part.space;
    // Which axis of the space each axis of a block is, or -1.
    const Index free_axis = space.rank - 1 - part.reach_count;
    const bool across = select(part).id == static_cast<Index>(StencilVariant::across);
    const Array<Index, 3> roles{
        {part.reach_count == 2 ? space.rank - 2 : (across ? -1 : free_axis), space.rank - 1, across ? free_axis : -1}};
    const Index outer_axes = across || part.reach_count == 1 ? free_axis : free_axis + 1;
    const Index planes = space.count(space.rank - outer_axes);
    // With few planes, the threads also share each one, cut along an axis of the block.
    const Index work = 4 * space.count();
    const Index threads = threads_for(workers_.get(), work);
    const Index cut = axis_to_cut(space, roles, threads);
    const Index slices = planes >= 4 * threads ? 1 : smaller_of(threads, space.extents[roles[cut]]);
    const Index tasks = smaller_of(threads, planes * slices);
    run_tasks(workers_.get(), tasks, work, [&](Index task) {
      for (Index unit = boundary(planes * slices, 1, task, tasks); unit < boundary(planes * slices, 1, task + 1, tasks);
           ++unit) {
        StencilBlocks::Job slice = job;
        for (Index axis = 0; axis < 3; ++axis) slice.axes[axis] = axis_of(part, roles[axis]);
        PerAxis index{};
        for (Index axis = outer_axes - 1, plane = unit / slices; axis >= 0; plane /= space.extents[axis--])
          index[axis] = plane % space.extents[axis];
        StencilAxis& shared = slice.axes[cut];
        const Index begin = boundary(shared.extent, 1, unit % slices, slices);
        shared.extent = boundary(shared.extent, 1, unit % slices + 1, slices) - begin;
        shared.reach.first += begin * shared.reach.step;
        index[roles[cut]] = begin;
        const Tiling tiling(space, addresses, -1);
        StencilBlocks(slice).run(tiling.tile(0, {index, 0, 0}).at, tiling.tile(1, {index, 0, 0}).at);
      }
    });
  }

  /// Along the last axis, threads read each other's borders. That costs less than sharing the output's lines.
  static Index axis_to_cut(const Space& space, const Array<Index, 3>& roles, Index threads) {
    const Index other = roles[0] >= 0 ? 0 : 2;
    const bool is_inner = magnitude(space.operands[0].strides[roles[other]]) < magnitude(space.inner_stride(0));
    const bool is_short = space.extents[roles[other]] < threads * (is_inner ? long_run : 1);
    return is_short && space.inner_extent() >= 16 * threads ? 1 : other;
  }

  static StencilAxis axis_of(const StencilProblem& part, Index axis) {
    if (axis < 0) return {{0, 1, 0, 0, 1}, 1, 0};
    const Space& space = part.space;
    const Index own = axis - (space.rank - part.reach_count);
    Reach reach = own >= 0 ? part.reaches[own] : Reach{0, space.extents[axis], space.operands[1].strides[axis], 0, 1};
    reach.stride *= size_of(space.operands[1].type);
    return {reach, space.extents[axis], space.operands[0].strides[axis] * size_of(space.operands[0].type)};
  }

  SharedWorkers workers_;
  Variant variant_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

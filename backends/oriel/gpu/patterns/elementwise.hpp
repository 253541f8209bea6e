// The program behind maps, plain copies and fills: each invocation loads a few packets, computes, and stores.
//
// Its general form is one program for every shape and layout, with packets of four elements. Its streaming form has
// packets of up to 16 bytes, and knows the rank and each operand's layout.
#pragma once

#include "oriel/gpu/patterns/elementwise_source.hpp"
#include "oriel/gpu/patterns/packing.hpp"
#include "oriel/gpu/patterns/plan.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

inline Sizes elementwise_defaults(const Driver& driver, bool streaming) {
  return streaming ? defaults_for(driver).streaming : defaults_for(driver).general;
}

/// Runs `task` over a box whose operand 0 is the output. A task has:
///
/// - `name`, and `declare(Interface&)` for its own arguments;
/// - `compute(Writer&)`, which gives its `TaskSource`.
///
/// With several `jobs`, the box has that many sets of an output and its inputs, and each invocation works on all. The
/// box's axes may be left in another order.
template <class Task>
void launch_elementwise(Launcher& launcher, Box& whole, const Sizes& sizes, bool streaming, const Task& task,
                        Index jobs = 1) {
  const Packing packing(launcher.driver(), whole, sizes.packets, streaming, jobs);
  const Index width = packing.width();
  const Index per_group = sizes.group_size * packing.packets();
  const auto items_of = [&](const Box& box) { return packing.walk(box, packing.ends(box)).items(); };
  const auto fits = [&](const Box& box) {
    if (box.extents[0] > largest_count) return false;
    const Index depth = packing.folded_axes(box);
    return launcher.can_count(depth != 0 ? items_of(Folding(box, width, depth).joined()) : items_of(box), per_group);
  };

  const auto launch = [&](const Box& box, const Folding& folding) {
    const Packing::Ends ends = packing.ends(box);
    const ElementwiseSource::Cover cover{packing.has_whole_packets(box, ends), ends.tail != 0};
    Regions regions;
    for (Index i = 0; i < box.count; ++i)
      regions.add(folding.folds(i) ? folding.region(i) : box.region(i, width, packing.layout(box, i, ends)));
    Interface call(launcher.driver(), Task::name, regions);
    call.constant("WIDTH", width);
    call.constant("PACKETS", packing.packets());
    const Index alignment = ends.alignment;
    call.setting("alignment", alignment, streaming);
    for (Index output = 0; output < box.count; output += box.count / jobs) {
      // Offsets count from the start of a binding, which may be aligned to no more than a packet.
      const Index begin = alignment == 0 ? 0 : call.binding_of(output).begin / size_of(box.operands[output].type);
      call.setting({"skew", -1, output}, begin & alignment, alignment < width);
    }
    call.integer("columns", box.extents[0]);
    call.depend_on((cover.whole_packets ? 1U : 0U) | (cover.has_tail ? 2U : 0U));
    Walk walk = packing.walk(box, ends);
    walk.declare(call, streaming);
    folding.declare(call);
    task.declare(call);
    launcher.launch(call, sizes.group_size, divide_up(walk.items(), per_group), [&](Writer& writer) {
      return ElementwiseSource(writer, walk, folding, cover, box.count / jobs).body(task.compute(writer));
    });
  };
  launcher.in_parts(whole, -1, fits, [&](const Box& box) {
    const Index depth = packing.folded_axes(box);
    if (depth == 0) return launch(box, {});
    const Folding folding(box, width, depth);
    launch(folding.joined(), folding);
  });
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

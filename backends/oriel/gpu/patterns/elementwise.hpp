// The program behind maps, plain copies and fills: each invocation loads a few packets, computes, and stores.
//
// Its general form is one program for every shape and layout, with packets of four elements. Its streaming form has
// packets of up to 16 bytes, and knows the rank and each operand's layout.
#pragma once

#include <string>

#include "oriel/gpu/patterns/packing.hpp"
#include "oriel/gpu/patterns/plan.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

inline Sizes elementwise_defaults(const Driver& driver, bool streaming) {
  return streaming ? defaults_for(driver).streaming : defaults_for(driver).general;
}

/// The lines of a task.
struct TaskSource {
  std::string each_packet;  ///< Sets `uvec4 result` from each input's `raw_x<i>[k]`.
  std::string once{};       ///< Comes before those, while the loads are on their way.
};

/// One job, on the `operands` from `output` on. All its loads come before its first store, which the compiler could
/// not arrange, since the output may be an input.
inline std::string elementwise_job(const Walk& walk, const Folding& folding, Index output, Index operands,
                                   const TaskSource& compute) {
  std::string load;
  for (Index input = 1; input < operands; ++input) {
    if (folding.folds(input)) continue;
    load += filled("raw_x${input}[k] = peek_x${i}(at_x${i} + column * stride0_x${i}, stride0_x${i}, counts[k]);\n",
                   {{"input", input}, {"i", output + input}});
  }
  return filled(R"(int counts[PACKETS];
                   Offset targets[PACKETS];
                   ${declare}
                   UNROLL for (int k = 0; k < PACKETS; ++k) {
                     int item = (GROUP_INDEX * PACKETS + k) * GROUP_SIZE + LOCAL_INDEX;
                     ${locate}
                     // A row's first packet is cut short if that aligns the output's others.
                     int start = index0 * WIDTH - int(at_x${out} & alignment);
                     bool is_cut = alignment != 0 && start < 0;
                     int column = is_cut ? 0 : start;
                     counts[k] = ${exists} ? (is_cut ? start + WIDTH : columns) - column : 0;
                     targets[k] = at_x${out} + column * stride0_x${out};
                     ${load}
                   }
                   ${once}UNROLL for (int k = 0; k < PACKETS; ++k) {
                     ${compute}
                     store_x${out}(targets[k], stride0_x${out}, counts[k], result);
                   })",
                {{"out", output},
                 {"declare", repeated("uvec4 raw_x${i}[PACKETS];\n", 1, operands)},
                 {"locate", walk.locate(output, output + operands)},
                 {"exists", walk.exists()},
                 {"load", load + folding.loads()},
                 {"once", compute.once},
                 {"compute", compute.each_packet}});
}

inline std::string elementwise_body(const Walk& walk, const Folding& folding, Index jobs, Index operands,
                                    const TaskSource& compute) {
  if (jobs == 1) return elementwise_job(walk, folding, 0, operands, compute);
  std::string body;
  for (Index job = 0; job < jobs; ++job)
    body += filled("{\n${job}\n}\n", {{"job", elementwise_job(walk, folding, job * operands, operands, compute)}});
  return body;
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
  const auto fits = [&](const Box& box) {
    if (box.extents[0] > largest_count) return false;
    const Index depth = packing.folded_axes(box);
    const Index items =
        depth != 0 ? packing.walk(Folding(box, width, depth).joined()).items() : packing.walk(box).items();
    return launcher.can_count(items, per_group);
  };

  const auto launch = [&](const Box& box, const Folding& folding) {
    const bool aligning = packing.aligns(box);
    Regions regions;
    for (Index i = 0; i < box.count; ++i)
      regions.add(folding.folds(i) ? folding.region(i) : box.region(i, width, packing.layout(box, i, aligning)));
    Interface call(launcher.driver(), Task::name, regions);
    call.constant("WIDTH", width);
    call.constant("PACKETS", packing.packets());
    call.setting("alignment", aligning ? width - 1 : 0, streaming);
    call.integer("columns", box.extents[0]);
    Walk walk = packing.walk(box);
    walk.declare(call, streaming);
    folding.declare(call);
    task.declare(call);
    launcher.launch(call, sizes.group_size, divide_up(walk.items(), per_group), [&](Writer& writer) {
      return elementwise_body(walk, folding, jobs, box.count / jobs, task.compute(writer));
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

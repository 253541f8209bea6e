// The program behind maps, plain copies and fills: each invocation loads a few packets, computes, and stores.
//
// Its general form is one program for every shape and layout, with packets of four elements. Its streaming form has
// packets of 16 bytes, and knows the rank and each operand's layout.
#pragma once

#include <string>

#include "oriel/gpu/patterns/plan.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

inline constexpr Index most_streaming_packets = 8;

inline Sizes elementwise_defaults(const Driver& driver, bool streaming) {
  return streaming ? defaults_for(driver).streaming : defaults_for(driver).general;
}

/// All loads come before the first store, which the compiler could not arrange, since the output may be an input.
inline std::string elementwise_body(const Walk& walk, Index operands, const std::string& compute) {
  return filled(
      R"(int counts[PACKETS];
                   Offset targets[PACKETS];
                   ${declare}
                   UNROLL for (int k = 0; k < PACKETS; ++k) {
                     int item = (GROUP_INDEX * PACKETS + k) * GROUP_SIZE + LOCAL_INDEX;
                     ${locate}
                     // A row's first packet is cut short if that aligns the output's others.
                     int start = index0 * WIDTH - int(at_x0 & alignment);
                     bool is_cut = alignment != 0 && start < 0;
                     int column = is_cut ? 0 : start;
                     counts[k] = item >= items ? 0 : (is_cut ? start + WIDTH : columns) - column;
                     targets[k] = at_x0 + column * stride0_x0;
                     ${load}
                   }
                   UNROLL for (int k = 0; k < PACKETS; ++k) {
                     ${compute}
                     store_x0(targets[k], stride0_x0, counts[k], result);
                   })",
      {{"declare", repeated("uvec4 raw_x${i}[PACKETS];\n", 1, operands)},
       {"locate", walk.locate(0, operands)},
       {"load", repeated("raw_x${i}[k] = peek_x${i}(at_x${i} + column * stride0_x${i}, stride0_x${i}, counts[k]);\n", 1,
                         operands)},
       {"compute", compute}});
}

/// Runs `task` over a box whose operand 0 is the output. A task has:
///
/// - `name`, and `declare(Interface&)` for its own arguments;
/// - `compute(Writer&)`, which gives lines that set `uvec4 result` from each input's `raw_x<i>[k]`.
template <class Task>
void launch_elementwise(Launcher& launcher, Box& whole, const Sizes& sizes, bool streaming, const Task& task) {
  const Index width = smaller_of(packet_bytes / whole.largest_element(), streaming ? packet_bytes : 4);
  const Index per_group = sizes.group_size * sizes.packets;
  const auto aligns = [&](const Box& box) {
    return box.operands[0].strides[0] == 1 && box.extents[0] >= 4 * width && box.layout(0, width) != Layout::dense;
  };
  const auto walk_of = [&](const Box& box) {
    return Walk(box, divide_up(box.extents[0] + (aligns(box) ? width - 1 : 0), width));
  };
  const auto fits = [&](const Box& box) {
    return box.extents[0] <= largest_count && launcher.can_count(walk_of(box).items(), per_group);
  };

  launcher.in_parts(whole, -1, fits, [&](const Box& box) {
    const bool aligning = aligns(box);
    Regions regions;
    for (Index i = 0; i < box.count; ++i) {
      const Layout layout = streaming ? box.layout(i, width) : Layout::any;
      regions.add(box.region(i, width, aligning && layout == Layout::dense ? Layout::any : layout));
    }
    Interface call(launcher.driver(), Task::name, regions);
    call.constant("WIDTH", width);
    call.constant("PACKETS", sizes.packets);
    call.setting("alignment", aligning ? width - 1 : 0, streaming);
    call.integer("columns", box.extents[0]);
    Walk walk = walk_of(box);
    walk.declare(call, streaming);
    task.declare(call);
    launcher.launch(call, sizes.group_size, divide_up(walk.items(), per_group),
                    [&](Writer& writer) { return elementwise_body(walk, box.count, task.compute(writer)); });
  });
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The copy pattern on a GPU: how a problem is laid out for its variant.
#pragma once

#include <algorithm>
#include <string>

#include "oriel/gpu/patterns/copy_shape.hpp"
#include "oriel/gpu/patterns/elementwise.hpp"
#include "oriel/gpu/patterns/gather.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

struct CopyTask {
  static constexpr std::string_view name = "copy";

  static void declare(Interface& /*call*/) {}
  static TaskSource compute(Writer& /*writer*/) { return {"uvec4 result = raw_x1[k];"}; }
};

struct FillTask {
  static constexpr std::string_view name = "fill";

  Array<std::byte, 8> value;

  void declare(Interface& call) const {
    Array<std::uint32_t, 2> words{};
    for (Index i = 0; i < 8; ++i) {
      words[i / 4] |= std::to_integer<std::uint32_t>(value[i % size_of(call.region(0).type)]) << (i % 4 * 8);
    }
    call.bits("even_word", words[0]);
    call.bits("odd_word", words[1]);
  }

  static TaskSource compute(Writer& /*writer*/) {
    return {"uvec4 result = uvec4(even_word, odd_word, even_word, odd_word);"};
  }
};

/// Copies have no order of arithmetic to keep, so each run takes the variant that suits its own parts.
class CopyPlan : public Plan {
 public:
  static constexpr auto variants = copy_table.variants();
  static constexpr Variant select(const CopyProblem& problem) { return copy_table(CopyShape(problem)); }
  static constexpr Variant select(const GatherProblem& problem) { return gather_table(problem); }

  CopyPlan(const Device& device, const CopyProblem& problem) : Plan(device, problem.space, 0, select(problem)) {
    const CopyShape shape(problem);
    prepare(configured(), shape);
    make_room_for_reach(configured().operands[0]);
    const bool tiled = static_cast<CopyVariant>(variant().id) <= CopyVariant::transpose;
    configure(tiled ? defaults_for(driver()).tiles : untiled_sizes(shape, problem.parts()),
              tiled ? 1 : most_streaming_packets, [shape](Launcher& launcher, Box& box, const Sizes& sizes) {
                return variant_of(copy_table, launch(launcher, box, sizes, shape, {}));
              });
  }

  CopyPlan(const Device& device, const GatherProblem& problem) : Plan(device, problem.space, 1, select(problem)) {
    const Gather gather(problem);
    gather.prepare(configured());
    make_room_for_reach(configured().operands[GatherProblem::table]);
    configure(
        elementwise_defaults(driver(), is_large(problem.space)), most_streaming_packets,
        [gather](Launcher& launcher, Box& box, const Sizes& sizes) { return gather.launch(launcher, box, sizes); });
  }

  template <Index Size>
  void run(const CopyProblem& part, const Address* addresses) const {
    const CopyShape shape(part);
    Box box(driver(), part.space, 0, addresses);
    prepare(box, shape);
    Launcher queue = launcher();
    launch(queue, box, sizes(), shape, part.value);
  }

  template <Index Size>
  void run(const GatherProblem& part, const Address* addresses) const {
    const Gather gather(part);
    Box box(driver(), part.space, 1, addresses);
    gather.prepare(box);
    Launcher queue = launcher();
    gather.launch(queue, box, sizes());
  }

 private:
  [[nodiscard]] Sizes untiled_sizes(const CopyShape& shape, Index parts) const {
    return shape.large && parts > 1 ? defaults_for(driver()).stacking : elementwise_defaults(driver(), shape.large);
  }

  /// Keeps an operand of the configured box, whose slots may run backwards, clear of negative offsets.
  static void make_room_for_reach(Strided& operand) {
    operand.first.offset += round_up(-smaller_of(operand.reach, 0), packet_bytes) * size_of(operand.type);
  }

  static void prepare(Box& box, const CopyShape& shape) {
    for (Index i = 0; i < box.count; ++i) {
      box.operands[i].type = raw_type(box.operands[i].type);
      box.operands[i].written = (i == 0) != (shape.direction == CopyProblem::Direction::split);
    }
    box.operands[0].reach = larger_of(box.count - 2, 0) * shape.slot_stride;
  }

  static CopyVariant launch(Launcher& launcher, Box& box, const Sizes& sizes, const CopyShape& shape,
                            const Array<std::byte, 8>& value) {
    const auto selected = static_cast<CopyVariant>(copy_table(shape).id);
    if (selected == CopyVariant::interleave) {
      const Box woven = shape.slots_are_innermost ? by_pixels(box, shape.slot_stride) : channels_as_parts(box, shape);
      if (launch_interleave(launcher, woven, sizes.group_size, shape.large)) return selected;
    }

    if (box.count == 1) launch_elementwise(launcher, box, sizes, shape.large, FillTask{value});
    CopyVariant used = shape.large ? CopyVariant::streaming : CopyVariant::general;
    if (shape.large && selected != CopyVariant::transpose) {
      stream_parts(launcher, box, sizes, shape.slot_stride);
      return used;
    }
    for (Index part = 1; part < box.count; ++part) {
      Box pair = pair_of(box, part, shape.slot_stride);
      const Index step = box.operands[part].strides[shape.crossing_axis];
      if (selected == CopyVariant::transpose && magnitude(step) == 1) {
        if (step < 0) pair.reverse(shape.crossing_axis);
        pair.swap_axes(1, shape.crossing_axis);
        if (box.operands[part].written) pair.swap_axes(0, 1);
        if (const Transpose tiles(launcher.driver(), pair, shape.large); tiles.fits(launcher.driver())) {
          tiles.launch(launcher, pair, sizes.group_size);
          used = selected;
          continue;
        }
      }
      launch_elementwise(launcher, pair, sizes, shape.large, CopyTask{});
    }
    return used;
  }

  /// The box with a slot's own axis, if it has one, as the parts' reach.
  static Box by_pixels(Box box, Index slot) {
    if (slot == 1) return box;
    box.swap_axes(0, 1);
    box.extents[1] = 1;
    for (Index i = 0; i < box.count; ++i) {
      box.operands[i].strides[1] = 0;
      box.operands[i].reach += slot - 1;
    }
    return box;
  }

  /// A few parts share each launch, because a launch ends with a wait for its slowest core.
  static void stream_parts(Launcher& launcher, const Box& box, const Sizes& sizes, Index slot_stride) {
    constexpr Index most_words_of_a_part = 64;
    const GpuLimits& limits = launcher.driver().limits();
    const Index room = smaller_of(limits.buffers / 2, limits.argument_words / most_words_of_a_part);
    const Index most = std::clamp<Index>(room, 1, 4);
    for (Index part = 1; part < box.count;) {
      Box pairs = box;
      const Index left = box.count - part;
      const Index jobs = divide_up(left, divide_up(left, most));
      for (pairs.count = 0; pairs.count < 2 * jobs; ++part) {
        const Box pair = pair_of(box, part, slot_stride);
        for (const Index i : {0, 1}) pairs.operands[pairs.count++] = pair.operands[i];
      }
      launch_elementwise(launcher, pairs, sizes, true, CopyTask{}, jobs);
    }
  }

  /// One part and its slot of the whole, with the output first.
  static Box pair_of(const Box& box, Index part, Index slot_stride) {
    Box pair = box;
    pair.count = 2;
    pair.operands[1] = box.operands[part];
    pair.operands[0].first.offset += (part - 1) * slot_stride * box.largest_element();
    pair.operands[0].reach = 0;
    if (pair.operands[1].written) std::swap(pair.operands[0], pair.operands[1]);
    return pair;
  }

  /// A copy between interleaved and planar channels, with each plane as a part.
  static Box channels_as_parts(const Box& box, const CopyShape& shape) {
    Box parts = box;
    if (shape.woven_operand == 0) parts.swap_axes(0, shape.crossing_axis);
    const Index channels = std::exchange(parts.extents[shape.crossing_axis], 1);
    const Strided planes = parts.operands[1 - shape.woven_operand];
    parts.operands[0] = parts.operands[shape.woven_operand];
    parts.operands[0].reach = channels - 1;
    parts.count = 1 + channels;
    for (Index i = 1; i <= channels; ++i) {
      parts.operands[i] = planes;
      parts.operands[i].first.offset += (i - 1) * planes.strides[shape.crossing_axis] * box.largest_element();
    }
    for (Index i = 0; i <= channels; ++i) parts.operands[i].strides[shape.crossing_axis] = 0;
    return parts;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The copy pattern's gather on a GPU: each invocation reads an index, and moves packets of the slot that it names.
#pragma once

#include <string>

#include "oriel/fusion/patterns/copy.hpp"
#include "oriel/gpu/patterns/packing.hpp"
#include "oriel/gpu/patterns/plan.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

enum class GatherVariant : std::uint8_t { rows, elements };

inline constexpr SelectionTable gather_table{
    rule(GatherVariant::rows, "gather_rows",
         [](const GatherProblem& problem) { return problem.space.inner_stride(GatherProblem::indices) == 0; }),
    rule(GatherVariant::elements, "gather_elements", otherwise)};

class Gather {
 public:
  explicit Gather(const GatherProblem& problem)
      : slot_stride_(problem.slot_stride),
        // No index names a later slot.
        slot_count_(smaller_of(problem.slot_count, Index{1} << 31)),
        large_(is_large(problem.space)) {}

  /// Gives the table the reach of all its slots.
  void prepare(Box& box) const {
    box.operands[output].type = box.operands[table].type = raw_type(box.operands[output].type);
    box.operands[table].reach = (slot_count_ - 1) * slot_stride_;
  }

  /// A table that no storage block can hold is visited in slabs of slots. The first launch writes every element, and
  /// each later one those whose index is in its slab.
  Variant launch(Launcher& launcher, const Box& whole, const Sizes& sizes) const {
    const Index slab = slab_size(launcher.driver(), whole);
    for (Index first = 0; first < slot_count_; first += slab) {
      const Index slots = smaller_of(slab, slot_count_ - first);
      Box box = whole;
      box.operands[table].first.offset += first * slot_stride_ * size_of(box.operands[table].type);
      box.operands[table].reach = (slots - 1) * slot_stride_;
      launch_slab(launcher, box, sizes, first, first + slots - 1);
    }
    return variant_of(gather_table, by_rows(whole) ? GatherVariant::rows : GatherVariant::elements);
  }

 private:
  static constexpr Index output = GatherProblem::output;
  static constexpr Index table = GatherProblem::table;
  static constexpr Index indices = GatherProblem::indices;

  static bool by_rows(const Box& box) { return box.operands[indices].strides[0] == 0; }

  [[nodiscard]] Index slab_size(const Driver& driver, const Box& box) const {
    const Region region = box.region(table);
    const Binding binding = driver.binding(region.begin(), region.bytes());
    const Address& written = box.operands[output].first;
    const Address& read = box.operands[indices].first;
    // In place, a second launch would take results for indices. The one launch is refused, with the limit named.
    const bool in_place = written.base != nullptr && written.base == read.base && written.offset == read.offset;
    if (binding.end - binding.begin <= largest_block(driver) || in_place || slot_stride_ == 0) return slot_count_;
    return larger_of(largest_block(driver) / 2 / (magnitude(slot_stride_) * size_of(region.type)), 1);
  }

  /// What holds for an operand's packets in every slot.
  [[nodiscard]] Layout layout_of(const Box& box, Index operand, Index width) const {
    if (!large_ || !by_rows(box)) return Layout::any;
    if (operand != table) return box.layout(operand, width);
    Box first_slot = box;
    first_slot.operands[table].reach = 0;
    const Layout layout = first_slot.layout(table, width);
    return layout == Layout::dense && slot_stride_ % width != 0 ? Layout::adjacent : layout;
  }

  /// Small elements take the widest packets that are aligned in every slot, if the device can store those.
  [[nodiscard]] Index width_of(const Driver& driver, const Box& box) const {
    if (!by_rows(box)) return 1;
    const Index size = size_of(box.operands[output].type);
    const Index least = stores_narrow_units(driver, box.count) ? 1 : divide_up(4, size);
    for (Index width = packet_bytes / size; size < 4 && width >= least; width /= 2) {
      if (layout_of(box, output, width) == Layout::dense && layout_of(box, table, width) == Layout::dense) return width;
    }
    return packet_bytes / size;
  }

  void launch_slab(Launcher& launcher, Box& slab, const Sizes& sizes, Index first_slot, Index last_slot) const {
    const Index width = width_of(launcher.driver(), slab);
    // Large work keeps about as many bytes in flight with narrow packets.
    const Index more = large_ ? packet_bytes / (width * size_of(slab.operands[output].type)) : 1;
    const Index packets = smaller_of(sizes.packets * more, most_streaming_packets);
    const Index per_group = sizes.group_size * packets;
    const auto walk_of = [&](const Box& box) { return Walk(box, divide_up(box.extents[0], width)); };
    const auto fits = [&](const Box& box) {
      return box.extents[0] <= largest_count && launcher.can_count(walk_of(box).items(), per_group);
    };
    launcher.in_parts(slab, -1, fits, [&](const Box& box) {
      const Array<Region, 3> regions{{box.region(output, width, layout_of(box, output, width)),
                                      box.region(table, width, layout_of(box, table, width)), box.region(indices)}};
      Interface call(launcher.driver(), "gather", {regions.data(), 3});
      call.constant("WIDTH", width);
      call.constant("PACKETS", packets);
      call.integer("columns", box.extents[0]);
      call.integer("first_slot", first_slot);
      call.integer("last_slot", last_slot);
      call.offset("slot_stride", first_slot == last_slot ? 0 : slot_stride_);
      Walk walk = walk_of(box);
      walk.declare(call, large_);
      launcher.launch(call, sizes.group_size, divide_up(walk.items(), per_group),
                      [&](Writer& /*writer*/) { return body(walk); });
    });
  }

  static std::string body(const Walk& walk) {
    return filled(R"(int counts[PACKETS];
                     Offset targets[PACKETS];
                     uvec4 packets[PACKETS];
                     uint masks[PACKETS];
                     UNROLL for (int k = 0; k < PACKETS; ++k) {
                       int item = (GROUP_INDEX * PACKETS + k) * GROUP_SIZE + LOCAL_INDEX;
                       ${locate}
                       int column = index0 * WIDTH;
                       int slot = int(read_x2(item < items ? at_x2 + column * stride0_x2 : first_x2));
                       bool found = item < items && slot >= first_slot && slot <= last_slot;
                       Offset source = at_x1 + column * stride0_x1 + (found ? slot - first_slot : 0) * slot_stride;
                       packets[k] = peek_x1(source, stride0_x1, found ? columns - column : 0);
                       masks[k] = found ? 0xFFFFFFFFu : 0u;
                       counts[k] = item < items && (found || first_slot == 0) ? columns - column : 0;
                       targets[k] = at_x0 + column * stride0_x0;
                     }
                     UNROLL for (int k = 0; k < PACKETS; ++k) {
                       store_x0(targets[k], stride0_x0, counts[k], packets[k] & masks[k]);
                     })",
                  {{"locate", walk.locate(0, 3)}});
  }

  Index slot_stride_;
  Index slot_count_;
  bool large_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

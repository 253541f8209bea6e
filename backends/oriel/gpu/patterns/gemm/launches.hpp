// The launches of one Gemm. Most need just one. Where K is in pieces, or the tensors are too many for one program, the
// sums go to scratch memory and a second launch finishes them.
#pragma once

#include <vector>

#include "oriel/gpu/patterns/copy.hpp"
#include "oriel/gpu/patterns/gemm/portable_source.hpp"
#include "oriel/gpu/patterns/gemm/tensor_core_source.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class GemmLaunches {
 public:
  GemmLaunches(Launcher& launcher, const GemmSchedule& schedule, const Epilogue& epilogue)
      : launcher_(launcher),
        driver_(launcher.driver()),
        schedule_(schedule),
        facts_(schedule.facts),
        epilogue_(epilogue) {}

  /// `whole` is as `GemmFacts::arrange` leaves it.
  void launch(Box& whole) const {
    const bool at_once = schedule_.pieces == 1 && whole.count <= driver_.limits().buffers;
    // Later launches over the depth are bound at other alignments, and may need a little more room than the first.
    const bool in_steps = schedule_.launch_depth < facts_.depth;
    facts_.set_reach(whole, in_steps ? schedule_.launch_depth + schedule_.launch_depth / 2 : facts_.depth);
    const auto fits = [&](const Box& box) {
      return larger_of(box.extents[0], box.extents[1]) <= largest_count &&
             launcher_.can_count(tile_walk(box, smaller_of(schedule_.launch_depth, facts_.depth)).items(),
                                 schedule_.teams) &&
             (at_once || (launcher_.can_count(packet_walk(box).items(), side_group_size()) &&
                          4 * schedule_.pieces * padded_volume(box, block) <= scratch_room()));
    };
    launcher_.in_parts(whole, -1, fits, [&](const Box& box) {
      at_once ? multiply(box, facts_.depth, 0, epilogue_) : multiply_and_merge(box);
    });
  }

 private:
  static constexpr Index block = GemmTile::block;
  static constexpr Index most_scratch_bytes = Index{1} << 28;

  /// The elements of a dense copy of one operand of `box`, whose rows are padded to a multiple of `width`.
  static Index padded_volume(const Box& box, Index width) { return round_up(box.extents[0], width) * box.volume(1); }

  /// Such a copy in `memory`, which is filled unless this is a rehearsal.
  [[nodiscard]] Strided padded_scratch(Scratch& memory, const Box& box, ElementType type, Index width,
                                       Index copies) const {
    if (!launcher_.rehearses()) memory = driver_.scratch(copies * padded_volume(box, width) * size_of(type));
    Strided operand{
        launcher_.rehearses() ? Address{nullptr, 0, driver_.owner()} : memory.address(), type, true, 0, {{1}}};
    for (Index axis = 1, stride = round_up(box.extents[0], width); axis < box.rank; stride *= box.extents[axis++]) {
      if (box.extents[axis] > 1) operand.strides[axis] = stride;
    }
    return operand;
  }

  [[nodiscard]] bool uses_tensor_cores() const { return schedule_.tile.method == GemmMethod::tensor_cores; }
  /// For the launches before and after the product, whose own size is known to be within the limits.
  [[nodiscard]] Index side_group_size() const { return smaller_of(schedule_.group_size, 128); }
  static Walk packet_walk(const Box& box) { return {box, divide_up(box.extents[0], block), box.extents[1]}; }

  [[nodiscard]] Walk tile_walk(const Box& box, Index depth) const {
    return {box, divide_up(box.extents[0], schedule_.tile.columns) * divide_up(box.extents[1], schedule_.tile.rows),
            larger_of(divide_up(depth, schedule_.piece_depth), 1)};
  }

  void multiply_and_merge(const Box& box) const {
    Box merged = box;
    merged.count -= 2;
    for (Index i = 1; i < merged.count; ++i) merged.operands[i] = box.operands[i + 2];
    if (facts_.depth == 0) return merge(merged, 0);

    Scratch memory;
    const Strided sums = padded_scratch(memory, box, ElementType::float32, block, schedule_.pieces);
    const Index piece_stride = padded_volume(box, block);
    Box part = box;
    part.count = 3;
    part.operands[0] = sums;
    for (Index done = 0; done < facts_.depth; done += schedule_.launch_depth) {
      const Index depth = smaller_of(schedule_.launch_depth, facts_.depth - done);
      const Index pieces = divide_up(depth, schedule_.piece_depth);
      part.operands[0].reach = (pieces - 1) * piece_stride;
      multiply(part, depth, piece_stride, Epilogue::none());
      part.operands[0].first.offset += 4 * pieces * piece_stride;
      for (Index i = 0; i < 2; ++i) {
        part.operands[1 + i].first.offset += depth * facts_.factors[i].depth_stride * facts_.factors[i].element_size;
      }
    }

    Strided& last = merged.operands[merged.count++] = sums;
    last.written = false;
    last.reach = (schedule_.pieces - 1) * piece_stride;
    merge(merged, piece_stride);
  }

  void merge(const Box& box, Index piece_stride) const {
    Epilogue epilogue = epilogue_;
    epilogue.formula.first_operand -= 2;
    epilogue.formula.end_operand -= 2;
    Regions regions;
    for (Index i = 0; i < box.count; ++i) regions.add(box.region(i, block));
    Interface call(driver_, "gemm_merge", regions);
    call.constant("BATCH", 1);
    call.integer("columns", box.extents[0]);
    call.integer("pieces", schedule_.pieces);
    call.offset("piece_stride", piece_stride);
    Walk walk = packet_walk(box);
    walk.declare(call, false);
    epilogue.declare(call);
    launcher_.launch(call, side_group_size(), divide_up(walk.items(), side_group_size()),
                     [&](Writer& writer) { return merge_body(writer, walk, epilogue); });
  }

  /// The factor `x<i>` alone, over its lines, its depth and its own batch axes. Its packets run along axis 0.
  [[nodiscard]] Box factor_box(const Box& box, Index i, Index depth) const {
    const Factor& factor = facts_.factors[i - 1];
    const Index depth_axis = i - 1;
    Box own = box;
    own.count = 1;
    Strided& operand = own.operands[0] = box.operands[i];
    operand.reach = 0;
    operand.strides[depth_axis] = factor.depth_stride;
    own.extents[depth_axis] = depth;
    for (Index axis = 2; axis < own.rank; ++axis) {
      if (operand.strides[axis] == 0) own.extents[axis] = 1;
    }
    if (factor.along_depth != (depth_axis == 0)) own.swap_axes(0, 1);
    return own;
  }

  /// Replaces a factor by a copy whose rows are padded to a multiple of `width`.
  void copy_aligned(Box& own, Scratch& memory, Index width) const {
    Box copy = own;
    copy.count = 2;
    copy.operands[1] = own.operands[0];
    copy.operands[0] = own.operands[0] = padded_scratch(memory, own, own.operands[0].type, width, 1);
    own.operands[0].written = false;
    launch_elementwise(launcher_, copy, {side_group_size(), 1}, true, CopyTask{});
  }

  /// Tensor cores read only aligned rows, so any other factor is copied first. That costs little beside the product.
  void align(Box& own, Scratch& memory) const {
    constexpr Index width = packet_bytes / 2;
    const Index length = std::exchange(own.extents[0], round_up(own.extents[0], width));
    const bool is_aligned = own.layout(0, width) == Layout::dense;
    own.extents[0] = length;
    if (!is_aligned) copy_aligned(own, memory, width);
  }

  /// The same for a staged tile. That reads the padding too, so along the depth it must be zeros.
  void make_dense(Box& own, Scratch& memory, bool along_depth) const {
    if (own.layout(0, block) == Layout::dense || padded_volume(own, block) * own.largest_element() > scratch_room())
      return;
    copy_aligned(own, memory, block);
    const Index length = std::exchange(own.extents[0], round_up(own.extents[0], block));
    if (!along_depth || length == own.extents[0]) return;
    Box padding = own;
    padding.advance(0, length);
    padding.extents[0] -= length;
    padding.operands[0].written = true;
    launch_elementwise(launcher_, padding, {side_group_size(), 1}, false, FillTask{});
  }

  [[nodiscard]] Index scratch_room() const {
    return smaller_of(smaller_of(largest_block(driver_), driver_.limits().allocation_bytes), most_scratch_bytes);
  }

  void multiply(Box box, Index depth, Index piece_stride, const Epilogue& epilogue) const {
    Array<Scratch, 2> memory;
    Array<Region, 2> factors;
    Array<Index, 2> depth_strides{};
    bool dense = !facts_.small && schedule_.piece_depth % block == 0;
    const bool may_copy = dense;
    for (Index i = 0; i < 2; ++i) {
      Box own = factor_box(box, 1 + i, depth);
      if (uses_tensor_cores()) align(own, memory[i]);
      if (may_copy && schedule_.copies(i)) make_dense(own, memory[i], facts_.factors[i].along_depth);
      dense = dense && (uses_tensor_cores() || own.layout(0, block) == Layout::dense);
      factors[i] = own.region(0, block);
      if (facts_.factors[i].along_depth != (i == 0)) own.swap_axes(0, 1);
      depth_strides[i] = own.operands[0].strides[i];
      box.operands[1 + i] = own.operands[0];
    }

    // Layouts are written into the program only if all three matrices are dense or the product is large, so that few
    // programs serve.
    const bool dense_output = box.operands[0].strides[0] == 1 && box.extents[0] % block == 0;
    dense = dense && (dense_output || facts_.multiply_adds() >= 1 << 24);
    Regions regions;
    for (Index i = 0; i < box.count; ++i) {
      const bool is_factor = i == 1 || i == 2;
      Region region = is_factor ? factors[i - 1] : box.region(i, block);
      if (dense && (is_factor || dense_output))
        region.layout = is_factor || piece_stride != 0 ? Layout::dense : box.layout(i, block);
      regions.add(region);
    }

    const GemmTile& tile = schedule_.tile;
    Interface call(driver_, uses_tensor_cores() ? "gemm_tensor_cores" : "gemm", regions);
    declare_tile(call, schedule_);
    call.integer("rows", box.extents[1]);
    call.integer("columns", box.extents[0]);
    call.integer("depth", depth);
    call.integer("piece_depth", schedule_.piece_depth);
    call.integer("row_tiles", divide_up(box.extents[1], tile.rows));
    call.integer("column_tiles", divide_up(box.extents[0], tile.columns));
    call.offset("piece_stride", piece_stride);
    for (Index i = 0; i < 2; ++i) call.offset({"depth_stride", -1, 1 + i}, depth_strides[i]);
    Walk walk = tile_walk(box, depth);
    walk.declare(call, false);
    epilogue.declare(call);
    launcher_.launch(call, schedule_.group_size, divide_up(walk.items(), schedule_.teams), [&](Writer& writer) {
      const MethodSource method = uses_tensor_cores() ? TensorCoreSource(writer, schedule_).source()
                                                      : PortableSource(writer, schedule_).source();
      return product_body(writer, schedule_, walk, method, epilogue);
    });
  }

  Launcher& launcher_;
  Driver& driver_;
  const GemmSchedule& schedule_;
  const GemmFacts& facts_;
  const Epilogue& epilogue_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

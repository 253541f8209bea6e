// How an elementwise program cuts a box into packets, and in what order its invocations take them.
#pragma once

#include "oriel/gpu/patterns/folding.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

inline constexpr Index most_streaming_packets = 8;

/// The box has `jobs` sets of an output and its inputs. Only a `streaming` program is fitted to their layouts.
class Packing {
 public:
  /// It may reorder the outer axes of `box`.
  Packing(const Driver& driver, Box& box, Index packets, bool streaming, Index jobs)
      : width_(smaller_of(packet_bytes / box.largest_element(), streaming ? packet_bytes : 4)),
        packets_(packets),
        jobs_(jobs),
        streaming_(streaming) {
    if (!streaming) return;
    if (box.largest_element() == 1 && reads_thinly(box)) {
      packets_ = smaller_of(2 * packets, most_streaming_packets);
      width_ /= 2;
    }
    const Index along = folded_axes(box);
    const Index crossing = crossing_axis(box, along);
    tiled_ = crossing != along;
    if (tiled_) box.swap_axes(along + 1, crossing);
    if (stores_singly(driver, box)) {
      packets_ = smaller_of(packets * (width_ > 4 ? 4 : 2), most_streaming_packets);
      width_ = 1;
    }
  }

  /// The elements of a packet.
  [[nodiscard]] Index width() const { return width_; }

  /// How many an invocation takes.
  [[nodiscard]] Index packets() const { return packets_; }

  /// What a box's rows have besides whole packets. At most one of the two is not 0.
  struct Ends {
    /// A power of two, less one: the most elements that are cut from a row's start, to align the output's packets.
    Index alignment;
    Index tail;  ///< How many elements of a box with one row are left to follow its whole packets.
  };

  [[nodiscard]] Ends ends(const Box& box) const {
    const bool runs_on = streaming_ && !tiled_;
    if (starts_unaligned(box)) {
      const Index line = line_bytes / size_of(box.operands[0].type);
      return {(runs_on && box.extents[0] >= 64 * line ? line : width_) - 1, 0};
    }
    const bool has_tail = runs_on && box.volume(1) == 1 && box.extents[0] >= width_ && box.largest_element() <= 4;
    return {0, has_tail ? box.extents[0] & (width_ - 1) : 0};
  }

  /// Whether the program may count on it that each item of the walk is a whole packet.
  [[nodiscard]] bool has_whole_packets(const Box& box, Ends ends) const {
    return streaming_ && !tiled_ && ends.alignment == 0 && (box.extents[0] - ends.tail) % width_ == 0;
  }

  /// The depth of the box's `Folding`, or 0 for none.
  [[nodiscard]] Index folded_axes(const Box& box) const {
    return streaming_ && jobs_ == 1 ? Folding::depth_for(box, width_) : 0;
  }

  /// A tile is narrow, since each element of a packet costs a transposed input one cache line. It is tall, since each
  /// column may cost it a page.
  [[nodiscard]] Walk walk(const Box& box, Ends ends) const {
    const Index inner = divide_up(box.extents[0] - ends.tail + ends.alignment, width_);
    return tiled_ ? Walk::tiled(box, inner, larger_of(32 / width_, 4), 256) : Walk(box, inner);
  }

  [[nodiscard]] Layout layout(const Box& box, Index operand, Ends ends) const {
    if (!streaming_) return Layout::any;
    const Layout found = box.layout(operand, width_);
    if (found == Layout::any) return Layout::strided;
    if (found == Layout::repeated) return found;
    return ends.alignment != 0 ? Layout::adjacent : box.layout_of_runs(operand, width_, box.extents[0] - ends.tail, 0);
  }

 private:
  /// What 32 invocations store at once.
  static constexpr Index line_bytes = 32 * packet_bytes;

  /// Whether an output has rows of several packets that start off a packet's boundary.
  [[nodiscard]] bool starts_unaligned(const Box& box) const {
    for (Index output = 0; output < box.count && box.extents[0] >= 4 * width_; output += box.count / jobs_) {
      if (box.operands[output].strides[0] == 1 && box.layout_of_runs(output, width_, 0, 0) != Layout::dense)
        return true;
    }
    return false;
  }

  [[nodiscard]] bool has_short_rows(const Box& box) const {
    return box.extents[0] < Folding::most_packets_in_a_row * width_;
  }

  /// The axis on which a transposed input's elements lie closer than on `along`, where packets run, or else `along`.
  /// Short rows that are not folded need none, as a group holds many of them anyway. Nor do long ones that are.
  [[nodiscard]] Index crossing_axis(const Box& box, Index along) const {
    Index closest = along;
    for (Index i = 1; i < box.count && closest == along && (along != 0) == has_short_rows(box); ++i) {
      const PerAxis& strides = box.operands[i].strides;
      for (Index axis = along + 1; axis < box.rank; ++axis) {
        if (strides[axis] != 0 && magnitude(strides[axis]) < magnitude(strides[closest])) closest = axis;
      }
    }
    return closest;
  }

  /// Whether an input's elements or small pixels lie further apart than the output's. Each load of a warp then touches
  /// many cache lines, and narrower packets keep those few. For transposed elements, a tile does that.
  [[nodiscard]] bool reads_thinly(const Box& box) const {
    const Index along = folded_axes(box);
    const Index pixel = box.operands[0].strides[along];
    if (along == 0 ? pixel != 1 || crossing_axis(box, 0) != 0 : pixel > 4) return false;
    for (Index i = 1; i < box.count; ++i) {
      if (magnitude(box.operands[i].strides[along]) > pixel) return true;
    }
    return false;
  }

  /// Whether most packets would be stored an element at a time anyway. Neighbouring invocations had better take
  /// neighbouring elements then.
  [[nodiscard]] bool stores_singly(const Driver& driver, const Box& box) const {
    if (box.operands[0].strides[0] != 1) return true;
    return has_short_rows(box) && box.layout(0, width_) != Layout::dense && folded_axes(box) == 0 &&
           (size_of(box.operands[0].type) >= 4 || stores_narrow_units(driver, box.count));
  }

  Index width_;
  Index packets_;
  Index jobs_;
  bool streaming_;
  bool tiled_ = false;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

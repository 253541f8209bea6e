// Lets an elementwise program's packets run across rows that are not whole packets, such as an image's channels.
//
// A *row* is the innermost axis, or a few short ones, and the next axis joins it. An input that does not run evenly
// along that, as a broadcast one does not, is *folded*: each element of its packet finds its own row.
#pragma once

#include <string>

#include "oriel/gpu/patterns/walk.hpp"
#include "oriel/gpu/writer/elements.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class Folding {
 public:
  static constexpr Index most_packets_in_a_row = 16;

  /// How many axes make a row, in a box with one output, operand 0. It is 0 if the box gains nothing by folding.
  static Index depth_for(const Box& box, Index width) {
    Index length = box.extents[0];
    if (box.largest_element() > 4 || box.operands[0].strides[0] != 1) return 0;
    if (length % width == 0 && !has_turned_pixels(box)) return 0;
    Index depth = 1;
    for (; depth < box.rank && box.extents[depth] < 2 * width; ++depth) length *= box.extents[depth];
    if (depth == box.rank || box.extents[depth] > largest_count / length || !box.runs_evenly(0, depth + 1)) return 0;
    if (length < most_packets_in_a_row * width) return depth;
    // Longer rows gain only if they have one axis, and a folded input's packet is two values or two runs. Runs repay
    // the longest only where they stay in a cache, and no packet is then cut short.
    if (depth > 1) return 0;
    const bool joins_whole = box.volume(2) == 1 || length * box.extents[1] % width == 0;
    for (Index i = 1; i < box.count; ++i) {
      const PerAxis& strides = box.operands[i].strides;
      const bool takes_runs = strides[0] == 1 && (length < 48 * width || (strides[1] == 0 && joins_whole));
      if (!box.runs_evenly(i, 2) && !is_one_to_a_row(box, i, 1) && !takes_runs) return 0;
    }
    return depth;
  }

  /// Folds nothing.
  Folding() = default;

  /// `box` must outlive this.
  Folding(const Box& box, Index width, Index depth) : box_(&box), width_(width), depth_(depth) {
    for (Index axis = 0; axis < depth; ++axis) length_ *= box.extents[axis];
  }

  /// The box with its rows joined into one axis. It tells nothing of a folded operand's reach.
  [[nodiscard]] Box joined() const {
    Box box = *box_;
    box.extents[0] = length_ * box.extents[depth_];
    for (Index axis = 1; axis < box.rank; ++axis) {
      const bool exists = axis + depth_ < box.rank;
      box.extents[axis] = exists ? box.extents[axis + depth_] : 1;
      for (Index i = 0; i < box.count; ++i)
        box.operands[i].strides[axis] = exists ? box.operands[i].strides[axis + depth_] : 0;
    }
    box.rank = larger_of(box.rank - depth_, 2);
    return box;
  }

  [[nodiscard]] bool folds(Index operand) const { return box_ != nullptr && !box_->runs_evenly(operand, depth_ + 1); }

  [[nodiscard]] Region region(Index operand) const {
    return box_->region(operand, width_, reads_whole_packets(operand) ? Layout::adjacent : Layout::any);
  }

  void declare(Interface& call) const {
    if (box_ == nullptr) return;
    call.depend_on(static_cast<std::uint64_t>(period() | depth_ << 8 | Index{has_fixed_length() ? 1 : 0} << 16));
    has_fixed_length() ? call.constant({"extent", divisor}, length_) : call.divisor(divisor, length_);
    for (Index axis = 0; axis + 1 < depth_; ++axis) {
      call.setting({"size", axis}, box_->extents[axis], has_fixed_length());
      call.setting({"inverse", axis}, (Index{1} << 16) / box_->extents[axis] + 1, has_fixed_length());
    }
    call.integer("last_row", box_->extents[depth_] - 1);
    for (Index i = 0; i < box_->count; ++i) {
      call.depend_on(!folds(i) ? 0U : is_one_to_a_row(*box_, i, depth_) ? 1U : has_equal_rows(i) ? 2U : 3U);
      if (!folds(i)) continue;
      call.depend_on(reads_whole_packets(i) ? 2U : has_runs(i) ? 1U : 0U);
      const PerAxis& strides = box_->operands[i].strides;
      for (Index axis = 1; axis < depth_; ++axis) call.offset({"step", axis, i}, strides[axis]);
      if (!has_equal_rows(i)) call.offset({"pitch", -1, i}, strides[depth_]);
    }
  }

  /// Lines that set each folded operand's `raw_x<i>[k]` to the packet from `column` on. The last row stands in for any
  /// that are missing.
  [[nodiscard]] std::string loads() const {
    if (box_ == nullptr) return "";
    std::string text = "int place = counts[k] > 0 ? column : 0;\n";
    text += has_fixed_length() ? "int row = int(uint(place) / uint(extent${n}));\n"
                               : "int row = quotient(place, magic${n}, shift${n});\n";
    text += "int phase = place - row * extent${n};\n";
    text += repeated(R"(bool wraps${i} = ${i} > 0 && phase + ${i} >= extent${n};
                        int within${i} = phase + ${i} - (wraps${i} ? extent${n} : 0);
                     )",
                     0, period());
    text += repeated(digits(), 0, period());
    for (Index i = 0; i < box_->count; ++i) {
      if (folds(i)) text += filled(has_runs(i) ? load_runs(i) : load(i), {{"x", i}});
    }
    return "{\n" + filled(text, {{"n", divisor}}) + '}';
  }

 private:
  static constexpr Index divisor = Walk::divisors;

  /// In rows of this many packets, so few warps meet a row's end that those may take a branch of their own.
  static constexpr Index seldom_wrapping_packets = 128;

  /// Whether a row's length and the sizes of its axes are constants of the program.
  [[nodiscard]] bool has_fixed_length() const { return length_ <= width_; }

  /// A packet's elements that lie this far apart are at one place in successive rows.
  [[nodiscard]] Index period() const { return smaller_of(length_, width_); }

  [[nodiscard]] bool has_equal_rows(Index operand) const { return box_->operands[operand].strides[depth_] == 0; }

  /// Whether a packet is the end of one row's adjacent elements, and perhaps the start of the next row's.
  [[nodiscard]] bool has_runs(Index operand) const {
    return depth_ == 1 && !has_fixed_length() && box_->operands[operand].strides[0] == 1;
  }

  /// Four elements are read one by one as fast.
  [[nodiscard]] bool reads_whole_packets(Index operand) const {
    return has_runs(operand) && width_ > 4 && length_ >= seldom_wrapping_packets * width_;
  }

  /// Lines that take `within${i}` apart into `digit<axis>_${i}`. A row of several axes has under 256 elements, so a
  /// 16-bit inverse divides exactly.
  [[nodiscard]] std::string digits() const {
    std::string text = "int digit0_${i} = within${i};\n";
    for (Index axis = 0; axis + 1 < depth_; ++axis) {
      text += filled(R"(int digit${next}_${i} = digit${axis}_${i} * inverse${axis} >> 16;
                        digit${axis}_${i} -= digit${next}_${i} * size${axis};
                     )",
                     {{"axis", axis}, {"next", axis + 1}});
    }
    return text;
  }

  /// How far into its row of the operand `x${x}` that element lies.
  [[nodiscard]] std::string offset_within() const {
    std::string text = "digit0_${i} * stride0_x${x}";
    for (Index axis = 1; axis < depth_; ++axis) text += filled(" + digit${a}_${i} * step${a}_x${x}", {{"a", axis}});
    return text;
  }

  /// A broadcast operand has fewer values under a packet than that has elements, and each is read once.
  [[nodiscard]] std::string load(Index operand) const {
    std::string text = "Offset base_x${x} = counts[k] > 0 ? at_x${x} : first_x${x};\n";
    std::string_view element =
        "read_x${x}(place${j}_x${x} + min(row + ${down} + (wraps${j} ? 1 : 0), last_row) * pitch_x${x})";
    if (is_one_to_a_row(*box_, operand, depth_)) {
      text += repeated("uint value${i}_x${x} = read_x${x}(base_x${x} + min(row + ${i}, last_row) * pitch_x${x});\n", 0,
                       divide_up(width_, period()) + 1);
      element = "(wraps${j} ? value${next}_x${x} : value${down}_x${x})";
    } else {
      text += repeated("Offset place${i}_x${x} = base_x${x} + " + offset_within() + ";\n", 0, period());
      if (has_equal_rows(operand)) {
        text += repeated("uint value${i}_x${x} = read_x${x}(place${i}_x${x});\n", 0, period());
        element = "value${j}_x${x}";
      }
    }
    const std::string packet = packet_of(width_, size_of(box_->operands[operand].type), [&](Index j) {
      return filled(element, {{"j", j % period()}, {"down", j / period()}, {"next", j / period() + 1}});
    });
    return text + "raw_x${x}[k] = " + packet + ";\n";
  }

  [[nodiscard]] std::string load_runs(Index operand) const {
    const std::string elements = packet_of(width_, size_of(box_->operands[operand].type), [](Index j) {
      return filled("read_x${x}((left > ${j} ? here : next) + ${j})", {{"j", j}});
    });
    const std::string_view singly = "raw_x${x}[k] = ${elements};";
    const std::string_view mostly_whole = R"(if (left < WIDTH) {
                                               raw_x${x}[k] = ${elements};
                                             } else {
                                               raw_x${x}[k] = peek_x${x}(here, 1, WIDTH);
                                             })";
    const bool steps = !has_equal_rows(operand);
    return filled(R"({
                       Offset base = counts[k] > 0 ? at_x${x} : first_x${x};
                       int left = extent${n} - phase;
                       Offset here = base${to_row} + phase;
                       Offset next = base${to_next_row} - left;
                       ${read}
                     }
                  )",
                  {{"to_row", steps ? " + row * pitch_x${x}" : ""},
                   {"to_next_row", steps ? " + min(row + 1, last_row) * pitch_x${x}" : ""},
                   {"read", filled(reads_whole_packets(operand) ? mostly_whole : singly, {{"elements", elements}})}});
  }

  static bool is_one_to_a_row(const Box& box, Index operand, Index depth) {
    return box.operands[operand].strides[0] == 0 && box.runs_evenly(operand, depth);
  }

  /// Whether an input's rows are short and far apart, and their neighbours lie along a later axis, as in a turned
  /// image. Even if those are whole packets, only folded rows can go through tiles.
  static bool has_turned_pixels(const Box& box) {
    constexpr Index most_pixel_bytes = 64;
    for (Index i = 1; i < box.count; ++i) {
      const PerAxis& strides = box.operands[i].strides;
      const bool is_scattered = box.extents[0] * size_of(box.operands[i].type) <= most_pixel_bytes &&
                                magnitude(strides[1]) >= 64 * box.extents[0];
      for (Index axis = 2; is_scattered && axis < box.rank; ++axis) {
        if (magnitude(strides[axis]) == box.extents[0]) return true;
      }
    }
    return false;
  }

  const Box* box_ = nullptr;
  Index width_ = 0;
  Index depth_ = 0;
  Index length_ = 1;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

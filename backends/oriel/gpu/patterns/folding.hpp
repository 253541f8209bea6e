// Lets an elementwise program's packets run across short rows, such as an image's channels.
//
// The two innermost axes become one. An input that does not run evenly along that, as a broadcast one does not, is
// *folded*: each element of its packet finds its own row.
#pragma once

#include <string>
#include <utility>

#include "oriel/gpu/patterns/walk.hpp"
#include "oriel/gpu/writer/elements.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class Folding {
 public:
  static constexpr Index most_packets_in_a_row = 16;

  /// Whether a box with one output, operand 0, gains by it.
  static bool suits(const Box& box, Index width) {
    const Index length = box.extents[0];
    if (length % width == 0 || box.extents[1] < 2 * width || box.extents[1] > largest_count / length ||
        box.largest_element() > 4 || box.operands[0].strides[0] != 1 || !runs_evenly(box, 0)) {
      return false;
    }
    // Longer rows gain only if no packet needs more than two values of a folded input.
    for (Index i = 1; length >= most_packets_in_a_row * width && i < box.count; ++i) {
      if (!runs_evenly(box, i) && box.operands[i].strides[0] != 0) return false;
    }
    return true;
  }

  /// Folds nothing.
  Folding() = default;

  /// `box` must outlive this.
  Folding(const Box& box, Index width) : box_(&box), width_(width) {}

  /// The box with its two innermost axes as one, and the third next to that. It tells nothing of a folded operand's
  /// reach.
  [[nodiscard]] Box joined() const {
    Box box = *box_;
    box.extents[0] *= std::exchange(box.extents[1], 1);
    for (Index i = 0; i < box.count; ++i) box.operands[i].strides[1] = 0;
    if (box.rank > 2) box.swap_axes(1, 2);
    return box;
  }

  [[nodiscard]] bool folds(Index operand) const { return box_ != nullptr && !runs_evenly(*box_, operand); }

  [[nodiscard]] Region region(Index operand) const { return box_->region(operand, width_); }

  void declare(Interface& call) const {
    if (box_ == nullptr) return;
    call.depend_on(static_cast<std::uint64_t>(period()));
    has_short_rows() ? call.constant({"extent", divisor}, length()) : call.divisor(divisor, length());
    call.integer("last_row", box_->extents[1] - 1);
    for (Index i = 0; i < box_->count; ++i) {
      call.depend_on(!folds(i) ? 0U : is_one_to_a_row(i) ? 1U : has_equal_rows(i) ? 2U : 3U);
      if (folds(i) && !has_equal_rows(i)) call.offset({"pitch", -1, i}, box_->operands[i].strides[1]);
    }
  }

  /// Lines that set each folded operand's `raw_x<i>[k]` to the packet from `column` on. The last row stands in for any
  /// that are missing.
  [[nodiscard]] std::string loads() const {
    if (box_ == nullptr) return "";
    std::string text = "int place = counts[k] > 0 ? column : 0;\n";
    text += has_short_rows() ? "int row = int(uint(place) / uint(extent${n}));\n"
                             : "int row = quotient(place, magic${n}, shift${n});\n";
    text += "int phase = place - row * extent${n};\n";
    text += repeated(R"(bool wraps${i} = ${i} > 0 && phase + ${i} >= extent${n};
                        int within${i} = phase + ${i} - (wraps${i} ? extent${n} : 0);
                     )",
                     0, period());
    for (Index i = 0; i < box_->count; ++i) {
      if (folds(i)) text += filled(load(i), {{"x", i}});
    }
    return "{\n" + filled(text, {{"n", divisor}}) + '}';
  }

 private:
  static constexpr Index divisor = Walk::divisors;

  [[nodiscard]] Index length() const { return box_->extents[0]; }

  /// Rows that are shorter than a packet have a constant length in the program.
  [[nodiscard]] bool has_short_rows() const { return length() < width_; }

  /// A packet's elements that lie this far apart are at one place in successive rows.
  [[nodiscard]] Index period() const { return smaller_of(length(), width_); }

  [[nodiscard]] bool is_one_to_a_row(Index operand) const { return box_->operands[operand].strides[0] == 0; }
  [[nodiscard]] bool has_equal_rows(Index operand) const { return box_->operands[operand].strides[1] == 0; }

  /// A broadcast operand has fewer values under a packet than that has elements, and each is read once.
  [[nodiscard]] std::string load(Index operand) const {
    std::string text = "Offset base_x${x} = counts[k] > 0 ? at_x${x} : first_x${x};\n";
    std::string_view element =
        "read_x${x}(base_x${x} + within${j} * stride0_x${x} + "
        "min(row + ${down} + (wraps${j} ? 1 : 0), last_row) * pitch_x${x})";
    if (is_one_to_a_row(operand)) {
      text += repeated("uint value${i}_x${x} = read_x${x}(base_x${x} + min(row + ${i}, last_row) * pitch_x${x});\n", 0,
                       divide_up(width_, period()) + 1);
      element = "(wraps${j} ? value${next}_x${x} : value${down}_x${x})";
    } else if (has_equal_rows(operand)) {
      text += repeated("uint value${i}_x${x} = read_x${x}(base_x${x} + within${i} * stride0_x${x});\n", 0, period());
      element = "value${j}_x${x}";
    }
    const std::string packet = packet_of(width_, size_of(box_->operands[operand].type), [&](Index j) {
      return filled(element, {{"j", j % period()}, {"down", j / period()}, {"next", j / period() + 1}});
    });
    return text + "raw_x${x}[k] = " + packet + ";\n";
  }

  static bool runs_evenly(const Box& box, Index operand) {
    const PerAxis& strides = box.operands[operand].strides;
    return strides[1] == box.extents[0] * strides[0];
  }

  const Box* box_ = nullptr;
  Index width_ = 0;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

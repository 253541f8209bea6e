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
    return length % width != 0 && length < most_packets_in_a_row * width && box.extents[1] >= 2 * width &&
           box.extents[1] <= largest_count / length && box.largest_element() <= 4 && box.operands[0].strides[0] == 1 &&
           runs_evenly(box, 0);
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
    call.divisor(divisor, box_->extents[0]);
    for (Index i = 0; i < box_->count; ++i) {
      call.depend_on(folds(i) ? 1U : 0U);
      if (folds(i)) call.offset({"pitch", -1, i}, box_->operands[i].strides[1]);
    }
  }

  /// Lines that set each folded operand's `raw_x<i>[k]` to the packet of `counts[k]` elements from `column` on. The
  /// last of those stands in for any that are missing.
  [[nodiscard]] std::string loads() const {
    if (box_ == nullptr) return "";
    std::string cleared;
    std::string read;
    for (Index i = 0; i < box_->count; ++i) {
      if (!folds(i)) continue;
      const std::string packet = packet_of(width_, size_of(box_->operands[i].type), [](Index j) {
        return filled("read_x${i}(at_x${i} + within${j} * stride0_x${i} + row${j} * pitch_x${i})", {{"j", j}});
      });
      cleared += filled("raw_x${i}[k] = uvec4(0u, 0u, 0u, 0u);\n", {{"i", i}});
      read += filled("raw_x${i}[k] = " + packet + ";\n", {{"i", i}});
    }
    const std::string places = repeated(R"(int place${i} = column + min(${i}, counts[k] - 1);
                                           int row${i} = quotient(place${i}, magic${n}, shift${n});
                                           int within${i} = place${i} - row${i} * extent${n};
                                        )",
                                        0, width_);
    return cleared + "if (counts[k] > 0) {\n" + filled(places, {{"n", divisor}}) + read + '}';
  }

 private:
  static constexpr Index divisor = Walk::divisors;

  static bool runs_evenly(const Box& box, Index operand) {
    const PerAxis& strides = box.operands[operand].strides;
    return strides[1] == box.extents[0] * strides[0];
  }

  const Box* box_ = nullptr;
  Index width_ = 0;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The copy variant for two operands that are contiguous along different axes: square tiles through shared memory.
#pragma once

#include <string>

#include "oriel/gpu/patterns/plan.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Operand 0, the output, is contiguous along axis 0 of the box, and operand 1 along axis 1.
class Transpose {
 public:
  /// Of a tile of elements of `size` bytes, where shared memory allows.
  static constexpr Index side_for(Index size) { return size == 1 ? 128 : (size == 8 ? 32 : 64); }

  Transpose(const Driver& driver, const Box& box)
      : size_(box.largest_element()), width_(packet_bytes / size_), side_(side_for(size_)) {
    while (side_ > width_ && 4 * tile_words() > driver.limits().shared_bytes) side_ /= 2;
  }

  void launch(Launcher& launcher, Box& whole, Index group_size, bool specialised) const {
    const auto walk_of = [&](const Box& box) {
      return Walk(box, divide_up(box.extents[0], side_), divide_up(box.extents[1], side_));
    };
    const auto fits = [&](const Box& box) {
      return larger_of(box.extents[0], box.extents[1]) <= largest_count && launcher.can_count(walk_of(box).items(), 1);
    };
    launcher.in_parts(whole, -1, fits, [&](const Box& box) {
      Regions regions;
      for (Index i = 0; i < 2; ++i)
        regions.add(box.region(i, width_, specialised ? box.layout(i, width_, i) : Layout::any));
      Interface call(launcher.driver(), "transpose", regions);
      call.constant("WIDTH", width_);
      call.constant("SIDE", side_);
      call.constant("LINE_PACKETS", side_ / width_);
      call.constant("LINE_WORDS", side_ * size_ / 4);
      call.integer("lines", box.extents[0]);
      call.integer("columns", box.extents[1]);
      Walk walk = walk_of(box);
      walk.declare(call, specialised);
      const auto write_body = [&](Writer& writer) {
        writer.share("uint", "tile", tile_words());
        return body(walk);
      };
      launcher.launch(call, group_size, walk.items(), write_body,
                      {.shared_bytes = 4 * tile_words(), .is_scattered = true});
    });
  }

 private:
  [[nodiscard]] Index tile_words() const { return side_ * side_ * size_ / 4 + side_ / width_; }

  [[nodiscard]] std::string body(const Walk& walk) const {
    const Index piece_size = smaller_of(size_, 4);
    const std::string gathered = packet_of(packet_bytes / piece_size, piece_size, [&](Index piece) {
      const std::string word =
          filled("tile[word + ${line} * LINE_WORDS${rest}]",
                 {{"line", piece * piece_size / size_}, {"rest", piece * piece_size % size_ == 0 ? "" : " + 1"}});
      return size_ < 4 ? "((" + word + " >> shift) & " + low_mask(size_) + ')' : word;
    });
    // A word of padding after every WIDTH lines spreads the reads of neighbouring invocations over the banks.
    return filled(R"(int item = GROUP_INDEX;
                     ${locate}
                     UNROLL for (int base = 0; base < SIDE * LINE_PACKETS; base += GROUP_SIZE) {
                       int slot = base + LOCAL_INDEX;
                       int line = index0 * SIDE + slot / LINE_PACKETS;
                       int column = index1 * SIDE + slot % LINE_PACKETS * WIDTH;
                       if (slot < SIDE * LINE_PACKETS) {
                         int count = item < items && line < lines ? columns - column : 0;
                         uvec4 raw = peek_x1(at_x1 + line * stride0_x1 + column, 1, count);
                         int word = 4 * slot + slot / SIDE;
                         tile[word] = raw.x;
                         tile[word + 1] = raw.y;
                         tile[word + 2] = raw.z;
                         tile[word + 3] = raw.w;
                       }
                     }
                     BARRIER;
                     UNROLL for (int base = 0; base < SIDE * LINE_PACKETS; base += GROUP_SIZE) {
                       int slot = base + LOCAL_INDEX;
                       int line = index0 * SIDE + slot % LINE_PACKETS * WIDTH;
                       int column = index1 * SIDE + slot / LINE_PACKETS;
                       if (slot < SIDE * LINE_PACKETS) {
                         int count = item < items && column < columns ? lines - line : 0;
                         int place = slot / LINE_PACKETS * ${size};
                         int word = slot % LINE_PACKETS * (WIDTH * LINE_WORDS + 1) + place / 4;
                         int shift = place % 4 * 8;
                         store_x0(at_x0 + line + column * stride1_x0, 1, count, ${gathered});
                       }
                     })",
                  {{"locate", walk.locate(0, 2)}, {"size", size_}, {"gathered", gathered}});
  }

  Index size_;
  Index width_;
  Index side_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

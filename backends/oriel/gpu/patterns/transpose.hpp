// The copy variant for two operands that are contiguous along different axes: square tiles through shared memory.
#pragma once

#include <string>

#include "oriel/gpu/patterns/plan.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Operand 0, the output, is contiguous along axis 0 of the box, and operand 1 along axis 1. A tile's *lines* are rows
/// of the input.
class Transpose {
 public:
  /// Of a tile of elements of `size` bytes, where shared memory allows.
  static constexpr Index side_for(Index size) { return size == 1 ? 128 : (size == 8 ? 32 : 64); }

  /// Narrower packets than this are too many for an invocation.
  static constexpr Index least_packet_bytes = 8;

  Transpose(const Driver& driver, const Box& box, bool specialised)
      : size_(box.largest_element()),
        widths_{{width_of(box, 0, specialised), width_of(box, 1, specialised)}},
        side_(side_for(size_)),
        specialised_(specialised) {
    while (side_ * size_ > packet_bytes && !fits(driver)) side_ /= 2;
  }

  /// Whether the device has the shared memory for a tile.
  [[nodiscard]] bool fits(const Driver& driver) const { return 4 * tile_words() <= driver.limits().shared_bytes; }

  void launch(Launcher& launcher, Box& whole, Index group_size) const {
    const auto walk_of = [&](const Box& box) {
      return Walk(box, divide_up(box.extents[0], side_), divide_up(box.extents[1], side_));
    };
    const auto can_count = [&](const Box& box) {
      return larger_of(box.extents[0], box.extents[1]) <= largest_count && launcher.can_count(walk_of(box).items(), 1);
    };
    launcher.in_parts(whole, -1, can_count, [&](const Box& box) {
      Regions regions;
      for (Index i = 0; i < 2; ++i)
        regions.add(box.region(i, widths_[i], specialised_ ? box.layout(i, widths_[i], i) : Layout::any));
      Interface call(launcher.driver(), "transpose", regions);
      call.constant("SIDE", side_);
      call.constant("LINE_WORDS", side_ * size_ / 4);
      call.constant("PADDING", padding());
      call.constant("LOAD_WIDTH", widths_[1]);
      call.constant("LOADS", side_ / widths_[1]);
      call.constant("STORE_WIDTH", widths_[0]);
      call.constant("STORES", side_ / widths_[0]);
      call.integer("lines", box.extents[0]);
      call.integer("columns", box.extents[1]);
      Walk walk = walk_of(box);
      walk.declare(call, specialised_);
      const auto write_body = [&](Writer& writer) {
        writer.share("uint", "tile", tile_words());
        return "int item = GROUP_INDEX;\n" + walk.locate(0, 2) + loads() + "BARRIER;\n" + stores();
      };
      launcher.launch(call, group_size, walk.items(), write_body,
                      {.shared_bytes = 4 * tile_words(), .is_scattered = true});
    });
  }

 private:
  /// The widest packets that are aligned in every row, or else full ones.
  static Index width_of(const Box& box, Index operand, bool specialised) {
    const Index size = box.largest_element();
    for (Index width = packet_bytes / size; specialised && width * size >= least_packet_bytes; width /= 2) {
      if (box.layout(operand, width, operand) == Layout::dense) return width;
    }
    return packet_bytes / size;
  }

  /// The words after the lines of each stored packet, which spread neighbouring invocations' reads over the banks.
  [[nodiscard]] Index padding() const { return size_ == 8 ? 1 : divide_up(32 * widths_[0], side_); }

  [[nodiscard]] Index tile_words() const { return side_ * side_ * size_ / 4 + side_ / widths_[0] * padding(); }

  [[nodiscard]] std::string loads() const {
    const Index words = widths_[1] * size_ / 4;
    std::string keep;
    for (Index i = 0; i < words; ++i) keep += filled("tile[word + ${i}] = " + word_of("raw", i) + ";\n", {{"i", i}});
    return filled(R"(UNROLL for (int base = 0; base < SIDE * LOADS; base += GROUP_SIZE) {
                       int slot = base + LOCAL_INDEX;
                       int line = index0 * SIDE + slot / LOADS;
                       int column = index1 * SIDE + slot % LOADS * LOAD_WIDTH;
                       if (slot < SIDE * LOADS) {
                         int count = item < items && line < lines ? columns - column : 0;
                         uvec4 raw = peek_x1(at_x1 + line * stride0_x1 + column, 1, count);
                         int word = ${words} * slot + slot / (LOADS * STORE_WIDTH) * PADDING;
                         ${keep}
                       }
                     }
                  )",
                  {{"words", words}, {"keep", keep}});
  }

  /// An invocation stores a packet of each of the columns that share a word.
  [[nodiscard]] std::string stores() const {
    const Index sharing = divide_up(4, size_);
    const Index piece_size = smaller_of(size_, 4);
    const Index pieces = widths_[0] * size_ / piece_size;
    std::string move;
    for (Index piece = 0; piece < pieces; ++piece) {
      move += filled("uint word${i} = tile[word + ${line} * LINE_WORDS + ${rest}];\n",
                     {{"i", piece}, {"line", piece * piece_size / size_}, {"rest", piece * piece_size % size_ / 4}});
    }
    for (Index column = 0; column < sharing; ++column) {
      const std::string packet = packet_of(pieces, piece_size, [&](Index piece) {
        return filled(size_ < 4 ? "(word${i} >> ${shift} & ${mask})" : "word${i}",
                      {{"i", piece}, {"shift", 8 * size_ * column}, {"mask", low_mask(piece_size)}});
      });
      move += filled("store_x0(at + ${i} * stride1_x0, 1, column + ${i} < columns ? count : 0, ${packet});\n",
                     {{"i", column}, {"packet", packet}});
    }
    return filled(R"(UNROLL for (int base = 0; base < ${slots}; base += GROUP_SIZE) {
                       int slot = base + LOCAL_INDEX;
                       int line = index0 * SIDE + slot % STORES * STORE_WIDTH;
                       int column = index1 * SIDE + slot / STORES * ${sharing};
                       if (slot < ${slots}) {
                         int count = item < items ? lines - line : 0;
                         int word = slot % STORES * (STORE_WIDTH * LINE_WORDS + PADDING) + slot / STORES * ${words};
                         Offset at = at_x0 + line + column * stride1_x0;
                         ${move}
                       }
                     })",
                  {{"slots", side_ * side_ / widths_[0] / sharing},
                   {"sharing", sharing},
                   {"words", divide_up(size_, 4)},
                   {"move", move}});
  }

  Index size_;
  Array<Index, 2> widths_;  ///< Of each operand's packets.
  Index side_;
  bool specialised_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

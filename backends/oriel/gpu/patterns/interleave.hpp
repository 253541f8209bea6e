// The copy variant that weaves parts into the innermost axes of a whole, or takes them out of it.
//
// A part's *slot* is one element, or a few adjacent ones, and a *pixel* of the whole has one slot of each part. An
// invocation holds the fewest pixels that are whole packets on both sides, and rearranges them in registers. The
// whole's packets pass through shared memory, so that neighbouring invocations touch neighbouring memory.
#pragma once

#include <numeric>
#include <string>

#include "oriel/gpu/patterns/plan.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class Interleave {
 public:
  /// The most packets that an invocation holds of all parts.
  static constexpr Index most_packets = 32;

  /// The fewest elements in a pixel that are worth it where others lie between the pixels.
  static constexpr Index least_pitched_elements = 4;

  /// How many packets an invocation holds of each part, for slots of so many elements of `size` bytes.
  static constexpr Index packets_of_a_part(Index slot, Index size) {
    return slot / std::gcd(slot, packet_bytes / size);
  }

  /// Axis 0 numbers the pixels. Operand 0 is the whole, whose reach covers a pixel, and each part's covers a slot. The
  /// whole is written if the parts are not.
  explicit Interleave(const Box& box)
      : parts_(box.count - 1),
        slot_(box.operands[1].reach + 1),
        size_(box.largest_element()),
        width_(packet_bytes / size_),
        pitched_(box.operands[0].strides[0] != pixel()),
        held_(width_ / std::gcd(slot_, width_)),
        padded_(pitched_ ? round_up(pixel(), width_) : pixel()),
        joins_(box.operands[0].written) {}

  /// The group is the largest, up to `group_size`, whose tile fits in shared memory.
  void launch(Launcher& launcher, Box& whole, Index group_size, bool specialised) const {
    while (group_size * tile_pitch() * packet_bytes > launcher.driver().limits().shared_bytes && group_size > 1)
      group_size /= 2;
    const auto walk_of = [&](const Box& box) { return Walk(box, divide_up(box.extents[0], held_)); };
    const auto fits = [&](const Box& box) {
      return box.extents[0] * pixel() <= largest_count && launcher.can_count(walk_of(box).items(), group_size);
    };
    launcher.in_parts(whole, -1, fits, [&](const Box& box) {
      const Index piece = piece_of(launcher.driver(), box);
      Regions regions;
      for (Index i = 0; i < box.count; ++i) {
        const Index width = i == 0 ? piece : width_;
        regions.add(box.region(i, width, specialised ? layout(box, i, width) : Layout::any));
      }
      Interface call(launcher.driver(), "interleave", regions);
      call.constant("WIDTH", width_);
      call.constant("SLOT", slot_);
      call.constant("PIXEL", pixel());
      call.constant("HELD", held_);
      call.constant("PACKETS", packets());
      call.constant("TILE_PITCH", tile_pitch());
      call.depend_on(pitched_ ? 1U : 0U);
      call.integer("pixels", box.extents[0]);
      Walk walk = walk_of(box);
      walk.declare(call, specialised);
      const auto write_body = [&](Writer& writer) {
        writer.share("uvec4", "tile", group_size * tile_pitch());
        if (!joins_) return move_whole(walk) + "BARRIER;\n" + move_parts(walk);
        return move_parts(walk) + "BARRIER;\n" + (piece < width_ ? store_pieces(walk, piece) : move_whole(walk));
      };
      launcher.launch(call, group_size, divide_up(walk.items(), group_size), write_body,
                      {.shared_bytes = group_size * tile_pitch() * packet_bytes});
    });
  }

 private:
  [[nodiscard]] Index pixel() const { return parts_ * slot_; }

  /// Of the whole, for each invocation.
  [[nodiscard]] Index packets() const { return held_ * padded_ / width_; }

  /// With a multiple of eight packets for each invocation, all neighbours would meet in the same banks.
  [[nodiscard]] Index tile_pitch() const { return packets() % 8 == 0 ? packets() + 1 : packets(); }

  [[nodiscard]] Layout layout(const Box& box, Index operand, Index width) const {
    return operand == 0 && pitched_ ? box.layout_of_runs(0, width, pixel()) : box.layout(operand, width);
  }

  /// How many of the whole's elements are moved at once. Pitched pixels that are not aligned packets would be stored
  /// in parts anyway, and neighbouring invocations had better take neighbouring parts.
  [[nodiscard]] Index piece_of(const Driver& driver, const Box& box) const {
    if (!joins_ || !pitched_) return width_;
    Index piece = width_;
    while (layout(box, 0, piece) != Layout::dense) piece /= 2;
    return piece * size_ >= 4 || stores_narrow_units(driver, 1) ? piece : width_;
  }

  [[nodiscard]] std::string store_pieces(const Walk& walk, Index piece) const {
    return filled(R"(for (int at = LOCAL_INDEX; at < GROUP_SIZE * HELD * ${pieces}; at += GROUP_SIZE) {
                       uint of_group = uint(at) / ${pieces}u;
                       int holder = int(of_group / uint(HELD));
                       int held = int(of_group % uint(HELD));
                       int start = (at - int(of_group) * ${pieces}) * ${piece};
                       int item = GROUP_INDEX * GROUP_SIZE + holder;
                       ${locate}
                       int pixel = index0 * HELD + held;
                       int place = (held * ${padded} + start) * ${size};
                       uvec4 raw = tile[holder * TILE_PITCH + (place >> 4)];
                       raw.xy = (place & 8) != 0 ? raw.zw : raw.xy;
                       raw.x = ((place & 4) != 0 ? raw.y : raw.x) >> (place & 3) * 8;
                       store_x0(at_x0 + pixel * stride0_x0 + start, 1, item < items && pixel < pixels ? ${piece} : 0, raw);
                     })",
                  {{"locate", walk.locate(0, 1)},
                   {"pieces", pixel() / piece},
                   {"piece", piece},
                   {"padded", padded_},
                   {"size", size_}});
  }

  [[nodiscard]] std::string move_whole(const Walk& walk) const {
    const std::string place = pitched_ ? R"(int pixel = index0 * HELD + packet / (PACKETS / HELD);
                                            int start = packet % (PACKETS / HELD) * WIDTH;
                                            int count = item < items && pixel < pixels ? PIXEL - start : 0;
                                            Offset at = at_x0 + pixel * stride0_x0 + start;)"
                                       : R"(int start = (index0 * PACKETS + packet) * WIDTH;
                                            int count = item < items ? pixels * PIXEL - start : 0;
                                            Offset at = at_x0 + start;)";
    return filled(R"(UNROLL for (int k = 0; k < PACKETS; ++k) {
                       int holder = (k * GROUP_SIZE + LOCAL_INDEX) / PACKETS;
                       int packet = (k * GROUP_SIZE + LOCAL_INDEX) % PACKETS;
                       int item = GROUP_INDEX * GROUP_SIZE + holder;
                       ${locate}
                       ${place}
                       ${move}
                     }
                  )",
                  {{"locate", walk.locate(0, 1)},
                   {"place", place},
                   {"move", joins_ ? "store_x0(at, 1, count, tile[holder * TILE_PITCH + packet]);"
                                   : "tile[holder * TILE_PITCH + packet] = peek_x0(at, 1, count);"}});
  }

  [[nodiscard]] std::string move_parts(const Walk& walk) const {
    const std::string place =
        slot_ == 1 ? "_x${x}(at_x${x} + pixel * stride0_x${x}, stride0_x${x}, count"
                   : "_x${x}(at_x${x} + pixel * SLOT + ${within} * WIDTH, 1, count * SLOT - ${within} * WIDTH";
    std::string move =
        joins_ ? "" : repeated("uvec4 woven${i} = tile[LOCAL_INDEX * TILE_PITCH + ${i}];\n", 0, packets());
    const Index each = packets_of_a_part(slot_, size_);
    for (Index k = 0; k < parts_ * each; ++k) {
      move +=
          filled(joins_ ? "uvec4 part${k} = peek" + place + ");\n" : "store" + place + ", " + part_packet(k) + ");\n",
                 {{"k", k}, {"x", k / each + 1}, {"within", k % each}});
    }
    for (Index k = 0; joins_ && k < packets(); ++k)
      move += filled("tile[LOCAL_INDEX * TILE_PITCH + ${k}] = " + woven_packet(k) + ";\n", {{"k", k}});
    return filled(R"({
                       int item = GROUP_INDEX * GROUP_SIZE + LOCAL_INDEX;
                       ${locate}
                       int pixel = index0 * HELD;
                       int count = item < items ? pixels - pixel : 0;
                       ${move}
                     }
                  )",
                  {{"locate", walk.locate(1, parts_ + 1)}, {"move", move}});
  }

  /// The whole's packet `k`. What pads a pixel repeats its last element.
  [[nodiscard]] std::string woven_packet(Index k) const {
    return packet_from("part", k, [&](Index woven) {
      const Index channel = smaller_of(woven % padded_, pixel() - 1);
      return (channel / slot_ * held_ + woven / padded_) * slot_ + channel % slot_;
    });
  }

  /// Packet `k` of those of all parts.
  [[nodiscard]] std::string part_packet(Index k) const {
    return packet_from("woven", k, [&](Index apart) {
      return apart / slot_ % held_ * padded_ + apart / slot_ / held_ * slot_ + apart % slot_;
    });
  }

  /// Packet `k` of one side, whose element `i` is element `source(i)` of the packets `name<n>`.
  template <class Source>
  [[nodiscard]] std::string packet_from(const std::string& name, Index k, const Source& source) const {
    const Index piece_size = smaller_of(size_, 4);
    return packet_of(packet_bytes / piece_size, piece_size, [&](Index piece) {
      const Index element = source(k * width_ + piece * piece_size / size_);
      const std::string bits =
          bits_at(name + std::to_string(element / width_), element % width_ * size_ + piece * piece_size % size_);
      return size_ < 4 ? '(' + bits + " & " + low_mask(size_) + ')' : bits;
    });
  }

  Index parts_;
  Index slot_;
  Index size_;
  Index width_;
  bool pitched_;
  Index held_;    ///< The pixels of an invocation.
  Index padded_;  ///< The elements of a pixel in the tile. Pitched ones are padded to whole packets.
  bool joins_;
};

/// Interleaves a box like `Interleave`'s in as few launches as the device allows. Returns false if those would not be
/// worth it.
inline bool launch_interleave(Launcher& launcher, const Box& box, Index group_size, bool large) {
  const Index parts = box.count - 1;
  const Index slot = box.operands[1].reach + 1;
  const Index most = smaller_of(launcher.driver().limits().buffers - 1,
                                Interleave::most_packets / Interleave::packets_of_a_part(slot, box.largest_element()));
  const Index launches = divide_up(parts, most);
  if (launches > 1 && (!large || parts / launches * slot < Interleave::least_pitched_elements)) return false;
  Box some = box;
  for (Index done = 0, left = launches; left > 0; --left) {
    const Index count = divide_up(parts - done, left);
    some.count = 1 + count;
    some.operands[0].first = box.operands[0].first.advanced(done * slot * box.largest_element());
    some.operands[0].reach = count * slot - 1;
    for (Index i = 1; i <= count; ++i) some.operands[i] = box.operands[++done];
    Interleave(some).launch(launcher, some, group_size, large);
  }
  return true;
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

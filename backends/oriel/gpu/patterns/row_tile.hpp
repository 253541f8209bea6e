// Source that takes short rows through shared memory, where they lie back to back and are not whole packets.
//
// A group's rows are then one run of memory. It moves in packets that ignore the rows' ends, while each lane finds its
// own elements in a tile of `float`s. The order in which they are combined stays that of the schedule. A lane takes
// several *turns* at very short rows, and a group may *fill* its tile more than once.
#pragma once

#include <string>

#include "oriel/gpu/patterns/row_schedule.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class RowTile {
 public:
  /// The elements of a packet, whatever their type. As `float`s, neighbours' packets fill the banks evenly.
  static constexpr Index width = 4;

  /// Holds nothing unless the schedule asks for a tile, and the device has room for it. `schedule` and `box` must
  /// outlive this.
  RowTile(const Driver& driver, const RowSchedule& schedule, const Box& box, Index row_output)
      : schedule_(schedule),
        box_(box),
        rows_(schedule.turns * schedule.slots()),
        capacity_(round_up(rows_ * schedule.chunk_length(), width)) {
    if (schedule.turns == 0 || box.volume() < width) return;
    for (Index i = 0; i < box.count; ++i) {
      const bool is_one_run = box.operands[i].strides[0] == 1 && box.runs_evenly(i, box.rank);
      if (i != row_output && size_of(box.operands[i].type) <= 4 && is_one_run) held_ |= 1U << i;
    }
    // The lanes may need some shared memory of their own.
    if (shared_bytes() + 4 * schedule.group_size > driver.limits().shared_bytes) held_ = 0;
  }

  [[nodiscard]] bool holds(Index operand) const { return (held_ >> operand & 1U) != 0; }

  /// How many rows a lane works on, one after the other.
  [[nodiscard]] Index turns() const { return held_ == 0 ? 1 : schedule_.fills * schedule_.turns; }

  [[nodiscard]] Index shared_bytes() const {
    return held_ == 0 ? 0 : 4 * capacity_ * larger_of(inputs_before(box_.count), 1);
  }

  [[nodiscard]] Region region(Index operand) const {
    const Strided& own = box_.operands[operand];
    const bool is_aligned = (own.first.offset / size_of(own.type) | rows_ * box_.extents[0]) % width == 0;
    return box_.region(operand, width, is_aligned ? Layout::dense : Layout::adjacent);
  }

  void declare(Interface& call) const {
    call.depend_on(held_);
    if (held_ == 0) return;
    call.constant("FILLS", schedule_.fills);
    call.constant("TURNS", schedule_.turns);
    call.constant("TILE_PACKETS", divide_up(capacity_, width * schedule_.group_size));
    call.constant("TILE_ROWS", rows_);
    call.constant("TILE_SIZE", capacity_);
  }

  /// What stands for `GROUP_INDEX` within `around`.
  [[nodiscard]] const char* group_index() const {
    return held_ == 0 ? "GROUP_INDEX" : "((GROUP_INDEX * FILLS + fill) * TURNS + turn)";
  }

  /// An lvalue for a held operand's element at `position` in this lane's row.
  [[nodiscard]] std::string element(Index operand, const std::string& position) const {
    return cell(operand, "(turn * slots + slot) * row_length + " + position);
  }

  /// `row`, which works on this lane's row of one `turn`, between the moves of the tile.
  [[nodiscard]] std::string around(Writer& writer, const std::string& row) const {
    if (held_ == 0) return row;
    writer.share("float", "tile", shared_bytes() / 4);
    std::string declare;
    std::string fetch;
    std::string spread;
    for (Index i = 0; i < box_.count; ++i) {
      if (!holds(i) || box_.operands[i].written) continue;
      declare += for_operand(i, "uvec4 run_x${x}[FILLS * TILE_PACKETS];\n");
      fetch += for_operand(i, each_packet("${packet} = peek_x${x}(first_x${x} + run + at, 1, whole - at);"));
      spread += for_operand(i, each_packet(R"(if (at < whole) {
                                                float packet[${width}];
                                                unpack_x${x}(${packet}, packet);
                                                UNROLL for (int j = 0; j < ${width}; ++j) ${cell_j} = packet[j];
                                              })") +
                                   each_left("${cell} = decode_${type}(read_x${x}(first_x${x} + run + at));"));
    }
    const std::string turns = "BARRIER;\nUNROLL for (int turn = 0; turn < TURNS; ++turn) {\n" + row + "}\n";
    return filled(declare + each_fill(fetch) + each_fill("if (fill > 0) {\nBARRIER;\n}\n" + spread + turns + store()),
                  {{"width", width}});
  }

 private:
  [[nodiscard]] Index inputs_before(Index operand) const {
    Index count = 0;
    for (Index i = 0; i < operand; ++i) count += holds(i) && !box_.operands[i].written ? 1 : 0;
    return count;
  }

  /// The output takes the first input's place, since a lane writes only cells whose values it alone uses.
  [[nodiscard]] std::string cell(Index operand, const std::string& at) const {
    return "tile[" + std::to_string(inputs_before(operand)) + " * TILE_SIZE + " + at + ']';
  }

  [[nodiscard]] std::string for_operand(Index operand, const std::string& text) const {
    return filled(text, {{"x", operand},
                         {"type", name_of(box_.operands[operand].type)},
                         {"packet", filled("run_x${x}[fill * TILE_PACKETS + k]", {{"x", operand}})},
                         {"cell", cell(operand, "at")},
                         {"cell_j", cell(operand, "at + j")}});
  }

  static std::string each_fill(const std::string& inner) {
    return R"(UNROLL for (int fill = 0; fill < FILLS; ++fill) {
                int first_row = (GROUP_INDEX * FILLS + fill) * TILE_ROWS;
                Offset run = first_row;
                run *= row_length;
                int run_length = clamp(items - first_row, 0, TILE_ROWS) * row_length;
                int whole = run_length & -${width};
             )" +
           inner + "}\n";
  }

  static std::string each_packet(const std::string& inner) {
    return R"(UNROLL for (int k = 0; k < TILE_PACKETS; ++k) {
                int at = (k * GROUP_SIZE + LOCAL_INDEX) * ${width};
             )" +
           inner + "\n}\n";
  }

  /// For the elements after the last whole packet.
  static std::string each_left(const std::string& inner) {
    return "for (int at = whole + LOCAL_INDEX; at < run_length; at += GROUP_SIZE) " + inner + '\n';
  }

  [[nodiscard]] std::string store() const {
    if (!holds(0) || !box_.operands[0].written) return "";
    return for_operand(0, "BARRIER;\n" + each_packet(R"(if (at < whole) {
                                                          float packet[${width}];
                                                          UNROLL for (int j = 0; j < ${width}; ++j) packet[j] = ${cell_j};
                                                          store_x0(first_x0 + run + at, 1, ${width}, pack_x0(packet));
                                                        })") +
                              each_left("write_x0(first_x0 + run + at, encode_${type}(${cell}));"));
  }

  const RowSchedule& schedule_;
  const Box& box_;
  Index rows_;
  Index capacity_;          ///< For each operand, in elements.
  std::uint32_t held_ = 0;  ///< One bit for each operand.
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

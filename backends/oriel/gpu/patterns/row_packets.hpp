// Source that goes over an invocation's packets in one chunk of its row, and moves them.
#pragma once

#include <string>

#include "oriel/gpu/patterns/row_tile.hpp"
#include "oriel/gpu/writer/placed_formula.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Where a program's rows may end. The more that is known, the fewer terms it must leave out by a test.
enum class RowEnd : std::uint8_t { anywhere, between_packets, with_the_chunk };

/// Its lines need those of `declare_end` and `declare_chunk`.
class RowPackets {
 public:
  /// Some of an invocation's packets.
  struct Batch {
    Index begin;
    Index end;
  };

  RowPackets(const Writer& writer, const RowSchedule& schedule, const RowTile& tile, RowEnd row_end)
      : call_(writer.call()),
        schedule_(schedule),
        tile_(tile),
        row_end_(row_end),
        reads_blindly_(schedule.specialised && writer.dialect().serialises_conditional_loads()) {}

  [[nodiscard]] std::string declare_end() const {
    return reads_blindly_ ? "int end = row_length;\n" : "int end = exists ? row_length : 0;\n";
  }

  /// Lines that say where the row's chunk of this `number` lies, and its `size` in this lane.
  [[nodiscard]] std::string declare_chunk(const char* number) const {
    constexpr const char* fitted = R"(int start = (${n}) * lanes * (PACKETS - 1) * STEP;
                                      int last_start = (${all} * (PACKETS - 1) + ${n}) * lanes * STEP;
                                      int size = (PACKETS - 1) * STEP + clamp(end - last_start - lane * STEP, 0, STEP);
                                   )";
    constexpr const char* full = R"(int start = (${n}) * lanes * PACKETS * STEP;
                                    int rest = clamp(end - start - lane * STEP, 0, lanes * PACKETS * STEP);
                                    int size = (rest / STEP >> lane_bits) * STEP + min(rest & (lanes * STEP - 1), STEP);
                                 )";
    return filled(schedule_.is_fitted() ? fitted : full,
                  {{"n", number}, {"all", schedule_.method == RowMethod::registers ? "1" : "pieces * chunks"}});
  }

  [[nodiscard]] Batch all() const { return {0, schedule_.packets}; }

  /// The lines `inner` for each packet, which has `count` elements if it `is_inside` the row.
  [[nodiscard]] std::string each(const std::string& inner, const Batch& batch) const {
    const char* unless_last = schedule_.is_fitted() ? "k + 1 < PACKETS" : "false";
    return filled(R"(UNROLL for (int k = ${begin}; k < ${end}; ++k) {
                       int position = ${unless_moved}start + (k * lanes + lane) * STEP;
                       bool is_sure = ${is_sure};
                       bool is_inside = is_sure || position < end;
                       int count = ${count};
                       ${inner}
                     }
                  )",
                  {{"unless_moved", schedule_.is_fitted() ? "k + 1 == PACKETS ? last_start + lane * STEP : " : ""},
                   {"is_sure", row_end_ == RowEnd::with_the_chunk ? "true" : unless_last},
                   {"count", schedule_.strided ? "present" : "is_sure ? WIDTH : end - position"},
                   {"begin", batch.begin},
                   {"end", batch.end},
                   {"inner", inner}});
  }

  /// The statement `inner` for each element `j` that lies inside the row. The totals of a row that does not exist do
  /// not matter.
  [[nodiscard]] std::string each_element(const std::string& inner) const {
    const std::string loop = "UNROLL for (int j = 0; j < WIDTH; ++j) ";
    return each(
        row_end_ == RowEnd::anywhere ? loop + "if (count > j) " + inner : "if (is_inside) {\n" + loop + inner + "\n}",
        all());
  }

  /// Lines that set `raw_x<i>[k]` for each of the formula's tensors.
  [[nodiscard]] std::string fetch(const PlacedFormula& formula, const Batch& batch) const {
    if (formula.first_operand == formula.end_operand) return "";
    std::string lines = reads_blindly_ ? "int nearest = is_sure ? position : min(position, (end - 1) & -STEP);\n"
                                       : "bool is_read = is_sure ? exists : is_inside;\n";
    for (Index i = formula.first_operand; i < formula.end_operand; ++i)
      lines += filled(tile_.holds(i) ? from_tile(i) : from_memory(i), {{"i", i}});
    return repeated("uvec4 raw_x${i}[PACKETS];\n", formula.first_operand, formula.end_operand) + each(lines, batch);
  }

  /// Like the formula's own, but what comes from the tile is a `float` already.
  [[nodiscard]] std::string unpack(const PlacedFormula& formula) const {
    constexpr const char* as_it_is = "float x${i}[1];\nx${i}[0] = from_bits(raw_x${i}[k].x);\n";
    std::string lines;
    for (Index i = formula.first_operand; i < formula.end_operand; ++i)
      lines += filled(tile_.holds(i) ? as_it_is : PlacedFormula::unpack_one, {{"i", i}});
    return lines;
  }

  /// The line, within `each`, that stores the packet `results`.
  [[nodiscard]] std::string store() const {
    if (tile_.holds(0)) return "if (is_inside) " + tile_.element(0, "position") + " = results[0];";
    return "store_x0(at_x0 + position * stride${along}_x0, stride0_x0, is_inside ? count : 0, pack_x0(results));";
  }

 private:
  [[nodiscard]] std::string from_tile(Index operand) const {
    const std::string element = reads_blindly_ ? tile_.element(operand, "nearest")
                                               : "is_read ? " + tile_.element(operand, "position") + " : 0.0f";
    return "raw_x${i}[k].x = bits_of(" + element + ");\n";
  }

  [[nodiscard]] std::string from_memory(Index operand) const {
    const bool is_partial = !call_.region(operand).is_all_or_none();
    const char* count = !is_partial                            ? "WIDTH"
                        : reads_blindly_ && !schedule_.strided ? "is_sure ? WIDTH : end - nearest"
                                                               : "count";
    return filled("raw_x${i}[k] = peek_x${i}(at_x${i} + ${from} * stride${along}_x${i}, stride0_x${i}, ${count});\n",
                  {{"from", reads_blindly_ ? "nearest" : "position"},
                   {"count", reads_blindly_ ? count : "is_read ? " + std::string(count) + " : 0"}});
  }

  const Interface& call_;
  const RowSchedule& schedule_;
  const RowTile& tile_;
  RowEnd row_end_;
  bool reads_blindly_;  ///< Whether a packet that does not exist is read from one that does, which takes no condition.
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The bodies of the rows pattern's programs.
//
// In all of them `k` counts an invocation's packets, `j` a packet's elements, and `r` the rows that an invocation
// serves. There are ROWS of those: one, or WIDTH if packets run across rows.
#pragma once

#include <string>

#include "oriel/gpu/patterns/lane_exchange.hpp"
#include "oriel/gpu/patterns/row_functions.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Where a program's rows may end. The more that is known, the fewer terms it must leave out by a test.
enum class RowEnd : std::uint8_t { anywhere, between_packets, with_the_chunk };

class RowSource {
 public:
  /// `operands` does not count the scratch memory of a split row, which comes after them.
  RowSource(Writer& writer, const RowSchedule& schedule, const RowFunctions& functions, Index operands, RowEnd row_end)
      : writer_(writer),
        schedule_(schedule),
        functions_(functions),
        program_(functions.program),
        operands_(operands),
        row_end_(row_end),
        exchange_(writer, schedule, schedule.method == RowMethod::registers ? 1 : 3) {}

  [[nodiscard]] std::string body(const Walk& walk) const {
    functions_.define(writer_);
    const std::string text = place(walk) + (schedule_.method == RowMethod::registers ? in_registers() : in_pieces());
    return filled(text, {{"scalars", functions_.more_arguments()},
                         {"last", program_.count - 1},
                         {"scratch", operands_},
                         {"row", schedule_.strided ? "j" : "0"},
                         {"along", schedule_.strided ? 1 : 0}});
  }

 private:
  /// Finds this invocation's lane, rows and piece.
  [[nodiscard]] std::string place(const Walk& walk) const {
    const std::string_view along = R"(int lane = LOCAL_INDEX & (lanes - 1);
                                      int slot = LOCAL_INDEX >> lane_bits;
                                      int item = GROUP_INDEX * slots + slot;
                                      ${locate}
                                      int present = 1;)";
    const std::string_view across = R"(int lane = LOCAL_INDEX / slots;
                                       int slot = LOCAL_INDEX - lane * slots;
                                       int item = GROUP_INDEX * slots + slot;
                                       ${locate}
                                       int present = neighbours - index0 * WIDTH;
                                       ${offsets})";
    return filled(schedule_.strided ? across : along,
                  {{"locate", walk.locate(0, operands_)},
                   {"offsets", repeated("at_x${i} += index0 * WIDTH * stride0_x${i};\n", 0, operands_)}}) +
           R"(
             int piece = index${along};
             int begin = piece * chunks * lanes * PACKETS * STEP;
             int end = item < items ? row_length : 0;
             float values[PACKETS * WIDTH];
             float settled0[ROWS];
             float settled1[ROWS];
           )";
  }

  /// The lines `inner` for each packet of the chunk that starts at `start`.
  [[nodiscard]] std::string each_packet(const std::string& inner) const {
    return filled(R"(UNROLL for (int k = 0; k < PACKETS; ++k) {
                       int position = start + (k * lanes + lane) * STEP;
                       int count = ${count};
                       ${inner}
                     }
                  )",
                  {{"count", packet_count()}, {"inner", inner}});
  }

  [[nodiscard]] const char* packet_count() const {
    if (row_end_ == RowEnd::with_the_chunk) return schedule_.strided ? "end > 0 ? present : 0" : "end";
    if (schedule_.strided) return "position < end ? present : 0";
    return ends_in_last_packet() ? "k + 1 < PACKETS ? (end > 0 ? WIDTH : 0) : end - position" : "end - position";
  }

  /// Whether each lane's other packets are whole, and so many that it pays to drop their tests. The totals of a row
  /// that does not exist do not matter.
  [[nodiscard]] bool ends_in_last_packet() const {
    return schedule_.fits_packets_to_rows() && !schedule_.strided && schedule_.packets > 4;
  }

  [[nodiscard]] std::string fetch(const PlacedFormula& formula) const {
    if (formula.first_operand == formula.end_operand) return "";
    return repeated("uvec4 raw_x${i}[PACKETS];\n", formula.first_operand, formula.end_operand) +
           each_packet(repeated(
               "raw_x${i}[k] = peek_x${i}(at_x${i} + position * stride${along}_x${i}, stride0_x${i}, count);\n",
               formula.first_operand, formula.end_operand));
  }

  /// `value`, through an exclusive or with a 0 that the compiler cannot see.
  static std::string hidden(const std::string& value) { return "from_bits(bits_of(" + value + ") ^ zero)"; }

  /// Fills `values`. Unless they are hidden, a compiler may fuse the formula's last product into some of a value's uses
  /// and not into others.
  [[nodiscard]] std::string load() const {
    const PlacedFormula& formula = functions_.load;
    const std::string value = "on_load(" + formula.arguments() + "0.0f)";
    return fetch(formula) +
           filled(R"(UNROLL for (int k = 0; k < PACKETS; ++k) {
                       ${unpack}
                       UNROLL for (int j = 0; j < WIDTH; ++j) values[k * WIDTH + j] = ${value};
                     }
                  )",
                  {{"unpack", formula.unpack()}, {"value", formula.function.is_parameter(0) ? value : hidden(value)}});
  }

  /// Sets `total<stage>` to the combined terms of this invocation's values.
  [[nodiscard]] std::string accumulate(Index stage) const {
    std::string terms = R"(UNROLL for (int j = 0; j < WIDTH; ++j) {
          float term = term${stage}(values[k * WIDTH + j]${scalars});
          ${test}total${stage}[${row}] = combine${stage}(total${stage}[${row}], term);
        })";
    const std::string test = ends_in_last_packet() ? "if (k + 1 < PACKETS || count > " : "if (count > ";
    if (row_end_ == RowEnd::between_packets) terms = test + "0) {\n" + terms + "\n}";
    return filled(R"(float total${stage}[ROWS];
                     UNROLL for (int r = 0; r < ROWS; ++r) total${stage}[r] = IDENTITY${stage};
                  )" + each_packet(terms),
                  {{"stage", stage}, {"test", row_end_ == RowEnd::anywhere ? test + "j) " : ""}});
  }

  static std::string settle(Index stage, const std::string& total, const char* size) {
    return filled(
        "UNROLL for (int r = 0; r < ROWS; ++r) settled${stage}[r] = settle${stage}(${total}, "
        "float(${size})${scalars});\n",
        {{"total", total}, {"size", size}, {"stage", stage}});
  }

  static std::string advance(Index stage) {
    return filled(R"(UNROLL for (int k = 0; k < PACKETS; ++k) {
                       UNROLL for (int j = 0; j < WIDTH; ++j) {
                         values[k * WIDTH + j] = advance${stage}(values[k * WIDTH + j], settled${stage}[${row}]${scalars});
                       }
                     }
                  )",
                  {{"stage", stage}});
  }

  [[nodiscard]] std::string store_elements() const {
    const PlacedFormula& formula = functions_.store;
    // NVIDIA's GLSL compiler takes its slowest conversions for all that it sees flow from halves into a half.
    const bool hides =
        writer_.call().driver().language() == Language::GlslEs && writer_.call().region(0).type == element_type<half>;
    const std::string result = "on_store(" + formula.arguments() + "values[k * WIDTH + j])";
    return fetch(formula) +
           each_packet(filled(R"(${unpack}
          float results[WIDTH];
          UNROLL for (int j = 0; j < WIDTH; ++j) results[j] = ${result};
          store_x0(at_x0 + position * stride${along}_x0, stride0_x0, count, pack_x0(results));)",
                              {{"unpack", formula.unpack()}, {"result", hides ? hidden(result) : result}}));
  }

  /// The row output may be one of the inputs, so all lanes must have finished reading.
  [[nodiscard]] std::string store_rows() const {
    if (!program_.writes_rows) return "";
    return filled(R"(BUFFER_BARRIER;
                     if (writes_rows != 0 && lane == 0 && piece == 0 && item < items) {
                       store_x${out}(at_x${out}, stride0_x${out}, present, pack_x${out}(settled${last}));
                     }
                  )",
                  {{"out", program_.writes_elements ? 1 : 0}});
  }

  [[nodiscard]] std::string in_registers() const {
    std::string text = "int start = 0;\n" + load();
    for (Index stage = 0; stage < program_.count; ++stage) {
      const std::string total = "total" + std::to_string(stage) + "[r]";
      text += accumulate(stage) + "UNROLL for (int r = 0; r < ROWS; ++r) " +
              exchange_.reduce(total, "combine" + std::to_string(stage) + "(lower, upper)") +
              settle(stage, total, "row_length") + advance(stage);
    }
    return text + (program_.writes_elements ? store_elements() : "") + store_rows();
  }

  /// Takes each of this invocation's chunks through the stages alone, and merges it into `gathered`.
  [[nodiscard]] std::string gather_chunks() const {
    std::string stages = accumulate(0);
    if (program_.count == 2) stages += settle(0, "total0[r]", "size") + advance(0) + accumulate(1);
    return filled(R"(for (int chunk = 0; chunk < chunks; ++chunk) {
                       int start = begin + chunk * lanes * PACKETS * STEP;
                       int size = 0;
                       ${measure}${load}${stages}
                       UNROLL for (int r = 0; r < ROWS; ++r) {
                         gathered[r] = merged(gathered[r], vec4(total0[r], total${last}[r], float(size), 0.0f)${scalars});
                       }
                     }
                  )",
                  {{"measure", each_packet("size += clamp(count, 0, STEP);")}, {"load", load()}, {"stages", stages}});
  }

  /// What a split row's launches differ in: the first gathers chunks, and the others the pieces that it has stored.
  [[nodiscard]] std::string gather_split() const {
    return filled(R"(if (gathers != 0) {
                       ${chunks}
                     } else if (item < items) {
                       for (int other = lane; other < pieces; other += lanes) {
                         UNROLL for (int r = 0; r < ROWS; ++r) {
                           int record = (item + (other - piece) * ${between}) * ROWS + r;
                           uvec4 raw = load_x${scratch}(first_x${scratch} + 4 * record, 1, 4);
                           vec4 stored = vec4(from_bits(raw.x), from_bits(raw.y), from_bits(raw.z), 0.0f);
                           gathered[r] = merged(gathered[r], stored${scalars});
                         }
                       }
                     }
                  )",
                  {{"chunks", gather_chunks()}, {"between", schedule_.strided ? "extent0" : "1"}});
  }

  static std::string store_piece() {
    return R"(UNROLL for (int r = 0; r < ROWS; ++r) {
                uvec4 raw = uvec4(bits_of(gathered[r].x), bits_of(gathered[r].y), bits_of(gathered[r].z), 0u);
                int count = gathers != 0 && lane == 0 && item < items ? 4 : 0;
                store_x${scratch}(first_x${scratch} + 4 * (item * ROWS + r), 1, count, raw);
              }
           )";
  }

  [[nodiscard]] std::string in_pieces() const {
    const bool split = schedule_.method == RowMethod::split;
    std::string text = R"(vec4 gathered[ROWS];
                          UNROLL for (int r = 0; r < ROWS; ++r) gathered[r] = vec4(0.0f, 0.0f, 0.0f, 0.0f);
                       )";
    text += split ? gather_split() : gather_chunks();
    text +=
        "UNROLL for (int r = 0; r < ROWS; ++r) " + exchange_.reduce("gathered[r]", "merged(lower, upper${scalars})");
    if (split) text += store_piece();
    std::string stages;
    for (Index stage = 0; stage < program_.count; ++stage) {
      text += settle(stage, word_of("gathered[r]", stage), "row_length");
      stages += advance(stage);
    }
    if (program_.writes_elements) {
      text += filled(R"(// Backwards, because the last chunks are the likeliest to be still in the cache.
                        for (int chunk = writes_elements != 0 ? chunks - 1 : -1; chunk >= 0; --chunk) {
                          int start = begin + chunk * lanes * PACKETS * STEP;
                          ${load}${stages}${store}
                        }
                     )",
                     {{"load", load()}, {"stages", stages}, {"store", store_elements()}});
    }
    return text + store_rows();
  }

  Writer& writer_;
  const RowSchedule& schedule_;
  const RowFunctions& functions_;
  const StageFunctions& program_;
  Index operands_;
  RowEnd row_end_;
  LaneExchange exchange_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

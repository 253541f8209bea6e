// The bodies of the rows pattern's programs.
//
// In all of them `k` counts an invocation's packets, `j` a packet's elements, and `r` the rows that an invocation
// serves. There are ROWS of those: one, or WIDTH if packets run across rows.
#pragma once

#include <string>

#include "oriel/gpu/patterns/lane_exchange.hpp"
#include "oriel/gpu/patterns/row_functions.hpp"
#include "oriel/gpu/patterns/row_packets.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class RowSource {
 public:
  /// `operands` does not count the scratch memory of a split row, which comes after them.
  RowSource(Writer& writer, const RowSchedule& schedule, const RowFunctions& functions, const RowTile& tile,
            Index operands, RowEnd row_end)
      : writer_(writer),
        schedule_(schedule),
        functions_(functions),
        program_(functions.program),
        tile_(tile),
        operands_(operands),
        packets_(writer, schedule, tile, row_end),
        exchange_(writer, schedule, schedule.method == RowMethod::registers ? 1 : 3) {}

  [[nodiscard]] std::string body(const Walk& walk) const {
    functions_.define(writer_);
    const std::string text = place(walk) + (schedule_.method == RowMethod::registers ? in_registers() : in_pieces());
    return filled(tile_.around(writer_, text), {{"scalars", functions_.more_arguments()},
                                                {"last", program_.count - 1},
                                                {"scratch", operands_},
                                                {"row", schedule_.strided ? "j" : "0"},
                                                {"along", schedule_.strided ? 1 : 0}});
  }

 private:
  /// Finds this invocation's lane, rows and piece. Past the last item, it repeats that one and stores nothing.
  [[nodiscard]] std::string place(const Walk& walk) const {
    const std::string_view along = R"(int lane = LOCAL_INDEX & (lanes - 1);
                                      int slot = LOCAL_INDEX >> lane_bits;
                                      ${locate}
                                      int present = 1;)";
    const std::string_view across = R"(int lane = LOCAL_INDEX / slots;
                                       int slot = LOCAL_INDEX - lane * slots;
                                       ${locate}
                                       int present = neighbours - index0 * WIDTH;
                                       ${offsets})";
    const std::string_view item = R"(int wanted = ${group} * slots + slot;
                                     bool exists = wanted < items;
                                     int item = min(wanted, items - 1);
                                  )";
    return filled(schedule_.strided ? across : along,
                  {{"locate", filled(item, {{"group", tile_.group_index()}}) + walk.locate(0, operands_)},
                   {"offsets", repeated("at_x${i} += index0 * WIDTH * stride0_x${i};\n", 0, operands_)}}) +
           '\n' + packets_.declare_end() +
           R"(
             int piece = index${along};
             float values[PACKETS * WIDTH];
             float settled0[ROWS];
             float settled1[ROWS];
           )";
  }

  /// `value`, through an exclusive or with a 0 that the compiler cannot see.
  static std::string hidden(const std::string& value) { return "from_bits(bits_of(" + value + ") ^ zero)"; }

  /// Fills `values`. Unless they are hidden, a compiler may fuse the formula's last product into some of a value's uses
  /// and not into others.
  [[nodiscard]] std::string load() const {
    const PlacedFormula& formula = functions_.load;
    const std::string value = "on_load(" + formula.arguments() + "0.0f)";
    const std::string_view text = R"(${fetch}UNROLL for (int k = 0; k < PACKETS; ++k) {
                                       ${unpack}
                                       UNROLL for (int j = 0; j < WIDTH; ++j) values[k * WIDTH + j] = ${value};
                                     }
                                  )";
    return filled(text, {{"fetch", packets_.fetch(formula, packets_.all())},
                         {"unpack", packets_.unpack(formula)},
                         {"value", formula.function.is_parameter(0) ? value : hidden(value)}});
  }

  [[nodiscard]] std::string load_chunk() const { return packets_.declare_chunk("piece * chunks + chunk") + load(); }

  /// Sets `total<stage>` to the combined terms of this invocation's values, from `first` on.
  [[nodiscard]] std::string accumulate(Index stage, const char* first = "IDENTITY${stage}") const {
    const std::string add = "total${stage}[${row}] = combine${stage}(total${stage}[${row}], ${term});";
    return filled(R"(float total${stage}[ROWS];
                     UNROLL for (int r = 0; r < ROWS; ++r) total${stage}[r] = ${first};
                  )" + packets_.each_element(add),
                  {{"first", first}, {"term", "term${stage}(values[k * WIDTH + j]${scalars})"}, {"stage", stage}});
  }

  /// The same for the first stage. To save registers, a compiler would add each packet up before it asks for the last
  /// ones, and keep too few loads in flight. So the totals seem to start from all of them.
  [[nodiscard]] std::string accumulate_after_loads() const {
    return R"(uint loaded = 0u;
              UNROLL for (int k = 0; k < PACKETS; ++k) loaded |= bits_of(values[k * WIDTH]);
           )" +
           accumulate(0, "from_bits(bits_of(IDENTITY0) ^ (loaded & zero))");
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
    const bool hides = writer_.call().driver().language() == Language::GlslEs &&
                       writer_.call().region(0).type == element_type<half> && !tile_.holds(0);
    const std::string result = "on_store(" + formula.arguments() + "values[k * WIDTH + j])";
    const std::string packet = packets_.unpack(formula) + R"(float results[WIDTH];
        UNROLL for (int j = 0; j < WIDTH; ++j) results[j] = ${result};
        )" + packets_.store();
    // The formula's tensors for all packets at once would take several times the values' registers.
    const bool in_batches = schedule_.specialised && formula.first_operand != formula.end_operand;
    const Index step = in_batches ? larger_of(8 / schedule_.width, 1) : schedule_.packets;
    std::string batches;
    for (Index begin = 0; begin < schedule_.packets; begin += step) {
      const RowPackets::Batch batch{begin, smaller_of(begin + step, schedule_.packets)};
      batches += "if (exists) {\n" + packets_.fetch(formula, batch) + packets_.each(packet, batch) + "}\n";
    }
    return filled(batches, {{"result", hides ? hidden(result) : result}});
  }

  /// The row output may be one of the inputs, so all lanes must have finished reading.
  [[nodiscard]] std::string store_rows() const {
    if (!program_.writes_rows) return "";
    return filled(R"(${wait}
                     if (writes_rows != 0 && lane == 0 && piece == 0 && exists) {
                       store_x${out}(at_x${out}, stride0_x${out}, present, pack_x${out}(settled${last}));
                     }
                  )",
                  {{"out", program_.writes_elements ? 1 : 0},
                   {"wait", schedule_.specialised && schedule_.lanes == 1 ? "" : "BUFFER_BARRIER;"}});
  }

  [[nodiscard]] std::string in_registers() const {
    std::string text = packets_.declare_chunk("0") + load();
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
    std::string stages = program_.count == 1 && schedule_.specialised ? accumulate_after_loads() : accumulate(0);
    if (program_.count == 2) stages += settle(0, "total0[r]", "size") + advance(0) + accumulate(1);
    return filled(R"(for (int chunk = 0; chunk < chunks; ++chunk) {
                       ${load}${stages}
                       UNROLL for (int r = 0; r < ROWS; ++r) {
                         gathered[r] = merged(gathered[r], vec4(total0[r], total${last}[r], float(size), 0.0f)${scalars});
                       }
                     }
                  )",
                  {{"load", load_chunk()}, {"stages", stages}});
  }

  /// What a split row's launches differ in: the first gathers chunks, and the others the pieces that it has stored.
  [[nodiscard]] std::string gather_split() const {
    // Several records are read at once, since nothing else hides the wait for them.
    const Index batch = schedule_.specialised && schedule_.strided ? larger_of(8 / schedule_.rows_each(), 1) : 1;
    return filled(R"(if (gathers != 0) {
                       ${chunks}
                     } else if (exists) {
                       int first_record = (item - piece * ${between} - ${beside}) * pieces_per_item + ${beside};
                       for (int other = lane; other < pieces; other += ${batch} * lanes) {
                         uvec4 records[${records}];
                         UNROLL for (int n = 0; n < ${records}; ++n) {
                           int from = min(other + n / ROWS * lanes, pieces - 1);
                           int record = (first_record + from * ${between}) * ROWS + n % ROWS;
                           records[n] = load_x${scratch}(first_x${scratch} + 4 * record, 1, 4);
                         }
                         UNROLL for (int n = 0; n < ${records}; ++n) {
                           float size = other + n / ROWS * lanes < pieces ? from_bits(records[n].z) : 0.0f;
                           vec4 stored = vec4(from_bits(records[n].x), from_bits(records[n].y), size, 0.0f);
                           gathered[n % ROWS] = merged(gathered[n % ROWS], stored${scalars});
                         }
                       }
                     }
                  )",
                  {{"chunks", gather_chunks()},
                   {"batch", batch},
                   {"records", batch * schedule_.rows_each()},
                   {"beside", schedule_.strided ? "index0" : "0"},
                   {"between", schedule_.strided ? "extent0" : "1"}});
  }

  static std::string store_piece() {
    return R"(UNROLL for (int r = 0; r < ROWS; ++r) {
                uvec4 raw = uvec4(bits_of(gathered[r].x), bits_of(gathered[r].y), bits_of(gathered[r].z), 0u);
                int count = gathers != 0 && lane == 0 && exists ? 4 : 0;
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
                          ${load}${stages}${store}
                        }
                     )",
                     {{"load", load_chunk()}, {"stages", stages}, {"store", store_elements()}});
    }
    return text + store_rows();
  }

  Writer& writer_;
  const RowSchedule& schedule_;
  const RowFunctions& functions_;
  const StageFunctions& program_;
  const RowTile& tile_;
  Index operands_;
  RowPackets packets_;
  LaneExchange exchange_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The body of an elementwise program.
#pragma once

#include <string>

#include "oriel/gpu/patterns/folding.hpp"
#include "oriel/gpu/writer/writer.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The lines of a task.
struct TaskSource {
  std::string each_packet;  ///< Sets `uvec4 result` from each input's `raw_x<i>[k]`.
  std::string once{};       ///< Comes before those, while the loads are on their way.
};

/// The program has one job for each set of `operands`, of which the first is the output.
class ElementwiseSource {
 public:
  /// With `whole_packets`, each item of the walk is one. `has_tail` says that elements follow the last of them.
  struct Cover {
    bool whole_packets;
    bool has_tail;
  };

  ElementwiseSource(const Writer& writer, const Walk& walk, const Folding& folding, Cover cover, Index operands)
      : call_(writer.call()),
        walk_(walk),
        folding_(folding),
        cover_(cover),
        operands_(operands),
        reads_blindly_(cover.whole_packets && writer.dialect().serialises_conditional_loads()) {}

  [[nodiscard]] std::string body(const TaskSource& compute) const {
    std::string text;
    for (Index output = 0; output < call_.operand_count(); output += operands_)
      text += filled(call_.operand_count() == operands_ ? "${job}" : "{\n${job}\n}\n", {{"job", job(output, compute)}});
    return text;
  }

 private:
  /// All its loads come before its first store, which the compiler could not arrange, since the output may be an input.
  [[nodiscard]] std::string job(Index output, const TaskSource& compute) const {
    const std::string_view whole = R"(int column = index0 * WIDTH;
                                      counts[k] = wanted < items ? WIDTH : 0;)";
    const std::string_view ragged = R"(// A row's first packets are cut short if that aligns the output's others.
                                       int start = index0 * WIDTH - int((at_x${out} + skew_x${out}) & alignment);
                                       bool is_cut = alignment != 0 && start < 0;
                                       int column = is_cut ? 0 : start;
                                       counts[k] = ${exists} ? (is_cut ? start + WIDTH : columns) - column : 0;)";
    const std::string_view peek = "peek_x${i}(at_x${i} + column * stride0_x${i}, stride0_x${i}, ${count})";
    return filled(R"(int counts[PACKETS];
                     Offset targets[PACKETS];
                     ${declare}
                     UNROLL for (int k = 0; k < PACKETS; ++k) {
                       int wanted = (GROUP_INDEX * PACKETS + k) * GROUP_SIZE + LOCAL_INDEX;
                       int item = ${item};
                       ${locate}
                       ${measure}
                       targets[k] = at_x${out} + column * stride0_x${out};
                       ${load}
                     }
                     ${once}UNROLL for (int k = 0; k < PACKETS; ++k) {
                       ${compute}
                       store_x${out}(targets[k], stride0_x${out}, counts[k], result);
                     }
                     ${tail})",
                  {{"declare", repeated("uvec4 raw_x${i}[PACKETS];\n", 1, operands_)},
                   {"item", reads_blindly_ ? "min(wanted, items - 1)" : "wanted"},
                   {"locate", walk_.locate(output, output + operands_)},
                   {"measure", cover_.whole_packets ? whole : ragged},
                   {"exists", walk_.exists()},
                   {"load", loads(output, peek)},
                   {"count", reads_blindly_ ? "WIDTH" : "counts[k]"},
                   {"tail", cover_.has_tail ? tail(output) : ""},
                   {"once", compute.once},
                   {"compute", compute.each_packet},
                   {"out", output}});
  }

  /// The elements after the last whole packet go one to an invocation, so that no packet has to test its length.
  [[nodiscard]] std::string tail(Index output) const {
    return filled(R"(if (GROUP_INDEX == 0) {
                       ${starts}
                       for (int column = items * WIDTH + LOCAL_INDEX; column < columns; column += GROUP_SIZE) {
                         const int k = 0;
                         counts[k] = 1;
                         ${load}
                         ${compute}
                         write_x${out}(at_x${out} + column * stride0_x${out}, result.x & ${mask});
                       }
                     })",
                  {{"starts", repeated("Offset at_x${i} = first_x${i};\n", output, output + operands_)},
                   {"load", loads(output, "uvec4(read_x${i}(at_x${i} + column * stride0_x${i}), 0u, 0u, 0u)")},
                   {"mask", low_mask(size_of(call_.region(output).type))}});
  }

  /// Lines that set each input's `raw_x<input>[k]`, to `packet` unless it is folded.
  [[nodiscard]] std::string loads(Index output, std::string_view packet) const {
    std::string lines;
    for (Index input = 1; input < operands_; ++input) {
      if (folding_.folds(input)) continue;
      lines += filled("raw_x${input}[k] = ${packet};\n", {{"input", input}, {"packet", packet}, {"i", output + input}});
    }
    return lines + folding_.loads();
  }

  const Interface& call_;
  const Walk& walk_;
  const Folding& folding_;
  Cover cover_;
  Index operands_;
  bool reads_blindly_;  ///< Whether an invocation without a packet reads the last one, which takes no condition.
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The two Gemm methods that every device runs. Both load blocks of four lines by four of depth, in whichever direction
// is contiguous, and use each as four `vec4`s across its lines. What lies outside the matrices loads as zeros.
//
// Each register has a name of its own, since a GLSL compiler may leave an array in memory.
#pragma once

#include <string>

#include "oriel/gpu/patterns/gemm/source.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class PortableSource {
 public:
  PortableSource(Writer& writer, const GemmSchedule& schedule)
      : tile_(schedule.tile),
        factors_(schedule.facts.factors),
        peeks_(writer.dialect().serialises_conditional_loads()) {
    writer.define(macro("ROW_OF", "(i) (((i) / 4 * ROW_LANES + row_lane) * 4 + (i) % 4)"));
    writer.define(macro("ADD_PRODUCT", "(sum, a, b) sum = multiply_add(vec4(a, a, a, a), b, sum)"));
    for (Index x = 1; x <= 2; ++x) writer.define(floats_of(x));
  }

  [[nodiscard]] MethodSource source() const {
    const std::string zero = each_sum("PRECISE vec4 ${sum} = vec4(0.0f, 0.0f, 0.0f, 0.0f);\n");
    const std::string post = each_sum(
        "if (uint(ROW_OF(${row}) - first_row) < uint(ROUND_ROWS)) "
        "MAILBOX(slice, ROW_OF(${row}) - first_row, ${packet} * COLUMN_LANES + column_lane) = ${sum};\n");
    return {lanes() + zero + (tile_.method == GemmMethod::direct ? direct() : staged()), post};
  }

 private:
  static constexpr Index block = GemmTile::block;

  // `x` is 1 for A and 2 for B.
  [[nodiscard]] bool along_depth(Index x) const { return factors_[x - 1].along_depth; }
  [[nodiscard]] Index line_blocks(Index x) const { return (x == 1 ? tile_.rows : tile_.columns) / block; }
  [[nodiscard]] Index own_blocks(Index x) const {
    return divide_up(x == 1 ? tile_.rows_each : tile_.columns_each, block);
  }
  static const char* lane_of(Index x) { return x == 1 ? "row_lane" : "column_lane"; }
  static const char* lanes_of(Index x) { return x == 1 ? "ROW_LANES" : "COLUMN_LANES"; }

  /// The blocks of depth that one slice multiplies in a turn.
  [[nodiscard]] Index steps() const { return tile_.depth / tile_.slices / block; }

  /// Neighbours in a team read neighbouring memory. In shared memory, NVIDIA serves pairs that read one address faster.
  [[nodiscard]] std::string lanes() const {
    const bool is_direct = tile_.method == GemmMethod::direct;
    return filled(R"(int slice = ${slice};
                     int lane = ${lane};
                     int row_lane = lane / (${pair} * COLUMN_LANES) * ${pair} + lane % ${pair};
                     int column_lane = lane / ${pair} % COLUMN_LANES;
                  )",
                  {{"slice", is_direct && along_depth(2) ? "member % SLICES" : "member / (ROW_LANES * COLUMN_LANES)"},
                   {"lane", is_direct && along_depth(2) ? "member / SLICES" : "member % (ROW_LANES * COLUMN_LANES)"},
                   {"pair", !is_direct && tile_.row_lanes() % 2 == 0 ? 2 : 1}});
  }

  /// `pattern` for each of an invocation's sums, which is one packet of one of its rows.
  [[nodiscard]] std::string each_sum(std::string_view pattern) const {
    std::string text;
    for (Index row = 0; row < tile_.rows_each; ++row) {
      for (Index packet = 0; packet < own_blocks(2); ++packet) {
        text += filled(pattern, {{"sum", "sum${row}_${packet}"},
                                 {"a", word_of("line" + std::to_string(row / block) + "_x1", row % block)},
                                 {"row", row},
                                 {"packet", packet}});
      }
    }
    return text;
  }

  /// Adds the products of one depth. `value(x, i)` is the `vec4` of the invocation's block `i` of that factor.
  template <class Value>
  [[nodiscard]] std::string multiply(const Value& value) const {
    std::string text;
    for (Index x = 1; x <= 2; ++x) {
      for (Index i = 0; i < own_blocks(x); ++i) {
        text += filled("vec4 line${i}_x${x} = ${value};\n", {{"value", value(x, i)}, {"i", i}, {"x", x}});
      }
    }
    return "{\n" + text + each_sum("ADD_PRODUCT(${sum}, ${a}, line${packet}_x2);\n") + "}\n";
  }

  static std::string declare(const std::string& raw) {
    return repeated("uvec4 " + raw + "_${i} = uvec4(0u, 0u, 0u, 0u);\n", 0, block);
  }

  /// Lines that fetch the four packets `<raw>_<i>` of the block whose corner is at `line` and `k`.
  [[nodiscard]] std::string fetch(Index x, const std::string& raw, const std::string& line,
                                  const std::string& k) const {
    const std::string_view packet = along_depth(x)
                                        ? "${raw}_${i} = ${verb}_x${x}(corner + ${i} * line_stride_x${x}, "
                                          "depth_stride_x${x}, line + ${i} < lines_x${x} ? length_of_piece - k : 0);\n"
                                        : "${raw}_${i} = ${verb}_x${x}(corner + ${i} * depth_stride_x${x}, "
                                          "line_stride_x${x}, k + ${i} < length_of_piece ? lines_x${x} - line : 0);\n";
    return filled(R"(int line = ${line};
                     int k = ${k};
                     Offset corner = at_x${x} + line * line_stride_x${x} + k * depth_stride_x${x};
                  )" + repeated(packet, 0, block),
                  {{"verb", peeks_ ? "peek" : "load"}, {"line", line}, {"k", k}, {"x", x}, {"raw", raw}});
  }

  /// Of a block that was fetched at `k`. What a peek finds past the last line reaches no stored sum, but what it finds
  /// past the depth would.
  [[nodiscard]] std::string unpack(Index x, const std::string& raw, const std::string& k) const {
    constexpr std::string_view clear =
        "if (${k} + ${i} * ${step} >= length_of_piece) ${raw}_${i} = uvec4(0u, 0u, 0u, 0u);\n";
    return filled(repeated(clear, 0, peeks_ ? block : 0) +
                      repeated("vec4 ${raw}_values${i} = floats_x${x}(${raw}_${i});\n", 0, block),
                  {{"x", x}, {"raw", raw}, {"k", k}, {"step", along_depth(x) ? 0 : 1}});
  }

  /// The four lines of an unpacked block at one of its depths.
  [[nodiscard]] std::string at_depth(Index x, const std::string& raw, Index depth) const {
    if (!along_depth(x)) return raw + "_values" + std::to_string(depth);
    return "vec4(" + closed_list(repeated(word_of(raw + "_values${i}", depth) + ", ", 0, block)) + ')';
  }

  /// A turn multiplies what the one before it loaded. Loads that cross the loop's end are all in flight together,
  /// where a compiler would otherwise wait for each in turn, to save registers.
  [[nodiscard]] std::string direct() const {
    std::string declarations;
    std::string products;
    std::string loads;
    for (Index step = 0; step < steps(); ++step) {
      const auto raw = [&](Index x, Index i) {
        return filled("${factor}${step}_${i}", {{"factor", x == 1 ? "a" : "b"}, {"step", step}, {"i", i}});
      };
      for (Index x = 1; x <= 2; ++x) {
        for (Index i = 0; i < own_blocks(x); ++i) {
          const std::string line =
              filled("(${i} * ${lanes} + ${lane}) * 4", {{"i", i}, {"lanes", lanes_of(x)}, {"lane", lane_of(x)}});
          declarations += declare(raw(x, i));
          const std::string k = "start + (" + std::to_string(step) + " * SLICES + slice) * 4";
          products += unpack(x, raw(x, i), k + " - TILE_DEPTH");
          loads += "{\n" + fetch(x, raw(x, i), line, k) + "}\n";
        }
      }
      for (Index depth = 0; depth < block; ++depth) {
        products += multiply([&](Index x, Index i) { return at_depth(x, raw(x, i), depth); });
      }
    }
    return filled(R"(${declarations}
                     for (int start = 0; start < length_of_piece + TILE_DEPTH; start += TILE_DEPTH) {
                       if (start > 0) {
                         ${products}
                       }
                       if (start < length_of_piece) {
                         ${loads}
                       }
                     })",
                  {{"declarations", declarations}, {"products", products}, {"loads", loads}});
  }

  /// The packets between a stage's blocks of neighbouring depths, and those before the factor's first.
  [[nodiscard]] Index stage_pitch(Index x) const { return block * line_blocks(x) + tile_.stage_padding(); }
  [[nodiscard]] Index stage_start(Index x) const { return x == 1 ? 0 : stage_pitch(1) * tile_.depth / block; }

  /// The team shares out a turn's blocks, first A's and then B's, in as many rounds as that takes.
  [[nodiscard]] Index rounds() const {
    return divide_up(tile_.depth / block * (line_blocks(1) + line_blocks(2)), tile_.team_size());
  }

  /// `work(x, raw)` gives the lines for the block at `line_block` and `depth_block`, which is held in `raw`.
  template <class Work>
  [[nodiscard]] std::string each_block(const Work& work) const {
    const Index deep = tile_.depth / block;
    std::string text;
    for (Index round = 0; round < rounds(); ++round) {
      for (Index x = 1; x <= 2; ++x) {
        const Index first = round * tile_.team_size() - (x == 1 ? 0 : deep * line_blocks(1));
        const Index count = deep * line_blocks(x);
        if (first >= count || first + tile_.team_size() <= 0) continue;
        const bool for_all = first >= 0 && first + tile_.team_size() <= count;
        text += filled(R"(${test}{
                            int line_block = int(uint(member + ${first}) ${line} ${across}u);
                            int depth_block = int(uint(member + ${first}) ${depth} ${across}u);
                            ${work}
                          }
                       )",
                       {{"test", for_all ? "" : "if (uint(member + ${first}) < ${count}u) "},
                        {"first", first},
                        {"count", count},
                        {"line", along_depth(x) ? "/" : "%"},
                        {"depth", along_depth(x) ? "%" : "/"},
                        {"across", along_depth(x) ? deep : line_blocks(x)},
                        {"work", work(x, "raw" + std::to_string(round))}});
      }
    }
    return text;
  }

  /// `pattern` with the numbers that place a factor in a stage.
  [[nodiscard]] std::string in_stage(Index x, std::string_view pattern) const {
    return filled(pattern, {{"x", x},
                            {"start", stage_start(x)},
                            {"pitch", stage_pitch(x)},
                            {"blocks", line_blocks(x)},
                            {"lane", lane_of(x)},
                            {"lanes", lanes_of(x)}});
  }

  /// The first turn only loads, and the last loads nothing. One barrier is enough, because the two stages alternate.
  [[nodiscard]] std::string staged() const {
    const auto load = [&](Index x, const std::string& raw) {
      return fetch(x, raw, "line_block * 4", "start + depth_block * 4");
    };
    const auto keep = [&](Index x, const std::string& raw) {
      std::string text = "int place = STAGE_PACKETS - stage + ${start} + depth_block * ${pitch} + line_block;\n";
      for (Index depth = 0; depth < block; ++depth) {
        text += "tile[place + " + std::to_string(depth) + " * ${blocks}] = " + at_depth(x, raw, depth) + ";\n";
      }
      return unpack(x, raw, "start + depth_block * 4") + in_stage(x, text);
    };
    const auto read = [&](Index x, Index i) {
      return in_stage(x, "tile[from_x${x} + s * ${pitch} + d * ${blocks} + " + std::to_string(i) + " * ${lanes}]");
    };
    std::string declarations;
    for (Index round = 0; round < rounds(); ++round) declarations += declare("raw" + std::to_string(round));
    constexpr std::string_view from = "int from_x${x} = stage + ${start} + slice * ${steps} * ${pitch} + ${lane};\n";
    return filled(R"(int stage = 0;
                     for (int start = 0; start < length_of_piece + TILE_DEPTH; start += TILE_DEPTH) {
                       ${declarations}${load}
                       if (start > 0) {
                         ${from}
                         UNROLL for (int s = 0; s < ${steps}; ++s) {
                           UNROLL for (int d = 0; d < 4; ++d) ${multiply}
                         }
                       }
                       if (in_team) {
                         ${keep}
                       }
                       stage = STAGE_PACKETS - stage;
                       BARRIER;
                     })",
                  {{"declarations", declarations},
                   {"load", each_block(load)},
                   {"from", in_stage(1, from) + in_stage(2, from)},
                   {"steps", steps()},
                   {"multiply", multiply(read)},
                   {"keep", each_block(keep)}});
  }

  const GemmTile& tile_;
  const Array<Factor, 2>& factors_;
  bool peeks_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The map pattern on a GPU.
#pragma once

#include <string>

#include "oriel/fusion/patterns/map.hpp"
#include "oriel/gpu/patterns/elementwise.hpp"
#include "oriel/gpu/patterns/exact_product.hpp"
#include "oriel/gpu/writer/placed_formula.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The elementwise task of a formula.
struct FormulaTask {
  static constexpr std::string_view name = "map";

  PlacedFormula formula;
  const float* scalars;
  bool streaming;

  void declare(Interface& call) const {
    formula.declare(call);
    call.scalars(scalars, formula.end_scalar);
    call.depend_on(tabulates(call) ? 1U : 0U);
  }

  [[nodiscard]] TaskSource compute(Writer& writer) const {
    writer.define(formula.definition("formula"));
    if (tabulates(writer.call())) return through_table(writer);
    return {filled(R"(${unpack}
                      float values[WIDTH];
                      UNROLL for (int j = 0; j < WIDTH; ++j) values[j] = formula(${arguments}0.0f);
                      uvec4 result = pack_x0(values);)",
                   {{"unpack", formula.unpack()}, {"arguments", formula.arguments()}})};
  }

 private:
  static constexpr Index entries = 256;

  /// A formula from bytes to bytes has so few results that each group of a large launch computes them all.
  [[nodiscard]] bool tabulates(const Interface& call) const {
    return streaming && call.operand_count() == 2 && size_of(call.region(0).type) == 1 &&
           size_of(call.region(1).type) == 1 && call.driver().limits().shared_bytes >= 4 * entries;
  }

  [[nodiscard]] TaskSource through_table(Writer& writer) const {
    writer.share("uint", "table", entries);
    const Region& output = writer.call().region(0);
    const auto look_up = [](Index j) { return "table[" + bits_at("raw_x1[k]", j) + " & 0xFFu]"; };
    return {"uvec4 result = " + packet_of(output.width, 1, look_up) + ';',
            filled(R"(for (int entry = LOCAL_INDEX; entry < ${entries}; entry += GROUP_SIZE) {
                        float value = formula(decode_${in}(uint(entry)), ${scalars}0.0f);
                        table[entry] = (tally_${out}(value) - ${below_zero}u) & 0xFFu;
                      }
                      BARRIER;
                   )",
                   {{"entries", entries},
                    {"in", name_of(writer.call().region(1).type)},
                    {"scalars", repeated("scalar${i}, ", 0, formula.end_scalar)},
                    {"out", name_of(output.type)},
                    {"below_zero", -range_of(output.type).lowest}})};
  }
};

enum class MapVariant : std::uint8_t { streaming, general };

inline constexpr SelectionTable map_table{rule(MapVariant::streaming, "streaming", is_large),
                                          rule(MapVariant::general, "general", otherwise)};

class MapPlan : public Plan {
 public:
  static constexpr auto variants = map_table.variants();
  static constexpr Variant select(const MapProblem& problem) { return map_table(problem.space); }

  template <Formula F>
  MapPlan(const Device& device, const MapProblem& problem, const F& formula)
      : Plan(device, problem.space, 1, select(problem)) {
    configure(default_sizes(problem.space), most_streaming_packets,
              [formula, id = variant().id](Launcher& launcher, Box& box, const Sizes& sizes) {
                const Variant chosen = variant_of(map_table, id);
                launch_elementwise(launcher, box, sizes, streams(chosen), task_of(formula, nullptr, chosen));
                return chosen;
              });
  }

  template <class Out, Formula F>
  void run(const MapProblem& part, const F& formula, const Bindings& bindings) const {
    run_task(part, task_of(formula, bindings.scalars, variant()), bindings.addresses);
  }

 private:
  static bool streams(Variant variant) { return static_cast<MapVariant>(variant.id) == MapVariant::streaming; }

  [[nodiscard]] Sizes default_sizes(const Space& space) const {
    if (!streams(variant())) return elementwise_defaults(driver(), false);
    const Index size = size_of(space.operands[0].type);
    Index inputs = 0;
    for (Index i = 1; i < space.operand_count; ++i) {
      bool is_whole = true;
      for (Index axis = 0; axis < space.rank; ++axis) is_whole = is_whole && space.inner_stride(i, axis) != 0;
      // Bytes are bound by their arithmetic, of which a broadcast input takes as much as a whole one.
      inputs += is_whole || size == 1 ? 1 : 0;
    }
    const Defaults& defaults = defaults_for(driver());
    if (inputs > 1) return size < 4 ? defaults.narrow_merging : defaults.merging;
    if (size != 2) return defaults.streaming;
    const Index bytes = 2 * size * space.count();
    if (bytes <= within_reach) return defaults.narrow_streaming;
    return bytes <= nearly_within_reach ? defaults.streaming : defaults.far_narrow_streaming;
  }

  template <Formula F>
  static auto task_of(const F& formula, const float* scalars, [[maybe_unused]] Variant chosen) {
    if constexpr (is_exact_product<F>) {
      return ProductTask{F::rounding, F::overflow, scalars == nullptr ? 0 : static_cast<int>(scalars[0])};
    } else {
      return FormulaTask{PlacedFormula::of(formula, 1, 0), scalars, streams(chosen)};
    }
  }

  template <class Task>
  void run_task(const MapProblem& part, const Task& task, const Address* addresses) const {
    Box box(driver(), part.space, 1, addresses);
    Launcher queue = launcher();
    launch_elementwise(queue, box, sizes(), streams(variant()), task);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The rows pattern on a GPU.
#pragma once

#include "oriel/gpu/patterns/row_sizes.hpp"
#include "oriel/gpu/patterns/row_source.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The launches of one run.
class RowLaunches {
 public:
  RowLaunches(Launcher& launcher, const RowSchedule& schedule, const RowFunctions& functions)
      : launcher_(launcher), schedule_(schedule), functions_(functions) {}

  /// Packets run along axis 0, so for a strided row the two innermost axes change places.
  void launch(Box& whole) const {
    if (schedule_.strided) whole.swap_axes(0, 1);
    const auto fits = [&](const Box& box) {
      const Index items = walk_of(box, schedule_.pieces).items();
      return launcher_.can_count(items, schedule_.slots()) && box.extents[0] <= largest_count &&
             (schedule_.pieces == 1 ||
              scratch_bytes(items) <= smaller_of(largest_block(launcher_.driver()), largest_count));
    };
    launcher_.in_parts(whole, row_axis(), fits, [&](const Box& box) {
      if (schedule_.pieces == 1) return launch(box, {true, true, true}, nullptr);
      const Index bytes = scratch_bytes(walk_of(box, schedule_.pieces).items());
      Driver& driver = launcher_.driver();
      const Scratch scratch = launcher_.rehearses() ? Scratch() : driver.scratch(bytes);
      const Address first = launcher_.rehearses() ? Address{nullptr, 0, driver.owner()} : scratch.address();
      const Region records{first, ElementType::float32, 0, bytes / 4 - 1, true, 4, Layout::dense};
      // The row output has a launch of its own, since it may be an input that other groups still read.
      launch(box, {true, false, false}, &records);
      if (functions_.program.writes_elements) launch(box, {false, true, false}, &records);
      if (functions_.program.writes_rows) launch(box, {false, false, true}, &records);
    });
  }

 private:
  /// What one launch does. All launches of a split row run one program.
  struct Duties {
    bool gathers;
    bool writes_elements;
    bool writes_rows;
  };

  [[nodiscard]] Index row_axis() const { return schedule_.strided ? 1 : 0; }
  [[nodiscard]] Index scratch_bytes(Index items) const { return items * schedule_.rows_each() * packet_bytes; }

  [[nodiscard]] RowEnd end_of_rows(const Box& box) const {
    if (!schedule_.specialised) return schedule_.strided ? RowEnd::between_packets : RowEnd::anywhere;
    const Index length = box.extents[row_axis()];
    if (schedule_.method == RowMethod::registers && length == schedule_.chunk_length()) return RowEnd::with_the_chunk;
    return length % schedule_.step() == 0 ? RowEnd::between_packets : RowEnd::anywhere;
  }

  /// Over each row's first `pieces`.
  [[nodiscard]] Walk walk_of(const Box& box, Index pieces) const {
    if (!schedule_.strided) return {box, pieces};
    return {box, divide_up(box.extents[0], schedule_.width), pieces};
  }

  void launch(const Box& box, const Duties& duties, const Region* records) const {
    const StageFunctions& program = functions_.program;
    const Index row_output = !program.writes_rows ? -1 : program.writes_elements ? 1 : 0;
    const RowTile tile(launcher_.driver(), schedule_, box, row_output);
    Regions regions;
    for (Index i = 0; i < box.count; ++i) {
      const Index width = i == row_output ? schedule_.rows_each() : schedule_.width;
      const Layout layout = schedule_.specialised ? box.layout(i, width) : Layout::any;
      regions.add(tile.holds(i) ? tile.region(i) : box.region(i, width, layout));
    }
    if (records != nullptr) regions.add(*records);

    Interface call(launcher_.driver(), schedule_.variant().name, regions);
    const RowEnd row_end = end_of_rows(box);
    call.depend_on(static_cast<std::uint64_t>(row_end));
    declare(call, box, duties);
    call.setting("row_length", box.extents[row_axis()], row_end == RowEnd::with_the_chunk);
    tile.declare(call);
    // A launch that only writes the row output needs each row just once.
    const bool takes_pieces = duties.gathers || duties.writes_elements;
    call.setting("pieces_per_item", takes_pieces ? 1 : schedule_.pieces, schedule_.pieces == 1);
    Walk walk = walk_of(box, takes_pieces ? schedule_.pieces : 1);
    walk.declare(call, schedule_.specialised);
    functions_.declare(call);
    const auto write_body = [&](Writer& writer) {
      return RowSource(writer, schedule_, functions_, tile, box.count, row_end).body(walk);
    };
    launcher_.launch(call, schedule_.group_size, divide_up(walk.items(), schedule_.slots() * tile.turns()), write_body,
                     {.shared_bytes = tile.shared_bytes(), .is_scattered = schedule_.strided});
  }

  void declare(Interface& call, const Box& box, const Duties& duties) const {
    const bool one_launch = schedule_.pieces == 1;
    call.constant("WIDTH", schedule_.width);
    call.constant("PACKETS", schedule_.packets);
    call.constant("STEP", schedule_.step());
    call.constant("ROWS", schedule_.rows_each());
    call.setting("gathers", duties.gathers ? 1 : 0, one_launch);
    call.setting("writes_elements", duties.writes_elements ? 1 : 0, one_launch);
    call.setting("writes_rows", duties.writes_rows ? 1 : 0, one_launch);
    call.setting("lanes", schedule_.lanes, schedule_.specialised);
    call.setting("lane_bits", std::countr_zero(static_cast<std::uint64_t>(schedule_.lanes)), schedule_.specialised);
    call.setting("slots", schedule_.slots(), schedule_.specialised);
    call.integer("chunks", schedule_.chunks);
    call.integer("pieces", schedule_.pieces);
    call.integer("neighbours", box.extents[0]);
    call.bits("zero", 0);
  }

  Launcher& launcher_;
  const RowSchedule& schedule_;
  const RowFunctions& functions_;
};

class RowsPlan : public Plan {
 public:
  static constexpr auto variants = row_table.variants();
  static constexpr Variant select(const RowsProblem& problem) { return row_table(RowFacts(problem)); }

  template <RowProgram P, Formula F, Formula E>
  RowsPlan(const Device& device, const RowsProblem& problem, P /*program*/, const F& load, const E& store)
      : Plan(device, problem.space, problem.outputs, select(problem)), facts_(row_facts_on(driver(), problem)) {
    configure(default_row_sizes(driver(), facts_), most_row_packets(facts_),
              [facts = facts_, load, store](Launcher& launcher, Box& box, const Sizes& sizes) {
                return launch(launcher, box, facts, sizes, RowFunctions(P{}, load, store, nullptr));
              });
  }

  template <class Out, Index Only, RowProgram P, Formula F, Formula E>
  void run(const RowsProblem& part, P program, const F& load, const E& store, const Bindings& bindings) const {
    Box box(driver(), part.space, part.outputs, bindings.addresses);
    Launcher queue = launcher();
    launch(queue, box, facts_, sizes(), RowFunctions(program, load, store, bindings.scalars));
  }

 private:
  static Variant launch(Launcher& launcher, Box& box, const RowFacts& facts, const Sizes& sizes,
                        const RowFunctions& functions) {
    const RowSchedule schedule(launcher.driver(), facts, sizes);
    RowLaunches(launcher, schedule, functions).launch(box);
    return schedule.variant();
  }

  RowFacts facts_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

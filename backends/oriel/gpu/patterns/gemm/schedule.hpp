// Which tile serves a Gemm, and how K is cut. These alone fix the order of each sum.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "oriel/gpu/patterns/gemm/defaults.hpp"
#include "oriel/gpu/patterns/gemm/facts.hpp"
#include "oriel/gpu/runtime/sort_by.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// With several `pieces`, different teams sum parts of K, and a second launch adds those up.
struct GemmChoice {
  GemmTile tile;
  Index pieces;

  [[nodiscard]] Parameters parameters() const { return tile.parameters(pieces); }
};

/// Picks among a device's tiles by an estimate of their time.
class GemmChooser {
 public:
  GemmChooser(const Driver& driver, const GemmFacts& facts, Index most_invocations)
      : driver_(driver),
        facts_(facts),
        defaults_(most_specific(gemm_default_table, driver.target(), driver.language())),
        units_(driver.is_gpu() && driver.features().compute_units != 0 ? driver.features().compute_units
                                                                       : defaults_.compute_units),
        most_invocations_(most_invocations) {}

  /// The best of the device's own tiles. If the limits allow none of them, a portable one serves.
  [[nodiscard]] GemmChoice best(bool allows_tensor_cores = true) const {
    GemmChoice best{smallest_tile, 1};
    double least = HUGE_VAL;
    const auto search = [&](std::span<const GemmTile> tiles, bool tensor_cores) {
      if (least != HUGE_VAL) return;
      for_each_choice(tiles, tensor_cores, [&](const GemmChoice& choice) {
        if (const double time = cycles(choice); time < least) {
          least = time;
          best = choice;
        }
      });
    };
    if (allows_tensor_cores && uses_tensor_cores()) search(defaults_.tiles, true);
    if (loads_unaligned()) search(defaults_.unaligned_tiles, false);
    search(facts_.small ? defaults_.tiles.first(1) : defaults_.tiles, false);
    search(portable_tiles, false);
    return best;
  }

  /// For the tuner: the most promising of every device's tiles.
  [[nodiscard]] std::vector<GemmChoice> candidates(TuningMode mode) const {
    std::vector<GemmChoice> list;
    const auto add = [&](const GemmChoice& choice) {
      const auto is_same = [&](const GemmChoice& other) { return other.parameters() == choice.parameters(); };
      if (facts_.depth != 0 && std::none_of(list.begin(), list.end(), is_same)) list.push_back(choice);
    };
    if (loads_unaligned()) for_each_choice(defaults_.unaligned_tiles, uses_tensor_cores(), add);
    for_each_choice(defaults_.tiles, uses_tensor_cores(), add);
    for_each_choice(portable_tiles, uses_tensor_cores(), add);
    for (const auto& row : gemm_default_table) for_each_choice(row.defaults.tiles, uses_tensor_cores(), add);
    sort_by(list, [&](const GemmChoice& choice) { return cycles(choice); });
    const std::size_t most = mode == TuningMode::Rapid ? 3 : mode == TuningMode::Normal ? 10 : list.size();
    list.resize(std::min(most, list.size()));
    return list;
  }

 private:
  static constexpr Index most_pieces = 256;

  static constexpr double partial_sum_cycles = 0.25;  // Of one compute unit, to store one piece's sum and add it later.

  [[nodiscard]] bool uses_tensor_cores() const { return facts_.suits_tensor_cores && !facts_.small; }

  /// A narrow product gains more by a tile that fits it, and so do a few rows unless they are deep.
  [[nodiscard]] bool loads_unaligned() const {
    if (facts_.small || facts_.aligned || facts_.columns <= 32) return false;
    return facts_.rows > 32 || (facts_.rows <= GemmFacts::few_rows && facts_.depth >= 512);
  }

  [[nodiscard]] bool fits(const GemmTile& tile) const {
    return tile.team_size() <= most_invocations_ && tile.shared_bytes() <= driver_.limits().shared_bytes;
  }

  [[nodiscard]] Index tile_count(const GemmTile& tile) const {
    return facts_.batches * divide_up(facts_.rows, tile.rows) * divide_up(facts_.columns, tile.columns);
  }

  /// K is cut only while there are too few tiles to keep every compute unit busy.
  template <class Visit>
  void for_each_choice(std::span<const GemmTile> tiles, bool tensor_cores, const Visit& visit) const {
    for (const GemmTile& tile : tiles) {
      const bool suits =
          tensor_cores
              ? tile.method == GemmMethod::tensor_cores
              : tile.method != GemmMethod::tensor_cores &&
                    (facts_.small || (tile.rows <= GemmFacts::few_rows) == (facts_.rows <= GemmFacts::few_rows));
      if (!suits || !fits(tile)) continue;
      const Index most = smaller_of(smaller_of(8 * units_ / tile_count(tile), facts_.depth / tile.depth), most_pieces);
      for (Index pieces = 1; pieces <= larger_of(most, 1); pieces *= 2) visit(GemmChoice{tile, pieces});
    }
  }

  [[nodiscard]] double cycles(const GemmChoice& choice) const {
    const auto real = [](Index value) { return static_cast<double>(value); };
    const GemmTile& tile = choice.tile;
    const Index turns = divide_up(facts_.depth, choice.pieces * tile.depth);
    const double work = real(tile.rows * tile.columns) * real(turns * tile.depth + tile.overhead) / real(tile.speed);
    const double waiting = real(turns) * real(tile.turn_latency) / real(larger_of(tile.stages - 1, 1));
    // The teams of a wave share a compute unit, and hide each other's waiting.
    const auto wave = [&](Index teams) { return teams == 0 ? 0 : std::hypot(real(teams) * work, waiting); };
    const Index teams = divide_up(tile_count(tile) * choice.pieces, units_);
    const Index together = tile.residents != 0 ? tile.residents : larger_of(teams, 1);
    const double product = real(teams / together) * wave(together) + wave(teams % together);
    if (choice.pieces == 1) return product;
    const double partial_sums = real(choice.pieces * facts_.batches * facts_.rows * facts_.columns);
    // One invocation adds up a sum's pieces, which takes longer than its launch if they are many.
    const Index latency = defaults_.launch_latency * larger_of(choice.pieces / 32 - 1, 1);
    return product + real(latency) + partial_sums * partial_sum_cycles / real(units_);
  }

  const Driver& driver_;
  const GemmFacts& facts_;
  const GemmDefaults& defaults_;
  Index units_;
  Index most_invocations_;
};

/// A choice, fitted to a work-group's size and to the device's limits.
struct GemmSchedule {
  /// Teams of the direct method have no barrier in their loop, so small ones can share a work-group.
  static Index default_group_size(const GemmTile& tile, Index most_invocations) {
    return larger_of(tile.team_size(), tile.method == GemmMethod::direct ? smaller_of(64, most_invocations) : 0);
  }

  GemmSchedule(const Driver& driver, const GemmFacts& problem, const GemmChoice& preferred, Index invocations)
      : facts(problem), group_size(invocations) {
    const GpuLimits& limits = driver.limits();
    // Spare invocations stand by, which a warp that multiplies as one cannot do.
    const Index needed = preferred.tile.team_size();
    const bool keeps = preferred.tile.method == GemmMethod::tensor_cores ? group_size == needed : group_size >= needed;
    const GemmChoice choice = keeps ? preferred : GemmChooser(driver, facts, group_size).best(false);
    tile = choice.tile;
    teams = tile.method == GemmMethod::direct ? group_size / tile.team_size() : 1;
    if (tile.rows < GemmTile::block) facts.factors[0].along_depth = true;

    const Index room = larger_of(tile.shared_bytes(), smaller_of(limits.shared_bytes, 16384) / teams) / packet_bytes;
    round_rows = tile.rows;
    while (round_rows > 1 && mailbox_packets() > room) round_rows = divide_up(round_rows, 2);

    // A software driver counts the rounds of all loops, the unrolled ones too. Half are left for the epilogue.
    const Index rounds_per_turn = tile.depth / tile.slices * (4 + (tile.rows_each + tile.columns_each) / 2);
    check_limit("an invocation's number of loop iterations", 4 * rounds_per_turn, "loop_iterations",
                limits.loop_iterations);
    const Index most_turns =
        smaller_of(limits.loop_iterations / 2 / rounds_per_turn - 1, most_launch_depth / tile.depth);
    const Index turns = larger_of(smaller_of(divide_up(facts.depth, choice.pieces * tile.depth), most_turns), 1);
    const Index bound = bindable_depth(driver);
    piece_depth = smaller_of(turns * tile.depth, bound < tile.depth ? bound : bound / tile.depth * tile.depth);
    pieces = divide_up(facts.depth, piece_depth);
    launch_depth = bound / piece_depth * piece_depth;
    check_limit("an invocation's number of loop iterations", 3 * pieces, "loop_iterations", limits.loop_iterations);
    check_limit("the number of pieces of K", pieces, "index range", largest_count);
  }

  /// The table's, unless the device or the work-group's size has ruled out tensor cores.
  [[nodiscard]] Variant variant() const {
    GemmFacts allowed = facts;
    allowed.suits_tensor_cores = tile.method == GemmMethod::tensor_cores;
    return gemm_table(allowed);
  }

  [[nodiscard]] bool copies(Index factor) const {
    return tile.method == GemmMethod::staged && facts.factors[factor].repays_copy;
  }

  [[nodiscard]] Index mailbox_packets() const { return round_rows * tile.slices * tile.mailbox_pitch(); }

  GemmFacts facts;
  GemmTile tile{};
  Index group_size;
  Index teams = 1;         ///< In one work-group.
  Index round_rows = 1;    ///< The rows of a tile that pass through shared memory to the epilogue at once.
  Index piece_depth = 1;   ///< Of each piece but the last.
  Index pieces = 1;        ///< It is 0 if K is.
  Index launch_depth = 1;  ///< The whole pieces that one launch can reach.

 private:
  static constexpr Index most_launch_depth = Index{1} << 30;

  /// No cut of the output helps where one line of a factor spans a storage block.
  [[nodiscard]] Index bindable_depth(const Driver& driver) const {
    Index most = most_launch_depth;
    for (const Factor& factor : facts.factors) {
      const Index step = larger_of(magnitude(factor.depth_stride) * factor.element_size, 1);
      const Index fitting = largest_block(driver) / 8 * 7 / step;
      if (fitting < facts.depth) most = smaller_of(most, larger_of(fitting / 2, 1));
    }
    return most;
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

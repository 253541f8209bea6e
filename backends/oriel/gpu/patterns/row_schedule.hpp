// How the elements of a row are dealt out to invocations. This alone fixes the order in which they are combined.
#pragma once

#include "oriel/gpu/patterns/row_facts.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A row has `lanes` invocations. Together they hold a chunk of it: `packets` packets each. A piece is `chunks` chunks.
/// Packets run along the row, unless it is strided: they then run across rows, and an invocation serves `width` rows.
struct RowSchedule {
  /// An invocation merges its chunks one after the other, so their number bounds the rounding error.
  static constexpr Index most_chunks = 64;

  /// The same where the operands leave no binding for the totals of a split row's pieces.
  static constexpr Index most_unsplit_chunks = 256;

  /// A row is split for parallelism only while each lane merges the totals of no more pieces than this.
  static constexpr Index most_pieces_for_a_lane = 8;

  RowSchedule(const Driver& driver, const RowFacts& facts, const Sizes& sizes)
      : strided(facts.strided), specialised(facts.large), group_size(sizes.group_size), packets(sizes.packets) {
    deal(driver, facts);
    // Wider chunks make fewer pieces, where the loop that merges those would be too long.
    while (strided && packets < most_row_values / 2 && loop_iterations() > driver.limits().loop_iterations) {
      packets = power_of_two_from(packets + 1);
      deal(driver, facts);
    }
    method = pieces > 1 ? RowMethod::split : chunks > 1 ? RowMethod::two_pass : RowMethod::registers;
    if (is_fitted()) packets = larger_of(divide_up(facts.length, pieces * chunks * lanes * step()), 1);
    if (facts.tiled && method == RowMethod::registers) {
      turns = larger_of(sizes.packets / 2 / packets, 1);
      // Shared memory bounds the groups on a core, so small elements need two tiles' worth of loads in flight.
      fills = facts.main_size < 4 ? 2 : 1;
    }

    check_limit("a row's length", facts.length, "index range", largest_count - chunks * chunk_length());
    check_limit("an invocation's number of loop iterations", loop_iterations(), "loop_iterations",
                driver.limits().loop_iterations);
  }

  [[nodiscard]] Variant variant() const { return variant_of(row_table, row_variant_id(method, strided)); }

  /// Whether there are so few packets that only a chunk's last can lie past the row's end. Those last packets of all
  /// chunks then follow all the others. Through GLES, long strided rows would lose by it.
  [[nodiscard]] bool is_fitted() const { return specialised && (!strided || method == RowMethod::registers); }

  /// The elements of a row that one packet covers, and the rows that it covers.
  [[nodiscard]] Index step() const { return strided ? 1 : width; }
  [[nodiscard]] Index rows_each() const { return strided ? width : 1; }
  [[nodiscard]] Index chunk_length() const { return lanes * packets * step(); }

  /// How many pieces a work-group serves.
  [[nodiscard]] Index slots() const { return group_size / lanes; }

  bool strided;
  bool specialised;
  Index group_size;
  Index packets;
  Index width = 1;
  Index lanes = 1;
  Index chunks = 1;
  Index pieces = 1;
  Index turns = 0;  ///< How many rows each lane takes from a `RowTile`. 0 for no tile.
  Index fills = 1;  ///< How often a group fills that tile.
  RowMethod method = RowMethod::registers;

 private:
  /// Sets `width`, `lanes`, `chunks` and `pieces` for the current `packets`.
  void deal(const Driver& driver, const RowFacts& facts) {
    width = strided ? width_across(facts, packets) : width_along(facts);
    // Lanes exchange totals by flipping the bits of their numbers, so their count is a power of two.
    const Index most_lanes = group_size & -group_size;
    const bool crowded = is_crowded(driver, facts);
    const Index neighbours = strided && !crowded ? neighbouring_packets(driver, facts, most_lanes) : 1;
    lanes =
        smaller_of(power_of_two_from(divide_up(facts.length, packets * step())), larger_of(most_lanes / neighbours, 1));
    chunks = divide_up(facts.length, chunk_length());

    const bool few_rows = selected_method(facts) == RowMethod::split && !crowded;
    const Index invocations = lanes * divide_up(facts.rows, strided ? width : 1);
    const Index for_parallelism = few_rows ? smaller_of(divide_up(defaults_for(driver).busy_invocations, invocations),
                                                        most_pieces_for_a_lane * lanes)
                                           : 1;
    const Index affordable = larger_of(driver.limits().loop_iterations / 2 / rounds_per_chunk(), 1);
    const Index most = smaller_of(crowded ? most_unsplit_chunks : most_chunks, affordable);
    chunks = smaller_of(divide_up(chunks, for_parallelism), most);
    pieces = divide_up(facts.length, chunks * chunk_length());
  }

  /// A software driver counts the rounds of all loops, the unrolled ones too.
  [[nodiscard]] Index rounds_per_chunk() const { return 8 * packets * (width + 1); }
  [[nodiscard]] Index loop_iterations() const {
    return chunks * rounds_per_chunk() + divide_up(pieces, lanes) * (rows_each() + 1);
  }

  /// How many packets of neighbouring strided rows a group takes. It takes fewer, down to 32 bytes, where that leaves
  /// each row the lanes to merge enough pieces.
  [[nodiscard]] Index neighbouring_packets(const Driver& driver, const RowFacts& facts, Index most_lanes) const {
    const Index all = power_of_two_from(divide_up(facts.neighbours, width));
    if (!facts.large || selected_method(facts) != RowMethod::split) return smaller_of(all, 32);
    Index count = smaller_of(all, 64);
    const auto most_invocations = [&] {
      const Index each = larger_of(most_lanes / count, 1);
      return each * divide_up(facts.rows, width) * most_pieces_for_a_lane * each;
    };
    const Index busy = defaults_for(driver).busy_invocations;
    while (count * width * facts.main_size > 32 && most_invocations() < busy) count /= 2;
    return count;
  }

  static Index width_across(const RowFacts& facts, Index packets) {
    if (!facts.large || (facts.neighbours % 2 != 0 && facts.stores_singly)) return 1;
    const Index word = 4 / facts.main_size;
    if (facts.neighbours % 4 != 0) return word;
    return larger_of(smaller_of(smaller_of(most_row_values / packets, 4), packet_bytes / facts.largest_size), word);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The work-group size and the number of packets that suit a problem along rows.
#pragma once

#include "oriel/gpu/patterns/row_facts.hpp"
#include "oriel/gpu/patterns/walk.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

inline Sizes strided_row_sizes(const Driver& driver, const RowFacts& facts) {
  const Defaults& defaults = defaults_for(driver);
  const bool crowded = is_crowded(driver, facts);
  const bool in_registers = selected_method(facts) == RowMethod::registers;
  // The widest chunks take the longest row without a split.
  if (crowded && !in_registers) return {defaults.strided_rows.group_size, 8};
  if (!facts.large || (!in_registers && facts.only_reads))
    return {defaults.strided_rows.group_size, smaller_of(defaults.strided_rows.packets, 8)};
  if (!in_registers) return defaults.long_strided_rows;
  Sizes sizes = facts.main_size < 4 ? defaults.narrow_strided_rows : defaults.strided_rows;
  // A formula's tensors take registers too, so it gains only where the usual sizes would need many more lanes.
  const bool is_tall =
      facts.operands == 2 ? facts.length > 16 : facts.length > 32 && sizes.packets < defaults.tall_strided_rows.packets;
  if (is_tall && facts.main_size == 4 && facts.neighbours > 64)
    sizes = facts.length > 64 ? defaults.tallest_strided_rows : defaults.tall_strided_rows;
  sizes.packets = smaller_of(sizes.packets, power_of_two_from(facts.length));
  return sizes;
}

/// The sizes that a row in registers starts from. It has `row_packets` packets, rounded up to a power of two.
inline Sizes least_row_sizes(const Defaults& defaults, const RowFacts& facts, Index width, Index row_packets) {
  const Sizes& rows = defaults.rows;
  if (!facts.large) return rows;
  if (is_narrow(facts, width)) return {smaller_of(rows.group_size, 128), 4 * rows.packets / width, rows.resident};
  const bool is_short =
      facts.operands == 2 && row_packets <= defaults.short_rows.group_size * defaults.short_rows.packets;
  Sizes sizes = is_short ? defaults.short_rows : rows;
  // Wide packets take twice the registers, and several groups must fit on a core to hide each other's barriers.
  if (width > 4) sizes.group_size = smaller_of(sizes.group_size, 256);
  if (sizes.resident != 0 && facts.operands == 2 && width == 4 && facts.rows * facts.length > Index{1} << 25) {
    // With registers to spare, one group covers whole pages without a loop, and a warp's row needs no barrier.
    sizes.group_size = defaults.long_rows.group_size;
    if (row_packets == 2 * 32 * sizes.packets) sizes.packets *= 2;
  }
  return sizes;
}

/// The most packets of a short row that a lane should hold. With fewer lanes, each access spans too much memory.
inline Index coalescing_packets(Index row_packets, bool narrow) {
  if (narrow) return row_packets <= 32 ? smaller_of(row_packets, 4) : row_packets <= 256 ? 8 : row_packets;
  return row_packets <= 2 ? 1 : row_packets <= 16 ? 2 : row_packets;
}

inline Sizes register_row_sizes(const Defaults& defaults, const RowFacts& facts, Index width) {
  const Index widest = defaults.long_rows.group_size;
  const Index row_packets = power_of_two_from(divide_up(facts.length, width));
  Sizes sizes = least_row_sizes(defaults, facts, width, row_packets);
  if (facts.large) sizes.packets = smaller_of(sizes.packets, coalescing_packets(row_packets, is_narrow(facts, width)));
  if (row_packets <= sizes.group_size * sizes.packets) return sizes;
  // Small problems go straight to the widest group, so that all their lengths share few programs.
  sizes.group_size = facts.large ? smaller_of(row_packets / sizes.packets, widest) : widest;
  if (row_packets == 2 * widest * sizes.packets && 2 * sizes.packets * width <= most_row_values) sizes.packets *= 2;
  // A row just past a power of two would leave the lanes of a wide group little to do between barriers.
  const Sizes halved{sizes.group_size / 2, sizes.packets * 3 / 2, sizes.resident};
  const bool halves = width == 1 && facts.operands == 2 && halved.group_size >= 256 &&
                      halved.packets <= most_row_values && facts.length <= halved.group_size * halved.packets;
  return halves ? halved : sizes;
}

/// For rows that are read twice, along their packets.
inline Sizes long_row_sizes(const Defaults& defaults, const RowFacts& facts, Index width, bool crowded) {
  const bool splits = selected_method(facts) == RowMethod::split && !crowded;
  Sizes sizes = splits ? defaults.split_rows : defaults.long_rows;
  // Small work is bound by the time that one invocation takes.
  if (!facts.large && splits) sizes.packets = smaller_of(sizes.packets, 2);
  const bool is_busy = !splits && !crowded && defaults.long_rows_fill_a_core;
  if (is_busy && facts.operands == 2) {
    // Two groups on a core overlap their arithmetic better than one, but keep more rows in the cache between passes.
    const bool halves = facts.largest_size < 4 ? facts.length < 98304 : facts.rows < 256;
    return {sizes.group_size / (halves ? 2 : 1), halves && width == 8 ? 2 : most_row_values / width, sizes.resident};
  }
  // Narrow packets need more of them, though fewer where many rows each have a very wide group.
  if (is_narrow(facts, width)) sizes.packets = larger_of(sizes.packets * (is_busy ? 2 : 4) / width, 1);
  return sizes;
}

/// Sizes from the device's defaults, fitted to the row's length.
inline Sizes default_row_sizes(const Driver& driver, const RowFacts& facts) {
  if (facts.strided) return strided_row_sizes(driver, facts);
  const Defaults& defaults = defaults_for(driver);
  if (facts.tiled) return defaults.tiled_rows;
  const Index width = width_along(facts);
  if (selected_method(facts) == RowMethod::registers) return register_row_sizes(defaults, facts, width);
  return long_row_sizes(defaults, facts, width, is_crowded(driver, facts));
}

/// The most that the tuner should try.
constexpr Index most_row_packets(const RowFacts& facts) {
  if (facts.strided) return most_row_values;
  const Index width = width_along(facts);
  return is_narrow(facts, width) ? most_row_values / width : 8;
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

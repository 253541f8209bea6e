// A formula from one tensor of bytes to bytes has only 256 results. Looking them up costs no more than the conversions
// to and from `float` alone.
#pragma once

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/simd/byte_table.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

template <class Out, class F>
concept Tabulable = sizeof(Out) == 1 && (std::same_as<typename F::Elements, TypeList<std::uint8_t>> ||
                                         std::same_as<typename F::Elements, TypeList<std::int8_t>>);

/// Fewer elements do not repay the making of a table.
inline constexpr Index least_tabulated = 8 * ByteTable::size;

/// A `MapLoop` for adjacent columns, whose formula is the table's entries.
[[gnu::flatten]] inline void look_up_loop(const void* formula, const float* /*scalars*/, const Tile* tiles, Index rows,
                                          Index columns, Traffic /*traffic*/, const Lead* leads) {
  const auto* entries = static_cast<const std::uint8_t*>(formula);
  const ByteTable table(entries);
  constexpr Index step = ByteTable::step;
  // A step costs about as much as ten single bytes.
  const bool moves_back = columns > step && columns % step > 10;
  const Index end = columns - columns % step - (moves_back ? step : 0);
  for (Index row = 0; row < rows; ++row) {
    auto* to = tiles[0].row<std::uint8_t>(row);
    const auto* from = tiles[1].row<const std::uint8_t>(row);
    for (Index at = 0; at < end; at += step) {
      if (leads != nullptr) {
        leads[0].fetch<1>(to + at);
        leads[1].fetch<1>(from + at);
      }
      table.look_up(to + at, from + at);
    }
    if (moves_back) {
      // The last step overlaps the one before it. It is looked up first, since the output may be the input.
      Array<std::uint8_t, step> last;
      table.look_up(last.data(), from + columns - step);
      table.look_up(to + end, from + end);
      std::memcpy(to + columns - step, last.data(), step);
    } else {
      for (Index at = end; at < columns; ++at) to[at] = entries[from[at]];
    }
  }
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// What a loop asks for before it needs it.
#pragma once

#include <bit>

#include "oriel/cpu/traffic.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Prefetches `Bytes` bytes, `distance` after `place`, into the cache of that `Level`. They need not exist.
template <Index Bytes, int Level = 1>
[[gnu::always_inline]] inline void prefetch(const void* place, Index distance = 0) {
  const std::uintptr_t first = std::bit_cast<std::uintptr_t>(place) + static_cast<std::uintptr_t>(distance);
#pragma GCC unroll 4
  for (std::uintptr_t at = 0; at < Bytes; at += cache_line)
    __builtin_prefetch(std::bit_cast<const void*>(first + at), 0, 4 - Level);
  // To g++ a prefetch has no effect, so it would drop the call of any function or lambda that does nothing else.
  asm volatile("");
}

/// Says whether a row of a streamed output does stream. If its ends take ordinary stores, that line of a later row is
/// prefetched, as it would lie without gaps.
[[gnu::noinline]] inline Traffic begin_far_row(const void* row, Index bytes) {
  if (!pays_to_stream(row, bytes)) return Traffic::distant;
  if (bytes_to_boundary(row, cache_line) != 3 * bytes % cache_line) prefetch<1>(row, 3 * bytes);
  return Traffic::streamed;
}

/// How many bytes ahead of its place a loop prefetches an operand. A distance of 0 fetches nothing new.
struct Lead {
  Index outer;  ///< Into the second-level cache, which can wait for more lines at once than the first.
  Index inner;  ///< Into the first.

  /// For rows of `row_bytes` that lie `row_step` apart. A step of 0 stands for a single row.
  [[gnu::noinline]] static Lead of(Traffic traffic, Index row_bytes = 0, Index row_step = 0) {
    const bool has_gaps = row_step != 0 && row_step != row_bytes;
    const bool strays = has_gaps && traffic == Traffic::streamed && this_core().strays_at_gaps;
    if (traffic == Traffic::cached || !(this_core().looks_ahead || strays)) return {};
    // Straight on, the prefetches would fetch a wide gap and miss the start of the next row.
    constexpr Index over_gaps = 8192;
    if (has_gaps && magnitude(row_step - row_bytes) > row_bytes / 8 && row_bytes < 2 * over_gaps)
      return {divide_up(over_gaps, row_bytes) * row_step, 0};
    return traffic == Traffic::streamed ? Lead{2048, 512} : Lead{0, 1536};
  }

  /// The same for a loop whose stores go through the caches, whatever `traffic` asks for.
  static Lead of_stored(Traffic traffic, Index row_bytes = 0, Index row_step = 0) {
    return traffic == Traffic::cached ? Lead{} : of(Traffic::distant, row_bytes, row_step);
  }

  explicit operator bool() const { return (outer | inner) != 0; }

  /// Prefetches the `Bytes` that a loop at `place` will reach later.
  template <Index Bytes>
  [[gnu::always_inline]] void fetch(const void* place) const {
    if (outer != 0) prefetch<Bytes, 2>(place, outer);
    prefetch<Bytes, 1>(place, inner);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

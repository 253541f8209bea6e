// How the groups of a large launch share out its work, on a device whose buffers have small pages.
//
// Through NVIDIA's GLES, a cluster of cores holds the addresses of only about 400 MiB. Past that, translation halves
// the bandwidth, unless each cluster keeps to its own pages. The sizes here are measured on Hopper.
#pragma once

#include "oriel/gpu/writer/interface.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A launch whose operands are all smaller has no loop.
inline constexpr Index least_looped_bytes = Index{32} << 20;

inline Index largest_operand_bytes(const Interface& call) {
  Index bytes = 0;
  for (Index i = 0; i < call.operand_count(); ++i) bytes = larger_of(bytes, call.region(i).bytes());
  return bytes;
}

/// Adds a launch's large operands to its device's working set, and gives that set's bytes.
inline Index note_operands(const Interface& call) {
  Index bytes = 0;
  for (Index i = 0; i < call.operand_count(); ++i) {
    const Region& region = call.region(i);
    if (region.bytes() >= least_looped_bytes) bytes = call.driver().working_set().add(region.begin(), region.bytes());
  }
  return bytes;
}

/// How many neighbours among `groups` one launched group stands for. `at_once` are sure to run side by side.
constexpr Index group_span(Index groups, Index at_once, Index operand_bytes, Index working_set_bytes) {
  constexpr Index within_reach = Index{400} << 20;
  constexpr Index nearly_within_reach = Index{576} << 20;
  constexpr Index page_bytes = Index{64} << 10;

  // Left to itself, the hardware deals out single groups best.
  if (working_set_bytes <= within_reach) return 1;
  // No two groups share a page.
  if (working_set_bytes <= nearly_within_reach) return divide_up(page_bytes * groups, operand_bytes);
  // One wave, which lands on the same cores at every launch. Waiting for the slowest of them costs up to a tenth.
  return divide_up(groups, at_once);
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

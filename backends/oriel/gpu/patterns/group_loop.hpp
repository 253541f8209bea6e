// How the groups of a large launch share out its work, on a device whose buffers have small pages.
//
// Through NVIDIA's GLES, a cluster of cores holds the addresses of only about 400 MiB. Past that, translation halves
// the bandwidth, unless each cluster keeps to its own pages. The sizes here are measured on Hopper.
#pragma once

#include "oriel/gpu/writer/interface.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A launch whose operands are all smaller has no loop.
inline constexpr Index least_looped_bytes = Index{32} << 20;

/// Working sets whose addresses a cluster holds: always, mostly, and almost.
inline constexpr Index within_reach = Index{400} << 20;
inline constexpr Index mostly_within_reach = Index{512} << 20;
inline constexpr Index nearly_within_reach = Index{576} << 20;

/// What a variant knows of its own groups.
struct GroupWork {
  Index shared_bytes = 0;  ///< Only a tile's are worth counting.
  /// Whether a group takes a little from each of many pages, so that no short run has its pages to itself.
  bool is_scattered = false;

  /// How many a compute unit is sure to hold, with room for `resident` invocations. One too many in a wave would run
  /// alone afterwards, and double its time.
  [[nodiscard]] constexpr Index resident_groups(Index resident, Index group_size) const {
    constexpr Index shared_room = Index{48} << 10;
    return larger_of(smaller_of(resident / group_size, shared_room / larger_of(shared_bytes, 1)), 1);
  }
};

/// The sizes of a launch's operands that have `least_looped_bytes` or more. All are 0 if it has none.
struct LargeOperands {
  Index least_bytes = 0;
  Index most_bytes = 0;
  Index total_bytes = 0;

  /// Whether a group may take several runs. The second loop costs a heavy formula a few percent, so only a launch that
  /// is out of reach by itself has one.
  [[nodiscard]] constexpr bool suit_rounds() const { return total_bytes > nearly_within_reach; }
};

inline LargeOperands large_operands(const Interface& call) {
  LargeOperands found;
  for (Index i = 0; i < call.operand_count(); ++i) {
    const Index bytes = call.region(i).bytes();
    if (bytes < least_looped_bytes) continue;
    found.least_bytes = found.total_bytes == 0 ? bytes : smaller_of(found.least_bytes, bytes);
    found.most_bytes = larger_of(found.most_bytes, bytes);
    found.total_bytes += bytes;
  }
  return found;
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

/// The groups of the work are cut into runs of `span` neighbours, which the `launched` ones take in turn.
struct GroupLoop {
  Index span;
  Index launched;

  friend bool operator==(const GroupLoop&, const GroupLoop&) = default;
};

/// `at_once` groups are sure to run side by side. Without `rounds`, each takes only one run.
constexpr GroupLoop group_loop(Index groups, Index at_once, const LargeOperands& operands, Index working_set_bytes,
                               bool rounds) {
  constexpr Index page_bytes = Index{64} << 10;

  // Left to itself, the hardware deals out single groups best.
  if (working_set_bytes <= within_reach) return {1, groups};
  // No two groups share a page.
  if (working_set_bytes <= nearly_within_reach) {
    const Index span = divide_up(page_bytes * groups, operands.most_bytes);
    const Index launched = divide_up(groups, span);
    // Small groups would take so long over a page that their last wave costs more than the rare misses.
    if (working_set_bytes <= mostly_within_reach && launched < 20 * at_once) return {1, groups};
    return {span, launched};
  }
  // One wave, which lands on the same cores at every launch. Short runs take it through the memory as one front, which
  // is a few percent faster, unless their last round would leave many cores idle.
  // Two groups may share a page for as long as the eight clusters can each hold a quarter of all pages.
  const Index run_bytes = working_set_bytes <= 4 * within_reach ? page_bytes / 2 : 2 * page_bytes;
  Index span = divide_up(run_bytes * groups, operands.least_bytes);
  if (!rounds || round_up(groups, span * at_once) > groups + groups / 16) span = divide_up(groups, at_once);
  return {span, smaller_of(at_once, divide_up(groups, span))};
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

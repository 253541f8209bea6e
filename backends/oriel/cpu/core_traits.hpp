// How the kinds of core differ in the loops that they want. No result depends on any of it.
#pragma once

#include <cstdint>
#include <limits>

#include "oriel/core/config.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// How a loop over far memory keeps several places busy. See `Quarters`.
enum class FarOrder : std::uint8_t {
  turns,       ///< Four places take turns.
  long_turns,  ///< The same, if each has some pages to get up to speed. That pays even in the last-level cache.
  halves       ///< Only places with load instructions of their own. Turns look like a stride, and halve the bandwidth.
};

/// When the hardware's prefetches lose track of a norm's row, among so many that are in use at once.
enum class LostRows : std::uint8_t { never, long_and_far, any_far };

/// Which dot products gain by `Strip::spreads`. With much arithmetic, a core may look too little ahead by itself.
enum class SpreadDots : std::uint8_t { never, light, all };

inline constexpr Index unlimited = std::numeric_limits<Index>::max();

/// The defaults come from Intel's cores, and serve every core that has no entry below.
struct CoreTraits {
  /// The least work that repays handing it to a distant core, in floats of the cheapest map: a few microseconds.
  Index work_per_thread = 49152;
  /// Where two threads' parts of an output meet, each core prefetches the other's. That costs so many floats' time.
  Index seam = 1024;

  // Maps and copies.
  bool streams_alone = true;      ///< Whether a single core streams faster than it stores.
  bool looks_ahead = true;        ///< Whether a loop that runs straight gains by prefetches. If not, they only compete.
  bool strays_at_gaps = false;    ///< Whether the hardware's prefetches lose their way at each gap in main memory.
  Index least_ragged_lines = 56;  ///< The cache lines of the shortest row that streams though it ends inside one.
  FarOrder far_order = FarOrder::turns;
  Index most_turned_inputs = 0;   ///< Of a far map in place that takes that order.
  bool updates_in_order = false;  ///< Whether a far update of one operand by another loses by turns and long steps.
  /// From about 2 KiB, `memcpy` takes a string instruction. That is slower than a loop on Zen 4, and on Zen 3 up to
  /// thirty times as slow where the target lies just after the source's offset in a page.
  bool has_slow_memcpy = false;

  // Rows.
  LostRows lost_rows = LostRows::never;
  Index least_joined_lines = 16;  ///< The cache lines of the shortest row that streams with `Joints`.
  /// Three longer rows crowd each other out of the first-level cache, and then stream slowly.
  Index longest_streamed_pipeline = unlimited;
  /// The same for any far rows of plain floats: those of all rows that are in a pipeline together.
  Index most_pipelined_floats = unlimited;
  /// Far rows go through a norm's pipeline from this length, even if they have only a few vectors.
  Index always_pipelined = unlimited;
  /// With vectors narrower than a cache line, shorter rows of a softmax gain more by blocks than by a `Drain`.
  Index shortest_narrow_drain = 0;
  Index shortest_joined_drain = 0;  ///< The same with wider vectors and `Joints`, on one thread.
  /// A longer row of a softmax would be pushed out of the second-level cache by prefetches of the next.
  Index longest_fetched_row = 160 << 10;
  Index longest_fetched_far_row = 160 << 10;  ///< The same from main memory, where that may be the smaller loss.
  bool crosses_short_rows = false;    ///< Whether `BlockPlan::crosses` pays on those, though `looks_ahead` does not.
  bool fetches_whole_blocks = false;  ///< Whether a block from the last-level cache is as large as a near one.
  bool follows_short_lines = false;   ///< Whether the hardware keeps its way among lines that share pages.
  Index widest_far_plane = 0;       ///< Up to so many columns, small planes in main memory are reduced where they lie.
  bool drains_stall_loads = false;  ///< Whether a `Drain` holds up the loads that are just behind it in their pages.

  // Gemm.
  bool walks_near = true;           ///< See `GemmOutline::suits_near_walk`.
  bool walks_widely = false;        ///< See `GemmOutline::suits_wide_walk`.
  bool needs_thin_layers = true;    ///< A far B comes up to five times as fast if the hardware can follow all its rows.
  bool rereads_panels = false;      ///< Whether a walk reads the second-level cache about as fast as a copy.
  bool follows_columns = false;     ///< Whether a tile keeps up with a column-major A in any cache.
  bool loses_transposed = false;    ///< Whether the hardware cannot follow the runs of a large, transposed factor.
  Index columns_losing_a = 0;       ///< By up to so many columns, the same for a far A whose rows are read in pieces.
  Index columns_losing_deep_a = 0;  ///< The same in a `deep` product.
  bool loses_panels = false;        ///< The same for a far B: several packed panels at once, or rows of 16-bit ones.
  bool prefetches_crowd = false;    ///< Whether any prefetch fills a first-level cache that has only eight ways.
  bool wants_long_runs = false;     ///< Whether a single row's short runs of B get half of the second-level bandwidth.
  SpreadDots spread_dots = SpreadDots::never;
  bool stores_quickly = false;  ///< Whether the loads of a shallow product take longer than its stores.
  bool gains_by_halves = true;  ///< Whether half a vector of columns repays its own pass over A.
};

inline constexpr CoreTraits common_core;

/// And its two successors.
inline constexpr CoreTraits skylake_server{.streams_alone = false};

/// And later Xeons.
inline constexpr CoreTraits sapphire_rapids{.most_turned_inputs = 2,
                                            .follows_columns = true,
                                            .columns_losing_a = 64,
                                            .columns_losing_deep_a = 64,
                                            .wants_long_runs = true,
                                            .spread_dots = SpreadDots::all,
                                            .gains_by_halves = false};

/// What all of AMD's cores have in common.
constexpr CoreTraits as_zen(CoreTraits traits) {
  traits.seam = 2048;
  traits.looks_ahead = false;
  traits.shortest_narrow_drain = 4096;
  traits.longest_fetched_row = 64 << 10;
  traits.walks_near = false;
  traits.needs_thin_layers = false;
  traits.columns_losing_a = unlimited;
  return traits;
}

/// And earlier ones.
inline constexpr CoreTraits zen3 = as_zen({.far_order = FarOrder::long_turns,
                                           .has_slow_memcpy = true,
                                           .crosses_short_rows = true,
                                           .widest_far_plane = 128,
                                           .drains_stall_loads = true,
                                           .prefetches_crowd = true});

inline constexpr CoreTraits zen4 = as_zen({.far_order = FarOrder::long_turns,
                                           .updates_in_order = true,
                                           .has_slow_memcpy = true,
                                           .lost_rows = LostRows::long_and_far,
                                           .longest_streamed_pipeline = 1024,
                                           .always_pipelined = 128,
                                           .loses_transposed = true,
                                           .prefetches_crowd = true,
                                           .stores_quickly = true});

/// And later ones.
inline constexpr CoreTraits zen5 = as_zen({.strays_at_gaps = true,
                                           .least_ragged_lines = 18,
                                           .far_order = FarOrder::halves,
                                           .most_turned_inputs = 1,
                                           .updates_in_order = true,
                                           .lost_rows = LostRows::any_far,
                                           .least_joined_lines = 8,
                                           .most_pipelined_floats = 6144,
                                           .shortest_joined_drain = 1024,
                                           .longest_fetched_far_row = unlimited,
                                           .fetches_whole_blocks = true,
                                           .follows_short_lines = true,
                                           .walks_widely = true,
                                           .rereads_panels = true,
                                           .follows_columns = true,
                                           .loses_transposed = true,
                                           .columns_losing_deep_a = unlimited,
                                           .loses_panels = true,
                                           .wants_long_runs = true,
                                           .spread_dots = SpreadDots::light,
                                           .stores_quickly = true,
                                           .gains_by_halves = false});

/// Lets a test take another core's ways. It must not change while a kernel runs.
inline const CoreTraits* assumed_core = nullptr;

[[gnu::noinline, gnu::pure]] inline const CoreTraits& this_core() {
  if (assumed_core != nullptr) return *assumed_core;
#ifdef __x86_64__
  if (__builtin_cpu_is("amd") != 0) {
    // Older compilers have no name for Zen 4 or Zen 5.
    if (__builtin_cpu_is("amdfam19h") != 0) return __builtin_cpu_supports("avx512f") != 0 ? zen4 : zen3;
    return __builtin_cpu_is("amdfam17h") != 0 ? zen3 : zen5;
  }
  if (__builtin_cpu_is("skylake-avx512") != 0 || __builtin_cpu_is("cascadelake") != 0 ||
      __builtin_cpu_is("cooperlake") != 0) {
    return skylake_server;
  }
  if (__builtin_cpu_supports("avx512bf16") != 0) return sapphire_rapids;
#endif
  return common_core;
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

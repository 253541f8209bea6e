// How loops treat memory that is not in the core's own caches.
#pragma once

#include <bit>

#include "oriel/cpu/workers.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

inline constexpr Index cache_line = 64;
inline constexpr Index page_bytes = 4096;

enum class Traffic : std::uint8_t {
  cached,    ///< The operands are near. Prefetches would only take the place of loads.
  distant,   ///< Inputs and output are prefetched.
  singly,    ///< The same, but a vector at a time. AMD's cores prefetch best for a load that moves in short steps.
  in_turns,  ///< The order is that of `Quarters`, but the stores are ordinary ones.
  streamed   ///< The output bypasses the caches, and the thread calls `stream_fence` when it is done.
};

/// An output of this many bytes would have left the cache before anything reads it, and an ordinary store first
/// fetches the line that it overwrites.
inline constexpr Index streamed_bytes = Index{12} << 20;

/// An operand of this many bytes comes from main memory, even if it has just been used.
inline constexpr Index remote_bytes = 3 * streamed_bytes;

/// An output of this many bytes no longer fits in a second-level cache beside its inputs.
inline constexpr Index distant_bytes = Index{1} << 20;

/// Even slow streaming pays with several threads, by the memory bandwidth that it saves, and where it `hides` behind
/// other arithmetic.
inline Traffic traffic_for(Index output_bytes, const Workers* workers, bool hides = false) {
  if (output_bytes < distant_bytes) return Traffic::cached;
  if (output_bytes < streamed_bytes) return Traffic::distant;
  return workers != nullptr || hides || this_core().streams_alone ? Traffic::streamed : Traffic::distant;
}

/// For a light loop. A core that gains nothing by its prefetches may gain by turns, even in the last-level cache.
inline Traffic in_turns_where_it_pays(Traffic traffic) {
  return traffic == Traffic::distant && this_core().far_order == FarOrder::long_turns ? Traffic::in_turns : traffic;
}

/// The bytes from `pointer` up to the next multiple of `alignment`.
inline Index bytes_to_boundary(const void* pointer, Index alignment) {
  return static_cast<Index>(-std::bit_cast<std::uintptr_t>(pointer) % static_cast<std::uintptr_t>(alignment));
}

/// The fewest steps of `step` bytes from `pointer` to the start of a cache line, or -1 if no number of them ends at
/// one.
inline Index steps_to_cache_line(const void* pointer, Index step) {
  for (Index steps = 0; steps < cache_line; ++steps) {
    if ((steps * step - bytes_to_boundary(pointer, cache_line)) % cache_line == 0) return steps;
  }
  return -1;
}

/// How far `to` lies after `from`, in the same object or not.
inline Index bytes_between(const void* from, const void* to) {
  return static_cast<Index>(std::bit_cast<std::uintptr_t>(to) - std::bit_cast<std::uintptr_t>(from));
}

/// Whether rows of `bytes` that lie `pitch` apart are long enough to stream. A line that a row only partly covers takes
/// ordinary stores, and the streaming ones behind them wait for it to be fetched.
inline bool pays_to_stream(const void* row, Index bytes, Index pitch = 0) {
  const bool whole_lines = (bytes_to_boundary(row, cache_line) | bytes | pitch) % cache_line == 0;
  return bytes >= (whole_lines ? 16 : this_core().least_ragged_lines) * cache_line;
}

/// Whether two places lie within a quarter of a page of the same offset in their pages. On AMD's cores a load waits for
/// a streaming store at the same offset in any other page, which makes a loop up to five times as slow.
inline bool shares_page_offset(const void* a, const void* b) {
  const Index apart = magnitude(bytes_to_boundary(a, page_bytes) - bytes_to_boundary(b, page_bytes));
  return smaller_of(apart, page_bytes - apart) < page_bytes / 4;
}

/// An order for a loop over far memory: the four quarters of its range take turns of `Turn` elements. The hardware
/// prefetches a few lines for each place that is being read, and one place alone leaves most of the bandwidth unused.
template <Index Turn, Index Step = Turn>
class Quarters {
 public:
  /// Traffic below `in_turns` keeps its order. A loop that `may_halve` can take half of each step from either half of
  /// its range instead.
  Quarters(Index begin, Index count, Traffic traffic, bool may_halve = false) : next_(begin) {
    if (traffic < Traffic::in_turns) [[likely]] {
      return;
    }
    jump_ = jump_for(count, may_halve);
    const bool halves = may_halve && jump_ == Step / 2;
    if (halves) apart_ = count / Step * jump_;
    end_ = begin + (halves ? 2 * apart_ : 4 * jump_);
  }

  /// How far the second half of a step lies after the first.
  [[nodiscard]] Index apart() const { return apart_; }

  /// Where to work in place of `at`, which goes up by `Step` from one call to the next.
  Index next(Index at) {
    if (at >= end_) [[likely]] {
      return at;
    }
    const Index place = next_;
    if (Step < Turn && (end_ - at - Step) % Turn != 0) {
      next_ += Step;
    } else {
      next_ += jump_ + Step - Turn;
      if (next_ >= end_) next_ -= 4 * jump_ - Turn;
    }
    return place;
  }

 private:
  [[gnu::noinline]] static Index jump_for(Index count, bool may_halve) {
    const FarOrder order = this_core().far_order;
    const Index quarter = count / (4 * Turn);
    if (order == FarOrder::halves) return may_halve && Step == Turn && quarter >= 1024 ? Step / 2 : 0;
    return order == FarOrder::long_turns && quarter < 128 ? 0 : skewed(quarter) * Turn;
  }

  /// The most turns, up to `turns`, that put the four places at different offsets in their pages. See
  /// `shares_page_offset`. A long range also keeps them several pages from a large power of two apart, where they would
  /// lose a tenth of the bandwidth.
  static constexpr Index skewed(Index turns) {
    if (turns >= 32768) return turns - (turns - 851) % 1024;
    return turns < 3 ? 0 : turns - (turns - 3) % 8;
  }

  Index jump_ = 0;  // From one turn's place to the next.
  Index apart_ = Step / 2;
  Index end_ = 0;
  Index next_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

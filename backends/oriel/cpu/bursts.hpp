// Decides whether a job repays waking a pool's threads.
#pragma once

#include <cstdint>
#include <utility>

#include "oriel/core/array.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// To wake a thread costs the caller about 10 µs, and it arrives up to 100 µs later. So a small job gains only as part
/// of a *burst*: jobs that follow each other so closely that the threads stay awake. A program mostly repeats itself,
/// frame after frame, so a burst is taken to be as long as the last one. All times are in nanoseconds.
class Bursts {
 public:
  /// Says whether the burst is long enough.
  bool begin_job(std::int64_t now) {
    if (now - last_ > longest_gap && current_ != 0) previous_ = std::exchange(current_, 0);
    last_ = now;
    return previous_ >= shortest_shared || current_ >= shortest_shared;
  }

  /// The caller has run `own` of the job's `tasks`.
  void end_job(std::int64_t now, Index own, Index tasks) {
    current_ += (now - last_) * tasks / larger_of(own, 1);
    last_ = now;
  }

 private:
  static constexpr std::int64_t longest_gap = 50'000;
  static constexpr std::int64_t shortest_shared = 100'000;

  std::int64_t last_ = 0;
  // The time that the jobs would take on one thread.
  std::int64_t current_ = 0;
  std::int64_t previous_ = shortest_shared;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

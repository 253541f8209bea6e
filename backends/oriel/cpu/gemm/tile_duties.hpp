// What a register tile may do while it multiplies.
#pragma once

#include "oriel/cpu/gemm/strip.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class TileDuty : std::uint8_t {
  usual,       ///< What `Strip::ahead_bytes` asks for.
  far_a,       ///< See `Strip::a_is_far`.
  next_panel,  ///< Every two steps prefetch `ahead` and `ahead_gap` after it, and then move on by `ahead_step`.
  copy         ///< The same, and the panel of B that it reads goes to `Strip::copy`, as floats.
};

/// The work of `TileDuty::next_panel` and `TileDuty::copy`. For other duties it is none.
template <TileDuty Duty>
class PanelDuties {
 public:
  explicit PanelDuties(const Strip& strip) {
    if constexpr (Duty >= TileDuty::next_panel) {
      ahead_ = strip.ahead;
      gap_ = strip.ahead_gap;
      step_ = strip.ahead_step;
      copy_ = strip.copy;
    }
  }

  /// See `Strip::begun`.
  template <Index Count>
  static void resume(const Strip& strip, Array<Floats, Count>& sums) {
    if constexpr (Duty >= TileDuty::next_panel) {
      const float* begun = strip.begun;
      if (begun == nullptr) return;
#pragma GCC unroll 32
      for (Index i = 0; i < Count; ++i) sums[i] = load(place_of<walk_vectors>(i, begun, strip.earlier_pitch));
    }
  }

  /// Before step `k` of a turn.
  void fetch(Index k) {
    if constexpr (Duty >= TileDuty::next_panel) {
      prefetch<4 * walk_width, 2>(ahead_, k % 2 * gap_);
      if (k % 2 != 0) ahead_ += step_;
      asm volatile("" : "+r"(ahead_));
    }
  }

  /// After each step.
  template <class Row>
  void keep(const Row& row_of_b) {
    if constexpr (Duty == TileDuty::copy) {
#pragma GCC unroll 4
      for (Index i = 0; i < walk_vectors; ++i) store(copy_ + i * Floats::lanes, row_of_b[i]);
      copy_ += walk_width;
    }
  }

 private:
  const std::byte* ahead_ = nullptr;
  Index gap_ = 0;
  Index step_ = 0;
  float* copy_ = nullptr;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

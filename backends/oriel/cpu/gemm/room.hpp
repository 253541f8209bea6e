// How a Gemm divides one thread's scratch memory.
#pragma once

#include "oriel/cpu/gemm/geometry.hpp"
#include "oriel/cpu/scratch.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// In floats.
struct Room {
  Index a;
  Index b;
  Index sums;

  [[nodiscard]] constexpr Index total() const { return a + b + sums; }
};

inline constexpr Room heap_room{.a = 16 * geometry.rows * geometry.depth, .b = geometry.b_floats, .sums = 288 << 10};
inline constexpr Room stack_room{.a = 4096, .b = 16 * geometry.depth, .sums = 2048};
static_assert(heap_room.total() <= Scratch::capacity);

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// What a GPU needs to know of a copy problem, and the variant that follows from it.
#pragma once

#include "oriel/fusion/patterns/copy.hpp"
#include "oriel/gpu/patterns/interleave.hpp"
#include "oriel/gpu/patterns/transpose.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// How the whole and its first part lie in memory. Axes count from the innermost.
struct CopyShape {
  /// Below this many elements a tile gains nothing, and the general program serves.
  static constexpr Index least_tiled = 1024;
  static constexpr Index least_tile_side = 16;
  static constexpr Index most_channels = least_tile_side - 1;

  constexpr explicit CopyShape(const CopyProblem& problem)
      : direction(problem.direction),
        slot_stride(problem.slot_stride),
        large(problem.space.count() * larger_of(problem.parts(), 1) >= large_count) {
    const Space& space = problem.space;
    const Index parts = problem.parts();
    if (parts == 0 || space.count() < least_tiled) return;
    slots_are_innermost = parts > 1 && has_pixels(problem);
    for (Index axis = 1; space.inner_stride(0) == 1 && crossing_axis == 0 && axis < space.rank; ++axis) {
      const Index step = space.inner_stride(1, axis);
      if (magnitude(step) != 1 || space.inner_stride(1) == 0 || space.inner_stride(1) == 1) continue;
      const Index inner = space.inner_extent();
      const Index outer = space.inner_extent(axis);
      const bool weaves = parts == 1 && step == 1 && gains_by_weaving(larger_of(inner, outer), problem.element_size());
      if (weaves && inner <= most_channels && space.inner_stride(0, axis) == inner) woven_operand = 0;
      const Index most = woven_operand == 0 ? inner : most_channels;
      if (weaves && outer <= most && space.inner_stride(1) == outer) woven_operand = 1;
      if (woven_operand >= 0 || gains_by_tiles(inner, outer, problem.element_size())) crossing_axis = axis;
    }
  }

  CopyProblem::Direction direction;
  Index slot_stride;
  bool large;
  bool slots_are_innermost = false;
  /// If not 0, the part is contiguous along this axis, in either direction, and the whole along axis 0.
  Index crossing_axis = 0;
  Index woven_operand = -1;  ///< Which of the two, if either, has just a few channels along its contiguous axis.

 private:
  /// Large work on short planes is faster by folding, which wastes no invocation at their ends.
  [[nodiscard]] constexpr bool gains_by_weaving(Index pixels, Index size) const {
    return !large || pixels >= 256 || (size == 1 && pixels % 32 == 0);
  }

  /// Large work is faster without tiles, unless it fills them, and its rows are whole packets.
  [[nodiscard]] constexpr bool gains_by_tiles(Index inner, Index outer, Index size) const {
    if (!large) return smaller_of(inner, outer) >= least_tile_side;
    return smaller_of(inner, outer) >= Transpose::side_for(size) &&
           (inner | outer) * size % Transpose::least_packet_bytes == 0;
  }

  /// Slots of whole sectors of memory need no weaving. Where an invocation has several packets of a part, its
  /// neighbours' lie far from them, which costs a store more than a load.
  static constexpr bool gains_on_slots(const CopyProblem& problem) {
    const Index bytes = problem.slot_stride * problem.element_size();
    const bool splits_words = problem.direction == CopyProblem::Direction::split && bytes % 4 == 0;
    return bytes % 32 != 0 &&
           Interleave::packets_of_a_part(problem.slot_stride, problem.element_size()) <= (splits_words ? 1 : 7);
  }

  /// Whether the slots are short and lie side by side. Only large work earns a program for its slots' length or for a
  /// pitch.
  [[nodiscard]] constexpr bool has_pixels(const CopyProblem& problem) const {
    const Space& space = problem.space;
    const Index pixel = problem.parts() * slot_stride;
    if (!large) return slot_stride == 1 && space.inner_stride(0) == pixel;
    if (slot_stride != 1) {
      if (space.rank < 2 || slot_stride != space.inner_extent() || !gains_on_slots(problem)) return false;
      for (Index i = 0; i < space.operand_count; ++i) {
        if (space.inner_stride(i) != 1 || (i > 0 && space.inner_stride(i, 1) != slot_stride)) return false;
      }
    }
    const Index pitch = space.inner_stride(0, slot_stride == 1 ? 0 : 1);
    return pitch == pixel || (pitch > pixel && pixel >= Interleave::least_pitched_elements);
  }
};

enum class CopyVariant : std::uint8_t { interleave, transpose, streaming, general };

inline constexpr SelectionTable copy_table{
    rule(CopyVariant::interleave, "interleave",
         [](const CopyShape& shape) { return shape.slots_are_innermost || shape.woven_operand >= 0; }),
    rule(CopyVariant::transpose, "transpose", [](const CopyShape& shape) { return shape.crossing_axis != 0; }),
    rule(CopyVariant::streaming, "streaming", [](const CopyShape& shape) { return shape.large; }),
    rule(CopyVariant::general, "general", otherwise)};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

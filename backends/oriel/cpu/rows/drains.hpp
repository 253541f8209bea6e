// Streams each row of a softmax to the output while the next is computed in its place.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Takes the ends of a row of `length` to `joints`, and gives its body, which a pass takes to the output. Its values
/// are in `kept`, and its total is `settled`.
inline Drain begin_drain(const RowsJob& job, Joints& joints, const Tile& kept, float* output, Index length,
                         const float* settled) {
  const auto [body, tail, head_place, tail_place] = joints.begin<along_step>(output, length);
  if (body > 0) job.finish(job.pass(kept, Tile::of(head_place, 0), 1, body, settled));
  if (tail < length) job.finish(job.pass(kept.from(0, tail), Tile::of(tail_place, 0), 1, length - tail, settled));
  return {kept.row<float>(0) + body, output + body, tail - body, *settled};
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

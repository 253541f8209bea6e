// Streams each row of a softmax to the output while the next is computed in its place.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Takes the ends of a row of `length` to `joints`, and gives its body, which a pass takes to the output. Its values
/// are in `kept`, and its total is `settled`. That pass reads `next`.
inline Drain begin_drain(const RowsJob& job, Joints& joints, Tile kept, float* output, Index length,
                         const float* settled, const float* next) {
  // Stores just ahead of the loads' offset in their pages would hold those up, so such a drain gets a head start.
  const Index head = bytes_to_boundary(output, cache_line) / 4;
  const Index lead = bytes_between(next, output + head) & (page_bytes - 1);
  if (lead > 0 && lead < page_bytes / 4 && length >= page_bytes / 2 && this_core().drains_stall_loads) {
    Pass start = job.pass(kept, Tile::of(output, 0), 1, head + page_bytes / 8, settled);
    start.joints = &joints;
    job.finish(start);
    kept = kept.from(0, start.length);
    output += start.length;
    length -= start.length;
  }
  const auto [body, tail, head_place, tail_place] = joints.begin<along_step>(output, length);
  if (body > 0) job.finish(job.pass(kept, Tile::of(head_place, 0), 1, body, settled));
  if (tail < length) job.finish(job.pass(kept.from(0, tail), Tile::of(tail_place, 0), 1, length - tail, settled));
  return {kept.row<float>(0) + body, output + body, tail - body, *settled};
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

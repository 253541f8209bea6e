// A norm of a few rows, such as a decoder's newest tokens. Sharing them out and planning blocks would take a third of
// the call.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Hands the rows straight to the job's pipeline.
class FewRows {
 public:
  /// For rows that fit in a block, and are too little work for two threads. More of them, or shorter ones, gain by
  /// sharing their folds there.
  static bool suits(const Space& space) {
    const Index rows = space.extents[0];
    if (space.rank != 2 || rows > 8 || space.extents[1] < 16 * rows || rows * space.extents[1] > 2 * block_floats)
      return false;
    bool adjacent = true;
    for (Index i = 0; i < space.operand_count; ++i) adjacent = adjacent && space.operands[i].strides[1] == 1;
    return adjacent;
  }

  [[gnu::noinline]] static void run(const RowsJob& job, const Space& space, const Address* addresses) {
    const auto put = [&](Tile& tile, Index operand, Index size) {
      const Access& access = space.operands[operand];
      ::new (&tile) Tile{addresses[operand].host() + access.origin * size, access.strides[0] * size, size};
    };
    Array<Tile, RowPipeline::most_inputs> inputs;
    Array<Tile, Mapper::max_tiles> stored;
    for (Index i = 0; i < job.load_tensors; ++i) put(inputs[i], job.outputs + i, job.pipeline->sizes[i]);
    put(stored[0], 0, job.direct->sizes[0]);
    for (Index i = 0; i < job.store_tensors; ++i)
      put(stored[2 + i], job.first_store_tensor() + i, job.direct->sizes[1 + i]);
    alignas(cache_line) Array<float, pipeline_floats> room;
    const StorePass pass =
        job.store_pass(stored.data(), nullptr, nullptr, space.extents[0], space.extents[1], Traffic::cached);
    job.run_pipeline(inputs.data(), nullptr, room.data(), pass, nullptr);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

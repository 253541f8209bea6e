// Takes the rows of a problem through a program's passes, a block at a time. Nothing here depends on the program's
// type.
#pragma once

#include <cstring>
#include <utility>

#include "oriel/cpu/rows/block_plan.hpp"
#include "oriel/cpu/rows/drains.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Runs a job on one patch, with scratch memory on the thread's stack.
class RowBlocks {
 public:
  /// Pieces are merged pairwise, like the digits of a binary counter. Past the last level they just add up.
  static constexpr Index levels = 20;
  static constexpr Index most_paired_pieces = Index{1} << (levels - 1);

  RowBlocks(const RowsJob& job, const Tiling& tiling, const Patch& patch) : job_(job), plan_(job, tiling, patch) {}

  [[gnu::noinline]] void run() {
    if (plan_.streams() && shares_page_offset(floats_.data(), plan_.operands[0].at)) scratch_start_ = page_bytes / 8;
    if (plan_.drains()) {
      run_draining();
    } else {
      plan_.pipelines ? run_pipeline() : run_blocks();
    }
    if (!plan_.streams()) return;
    joints_.end();
    stream_fence();
  }

 private:
  static constexpr Index level_floats = 2 * most_block_rows;
  static constexpr Index scratch_floats = block_floats + page_bytes / 8;
  static_assert(scratch_floats + levels * level_floats >= pipeline_floats);

  void run_blocks() {
    for (row_ = 0; row_ < plan_.patch_rows; row_ += plan_.block_rows) {
      rows_ = smaller_of(plan_.block_rows, plan_.patch_rows - row_);
      job_.keeping == Keeping::scratch ? run_whole() : run_in_pieces();
      job_.put_totals(plan_.operands[job_.outputs - 1].transposed(), row_, settled(plan_.last_stage()), rows_);
    }
  }

  void run_whole() {
    begin_piece(0);
    finish(reduce_stages(level(0)));
  }

  void run_in_pieces() {
    job_.goes_by_stages() ? reduce_by_stages({}) : reduce_merging();
    keeps_row() ? finish_kept_row() : finish_from_input();
  }

  void run_pipeline() {
    rows_ = plan_.patch_rows;
    begin_piece(0);
    Array<Lead, RowPipeline::most_inputs + 1> leads;
    job_.run_pipeline(&plan_.operands[job_.outputs], plan_.put_pipeline_leads(leads.data()) ? leads.data() : nullptr,
                      floats_.data(), make_store_pass(scratch()), plan_.streams() ? &joints_ : nullptr);
  }

  /// One row after another, but the last pass of each is part of the next one's second.
  [[gnu::noinline]] void run_draining() {
    const bool is_whole = job_.keeping == Keeping::scratch;
    // Values are stored faster from the start of a cache line. What they cover of the row before is in a joint.
    if (job_.keeping == Keeping::output && plan_.operands[0].runs_on(plan_.length))
      setback_ = -bytes_to_boundary(waiting_row().at, cache_line) / 4 & (cache_line / 4 - 1);
    const Tile kept = is_whole ? scratch() : waiting_row();
    rows_ = plan_.block_rows = 1;
    for (row_ = 0; row_ < plan_.patch_rows; ++row_) {
      auto* const output = plan_.operands[0].row<float>(larger_of(row_ - 1, 0));
      const auto* const input = plan_.operands[1].row<const float>(row_);
      const Drain drain =
          row_ > 0 ? begin_drain(job_, joints_, kept, output, plan_.length, settled(1), input) : Drain{};
      begin_piece(0);
      is_whole ? static_cast<void>(reduce_stages(level(0), drain)) : reduce_by_stages(drain);
    }
    --row_;
    if (std::exchange(setback_, 0) != 0)
      std::memmove(waiting_row().at, kept.at, static_cast<std::size_t>(plan_.length) * sizeof(float));
    is_whole ? finish(kept) : finish_kept_row();
  }

  [[nodiscard]] bool keeps_row() const { return job_.keeping == Keeping::output || job_.heap != nullptr; }

  /// Where a row's values wait. If the output streams, all rows borrow its last one, which so stays in the cache.
  /// With a setback it starts inside the row before.
  [[nodiscard]] Tile waiting_row() const {
    if (job_.heap != nullptr) return Tile::of(job_.heap, 0);
    return plan_.operands[0].from(plan_.streams() ? plan_.patch_rows - 1 : row_, -setback_);
  }

  [[gnu::noinline]] void reduce_by_stages(const Drain& drain) {
    for (Index stage = 0; stage <= plan_.last_stage(); ++stage) {
      reduce_pieces(
          [&](float* totals) {
            const Tile kept = keeps_row() ? waiting_row().from(0, first_) : scratch();
            const bool is_loaded = stage != 0 && job_.load != nullptr && keeps_row();
            reduce(stage, is_loaded ? kept : load(kept), kept, totals, drain.after(first_));
          },
          [&](float* totals, Index /*length*/, const float* others, Index /*other_length*/) {
            job_.passes->combine[stage](totals, others, rows_);
          });
      job_.passes->settle[stage](settled(stage), level(0), rows_, plan_.length, job_.scalars);
    }
  }

  void finish_kept_row() {
    const Tile kept = waiting_row();
    if (plan_.streams() && job_.heap == nullptr && row_ == plan_.patch_rows - 1) {
      joints_.end();
      stream_fence();
      plan_.traffic = Traffic::distant;
    }
    // Backwards, since the end of the row is what the cache still holds.
    for (Index first = (plan_.length - 1) / plan_.piece * plan_.piece; first >= 0; first -= plan_.piece) {
      begin_piece(first);
      finish(kept.from(0, first));
    }
  }

  void reduce_merging() {
    reduce_pieces([&](float* totals) { reduce_stages(totals); },
                  [&](float* totals, Index length, const float* others, Index other_length) {
                    job_.passes->merge(totals, length, others, other_length, most_block_rows, rows_, job_.scalars);
                  });
    for (Index stage = 0; stage <= plan_.last_stage(); ++stage) settle(stage, level(0), plan_.length);
  }

  void finish_from_input() {
    for (Index first = 0; job_.store != nullptr && first < plan_.length; first += plan_.piece) {
      begin_piece(first);
      const Tile values = load(scratch());
      finish(plan_.last_stage() == 0 || plan_.direct ? values : reduce(1, values, scratch(), level(0)));
    }
  }

  /// Leaves the totals of all pieces in level 0.
  template <class Reduce, class Join>
  void reduce_pieces(const Reduce& reduce_piece, const Join& join) {
    Array<Index, levels> lengths;
    Index depth = 0;
    for (Index first = 0; first < plan_.length; first += plan_.piece) {
      begin_piece(first);
      reduce_piece(level(depth));
      lengths[depth++] = count_;
      const bool ends = first + plan_.piece >= plan_.length;
      for (; depth > 1 && (ends || depth == levels || lengths[depth - 2] <= lengths[depth - 1]); --depth) {
        join(level(depth - 2), lengths[depth - 2], level(depth - 1), lengths[depth - 1]);
        lengths[depth - 2] += lengths[depth - 1];
      }
    }
  }

  /// Takes the piece through every stage but the last advance, and says where its values are.
  Tile reduce_stages(float* totals, const Drain& drain = {}) {
    Tile values = load(scratch());
    for (Index stage = 0; stage <= plan_.last_stage(); ++stage) {
      values = reduce(stage, values, scratch(), totals + stage * most_block_rows, drain);
      settle(stage, totals, count_);
    }
    return values;
  }

  void begin_piece(Index first) {
    first_ = first;
    count_ = smaller_of(plan_.piece, plan_.length - first);
  }

  /// Says where the piece's first values are: in the input itself if the passes can read that, and otherwise in
  /// `buffer`.
  [[gnu::noinline]] Tile load(const Tile& buffer) {
    // A pass across would go down a plane in strides, before the hardware has found its pages. A copy reads it in
    // order.
    const bool strides = job_.across && job_.traffic == Traffic::streamed && plan_.patch_rows <= plan_.block_rows &&
                         4 * rows_ * count_ >= page_bytes;
    if (plan_.reads_in_place() && !strides) return piece_of(job_.outputs);
    tiles_[0] = buffer;
    put_pieces(1, job_.outputs, job_.load_tensors);
    if (job_.load != nullptr) {
      map(*job_.load, Traffic::cached);
    } else {
      copy_tile<4>(buffer, tiles_[1], tile_rows(), tile_columns());
    }
    return buffer;
  }

  [[gnu::noinline]] Tile reduce(Index stage, const Tile& from, const Tile& to, float* totals, const Drain& drain = {}) {
    Pass pass = make_pass(from, to, settled(0));
    pass.totals = totals;
    pass.drain = drain;
    pass.padded = to.at == scratch().at;
    if (stage == plan_.last_stage()) plan_.add_prefetches(pass, row_, first_);
    (plan_.direct ? job_.direct->reduce : job_.passes->reduce)[stage](pass);
    return (stage != 0 && !plan_.direct) || job_.across ? to : from;
  }

  [[gnu::noinline]] void settle(Index stage, const float* totals, Index length) {
    job_.passes->settle[stage](settled(stage), totals + stage * most_block_rows, rows_, length, job_.scalars);
  }

  [[gnu::noinline]] void finish(const Tile& values) {
    if (job_.store == nullptr) return;
    if (plan_.direct) return job_.direct->store(make_store_pass(values));
    const Tile output = piece_of(0);
    if (job_.finish != nullptr && output.column_step == 4 && (!job_.across || rows_ <= short_line)) {
      Pass pass = make_pass(values, output, settled(plan_.last_stage()));
      pass.joints = plan_.streams() ? &joints_ : nullptr;
      return job_.finish(pass);
    }
    tiles_[0] = output;
    tiles_[1] = values;
    tiles_[2] = plan_.oriented(Tile::of(settled(plan_.last_stage()), 0).transposed());
    put_pieces(3, job_.first_store_tensor(), job_.store_tensors);
    map(*job_.store, job_.across && !plan_.streams() ? Traffic::cached : plan_.traffic);
  }

  [[nodiscard]] Pass make_pass(const Tile& from, const Tile& to, const float* before) const {
    return job_.pass(from, to, rows_, count_, before);
  }

  [[nodiscard]] StorePass make_store_pass(const Tile& values) {
    put_pieces(0, 0, 1);
    tiles_[1] = values;
    put_pieces(2, job_.first_store_tensor(), job_.store_tensors);
    const bool crosses = plan_.crosses();
    StorePass pass = job_.store_pass(tiles_.data(), settled(0), settled(1), rows_, count_,
                                     crosses ? Traffic::cached : plan_.traffic);
    if ((crosses || plan_.store_fetches()) && row_ + 2 * plan_.block_rows <= plan_.patch_rows)
      pass.next = plan_.operands[job_.outputs].from(row_ + plan_.block_rows, 0);
    return pass;
  }

  void map(const Mapper& mapper, Traffic traffic) const {
    map_block(mapper, tiles_.data(), tile_rows(), tile_columns(), traffic);
  }

  [[nodiscard]] Index tile_rows() const { return job_.across ? count_ : rows_; }
  [[nodiscard]] Index tile_columns() const { return job_.across ? rows_ : count_; }
  [[nodiscard, gnu::noinline]] Tile piece_of(Index operand) const {
    return plan_.oriented(plan_.operands[operand].from(row_, first_));
  }
  /// As `Tiling::put_tiles`, into `tiles_` from `at` on.
  void put_pieces(Index at, Index first, Index count) {
    for (Index i = 0; i < count; ++i) ::new (&tiles_[at + i]) Tile(piece_of(first + i));
  }
  Tile scratch() { return Tile::of(floats_.data() + scratch_start_, plan_.pitch); }
  float* settled(Index stage) { return settled_.data() + stage * most_block_rows; }
  float* level(Index depth) { return floats_.data() + scratch_floats + depth * level_floats; }

  const RowsJob& job_;
  BlockPlan plan_;
  Index scratch_start_ = 0;
  Index setback_ = 0;  // By how many floats the waiting row starts before its place.
  Index row_ = 0;      // The block's first row,
  Index rows_ = 0;     // and how many it has.
  Index first_ = 0;    // The piece's first element,
  Index count_ = 0;    // and how many it has.
  Array<Tile, Mapper::max_tiles> tiles_;
  Joints joints_;
  alignas(cache_line) Array<float, level_floats> settled_;
  /// The scratch and then the levels, or else a pipeline's slots.
  alignas(cache_line) Array<float, scratch_floats + levels * level_floats> floats_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

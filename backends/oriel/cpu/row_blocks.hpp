// Takes the rows of a problem through a program's passes, a block at a time. Nothing here depends on the program's
// type.
#pragma once

#include "oriel/cpu/row_drains.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Runs a job on one patch, with scratch memory on the thread's stack.
class RowBlocks {
 public:
  /// Pieces are merged pairwise, like the digits of a binary counter. Past the last level they just add up.
  static constexpr Index levels = 20;
  static constexpr Index most_paired_pieces = Index{1} << (levels - 1);

  RowBlocks(const RowsJob& job, const Tiling& tiling, const Patch& patch)
      : job_(job), length_(patch.columns), traffic_(job.traffic), patch_rows_(patch.rows) {
    tiling.put_tiles(operands_.data(), 0, job.first_store_tensor() + job.store_tensors, patch);
    direct_ = job.direct != nullptr;
    for (Index i = 0; direct_ && i <= job.store_tensors; ++i)
      direct_ = operands_[i == 0 ? 0 : job_.first_store_tensor() + i - 1].column_step == job.direct->sizes[i];
    if (job.keeping != Keeping::scratch) {
      block_rows_ = job.long_block_rows;
      piece_ = piece_of_long_rows(job);
      pitch_ = job.across ? block_rows_ : piece_;
    } else if (job.across) {
      piece_ = length_;
      pitch_ = block_rows_ = smaller_of(block_floats / piece_ / across_group * across_group, most_block_rows);
    } else {
      piece_ = length_;
      pitch_ = round_up(piece_, Floats::lanes);
      block_rows_ = patch_rows_ == 1 ? 1 : rows_along();
    }
    if (streams() && !can_stream()) traffic_ = Traffic::distant;
  }

  static Index piece_of_long_rows(const RowsJob& job) {
    const Index fit = block_floats / job.long_block_rows;
    return job.across ? fit : fit / 2 / along_step * along_step;
  }

  [[gnu::noinline]] void run() {
    if (streams() && shares_page_offset(scratch_.data(), operands_[0].at)) scratch_start_ = page_bytes / 8;
    if (drains()) return run_draining();
    if (pipelines()) return run_pipeline();
    for (row_ = 0; row_ < patch_rows_; row_ += block_rows_) {
      rows_ = smaller_of(block_rows_, patch_rows_ - row_);
      if (job_.keeping == Keeping::scratch) run_whole();
      if (job_.keeping == Keeping::output) {
        reduce_in_output({});
        finish_in_output();
      }
      if (job_.keeping == Keeping::merging) run_merging();
      job_.put_totals(operands_[job_.outputs - 1].transposed(), row_, settled(last_stage()), rows_);
    }
    if (streams()) stream_fence();
  }

 private:
  static constexpr Index level_floats = 2 * most_block_rows;

  /// Short rows go together, so that they share the folds across lanes and hide each other's latency. A block that is
  /// prefetched stays small, as it all arrives during one pass.
  [[nodiscard]] Index rows_along() const {
    const Index fit = block_floats / (crosses() ? 4 : 2) / pitch_;
    if (fit <= Floats::lanes) return larger_of(fit, 1);
    const Index wanted = traffic_ == Traffic::cached ? fit : block_floats / 4 / pitch_;
    return larger_of(smaller_of(wanted, most_block_rows) & -Floats::lanes, Floats::lanes);
  }

  [[nodiscard]] bool can_stream() const {
    const Tile output = oriented(operands_[0]);
    const Index columns = job_.across ? smaller_of(block_rows_, patch_rows_) : length_;
    if (job_.keeping == Keeping::output && (patch_rows_ == 1 || output.column_step != 4)) return false;
    return output.column_step <= 4 && pays_to_stream(output.at, columns * output.column_step, output.row_step);
  }

  void run_whole() {
    begin_piece(0);
    finish(reduce_stages(level(0)));
  }

  /// Shorter rows gain more by sharing their folds in a block.
  [[nodiscard]] bool pipelines() const {
    return direct_ && job_.keeping == Keeping::scratch && job_.store_rows == nullptr && reads_in_place() &&
           length_ >= shortest_pipelined() && !is_crowded();
  }

  [[nodiscard]] bool is_crowded() const {
    if (streams()) return last_stage() > 0 && length_ > this_core().longest_streamed_pipeline;
    return traffic_ != Traffic::cached && (last_stage() + 2) * length_ > this_core().most_pipelined_floats;
  }

  [[nodiscard]] Index shortest_pipelined() const {
    if (traffic_ == Traffic::cached) return long_stored_row;
    return smaller_of(4 * along_step, this_core().always_pipelined);
  }

  void run_pipeline() {
    rows_ = patch_rows_;
    begin_piece(0);
    StorePass pass = make_store_pass(piece_of(job_.outputs));
    pass.traffic = traffic_;
    job_.direct->pipeline(pass);
    if (streams()) stream_fence();
  }

  [[nodiscard]] bool drains() const {
    return streams() && !job_.across && job_.load == nullptr && job_.finish != nullptr &&
           job_.keeping != Keeping::merging && last_stage() == 1 && length_ >= shortest_drained() &&
           operands_[0].column_step == 4 && operands_[1].column_step == 4;
  }

  static Index shortest_drained() {
    return larger_of(8 * along_step, Floats::vector_bytes < cache_line ? this_core().shortest_narrow_drain : 0);
  }

  /// One row after another, but the last pass of each is part of the next one's second.
  [[gnu::noinline]] void run_draining() {
    const bool is_whole = job_.keeping == Keeping::scratch;
    const Tile kept = is_whole ? scratch() : waiting_row();
    RowDrains drains(job_, operands_[0], kept, patch_rows_ - 1, length_);
    rows_ = block_rows_ = 1;
    for (row_ = 0; row_ < patch_rows_; ++row_) {
      const Drain drain = row_ > 0 ? drains.begin(row_ - 1, settled(1)) : Drain{};
      begin_piece(0);
      is_whole ? static_cast<void>(reduce_stages(level(0), drain)) : reduce_in_output(drain);
      drains.end();
    }
    --row_;
    is_whole ? finish(kept) : finish_in_output();
    stream_fence();
  }

  /// Where a row's values wait. If the output streams, all rows borrow its last one, which so stays in the cache.
  [[nodiscard]] Tile waiting_row() const { return operands_[0].from(streams() ? patch_rows_ - 1 : row_, 0); }

  [[gnu::noinline]] void reduce_in_output(const Drain& drain) {
    for (Index stage = 0; stage <= last_stage(); ++stage) {
      reduce_pieces(
          [&](float* totals) {
            const Tile kept = waiting_row().from(0, first_);
            reduce(stage, stage == 0 || job_.load == nullptr ? load(kept) : kept, kept, totals, drain.after(first_));
          },
          [&](float* totals, Index /*length*/, const float* others, Index /*other_length*/) {
            job_.passes->combine[stage](totals, others, rows_);
          });
      job_.passes->settle[stage](settled(stage), level(0), rows_, length_, job_.scalars);
    }
  }

  void finish_in_output() {
    const Tile kept = waiting_row();
    if (streams() && row_ == patch_rows_ - 1) {
      stream_fence();
      traffic_ = Traffic::distant;
    }
    // Backwards, since the end of the row is what the cache still holds.
    for (Index first = (length_ - 1) / piece_ * piece_; first >= 0; first -= piece_) {
      begin_piece(first);
      finish(kept.from(0, first));
    }
  }

  void run_merging() {
    reduce_pieces([&](float* totals) { reduce_stages(totals); },
                  [&](float* totals, Index length, const float* others, Index other_length) {
                    job_.passes->merge(totals, length, others, other_length, most_block_rows, rows_, job_.scalars);
                  });
    for (Index stage = 0; stage <= last_stage(); ++stage) settle(stage, level(0), length_);
    for (Index first = 0; job_.store != nullptr && first < length_; first += piece_) {
      begin_piece(first);
      const Tile values = load(scratch());
      finish(last_stage() == 0 || direct_ ? values : reduce(1, values, scratch(), level(0)));
    }
  }

  /// Leaves the totals of all pieces in level 0.
  template <class Reduce, class Join>
  void reduce_pieces(const Reduce& reduce_piece, const Join& join) {
    Array<Index, levels> lengths;
    Index depth = 0;
    for (Index first = 0; first < length_; first += piece_) {
      begin_piece(first);
      reduce_piece(level(depth));
      lengths[depth++] = count_;
      const bool ends = first + piece_ >= length_;
      for (; depth > 1 && (ends || depth == levels || lengths[depth - 2] <= lengths[depth - 1]); --depth) {
        join(level(depth - 2), lengths[depth - 2], level(depth - 1), lengths[depth - 1]);
        lengths[depth - 2] += lengths[depth - 1];
      }
    }
  }

  /// Takes the piece through every stage but the last advance, and says where its values are.
  Tile reduce_stages(float* totals, const Drain& drain = {}) {
    Tile values = load(scratch());
    for (Index stage = 0; stage <= last_stage(); ++stage) {
      values = reduce(stage, values, scratch(), totals + stage * most_block_rows, drain);
      settle(stage, totals, count_);
    }
    return values;
  }

  void begin_piece(Index first) {
    first_ = first;
    count_ = smaller_of(piece_, length_ - first);
  }

  /// Says where the piece's first values are: in the input itself if the passes can read that, and otherwise in
  /// `buffer`.
  [[gnu::noinline]] Tile load(const Tile& buffer) {
    // A pass across would go down a plane in strides, before the hardware has found its pages. A copy reads it in
    // order.
    const bool strides = job_.across && job_.traffic == Traffic::streamed && patch_rows_ <= block_rows_ &&
                         4 * rows_ * count_ >= page_bytes;
    if (reads_in_place() && !strides) return piece_of(job_.outputs);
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
    if (stage == last_stage()) plan_prefetches(pass);
    (direct_ ? job_.direct->reduce : job_.passes->reduce)[stage](pass);
    return (stage != 0 && !direct_) || job_.across ? to : from;
  }

  /// Whether the pass that only reads prefetches the block's output, and the one that only writes the next block's
  /// input. Both directions are then busy all the time, as they are in a copy.
  [[nodiscard]] bool crosses() const {
    if (!direct_ || job_.keeping != Keeping::scratch || length_ > block_floats / 4 || job_.load_tensors == 0)
      return false;
    const bool has_short_far_rows = traffic_ != Traffic::cached && length_ < long_stored_row;
    return !streams() && (this_core().looks_ahead || (has_short_far_rows && this_core().crosses_short_rows));
  }

  /// The last stage is the busiest, so the next block arrives during it. So does this block's output, unless the loop
  /// that stores it looks ahead by itself.
  void plan_prefetches(Pass& pass) const {
    if (crosses()) {
      pass.next_to = piece_of(0);
      return;
    }
    const bool runs_straight = direct_ && last_stage() == 0;
    if (traffic_ == Traffic::cached || (runs_straight && !this_core().looks_ahead)) return;
    // After a whole pass over a row, its later pieces are near already.
    const bool has_read_row = job_.keeping == Keeping::output;
    if (has_read_row && length_ > longest_fetched()) return;
    const bool more_pieces = first_ + piece_ < length_ && !has_read_row;
    if (job_.load_tensors > 0 && (more_pieces || row_ + 2 * block_rows_ <= patch_rows_)) {
      const auto next_of = [&](const Tile& input) {
        return to_fetch(more_pieces ? input.from(row_, first_ + piece_)
                                    : input.from(row_ + block_rows_, has_read_row ? first_ : 0));
      };
      const Tile* inputs = &operands_[job_.outputs];
      pass.next_from = next_of(inputs[0]);
      // A streamed output leaves its turn to a second input, such as a mask. A norm's stage is too short for two.
      if (streams() && !direct_ && job_.load_tensors > 1 && inputs[1].row_step != 0 && inputs[1].column_step != 0)
        pass.next_to = next_of(inputs[1]);
    }
    const bool stores_soon = job_.store != nullptr && traffic_ == Traffic::distant && job_.keeping == Keeping::scratch;
    if (stores_soon && (job_.across || job_.finish != nullptr))
      pass.next_to = to_fetch(operands_[0].from(row_, first_));
  }

  [[nodiscard]] Index longest_fetched() const {
    return streams() || job_.is_remote ? this_core().longest_fetched_far_row : this_core().longest_fetched_row;
  }

  /// A block that is transposed on its way takes as much memory as in the scratch, and is prefetched in that order.
  [[nodiscard]] Tile to_fetch(const Tile& block) const {
    const Tile tile = oriented(block);
    return magnitude(tile.column_step) > magnitude(tile.row_step) && tile.row_step != 0 ? Tile{tile.at, 4 * pitch_, 4}
                                                                                        : tile;
  }

  [[gnu::noinline]] void settle(Index stage, const float* totals, Index length) {
    job_.passes->settle[stage](settled(stage), totals + stage * most_block_rows, rows_, length, job_.scalars);
  }

  [[gnu::noinline]] void finish(const Tile& values) {
    if (job_.store == nullptr) return;
    if (direct_) return job_.direct->store(make_store_pass(values));
    const Tile output = piece_of(0);
    if (job_.finish != nullptr && output.column_step == 4 && (!job_.across || rows_ <= short_line)) {
      Pass pass = make_pass(values, output, settled(last_stage()));
      pass.streaming = streams();
      return job_.finish(pass);
    }
    tiles_[0] = output;
    tiles_[1] = values;
    tiles_[2] = oriented(Tile::of(settled(last_stage()), 0).transposed());
    put_pieces(3, job_.first_store_tensor(), job_.store_tensors);
    map(*job_.store, job_.across && !streams() ? Traffic::cached : traffic_);
  }

  [[nodiscard]] Pass make_pass(const Tile& from, const Tile& to, const float* before) const {
    return job_.pass(from, to, rows_, count_, before);
  }

  [[nodiscard]] StorePass make_store_pass(const Tile& values) {
    put_pieces(0, 0, 1);
    tiles_[1] = values;
    put_pieces(2, job_.first_store_tensor(), job_.store_tensors);
    const bool fetches = crosses() && row_ + 2 * block_rows_ <= patch_rows_;
    return {.formula = job_.formula,
            .formula_scalars = job_.formula_scalars,
            .scalars = job_.scalars,
            .tiles = tiles_.data(),
            .next = fetches ? operands_[job_.outputs].from(row_ + block_rows_, 0) : Tile{},
            .settled = {{settled(0), settled(1)}},
            .rows = rows_,
            .length = count_,
            .traffic = crosses() ? Traffic::cached : traffic_};
  }

  void map(const Mapper& mapper, Traffic traffic) const {
    map_block(mapper, tiles_.data(), tile_rows(), tile_columns(), traffic);
  }

  [[nodiscard]] Index tile_rows() const { return job_.across ? count_ : rows_; }
  [[nodiscard]] Index tile_columns() const { return job_.across ? rows_ : count_; }
  [[nodiscard]] Tile oriented(const Tile& tile) const { return job_.across ? tile.transposed() : tile; }
  [[nodiscard, gnu::noinline]] Tile piece_of(Index operand) const {
    return oriented(operands_[operand].from(row_, first_));
  }
  /// As `Tiling::put_tiles`, into `tiles_` from `at` on.
  void put_pieces(Index at, Index first, Index count) {
    for (Index i = 0; i < count; ++i) ::new (&tiles_[at + i]) Tile(piece_of(first + i));
  }
  [[nodiscard]] bool reads_in_place() const {
    return job_.load == nullptr && oriented(operands_[job_.outputs]).column_step == 4;
  }
  [[nodiscard]] bool streams() const { return traffic_ == Traffic::streamed; }
  [[nodiscard]] Index last_stage() const { return job_.passes->stage_count - 1; }
  Tile scratch() { return Tile::of(scratch_.data() + scratch_start_, pitch_); }
  float* settled(Index stage) { return settled_.data() + stage * most_block_rows; }
  float* level(Index depth) { return levels_.data() + depth * level_floats; }

  const RowsJob& job_;
  Index length_;
  Traffic traffic_;  // Between the two sizes, or g++ would fetch them by one load, which waits for both their stores.
  Index patch_rows_;
  bool direct_;  // Whether the job's `direct` passes take these operands.
  Index piece_;
  Index block_rows_;
  Index pitch_;
  Index scratch_start_ = 0;
  Index row_ = 0;    // The block's first row,
  Index rows_ = 0;   // and how many it has.
  Index first_ = 0;  // The piece's first element,
  Index count_ = 0;  // and how many it has.
  Array<Tile, 2 * Mapper::max_tiles> operands_;
  Array<Tile, Mapper::max_tiles> tiles_;
  alignas(cache_line) Array<float, level_floats> settled_;
  alignas(cache_line) Array<float, block_floats + page_bytes / 8> scratch_;
  alignas(cache_line) Array<float, levels * level_floats> levels_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

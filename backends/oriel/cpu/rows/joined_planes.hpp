// Takes many small planes, such as the windows of a pooling or the classes of pixels, through the passes together.
#pragma once

#include "oriel/cpu/rows/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A *plane* is a few rows that lie side by side, which are its *columns*, or one short row of adjacent elements. A
/// block joins the same line of many planes, so that its vectors are full and its calls few. It gives the bits of the
/// passes across any other block.
class JoinedPlanes {
 public:
  [[gnu::noinline]] static constexpr bool suits(const RowsProblem& problem) {
    if (problem.length() > most_block_lines) return false;
    const Space& space = problem.space;
    const Index first_weight = space.operand_count - problem.store_tensors;
    const Index depth = is_adjacent(space, first_weight, 0) ? 1 : 2;  // Of the axis along the planes.
    if (depth == 2 && (space.rank < 3 || !is_adjacent(space, first_weight, 1))) return false;
    // Each tensor of a formula on store must have one value for a line.
    for (Index i = first_weight; i < space.operand_count; ++i) {
      if (space.inner_stride(i, 1) != 0 || space.inner_stride(i, depth) != 0) return false;
    }
    const Index planes = space.inner_extent(depth);
    const Index columns = depth == 1 ? 1 : space.inner_extent(1);
    const bool has_longer_axis = Tiling::whole_row_axis(space) < space.rank - 1 - depth;
    if (planes < 4 || planes * columns < (has_longer_axis ? 128 : 32)) return false;
    // A formula would have to close the gaps between short rows before they are transposed.
    if (depth == 1) return first_weight > problem.outputs && space.inner_stride(problem.outputs, 1) == problem.length();
    // Lines of two elements are too short to copy one by one.
    for (Index i = 0; columns == 2 && i < first_weight; ++i) {
      if (space.inner_stride(i) != 0 && space.inner_stride(i) != 2 * space.inner_stride(i, 1)) return false;
    }
    return columns <= Floats::lanes / 2 || columns * problem.length() <= largest_wide_plane(space);
  }

  [[gnu::noinline]] static void run(const RowsJob& job, const Space& space, const Address* addresses,
                                    Workers* workers) {
    Space first_lines = space;
    if (is_adjacent(space, job.first_store_tensor(), 0)) {
      first_lines.extents[space.rank - 1] = 1;
    } else {
      --first_lines.rank;
    }
    const Tiling tiling(first_lines, addresses, first_lines.rank - 2);
    tiling.visit(workers, job.work_in(space), /*whole_rows=*/true,
                 [&](const Patch& patch) { JoinedPlanes(job, space, tiling, patch).run_blocks(); });
  }

 private:
  static constexpr Index most_rows = 1024;

  /// The floats of a usual block. Filling up a line to whole planes and whole vectors adds at most the widest vector.
  static constexpr Index usual_floats = 4096;
  static constexpr Index widest_lanes = 16;
  static constexpr Index most_floats = usual_floats + most_block_lines * widest_lanes;
  static_assert(most_block_lines * across_group <= usual_floats && Floats::lanes <= widest_lanes);

  /// The steps of a block, before each of which it prefetches a share of the next block.
  static constexpr Index steps = 6;

  /// The planes of a block. Each row of `first` is the first line of one.
  struct Planes {
    Tile first;
    Index line_step;

    [[nodiscard]] Tile line(Index at) const { return {first.at + at * line_step, first.row_step, first.column_step}; }
    [[nodiscard]] Tile plane(Index at) const { return {first.from(at, 0).at, line_step, first.column_step}; }

    /// Whether each row of `first` runs on through all lines of its plane.
    [[nodiscard]] bool runs_on(Index columns) const { return line_step == columns * first.column_step; }
  };

  /// In elements. A larger plane that fills the lanes is faster by itself. The limit is lower where joining would cost
  /// two copies in the cache.
  static constexpr Index largest_wide_plane(const Space& space) {
    return (space.inner_stride(0) != 0 && space.count() < distant_bytes / 4 ? 24 : 48) * Floats::lanes;
  }

  /// Whether each of the first operands has adjacent elements along an axis, or only one.
  static constexpr bool is_adjacent(const Space& space, Index operands, Index depth) {
    bool all = true;
    for (Index i = 0; all && i < operands; ++i)
      all = space.inner_stride(i, depth) == 0 || space.inner_stride(i, depth) == 1;
    return all;
  }

  JoinedPlanes(const RowsJob& job, const Space& space, const Tiling& tiling, const Patch& patch)
      : job_(job),
        space_(space),
        planes_(patch.rows),
        lines_(space.inner_extent()),
        columns_(patch.columns),
        is_far_(space.count() >=
                (this_core().looks_ahead && job.store != nullptr ? distant_bytes : streamed_bytes) / 4) {
    tiling.put_tiles(operands_.data(), 0, space.operand_count, patch);
    const auto has_gaps = [&](Index operand) { return !planes_of(operand).runs_on(columns_); };
    const bool copies_lines = (job.load == nullptr && has_gaps(job.outputs)) || (job.store != nullptr && has_gaps(0));
    turns_ = columns_ < (copies_lines ? 3 : Floats::lanes) && planes_ >= Floats::lanes / 2 &&
             lines_ * columns_ <= most_floats / Floats::lanes;
  }

  /// A block that is prefetched is smaller, since each share holds up the core until most of it has come.
  [[nodiscard]] Index planes_in_block() const {
    const Index fit = smaller_of(usual_floats / (is_far_ ? 2 : 1) / lines_, most_rows) / columns_;
    if (turns_ || fit > Floats::lanes) return larger_of(fit & -Floats::lanes, Floats::lanes);
    return larger_of(fit, divide_up(across_group, columns_));
  }

  void run_blocks() {
    const Index most = planes_in_block();
    for (first_ = 0; first_ < planes_; first_ += most) {
      count_ = smaller_of(most, planes_ - first_);
      rows_ = count_ * columns_;
      pitch_ = turns_ ? rows_ : round_up(rows_, Floats::lanes);
      if (reduces_in_place()) {
        reduce_in_place();
        continue;
      }
      fetch(0);
      const Planes values = load();
      fetch(1);
      copy(copy_tile<4>, joined(values_.data(), 4), values);
      fetch(2);
      reduce(0);
      fetch(3);
      if (last_stage() > 0) reduce(1);
      fetch(4);
      if (job_.store != nullptr) finish();
      fetch(5);
      if (job_.store != nullptr) copy(job_.store->mover(0).copy, planes_of(0), results());
      if (job_.store_rows != nullptr) store_totals();
    }
  }

  /// Lines that fill a vector gain nothing by a copy, if they are read only once. Far ones may gain by its prefetches.
  [[nodiscard]] bool reduces_in_place() const {
    if (job_.reduce_planes == nullptr || columns_ < Floats::lanes || operands_[job_.outputs].column_step != 4)
      return false;
    return !is_far_ || columns_ <= this_core().widest_far_plane;
  }

  void reduce_in_place() {
    const Planes input = planes_of(job_.outputs);
    Pass pass = job_.pass(input.plane(0), {}, columns_, lines_, nullptr);
    pass.totals = settled(0);
    job_.reduce_planes(pass, count_, input.first.row_step);
    job_.passes->settle[0](pass.totals, pass.totals, rows_, lines_, job_.scalars);
    store_totals();
  }

  /// Leaves out any operand whose planes lie far apart, or in reverse.
  [[gnu::noinline]] void fetch(Index step) const {
    for (Index i = 0; is_far_ && i < job_.first_store_tensor(); ++i) {
      const Tile& tile = operands_[i];
      if (tile.row_step > 2 * lines_ * columns_ * Index{sizeof(float)}) continue;
      const Index share = divide_up(count_ * tile.row_step, steps * cache_line) * cache_line;
      for (Index at = step * share; at < (step + 1) * share; at += cache_line)
        prefetch<1>(tile.at, (first_ + count_) * tile.row_step + at);
    }
  }

  /// Says where the block's first values are. A formula leaves them in the order of memory.
  Planes load() {
    const Index input = job_.outputs;
    if (job_.load == nullptr) return planes_of(input);
    const Planes staged{Tile::of(stage_.data(), lines_ * columns_), 4 * columns_};
    bool run_on = true;
    for (Index i = 0; i < job_.load_tensors; ++i) run_on = run_on && planes_of(input + i).runs_on(columns_);
    const Cut cut = cut_for(run_on);
    Array<Tile, Mapper::max_tiles> tiles;
    for (Index at = 0; at < cut.tiles; ++at) {
      tiles[0] = cut.tile(staged, at);
      for (Index i = 0; i < job_.load_tensors; ++i) tiles[1 + i] = cut.tile(planes_of(input + i), at);
      map_block(*job_.load, tiles.data(), cut.rows, cut.columns, Traffic::cached);
    }
    return staged;
  }

  void reduce(Index stage) {
    Pass pass = job_.pass(values(), values(), rows_, lines_, settled(0));
    pass.totals = settled(stage);
    pass.padded = !turns_;
    (job_.direct != nullptr ? job_.direct->reduce : job_.passes->reduce)[stage](pass);
    job_.passes->settle[stage](pass.totals, pass.totals, rows_, lines_, job_.scalars);
  }

  /// Computes the `results`.
  void finish() {
    const Index size = job_.store->mover(0).size;
    Array<Tile, Mapper::max_tiles> tiles;
    tiles[0] = {results().first.at, pitch_ * size, size};
    tiles[1] = values();
    tiles[2] = Tile::of(settled(last_stage()), 0);
    for (Index i = 0; i < job_.store_tensors; ++i)
      tiles[(job_.direct != nullptr ? 2 : 3) + i] = weights(job_.first_store_tensor() + i);
    if (job_.direct == nullptr) return map_block(*job_.store, tiles.data(), lines_, rows_, Traffic::cached);
    job_.direct->store(job_.store_pass(tiles.data(), settled(0), settled(1), lines_, rows_, Traffic::cached));
  }

  void store_totals() {
    const Tile to = operands_[job_.outputs - 1].from(first_, 0);
    float* totals = settled(last_stage());
    if (columns_ == 1) return job_.store_rows(to.transposed(), job_.rows_type, totals, rows_);
    if (turns_) {
      copy_tile<4>(Tile::of(stage_.data(), columns_), joined(totals, 4).first, count_, columns_);
      totals = stage_.data();
    }
    const Index together = to.runs_on(columns_) ? count_ : 1;
    // Backwards, since narrowing a plane's totals may overwrite those that follow.
    for (Index plane = count_ - together; plane >= 0; plane -= together)
      job_.store_rows(to.from(plane, 0), job_.rows_type, totals + plane * columns_, together * columns_);
  }

  /// A block as the fewest tiles.
  struct Cut {
    Index tiles;
    Index rows;
    Index columns;
    bool by_planes;

    [[nodiscard]] Tile tile(const Planes& planes, Index at) const {
      return by_planes ? planes.plane(at) : planes.line(at);
    }
  };

  [[nodiscard]] Cut cut_for(bool lines_run_on) const {
    if (lines_run_on) return {1, count_, lines_ * columns_, false};
    return lines_ <= count_ ? Cut{lines_, count_, columns_, false} : Cut{count_, lines_, columns_, true};
  }

  [[gnu::noinline]] void copy(decltype(ElementMover::copy) copy_one, const Planes& to, const Planes& from) const {
    const Cut cut = cut_for(to.runs_on(columns_) && from.runs_on(columns_));
    for (Index at = 0; at < cut.tiles; ++at) copy_one(cut.tile(to, at), cut.tile(from, at), cut.rows, cut.columns);
  }

  [[nodiscard, gnu::noinline]] Planes planes_of(Index operand) const {
    return {operands_[operand].from(first_, 0), space_.inner_stride(operand) * size_of(space_.operands[operand].type)};
  }

  [[nodiscard]] Tile weights(Index operand) const { return {operands_[operand].at, planes_of(operand).line_step, 0}; }

  /// The block in a buffer, with elements of `size` bytes.
  [[nodiscard]] Planes joined(float* buffer, Index size) const {
    std::byte* at = Tile::of(buffer, 0).at;
    return {turns_ ? Tile{at, size, count_ * size} : Tile{at, columns_ * size, size}, pitch_ * size};
  }

  [[nodiscard]] Index last_stage() const { return job_.passes->stage_count - 1; }
  Tile values() { return Tile::of(values_.data(), pitch_); }
  Planes results() { return joined(stage_.data(), job_.store->mover(0).size); }
  float* settled(Index stage) { return settled_.data() + stage * most_rows; }

  const RowsJob& job_;
  const Space& space_;
  Index planes_;
  Index lines_;
  Index columns_;
  bool is_far_;
  /// Whether the planes of a block are the lanes of a vector. All their lines then take one transposition, where
  /// otherwise each would take a short copy.
  bool turns_;
  Index first_ = 0;  // The block's first plane,
  Index count_ = 0;  // how many it has,
  Index rows_ = 0;   // and their columns together.
  Index pitch_ = 0;
  Array<Tile, 2 * Mapper::max_tiles> operands_;
  alignas(cache_line) Array<float, 2 * most_rows + Floats::lanes> settled_;
  alignas(cache_line) Array<float, most_floats> values_;
  alignas(cache_line) Array<float, most_floats> stage_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// A batch of matrix products, shared out among threads.
#pragma once

#include "oriel/cpu/gemm/blocks.hpp"
#include "oriel/cpu/gemm/deep.hpp"
#include "oriel/cpu/gemm/panel_walk.hpp"
#include "oriel/cpu/gemm/plain.hpp"
#include "oriel/cpu/gemm/shallow.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The work of a problem, in the units of `work_per_thread`. Reading B costs as much as a few more rows.
constexpr Index gemm_work(Index batches, Index rows, Index columns, Index depth) {
  const double work = static_cast<double>(batches) * static_cast<double>(rows + few_rows) *
                      static_cast<double>(columns + Floats::lanes) * static_cast<double>(depth + 4) /
                      (1.25 * Floats::lanes);
  return work < 1e18 ? static_cast<Index>(work) : Index{1} << 60;
}

class GemmBatch {
 public:
  GemmBatch(const GemmJob& job, const GemmProblem& problem, const Address* addresses)
      : job_(job),
        problem_(problem),
        addresses_(addresses),
        batch_rank_(problem.space.rank - 2),
        row_axis_(batch_rank_) {
    rows_ = problem.rows();
    columns_ = problem.columns();
    if (batch_continues_rows(problem.space)) {
      --batch_rank_;
      if (rows_ == 1) row_axis_ = batch_rank_;
      rows_ *= problem.space.extents[batch_rank_];
    }
    if (job.method.transposed) std::swap(rows_, columns_);
    for (Index axis = 0; axis < batch_rank_; ++axis) batches_ *= problem.space.extents[axis];
  }

  void run(Workers* workers) const {
    const Index work = workers == nullptr ? 0 : gemm_work(batches_, rows_, columns_, job_.depth);
    const Index threads = threads_for(workers, work);
    if (threads == 1) return run_box({0, batches_, 0, rows_, 0, columns_});
    const Index wanted = tasks_for(*workers, threads, work, /*least=*/512);
    const Index groups = batches_ >= 4 * wanted ? wanted : common_divisor(batches_, wanted);
    const Grid grid = best_grid(wanted / groups);
    run_tasks(workers, groups * grid.down * grid.across, work, [&](Index task) {
      const Index across = task % grid.across;
      const Index down = task / grid.across % grid.down;
      const Index group = task / grid.across / grid.down;
      run_box({boundary(batches_, 1, group, groups), boundary(batches_, 1, group + 1, groups),
               boundary(rows_, geometry.rows, down, grid.down), boundary(rows_, geometry.rows, down + 1, grid.down),
               boundary(columns_, panel_width, across, grid.across),
               boundary(columns_, panel_width, across + 1, grid.across)});
    });
  }

 private:
  struct Box {
    Index first_batch;
    Index end_batch;
    Index top;
    Index bottom;
    Index left;
    Index right;
  };

  struct Grid {
    Index down;
    Index across;
  };

  /// The cut of one product into at most `parts` whose largest takes the least time. Each part fetches its own columns
  /// of B and rows of A.
  [[nodiscard]] Grid best_grid(Index parts) const {
    const Index strips = divide_up(rows_, geometry.rows);
    const Index panels = divide_up(columns_, panel_width);
    // Where a cut crosses the output's cache lines, two cores hand each of those to and fro. That is worth so many
    // sums.
    const Index contested = 160 * Floats::lanes / (job_.depth + 1);
    const bool turned = job_.method.transposed;
    Grid best{1, 1};
    Index least = 0;
    for (Index down = 1; down <= smaller_of(parts, strips); ++down) {
      const Index across = smaller_of(parts / down, panels);
      const Index height = divide_up(strips, down) * geometry.rows + (turned && down > 1 ? contested : 0);
      const Index width = divide_up(panels, across) * panel_width + (!turned && across > 1 ? contested : 0);
      const Index cost = (height + 2 * Floats::lanes) * (width + Floats::lanes);
      if (down > 1 && cost >= least) continue;
      best = {down, across};
      least = cost;
    }
    return best;
  }

  /// An operand of the product at `index`, with rows and columns as the problem has them.
  [[nodiscard]] Tile matrix(Index operand, const PerAxis& index) const {
    const Access& access = problem_.space.operands[operand];
    const Index size = size_of(access.type);
    Index first = access.origin;
    for (Index axis = 0; axis < batch_rank_; ++axis) first += index[axis] * access.strides[axis];
    return {addresses_[operand].host() + first * size, access.strides[row_axis_] * size,
            problem_.space.inner_stride(operand) * size};
  }

  [[nodiscard]] Tile oriented(const Tile& tile) const { return job_.method.transposed ? tile.transposed() : tile; }

  Tile& epilogue_tile(Product& product, Index operand) const {
    return product.tiles[operand + job_.epilogue.tile_count - problem_.space.operand_count];
  }

  void locate(Product& product, const Box& box, const PerAxis& index) const {
    product.tiles[0] = oriented(matrix(GemmProblem::output, index)).from(box.top, box.left);
    for (Index i = GemmProblem::first_epilogue_tensor; i < problem_.space.operand_count; ++i) {
      epilogue_tile(product, i) = oriented(matrix(i, index)).from(box.top, box.left);
    }
    if (job_.depth == 0) return;
    Tile a = matrix(GemmProblem::a, index);
    Tile b = matrix(GemmProblem::b, index);
    a.column_step = problem_.a_depth_stride * size_of(problem_.space.operands[GemmProblem::a].type);
    b.row_step = problem_.b_depth_stride * size_of(problem_.space.operands[GemmProblem::b].type);
    product.a = (job_.method.transposed ? b.transposed() : a).from(box.top, 0);
    product.b = (job_.method.transposed ? a.transposed() : b).from(0, box.left);
  }

  /// Moves `product` on by one along a batch axis.
  void step(Product& product, Index axis) const {
    const auto bytes = [&](Index operand) {
      const Access& access = problem_.space.operands[operand];
      return access.strides[axis] * size_of(access.type);
    };
    product.tiles[0].at += bytes(GemmProblem::output);
    for (Index i = GemmProblem::first_epilogue_tensor; i < problem_.space.operand_count; ++i)
      epilogue_tile(product, i).at += bytes(i);
    if (job_.depth == 0) return;
    (job_.method.transposed ? product.b : product.a).at += bytes(GemmProblem::a);
    (job_.method.transposed ? product.a : product.b).at += bytes(GemmProblem::b);
  }

  /// Calls `visit()` with `product` at each batch of the box in turn. It starts at `index`.
  template <class Visit>
  void visit_batches(Product& product, const Box& box, PerAxis& index, const Visit& visit) const {
    for (Index batch = box.first_batch;;) {
      visit();
      if (++batch == box.end_batch) return;
      Index axis = batch_rank_ - 1;
      for (; ++index[axis] == problem_.space.extents[axis]; --axis) index[axis] = 0;
      axis == batch_rank_ - 1 ? step(product, axis) : locate(product, box, index);
    }
  }

  [[nodiscard]] Index spare_columns_of(const Box& box) const {
    return job_.method.has_float_tiles ? spare_columns(box.bottom - box.top, job_.depth, box.right - box.left) : 0;
  }

  void run_box(Box box) const {
    // A window that turns a batch into rows may give a turned product more columns than `PlainNarrow` takes.
    while (job_.method.is_narrow && box.right - box.left > most_narrow_columns) {
      Box first = box;
      first.right = box.left += most_narrow_columns;
      multiply_box(first);
    }
    // Spare columns that `BlockedProduct` would pad take a pass of their own over A, if that stays in a cache.
    const Index columns = box.right - box.left;
    const Index spare = job_.method.goes_plain(columns) ? 0 : spare_columns_of(box);
    const bool reads_along_k = (job_.method.transposed ? problem_.b_depth_stride : problem_.a_depth_stride) == 1;
    if (spare != 0 && spare != columns && reads_along_k && box.end_batch - box.first_batch == 1 &&
        box.bottom - box.top <= heap_room.b / job_.depth) {
      Box last = box;
      last.left = box.right -= spare;
      multiply_box(last);
    }
    multiply_box(box);
  }

  [[gnu::noinline]] void multiply_box(const Box& box) const {
    PerAxis index{};
    for (Index axis = batch_rank_ - 1, rest = box.first_batch; rest != 0; rest /= problem_.space.extents[axis--]) {
      index[axis] = rest % problem_.space.extents[axis];
    }
    Product product;
    product.rows = box.bottom - box.top;
    product.columns = box.right - box.left;
    locate(product, box, index);
    if (job_.depth == 0) {
      float zero = 0.0F;
      if (job_.epilogue.reads_product) product.tiles[1] = {Tile::of(&zero, 0).at, 0, 0};
      return visit_batches(product, box, index,
                           [&] { job_.epilogue.mapper(product.tiles.data(), product.rows, product.columns); });
    }
    if (job_.method.variant == GemmVariant::packed) {
      const Access& b = problem_.space.operands[GemmProblem::b];
      product.first_packed_column =
          b.origin % job_.packed_columns + box.left * problem_.space.inner_stride(GemmProblem::b);
    }
    alignas(cache_line) Array<float, stack_room.total()> stack;
    const auto run_way = [&](auto& way) { visit_batches(product, box, index, [&] { way.run(); }); };
    if (ShallowProduct::takes(job_, product)) {
      const ShallowProduct shallow(job_, product, stack.data());
      return run_way(shallow);
    }
    if (((job_.method.goes_plain(product.columns) && !needs_far_dots(job_, product)) ||
         spare_columns_of(box) == product.columns) &&
        take_plain_way(job_.method, run_way, *job_.b_type, product, job_.depth, job_.epilogue.factor(),
                       job_.epilogue.rest(), stack.data())) {
      return;
    }
    if (DeepProduct::takes(job_, product)) {
      const DeepProduct deep(job_, product, stack.data());
      return run_way(deep);
    }
    if (PanelWalk::takes(job_, product)) {
      if (const Scratch scratch; scratch.floats() != nullptr) {
        const PanelWalk walk(job_, product, scratch.floats());
        return run_way(walk);
      }
    }
    const auto run_all = [&](BlockedProduct& blocks, float* memory, const Room& room) {
      blocks.use(memory, room);
      visit_batches(product, box, index, [&] { blocks.run(); });
    };
    BlockedProduct blocks(job_, product, heap_room);
    if (blocks.fits_stack()) return run_all(blocks, stack.data(), stack_room);
    const Scratch scratch;
    if (scratch.floats() != nullptr) return run_all(blocks, scratch.floats(), heap_room);
    BlockedProduct smaller_blocks(job_, product, stack_room);
    run_all(smaller_blocks, stack.data(), stack_room);
  }

  const GemmJob& job_;
  const GemmProblem& problem_;
  const Address* addresses_;
  Index batch_rank_;
  Index row_axis_;
  Index batches_ = 1;
  Index rows_;
  Index columns_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

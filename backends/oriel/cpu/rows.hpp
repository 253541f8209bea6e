// The rows pattern on the CPU.
#pragma once

#include "oriel/cpu/device.hpp"
#include "oriel/cpu/rows/blocks.hpp"
#include "oriel/cpu/rows/column_strips.hpp"
#include "oriel/cpu/rows/few_rows.hpp"
#include "oriel/cpu/rows/joined_planes.hpp"
#include "oriel/cpu/rows/short_columns.hpp"
#include "oriel/cpu/rows/split_reduction.hpp"
#include "oriel/cpu/rows/tiny.hpp"
#include "oriel/cpu/rows/totals.hpp"
#include "oriel/cpu/scratch.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class RowsVariant { bundled, across, across_long, tiny, along, along_in_output, along_long };

/// Whether an element lies nearer to the next row than to the next element of its own.
constexpr bool lie_side_by_side(const Space& space) {
  for (Index i = 0; i < space.operand_count; ++i) {
    const Index along = magnitude(space.inner_stride(i));
    if (along != 0) return space.inner_extent(1) > 1 && along > magnitude(space.inner_stride(i, 1));
  }
  return false;
}

/// The longest rows for which transposing costs less than folding each one's lanes. An output of floats must be
/// transposed back, which in main memory no longer overlaps with the arithmetic.
constexpr Index longest_transposed(const Space& space) {
  if (space.inner_stride(0) == 0 || space.operands[0].type != ElementType::float32) return Mapper::thin_side;
  return space.count() < streamed_bytes / 4 ? 21 : 15;
}

/// Whether a vector should hold one element of each of several rows: where rows are short and many, or lie side by
/// side.
[[gnu::noinline]] constexpr bool goes_across(const RowsProblem& problem) {
  const Index neighbours = problem.space.extents[Tiling::whole_row_axis(problem.space)];
  const bool has_neighbours = neighbours >= Floats::lanes / 2;
  if (lie_side_by_side(problem.space)) return has_neighbours || JoinedPlanes::suits(problem);
  return has_neighbours && problem.length() <= (neighbours < 2 * across_group ? 4 : longest_transposed(problem.space));
}

/// Whether so many rows would leave few lanes idle.
constexpr bool fill_lanes(Index rows) {
  return rows >= across_group || (rows >= Floats::lanes && 4 * rows >= 3 * round_up(rows, Floats::lanes));
}

inline constexpr SelectionTable rows_table{
    // Too few rows to fill the lanes. A plain reduction, whose output has no stride along them, goes across sooner.
    rule(RowsVariant::bundled, "bundled",
         [](const RowsProblem& problem) {
           const Space& space = problem.space;
           return problem.length() > most_block_lines && !fill_lanes(space.inner_extent(1)) &&
                  (space.inner_stride(0) != 0 || !goes_across(problem)) && lie_side_by_side(space);
         }),
    rule(RowsVariant::across, "across",
         [](const RowsProblem& problem) { return goes_across(problem) && problem.length() <= most_block_lines; }),
    rule(RowsVariant::across_long, "across_long", [](const RowsProblem& problem) { return goes_across(problem); }),
    rule(RowsVariant::tiny, "tiny",
         [](const RowsProblem& problem) {
           const Space& space = problem.space;
           return problem.length() <= tiny_row && space.rank == 2 && space.extents[0] < Floats::lanes / 2 &&
                  space.inner_stride(0) == 1 && space.inner_stride(space.operand_count - 1) == 1;
         }),
    rule(RowsVariant::along, "along", [](const RowsProblem& problem) { return problem.length() <= block_floats; }),
    // Three passes beat computing everything twice for as long as the row stays in some cache.
    rule(RowsVariant::along_in_output, "along_in_output",
         [](const RowsProblem& problem) {
           return problem.length() <= (Index{1} << 20) && problem.space.operands[0].type == ElementType::float32 &&
                  problem.space.inner_stride(0) == 1;
         }),
    rule(RowsVariant::along_long, "along_long", otherwise),
};

/// Narrows `values` in place, which has room for a whole vector, and copies them to a row output.
template <class T>
void store_row_values(const Tile& to, float* values, Index count) {
  const Tile narrowed{Tile::of(values, 0).at, 0, sizeof(T)};
  for (Index at = 0; sizeof(T) < 4 && at < count; at += Floats::lanes)
    store(narrowed.row<T>(0) + at, load(values + at));
  if (to.column_step == narrowed.column_step) return copy_rows(to, narrowed, 1, count * narrowed.column_step);
  for (Index at = 0; at < count; ++at) std::memcpy(to.from(0, at).at, narrowed.from(0, at).at, sizeof(T));
}

inline void store_rows(const Tile& to, ElementType type, float* values, Index count) {
  if (type == ElementType::float32) store_row_values<float>(to, values, count);
  if (type == ElementType::float16) store_row_values<half>(to, values, count);
  if (type == ElementType::bfloat16) store_row_values<bfloat16>(to, values, count);
}

class RowsPlan {
 public:
  static constexpr auto variants = rows_table.variants();
  static constexpr Variant select(const RowsProblem& problem) { return rows_table(problem); }

  template <RowProgram P, Formula F, Formula E>
  RowsPlan(const Cpu& device, const RowsProblem& problem, P /*program*/, const F& /*load*/, const E& /*store*/)
      : workers_(workers_of(device)),
        variant_(select(problem)),
        long_block_rows_(long_block_rows(problem, variant_.id)),
        has_dense_lines_(is_across(variant_.id) && has_dense_lines(problem.space, E::tensor_count)),
        waits_on_heap_(can_wait<P, E> && variant_.id == static_cast<Index>(RowsVariant::along_long) &&
                       problem.length() <= Scratch::capacity) {
    if constexpr (can_wait<P, E>) {
      if (waits_on_heap_) Scratch::reserve(device.threads());
    }
  }

  [[nodiscard]] Variant variant() const { return variant_; }

  template <class Out, Index Only, RowProgram P, Formula F, Formula E>
  void run(const RowsProblem& part, P /*program*/, const F& load, const E& store, const Bindings& bindings) const {
    constexpr bool plain = is_plain_load<F> && is_plain_store<Out, P, E> && !P::writes_rows;
    if constexpr (plain && (Only == any_variant || Only == tiny)) {
      if (variant_.id == tiny) {
        const Access* operands = part.space.operands;
        // A look-up of the element's size would come before the first load, and so add to the latency.
        const auto floats = [&](Index i) {
          return Tile{bindings.addresses[i].host(), 4, 0}.row<float>(operands[i].origin);
        };
        return TinyRows<P>::run(floats(1), operands[1].strides[0], floats(0), operands[0].strides[0],
                                part.space.extents[0], part.length(), bindings.scalars);
      }
    }
    if constexpr (plain && P::stage_count == 2 && (Only == any_variant || Only == across)) {
      if (variant_.id == across && ShortColumns<P>::suits(part.space) &&
          (ShortColumns<P>::has_large_planes(part.space) || !JoinedPlanes::suits(part)))
        return ShortColumns<P>::run(part.space, bindings.addresses, bindings.scalars, workers_.get());
    }
    if constexpr (!plain || Only != tiny) run_blocks<Out, Only, P>(part, load, store, bindings);
  }

 private:
  static constexpr Index tiny = static_cast<Index>(RowsVariant::tiny);
  static constexpr Index across = static_cast<Index>(RowsVariant::across);

  template <class F>
  static constexpr bool is_plain_load = std::same_as<F, TensorLeaf<float>>;

  template <class Out, class P, class E>
  static constexpr bool is_plain_store = P::writes_elements&& std::same_as<E, ProductLeaf>&& std::same_as<Out, float>;

  /// Whether a long row gains by keeping its values between passes. A norm's cost less to compute again.
  template <class P, class E>
  static constexpr bool can_wait = P::writes_elements&& P::stage_count == 2 && std::same_as<E, ProductLeaf>;

  template <class Out, Index Only, class P, class F, class E>
  [[gnu::noinline]] void run_blocks(const RowsProblem& part, const F& load, const E& store,
                                    const Bindings& bindings) const {
    constexpr bool may_join = Only == any_variant || Only == across;
    const bool joins = may_join && variant_.id == across && JoinedPlanes::suits(part);
    const bool has_strips = is_across(variant_.id) && !joins && suits_strips<Out, P, F, E>(part);
    RowsJob job{.passes = &row_passes<P, is_across(Only)>,
                .scalars = bindings.scalars + F::scalar_count + E::scalar_count,
                .outputs = part.outputs,
                .load_tensors = F::tensor_count,
                .store_tensors = E::tensor_count,
                .long_block_rows = long_block_rows_,
                .across = is_across(variant_.id),
                // The output can hold the values only if nothing is read once they are there, and that saves work only
                // with two stages.
                .keeping = keeping(has_strips, is_plain_store<Out, P, E> && P::stage_count == 2)};
    if constexpr (Only == any_variant) {
      if (job.across) job.passes = &row_passes<P, true>;
    }
    if constexpr (is_plain_store<Out, P, E> && !is_across(Only)) {
      if (!job.across) job.finish = PassesAlong<P>::finish;
    }
    if constexpr (is_plain_store<Out, P, E> && P::stage_count == 2 && (Only == any_variant || is_across(Only))) {
      if (job.across) job.finish = PassesAcross<P>::finish;
    }
    if constexpr (P::writes_elements && E::tensor_count > 0) {
      if constexpr (!is_across(Only)) job.direct = job.across ? nullptr : &DirectStoreOf<P, Out, E>::along;
      if constexpr (Only == any_variant || is_across(Only)) {
        if (has_strips || joins) job.direct = &DirectStoreOf<P, Out, E>::across;
      }
      if constexpr (!is_across(Only) && F::tensor_count > 0 && F::tensor_count <= RowPipeline::most_inputs) {
        if (!job.across) job.pipeline = &PipelineOf<P, Out, F, E>::pipeline;
        job.load_formula = &load;
        job.load_scalars = bindings.scalars;
      }
      job.formula = &store;
      job.formula_scalars = bindings.scalars + F::scalar_count;
      if (!P::writes_rows && job.pipeline != nullptr && job.keeping == Keeping::scratch && FewRows::suits(part.space))
        return FewRows::run(job, part.space, bindings.addresses);
    }
    if constexpr (P::writes_rows) {
      job.store_rows = store_rows;
      job.rows_type = part.space.operands[job.outputs - 1].type;
    }
    [[maybe_unused]] Mapper loader;
    if constexpr (!is_plain_load<F>) job.load = &(loader = Mapper::of<float>(load, bindings.scalars));
    [[maybe_unused]] const FinishAndStore<P, E> last_step{store};
    [[maybe_unused]] Mapper storer;
    if constexpr (P::writes_elements)
      job.store = &(storer = Mapper::of<Out>(last_step, bindings.scalars + F::scalar_count));
    if constexpr (may_join) {
      if constexpr (OnlyReduces<P> && is_plain_load<F>) job.reduce_planes = PassesAcross<P>::reduce_planes;
      if (joins) return JoinedPlanes::run(job, part.space, bindings.addresses, workers_.get());
    }
    constexpr bool reduces = OnlyReduces<P>;
    if constexpr (reduces) job.reduce_in_order = add_lines_in_order<P>;
    if constexpr (Only == any_variant || is_across(Only)) {
      if (has_strips) return run_job<reduces>(run_patch<ColumnStrips>, job, part.space, bindings.addresses);
    }
    if constexpr (reduces) {
      if (job.keeping == Keeping::scratch && (!is_plain_load<F> || part.space.inner_stride(1) == 1))
        return run_job<reduces>(run_patch<RowTotals>, job, part.space, bindings.addresses);
    }
    if constexpr (can_wait<P, E>) {
      if (waits_on_heap_) return run_job<reduces>(run_patch_with_heap, job, part.space, bindings.addresses);
    }
    run_job<reduces>(run_patch<RowBlocks>, job, part.space, bindings.addresses);
  }

  static constexpr bool is_across(Index id) {
    return id == across || id == static_cast<Index>(RowsVariant::across_long);
  }

  static Index long_block_rows(const RowsProblem& problem, Index variant) {
    const Index neighbours = problem.space.inner_extent(1);
    if (is_across(variant)) return smaller_of(round_up(neighbours, across_group), most_block_rows);
    return variant == static_cast<Index>(RowsVariant::bundled) ? smaller_of(neighbours, Floats::lanes) : 1;
  }

  /// Whether no operand has gaps in its lines, and each of the last `weights` has one value for a line.
  [[gnu::noinline]] static bool has_dense_lines(const Space& space, Index weights) {
    bool dense = Tiling::whole_row_axis(space) == space.rank - 2;
    for (Index i = 0; dense && i < space.operand_count; ++i) {
      const Index stride = space.inner_stride(i, 1);
      dense = stride == 0 || (stride == 1 && i < space.operand_count - weights);
    }
    return dense;
  }

  /// For rows that go across. Up to `most_block_lines` both ways give the same bits, so a window may decide again.
  template <class Out, class P, class F, class E>
  [[nodiscard]] bool suits_strips(const RowsProblem& part) const {
    if constexpr (OnlyReduces<P>) return true;
    constexpr bool is_norm = E::tensor_count > 0;
    // Strips load a value for each stage and for the store, unless it waits in the output.
    if (!has_dense_lines_ || (P::stage_count == 2 && !is_norm && !is_plain_store<Out, P, E>)) return false;
    if (part.length() > most_block_lines) return true;
    if (is_norm) return is_plain_load<F>;
    // A block of shorter rows has long lines too.
    return P::stage_count == 2 && part.space.inner_extent(1) > short_line &&
           part.length() > block_floats / most_block_rows;
  }

  [[nodiscard]] Keeping keeping(bool has_strips, bool output_can_keep) const {
    if (has_strips) return output_can_keep ? Keeping::output : Keeping::merging;
    if (waits_on_heap_) return Keeping::heap;
    const auto variant = static_cast<RowsVariant>(variant_.id);
    if (variant == RowsVariant::across || variant == RowsVariant::tiny || variant == RowsVariant::along)
      return Keeping::scratch;
    return variant == RowsVariant::along_in_output && output_can_keep ? Keeping::output : Keeping::merging;
  }

  template <class Runner>
  static void run_patch(const RowsJob& job, const Tiling& tiling, const Patch& patch) {
    Runner(job, tiling, patch).run();
  }

  static void run_patch_with_heap(const RowsJob& job, const Tiling& tiling, const Patch& patch) {
    const Scratch scratch;
    RowsJob own = job;
    own.heap = scratch.floats();
    run_patch<RowBlocks>(own, tiling, patch);
  }

  template <bool Reduces>
  [[gnu::noinline]] void run_job(PatchRun* runner, RowsJob& job, const Space& space, const Address* addresses) const {
    job.elements = space.count();
    Traffic traffic = traffic_of(space, addresses, space.count() * size_of(space.operands[0].type), workers_.get(),
                                 /*hides=*/job.direct == nullptr);
    if (traffic == Traffic::streamed && job.keeping == Keeping::output && job.across) traffic = Traffic::distant;
    // A reduction alone is so light that prefetching would only slow it, wherever the hardware keeps up.
    const bool keeps_up = traffic == Traffic::distant || !this_core().looks_ahead;
    job.traffic = job.store == nullptr && keeps_up ? Traffic::cached : traffic;
    const Tiling tiling(space, addresses, Tiling::whole_row_axis(space));
    const Index work = workers_.get() != nullptr ? job.work_in(space) : 0;
    if (Reduces && job.keeping == Keeping::merging && work != 0) {
      const SplitReduction split(job, space, workers_.get(), work,
                                 job.across ? ColumnStrips::piece_lines : BlockPlan::piece_of_long_rows(job));
      if (split.gains(tiling)) return split.run(runner, tiling);
    }
    tiling.visit(workers_.get(), work, true, [&](const Patch& patch) { runner(job, tiling, patch); });
  }

  SharedWorkers workers_;
  Variant variant_;
  Index long_block_rows_;
  bool has_dense_lines_;
  bool waits_on_heap_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// One run of the rows pattern, with its program's type erased.
#pragma once

#include "oriel/cpu/mapper.hpp"
#include "oriel/cpu/rows/pipeline.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The floats of a block, which stay in the first-level cache from one pass to the next.
inline constexpr Index block_floats = 8192;
inline constexpr Index most_block_rows = 256;

/// Room for the slots of any pipeline, wherever in a page they start.
inline constexpr Index pipeline_floats = 2 * block_floats + page_bytes / 4;

/// The longest rows that go across in a block.
inline constexpr Index most_block_lines = 128;

/// How a block's values get from one pass to the next.
enum class Keeping : std::uint8_t {
  scratch,  ///< The rows fit in a block.
  output,   ///< They wait in the output, and each stage goes over all pieces of the row.
  heap,     ///< The same in a block of `Scratch`. If none is free they are computed again, which gives the same bits.
  merging   ///< They are dropped: pieces go through all stages alone, and are computed again once their totals are
            ///< merged.
};

/// Everything about one run of the rows pattern that its threads share.
struct RowsJob {
  const RowPasses* passes;
  const float* scalars;
  /// To `float`, or null if that only takes reading a tensor. Its tensors start at operand `outputs`.
  const Mapper* load = nullptr;
  /// A `FinishAndStore`, or null if the program writes no elements. The tensors that it stores with follow those of
  /// `load`.
  const Mapper* store = nullptr;
  void (*finish)(const Pass&) = nullptr;  ///< A shorter way to do the same into adjacent floats, if there is one.
  const DirectStore* direct = nullptr;    ///< The same, for a program that stores through a formula.
  const void* formula = nullptr;          ///< That formula.
  const float* formula_scalars = nullptr;
  const RowPipeline* pipeline = nullptr;  ///< All of a row's passes in one loop, where `direct` goes along.
  const void* load_formula = nullptr;
  const float* load_scalars = nullptr;
  void (*reduce_in_order)(const Pass&) = nullptr;  ///< `add_lines_in_order`, for a program that only reduces.
  void (*reduce_planes)(const Pass&, Index planes, Index step) = nullptr;  ///< For such a one too: see `PassesAcross`.
  void (*store_rows)(const Tile& to, ElementType type, float* values,
                     Index count) = nullptr;  ///< Null if it writes no rows.
  ElementType rows_type{};
  float* kept_totals = nullptr;  ///< If not null, they go here instead.
  float* heap = nullptr;         ///< For `Keeping::heap`: the thread's block, or null.
  Index outputs;
  Index load_tensors;
  Index store_tensors;
  /// The rows of a block, if they go in pieces. It sets the pieces' length, so it comes from the configured problem.
  Index long_block_rows;
  bool across;
  Keeping keeping;
  Traffic traffic = Traffic::cached;
  Index elements = 0;  ///< Of all its rows.

  /// Whether its values, as floats, come from main memory.
  [[nodiscard]] bool is_remote() const { return elements >= remote_bytes / 4; }

  [[nodiscard]] Index first_store_tensor() const { return outputs + load_tensors; }

  /// Whether each stage goes over all pieces of a long row before the next stage starts.
  [[nodiscard]] bool goes_by_stages() const { return keeping == Keeping::output || keeping == Keeping::heap; }

  /// One with no totals, streaming or prefetches yet.
  [[nodiscard]] Pass pass(const Tile& from, const Tile& to, Index rows, Index length, const float* settled) const {
    return {from, to, rows, length, scalars, settled, nullptr, false, false, {}, {}, {}, nullptr};
  }

  /// For `direct`, with no prefetches yet.
  [[nodiscard]] StorePass store_pass(const Tile* tiles, const float* first_settled, const float* second_settled,
                                     Index rows, Index length, Traffic stores) const {
    return {formula, formula_scalars, scalars, tiles, {}, {{first_settled, second_settled}}, rows, length, stores};
  }

  /// See `LoadPass`. The `room` has `pipeline_floats`, from the start of a cache line.
  void run_pipeline(const Tile* inputs, const Lead* leads, float* room, const StorePass& pass, Joints* joints) const {
    // Half a page from the output. See `shares_page_offset`.
    const Index start = (bytes_between(room, pass.tiles[0].at) + page_bytes / 2) & (page_bytes - cache_line);
    const Tile slots = Tile::of(room + start / 4, round_up(pass.length, Floats::lanes));
    // A partial load takes a hundred cycles if the lanes that it leaves out lie in a page that was never touched.
    *slots.row<float>(RowPipeline::lag(pass.rows, pass.length) * passes->stage_count) = 0;
    pipeline->run({load_formula, load_scalars, inputs, leads, slots}, pass, joints);
  }

  /// Stores the `values` of `count` rows from `first` on. The columns of `output` are the patch's rows.
  void put_totals(const Tile& output, Index first, float* values, Index count) const {
    if (kept_totals != nullptr) {
      std::memcpy(kept_totals + first, values, static_cast<std::size_t>(4 * count));
    } else if (store_rows != nullptr) {
      store_rows(output.from(0, first), rows_type, values, count);
    }
  }

  /// In the units of `work_per_thread`. A norm has no exponential, and a plain reduction along rows only reads.
  [[nodiscard]] Index work_in(const Space& space) const {
    const bool is_cheap = load == nullptr && (store == nullptr || store_tensors > 0);
    const Index quarters = !is_cheap ? 8 : (store != nullptr ? 4 : (across ? 3 : 2));
    return space.count() / 4 * quarters + 8 * space.count(1);
  }

  /// The first values of a block, as adjacent floats in `room`. It starts at `row` and `column` of the `inputs`.
  [[gnu::noinline]] Tile staged(const Tile* inputs, Index row, Index column, Index rows, Index columns,
                                const Tile& room) const {
    Array<Tile, Mapper::max_tiles> tiles;
    tiles[0] = room;
    for (Index i = 0; i < load_tensors; ++i) tiles[1 + i] = inputs[i].from(row, column);
    const Traffic reads = traffic == Traffic::cached || across ? Traffic::cached : Traffic::distant;
    load != nullptr ? map_block(*load, tiles.data(), rows, columns, reads)
                    : copy_tile<4>(tiles[0], tiles[1], rows, columns);
    return tiles[0];
  }
};

/// Runs a job on one patch.
using PatchRun = void(const RowsJob&, const Tiling&, const Patch&);

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

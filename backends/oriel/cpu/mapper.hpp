// Runs a formula over tiles of any layout. The map pattern is this and little more; the other patterns use it for their
// formulas on load and on store.
#pragma once

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/tabulated.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// How to move one operand's elements.
struct ElementMover {
  Index size;
  void (*copy)(Tile to, Tile from, Index rows, Index columns);
  void (*unweave)(Array<std::byte*, 4> parts, const std::byte* whole, Index count, Index elements, bool prefetches);
};

template <class... Types>
inline constexpr Array<ElementMover, sizeof...(Types)> movers_of{
    {{sizeof(Types), copy_tile<sizeof(Types)>, unweave_some<sizeof(Types)>}...}};

/// A formula with its types erased. It refers to the formula and to the scalars, and may be called from several
/// threads.
class Mapper {
 public:
  /// The most tiles that one formula can have.
  static constexpr Index max_tiles = 128;

  /// How many tiles a call takes: the output's, the product's if the formula reads it (of `float`), and its tensors'.
  template <Formula F>
  static constexpr Index tile_count = 1 + Index{F::reads_product} + F::tensor_count;

  Mapper() = default;

  template <class Out, Formula F>
  static Mapper of(const F& formula, const float* scalars) {
    static_assert(tile_count<F> <= max_tiles, "oriel: a formula has at most 126 tensors");
    using Inputs =
        decltype(std::conditional_t<F::reads_product, TypeList<float>, TypeList<>>{} + typename F::Elements{});
    return [&]<class... Types>(TypeList<Types...>) {
      constexpr const ElementMover* movers = movers_of<Out, Types...>.data();
      using Numbers [[maybe_unused]] = std::index_sequence_for<Types...>;
      if constexpr (is_exact_product<F>) {
        return Mapper(exact_product_loop<F>, &formula, scalars, movers, tile_count<F>, false);
      } else if constexpr (std::same_as<F, ProductLeaf> || std::same_as<TypeList<F>, TypeList<TensorLeaf<Types>...>>) {
        // A plain copy or conversion is the same loop wherever its values come from.
        return Mapper(FormulaLoop<Out, TensorLeaf<Types>..., Numbers, Types...>::run, &formula, scalars, movers, 2,
                      true);
      } else {
        return Mapper(FormulaLoop<Out, F, Numbers, Types...>::run, &formula, scalars, movers, tile_count<F>, true);
      }
    }(Inputs{});
  }

  /// For a `Tabulable` formula: fills `entries`, and gives a mapper that looks its results up there.
  [[nodiscard]] Mapper tabulated(Array<std::uint8_t, ByteTable::size>& entries) const {
    for (Index i = 0; i < entries.size(); ++i) entries[i] = static_cast<std::uint8_t>(i);
    const Tile table{static_cast<std::byte*>(static_cast<void*>(entries.data())), 0, 1};
    const Array<Tile, 2> tiles{{table, table}};
    run_loop(tiles.data(), 1, entries.size(), Traffic::cached);
    return {look_up_loop, entries.data(), nullptr, movers_, count_, false};
  }

  /// Computes a tile of the output.
  void operator()(const Tile* tiles, Index rows, Index columns, Traffic traffic = Traffic::cached) const {
    if (rows > 1 && rows_run_on(tiles, columns)) columns *= std::exchange(rows, 1);
    bool direct = true;
    for (Index i = 0; direct && i < count_; ++i) direct = reads_directly(i, tiles[i]);
    const bool joins = rows > 1 && gains_by_joining(tiles, rows, columns, direct);
    direct && !joins ? run_loop(tiles, rows, columns, traffic) : staged(tiles, rows, columns, joins, traffic);
  }

  [[nodiscard]] const ElementMover& mover(Index tile) const { return movers_[tile]; }

  /// Rows shorter than this are mostly joined into longer ones, so that vectors are full.
  static constexpr Index short_row = 2 * Floats::lanes;

  /// A tile with a side up to this is transposed whole, since a strip that was left over would have gaps.
  static constexpr Index thin_side = 31;

 private:
  static constexpr Index stage_bytes = 16384;

  Mapper(MapLoop* loop, const void* formula, const float* scalars, const ElementMover* movers, Index count,
         bool repeats)
      : loop_(loop), formula_(formula), scalars_(scalars), movers_(movers), count_(count), repeats_(repeats) {}

  void run_loop(const Tile* tiles, Index rows, Index columns, Traffic traffic) const {
    if (traffic != Traffic::cached) return run_with_leads(tiles, rows, columns, traffic);
    loop_(formula_, scalars_, tiles, rows, columns, traffic, nullptr);
  }

  [[gnu::noinline]] void run_with_leads(const Tile* tiles, Index rows, Index columns, Traffic traffic) const {
    Array<Lead, max_tiles> leads;
    bool any = false;
    for (Index i = 0; i < count_; ++i) {
      const Index row_step = rows > 1 && tiles[i].column_step != 0 ? tiles[i].row_step : 0;
      leads[i] = (i == 0 ? Lead::of_stored : Lead::of)(traffic, columns * movers_[i].size, row_step);
      any = any || leads[i];
    }
    loop_(formula_, scalars_, tiles, rows, columns, traffic, any ? leads.data() : nullptr);
  }

  [[nodiscard]] bool reads_directly(Index i, const Tile& tile) const {
    return tile.column_step == movers_[i].size || (tile.column_step == 0 && i != 0 && repeats_);
  }

  /// Whether every tile's rows are the pieces of one long row.
  [[nodiscard]] bool rows_run_on(const Tile* tiles, Index columns) const {
    bool all = true;
    for (Index i = 0; all && i < count_; ++i) all = tiles[i].runs_on(columns);
    return all;
  }

  /// A loop over integers takes a whole register of them at a time.
  [[nodiscard]] bool is_short(Index columns) const {
    return columns < short_row || (!repeats_ && columns * movers_[0].size < Floats::vector_bytes);
  }

  /// Whether short rows take less time one by one than their copies would. Only floats have fast partial vectors, and a
  /// load waits for the store of one that it overlaps, even where that is masked out.
  [[nodiscard]] bool suits_partial_vectors(const Tile* tiles, Index columns) const {
    const bool overlaps = 4 * round_up(columns, Floats::lanes) > tiles[0].row_step;
    bool suits = repeats_ && 2 * columns > Floats::lanes;
    for (Index i = 0; suits && i < count_; ++i)
      suits = movers_[i].size == 4 && !(overlaps && i != 0 && tiles[i].at == tiles[0].at);
    return suits;
  }

  /// Short rows mostly do. Those of a few vectors do too, if that puts only broadcast inputs into a buffer that they
  /// would not need anyway. `direct` says that none needs one.
  [[nodiscard, gnu::noinline]] bool gains_by_joining(const Tile* tiles, Index rows, Index columns, bool direct) const {
    if (columns * movers_[0].size >= 8 * Floats::vector_bytes) return false;
    const bool runs_fast = direct && suits_partial_vectors(tiles, columns);
    if (!runs_fast && is_short(columns)) return true;
    const bool has_whole_vectors = columns >= 32 && columns % Floats::lanes == 0;
    if (rows < (runs_fast ? (has_whole_vectors ? 48 : 32) : 8)) return false;
    for (Index i = 0; i < count_; ++i) {
      const Tile& tile = tiles[i];
      if (tile.row_step == 0) continue;
      if (tile.column_step == movers_[i].size ? !tile.runs_on(columns) : runs_fast && columns >= 32) return false;
    }
    return true;
  }

  /// How many inputs from `first` on are different channels of the same pixels, in any order.
  [[nodiscard]] Index channels_from(const Tile* tiles, Index first) const {
    const Tile& own = tiles[first];
    Index end = first + 1;
    for (; end < count_; ++end) {
      bool fits = movers_[end].size == movers_[first].size && tiles[end].column_step == own.column_step &&
                  tiles[end].row_step == own.row_step;
      for (Index i = first; fits && i < end; ++i)
        fits = tiles[i].at != tiles[end].at && magnitude(bytes_between(tiles[i].at, tiles[end].at)) < own.column_step;
      if (!fits) break;
    }
    return end - first;
  }

  /// Copies a block of input `first` to a dense buffer, and with it any channels that lie between its elements, to the
  /// buffers that follow `room` apart. Says how many inputs that were.
  [[gnu::noinline]] Index stage_inputs(const Tile& buffer, Index room, const Tile* block, Index first, Index rows,
                                       Index columns, bool prefetches) const {
    const ElementMover& mover = movers_[first];
    const Index channels = channels_from(block, first);
    Tile pixels = block[first];
    if (channels == 1 || !can_unweave(channels, mover.size, pixels.column_step, columns)) {
      mover.copy(buffer, pixels, rows, columns);
      return 1;
    }
    for (Index i = first + 1; i < first + channels; ++i) pixels.at = block[i].at < pixels.at ? block[i].at : pixels.at;
    if (pixels.runs_on(columns)) columns *= std::exchange(rows, 1);
    for (Index row = 0; row < rows; ++row) {
      Array<std::byte*, 4> parts{};
      for (Index i = 0; i < channels; ++i)
        parts[(block[first + i].at - pixels.at) / mover.size] = buffer.from(row, 0).at + i * room;
      mover.unweave(parts, pixels.from(row, 0).at, pixels.column_step / mover.size, columns, prefetches);
    }
    return channels;
  }

  /// Prefetches one block of each tile from `first` on.
  [[gnu::noinline]] void prefetch_tiles(const Tile* tiles, Index first, Interval rows, Interval columns) const {
    for (Index i = first; i < count_ && rows.start < rows.end; ++i)
      prefetch_block(tiles[i].from(rows.start, columns.start), rows.end - rows.start, columns.end - columns.start,
                     movers_[i].size);
  }

  /// `count`, lowered to whole cache lines of any type or else to whole vectors, where that loses little.
  static Index rounded(Index count) {
    if (count >= 4 * cache_line) return count & -cache_line;
    return count >= 2 * Floats::lanes ? count & -Floats::lanes : count;
  }

  /// Block by block, each operand that the loop cannot take as it is goes through a dense buffer that stays in the
  /// cache.
  [[gnu::noinline]] void staged(const Tile* tiles, Index rows, Index columns, bool may_join, Traffic traffic) const {
    alignas(cache_line) Array<std::byte, stage_bytes> stage;
    const Index room = smaller_of(stage_bytes / count_ / cache_line * cache_line, 4096);
    Index widest = 1;
    bool transposes = false;
    for (Index i = 0; i < count_; ++i) {
      widest = larger_of(widest, movers_[i].size);
      transposes =
          transposes || (rows > 1 && magnitude(tiles[i].row_step) == movers_[i].size && !reads_directly(i, tiles[i]));
    }
    const Index capacity = room / widest;
    const Index tall = !transposes ? 1 : (rows <= thin_side ? rows : (capacity >= 1024 ? 32 : 16));
    const Index width = smaller_of(columns, larger_of(rounded(capacity / tall), 1));
    const Index height = capacity / width >= rows ? rows : rounded(capacity / width);
    const bool joins = may_join && width == columns;
    const bool may_stream = traffic == Traffic::streamed && reads_directly(0, tiles[0]);
    // As if the blocks began at a cache line. The loop judges each row again by its address.
    const bool streaming = may_stream && pays_to_stream(nullptr, width * movers_[0].size);
    // After `head` rows, joined blocks are whole cache lines. One of bytes is too short to gain.
    const bool whole_lines = may_stream && joins && tiles[0].runs_on(columns) && movers_[0].size > 1 &&
                             height * tiles[0].row_step % cache_line == 0;
    const Index head = whole_lines ? steps_to_cache_line(tiles[0].at, tiles[0].row_step) : -1;
    const bool prefetches = transposes && smaller_of(rows, columns) >= least_prefetched_side &&
                            (traffic == Traffic::streamed || rows * columns * widest >= prefetched_transposition_bytes);

    Array<Tile, max_tiles> block;
    for (Index row = 0, down = 0; row < rows; row += down) {
      down = smaller_of(row < head ? head : height, rows - row);
      for (Index column = 0, across = 0; column < columns; column += across) {
        // A streamed block ends with a cache line, so that no line is written in two parts.
        const Index lead =
            streaming ? bytes_to_boundary(tiles[0].from(row, column).at, cache_line) / movers_[0].size : 0;
        across = smaller_of(lead != 0 && down == 1 ? lead : width, columns - column);
        for (Index i = 0; i < count_; ++i) block[i] = tiles[i].from(row, column);
        if (prefetches) [[unlikely]] {
          const Index left = column + across < columns ? column + across : 0;
          const Index top = left != 0 ? row : row + down;
          prefetch_tiles(tiles, streaming || head >= 0 ? 1 : 0, {top, smaller_of(top + height, rows)},
                         {left, smaller_of(left + width, columns)});
        }
        for (Index i = 0, filled = 1; i < count_; ++i) {
          const Index size = movers_[i].size;
          const bool even = !joins || tiles[i].runs_on(columns);
          if (even && reads_directly(i, tiles[i])) continue;
          const Tile buffer{stage.data() + i * room, across * size, size};
          // An input that is the same in every row is already there from the block above.
          const bool known = row >= height && tiles[i].row_step == 0 && across == columns && !streaming;
          if (i >= filled && !known)
            filled = i + stage_inputs(buffer, room, block.data(), i, down, across, traffic == Traffic::streamed);
          block[i] = buffer;
        }
        run_loop(block.data(), joins ? 1 : down, joins ? down * across : across,
                 streaming || head >= 0 ? traffic : Traffic::cached);
        if (block[0].at == stage.data()) movers_[0].copy(tiles[0].from(row, column), block[0], down, across);
      }
    }
  }

  MapLoop* loop_ = nullptr;
  const void* formula_ = nullptr;
  const float* scalars_ = nullptr;
  const ElementMover* movers_ = nullptr;
  Index count_ = 0;
  bool repeats_ = false;  // Whether the loop takes a column step of 0.
};

/// Blocks are large enough for a call, and a copy of the mapper's tests at each would only slow the build.
[[gnu::noinline]] inline void map_block(const Mapper& mapper, const Tile* tiles, Index rows, Index columns,
                                        Traffic traffic) {
  mapper(tiles, rows, columns, traffic);
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The innermost loop of a map: the only code that is compiled once for each formula.
#pragma once

#include <utility>

#include "oriel/cpu/copy_tile.hpp"
#include "oriel/cpu/exact_product.hpp"
#include "oriel/fusion/patterns/map.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Loads `count` elements, or a whole vector if there are that many.
template <class T>
[[gnu::always_inline]] inline Floats load_up_to(const T* from, Index count) {
  return count >= Floats::lanes ? load(from) : load_first(from, count);
}

template <class T>
[[gnu::always_inline]] inline void store_up_to(T* to, Floats values, Index count) {
  count >= Floats::lanes ? store(to, values) : store_first(to, values, count);
}

/// Fills `out[0..count)` with `compute(at, read)`, the values from `at` on. `read(pointer)` loads just as many elements
/// as will be stored, as `Floats` or as `Unroll` of them `Abreast`. `alongside(at, cached)` comes after each `Unroll`
/// whole vectors, and is told whether their stores went through the caches.
///
/// If there is a `next_short_row()`, a short row is followed by the outputs that it gives, until one is null.
/// With `may_halve`, the vectors abreast may come from two places that lie far apart.
template <Index Unroll, class T, class Compute, class Alongside, class NextRow = std::nullptr_t>
[[gnu::always_inline, gnu::flatten]] inline void produce(T* out, Index count, Traffic traffic, const Compute& compute,
                                                         const Alongside& alongside,
                                                         const NextRow& next_short_row = nullptr,
                                                         bool may_halve = false) {
  using Step = Abreast<Unroll>;
  constexpr Index lanes = Floats::lanes;
  constexpr Index step = Unroll * lanes;
  constexpr auto size = static_cast<Index>(sizeof(T));
  // A long row starts with partial vectors, after which no store straddles two cache lines.
  const bool aligns = count >= 16 * lanes;
  if (traffic == Traffic::streamed) traffic = begin_far_row(out, count * size);
  constexpr bool has_rows = !std::is_null_pointer_v<NextRow>;
  // Turns of several vectors would not repay their set-up.
  const bool is_short = has_rows && count < 7 * lanes && count != step;
  const Index head = aligns ? bytes_to_boundary(out, traffic == Traffic::streamed ? cache_line : lanes * size) / size
                            : (is_short ? count : 0);
  // Whole cache lines at a turn, or in a half, so that each is streamed in one piece.
  Quarters<larger_of(step, cache_line / size), step> order(head, count - head, traffic,
                                                           may_halve && step * size >= 2 * cache_line);
  const Index apart = order.apart();
  const bool splits_lines = step * size < cache_line && traffic == Traffic::streamed;
  const Index whole = traffic == Traffic::singly ? 0 : count;
  const Index last = whole - step - (splits_lines ? (count - head) % (cache_line / size) : 0);
  for (Index at = 0, edge = head; at < count; edge = count) {
    while (at < edge) {
      const Index left = edge - at;
      store_up_to(out + at, compute(at, [left](const auto* from) { return load_up_to(from, left); }), left);
      at += lanes;
      if (at < edge) continue;
      at = is_short ? 0 : edge;
      if constexpr (has_rows) {
        if (is_short && (out = next_short_row()) == nullptr) return;
      }
    }
    for (; at <= last; at += step) {
      const Index place = order.next(at);
      const Step results = compute(place, [apart](const auto* from) { return Step::load(from, apart); });
      // Narrowing comes after all the arithmetic, or it would fill the core's queues while it waits for its input.
      Array<Packet<stored_bytes<T>>, Unroll> packets;
#pragma GCC unroll 4
      for (Index i = 0; i < Unroll; ++i) packets[i] = encode<T>(results[i]);
      if (traffic == Traffic::streamed) [[unlikely]] {
#pragma GCC unroll 4
        for (Index i = 0; i < Unroll; ++i)
          isa::stream<stored_bytes<T>>(Step::locate(out + place, i, apart), packets[i]);
      } else {
#pragma GCC unroll 4
        for (Index i = 0; i < Unroll; ++i)
          write_packet<stored_bytes<T>>(Step::locate(out + place, i, apart), packets[i]);
      }
      // This comes last, because g++ keeps inside the loop any arithmetic on constants that follows a prefetch.
      alongside(place, traffic != Traffic::streamed);
    }
  }
}

template <Index N>
[[gnu::always_inline]] inline Array<Floats, N> splat(const float* scalars) {
  Array<Floats, N> vectors{};
#pragma GCC unroll 16
  for (Index i = 0; i < N; ++i) vectors[i] = scalars[i];
  return vectors;
}

/// The rows of an input, one after another: adjacent elements, or a single one that repeats.
template <class T>
class RowReader {
 public:
  /// `room` takes the copies of an element that repeats.
  template <Index Count>
  RowReader(const Tile& tile, Index row, Array<float, Count>& room)
      : first_(tile.from(row, 0).at), moves_(tile.column_step != 0 ? -1 : 0) {
    if (moves_ != 0) return;
    std::byte* const copies = Tile::of(room.data(), 0).at;
    repeat<sizeof(T)>(copies, first_, Count);
    first_ = copies;
  }

  /// Moves on to `row`, of which only single vectors are read.
  void move_on(const Tile& tile, Index row) {
    if (moves_ != 0) [[likely]] {
      first_ += tile.row_step;
    } else {
      repeat<sizeof(T)>(first_, tile.from(row, 0).at, Floats::vector_bytes / Index{sizeof(T)});
    }
  }

  [[nodiscard]] const T* at(Index column) const {
    return static_cast<const T*>(static_cast<const void*>(first_)) + (column & moves_);
  }

 private:
  std::byte* first_;
  Index moves_;
};

/// The tiles are the output's, the product's if the formula reads it, and then its tensors'. Each has adjacent columns,
/// or, for an input, a column step of 0. `leads` is null, or has one for each tile.
using MapLoop = void(const void* formula, const float* scalars, const Tile* tiles, Index rows, Index columns,
                     Traffic traffic, const Lead* leads);

template <class Out, class F, class Numbers, class... Inputs>
class FormulaLoop;

template <class Out, class F, std::size_t... I, class... Inputs>
class FormulaLoop<Out, F, std::index_sequence<I...>, Inputs...> {
 public:
  [[gnu::flatten]] static void run(const void* erased, const float* scalars, const Tile* tiles, Index rows,
                                   Index columns, Traffic traffic, const Lead* leads) {
    // No store can alias these copies, so they stay in registers.
    const F formula = copy_of(erased);
    const auto constants = splat<F::scalar_count>(scalars);
    Index row = 0;
    const auto run_row = [&](Out* out, auto... readers) {
      produce<unroll>(
          out, columns, traffic,
          // At -O2, the attribute on `run` does not make g++ 12 inline what this calls.
          [&]([[maybe_unused]] Index at, auto read) __attribute__((flatten)) {
            using V = decltype(read(scalars));
            const Array<V, sizeof...(Inputs)> values{{read(readers.at(at))...}};
            return formula(values.data() + Index{F::reads_product}, each_as<V>(constants).data(), values[0]);
          },
          [&](Index at, bool cached) {
            if (leads != nullptr) [[unlikely]] {
              (leads[1 + I].template fetch<step_bytes<Inputs>>(readers.at(at)), ...);
              if (cached) leads[0].fetch<step_bytes<Out>>(out + at);
            }
          },
          [&]() -> Out* {
            if (row + 1 == rows) return nullptr;
            ++row;
            (readers.move_on(tiles[1 + I], row), ...);
            return tiles[0].row<Out>(row);
          },
          sizeof...(Inputs) == 1 && tiles[1].column_step != 0);
    };
    [[maybe_unused]] Array<Array<float, unroll * Floats::lanes>, sizeof...(Inputs)> repeats;
    for (; row < rows; ++row) {
      run_row(tiles[0].row<Out>(row), RowReader<Inputs>(tiles[1 + I], row, repeats[I])...);
    }
  }

 private:
  /// Several vectors at once overlap their latencies. A formula of many tensors has enough to overlap in fewer.
  static constexpr Index unroll = sizeof...(Inputs) <= 4 ? 4 : 2;

  template <class T>
  static constexpr Index step_bytes = Index{stored_bytes<T>} * unroll;

  static F copy_of([[maybe_unused]] const void* formula) {
    if constexpr (std::is_empty_v<F> && std::is_default_constructible_v<F>) {
      return {};
    } else {
      return *static_cast<const F*>(formula);
    }
  }
};

/// As a `MapLoop`, but for adjacent columns only.
template <class Product>
void exact_product_loop(const void* /*formula*/, const float* scalars, const Tile* tiles, Index rows, Index columns,
                        Traffic traffic, const Lead* leads) {
  using Out = typename Product::Result;
  using A = typename Product::First;
  using B = typename Product::Second;
  constexpr auto size = static_cast<Index>(sizeof(Out));
  // Only streaming takes one row at a time.
  const bool may_stream = have_one_size<Out, A, B> && traffic == Traffic::streamed &&
                          pays_to_stream(nullptr, (columns * size) & -cache_line);
  const ProductRows together{may_stream ? 1 : rows, tiles[0].row_step / size, tiles[1].row_step / Index{sizeof(A)},
                             tiles[2].row_step / Index{sizeof(B)}};
  for (Index row = 0; row < rows; row += together.count) {
    Out* out = tiles[0].row<Out>(row);
    const bool streams = may_stream && pays_to_stream(out, columns * size);
    // The whole cache lines, with a part before and a part after them.
    const Index head = streams ? bytes_to_boundary(out, cache_line) / size : columns;
    const Array<Index, 3> ends{{head, columns - (columns - head) % (cache_line / size), columns}};
    for (Index part = 0, at = 0; at < columns; at = ends[part++]) {
      multiply_exactly<Product>(out + at, tiles[1].row<const A>(row) + at, tiles[2].row<const B>(row) + at,
                                ends[part] - at, static_cast<int>(scalars[0]), leads, part == 1, together);
    }
  }
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

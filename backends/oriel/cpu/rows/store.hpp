// The last pass of a row program that stores through a formula.
#pragma once

#include "oriel/cpu/rows/passes.hpp"
#include "oriel/cpu/rows/running_total.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A block of shorter rows is stored by a plain loop, with no streaming and no regard to alignment.
inline constexpr Index long_stored_row = 256;

/// The last stage's advance and then `store`, as one formula. Its first tensor holds each row's settled total.
template <RowProgram P, Formula E>
struct FinishAndStore {
  using Elements = decltype(TypeList<float>{} + typename E::Elements{});
  static constexpr Index tensor_count = 1 + E::tensor_count;
  static constexpr Index scalar_count = E::scalar_count + P::scalar_count;
  static constexpr bool reads_product = true;

  E store;

  template <class V>
  V operator()(const V* tensors, const V* scalars, const V& value) const {
    return store(tensors + 1, scalars,
                 StageOf<P, P::stage_count - 1>::advance(value, tensors[0], scalars + E::scalar_count));
  }
};

/// The arguments of a pass that takes rows from their first values to the output.
struct StorePass {
  const void* formula;
  const float* formula_scalars;
  const float* scalars;
  const Tile* tiles;  ///< The output's, the values', and then the formula's tensors'. All have adjacent columns.
  Tile next;          ///< Memory to prefetch, as many floats of each row as there are values, or null.
  Tile second;        ///< More of that, for long rows only.
  Array<const float*, 2> settled;
  Index rows;
  Index length;
  Traffic traffic;
};

/// See `LostRows`.
inline bool loses_track(const StorePass& pass) {
  const bool streams = pass.traffic == Traffic::streamed;
  const LostRows lost = this_core().lost_rows;
  if (lost != LostRows::long_and_far) return streams && lost == LostRows::streamed;
  return pass.length >= long_stored_row && (streams || 4 * pass.rows * pass.length >= streamed_bytes);
}

/// A shorter way than `FinishAndStore`. It advances by every stage once more, so the stages keep no values: for a norm,
/// that arithmetic costs less than a store and a load. Across rows there is no `pipeline`, and the `rows` of a
/// `StorePass` are the lines.
struct DirectStore {
  Array<void (*)(const Pass&), 2> reduce;
  void (*store)(const StorePass&);
  void (*pipeline)(const StorePass&);  ///< Every stage and the store, with no use for `next`, `second` and `settled`.
  const Index* sizes;                  ///< Of the output's elements, and then of the tensors'.
};

template <RowProgram P, class Out, Formula E, class Elements = typename E::Elements>
class DirectStoreOf;

template <RowProgram P, class Out, Formula E, class... Types>
class DirectStoreOf<P, Out, E, TypeList<Types...>> {
  static constexpr Index last = P::stage_count - 1;
  static constexpr Array<Index, 1 + sizeof...(Types)> sizes{{sizeof(Out), sizeof(Types)...}};
  static constexpr std::index_sequence_for<Types...> each_tensor{};

  /// Takes rows from their first values to the output. It holds copies, which no store can alias.
  class Storer {
   public:
    explicit Storer(const StorePass& pass)
        : pass_(pass),
          formula_(*static_cast<const E*>(pass.formula)),
          constants_(splat<E::scalar_count>(pass.formula_scalars)),
          k_(splat<P::scalar_count>(pass.scalars)),
          lead_(Lead::of_stored(pass.traffic, pass.length * sizes[0], pass.tiles[0].row_step)) {}

    [[nodiscard]] const Floats* k() const { return k_.data(); }

    /// `alongside(at)` comes after each step.
    template <class Alongside, std::size_t... I>
    [[gnu::flatten]] void store(Index row, const Array<Floats, 2>& settled, const Alongside& alongside,
                                std::index_sequence<I...> /*tensors*/) const {
      const auto run = [&](const float* from, const Types*... tensors) {
        const auto compute = [&](Index at, auto read) __attribute__((flatten)) {
          return finished(each_as<decltype(read(from))>(settled), read(from + at), read(tensors + at)...);
        };
        Out* out = pass_.tiles[0].row<Out>(row);
        produce<4>(
            out, pass_.length, pass_.traffic, compute, [&](Index at, bool cached) __attribute__((flatten)) {
              alongside(at);
              fetch(out + at, cached);
            });
      };
      run(pass_.tiles[1].row<const float>(row), pass_.tiles[2 + I].row<const Types>(row)...);
    }

    /// `produce` would take longer to set out on each of them.
    template <std::size_t... I>
    void store_short_rows(std::index_sequence<I...> /*tensors*/) const {
      const auto run = [&](Tile out, Tile from, auto... tensors) __attribute__((flatten)) {
        for (Index row = 0; row < pass_.rows; ++row) {
          const Array<Floats, 2> settled{{pass_.settled[0][row], pass_.settled[last][row]}};
          const auto put = [&](Index at, Index count) __attribute__((always_inline)) {
            const Floats result = finished(settled, load_up_to(from.row<const float>(row) + at, count),
                                           load_up_to(tensors.template row<const Types>(row) + at, count)...);
            store_up_to(out.row<Out>(row) + at, result, count);
          };
          for (Index at = 0; pass_.next.at != nullptr && at < pass_.length; at += cache_line / 4)
            prefetch<cache_line>(pass_.next.row<const float>(row) + at);
          Index at = 0;
#pragma GCC unroll 1
          for (; at + Floats::lanes <= pass_.length; at += Floats::lanes) put(at, Floats::lanes);
          if (at < pass_.length) put(at, pass_.length & (Floats::lanes - 1));
        }
      };
      run(pass_.tiles[0], pass_.tiles[1], pass_.tiles[2 + I]...);
    }

    /// Across rows: each of the formula's tensors has one value for a line.
    template <std::size_t... I>
    void store_line(Index line, std::index_sequence<I...> /*tensors*/) const {
      const auto run = [&](Out * out, const float* from, auto... tensors) __attribute__((flatten)) {
        const auto compute = [&](Index at, auto read) __attribute__((flatten)) {
          return finished({{read(pass_.settled[0] + at), read(pass_.settled[last] + at)}}, read(from + at), tensors...);
        };
        produce<4>(out, pass_.length, pass_.traffic, compute, [&](Index at, bool cached) { fetch(out + at, cached); });
      };
      run(pass_.tiles[0].row<Out>(line), pass_.tiles[1].row<const float>(line),
          repeated(pass_.tiles[2 + I].row<const Types>(line))...);
    }

    /// The same for all lines, down one vector of rows after another.
    template <std::size_t... I>
    void store_short_lines(std::index_sequence<I...> /*tensors*/) const {
      const auto put = [&](Index at, Index count) __attribute__((always_inline)) {
        const Array<Floats, 2> settled{{load(pass_.settled[0] + at), load(pass_.settled[last] + at)}};
        const auto run = [&](Tile out, Tile from, auto... tensors) __attribute__((flatten)) {
          for (Index line = 0; line < pass_.rows; ++line) {
            const Floats result = finished(settled, load_up_to(from.row<const float>(line) + at, count),
                                           repeated(tensors.template row<const Types>(line))...);
            store_up_to(out.row<Out>(line) + at, result, count);
          }
        };
        run(pass_.tiles[0], pass_.tiles[1], pass_.tiles[2 + I]...);
      };
      Index at = 0;
      for (; at + Floats::lanes <= pass_.length; at += Floats::lanes) put(at, Floats::lanes);
      if (at < pass_.length) put(at, pass_.length & (Floats::lanes - 1));
    }

   private:
    template <class T>
    static Floats repeated(const T* element) {
      return static_cast<float>(*element);
    }

    [[gnu::always_inline]] void fetch(const Out* out, bool cached) const {
      if (cached && lead_) [[unlikely]] {
        lead_.template fetch<along_step * sizes[0]>(out);
      }
    }

    template <class V>
    [[nodiscard, gnu::flatten]] V finished(const Array<V, 2>& settled, V value, auto... tensors) const {
      const auto k = each_as<V>(k_);
      value = StageOf<P, 0>::advance(value, settled[0], k.data());
      if constexpr (last > 0) value = StageOf<P, last>::advance(value, settled[1], k.data());
      const Array<V, sizeof...(Types)> values{{V(tensors)...}};
      return formula_(values.data(), each_as<V>(constants_).data(), value);
    }

    StorePass pass_;
    E formula_;
    Array<Floats, E::scalar_count> constants_;
    Array<Floats, P::scalar_count> k_;
    Lead lead_;  // Of the output.
  };

  [[gnu::flatten]] static void store(const StorePass& pass) {
    const Storer storer(pass);
    if (pass.length < long_stored_row) return storer.store_short_rows(each_tensor);
    for (Index row = 0; row < pass.rows; ++row) {
      const auto* next = pass.next.row<const float>(row);
      const auto* second = pass.second.row<const float>(row);
      const auto fetch_next = [next, second](Index at) {
        if (next != nullptr) [[unlikely]] {
          prefetch<4 * along_step>(next + at);
          if (second != nullptr) prefetch<4 * along_step>(second + at);
        }
      };
      storer.store(row, {{pass.settled[0][row], pass.settled[last][row]}}, fetch_next, each_tensor);
    }
  }

  [[gnu::flatten]] static void store_lines(const StorePass& pass) {
    const Storer storer(pass);
    if (pass.length <= short_line) return storer.store_short_lines(each_tensor);
    for (Index line = 0; line < pass.rows; ++line) storer.store_line(line, each_tensor);
  }

  /// The loop that stores a row also takes later rows through the stages. Memory is then read and written all the time,
  /// as it is in a copy.
  [[gnu::flatten]] static void pipeline(const StorePass& given) {
    const StorePass pass = given;
    const Storer storer(pass);
    // With short rows a stage is two rows ahead of the next, so that nothing waits for a total to settle.
    const Index lag = pass.length <= 512 ? 2 : 1;
    Lead lead = Lead::of(pass.traffic, 4 * pass.length, pass.tiles[1].row_step);
    if (magnitude(lead.outer) < 2 * page_bytes && loses_track(pass))
      lead = this_core().lost_rows == LostRows::streamed ? Lead{4 * page_bytes, page_bytes} : Lead{2 * page_bytes, 0};
    Array<Array<float, 2>, 8> recent{};
    const auto settled = [&](Index row) { return recent[row & 7].data(); };
    const auto exists = [&](Index row) { return row >= 0 && row < pass.rows; };
    const auto values = [&](Index row) { return pass.tiles[1].row<const float>(exists(row) ? row : 0); };
    for (Index row = -lag * P::stage_count; row < pass.rows; ++row) {
      const Index newest = row + lag * P::stage_count;
      const Index next = row + lag;
      RunningTotal<P, 0> first(values(newest), exists(newest) ? pass.length : 0, 0);
      RunningTotal<P, last> second(values(next), last > 0 && exists(next) ? pass.length : 0, settled(next)[0]);
      const auto step = [&](Index /*at*/) __attribute__((flatten)) {
        if (lead) lead.fetch<4 * along_step>(first.place());
        first.step(storer.k());
        second.step(storer.k());
      };
      if (row >= 0) storer.store(row, {{settled(row)[0], settled(row)[last]}}, step, each_tensor);
      settled(newest)[0] = first.settle(storer.k(), pass.scalars);
      settled(next)[1] = second.settle(storer.k(), pass.scalars);
    }
  }

 public:
  static constexpr DirectStore along{
      {{PassesAlong<P>::template reduce<0, false>, PassesAlong<P>::template reduce<last, false>}},
      store,
      pipeline,
      sizes.data()};
  static constexpr DirectStore across{
      {{PassesAcross<P>::template reduce<0, false>, PassesAcross<P>::template reduce<last, false>}},
      store_lines,
      nullptr,
      sizes.data()};
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The last pass of a row program that stores through a formula.
#pragma once

#include "oriel/cpu/rows/passes.hpp"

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
  Array<const float*, 2> settled;
  Index rows;
  Index length;
  Traffic traffic;
};

/// A shorter way than `FinishAndStore`. It advances by every stage once more, so the stages keep no values: for a norm,
/// that arithmetic costs less than a store and a load. Across rows, the `rows` of a `StorePass` are the lines.
struct DirectStore {
  Array<void (*)(const Pass&), 2> reduce;
  void (*store)(const StorePass&);
  const Index* sizes;  ///< Of the output's elements, and then of the tensors'.
};

/// Takes rows from their first values to the output. It holds copies, which no store can alias.
template <RowProgram P, class Out, Formula E, class Elements = typename E::Elements>
class RowStorer;

template <RowProgram P, class Out, Formula E, class... Types>
class RowStorer<P, Out, E, TypeList<Types...>> {
 public:
  static constexpr Array<Index, 1 + sizeof...(Types)> sizes{{sizeof(Out), sizeof(Types)...}};
  static constexpr std::index_sequence_for<Types...> each_tensor{};

  explicit RowStorer(const StorePass& pass)
      : pass_(pass),
        formula_(*static_cast<const E*>(pass.formula)),
        constants_(splat<E::scalar_count>(pass.formula_scalars)),
        k_(splat<P::scalar_count>(pass.scalars)),
        lead_(Lead::of_stored(pass.traffic, pass.length * sizes[0], pass.tiles[0].row_step)) {}

  [[nodiscard]] const Floats* k() const { return k_.data(); }

  /// The results of a row whose first values are `from`, as `produce` computes them.
  template <std::size_t... I>
  [[nodiscard]] auto results(Index row, const float* from, float first_settled, float last_settled,
                             std::index_sequence<I...> /*tensors*/) const {
    return [&](const Types*... tensors) {
      return [ =, this ](Index at, auto read) __attribute__((flatten)) {
        using V = decltype(read(from));
        return this->template finished<V>({{V(first_settled), V(last_settled)}}, read(from + at),
                                          read(tensors + at)...);
      };
    }(pass_.tiles[2 + I].row<const Types>(row)...);
  }

  /// `alongside(at)` comes after each step.
  template <class Alongside>
  [[gnu::flatten]] void store(Index row, const Alongside& alongside) const {
    Out* out = pass_.tiles[0].row<Out>(row);
    const auto compute = results(row, pass_.tiles[1].row<const float>(row), pass_.settled[0][row],
                                 pass_.settled[last][row], each_tensor);
    produce<4>(
        out, pass_.length, pass_.traffic, compute, [&](Index at, bool cached) __attribute__((flatten)) {
          alongside(at);
          fetch(out + at, cached);
        });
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
  static constexpr Index last = P::stage_count - 1;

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

template <RowProgram P, class Out, Formula E>
class DirectStoreOf {
  using Storer = RowStorer<P, Out, E>;

  static constexpr Index last = P::stage_count - 1;

  [[gnu::flatten]] static void store(const StorePass& pass) {
    const Storer storer(pass);
    if (pass.length < long_stored_row) return storer.store_short_rows(Storer::each_tensor);
    for (Index row = 0; row < pass.rows; ++row) {
      const auto* next = pass.next.row<const float>(row);
      const auto fetch_next = [next](Index at) {
        if (next != nullptr) [[unlikely]] {
          prefetch<4 * along_step>(next + at);
        }
      };
      storer.store(row, fetch_next);
    }
  }

  [[gnu::flatten]] static void store_lines(const StorePass& pass) {
    const Storer storer(pass);
    if (pass.length <= short_line) return storer.store_short_lines(Storer::each_tensor);
    for (Index line = 0; line < pass.rows; ++line) storer.store_line(line, Storer::each_tensor);
  }

 public:
  static constexpr DirectStore along{
      {{PassesAlong<P>::template reduce<0, false>, PassesAlong<P>::template reduce<last, false>}},
      store,
      Storer::sizes.data()};
  static constexpr DirectStore across{
      {{PassesAcross<P>::template reduce<0, false>, PassesAcross<P>::template reduce<last, false>}},
      store_lines,
      Storer::sizes.data()};
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Gives a pipeline the first values of its rows.
#pragma once

#include "oriel/cpu/map_loop.hpp"
#include "oriel/cpu/rows/stage.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The formula on load, and what it works on.
struct LoadPass {
  const void* formula;
  const float* scalars;
  const Tile* tiles;  ///< Of its tensors. All have adjacent columns.
  const Lead* leads;  ///< For each of those, and then for the output. It may be null.
  Tile slots;         ///< Rows of whole vectors, for the values.
};

template <Formula F, class Numbers = std::make_index_sequence<static_cast<std::size_t>(F::tensor_count)>,
          class Elements = typename F::Elements>
class RowLoader;

/// It holds copies, which no store can alias.
template <Formula F, std::size_t... I, class... Types>
class RowLoader<F, std::index_sequence<I...>, TypeList<Types...>> {
 public:
  static constexpr Array<Index, sizeof...(I)> sizes{{sizeof(Types)...}};

  /// Whether the values wait in a slot. Plain floats are read again where they lie.
  static constexpr bool keeps = !std::same_as<F, TensorLeaf<float>>;

  struct Row {
    Array<const std::byte*, sizeof...(I)> inputs;
    float* slot;

    /// Where the values are, once they have been taken.
    [[nodiscard]] const float* values() const { return keeps ? slot : input<float>(*this, 0); }
  };

  explicit RowLoader(const LoadPass& pass)
      : formula_(*static_cast<const F*>(pass.formula)),
        constants_(splat<F::scalar_count>(pass.scalars)),
        tiles_{{pass.tiles[I]...}},
        slots_(pass.slots) {}

  [[nodiscard]] Row row(Index row, Index slot) const {
    return {{{tiles_[I].from(row, 0).at...}}, slots_.row<float>(slot)};
  }

  /// The values from `at` on. `read` is as for `produce`.
  template <class Read>
  [[nodiscard, gnu::flatten]] auto take(const Row& row, Index at, const Read& read) const {
    using V = decltype(read(row.slot));
    const Array<V, sizeof...(I)> inputs{{read(input<Types>(row, I) + at)...}};
    V values = formula_(inputs.data(), each_as<V>(constants_).data(), inputs[0]);
    if constexpr (keeps) store(row.slot + at, values);
    return values;
  }

  /// For a step at `at`.
  [[gnu::always_inline]] static void fetch(const Row& row, Index at, const Lead* leads) {
    (leads[I].fetch<along_step * Index{sizeof(Types)}>(input<Types>(row, I) + at), ...);
  }

 private:
  template <class T>
  static const T* input(const Row& row, Index i) {
    return static_cast<const T*>(static_cast<const void*>(row.inputs[i]));
  }

  F formula_;
  Array<Floats, F::scalar_count> constants_;
  Array<Tile, sizeof...(I)> tiles_;
  Tile slots_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

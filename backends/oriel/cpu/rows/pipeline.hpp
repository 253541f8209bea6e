// A norm's loop that stores one row while it takes later ones through the stages. Memory is then read and written all
// the time, as it is in a copy.
#pragma once

#include "oriel/cpu/rows/joints.hpp"
#include "oriel/cpu/rows/row_loader.hpp"
#include "oriel/cpu/rows/running_total.hpp"
#include "oriel/cpu/rows/store.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// That loop with its types erased. It gives the bits of a `DirectStore`'s passes.
struct RowPipeline {
  /// More would not find registers.
  static constexpr Index most_inputs = 4;

  /// Of the `StorePass`, it has no use for the values, totals and prefetches. It streams if it has `Joints`. The rows
  /// have at least a vector.
  void (*run)(const LoadPass&, const StorePass&, Joints*);
  const Index* sizes;  ///< Of the inputs' elements.

  /// By how many rows a stage is ahead of the next. With several short rows it is two, so that nothing waits for a
  /// total to settle.
  static constexpr Index lag(Index rows, Index length) { return length <= 512 && rows > 2 ? 2 : 1; }
};

template <RowProgram P, class Out, Formula F, Formula E>
class PipelineOf {
  using Loader = RowLoader<F>;
  using Storer = RowStorer<P, Out, E>;

  static constexpr Index last = P::stage_count - 1;
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index size = sizeof(Out);

  /// What a row has left for its later turns.
  struct Waiting {
    const float* values;
    Array<float, 2> settled;
  };

  static constexpr auto read_step = [](const auto* from) { return Abreast<4>::load(from); };
  static constexpr auto read_vector = [](const auto* from) { return load(from); };

  /// Stores the results from `at` to `end`, the first of them at `to`.
  template <class Results>
  [[gnu::flatten]] static void put_end(Out* to, Index at, Index end, const Results& results) {
#pragma GCC unroll 1
    for (; at + lanes <= end; at += lanes, to += lanes) store(to, results(at, read_vector));
    const Index left = (end - at) & (lanes - 1);
    if (left != 0) store_first(to, results(at, [left](const auto* from) { return load_first(from, left); }), left);
  }

  static RowParts<Out> cut(Out* row, Index length) {
    const Index body = bytes_to_boundary(row, lanes * size) / size;
    const Index tail = body + ((length - body) & -along_step);
    return {body, tail, row, row + tail};
  }

  /// Stores a row's head, and its tail too if that waits in a slot.
  template <class Results>
  [[gnu::flatten]] static RowParts<Out> begin_row(Out* out, Index length, Joints* joints, const Results& results) {
    const RowParts<Out> parts = joints != nullptr ? joints->begin<along_step>(out, length) : cut(out, length);
    put_end(parts.head_place, 0, parts.body, results);
    if (Loader::keeps) put_end(parts.tail_place, parts.tail, length, results);
    return parts;
  }

  /// Stores the step that lies `at` elements into the body, if there is one.
  template <class Results>
  [[gnu::flatten]] static void put_step(Out* out, const RowParts<Out>& parts, Index at, const Results& results,
                                        bool streams) {
    if (at >= parts.tail - parts.body) [[unlikely]] {
      return;
    }
    Out* const to = out + parts.body + at;
    const Abreast<4> step = results(parts.body + at, read_step);
    if (!streams) return store(to, step);
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) stream(to + i * lanes, step[i]);
  }

  /// A turn stores the row that is *due*, and takes the *newest* through the first stage and a *middle* one through the
  /// second. The newest row takes over the slot of the one that is due, so with slots each part of that is stored
  /// first.
  [[gnu::flatten]] static void run(const LoadPass& loading, const StorePass& given, Joints* joints) {
    const StorePass pass = given;
    const Loader loader(loading);
    const Storer storer(pass);
    const Lead* const leads = loading.leads;
    const Index length = pass.length;
    const Index whole = length & -along_step;
    const Index lag = RowPipeline::lag(pass.rows, length);
    const Index slots = lag * P::stage_count;
    Array<Waiting, 8> waiting{};
    for (Index row = -slots; row < pass.rows; ++row) {
      const bool has_newest = row + slots < pass.rows;
      const bool has_middle = last > 0 && row + lag >= 0 && row + lag < pass.rows;
      const auto newest = loader.row(has_newest ? row + slots : 0, row & (slots - 1));
      const Waiting middle = waiting[(row + lag) & 7];
      const Waiting due = waiting[row & 7];
      Out* const out = pass.tiles[0].row<Out>(larger_of(row, 0));
      const auto results =
          storer.results(larger_of(row, 0), due.values, due.settled[0], due.settled[last], Storer::each_tensor);
      const RowParts<Out> parts = row >= 0 ? begin_row(out, length, joints, results) : RowParts<Out>{};
      RunningTotal<P, 0> first(0);
      RunningTotal<P, last> second(middle.settled[0]);
      Index at = 0;
      while (at < whole) {
        for (const Index end = smaller_of(at + terms_per_block * along_step, whole); at < end; at += along_step) {
          if constexpr (Loader::keeps) put_step(out, parts, at, results, joints != nullptr);
          if (has_middle) [[likely]] {
            second.add_step(read_step(middle.values + at), storer.k());
          }
          if (has_newest) [[likely]] {
            first.add_step(loader.take(newest, at, read_step), storer.k());
          }
          // After the loads where that is possible, as an input often has the output's offset in its pages.
          if constexpr (!Loader::keeps) put_step(out, parts, at, results, joints != nullptr);
          if (leads != nullptr) [[unlikely]] {
            Loader::fetch(newest, at, leads);
            if (leads[F::tensor_count]) leads[F::tensor_count].template fetch<along_step * size>(out + at);
          }
        }
        first.close_block();
        second.close_block();
      }
      if (!Loader::keeps && row >= 0) put_end(parts.tail_place, parts.tail, length, results);
      for (; at < length; at += lanes) {
        const auto read = [left = length - at](const auto* from) { return load_up_to(from, left); };
        if (has_middle) second.add(read(middle.values + at), length - at, storer.k());
        if (has_newest) first.add(loader.take(newest, at, read), length - at, storer.k());
      }
      if (has_middle) waiting[(row + lag) & 7].settled[1] = second.settle(length, pass.scalars);
      if (has_newest) waiting[(row + slots) & 7] = {newest.values(), {{first.settle(length, pass.scalars), 0}}};
    }
  }

 public:
  static constexpr RowPipeline pipeline{run, Loader::sizes.data()};
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

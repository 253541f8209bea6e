// The inner loops whose vectors run along a row.
#pragma once

#include "oriel/cpu/rows/pass.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

template <RowProgram P>
class PassesAlong {
 public:
  /// Advances by the stage before and reduces. With `Keeps`, it stores the values.
  template <Index S, bool Keeps = (S > 0)>
  [[gnu::flatten]] static void reduce(const Pass& given) {
    using Stage = StageOf<P, S>;
    const Pass pass = given;
    const auto k = splat<P::scalar_count>(pass.scalars);
    constexpr Index step = along_step;
    const Index whole = pass.length - pass.length % step;
    // What only far rows need is read from `given`, since copies of it would crowd the registers of short ones.
    const bool fetches = pass.next_from.at != nullptr || pass.next_to.at != nullptr;
    Square partial;
#pragma GCC unroll 16
    for (Floats& each : partial) each = Stage::identity;
    for (Index row = 0; row < pass.rows; ++row) {
      const auto* from = pass.from.row<const float>(row);
      auto* to = pass.to.row<float>(row);
      const Floats settled = S > 0 ? pass.settled[row] : 0.0F;
      Floats total = Stage::identity;
      Index at = 0;
      while (at < whole) {
        BlockSums<Stage> sums;
        for (const Index end = smaller_of(at + terms_per_block * step, whole); at < end; at += step) {
          if (S == last && fetches) fetch_next<step, Keeps ? 2 : 1>(given, row, at);
          const Step values = advanced<P, S>(Step::load(from + at), Step(settled), each_as<Step>(k).data());
          // After the loads, as the input often has the output's offset in its pages.
          if (Keeps && at < pass.drain.count) [[unlikely]] {
            drain(given.drain, at, k.data());
          }
#pragma GCC unroll 4
          for (Index i = 0; i < 4; ++i) {
            if (Keeps) store(to + at + i * lanes, values[i]);
            sums.add(i, values[i], k.data());
          }
        }
        total = sums.added_to(total);
      }
      if (at < pass.length) {
        if (S == last && fetches) fetch_next<step, Keeps ? 2 : 1>(given, row, at);
        const auto add = [&](Index left) __attribute__((always_inline)) {
          const Floats value = advanced<P, S>(load_up_to(from + at, left), settled, k.data());
          if (Keeps) store_up_to(to + at, value, pass.padded ? lanes : left);
          total = add_up_to<Stage>(total, value, left, k.data());
        };
#pragma GCC unroll 1
        for (; at + lanes <= pass.length; at += lanes) add(lanes);
        if (at < pass.length) add(pass.length & (lanes - 1));
      }
      if (pass.rows == 1) return store(pass.totals, fold_lanes(total, combine_two<Stage>));
      const Index lane = row & (lanes - 1);
      partial[static_cast<std::size_t>(lane)] = total;
      if (lane == lanes - 1 || row == pass.rows - 1)
        store(pass.totals + row - lane, fold_each(partial, combine_two<Stage>));
    }
  }

  /// Advances by the last stage, into adjacent floats.
  [[gnu::flatten]] static void finish(const Pass& given) {
    const Pass pass = given;
    const auto k = splat<P::scalar_count>(pass.scalars);
    for (Index row = 0; row < pass.rows; ++row) {
      const auto* from = pass.from.row<const float>(row);
      auto* to = pass.to.row<float>(row);
      const Floats settled = pass.settled[row];
      const auto value = [&](Floats kept) { return advanced<P, last + 1>(kept, settled, k.data()); };
      Index left = pass.length;
      if (pass.joints != nullptr || left >= 32 * lanes) {
        const RowParts<float> parts = pass.joints != nullptr ? pass.joints->begin<1>(to, left) : aligned(to);
        for (Index at = 0; at < parts.body; at += lanes)
          store_up_to(parts.head_place + at, value(load_up_to(from + at, parts.body - at)), parts.body - at);
        for (Index at = parts.body; at < parts.tail; at += lanes) stream(to + at, value(load(from + at)));
        from += parts.tail;
        to = parts.tail_place;
        left -= parts.tail;
      }
      Index at = 0;
#pragma GCC unroll 2
      for (; at + lanes <= left; at += lanes) store(to + at, value(load(from + at)));
      if (at < left) store_first(to + at, value(load_first(from + at, left - at)), left - at);
    }
  }

 private:
  using Step = Abreast<4>;

  static constexpr Index lanes = Floats::lanes;
  static constexpr Index last = P::stage_count - 1;

  /// For a long row that does not stream: no body, and an aligned tail.
  static RowParts<float> aligned(float* row) {
    const Index head = bytes_to_boundary(row, Floats::vector_bytes) / 4;
    return {head, head, row, row + head};
  }

  static void drain(const Drain& row, Index at, const Floats* k) {
#pragma GCC unroll 4
    for (Index i = 0; i < along_step; i += lanes)
      stream(row.to + at + i, advanced<P, last + 1>(load(row.from + at + i), row.settled, k));
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

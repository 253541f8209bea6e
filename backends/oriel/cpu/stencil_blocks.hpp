// The blocks of the stencil pattern. A block of the input, with zeros beyond the edges, is laid out densely on the
// stack, so that every neighbour of a vector is one unaligned load away.
#pragma once

#include "oriel/cpu/mapper.hpp"
#include "oriel/fusion/patterns/stencil.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// One sweep over a block: `rows` runs of `count` floats, each with a box of neighbours.
struct StencilSweep {
  const float* corner;  ///< The first element's first neighbour.
  Index row_pitch;
  Index column_pitch;
  Index taps_down;
  Index taps_across;
  Index rows;
  Index count;
  Tile sums;    ///< Sums so far if `continues`, and then the results.
  bool padded;  ///< Whether all rows have room for whole pairs of vectors. If not, they are at least one pair long.
  bool continues;
  const float* centres;  ///< Laid out as `corner` is. Null if more neighbours are to come.
  const float* scalars;
  Tile next_input;  ///< Memory to prefetch, with a row for each of the sweep's.
  Tile next_output;
};

/// The `Vectors` whole vectors that start at `at` in a row.
template <class S, Index Vectors>
[[gnu::flatten]] void sweep_step(const StencilSweep& sweep, Index row, Index at,
                                 const Array<Floats, S::scalar_count>& k) {
  using V = Abreast<Vectors>;
  float* results = sweep.sums.row<float>(row) + at;
  prefetch<Vectors * Floats::vector_bytes, 2>(sweep.next_input.row<float>(row) + at);
  prefetch<Vectors * Floats::vector_bytes, 2>(sweep.next_output.row<float>(row) + at);
  V sums = sweep.continues ? V::load(results) : 0.0F;
  for (Index down = 0; down < sweep.taps_down; ++down) {
    const float* tap = sweep.corner + (row + down) * sweep.row_pitch + at;
    for (Index across = 0; across < sweep.taps_across; ++across, tap += sweep.column_pitch)
      sums = S::add_term(sums, V::load(tap));
  }
  if (sweep.centres != nullptr)
    sums = S::finish(V::load(sweep.centres + row * sweep.row_pitch + at), sums, each_as<V>(k).data());
  store(results, sums);
}

template <class S>
[[gnu::flatten]] void sweep_stencil(const StencilSweep& given) {
  constexpr Index pair = 2 * Floats::lanes;
  const StencilSweep sweep = given;
  const auto k = splat<S::scalar_count>(sweep.scalars);
  for (Index row = 0; row < sweep.rows; ++row) {
    // Each sum waits for its last term, so two vectors alone leave the core half idle.
    Index at = 0;
    for (; at + 2 * pair <= sweep.count; at += 2 * pair) sweep_step<S, 4>(sweep, row, at, k);
    for (; at < sweep.count; at += pair)
      sweep_step<S, 2>(sweep, row, sweep.padded ? at : smaller_of(at, sweep.count - pair), k);
  }
}

/// One of the three axes of a block: its rows, its columns, or its depth, which has no neighbours.
struct StencilAxis {
  Reach reach;        ///< With its stride in bytes.
  Index extent;       ///< Of the output.
  Index output_step;  ///< In bytes.
};

/// Runs a stencil over three axes, a block at a time.
class StencilBlocks {
 public:
  struct Job {
    void (*sweep)(const StencilSweep&);
    const float* scalars;
    const Mapper* load;
    const Mapper* store;
    bool reads_floats;
    bool writes_floats;
    Array<StencilAxis, 3> axes;
  };

  explicit StencilBlocks(const Job& job) : job_(job), axes_(job.axes) {
    // A wide neighbourhood is taken in parts. That depends on the radii alone, which fixes the order of each sum.
    taps_ = {{smaller_of(2 * axes_[0].reach.radius + 1, most_taps),
              smaller_of(2 * axes_[1].reach.radius + 1, most_taps), 1}};
    const Index halo_down = taps_[0] - 1;
    const Index halo_across = taps_[1] - 1;
    // The inner axes get room first, but leave enough for the outer ones to cover several times their halo.
    const Index least_rows = smaller_of(span(0), 1 + 2 * halo_down) + halo_down;
    const Index least_columns = smaller_of(span(1), 1 + 2 * halo_across) + halo_across;
    spans_[2] =
        smaller_of(span(2), larger_of(capacity / (least_rows * least_columns) / Floats::lanes * Floats::lanes, 1));
    spans_[1] = smaller_of(span(1), capacity / (least_rows * spans_[2]) - halo_across);
    sums_pitch_ = round_up(spans_[1] * spans_[2], pair);
    const Index gathered_rows = capacity / ((spans_[1] + halo_across) * spans_[2]) - halo_down;
    spans_[0] = smaller_of(span(0), smaller_of(gathered_rows, capacity / sums_pitch_));
    for (Index axis = 0; axis < 3; ++axis) counts_[axis] = divide_up(spans_[axis], axes_[axis].reach.step);
  }

  /// `input` is the element that the first output is centred on.
  void run(std::byte* output, std::byte* input) {
    if (lines_are_direct()) return run_lines(output, input);
    Array<Index, 3> at{};
    for (at[0] = 0; at[0] < axes_[0].extent; at[0] += counts_[0]) {
      for (at[2] = 0; at[2] < axes_[2].extent; at[2] += counts_[2]) {
        for (at[1] = 0; at[1] < axes_[1].extent; at[1] += counts_[1]) run_block(output, input, at);
      }
    }
  }

 private:
  static constexpr Index capacity = 4096;
  static constexpr Index most_taps = 15;
  static constexpr Index pair = 2 * Floats::lanes;

  /// The input elements from the first output's to the last's. Those that a window steps over are computed and dropped.
  [[nodiscard]] Index span(Index axis) const { return (axes_[axis].extent - 1) * axes_[axis].reach.step + 1; }

  [[nodiscard]] bool in_one_part() const {
    return larger_of(axes_[0].reach.radius, axes_[1].reach.radius) * 2 < most_taps;
  }

  /// Whether the depth is a long run of floats on both sides, so that nothing needs laying out.
  [[nodiscard]] bool lines_are_direct() const {
    const StencilAxis& depth = axes_[2];
    return in_one_part() && job_.reads_floats && job_.writes_floats && depth.extent >= pair &&
           depth.reach.stride == 4 && depth.output_step == 4;
  }

  /// Leaves out the neighbours beyond the edges, which gives the same bits as adding their zeros.
  void run_lines(std::byte* output, std::byte* input) const {
    // The lines under one neighbourhood stay in the second-level cache for the next. Pieces short enough for the first
    // would read main memory in strides.
    const Index most = larger_of(8 * capacity / (taps_[0] * taps_[1]) / pair, 2) * pair;
    const Index pieces = divide_up(axes_[2].extent, most);
    for (Index piece = 0; piece < pieces; ++piece) {
      const Index begin = boundary(axes_[2].extent, 1, piece, pieces);
      const Index count = boundary(axes_[2].extent, 1, piece + 1, pieces) - begin;
      for (Array<Index, 2> at{}; at[0] < axes_[0].extent; ++at[0]) {
        for (at[1] = 0; at[1] < axes_[1].extent; ++at[1]) run_line(output + begin * 4, input + begin * 4, at, count);
      }
    }
  }

  void run_line(std::byte* output, std::byte* input, const Array<Index, 2>& at, Index count) const {
    Array<Index, 2> taps{};
    Index corner = 0;
    for (Index axis = 0; axis < 2; ++axis) {
      const Reach& reach = axes_[axis].reach;
      const Index centre = reach.first + at[axis] * reach.step;
      const Index before = smaller_of(reach.radius, centre);
      taps[axis] = before + smaller_of(reach.radius + 1, reach.length - centre);
      corner -= before * reach.stride / 4;
      input += at[axis] * reach.step * reach.stride;
      output += at[axis] * axes_[axis].output_step;
    }
    const StencilAxis& across = axes_[1];
    const auto* centres = Tile{input, 0, 4}.row<const float>(0);
    job_.sweep({centres + corner,
                axes_[0].reach.stride / 4,
                axes_[1].reach.stride / 4,
                taps[0],
                taps[1],
                1,
                count,
                {output, 0, 4},
                false,
                false,
                centres,
                job_.scalars,
                {input + (across.reach.radius + 2) * across.reach.stride, 0, 4},
                {output + 2 * across.output_step, 0, 4}});
  }

  void run_block(std::byte* output, std::byte* input, const Array<Index, 3>& at) {
    Array<Index, 3> count{};
    for (Index axis = 0; axis < 3; ++axis) {
      const Reach& reach = axes_[axis].reach;
      count[axis] = smaller_of(counts_[axis], axes_[axis].extent - at[axis]);
      size_[axis] = (count[axis] - 1) * reach.step + 1;
      first_[axis] = reach.first + at[axis] * reach.step;
      output += at[axis] * axes_[axis].output_step;
      input += at[axis] * reach.step * reach.stride;
    }
    const Index pitch = (size_[1] + taps_[1] - 1) * size_[2];
    const Tile sums = Tile::of(sums_.data(), sums_pitch_);
    StencilSweep sweep{values_.data(), pitch,   size_[2],     0,    0,   size_[0], size_[1] * size_[2], sums, true,
                       false,          nullptr, job_.scalars, sums, sums};
    const Index radius_down = axes_[0].reach.radius;
    const Index radius_across = axes_[1].reach.radius;
    const bool one_part = in_one_part();
    const bool direct = one_part && job_.writes_floats && size_[2] == 1 && size_[1] >= pair &&
                        axes_[1].output_step == 4 && axes_[0].reach.step == 1 && axes_[1].reach.step == 1;
    if (direct) {
      sweep.sums = {output, axes_[0].output_step, 4};
      sweep.padded = false;
      // The next block lies below this one, unless rows are cut.
      const Index down = size_[1] == axes_[1].extent ? size_[0] : 0;
      sweep.next_input = Tile{input, axes_[0].reach.stride, 4}.from(down, down == 0 ? size_[1] : 0);
      sweep.next_output = sweep.sums.from(down, down == 0 ? size_[1] : 0);
    }
    if (one_part) sweep.centres = values_.data() + radius_down * pitch + radius_across * size_[2];
    for (Index down = -radius_down; down <= radius_down; down += most_taps) {
      for (Index across = -radius_across; across <= radius_across; across += most_taps) {
        sweep.taps_down = smaller_of(most_taps, radius_down + 1 - down);
        sweep.taps_across = smaller_of(most_taps, radius_across + 1 - across);
        gather(input, down, across, pitch);
        job_.sweep(sweep);
        sweep.continues = true;
      }
    }
    if (direct) return;
    if (!one_part) {
      gather(input, 0, 0, pitch);
      sweep.taps_down = 0;
      sweep.centres = values_.data();
      job_.sweep(sweep);
    }
    const Array<Index, 3> kept{{sums_pitch_ * 4 * axes_[0].reach.step, size_[2] * 4 * axes_[1].reach.step, 4}};
    move(*job_.store, output, {{axes_[0].output_step, axes_[1].output_step, axes_[2].output_step}}, sweep.sums.at, kept,
         count);
  }

  /// Lays out the block with its halo, starting `down` and `across` from its first centre.
  void gather(std::byte* input, Index down, Index across, Index pitch) {
    const Array<Index, 2> shift{{down, across}};
    const Array<Index, 3> dense{{pitch * 4, size_[2] * 4, 4}};
    const Array<Index, 3> strides{{axes_[0].reach.stride, axes_[1].reach.stride, axes_[2].reach.stride}};
    const Index total = (size_[0] + taps_[0] - 1) * pitch;
    Array<Index, 3> count = size_;
    Index target = 0;
    Index source = 0;
    bool cut = false;
    for (Index axis = 0; axis < 2; ++axis) {
      const Index begin = first_[axis] + shift[axis];
      const Index wanted = size_[axis] + taps_[axis] - 1;
      const Index skipped = larger_of(-begin, 0);
      count[axis] = smaller_of(wanted, axes_[axis].reach.length - begin) - skipped;
      cut = cut || count[axis] != wanted;
      target += skipped * dense[axis];
      source += (shift[axis] + skipped) * strides[axis];
    }
    const Index cleared = cut ? 0 : total;
    std::memset(values_.data() + cleared, 0, static_cast<std::size_t>(total + pair - cleared) * sizeof(float));
    if (count[0] > 0 && count[1] > 0)
      move(*job_.load, Tile::of(values_.data(), 0).at + target, dense, input + source, strides, count);
  }

  static void move(const Mapper& mapper, std::byte* to, const Array<Index, 3>& to_steps, std::byte* from,
                   const Array<Index, 3>& from_steps, const Array<Index, 3>& count) {
    const Index inner = count[2] == 1 ? 1 : 2;
    for (Index row = 0; row < (inner == 1 ? 1 : count[0]); ++row) {
      const Array<Tile, 2> tiles{{{to + row * to_steps[0], to_steps[inner - 1], to_steps[inner]},
                                  {from + row * from_steps[0], from_steps[inner - 1], from_steps[inner]}}};
      mapper(tiles.data(), count[inner - 1], count[inner]);
    }
  }

  const Job& job_;
  const Array<StencilAxis, 3>& axes_;
  Array<Index, 3> taps_{};
  Array<Index, 3> spans_{};   // The most input elements under one block's outputs,
  Array<Index, 3> counts_{};  // and the most outputs.
  Array<Index, 3> size_{};    // This block's span,
  Array<Index, 3> first_{};   // and where it starts in the whole input.
  Index sums_pitch_;
  alignas(cache_line) Array<float, capacity + pair> values_;
  alignas(cache_line) Array<float, capacity> sums_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

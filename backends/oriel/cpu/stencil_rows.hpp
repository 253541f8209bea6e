// The short way through a stencil along whole rows of adjacent elements. Neighbours come from shifting the vectors on
// either side, so each element is loaded once and nothing is laid out.
#pragma once

#include "oriel/cpu/map_loop.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The lanes of `a` followed by `b`, from lane `First` on.
template <std::size_t First>
struct Slide {
  static constexpr std::size_t source(std::size_t lane, std::size_t /*lanes*/) { return First + lane; }
};

struct StencilRows {
  /// Each sum waits for its last term, so this many rows go side by side.
  static constexpr Index together = Floats::register_count / 8;
  /// Narrow vectors seldom straddle two cache lines, so loading a neighbour costs them no more than a shift.
  static constexpr bool pays = Floats::lanes >= 8 && Floats::fuses;
  static constexpr Index most_radius = Floats::lanes / 3;

  Tile to;
  Tile from;
  Index rows;
  Index length;
  Index radius;
  const float* scalars;
  Traffic traffic;
};

/// It gives the bits of `StencilBlocks`.
template <class S, class T>
class SlidingStencil {
 public:
  [[gnu::flatten]] static void run(const StencilRows& given) {
    const StencilRows job = given;
    const auto k = splat<S::scalar_count>(job.scalars);
    // The hardware cannot follow rows that go side by side, so those some way down are prefetched.
    const Index ahead = round_up(divide_up(page_bytes, job.length * Index{sizeof(T)}), together);
    for (Index top = 0; top < job.rows; top += together) {
      Array<const T*, together> from;
      Array<T*, together> to;
      Vectors before{};
      Vectors centre;
#pragma GCC unroll 4
      for (Index i = 0; i < together; ++i) {
        // The last row stands in for those that are missing.
        const Index row = smaller_of(top + i, job.rows - 1);
        from[i] = job.from.row<const T>(row);
        to[i] = job.to.row<T>(row);
        centre[i] = load_up_to(from[i], job.length);
      }
      for (Index at = 0; at < job.length; at += lanes) {
        const Index left = job.length - at;
        Vectors after{};
        if (left >= 2 * lanes) {
#pragma GCC unroll 4
          for (Index i = 0; i < together; ++i) after[i] = load(from[i] + at + lanes);
        } else if (left > lanes) {
#pragma GCC unroll 4
          for (Index i = 0; i < together; ++i) after[i] = load_first(from[i] + at + lanes, left - lanes);
        }
        Vectors sums{};
        add_terms<-StencilRows::most_radius>(sums, before, centre, after, job.radius);
        const Together results = S::finish(Together(centre), Together(sums), each_as<Together>(k).data());
#pragma GCC unroll 4
        for (Index i = 0; i < together; ++i) store_up_to(to[i] + at, results[i], left);
#pragma GCC unroll 4
        for (Index i = 0; i < together; ++i) before[i] = std::exchange(centre[i], after[i]);
        if (job.traffic == Traffic::cached) continue;
#pragma GCC unroll 4
        for (Index i = 0; i < together; ++i) {
          prefetch<cache_line>(from[i] + at, ahead * job.from.row_step);
          prefetch<cache_line>(to[i] + at, ahead * job.to.row_step);
        }
      }
    }
  }

 private:
  static constexpr Index lanes = Floats::lanes;
  static constexpr Index together = StencilRows::together;
  using Vectors = Array<Floats, together>;
  using Together = Abreast<together>;

  /// Adds the neighbours from `Offset` on that lie within `radius`.
  template <Index Offset>
  static void add_terms(Vectors& sums, const Vectors& before, const Vectors& centre, const Vectors& after,
                        Index radius) {
    if (Offset > radius) return;
    if (-Offset <= radius) {
#pragma GCC unroll 4
      for (Index i = 0; i < together; ++i) {
        const Floats& first = Offset < 0 ? before[i] : centre[i];
        const Floats& second = Offset < 0 ? centre[i] : after[i];
        constexpr auto lane = static_cast<std::size_t>(Offset < 0 ? lanes + Offset : Offset);
        sums[i] = S::add_term(sums[i], Floats(shuffle<Slide<lane>>(first.native, second.native)));
      }
    }
    if constexpr (Offset < StencilRows::most_radius) add_terms<Offset + 1>(sums, before, centre, after, radius);
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

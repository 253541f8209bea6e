// The stencil pattern: each output element comes from its input and a sum over that input's neighbours.
//
//   template <class S>                      StencilPlan(const Backend&, const StencilProblem&, S);
//   template <class Out, class In, class S> void run(const StencilProblem& part, S, const Bindings&) const;
//
// `S` is an empty type with `scalar_count` scalars `k`, and works on any value type:
//
//   out = S::finish(x, sum of S::term(neighbour), k)
//
// The neighbourhood is a box around the element, itself included, and is cut at the input's edges. `S::term(0)` is 0.
// `S::add_term(sum, x)` is a shorter way to `sum + S::term(x)`, which may round only once.
// The stencil of a run need not be the configured one.
#pragma once

#include "oriel/fusion/patterns/space.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// An axis that the neighbourhood extends along. Index `i` of the space is index `first + i * step` of the whole input.
struct Reach {
  Index radius;  ///< Neighbours on each side. It is below `length`.
  Index length;  ///< Of the whole input.
  Index stride;  ///< Between neighbours in the input, in elements.
  Index first;
  Index step;
};

/// Operand 0 is the output and operand 1 the input, which never overlap. The last `reach_count` axes of the space, one
/// or two, are those of `reaches`.
struct StencilProblem {
  Space space;
  Index reach_count;
  Array<Reach, 2> reaches;
};

}  // namespace oriel::inline ORIEL_ISA::detail

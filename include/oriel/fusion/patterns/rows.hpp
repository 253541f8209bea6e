// The rows pattern: reduce along an axis, then map, once or twice over.
//
//   template <RowProgram P, Formula F, Formula E> RowsPlan(const Backend&, const RowsProblem&, P, const F&, const E&);
//   template <class Out, Index Only, RowProgram P, Formula F, Formula E>
//   void run(const RowsProblem& part, P, const F& load, const E& store, const Bindings&) const;
//
// Each element `v` of a row of `n` starts as the value of `load`, which must be the same bits each time it is computed.
// Then, for each stage `S` of the program in turn, with `k` pointing to the program's scalars:
//
//   total   = S::combine over the row of S::term(v, k), from S::identity
//   settled = S::settle(total, n, k)
//   v       = S::advance(v, settled, k)
//
// The element output is `store` with the last `v` as its product; mostly `store` is just `ProductLeaf`. The row output
// is the last `settled`. All these functions take one value type, any. `combine` commutes. The order of combining is
// the back end's own, blocked or pairwise, and depends only on the configured problem.
//
// A long row may be cut into pieces, none empty, that go through the stages alone. `P::merge(a, a_n, b, b_n, k)` turns
// the totals and lengths of two pieces into the totals of both. A second pass then advances each element by the merged
// totals.
#pragma once

#include <boost/hana/basic_tuple.hpp>

#include "oriel/fusion/formula.hpp"
#include "oriel/fusion/patterns/space.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// An empty type with `stage_count` stages, one or two, listed in the Hana tuple type `Stages`. In the bindings, its
/// `scalar_count` scalars follow those of `load` and then of `store`. Totals are an `Array<V, stage_count>`.
template <class P>
concept RowProgram = requires {
  typename P::Stages;
  P::stage_count;
  P::scalar_count;
  P::writes_elements;
  P::writes_rows;
};

template <RowProgram P, Index S>
using StageOf = std::remove_cvref_t<decltype(boost::hana::at_c<static_cast<std::size_t>(S)>(typename P::Stages{}))>;

/// The innermost axis of the space runs along the rows, which are not empty. The operands are the element output if the
/// program writes one, the row output if it writes one, the tensors of `load`, and those of `store`. `Out` is the type
/// of operand 0. The row output is `float`, `half` or `bfloat16`, with stride 0 along the row. It may be exactly one of
/// the inputs, so it is stored after the row's last read.
struct RowsProblem {
  Space space;
  Index outputs;
  Index store_tensors = 0;  ///< The number of tensors of `store`.

  [[nodiscard]] constexpr Index length() const { return space.inner_extent(); }
  [[nodiscard]] constexpr Index rows() const { return space.count(1); }
};

}  // namespace oriel::inline ORIEL_ISA::detail

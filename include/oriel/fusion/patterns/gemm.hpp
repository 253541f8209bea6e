// The gemm pattern: a batch of matrix products, summed in `float`, and a formula on each finished element.
//
//   template <Formula F> GemmPlan(const Backend&, const GemmProblem&, const F& epilogue);
//   template <class Out, class A, class B, Formula F>
//   void run(const GemmProblem& part, const F& epilogue, const Bindings&) const;
//   template <class T> static Allocation pack(const Backend&, const Operand& b);
//
// `pack` copies a B of shape [..., K, N], which is not empty, into whatever layout the back end reads fastest. The
// order of each sum depends only on the configured problem.
#pragma once

#include "oriel/fusion/formula.hpp"
#include "oriel/fusion/patterns/space.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// The last two axes of the space are the output's rows and columns, and the others are the batch. The operands are the
/// output, A, B and then the epilogue's tensors. A has stride 0 along the columns, and B along the rows. The output is
/// apart from A and B, but may be exactly one of the epilogue's tensors.
///
/// A packed B is described as if `pack` had made a dense, row-major copy with `packed_columns` columns: its address is
/// the allocation's, and origin and strides say which of its matrices and columns are meant.
struct GemmProblem {
  static constexpr Index output = 0;
  static constexpr Index a = 1;
  static constexpr Index b = 2;
  static constexpr Index first_epilogue_tensor = 3;

  Space space;
  Index depth;  ///< K. It may be 0, and then A and B have no memory.
  Index a_depth_stride;
  Index b_depth_stride;
  Index packed_columns;  ///< 0 unless B is packed.

  [[nodiscard]] constexpr Index rows() const { return space.inner_extent(1); }
  [[nodiscard]] constexpr Index columns() const { return space.inner_extent(); }
  [[nodiscard]] constexpr Index batches() const { return space.count(2); }
};

/// The epilogue of a plain product. A back end may recognise it.
struct ScaleProduct {
  template <class V>
  V operator()(const V& ab, const V& alpha) const {
    return alpha * ab;
  }
};

/// The key that tuning is stored under, with K as the last extent.
inline std::string config_id(const GemmProblem& problem, std::string_view variant) {
  std::string id = config_id(problem.space, variant);
  add_text(id += 'x', problem.depth);
  return id;
}

}  // namespace oriel::inline ORIEL_ISA::detail

// One run of the gemm pattern, with its types erased.
#pragma once

#include "oriel/cpu/gemm/factor.hpp"
#include "oriel/cpu/gemm/method.hpp"
#include "oriel/cpu/gemm/pairs.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

struct Epilogue {
  Mapper mapper;
  Index tile_count;
  bool reads_product;
  const float* scale;  ///< Not null if the formula only scales the product into floats.
};

/// What is the same for all products of one run.
struct GemmJob {
  GemmMethod method;
  const FactorType* a_type;
  const FactorType* b_type;
  const Pairing* pairing;  ///< Or null.
  Index depth;
  Index packed_columns;
  Epilogue epilogue;

  /// Whether register tiles multiply floats in one block of K, and the sums are only scaled.
  [[nodiscard]] bool is_plain() const {
    return (method.variant == GemmVariant::small || method.variant == GemmVariant::blocked) &&
           depth <= method.depth_block && a_type->is_float() && b_type->is_float() && epilogue.scale != nullptr;
  }
};

/// A matrix product, or a box of one.
struct Product {
  Index rows;
  Index columns;
  Tile a;
  Tile b;  ///< For packed weights, as if they were row-major.
  Index first_packed_column;
  Array<Tile, Mapper::max_tiles> tiles;  ///< The epilogue's.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

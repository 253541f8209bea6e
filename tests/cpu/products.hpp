// Operands for products of floats, and checks of such a product.
#pragma once

#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

namespace products {

using oriel::Index;

/// A matrix of whole numbers with a gap after each row, or after each column if it is `transposed`. The gaps have
/// values too, as do the `skipped` places before it.
struct Matrix {
  oriel::Shape shape;
  oriel::Strides strides;
  Index first;
  std::vector<float> values;

  Matrix(Index rows, Index columns, bool transposed, Index gap, Index skipped = 0)
      : shape{rows, columns},
        strides(transposed ? oriel::Strides{1, rows + gap} : oriel::Strides{columns + gap, 1}),
        first(skipped) {
    for (Index i = 0; i < first + (rows + gap) * (columns + gap); ++i)
      values.push_back(static_cast<float>(i * i % 13 - 6));
  }

  float& at(Index row, Index column) { return values[first + row * strides[0] + column * strides[1]]; }
  auto view() { return oriel::wrap(values.data() + first, shape, strides); }

  /// The sums of whole numbers are the same in any order, but those of these values show it.
  [[nodiscard]] Matrix in_sevenths() const {
    Matrix parts = *this;
    for (float& value : parts.values) value /= 7;
    return parts;
  }
};

inline void check_whole_numbers(Matrix& a, Matrix& b, Matrix& out) {
  Matrix scaled = out;
  Matrix added = out;
  for (Index row = 0; row < out.shape[0]; ++row) {
    for (Index column = 0; column < out.shape[1]; ++column) {
      double sum = 0;
      for (Index k = 0; k < a.shape[1]; ++k) sum += double{a.at(row, k)} * double{b.at(k, column)};
      scaled.at(row, column) = static_cast<float>(3 * sum);
      added.at(row, column) = static_cast<float>(3 * sum - 2 * double{out.at(row, column)});
    }
  }
  oriel::gemm(oriel::Cpu(), a.view(), b.view(), out.view(), out.view(), {.alpha = 3, .beta = -2});
  REQUIRE(out.values == added.values);
  oriel::gemm(oriel::Cpu(), a.view(), b.view(), out.view(), {.alpha = 3});
  REQUIRE(out.values == scaled.values);
}

/// The windows run as on the common core, so every other core gives its bits.
inline void check_windows(Matrix a, Matrix b, Matrix out) {
  Matrix parts = out;
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a.view().info(), b.view().info(), out.view().info());
  kernel.run(a.view(), b.view(), out.view());
  const support::AssumedCore assumed(oriel::detail::cpu::common_core);
  for (Index row = 0; row < 3 && row < out.shape[0]; ++row) {
    for (Index column = 0; column < 2 && column < out.shape[1]; ++column) {
      kernel.run(a.view(), b.view(), parts.view(),
                 kernel.window().with(0, {row, out.shape[0], 3}).with(1, {column, out.shape[1], 2}));
    }
  }
  REQUIRE(parts.values == out.values);
}

inline void check_values_and_windows(Matrix& a, Matrix& b, Matrix& out) {
  check_whole_numbers(a, b, out);
  check_windows(a.in_sevenths(), b.in_sevenths(), out);
}

}  // namespace products

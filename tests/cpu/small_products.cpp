// Products of floats that stay in the caches, in every layout. Each side crosses the sizes at which the loops change.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

using oriel::Index;

namespace {

/// A matrix with a gap after each row, or after each column if it is `transposed`. The gaps have values too.
struct Matrix {
  oriel::Shape shape;
  oriel::Strides strides;
  std::vector<float> values;

  Matrix(Index rows, Index columns, bool transposed, Index gap, float unit)
      : shape{rows, columns}, strides(transposed ? oriel::Strides{1, rows + gap} : oriel::Strides{columns + gap, 1}) {
    for (Index i = 0; i < (rows + gap) * (columns + gap); ++i)
      values.push_back(static_cast<float>(i * i % 13 - 6) * unit);
  }

  float& at(Index row, Index column) { return values[row * strides[0] + column * strides[1]]; }
  auto view() { return oriel::wrap(values.data(), shape, strides); }
};

/// Calls `check(a, b, out)` for each layout and size.
template <class Check>
void for_small_products(float unit, const Check& check) {
  const int layout = GENERATE(range(0, 8));
  const Index rows = GENERATE(1, 3, 7, 13, 17, 50, 211);
  for (const Index depth : {1, 3, 9, 45, 203}) {
    for (const Index columns : {1, 2, 4, 5, 8, 13, 19, 40, 71, 149}) {
      if (rows * depth * columns > 200000) continue;
      CAPTURE(layout, rows, depth, columns);
      const Index gap = (rows + depth + columns) % 2 * 3;
      Matrix a(rows, depth, (layout & 1) != 0, gap, unit);
      Matrix b(depth, columns, (layout & 2) != 0, gap, unit);
      Matrix out(rows, columns, (layout & 4) != 0, gap, unit);
      check(a, b, out);
    }
  }
}

}  // namespace

TEST_CASE("a small product of whole numbers is exact, and leaves the output's gaps alone", "[gemm]") {
  for_small_products(1, [](Matrix& a, Matrix& b, Matrix& out) {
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
  });
}

TEST_CASE("a small product has the same bits in windows that skip rows and columns", "[gemm]") {
  for_small_products(1.0F / 7, [](Matrix& a, Matrix& b, Matrix& out) {
    Matrix parts = out;
    const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a.view().info(), b.view().info(), out.view().info());
    kernel.run(a.view(), b.view(), out.view());
    for (Index row = 0; row < 3 && row < out.shape[0]; ++row) {
      for (Index column = 0; column < 2 && column < out.shape[1]; ++column) {
        kernel.run(a.view(), b.view(), parts.view(),
                   kernel.window().with(0, {row, out.shape[0], 3}).with(1, {column, out.shape[1], 2}));
      }
    }
    REQUIRE(parts.values == out.values);
  });
}

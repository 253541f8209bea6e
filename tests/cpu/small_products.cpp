// Products of floats with one block of K, in every layout. Each side crosses the sizes at which the loops change.
#include <limits>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "products.hpp"

using oriel::Index;
using products::check_values_and_windows;
using products::check_whole_numbers;
using products::check_windows;
using products::Matrix;

namespace {

/// Calls `check(a, b, out)` for each layout and size.
template <class Check>
void for_small_products(const Check& check) {
  const int layout = GENERATE(range(0, 8));
  const Index rows = GENERATE(1, 3, 7, 13, 17, 50, 211);
  for (const Index depth : {1, 3, 9, 45, 203}) {
    for (const Index columns : {1, 2, 4, 5, 8, 13, 19, 40, 71, 149}) {
      if (rows * depth * columns > 200000) continue;
      CAPTURE(layout, rows, depth, columns);
      const Index gap = (rows + depth + columns) % 2 * 3;
      Matrix a(rows, depth, (layout & 1) != 0, gap);
      Matrix b(depth, columns, (layout & 2) != 0, gap);
      Matrix out(rows, columns, (layout & 4) != 0, gap);
      check(a, b, out);
    }
  }
}

}  // namespace

TEST_CASE("a small product of whole numbers is exact, and leaves the output's gaps alone", "[gemm]") {
  for_small_products(check_whole_numbers);
}

TEST_CASE("a small product has the same bits in windows that skip rows and columns", "[gemm]") {
  for_small_products([](const Matrix& a, const Matrix& b, const Matrix& out) {
    check_windows(a.in_sevenths(), b.in_sevenths(), out);
  });
}

TEST_CASE("a long product with a side of 5 to 8 is exact, and has the same bits in windows", "[gemm]") {
  const int layout = GENERATE(range(0, 8));
  const auto [rows, depth, columns] =
      GENERATE(table<Index, Index, Index>({{803, 6, 5}, {395, 383, 7}, {401, 384, 8}, {6, 37, 777}}));
  CAPTURE(layout, rows, depth, columns);
  Matrix a(rows, depth, (layout & 1) != 0, depth % 2);
  Matrix b(depth, columns, (layout & 2) != 0, 0);
  Matrix out(rows, columns, (layout & 4) != 0, depth % 2);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a tall product of one narrow tile is exact, and has the same bits in windows", "[gemm]") {
  // One band and several, with rows left after the last whole tile.
  const Index rows = GENERATE(12, 41, 3307);
  const Index depth = GENERATE(4, 20);
  const Index columns = GENERATE(4, 8, 13, 16, 32, 48);
  CAPTURE(rows, depth, columns);
  Matrix a(rows, depth, false, 1);
  Matrix b(depth, columns, false, 0, 1);
  Matrix out(rows, columns, false, 2);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a window of one row of each batch has the bits of the whole product by transposed weights", "[gemm]") {
  constexpr Index batches = 21;
  constexpr Index rows = 7;
  Matrix a = Matrix(batches * (rows + 1), 40, false, 0).in_sevenths();
  Matrix b = Matrix(40, 500, true, 0).in_sevenths();
  Matrix whole(batches * rows, 500, false, 0);
  Matrix parts = whole;
  // The gap after each batch keeps the batches from joining into one matrix, until a window leaves them one row each.
  const auto batched_a = a.view().reshape({batches, rows + 1, 40}).slice(1, 0, rows);
  const auto batched = [&](Matrix& out) { return out.view().reshape({batches, rows, 500}); };
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), batched_a.info(), b.view().info(), batched(whole).info());
  kernel.run(batched_a, b.view(), batched(whole));
  for (Index row = 0; row < rows; ++row)
    kernel.run(batched_a, b.view(), batched(parts), kernel.window().with(1, {row, row + 1, 1}));
  REQUIRE(parts.values == whole.values);
}

TEST_CASE("a product whose A is large enough to be prefetched is exact", "[gemm]") {
  const auto [rows, depth, columns] =
      GENERATE(table<Index, Index, Index>({{185051, 17, 2}, {95333, 33, 13}, {49157, 64, 24}}));
  CAPTURE(rows, depth, columns);
  Matrix a(rows, depth, false, 0);
  Matrix b(depth, columns, false, 0);
  Matrix out(rows, columns, false, 1);
  check_whole_numbers(a, b, out);
}

TEST_CASE("an infinity at either end of an odd depth reaches its own row of a narrow product, and no other", "[gemm]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr Index rows = 40;
  constexpr Index depth = 31;
  constexpr Index columns = 6;
  const Index k = GENERATE(0, 30);
  std::vector<float> a(rows * depth, 1.0F);
  const std::vector<float> b(depth * columns, 2.0F);
  std::vector<float> out(rows * columns);
  a[9 * depth + k] = infinity;
  oriel::gemm(oriel::Cpu(), oriel::wrap(a.data(), {rows, depth}), oriel::wrap(b.data(), {depth, columns}),
              oriel::wrap(out.data(), {rows, columns}));
  for (Index i = 0; i < rows * columns; ++i) REQUIRE(out[i] == (i / columns == 9 ? infinity : 62.0F));
}

// Products with at most four steps of K, and products whose K is by far their longest side.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>

#include "products.hpp"

using oriel::Index;
using products::check_values_and_windows;
using products::check_whole_numbers;
using products::Matrix;

TEST_CASE("a shallow product is exact wherever its rows start, and has the same bits in windows", "[gemm]") {
  // One and several blocks of columns. An odd pitch starts the rows at every place in a vector.
  const auto [rows, columns] = GENERATE(table<Index, Index>({{33, 64}, {17, 402}, {3, 5500}, {1, 2050}}));
  const Index depth = GENERATE(range(1, 5));
  const int layout = GENERATE(range(0, 4));
  CAPTURE(rows, depth, columns, layout);
  Matrix a(rows, depth, (layout & 1) != 0, 0, 1);
  Matrix b(depth, columns, (layout & 2) != 0, 0, 2);
  Matrix out(rows, columns, false, 1, depth);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a shallow product beyond the caches is exact, and has the same bits in windows", "[gemm]") {
  // The output's pitch is whole cache lines, so that it streams.
  const auto [rows, depth, columns, transposed] = GENERATE(
      table<Index, Index, Index, bool>({{3, 3, 1600003, false}, {4, 4, 1200000, true}, {3100, 1, 3075, false}}));
  CAPTURE(rows, depth, columns, transposed);
  Matrix a(rows, depth, transposed, 0);
  Matrix b(depth, columns, transposed, 0, 2);
  Matrix out(rows, columns, false, -columns & 15, depth);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a deep product is exact, and has the same bits in windows", "[gemm]") {
  // With one vector of columns: an even and an odd number of blocks, under every height of strip.
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>({{1, 2305, 3},
                                                                           {2, 2304, 4},
                                                                           {3, 2689, 3},
                                                                           {4, 1700, 4},
                                                                           {5, 1290, 4},
                                                                           {6, 1537, 13},
                                                                           {7, 1153, 8},
                                                                           {8, 1200, 16},
                                                                           {15, 1160, 11},
                                                                           {9, 701, 16},
                                                                           {13, 401, 53},
                                                                           {30, 1024, 8}}));
  const int layout = GENERATE(0, 1, 4, 5);
  CAPTURE(rows, depth, columns, layout);
  Matrix a(rows, depth, (layout & 1) != 0, 0);
  Matrix b(depth, columns, false, 1);
  Matrix out(rows, columns, (layout & 4) != 0, 1);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a deep product from main memory is exact", "[gemm]") {
  const bool transposed = GENERATE(false, true);
  // Fewer rows are prefetched only for larger factors.
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>({{35, 45001, 37}, {18, 280001, 16}}));
  CAPTURE(transposed, rows, depth, columns);
  Matrix a(rows, depth, transposed, 0);
  Matrix b(depth, columns, false, 0);
  Matrix out(rows, columns, false, 0);
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a.view().info(), b.view().info(), out.view().info());
  REQUIRE(kernel.variant() == "deep");
  check_whole_numbers(a, b, out);
}

TEST_CASE("a deep product takes a factor that repeats or runs backwards along K", "[gemm]") {
  constexpr Index depth = 2401;
  const Index a_step = GENERATE(-4, 0, 4);
  const Index b_step = GENERATE(-4, 0, 4);
  CAPTURE(a_step, b_step);
  Matrix a(4, depth, true, 0);
  Matrix b(depth, 4, false, 0);
  Matrix out(4, 4, false, 0);
  a.strides[1] = a_step;
  b.strides[0] = b_step;
  a.first = a_step < 0 ? 4 * (depth - 1) : 0;
  b.first = b_step < 0 ? 4 * (depth - 1) : 0;
  check_whole_numbers(a, b, out);
}

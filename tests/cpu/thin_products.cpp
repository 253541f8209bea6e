// Products with one short side and one long one.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "products.hpp"

using oriel::Index;
using products::check_values_and_windows;
using products::check_whole_numbers;
using products::Matrix;

TEST_CASE("a thin product is exact, and has the same bits in windows", "[gemm]") {
  // Every height of strip, one and several blocks of K and of columns, and rows of B that are whole lines or not.
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>(
      {{5, 523, 512}, {6, 386, 1400}, {7, 257, 1040}, {13, 33, 531}, {16, 50, 2049}, {29, 195, 3072}, {47, 65, 4050}}));
  const bool transposed = GENERATE(false, true);
  CAPTURE(rows, depth, columns, transposed);
  Matrix a(rows, depth, transposed, depth % 2);
  Matrix b(depth, columns, false, 0);
  Matrix out(rows, columns, false, 3);
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a.view().info(), b.view().info(), out.view().info());
  REQUIRE(kernel.variant() == "bands");
  check_values_and_windows(a, b, out);
}

TEST_CASE("a thin product by a B that stays in a cache is exact, and has the same bits in windows", "[gemm]") {
  // One to twelve strips of eight rows, by panels that are copied or not, and that fill the columns or not.
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>(
      {{8, 70, 1393}, {7, 13, 1183}, {13, 21, 1024}, {16, 148, 592}, {33, 20, 389}, {79, 9, 1440}, {96, 190, 290}}));
  const bool transposed = GENERATE(false, true);
  CAPTURE(rows, depth, columns, transposed);
  Matrix a(rows, depth, transposed, 0);
  Matrix b(depth, columns, false, 0, 3);
  Matrix out(rows, columns, false, 1);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a thin product by a narrow B, or of many rows, is exact and has the same bits in windows", "[gemm]") {
  // Walks of the fewest panels, and in layers that divide a block of K.
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>(
      {{7, 1409, 193}, {16, 1171, 239}, {33, 931, 289}, {49, 383, 304}, {71, 771, 400}, {96, 281, 1024}}));
  const bool transposed = GENERATE(false, true);
  CAPTURE(rows, depth, columns, transposed);
  Matrix a(rows, depth, transposed, 0);
  Matrix b(depth, columns, false, 0, 1);
  Matrix out(rows, columns, false, 1);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a thin product is exact wherever the rows of B start in their cache lines", "[gemm]") {
  const Index skipped = GENERATE(range(0, 16));
  const Index columns = GENERATE(517, 1024, 1039);
  // Wide panels take only a B that is larger than the second-level cache.
  const Index depth = 270000 / columns;
  CAPTURE(skipped, columns);
  Matrix a(19, depth, false, 0);
  Matrix b(depth, columns, false, -columns & 15, skipped);
  Matrix out(19, columns, false, 1);
  check_whole_numbers(a, b, out);
}

TEST_CASE("a thin product has the same bits in two ranges of columns, and on three threads", "[gemm]") {
  constexpr Index rows = 21;
  constexpr Index columns = 2080;
  const Index cut = GENERATE(3, 1029);
  Matrix a = Matrix(rows, 201, false, 0).in_sevenths();
  Matrix b = Matrix(201, columns, false, 0).in_sevenths();
  Matrix whole(rows, columns, false, 0);
  Matrix parts = whole;
  oriel::gemm(support::eager_pool(3, 16384), a.view(), b.view(), whole.view());
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a.view().info(), b.view().info(), parts.view().info());
  kernel.run(a.view(), b.view(), parts.view(), kernel.window().with(1, {cut, columns}));
  kernel.run(a.view(), b.view(), parts.view(), kernel.window().with(1, {0, cut}));
  REQUIRE(parts.values == whole.values);
}

TEMPLATE_TEST_CASE("a thin product of 16-bit factors is exact", "[gemm]", oriel::half, oriel::bfloat16) {
  const auto [rows, depth, columns] =
      GENERATE(table<Index, Index, Index>({{5, 259, 1056}, {9, 510, 515}, {22, 35, 1088}}));
  const Index skipped = GENERATE(0, 5, 24);
  CAPTURE(rows, depth, columns, skipped);
  std::vector<TestType> values;
  for (Index i = 0; i < skipped + (rows + columns) * depth; ++i)
    values.emplace_back(static_cast<float>(i * i % 13 - 6));
  const TestType* const a = values.data() + skipped;
  const TestType* const b = a + rows * depth;
  std::vector<float> expected;
  for (Index i = 0; i < rows * columns; ++i) {
    double sum = 0;
    for (Index k = 0; k < depth; ++k) {
      sum += double{static_cast<float>(a[i / columns * depth + k])} *
             double{static_cast<float>(b[k * columns + i % columns])};
    }
    expected.push_back(static_cast<float>(sum));
  }
  std::vector<float> out(expected.size(), -1);
  oriel::gemm(oriel::Cpu(), oriel::wrap(a, {rows, depth}), oriel::wrap(b, {depth, columns}),
              oriel::wrap(out.data(), {rows, columns}));
  REQUIRE(out == expected);
}

TEST_CASE("a colour matrix is exact on pixels with and without gaps", "[gemm]") {
  const Index channels = GENERATE(2, 3);
  const Index results = GENERATE(2, 3, 4);
  const Index gap = GENERATE(0, 1);
  CAPTURE(channels, results, gap);
  Matrix a(20011, channels, false, gap);
  Matrix b(channels, results, false, 0);
  Matrix out(20011, results, false, gap);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a long product with a shallow factor is exact in every layout, and has the same bits in windows", "[gemm]") {
  // B is transposed a panel at a time, or spared that. A column-major A is read where it lies, or spared its copy.
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>({{11, 3, 2101},
                                                                           {11, 5, 1301},
                                                                           {19, 127, 531},
                                                                           {16, 64, 1103},
                                                                           {3, 16, 1024},
                                                                           {6007, 3, 16},
                                                                           {1031, 20, 41},
                                                                           {2304, 9, 131},
                                                                           {1103, 101, 40}}));
  const int layout = GENERATE(range(0, 8));
  CAPTURE(rows, depth, columns, layout);
  Matrix a(rows, depth, (layout & 1) != 0, 0);
  Matrix b(depth, columns, (layout & 2) != 0, 0);
  Matrix out(rows, columns, (layout & 4) != 0, 1);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a product of up to four rows is exact at any width, and has the same bits in windows", "[gemm]") {
  // Each width of a single row's tile, and sweeps that end in a part of a step, along B's rows and down them.
  const Index rows = GENERATE(range(1, 5));
  const Index depth = GENERATE(67, 133, 390);
  const Index columns = GENERATE(16, 31, 41, 64, 97, 128, 155, 409);
  CAPTURE(rows, depth, columns);
  Matrix a(rows, depth, false, 1);
  Matrix b(depth, columns, false, 0);
  Matrix out(rows, columns, false, 2);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a few rows by weights beyond the caches are exact, and have the same bits in windows", "[gemm]") {
  const auto [rows, depth, columns] = GENERATE(table<Index, Index, Index>({{1, 4500, 707},
                                                                           {1, 17, 190000},
                                                                           {2, 1000, 3153},
                                                                           {3, 20, 160006},
                                                                           {4, 70, 45001},
                                                                           {4, 130, 24208},
                                                                           {7, 2300, 4111},
                                                                           {11, 100, 32003},
                                                                           {14, 1024, 3103},
                                                                           {21, 384, 8209}}));
  CAPTURE(rows, depth, columns);
  Matrix a(rows, depth, false, 0);
  Matrix b(depth, columns, true, 0);
  Matrix out(rows, columns, false, 2);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a few rows by long rows of B in main memory are exact", "[gemm]") {
  Matrix a(2, 2301, false, 0);
  Matrix b(2301, 4111, false, 0);
  Matrix out(2, 4111, false, 0);
  check_whole_numbers(a, b, out);
}

TEST_CASE("a tall, deep product by a few columns is exact, and has the same bits in windows", "[gemm]") {
  // A row-major A is prefetched from 12 MiB, and a column-major one is read where it lies up to that.
  const auto [rows, depth, columns, transposed] = GENERATE(table<Index, Index, Index, bool>({{4003, 801, 8, false},
                                                                                             {3214, 990, 13, false},
                                                                                             {7801, 411, 70, false},
                                                                                             {3109, 1024, 16, false},
                                                                                             {311, 801, 16, false},
                                                                                             {509, 411, 70, true}}));
  CAPTURE(rows, depth, columns, transposed);
  Matrix a(rows, depth, transposed, 0);
  Matrix b(depth, columns, false, 0);
  Matrix out(rows, columns, false, 1);
  check_values_and_windows(a, b, out);
}

TEST_CASE("a product by a few columns of a wide matrix is exact, and has the same bits in windows", "[gemm]") {
  // The whole product copies B, whose rows share sets of the cache. A third of its rows reads B where it lies.
  const Index depth = GENERATE(17, 96, 380, 500);
  const Index columns = GENERATE(3, 8, 16, 20, 54, 64);
  const bool transposed = GENERATE(false, true);
  CAPTURE(depth, columns, transposed);
  Matrix a(33, depth, transposed, 0);
  Matrix b(depth, columns, false, 256 - columns);
  Matrix out(33, columns, false, 0);
  check_values_and_windows(a, b, out);
}

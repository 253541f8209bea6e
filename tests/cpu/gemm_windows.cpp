// Windows and epilogues for which a Gemm takes other loops than for the whole, plain product.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

using oriel::Index;

namespace {

/// Their sums round, so the order shows.
std::vector<float> sevenths(Index count) {
  std::vector<float> values;
  for (Index i = 0; i < count; ++i) values.push_back(static_cast<float>(i * i % 101 - 50) / 7);
  return values;
}

}  // namespace

// It turns the batch into rows, which may be more than the product that chose the variant has.
TEMPLATE_TEST_CASE("a window takes the last row of each product in a batch", "[gemm]", float, oriel::bfloat16) {
  const Index batches = GENERATE(5, 6, 9, 41);
  const Index rows = GENERATE(2, 7);
  const Index depth = 256;
  const Index columns = 131;
  const bool transposed = GENERATE(false, true);
  CAPTURE(batches, rows, transposed);
  std::vector<float> a;
  std::vector<TestType> b;
  for (Index i = 0; i < batches * (rows + 1) * depth; ++i) a.push_back(static_cast<float>(i % 7 - 3));
  for (Index i = 0; i < depth * columns; ++i) b.emplace_back(static_cast<float>(i % 11 - 5));
  const oriel::Strides strides = transposed ? oriel::Strides{1, depth} : oriel::Strides{columns, 1};

  std::vector<float> expected(static_cast<std::size_t>(batches * rows * columns), -1);
  std::vector<float> out = expected;
  for (Index batch = 0; batch < batches; ++batch) {
    for (Index column = 0; column < columns; ++column) {
      double sum = 0;
      for (Index k = 0; k < depth; ++k) {
        sum += double{a[(batch * (rows + 1) + rows - 1) * depth + k]} *
               double{static_cast<float>(b[k * strides[0] + column * strides[1]])};
      }
      expected[(batch * rows + rows - 1) * columns + column] = static_cast<float>(sum);
    }
  }

  // The gap after each matrix of A keeps the whole batch from being one matrix.
  const auto a_view = oriel::wrap(a.data(), {batches, rows + 1, depth}).slice(1, 0, rows);
  const auto b_view = oriel::wrap(b.data(), {depth, columns}, strides);
  const auto out_view = oriel::wrap(out.data(), {batches, rows, columns});
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a_view.info(), b_view.info(), out_view.info());
  kernel.run(a_view, b_view, out_view, kernel.window().with(1, {rows - 1, rows}));
  CHECK(out == expected);
}

TEST_CASE("the last few columns have the same bits in a window of one row", "[gemm]") {
  constexpr Index rows = 35;
  const Index depth = GENERATE(4, 7, 29, 150, 803);
  const Index columns = GENERATE(1, 2, 3, 4, 17, 34, 67, 100);
  CAPTURE(depth, columns);
  const std::vector<float> values = sevenths((rows + columns) * depth);
  const auto a = oriel::wrap(values.data(), {rows, depth});
  const auto b = oriel::wrap(values.data() + rows * depth, {depth, columns});
  std::vector<float> whole(static_cast<std::size_t>(rows * columns), -1);
  std::vector<float> by_rows(whole.size(), -2);
  const auto out = oriel::wrap(whole.data(), {rows, columns});
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), a.info(), b.info(), out.info(), {.alpha = 0.3F});
  kernel.run(a, b, out);
  for (Index row = 0; row < rows; ++row)
    kernel.run(a, b, oriel::wrap(by_rows.data(), {rows, columns}), kernel.window().with(0, {row, row + 1}));
  CHECK(whole == by_rows);
}

TEST_CASE("a narrow product has the same variant and bits with a C of zeros", "[gemm]") {
  constexpr Index rows = 601;
  const Index depth = GENERATE(5, 32, 150);
  const Index columns = GENERATE(1, 2, 4);
  CAPTURE(depth, columns);
  const std::vector<float> values = sevenths((rows + columns) * depth);
  const auto a = oriel::wrap(values.data(), {rows, depth});
  const auto b = oriel::wrap(values.data() + rows * depth, {depth, columns});
  std::vector<float> plain(static_cast<std::size_t>(rows * columns), -1);
  std::vector<float> added(plain.size(), 0);
  const auto out = oriel::wrap(added.data(), {rows, columns});
  using Kernel = oriel::Gemm<oriel::Cpu, float>;
  const Kernel kernel(oriel::Cpu(), a.info(), b.info(), out.info(), out.info());
  kernel.run(a, b, out, out);
  oriel::gemm(oriel::Cpu(), a, b, oriel::wrap(plain.data(), {rows, columns}));
  CHECK(added == plain);
  CHECK(kernel.variant() == Kernel::select_variant(a.info(), b.info(), out.info()));
}

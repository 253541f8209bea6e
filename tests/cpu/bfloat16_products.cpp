// Some CPUs multiply two bfloat16 factors in pairs, by an instruction that flushes subnormals.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::bfloat16;
using oriel::Index;

std::vector<bfloat16> varied(Index count, float step) {
  std::vector<bfloat16> values;
  for (Index i = 0; i < count; ++i) values.emplace_back(static_cast<float>(i * 37 % 1013 - 500) * step);
  return values;
}

/// One block of K is a chain of additions, each of an exact product, and each rounded to `float`.
std::vector<float> chained(const std::vector<bfloat16>& a, const std::vector<bfloat16>& b, Index depth) {
  const Index columns = std::ssize(b) / depth;
  std::vector<float> sums;
  for (Index at = 0; at < std::ssize(a) / depth * columns; ++at) {
    float sum = 0;
    for (Index k = 0; k < depth; ++k) {
      const double product = double{static_cast<float>(a[at / columns * depth + k])} *
                             double{static_cast<float>(b[k * columns + at % columns])};
      sum = static_cast<float>(double{sum} + product);
    }
    sums.push_back(sum);
  }
  return sums;
}

}  // namespace

TEST_CASE("a product of bfloat16 factors adds one term after another, and keeps subnormals", "[gemm]") {
  const Index rows = 211;
  const Index depth = GENERATE(1, 32, 49, 301);
  // A deep product of 7 columns would be made of dot products, which take no pairs and add in another order.
  const Index columns = GENERATE_COPY(depth < 200 ? 7 : 15, 150);
  std::vector<bfloat16> a = varied(rows * depth, 0.031F);
  std::vector<bfloat16> b = varied(depth * columns, 0.0013F);
  const auto set_term = [&](Index row, Index column, float of_a, float of_b) {
    for (Index k = 0; k < depth; ++k) {
      a[row * depth + k] = bfloat16(k + 1 == depth ? of_a : 0);
      b[k * columns + column] = bfloat16(k + 1 == depth ? of_b : 0);
    }
  };
  SECTION("with ordinary values") {}
  SECTION("with a subnormal in the last row of A") { set_term(rows - 1, 0, 0x1p-130F, 0x1p100F); }
  SECTION("with a subnormal in the last column of B") { set_term(0, columns - 1, 0x1p100F, 0x1p-130F); }
  SECTION("with a subnormal product") { set_term(rows / 2, 1, 0x1p-64F, 0x1p-64F); }

  std::vector<float> out(static_cast<std::size_t>(rows * columns));
  oriel::gemm(oriel::Cpu(), oriel::wrap(a.data(), {rows, depth}), oriel::wrap(b.data(), {depth, columns}),
              oriel::wrap(out.data(), {rows, columns}));
  CHECK(out == chained(a, b, depth));
}

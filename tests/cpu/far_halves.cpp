// Thin products whose large factor has 16-bit elements, and lies beyond the caches.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/catch.hpp"

using oriel::Index;

TEST_CASE("a thin product of far halves is exact", "[gemm]") {
  Index rows = 0;
  Index depth = 0;
  Index columns = 0;
  std::string_view variant;
  std::tie(rows, depth, columns, variant) = GENERATE(table<Index, Index, Index, std::string_view>(
      {{33001, 200, 7, "dots"}, {6, 27, 240007, "bands"}, {2, 1001, 6403, "packed"}, {5, 3001, 2111, "packed"}}));
  CAPTURE(rows, depth, columns);
  const auto number = [](Index i) { return static_cast<float>(i * i % 251 % 9 - 4); };
  const auto halves = [&](Index count) {
    std::vector<oriel::half> values;
    for (Index i = 0; i < count; ++i) values.emplace_back(number(i));
    return values;
  };
  std::vector<double> expected(static_cast<std::size_t>(rows * columns));
  for (Index at = 0; at < rows * columns; ++at) {
    expected[at] = number(at % columns);
    for (Index k = 0; k < depth; ++k)
      expected[at] += double{number(at / columns * depth + k)} * double{number(k * columns + at % columns)};
  }

  const oriel::Cpu device;
  const auto a = oriel::upload(device, halves(rows * depth), {rows, depth});
  const auto b = oriel::upload(device, halves(depth * columns), {depth, columns});
  const auto bias = oriel::upload(device, halves(columns));
  auto out = oriel::empty<float>(device, {rows, columns});
  const auto multiply = [&](const auto& weights) {
    CHECK(oriel::Gemm<oriel::Cpu, float>(device, a.info(), weights.info(), out.info()).variant() == variant);
    oriel::gemm(device, a, weights, bias, out);
  };
  variant == "packed" ? multiply(oriel::pack(device, b)) : multiply(b);
  CHECK(std::vector<double>(out.native(), out.native() + rows * columns) == expected);
}

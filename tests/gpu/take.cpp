// Take in the programs for large work, and from a table that no storage block can hold.
#include <array>
#include <cstdint>
#include <numeric>
#include <oriel/gles.hpp>
#include <oriel/kernels/copy.hpp>
#include <oriel/kernels/take.hpp>
#include <oriel/opencl.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Index;

oriel::Gles with_small_blocks() {
  oriel::GpuOptions options;
  options.limits.block_bytes = 4096;
  return oriel::Gles(options);
}

}  // namespace

TEMPLATE_TEST_CASE("A large Take finds rows at any alignment", "[take]", oriel::OpenCL, oriel::Gles) {
  const TestType dev;
  using Row = std::array<Index, 2>;
  const auto [columns, pitch] = GENERATE(Row{304, 304}, Row{304, 307}, Row{301, 304}, Row{300, 300}, Row{304, 306});
  constexpr std::int32_t slots = 101;
  std::vector<std::uint16_t> values(slots * pitch);
  std::iota(values.begin(), values.end(), 1);
  std::vector<std::int32_t> indices;
  std::vector<std::uint16_t> expected;
  for (std::int32_t i = 0; i < 3500; ++i) {
    const std::int32_t slot = indices.emplace_back(i * 37 % (slots + 2) - 1);
    for (Index column = 0; column < columns; ++column)
      expected.push_back(slot >= 0 && slot < slots ? values[slot * pitch + column] : 0);
  }
  const auto table = oriel::upload(dev, values, {slots, pitch});
  auto out = oriel::upload(dev, std::vector<std::uint16_t>(expected.size(), 0xFFFF), {indices.size(), columns});
  oriel::take(dev, table.slice(1, 0, columns), oriel::upload(dev, indices), out);
  CHECK((oriel::download(dev, out) == expected));
}

// Only OpenGL ES binds less than a whole buffer.
TEST_CASE("Take visits a large table in slabs", "[take]") {
  const auto dev = with_small_blocks();
  constexpr Index side = 101;
  std::vector<std::uint16_t> values(side * side);
  std::iota(values.begin(), values.end(), 1);
  const auto square = oriel::upload(dev, values, {side, side});
  std::vector<std::int32_t> indices{-1, side, INT32_MAX, INT32_MIN};
  for (std::int32_t i = 0; i < side; ++i) indices.push_back(i * 37 % 101);

  const auto check = [&](const auto& table, Index first, Index row_step, Index column_step) {
    std::vector<std::uint16_t> expected;
    for (const Index row : indices) {
      for (Index column = 0; column < side; ++column) {
        expected.push_back(row >= 0 && row < side ? values[first + row * row_step + column * column_step] : 0);
      }
    }
    auto out = oriel::upload(dev, std::vector<std::uint16_t>(expected.size(), 0xFFFF), {indices.size(), side});
    oriel::take(dev, table, oriel::upload(dev, indices), out);
    CHECK(oriel::download(dev, out) == expected);
  };
  check(square, 0, side, 1);
  check(square.slice(0, -1, -side - 1, -1), (side - 1) * side, -side, 1);
  check(square.permute({1, 0}), 0, 1, side);
}

TEST_CASE("Take in place is refused where it would need slabs", "[take]") {
  const auto dev = with_small_blocks();
  const auto table = oriel::upload(dev, std::vector<std::int32_t>(3000, 7));
  const std::vector<std::int32_t> before{2999, 0, 3000};
  auto indices = oriel::upload(dev, before);
  CHECK_THROWS_WITH(oriel::take(dev, table, indices, indices), Catch::Matchers::ContainsSubstring("block_bytes"));
  CHECK(oriel::download(dev, indices) == before);

  oriel::take(dev, table.slice(0, 0, 10), indices, indices);
  CHECK(oriel::download(dev, indices) == std::vector<std::int32_t>{0, 7, 0});
}

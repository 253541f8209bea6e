// A long formula from bytes to bytes is looked up in a table of its results.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <tuple>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Index;

/// Exact in `float`, and so uneven that a wrong entry shows.
auto scrambled(const auto& x, float factor) {
  return oriel::fuse([](auto v, auto k) { return v * k - 301.0F * oriel::math::floor(v * k / 301.0F) - 20.0F; }, x,
                     factor);
}

template <class Out>
Out expected_of(double value, double factor) {
  using Limits = std::numeric_limits<Out>;
  const double result = value * factor - 301 * std::floor(value * factor / 301) - 20;
  return static_cast<Out>(std::clamp<double>(std::nearbyint(result), Limits::min(), Limits::max()));
}

template <class T>
std::vector<T> all_bytes(Index count) {
  std::vector<T> values;
  for (Index i = 0; i < count; ++i) values.push_back(static_cast<T>(i + i / 256));
  return values;
}

}  // namespace

TEMPLATE_TEST_CASE("each byte finds its own result, in any layout", "[table]", (std::tuple<std::uint8_t, std::uint8_t>),
                   (std::tuple<std::int8_t, std::uint8_t>), (std::tuple<std::uint8_t, std::int8_t>)) {
  using In = std::tuple_element_t<0, TestType>;
  using Out = std::tuple_element_t<1, TestType>;
  using Layout = std::array<Index, 4>;
  const auto [rows, columns, pitch, step] =
      GENERATE(Layout{1, 2047, 0, 1}, Layout{1, 2048, 0, 1}, Layout{1, 1100063, 0, 1}, Layout{67, 191, 200, 1},
               Layout{1009, 3, 4, 1}, Layout{61, 67, 1, 61}, Layout{301, 131, 1, 0});
  CAPTURE(rows, columns, pitch, step);
  const oriel::Cpu device({.threads = 2});
  const auto values = all_bytes<In>(rows * pitch + columns * step);
  std::vector<Out> out(static_cast<std::size_t>(rows * (columns + 1)), 7);
  const auto x = oriel::wrap(values.data(), {rows, columns}, {pitch, step});
  const auto y = oriel::wrap(out.data(), {rows, columns}, {columns + 1, 1});
  const oriel::Evaluate<oriel::Cpu, Out> kernel(device, scrambled(x, 1).info(), y.info());
  for (const float factor : {37.5F, -11.0F}) {
    std::vector<Out> expected = out;
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column)
        expected[row * (columns + 1) + column] = expected_of<Out>(values[row * pitch + column * step], factor);
    }
    kernel.run(scrambled(x, factor), y);
    CHECK((out == expected));
  }
}

TEST_CASE("bytes are looked up in place", "[table]") {
  auto values = all_bytes<std::uint8_t>(5003);
  auto expected = values;
  for (std::uint8_t& value : expected) value = expected_of<std::uint8_t>(value, 37.5);
  const auto x = oriel::wrap(values.data(), {values.size()});
  oriel::evaluate(oriel::Cpu(), scrambled(x, 37.5F), x);
  CHECK(values == expected);
}

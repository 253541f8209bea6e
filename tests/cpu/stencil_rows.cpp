// Whole rows of a stencil take their neighbours from shifted vectors, and parts of rows from a block in memory.
#include <algorithm>
#include <cmath>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Index;

/// Rows with one element between them, which would spoil any sum that took it.
template <class T>
std::vector<T> rows_with_gaps(Index rows, Index length) {
  std::vector<T> values;
  for (Index i = 1; i < rows * (length + 1); ++i)
    values.push_back(static_cast<T>(i % (length + 1) == 0 ? 4096.0F : static_cast<float>(i * 37 % 101 - 50) / 7));
  return values;
}

template <class T>
std::vector<double> doubles_of(const std::vector<T>& values) {
  std::vector<double> wide;
  wide.reserve(values.size());
  for (const T value : values) wide.push_back(static_cast<float>(value));
  return wide;
}

/// The gaps keep their values.
std::vector<double> normalized(const std::vector<double>& x, Index length, Index size) {
  std::vector<double> y = x;
  for (Index first = 0; first < std::ssize(x); first += length + 1) {
    const double* row = x.data() + first;
    for (Index at = 0; at < length; ++at) {
      double sum = 0;
      for (Index i = std::max(at - size / 2, Index{0}); i <= std::min(at + size / 2, length - 1); ++i)
        sum += row[i] * row[i];
      y[static_cast<std::size_t>(first + at)] = row[at] / std::pow(1 + sum / static_cast<double>(size), 0.75);
    }
  }
  return y;
}

}  // namespace

TEMPLATE_TEST_CASE("whole rows are normalized with the bits of their parts", "[stencil_rows]", float, oriel::half) {
  constexpr Index rows = 19;
  constexpr double tolerance = sizeof(TestType) == 4 ? 1e-6 : 1e-3;
  const oriel::Cpu dev;
  const Index size = GENERATE(1, 3, 5, 7, 9, 11, 13);
  for (const Index length : {2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 50, 96, 14001}) {
    CAPTURE(size, length);
    const auto view = [&](auto& values) { return oriel::wrap(values.data(), {rows, length}, {length + 1, 1}); };
    const std::vector<TestType> x = rows_with_gaps<TestType>(rows, length);
    std::vector<TestType> whole = x;
    std::vector<TestType> parts = x;
    const oriel::LocalResponseNorm<oriel::Cpu, TestType> kernel(dev, view(x).info(), view(whole).info(),
                                                                {.size = size, .alpha = 1});
    kernel.run(view(x), view(whole));
    for (const Index start : {0, 1}) kernel.run(view(x), view(parts), oriel::Window{{0, rows}, {start, length, 2}});
    CHECK(doubles_of(whole) == doubles_of(parts));
    CHECK(std::ranges::equal(doubles_of(whole), normalized(doubles_of(x), length, size),
                             [](double a, double b) { return std::abs(a - b) <= tolerance * std::abs(b); }));
  }
}

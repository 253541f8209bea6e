// Maps over rows of a few vectors with gaps between them, which one loop takes one after another.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

using oriel::Index;

TEMPLATE_TEST_CASE("a map over a narrow crop takes each row's own inputs", "[map]", float, oriel::half) {
  const Index rows = GENERATE(2, 9, 35);
  const Index gap = GENERATE(0, 1, 19);
  const bool in_place = GENERATE(false, true);
  const auto formula = [](auto x, auto by_row, auto by_column) { return x * by_row + by_column; };
  for (Index columns = 1; columns <= 120; ++columns) {
    CAPTURE(rows, gap, in_place, columns);
    const Index pitch = columns + gap;
    std::vector<TestType> source;
    for (Index i = 0; i < rows * pitch; ++i) source.emplace_back(static_cast<float>(i * i % 23 - 11));
    std::vector<TestType> out = source;
    const auto image = oriel::wrap(source.data(), {rows, columns}, {pitch, 1});
    const auto target = oriel::wrap(out.data(), {rows, columns}, {pitch, 1});
    oriel::evaluate(oriel::Cpu(),
                    oriel::fuse(formula, in_place ? target : image, image.slice(1, 0, 1), image.slice(0, 0, 1)),
                    target);

    const auto given = [&](Index i) { return double{static_cast<float>(source[i])}; };
    std::vector<double> expected;
    std::vector<double> found;
    for (Index i = 0; i < rows * pitch; ++i) {
      const Index column = i % pitch;
      expected.push_back(column < columns ? given(i) * given(i - column) + given(column) : given(i));
      found.push_back(double{static_cast<float>(out[i])});
    }
    REQUIRE(found == expected);
  }
}

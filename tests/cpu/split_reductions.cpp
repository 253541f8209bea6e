// Threads share a few long rows along their length. The order of a sum of sevenths shows in its bits.
#include <cmath>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

TEST_CASE("the means of a few long rows have the same bits on any number of threads", "[threads]") {
  using oriel::Index;
  const Index rows = GENERATE(1, 2, 3, 7, 16, 37, 300);
  const Index length = GENERATE(129, 1024, 9001, 65536, 70001);
  const bool lie_side_by_side = GENERATE(false, true);
  const Index planes = GENERATE(1, 3);
  if (planes * rows * length > 2'000'000) return;
  const oriel::Strides strides =
      lie_side_by_side ? oriel::Strides{rows * length, 1, rows} : oriel::Strides{rows * length, length, 1};
  std::vector<float> values(static_cast<std::size_t>(planes * rows * length));
  std::vector<double> exact(static_cast<std::size_t>(planes * rows));
  for (Index row = 0; row < planes * rows; ++row) {
    for (Index i = 0; i < length; ++i) {
      const float value = 1 + static_cast<float>((i * i + row) % 251) / 7;
      values[row / rows * strides[0] + row % rows * strides[1] + i * strides[2]] = value;
      exact[row] += double{value} / static_cast<double>(length);
    }
  }
  const auto means_on = [&](const oriel::Cpu& device) {
    std::vector<float> means(static_cast<std::size_t>(2 * planes * rows), -1);
    oriel::reduce<oriel::op::Mean>(device, oriel::wrap(values.data(), {planes, rows, length}, strides),
                                   oriel::wrap(means.data(), {planes, rows, 1}, {2 * rows, 2, 1}));
    return means;
  };
  CAPTURE(planes, rows, length, lie_side_by_side);
  const std::vector<float> alone = means_on(oriel::Cpu());
  for (Index row = 0; row < planes * rows; ++row) REQUIRE(std::abs(alone[2 * row] - exact[row]) <= 1e-5 * exact[row]);
  for (const Index threads : {2, 3, 8}) CHECK(means_on(support::eager_pool(threads, 64)) == alone);
}

// Row kernels along the middle axis of many small planes, which go through the passes together.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

namespace {

using oriel::Index;

struct PlaneSizes {
  Index planes;
  Index lines;
  Index columns;
  Index gap = 0;  ///< After each line.
};

/// Eighths from -4 to 4, which every type holds exactly. The gaps have them too.
template <class T>
class PlaneStack {
 public:
  explicit PlaneStack(const PlaneSizes& sizes) : sizes_(sizes), pitch_(sizes.columns + sizes.gap) {
    for (Index i = 0; i < sizes.planes * sizes.lines * pitch_; ++i)
      values_.emplace_back(static_cast<float>(i * i % 61 - 30) / 8);
  }

  auto view() { return oriel::wrap(values_.data(), {sizes_.planes, sizes_.lines, pitch_}).slice(2, 0, sizes_.columns); }

  [[nodiscard]] std::vector<double> row(Index plane, Index column) const {
    std::vector<double> found(static_cast<std::size_t>(sizes_.lines));
    for (Index line = 0; line < sizes_.lines; ++line)
      found[line] = static_cast<float>(values_[(plane * sizes_.lines + line) * pitch_ + column]);
    return found;
  }

  bool operator==(const PlaneStack& other) const {
    return std::memcmp(values_.data(), other.values_.data(), values_.size() * sizeof(T)) == 0;
  }

 private:
  PlaneSizes sizes_;
  Index pitch_;
  std::vector<T> values_;
};

/// Checks what `configure(device, x, y)` runs against `expected(row)`. Threads and single planes give the same bits.
template <class T>
void check_planes(const PlaneSizes& sizes, Index output_lines, const auto& configure, const auto& expected) {
  PlaneStack<T> x(sizes);
  PlaneStack<T> y({sizes.planes, output_lines, sizes.columns, sizes.gap});
  PlaneStack<T> by_threads = y;
  PlaneStack<T> by_windows = y;
  const PlaneStack<T> before = y;
  configure(oriel::Cpu(), x.view(), y.view())(std::nullopt);
  configure(support::eager_pool(3, 64), x.view(), by_threads.view())(std::nullopt);
  const auto run_window = configure(oriel::Cpu(), x.view(), by_windows.view());
  for (Index plane = 0; plane < sizes.planes; ++plane) run_window(plane);
  CHECK((by_threads == y && by_windows == y));

  const double tolerance = 4e-6 + (sizeof(T) == 4 ? 0 : 0x1p-11);
  Index wrong = 0;
  for (Index plane = 0; plane < sizes.planes; ++plane) {
    for (Index column = 0; column < sizes.columns + sizes.gap; ++column) {
      const auto right = column < sizes.columns ? expected(x.row(plane, column)) : before.row(plane, column);
      const auto found = y.row(plane, column);
      for (Index i = 0; i < output_lines; ++i)
        wrong += std::abs(found[i] - right[i]) <= tolerance * std::max(std::abs(right[i]), 1.0) ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

/// Runs a kernel on all planes, or on the given one.
template <class Kernel>
auto on_planes(Kernel kernel, Index planes, auto... operands) {
  return [=, kernel = std::move(kernel)](std::optional<Index> plane) {
    kernel.run(operands..., plane ? kernel.window().split(0, *plane, planes) : kernel.window());
  };
}

}  // namespace

TEMPLATE_TEST_CASE("row kernels along small planes find each row's own totals", "[rows]", float, oriel::half) {
  using T = TestType;
  PlaneSizes sizes = GENERATE(PlaneSizes{1100, 2, 2}, PlaneSizes{150, 17, 3}, PlaneSizes{37, 128, 2},
                              PlaneSizes{20, 128, 7}, PlaneSizes{300, 2, 24}, PlaneSizes{21, 9, 16},
                              PlaneSizes{75, 10, 19}, PlaneSizes{1003, 5, 1}, PlaneSizes{409, 21, 1});
  sizes.gap = GENERATE(0, 3);
  CAPTURE(sizes.planes, sizes.lines, sizes.columns, sizes.gap);
  const auto count = static_cast<double>(sizes.lines);

  check_planes<T>(
      sizes, 1,
      [&](const oriel::Cpu& device, auto x, auto y) {
        return on_planes(oriel::Reduce<oriel::Cpu, T>(device, x.info(), y.info(), {.axis = 1}), sizes.planes, x, y);
      },
      [](const std::vector<double>& row) { return std::vector{std::accumulate(row.begin(), row.end(), 0.0)}; });

  check_planes<T>(
      sizes, sizes.lines,
      [&](const oriel::Cpu& device, auto x, auto y) {
        return on_planes(oriel::Softmax<oriel::Cpu, T>(device, x.info(), y.info(), {.axis = 1}), sizes.planes, x, y);
      },
      [](std::vector<double> row) {
        double sum = 0;
        for (double& value : row) sum += value = std::exp(value);
        for (double& value : row) value /= sum;
        return row;
      });

  PlaneStack<T> scale({1, sizes.lines, 1, 0});
  check_planes<T>(
      sizes, sizes.lines,
      [&](const oriel::Cpu& device, auto x, auto y) {
        oriel::RmsNorm<oriel::Cpu, T> kernel(device, x.info(), scale.view().info(), y.info(),
                                             {.axis = 1, .epsilon = 0.25F});
        return on_planes(std::move(kernel), sizes.planes, x, scale.view(), y);
      },
      [&, weights = scale.row(0, 0)](std::vector<double> row) {
        const double size = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / count + 0.25);
        for (Index i = 0; i < sizes.lines; ++i) row[i] *= weights[i] / size;
        return row;
      });
}

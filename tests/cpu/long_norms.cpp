// Norms whose rows are long or few enough for the pipeline, which stores one row while it loads and reduces later ones.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;

struct NormLayout {
  Index rows;
  Index length;
  Index gap;   ///< After each row.
  Index skip;  ///< The elements before the first row, from the start of a cache line.
};

/// Eighths from -4 to 4, which every type holds exactly, as it does their sums. The gaps and margins have them too.
template <class T>
class NormRows {
 public:
  NormRows(const NormLayout& layout, Index seed)
      : layout_(layout),
        count_(layout.skip + layout.rows * (layout.length + layout.gap) + 64),
        memory_(oriel::empty<T>(Cpu(), {count_})),
        first_(memory_.native()) {
    for (Index i = 0; i < count_; ++i) first_[i] = static_cast<T>(static_cast<float>((i + seed) * i % 61 - 30) / 8);
  }

  [[nodiscard]] auto view() const {
    return oriel::wrap(first_ + layout_.skip, {layout_.rows, layout_.length}, {layout_.length + layout_.gap, 1});
  }

  [[nodiscard]] double at(Index row, Index column) const {
    return static_cast<float>(first_[layout_.skip + row * (layout_.length + layout_.gap) + column]);
  }

  bool operator==(const NormRows& other) const {
    return std::memcmp(first_, other.first_, static_cast<std::size_t>(count_) * sizeof(T)) == 0;
  }

 private:
  NormLayout layout_;
  Index count_;
  oriel::Tensor<Cpu, T> memory_;
  T* first_;
};

/// How many elements of a row of `y` are not the norm of `x + residual`, by the two rows of `weights`.
template <class T, class Out>
Index wrong_in_row(bool centres, const NormRows<T>& x, const NormRows<T>& residual, const NormRows<T>& weights,
                   const NormRows<Out>& y, Index row, Index length) {
  const auto value = [&](Index i) { return x.at(row, i) + residual.at(row, i); };
  const auto count = static_cast<double>(length);
  double mean = 0;
  double variance = 0;
  for (Index i = 0; centres && i < length; ++i) mean += value(i) / count;
  for (Index i = 0; i < length; ++i) variance += (value(i) - mean) * (value(i) - mean) / count;
  const double tolerance = 4e-6 + (sizeof(Out) == 4 ? 0 : std::same_as<Out, oriel::half> ? 0x1p-11 : 0x1p-8);
  Index wrong = 0;
  for (Index i = 0; i < length; ++i) {
    const double right =
        (value(i) - mean) / std::sqrt(variance + 1e-5) * weights.at(0, i) + (centres ? weights.at(1, i) : 0);
    wrong += std::abs(y.at(row, i) - right) <= tolerance * std::max(std::abs(right), 1.0) ? 0 : 1;
  }
  return wrong;
}

/// Threads and a run in place give the same bits, and so does each row by itself, which stays in the cache.
template <bool Centres, class T, class Out = T>
void check_residual_norm(const NormLayout& layout) {
  CAPTURE(Centres, layout.rows, layout.length, layout.gap, layout.skip);
  const NormRows<T> x(layout, 0);
  const NormRows<T> residual({layout.rows, layout.length, 1, 0}, 7);
  const NormRows<T> weights({2, layout.length, 0, 5}, 3);
  const auto run = [&](const Cpu& device, const auto& from, const auto& added, const auto& to) {
    const auto sum = oriel::fuse(std::plus{}, from, added);
    if constexpr (Centres) {
      oriel::layer_norm(device, sum, weights.view().select(0, 0), weights.view().select(0, 1), to, {.epsilon = 1e-5F});
    } else {
      oriel::rms_norm(device, sum, weights.view().select(0, 0), to, {.epsilon = 1e-5F});
    }
  };
  const NormRows<Out> y(layout, 0);
  const NormRows<Out> by_rows(layout, 0);
  const NormRows<Out> by_threads(layout, 0);
  run(Cpu(), x.view(), residual.view(), y.view());
  run(support::eager_pool(3, 64), x.view(), residual.view(), by_threads.view());
  Index wrong = 0;
  for (Index row = 0; row < layout.rows; ++row) {
    const auto one = [row](const auto& all) { return all.view().slice(0, row, row + 1); };
    run(Cpu(), one(x), one(residual), one(by_rows));
    if (row < 20) wrong += wrong_in_row(Centres, x, residual, weights, y, row, layout.length);
  }
  CHECK(wrong == 0);
  CHECK((by_rows == y && by_threads == y));
  if constexpr (std::same_as<T, Out>) {
    run(Cpu(), x.view(), residual.view(), x.view());
    CHECK((x == y));
  }
}

void check_residual_norms(Index length, Index gap, Index skip, const auto& rows_for) {
  check_residual_norm<true, float>({rows_for(4), length, gap, skip});
  check_residual_norm<false, oriel::half>({rows_for(2), length, gap, skip});
  check_residual_norm<true, float, oriel::bfloat16>({rows_for(2), length, gap, skip});
}

}  // namespace

TEST_CASE("a norm of a sum is right for fewer and more rows than are in its pipeline at once", "[rows]") {
  const Index length = GENERATE(16, 47, 255, 256, 319, 512, 513, 2049, 4200, 8192);
  const Index rows = GENERATE(1, 2, 3, 4, 5, 19);
  check_residual_norms(length, rows % 2 * 3, rows - 1, [&](Index /*size*/) { return rows; });
}

TEST_CASE("a streamed norm of a sum writes all of each row, and nothing between them", "[large]") {
  const auto [length, gap, skip] = GENERATE(
      table<Index, Index, Index>({{131, 0, 1}, {256, 0, 0}, {300, 0, 31}, {768, 0, 4}, {1031, 3, 5}, {8191, 0, 9}}));
  check_residual_norms(length, gap, skip, [length = length](Index size) {
    return oriel::detail::cpu::streamed_bytes / size / length + 2;
  });
}

// A softmax's long row that cannot wait in its output borrows a block of scratch memory, if one is free.
#include <cmath>
#include <cstring>
#include <list>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;
using oriel::detail::cpu::Scratch;

constexpr Index logit_rows = 3;

/// Eighths from -8 to 8, which every type holds exactly.
double logit(Index row, Index column) { return static_cast<double>((column * column + 5 * row) % 127 - 63) / 8; }

/// Rows whose elements lie `step` apart.
template <class T>
class Logits {
 public:
  Logits(Index length, Index step)
      : values_(static_cast<std::size_t>(logit_rows * length * step)), length_(length), step_(step) {
    for (Index i = 0; i < logit_rows * length; ++i)
      values_[i * step] = static_cast<T>(static_cast<float>(logit(i / length, i % length)));
  }

  auto view() { return oriel::wrap(values_.data(), {logit_rows, length_}, {length_ * step_, step_}); }

  [[nodiscard]] double at(Index row, Index column) const {
    return static_cast<float>(values_[(row * length_ + column) * step_]);
  }

  bool operator==(const Logits& other) const {
    return std::memcmp(values_.data(), other.values_.data(), values_.size() * sizeof(T)) == 0;
  }

 private:
  std::vector<T> values_;
  Index length_;
  Index step_;
};

}  // namespace

TEMPLATE_TEST_CASE("a long softmax has the same bits with and without scratch memory", "[memory]", float,
                   oriel::bfloat16) {
  const Index length = GENERATE(Index{8193}, Index{50257}, Scratch::capacity, Scratch::capacity + 1);
  const Index step = sizeof(TestType) == 4 ? 2 : 1;
  CAPTURE(length);
  Logits<TestType> x(length, 1);
  Logits<TestType> kept(length, step);
  Logits<TestType> recomputed(length, step);
  Logits<TestType> in_place(length, step);
  const oriel::Softmax<Cpu, TestType> kernel(Cpu(), x.view().info(), kept.view().info());
  kernel.run(x.view(), kept.view());
  oriel::softmax(Cpu({.threads = 3}), in_place.view(), in_place.view());
  std::list<Scratch> all_blocks(1);
  while (all_blocks.back().floats() != nullptr) all_blocks.emplace_back();
  kernel.run(x.view(), recomputed.view());
  CHECK((recomputed == kept && in_place == kept));

  const double tolerance = 4e-6 + (sizeof(TestType) == 4 ? 0 : 0x1p-8);
  for (Index row = 0; row < logit_rows; ++row) {
    double sum = 0;
    for (Index column = 0; column < length; ++column) sum += std::exp(logit(row, column));
    Index wrong = 0;
    for (Index column = 0; column < length; ++column)
      wrong += std::abs(kept.at(row, column) * sum / std::exp(logit(row, column)) - 1) <= tolerance ? 0 : 1;
    CHECK(wrong == 0);
  }
}

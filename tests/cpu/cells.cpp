// Maps whose two innermost axes are short, with inputs that are broadcast along any of the axes.
#include <array>
#include <cstdint>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

namespace {

using oriel::Index;
using Sizes = std::array<Index, 4>;

/// Small whole numbers. It is broadcast along each axis whose bit is set, and has a `gap` after each line.
template <class T>
class Input {
 public:
  Input(const Sizes& sizes, unsigned broadcast, Index gap) : sizes_(sizes) {
    Index count = 1;
    for (unsigned axis = 4; axis-- > 0;) {
      if ((broadcast >> axis & 1U) != 0) continue;
      strides_[axis] = count;
      count *= sizes[axis] + (axis == 3 ? gap : 0);
    }
    for (Index i = 0; i < count; ++i) values_.push_back(static_cast<T>(static_cast<float>((i * i + count) % 13)));
  }

  auto view() {
    return oriel::wrap(values_.data(), {sizes_[0], sizes_[1], sizes_[2], sizes_[3]},
                       {strides_[0], strides_[1], strides_[2], strides_[3]});
  }

  /// Element `number` in row-major order.
  [[nodiscard]] double at(Index number) const {
    Index place = 0;
    for (unsigned axis = 4; axis-- > 0; number /= sizes_[axis]) place += number % sizes_[axis] * strides_[axis];
    return static_cast<float>(values_[place]);
  }

 private:
  Sizes sizes_;
  Sizes strides_{};
  std::vector<T> values_;
};

}  // namespace

TEMPLATE_TEST_CASE("a map over short axes finds each input's element", "[map]", float, std::uint8_t) {
  const Sizes sizes = GENERATE(Sizes{1, 700, 2, 2}, Sizes{2, 150, 17, 3}, Sizes{3, 9, 8, 32}, Sizes{2, 3, 128, 16},
                               Sizes{1, 2, 129, 16});
  const oriel::Cpu device = GENERATE(false, true) ? support::eager_pool(3, 64) : oriel::Cpu();
  const Index count = sizes[0] * sizes[1] * sizes[2] * sizes[3];
  const auto formula = [](auto x, auto scale, auto shift) { return x * scale + shift; };
  for (unsigned broadcast = 0; broadcast < 16; ++broadcast) {
    for (const Index gap : {0, 1}) {
      CAPTURE(sizes, broadcast, gap);
      const Input<TestType> before(sizes, 0, 0);
      Input<TestType> x = before;
      Input<TestType> scale(sizes, broadcast, gap);
      Input<oriel::half> shift(sizes, broadcast * 7 % 16, 0);
      oriel::evaluate(device, oriel::fuse(formula, x.view(), scale.view(), shift.view()), x.view());
      Index wrong = 0;
      for (Index i = 0; i < count; ++i) wrong += x.at(i) == before.at(i) * scale.at(i) + shift.at(i) ? 0 : 1;
      REQUIRE(wrong == 0);
    }
  }
}

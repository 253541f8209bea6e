// A few rows by the keys and by the values of several attention heads.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

using oriel::Index;

namespace {

struct Attention {
  Index heads;
  Index rows;
  Index tokens;
  Index width;
  bool interleaved;  ///< Whether each token has all heads together.
  bool by_keys;

  [[nodiscard]] Index depth() const { return by_keys ? width : tokens; }
  [[nodiscard]] Index columns() const { return by_keys ? tokens : width; }

  /// Of B: along the heads, K and the columns.
  [[nodiscard]] oriel::Strides strides() const {
    const Index head = interleaved ? width : tokens * width;
    const Index token = interleaved ? heads * width : width;
    return by_keys ? oriel::Strides{head, 1, token} : oriel::Strides{head, token, 1};
  }
};

template <class T>
std::vector<T> small_whole_numbers(Index count, Index period) {
  std::vector<T> values;
  for (Index i = 0; i < period; ++i) values.emplace_back(static_cast<float>(i * i % period % 9 - 4));
  values.resize(count);
  for (Index i = period; i < count; ++i) values[i] = values[i - period];
  return values;
}

template <class T>
std::vector<float> attention_reference(const Attention& work, const std::vector<float>& a, const std::vector<T>& b) {
  const oriel::Strides strides = work.strides();
  std::vector<float> expected;
  for (Index line = 0; line < work.heads * work.rows; ++line) {
    for (Index column = 0; column < work.columns(); ++column) {
      const T* const first = b.data() + line / work.rows * strides[0] + column * strides[2];
      double sum = 0;
      for (Index k = 0; k < work.depth(); ++k)
        sum += double{a[line * work.depth() + k]} * double{static_cast<float>(first[k * strides[1]])};
      expected.push_back(static_cast<float>(sum));
    }
  }
  return expected;
}

/// One head alone may come from a cache, and so take other loops than the whole batch does.
template <class T>
void check_attention(const Attention& work) {
  CAPTURE(work.heads, work.rows, work.tokens, work.width, work.interleaved, work.by_keys);
  std::vector<float> a = small_whole_numbers<float>(work.heads * work.rows * work.depth(), 251);
  const std::vector<T> b = small_whole_numbers<T>(work.heads * work.tokens * work.width, 1009);
  std::vector<float> whole(work.heads * work.rows * work.columns(), -1);
  std::vector<float> parts = whole;
  const auto left = oriel::wrap(a.data(), {work.heads, work.rows, work.depth()});
  const auto right = oriel::wrap(b.data(), {work.heads, work.depth(), work.columns()}, work.strides());
  const auto out = oriel::wrap(whole.data(), {work.heads, work.rows, work.columns()});
  const oriel::Gemm<oriel::Cpu, float> kernel(oriel::Cpu(), left.info(), right.info(), out.info());
  kernel.run(left, right, out);
  REQUIRE(whole == attention_reference(work, a, b));

  // These sums show their order.
  for (float& value : a) value /= 7;
  kernel.run(left, right, out);
  for (Index head = 0; head < work.heads; ++head)
    kernel.run(left, right, oriel::wrap(parts.data(), out.shape()), kernel.window().split(0, head, work.heads));
  REQUIRE(parts == whole);
}

}  // namespace

TEMPLATE_TEST_CASE("attention's products are exact, and have the same bits head by head", "[gemm]", float,
                   oriel::half) {
  const Index rows = GENERATE(1, 2, 4, 7, 17);
  const Index width = GENERATE(16, 40, 64, 128);
  const int layout = GENERATE(range(0, 4));
  check_attention<TestType>({3, rows, 403, width, (layout & 1) != 0, (layout & 2) != 0});
}

TEST_CASE("a batch of attention heads from main memory is exact, and has the same bits head by head", "[gemm]") {
  check_attention<float>({80, 2, 1901, 64, false, true});
  check_attention<oriel::half>({64, 5, 2311, 128, true, true});
  check_attention<oriel::half>({64, 1, 3701, 80, true, false});
}

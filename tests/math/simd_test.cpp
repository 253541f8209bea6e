// The SIMD adapter: conversions, tails, folds, shuffles and the integer product, against plain loops.
#include "oriel/cpu/simd.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "oriel/cpu/exact_product.hpp"
#include "support/catch.hpp"

namespace {

using namespace oriel;
using namespace oriel::detail;
using namespace oriel::detail::cpu;

/// Memory that ends at a page which faults on any access.
class Fenced {
 public:
  Fenced() { REQUIRE(mprotect(pages_ + page_, page_, PROT_NONE) == 0); }
  Fenced(const Fenced&) = delete;
  ~Fenced() { munmap(pages_, 2 * page_); }

  /// The last `count` elements, after filling the page with random bytes.
  template <class T>
  T* last(Index count) {
    std::generate_n(pages_, page_, [this] { return static_cast<std::byte>(random_() >> 8U); });
    return reinterpret_cast<T*>(pages_ + page_) - count;
  }

 private:
  std::minstd_rand random_{static_cast<unsigned>(++made)};
  static inline int made = 0;
  std::size_t page_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::byte* pages_ =
      static_cast<std::byte*>(mmap(nullptr, 2 * page_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

std::array<float, lane_count> spill(Floats x) {
  std::array<float, lane_count> values{};
  store(values.data(), x);
  return values;
}

bool same(float a, float b) {
  return (std::isnan(a) && std::isnan(b)) || std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b);
}

template <class T>
T stored(float x) {
  if constexpr (std::is_integral_v<T>) {
    const double bounded = std::clamp<double>(x, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
    return std::isnan(x) ? T{0} : static_cast<T>(std::nearbyint(bounded));
  } else {
    return T(x);
  }
}

template <class T>
bool same_bytes(const T* a, const T* b, Index count) {
  return std::equal(reinterpret_cast<const std::byte*>(a), reinterpret_cast<const std::byte*>(a + count),
                    reinterpret_cast<const std::byte*>(b));
}

}  // namespace

TEMPLATE_TEST_CASE("every stored value loads exactly", "[simd]", half, bfloat16, std::uint8_t, std::int8_t,
                   std::uint16_t, std::int16_t) {
  using Pattern = std::conditional_t<sizeof(TestType) == 1, std::uint8_t, std::uint16_t>;
  int wrong = 0;
  for (std::size_t first = 0; first <= std::numeric_limits<Pattern>::max(); first += lane_count) {
    std::array<TestType, lane_count> values{};
    for (std::size_t i = 0; i < lane_count; ++i) values[i] = std::bit_cast<TestType>(static_cast<Pattern>(first + i));
    const auto loaded = spill(load(values.data()));
    for (std::size_t i = 0; i < lane_count; ++i) wrong += same(loaded[i], static_cast<float>(values[i])) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("stores round to nearest even and saturate", "[simd]", half, bfloat16, std::uint8_t, std::int8_t,
                   std::uint16_t, std::int16_t) {
  // Each of the leading 20 bits' patterns, and its two neighbours: that is every tie of both 16-bit types.
  int wrong = 0;
  for (const std::uint32_t nudge : {0U, 1U, ~0U}) {
    for (std::uint32_t first = 0; first < 1U << 20U; first += lane_count) {
      std::array<float, lane_count> values{};
      for (std::uint32_t i = 0; i < lane_count; ++i) values[i] = std::bit_cast<float>(((first + i) << 12U) + nudge);
      std::array<TestType, lane_count> got{};
      std::array<TestType, lane_count> expected{};
      store(got.data(), load(values.data()));
      std::transform(values.begin(), values.end(), expected.begin(), stored<TestType>);
      wrong += same_bytes(got.data(), expected.data(), Floats::lanes) ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("a tail touches only its elements", "[simd]", float, half, std::uint8_t, std::int16_t) {
  Fenced memory;
  for (Index count = 1; count < Floats::lanes; ++count) {
    CAPTURE(count);
    std::array<float, lane_count> expected{};
    for (Index i = 0; i < count; ++i) expected[static_cast<std::size_t>(i)] = static_cast<float>(3 * i + 1);
    auto* tail = memory.last<TestType>(count);
    const TestType before = tail[-1];
    store_first(tail, load(expected.data()), count);
    CHECK(same_bytes(&before, tail - 1, 1));
    CHECK(static_cast<float>(tail[count - 1]) == static_cast<float>(3 * count - 2));
    CHECK(spill(load_first(tail, count)) == expected);
    CHECK(spill(math::select(first_lanes(count), load(expected.data()) + 1, 1) - 1) == expected);
  }
}

TEST_CASE("a product is never fused into a sum", "[simd]") {
  const volatile float source = 1 + 0x1p-12F;
  const Floats x = source;
  CHECK(first_lane(x * x - (1 + 0x1p-11F)) == 0);
}

TEST_CASE("fma rounds once wherever the processor can, even if the product is needed by itself too", "[simd]") {
  const volatile float source = 1 + 0x1p-12F;
  const Floats x = source;
  CHECK(first_lane(x * x) == 1 + 0x1p-11F);
  CHECK(first_lane(Floats::fma(x, x, -(1 + 0x1p-11F))) == (isa::has_fma ? 0x1p-24F : 0));
}

TEST_CASE("folds and the transpose put each lane in its place", "[simd]") {
  std::array<std::array<float, lane_count>, lane_count> values{};
  Square square{};
  for (std::size_t i = 0; i < lane_count; ++i) {
    for (std::size_t j = 0; j < lane_count; ++j) values[i][j] = 1 / static_cast<float>(i * lane_count + j + 1);
    square[i] = load(values[i].data());
  }
  const auto add = [](Floats a, Floats b) { return a + b; };
  const auto sums = spill(fold_each(square, add));
  for (std::size_t i = 0; i < lane_count; ++i) {
    double sum = 0;
    for (const float value : values[i]) sum += value;
    CHECK(std::abs(sums[i] - sum) < 1e-6 * sum);
    CHECK(spill(fold_lanes(square[i], add)) == spill(sums[i]));
  }
  transpose(square);
  for (std::size_t i = 0; i < lane_count; ++i) {
    for (std::size_t j = 0; j < lane_count; ++j) REQUIRE(spill(square[i])[j] == values[j][i]);
  }
}

namespace {

template <Index Size, Index Count>
void check_interleave() {
  Fenced whole_memory;
  std::array<Fenced, std::size_t{Count}> part_memory;
  for (const Index elements : {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 101}) {
    CAPTURE(Size, Count, elements);
    std::array<std::byte*, std::size_t{Count}> parts{};
    std::byte* whole = nullptr;
    const auto scramble = [&] {
      whole = whole_memory.last<std::byte>(elements * Count * Size);
      for (std::size_t p = 0; p < Count; ++p) parts[p] = part_memory[p].template last<std::byte>(elements * Size);
    };
    const auto woven = [&] {
      for (Index i = 0; i < elements * Count; ++i) {
        if (!same_bytes(whole + i * Size, parts.data()[i % Count] + i / Count * Size, Size)) return false;
      }
      return true;
    };
    scramble();
    interleave<Size, Count>(whole, parts.data(), elements);
    CHECK(woven());
    scramble();
    deinterleave<Size, Count>(parts.data(), whole, elements, [](auto...) {});
    CHECK(woven());
  }
}

}  // namespace

TEMPLATE_TEST_CASE("raw elements interleave and transpose", "[simd]", std::uint8_t, std::uint16_t, std::uint32_t,
                   std::uint64_t) {
  constexpr Index size = sizeof(TestType);
  check_interleave<size, 2>();
  check_interleave<size, 3>();
  check_interleave<size, 4>();

  constexpr Index side = tile_side<size>;
  Fenced source;
  Fenced target;
  const auto* from = source.last<TestType>(side * (side + 1) - 1);
  auto* to = target.last<TestType>(side * side);
  transpose_tile<size>(reinterpret_cast<std::byte*>(to), side * size, reinterpret_cast<const std::byte*>(from),
                       (side + 1) * size);
  for (Index i = 0; i < side * side; ++i) REQUIRE(to[i] == from[i % side * (side + 1) + i / side]);
}

namespace {

/// Every 8-bit value; for wider types both ends, the small values and a random sample.
template <class T>
std::vector<T> factors() {
  std::vector<T> values;
  std::mt19937 random(1);
  for (int i = 0; i < 64; ++i) {
    values.push_back(static_cast<T>(std::numeric_limits<T>::lowest() + i));
    values.push_back(static_cast<T>(std::numeric_limits<T>::max() - i));
    const int middle = std::numeric_limits<T>::lowest() + 64 + i;
    values.push_back(static_cast<T>(sizeof(T) == 1 ? middle : i - 32));
    values.push_back(static_cast<T>(sizeof(T) == 1 ? middle + 64 : static_cast<int>(random()) >> (i % 4 * 5)));
  }
  return values;
}

/// The exact result, from a division that rounds down.
template <class Out>
Out scaled(std::int64_t product, int shift, Rounding rounding, Overflow overflow) {
  const std::int64_t divisor = shift == shift_for_255 ? 255 : 1 << shift;
  const std::int64_t rest = (product % divisor + divisor) % divisor;
  std::int64_t result = (product - rest) / divisor;
  if (rounding == Rounding::to_zero) {
    result += product < 0 && rest != 0 ? 1 : 0;
  } else if (2 * rest == divisor && rounding == Rounding::nearest_even) {
    result += result & 1;
  } else {
    result += 2 * rest >= divisor ? 1 : 0;
  }
  if (overflow == Overflow::wrap) return static_cast<Out>(result);
  return static_cast<Out>(
      std::clamp<std::int64_t>(result, std::numeric_limits<Out>::lowest(), std::numeric_limits<Out>::max()));
}

template <class A, class B, class Out, Rounding R, Overflow O>
void check_product() {
  const std::vector<A> a = factors<A>();
  std::vector<B> b = factors<B>();
  std::vector<Out> out(a.size());
  for (const int shift : {shift_for_255, 0, 1, 7, 8, 15}) {
    int wrong = 0;
    for (std::size_t turn = 0; turn < b.size(); ++turn) {
      std::rotate(b.begin(), b.begin() + 1, b.end());
      multiply_exactly<ExactProduct<A, B, Out, R, O>>(out.data(), a.data(), b.data(), std::ssize(a), shift);
      for (std::size_t i = 0; i < a.size(); ++i)
        wrong += out[i] == scaled<Out>(std::int64_t{a[i]} * b[i], shift, R, O) ? 0 : 1;
    }
    CAPTURE(name_of(element_type<A>), name_of(element_type<B>), name_of(element_type<Out>), R, O, shift);
    CHECK(wrong == 0);
  }
}

template <class A, class B, class Out>
void check_products() {
  check_product<A, B, Out, Rounding::nearest_even, Overflow::saturate>();
  check_product<A, B, Out, Rounding::half_up, Overflow::wrap>();
  check_product<A, B, Out, Rounding::to_zero, Overflow::saturate>();
}

}  // namespace

TEST_CASE("integer products are exact in every kind of lane", "[simd]") {
  check_products<std::uint8_t, std::uint8_t, std::uint8_t>();
  check_products<std::uint8_t, std::uint8_t, std::int16_t>();
  check_products<std::int8_t, std::uint8_t, std::int8_t>();
  check_products<std::int8_t, std::int8_t, std::uint16_t>();
  check_products<std::uint16_t, std::uint16_t, std::uint16_t>();
  check_products<std::int16_t, std::uint16_t, std::int16_t>();
  check_products<std::uint8_t, std::int16_t, std::int8_t>();
  check_products<std::uint16_t, std::uint8_t, std::uint16_t>();
  check_products<std::int32_t, std::int32_t, std::int32_t>();
}

TEST_CASE("an integer product works in place, at any length", "[simd]") {
  using Product = ExactProduct<std::uint8_t, std::uint8_t, std::uint8_t, Rounding::nearest_even, Overflow::saturate>;
  Fenced first;
  Fenced second;
  for (Index count = 0; count < 140; ++count) {
    auto* a = first.last<std::uint8_t>(count);
    const auto* b = second.last<std::uint8_t>(count);
    std::vector<std::uint8_t> expected;
    for (Index i = 0; i < count; ++i) expected.push_back(static_cast<std::uint8_t>((a[i] * b[i] + 127) / 255));
    constexpr Lead lead{2048, 512};
    multiply_exactly<Product>(a, a, b, count, shift_for_255, std::array{lead, lead, lead}.data());
    REQUIRE(std::vector<std::uint8_t>(a, a + count) == expected);
  }
}

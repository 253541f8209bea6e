// Channels of interleaved pixels are read a vector at a time, but never the gaps beside them.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;

/// `count` elements that end where a page begins that cannot be read.
template <class T>
class Guarded {
 public:
  explicit Guarded(Index count) : bytes_((static_cast<std::size_t>(count) * sizeof(T) / page_ + 2) * page_) {
    memory_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    T* const end = static_cast<T*>(memory_) + (bytes_ - page_) / sizeof(T);
    REQUIRE(mprotect(end, page_, PROT_NONE) == 0);
    first_ = end - count;
    for (Index i = 0; i < count; ++i) first_[i] = static_cast<T>(i * 7 % 61);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(memory_, bytes_); }

  [[nodiscard]] T* at(Index i) const { return first_ + i; }

 private:
  std::size_t page_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t bytes_;
  void* memory_ = nullptr;
  T* first_ = nullptr;
};

/// Rows, columns, and the elements between one row's pixels and the next's.
using Image = std::array<Index, 3>;
constexpr std::array images{Image{1, 7, 0},    Image{1, 64, 0},  Image{1, 2053, 0},
                            Image{37, 131, 5}, Image{301, 5, 1}, Image{3, 1100, 0}};

const auto weigh = [](auto a, auto b, auto c) { return a + 2.0F * b + c * c / 64.0F; };

}  // namespace

TEMPLATE_TEST_CASE("a formula reads all or some channels, in any order", "[channels]", std::uint8_t, std::int16_t,
                   float) {
  // A pixel's size, and the three that are read. Some lie in the next pixel.
  using Choice = std::array<Index, 4>;
  const auto [pixel, a, b, c] =
      GENERATE(Choice{3, 0, 1, 2}, Choice{3, 2, 1, 0}, Choice{3, 1, 2, 0}, Choice{4, 2, 1, 0}, Choice{4, 0, 3, 1},
               Choice{2, 1, 0, 1}, Choice{2, 0, 1, 2}, Choice{3, 0, 0, 1}, Choice{3, 2, 0, 4}, Choice{5, 0, 1, 2});
  for (const Image& image : images) {
    const auto [rows, columns, gap] = image;
    CAPTURE(pixel, a, b, c, rows, columns, gap);
    const Index pitch = columns * pixel + gap;
    const Guarded<TestType> memory(rows * pitch - gap - pixel + std::max({a, b, c}) + 1);
    std::vector<float> expected;
    for (Index i = 0; i < rows * columns; ++i) {
      const TestType* own = memory.at(i / columns * pitch + i % columns * pixel);
      expected.push_back(static_cast<float>(own[a] + 2.0 * own[b] + own[c] / 64.0 * own[c]));
    }
    const auto channel = [&, pixel = pixel](Index i) {
      return oriel::wrap(memory.at(i), {image[0], image[1]}, {pitch, pixel});
    };
    std::vector<float> out(expected.size());
    oriel::evaluate(Cpu(), oriel::fuse(weigh, channel(a), channel(b), channel(c)),
                    oriel::wrap(out.data(), {rows, columns}));
    CHECK(out == expected);
  }
}

TEST_CASE("short axes are rearranged without a read of the gaps between their cells", "[channels]") {
  // Each 2 by 3 matrix ends where a page begins that cannot be read.
  constexpr Index count = 131;
  const Index page = sysconf(_SC_PAGESIZE);
  const Guarded<std::uint8_t> memory(2 * page * count);
  std::vector<std::uint8_t> expected;
  for (Index i = 0; i < count; ++i) {
    std::uint8_t* const gap = memory.at((2 * i + 1) * page);
    for (const Index at : {0, 3, 1, 4, 2, 5}) expected.push_back(gap[at - 6]);
    REQUIRE(mprotect(gap, static_cast<std::size_t>(page), PROT_NONE) == 0);
  }
  std::vector<std::uint8_t> out(expected.size());
  oriel::copy(Cpu(), oriel::wrap(memory.at(page - 6), {count, 3, 2}, {2 * page, 1, 3}),
              oriel::wrap(out.data(), {count, 3, 2}));
  CHECK(out == expected);
}

TEST_CASE("a formula of three channels may replace one of them", "[channels]") {
  constexpr Index pixels = 3001;
  const Guarded<float> memory(3 * pixels);
  std::vector<float> expected(memory.at(0), memory.at(3 * pixels));
  for (Index i = 0; i < 3 * pixels; i += 3)
    expected[i + 1] =
        static_cast<float>(expected[i] + 2.0 * expected[i + 1] + expected[i + 2] / 64.0 * expected[i + 2]);
  const auto image = oriel::wrap(memory.at(0), {pixels, 3});
  oriel::evaluate(Cpu(), oriel::fuse(weigh, image.select(1, 0), image.select(1, 1), image.select(1, 2)),
                  image.select(1, 1));
  CHECK(std::equal(expected.begin(), expected.end(), memory.at(0)));
}

TEMPLATE_TEST_CASE("the first few channels become planes", "[channels]", std::uint8_t, std::uint16_t, float,
                   std::uint64_t) {
  const Index pixel = GENERATE(2, 3, 4);
  const Index pixels = GENERATE(63, 64, 65, 513, 1031);
  for (Index wanted = 1; wanted < pixel; ++wanted) {
    CAPTURE(pixel, pixels, wanted);
    const Guarded<TestType> memory((pixels - 1) * pixel + wanted);
    std::vector<TestType> expected;
    for (Index i = 0; i < wanted * pixels; ++i) expected.push_back(*memory.at(i % pixels * pixel + i / pixels));
    std::vector<TestType> planes(expected.size());
    oriel::copy(Cpu(), oriel::wrap(memory.at(0), {wanted, pixels}, {1, pixel}),
                oriel::wrap(planes.data(), {wanted, pixels}));
    CHECK(planes == expected);
  }
}

TEST_CASE("each of a few channels has its own sum", "[channels]") {
  const Index channels = GENERATE(2, 3, 7);
  const Index pixels = GENERATE(129, 50021);
  CAPTURE(channels, pixels);
  const Guarded<float> memory(channels * pixels);
  std::vector<double> expected(static_cast<std::size_t>(channels));
  for (Index i = 0; i < channels * pixels; ++i) expected[i % channels] += *memory.at(i);
  std::vector<float> sums(expected.size());
  oriel::reduce<oriel::op::Sum>(Cpu(), oriel::wrap(memory.at(0), {pixels, channels}),
                                oriel::wrap(sums.data(), {1, channels}), {.axis = 0});
  CHECK(std::vector<double>(sums.begin(), sums.end()) == expected);
}

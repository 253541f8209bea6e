// Operands far beyond the cache take other loops: streaming stores, another order, rows that leave during the next.
// A small window of the same kernel takes the ordinary ones, which the conformance suite holds to the reference.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;

constexpr Index large_bytes = oriel::detail::cpu::streamed_bytes + 4096;

/// Rows with gaps between them, `skip` elements past the start of a cache line.
template <class T>
class Padded {
 public:
  Padded(Index rows, Index columns, Index gap, Index skip = 3)
      : count_(rows * (columns + gap) + 64),
        memory_(oriel::empty<T>(Cpu(), {count_})),
        view_(oriel::wrap(memory_.native() + skip, {rows, columns}, {columns + gap, 1})) {
    T* values = memory_.native();
    REQUIRE(oriel::detail::cpu::bytes_to_boundary(values, 64) == 0);
    for (Index i = 0; i < count_; ++i) values[i] = static_cast<T>(static_cast<float>(i % 251) / 16);
  }

  [[nodiscard]] const oriel::View<Cpu, T>& view() const { return view_; }

  [[nodiscard]] bool has_the_bytes_of(const Padded& other) const {
    return std::memcmp(memory_.native(), other.memory_.native(), static_cast<std::size_t>(count_) * sizeof(T)) == 0;
  }

 private:
  Index count_;
  oriel::Tensor<Cpu, T> memory_;
  oriel::View<Cpu, T> view_;
};

/// `configure(x, y)` gives the kernel, and `run(kernel, x, y, window)` runs it. Windows split `axis`. Rows with a
/// pitch of whole cache lines start at one. The windows run as on the common core.
template <class T>
void check_against_windows(Index columns, Index gap, Index axis, const auto& configure, const auto& run) {
  CAPTURE(columns, gap, axis, sizeof(T));
  const Index rows = large_bytes / columns / Index{sizeof(T)} + 1;
  const Index skip = (columns + gap) % 64 == 0 ? 0 : 3;
  const Padded<T> x(rows, columns, gap, skip);
  const Padded<T> whole(rows, columns, gap, skip);
  const Padded<T> parts(rows, columns, gap, skip);
  const auto kernel = configure(x.view(), whole.view());
  run(kernel, x.view(), whole.view(), kernel.window());
  const support::AssumedCore assumed(oriel::detail::cpu::common_core);
  for (Index part = 0; part < 32; ++part) run(kernel, x.view(), parts.view(), kernel.window().split(axis, part, 32));
  CHECK(whole.has_the_bytes_of(parts));
  CHECK_FALSE(whole.has_the_bytes_of(x));
}

const auto from_x_to_y = [](const auto& kernel, const auto& x, const auto& y, const oriel::Window& window) {
  kernel.run(x, y, window);
};

}  // namespace

TEMPLATE_TEST_CASE("a streamed map gives the bits of its windows", "[large]", float, oriel::half, std::uint8_t) {
  const Cpu pool({.threads = 2});
  const auto doubled = [](const auto& x) { return oriel::fuse([](auto v) { return v + v; }, x); };
  const auto configure = [&](const auto& x, const auto& y) {
    return oriel::Evaluate<Cpu, TestType>(pool, doubled(x).info(), y.info());
  };
  const auto run = [&](const auto& kernel, const auto& x, const auto& y, const oriel::Window& window) {
    kernel.run(doubled(x), y, window);
  };
  for (const Index gap : {0, 5}) check_against_windows<TestType>(4099, gap, 0, configure, run);
  check_against_windows<TestType>(1024, 64, 0, configure, run);
  check_against_windows<TestType>(1153 / Index{sizeof(TestType)}, 1, 0, configure, run);
}

TEMPLATE_TEST_CASE("a streamed map of short rows and a bias gives the bits of its windows", "[large]", float,
                   oriel::half) {
  for (const Index columns : {3, 4, 21, 64}) {
    const Padded<TestType> bias(1, columns, 0);
    const auto biased = [&](const auto& x) {
      return oriel::fuse([](auto v, auto b) { return v + b + 1.0F; }, x, bias.view());
    };
    const auto configure = [&](const auto& x, const auto& y) {
      return oriel::Evaluate<Cpu, TestType>(Cpu({.threads = 2}), biased(x).info(), y.info());
    };
    const auto run = [&](const auto& kernel, const auto& x, const auto& y, const oriel::Window& window) {
      kernel.run(biased(x), y, window);
    };
    check_against_windows<TestType>(columns, 0, 0, configure, run);
  }
}

TEMPLATE_TEST_CASE("a streamed exact product gives the bits of its windows", "[large]", std::uint8_t, std::int16_t) {
  const Cpu pool({.threads = 2});
  const auto configure = [&](const auto& x, const auto& y) {
    return oriel::PixelMul<Cpu, TestType>(pool, x.info(), x.info(), y.info(), 0.5F);
  };
  const auto run = [](const auto& kernel, const auto& x, const auto& y, const oriel::Window& window) {
    kernel.run(x, x, y, window);
  };
  for (const Index gap : {0, 5}) check_against_windows<TestType>(4099, gap, 0, configure, run);
  check_against_windows<TestType>(1024, 64, 0, configure, run);
}

TEMPLATE_TEST_CASE("a large map in place changes each element once", "[large]", float, oriel::half, std::uint8_t) {
  const Cpu device({.threads = GENERATE(1, 2)});
  const Index rows = GENERATE(1, 37);
  const Index bytes = GENERATE(large_bytes / 2, 2 * large_bytes);
  const Index columns = bytes / rows / Index{sizeof(TestType)} + 7;
  const Index pitch = columns + 5;
  std::vector<TestType> memory(static_cast<std::size_t>(rows * pitch));
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<TestType>(static_cast<float>(i % 251));
  const auto values = oriel::wrap(memory.data() + 3, {rows, columns}, {pitch, 1});
  oriel::activation(device, values, values, oriel::act::Linear{1.0F, 1.0F});
  Index wrong = 0;
  for (Index i = 0; i < rows * pitch; ++i) {
    const bool inside = i % pitch >= 3 && i % pitch < 3 + columns;
    const double expected = static_cast<double>(i % 251) + (inside ? 1 : 0);
    wrong += static_cast<float>(memory[static_cast<std::size_t>(i)]) != expected ? 1 : 0;
  }
  CAPTURE(device.name(), rows, columns);
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("a large map of one input fills its output, also if that input repeats", "[large]", float,
                   std::uint8_t) {
  const Index count = large_bytes / 4 + GENERATE(0, 13, 45, 63);
  const Index step = GENERATE(0, 1);
  const Padded<TestType> in(1, count, 0, 20);
  const Padded<float> out(1, count, 0);
  const TestType* values = in.view().native();
  oriel::activation(Cpu(), oriel::wrap(values, {1, count}, {0, step}), out.view(), oriel::act::Linear{1.0F, 20.0F});
  const float* results = out.view().native();
  Index wrong = 0;
  for (Index i = 0; i < count; ++i) wrong += results[i] != values[i * step] + 20.0 ? 1 : 0;
  CHECK(wrong == 0);
  CHECK((results[-1] < 20 && results[count] < 20));
}

TEST_CASE("a GemmAdd in main memory adds each element once", "[large]") {
  const Cpu device({.threads = GENERATE(1, 2)});
  const Index rows = GENERATE(1, 37);
  const Index columns = 3 * large_bytes / 4 / rows + 7;
  const Padded<float> c(rows, columns, 5, 1);
  const Padded<float> out(rows, columns, 5, 3);
  oriel::gemm_add(device, c.view(), out.view(), 2.0F);
  Index wrong = 0;
  for (Index i = 0; i < rows * (columns + 5); ++i) {
    const double added = i % (columns + 5) < columns ? static_cast<double>((i + 1) % 251) / 8 : 0;
    wrong += out.view().native()[i] != static_cast<double>((i + 3) % 251) / 16 + added ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("a formula of a large image's channels reads each pixel", "[large]", float, std::uint8_t) {
  const Index channels = GENERATE(3, 4);
  const Index pixels = large_bytes * 2 / 3 / Index{sizeof(TestType)} + 7;
  const Padded<TestType> image(pixels, channels, 0);
  const Padded<TestType> out(1, pixels, 0);
  const auto channel = [&](Index index) { return image.view().select(1, index); };
  const auto mix = [](auto r, auto g, auto b) { return r + 2.0F * g + 4.0F * b; };
  oriel::evaluate(Cpu(), oriel::fuse(mix, channel(0), channel(1), channel(2)), out.view());
  Index wrong = 0;
  for (Index i = 0; i < pixels; ++i) {
    const TestType* pixel = image.view().native() + i * channels;
    wrong += out.view().native()[i] != 1.0 * pixel[0] + 2.0 * pixel[1] + 4.0 * pixel[2] ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("a few rows by weights in main memory give the bits of their windows", "[large]", float,
                   oriel::half) {
  const Index rows = GENERATE(1, 3);
  const Index depth = 1531;
  const Index columns = 3 * large_bytes / depth / Index{sizeof(TestType)} + 1;
  const Padded<TestType> a(rows, depth, 0);
  const Padded<TestType> weights(columns, depth, 0);
  const Padded<float> whole(rows, columns, 0);
  const Padded<float> parts(rows, columns, 0);
  const auto b = weights.view().permute({1, 0});
  const oriel::Gemm<Cpu, float> kernel(Cpu(), a.view().info(), b.info(), whole.view().info());
  kernel.run(a.view(), b, whole.view());
  for (Index part = 0; part < 32; ++part) kernel.run(a.view(), b, parts.view(), kernel.window().split(1, part, 32));
  CHECK(whole.has_the_bytes_of(parts));
}

TEMPLATE_TEST_CASE("a streamed softmax gives the bits of its windows", "[large]", float, oriel::bfloat16) {
  for (const Index axis : {1, 0}) {
    const auto configure = [&](const auto& x, const auto& y) {
      return oriel::Softmax<Cpu, TestType>(Cpu(), x.info(), y.info(), {.axis = axis});
    };
    for (const Index columns : {19, 37, 1031, 8192, 100003}) {
      check_against_windows<TestType>(columns, 3, 1 - axis, configure, from_x_to_y);
    }
    // Without gaps, the ends of neighbouring rows are streamed together.
    for (const Index columns : {131, 300, 1031, 2050, 4097, 8250, 9217, 50257})
      check_against_windows<TestType>(columns, 0, 1 - axis, configure, from_x_to_y);
    // Short rows, and blocks across rows, stream only if they are whole cache lines.
    for (const Index columns : {512, 65536})
      check_against_windows<TestType>(columns, 64, 1 - axis, configure, from_x_to_y);
  }
}

TEST_CASE("a large softmax of long rows gives the same bits in place, and on threads", "[large]") {
  const Index columns = GENERATE(8250, 1 << 20);
  const Index rows = large_bytes / columns / 4 + 2;
  const Padded<float> x(rows, columns, 0);
  const Padded<float> alone(rows, columns, 0);
  const Padded<float> shared(rows, columns, 0);
  oriel::softmax(Cpu(), x.view(), alone.view());
  oriel::softmax(Cpu({.threads = 3}), x.view(), shared.view());
  CHECK_FALSE(alone.has_the_bytes_of(x));
  oriel::softmax(Cpu(), x.view(), x.view());
  CHECK(alone.has_the_bytes_of(x));
  CHECK(shared.has_the_bytes_of(x));
}

TEST_CASE("a large softmax of a fusion gives the bits of its windows, whether or not its rows stream", "[large]") {
  const auto halved = [](const auto& x) { return oriel::fuse([](auto v) { return v * 0.5F; }, x); };
  const auto configure = [&](const auto& x, const auto& y) {
    return oriel::Softmax<Cpu, float>(Cpu(), halved(x).info(), y.info());
  };
  const auto run = [&](const auto& kernel, const auto& x, const auto& y, const oriel::Window& window) {
    kernel.run(halved(x), y, window);
  };
  for (const Index columns : {21, 301, 1031, 8250, 100003}) check_against_windows<float>(columns, 0, 0, configure, run);
}

TEST_CASE("a streamed normalization gives the bits of its windows", "[large]") {
  for (const Index columns : {37, 131, 301, 1031, 8192}) {
    const Padded<float> weights(2, columns, 0);
    const auto scale = weights.view().select(0, 0);
    const auto bias = weights.view().select(0, 1);
    const auto configure = [&](const auto& x, const auto& y) {
      return oriel::LayerNorm<Cpu, float>(Cpu({.threads = 2}), x.info(), scale.info(), bias.info(), y.info());
    };
    const auto run = [&](const auto& kernel, const auto& x, const auto& y, const oriel::Window& window) {
      kernel.run(x, scale, bias, y, window);
    };
    for (const Index gap : {0, 3}) check_against_windows<float>(columns, gap, 0, configure, run);
  }
}

TEMPLATE_TEST_CASE("a large stack puts each element in its place", "[large]", std::uint8_t, float) {
  // Some processors stream only with threads.
  const Cpu device({.threads = GENERATE(1, 2)});
  const Index bytes = GENERATE(large_bytes / 2, large_bytes);
  for (const Index count : {2, 3, 4, 5, 16}) {
    for (const Index axis : {0, 1}) {
      const Index length = bytes / count / Index{sizeof(TestType)} + 7;
      const Padded<TestType> inputs(count, length, 1);
      std::vector<oriel::View<Cpu, TestType>> planes;
      for (Index i = 0; i < count; ++i) planes.push_back(inputs.view().select(0, i));
      // Only some offsets let an element begin a cache line.
      for (const Index offset : {1, 4}) {
        CAPTURE(count, length, axis, offset);
        std::vector<TestType> memory(static_cast<std::size_t>(count * length + offset + 1), 99);
        TestType* out = memory.data() + offset;
        oriel::stack(device, planes, axis == 0 ? oriel::wrap(out, {count, length}) : oriel::wrap(out, {length, count}),
                     axis);
        Index wrong = 0;
        for (Index i = 0; i < count; ++i) {
          const TestType* plane = planes[i].native();
          for (Index j = 0; j < length; ++j)
            wrong += out[axis == 0 ? i * length + j : j * count + i] != plane[j] ? 1 : 0;
        }
        CHECK(wrong == 0);
        CHECK((out[-1] == 99 && memory.back() == 99));
      }
    }
  }
}

TEMPLATE_TEST_CASE("a large transposition gives the bits of its windows", "[large]", float, std::uint8_t) {
  const Index columns = GENERATE(17, 1031);
  const Index rows = large_bytes / columns / Index{sizeof(TestType)} + 1;
  const Padded<TestType> source(columns, rows, 1);
  const auto x = source.view().permute({1, 0}).slice(0, -1, -rows - 1, -1);
  const Padded<TestType> copied(rows, columns, 2);
  const Padded<TestType> mapped(rows, columns, 2);
  const Padded<TestType> parts(rows, columns, 2);
  const Cpu device;
  oriel::copy(device, x, copied.view());
  const auto same = oriel::fuse([](auto value) { return value; }, x);
  const oriel::Evaluate<Cpu, TestType> kernel(device, same.info(), mapped.view().info());
  kernel.run(same, mapped.view());
  for (Index part = 0; part < 32; ++part) kernel.run(same, parts.view(), kernel.window().split(0, part, 32));
  CHECK(copied.has_the_bytes_of(parts));
  CHECK(mapped.has_the_bytes_of(parts));
  CHECK_FALSE(parts.has_the_bytes_of(Padded<TestType>(rows, columns, 2)));
}

TEST_CASE("large column sums add each line once, in an order that no window changes", "[large]") {
  constexpr Index columns = 389;
  const Index rows = oriel::detail::cpu::remote_bytes / columns / 256 * 64 + GENERATE(64, 65, 78);
  std::vector<float> values(static_cast<std::size_t>(rows * columns));
  std::vector<double> exact(columns);
  for (Index i = 0; i < rows * columns; ++i) {
    values[i] = 1 + static_cast<float>(i % 251) / 7;
    exact[i % columns] += values[i];
  }
  std::vector<float> whole(columns);
  std::vector<float> parts(columns);
  const auto x = oriel::wrap(values.data(), {rows, columns});
  const auto y = oriel::wrap(parts.data(), {1, columns});
  const oriel::Reduce<Cpu, float> kernel(Cpu(), x.info(), y.info(), {.axis = 0});
  kernel.run(x, oriel::wrap(whole.data(), {1, columns}));
  for (const Index first : {0, 1}) kernel.run(x, y, kernel.window().with(1, {first, columns, 2}));
  CHECK(whole == parts);
  Index wrong = 0;
  for (Index i = 0; i < columns; ++i) wrong += std::abs(whole[i] - exact[i]) <= 1e-5 * exact[i] ? 0 : 1;
  CHECK(wrong == 0);
}

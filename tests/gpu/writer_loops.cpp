// Groups that loop over the work of a large launch, at each size of the device's working set.
#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <vector>

#include "gpu/runtime_support.hpp"
#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using namespace writer_test;
using oriel::Gles;
using oriel::OpenCL;
namespace gpu = oriel::detail::gpu;

namespace {

constexpr Index mebibyte = Index{1} << 20;

/// The kernel that `make` gives after a tuning file has asked for these sizes, and for loops where the device has them.
template <class B, class Make>
auto looping(const B& device, const gpu::Sizes& sizes, const Make& make) {
  const runtime_test::TemporaryFolder folder;
  const bool loops = gpu::Launcher::can_loop(*device.driver());
  const gpu::Parameters parameters{static_cast<int>(sizes.group_size), static_cast<int>(sizes.packets),
                                   loops ? 1024 : 0};
  runtime_test::overwrite(folder / "tuning",
                          gpu::format_tuning_file({device.name(), {{make().config_id(), parameters}}}));
  device.tuner().load(folder / "tuning");
  auto kernel = make();
  CHECK((kernel.source().find("group_span") != std::string::npos) == loops);
  return kernel;
}

/// Calls `check` after other work of four sizes, which lead to the four kinds of span.
template <class B, class Check>
void after_other_work(const B& device, const Check& check) {
  for (const Index bytes : {Index{0}, 410 * mebibyte, 900 * mebibyte, 2000 * mebibyte}) {
    CAPTURE(bytes);
    for (std::size_t i = 0; i < gpu::WorkingSet::memory; ++i) device.driver()->working_set().add({}, bytes);
    check();
  }
}

}  // namespace

TEST_CASE("A working set counts each operand once, and forgets old ones", "[writer]") {
  gpu::WorkingSet set;
  int buffer = 0;
  CHECK(set.add({&buffer, 0}, 100) == 100);
  CHECK(set.add({&buffer, 100}, 30) == 130);
  CHECK(set.add({&buffer, 0}, 100) == 130);
  for (std::size_t i = 0; i < gpu::WorkingSet::memory; ++i) set.add({&buffer, 100}, 30);
  CHECK(set.add({&buffer, 100}, 30) == 30);
}

TEST_CASE("A group's share of the work grows with the working set", "[writer]") {
  constexpr Index size = 256 * mebibyte;
  CHECK(gpu::group_loop(8192, 132, {size, size, size}, size, false) == gpu::GroupLoop{1, 8192});
  CHECK(gpu::group_loop(8192, 132, {size, size, 2 * size}, 2 * size, false) == gpu::GroupLoop{2, 4096});
  CHECK(gpu::group_loop(65536, 1056, {size, size, 2 * size}, 2 * size, false) == gpu::GroupLoop{1, 65536});
  CHECK(gpu::group_loop(8192, 132, {size, size, 2 * size}, 3 * size, false) == gpu::GroupLoop{63, 131});
  CHECK(gpu::group_loop(8192, 132, {size, size, 3 * size}, 3 * size, true) == gpu::GroupLoop{1, 132});
  CHECK(gpu::group_loop(8192, 132, {size, size, 3 * size}, 8 * size, true) == gpu::GroupLoop{4, 132});
  CHECK(gpu::group_loop(8192, 132, {size / 6, size, 3 * size}, 8 * size, true) == gpu::GroupLoop{63, 131});
}

TEST_CASE("A wave has no more groups than fit in a compute unit's shared memory", "[writer]") {
  CHECK(gpu::GroupWork{}.resident_groups(1024, 256) == 4);
  CHECK(gpu::GroupWork{.shared_bytes = 12 << 10}.resident_groups(1024, 256) == 4);
  CHECK(gpu::GroupWork{.shared_bytes = 20 << 10}.resident_groups(1024, 256) == 2);
  CHECK(gpu::GroupWork{.shared_bytes = 96 << 10}.resident_groups(1024, 256) == 1);
}

TEST_CASE("Groups take each run of a huge launch once, even beside those that fill up the grid", "[writer]") {
  oriel::GpuOptions options;
  options.limits.group_count = {7, 65535, 1};
  const OpenCL dev(options);
  // In place, the tensor counts as two operands. A table makes the groups wait for each other.
  constexpr Index length = 290 * mebibyte + 5;
  auto x = oriel::empty<std::uint8_t>(dev, {length});
  const auto next = oriel::fuse([](auto v) { return v + 1.0F; }, x);
  const auto kernel =
      looping(dev, {128, 2}, [&] { return oriel::Evaluate<OpenCL, std::uint8_t>(dev, next.info(), x.info()); });
  CHECK(kernel.source().find("round_groups") != std::string::npos);
  after_other_work(dev, [&] {
    oriel::fill(dev, x, std::uint8_t{1});
    kernel.run(next, x);
    CHECK(std::ranges::count(oriel::download(dev, x), 2) == length);
  });
}

TEMPLATE_TEST_CASE("Looping groups cover a map and an interleave exactly", "[writer]", OpenCL, Gles) {
  const TestType dev;
  const gpu::Defaults& defaults = gpu::defaults_for(*dev.driver());
  constexpr Index length = 3 * large + 5;
  const auto values = random_floats(3 * length);
  const auto x = oriel::upload(dev, values, {3, length});
  auto y = oriel::empty<float>(dev, x.shape());
  const auto woven = y.reshape({length, 3});
  const std::array planes{x.select(0, 0), x.select(0, 1), x.select(0, 2)};

  std::vector<float> rectified(values.size());
  std::vector<float> stacked(values.size());
  for (Index i = 0; i < 3 * length; ++i) {
    rectified[i] = values[i] > 0 ? values[i] : 0;
    stacked[i % length * 3 + i / length] = values[i];
  }
  const auto map = looping(dev, defaults.streaming, [&] {
    return oriel::Activation<TestType, float>(dev, x.info(), y.info(), oriel::act::Relu{});
  });
  const auto stack =
      looping(dev, defaults.tiles, [&] { return oriel::Stack<TestType, float>(dev, planes, woven.info(), -1); });
  after_other_work(dev, [&] {
    map.run(x, y);
    CHECK(first_difference(oriel::download(dev, y), rectified) == -1);
    stack.run(planes, woven);
    CHECK(first_difference(oriel::download(dev, y), stacked) == -1);
  });
}

TEMPLATE_TEST_CASE("Looping groups give each row its own total", "[writer]", OpenCL, Gles) {
  const TestType dev;
  constexpr Index rows = 4201;
  constexpr Index length = 2000;
  const auto values = random_floats(rows * length);
  const auto x = oriel::upload(dev, values, {rows, length});
  auto y = oriel::empty<float>(dev, {rows, 1});

  std::vector<float> maxima(rows, -std::numeric_limits<float>::infinity());
  for (Index i = 0; i < rows * length; ++i) maxima[i / length] = std::max(maxima[i / length], values[i]);
  const auto kernel = looping(dev, {128, 4}, [&] {
    return oriel::Reduce<TestType, float, oriel::op::Max>(dev, x.info(), y.info(), {.axis = 1});
  });
  after_other_work(dev, [&] {
    oriel::copy(dev, oriel::wrap(values.data(), y.shape()), y);
    kernel.run(x, y);
    CHECK(first_difference(oriel::download(dev, y), maxima) == -1);
  });
}

// Large row kernels of several operands, on short rows that go through a tile and on long ones that are split.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using namespace writer_test;
using Catch::Matchers::ContainsSubstring;
using oriel::Gles;
using oriel::half;
using oriel::OpenCL;

namespace {

/// Sums random bytes along the middle axis, which is exact in any order. Gives the variant.
template <class B>
std::string check_sums(const B& device, const oriel::Shape& shape) {
  CAPTURE(shape[0], shape[1], shape[2]);
  const auto values = random_bits<std::int8_t>(shape.element_count(), 17);
  std::vector<double> sums(static_cast<std::size_t>(shape[0] * shape[2]));
  for (Index i = 0; i < shape.element_count(); ++i)
    sums[i / shape[2] / shape[1] * shape[2] + i % shape[2]] += values[i];
  const auto bytes = oriel::upload(device, values, shape);
  const auto x = oriel::fuse([](auto value) { return value; }, bytes);
  auto y = oriel::empty<float>(device, {shape[0], 1, shape[2]});
  const oriel::Reduce<B, float> kernel(device, x.info(), y.info(), {.axis = 1});
  kernel.run(x, y);
  CHECK(std::ranges::equal(oriel::download(device, y), sums));
  return std::string(kernel.variant());
}

/// Normalises the sum of halves and floats, in place, in every `step`th row. Gives the program.
template <class B>
std::string check_residual_norm(const B& device, Index length, Index step, Index group_size = 0) {
  CAPTURE(length, step, group_size);
  const Index rows = (large / length + 1) | 1;
  const auto addends = converted<half>(random_floats(rows * length, 1));
  const auto before = random_floats(rows * length + 1);
  const auto scales = random_floats(length);
  const auto a = oriel::upload(device, addends, {rows, length});
  auto memory = oriel::upload(device, before);
  const auto y = memory.slice(0, 0, -1).reshape({rows, length});
  const auto scale = oriel::upload(device, scales);
  const auto x = oriel::fuse([](auto first, auto second) { return first + second; }, a, y);
  oriel::RmsNorm<B, float> kernel(device, x.info(), scale.info(), y.info(), {.epsilon = 1});
  if (group_size != 0) kernel.set_work_group_size(group_size);
  kernel.run(x, scale, y, kernel.window().with(0, {0, rows, step}));

  const auto after = oriel::download(device, memory);
  const auto value = [&](Index at) { return double{static_cast<float>(addends[at])} + before[at]; };
  Index wrong = after.back() == before.back() ? 0 : 1;
  for (Index first = 0; first < rows * length; first += length) {
    double squares = 0;
    for (Index i = 0; i < length; ++i) squares += value(first + i) * value(first + i);
    for (Index i = 0; i < length; ++i) {
      const double exact = value(first + i) / std::sqrt(squares / static_cast<double>(length) + 1) * scales[i];
      const bool is_right = first / length % step == 0 ? std::abs(after[first + i] - exact) <= 3e-5 * std::abs(exact)
                                                       : after[first + i] == before[first + i];
      wrong += is_right ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
  return kernel.source();
}

}  // namespace

TEMPLATE_TEST_CASE("Short rows of two inputs go through a tile, where it fits", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  CHECK_THAT(check_residual_norm(dev, 3, 1), ContainsSubstring("tile["));
  CHECK_THAT(check_residual_norm(dev, 33, 1), ContainsSubstring("tile["));
  check_residual_norm(dev, 33, 2);
  check_residual_norm(dev, 21, 1, 3);  // The tiles start inside packets, and have more left over than invocations.
  check_residual_norm(cramped_device<TestType>(), 21, 1);
  CHECK_THAT(check_residual_norm(cramped_device<TestType>(), 21, 1, 128), !ContainsSubstring("tile["));
}

TEMPLATE_TEST_CASE("Large sums are exact on short rows, and on split ones", "[writer]", OpenCL, Gles) {
  const TestType dev({.target = oriel::GpuTarget{oriel::GpuVendor::Nvidia}});
  CHECK(check_sums(dev, {150001, 7, 1}) == "registers");
  CHECK(check_sums(dev, {8259, 127, 1}) == "registers");
  CHECK(check_sums(dev, {5, 210001, 1}) == "split");
  CHECK(check_sums(dev, {3, 2701, 131}) == "strided_split");
  CHECK(check_sums(dev, {2, 1001, 1024}) == "strided_split");
}

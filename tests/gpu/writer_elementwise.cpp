// The generated maps: conversions, the specialised variants and limits.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using namespace writer_test;
using Catch::Matchers::ContainsSubstring;
using oriel::Gles;
using oriel::half;
using oriel::OpenCL;

namespace {

/// Multiplies bytes by a value for each row, between views with `gap` more bytes in their pitch and other alignments.
template <class B>
void check_pitched_bytes(const B& device, Index rows, Index columns, Index gap) {
  CAPTURE(rows, columns, gap);
  const auto values = random_bits<std::uint8_t>(rows * (columns + 2 * gap), 5);
  const auto factors = random_bits<std::uint8_t>(rows, 6);
  auto expected = random_bits<std::uint8_t>(rows * (columns + gap), 7);
  const auto a = oriel::upload(device, values, {rows, columns + 2 * gap});
  const auto b = oriel::upload(device, factors, {rows, 1});
  auto out = oriel::upload(device, expected, {rows, columns + gap});
  for (Index i = 0; i < rows * columns; ++i) {
    const Index row = i / columns;
    expected[i + (row + 1) * gap] = static_cast<std::uint8_t>((values[i + 2 * row * gap] * factors[row] + 127) / 255);
  }
  oriel::pixel_mul(device, a.slice(1, 0, columns), b, out.slice(1, gap, gap + columns), 1.0F / 255);
  CHECK(first_difference(oriel::download(device, out), expected) == -1);
}

/// Converts every quarter from below the type's range to above it, among values that no integer holds.
template <class T, class B>
void check_integer_output(const B& device) {
  using Limits = std::numeric_limits<T>;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr std::array outliers{std::numeric_limits<float>::quiet_NaN(),
                                std::numeric_limits<float>::signaling_NaN(),
                                infinity,
                                -infinity,
                                3e9F,
                                -3e9F};
  constexpr Index quarters = 4 * (Index{Limits::max()} - Limits::min() + 4);
  std::vector<float> values;
  std::vector<T> expected;
  for (Index i = 0; i < large; ++i) {
    const double near = Limits::min() - 2 + static_cast<double>(i % quarters) / 4;
    values.push_back(i % 7 == 0 ? outliers[i / 7 % std::ssize(outliers)] : static_cast<float>(near));
    const double value = values.back();
    expected.push_back(static_cast<T>(
        std::isnan(value) ? 0 : std::clamp<double>(std::nearbyint(value), Limits::min(), Limits::max())));
  }
  auto y = oriel::empty<T>(device, {large});
  oriel::evaluate(device, oriel::upload(device, values), y);
  CAPTURE(Limits::min(), Limits::max());
  CHECK(first_difference(oriel::download(device, y), expected) == -1);
}

/// Maps bytes to bytes through a formula with a scalar, in rows that start inside a packet.
template <class In, class Out, class B>
void check_byte_formula(const B& device) {
  using Limits = std::numeric_limits<Out>;
  constexpr Index side = 1031;
  const auto values = random_bits<In>(side * side, 14);
  std::vector<Out> expected(side * (side + 2), 7);
  auto y = oriel::upload(device, expected, {side, side + 2});
  for (Index i = 0; i < side * side; ++i) {
    const double result = std::nearbyint(values[i] * 1.5 - 60);
    expected[i + i / side * 2 + 1] = static_cast<Out>(std::clamp<double>(result, Limits::min(), Limits::max()));
  }
  const auto x = oriel::upload(device, values, {side, side});
  oriel::evaluate(device, oriel::fuse([](auto v, auto k) { return v * k - 60.0F; }, x, 1.5F), y.slice(1, 1, side + 1));
  CHECK(first_difference(oriel::download(device, y), expected) == -1);
}

/// Adds a tensor whose axes are put in `order` to an output, in place.
template <class In, class Out, class B>
void check_transposed_input(const B& device, const oriel::Shape& shape, const std::array<Index, 3>& order) {
  CAPTURE(sizeof(In), sizeof(Out), shape[0], shape[1], shape[2]);
  const Index count = shape.element_count();
  const auto values = random_bits<In>(count, 9);
  const auto addends = random_bits<std::uint8_t>(count, 10);
  const std::array<Index, 3> strides{shape[1] * shape[2], shape[2], 1};
  const oriel::Shape turned{shape[order[0]], shape[order[1]], shape[order[2]]};
  std::vector<Out> before;
  std::vector<Out> expected;
  for (Index i = 0; i < count; ++i) {
    const Index source = i / turned[2] / turned[1] * strides[order[0]] + i / turned[2] % turned[1] * strides[order[1]] +
                         i % turned[2] * strides[order[2]];
    before.emplace_back(static_cast<float>(addends[i]));
    expected.emplace_back(static_cast<float>(values[source] + addends[i]));
  }
  const auto x = oriel::upload(device, values, shape);
  auto y = oriel::upload(device, before, turned);
  const auto sum = [](auto a, auto b) { return a + b; };
  oriel::evaluate(device, oriel::fuse(sum, x.permute({order[0], order[1], order[2]}), y), y);
  CHECK(first_difference(oriel::download(device, y), expected) == -1);
}

/// Adds two inputs, one of them a single value, to one long row that starts `skip` elements into its tensor.
template <class T, class B>
void check_long_row(const B& device, Index length, Index skip, Index group_size = 0) {
  CAPTURE(sizeof(T), length, skip, group_size);
  const auto values = random_bits<std::uint8_t>(length, 15);
  std::vector<T> expected(static_cast<std::size_t>(skip + length + 1), static_cast<T>(7));
  auto memory = oriel::upload(device, expected);
  for (Index i = 0; i < length; ++i)
    expected[skip + i] = static_cast<T>(static_cast<float>(std::min(values[i] + 7 + 3, 255)));
  const auto a = oriel::upload(device, values);
  const auto b = oriel::upload(device, std::vector<std::uint8_t>{3});
  const auto y = memory.slice(0, skip, -1);
  const auto sum = oriel::fuse([](auto p, auto q, auto r) { return oriel::math::min(p + q + r, 255.0F); }, a, b, y);
  oriel::Evaluate<B, T> kernel(device, sum.info(), y.info());
  if (group_size != 0) kernel.set_work_group_size(group_size);
  kernel.run(sum, y);
  CHECK(first_difference(oriel::download(device, memory), expected) == -1);
}

}  // namespace

TEMPLATE_TEST_CASE("A captured number is a constant of the program, and a scalar is not", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  const auto x = oriel::upload(dev, random_floats(40));
  auto y = oriel::empty<float>(dev, {40});
  const auto run = [&](float captured, float scalar, Index length) {
    const auto formula = [&captured](auto a, auto s) { return a * 0.0F + s + captured; };
    oriel::evaluate(dev, oriel::fuse(formula, x.slice(0, 40 - length, 40), scalar), y.slice(0, 0, length));
    CHECK(oriel::download(dev, y)[length - 1] == scalar + captured);
    return dev.program_cache().builds();
  };
  const Index builds = run(0.5F, 1, 40);
  for (Index length = 1; length < 40; ++length) CHECK(run(0.5F, static_cast<float>(length), length) == builds);
  CHECK(run(0.25F, 1, 40) == builds + 1);
}

TEMPLATE_TEST_CASE("Streaming conversions round every half and its midpoints to even", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  std::vector<float> values;
  std::vector<half> expected;
  while (std::ssize(values) < large) {
    for (std::uint16_t bits = 0; bits < 0x7C00; ++bits) {
      const auto next = static_cast<std::uint16_t>(bits + 1);
      const auto below = std::bit_cast<half>(bits);
      const auto above = std::bit_cast<half>(next);
      const float middle = next == 0x7C00 ? 65520.0F : (static_cast<float>(below) + static_cast<float>(above)) / 2;
      values.insert(values.end(),
                    {static_cast<float>(below), std::nextafter(middle, 0.0F), middle, std::nextafter(middle, 1e9F)});
      expected.insert(expected.end(), {below, below, bits % 2 == 0 ? below : above, above});
    }
  }
  const auto x = oriel::upload(dev, values);
  auto y = oriel::empty<half>(dev, x.shape());
  const oriel::Evaluate<TestType, half> kernel(dev, x.info(), y.info());
  CHECK(kernel.variant() == "streaming");
  kernel.run(x, y);
  CHECK(first_difference(oriel::download(dev, y), expected) == -1);
}

TEMPLATE_TEST_CASE("Integers round, saturate and take 0 for NaN, whatever shares their word", "[writer]", OpenCL,
                   Gles) {
  check_integer_output<std::uint8_t>(device<TestType>());
  check_integer_output<std::int8_t>(device<TestType>());
  check_integer_output<std::uint16_t>(device<TestType>());
  check_integer_output<std::int16_t>(device<TestType>());
}

TEMPLATE_TEST_CASE("A large formula from bytes to bytes finds each result in its table", "[writer]", OpenCL, Gles) {
  check_byte_formula<std::uint8_t, std::int8_t>(device<TestType>());
  check_byte_formula<std::int8_t, std::uint8_t>(device<TestType>());
  check_byte_formula<std::uint8_t, std::uint8_t>(cramped_device<TestType>());
}

TEMPLATE_TEST_CASE("Bytes keep their gaps at any alignment, in one launch or many", "[writer]", OpenCL, Gles) {
  check_pitched_bytes(device<TestType>(), 1024, 1024, 16);
  check_pitched_bytes(device<TestType>(), 1031, 1021, 3);
  check_pitched_bytes(device<TestType>(), 37, 3, 2);
  check_pitched_bytes(device<TestType>(), 349527, 3, 0);
  check_pitched_bytes(device<TestType>(), 1031, 1021, 0);
  check_pitched_bytes(cramped_device<TestType>(), 301, 299, 5);
  check_pitched_bytes(cramped_device<TestType>(), 1, 70001, 1);
}

TEMPLATE_TEST_CASE("One long row may start and end inside a packet", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  for (const Index more : {1, 15}) {
    for (const Index skip : {0, 16, 1, 511}) {
      check_long_row<std::uint8_t>(dev, large + more, skip);
      check_long_row<half>(dev, large + more, skip);
      check_long_row<float>(dev, large + more, skip);
    }
  }
  check_long_row<std::uint8_t>(dev, large + 15, 0, 8);
}

TEMPLATE_TEST_CASE("Packets run across an image's channels, whatever its inputs' strides", "[writer]", OpenCL, Gles) {
  const auto& dev = GENERATE(false, true) ? cramped_device<TestType>() : device<TestType>();
  constexpr Index rows = 613;
  constexpr Index columns = 571;
  const auto rgba = random_bits<std::uint8_t>(rows * columns * 4, 8);
  const auto weights = converted<half>(random_floats(rows * columns));
  const std::vector<float> gains{0.5F, 2, -4};
  constexpr Index pitch = columns * 3 + 2;
  std::vector<float> expected(rows * pitch, 7);
  auto memory = oriel::upload(dev, expected, {rows, pitch});
  for (Index pixel = 0; pixel < rows * columns; ++pixel) {
    for (Index channel = 0; channel < 3; ++channel) {
      expected[pixel / columns * pitch + 1 + pixel % columns * 3 + channel] =
          static_cast<float>(rgba[pixel * 4 + 2 - channel]) * static_cast<float>(weights[pixel]) * gains[channel];
    }
  }
  const auto image = oriel::upload(dev, rgba, {rows, columns, 4});
  const auto mask = oriel::upload(dev, weights, {rows, columns, 1});
  const auto balance = oriel::upload(dev, gains);
  const auto product = [](auto bgr, auto weight, auto gain) { return bgr * weight * gain; };
  oriel::evaluate(dev, oriel::fuse(product, image.slice(2, 2, -5, -1), mask, balance),
                  memory.slice(1, 1, pitch - 1).reshape({rows, columns, 3}));
  CHECK(first_difference(oriel::download(dev, memory), expected) == -1);
}

TEMPLATE_TEST_CASE("A packet finds its rows, however many it covers", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  const Index length = GENERATE(2, 5, 15, 17, 255, 301);
  CAPTURE(length);
  const Index rows = large / length + 1;
  const auto pitched = random_bits<std::uint8_t>(rows * (length + 1), 11);
  const auto of_rows = random_bits<std::uint8_t>(rows, 12);
  const auto of_columns = random_bits<std::uint8_t>(length, 13);
  // The output starts inside a packet, and ends inside another.
  std::vector<std::uint8_t> expected(rows * length + 4, 7);
  auto memory = oriel::upload(dev, expected);
  for (Index i = 0; i < rows * length; ++i) {
    const int sum = pitched[i + i / length] + of_rows[i / length] - of_columns[i % length];
    expected[3 + i] = static_cast<std::uint8_t>(std::clamp(sum, 0, 255));
  }
  const auto a = oriel::upload(dev, pitched, {rows, length + 1});
  const auto b = oriel::upload(dev, of_rows, {rows, 1});
  const auto c = oriel::upload(dev, of_columns);
  oriel::evaluate(dev, oriel::fuse([](auto x, auto y, auto z) { return x + y - z; }, a.slice(1, 0, length), b, c),
                  memory.slice(0, 3, -1).reshape({rows, length}));
  CHECK(first_difference(oriel::download(dev, memory), expected) == -1);
}

TEMPLATE_TEST_CASE("Packets run across long odd rows, with a bias along them", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  const Index length = GENERATE(333, 1027);
  const Index skipped = GENERATE(0, 3);
  CAPTURE(length, skipped);
  const Index rows = large / length + 1;
  std::vector<float> values;
  for (Index i = 0; i < skipped + (rows + 1) * length; ++i) values.push_back(static_cast<float>(i * i % 1009));
  std::vector<float> sums = values;
  const Index count = rows * length;
  for (Index i = 0; i < count; ++i) sums[skipped + i] += values[1 + i % length];
  auto memory = oriel::upload(dev, converted<half>(values));
  const auto bias = oriel::upload(dev, converted<half>(values));
  const auto x = memory.slice(0, skipped, skipped + count).reshape({rows, length});
  oriel::evaluate(dev, oriel::fuse([](auto a, auto b) { return a + b; }, x, bias.slice(0, 1, 1 + length)), x);
  CHECK(first_difference(oriel::download(dev, memory), converted<half>(sums)) == -1);
}

TEMPLATE_TEST_CASE("A map reads channels that lie far apart", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  constexpr Index pixels = 350001;
  const auto planes = random_floats(3 * pixels);
  std::vector<float> expected(planes.size());
  for (Index i = 0; i < 3 * pixels; ++i) expected[i] = -planes[i % 3 * pixels + i / 3];
  const auto x = oriel::upload(dev, planes, {3, pixels});
  auto y = oriel::empty<float>(dev, {pixels, 3});
  oriel::evaluate(dev, oriel::fuse([](auto a) { return -a; }, x.permute({1, 0})), y);
  CHECK(first_difference(oriel::download(dev, y), expected) == -1);
}

TEMPLATE_TEST_CASE("A large map goes through a transposed input in tiles", "[writer]", OpenCL, Gles) {
  check_transposed_input<std::uint16_t, float>(device<TestType>(), {1, 1024, 1024}, {0, 2, 1});
  check_transposed_input<std::uint16_t, float>(device<TestType>(), {2, 1021, 531}, {0, 2, 1});
  check_transposed_input<std::uint8_t, float>(device<TestType>(), {613, 571, 3}, {2, 0, 1});
  check_transposed_input<std::uint8_t, half>(device<TestType>(), {263, 5, 811}, {2, 1, 0});
  check_transposed_input<std::uint8_t, half>(cramped_device<TestType>(), {263, 5, 811}, {2, 1, 0});
}

TEMPLATE_TEST_CASE("A large map leaves the gaps between short rows and single elements", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  const Index kept = GENERATE(1, 3);
  const Index pixels = large / kept + 3;
  const auto values = random_floats(4 * pixels);
  auto expected = values;
  for (Index i = 0; i < 4 * pixels; ++i) expected[i] = i % 4 >= 4 - kept ? -values[i] : values[i];
  auto image = oriel::upload(dev, values, {pixels, 4});
  const auto channels = image.slice(1, 4 - kept, 4);
  oriel::evaluate(dev, oriel::fuse([](auto a) { return -a; }, channels), channels);
  CHECK(first_difference(oriel::download(dev, image), expected) == -1);
}

TEMPLATE_TEST_CASE("Views of one buffer share a binding, and too many buffers are refused", "[writer]", OpenCL, Gles) {
  const auto& dev = cramped_device<TestType>();
  const auto formula = [](auto a, auto b, auto c, auto d) { return a * b + c * d; };
  const auto x = oriel::upload(dev, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}, {4, 2});
  auto y = oriel::empty<float>(dev, {2});
  oriel::evaluate(dev, oriel::fuse(formula, x.select(0, 0), x.select(0, 1), x.select(0, 2), x.select(0, 3)), y);
  CHECK(oriel::download(dev, y) == std::vector<float>{38, 56});

  std::vector<oriel::Tensor<TestType, float>> apart;
  while (apart.size() < 4) apart.push_back(oriel::upload(dev, std::vector<float>{1, 1}));
  CHECK_THROWS_WITH(oriel::evaluate(dev, oriel::fuse(formula, apart[0], apart[1], apart[2], apart[3]), y),
                    ContainsSubstring("buffers = 4"));
  CHECK_THROWS_WITH(oriel::evaluate(device<TestType>(), x.select(0, 0), y), ContainsSubstring("another device"));
  CHECK(oriel::download(dev, y) == std::vector<float>{38, 56});
}

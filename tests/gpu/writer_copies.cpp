// The generated copies: interleaves, transposes and views with gaps.
#include <utility>

#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using namespace writer_test;
using oriel::Gles;
using oriel::OpenCL;

namespace {

/// Stacks `parts` planes on the last axis of a view that starts `skip` elements into its tensor, and takes them out.
template <class T, class B>
void check_interleave(const B& device, Index parts, Index length, Index skip) {
  CAPTURE(sizeof(T), parts, length, skip);
  const auto planes = random_bits<T>(parts * length, 1);
  auto expected = random_bits<T>(skip + parts * length + 1, 2);
  const auto source = oriel::upload(device, planes, {parts, length});
  auto memory = oriel::upload(device, expected);
  auto back = oriel::empty<T>(device, {parts, length});
  const auto woven = memory.slice(0, skip, skip + parts * length).reshape({length, parts});
  std::vector<oriel::View<B, const T>> inputs;
  for (Index part = 0; part < parts; ++part) {
    inputs.push_back(source.select(0, part));
    for (Index i = 0; i < length; ++i) expected[skip + i * parts + part] = planes[part * length + i];
  }
  oriel::stack(device, inputs, woven, -1);
  CHECK(first_difference(oriel::download(device, memory), expected) == -1);
  oriel::copy(device, woven.permute({1, 0}), back);
  CHECK(first_difference(oriel::download(device, back), planes) == -1);
}

/// Transposes two matrices into a view with a gap after each row.
template <class T, class B>
void check_transpose(const B& device, Index rows, Index columns, Index gap) {
  CAPTURE(sizeof(T), rows, columns, gap);
  const auto values = random_bits<T>(2 * rows * columns, 3);
  auto expected = random_bits<T>(2 * columns * (rows + gap), 4);
  const auto source = oriel::upload(device, values, {2, rows, columns});
  auto memory = oriel::upload(device, expected, {2, columns, rows + gap});
  for (Index i = 0; i < 2 * rows * columns; ++i) {
    const Index matrix = i / (rows * columns);
    expected[(matrix * columns + i % columns) * (rows + gap) + i / columns % rows] = values[i];
  }
  oriel::copy(device, source.permute({0, 2, 1}), memory.slice(2, 0, rows));
  CHECK(first_difference(oriel::download(device, memory), expected) == -1);
}

/// Stacks parts with `slot` elements after the axis, in pixels that `gap` elements precede, and unstacks them.
template <class T, class B>
void check_slots(const B& device, Index parts, Index slot, Index gap) {
  CAPTURE(sizeof(T), parts, slot, gap);
  const Index pixels = large / (parts * slot) + 5;
  const Index pitch = gap + parts * slot;
  const auto planes = random_bits<T>(parts * pixels * slot, 5);
  auto expected = random_bits<T>(pixels * pitch, 6);
  const auto source = oriel::upload(device, planes, {parts, pixels, slot});
  auto memory = oriel::upload(device, expected, {pixels, pitch});
  auto back = oriel::empty<T>(device, source.shape());
  for (Index i = 0; i < std::ssize(planes); ++i)
    expected[i / slot % pixels * pitch + gap + i / slot / pixels * slot + i % slot] = planes[i];
  std::vector<oriel::View<B, const T>> inputs;
  std::vector<oriel::View<B, T>> outputs;
  for (Index part = 0; part < parts; ++part) {
    inputs.push_back(source.select(0, part));
    outputs.push_back(back.select(0, part));
  }
  const auto woven = memory.slice(1, gap, pitch).reshape({pixels, parts, slot});
  oriel::stack(device, inputs, woven, 1);
  CHECK(first_difference(oriel::download(device, memory), expected) == -1);
  oriel::unstack(device, woven, outputs, 1);
  CHECK(first_difference(oriel::download(device, back), planes) == -1);
}

/// Copies the last `kept` of four channels to another image's first, and fills the same of the source.
template <class T, class B>
void check_channels(const B& device, Index kept) {
  CAPTURE(sizeof(T), kept);
  const Index pixels = large / kept + 3;
  auto from = random_bits<T>(4 * pixels, 7);
  auto to = random_bits<T>(4 * pixels, 8);
  auto source = oriel::upload(device, from, {pixels, 4});
  auto target = oriel::upload(device, to, {pixels, 4});
  for (Index i = 0; i < 4 * pixels; ++i) {
    if (i % 4 < kept) to[i] = std::exchange(from[i + 4 - kept], 77);
  }
  oriel::copy(device, source.slice(1, 4 - kept, 4), target.slice(1, 0, kept));
  oriel::fill(device, source.slice(1, 4 - kept, 4), T{77});
  CHECK(first_difference(oriel::download(device, target), to) == -1);
  CHECK(first_difference(oriel::download(device, source), from) == -1);
}

}  // namespace

TEMPLATE_TEST_CASE("Planes interleave and come apart again", "[writer]", OpenCL, Gles) {
  check_interleave<std::uint8_t>(device<TestType>(), 3, large, 0);
  check_interleave<std::uint8_t>(device<TestType>(), 3, 1031, 1);
  check_interleave<std::uint8_t>(device<TestType>(), 3, large + 7, 1);
  check_interleave<std::uint16_t>(device<TestType>(), 4, 1500, 3);
  check_interleave<std::uint16_t>(device<TestType>(), 15, 301, 1);
  check_interleave<std::uint64_t>(device<TestType>(), 2, 1025, 1);
  check_interleave<std::uint32_t>(cramped_device<TestType>(), 3, 20011, 2);
  check_interleave<std::uint32_t>(cramped_device<TestType>(), 5, 1100, 0);
}

TEMPLATE_TEST_CASE("Transposes go through tiles", "[writer]", OpenCL, Gles) {
  check_transpose<std::uint8_t>(device<TestType>(), 131, 259, 3);
  check_transpose<std::uint8_t>(device<TestType>(), 1016, 536, 0);
  check_transpose<std::uint16_t>(device<TestType>(), 1024, 528, 8);
  check_transpose<std::uint16_t>(device<TestType>(), 1016, 536, 3);
  check_transpose<std::uint64_t>(device<TestType>(), 1022, 530, 1);
  check_transpose<std::uint64_t>(device<TestType>(), 33, 65, 1);
  check_transpose<std::uint32_t>(cramped_device<TestType>(), 150, 211, 1);
}

TEMPLATE_TEST_CASE("Large transposes with an odd or a short side need no tiles", "[writer]", OpenCL, Gles) {
  check_transpose<std::uint16_t>(device<TestType>(), 1021, 531, 2);
  check_transpose<std::uint64_t>(device<TestType>(), 1021, 531, 1);
  check_transpose<std::uint32_t>(device<TestType>(), 21, 25013, 0);
  check_transpose<std::uint8_t>(device<TestType>(), 32771, 17, 1);
}

TEMPLATE_TEST_CASE("Permuted parts keep their order of axes in every launch of a large stack", "[writer]", OpenCL,
                   Gles) {
  const auto& dev = device<TestType>();
  constexpr Index count = 5;
  constexpr Index each = Index{101} * 13 * 203;
  const auto values = random_bits<std::uint32_t>(count * each, 15);
  std::vector<std::uint32_t> expected;
  for (Index i = 0; i < count * each; ++i)
    expected.push_back(values[i / each * each + (i % 203 * 13 + i / 203 % 13) * 101 + i % each / 203 / 13]);
  const auto parts_of = [](auto& tensor) {
    std::vector<decltype(tensor.select(0, 0))> parts;
    for (Index i = 0; i < count; ++i) parts.push_back(tensor.select(0, i).permute({2, 1, 0}));
    return parts;
  };
  const auto source = oriel::upload(dev, values, {count, 203, 13, 101});
  auto whole = oriel::empty<std::uint32_t>(dev, {count, 101, 13, 203});
  oriel::stack(dev, parts_of(source), whole, 0);
  CHECK(first_difference(oriel::download(dev, whole), expected) == -1);

  auto back = oriel::empty<std::uint32_t>(dev, source.shape());
  oriel::unstack(dev, oriel::upload(dev, expected, whole.shape()), parts_of(back), 0);
  CHECK(first_difference(oriel::download(dev, back), values) == -1);
}

TEMPLATE_TEST_CASE("A large image turns by a quarter", "[writer]", OpenCL, Gles) {
  const auto& dev = GENERATE(false, true) ? cramped_device<TestType>() : device<TestType>();
  constexpr Index rows = 613;
  constexpr Index columns = 571;
  const auto values = random_bits<std::uint8_t>(rows * columns * 3, 9);
  std::vector<std::uint8_t> expected;
  for (Index i = 0; i < rows * columns * 3; ++i)
    expected.push_back(values[(i / 3 % rows * columns + columns - 1 - i / 3 / rows) * 3 + i % 3]);
  const auto image = oriel::upload(dev, values, {rows, columns, 3});
  auto turned = oriel::empty<std::uint8_t>(dev, {columns, rows, 3});
  oriel::copy(dev, image.slice(1, columns - 1, -columns - 1, -1).permute({1, 0, 2}), turned);
  CHECK(first_difference(oriel::download(dev, turned), expected) == -1);
}

TEMPLATE_TEST_CASE("Slots of a few elements interleave and come apart again", "[writer]", OpenCL, Gles) {
  check_slots<std::uint32_t>(device<TestType>(), 3, 2, 0);
  check_slots<std::uint32_t>(device<TestType>(), 2, 7, 0);
  check_slots<std::uint8_t>(device<TestType>(), 3, 3, 0);
  check_slots<std::uint16_t>(device<TestType>(), 4, 6, 0);
  check_slots<std::uint64_t>(device<TestType>(), 2, 3, 0);
}

TEMPLATE_TEST_CASE("Pixels keep their gaps, and many parts take several launches", "[writer]", OpenCL, Gles) {
  check_slots<std::uint32_t>(device<TestType>(), 4, 1, 4);
  check_slots<std::uint8_t>(device<TestType>(), 5, 1, 2);
  check_slots<std::uint16_t>(device<TestType>(), 2, 3, 1);
  check_slots<std::uint8_t>(device<TestType>(), 6, 1, 2);
  check_slots<std::uint8_t>(device<TestType>(), 24, 1, 0);
  check_slots<std::uint64_t>(device<TestType>(), 4, 1, 1);
  check_slots<std::uint32_t>(device<TestType>(), 37, 1, 0);
  check_slots<std::uint32_t>(cramped_device<TestType>(), 7, 2, 1);
}

TEMPLATE_TEST_CASE("Some channels of a large image are copied and filled", "[writer]", OpenCL, Gles) {
  for (const Index kept : {1, 3}) {
    check_channels<std::uint8_t>(device<TestType>(), kept);
    check_channels<std::uint16_t>(device<TestType>(), kept);
    check_channels<std::uint64_t>(device<TestType>(), kept);
  }
}

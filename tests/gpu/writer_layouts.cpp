// Large copies and maps of views that rearrange an image: its short axes, or its rows and columns.
#include <cstdint>
#include <string>

#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using namespace writer_test;
using oriel::Gles;
using oriel::OpenCL;

namespace {

struct Source {
  oriel::Shape shape;
  oriel::Strides strides;
};

/// Copies a view that reaches both ends of its buffer to a dense tensor. A `mapped` copy goes through a formula.
template <class T, bool Mapped = false, class B>
void check_view(const B& device, const Source& source) {
  const oriel::Shape& shape = source.shape;
  Index first = 0;
  Index size = 1;
  std::string layout;
  for (Index axis = 0; axis < shape.rank(); ++axis) {
    const Index span = (shape[axis] - 1) * source.strides[axis];
    first -= std::min<Index>(span, 0);
    size += std::abs(span);
    layout += std::to_string(shape[axis]) + ':' + std::to_string(source.strides[axis]) + ' ';
  }
  CAPTURE(sizeof(T), layout);
  REQUIRE(shape.element_count() >= large);

  const auto values = random_bits<T>(size, 16);
  std::vector<T> expected;
  for (Index i = 0; i < shape.element_count(); ++i) {
    Index at = first;
    for (Index axis = shape.rank() - 1, rest = i; axis >= 0; rest /= shape[axis--])
      at += rest % shape[axis] * source.strides[axis];
    expected.push_back(values[at]);
  }
  const auto memory = oriel::upload(device, values);
  const auto x = oriel::wrap<T>(device, memory.view().native(), shape, source.strides, first);
  auto y = oriel::empty<T>(device, shape);
  if constexpr (Mapped) {
    oriel::activation(device, x, y, oriel::act::Relu{});
  } else {
    oriel::copy(device, x, y);
  }
  CHECK(first_difference(oriel::download(device, y), expected) == -1);
}

// Each of 307 by 293 pixels of three channels is four of the other image's.
const Source enlarged{{307, 2, 293, 2, 3}, {879, 0, 3, 0, 1}};
const Source shuffled{{307, 2, 293, 2, 3}, {3516, 2, 12, 1, 4}};
const Source unshuffled{{307, 293, 3, 2, 2}, {3516, 6, 1, 1758, 3}};

}  // namespace

TEMPLATE_TEST_CASE("Packets run across several short axes", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  check_view<std::uint8_t>(dev, enlarged);
  check_view<std::uint8_t>(dev, unshuffled);
  check_view<std::uint32_t>(dev, shuffled);
  check_view<std::uint16_t, true>(dev, shuffled);
  check_view<std::uint16_t>(dev, {{116509, 3, 3}, {-9, 1, -3}});
  check_view<std::uint8_t, true>(dev, {{69907, 5, 3}, {0, -1, 5}});
  check_view<std::uint8_t>(cramped_device<TestType>(), shuffled);
}

TEMPLATE_TEST_CASE("Short rows of equal length but other axes do not share a program", "[writer]", OpenCL, Gles) {
  check_view<std::uint8_t>(device<TestType>(), {{69907, 3, 5}, {15, 1, 3}});
  check_view<std::uint8_t>(device<TestType>(), {{69907, 5, 3}, {15, 1, 5}});
}

TEMPLATE_TEST_CASE("Longer rows of several axes do share one", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  check_view<std::uint8_t>(dev, {{4384, 16, 15}, {240, 1, 16}});
  const Index builds = dev.program_cache().builds();
  check_view<std::uint8_t>(dev, {{4240, 8, 31}, {248, 1, 8}});
  check_view<std::uint8_t>(dev, {{29968, 5, 7}, {35, 1, 5}});
  CHECK(dev.program_cache().builds() == builds);
}

TEMPLATE_TEST_CASE("A transpose needs no tile where the device has no room for one", "[writer]", OpenCL, Gles) {
  check_view<std::uint8_t>(TestType({.limits = {.shared_bytes = 320}}), {{1024, 1024}, {1, 1024}});
}

TEMPLATE_TEST_CASE("Bytes that lie apart are read in narrower packets", "[writer]", OpenCL, Gles) {
  check_view<std::uint8_t>(device<TestType>(), {{1031, 1021}, {4090, 2}});
  check_view<std::uint8_t, true>(device<TestType>(), {{613, 571, 3}, {6860, -6, 1}});
}

TEMPLATE_TEST_CASE("An image turns the other way, and with pixels of whole packets", "[writer]", OpenCL, Gles) {
  const auto& dev = GENERATE(false, true) ? cramped_device<TestType>() : device<TestType>();
  check_view<std::uint8_t>(dev, {{1048, 1016}, {-1, 1048}});
  check_view<std::uint16_t>(dev, {{1036, 1028}, {-1, -1036}});
  check_view<std::uint32_t>(dev, {{521, 509, 4}, {4, -2084, 1}});
}

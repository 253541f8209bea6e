// The generated row programs: each variant, with the sizes of this device and of a large GPU.
#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using namespace writer_test;
using Catch::Matchers::ContainsSubstring;
using oriel::Gles;
using oriel::half;
using oriel::OpenCL;

namespace {

/// Rows of `length` along the middle axis.
struct Rows {
  Index outer;
  Index length;
  Index inner;

  [[nodiscard]] Index count() const { return outer * length * inner; }
  [[nodiscard]] oriel::Shape shape() const { return {outer, length, inner}; }
  [[nodiscard]] Index at(Index row, Index i) const { return (row / inner * length + i) * inner + row % inner; }
};

/// The largest error of a softmax in units of its bound.
template <class T>
double softmax_error(const Rows& rows, const std::vector<T>& x, const std::vector<T>& y) {
  const auto value = [](T element) { return static_cast<double>(static_cast<float>(element)); };
  const bool is_half = std::is_same_v<T, half>;
  double worst = 0;
  for (Index row = 0; row < rows.outer * rows.inner; ++row) {
    double sum = 0;
    for (Index i = 0; i < rows.length; ++i) sum += std::exp(value(x[rows.at(row, i)]));
    for (Index i = 0; i < rows.length; ++i) {
      const double exact = std::exp(value(x[rows.at(row, i)])) / sum;
      const double bound = 3e-5 * exact + (is_half ? std::max(exact * 0x1p-10, 0x1p-24) : 0);
      const double error = std::abs(value(y[rows.at(row, i)]) - exact) / bound;
      if (std::isnan(error) || error > worst) worst = error;
    }
  }
  return worst;
}

/// Checks a softmax, and that two windows at another alignment give the same bits. Gives the variant.
template <class T, class B>
std::string check_softmax(const B& device, const Rows& rows, Index group_size = 0) {
  CAPTURE(sizeof(T), rows.outer, rows.length, rows.inner, group_size);
  const auto values = converted<T>(random_floats(rows.count()));
  const auto x = oriel::upload(device, values, rows.shape());
  auto y = oriel::empty<T>(device, rows.shape());
  oriel::Softmax<B, T> kernel(device, x.info(), y.info(), {.axis = 1});
  if (group_size != 0) kernel.set_work_group_size(group_size);
  kernel.run(x, y);
  const auto whole = oriel::download(device, y);
  CHECK(softmax_error(rows, values, whole) <= 1);

  auto memory = oriel::empty<T>(device, {rows.count() + 1});
  const auto moved = memory.slice(0, 1, rows.count() + 1).reshape(rows.shape());
  for (const Index part : {0, 1}) kernel.run(x, moved, kernel.window().split(rows.inner > 1 ? 2 : 0, part, 2));
  CHECK(first_difference(oriel::download(device, moved), whole) == -1);
  return std::string(kernel.variant());
}

}  // namespace

TEMPLATE_TEST_CASE("Every row variant is right for small work", "[writer]", OpenCL, Gles) {
  std::set<std::string> reached;
  for (const Rows& rows : {Rows{70, 3, 1}, Rows{9, 131, 1}, Rows{3, 20001, 1}, Rows{2, 70001, 1}, Rows{3, 5, 67},
                           Rows{2, 255, 33}, Rows{1, 30011, 3}}) {
    reached.insert(check_softmax<float>(device<TestType>(), rows, 64));
  }
  CHECK(std::ssize(reached) == TestType::RowsPlan::variants.size());
}

TEMPLATE_TEST_CASE("Rows are right with the sizes of a large GPU", "[writer]", OpenCL, Gles) {
  const TestType dev({.target = oriel::GpuTarget{oriel::GpuVendor::Nvidia}});
  CHECK(check_softmax<half>(dev, {1100, 1000, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {1100, 1001, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {1100, 1002, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {701, 1500, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {50000, 21, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {524289, 2, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {12947, 81, 1}) == "registers");
  CHECK(check_softmax<float>(dev, {90000, 12, 1}) == "registers");
  CHECK(check_softmax<half>(dev, {257, 4099, 1}) == "registers");
  CHECK(check_softmax<float>(dev, {128, 33001, 1}) == "two_pass");
  CHECK(check_softmax<float>(dev, {128, 33002, 1}) == "two_pass");
  CHECK(check_softmax<half>(dev, {1401, 768, 1}) == "registers");  // Three packets each, and none to spare.
  CHECK(check_softmax<half>(dev, {2, 21, 30000}) == "strided_registers");
  CHECK(check_softmax<float>(dev, {8, 131076, 1}) == "split");
  CHECK(check_softmax<half>(dev, {2, 3, 180000}) == "strided_registers");
  CHECK(check_softmax<float>(dev, {2, 67, 7829}) == "strided_registers");
  CHECK(check_softmax<float>(dev, {17001, 21, 3}) == "registers");
  check_softmax<half>(dev, {5300, 100, 2});
  CHECK(check_softmax<half>(dev, {1, 20000, 54}) == "strided_split");
  CHECK(check_softmax<half>(dev, {1, 22000, 49}) == "strided_split");
}

TEMPLATE_TEST_CASE("A large row is right wherever it ends among its chunks' last packets", "[writer]", OpenCL, Gles) {
  // Each turn of 64 lanes takes 256 of these elements, or 64 where the length is odd.
  for (const Index length : {32772, 33024, 33028, 34816, 32769, 33791}) {
    check_softmax<float>(device<TestType>(), {32, length, 1}, 64);
  }
}

TEMPLATE_TEST_CASE("Rows are cut into launches", "[writer]", OpenCL, Gles) {
  const auto& dev = cramped_device<TestType>();
  check_softmax<float>(dev, {701, 37, 1});
  check_softmax<float>(dev, {40, 7, 101});
}

TEST_CASE("Columns of millions take a group of few lanes, where loops are bounded", "[writer]") {
  const Gles dev({.target = oriel::GpuTarget{oriel::GpuVendor::Intel}});
  constexpr auto info = oriel::TensorInfo::of<float>({7864320, 4});
  oriel::Softmax<Gles, float> kernel(dev, info, info, {.axis = 0});
  CHECK_NOTHROW(kernel.set_work_group_size(33));
}

TEST_CASE("A row that no storage block can hold is refused", "[writer]") {
  const auto& dev = cramped_device<Gles>();
  auto x = oriel::upload(dev, std::vector<float>(20000, 2));
  CHECK_THROWS_WITH(oriel::softmax(dev, x, x), ContainsSubstring("block_bytes"));
}

TEMPLATE_TEST_CASE("A split row's sum may replace its maximum", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  constexpr Index length = 70001;
  auto x = oriel::upload(dev, std::vector<float>(2 * length, 3), {2, length});
  auto total = oriel::empty<float>(dev, {2, 1});
  oriel::softmax_max(dev, x, total);
  oriel::softmax_shift_exp_sum(dev, x, total, x, total);
  CHECK(oriel::download(dev, total) == std::vector<float>{length, length});
  CHECK(first_difference(oriel::download(dev, x), std::vector<float>(2 * length, 1)) == -1);
}

TEMPLATE_TEST_CASE("Any work-group size that the device has will do, and no other", "[writer]", OpenCL, Gles) {
  const auto& dev = device<TestType>();
  check_softmax<float>(dev, {5, 333, 1}, 24);
  check_softmax<float>(dev, {5, 33, 7}, 1);

  constexpr auto info = oriel::TensorInfo::of<float>({5, 333});
  oriel::Softmax<TestType, float> kernel(dev, info, info);
  kernel.set_work_group_size(24);
  const std::string source = kernel.source();
  CHECK_THAT(source, ContainsSubstring("(24, 1, 1)") || ContainsSubstring("= 24)"));
  CHECK_THROWS_WITH(kernel.set_work_group_size(kernel.max_work_group_size() + 1), ContainsSubstring("group_size"));
  CHECK_THROWS_WITH(kernel.set_work_group_size(0), ContainsSubstring("positive"));
  CHECK(kernel.source() == source);
}

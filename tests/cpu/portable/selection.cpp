// What is known at compile time: validation, output shapes, variants, supported types and fixed shapes.
#include <cstdint>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <set>
#include <string_view>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;
using oriel::Shape;
using oriel::TensorInfo;
using oriel::policy::FixedAxis;
using oriel::policy::FixedShape;
using Softmax = oriel::Softmax<Cpu, float>;

constexpr TensorInfo floats(const Shape& shape) { return TensorInfo::of<float>(shape); }

constexpr auto wide = floats({8, 1000});
constexpr auto column = floats({8, 1});
constexpr auto row = floats({1000});
constexpr auto bytes = TensorInfo::of<std::uint8_t>({8, 1000});
constexpr auto indices = TensorInfo::of<std::int32_t>({2, 3});

struct FloatsOnly : Cpu {
  static constexpr bool supports(oriel::ElementType type) { return type == oriel::ElementType::float32; }
};

class WithoutRows : public Cpu {
  using RowsPlan = void;
};

/// Tells which variant its rows pattern was last instantiated for.
struct Spy : Cpu {
  static inline Index only = 0;

  struct RowsPlan : Cpu::RowsPlan {
    using Cpu::RowsPlan::RowsPlan;

    template <class Out, Index Only>
    void run(const auto& /*part*/, auto /*program*/, const auto& /*load*/, const auto& /*store*/,
             const oriel::detail::Bindings& /*bindings*/) const {
      only = Only;
    }
  };
};

/// The variant that `Kernel` selects in a constant expression for the arguments that `Arguments` passes on, once it is
/// seen to be the one that a configured kernel has.
template <class Kernel, class Arguments>
std::string_view selected(Arguments /*arguments*/) {
  constexpr std::string_view name = Arguments{}([](const auto&... all) { return Kernel::select_variant(all...); });
  CHECK(Arguments{}([](const auto&... all) { return Kernel(Cpu(), all...).variant(); }) == name);
  return name;
}

template <Index Rows, Index Columns, Index Axis>
std::string_view softmax_variant() {
  return selected<Softmax>([](const auto& use) {
    return use(floats({Rows, Columns}), floats({Rows, Columns}), oriel::SoftmaxOptions{.axis = Axis});
  });
}

template <Index M, Index K, Index N>
std::string_view gemm_variant() {
  return selected<oriel::Gemm<Cpu, float>>([](const auto& use) {
    return use(floats({M, K}), floats({K, N}), floats({M, N}));
  });
}

template <template <class...> class... Kernels>
constexpr bool only_move = ((std::is_nothrow_move_constructible_v<Kernels<Cpu, float>> &&
                             std::is_move_assignable_v<Kernels<Cpu, float>> &&
                             !std::is_copy_constructible_v<Kernels<Cpu, float>>)&&...);

}  // namespace

static_assert(only_move<oriel::Tensor, oriel::Packed, oriel::Evaluate, oriel::Activation, oriel::GemmAdd,
                        oriel::PixelMul, oriel::Softmax, oriel::SoftmaxMax, oriel::SoftmaxShiftExpSum,
                        oriel::SoftmaxNorm, oriel::Stack, oriel::Unstack, oriel::Gemm, oriel::LocalResponseNorm,
                        oriel::LayerNorm, oriel::RmsNorm, oriel::Reduce, oriel::Take>);

// Each class accepts and refuses in a constant expression.
static_assert(Softmax::validate(wide, wide, {.axis = -2}) && !Softmax::validate(wide, wide, {.axis = 2}));
static_assert(!Softmax::validate(bytes, wide) && !Softmax::validate(wide, TensorInfo::of<float>({8, 1000}, {1, 1})));
static_assert(oriel::SoftmaxMax<Cpu, float>::validate(wide, column));
static_assert(!oriel::SoftmaxShiftExpSum<Cpu, float>::validate(wide, column, wide, column, {.beta = -1}));
static_assert(!oriel::SoftmaxNorm<Cpu, float>::validate(wide, row, wide));
static_assert(oriel::Evaluate<Cpu, std::uint8_t>::validate(row, bytes));
static_assert(!oriel::Activation<Cpu, float>::validate(row, wide, oriel::act::Elu{}));
static_assert(oriel::GemmAdd<Cpu, float>::validate(column, wide) && !oriel::GemmAdd<Cpu, float>::validate(wide, row));
static_assert(oriel::PixelMul<Cpu, std::uint8_t>::validate(bytes, bytes, bytes, 1.0F / 255));
static_assert(!oriel::PixelMul<Cpu, std::uint8_t>::validate(bytes, bytes, bytes, 0.3F));
static_assert(oriel::Stack<Cpu, float>::validate({row, row}, floats({1000, 2}), -1));
static_assert(!oriel::Unstack<Cpu, float>::validate(wide, {row, row}, 0));
static_assert(!oriel::Gemm<Cpu, float>::validate(wide, wide, wide));
static_assert(!oriel::LocalResponseNorm<Cpu, float>::validate(wide, wide, {.size = 4}));
static_assert(oriel::LayerNorm<Cpu, float>::validate(wide, row, row, wide));
static_assert(!oriel::RmsNorm<Cpu, float>::validate(wide, row, wide, {.epsilon = -1}));
static_assert(!oriel::Reduce<Cpu, float, oriel::op::Max>::validate(floats({8, 0}), column));
static_assert(oriel::Take<Cpu, float>::validate(wide, indices, floats({2, 3, 1000})));

static_assert(Softmax::output_shape(wide) == wide.shape());
static_assert(oriel::Reduce<Cpu, float>::output_shape(wide, {.axis = 0}) == Shape{1, 1000});
static_assert(oriel::PixelMul<Cpu, float>::output_shape(column, row) == wide.shape());
static_assert(oriel::Stack<Cpu, float>::output_shape({wide, wide, wide}, -2) == Shape{8, 3, 1000});
static_assert(oriel::Unstack<Cpu, float>::output_shape(wide, 1) == Shape{8});
static_assert(oriel::Gemm<Cpu, float>::output_shape(floats({2, 1, 3, 4}), floats({5, 4, 6})) == Shape{2, 5, 3, 6});
static_assert(oriel::Take<Cpu, float>::output_shape(wide, indices) == Shape{2, 3, 1000});

static_assert(oriel::supports<oriel::Softmax, Cpu, oriel::half> && !oriel::supports<oriel::Softmax, Cpu, double>);
static_assert(oriel::supports<oriel::PixelMul, Cpu, std::int32_t> && !oriel::supports<oriel::Evaluate, Cpu, int>);
static_assert(oriel::supports<oriel::Stack, Cpu, double> && !oriel::supports<oriel::Gemm, Cpu, std::int8_t>);
static_assert(oriel::supports<oriel::GemmAdd, WithoutRows, float>);
static_assert(std::same_as<oriel::first_supporting<oriel::Softmax, float, WithoutRows, FloatsOnly, Cpu>, FloatsOnly>);
static_assert(std::same_as<oriel::first_supporting<oriel::Softmax, oriel::half, WithoutRows, FloatsOnly, Cpu>, Cpu>);

TEST_CASE("a constant expression selects the variant that a configured kernel has") {
  const std::set softmaxes{softmax_variant<1, 10, 1>(),     softmax_variant<64, 1000, 1>(),
                           softmax_variant<8, 100000, 1>(), softmax_variant<1, 2000000, 1>(),
                           softmax_variant<64, 1000, 0>(),  softmax_variant<1000, 64, 0>(),
                           softmax_variant<1000, 3, 0>()};
  CHECK(std::ssize(softmaxes) == Cpu::RowsPlan::variants.size());
  CHECK(softmax_variant<0, 5, 1>() == "empty");
  CHECK(std::set{gemm_variant<8, 8, 8>(), gemm_variant<1, 512, 512>(), gemm_variant<512, 512, 1>(),
                 gemm_variant<512, 512, 512>()}
            .size() == 4);

  using GemmAdd = oriel::GemmAdd<Cpu, float>;
  CHECK(selected<GemmAdd>([](const auto& use) { return use(wide, wide); }) == "flat");
  CHECK(selected<GemmAdd>([](const auto& use) { return use(row, wide); }) == "rows");
  using Stack = oriel::Stack<Cpu, float>;
  CHECK(selected<Stack>([](const auto& use) { return use(std::array{row, row}, floats({2, 1000}), 0); }) == "parts");
  CHECK(selected<Stack>([](const auto& use) {
          return use(std::array{row, row}, floats({1000, 2}), 1);
        }) == "interleave");
}

TEST_CASE("a fixed shape names its variant to the back end at compile time") {
  auto x = oriel::empty<float>(Spy(), {64, 1000});
  oriel::softmax(Spy(), x, x);
  CHECK(Spy::only == oriel::detail::any_variant);
  oriel::softmax<FixedShape<64, 1000>>(Spy(), x, x);
  CHECK(Cpu::RowsPlan::variants[Spy::only].name == softmax_variant<64, 1000, 1>());
  oriel::softmax<FixedShape<64, 1000>, FixedAxis<0>>(Spy(), x, x);
  CHECK(Cpu::RowsPlan::variants[Spy::only].name == softmax_variant<64, 1000, 0>());
}

TEST_CASE("a kernel of a fixed shape computes on that shape, and refuses others") {
  const Cpu dev;
  auto x = oriel::empty<float>(dev, {2, 32});
  oriel::fill(dev, x, 1);
  oriel::softmax<FixedShape<1, 32>>(dev, x.slice(0, 1, 2), x.slice(0, 1, 2));
  CHECK(oriel::download(dev, x.select(1, 31)) == std::vector{1.0F, 1.0F / 32});
  oriel::fill(dev, x, 1);
  oriel::softmax<FixedAxis<0>, FixedShape<2, 32>>(dev, x, x);
  CHECK(oriel::download(dev, x) == std::vector(64, 0.5F));

  using Fixed = oriel::Softmax<Cpu, float, FixedShape<8, 1000>>;
  CHECK(Fixed::validate(row, row).message() == "softmax: x has shape [1000], but must have shape [8, 1000]");
  CHECK(Fixed::validate(wide, wide, {.axis = 0}).message() == "softmax: axis 0 is not the fixed axis, -1");
  constexpr auto transposed = TensorInfo::of<float>({8, 1000}, {1, 8});
  CHECK_THROWS_WITH(Fixed(dev, transposed, transposed), Catch::Matchers::ContainsSubstring("needs dense tensors"));
  static_assert(!oriel::GemmAdd<Cpu, float, FixedShape<8, 1000>>::validate(row, row));
}

TEST_CASE("a kernel of a fixed shape takes inputs that broadcast") {
  const Cpu dev;
  const auto x = oriel::upload(dev, std::vector(48, 2.0F), {2, 3, 8});
  const auto by_image = oriel::upload(dev, std::vector(16, 3.0F), {2, 1, 8});
  const auto by_row = oriel::upload(dev, std::vector(6, 2.0F), {2, 3, 1});
  auto y = oriel::empty<float>(dev, {2, 3, 8});
  auto sums = oriel::empty<float>(dev, {2, 3, 1});
  using Fixed = FixedShape<2, 3, 8>;
  oriel::softmax<Fixed>(dev, oriel::fuse([](auto a, auto b) { return a + b; }, x, by_image), y);
  CHECK(oriel::download(dev, y) == std::vector(48, 0.125F));
  oriel::layer_norm<Fixed>(dev, x, by_image, by_image, y);
  CHECK(oriel::download(dev, y) == std::vector(48, 3.0F));
  oriel::softmax_shift_exp_sum<Fixed>(dev, x, by_row, y, sums);
  CHECK(oriel::download(dev, sums) == std::vector(6, 8.0F));
}

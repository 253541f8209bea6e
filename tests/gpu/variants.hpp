// A tour of every variant of every GPU pattern, for the tools that watch programs rather than results.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "oriel/oriel.hpp"

namespace gpu_test {

/// Large kernels run on a corner of their window, so that a simulator gets through them.
template <class B>
class VariantTour {
 public:
  explicit VariantTour(B device) : device_(std::move(device)) {}

  /// Gives the names of the variants that ran.
  std::set<std::string> run() {
    maps();
    copies();
    rows();
    products();
    stencils();
    device_.finish();
    return reached_;
  }

 private:
  using Index = oriel::Index;
  using Shape = oriel::Shape;
  using half = oriel::half;

  template <class T = float>
  [[nodiscard]] oriel::Tensor<B, T> zeros(const Shape& shape) const {
    return oriel::upload(device_, std::vector<T>(static_cast<std::size_t>(shape.element_count())), shape);
  }

  /// Runs one of `parts` along `axis`.
  void visit(const auto& kernel, Index axis, Index parts, auto&... tensors) {
    reached_.emplace(kernel.variant());
    kernel.run(tensors..., kernel.window().split(axis, 0, parts));
  }

  void maps() {
    for (const Shape& shape : {Shape{5, 131}, Shape{1024, 1024}}) {
      const auto x = zeros<half>(shape);
      auto y = zeros<oriel::bfloat16>(shape);
      const auto formula = oriel::fuse([](auto a) { return oriel::math::log(oriel::act::Swish{}(a)); }, x);
      visit(oriel::Evaluate<B, oriel::bfloat16>(device_, formula.info(), y.info()), 0, shape[0] / 5, formula, y);
      auto bytes = zeros<std::uint8_t>(shape);
      visit(oriel::PixelMul<B, std::uint8_t>(device_, bytes.info(), bytes.info(), bytes.info(), 0.5F), 0, shape[0] / 5,
            bytes, bytes, bytes);
      auto odd = zeros<std::uint8_t>({shape[0], shape[1] + 3});
      const auto rows = odd.slice(1, 1, shape[1] + 2);
      visit(oriel::PixelMul<B, std::uint8_t>(device_, rows.info(), rows.info(), rows.info(), 0.5F), 0, shape[0] / 5,
            rows, rows, rows);
    }
    auto image = zeros<half>({350000, 3});
    const auto gains = zeros<half>({3});
    visit(oriel::PixelMul<B, half>(device_, image.info(), gains.info(), image.info(), 1.0F), 0, 999, image, gains,
          image);
    auto line = zeros<half>({1 << 20});
    visit(oriel::PixelMul<B, half>(device_, line.info(), line.info(), line.info(), 1.0F), 0, 999, line, line, line);
    auto square = zeros<half>({1024, 1024});
    const auto other = zeros<half>({1024, 1024});
    const auto turned = other.permute({1, 0});
    visit(oriel::PixelMul<B, half>(device_, square.info(), turned.info(), square.info(), 1.0F), 0, 200, square, turned,
          square);
  }

  void stack(const std::vector<oriel::View<B, std::uint8_t>>& inputs, const Shape& shape, Index axis) {
    auto out = zeros<std::uint8_t>(shape);
    visit(oriel::Stack<B, std::uint8_t>(device_, inputs, out.info(), axis), 1, 1, inputs, out);
  }

  void copies() {
    auto plane = zeros<std::uint8_t>({37, 131});
    stack({plane, plane}, {2, 37, 131}, 0);
    stack({plane, plane, plane}, {37, 131, 3}, 2);
    stack({plane.permute({1, 0})}, {1, 131, 37}, 0);

    const auto indices = zeros<std::int32_t>({9});
    for (const auto& table : {plane.view(), plane.select(0, 0)}) {
      using Take = oriel::Take<B, std::uint8_t>;
      auto out = zeros<std::uint8_t>(Take::output_shape(table.info(), indices.info()));
      visit(Take(device_, table.info(), indices.info(), out.info()), 0, 1, table, indices, out);
    }
  }

  void rows() {
    const Shape shapes[] = {{9, 131, 1},    {1024, 1024, 1}, {1024, 1025, 1}, {128, 33001, 1},
                            {2, 40001, 1},  {3, 21, 67},     {1024, 257, 16}, {1, 5001, 3},
                            {349527, 3, 1}, {1 << 20, 1, 1}, {31777, 33, 1}};
    for (const Shape& shape : shapes) {
      auto x = zeros<half>(shape);
      auto total = zeros({shape[0], 1, shape[2]});
      const Index parts = shape[0] > 10000 ? 99 : shape[0] > 100 ? shape[0] : 1;
      visit(oriel::Softmax<B, half>(device_, x.info(), x.info(), {.axis = 1}), 0, parts, x, x);
      visit(oriel::SoftmaxShiftExpSum<B, half>(device_, x.info(), total.info(), x.info(), total.info(), {.axis = 1}), 0,
            parts, x, total, x, total);
      const auto shifted = oriel::fuse([](auto a, auto b) { return a - b; }, x, total);
      visit(oriel::SoftmaxMax<B, float>(device_, shifted.info(), total.info(), {.axis = 1}), 0, parts, shifted, total);
    }
  }

  void products() {
    for (const Shape& sizes : {Shape{5, 0, 7}, Shape{5, 19, 7}, Shape{3, 301, 517}, Shape{1, 70001, 1},
                               Shape{131, 137, 139}, Shape{132, 136, 140}}) {
      const auto a = zeros({sizes[0], sizes[1]});
      const auto b = zeros({sizes[1], sizes[2]});
      auto out = zeros({sizes[0], sizes[2]});
      visit(oriel::Gemm<B, float>(device_, a.info(), b.info(), out.info()), 0, sizes[0] > 100 ? 4 : 1, a, b, out);
    }
  }

  void stencils() {
    const auto x = zeros({2, 9, 37});
    auto y = zeros({2, 9, 37});
    for (const Index axis : {1, 2}) {
      visit(oriel::LocalResponseNorm<B, float>(device_, x.info(), y.info(), {.axis = axis}), 0, 1, x, y);
    }
  }

  B device_;
  std::set<std::string> reached_;
};

}  // namespace gpu_test

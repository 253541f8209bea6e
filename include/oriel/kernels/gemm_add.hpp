// GemmAdd: the last step of a matrix product, on its own.
#pragma once

#include "oriel/kernels/detail/map_kernel.hpp"
#include "oriel/math/functions.hpp"

namespace oriel::inline ORIEL_ISA {
namespace detail {

struct AddScaled {
  static constexpr Weight weight = Weight::light;

  template <class V>
  V operator()(const V& sum, const V& term, const V& scale) const {
    return math::fma(scale, term, sum);
  }
};

}  // namespace detail

/// `out += beta * c`, with `c` broadcast to `out`. With `beta == 0` it reads and writes nothing.
template <Backend B, FloatElement T, ShapePolicy... Policies>
class GemmAdd : public detail::MapKernel<B, T> {
 public:
  static constexpr Validation validate(const TensorInfo& c, const TensorInfo& out, float /*beta*/ = 1.0F) {
    return detail::Checks(name)
        .floating("c", c.type())
        .template output<T, Policies...>("out", out)
        .broadcasts("c", c.shape(), out.shape());
  }

  /// The smallest output. Any shape that this one broadcasts to will do.
  static constexpr Shape output_shape(const TensorInfo& c) { return c.shape(); }

  static constexpr std::string_view select_variant(const TensorInfo& c, const TensorInfo& out, float beta = 1.0F) {
    return GemmAdd::select(validate(c, out), work(c, out, beta));
  }

  GemmAdd(const B& device, const TensorInfo& c, const TensorInfo& out, float beta = 1.0F)
      : detail::MapKernel<B, T>(device, name, validate(c, out), work(c, out, beta)), beta_(beta) {}

  void set_beta(float beta) { beta_ = beta; }

  template <FloatTensorOn<B> C, OutputOf<B, T> Out>
  void run(const C& c, Out&& out, const OptionalWindow& window = std::nullopt) const {
    if (beta_ == 0) return this->check(work(c, out, beta_).arguments, window);
    this->launch(work(c, out, beta_), window);
  }

 private:
  static constexpr const char* name = "gemm_add";

  static constexpr auto work(const auto& c, const auto& out, float beta) {
    using namespace detail;
    return assign(out, "out", call(AddScaled{}, lower(out, "out"), lower(c, "c"), scalar(beta)));
  }

  float beta_;
};

/// `out += beta * c`, with `c` broadcast to `out`.
template <ShapePolicy... Policies, Backend B, FloatTensorOn<B> C, FloatOutputOn<B> Out>
void gemm_add(const B& device, const C& c, Out&& out, float beta = 1.0F) {
  GemmAdd<B, detail::ElementOf<Out>, Policies...>(detail::for_one_call(device), c.info(), out.info(), beta).run(c, out);
}

}  // namespace oriel::inline ORIEL_ISA

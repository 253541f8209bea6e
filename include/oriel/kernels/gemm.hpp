// Gemm: batched matrix products, with a formula on the finished result.
#pragma once

#include "oriel/fusion/fuse.hpp"
#include "oriel/fusion/patterns/gemm.hpp"
#include "oriel/kernels/detail/kernel.hpp"
#include "oriel/kernels/pack.hpp"

namespace oriel::inline ORIEL_ISA {

/// The factors in `alpha * A B + beta * C`.
struct GemmOptions {
  float alpha = 1.0F;
  float beta = 1.0F;  ///< With 0, C is not read.
};

/// The metadata of a Gemm's B.
template <class X>
concept WeightsInfo = std::same_as<X, TensorInfo> || std::same_as<X, PackedInfo>;

/// A Gemm's B on back end `B`: a tensor, a view or packed weights.
template <class X, class B>
concept WeightsOn = FloatTensorOn<X, B> || std::same_as<X, Packed<B, detail::ElementOf<X>>>;

namespace detail {

struct ScaleProductAndAdd {
  template <class V>
  V operator()(const V& ab, const V& c, const V& alpha, const V& beta) const {
    return math::fma(alpha, ab, beta * c);
  }
};

constexpr Argument argument(const PackedInfo& info, const char* name) { return argument(info.dense(), name); }

template <class B, class T>
Argument argument(const Packed<B, T>& weights, const char* name) {
  return {&weights.info().dense(), address_of(weights), name};
}

/// Whether the axes before the last two broadcast together.
constexpr bool batches_fit(const Shape& a, const Shape& b) {
  bool fit = true;
  for (Index axis = -smaller_of(a.rank(), b.rank()); axis < -2; ++axis)
    fit = fit && (a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1);
  return fit;
}

/// For factors that fit.
constexpr Shape product_shape(const Shape& a, const Shape& b) {
  Shape shape;
  for (Index axis = -larger_of(a.rank(), b.rank()); axis < -2; ++axis)
    shape.push_back(axis < -b.rank() || (axis >= -a.rank() && a[axis] != 1) ? a[axis] : b[axis]);
  shape.push_back(a[-2]);
  shape.push_back(b[-1]);
  return shape;
}

}  // namespace detail

/// `out = alpha * A B + beta * C`, or any fusion of `product` and other operands, for A [..., M, K] and B [..., K, N].
/// The batch axes broadcast, and C and an epilogue's tensors broadcast to `out` and may be `out` itself. Sums are in
/// `float`. `run` takes the same form of arguments as the constructor did.
template <GemmBackend B, FloatElement T, ShapePolicy... Policies>
class Gemm : public detail::Kernel<typename B::GemmPlan> {
  static_assert(!detail::has_fixed_shape<Policies...> || detail::fixed_shape<Policies...>.rank() >= 2,
                "oriel: a Gemm's fixed shape needs at least two axes");
  using Base = detail::Kernel<typename B::GemmPlan>;

 public:
  template <WeightsInfo W>
  static constexpr Validation validate(const TensorInfo& a, const W& b, const TensorInfo& out,
                                       const GemmOptions& /*options*/ = {}) {
    return check_product(a, b, out);
  }

  template <WeightsInfo W, std::same_as<TensorInfo> Out>
  static constexpr Validation validate(const TensorInfo& a, const W& b, const TensorInfo& c, const Out& out,
                                       const GemmOptions& /*options*/ = {}) {
    return check_product(a, b, out).floating("c", c.type()).broadcasts("c", c.shape(), out.shape());
  }

  template <WeightsInfo W, EpilogueInfo E>
  static constexpr Validation validate(const TensorInfo& a, const W& b, const TensorInfo& out, const E& epilogue) {
    return check_product(a, b, out).broadcasts("the epilogue", epilogue.shape(), out.shape());
  }

  /// [batch..., M, N]. Throws if A and B do not fit.
  template <WeightsInfo W>
  static constexpr Shape output_shape(const TensorInfo& a, const W& b) {
    check_factors(a, b).require();
    return detail::product_shape(a.shape(), b.shape());
  }

  template <WeightsInfo W>
  static constexpr std::string_view select_variant(const TensorInfo& a, const W& b, const TensorInfo& out) {
    validate(a, b, out).require();
    return detail::select_variant<typename B::GemmPlan>(
        mapping(out), arguments(a, b, out, scaled(1.0F)),
        [&](const detail::Space& space) { return problem(space, a, b); });
  }

  template <WeightsInfo W>
  Gemm(const B& device, const TensorInfo& a, const W& b, const TensorInfo& out, const GemmOptions& options = {})
      : Gemm(validate(a, b, out), device, a, b, out, scaled(1.0F), options) {}

  template <WeightsInfo W, std::same_as<TensorInfo> Out>
  Gemm(const B& device, const TensorInfo& a, const W& b, const TensorInfo& c, const Out& out,
       const GemmOptions& options = {})
      : Gemm(validate(a, b, c, out), device, a, b, out, added(c, options), options) {}

  template <WeightsInfo W, EpilogueInfo E>
  Gemm(const B& device, const TensorInfo& a, const W& b, const TensorInfo& out, const E& epilogue)
      : Gemm(validate(a, b, out, epilogue), device, a, b, out, detail::lower(epilogue, epilogue_name), {}) {}

  void set_alpha(float alpha) { options_.alpha = alpha; }
  void set_beta(float beta) { options_.beta = beta; }

  /// Names the kernel, its variant, its types and its sizes, with K last. Tuning is stored under it.
  [[nodiscard]] std::string config_id() const {
    return this->plan_ ? detail::config_id(whole_problem(), this->variant()) : Base::config_id();
  }

  template <FloatTensorOn<B> X, WeightsOn<B> W, OutputOf<B, T> Out>
  void run(const X& a, const W& b, Out&& out, const OptionalWindow& window = std::nullopt) const {
    const auto epilogue = scaled(options_.alpha);
    launch<X, W>(arguments(a, b, out, epilogue), epilogue, window);
  }

  template <FloatTensorOn<B> X, WeightsOn<B> W, FloatTensorOn<B> C, OutputOf<B, T> Out>
  void run(const X& a, const W& b, const C& c, Out&& out, const OptionalWindow& window = std::nullopt) const {
    const auto epilogue = added(c, options_);
    const auto all = arguments(a, b, out, epilogue);
    if (options_.beta == 0) return launch<X, W>(all, scaled(options_.alpha), window);
    launch<X, W>(all, epilogue, window);
  }

  template <FloatTensorOn<B> X, WeightsOn<B> W, OutputOf<B, T> Out, EpilogueOn<B> E>
  void run(const X& a, const W& b, Out&& out, const E& epilogue, const OptionalWindow& window = std::nullopt) const {
    const auto expression = detail::lower(epilogue, epilogue_name);
    launch<X, W>(arguments(a, b, out, expression), expression, window);
  }

 private:
  static constexpr const char* name = "gemm";
  static constexpr const char* epilogue_name = "an operand of the epilogue";

  template <class W, class F>
  Gemm(const Validation& validation, const B& device, const TensorInfo& a, const W& b, const TensorInfo& out,
       const detail::Expression<F>& epilogue, const GemmOptions& options)
      : Base(mapping(detail::validated(validation, out)), arguments(a, b, out, epilogue)),
        problem_(problem({}, a, b)),
        packed_(std::same_as<W, PackedInfo>),
        options_(options) {
    if (!this->frame_.empty()) this->plan_.emplace(device, whole_problem(), epilogue.formula);
  }

  static constexpr detail::Checks check_factors(const TensorInfo& a, const auto& b) {
    detail::Checks checks(name);
    const auto require = [&](bool holds, const char* what) {
      return checks.that(holds, "a has shape {} and b has shape {}, but {}", a.shape(), b.shape(), what).passed();
    };
    checks.floating("a", a.type()).floating("b", b.type());
    if (require(a.rank() >= 2 && b.rank() >= 2, "each needs at least two axes")) {
      require(a.shape()[a.rank() - 1] == b.shape()[b.rank() - 2], "a needs as many columns as b has rows");
      require(detail::batches_fit(a.shape(), b.shape()), "their batch axes do not broadcast together");
    }
    return checks;
  }

  static constexpr detail::Checks check_product(const TensorInfo& a, const auto& b, const TensorInfo& out) {
    detail::Checks checks = check_factors(a, b);
    if (checks.passed()) {
      const Shape wanted = detail::product_shape(a.shape(), b.shape());
      checks.that(out.shape() == wanted, "out has shape {}, but the product of {} and {} has shape {}", out.shape(),
                  a.shape(), b.shape(), wanted);
    }
    checks.template output<T, Policies...>("out", out);
    return checks;
  }

  static constexpr detail::Mapping mapping(const TensorInfo& out) {
    return {.kernel = name, .box = out.shape(), .kept = {out.rank() - 2, out.rank() - 1}, .apart = 2, .product = true};
  }

  template <class W>
  static constexpr detail::GemmProblem problem(const detail::Space& space, const TensorInfo& a, const W& weights) {
    const TensorInfo& b = *detail::argument(weights, "b").info;
    const Index packed_columns = std::same_as<W, PackedInfo> ? b.shape()[b.rank() - 1] : 0;
    return {space, a.shape()[a.rank() - 1], a.strides()[a.rank() - 1], b.strides()[b.rank() - 2], packed_columns};
  }

  /// With the first `operands` of `space`. By members, since a copy of a whole struct waits for the stores that
  /// have just made it.
  [[nodiscard]] detail::GemmProblem on(const detail::Space& space, Index operands) const {
    return {{space.kernel, space.rank, space.extents, space.operands, operands},
            problem_.depth,
            problem_.a_depth_stride,
            problem_.b_depth_stride,
            problem_.packed_columns};
  }

  [[nodiscard]] detail::GemmProblem whole_problem() const {
    return on(this->frame_.space(), this->frame_.space().operand_count);
  }

  static constexpr auto scaled(float alpha) {
    return detail::call(detail::ScaleProduct{}, detail::lower(product, ""), detail::scalar(alpha));
  }

  static constexpr auto added(const auto& c, const GemmOptions& options) {
    using namespace detail;
    return call(ScaleProductAndAdd{}, lower(product, ""), lower(c, "c"), scalar(options.alpha), scalar(options.beta));
  }

  static constexpr auto arguments(const auto& a, const auto& b, const auto& out, const auto& epilogue) {
    using namespace detail;
    return concatenate(Array<Argument, 3>{{argument(out, "out"), argument(a, "a"), argument(b, "b")}},
                       epilogue.tensors);
  }

  /// `all` may end with a C that `epilogue` does not read.
  template <class X, class W, Index N, class F>
  void launch(const detail::Array<detail::Argument, N>& all, const detail::Expression<F>& epilogue,
              const OptionalWindow& window) const {
    if (packed_ == TensorLike<W>)
      detail::fail(name, "the kernel was configured for a b that is {}", packed_ ? "packed" : "not packed");
    this->execute(all, window, [&](const detail::Space& space, const detail::Address* addresses) {
      const auto part = on(space, detail::GemmProblem::first_epilogue_tensor + F::tensor_count);
      this->plan_->template run<T, detail::ElementOf<X>, detail::ElementOf<W>>(part, epilogue.formula,
                                                                               {addresses, epilogue.scalars.data()});
    });
  }

  detail::GemmProblem problem_;
  bool packed_;
  GemmOptions options_;
};

/// `out = alpha * A B`. `b` may be packed.
template <ShapePolicy... Policies, GemmBackend B, FloatTensorOn<B> X, WeightsOn<B> W, FloatOutputOn<B> Out>
void gemm(const B& device, const X& a, const W& b, Out&& out, const GemmOptions& options = {}) {
  Gemm<B, detail::ElementOf<Out>, Policies...>(device, a.info(), b.info(), out.info(), options).run(a, b, out);
}

/// `out = alpha * A B + beta * C`.
template <ShapePolicy... Policies, GemmBackend B, FloatTensorOn<B> X, WeightsOn<B> W, FloatTensorOn<B> C,
          FloatOutputOn<B> Out>
void gemm(const B& device, const X& a, const W& b, const C& c, Out&& out, const GemmOptions& options = {}) {
  Gemm<B, detail::ElementOf<Out>, Policies...>(device, a.info(), b.info(), c.info(), out.info(), options)
      .run(a, b, c, out);
}

/// `out = epilogue`, a fusion in which `product` stands for `A B`.
template <ShapePolicy... Policies, GemmBackend B, FloatTensorOn<B> X, WeightsOn<B> W, FloatOutputOn<B> Out,
          EpilogueOn<B> E>
void gemm(const B& device, const X& a, const W& b, Out&& out, const E& epilogue) {
  Gemm<B, detail::ElementOf<Out>, Policies...>(device, a.info(), b.info(), out.info(), epilogue.info())
      .run(a, b, out, epilogue);
}

}  // namespace oriel::inline ORIEL_ISA

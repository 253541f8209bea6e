// Local response normalization, along one axis or over a square of two.
#pragma once

#include <limits>

#include "oriel/fusion/patterns/stencil.hpp"
#include "oriel/kernels/detail/kernel.hpp"
#include "oriel/math/functions.hpp"

namespace oriel::inline ORIEL_ISA {

/// As `second_axis`: the neighbourhood is a line, not a square.
inline constexpr Index no_axis = std::numeric_limits<Index>::lowest();

/// The options of LocalResponseNorm.
struct LocalResponseNormOptions {
  Index axis = 1;
  Index size = 5;  ///< The neighbourhood's width along each of its axes. It is odd.
  float alpha = 1e-4F;
  float beta = 0.75F;
  float kappa = 1.0F;
  Index second_axis = no_axis;
  Index divide_by_count = 1;  ///< With 0, `alpha` multiplies the plain sum of squares.
};

namespace detail {

/// `ThreeQuarters` is for the usual `beta` of 0.75 on a positive base, which takes two roots in place of a power.
template <bool ThreeQuarters>
struct ResponseStencil {
  static constexpr Index scalar_count = 3;
  enum Scalar { weight, kappa, minus_beta };

  template <class V>
  static V term(V x) {
    return x * x;
  }

  template <class V>
  static V add_term(V sum, V x) {
    return math::fma(x, x, sum);
  }

  template <class V>
  static V finish(V x, V sum, const V* k) {
    const V base = math::fma(k[weight], sum, k[kappa]);
    if constexpr (ThreeQuarters) {
      return x * pow_minus_three_quarters(base);
    } else {
      return x * math::pow(base, k[minus_beta]);
    }
  }
};

}  // namespace detail

/// `y = x / (kappa + alpha / n * sum of x^2 over the neighbourhood)^beta`. The neighbourhood is cut at the edges, and
/// `n` is `size`, or `size^2` with a second axis. It cannot run in place. A run on a window reads the neighbours
/// outside it.
template <StencilBackend B, FloatElement T, ShapePolicy... Policies>
class LocalResponseNorm : public detail::Kernel<typename B::StencilPlan> {
  using Base = detail::Kernel<typename B::StencilPlan>;

 public:
  static constexpr Validation validate(const TensorInfo& x, const TensorInfo& y,
                                       const LocalResponseNormOptions& options = {}) {
    detail::Checks checks(name);
    checks.floating("x", x.type())
        .template output<T, Policies...>("y", y)
        .shape("y", y.shape(), x.shape())
        .axis(options.axis, x.shape());
    if (options.second_axis != no_axis && checks.axis(options.second_axis, x.shape()).passed()) {
      checks.that(detail::from_front(options.axis, x.rank()) != detail::from_front(options.second_axis, x.rank()),
                  "axis {} and second_axis {} are the same axis of shape {}", options.axis, options.second_axis,
                  x.shape());
    }
    checks.that(options.size > 0 && options.size % 2 == 1, "size {} must be odd and positive", options.size);
    return check_scalars(checks, options);
  }

  static constexpr Shape output_shape(const TensorInfo& x, const LocalResponseNormOptions& /*options*/ = {}) {
    return x.shape();
  }

  static constexpr std::string_view select_variant(const TensorInfo& x, const TensorInfo& y,
                                                   const LocalResponseNormOptions& options = {}) {
    validate(x, y, options).require();
    return detail::select_variant<typename B::StencilPlan>(
        mapping(x, options), arguments(x, y), [&](const detail::Space& space) { return problem(space, x, options); });
  }

  LocalResponseNorm(const B& device, const TensorInfo& x, const TensorInfo& y,
                    const LocalResponseNormOptions& options = {})
      : Base(mapping(detail::validated(validate(x, y, options), x), options), arguments(x, y)), options_(options) {
    if (this->frame_.empty()) return;
    with_stencil(
        [&](auto stencil) { this->plan_.emplace(device, problem(this->frame_.space(), x, options), stencil); });
  }

  /// `size / 2` on both sides of each axis of the neighbourhood.
  [[nodiscard]] BorderSize border_size() const {
    BorderSize border = Base::border_size();
    for (const Index axis : this->frame_.mapping().kept) border.before[axis] = border.after[axis] = options_.size / 2;
    return border;
  }

  /// Each throws, and keeps the old value, if `validate` would refuse the new one.
  void set_alpha(float alpha) { set(&LocalResponseNormOptions::alpha, alpha); }
  void set_beta(float beta) { set(&LocalResponseNormOptions::beta, beta); }
  void set_kappa(float kappa) { set(&LocalResponseNormOptions::kappa, kappa); }

  template <FloatTensorOn<B> X, OutputOf<B, T> Y>
  void run(const X& x, Y&& y, const OptionalWindow& window = std::nullopt) const {
    this->execute(arguments(x, y), window, [&](const detail::Space& space, const detail::Address* addresses) {
      detail::StencilProblem part = problem(space, x.info(), options_);
      float weight = options_.alpha;
      for (Index i = 0; i < part.reach_count; ++i) {
        if (options_.divide_by_count != 0) weight /= static_cast<float>(options_.size);
        if (!window) continue;
        const Interval& interval = (*window)[this->frame_.mapping().kept[i]];
        part.reaches[i].first = interval.start;
        part.reaches[i].step = interval.count() > 1 ? interval.step : 1;
      }
      const detail::Array<float, 3> scalars{{weight, options_.kappa, -options_.beta}};
      with_stencil([&](auto stencil) {
        this->plan_->template run<T, detail::ElementOf<X>>(part, stencil, {addresses, scalars.data()});
      });
    });
  }

 private:
  static constexpr const char* name = "local_response_norm";

  static constexpr detail::Checks& check_scalars(detail::Checks& checks, const LocalResponseNormOptions& options) {
    return checks.that(
        detail::is_finite(options.alpha) && detail::is_finite(options.beta) && detail::is_finite(options.kappa),
        "alpha {}, beta {} and kappa {} must be finite", options.alpha, options.beta, options.kappa);
  }

  void with_stencil(const auto& use) const {
    const bool usual = options_.beta == 0.75F && options_.alpha >= 0 && options_.kappa >= 0x1p-126F;
    usual ? use(detail::ResponseStencil<true>{}) : use(detail::ResponseStencil<false>{});
  }

  void set(float LocalResponseNormOptions::*member, float value) {
    LocalResponseNormOptions changed = options_;
    changed.*member = value;
    detail::Checks checks(name);
    check_scalars(checks, changed).require();
    options_ = changed;
  }

  /// The axes of the neighbourhood, with the one along which `x` is densest last.
  static constexpr Indices axes(const TensorInfo& x, const LocalResponseNormOptions& options) {
    const Index first = detail::from_front(options.axis, x.rank());
    if (options.second_axis == no_axis) return {first};
    const Index second = detail::from_front(options.second_axis, x.rank());
    const auto spacing = [&](Index axis) { return detail::magnitude(detail::broadcast_stride(x, x.rank(), axis)); };
    return spacing(first) < spacing(second) ? Indices{second, first} : Indices{first, second};
  }

  static constexpr detail::Mapping mapping(const TensorInfo& x, const LocalResponseNormOptions& options) {
    return {.kernel = name, .box = x.shape(), .kept = axes(x, options), .apart = 1};
  }

  static constexpr detail::StencilProblem problem(const detail::Space& space, const TensorInfo& x,
                                                  const LocalResponseNormOptions& options) {
    detail::StencilProblem whole{space, 0, {}};
    for (const Index axis : axes(x, options)) {
      const Index length = x.shape()[axis];
      const Index stride = detail::broadcast_stride(x, x.rank(), axis);
      whole.reaches[whole.reach_count++] = {detail::smaller_of(options.size / 2, length - 1), length, stride, 0, 1};
    }
    return whole;
  }

  static constexpr detail::Array<detail::Argument, 2> arguments(const auto& x, const auto& y) {
    return {{detail::argument(y, "y"), detail::argument(x, "x")}};
  }

  LocalResponseNormOptions options_;
};

/// Local response normalization of `x` into `y`, which may not overlap.
template <ShapePolicy... Policies, StencilBackend B, FloatTensorOn<B> X, FloatOutputOn<B> Y>
void local_response_norm(const B& device, const X& x, Y&& y, const LocalResponseNormOptions& options = {}) {
  LocalResponseNorm<B, detail::ElementOf<Y>, Policies...>(detail::for_one_call(device), x.info(), y.info(), options)
      .run(x, y);
}

}  // namespace oriel::inline ORIEL_ISA

// Activation: one function of `oriel::act`, or one of the user's own, on every element.
#pragma once

#include "oriel/kernels/detail/map_kernel.hpp"
#include "oriel/math/activations.hpp"

namespace oriel::inline ORIEL_ISA {

/// `FixedShape`, or the type of the activation, which is otherwise deduced from the constructor's argument.
template <class P>
concept ActivationPolicy = ShapePolicy<P> || ActivationFunction<P>;

namespace detail {

template <class A>
struct Activate {
  static constexpr Weight weight = weight_of<A>;

  template <class V, class... Parameters>
  V operator()(const V& x, const Parameters&... parameters) const {
    return apply_activation<A>(x, parameters...);
  }
};

/// Its address stands for the type at run time.
template <class T>
inline constexpr char type_tag = 0;

template <class... Policies>
struct NamedActivation {
  using Type = act::Identity;
};

template <class P, class... Rest>
struct NamedActivation<P, Rest...> {
  using Type = std::conditional_t<ActivationFunction<P>, P, typename NamedActivation<Rest...>::Type>;
};

}  // namespace detail

/// `y = function(x)`, for `x` and `y` of one shape. `x` may be a fusion. Integers are read and written as in
/// `Evaluate`. Name the activation among the policies to compile one loop: without it, a kernel that is configured on a
/// `TensorInfo` compiles a loop for each of the seven types that `x` may have.
template <Backend B, FormulaElement T, ActivationPolicy... Policies>
class Activation : public detail::MapKernel<B, T> {
  using Named = typename detail::NamedActivation<Policies...>::Type;
  static constexpr bool is_named = (ActivationFunction<Policies> || ...);

 public:
  template <InputInfo X, ActivationFunction A = Named>
  static constexpr Validation validate(const X& x, const TensorInfo& y, const A& /*function*/ = {}) {
    return detail::Checks(name)
        .readable("x", x.type())
        .template output<T, Policies...>("y", y)
        .shape("y", y.shape(), x.shape());
  }

  template <InputInfo X>
  static constexpr Shape output_shape(const X& x) {
    return x.shape();
  }

  template <InputInfo X, ActivationFunction A = Named>
  static constexpr std::string_view select_variant(const X& x, const TensorInfo& y, const A& function = {}) {
    return Activation::select(validate(x, y),
                              work<A>(detail::lower(x, "x"), y, detail::parameters_of(function).data()));
  }

  template <InputInfo X, ActivationFunction A = Named>
  Activation(const B& device, const X& x, const TensorInfo& y, const A& function = {})
      : detail::MapKernel<B, T>(device, name, validate(x, y),
                                work<A>(detail::lower(x, "x"), y, detail::parameters_of(function).data())),
        function_tag_(&detail::type_tag<A>) {
    static_assert(std::same_as<A, Named> || !is_named,
                  "oriel: the activation is not the one that the kernel's type names");
    set_function(function);
    if constexpr (std::same_as<X, TensorInfo>) {
      bind_tensor<A, float, half, bfloat16, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t>(x.type());
    } else {
      bind<A, detail::FormulaOf<X>>();
    }
  }

  /// Changes the parameters. The activation must be of the type that the kernel was configured with.
  template <ActivationFunction A>
  void set_function(const A& function) {
    if (&detail::type_tag<A> != function_tag_) detail::fail(name, "the kernel was configured for another activation");
    Index at = 0;
    for (const float parameter : detail::parameters_of(function)) parameters_[at++] = parameter;
  }

  template <FormulaInputOn<B> X, OutputOf<B, T> Y>
  void run(const X& x, Y&& y, const OptionalWindow& window = std::nullopt) const {
    const auto input = detail::lower(x, "x");
    const auto arguments = detail::map_arguments(y, "y", input);
    if (&detail::type_tag<detail::FormulaOf<X>> != input_tag_) {
      this->check(arguments, window);
      detail::fail(name, "x is not the fusion that the kernel was configured for");
    }
    this->execute(arguments, window, [&](const detail::Space& space, const detail::Address* addresses) {
      if constexpr (is_named) {
        compute_as<Named, detail::FormulaOf<X>>(*this, &input, space, addresses);
      } else {
        compute_(*this, &input, space, addresses);
      }
    });
  }

 private:
  static constexpr const char* name = "activation";

  template <class A, class F>
  static constexpr auto activated(const detail::Expression<F>& x, [[maybe_unused]] const float* parameters) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return detail::call(detail::Activate<A>{}, x, detail::scalar(parameters[I])...);
    }
    (std::make_index_sequence<detail::parameter_count<A>>{});
  }

  template <class A, class F>
  static constexpr auto work(const detail::Expression<F>& x, const TensorInfo& y, const float* parameters) {
    return detail::assign(y, "y", activated<A>(x, parameters));
  }

  template <class A>
  [[nodiscard]] bool has_defaults() const {
    Index at = 0;
    bool same = true;
    for (const float parameter : detail::parameters_of(A{})) same = parameters_[at++] == parameter && same;
    return same;
  }

  /// `x` is an `Expression<F>`.
  template <class A, class F>
  static void compute_as(const Activation& kernel, const void* x, const detail::Space& space,
                         const detail::Address* addresses) {
    if constexpr (ActivationFunction<detail::AtDefaults<A>> && detail::SwitchesFormulas<typename B::MapPlan>) {
      if (kernel.has_defaults<A>()) return compute_as<detail::AtDefaults<A>, F>(kernel, x, space, addresses);
    }
    const auto y = activated<A>(*static_cast<const detail::Expression<F>*>(x), kernel.parameters_.data());
    kernel.plan_->template run<T>(detail::MapProblem{space}, y.formula, {addresses, y.scalars.data()});
  }

  // `run` knows the input's type but, unless it is named, not the activation's. So it is left a function that knows
  // both.
  template <class A, class F>
  void bind() {
    input_tag_ = &detail::type_tag<F>;
    if constexpr (!is_named) compute_ = compute_as<A, F>;
  }

  template <class A, class... Inputs>
  void bind_tensor(ElementType type) {
    ((element_type<Inputs> == type ? bind<A, detail::TensorLeaf<Inputs>>() : void()), ...);
  }

  const char* function_tag_;
  const char* input_tag_ = nullptr;
  void (*compute_)(const Activation&, const void*, const detail::Space&, const detail::Address*) = nullptr;
  detail::Array<float, detail::max_parameters> parameters_{};
};

/// `y = function(x)`, for `x` and `y` of one shape. `x` may be a fusion.
template <ShapePolicy... Policies, Backend B, FormulaInputOn<B> X, FormulaOutputOn<B> Y, ActivationFunction A>
void activation(const B& device, const X& x, Y&& y, const A& function) {
  Activation<B, detail::ElementOf<Y>, A, Policies...>(detail::for_one_call(device), x.info(), y.info(), function)
      .run(x, y);
}

}  // namespace oriel::inline ORIEL_ISA

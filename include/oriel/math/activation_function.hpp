// What makes a struct an activation, and how its parameters reach its formula.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "oriel/math/primitives.hpp"

namespace oriel::inline ORIEL_ISA {

namespace detail {

inline constexpr std::size_t max_parameters = 4;

/// The number of parameters that `A::apply` takes after `x`; more than `max_parameters` if there is no such function.
template <class A, class... Parameters>
constexpr std::size_t count_parameters() {
  if constexpr (sizeof...(Parameters) > max_parameters ||
                requires(float x, Parameters... parameters) { A::apply(x, parameters...); }) {
    return sizeof...(Parameters);
  } else {
    return count_parameters<A, float, Parameters...>();
  }
}

template <class A>
inline constexpr std::size_t parameter_count = count_parameters<A>();

}  // namespace detail

/// An aggregate of up to four `float` parameters, with a formula that takes `x` and then those parameters, in order:
///
///     struct Softsign {
///       float scale = 1.0F;
///       template <oriel::Value V>
///       static V apply(V x, V scale) { return x / (scale + oriel::math::abs(x)); }
///     };
///
/// The parameters arrive as Values so that they can be a GPU kernel's arguments: new ones compile nothing.
template <class A>
concept ActivationFunction = std::is_aggregate_v<A> && detail::parameter_count<A>
<= detail::max_parameters;

namespace detail {

template <ActivationFunction A>
constexpr std::array<float, parameter_count<A>> parameters_of([[maybe_unused]] const A& activation) {
  if constexpr (parameter_count<A> == 0) {
    return {};
  } else if constexpr (parameter_count<A> == 1) {
    const auto& [a] = activation;
    return {a};
  } else if constexpr (parameter_count<A> == 2) {
    const auto& [a, b] = activation;
    return {a, b};
  } else if constexpr (parameter_count<A> == 3) {
    const auto& [a, b, c] = activation;
    return {a, b, c};
  } else {
    const auto& [a, b, c, d] = activation;
    return {a, b, c, d};
  }
}

/// `A`'s formula, giving NaN for NaN on every back end. A parameter is a `V` or a plain number.
template <ActivationFunction A, Value V, class... Parameters>
V apply_activation(V x, Parameters... parameters) {
  V result = A::apply(x, detail::as<V>(parameters)...);
  if constexpr (keeps_nan<V>) {
    return result;
  } else {
    return math::select(detail::is_nan(x), x, result);
  }
}

/// The body of an activation's call operator.
template <class A, class T, class V = CommonValue<T>>
V activate(const A& activation, T x) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    [[maybe_unused]] const auto parameters = detail::parameters_of(activation);
    return detail::apply_activation<A>(detail::as<V>(x), parameters[I]...);
  }
  (std::make_index_sequence<parameter_count<A>>{});
}

}  // namespace detail

}  // namespace oriel::inline ORIEL_ISA

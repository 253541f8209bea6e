// The checks that the `validate` functions of all kernels are made of.
#pragma once

#include "oriel/core/overlap.hpp"
#include "oriel/kernels/policy.hpp"
#include "oriel/math/primitives.hpp"

namespace oriel::inline ORIEL_ISA::detail {

constexpr bool is_finite(float value) { return value > -infinity && value < infinity; }

/// Checks on one kernel's arguments, in a chain. The first that fails is the result.
class Checks {
 public:
  constexpr explicit Checks(const char* kernel) : kernel_(kernel) {}

  [[gnu::noinline]] constexpr operator Validation() const {  // NOLINT(*-explicit-*)
    if (result_) return {};
    return result_;
  }

  /// Whether every check so far has passed, so that later ones may rely on them.
  [[nodiscard]] constexpr bool passed() const { return result_; }

  /// Throws if a check has failed.
  constexpr void require() const { result_.require(); }

  template <Quotable... Values>
  requires(sizeof...(Values) <= most_quotes) constexpr Checks& that(bool holds, const char* reason,
                                                                    const Values&... values) {
    if (!holds) [[unlikely]] {
      refuse(reason, {Quote(values)...});
    }
    return *this;
  }

  [[gnu::noinline]] constexpr Checks& axis(Index index, const Shape& of) {
    return that(is_axis(index, of.rank()), axis_out_of_range, index, of);
  }

  [[gnu::noinline]] constexpr Checks& floating(const char* name, ElementType type) {
    return that(is_float(type), "{} is {}, but must be float, half or bfloat16", name, type);
  }

  [[gnu::noinline]] constexpr Checks& readable(const char* name, ElementType type) {
    return that(is_formula_element(type), "{} is {}, which a formula cannot read", name, type);
  }

  [[gnu::noinline]] constexpr Checks& type(const char* name, const TensorInfo& info, ElementType wanted) {
    return that(info.type() == wanted, "{} is {}, but must be {}", name, info.type(), wanted);
  }

  [[gnu::noinline]] constexpr Checks& shape(const char* name, const Shape& actual, const Shape& wanted) {
    return that(actual == wanted, "{} has shape {}, but must have shape {}", name, actual, wanted);
  }

  [[gnu::noinline]] constexpr Checks& broadcasts(const char* name, const Shape& from, const Shape& to) {
    return that(from.broadcasts_to(to), "{} has shape {}, which does not broadcast to {}", name, from, to);
  }

  [[gnu::noinline]] constexpr Checks& writable(const char* name, const TensorInfo& info) {
    return that(!overlaps_itself(info), "{} overlaps itself, with shape {} and strides {}", name, info.shape(),
                info.strides());
  }

  template <class... Policies>
  constexpr Checks& fixed(const char* name, const Shape& actual) {
    if constexpr (has_fixed_shape<Policies...>) shape(name, actual, fixed_shape<Policies...>);
    return *this;
  }

  /// What holds for the output of a `Kernel<B, T, Policies...>`.
  template <class T, class... Policies>
  constexpr Checks& output(const char* name, const TensorInfo& info) {
    return type(name, info, element_type<T>).writable(name, info).template fixed<Policies...>(name, info.shape());
  }

 private:
  [[gnu::cold, gnu::noinline]] constexpr void refuse(const char* reason, Quotes quotes) {
    if (result_) result_ = Validation(kernel_, reason, quotes);
  }

  const char* kernel_;
  Validation result_;
};

}  // namespace oriel::inline ORIEL_ISA::detail

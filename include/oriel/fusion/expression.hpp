// A formula together with its arguments, by reference: the one form in which kernels handle tensors, metadata and
// fusions.
#pragma once

#include "oriel/core/tensor.hpp"
#include "oriel/fusion/formula.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// A tensor argument of a kernel, for the length of one call. While configuring, it has no address.
struct Argument {
  const TensorInfo* info = nullptr;
  Address address;
  const char* name = "";

  constexpr Argument() = default;
  constexpr Argument(const TensorInfo* metadata, const Address& place, const char* called = "")
      : info(metadata), address{place.base, place.offset, place.owner}, name(called) {}

  // Member by member, so that these stay in registers on their way into a kernel. GCC copies a trivial struct through
  // memory with wide moves, each of which waits for the narrow stores before it; that tripled the cost of a call.
  constexpr Argument(const Argument& other) : Argument(other.info, other.address, other.name) {}
  constexpr Argument& operator=(const Argument&) = default;
  ~Argument() = default;

  [[nodiscard]] Operand operand() const { return {*info, address}; }
};

template <Formula F>
struct Expression {
  F formula;
  Array<Argument, F::tensor_count> tensors;
  Array<float, F::scalar_count> scalars;
};

template <class T, Index... I, Index... J>
[[gnu::always_inline]] constexpr Array<T, sizeof...(I) + sizeof...(J)> join(
    const Array<T, sizeof...(I)>& a, const Array<T, sizeof...(J)>& b, std::integer_sequence<Index, I...> /*in_a*/,
    std::integer_sequence<Index, J...> /*in_b*/) {
  return {{a[I]..., b[J]...}};
}

template <class T>
constexpr Array<T, 0> concatenate() {
  return {};
}

/// With constant indices, so that the compiler builds the result in place and copies nothing.
template <class T, Index A, Index B = 0, Index... Rest>
[[gnu::always_inline]] constexpr auto concatenate(const Array<T, A>& a, const Array<T, B>& b = {},
                                                  const Array<T, Rest>&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return join<T>(a, b, std::make_integer_sequence<Index, A>{}, std::make_integer_sequence<Index, B>{});
  } else {
    return concatenate(concatenate(a, b), rest...);
  }
}

/// At -O2, g++ would copy the tensors in a loop, and so through memory.
template <Formula F>
[[gnu::always_inline]] constexpr Expression<F> copy_of(const Expression<F>& expression) {
  return {expression.formula, concatenate(expression.tensors), expression.scalars};
}

/// `function` applied to expressions.
template <class Function, Formula... Fs>
[[gnu::always_inline]] constexpr Expression<Call<Function, Fs...>> call(const Function& function,
                                                                        const Expression<Fs>&... arguments) {
  return {{function, boost::hana::basic_tuple<Fs...>(arguments.formula...)},
          concatenate<Argument>(arguments.tensors...),
          concatenate<float>(arguments.scalars...)};
}

constexpr Expression<ScalarLeaf> scalar(float value) { return {{}, {}, {{value}}}; }

constexpr Argument argument(const TensorInfo& info, const char* name) { return {&info, {}, name}; }

template <TensorLike X>
constexpr Argument argument(const X& x, const char* name) {
  return {&x.info(), operand_of(x).address, name};
}

/// An argument as an expression. `name` is what messages call it.
constexpr Expression<TensorLeaf<void>> lower(const TensorInfo& info, const char* name) {
  return {{}, {{argument(info, name)}}, {}};
}

template <TensorLike X>
constexpr Expression<TensorLeaf<ElementOf<X>>> lower(const X& x, const char* name) {
  return {{}, {{argument(x, name)}}, {}};
}

}  // namespace oriel::inline ORIEL_ISA::detail

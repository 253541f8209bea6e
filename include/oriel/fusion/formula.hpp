// A formula as back ends see it: a tree of calls whose leaves read the kernel's arguments.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <utility>

#include "oriel/core/array.hpp"
#include "oriel/math/weight.hpp"

namespace oriel::inline ORIEL_ISA::detail {

template <class... Types>
struct TypeList {
  template <class... Others>
  TypeList<Types..., Others...> operator+(TypeList<Others...>) const;
};

/// Every formula `f` is evaluated as `f(tensors, scalars, product)` on a back end's value type `V`: pointers to one `V`
/// for each of its tensors and for each of its scalars, and the `V` that `oriel::product` stands for (any, outside a
/// Gemm). `Elements` lists the tensors' element types. They are `void` while a kernel is being configured, so whatever
/// is needed then must come from the problem's `Access::type`.
template <class F>
concept Formula = requires {
  typename F::Elements;
  F::tensor_count;
  F::scalar_count;
  F::reads_product;
};

template <Index Tensors, Index Scalars, bool Product, class... Types>
struct Leaf {
  using Elements = TypeList<Types...>;
  static constexpr Index tensor_count = Tensors;
  static constexpr Index scalar_count = Scalars;
  static constexpr bool reads_product = Product;

  template <class V>
  V operator()(const V* tensors, const V* scalars, const V& product) const {
    return Product ? product : *(Tensors != 0 ? tensors : scalars);
  }
};

template <class T>
using TensorLeaf = Leaf<1, 0, false, T>;
using ScalarLeaf = Leaf<0, 1, false>;
using ProductLeaf = Leaf<0, 0, true>;

/// `function(arguments...)`. The arguments' tensors and scalars are numbered from left to right.
template <class Function, Formula... Arguments>
struct Call {
  using Elements = decltype((TypeList<>{} + ... + typename Arguments::Elements{}));
  static constexpr Index tensor_count = (0 + ... + Arguments::tensor_count);
  static constexpr Index scalar_count = (0 + ... + Arguments::scalar_count);
  static constexpr bool reads_product = (Arguments::reads_product || ...);

  Function function;
  boost::hana::basic_tuple<Arguments...> arguments;

  template <class V>
  V operator()([[maybe_unused]] const V* tensors, [[maybe_unused]] const V* scalars,
               [[maybe_unused]] const V& product) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return static_cast<V>(
          function(boost::hana::at_c<I>(arguments)(tensors + sum_before<I, Arguments::tensor_count...>,
                                                   scalars + sum_before<I, Arguments::scalar_count...>, product)...));
    }
    (std::index_sequence_for<Arguments...>{});
  }

 private:
  template <std::size_t End, Index... Counts>
  static constexpr Index sum_before = [] {
    std::size_t at = 0;
    Index sum = 0;
    ((sum += at++ < End ? Counts : 0), ...);
    return sum;
  }();
};

template <class Function, class... Arguments>
inline constexpr Weight weight_of<Call<Function, Arguments...>> = weight_of<Function>;

}  // namespace oriel::inline ORIEL_ISA::detail

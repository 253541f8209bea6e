// Picks the short way through a plain product.
#pragma once

#include "oriel/cpu/gemm/plain_dots.hpp"
#include "oriel/cpu/gemm/plain_narrow.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Makes the method's way from the `arguments` of a `PlainProduct`. If that fits, it calls `use(way)` and returns true.
template <class Use, class... Arguments>
[[gnu::always_inline]] inline bool take_plain_way(const GemmMethod& method, const Use& use,
                                                  const Arguments&... arguments) {
  const auto take = [&]<class Way>(TypeList<Way> /*type*/) __attribute__((always_inline)) {
    Way way(arguments...);
    if (way.fits()) use(way);
    return way.fits();
  };
  if constexpr (has_narrow_tile) {
    if (method.is_narrow) return take(TypeList<PlainNarrow>{});
  }
  return method.variant == GemmVariant::dots ? take(TypeList<PlainDots>{}) : take(TypeList<PlainProduct>{});
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

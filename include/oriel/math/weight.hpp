// What a function tells a back end of its cost.
#pragma once

#include <concepts>
#include <cstdint>

#include "oriel/core/config.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// How much arithmetic a function does: an instruction or two, or about an exponential's worth. It tells a back end by
/// a member `weight`.
enum class Weight : std::uint8_t { unknown, light, heavy };

template <class F>
inline constexpr Weight weight_of = Weight::unknown;

template <class F>
requires std::same_as<decltype(F::weight), const Weight>
inline constexpr Weight weight_of<F> = F::weight;

}  // namespace oriel::inline ORIEL_ISA::detail

// Loads and stores of Floats as any formula element: whole, partial and streaming. Only `stream` needs alignment.
#pragma once

#include <limits>

#include "oriel/core/element.hpp"
#include "oriel/cpu/simd/floats.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// The bytes that one Floats takes in memory as `T`.
template <class T>
inline constexpr std::size_t stored_bytes = static_cast<std::size_t>(Floats::lanes) * sizeof(T);

template <FormulaElement T>
Floats decode(Packet<stored_bytes<T>> packet) {
  if constexpr (std::same_as<T, float>) {
    return Floats::from_bits(packet);
  } else if constexpr (std::same_as<T, half>) {
    return Floats(isa::from_half(packet));
  } else if constexpr (std::same_as<T, bfloat16>) {
    return Floats::from_bits(widen_high(packet));
  } else {
    return Floats::from_integers(isa::widen<std::int32_t, T>(packet));
  }
}

template <FormulaElement T>
Packet<stored_bytes<T>> encode(Floats x) {
  using Whole = Packet<isa::vector_bytes>;
  if constexpr (std::same_as<T, float>) {
    return bits_as<Whole>(x.native);
  } else if constexpr (std::same_as<T, half>) {
    return isa::to_half(x.native);
  } else if constexpr (std::same_as<T, bfloat16>) {
    const Floats rounded = Floats::from_bits(x.bits() + 0x7FFFU + ((x.bits() >> 16U) & 1U));
    // Rounding would carry a NaN with only low payload bits into an infinity.
    const Floats chosen = Floats::select(Floats::is_nan(x), Floats::from_bits(x.bits() | 0x400000U), rounded);
    return narrow_high(bits_as<Whole>(chosen.native));
  } else {
    const Floats bounded = detail::clamp(x, std::numeric_limits<T>::lowest(), (std::numeric_limits<T>::max)());
#ifdef __aarch64__
    // Arm's conversion gives 0 for NaN by itself.
    return isa::narrow<T, std::int32_t>(isa::round_to_integers(bounded.native));
#else
    return isa::narrow<T, std::int32_t>(isa::round_to_integers(Floats::select(Floats::is_nan(x), 0, bounded).native));
#endif
  }
}

template <FormulaElement T>
Floats load(const T* from) {
  return decode<T>(read_packet<stored_bytes<T>>(from));
}

/// Rounds to nearest even. Integers saturate, and NaN gives 0.
template <FormulaElement T>
void store(T* to, Floats x) {
  write_packet<stored_bytes<T>>(to, encode<T>(x));
}

/// Reads only `count` elements, for `0 < count < lanes`. The other lanes are 0.
template <FormulaElement T>
Floats load_first(const T* from, Index count) {
  return decode<T>(isa::read_first<stored_bytes<T>>(from, static_cast<std::size_t>(count) * sizeof(T)));
}

/// Writes only `count` elements, for `0 < count < lanes`.
template <FormulaElement T>
void store_first(T* to, Floats x, Index count) {
  isa::write_first<stored_bytes<T>>(to, encode<T>(x), static_cast<std::size_t>(count) * sizeof(T));
}

/// The mask of the lanes below `count`, for `0 <= count <= lanes`.
inline Floats::Mask first_lanes(Index count) {
  static constexpr float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers) < count;
}

/// A store that bypasses the caches. `to` is a multiple of `stored_bytes<T>`.
template <FormulaElement T>
void stream(T* to, Floats x) {
  isa::stream<stored_bytes<T>>(to, encode<T>(x));
}

/// Orders this thread's streaming stores before its later ones. Call it before another thread may read them.
inline void stream_fence() { isa::stream_fence(); }

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

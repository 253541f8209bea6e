// Registers of integer lanes, loaded from and stored to narrower integers.
#pragma once

#include <limits>
#include <type_traits>

#include "oriel/cpu/simd/isa.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// One register of `Lane`, with C's operators and `mask ? a : b`.
template <class Lane>
using Integers = Vector<Lane, isa::vector_bytes>;

template <class Lane>
inline constexpr std::size_t integer_lanes = isa::vector_bytes / sizeof(Lane);

/// Reads as many 8- or 16-bit `T` as there are lanes.
template <class Lane, class T>
Integers<Lane> load_widened(const T* from) {
  return lanes_of<Lane>(isa::widen<Lane, T>(read_packet<integer_lanes<Lane> * sizeof(T)>(from)));
}

/// Writes each lane as an 8- or 16-bit `T`. The values are in T's range, unless the lanes are of T's size.
template <class Lane, class T>
void store_narrowed(T* to, Integers<Lane> x) {
  if constexpr (sizeof(Lane) == sizeof(T)) {
    write_unaligned(to, x);
  } else {
    write_packet<integer_lanes<Lane> * sizeof(T)>(to, isa::narrow<T, Lane>(bits_as<Packet<sizeof x>>(x)));
  }
}

/// A full register of elements in lanes of twice their size. Splitting by position takes shifts and no shuffle.
template <class Lane>
struct EvenOdd {
  Integers<Lane> even;
  Integers<Lane> odd;
};

template <class Lane, class T>
EvenOdd<Lane> load_even_odd(const T* from) {
  constexpr int bits = 8 * sizeof(T);
  using Unsigned = std::make_unsigned_t<Lane>;
  // g++ would load it once for each half, which slows a loop over the last-level cache.
  const auto pairs = hidden(read_unaligned<Integers<Unsigned>>(from));
  if constexpr (std::is_signed_v<T>) {
    return {lanes_of<Lane>(pairs << bits) >> bits, lanes_of<Lane>(pairs) >> bits};
  } else {
    return {lanes_of<Lane>(pairs & (std::numeric_limits<T>::max)()), lanes_of<Lane>(pairs >> bits)};
  }
}

/// The values are in T's range. A store that `streams` must be aligned.
template <class Lane, class T>
void store_even_odd(T* to, EvenOdd<Lane> x, bool streams) {
  using Unsigned = std::make_unsigned_t<Lane>;
  if constexpr (std::is_signed_v<T>) x.even &= (std::numeric_limits<std::make_unsigned_t<T>>::max)();
  const auto packet =
      bits_as<Packet<isa::vector_bytes>>(lanes_of<Unsigned>(x.even) | lanes_of<Unsigned>(x.odd) << (8 * sizeof(T)));
  streams ? isa::stream<isa::vector_bytes>(to, packet) : write_unaligned(to, packet);
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// Raw vectors of any element type and width, for the integer work and the shuffles that xsimd's versions disagree on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "oriel/core/config.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

template <class T, std::size_t Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

/// The compiler's own vector type. It has C's operators, lane by lane, and `mask ? a : b`.
template <class T, std::size_t Bytes>
using Vector = typename VectorOf<T, Bytes>::Type;

/// The smallest register that holds `Bytes` bytes, which are its lowest.
template <std::size_t Bytes>
using Packet = Vector<long long, (Bytes < 16 ? 16 : Bytes)>;

template <class To, class From>
To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

/// The bytes of `from`, as lanes of `T`.
template <class T, class From>
Vector<T, sizeof(From)> lanes_of(From from) {
  return bits_as<Vector<T, sizeof(From)>>(from);
}

/// Puts a vector in a register, and hides from the compiler where it came from.
template <class V>
[[gnu::always_inline]] inline V hidden(V value) {
#ifdef __aarch64__
  asm("" : "+w"(value));
#else
  asm("" : "+v"(value));
#endif
  return value;
}

template <class T>
T read_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void write_unaligned(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <std::size_t Bytes>
Packet<Bytes> read_packet(const void* from) {
  if constexpr (Bytes == 4) {
    return bits_as<Packet<Bytes>>(Vector<std::int32_t, 16>{read_unaligned<std::int32_t>(from)});
  } else if constexpr (Bytes == 8) {
    return Packet<Bytes>{read_unaligned<long long>(from)};
  } else {
    return read_unaligned<Packet<Bytes>>(from);
  }
}

template <std::size_t Bytes>
void write_packet(void* to, Packet<Bytes> packet) {
  if constexpr (Bytes == 4) {
    write_unaligned(to, lanes_of<std::int32_t>(packet)[0]);
  } else if constexpr (Bytes == 8) {
    write_unaligned(to, packet[0]);
  } else {
    write_unaligned(to, packet);
  }
}

template <class Pattern, class V, std::size_t... Lane>
V shuffle_lanes(V a, V b, std::index_sequence<Lane...> /*lanes*/) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, Pattern::source(Lane, sizeof...(Lane))...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Pattern::source(Lane, sizeof...(Lane))...});
#endif
}

/// Lane i of the result is lane `Pattern::source(i, lanes)` of `a` followed by `b`.
template <class Pattern, class V>
V shuffle(V a, V b) {
  return shuffle_lanes<Pattern>(a, b, std::make_index_sequence<sizeof(a) / sizeof(a[0])>{});
}

// In these two patterns a unit is the lanes that move together, and a span is the lanes that they stay within. x86
// shuffles are cheapest when a span is 16 bytes, or when a unit is.

/// The units of the lower (`Half` 0) or upper half of each span, from `a` and `b` in turns.
template <std::size_t Unit, std::size_t Span, std::size_t Half>
struct Zip {
  static constexpr std::size_t source(std::size_t lane, std::size_t lanes) {
    const std::size_t unit = lane % Span / Unit;
    return unit % 2 * lanes + lane / Span * Span + Half * Span / 2 + unit / 2 * Unit + lane % Unit;
  }
};

/// The even (`Parity` 0) or odd units of each span, those of `a` and then those of `b`. It undoes `Zip`.
template <std::size_t Unit, std::size_t Span, std::size_t Parity>
struct Unzip {
  static constexpr std::size_t source(std::size_t lane, std::size_t lanes) {
    const std::size_t joined = (lane % Span / Unit * 2 + Parity) * Unit + lane % Unit;
    return joined / Span * lanes + lane / Span * Span + joined % Span;
  }
};

/// Riffles the first half of `vectors` with the second, like a deck of cards, `Rounds` times.
template <std::size_t Unit, std::size_t Span, int Rounds, class V, std::size_t Count>
[[gnu::always_inline]] inline void zip_all(V (&vectors)[Count]) {
  if constexpr (Rounds > 0) {
    V next[Count];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count / 2; ++i) {
      next[2 * i] = shuffle<Zip<Unit, Span, 0>>(vectors[i], vectors[Count / 2 + i]);
      next[2 * i + 1] = shuffle<Zip<Unit, Span, 1>>(vectors[i], vectors[Count / 2 + i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count; ++i) vectors[i] = next[i];
    zip_all<Unit, Span, Rounds - 1>(vectors);
  }
}

/// Undoes `zip_all`.
template <std::size_t Unit, std::size_t Span, int Rounds, class V, std::size_t Count>
[[gnu::always_inline]] inline void unzip_all(V (&vectors)[Count]) {
  if constexpr (Rounds > 0) {
    V next[Count];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count / 2; ++i) {
      next[i] = shuffle<Unzip<Unit, Span, 0>>(vectors[2 * i], vectors[2 * i + 1]);
      next[Count / 2 + i] = shuffle<Unzip<Unit, Span, 1>>(vectors[2 * i], vectors[2 * i + 1]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Count; ++i) vectors[i] = next[i];
    unzip_all<Unit, Span, Rounds - 1>(vectors);
  }
}

constexpr int log2_of(std::size_t power_of_two) { return __builtin_ctzll(power_of_two); }

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The kinds of core whose memory systems want different loops. No result depends on the kind.
#pragma once

#include <cstdint>

#include "oriel/core/config.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class CoreKind : std::uint8_t {
  common,
  /// And its two successors. One core streams more slowly than it stores.
  skylake_server,
  /// Up to Zen 3. The hardware prefetches a loop that runs straight, and a prefetch by the program only competes.
  zen,
  /// The same, but in main memory a loop that reads one operand and updates another loses by taking turns.
  zen4,
  /// And later ones. As the first Zens, but the hardware takes the distance between places that a loop visits in turn
  /// for a stride, and its wrong prefetches halve the bandwidth.
  zen5
};

[[gnu::noinline, gnu::pure]] inline CoreKind core_kind() {
#ifdef __x86_64__
  if (__builtin_cpu_is("amd") != 0) {
    // Older compilers have no name for Zen 4 or Zen 5.
    if (__builtin_cpu_is("amdfam19h") != 0)
      return __builtin_cpu_supports("avx512f") != 0 ? CoreKind::zen4 : CoreKind::zen;
    return __builtin_cpu_is("amdfam17h") != 0 ? CoreKind::zen : CoreKind::zen5;
  }
  if (__builtin_cpu_is("skylake-avx512") != 0 || __builtin_cpu_is("cascadelake") != 0 ||
      __builtin_cpu_is("cooperlake") != 0) {
    return CoreKind::skylake_server;
  }
#endif
  return CoreKind::common;
}

constexpr bool is_zen(CoreKind core) { return core >= CoreKind::zen; }
constexpr bool is_early_zen(CoreKind core) { return core == CoreKind::zen || core == CoreKind::zen4; }
constexpr bool is_late_zen(CoreKind core) { return core == CoreKind::zen4 || core == CoreKind::zen5; }

/// Whether a loop that runs straight through its operands gains by prefetching them.
inline bool looking_ahead_pays() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd") == 0;
#else
  return true;
#endif
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

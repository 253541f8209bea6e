// Runs kernels in the ways of a core that this machine may not have.
#pragma once

#include <utility>

#include "oriel/cpu/device.hpp"

namespace support {

/// Its traits hold for as long as it lives.
class AssumedCore {
 public:
  explicit AssumedCore(const oriel::detail::cpu::CoreTraits& traits)
      : traits_(traits), before_(std::exchange(oriel::detail::cpu::assumed_core, &traits_)) {}
  AssumedCore(const AssumedCore&) = delete;
  AssumedCore& operator=(const AssumedCore&) = delete;
  ~AssumedCore() { oriel::detail::cpu::assumed_core = before_; }

 private:
  oriel::detail::cpu::CoreTraits traits_;
  const oriel::detail::cpu::CoreTraits* before_;
};

/// A pool that shares out even small work.
inline oriel::Cpu eager_pool(oriel::Index threads, oriel::Index work_per_thread) {
  oriel::detail::cpu::CoreTraits eager = oriel::detail::cpu::this_core();
  eager.work_per_thread = work_per_thread;
  const AssumedCore assumed(eager);
  return oriel::Cpu({.threads = threads});
}

}  // namespace support

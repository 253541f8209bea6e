// How much memory a device's latest large launches have touched.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include "oriel/core/address.hpp"
#include "oriel/core/array.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// It steers only how work is dealt out to groups, and never a result, so an estimate will do.
class WorkingSet {
 public:
  /// How many operands are remembered.
  static constexpr std::size_t memory = 16;

  /// Notes an operand, and gives the bytes of all that are remembered. Two that start at one address count once.
  Index add(Address first, Index bytes) {
    const std::lock_guard lock(mutex_);
    operands_[next_] = {first.base, first.offset, bytes};
    next_ = (next_ + 1) % memory;
    Index total = 0;
    for (std::size_t i = 0; i < memory; ++i) {
      bool is_new = true;
      for (std::size_t j = 0; j < i; ++j) is_new = is_new && !operands_[j].starts_with(operands_[i]);
      if (is_new) total += operands_[i].bytes;
    }
    return total;
  }

 private:
  struct Operand {
    const void* buffer = nullptr;
    Index offset = 0;
    Index bytes = 0;

    [[nodiscard]] bool starts_with(const Operand& other) const {
      return buffer == other.buffer && offset == other.offset;
    }
  };

  std::mutex mutex_;
  std::array<Operand, memory> operands_;
  std::size_t next_ = 0;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

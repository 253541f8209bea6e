// The scratch memory that all kernels of a process share.
#pragma once

#include <atomic>
#include <new>

#include "oriel/cpu/traffic.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Holds one block, if one is free. Blocks are made while configuring and last as long as the process,
/// so that a kernel that is configured for a single call finds them mapped and in the cache.
class Scratch {
 public:
  /// The floats of a block.
  static constexpr Index capacity = 512 << 10;

  /// Adds blocks until so many `threads` would each find one. Without the memory for that, kernels work on the stack.
  static void reserve(Index threads) {
    // Spare blocks serve callers who run windows on threads of their own. Until then their pages are not touched.
    Index count = larger_of(threads, 4);
    for (const Block* block = first().load(); block != nullptr && count > 0; block = block->next) {
      count -= block->taken.load(std::memory_order_relaxed) ? 0 : 1;
    }
    for (; count > 0; --count) {
      auto* block = new (std::nothrow) Block;
      if (block == nullptr) return;
      while (!first().compare_exchange_weak(block->next, block)) {
      }
    }
  }

  Scratch() {
    // The block that this thread had last is in its cache.
    static thread_local Block* last = nullptr;
    block_ = last;
    if (block_ != nullptr && block_->take()) return;
    for (block_ = first().load(); block_ != nullptr && !block_->take();) block_ = block_->next;
    last = block_;
  }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  ~Scratch() {
    if (block_ != nullptr) block_->taken.store(false, std::memory_order_release);
  }

  /// Null if every block is in use.
  [[nodiscard]] float* floats() const { return block_ != nullptr ? block_->floats.data() : nullptr; }

 private:
  struct Block {
    Block* next = nullptr;
    std::atomic<bool> taken{false};
    alignas(cache_line) Array<float, capacity> floats;

    bool take() { return !taken.load(std::memory_order_relaxed) && !taken.exchange(true, std::memory_order_acquire); }
  };

  static std::atomic<Block*>& first() {
    static std::atomic<Block*> list{nullptr};
    return list;
  }

  Block* block_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The fork-join thread pool behind `Cpu({.threads = n})`.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdint>
#include <cstring>

#include "oriel/core/validation.hpp"
#include "oriel/cpu/fork_watch.hpp"
#include "oriel/cpu/workers.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Runs one job at a time, with no queue, lock or allocation. The caller works too, and never waits for a thread to
/// wake: a task goes to whoever asks first. A caller that finds the pool busy, or that is in a forked child, works
/// alone. Its threads are POSIX's, as <thread> would add a tenth to the time that a program takes to compile. It is
/// a template so that only a source that starts a pool compiles one.
template <class = void>
class Pool final : public Workers {
 public:
  explicit Pool(Index threads) : Workers(threads), threads_(threads - 1) {
    const auto start = [](void* pool) -> void* {
      static_cast<Pool*>(pool)->serve();
      return nullptr;
    };
    for (; started_ < threads_.size(); ++started_) {
      const int error = pthread_create(&threads_[started_], nullptr, start, this);
      if (error == 0) continue;
      stop();
      fail("cpu", "could not start {} threads: {}", threads, std::strerror(error));  // NOLINT(concurrency-mt-unsafe)
    }
  }

  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() override {
    // A forked child's threads stayed in its parent.
    if (!fork_watch_.forked()) stop();
  }

  void run(Index count, Task task) override {
    if (fork_watch_.forked() || busy_.exchange(true, std::memory_order_acquire)) {
      for (Index number = 0; number < count; ++number) task(number);
      return;
    }
    task_ = task;
    unfinished_.store(count - 1, std::memory_order_relaxed);
    unclaimed_.store(count - 1);
    if (sleepers_.load() != 0) ring();
    // Always the same share for the caller, so that it finds its data in its own cache on the next call.
    task(0);
    work();
    for (Index spins = 0; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
      spins < spins_before_sleep ? pause() : static_cast<void>(sched_yield());
    }
    busy_.store(false, std::memory_order_release);
  }

 private:
  /// Some tens of microseconds: long enough to bridge the gap between two kernels, short enough to cost nothing when
  /// idle.
  static constexpr Index spins_before_sleep = 4096;

  static void pause() {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  /// Runs tasks until none is left to claim. A claimed task keeps its job open, so only then is it safe to read
  /// `task_`.
  void work() {
    for (Index left = unclaimed_.load(std::memory_order_relaxed); left > 0;) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1, std::memory_order_acquire, std::memory_order_relaxed))
        continue;
      task_(left);
      unfinished_.fetch_sub(1, std::memory_order_release);
      left = unclaimed_.load(std::memory_order_relaxed);
    }
  }

  void serve() {
    for (Index spins = 0; !stopping_.load(std::memory_order_relaxed);) {
      if (unclaimed_.load(std::memory_order_relaxed) > 0) {
        work();
        spins = 0;
      } else if (++spins < spins_before_sleep) {
        pause();
      } else {
        sleep();
        spins = 0;
      }
    }
  }

  /// Either the caller of `run` sees this sleeper and rings, or this thread sees the job and stays awake.
  void sleep() {
    const std::uint32_t rings = bell_.load();
    sleepers_.fetch_add(1);
    if (unclaimed_.load() <= 0 && !stopping_.load()) bell_.wait(rings);
    sleepers_.fetch_sub(1);
  }

  void ring() {
    bell_.fetch_add(1);
    bell_.notify_all();
  }

  void stop() {
    stopping_.store(true);
    ring();
    for (Index i = 0; i < started_; ++i) pthread_join(threads_[i], nullptr);
  }

  // What the threads poll has a cache line of its own, and so has what the caller polls.
  alignas(64) std::atomic<Index> unclaimed_{0};
  std::atomic<bool> stopping_{false};
  Task task_;
  alignas(64) std::atomic<Index> unfinished_{0};
  alignas(64) std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  std::atomic<std::uint32_t> bell_{0};
  ForkWatch fork_watch_;
  PerOperand<pthread_t> threads_;
  Index started_ = 0;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

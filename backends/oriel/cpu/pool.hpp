// The fork-join thread pool behind `Cpu({.threads = n})`.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <memory>

#include "oriel/core/validation.hpp"
#include "oriel/cpu/bursts.hpp"
#include "oriel/cpu/fork_watch.hpp"
#include "oriel/cpu/workers.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Runs one job at a time, with no queue, lock or allocation. Each thread is offered the same part of every job, and so
/// finds its data in its own cache. The caller works too, and never waits for a thread to wake: it takes what is still
/// on offer. A caller that finds the pool busy, or that is in a forked child, works alone. Its threads are POSIX's, as
/// <thread> would add a tenth to the time that a program takes to compile. It is a template so that only a source that
/// starts a pool compiles one.
template <class = void>
class Pool final : public Workers {
 public:
  explicit Pool(Index threads) : Workers(threads), seats_(std::make_unique<Seat[]>(static_cast<std::size_t>(threads))) {
    const auto start = [](void* erased) -> void* {
      Seat& seat = *static_cast<Seat*>(erased);
      seat.pool->serve(seat);
      return nullptr;
    };
    for (; seated_ < threads; ++seated_) {
      Seat& seat = seat_at(seated_);
      seat.pool = this;
      const int error = pthread_create(&seat.thread, nullptr, start, &seat);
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

  void run(Index count, Index work, Task task) override {
    if (fork_watch_.forked() || busy_.exchange(true, std::memory_order_acquire)) {
      for (Index number = 0; number < count; ++number) task(number);
      return;
    }
    const bool wakes = bursts_.begin_job(now()) || work >= waking_threads * work_per_thread();
    const Index seats = smaller_of(count, threads());
    unfinished_.store(count, std::memory_order_relaxed);
    for (Index i = 0, first = 0; i < seats; ++i) {
      Seat& seat = seat_at(i);
      seat.task = task;
      seat.end = boundary(count, 1, i + 1, seats);
      seat.helps = count > seats;
      seat.unclaimed.store(seat.end - std::exchange(first, seat.end), std::memory_order_release);
    }
    if (wakes) wake(seats);
    Index done = 0;
    for (Index i = 0; i < seats; ++i) done += run_offered(seat_at(i));
    bursts_.end_job(now(), done, count);
    // The other threads take their tasks off the count, which leaves the caller's.
    for (Index spins = 0; unfinished_.load(std::memory_order_acquire) != done; ++spins) {
      spins < spins_before_sleep ? pause() : static_cast<void>(sched_yield());
    }
    busy_.store(false, std::memory_order_release);
  }

  [[nodiscard]] bool is_asleep(Index threads) const override {
    return seats_[static_cast<std::size_t>(threads - 1)].asleep.load(std::memory_order_relaxed) != 0;
  }

 private:
  /// Some tens of microseconds: long enough to bridge the gap between two kernels, short enough to cost nothing when
  /// idle.
  static constexpr Index spins_before_sleep = 4096;

  /// A job that is worth so many threads repays waking them, even by itself.
  static constexpr Index waking_threads = 48;

  /// Some cores fetch cache lines in pairs.
  static constexpr std::size_t apart = 128;

  /// One thread's part of the job. The first is the caller's.
  struct alignas(apart) Seat {
    std::atomic<Index> unclaimed{0};  ///< So many tasks before `end`.
    Index end = 0;
    Task task;
    bool helps = false;  ///< Whether its thread then goes on to the other seats' tasks.
    std::atomic<std::int32_t> asleep{0};
    Pool* pool = nullptr;
    pthread_t thread{};
  };

  Seat& seat_at(Index number) { return seats_[static_cast<std::size_t>(number)]; }

  /// In nanoseconds.
  static std::int64_t now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  }

  static void pause() {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  /// Runs the seat's tasks until none is left to claim, and says how many that were. A claimed task keeps its job open
  /// until it is taken off `unfinished_`, so only in between is it safe to read the rest of a seat.
  static Index run_offered(Seat& seat) {
    Index done = 0;
    for (Index left = seat.unclaimed.load(std::memory_order_relaxed); left > 0;) {
      if (!seat.unclaimed.compare_exchange_weak(left, left - 1, std::memory_order_acquire, std::memory_order_relaxed))
        continue;
      seat.task(seat.end - left);
      ++done;
      left = seat.unclaimed.load(std::memory_order_relaxed);
    }
    return done;
  }

  void serve(Seat& seat) {
    const Index own = &seat - seats_.get();
    // Threads wake at different times, so after a sleep the first ones take what the last have left.
    bool has_slept = false;
    for (Index spins = 0; !stopping_.load(std::memory_order_relaxed);) {
      if (Index done = run_offered(seat); done != 0) {
        const bool helps = std::exchange(has_slept, false) || seat.helps;
        for (Index i = 1; helps && i < threads(); ++i) done += run_offered(seat_at((own + i) % threads()));
        unfinished_.fetch_sub(done, std::memory_order_release);
        spins = 0;
      } else if (++spins < spins_before_sleep) {
        pause();
      } else {
        sleep(seat);
        has_slept = true;
        spins = 0;
      }
    }
  }

  /// Both this and `wake` change `sleepers_`. So either that sees this sleeper, or this sees what came before that.
  void sleep(Seat& seat) {
    seat.asleep.store(1);
    sleepers_.fetch_add(1);
    if (seat.unclaimed.load() == 0 && !stopping_.load()) seat.asleep.wait(1);
    seat.asleep.store(0);
    sleepers_.fetch_sub(1);
  }

  /// The threads of the first `seats`.
  void wake(Index seats) {
    if (sleepers_.fetch_add(0) == 0) return;
    for (Index i = 1; i < seats; ++i) {
      std::atomic<std::int32_t>& asleep = seat_at(i).asleep;
      if (asleep.load() != 0 && asleep.exchange(0) != 0) asleep.notify_one();
    }
  }

  void stop() {
    stopping_.store(true);
    wake(seated_);
    for (Index i = 1; i < seated_; ++i) pthread_join(seat_at(i).thread, nullptr);
  }

  // What the threads read has cache lines of its own, and so has what the caller polls.
  std::unique_ptr<Seat[]> seats_;
  std::atomic<bool> stopping_{false};
  ForkWatch fork_watch_;
  Index seated_ = 1;
  alignas(apart) std::atomic<Index> unfinished_{0};
  alignas(apart) std::atomic<bool> busy_{false};
  std::atomic<int> sleepers_{0};
  Bursts bursts_;  // Only for the caller that made the pool busy.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

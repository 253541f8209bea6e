// The application's own threads, in place of Oriel's pool.
#pragma once

#include <concepts>
#include <utility>

#include "oriel/cpu/fork_watch.hpp"
#include "oriel/cpu/workers.hpp"

namespace oriel::inline ORIEL_ISA {

/// What an executor runs: `task(number)` does one part of a kernel's work. It is cheap to copy and does not throw.
using Task = detail::cpu::Task;

/// Threads that `Cpu` can work on. `threads()` is the most tasks worth running at once, and is asked only once.
/// `run(count, task)` calls each of `task(0)` to `task(count - 1)` once, in any order and on any threads, and returns
/// when all are done. No task waits for another. Every thread that uses the device calls `run`, maybe at the same time.
template <class E>
concept Executor = std::move_constructible<E> && requires(const E& executor, Index count, Task task) {
  { executor.threads() } -> std::convertible_to<Index>;
  executor.run(count, task);
};

namespace detail::cpu {

template <Executor E>
class ExecutorWorkers final : public Workers {
 public:
  ExecutorWorkers(Index threads, E executor) : Workers(threads), executor_(std::move(executor)) {}

  void run(Index count, Index /*work*/, Task task) override {
    // A forked child would wait for ever on threads that stayed in its parent.
    if (fork_watch_.forked()) {
      for (Index number = 0; number < count; ++number) task(number);
    } else {
      std::as_const(executor_).run(count, task);
    }
  }

 private:
  E executor_;
  ForkWatch fork_watch_;
};

}  // namespace detail::cpu
}  // namespace oriel::inline ORIEL_ISA

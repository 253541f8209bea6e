// How the CPU patterns spread work over threads.
#pragma once

#include <memory>
#include <utility>

#include "oriel/core/array.hpp"
#include "oriel/cpu/core_traits.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A reference to a callable that does not throw.
template <class Argument>
class Callback {
 public:
  Callback() = default;

  template <class Body>
  explicit Callback(const Body* body)
      : body_(body), call_([](const void* erased, Argument given) { (*static_cast<const Body*>(erased))(given); }) {}

  void operator()(Argument given) const { call_(body_, given); }

 private:
  const void* body_ = nullptr;
  void (*call_)(const void*, Argument) = nullptr;
};

/// Its argument is the task's number.
using Task = Callback<Index>;

/// Threads that run tasks. Any thread may call `run`, also several at once and from inside a task.
class Workers {
 public:
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  virtual ~Workers() = default;

  /// The most tasks that run at once, the caller's included.
  [[nodiscard]] Index threads() const { return threads_; }

  /// See `CoreTraits::work_per_thread`.
  [[nodiscard]] Index work_per_thread() const { return work_per_thread_; }

  /// Runs `task(0)` to `task(count - 1)` and returns when all are done. They may all run on the calling thread, one
  /// after another, so no task may wait for another. `work` is that of them all.
  virtual void run(Index count, Index work, Task task) = 0;

  /// Whether the last of so many threads would start late.
  [[nodiscard]] virtual bool is_asleep(Index /*threads*/) const { return false; }

 protected:
  explicit Workers(Index threads) : threads_(threads) {}

 private:
  Index threads_;
  Index work_per_thread_ = this_core().work_per_thread;
};

/// A device's threads. Null stands for the caller's thread alone. The counting is kept out of line, or it would be
/// compiled several times over into each function that configures a kernel.
class SharedWorkers {
 public:
  SharedWorkers() = default;
  explicit SharedWorkers(std::shared_ptr<Workers> workers) : workers_(std::move(workers)) {}
  [[gnu::noinline]] SharedWorkers(const SharedWorkers& other) noexcept = default;
  SharedWorkers(SharedWorkers&&) = default;
  SharedWorkers& operator=(const SharedWorkers&) = default;
  SharedWorkers& operator=(SharedWorkers&&) = default;
  [[gnu::noinline]] ~SharedWorkers() = default;

  [[nodiscard]] Workers* get() const { return workers_.get(); }
  [[nodiscard]] const std::shared_ptr<Workers>& owner() const { return workers_; }

 private:
  std::shared_ptr<Workers> workers_;
};

template <class W, class... Arguments>
SharedWorkers start_workers(Index threads, Arguments... arguments) {
  return SharedWorkers(std::make_shared<W>(threads, std::move(arguments)...));
}

/// How many threads `work` is worth, in the units of `work_per_thread`.
inline Index threads_for(const Workers* workers, Index work) {
  if (workers == nullptr || work < 2 * workers->work_per_thread()) return 1;
  return smaller_of(workers->threads(), work / workers->work_per_thread());
}

/// Several tasks for each of the `threads` even out one that starts late or runs slowly. So that none is slow for being
/// small, each gets at least `least` times the work that is worth a thread, or an eighth of that if one must wake.
inline Index tasks_for(const Workers& workers, Index threads, Index work, Index least) {
  if (workers.is_asleep(threads)) least /= 8;
  return threads * larger_of(smaller_of(work / least / threads / workers.work_per_thread(), 4), 1);
}

/// Runs `body(0)` to `body(count - 1)`, on the calling thread alone if `count` is 1.
template <class Body>
void run_tasks(Workers* workers, Index count, Index work, const Body& body) {
  if (count == 1) return body(0);
  workers->run(count, work, Task(&body));
}

/// Where part `part` of `parts` even parts of `count` begins, at a multiple of `unit`.
constexpr Index boundary(Index count, Index unit, Index part, Index parts) {
  const Index units = divide_up(count, unit);
  return smaller_of((units / parts * part + smaller_of(part, units % parts)) * unit, count);
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

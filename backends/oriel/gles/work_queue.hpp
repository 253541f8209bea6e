// The commands on their way from a device's callers to the thread that holds its GL context.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "oriel/gles/context.hpp"

namespace oriel::inline ORIEL_ISA::detail::gles {

/// Commands in order. The vectors keep their capacity, so a warm launch allocates nothing.
struct Batch {
  /// A task, or else a launch whose buffers and arguments are the next ones in the batch.
  struct Command {
    Task task;
    const Program* program = nullptr;
    std::array<Index, 3> groups{};
  };

  std::vector<Command> commands;
  std::vector<gpu::Binding> buffers;
  std::vector<std::uint32_t> arguments;
  Index held_bytes = 0;

  void clear() {
    commands.clear();
    buffers.clear();
    arguments.clear();
    held_bytes = 0;
  }
};

/// Many threads add commands, and one takes them a batch at a time.
class WorkQueue {
 public:
  /// Counts commands from the first ever added.
  using Ticket = std::uint64_t;

  Ticket add(Task task, Index held_bytes) {
    std::unique_lock lock = wait_for_room();
    waiting_.commands.push_back({std::move(task)});
    waiting_.held_bytes += held_bytes;
    return publish(lock);
  }

  void add(const Program& program, const gpu::Launch& launch) {
    std::unique_lock lock = wait_for_room();
    waiting_.buffers.insert(waiting_.buffers.end(), launch.buffers.begin(), launch.buffers.end());
    waiting_.arguments.insert(waiting_.arguments.end(), launch.arguments.begin(), launch.arguments.end());
    waiting_.commands.push_back({nullptr, &program, launch.groups});
    publish(lock);
  }

  /// Waking a thread takes tens of microseconds, many times the cost of a launch.
  static constexpr std::chrono::microseconds short_spin{100};

  /// Returns once the command with this ticket has run. It sleeps only after `spin`.
  void wait_for(Ticket ticket, std::chrono::microseconds spin) {
    const auto has_run = [&] { return done_ >= ticket; };
    if (spin_until(has_run, spin)) return;
    std::unique_lock lock(mutex_);
    progress_.wait(lock, has_run);
  }

  [[nodiscard]] bool is_busy() const { return done_ < added_; }

  /// For the taker: whether a command arrives in the time for which it is cheaper to spin than to sleep.
  [[nodiscard]] bool has_work_soon() const {
    return spin_until([this] { return is_busy(); }, short_spin);
  }

  /// For the taker: sleeps until there are commands, and swaps them into an empty batch.
  void take(Batch& batch) {
    std::unique_lock lock(mutex_);
    arrival_.wait(lock, [this] { return !waiting_.commands.empty(); });
    std::swap(batch, waiting_);
  }

  /// For the taker: empties a batch whose commands have run.
  void complete(Batch& batch) {
    const std::size_t count = batch.commands.size();
    batch.clear();
    {
      const std::lock_guard lock(mutex_);
      done_ += count;
    }
    progress_.notify_all();
  }

 private:
  // A caller that runs this far ahead of the driver waits, as it would for the driver's own queue.
  static constexpr std::size_t most_commands = 4096;
  static constexpr Index most_held_bytes = Index{256} << 20;

  template <class Condition>
  static bool spin_until(const Condition& condition, std::chrono::microseconds longest) {
    const auto deadline = std::chrono::steady_clock::now() + longest;
    for (int turn = 0; !condition(); ++turn) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      // Where the other thread has no core of its own, it needs this one.
      if (turn % 128 == 127) std::this_thread::yield();
    }
    return true;
  }

  std::unique_lock<std::mutex> wait_for_room() {
    std::unique_lock lock(mutex_);
    progress_.wait(
        lock, [this] { return waiting_.commands.size() < most_commands && waiting_.held_bytes < most_held_bytes; });
    return lock;
  }

  // The count moves after the lock is dropped, so that a spinning taker does not run into the lock and sleep on it.
  Ticket publish(std::unique_lock<std::mutex>& lock) {
    const Ticket ticket = ++issued_;
    lock.unlock();
    ++added_;
    arrival_.notify_one();
    return ticket;
  }

  std::mutex mutex_;
  std::condition_variable arrival_;
  std::condition_variable progress_;
  Batch waiting_;
  Ticket issued_ = 0;
  std::atomic<Ticket> added_{0};
  std::atomic<Ticket> done_{0};
};

}  // namespace oriel::inline ORIEL_ISA::detail::gles

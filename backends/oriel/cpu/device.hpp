// The CPU device.
#pragma once

#include <unistd.h>

#include <cstring>
#include <new>
#include <string>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "oriel/core/backend.hpp"
#include "oriel/core/validation.hpp"
#include "oriel/cpu/executor.hpp"
#include "oriel/cpu/pool.hpp"
#include "oriel/cpu/simd.hpp"

namespace oriel::inline ORIEL_ISA {

namespace detail::cpu {
class MapPlan;
class CopyPlan;
class RowsPlan;
class StencilPlan;
class GemmPlan;
}  // namespace detail::cpu

/// The options of `Cpu`.
struct CpuOptions {
  Index threads = 1;  ///< The most threads that work on one call, the caller's included. 0 means one for each core.
};

/// Runs kernels on the CPU, at the SIMD width that the compiler's flags allow. Calls return when their work is done.
/// Copies share one pool, and any thread may use any of them.
class Cpu {
 public:
  using MapPlan = detail::cpu::MapPlan;
  using CopyPlan = detail::cpu::CopyPlan;
  using RowsPlan = detail::cpu::RowsPlan;
  using StencilPlan = detail::cpu::StencilPlan;
  using GemmPlan = detail::cpu::GemmPlan;

  /// Works on the calling thread, and starts no other.
  Cpu() = default;

  /// Starts a pool. It uses fewer threads on small work, and sleeps when idle.
  template <std::same_as<void> Deferred = void>
  explicit Cpu(const CpuOptions& options) {
    if (options.threads < 0 || options.threads > most_threads) {
      detail::fail("cpu", "threads is {}, but must be from 0 to {}", options.threads, most_threads);
    }
    const Index count = options.threads != 0 ? options.threads : Index{sysconf(_SC_NPROCESSORS_ONLN)};
    if (count > 1) workers_ = detail::cpu::start_workers<detail::cpu::Pool<Deferred>>(count);
  }

  /// Works on the application's own threads, and starts none. It keeps `executor` for as long as any kernel needs it.
  template <class E>
  requires(!std::same_as<E, Cpu> && Executor<E>) explicit Cpu(E executor) {
    const auto count = static_cast<Index>(std::as_const(executor).threads());
    if (count < 1 || count > most_threads) {
      detail::fail("cpu", "the executor has {} threads, but must have from 1 to {}", count, most_threads);
    }
    workers_ = detail::cpu::start_workers<detail::cpu::ExecutorWorkers<E>>(count, std::move(executor));
  }

  /// The instruction set and the number of threads, such as "CPU (avx2, 4 threads)".
  [[nodiscard]] std::string name() const {
    std::string text = "CPU (";
    (text += detail::cpu::isa::Architecture::name()) += ", ";
    detail::add_text(text, threads());
    return text += threads() == 1 ? " thread)" : " threads)";
  }

  [[nodiscard]] Index threads() const { return workers_.get() != nullptr ? workers_.get()->threads() : 1; }

  /// Nothing is ever queued on the CPU.
  void finish() const {}

  // The rest is for the library.

  /// A template, so that only a source that allocates compiles the deleter.
  template <std::same_as<void> Deferred = void>
  [[nodiscard]] static detail::Allocation allocate(Index bytes) {
    constexpr Index huge_page = Index{2} << 20;
    const bool large = bytes >= 2 * huge_page;
    const std::align_val_t alignment{large ? std::size_t{huge_page} : 64};
    void* memory = ::operator new(static_cast<std::size_t>(bytes), alignment, std::nothrow);
    if (memory == nullptr) detail::fail("cpu", "could not allocate {} bytes", bytes);
#ifdef __linux__
    if (large) madvise(memory, static_cast<std::size_t>(bytes / huge_page * huge_page), MADV_HUGEPAGE);
#endif
    return {{memory, [alignment](void* block) { ::operator delete(block, alignment); }}, {memory}};
  }

  static void write(detail::Address to, const void* from, Index bytes) {
    std::memcpy(to.host(), from, static_cast<std::size_t>(bytes));
  }

  static void read(detail::Address from, void* to, Index bytes) {
    std::memcpy(to, from.host(), static_cast<std::size_t>(bytes));
  }

  static void* native(detail::Address address) { return address.host(); }

  friend const detail::cpu::SharedWorkers& workers_of(const Cpu& device) { return device.workers_; }

 private:
  static constexpr Index most_threads = 4096;

  detail::cpu::SharedWorkers workers_;
};

}  // namespace oriel::inline ORIEL_ISA

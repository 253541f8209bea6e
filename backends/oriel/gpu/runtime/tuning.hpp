// The opt-in search for a device's fastest work-group and tile sizes, and the store of its results.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <limits>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "oriel/core/error.hpp"
#include "oriel/gpu/runtime/files.hpp"
#include "oriel/gpu/runtime/tuning_file.hpp"

namespace oriel::inline ORIEL_ISA {

/// How many candidates the tuner tries, and how carefully it times them.
enum class TuningMode { Off, Rapid, Normal, Exhaustive };

namespace detail::gpu {

class Driver;

/// One configuration's candidates, and the means to time them. `Driver::tuned` gives the contracts.
struct Search {
  std::function<std::vector<Parameters>(TuningMode)> candidates;
  std::function<void(const Parameters&)> trial;
  std::function<void()> finish;

  /// The fastest candidate, if it beats `defaults` by more than the noise of timing.
  [[nodiscard]] Parameters best(const Parameters& defaults, TuningMode mode) const {
    std::vector<Parameters> field{defaults};
    for (const Parameters& candidate : candidates(mode)) {
      if (std::find(field.begin(), field.end(), candidate) == field.end()) field.push_back(candidate);
    }
    // Candidates take turns, so that a clock that is still ramping up favours none of them.
    std::vector<double> times(field.size(), never);
    const int rounds = mode == TuningMode::Rapid ? 2 : mode == TuningMode::Normal ? 3 : 5;
    for (int round = 0; round < rounds && field.size() > 1; ++round) {
      for (std::size_t i = 0; i < field.size(); ++i) {
        if (round == 0 || times[i] != never) times[i] = std::min(times[i], seconds_per_run(field[i]));
      }
    }
    constexpr double noise = 0.02;
    times.front() *= 1 - noise;
    return field[static_cast<std::size_t>(std::min_element(times.begin(), times.end()) - times.begin())];
  }

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();

  [[nodiscard]] double seconds(const Parameters& parameters, int runs) const {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) trial(parameters);
    finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  [[nodiscard]] double seconds_per_run(const Parameters& parameters) const {
    try {
      // The first run builds the program. The second tells how many runs make the cost of waiting negligible.
      static_cast<void>(seconds(parameters, 1));
      const double once = seconds(parameters, 1);
      const auto runs = static_cast<int>(std::min(2e-3 / once, 64.0));
      return runs < 2 ? once : seconds(parameters, runs) / runs;
    } catch (const Error&) {
      return never;
    }
  }
};

}  // namespace detail::gpu

/// A device's tuned parameters, by configuration. It starts off and empty, and the built-in defaults serve. Results
/// apply to kernels that are configured afterwards. Any thread may use it.
class Tuner {
 public:
  /// In any mode but `Off`, configuring a kernel that has no result yet times its candidates on scratch memory, which
  /// waits for the device. Results stay in use after the mode returns to `Off`.
  void set_mode(TuningMode mode) {
    const std::lock_guard lock(mutex_);
    mode_ = mode;
    update_active();
  }

  [[nodiscard]] TuningMode mode() const {
    const std::lock_guard lock(mutex_);
    return mode_;
  }

  /// How many configurations have a result.
  [[nodiscard]] Index size() const {
    const std::lock_guard lock(mutex_);
    return static_cast<Index>(results_.entries.size());
  }

  /// Forgets all results.
  void clear() {
    const std::lock_guard lock(mutex_);
    results_.entries.clear();
    unchecked_.clear();
    update_active();
  }

  /// Writes all results, replacing the file in one step. Throws an Error if it cannot.
  void save(const std::string& path) const {
    const std::lock_guard lock(mutex_);
    const std::string text = detail::gpu::format_tuning_file(results_);
    if (text.size() > detail::gpu::tuning_file_limit) throw Error("tuner: the results exceed the file limit of 4 MiB");
    if (!detail::gpu::write_file(path, text)) throw Error("tuner: cannot write " + path);
  }

  /// Adds the results in a file that `save` wrote. A file that is missing, damaged, over 4 MiB, or from another device,
  /// driver or format version throws an Error that gives the cause, and changes nothing.
  void load(const std::string& path) {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, parameters] : read(path).entries) {
      results_.entries[id] = parameters;
      unchecked_.insert(id);
    }
    update_active();
  }

 private:
  friend class detail::gpu::Driver;
  using Parameters = detail::gpu::Parameters;

  explicit Tuner(std::string device) : results_{std::move(device), {}} {}

  [[nodiscard]] bool is_active() const { return active_.load(std::memory_order_relaxed); }

  void update_active() { active_ = mode_ != TuningMode::Off || !results_.entries.empty(); }

  [[nodiscard]] detail::gpu::TuningFile read(const std::string& path) const {
    try {
      const auto text = detail::gpu::read_file(path, detail::gpu::tuning_file_limit);
      if (!text) throw Error("it cannot be read");
      detail::gpu::TuningFile file = detail::gpu::parse_tuning_file(*text);
      if (file.device != results_.device) throw Error("it is for " + file.device + ", not " + results_.device);
      return file;
    } catch (const Error& cause) {
      throw Error("tuner: " + path + " is refused because " + cause.what());
    }
  }

  void rename(const std::string& from, const std::string& to) {
    const std::lock_guard lock(mutex_);
    auto& entries = results_.entries;
    if (!entries.contains(from) || !entries.try_emplace(to, entries.at(from)).second) return;
    entries.erase(from);
    unchecked_.erase(from);
    unchecked_.insert(to);
  }

  Parameters choose(const std::string& id, const Parameters& defaults, const detail::gpu::Search& search) {
    const std::lock_guard lock(mutex_);
    auto& entries = results_.entries;
    // A file may come from other limits or another release, so only what the plan itself offers is safe to run.
    if (unchecked_.erase(id) != 0 && entries[id] != defaults) {
      const std::vector<Parameters> offered = search.candidates(TuningMode::Exhaustive);
      if (std::find(offered.begin(), offered.end(), entries[id]) == offered.end()) entries.erase(id);
    }
    if (const auto found = entries.find(id); found != entries.end()) return found->second;
    if (mode_ == TuningMode::Off) return defaults;
    const Parameters best = search.best(defaults, mode_);
    entries[id] = best;
    return best;
  }

  mutable std::recursive_mutex mutex_;  // A trial may configure another tuned plan.
  std::atomic<bool> active_{false};
  TuningMode mode_ = TuningMode::Off;
  detail::gpu::TuningFile results_;
  std::set<std::string> unchecked_;
};

}  // namespace oriel::inline ORIEL_ISA

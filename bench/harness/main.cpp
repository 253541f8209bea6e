// Registers each row with Google Benchmark, and prints one line as each ends.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/contest.hpp"
#include "harness/side.hpp"

namespace bench {
namespace {

class ProgressReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      std::printf("%3d %-52s", ++finished_, run.run_name.function_name.c_str());
      if (run.counters.contains("bytes")) {
        print_times(run.counters);
      } else {
        std::printf(" FAILED");
        failed_ = true;
      }
      std::printf("\n");
      std::fflush(stdout);
    }
  }

  bool failed() const { return failed_; }

 private:
  /// Each side's time, and for all but the first its ratio to the first: above 1, Oriel is the faster.
  static void print_times(const benchmark::UserCounters& counters) {
    std::set<std::string> printed;
    double first = 0;
    for (const Side& side : sides()) {
      const auto time = counters.find(side.name + "_us");
      if (time == counters.end() || !printed.insert(side.name).second) continue;
      const double microseconds = time->second;
      std::printf(microseconds < 1000 ? " | %s %.4g us" : " | %s %.0f us", side.name.c_str(), microseconds);
      if (first == 0) {
        first = microseconds;
      } else {
        std::printf(" %.2fx", microseconds / first);
      }
    }
  }

  int finished_ = 0;
  bool failed_ = false;
};

/// Records each side's role and version in the JSON, and drops the sides that cannot run here.
void start_sides() {
  static constexpr std::array roles{"oriel", "baseline", "peer", "limit"};
  std::vector<Side>& all = sides();
  std::stable_sort(all.begin(), all.end(), [](const Side& a, const Side& b) { return a.role < b.role; });

  std::set<std::string> seen;
  std::set<std::string> missing;
  for (const Side& side : all) {
    if (!seen.insert(side.name).second) continue;
    std::string role = roles.at(static_cast<std::size_t>(side.role));
    std::string description;
    try {
      description = side.describe();
    } catch (const std::exception& error) {
      role = "missing";
      description = error.what();
      missing.insert(side.name);
    }
    std::printf("%-8s %-14s %s\n", role.c_str(), side.name.c_str(), description.c_str());
    benchmark::AddCustomContext(role.append(":").append(side.name), description);
  }
  std::erase_if(all, [&](const Side& side) { return missing.contains(side.name); });
}

struct Pace {
  int turns = 9;
  double turn_seconds = 0.008;
};

/// Nothing if `option` names no pace.
std::optional<Pace> pace_named(std::string_view option) {
  if (option == "--quick") return Pace{.turns = 3, .turn_seconds = 0.003};
  if (option == "--patient") return Pace{.turns = 41};
  return std::nullopt;
}

void register_rows(const Pace& pace) {
  for (const Group& group : groups()) {
    for (const Row& row : group.rows) {
      benchmark::RegisterBenchmark((group.name + "/" + row.name()).c_str(), run_contest, row, pace.turn_seconds)
          ->Iterations(pace.turns)
          ->UseManualTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::optional<bench::Pace> pace = argc == 2 ? bench::pace_named(argv[1]) : std::nullopt;
  if (!pace && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  benchmark::AddCustomContext("build", ORIEL_BENCH_BUILD);
  bench::start_sides();
  bench::register_rows(pace.value_or(bench::Pace{}));
  bench::ProgressReporter progress;
  const std::size_t rows = benchmark::RunSpecifiedBenchmarks(&progress);
  benchmark::Shutdown();
  return rows == 0 || progress.failed() ? 1 : 0;
}

// Into how many tasks a kernel divides its work. The conformance suite holds their results to those of one thread.
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;

/// Runs tasks on the caller's thread, and notes how many the last job had.
struct CountingExecutor {
  Index* tasks;
  Index most = 4;

  [[nodiscard]] Index threads() const { return most; }

  void run(Index count, oriel::Task task) const {
    *tasks = count;
    for (Index number = 0; number < count; ++number) task(number);
  }
};

/// `kernel(device, x, y)` gets two tensors of that shape.
Index tasks_of(const oriel::Shape& shape, const auto& kernel) {
  auto x = oriel::empty<float>(Cpu(), shape);
  auto y = oriel::empty<float>(Cpu(), shape);
  oriel::fill(Cpu(), x, 1.0F);
  Index tasks = 1;
  kernel(Cpu(CountingExecutor{&tasks}), x.view(), y.view());
  return tasks;
}

}  // namespace

TEST_CASE("small or light work uses fewer threads", "[threads]") {
  const auto relu = [](const Cpu& device, auto x, auto y) { oriel::activation(device, x, y, oriel::act::Relu{}); };
  const auto elu = [](const Cpu& device, auto x, auto y) { oriel::activation(device, x, y, oriel::act::Elu{}); };
  const Index least = oriel::detail::cpu::this_core().work_per_thread;
  CHECK(tasks_of({2 * least - 1}, relu) == 1);
  CHECK(tasks_of({2 * least}, relu) == 2);
  CHECK(tasks_of({5 * least}, relu) == 4);
  CHECK(tasks_of({least - 1}, elu) == 1);
  CHECK(tasks_of({least}, elu) == 2);
}

TEST_CASE("a formula in place changes each element once, in any number of tasks", "[threads]") {
  const auto tasks_for = [](Index count) {
    Index tasks = 1;
    std::vector<float> values(static_cast<std::size_t>(count), 2);
    const auto x = oriel::wrap(values.data(), {count});
    const auto scaled = [](auto value, auto scale) { return value * scale; };
    oriel::evaluate(Cpu(CountingExecutor{&tasks, 8}), oriel::fuse(scaled, x, 2), x);
    CHECK(values == std::vector(values.size(), 4.0F));
    return tasks;
  };
  CHECK(tasks_for(10'000) == 1);
  CHECK(tasks_for(100'000) == 2);
  CHECK(tasks_for(400'000) >= 8);
}

TEST_CASE("threads share a map over a few cells of short, broadcast lines", "[threads]") {
  const auto scaled = [](const Cpu& device, auto x, auto y) { oriel::pixel_mul(device, x, x.slice(1, 0, 1), y, 1.0F); };
  CHECK(tasks_of({100, 128, 16}, scaled) == 4);
}

TEST_CASE("threads take whole planes, unless each gets a long run of their rows", "[threads]") {
  const auto softmax = [](const Cpu& device, auto x, auto y) { oriel::softmax(device, x, y, {.axis = 1}); };
  CHECK(tasks_of({1, 30000, 16}, softmax) == 1);
  CHECK(tasks_of({1, 1000, 400}, softmax) == 1);
  CHECK(tasks_of({3, 10000, 16}, softmax) == 3);
  CHECK(tasks_of({1, 21, 16384}, softmax) == 4);
}

TEST_CASE("threads share a reduction of any shape", "[threads]") {
  const auto sums = [](const Cpu& device, auto x, auto y) { oriel::reduce(device, x, y.slice(1, 0, 1), {.axis = 1}); };
  for (const Index columns : {1, 3, 16, 400, 40000}) {
    for (const Index planes : {1, 2}) CHECK(tasks_of({planes, 480000 / columns, columns}, sums) == 4);
  }
}

TEST_CASE("threads share a normalization of a few long lines", "[threads]") {
  for (const Index axis : {0, 1}) {
    const auto normalize = [axis](const Cpu& device, auto x, auto y) {
      oriel::local_response_norm(device, x, y, {.axis = axis});
    };
    CHECK(tasks_of(axis == 0 ? oriel::Shape{40000, 2} : oriel::Shape{1, 80000}, normalize) == 4);
  }
}

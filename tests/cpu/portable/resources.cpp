// What a CPU device does with threads and memory, and how long its objects live.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <functional>
#include <optional>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/heap.hpp"

namespace {

using oriel::Cpu;
using oriel::Index;
using oriel::Shape;
using oriel::TensorInfo;
using Floats = std::vector<float>;
using Tensor = oriel::Tensor<Cpu, float>;

constexpr auto scaled = [](auto x, auto scale) { return x * scale; };

Tensor filled(const Cpu& device, const Shape& shape, float value) {
  Tensor tensor(device, shape);
  oriel::fill(device, tensor, value);
  return tensor;
}

bool is_all(const Tensor& x, float value) {
  return std::count(x.native(), x.native() + x.info().element_count(), value) == x.info().element_count();
}

/// Whether a Gemm that is worth four threads gives the right result.
bool multiplies(const Cpu& device, float factor = 2) {
  Tensor out = filled(device, {96, 112}, 0);
  oriel::gemm(device, filled(device, {96, 128}, factor), filled(device, {128, 112}, 3), out);
  return is_all(out, factor * 3 * 128);
}

Index threads_of_process() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

/// Runs `body` in a forked child, which an alarm ends if it hangs.
bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

TEST_CASE("a default device starts no thread, and a pool one fewer than it has", "[threads][fork]") {
  // A child has no thread that an earlier test left on its way out. Under an emulator it has the emulator's.
  CHECK(holds_in_child([] {
    const Index before = threads_of_process();
    const Cpu alone;
    if (!multiplies(alone) || threads_of_process() != before) return false;
    // The thread sanitizer starts a thread of its own with a process's first.
    const Cpu first({.threads = 2});
    if (!multiplies(first)) return false;
    const Index with_first = threads_of_process();
    const Cpu pool({.threads = 4});
    return multiplies(pool) && threads_of_process() == with_first + 3;
  }));
  CHECK_THROWS_WITH(Cpu({.threads = -1}), "cpu: threads is -1, but must be from 0 to 4096");
}

TEST_CASE("a pool's tasks run at the same time, and may use the device themselves", "[threads]") {
  const Cpu pool({.threads = 4});
  std::atomic<int> arrived = 0;
  std::atomic<int> right = 0;
  // Long enough for the threads to fall asleep, so that this also shows that they wake.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  oriel::detail::cpu::run_tasks(workers_of(pool).get(), 4, Index{1} << 30, [&](Index task) {
    for (++arrived; arrived < 4;) std::this_thread::yield();
    right += multiplies(pool, static_cast<float>(task)) ? 1 : 0;
  });
  CHECK(right == 4);
}

TEST_CASE("a pool runs each task of each job once", "[threads]") {
  const Cpu pool({.threads = 3});
  std::vector<int> runs(7);
  for (int job = 0; job < 6000; ++job) {
    oriel::detail::cpu::run_tasks(workers_of(pool).get(), 2 + job % 6, 1, [&](Index task) { ++runs[task]; });
  }
  CHECK(runs == std::vector{6000, 6000, 5000, 4000, 3000, 2000, 1000});
}

TEST_CASE("a pool's tasks all run if its threads sleep on", "[threads]") {
  const Cpu pool({.threads = 3});
  std::vector<int> runs(5);
  for (int job = 0; job < 10; ++job) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    oriel::detail::cpu::run_tasks(workers_of(pool).get(), 5, 1, [&](Index task) { ++runs[task]; });
  }
  CHECK(runs == std::vector(5, 10));
}

TEST_CASE("four threads share one device, and one kernel", "[threads]") {
  const Cpu pool({.threads = 4});
  const Tensor x = filled(pool, {512, 256}, 1);
  Tensor y = filled(pool, x.shape(), 0);
  const oriel::Softmax<Cpu, float> kernel(pool, x.info(), y.info());
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> callers(4);
    for (int i = 0; i < 4; ++i) {
      callers[i] = std::jthread([&, i] {
        for (int round = 0; round < 3; ++round) right += multiplies(pool, static_cast<float>(i)) ? 1 : 0;
        kernel.run(x, y, kernel.window().split(0, i, 4));
      });
    }
  }
  CHECK(right == 12);
  CHECK(is_all(y, 1.0F / 256));
}

TEST_CASE("a forked child uses its parent's pool on its own thread, and can destroy it", "[threads][fork]") {
  std::optional<Cpu> pool(Cpu({.threads = 4}));
  REQUIRE(multiplies(*pool));
  CHECK(holds_in_child([&] {
    const Index before = threads_of_process();
    const bool right = multiplies(*pool) && threads_of_process() == before;
    pool.reset();
    return right;
  }));
  CHECK(multiplies(*pool));
}

TEST_CASE("an idle pool sleeps", "[threads]") {
  const Cpu pool({.threads = 4});
  REQUIRE(multiplies(pool));
  // Processor time, which other load on the machine does not add to.
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 100);
}

TEST_CASE("views, fusions and configured kernels allocate nothing", "[memory]") {
  const Cpu device({.threads = GENERATE(1, 3)});
  const Shape shape = GENERATE(Shape{3, 5}, Shape{40, 2000}, Shape{2, 70'000});
  const Tensor x = filled(device, shape, 1);
  const Tensor row = filled(device, {shape[1]}, 1);
  const auto indices = oriel::upload(device, std::vector<std::int32_t>(shape[0], 1));
  const std::vector<oriel::View<Cpu, const float>> rows(shape[0], row);
  Tensor y(device, shape);
  Tensor sums(device, {shape[0], 1});
  Tensor square(device, {shape[0], shape[0]});
  const auto weights = oriel::pack(device, x.permute({1, 0}));

  const oriel::Evaluate<Cpu, float> evaluate(device, oriel::fuse(scaled, x, 1).info(), y.info());
  const oriel::Softmax<Cpu, float> softmax(device, x.info(), y.info());
  const oriel::Softmax<Cpu, float> strided(device, x.info(), y.info(), {.axis = 0});
  const oriel::Reduce<Cpu, float> reduce(device, x.info(), sums.info());
  const oriel::LocalResponseNorm<Cpu, float> response(device, x.info(), y.info());
  const oriel::Stack<Cpu, float> stack(device, rows, y.info());
  const oriel::Take<Cpu, float> take(device, x.info(), indices.info(), y.info());
  const oriel::Gemm<Cpu, float> gemm(device, x.info(), x.permute({1, 0}).info(), square.info());
  const oriel::Gemm<Cpu, float> packed(device, x.info(), weights.info(), square.info());

  const long before = test::heap_allocations();
  const auto same = x.unsqueeze(0).broadcast_to({2, shape[0], shape[1]}).select(0, 1).reshape({-1}).reshape(shape);
  evaluate.run(oriel::fuse(scaled, same.slice(0, 0, shape[0]), 2), oriel::wrap(y.native(), shape));
  softmax.run(x, y, softmax.window().split(0, 1, 2));
  strided.run(x, y);
  reduce.run(x, sums);
  response.run(x, y);
  stack.run(rows, y);
  take.run(x, indices, y);
  gemm.run(x, x.permute({1, 0}), square);
  packed.run(x, weights, square);
  const long after = test::heap_allocations();
  CHECK(after == before);
  CHECK((is_all(sums, static_cast<float>(shape[1])) && is_all(square, static_cast<float>(shape[1])) && is_all(y, 1)));
}

TEST_CASE("scratch memory does not grow with the operands, or with the number of kernels", "[memory]") {
  const Cpu pool({.threads = 4});
  constexpr auto huge = TensorInfo::of<float>({1 << 20, 1 << 20});
  const long before = test::heap_bytes();
  const oriel::Softmax<Cpu, float> softmax(pool, huge, huge, {.axis = 0});
  const oriel::LocalResponseNorm<Cpu, float> response(pool, huge, huge);
  const long without_gemm = test::heap_bytes() - before;
  std::array<std::optional<oriel::Gemm<Cpu, float>>, 20> gemms;
  for (auto& gemm : gemms) gemm.emplace(pool, huge, huge, huge);
  const long with_gemms = test::heap_bytes() - before;
  CHECK(without_gemm == 0);
  CHECK(with_gemms <= pool.threads() * (4 << 20));
}

TEST_CASE("a tensor too large for memory is an error, and the device stays usable", "[memory]") {
  const Cpu device;
  constexpr Index many = Index{1} << 28;
  CHECK_THROWS_WITH(oriel::empty<float>(device, {many, many}), "cpu: could not allocate 288230376151711744 bytes");
  const Tensor one = filled(device, {1, 1}, 1);
  CHECK_THROWS_WITH(oriel::download(device, one.broadcast_to({many, many})),
                    "download: could not allocate 288230376151711744 bytes on the host");
  CHECK_THROWS_WITH(oriel::empty<float>(device, {16 * many, 16 * many}), Catch::Matchers::EndsWith("overflows"));
  CHECK_THROWS_WITH(oriel::fuse(scaled, one.broadcast_to({16 * many, 1}), one.broadcast_to({1, 16 * many})),
                    "fuse: the size of shape [4294967296, 4294967296] overflows");
  CHECK(multiplies(device));
}

TEST_CASE("rows may lie 2^32 bytes, or 2^32 elements, apart", "[memory]") {
  const Index pitch = Index{1} << GENERATE(30, 32);
  const auto bytes = static_cast<std::size_t>(pitch) * sizeof(float) + 4096;
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(mapping != MAP_FAILED);
  const Cpu dev;
  const auto both = oriel::wrap(static_cast<float*>(mapping), {2, 4}, {pitch, 1});
  const auto x = both.slice(1, 0, 2);
  const auto y = both.slice(1, 2, 4).slice(0, 1, -3, -1);
  oriel::copy(dev, oriel::upload(dev, Floats{1, 2, 3, 4}, {2, 2}), x);
  CHECK(static_cast<float*>(mapping)[pitch + 1] == 4);

  const auto y_is = [&](const Floats& wanted) {
    return Catch::Matchers::Approx(wanted).epsilon(1e-5F).match(oriel::download(dev, y));
  };
  oriel::evaluate(dev, oriel::fuse(scaled, x, 2), y);
  CHECK(y_is({2, 4, 6, 8}));
  oriel::softmax(dev, x, y);
  CHECK(y_is({0.26894142F, 0.73105858F, 0.26894142F, 0.73105858F}));
  oriel::softmax(dev, x, y, {.axis = 0});
  CHECK(y_is({0.11920292F, 0.11920292F, 0.88079708F, 0.88079708F}));
  oriel::gemm(dev, x, x, y);
  CHECK(y_is({7, 10, 15, 22}));
  oriel::local_response_norm(dev, x, y, {.axis = 0, .size = 3, .alpha = 3, .beta = 1, .kappa = 0});
  CHECK(y_is({0.1F, 0.1F, 0.3F, 0.2F}));
  oriel::stack(dev, {x.select(1, 0), x.select(1, 1)}, y, 0);
  CHECK(y_is({1, 3, 2, 4}));
  oriel::take(dev, x, oriel::upload(dev, std::vector<std::int32_t>{1, 0}), y);
  CHECK(y_is({3, 4, 1, 2}));
  munmap(mapping, bytes);
}

TEST_CASE("tensors and kernels outlive their device, and kernels the tensors they were configured on", "[threads]") {
  std::optional<Cpu> pool(Cpu({.threads = 3}));
  const std::weak_ptr<void> threads = workers_of(*pool).owner();
  Tensor x = filled(*pool, {512, 256}, 1);
  std::optional<oriel::Softmax<Cpu, float>> kernel(std::in_place, *pool, Tensor(*pool, x.shape()).info(), x.info());
  pool.reset();
  kernel->run(x, x);
  CHECK(is_all(x, 1.0F / 256));
  CHECK_FALSE(threads.expired());
  kernel.reset();
  CHECK(threads.expired());
}

TEST_CASE("a move hands over a tensor's memory, and a kernel's work") {
  const Cpu device;
  Tensor first = filled(device, {2, 4}, 1);
  const auto view = first.view();
  Tensor second = filled(device, {3}, 0);
  second = std::move(first);
  CHECK(second.native() == view.native());
  CHECK(first.shape() == Shape{0});  // NOLINT(bugprone-use-after-move)

  using Softmax = oriel::Softmax<Cpu, float>;
  std::vector<Softmax> kernels;
  for (const Index axis : {1, 0, 1}) kernels.push_back({device, view.info(), view.info(), {.axis = axis}});
  kernels.erase(kernels.begin());
  const Softmax moved = std::move(kernels[0]);
  moved.run(view, view);
  CHECK(is_all(second, 0.5F));
  CHECK_THROWS_AS(kernels[0].run(view, view), oriel::Error);
}

TEST_CASE("a stack tells which slots are its own, and when it has been moved from") {
  const Cpu device;
  const Tensor one = filled(device, {1}, 1);
  Tensor both = filled(device, {2, 1}, 0);
  using Stack = oriel::Stack<Cpu, float>;
  CHECK_FALSE(Stack(device, one.info(), both.info(), {.axis = 0, .index = 1, .count = 2}).is_parallelisable());
  Stack whole(device, {one.info(), one.info()}, both.info());
  CHECK(whole.is_parallelisable());
  CHECK_THROWS_WITH(whole.set_index(1), "stack: index 1 is for one input, but it was configured for 2");
  const Stack moved = std::move(whole);
  CHECK_THROWS_WITH(whole.run({one, one}, both), "stack: it has been moved from");  // NOLINT(bugprone-use-after-move)
}

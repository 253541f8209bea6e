// The GPU devices' controls, as kernels meet them through the public interface.
#include <malloc.h>

#include <array>
#include <string>

#include "gpu/runtime_support.hpp"
#include "oriel/gles.hpp"
#include "oriel/opencl.hpp"
#include "oriel/oriel.hpp"
#include "support/catch.hpp"

using Catch::Matchers::ContainsSubstring;
using oriel::Gles;
using oriel::Index;
using oriel::OpenCL;
using runtime_test::TemporaryFolder;
using Floats = std::vector<float>;

namespace {

/// Whether `out += beta * c` is right on `count` elements, and changes `out` only once.
template <class Backend>
bool adds(const Backend& device, Index count, float beta) {
  const auto size = static_cast<std::size_t>(count);
  const auto c = oriel::upload(device, Floats(size, 2.0f), {count});
  auto out = oriel::upload(device, Floats(size, 1.0f), {count});
  oriel::gemm_add(device, c, out, beta);
  return oriel::download(device, out) == Floats(size, 1.0f + 2.0f * beta);
}

/// The bytes that the process, its drivers included, has from `malloc`.
std::size_t heap_bytes() {
  const auto usage = mallinfo2();
  return usage.uordblks + usage.hblkhd;
}

bool is_alive(const Gles& device, GLuint buffer) {
  bool alive = false;
  oriel::detail::gles::context_of(device).run([&] { alive = glIsBuffer(buffer) == GL_TRUE; });
  return alive;
}

}  // namespace

TEMPLATE_TEST_CASE("A hundred shapes and scales build a few programs, and the next device none", "[runtime]", OpenCL,
                   Gles) {
  const TemporaryFolder folder;
  const TestType first({.cache_folder = folder / "programs"});
  for (Index i = 1; i <= 100; ++i) CHECK(adds(first, 37 * i, static_cast<float>(i)));
  CHECK(first.program_cache().builds() <= 4);

  const TestType second({.cache_folder = folder / "programs"});
  CHECK(adds(second, 37, 0.5f));
  CHECK(second.program_cache().builds() == 0);
  CHECK(second.program_cache().disk_hits() > 0);
}

TEMPLATE_TEST_CASE("A kernel takes wrapped buffers of its own context only", "[runtime]", OpenCL, Gles) {
  const TestType device;
  auto owner = oriel::upload(device, Floats{1, 2, 3, 4, 5, 6, 7}, {7});
  const auto pitched = oriel::wrap<float>(device, owner.native(), {2, 2}, {3, 1}, 1);
  const auto c = oriel::upload(device, Floats{10, 20}, {2});
  oriel::gemm_add(device, c, pitched, 1.0f);
  CHECK_THROWS_WITH(oriel::gemm_add(TestType(), c, pitched, 1.0f), ContainsSubstring("another device's context"));
  CHECK(oriel::download(device, owner) == Floats{1, 12, 23, 4, 15, 26, 7});
}

TEST_CASE("Tuning a kernel leaves the user's data alone, and its file serves the next device", "[runtime]") {
  const TemporaryFolder folder;
  const Gles device;
  device.tuner().set_mode(oriel::TuningMode::Rapid);
  CHECK(adds(device, 5000, 3.0f));
  CHECK(device.tuner().size() == 1);
  device.tuner().save(folder / "tuning.txt");

  const Gles later;
  later.tuner().load(folder / "tuning.txt");
  CHECK(adds(later, 5000, 3.0f));
  CHECK(later.tuner().size() == 1);
  CHECK(later.program_cache().builds() == 1);
}

TEST_CASE("Tuning is stored under a kernel's config_id, which a hint does not change", "[runtime]") {
  const TemporaryFolder folder;
  const Gles device({.limits = {.group_size = 32}});
  device.tuner().set_mode(oriel::TuningMode::Rapid);
  constexpr auto rows = oriel::TensorInfo::of<float>({5, 3000});
  constexpr std::array planes{rows, rows};
  const oriel::Stack<Gles, float> stack(device, planes, oriel::TensorInfo::of<float>({5, 3000, 2}), -1);
  const oriel::Softmax<Gles, float> softmax(device, rows, rows);
  CHECK(softmax.config_id() == "softmax/two_pass/float,float/5x3000");
  device.tuner().save(folder / "tuning.txt");
  const std::string text = runtime_test::contents(folder / "tuning.txt");
  CHECK_THAT(text, ContainsSubstring(stack.config_id() + '\n') && ContainsSubstring(softmax.config_id() + '\n'));

  constexpr auto short_rows = oriel::TensorInfo::of<float>({5, 100});
  oriel::Softmax<Gles, float> hinted(Gles(), short_rows, short_rows);
  hinted.set_work_group_size(1);
  CHECK(hinted.variant() == "two_pass");
  CHECK(hinted.config_id() == "softmax/registers/float,float/5x100");
}

TEST_CASE("A result that is stored under the table's variant serves a device that needs another", "[runtime]") {
  const TemporaryFolder folder;
  const Gles device({.limits = {.group_size = 32}});
  runtime_test::overwrite(
      folder / "tuning.txt",
      oriel::detail::gpu::format_tuning_file({device.name(), {{"softmax/registers/float,float/5x3000", {32, 8}}}}));
  device.tuner().load(folder / "tuning.txt");
  constexpr auto rows = oriel::TensorInfo::of<float>({5, 3000});
  CHECK_THAT((oriel::Softmax<Gles, float>(device, rows, rows).source()), ContainsSubstring("#define PACKETS 8"));
  CHECK(device.tuner().size() == 1);
}

TEMPLATE_TEST_CASE("Ten thousand tensors and kernels leave nothing behind", "[runtime]", OpenCL, Gles) {
  const TestType device;
  decltype(oriel::empty<float>(device, {1}).native()) last{};
  const auto cycles = [&](Index count) {
    for (Index i = 1; i <= count; ++i) {
      auto x = oriel::upload(device, Floats(static_cast<std::size_t>(1 + i % 100), 1.0f));
      oriel::GemmAdd<TestType, float>(device, x.info(), x.info(), 2.0f).run(x, x);
      last = x.native();
      if (i % 100 == 0) device.finish();
    }
    device.finish();
    return heap_bytes();
  };
  // The first cycles build the program and fill the drivers' own pools.
  const std::size_t before = cycles(1000);
  const std::size_t after = cycles(10'000);
  constexpr std::size_t smallest_block = 32;
  CHECK(after < before + 10'000 * smallest_block / 2);
  CHECK(device.program_cache().size() == 1);
  CHECK(device.driver().use_count() == 1);
  if constexpr (std::same_as<TestType, Gles>) CHECK_FALSE(is_alive(device, last));
}

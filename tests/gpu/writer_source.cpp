// What the writer and the plans hand to a driver, seen through one that only keeps a record.
#include <cstdlib>
#include <limits>
#include <set>
#include <string>

#include "gpu/recorder.hpp"
#include "gpu/runtime_support.hpp"
#include "gpu/variants.hpp"
#include "oriel/gles/unroll.hpp"
#include "support/catch.hpp"

using namespace runtime_test;
using Catch::Matchers::ContainsSubstring;
using gpu_test::Recorder;

namespace {

/// The GLES devices that the writer treats differently: the least that ES 3.1 allows, a CPU, and a GPU with sub-groups.
std::vector<oriel::GpuDescription> glsl_devices() {
  using oriel::GpuVendor;
  constexpr oriel::GpuLimits least = oriel::GpuLimits::gles31_minimum();
  const oriel::GpuLimits roomy{.group_size = 1024, .shared_bytes = 49152, .buffers = 16, .argument_words = 512};
  return {{"Mali", true, {GpuVendor::Arm}, least, {.glsl_version = 310}},
          {"llvmpipe", false, {GpuVendor::Software}, least, {.glsl_version = 320}},
          {"NVIDIA",
           true,
           {GpuVendor::Nvidia},
           roomy,
           {.subgroup_size = 32, .glsl_version = 320, .compute_units = 132, .narrow_storage = true}}};
}

template <class... Tables>
std::set<std::string> names_in(const Tables&... tables) {
  std::set<std::string> names;
  const auto add = [&](const auto& table) {
    for (const auto& variant : table.variants()) names.emplace(variant.name);
  };
  (add(tables), ...);
  return names;
}

}  // namespace

TEST_CASE("Constants are written exactly", "[writer]") {
  CHECK(gpu::literal(0.25F) == "0.25f");
  CHECK(gpu::literal(3) == "3.0f");
  CHECK(gpu::literal(-0.1F) == "(-0.100000001f)");
  CHECK(gpu::literal(1e-10F) == "1.00000001e-10f");
  CHECK(gpu::literal(-0.0F) == "from_bits(0x80000000u)");
  CHECK(gpu::literal(std::numeric_limits<float>::infinity()) == "from_bits(0x7f800000u)");
  CHECK(gpu::literal(std::numeric_limits<float>::denorm_min()) == "from_bits(0x1u)");
}

TEST_CASE("A formula becomes one line for each distinct operation", "[writer]") {
  const auto function = gpu::Function::of<2>(
      [](const auto* in) { return oriel::math::select(in[0] < 2, in[0] * in[1], -(in[0] * in[1])); });
  const std::string text = gpu::definition_of("f", function, "x, y").text;
  CHECK(text ==
        "float f(float x, float y) {\nPRECISE float v0 = rounded(x * y);\nPRECISE float v1 = -v0;\n"
        "bool v2 = x < 2.0f;\nPRECISE float v3 = v2 ? v0 : v1;\nreturn v3;\n}");

  const auto hash = [](auto lambda) { return gpu::Function::of<2>(lambda).hash(); };
  const auto difference = hash([](const auto* in) { return in[0] - in[1]; });
  CHECK(difference == hash([](const auto* in) { return in[0] - in[1]; }));
  CHECK(difference != hash([](const auto* in) { return in[1] - in[0]; }));
  CHECK(hash([](const auto* in) { return in[0] + 0.0F; }) != hash([](const auto* in) { return in[0] + -0.0F; }));
}

TEST_CASE("A loop with constant bounds is written out for GLES, and any other is kept", "[writer]") {
  using oriel::detail::gles::unrolled;
  CHECK(unrolled("\n#define N 3\nUNROLL for (int i = 1; i < N; ++i) if (a) { b; } else c[i];d;") ==
        "\n#define N 3\n{{ const int i = 1; if (a) { b; } else c[i]; }\n"
        "{ const int i = 2; if (a) { b; } else c[i]; }\n}d;");
  CHECK(unrolled("UNROLL for (int i = 0; i < n; ++i) UNROLL for (int j = 0; j < 1; ++j) { a; }") ==
        "UNROLL for (int i = 0; i < n; ++i) {{ const int j = 0; { a; } }\n}");
  const std::string doubling = "UNROLL for (int i = 1; i < 4; i *= 2) a; for (int i = 0; i < 2; ++i) b;";
  CHECK(unrolled(doubling) == doubling);
}

TEST_CASE("Defaults are found by target and language", "[writer]") {
  const auto streaming_group = [](oriel::GpuVendor vendor, gpu::Language language) {
    return gpu::defaults_for({vendor, "any", "any"}, language).streaming.group_size;
  };
  CHECK(streaming_group(oriel::GpuVendor::Arm, gpu::Language::GlslEs) == 64);
  CHECK(streaming_group(oriel::GpuVendor::Unknown, gpu::Language::GlslEs) == gpu::Defaults().streaming.group_size);
}

TEST_CASE("A product's tile and pieces follow its waves and its alignment", "[writer]") {
  // Each is the fastest choice on an H200.
  const auto [rows, depth, columns, tile_rows, tile_columns, launches] = GENERATE(
      std::array{4096, 4096, 4096, 128, 128, 1}, std::array{1024, 768, 3072, 64, 128, 1},
      std::array{512, 512, 512, 32, 32, 1}, std::array{131, 767, 357, 32, 32, 2}, std::array{537, 158, 709, 64, 64, 1},
      std::array{8000000, 3, 3, 256, 4, 1}, std::array{1000000, 16, 16, 128, 16, 1},
      std::array{400000, 144, 24, 128, 32, 1}, std::array{16, 4096, 14336, 16, 64, 1});
  const Recorder device(gpu::Language::GlslEs, glsl_devices().back());
  auto out = oriel::empty<float>(device, {rows, columns});
  oriel::gemm(device, oriel::empty<float>(device, {rows, depth}), oriel::empty<float>(device, {depth, columns}), out);
  CHECK(device.record().launches == launches);
  CHECK_THAT(device.record().sources.front(),
             ContainsSubstring("TILE_ROWS " + std::to_string(tile_rows) + '\n') &&
                 ContainsSubstring("TILE_COLUMNS " + std::to_string(tile_columns) + '\n'));
}

TEST_CASE("Every variant is valid GLSL ES 3.10, in full precision", "[writer]") {
  const TemporaryFolder folder;
  std::set<std::string> reached{"tensor_cores"};  // Only OpenCL has that one.
  std::set<std::string> sources;
  for (const oriel::GpuDescription& description : glsl_devices()) {
    const Recorder device(gpu::Language::GlslEs, description);
    reached.merge(gpu_test::VariantTour(device).run());
    sources.insert(device.record().sources.begin(), device.record().sources.end());
  }
  CHECK(reached == names_in(gpu::map_table, gpu::copy_table, gpu::gather_table, gpu::row_table, gpu::gemm_table,
                            gpu::stencil_table));

  int number = 0;
  for (std::string source : sources) {
    // The validator knows NVIDIA's 8- and 16-bit types by another extension's name.
    constexpr std::string_view narrow = "GL_NV_gpu_shader5";
    if (const auto at = source.find(narrow); at != std::string::npos)
      source.replace(at, narrow.size(), "GL_EXT_shader_explicit_arithmetic_types");
    CHECK_THAT(source, Catch::Matchers::StartsWith("#version 310 es\n") &&
                           ContainsSubstring("precision highp float;") && !ContainsSubstring("mediump") &&
                           !ContainsSubstring("lowp"));
    overwrite(folder / (std::to_string(number++) + ".comp"), source);
    overwrite(folder / (std::to_string(number++) + ".comp"), oriel::detail::gles::unrolled(source));
  }
  const int status = std::system(("cd '" + folder / "" + "' && glslangValidator *.comp >log 2>&1").c_str());
  INFO(contents(folder / "log"));
  CHECK(status == 0);
}

TEST_CASE("GLSL stores part of a word with atomics only where it has no narrow types", "[writer]") {
  oriel::GpuDescription description = glsl_devices().back();
  description.features.narrow_storage = GENERATE(false, true);
  const Recorder device(gpu::Language::GlslEs, description);
  constexpr auto info = oriel::TensorInfo::of<oriel::half>({1024, 1025});
  const std::string source = oriel::Softmax<Recorder, oriel::half>(device, info, info).source();
  const bool is_narrow = description.features.narrow_storage;
  CHECK(gpu::refers_to(source, "atomicAnd") == !is_narrow);
  CHECK(gpu::refers_to(source, "GL_NV_gpu_shader5") == is_narrow);
}

TEST_CASE("GLSL moves whole packets where the limit on storage blocks has room for them", "[writer]") {
  const Recorder device(gpu::Language::GlslEs, glsl_devices().front());
  const auto source_for = [&](Index length) {
    const auto info = oriel::TensorInfo::of<float>({length});
    return oriel::PixelMul<Recorder, float>(device, info, info, info, 1.0F).source();
  };
  CHECK(gpu::refers_to(source_for(1 << 20), "quads2"));
  // The general program would need two blocks for each of its three buffers.
  CHECK_FALSE(gpu::refers_to(source_for(100), "quads2"));
}

TEST_CASE("A tuning file may give an odd row many packets of one element", "[writer]") {
  const Recorder device(gpu::Language::OpenClC, glsl_devices().back());
  constexpr auto info = oriel::TensorInfo::of<float>({1024, 4099});
  const auto softmax = [&] { return oriel::Softmax<Recorder, float>(device, info, info); };
  CHECK_THAT(softmax().source(), ContainsSubstring("reqd_work_group_size(256,"));

  const TemporaryFolder folder;
  overwrite(folder / "tuning", gpu::format_tuning_file({device.name(), {{softmax().config_id(), {512, 16, 0}}}}));
  device.tuner().load(folder / "tuning");
  CHECK_THAT(softmax().source(), ContainsSubstring("reqd_work_group_size(512,") && ContainsSubstring("PACKETS 9\n"));
}

TEST_CASE("Groups loop only over small pages", "[writer]") {
  oriel::GpuDescription description = glsl_devices().back();
  description.features.large_pages = GENERATE(false, true);
  const Recorder device(gpu::Language::GlslEs, description);
  constexpr auto info = oriel::TensorInfo::of<float>({8192, 8192});
  const std::string source = oriel::Softmax<Recorder, float>(device, info, info).source();
  CHECK(gpu::refers_to(source, "group_span") == !description.features.large_pages);
}

TEST_CASE("A fusion is one launch, with no buffer of its own", "[writer]") {
  const auto language = GENERATE(gpu::Language::OpenClC, gpu::Language::GlslEs);
  const Recorder device(language, glsl_devices().back());
  const auto x = oriel::empty<oriel::half>(device, {300, 1000});
  const auto mask = oriel::empty<float>(device, {1000});
  auto y = oriel::empty<float>(device, {300, 1000});
  const auto logits = oriel::fuse([](auto a, auto b, auto s) { return a * s + b; }, x, mask, 0.125F);
  const auto nested = oriel::fuse([](auto a, auto b) { return oriel::act::Gelu{}(a)*b; }, logits, x);

  oriel::evaluate(device, nested, y);
  CHECK(device.record().launches == 1);
  oriel::softmax(device, nested, y);
  CHECK(device.record().launches == 2);
  CHECK(device.record().buffers == 3);
  CHECK(device.record().transfers == 0);
}

TEST_CASE("A hundred shapes and scales of a softmax share a few programs", "[writer]") {
  const Recorder device(gpu::Language::GlslEs, glsl_devices()[GENERATE(0, 1, 2)]);
  for (Index i = 1; i <= 100; ++i) {
    auto x = oriel::empty<float>(device, {1 + i % 7, 37 * i});
    oriel::softmax(device, x, x, {.beta = static_cast<float>(i)});
  }
  CHECK(device.program_cache().builds() <= 3);
}

TEST_CASE("A configured kernel keeps its program when the cache is cleared", "[writer]") {
  const Recorder device(gpu::Language::OpenClC, glsl_devices().front());
  auto x = oriel::empty<float>(device, {5, 7});
  const oriel::Softmax<Recorder, float> kernel(device, x.info(), x.info());
  device.program_cache().clear();
  kernel.run(x, x);
  CHECK(device.record().launches == 1);
  CHECK(device.program_cache().builds() == 1);
}

TEST_CASE("A plain function builds only the program that it runs, and a kernel builds ahead", "[writer]") {
  const Recorder device(gpu::Language::OpenClC, glsl_devices().back());
  auto whole = oriel::empty<float>(device, {1024, 1028});
  // Its address is not aligned, which a kernel cannot know when it is configured.
  const auto x = whole.slice(1, 1, 1025);
  oriel::activation(device, x, x, oriel::act::Relu{});
  CHECK(device.program_cache().builds() == 1);
  oriel::softmax(device, x, x);
  CHECK(device.program_cache().builds() == 2);

  const oriel::Activation<Recorder, float, oriel::act::Tanh> kernel(device, x.info(), x.info());
  CHECK(device.program_cache().builds() == 3);
  CHECK(device.record().launches == 2);
}

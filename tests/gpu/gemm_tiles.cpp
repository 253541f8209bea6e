// A tuning file may give a Gemm any device's tile, so each must be right on this one.
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "gpu/runtime_support.hpp"
#include "gpu/writer_support.hpp"
#include "support/catch.hpp"

using Catch::Matchers::ContainsSubstring;
using oriel::Gles;
using oriel::Index;
using oriel::OpenCL;
namespace gpu = oriel::detail::gpu;

namespace {

/// Those that the tuner offers for such factors, and that fit the device.
std::vector<gpu::GemmTile> tiles_for(const gpu::Driver& driver, bool tensor_cores) {
  std::vector<gpu::GemmTile> tiles;
  std::set<gpu::Parameters> seen;
  for (const auto& row : gpu::gemm_default_table) {
    for (const gpu::GemmTile& tile : row.defaults.tiles) {
      const bool suits = (tile.method == gpu::GemmMethod::tensor_cores) == tensor_cores &&
                         tile.team_size() <= driver.limits().group_size &&
                         tile.shared_bytes() <= driver.limits().shared_bytes;
      if (suits && seen.insert(tile.parameters(1)).second) tiles.push_back(tile);
    }
  }
  return tiles;
}

/// Small integers, whose products and sums are exact in any order.
std::vector<float> integers(Index count) {
  std::vector<float> values = writer_test::random_floats(count);
  for (float& value : values) value = std::round(value);
  return values;
}

/// Bit 0 of `transposes` is for A, and bit 1 for B. Every side ends inside a tile.
template <class T, class B>
void check_tile(const B& device, const gpu::GemmTile& tile, unsigned transposes) {
  CAPTURE(tile.parameters(1), transposes, sizeof(T));
  const Index rows = tile.rows <= gpu::GemmFacts::few_rows ? 12 : tile.rows + 20;
  const Index columns = 268;
  const Index depth = 532;
  const std::vector<float> a = integers(rows * depth);
  const std::vector<float> b = integers(depth * columns);
  const auto a_memory = oriel::upload(device, writer_test::converted<T>(a), {rows * depth});
  const auto b_memory = oriel::upload(device, writer_test::converted<T>(b), {depth * columns});
  const auto matrix = [](const auto& memory, Index height, Index width, bool transposed) {
    return transposed ? memory.reshape({width, height}).permute({1, 0}) : memory.reshape({height, width});
  };
  const auto a_view = matrix(a_memory, rows, depth, (transposes & 1U) != 0);
  const auto b_view = matrix(b_memory, depth, columns, (transposes & 2U) != 0);
  auto out = oriel::empty<float>(device, {rows, columns});

  const oriel::Strides a_strides = a_view.info().strides();
  const oriel::Strides b_strides = b_view.info().strides();
  std::vector<float> expected;
  for (Index at = 0; at < rows * columns; ++at) {
    double sum = 0;
    for (Index k = 0; k < depth; ++k) {
      sum += double{a[at / columns * a_strides[0] + k * a_strides[1]]} *
             double{b[k * b_strides[0] + at % columns * b_strides[1]]};
    }
    expected.push_back(static_cast<float>(sum));
  }

  const auto configure = [&] { return oriel::Gemm<B, float>(device, a_view.info(), b_view.info(), out.info()); };
  const runtime_test::TemporaryFolder folder;
  runtime_test::overwrite(folder / "tuning.txt",
                          gpu::format_tuning_file({device.name(), {{configure().config_id(), tile.parameters(1)}}}));
  device.tuner().load(folder / "tuning.txt");
  const auto kernel = configure();
  REQUIRE_THAT(kernel.source(), ContainsSubstring("TILE_ROWS " + std::to_string(tile.rows) + '\n') &&
                                    ContainsSubstring("TILE_COLUMNS " + std::to_string(tile.columns) + '\n') &&
                                    ContainsSubstring("TILE_DEPTH " + std::to_string(tile.depth) + '\n'));
  kernel.run(a_view, b_view, out);
  CHECK(oriel::download(device, out) == expected);
}

}  // namespace

TEMPLATE_TEST_CASE("Every tile of a Gemm gives the exact product of small integers", "[writer][tiles]", OpenCL, Gles) {
  const TestType device;
  const gpu::Driver& driver = *device.driver();
  // A driver on the CPU takes seconds to build each program, so there only some tiles run.
  const std::size_t period = driver.is_gpu() ? 1 : 7;
  const std::vector<gpu::GemmTile> tiles = tiles_for(driver, false);
  for (std::size_t i = 0; i < tiles.size(); i += period) check_tile<float>(device, tiles[i], i % 4);
  if (!gpu::has_tensor_cores(driver)) return;
  for (const gpu::GemmTile& tile : tiles_for(driver, true)) {
    for (const unsigned transposes : {1U, 2U}) check_tile<oriel::half>(device, tile, transposes);
  }
}

// The tiles that a Gemm chooses from, as data: looked up by device, then architecture, then vendor.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "oriel/gpu/patterns/defaults.hpp"
#include "oriel/gpu/patterns/gemm/tile.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

// clang-format off
//  method                     rows columns depth  rows_each columns_each slices stages speed turn_latency residents

/// Unmeasured, and inside ES 3.1's least limits.
inline constexpr auto portable_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         16,  16,  16,  4,  4,   4, 0,  16},
    {GemmMethod::direct,          1,  64,  32,  1,  4,   8, 0,   4},
    {GemmMethod::direct,          4,   4,   4,  4,  4,   1, 0,   4},
    {GemmMethod::direct,          4,  64,  32,  4,  4,   8, 0,  10},
    {GemmMethod::staged,         32,  32,  16,  4,  4,   1, 2,  30},
    {GemmMethod::staged,         64,  64,   8,  8,  4,   1, 2,  40},
});

/// Unmeasured. Arm advises groups of up to 64, and no copies into shared memory, which is only cached global memory.
inline constexpr auto mali_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         16,  16,  16,  4,  4,   4, 0,  16},
    {GemmMethod::direct,          1,  64,  16,  1,  4,   4, 0,   4},
    {GemmMethod::direct,          4,   4,   4,  4,  4,   1, 0,   4},
    {GemmMethod::direct,          4,  64,  16,  4,  4,   4, 0,  10},
    {GemmMethod::direct,         32,  32,   4,  4,  4,   1, 0,  20},
});

/// Few and small programs, because building one takes longer than most runs.
inline constexpr auto software_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,          8,  16,   8,  4,  4,   2, 0,   2},
    {GemmMethod::direct,          1,  32,  16,  1,  4,   4, 0,   1},
    {GemmMethod::staged,         32,  64,   8,  4,  8,   1, 2,   4},
});

/// Measured on Hopper. The staged tiles' last three numbers are fitted to their times on products of models' sizes.
inline constexpr auto nvidia_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         16,  16,  32,  4,  4,   8, 0,  24},
    {GemmMethod::direct,          1,  32, 256,  1,  4,  32, 0,   4},
    {GemmMethod::direct,          4,   4,   4,  4,  4,   1, 0,   8},
    {GemmMethod::direct,          4,  16, 256,  4,  4,  64, 0,  14},
    {GemmMethod::staged,         32,  32,  32,  4,  4,   4, 2,  61,  900, 3},
    {GemmMethod::staged,         64,  64,  16,  8,  8,   2, 2,  85, 1100, 3},
    {GemmMethod::staged,         64,  64,  32, 16,  8,   4, 2,  83, 1000, 2},
    {GemmMethod::staged,        128,  64,  16,  8,  8,   1, 2,  92, 1400, 3},
    {GemmMethod::staged,        128, 128,  16, 16,  8,   1, 2, 128, 4500, 2},
    {GemmMethod::tensor_cores,   32,  64,  64, 16, 32,   1, 4, 200},
    {GemmMethod::tensor_cores,   64,  64,  64, 32, 32,   1, 3, 400},
    {GemmMethod::tensor_cores,  128, 128,  32, 64, 64,   1, 3, 700},
});

/// The same through GLES, whose compiler needs more registers for each load in flight.
inline constexpr auto nvidia_glsl_tiles = std::to_array<GemmTile>({
    nvidia_tiles[0], nvidia_tiles[1], nvidia_tiles[2], nvidia_tiles[3],
    {GemmMethod::staged,         32,  32,  32,  4,  4,   4, 2,  56,  600, 2},
    {GemmMethod::staged,         64,  64,  16,  8,  8,   2, 2,  77, 1000, 2},
    {GemmMethod::staged,         64,  64,  32,  8,  8,   4, 2,  66,  500, 1},
    {GemmMethod::staged,         64, 128,   8,  8,  8,   1, 2,  79,  900, 3},
    {GemmMethod::staged,        128, 128,   8, 16,  8,   1, 2,  83, 1000, 2},
    {GemmMethod::staged,        128, 128,  16,  8,  8,   1, 2,  78,  500, 1},
});

/// Where packets are not aligned, loads take much longer, and large teams that share them out win.
inline constexpr auto nvidia_unaligned_tiles = std::to_array<GemmTile>({
    {GemmMethod::staged,         32,  32,  32,  4,  4,   4, 2,  39, 1080, 3},
    {GemmMethod::staged,         64,  64,  32,  8,  8,   4, 2,  82, 1780, 1},
    {GemmMethod::staged,        128,  64,  16,  8,  8,   1, 2, 128, 3060, 3},
});

inline constexpr auto nvidia_glsl_unaligned_tiles = std::to_array<GemmTile>({
    {GemmMethod::staged,         32,  32,  32,  4,  4,   4, 2,  36, 2400, 2},
    {GemmMethod::staged,         64,  64,  32,  8,  8,   4, 2,  71, 3770, 1},
    {GemmMethod::staged,         64, 128,   8,  8,  8,   1, 2,  81, 3700, 3},
    {GemmMethod::staged,        128, 128,  16,  8,  8,   1, 2,  87, 5400, 1},
});
// clang-format on

struct GemmDefaults {
  std::span<const GemmTile> tiles = portable_tiles;  ///< The first also serves all small products.
  Index compute_units = 16;                          ///< Where the API does not tell.
  Index launch_latency = 8000;                       ///< The cycles that a second launch adds.
  std::span<const GemmTile> unaligned_tiles{};       ///< Preferred where factors are read unaligned.
};

inline constexpr auto gemm_default_table = std::to_array<DefaultsFor<GemmDefaults>>({
    {GpuVendor::Nvidia, "hopper", "", Language::OpenClC, {nvidia_tiles, 132, 6000, nvidia_unaligned_tiles}},
    {GpuVendor::Nvidia, "hopper", "", Language::GlslEs, {nvidia_glsl_tiles, 132, 12000, nvidia_glsl_unaligned_tiles}},
    {GpuVendor::Nvidia, "", "", Language::OpenClC, {nvidia_tiles, 64, 6000, nvidia_unaligned_tiles}},
    {GpuVendor::Nvidia, "", "", Language::GlslEs, {nvidia_glsl_tiles, 64, 12000, nvidia_glsl_unaligned_tiles}},
    {GpuVendor::Arm, "", "", {}, {mali_tiles, 8}},
    {GpuVendor::Software, "", "", {}, {software_tiles, 2}},
});

/// It fits any limits and any work-group.
inline constexpr GemmTile smallest_tile{GemmMethod::direct, 4, 4, 4, 4, 4, 1, 0, 1};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

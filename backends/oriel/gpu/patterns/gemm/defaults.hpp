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
//  method                     rows columns depth  rows_each columns_each slices stages speed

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

/// Measured on Hopper.
inline constexpr auto nvidia_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         16,  16,  32,  4,  4,   8, 0,  24},
    {GemmMethod::direct,          1,  32, 256,  1,  4,  32, 0,   4},
    {GemmMethod::direct,          4,   4,   4,  4,  4,   1, 0,   8},
    {GemmMethod::direct,          4,  16, 256,  4,  4,  64, 0,  14},
    {GemmMethod::staged,         32,  32,  32,  4,  4,   4, 2,  40},
    {GemmMethod::staged,         64,  64,  32,  8,  8,   4, 2,  75},
    {GemmMethod::staged,         64,  64,  32, 16,  8,   4, 2,  85},
    {GemmMethod::staged,        128, 128,  16, 16,  8,   1, 2,  95},
    {GemmMethod::tensor_cores,   32,  64,  64, 16, 32,   1, 4, 200},
    {GemmMethod::tensor_cores,   64,  64,  64, 32, 32,   1, 3, 400},
    {GemmMethod::tensor_cores,  128, 128,  32, 64, 64,   1, 3, 700},
});

/// The same through GLES, whose compiler needs more registers for each load in flight.
inline constexpr auto nvidia_glsl_tiles = std::to_array<GemmTile>({
    nvidia_tiles[0], nvidia_tiles[1], nvidia_tiles[2], nvidia_tiles[3], nvidia_tiles[4],
    {GemmMethod::staged,         64,  64,  16,  8,  8,   2, 2,  70},
    {GemmMethod::staged,        128, 128,   8, 16,  8,   1, 2,  90},
});
// clang-format on

struct GemmDefaults {
  std::span<const GemmTile> tiles = portable_tiles;  ///< The first also serves all small products.
  Index compute_units = 16;                          ///< Where the API does not tell.
  Index busy_invocations = 1;                        ///< A compute unit needs this many to reach a staged tile's speed.
};

inline constexpr auto gemm_default_table = std::to_array<DefaultsFor<GemmDefaults>>({
    {GpuVendor::Nvidia, "hopper", "", Language::OpenClC, {nvidia_tiles, 132, 256}},
    {GpuVendor::Nvidia, "hopper", "", Language::GlslEs, {nvidia_glsl_tiles, 132, 256}},
    {GpuVendor::Nvidia, "", "", Language::OpenClC, {nvidia_tiles, 64, 256}},
    {GpuVendor::Nvidia, "", "", Language::GlslEs, {nvidia_glsl_tiles, 64, 256}},
    {GpuVendor::Arm, "", "", {}, {mali_tiles, 8}},
    {GpuVendor::Software, "", "", {}, {software_tiles, 2}},
});

/// It fits any limits and any work-group.
inline constexpr GemmTile smallest_tile{GemmMethod::direct, 4, 4, 4, 4, 4, 1, 0, 1};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

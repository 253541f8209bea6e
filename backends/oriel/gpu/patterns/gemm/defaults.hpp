// The tiles that a Gemm chooses from, as data: looked up by device, then architecture, then vendor.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "oriel/gpu/patterns/defaults.hpp"
#include "oriel/gpu/patterns/gemm/nvidia_tiles.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

// clang-format off
//  method                     rows columns depth  rows_each columns_each slices stages speed

/// Unmeasured, and inside ES 3.1's least limits.
inline constexpr auto portable_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         16,  16,  16,  4,  4,   4, 0,  16},
    {GemmMethod::direct,          1,  64,  32,  1,  4,   8, 0,   4},
    {GemmMethod::direct,          4,   4,   4,  4,  4,   1, 0,   4},
    {GemmMethod::direct,          4,  64,  32,  4,  4,   8, 0,  10},
    {GemmMethod::direct,        256,   4,   4,  4,  4,   1, 0,   8},
    {GemmMethod::direct,         64,  16,   4,  4,  4,   1, 0,  18},
    {GemmMethod::staged,         32,  32,  16,  4,  4,   1, 2,  30},
    {GemmMethod::staged,         64,  64,   8,  8,  4,   1, 2,  40},
});

/// Unmeasured. Arm advises groups of up to 64, and no copies into shared memory, which is only cached global memory.
inline constexpr auto mali_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         16,  16,  16,  4,  4,   4, 0,  16},
    {GemmMethod::direct,          1,  64,  16,  1,  4,   4, 0,   4},
    {GemmMethod::direct,          4,   4,   4,  4,  4,   1, 0,   4},
    {GemmMethod::direct,          4,  64,  16,  4,  4,   4, 0,  10},
    {GemmMethod::direct,        256,   4,   4,  4,  4,   1, 0,   8},
    {GemmMethod::direct,         64,  16,   4,  4,  4,   1, 0,  16},
    {GemmMethod::direct,         32,  32,   4,  4,  4,   1, 0,  20},
});

/// Few and small programs, because building one takes longer than most runs.
inline constexpr auto software_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,          8,  16,   8,  4,  4,   2, 0,   2},
    {GemmMethod::direct,          1,  32,  16,  1,  4,   4, 0,   1},
    {GemmMethod::direct,         64,   8,   4,  4,  4,   1, 0,   1},
    {GemmMethod::staged,         32,  64,   8,  4,  8,   1, 2,   4},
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

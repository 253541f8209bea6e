// The tiles of a Gemm on NVIDIA's GPUs. The last four numbers of each are fitted to its times on Hopper, so that the
// estimate picks the fastest tile for products of models' and cameras' sizes. The first also serves all small products.
#pragma once

#include <array>

#include "oriel/gpu/patterns/gemm/tile.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

// clang-format off
//  method  rows columns depth  rows_each columns_each slices stages  speed turn_latency residents overhead

inline constexpr auto nvidia_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,        16,  16,  32,  4,  4,  8, 0,  28,  540,  0,  30},
    {GemmMethod::direct,         1,  16, 512,  1,  8, 64, 0,   8, 1300,  1,   4},
    {GemmMethod::direct,         1,  32, 512,  1,  4, 32, 0,   7,  300,  8,  53},
    {GemmMethod::direct,         1,  64, 128,  1,  4,  8, 0,   8, 1100,  4,   8},
    {GemmMethod::direct,         1, 128,  16,  1,  4,  4, 0,   6,  560,  6,   4},
    {GemmMethod::direct,         4,   4,   4,  4,  4,  1, 0,  17,  760,  0,   8},
    {GemmMethod::direct,         4,  16, 256,  4,  4, 64, 0,  32, 1200,  3, 190},
    {GemmMethod::direct,         4,  32, 256,  4,  4, 32, 0,  45, 1600,  2, 300},
    {GemmMethod::direct,         4,  64,  64,  4,  4,  8, 0,  24,  780,  6,  21},
    {GemmMethod::direct,         4,  64, 128,  4,  8, 32, 0,  44, 1400,  2, 350},
    {GemmMethod::direct,         4, 256,   4,  4,  4,  1, 0,  66,  680,  2,   7},
    {GemmMethod::direct,        16, 128,   4,  4,  4,  1, 0,  45,  740,  2,  18},
    {GemmMethod::direct,       256,   4,   4,  4,  4,  1, 0,  29, 1000,  2,  14},
    {GemmMethod::direct,       256,   8,   4,  4,  4,  1, 0,  44,  750,  2,  17},
    {GemmMethod::staged,        16,  64,  32,  4,  4,  2, 2,  63, 1200,  4,  40},
    {GemmMethod::staged,        32,  32,  16,  8,  4,  1, 2,  70,  840,  0,  12},
    {GemmMethod::staged,        32,  32,  32,  4,  4,  4, 2,  61,  900,  3,  32},
    {GemmMethod::staged,        64,  64,  16,  8,  8,  2, 2,  85, 1100,  3,  32},
    {GemmMethod::staged,        64,  64,  32, 16,  8,  4, 2,  83, 1000,  2,  32},
    {GemmMethod::staged,       128,  16,  16,  4,  4,  1, 2,  55,  720,  4,  17},
    {GemmMethod::staged,       128,  64,  16,  8,  8,  1, 2,  92, 1400,  3,  32},
    {GemmMethod::staged,       128, 128,  16, 16,  8,  1, 2, 128, 4500,  2,  32},
    {GemmMethod::tensor_cores,  16,  16,  32, 16, 16,  1, 2, 230,  900,  2,  73},
    {GemmMethod::tensor_cores,  16,  64,  64, 16, 16,  1, 4, 170,  380,  3, 100},
    {GemmMethod::tensor_cores,  32,  32,  32, 32, 32,  1, 2, 230,  890,  2,  45},
    {GemmMethod::tensor_cores,  32,  64,  64, 16, 32,  1, 4, 320,  730,  4, 140},
    {GemmMethod::tensor_cores,  32, 128,  32, 32, 32,  1, 2, 300,  770,  2,  36},
    {GemmMethod::tensor_cores,  64,  64,  64, 32, 32,  1, 3, 670,  840,  2, 210},
    {GemmMethod::tensor_cores, 128,  32,  32, 32, 32,  1, 2, 470,  550,  2, 110},
    {GemmMethod::tensor_cores, 128,  64,  64, 64, 32,  1, 2, 770,  900,  8, 210},
    {GemmMethod::tensor_cores, 128, 128,  32, 64, 64,  1, 3, 960, 1100,  2, 270},
});

/// Through GLES, whose compiler needs more registers for each load in flight.
inline constexpr auto nvidia_glsl_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,        16,  16,  32,  4,  4,  8, 0,   9,  670,  2,   4},
    {GemmMethod::direct,         1,  32, 256,  1,  4, 32, 0,   9, 1300,  2,   5},
    {GemmMethod::direct,         1,  32, 512,  1,  4, 32, 0,   6,  570,  8,  58},
    {GemmMethod::direct,         1,  64, 128,  1,  4,  8, 0,   7, 2100,  4,   5},
    {GemmMethod::direct,         1, 128,  16,  1,  4,  4, 0,   4, 1300,  6,  13},
    {GemmMethod::direct,         4,   4,   4,  4,  4,  1, 0,  41, 12000, 0,  34},
    {GemmMethod::direct,         4,  16, 256,  4,  4, 64, 0,  22, 1400,  3, 500},
    {GemmMethod::direct,         4,  32, 256,  4,  4, 32, 0,  20, 2300,  3, 210},
    {GemmMethod::direct,         4,  64,  64,  4,  4,  8, 0,  12, 2000,  8,  12},
    {GemmMethod::direct,         4,  64, 128,  4,  8, 32, 0,  21, 1500,  4, 220},
    {GemmMethod::direct,         8,   8,   4,  4,  4,  1, 0,  21, 2600,  0,  15},
    {GemmMethod::direct,         8,  32, 128,  8,  8, 32, 0,  25, 2600,  3, 310},
    {GemmMethod::direct,       128,  16,   4,  4,  4,  1, 0,  52,  890,  4,  23},
    {GemmMethod::direct,       256,   4,   4,  4,  4,  1, 0,  40, 1300,  3,  22},
    {GemmMethod::direct,       256,   8,   4,  4,  4,  1, 0,  29,  990,  4,  17},
    {GemmMethod::staged,        16,  64,  32,  4,  4,  2, 2,  39, 1500,  2,  87},
    {GemmMethod::staged,        32,  32,  16,  4,  4,  1, 2,  54, 1200, 16,  27},
    {GemmMethod::staged,        32,  32,  32,  4,  4,  4, 2,  56,  600,  2,  32},
    {GemmMethod::staged,        64,  64,  16,  8,  8,  2, 2,  77, 1000,  2,  32},
    {GemmMethod::staged,        64,  64,  32,  8,  8,  4, 2,  66,  500,  1,  32},
    {GemmMethod::staged,        64, 128,   8,  8,  8,  1, 2,  79,  900,  3,  32},
    {GemmMethod::staged,       128,  32,   8,  8,  4,  1, 2,  56,  920, 16,  28},
    {GemmMethod::staged,       128, 128,   8, 16,  8,  1, 2,  83, 1000,  2,  32},
    {GemmMethod::staged,       128, 128,  16,  8,  8,  1, 2,  78,  500,  1,  32},
});

/// Where packets are not aligned, loads take much longer, and large teams that share them out win.
inline constexpr auto nvidia_unaligned_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         1,  32, 512,  1,  4, 32, 0,   8,  300,  4,  46},
    {GemmMethod::direct,         4,  16, 256,  4,  4, 64, 0,  27, 1400,  4, 260},
    {GemmMethod::staged,        16,  64,  32,  4,  4,  2, 2,  60, 1400,  6,  50},
    {GemmMethod::staged,        32,  32,  32,  4,  4,  4, 2,  39, 1080,  3,  32},
    {GemmMethod::staged,        64,  64,  32,  8,  8,  4, 2,  82, 1780,  1,  32},
    {GemmMethod::staged,       128,  64,  16,  8,  8,  1, 2, 128, 3060,  3,  32},
});

inline constexpr auto nvidia_glsl_unaligned_tiles = std::to_array<GemmTile>({
    {GemmMethod::direct,         1,  32, 256,  1,  4, 32, 0,   6, 7300,  3,   4},
    {GemmMethod::direct,         4,  16, 256,  4,  4, 64, 0,  22, 3800,  3, 470},
    {GemmMethod::direct,         8,  32, 128,  8,  8, 32, 0,  18, 4600,  4, 440},
    {GemmMethod::staged,        16,  64,  32,  4,  4,  2, 2,  23, 1500,  3,  85},
    {GemmMethod::staged,        32,  32,  32,  4,  4,  4, 2,  36, 2400,  2,  32},
    {GemmMethod::staged,        64,  64,  32,  8,  8,  4, 2,  71, 3770,  1,  32},
    {GemmMethod::staged,        64, 128,   8,  8,  8,  1, 2,  81, 3700,  3,  32},
    {GemmMethod::staged,       128, 128,  16,  8,  8,  1, 2,  87, 5400,  1,  32},
});
// clang-format on

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

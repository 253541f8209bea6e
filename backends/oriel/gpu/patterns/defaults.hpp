// Default work-group sizes, as data: looked up by device, then architecture, then vendor.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "oriel/gpu/runtime/driver.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// What is tunable in every variant of the map, copy and rows patterns.
struct Sizes {
  Index group_size;
  Index packets;  ///< How many each invocation holds at once.
  /// If not 0, groups may loop over the work, and a compute unit is sure to hold this many of their invocations.
  Index resident = 0;
};

struct Defaults {
  Sizes general{128, 1};    ///< Small maps and copies.
  Sizes streaming{256, 2};  ///< Large ones.
  Sizes tiles{256, 1};      ///< Interleaving and transposing.
  Sizes rows{128, 4};       ///< The least for rows in registers. Both grow with the row.
  Sizes long_rows{256, 4};  ///< Its group size is also the most for rows in registers.
  Sizes strided_rows{128, 16};
  Index busy_invocations = Index{1} << 15;  ///< Long rows are split until a launch has this many.

  Sizes narrow_streaming = streaming;      ///< To 16-bit elements, within the reach of address translation,
  Sizes far_narrow_streaming = streaming;  ///< and well beyond it.
  Sizes merging = streaming;               ///< Large maps of several whole inputs.
  Sizes narrow_merging = merging;          ///< To elements of under four bytes.
  Sizes stacking{merging.group_size, 1, merging.resident};  ///< Large copies, with so many packets of each part.

  Sizes short_rows = rows;                  ///< Large work of one input, on rows that one such group holds.
  Sizes tiled_rows{64, 24, rows.resident};  ///< Short rows that are not whole packets.
  Sizes split_rows = long_rows;
  bool long_rows_fill_a_core =
      false;  ///< Whether a core holds only one group of `long_rows`, but two of half its size.

  Sizes narrow_strided_rows = strided_rows;  ///< In registers, with elements of under four bytes.
  Sizes tall_strided_rows = strided_rows;    ///< Floats in registers, with several lanes to a row.
  /// More lanes for a row would leave a group too few neighbours, whose ends share cache lines with other groups'.
  Sizes tallest_strided_rows = tall_strided_rows;
  /// Large work on strided rows that it reads twice.
  Sizes long_strided_rows{strided_rows.group_size, smaller_of(strided_rows.packets, 8)};
};

/// A row of the table. What it leaves empty matches anything.
template <class Values>
struct DefaultsFor {
  GpuVendor vendor;
  std::string_view architecture;
  std::string_view device;  ///< A part of its name.
  std::optional<Language> language;
  Values defaults;
};

// NVIDIA's are measured on Hopper.
inline constexpr Defaults nvidia_opencl_defaults{
    .general = {256, 1},
    .streaming = {128, 2},
    .long_rows = {1024, 4},
    .strided_rows = {256, 32},
    .busy_invocations = 1 << 17,
    .short_rows = {128, 2},
    .split_rows = {256, 4},
    .long_rows_fill_a_core = true,
    .tall_strided_rows = {512, 16},
    .tallest_strided_rows = {512, 32},
    .long_strided_rows = {512, 4},
};

/// Large work on small pages needs groups that loop: see group_loop.hpp.
inline constexpr Defaults nvidia_gles_defaults{
    .general = {256, 1},
    .streaming = {1024, 2, 1024},
    .tiles = {256, 1, 1024},
    .rows = {512, 4, 1024},
    .long_rows = {1024, 4},
    .strided_rows = {256, 8, 1024},
    .busy_invocations = 1 << 17,
    // Eight values to a packet take so many registers that a core may hold only one wide group.
    .narrow_streaming = {256, 2, 1024},
    // One wave of groups leaves a core half empty, so more loads must be on their way during the arithmetic.
    .far_narrow_streaming = {1024, 4, 1024},
    .merging = {512, 1, 1024},
    .narrow_merging = {256, 1, 1024},
    .stacking = {768, 2, 1024},
    .split_rows = {256, 4},
    .long_rows_fill_a_core = true,
    .narrow_strided_rows = {256, 32, 1024},
    .tall_strided_rows = {512, 16, 1024},
    .tallest_strided_rows = {512, 32, 1024},
};

/// Through GLES.
inline constexpr Defaults nvidia_large_page_defaults{
    .general = {256, 1},
    .streaming = {128, 2},
    .long_rows = {1024, 4},
    .strided_rows = {256, 8},
    .busy_invocations = 1 << 17,
    .merging = {256, 1},
    .short_rows = {128, 2},
    .split_rows = {256, 4},
    .long_rows_fill_a_core = true,
    .narrow_strided_rows = {256, 32},
    .tall_strided_rows = {512, 16},
    .tallest_strided_rows = {512, 32},
};

// clang-format off
inline constexpr std::array<DefaultsFor<Defaults>, 6> default_table{{
    {GpuVendor::Nvidia,   "", "", Language::OpenClC, nvidia_opencl_defaults},
    {GpuVendor::Nvidia,   "", "", Language::GlslEs,  nvidia_gles_defaults},
    // Unmeasured. Arm advises groups of up to 64, and smaller ones where there is a barrier.
    {GpuVendor::Arm,      "", "", {},                {{ 64, 1}, {  64, 1}, { 64, 1}, { 64, 2}, {  64, 2}, { 64,  8}, 1 << 13}},
    // Unmeasured. Adreno's waves have 64 or 128 invocations, and share one register file.
    {GpuVendor::Qualcomm, "", "", {},                {{128, 1}, { 128, 2}, {128, 1}, {128, 2}, { 256, 2}, {128,  8}, 1 << 14}},
    // Unmeasured. Intel advises 64 to 256.
    {GpuVendor::Intel,    "", "", {},                {{128, 1}, { 256, 1}, {128, 1}, {128, 4}, { 256, 4}, {128, 16}, 1 << 15}},
    // Small programs, because building one takes longer than most runs.
    {GpuVendor::Software, "", "", {},                {{ 64, 1}, { 128, 2}, { 64, 1}, { 64, 2}, {  64, 2}, { 64,  4}, 1 << 10}},
}};
// clang-format on

/// The most specific row that matches, or else sizes that suit most GPUs.
template <class Values, std::size_t N>
const Values& most_specific(const std::array<DefaultsFor<Values>, N>& table, const GpuTarget& target,
                            Language language) {
  static constexpr Values general{};
  const Values* best = &general;
  int best_rank = 0;
  for (const DefaultsFor<Values>& row : table) {
    const bool matches = row.vendor == target.vendor && row.language.value_or(language) == language &&
                         (row.architecture.empty() || row.architecture == target.architecture) &&
                         target.device.find(row.device) != std::string::npos;
    const int rank = !row.device.empty() ? 3 : !row.architecture.empty() ? 2 : 1;
    if (matches && rank > best_rank) {
      best = &row.defaults;
      best_rank = rank;
    }
  }
  return *best;
}

inline const Defaults& defaults_for(const GpuTarget& target, Language language) {
  return most_specific(default_table, target, language);
}

inline const Defaults& defaults_for(const Driver& driver) {
  if (driver.features().large_pages && driver.target().vendor == GpuVendor::Nvidia) return nvidia_large_page_defaults;
  return defaults_for(driver.target(), driver.language());
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

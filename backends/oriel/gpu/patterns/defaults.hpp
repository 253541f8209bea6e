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
  Index busy_invocations = Index{1} << 15;   ///< Long rows are split until a launch has this many.
  Sizes merging = streaming;                 ///< Large maps of several whole inputs.
  Sizes narrow_strided_rows = strided_rows;  ///< In registers, with elements of under four bytes.
  Sizes short_rows = rows;                   ///< Large work of one input, on rows that one such group holds.
  Sizes split_rows = long_rows;
  Sizes tall_strided_rows = strided_rows;  ///< Floats in registers, with several lanes to a row.
  /// Large work on strided rows that it reads twice.
  Sizes long_strided_rows{strided_rows.group_size, smaller_of(strided_rows.packets, 8)};
  Sizes stacking{merging.group_size, 1, merging.resident};  ///< Large copies, with so many packets of each part.
  Sizes narrow_merging = merging;                           ///< To elements of under four bytes.
  Sizes tiled_rows{64, 24, rows.resident};                  ///< Short rows that are not whole packets.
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

// clang-format off
inline constexpr std::array<DefaultsFor<Defaults>, 6> default_table{{
    // Measured on Hopper.
    {GpuVendor::Nvidia,   "", "", Language::OpenClC, {{256, 1}, { 128, 2}, {256, 1}, {128, 4}, {1024, 4}, {256, 32}, 1 << 17,
                                                      {128, 2}, {256, 32}, {128, 2}, {256, 4}, {512, 16}, {512, 4}}},
    // The same. Through GLES, large work on small pages needs groups that loop: see group_loop.hpp.
    {GpuVendor::Nvidia,   "", "", Language::GlslEs,  {{256, 1}, {1024, 2, 1024}, {256, 1, 1024}, {512, 4, 1024}, {1024, 4}, {256, 8, 1024}, 1 << 17,
                                                      {512, 1, 1024}, {256, 32, 1024}, {512, 4, 1024}, {256, 4}, {512, 16, 1024}, {256, 8},
                                                      {768, 2, 1024}, {256, 1, 1024}}},
    // Unmeasured. Arm advises groups of up to 64, and smaller ones where there is a barrier.
    {GpuVendor::Arm,      "", "", {},                {{ 64, 1}, {  64, 1}, { 64, 1}, { 64, 2}, {  64, 2}, { 64,  8}, 1 << 13}},
    // Unmeasured. Adreno's waves have 64 or 128 invocations, and share one register file.
    {GpuVendor::Qualcomm, "", "", {},                {{128, 1}, { 128, 2}, {128, 1}, {128, 2}, { 256, 2}, {128,  8}, 1 << 14}},
    // Unmeasured. Intel advises 64 to 256.
    {GpuVendor::Intel,    "", "", {},                {{128, 1}, { 256, 1}, {128, 1}, {128, 4}, { 256, 4}, {128, 16}, 1 << 15}},
    // Small programs, because building one takes longer than most runs.
    {GpuVendor::Software, "", "", {},                {{ 64, 1}, { 128, 2}, { 64, 1}, { 64, 2}, {  64, 2}, { 64,  4}, 1 << 10}},
}};

/// Measured on Hopper, through GLES.
inline constexpr Defaults nvidia_large_page_defaults
    {{256, 1}, {128, 2}, {256, 1}, {128, 4}, {1024, 4}, {256, 8}, 1 << 17, {256, 1}, {256, 32}, {128, 2}, {256, 4}, {512, 16}};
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

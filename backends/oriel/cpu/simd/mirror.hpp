// Reverses a run of pixels, the channels in each of them, or both, with one byte shuffle for every few pixels.
#pragma once

#include "oriel/core/array.hpp"
#include "oriel/cpu/simd/isa.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// For channels of `Size` bytes. It needs `has_byte_shuffle`.
template <Index Size>
class Mirror {
 public:
  /// The most that a pixel may take.
  static constexpr Index bytes = 16;

  Mirror(Index channels, bool reverses_pixels, bool reverses_channels)
      : pixel_(channels * Size), per_step_(bytes / pixel_), backwards_(reverses_pixels) {
    for (Index i = 0, place = 0; i < per_step_; ++i) {
      const Index first = reverses_pixels ? bytes - (i + 1) * pixel_ : i * pixel_;
      for (Index channel = 0; channel < channels; ++channel) {
        const Index source = first + (reverses_channels ? channels - 1 - channel : channel) * Size;
        // Without the mask, g++ at -O3 warns of stores past the end, in a vectorised loop that never runs.
        for (Index part = 0; part < Size; ++part)
          sources_[place++ & (bytes - 1)] = static_cast<std::uint8_t>(source + part);
      }
    }
  }

  /// Copies all but the last few of `count` pixels, and says how many. It may scribble on the rest of them. `from` is
  /// the lowest byte of the first pixel.
  Index copy(std::byte* to, const std::byte* from, Index count) const {
    const auto sources = read_packet<bytes>(sources_.data());
    const Index pixels = per_step_;
    const Index step = pixels * pixel_;
    const Index last = count * pixel_ - bytes;
    const Index from_step = backwards_ ? -step : step;
    Index source = backwards_ ? pixel_ - bytes : 0;
    Index done = 0;
#pragma GCC unroll 2
    for (Index at = 0; at <= last; at += step, source += from_step, done += pixels)
      write_packet<bytes>(to + at, pick_bytes(read_packet<bytes>(from + source), sources));
    return done;
  }

 private:
  Index pixel_;
  Index per_step_;
  bool backwards_;
  Array<std::uint8_t, bytes> sources_{};
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

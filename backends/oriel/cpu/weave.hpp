// Joins planes into pixels of two to four channels, and takes those apart.
#pragma once

#include "oriel/cpu/prefetch.hpp"
#include "oriel/cpu/simd.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// `interleave` for a `count` of 2, 3 or 4.
template <Index Size>
[[gnu::noinline]] void weave(std::byte* whole, std::byte* const* parts, Index count, Index elements,
                             bool streams = false) {
  if (count == 2) interleave<Size, 2>(whole, parts, elements, streams);
  if (count == 3) interleave<Size, 3>(whole, parts, elements, streams);
  if (count == 4) interleave<Size, 4>(whole, parts, elements, streams);
}

/// How far ahead pixels in main memory are prefetched, if they are taken apart in bursts with other work in between.
/// The hardware stops prefetching at the end of each.
inline constexpr Index burst_lead = 8192;

/// `deinterleave` for a `count` of 2, 3 or 4.
template <Index Size>
[[gnu::noinline]] void unweave(std::byte* const* parts, const std::byte* whole, Index count, Index elements,
                               bool prefetches = false) {
  const auto fetch = [prefetches](const std::byte* place, auto bytes) {
    if (prefetches) prefetch<bytes, 2>(place, burst_lead);
  };
  if (count == 2) deinterleave<Size, 2>(parts, whole, elements, fetch);
  if (count == 3) deinterleave<Size, 3>(parts, whole, elements, fetch);
  if (count == 4) deinterleave<Size, 4>(parts, whole, elements, fetch);
}

constexpr bool is_weavable(Index count) { return count >= 2 && count <= 4; }

/// Whether `unweave_some` suits `wanted` channels of `size` bytes, out of so many pixels of `pixel_bytes`. With wide
/// gaps it would be slower than single elements.
constexpr bool can_unweave(Index wanted, Index size, Index pixel_bytes, Index pixels) {
  const Index count = pixel_bytes / size;
  const bool masks = has_masked_loads && wanted < count && pixel_bytes <= 8 * wanted && pixels >= 64;
  return is_weavable(count) && (wanted == count || masks);
}

/// `unweave`, where a channel whose part is null is a gap, of which no byte is read. Masked loads copy the others to a
/// buffer, which may be read whole.
template <Index Size>
[[gnu::noinline]] void unweave_some(Array<std::byte*, 4> parts, const std::byte* whole, Index count, Index elements,
                                    bool prefetches = false) {
  const Index pixel = count * Size;
  std::uint64_t mask = 0;
  for (Index i = 0; i < count; ++i) mask |= parts[i] == nullptr ? 0 : ((std::uint64_t{1} << Size) - 1) << (i * Size);
  if (mask + 1 == std::uint64_t{1} << pixel) return unweave<Size>(parts.data(), whole, count, elements, prefetches);
  if constexpr (has_masked_loads) {
    for (Index filled = pixel; filled < 64; filled *= 2) mask |= mask << filled;
    constexpr Index piece = 512 / Size;
    const Index step = count == 3 ? 64 / (3 * Size) * 3 * Size : 64;
    alignas(cache_line) Array<std::byte, 4 * piece * Size + 64> pixels;
    alignas(cache_line) Array<std::byte, piece * Size> unwanted;
    for (Index first = 0; first < elements; first += piece) {
      const Index length = smaller_of(piece, elements - first);
      for (Index at = 0, end = length * pixel; at < end; at += step) {
        const std::uint64_t inside = end - at < 64 ? mask & ((std::uint64_t{1} << (end - at)) - 1) : mask;
        write_unaligned(pixels.data() + at, read_masked(whole + first * pixel + at, inside));
        // Zen 5 does not follow masked loads by itself.
        prefetch<cache_line>(whole + first * pixel + at, 2048);
        if (prefetches) prefetch<cache_line, 2>(whole + first * pixel + at, burst_lead);
      }
      Array<std::byte*, 4> to;
      for (Index i = 0; i < count; ++i) to[i] = parts[i] == nullptr ? unwanted.data() : parts[i] + first * Size;
      unweave<Size>(to.data(), pixels.data(), count, length);
    }
  }
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// How a few rows read a B that lies beyond the core's own caches.
#pragma once

#include "oriel/cpu/gemm/job.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// See `Strip::b_has_gaps`. An attention head's keys and values may lie so.
inline bool has_gaps_in_b(const GemmJob& job, const Product& product) {
  const bool lies_along_k = job.method.variant == GemmVariant::dots;
  const Index run = (lies_along_k ? job.depth : product.columns) * job.b_type->size;
  return 2 * run <= magnitude(lies_along_k ? product.b.column_step : product.b.row_step);
}

inline bool has_far_dots(const GemmJob& job) {
  return job.method.variant == GemmVariant::dots && job.bytes_of_b >= streamed_bytes;
}

/// `PlainDots` makes no prefetches, which a large batch needs unless each product is tiny.
inline bool needs_far_dots(const GemmJob& job, const Product& product) {
  return has_far_dots(job) && product.columns * job.depth >= 8192;
}

/// Whether a single strip prefetches packed weights. With so much arithmetic for each cache line, the core looks too
/// little ahead to keep main memory busy.
inline bool is_busy_over_packed_b(const GemmJob& job, const Product& product) {
  if (job.bytes_of_b < streamed_bytes || product.rows > geometry.rows) return false;
  if (panels_side_by_side(product.rows) > 1 && !this_core().loses_panels) return false;
  const Index vectors = cache_line / (Floats::lanes * job.b_type->size);
  return vectors > 1 && vectors * product.rows >= 4;
}

/// It then does so many bytes ahead, which is past all the panels that a tile reads side by side.
inline constexpr Index packed_lead = 64 << 10;

/// See `Strip::spreads`.
inline bool spreads_dots(const GemmJob& job, const Product& product) {
  if (!has_far_dots(job) || has_gaps_in_b(job, product)) return false;
  const SpreadDots spread = this_core().spread_dots;
  if (spread == SpreadDots::never) return false;
  // Under several rows, blocks of K are so short that the runs would not repay it.
  if (job.depth > job.method.depth_block) return product.rows == 1;
  if (spread == SpreadDots::light) return product.rows <= (!job.b_type->is_float() ? 1 : (job.depth < 512 ? 2 : 3));
  // With a short K, four rows would store to too many places.
  return product.rows <= (job.depth >= 96 && job.depth < 1024 ? few_rows : few_rows - 1);
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The copy pattern on the CPU.
#pragma once

#include "oriel/cpu/cell_shuffle.hpp"
#include "oriel/cpu/device.hpp"
#include "oriel/cpu/gather.hpp"
#include "oriel/cpu/staged_transposition.hpp"
#include "oriel/fusion/patterns/copy.hpp"
#include "oriel/fusion/patterns/selection.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

enum class CopyVariant { fill, interleave, tiles, parts };

/// Whether the parts' elements lie side by side in the whole, as in a stack along the last axis.
constexpr bool slots_are_adjacent(const CopyProblem& problem) {
  return problem.parts() > 1 && problem.slot_stride == 1;
}

inline constexpr SelectionTable copy_table{
    rule(CopyVariant::fill, "fill",
         [](const CopyProblem& problem) { return problem.direction == CopyProblem::Direction::fill; }),
    rule(CopyVariant::interleave, "interleave",
         [](const CopyProblem& problem) {
           bool dense = slots_are_adjacent(problem) && is_weavable(problem.parts()) &&
                        problem.space.inner_stride(0) == problem.parts();
           for (Index i = 1; dense && i <= problem.parts(); ++i) dense = problem.space.inner_stride(i) == 1;
           return dense;
         }),
    rule(CopyVariant::tiles, "tiles",
         [](const CopyProblem& problem) { return slots_are_adjacent(problem) && problem.space.inner_extent() >= 16; }),
    rule(CopyVariant::parts, "parts", otherwise),
};

/// One patch of a copy problem, for elements of `Size` bytes.
template <Index Size>
class PatchCopy {
 public:
  PatchCopy(const CopyProblem& problem, const Tiling& tiling, const Patch& patch, Traffic traffic)
      : problem_(problem),
        whole_(tiling.tile(0, patch)),
        rows_(patch.rows),
        columns_(patch.columns),
        count_(problem.parts()),
        joins_(problem.direction == CopyProblem::Direction::join),
        traffic_(traffic) {
    tiling.put_tiles(parts_.data(), 1, count_, patch);
  }

  void run(CopyVariant variant) const {
    if (variant == CopyVariant::fill) return fill();
    if (variant == CopyVariant::parts) {
      for (Index i = 0; i < count_; ++i) copy_part(i);
      return;
    }
    for (Index row = 0; row < rows_; ++row)
      variant == CopyVariant::interleave ? interleave_row(row) : transpose_row(row);
  }

 private:
  void fill() const {
    Array<std::byte, 8> value = problem_.value;
    copy_tile<Size>(whole_, {value.data(), 0, 0}, rows_, columns_);
  }

  void move(const Tile& whole_side, const Tile& part_side, Index rows, Index columns) const {
    copy_tile<Size>(joins_ ? whole_side : part_side, joins_ ? part_side : whole_side, rows, columns);
  }

  void copy_part(Index i) const {
    const Tile slot{whole_.at + i * problem_.slot_stride * Size, whole_.row_step, whole_.column_step};
    const Tile& to = joins_ ? slot : parts_[i];
    const Tile& from = joins_ ? parts_[i] : slot;
    if (to.at == from.at) return;
    const bool is_far = problem_.space.count() * count_ * Size >= prefetched_transposition_bytes;
    if (StagedTransposition<Size>::suits(to, from, rows_, columns_, is_far))
      return StagedTransposition<Size>(to, from, rows_, columns_, is_far ? traffic_ : Traffic::cached).run();
    const Index bytes = columns_ * Size;
    const bool loops = traffic_ != Traffic::cached && bytes >= 16 * cache_line;
    if (!loops || to.column_step != Size || from.column_step != Size) return copy_tile<Size>(to, from, rows_, columns_);
    const Lead writes = Lead::of_stored(traffic_, bytes, to.row_step);
    const Lead reads = Lead::of(traffic_, bytes, from.row_step);
    for (Index row = 0; row < rows_; ++row)
      copy_bytes(to.from(row, 0).at, from.from(row, 0).at, bytes, traffic_, writes, reads);
  }

  void interleave_row(Index row) const {
    Array<std::byte*, 4> parts;
    const auto parts_from = [&](Index column) {
      for (Index i = 0; i < count_; ++i) parts[i] = parts_[i].from(row, column).at;
      return parts.data();
    };
    std::byte* whole = whole_.from(row, 0).at;
    if (!joins_) return unweave<Size>(parts_from(0), whole, count_, columns_);
    // Streaming starts at the first element that begins a cache line, if there is one.
    const Index group = count_ * Size;
    const bool streams = traffic_ == Traffic::streamed && columns_ >= 8 * cache_line;
    const Index head = streams ? steps_to_cache_line(whole, group) : -1;
    if (head < 0) return join_through_cache(whole, parts_from);
    const Index end = columns_ - (columns_ - head) % cache_line;
    weave<Size>(whole, parts_from(0), count_, head);
    weave<Size>(whole + head * group, parts_from(head), count_, end - head, true);
    weave<Size>(whole + end * group, parts_from(end), count_, columns_ - end);
  }

  template <class PartsFrom>
  void join_through_cache(std::byte* whole, const PartsFrom& parts_from) const {
    constexpr Index bytes = 4 * cache_line;
    Index column = 0;
    const Lead lead = Lead::of_stored(traffic_);
    for (; lead && column + bytes / Size <= columns_; column += bytes / Size, whole += count_ * bytes) {
      std::byte* const* parts = parts_from(column);
      for (Index i = 0; i < count_; ++i) {
        lead.fetch<bytes>(parts[i]);
        lead.fetch<bytes>(whole + i * bytes);
      }
      weave<Size>(whole, parts, count_, bytes / Size);
    }
    weave<Size>(whole, parts_from(column), count_, columns_ - column);
  }

  /// The parts become the rows of a buffer, which is the transpose of their place in the whole. A whole that streams
  /// goes through a second one.
  void transpose_row(Index row) const {
    constexpr Index bytes = 16 * cache_line;
    constexpr Index step = bytes / Size;
    alignas(cache_line) Array<std::byte, 2 * max_parts * bytes> buffers;
    const Tile gathered{buffers.data(), bytes, Size};
    const Index pixel = whole_.column_step;
    const bool streams = joins_ && traffic_ == Traffic::streamed && pixel == count_ * Size;
    const Lead lead = Lead::of_stored(traffic_);
    const Index head = streams ? steps_to_cache_line(whole_.from(row, 0).at, pixel) : 0;
    for (Index column = 0, elements = 0; column < columns_; column += elements) {
      elements = smaller_of(column < head ? head : step, columns_ - column);
      std::byte* const place = whole_.from(row, column).at;
      const Tile slots{streams ? buffers.data() + max_parts * bytes : place, Size, pixel};
      if (!joins_) move(slots, gathered, count_, elements);
      for (Index i = 0; i < count_; ++i) {
        const Tile part = parts_[i].from(row, column);
        std::byte* const line = gathered.from(i, 0).at;
        if (elements != step || part.column_step != Size) {
          move(gathered.from(i, 0), part, 1, elements);
          continue;
        }
        copy_vectors(joins_ ? line : part.at, joins_ ? part.at : line, bytes);
        if (lead) lead.fetch<bytes>(part.at);
      }
      if (joins_) move(slots, gathered, count_, elements);
      if (streams) copy_bytes(place, slots.at, elements * pixel, traffic_, {}, {});
    }
  }

  const CopyProblem& problem_;
  Tile whole_;
  Array<Tile, max_parts> parts_;
  Index rows_;
  Index columns_;
  Index count_;
  bool joins_;
  Traffic traffic_;
};

class CopyPlan {
 public:
  static constexpr auto variants = copy_table.variants();
  static constexpr Variant select(const CopyProblem& problem) { return copy_table(problem); }
  static constexpr Variant select(const GatherProblem& problem) { return gather_table(problem); }

  CopyPlan(const Cpu& device, const CopyProblem& problem) : workers_(workers_of(device)), variant_(select(problem)) {}
  CopyPlan(const Cpu& device, const GatherProblem& problem) : workers_(workers_of(device)), variant_(select(problem)) {}

  [[nodiscard]] Variant variant() const { return variant_; }

  template <Index Size>
  void run(const CopyProblem& part, const Address* addresses) const {
    const Space& space = part.space;
    if constexpr (has_byte_shuffle) {
      const bool is_plain = part.parts() == 1 && part.direction == CopyProblem::Direction::join;
      if (is_plain && space.rank > 2 && CellShuffle::copy(space, addresses, workers_.get())) return;
    }
    const auto variant = static_cast<CopyVariant>(select(part).id);
    const Index bytes = space.count() * larger_of(part.parts(), 1) * Size;
    const Traffic traffic = in_turns_where_it_pays(traffic_for(bytes, workers_.get()));
    const Tiling tiling(space, addresses, Tiling::best_row_axis(space));
    tiling.visit(workers_.get(), variant == CopyVariant::fill ? bytes / 8 : bytes / 4, false, [&](const Patch& patch) {
      PatchCopy<Size>(part, tiling, patch, traffic).run(variant);
      if (traffic == Traffic::streamed) stream_fence();
    });
  }

  template <Index Size>
  void run(const GatherProblem& part, const Address* addresses) const {
    gather<Size>(workers_.get(), part, addresses);
  }

 private:
  SharedWorkers workers_;
  Variant variant_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

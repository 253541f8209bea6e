// How the lines of a tiling, the rows of all its planes, are divided among threads.
#pragma once

#include "oriel/cpu/traffic.hpp"
#include "oriel/cpu/workers.hpp"
#include "oriel/fusion/patterns/space.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

struct Lines {
  const Space& space;
  Index row_axis;  ///< Or -1.
  Index count;
  bool stay_whole;

  /// Whether an operand's elements lie nearer to the next row than to the next column. Threads that take different
  /// rows of a plane then meet in each of its columns.
  [[nodiscard]] bool is_crosswise(Index operand) const {
    const Index to_next_row = row_axis < 0 ? 0 : magnitude(space.operands[operand].strides[row_axis]);
    return to_next_row != 0 && to_next_row < magnitude(space.inner_stride(operand));
  }
};

/// The `tasks` divide `count` lines, or columns if it `cuts_rows`, at multiples of `unit`.
struct Shares {
  bool cuts_rows;
  Index count;
  Index unit;
  Index tasks;
  Index load;  ///< The busiest thread takes as long as for so many of them.
};

/// The elements of a run that is long enough for main memory, and to make up for a seam.
inline constexpr Index long_run = 4096;

/// For whole rows that lie side by side. A plane is cut only where that is faster than handing out whole planes.
inline Shares crosswise_shares(const Lines& lines, Index threads, Index wanted) {
  constexpr Index least_rows = 32;
  // A task that has only some of a plane's rows leaves lanes idle, and reads cache lines that the others do.
  constexpr Index lost_rows = 48;
  const Index rows = lines.space.extents[lines.row_axis];
  const Index planes = lines.count / rows;
  const Index tasks =
      lines.count / wanted >= long_run ? wanted : smaller_of(threads, divide_up(lines.count, least_rows));
  const Index each = lines.count / smaller_of(tasks, threads);
  const bool contests_output = lines.is_crosswise(0) && lines.space.count() < streamed_bytes / 4;
  // A seam beside a short run costs less, since the cores then prefetch less far.
  const Index load = each + (contests_output ? smaller_of(this_core().seam, 6 * each) : lost_rows);
  const Index load_of_planes = rows * divide_up(planes, threads);
  if (load >= load_of_planes) return {false, lines.count, rows, smaller_of(wanted, planes), load_of_planes};
  return {false, lines.count, lines.count / tasks >= 8 * cache_line ? cache_line : cache_line / 4, tasks, load};
}

/// For `work` that is worth several threads.
inline Shares shares_of(const Lines& lines, const Workers& workers, Index work) {
  const Index threads = threads_for(&workers, work);
  const Index wanted = tasks_for(workers, threads, work, /*least=*/16);
  const Index columns = lines.space.inner_extent();
  bool crosswise = false;
  for (Index i = 0; i < lines.space.operand_count; ++i) crosswise = crosswise || lines.is_crosswise(i);
  if (lines.stay_whole && crosswise) return crosswise_shares(lines, threads, wanted);
  // A transposition is slow in thin strips. So its rows are cut if they are few, or long enough to bear the seams.
  const bool has_long_runs = columns / threads >= 2 * this_core().seam;
  const bool has_few_lines = lines.count < (crosswise ? 32 : 8) * threads || (crosswise && has_long_runs);
  if (!lines.stay_whole && columns > lines.count && has_few_lines)
    return {true, columns, cache_line, smaller_of(wanted, divide_up(columns, cache_line)), divide_up(columns, threads)};
  const Index tasks = smaller_of(crosswise && lines.count < 2 * cache_line * wanted ? threads : wanted, lines.count);
  return {false, lines.count, lines.count >= 8 * cache_line * tasks ? cache_line : 1, tasks,
          divide_up(lines.count, threads)};
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

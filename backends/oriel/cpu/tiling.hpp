// A space seen as two-dimensional tiles, which is what every inner loop works on.
#pragma once

#include <new>

#include "oriel/cpu/shares.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Where an operand's elements are within a tile. The steps are in bytes.
struct Tile {
  std::byte* at;
  Index row_step;
  Index column_step;

  /// Rows of adjacent floats, `pitch` floats apart.
  static Tile of(float* values, Index pitch) {
    return {static_cast<std::byte*>(static_cast<void*>(values)), pitch * 4, 4};
  }

  [[nodiscard]] Tile from(Index row, Index column) const {
    return {at + row * row_step + column * column_step, row_step, column_step};
  }

  [[nodiscard]] Tile transposed() const { return {at, column_step, row_step}; }

  /// Whether each row of `columns` leads evenly into the next.
  [[nodiscard]] bool runs_on(Index columns) const { return row_step == columns * column_step; }

  [[nodiscard]] Tile upside_down(Index rows) const { return {from(rows - 1, 0).at, -row_step, column_step}; }

  template <class T>
  [[nodiscard]] T* row(Index index) const {
    return static_cast<T*>(static_cast<void*>(at + index * row_step));
  }
};

/// A box within one plane of a tiling.
struct Patch {
  PerAxis index;  ///< Of its first element.
  Index rows;
  Index columns;
};

/// Two axes of a space as rows and columns. The other axes number its planes.
class Tiling {
 public:
  /// The most elements that the axes inside the rows' may have, if the rows are to go in bands.
  static constexpr Index most_layered = 128;

  /// The columns are the innermost axis. A space of rank 1 has one row, and `row_axis` -1.
  Tiling(const Space& space, const Address* addresses, Index row_axis)
      : space_(space), addresses_(addresses), row_axis_(row_axis), layers_(layers_inside(space, row_axis)) {}

  /// The axis along which a transposed operand's elements are adjacent, or else the one next to the innermost.
  static constexpr Index transposed_axis(const Space& space) {
    for (Index i = 0; i < space.operand_count; ++i) {
      if (magnitude(space.inner_stride(i)) <= 1) continue;
      for (Index axis = 0; axis < space.rank - 2; ++axis) {
        if (magnitude(space.operands[i].strides[axis]) == 1) return axis;
      }
    }
    return space.rank - 2;
  }

  /// The rows for an element-wise pattern. They are the next axis out, unless an operand lies transposed, with its
  /// elements adjacent along another one, or the patches would be tiny.
  static constexpr Index best_row_axis(const Space& space) {
    return space.rank <= 2 ? space.rank - 2 : longer_axis(space, transposed_axis(space), false);
  }

  /// The same for a pattern that keeps its rows whole: the next axis out, unless that would leave a patch almost empty.
  static constexpr Index whole_row_axis(const Space& space) {
    return space.rank <= 2 ? space.rank - 2 : longer_axis(space, space.rank - 2, true);
  }

  [[nodiscard, gnu::noinline]] Tile tile(Index operand, const Patch& patch) const {
    const Access& access = space_.operands[operand];
    const Index size = size_of(access.type);
    Index first = access.origin;
    for (Index axis = 0; axis < space_.rank; ++axis) first += patch.index[axis] * access.strides[axis];
    return {addresses_[operand].host() + first * size, row_axis_ < 0 ? 0 : access.strides[row_axis_] * size,
            space_.inner_stride(operand) * size};
  }

  /// Builds the tiles of `count` operands where they are wanted. A copy's wide loads would wait for the narrow stores.
  void put_tiles(Tile* tiles, Index first, Index count, const Patch& patch) const {
    for (Index i = 0; i < count; ++i) ::new (tiles + i) Tile(tile(first + i, patch));
  }

  /// Calls `visit(patch)` so that the patches cover the space once, on as many threads as `work` is worth. Unless
  /// `whole_rows`, a few long rows are cut too.
  template <class Visit>
  void visit(Workers* workers, Index work, bool whole_rows, const Visit& visit) const {
    share_out(workers, work, whole_rows, Visitor(&visit));
  }

  /// How `visit` divides work that is worth several threads.
  [[nodiscard]] Shares shares(const Workers& workers, Index work, bool whole_rows) const {
    return shares_of({space_, row_axis_, line_count(), whole_rows}, workers, work);
  }

 private:
  using Visitor = Callback<const Patch&>;

  /// Whether patches of so many rows cost more to visit than bands would. In main memory, a band's gaps cost too.
  static constexpr bool is_tiny(const Space& space, Index rows, bool whole_rows) {
    const Index elements = rows * space.inner_extent();
    if (whole_rows) return rows < 16 || (rows < 32 && elements <= 72);
    if (elements <= 56) return true;
    return rows <= 8 && (elements * size_of(space.operands[0].type) <= 4 * cache_line || space.count() <= 1 << 20);
  }

  /// `best`, or while that gives tiny patches, a much longer axis that has few elements inside it.
  [[gnu::noinline]] static constexpr Index longer_axis(const Space& space, Index best, bool whole_rows) {
    for (Index axis = space.rank - 2, inside = space.inner_extent(); axis >= 0 && inside <= most_layered; --axis) {
      if (!is_tiny(space, space.extents[best], whole_rows)) break;
      if (space.extents[axis] > 2 * space.extents[best]) best = axis;
      inside *= space.extents[axis];
    }
    return best;
  }

  /// The product of the axes between the rows and the columns, if they are few and the rows far more. Else 1.
  static constexpr Index layers_inside(const Space& space, Index row_axis) {
    if (row_axis < 0 || row_axis >= space.rank - 2) return 1;
    Index layers = 1;
    for (Index axis = row_axis + 1; axis < space.rank - 1; ++axis) layers *= space.extents[axis];
    const bool has_many_rows = space.extents[row_axis] > 2 * space.inner_extent(1);
    return has_many_rows && layers * space.inner_extent() <= most_layered ? layers : 1;
  }

  /// The innermost axis that numbers lines.
  [[nodiscard]] Index last_line_axis() const { return layers_ > 1 ? row_axis_ : space_.rank - 2; }

  [[nodiscard]] Index line_count() const { return space_.count(space_.rank - 1 - last_line_axis()); }

  /// Moves to the next index of the axes from `first` to `last`, other than the rows'. After the end comes the start.
  void advance(PerAxis& index, Index first, Index last) const {
    for (Index axis = last; axis >= first; --axis) {
      if (axis == row_axis_) continue;
      if (++index[axis] < space_.extents[axis]) break;
      index[axis] = 0;
    }
  }

  [[gnu::noinline]] void share_out(Workers* workers, Index work, bool whole_rows, Visitor visit) const {
    const Index lines = line_count();
    const Index columns = space_.inner_extent();
    if (threads_for(workers, work) == 1) return visit_lines(0, lines, 0, columns, visit);
    const Shares cut = shares(*workers, work, whole_rows);
    const auto run_task = [&](Index task) {
      const Index begin = boundary(cut.count, cut.unit, task, cut.tasks);
      const Index end = boundary(cut.count, cut.unit, task + 1, cut.tasks);
      cut.cuts_rows ? visit_lines(0, lines, begin, end, visit) : visit_lines(begin, end, 0, columns, visit);
    };
    run_tasks(workers, cut.tasks, work, run_task);
  }

  /// Lines are the rows of all planes, numbered through.
  [[gnu::noinline]] void visit_lines(Index begin, Index end, Index first_column, Index end_column,
                                     Visitor visit) const {
    const Index rows = row_axis_ < 0 ? 1 : space_.extents[row_axis_];
    Patch patch{{}, 0, end_column - first_column};
    patch.index[space_.rank - 1] = first_column;
    const Index last_axis = last_line_axis();
    Index row = 0;
    if (begin != 0) {
      row = begin % rows;
      for (Index axis = last_axis, plane = begin / rows; axis >= 0; --axis) {
        if (axis == row_axis_) continue;
        patch.index[axis] = plane % space_.extents[axis];
        plane /= space_.extents[axis];
      }
    }
    for (; begin < end; begin += patch.rows, row = 0) {
      if (row_axis_ >= 0) patch.index[row_axis_] = row;
      patch.rows = smaller_of(rows - row, end - begin);
      layers_ > 1 ? visit_layers(patch, visit) : visit(patch);
      advance(patch.index, 0, last_axis);
    }
  }

  /// The layers share cache lines, so a band of rows goes through all of them before the next band starts.
  [[gnu::noinline]] void visit_layers(Patch patch, Visitor visit) const {
    const Index band = layers_ * patch.columns <= 32 ? 256 : 64;
    const Index nearest = space_.inner_extent(1);
    Index& row = patch.index[row_axis_];
    Index& layer = patch.index[space_.rank - 2];
    for (const Index end = row + patch.rows; row < end; row += band) {
      patch.rows = smaller_of(band, end - row);
      for (Index done = 0; done < layers_; done += nearest) {
        for (layer = 0; layer < nearest; ++layer) visit(patch);
        advance(patch.index, row_axis_ + 1, space_.rank - 3);
      }
    }
  }

  const Space& space_;
  const Address* addresses_;
  Index row_axis_;
  Index layers_;
};

/// Of an operand's elements. Where it is broadcast, each counts once.
constexpr Index bytes_in(const Space& space, Index operand) {
  const Access& access = space.operands[operand];
  Index bytes = size_of(access.type);
  for (Index axis = 0; axis < space.rank; ++axis) bytes *= access.strides[axis] != 0 ? space.extents[axis] : 1;
  return bytes;
}

/// For a pattern whose output is operand 0, and counts as `bytes`. In place, an input brings the output's lines into
/// the cache anyway.
inline Traffic traffic_of(const Space& space, const Address* addresses, Index bytes, const Workers* workers,
                          bool hides = false) {
  const Traffic traffic = traffic_for(bytes, workers, hides);
  for (Index i = 1; traffic == Traffic::streamed && i < space.operand_count; ++i) {
    if (addresses[i].host() == addresses[0].host()) return Traffic::distant;
  }
  return traffic;
}

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

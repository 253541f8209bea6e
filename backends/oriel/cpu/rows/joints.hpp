// Streams the cache lines that a row of an output shares with the next.
#pragma once

#include <cstring>

#include "oriel/cpu/rows/stage.hpp"
#include "oriel/cpu/traffic.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// A row of an output is a *head*, an aligned *body* of whole steps, and a *tail*.
template <class T>
struct RowParts {
  Index body;  ///< Its first element, and so the size of the head.
  Index tail;  ///< Its first element.
  T* head_place;
  T* tail_place;
};

/// A loop streams bodies of whole cache lines. An ordinary store to a head or a tail would wait for main
/// memory, and hold up all later ones. So where rows have no gaps, each tail and the next head are put together in a
/// *joint* of whole lines, which is streamed too.
class Joints {
 public:
  /// Cuts a `row`. The caller writes its ends before the next call. A step has `Step` elements, or else a line.
  template <Index Step, class T>
  RowParts<T> begin(T* row, Index length) {
    constexpr Index size = sizeof(T);
    static_assert(Step * size <= most_tail_bytes);
    const Index body = smaller_of(bytes_to_boundary(row, cache_line) / size, length);
    const Index tail = body + ((length - body) & -larger_of(Step, cache_line / size));
    void* const head_place =
        join(static_cast<std::byte*>(static_cast<void*>(row)), body * size, tail * size, length * size);
    return {body, tail, static_cast<T*>(head_place), static_cast<T*>(static_cast<void*>(held_.from))};
  }

  /// Puts out all that waits. It comes before the `stream_fence`.
  [[gnu::noinline]] void end() {
    put(joint_);
    put(held_);
  }

 private:
  static constexpr Index most_tail_bytes = larger_of(4 * along_step, cache_line);

  /// Bytes in a buffer, which are due at the start of a cache line.
  struct Part {
    std::byte* from = nullptr;
    std::byte* to = nullptr;
    Index bytes = 0;
  };

  [[gnu::noinline]] std::byte* join(std::byte* row, Index head, Index tail, Index bytes) {
    // A joint goes out a row late. Any sooner, its loads would wait for the stores that they span.
    put(joint_);
    std::byte* head_place = row;
    if (held_.bytes != 0 && held_.to + held_.bytes == row) {
      head_place = held_.from + held_.bytes;
      joint_ = {held_.from, held_.to, held_.bytes + head};
    } else {
      put(held_);
    }
    held_ = {buffers_[held_.from == buffers_[0].data() ? 1 : 0].data(), row + tail, bytes - tail};
    return head_place;
  }

  static void put(Part& part) {
    const Index lines = part.bytes & -cache_line;
    for (Index at = 0; at < lines; at += Floats::vector_bytes)
      isa::stream<isa::vector_bytes>(part.to + at, read_packet<isa::vector_bytes>(part.from + at));
    if (lines != part.bytes)
      std::memcpy(part.to + lines, part.from + lines, static_cast<std::size_t>(part.bytes - lines));
    part.bytes = 0;
  }

  Part joint_;  // Of the row before and this one.
  Part held_;   // This row's tail.
  alignas(cache_line) Array<Array<std::byte, most_tail_bytes + cache_line>, 2> buffers_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// An operand as one launch sees it.
#pragma once

#include "oriel/core/address.hpp"
#include "oriel/core/element.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The most bytes that an invocation moves at once.
inline constexpr Index packet_bytes = 16;

/// What is known, when a program is written, about every packet of an operand. A packet is `width` elements that are
/// one stride apart.
enum class Layout : std::uint8_t {
  any,       ///< Nothing. Each access picks the widest way that its stride, count and alignment allow.
  adjacent,  ///< The stride is 1.
  dense,     ///< The same, and each packet is aligned to its size and is either whole or empty.
  repeated,  ///< The stride is 0.
  strided    ///< Each element is moved by itself, whatever the stride.
};

/// The memory that a launch may touch for one operand, and how.
struct Region {
  Address first;  ///< The element that the program finds at the offset `first_x<i>`.
  ElementType type = ElementType::float32;
  Index lowest = 0;   ///< The lowest offset from `first` that is touched, in elements.
  Index highest = 0;  ///< The highest.
  bool written = false;
  Index width = 1;  ///< A power of two. A packet has at most `packet_bytes`.
  Layout layout = Layout::any;

  /// Whether a packet that has any element may be read as if it had all.
  [[nodiscard]] bool is_all_or_none() const {
    return layout == Layout::dense || layout == Layout::repeated || width == 1;
  }

  [[nodiscard]] Address begin() const { return first.advanced(lowest * size_of(type)); }
  [[nodiscard]] Index bytes() const { return (highest - lowest + 1) * size_of(type); }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

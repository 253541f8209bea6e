// Room for a launch's operands that costs nothing to set up.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include "oriel/core/array.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// An `Array` that skips the default values of its items, each of which must be assigned before it is read. A launch
/// uses few of them, and clearing all would be a large part of its time on the host.
template <class T, Index N>
requires std::is_aggregate_v<T> && std::is_trivially_copyable_v<T>
class Uncleared {
 public:
  T& operator[](Index i) { return std::launder(reinterpret_cast<T*>(bytes_.data()))[i]; }
  const T& operator[](Index i) const { return data()[i]; }
  [[nodiscard]] const T* data() const { return std::launder(reinterpret_cast<const T*>(bytes_.data())); }

 private:
  alignas(T) Array<std::byte, N * Index{sizeof(T)}> bytes_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

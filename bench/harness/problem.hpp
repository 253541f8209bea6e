// The host memory of one row. All sides work on the same buffers.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "harness/row.hpp"

namespace bench {

/// A shape seen from one axis.
struct AxisSplit {
  Index outer = 1;
  Index length = 1;
  Index inner = 1;
};

/// A row-major array whose lines, along the last axis, may be followed by padding.
class Array {
 public:
  Array(Type type, Dimensions shape, Index padding = 0);

  Type type() const { return type_; }
  const Dimensions& shape() const { return shape_; }
  Dimensions strides() const;
  AxisSplit split(Index axis) const;

  Index columns() const { return shape_.back(); }
  Index lines() const { return size_ / columns(); }
  Index pitch() const { return pitch_; }
  Index size() const { return size_; }
  Index element_bytes() const { return type_ == Type::f32 ? 4 : type_ == Type::u8 ? 1 : 2; }

  /// The size with the padding.
  Index stored_size() const { return lines() * pitch_; }
  std::size_t stored_bytes() const { return static_cast<std::size_t>(stored_size() * element_bytes()); }

  /// Throws if the elements have another size than `T`, as when a side lacks the row's type.
  template <typename T = void>
  T* data() const {
    if constexpr (!std::is_void_v<T>) {
      if (Index{sizeof(T)} != element_bytes()) throw std::invalid_argument("this side lacks the row's element type");
    }
    return static_cast<T*>(memory_.get());
  }

  /// The element at a row-major position, padding not counted.
  double operator[](Index position) const;

  /// Fills the array with values in [-range, range] that depend only on `seed`. Bytes get their whole range.
  void randomize(unsigned seed, float range);

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  Type type_;
  Dimensions shape_;
  Index pitch_;
  Index size_ = 1;
  std::unique_ptr<void, Free> memory_;
};

struct Problem {
  explicit Problem(Row description);

  /// Gives the output its contents from before any side ran: GemmAdd's first values, or else NaN.
  void reset_output();

  /// The least that a side must read and write.
  double bytes() const;

  /// The size of a copy with that much traffic: it reads and writes each byte.
  std::size_t copied_bytes() const { return static_cast<std::size_t>(bytes() / 2); }

  /// Whether the work is so small that a call's own cost limits it.
  bool is_call_bound() const { return inputs[0].size() <= 64 && output.size() <= 64; }
  bool is_memory_bound() const { return !is_call_bound() && !row.is_compute_bound(); }

  /// Gemm's multiplications and additions; 0 for other work.
  double flops() const;

  Row row;
  std::vector<Array> inputs;
  Array output;
};

}  // namespace bench

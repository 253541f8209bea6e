// Allocates and fills a row's operands.
#include "harness/problem.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <random>
#include <utility>

#include "oriel/core/half.hpp"

namespace bench {
namespace {

void* allocate(std::size_t bytes) {
  // Huge pages make the cache's sets, and so the times, the same from run to run.
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t alignment = bytes >= huge_page / 16 ? huge_page : 64;
  const std::size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == huge_page) madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

/// Draws one block of prime length and repeats it: drawing hundreds of megabytes would take longer than the timing.
template <typename T>
void fill_random(T* values, Index size, unsigned seed, float lowest, float highest) {
  std::minstd_rand engine(seed);
  engine.discard(8);
  std::uniform_real_distribution<float> distribution(lowest, highest);
  const Index block = std::min<Index>(size, 65521);
  std::generate_n(values, block, [&] { return static_cast<T>(distribution(engine)); });
  for (Index done = block; done < size; done += block) std::copy_n(values, std::min(block, size - done), values + done);
}

/// The shape that broadcasts to the row's, and varies only along its axis.
Dimensions along_axis(const Row& row) {
  Dimensions shape(row.axis < 0 ? row.shape.end() + row.axis : row.shape.begin() + row.axis, row.shape.end());
  std::fill(shape.begin() + 1, shape.end(), 1);
  return shape;
}

std::vector<Dimensions> input_shapes(const Row& row) {
  const Dimensions& shape = row.shape;
  const Dimensions line{shape.back()};
  switch (row.work) {
    case Work::masked_softmax:
      return {shape, line};
    case Work::rms_norm:
      return {shape, along_axis(row)};
    case Work::layer_norm:
      return {shape, along_axis(row), along_axis(row)};
    case Work::pixel_mul:
      return {shape, row.by_row ? line : shape};
    case Work::fused_gelu:
      return {shape, shape, shape};
    case Work::stack:
      return std::vector<Dimensions>(planes, shape);
    case Work::gemm:
      return {{shape[0], shape[1]}, row.transposed ? Dimensions{shape[2], shape[1]} : Dimensions{shape[1], shape[2]}};
    case Work::gemm_gelu:
      return {{shape[0], shape[1]}, {shape[1], shape[2]}, line};
    case Work::grey:
      return {{shape[0], shape[1], planes}};
    default:
      return {shape};
  }
}

Dimensions output_shape(const Row& row) {
  Dimensions shape = row.shape;
  if (row.is_gemm()) shape.erase(shape.begin() + 1);
  if (row.work == Work::stack) shape.insert(row.axis < 0 ? shape.end() : shape.begin() + row.axis, planes);
  if (row.work == Work::reduce) *(row.axis < 0 ? shape.end() + row.axis : shape.begin() + row.axis) = 1;
  return shape;
}

float input_range(const Row& row) {
  if (row.is_gemm()) return 0.5F;
  return row.work == Work::fused_gelu ? 2.0F : 8.0F;
}

}  // namespace

Array::Array(Type type, Dimensions shape, Index padding)
    : type_(type), shape_(std::move(shape)), pitch_(shape_.back() + padding) {
  for (const Index length : shape_) size_ *= length;
  memory_.reset(allocate(stored_bytes()));
}

Dimensions Array::strides() const {
  Dimensions result(shape_.size(), 1);
  for (std::size_t axis = shape_.size() - 1; axis > 0; --axis) {
    result[axis - 1] = axis == shape_.size() - 1 ? pitch_ : result[axis] * shape_[axis];
  }
  return result;
}

AxisSplit Array::split(Index axis) const {
  const auto rank = static_cast<Index>(shape_.size());
  const Index chosen = axis < 0 ? axis + rank : axis;
  AxisSplit parts;
  for (Index i = 0; i < rank; ++i) (i < chosen ? parts.outer : i == chosen ? parts.length : parts.inner) *= shape_[i];
  return parts;
}

double Array::operator[](Index position) const {
  const Index offset = position / columns() * pitch_ + position % columns();
  if (type_ == Type::f16) return static_cast<float>(data<oriel::half>()[offset]);
  if (type_ == Type::bf16) return static_cast<float>(data<oriel::bfloat16>()[offset]);
  if (type_ == Type::u8) return data<std::uint8_t>()[offset];
  return data<float>()[offset];
}

void Array::randomize(unsigned seed, float range) {
  if (type_ == Type::f32) fill_random(data<float>(), stored_size(), seed, -range, range);
  if (type_ == Type::f16) fill_random(data<oriel::half>(), stored_size(), seed, -range, range);
  if (type_ == Type::bf16) fill_random(data<oriel::bfloat16>(), stored_size(), seed, -range, range);
  if (type_ == Type::u8) fill_random(data<std::uint8_t>(), stored_size(), seed, 0.0F, 255.9F);
}

Problem::Problem(Row description) : row(std::move(description)), output(row.type, output_shape(row), row.padding) {
  for (Dimensions& shape : input_shapes(row)) {
    inputs.emplace_back(row.type, std::move(shape), row.padding);
    inputs.back().randomize(static_cast<unsigned>(inputs.size()) * 7919U, input_range(row));
  }
  reset_output();
}

void Problem::reset_output() {
  if (row.work == Work::gemm_add) {
    output.randomize(104729U, input_range(row));
  } else {
    std::memset(output.data(), 0xFF, output.stored_bytes());
  }
}

double Problem::bytes() const {
  Index elements = output.size() * (row.work == Work::gemm_add ? 2 : 1);
  for (const Array& input : inputs) elements += input.size();
  return static_cast<double>(elements * output.element_bytes());
}

double Problem::flops() const { return row.is_gemm() ? 2.0 * static_cast<double>(output.size() * row.shape[1]) : 0.0; }

}  // namespace bench

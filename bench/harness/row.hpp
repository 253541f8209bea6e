// One row of the benchmark, as data that every side reads.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

using Index = std::int64_t;
using Dimensions = std::vector<Index>;

enum class Work {
  softmax,
  masked_softmax,  ///< softmax(x * scale + mask), with one row of mask
  relu,
  logistic,
  tanh,
  gelu,
  swish,
  softplus,
  elu,
  fused_gelu,  ///< Gelu(a * b * scale + c)
  gemm_add,    ///< out += scale * c
  pixel_mul,   ///< a * b * scale
  stack,       ///< `planes` inputs of the row's shape
  gemm,        ///< The shape is M, K, N.
  gemm_gelu,   ///< Gelu(A B + bias)
  lrn,         ///< Local response normalization along `axis`
  layer_norm,  ///< Along `axis`. The inputs are x, and a scale and a bias for each place along that.
  rms_norm,    ///< The same without the bias
  reduce,      ///< The sum along `axis`
  take,        ///< Each line of a matrix once, in the order of `scattered_lines`
  grey,        ///< The sum of each pixel's three channels, by `grey_weights`
  gamma,       ///< 255 (x / 255)^gamma_exponent, on bytes
};

enum class Type { f32, f16, bf16, u8 };

inline constexpr Index planes = 3;
inline constexpr Index take_step = 7919;
inline constexpr Index lrn_size = 5;
inline constexpr float lrn_alpha = 1e-2F;
inline constexpr float lrn_beta = 0.75F;
inline constexpr float lrn_kappa = 1.0F;
inline constexpr float norm_epsilon = 1e-5F;
inline constexpr std::array grey_weights{0.299F, 0.587F, 0.114F};
inline constexpr float gamma_exponent = 0.45F;

struct Row {
  Work work;
  Dimensions shape;
  Type type = Type::f32;
  Index axis = -1;
  float scale = 1.0F;
  Index padding = 0;        ///< Unused elements after each line of every operand
  bool by_row = false;      ///< PixelMul's second input is one line, broadcast.
  bool packed = false;      ///< Gemm's B is constant, so a side may pack it beforehand.
  bool transposed = false;  ///< Gemm's B is stored as N x K, like the weights of a linear layer.
  bool plain = false;       ///< Oriel is called through its function, and not through a configured kernel.
  int threads = 1;

  bool is_activation() const { return work >= Work::relu && work <= Work::elu; }
  bool is_gemm() const { return work == Work::gemm || work == Work::gemm_gelu; }

  /// Whether arithmetic, and not memory, limits this row.
  bool is_compute_bound() const { return is_gemm() && shape[0] >= 16; }

  /// As in "softmax/f32/1x21x256x256/axis=1". The PyTorch script reads a row from this name.
  std::string name() const;
};

/// Take's indices: neighbours are `take_step` lines apart, which no prefetcher follows.
std::vector<std::int32_t> scattered_lines(Index lines);

/// Rows that share a table and a geometric mean.
struct Group {
  std::string name;
  std::vector<Row> rows;
};

/// The rows of this program: cpu/rows.cpp or gpu/rows.cpp.
std::vector<Group> groups();

}  // namespace bench

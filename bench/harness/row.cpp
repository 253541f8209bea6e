// The names of rows.
#include "harness/row.hpp"

#include <array>
#include <cstddef>
#include <sstream>

namespace bench {

std::string Row::name() const {
  static constexpr std::array works{"softmax", "masked_softmax", "relu",      "logistic",   "tanh",       "gelu",
                                    "swish",   "softplus",       "elu",       "fused_gelu", "gemm_add",   "pixel_mul",
                                    "stack",   "gemm",           "gemm_gelu", "lrn",        "layer_norm", "rms_norm",
                                    "reduce",  "take",           "grey",      "gamma"};
  static constexpr std::array types{"f32", "f16", "bf16", "u8"};

  std::ostringstream text;
  text << works.at(static_cast<std::size_t>(work)) << '/' << types.at(static_cast<std::size_t>(type));
  for (std::size_t i = 0; i < shape.size(); ++i) text << (i == 0 ? '/' : 'x') << shape[i];
  if (axis != -1) text << "/axis=" << axis;
  if (scale != 1.0F) text << "/scale=" << scale;
  if (padding != 0) text << "/padding=" << padding;
  if (by_row) text << "/by_row";
  if (packed) text << "/packed";
  if (transposed) text << "/transposed";
  if (plain) text << "/plain";
  if (threads != 1) text << "/threads=" << threads;
  return text.str();
}

std::vector<std::int32_t> scattered_lines(Index lines) {
  std::vector<std::int32_t> indices;
  for (Index i = 0; i < lines; ++i) indices.push_back(static_cast<std::int32_t>(i * take_step % lines));
  return indices;
}

}  // namespace bench

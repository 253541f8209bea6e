// The GPU's rows.
#include "harness/row.hpp"

namespace bench {
namespace {

using enum Work;
using enum Type;

constexpr float byte_scale = 1.0F / 255;

std::vector<Row> softmax_rows(Type type) {
  return {
      {softmax, {8192, 8192}, type},  {softmax, {524288, 128}, type}, {softmax, {65536, 1000}, type},
      {softmax, {512, 128256}, type}, {softmax, {8, 128256}, type},   {softmax, {16, 21, 512, 512}, type, 1},
  };
}

Group main_rows() {
  const Dimensions large{8192, 8192};
  Group group{"main", softmax_rows(f32)};
  group.rows.insert(group.rows.end(), {
                                          {.work = masked_softmax, .shape = large, .scale = 0.125F},
                                          {.work = fused_gelu, .shape = large, .scale = 0.5F},
                                          {.work = gelu, .shape = large},
                                          {.work = gemm_add, .shape = large, .scale = 0.5F},
                                          {.work = pixel_mul, .shape = large},
                                          {.work = pixel_mul, .shape = large, .scale = 0.5F},
                                          {.work = pixel_mul, .shape = large, .by_row = true},
                                          {.work = stack, .shape = large, .axis = 0},
                                          {.work = stack, .shape = large},
                                          {.work = stack, .shape = large, .type = u8},
                                      });
  return group;
}

Group narrow_rows() {
  const Dimensions large{8192, 8192};
  Group group{"narrow", softmax_rows(f16)};
  group.rows.insert(group.rows.end(), {
                                          {.work = softmax, .shape = large, .type = bf16},
                                          {.work = gelu, .shape = large, .type = f16},
                                          {.work = pixel_mul, .shape = large, .type = f16},
                                          {.work = pixel_mul, .shape = large, .type = bf16},
                                          {.work = pixel_mul, .shape = large, .type = u8, .scale = byte_scale},
                                      });
  return group;
}

Group norm_rows() {
  return {"norm",
          {
              {layer_norm, {8192, 8192}},
              {layer_norm, {65536, 768}, f16},
              {rms_norm, {8192, 8192}},
              {rms_norm, {16384, 4096}, bf16},
              {reduce, {8192, 8192}},
              {reduce, {8192, 8192}, f32, 0},
          }};
}

Group take_rows() { return {"take", {{take, {131072, 512}}, {take, {4194304, 16}}}}; }

Group gemm_rows() {
  return {"gemm",
          {
              {gemm, {1024, 1024, 1024}},
              {gemm, {4096, 4096, 4096}},
              {gemm, {1024, 1024, 1024}, f16},
              {gemm, {4096, 4096, 4096}, f16},
              {gemm, {2039, 2053, 2063}},
              {gemm, {4093, 4091, 4095}},
              {gemm, {1, 4096, 4096}},
              {gemm_gelu, {1024, 768, 3072}},
          }};
}

/// Products with a short side: a small batch, a convolution's few channels, a colour matrix.
Group thin_rows() {
  return {"thin",
          {
              {gemm, {16, 4096, 14336}},
              {gemm, {4, 4096, 14336}, f16},
              {gemm, {8294400, 3, 3}},
              {gemm, {1000000, 16, 16}},
              {gemm, {1000000, 32, 32}, f16},
              {gemm, {400000, 144, 24}},
              {gemm, {64, 400000, 64}},
          }};
}

Group odd_rows() {
  return {"odd",
          {
              {.work = softmax, .shape = {8191, 4099}},
              {.work = softmax, .shape = {8191, 4099}, .type = f16},
              {.work = softmax, .shape = {8192, 8192}, .axis = 0},
              {.work = softmax, .shape = {2097152, 16}},
              {.work = softmax, .shape = {1600000, 21}},
              {.work = softmax, .shape = {3200000, 21}, .type = f16},
              {.work = softmax, .shape = {340000, 197}},
              {.work = softmax, .shape = {1024, 50257}},
              {.work = softmax, .shape = {1024, 50257}, .type = f16},
              {.work = softmax, .shape = {8, 21, 473, 473}, .axis = 1},
              {.work = softmax, .shape = {500000, 21, 3}, .axis = 1},
              {.work = gelu, .shape = {8191, 4099}, .type = f16},
              {.work = pixel_mul, .shape = {8191, 8000}, .type = u8, .scale = byte_scale, .padding = 3},
              {.work = pixel_mul, .shape = {100001, 333}, .type = f16, .by_row = true},
              {.work = pixel_mul, .shape = {16777216, 3}, .by_row = true},
              {.work = pixel_mul, .shape = {16777216, 3}, .type = u8, .scale = byte_scale, .by_row = true},
              {.work = stack, .shape = {8191, 4099}, .axis = 0},
              {.work = stack, .shape = {8388608, 2}, .axis = 1},
              {.work = gelu, .shape = {8192, 4000}, .padding = 100},
          }};
}

/// Sizes that cross every threshold between variants.
Group sweep_rows() {
  Group group{"sweep", {}};
  for (Index size = 64; size <= Index{1} << 26; size *= 16) group.rows.push_back({relu, {size}});
  for (Index length = 4; length <= Index{1} << 24; length *= 16) {
    group.rows.push_back({softmax, {(Index{1} << 24) / length, length}});
  }
  return group;
}

}  // namespace

std::vector<Group> groups() {
  return {main_rows(),
          narrow_rows(),
          norm_rows(),
          take_rows(),
          gemm_rows(),
          thin_rows(),
          {"lrn", {{.work = lrn, .shape = {32, 256, 56, 56}, .axis = 1}}},
          odd_rows(),
          {"call", {{.work = relu, .shape = {16}}, {.work = relu, .shape = {16}, .plain = true}}},
          sweep_rows()};
}

}  // namespace bench

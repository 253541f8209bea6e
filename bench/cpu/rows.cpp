// The CPU's rows.
#include "harness/row.hpp"

namespace bench {
namespace {

using enum Work;
using enum Type;

constexpr Index in_cache = Index{1} << 16;
constexpr Index out_of_cache = Index{1} << 24;
constexpr float byte_scale = 1.0F / 255;

Group main_rows() {
  Group group{"main",
              {
                  {.work = softmax, .shape = {1, 1000}},
                  {.work = softmax, .shape = {1536, 128}},
                  {.work = softmax, .shape = {1024, 1024}},
                  {.work = softmax, .shape = {8, 128256}},
                  {.work = softmax, .shape = {8192, 8192}},
                  {.work = softmax, .shape = {1, 21, 256, 256}, .axis = 1},
                  {.work = masked_softmax, .shape = {1536, 128}, .scale = 0.125F},
                  {.work = fused_gelu, .shape = {out_of_cache}, .scale = 0.5F},
                  {.work = gemm_add, .shape = {256, 256}, .scale = 0.5F},
                  {.work = gemm_add, .shape = {4096, 4096}, .scale = 0.5F},
                  {.work = pixel_mul, .shape = {1080, 1920, 3}},
                  {.work = pixel_mul, .shape = {1080, 1920, 3}, .type = u8, .scale = byte_scale},
                  {.work = stack, .shape = {1080, 1920}, .axis = 0},
                  {.work = stack, .shape = {1080, 1920}},
                  {.work = stack, .shape = {1080, 1920}, .type = u8, .axis = 0},
                  {.work = stack, .shape = {1080, 1920}, .type = u8},
              }};
  for (const Index size : {in_cache, out_of_cache}) {
    for (const Work work : {relu, logistic, tanh, gelu, swish, softplus, elu}) group.rows.push_back({work, {size}});
  }
  return group;
}

/// A server's last-level cache can hold a main row's operands, or only the copy's. These are beyond any cache.
Group memory_rows() {
  constexpr Index size = Index{1} << 26;
  Group group{"memory",
              {
                  {.work = fused_gelu, .shape = {size}, .scale = 0.5F},
                  {.work = gemm_add, .shape = {8192, 8192}, .scale = 0.5F},
                  {.work = pixel_mul, .shape = {size}},
                  {.work = stack, .shape = {4320, 7680}, .axis = 0},
                  {.work = stack, .shape = {4320, 7680}},
              }};
  for (const Work work : {relu, logistic, tanh, gelu, swish, softplus, elu}) group.rows.push_back({work, {size}});
  return group;
}

Group gemm_rows() {
  return {"gemm",
          {
              {.work = gemm, .shape = {64, 64, 64}},
              {.work = gemm, .shape = {256, 256, 256}},
              {.work = gemm, .shape = {256, 256, 256}, .packed = true},
              {.work = gemm, .shape = {1024, 1024, 1024}},
              {.work = gemm, .shape = {1024, 1024, 1024}, .packed = true},
              {.work = gemm, .shape = {128, 768, 3072}, .packed = true},
              {.work = gemm_gelu, .shape = {128, 768, 3072}, .packed = true},
              {.work = gemm, .shape = {1, 4096, 4096}},
              {.work = gemm, .shape = {4, 4096, 4096}},
              {.work = gemm, .shape = {67, 61, 71}},
              {.work = gemm, .shape = {1009, 1013, 1019}},
          }};
}

/// Products with a short side: a small batch, a convolution's few channels, a colour matrix.
Group thin_rows() {
  Group group{"thin", {}};
  for (const Dimensions& shape : {Dimensions{8, 1024, 1024},
                                  {16, 4096, 4096},
                                  {32, 768, 3072},
                                  {60000, 16, 16},
                                  {12544, 32, 32},
                                  {24, 144, 3136},
                                  {3, 3, 2073600},
                                  {2, 2048, 100},
                                  {72, 560, 18},
                                  {332, 64, 6},
                                  {400000, 64, 16},
                                  {20000, 1024, 16},
                                  {12, 3000, 3001},
                                  {1, 512, 100},
                                  {3, 3, 50176},
                                  {1000, 1, 1000},
                                  {7, 20000, 7}}) {
    group.rows.push_back({gemm, shape});
  }
  for (const Dimensions& shape : {Dimensions{8, 1024, 1024},
                                  {8, 4096, 4096},
                                  {40, 768, 3072},
                                  {64, 4096, 4096},
                                  {13, 280, 33},
                                  {16, 64, 4000},
                                  {16, 4096, 4096},
                                  {12, 256, 50000}})
    group.rows.push_back({.work = gemm, .shape = shape, .transposed = true});
  return group;
}

Group camera_rows() {
  return {"camera",
          {
              {grey, {1080, 1920}, u8},
              {grey, {1080, 1920}},
              {Work::gamma, {1080, 1920, 3}, u8},
              {.work = pixel_mul, .shape = {2160, 3840, 3}, .type = u8, .scale = byte_scale},
          }};
}

Group lrn_rows() {
  return {"lrn",
          {
              {.work = lrn, .shape = {1, 96, 55, 55}, .axis = 1},
              {.work = lrn, .shape = {16, 256, 56, 56}, .axis = 1},
              {.work = lrn, .shape = {1, 55, 55, 96}},
          }};
}

Group norm_rows() {
  Group group{"norms", {}};
  for (const Dimensions& shape : {Dimensions{1, 768}, Dimensions{1, 4096}, Dimensions{100003, 200}}) {
    for (const Work work : {layer_norm, rms_norm}) group.rows.push_back({work, shape});
  }
  for (const Dimensions& shape : {Dimensions{128, 384}, {1024, 768}, {4096, 4096}}) {
    for (const Work work : {layer_norm, rms_norm, reduce}) group.rows.push_back({work, shape});
    group.rows.push_back({.work = reduce, .shape = shape, .axis = 0});
  }
  for (const Dimensions& shape : {Dimensions{8191, 20}, {1021, 251}}) {
    for (const Index axis : {-1, 0}) group.rows.push_back({.work = reduce, .shape = shape, .axis = axis});
  }
  group.rows.push_back({.work = reduce, .shape = {65536, 384}, .axis = 0});
  // Pairs of pixels, and the keypoints of poses.
  group.rows.push_back({.work = reduce, .shape = {3136, 2, 32}, .axis = 1});
  group.rows.push_back({.work = reduce, .shape = {4096, 17, 3}, .axis = 1});
  return group;
}

/// Along the channels of images whose planes lie one after another.
Group plane_rows() {
  Group group{"planes", {}};
  for (const Dimensions& shape : {Dimensions{1, 150, 128, 128},
                                  {1, 171, 65, 65},
                                  {1, 80, 256, 256},
                                  {1, 19, 512, 1024},
                                  {1, 96, 56, 56},
                                  {1, 256, 64, 64},
                                  {8, 384, 14, 14},
                                  {8, 768, 7, 7}}) {
    for (const Work work : {softmax, layer_norm}) group.rows.push_back({.work = work, .shape = shape, .axis = 1});
  }
  return group;
}

Group take_rows() {
  return {
      "take",
      {{take, {256, 384}}, {take, {30522, 384}}, {take, {65536, 16}}, {take, {in_cache, 3}}, {take, {in_cache, 1}}}};
}

Group narrow_rows() {
  Group group{"narrow", {}};
  for (const Type type : {f16, bf16}) {
    group.rows.push_back({softmax, {1024, 1024}, type});
    group.rows.push_back({softmax, {8, 128256}, type});
    group.rows.push_back({gelu, {in_cache}, type});
    group.rows.push_back({pixel_mul, {out_of_cache}, type});
    group.rows.push_back({gemm, {512, 512, 512}, type});
    // A few tokens by a layer's weights, by an attention head's keys, and by its values.
    group.rows.push_back({gemm, {4, 4096, 8192}, type});
    group.rows.push_back({.work = gemm, .shape = {8, 128, 8192}, .type = type, .transposed = true});
    group.rows.push_back({gemm, {1, 8192, 64}, type});
    group.rows.push_back({.work = gemm, .shape = {5, 4096, 8192}, .type = type, .packed = true});
    // Stored embeddings by a few queries.
    group.rows.push_back({gemm, {50000, 384, 8}, type});
  }
  return group;
}

Group odd_rows() {
  return {"odd",
          {
              {.work = softmax, .shape = {1, 1009}},
              {.work = softmax, .shape = {1531, 127}},
              {.work = softmax, .shape = {20011, 10}},
              {.work = softmax, .shape = {400009, 21}},
              {.work = softmax, .shape = {80021, 100}},
              {.work = softmax, .shape = {32768, 1000}},
              {.work = softmax, .shape = {8191, 8250}},
              {.work = softmax, .shape = {512, 50257}},
              {.work = softmax, .shape = {16381, 8}, .axis = 0},
              {.work = softmax, .shape = {1021, 1031}},
              {.work = softmax, .shape = {1, 19, 251, 257}, .axis = 1},
              {.work = softmax, .shape = {4, 2, 251, 257}, .axis = 1},
              {.work = softmax, .shape = {271, 3, 49}, .axis = 1},
              {.work = gemm, .shape = {64, 64, 65}},
              {.work = gemm, .shape = {100003, 3, 3}},
              {.work = gelu, .shape = {65521}},
              {.work = gemm_add, .shape = {251, 257}, .scale = 0.5F},
              {.work = pixel_mul, .shape = {1079, 1917, 3}, .type = u8, .scale = byte_scale},
              {.work = pixel_mul, .shape = {251, 257}, .by_row = true},
              {.work = pixel_mul, .shape = {3001, 21}, .by_row = true},
              {.work = pixel_mul, .shape = {100003, 196}, .by_row = true},
              {.work = pixel_mul, .shape = {3001, 21}, .type = u8, .scale = byte_scale, .by_row = true},
              {.work = stack, .shape = {1079, 1917}},
              {.work = softmax, .shape = {1536, 125}, .padding = 8},
              {.work = gelu, .shape = {256, 250}, .padding = 13},
              {.work = relu, .shape = {4096, 4000}, .padding = 100},
              {.work = gelu, .shape = {8640, 960}, .padding = 960},
              {.work = pixel_mul, .shape = {480, 100}, .type = u8, .scale = byte_scale, .padding = 540},
              {.work = pixel_mul, .shape = {1080, 5757}, .type = u8, .scale = byte_scale, .padding = 131},
          }};
}

/// The cost of a call.
Group call_rows() {
  Group group{"call", {}};
  for (const Work work : {relu, gelu, pixel_mul, softmax}) {
    for (const bool plain : {false, true}) group.rows.push_back({.work = work, .shape = {16}, .plain = plain});
  }
  return group;
}

Group thread_rows() {
  Group group{"threads", {}};
  for (const Index size : {32, 128, 1024})
    group.rows.push_back({.work = gemm, .shape = {size, size, size}, .threads = 2});
  for (const Index size : {1 << 10, 1 << 13, 1 << 16, 3 << 15, 1 << 19, 1 << 24}) {
    group.rows.push_back({.work = relu, .shape = {size}, .threads = 2});
    group.rows.push_back({.work = softmax, .shape = {size / 1024, 1024}, .threads = 2});
  }
  // Threads that divided these by columns would share cache lines.
  group.rows.push_back({.work = gemm, .shape = {500, 16, 1500}, .threads = 2});
  for (const Index columns : {16, 400, 16384}) {
    for (const Work work : {softmax, reduce})
      group.rows.push_back({.work = work, .shape = {(1 << 21) / columns, columns}, .axis = 0, .threads = 2});
  }
  return group;
}

/// Sizes and row lengths that cross every threshold between variants.
Group sweep_rows() {
  Group group{"sweep", {}};
  for (Index size = 16; size <= Index{1} << 26; size *= 4) group.rows.push_back({tanh, {size}});
  for (Index size = 16; size <= Index{1} << 26; size *= 4) group.rows.push_back({softmax, {size}});
  for (Index length = 2; length <= 2048; length *= 4) group.rows.push_back({softmax, {in_cache / length, length}});
  return group;
}

}  // namespace

std::vector<Group> groups() {
  return {main_rows(), memory_rows(), gemm_rows(),   thin_rows(), lrn_rows(),  norm_rows(),   plane_rows(),
          take_rows(), camera_rows(), narrow_rows(), odd_rows(),  call_rows(), thread_rows(), sweep_rows()};
}

}  // namespace bench

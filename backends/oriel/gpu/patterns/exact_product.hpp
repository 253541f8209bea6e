// Source for the integer product of PixelMul, in 32-bit arithmetic: GLSL has nothing wider.
#pragma once

#include <string>

#include "oriel/fusion/patterns/exact_product.hpp"
#include "oriel/gpu/patterns/elementwise.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The elementwise task of an `ExactProduct`. It rounds the product's magnitude, and puts the sign back afterwards.
struct ProductTask {
  static constexpr std::string_view name = "exact product";

  Rounding rounding;
  Overflow overflow;
  int shift;

  /// The quotient is `(size + bias + (the unrounded quotient's last bit & tie)) / divisor`, rounded down.
  void declare(Interface& call) const {
    const bool by_255 = shift == shift_for_255;
    const bool rounds = rounding != Rounding::to_zero && shift != 0;
    const bool has_ties = rounds && !by_255;
    const std::uint32_t below_half = !rounds ? 0 : by_255 ? 127 : (1U << static_cast<unsigned>(shift - 1)) - 1;
    call.constant("SATURATES", overflow == Overflow::saturate ? 1 : 0);
    call.integer("scale", shift);
    call.bits("bias_below", below_half);
    call.bits("bias_above", below_half + (has_ties && rounding == Rounding::half_up ? 1 : 0));
    call.bits("tie", has_ties && rounding == Rounding::nearest_even ? 1 : 0);
  }

  [[nodiscard]] static TaskSource compute(Writer& writer) {
    const ElementType type = writer.call().region(0).type;
    const IntegerRange range = range_of(type);
    const ElementType a = writer.call().region(1).type;
    const ElementType b = writer.call().region(2).type;
    const bool of_bytes = size_of(a) == 1 && size_of(b) == 1;
    writer.define(routine(filled(R"(int product(int a, int b, int scale, uint bias_below, uint bias_above, uint tie) {
                                      bool negative = ${has_signs} && (a ^ b) < 0;
                                      uint size_a = ${has_signs} && a < 0 ? 0u - uint(a) : uint(a);
                                      uint size_b = ${has_signs} && b < 0 ? 0u - uint(b) : uint(b);
                                      uint size = size_a * size_b;
                                      uint bias = (negative ? bias_below : bias_above) + ((size >> max(scale, 0)) & tie);
                                      ${divide}
                                      if (SATURATES != 0) size = min(${bounded}, negative ? ${lowest}u : ${highest}u);
                                      return int(negative ? 0u - size : size);
                                    })",
                                 {{"divide", type == ElementType::int32 ? long_division
                                             : of_bytes                 ? byte_division
                                                                        : short_division},
                                  {"bounded", type == ElementType::int32 ? "high != 0u ? 0xFFFFFFFFu : size" : "size"},
                                  {"has_signs", range_of(a).lowest < 0 || range_of(b).lowest < 0 ? "true" : "false"},
                                  {"lowest", -range.lowest},
                                  {"highest", range.highest}})));
    return {R"(int a[WIDTH];
              int b[WIDTH];
              unpack_integers_x1(raw_x1[k], a);
              unpack_integers_x2(raw_x2[k], b);
              if (scale < 0) {
                UNROLL for (int j = 0; j < WIDTH; ++j) a[j] = product(a[j], b[j], -1, bias_above, bias_above, 0u);
              } else if (scale == 0) {
                UNROLL for (int j = 0; j < WIDTH; ++j) a[j] = product(a[j], b[j], 0, 0u, 0u, 0u);
              } else {
                UNROLL for (int j = 0; j < WIDTH; ++j) a[j] = product(a[j], b[j], scale, bias_below, bias_above, tie);
              }
              uvec4 result = pack_integers_x0(a);)"};
  }

  /// 0x8081 / 2^23 divides by 255 exactly below 2^16.
  static constexpr std::string_view byte_division = R"(
      size += bias;
      size = scale < 0 ? size * 0x8081u >> 23 : size >> scale;)";

  /// Even 65535 squared leaves room for the bias.
  static constexpr std::string_view short_division = R"(
      size += bias;
      size = (scale < 0 ? high_product(size, 0x80808081u) : size) >> (scale < 0 ? 7 : scale);)";

  static constexpr std::string_view long_division = R"(
      size += bias;
      uint high = high_product(size_a, size_b) + (size < bias ? 1u : 0u);
      if (scale < 0) {
        // Long division, 16 bits at a time.
        uint upper = (high % 255u) << 16 | size >> 16;
        uint lower = (upper % 255u) << 16 | (size & 0xFFFFu);
        high /= 255u;
        size = (upper / 255u) << 16 | lower / 255u;
      } else {
        size = size >> scale | high << 1 << (31 - scale);
        high >>= scale;
      })";
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

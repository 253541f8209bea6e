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
    const bool by_words = type == ElementType::uint8 && a == type && b == type && writer.call().region(0).width >= 4;
    // Each branch unpacks for itself. Before the branches, NVIDIA's GLSL compiler makes slower code of that.
    const auto by_elements = [](std::string_view scaling) {
      return filled(R"(int a[WIDTH];
                       int b[WIDTH];
                       unpack_integers_x1(raw_x1[k], a);
                       unpack_integers_x2(raw_x2[k], b);
                       UNROLL for (int j = 0; j < WIDTH; ++j) a[j] = product(a[j], b[j], ${scaling});
                       result = pack_integers_x0(a);)",
                    {{"scaling", scaling}});
    };
    return {filled(R"(uvec4 result;
                      if (scale < 0) {
                        ${by_255}
                      } else if (scale == 0) {
                        ${plain}
                      } else {
                        ${shifted}
                      })",
                   {{"by_255", by_words ? by_255_in_words(writer) : by_elements("-1, bias_above, bias_above, 0u")},
                    {"plain", by_elements("0, 0u, 0u, 0u")},
                    {"shifted", by_elements("scale, bias_below, bias_above, tie")}})};
  }

  /// Bytes over 255 need no saturation, and two of their products fit in a word, where they are divided together.
  /// With `t` one more than a dividend, its quotient is `(t + (t >> 8)) >> 8`.
  static std::string by_255_in_words(Writer& writer) {
    writer.define(routine(R"(uint four_products(uint a, uint b, uint bias) {
      uint even = (a & 0xFFu) * (b & 0xFFu) + bias + (a & 0xFF0000u) * (b >> 16 & 0xFFu);
      uint odd = (a >> 8 & 0xFFu) * (b >> 8 & 0xFFu) + bias + (a >> 8 & 0xFF0000u) * (b >> 24);
      even += even >> 8 & 0xFF00FFu;
      odd += odd >> 8 & 0xFF00FFu;
      return (even >> 8 & 0xFF00FFu) | (odd & 0xFF00FF00u);
    })"));
    const auto word = [](Index i) {
      return "four_products(" + word_of("raw_x1[k]", i) + ", " + word_of("raw_x2[k]", i) +
             ", (bias_above + 1u) * 0x10001u)";
    };
    return "result = " + packet_of(writer.call().region(0).width / 4, 4, word) + ';';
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

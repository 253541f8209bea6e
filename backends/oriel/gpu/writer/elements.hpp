// Source that converts between stored elements and numbers, one at a time or a packet at a time, with ties to even.
//
//   float decode_<type>(uint bits)     from the low bits; the others are ignored
//   uint encode_<type>(float x)        a floating-point element in the low bits; the others are 0
//   uint tally_<type>(float x)         `tally_base` plus how far an integer element is above its type's lowest
//   int widen_<type>(uint bits)        an integer element's value
//
// and for the operand `x<i>`, whose packet is held as the bytes of a `uvec4`:
//
//   void unpack_x<i>(uvec4 raw, OUT float values[WIDTH])     uvec4 pack_x<i>(float values[WIDTH])
//   void unpack_integers_x<i>(uvec4 raw, OUT int values[WIDTH])     uvec4 pack_integers_x<i>(int values[WIDTH])
#pragma once

#include <bit>
#include <string>

#include "oriel/gpu/writer/dialect.hpp"
#include "oriel/gpu/writer/region.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

struct IntegerRange {
  Index lowest;
  Index highest;
};

/// Of an integer type of up to 32 bits.
constexpr IntegerRange range_of(ElementType type) {
  const Index values = Index{1} << (8 * size_of(type));
  const bool is_signed = type == ElementType::int8 || type == ElementType::int16 || type == ElementType::int32;
  return is_signed ? IntegerRange{-values / 2, values / 2 - 1} : IntegerRange{0, values - 1};
}

/// The literal whose low `bytes` bytes, at most four, are set.
inline std::string low_mask(Index bytes) { return "0x" + std::string(static_cast<std::size_t>(2 * bytes), 'F') + 'u'; }

/// One of the four words of the packet `raw`.
inline std::string word_of(std::string_view raw, Index word) { return std::string(raw) + '.' + "xyzw"[word]; }

/// A `uint` whose low bits are those from `byte` on in the packet `raw`.
inline std::string bits_at(std::string_view raw, Index byte) {
  const std::string word = word_of(raw, byte / 4);
  return byte % 4 == 0 ? word : '(' + word + " >> " + std::to_string(byte % 4 * 8) + ')';
}

/// A `uvec4` made of `count` pieces of `size` bytes, at most four. `piece(i)` is a `uint` with nothing above them.
template <class Piece>
std::string packet_of(Index count, Index size, const Piece& piece) {
  std::string words;
  for (Index word = 0; word < 4; ++word) {
    std::string text;
    for (Index i = word * 4 / size; i < count && i * size < 4 * (word + 1); ++i) {
      text += text.empty() ? piece(i) : " | " + piece(i) + " << " + std::to_string(i * size % 4 * 8);
    }
    words += (text.empty() ? "0u" : text) + ", ";
  }
  return "uvec4(" + closed_list(words) + ')';
}

/// The bits of 1.5 * 2^23. Adding that number leaves the nearest even integer at the bottom of the significand.
inline constexpr std::uint32_t tally_base = 0x4B400000;

/// A `uvec4` of `count` integers of up to two bytes, from their tallies. Sums take fewer instructions than masks.
template <class Tally>
std::string packet_of_tallies(Index count, ElementType type, const Tally& tally) {
  const Index size = size_of(type);
  const Index per_word = 4 / size;
  return packet_of(divide_up(count, per_word), 4, [&](Index word) {
    std::string sum;
    std::uint32_t bases = 0;
    std::uint32_t signs = 0;
    for (Index i = word * per_word; i < smaller_of(count, (word + 1) * per_word); ++i) {
      const std::uint32_t place = 1U << static_cast<unsigned>(i % per_word * size * 8);
      sum += tally(i) + " * " + std::to_string(place) + "u + ";
      bases += tally_base * place;
      signs += static_cast<std::uint32_t>(-range_of(type).lowest) * place;
    }
    return "((" + sum + std::to_string(0U - bases) + "u) ^ " + std::to_string(signs) + "u)";
  });
}

/// The conversions of single elements that no dialect has to supply.
inline Definitions element_library() {
  Definitions library{macro("decode_float", "(bits) from_bits(bits)"),
                      macro("encode_float", "(x) bits_of(x)"),
                      macro("decode_bfloat16", "(bits) from_bits((bits) << 16)"),
                      macro("decode_upper_bfloat16", "(bits) from_bits((bits) & 0xFFFF0000u)"),
                      macro("encode_half", "(x) encode_half_pair(x, 0.0f)"),
                      macro("widen_int32", "(bits) int(bits)")};
  for (const auto type : {ElementType::uint8, ElementType::int8, ElementType::uint16, ElementType::int16}) {
    const IntegerRange range = range_of(type);
    const auto add = [&](std::string_view text) {
      library.push_back(
          routine(filled(text, {{"type", name_of(type)},
                                {"mask", low_mask(size_of(type))},
                                {"spare", 32 - 8 * size_of(type)},
                                {"shifter", static_cast<Index>(std::bit_cast<float>(tally_base)) - range.lowest},
                                {"lowest", range.lowest},
                                {"highest", range.highest}})));
    };
    add(range.lowest == 0 ? "int widen_${type}(uint bits) { return int(bits & ${mask}); }"
                          : "int widen_${type}(uint bits) { return int(bits << ${spare}) >> ${spare}; }");
    add("float decode_${type}(uint bits) { return float(widen_${type}(bits)); }");
    add(range.lowest == 0
            ? "float bound_${type}(float x) { return min(positive_or_zero(x), ${highest}.0f); }"
            : "float bound_${type}(float x) { return is_nan(x) ? 0.0f : clamp(x, ${lowest}.0f, ${highest}.0f); }");
    add("uint tally_${type}(float x) { return bits_of(bound_${type}(x) + ${shifter}.0f); }");
  }
  return library;
}

/// The conversions of whole packets of the operand `name`.
inline Definitions packet_conversions(const std::string& name, const Region& region) {
  const Index size = size_of(region.type);
  if (size > 4) return {};
  const std::string type = name_of(region.type);
  const auto value = [](Index i) { return "values[" + std::to_string(i) + ']'; };

  const auto unpack = [&](const std::string& function, const std::string& number, const std::string& convert) {
    const auto converted = [&](Index i) {
      const bool is_upper = is_float(region.type) && size == 2 && i % 2 == 1;
      if (is_upper) return convert + "upper_" + type + '(' + word_of("raw", i / 2) + ')';
      return convert + type + '(' + bits_at("raw", i * size) + ')';
    };
    std::string body;
    for (Index i = 0; i < region.width; ++i) {
      const bool is_copy = region.layout == Layout::repeated && i > 0;
      body += value(i) + " = " + (is_copy ? value(0) : converted(i)) + ";\n";
    }
    return routine("void " + function + name + "(uvec4 raw, OUT " + number + ' ' + value(region.width) + ") {\n" +
                   body + '}');
  };
  const auto pack = [&](const std::string& function, const std::string& number, const std::string& packet) {
    return routine("uvec4 " + function + name + '(' + number + ' ' + value(region.width) + ") {\nreturn " + packet +
                   ";\n}");
  };

  const auto one = [&](Index i) { return "encode_" + type + '(' + value(i) + ')'; };
  const auto two = [&](Index i) { return "encode_" + type + "_pair(" + value(2 * i) + ", " + value(2 * i + 1) + ')'; };
  const auto integer = [&](Index i) { return "(uint(" + value(i) + ") & " + low_mask(size) + ')'; };
  const bool in_pairs = is_float(region.type) && size == 2 && region.width > 1;
  const auto tally = [&](Index i) { return "tally_" + type + '(' + value(i) + ')'; };
  const std::string packed = !is_float(region.type) ? packet_of_tallies(region.width, region.type, tally)
                             : in_pairs             ? packet_of(region.width / 2, 4, two)
                                                    : packet_of(region.width, size, one);
  return {unpack("unpack_", "float", "decode_"), unpack("unpack_integers_", "int", "widen_"),
          pack("pack_", "float", packed), pack("pack_integers_", "int", packet_of(region.width, size, integer))};
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The common language in GLSL ES 3.10, with `precise`, sub-groups and narrow stores where the device has them.
#pragma once

#include <array>
#include <bit>

#include "oriel/gpu/writer/dialect.hpp"
#include "oriel/gpu/writer/interface.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class GlslDialect final : public Dialect {
 public:
  using Dialect::Dialect;

  [[nodiscard]] Definitions library(const Envelope& envelope) const override {
    Definitions library{
        macro("Offset", " int"),
        // Reading the number of groups costs a small launch a fifteenth of its time.
        macro("LAUNCH_INDEX", driver().limits().group_count[0] >= largest_count
                                  ? " int(gl_WorkGroupID.x)"
                                  : " int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)"),
        macro("LOCAL_INDEX", " int(gl_LocalInvocationID.x)"),
        // NVIDIA's barrier orders shared memory by itself, and its fence would wait for global memory too.
        macro("BARRIER", is_nvidia(driver()) ? " barrier()" : " memoryBarrierShared(); barrier()"),
        macro("BUFFER_BARRIER", is_nvidia(driver()) ? " barrier()" : " groupMemoryBarrier(); barrier()"),
        macro("UNROLL", ""),
        macro("OUT", " out"),
        macro("bits_of", "(x) floatBitsToUint(x)"),
        macro("from_bits", "(x) uintBitsToFloat(x)"),
        macro("magnitude", "(x) abs(x)"),
        macro("either_larger", "(a, b) max(a, b)"),
        macro("inverse_root", "(x) inversesqrt(x)"),
        macro("nearest_even", "(x) roundEven(x)"),
        macro("decode_half", "(bits) unpackHalf2x16(bits).x"),
        macro("decode_upper_half", "(bits) unpackHalf2x16(bits).y"),
        macro("shuffle_xor", "(value, distance) subgroupShuffleXor(value, uint(distance))"),
        routine(R"(uint high_product(uint a, uint b) {
          uint high, low;
          umulExtended(a, b, high, low);
          return high;
        })"),
        routine(R"(float with_sign(float x, float of) {
          return from_bits((bits_of(x) & 0x7FFFFFFFu) | (bits_of(of) & 0x80000000u));
        })"),
        // GLSL leaves the root of a negative number undefined, and may take a subnormal, whose root is normal, for 0.
        routine(R"(float square_root(float x) {
          uint bits = bits_of(x);
          if (bits > 0x80000000u) return from_bits(bits | 0x7FC00000u);
          return bits < 0x800000u ? sqrt(float(2u * bits)) * from_bits(0x1A000000u) : sqrt(x);
        })"),
    };
    append(library, follows_ieee() ? native() : guarded());
    append(library, portable_comparisons());
    append(library, portable_bfloat16());
    for (std::size_t buffer = 0; buffer < envelope.written.size(); ++buffer) {
      for (const Unit& unit : units) {
        const std::string name = unit.array + std::to_string(buffer);
        library.push_back(
            {name, filled("layout(std430, binding = ${i}) ${access}buffer Block_${name} { ${type} ${name}[]; };",
                          {{"i", static_cast<Index>(buffer)},
                           {"access", envelope.written[buffer] ? "" : "readonly "},
                           {"type", unit.type},
                           {"name", name}})});
      }
    }
    return library;
  }

  [[nodiscard]] bool has_units(Index bytes, const Envelope& envelope) const override {
    if (bytes < 4) return envelope.units == Units::all && driver().features().narrow_storage;
    return bytes == 4 || envelope.units != Units::words;
  }

  // Each size of unit is a block of its own on the buffer's binding, and counts against the limit.
  [[nodiscard]] bool fits(std::string_view program) const override {
    constexpr std::string_view mark = "buffer Block_";
    Index blocks = 0;
    for (auto at = program.find(mark); at != std::string_view::npos; at = program.find(mark, at + 1)) ++blocks;
    return blocks <= driver().limits().buffers;
  }

  [[nodiscard]] std::string unit(Index buffer, Index bytes, std::string_view index) const override {
    const Unit& unit = units[static_cast<std::size_t>(std::countr_zero(static_cast<std::uint64_t>(bytes)))];
    return unit.array + std::to_string(buffer) + '[' + std::string(index) + ']';
  }

  [[nodiscard]] std::string define(const Accessor& accessor, Index /*buffer*/) const override {
    return accessor.result + ' ' + accessor.name + '(' + accessor.parameters + ") {\n" + accessor.body + "\n}";
  }

  [[nodiscard]] std::string argument(Index word) const override {
    return "arguments[" + std::to_string(word / 4) + "]." + "xyzw"[word % 4];
  }

  [[nodiscard]] std::string entry(const Envelope& envelope, const std::string& body) const override {
    std::string shared;
    for (const std::string& declaration : envelope.shared) shared += "shared " + declaration + ";\n";
    return filled(R"(layout(local_size_x = ${group_size}) in;
                     uniform uvec4 arguments[${vectors}];
                     ${shared}void main() {
                       ${body}
                     })",
                  {{"group_size", envelope.group_size},
                   {"vectors", (envelope.argument_words + 3) / 4},
                   {"shared", shared},
                   {"body", body}});
  }

  [[nodiscard]] std::string preamble(std::string_view program) const override {
    std::string text = "#version 310 es\n";
    if (refers_to(program, "shuffle_xor")) text += "#extension GL_KHR_shader_subgroup_shuffle : require\n";
    if (refers_to(program, "uint8_t") || refers_to(program, "uint16_t"))
      text += "#extension GL_NV_gpu_shader5 : require\n";
    // Without `precise`, compilers reorder sums and products. They cannot see through a 0 that only the launch knows.
    constexpr std::string_view contractible =
        "#define PRECISE\n"
        "#define rounded(x) uintBitsToFloat(floatBitsToUint(x) ^ gl_WorkGroupID.z)\n"
        "#define multiply_add(a, b, c) ((a) * (b) + (c))\n";
    if (driver().features().glsl_version < 320) {
      text += contractible;
    } else {
      text += filled(R"(#ifdef GL_EXT_gpu_shader5
                        #extension GL_EXT_gpu_shader5 : enable
                        #define PRECISE precise
                        #define rounded(x) (x)
                        #define multiply_add(a, b, c) fma(a, b, c)
                        #else
                        ${contractible}#endif
                     )",
                     {{"contractible", contractible}});
    }
    return text + "precision highp float;\nprecision highp int;\n";
  }

 private:
  struct Unit {
    const char* type;
    const char* array;
  };

  /// Of 1, 2, 4, 8 and 16 bytes.
  static constexpr std::array<Unit, 5> units{
      {{"uint8_t", "bytes"}, {"uint16_t", "shorts"}, {"uint", "words"}, {"uvec2", "pairs"}, {"uvec4", "quads"}}};

  // The specification leaves open how `packHalf2x16` rounds and what `isnan`, `min` and `exp2` make of a NaN.
  [[nodiscard]] bool follows_ieee() const { return driver().features().subgroup_size != 0 && is_nvidia(driver()); }

  static Definitions native() {
    return {macro("is_nan", "(x) isnan(x)"), macro("capped", "(x, bound) min(x, bound)"),
            macro("positive_or_zero", "(x) max(x, 0.0f)"), macro("two_to_the", "(x) exp2(x)"),
            macro("encode_half_pair", "(a, b) packHalf2x16(vec2(a, b))")};
  }

  static Definitions guarded() {
    return {routine("bool is_nan(float x) { return (bits_of(x) & 0x7FFFFFFFu) > 0x7F800000u; }"),
            routine("float capped(float x, float bound) { return x < bound ? x : bound; }"),
            routine("float positive_or_zero(float x) { return is_nan(x) ? 0.0f : max(x, 0.0f); }"),
            routine("float two_to_the(float x) { return is_nan(x) ? x : x < -150.0f ? 0.0f : exp2(x); }"),
            routine(R"(uint round_to_half(float x) {
              uint size = bits_of(x) & 0x7FFFFFFFu;
              // Adding 1/2 leaves a subnormal's digits, rounded, at the bottom of the significand.
              uint subnormal = bits_of(from_bits(size) + 0.5f) - 0x3F000000u;
              uint normal = (size - 0x38000000u + 0xFFFu + ((size >> 13) & 1u)) >> 13;
              uint bits = is_nan(x) ? 0x7E00u : size < 0x38800000u ? subnormal : min(normal, 0x7C00u);
              return bits | ((bits_of(x) >> 16) & 0x8000u);
            })"),
            routine("uint encode_half_pair(float a, float b) { return round_to_half(a) | round_to_half(b) << 16; }")};
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

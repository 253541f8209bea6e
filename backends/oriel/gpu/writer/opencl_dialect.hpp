// The common language in OpenCL C 1.2, with inline PTX where NVIDIA's compiler takes it.
#pragma once

#include "oriel/gpu/writer/dialect.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class OpenClDialect final : public Dialect {
 public:
  using Dialect::Dialect;

  [[nodiscard]] Definitions library(const Envelope& envelope) const override {
    Definitions library{
        macro("int", "(x) ((int)(x))"),
        macro("uint", "(x) ((uint)(x))"),
        macro("uint8_t", "(x) ((uchar)(x))"),
        macro("uint16_t", "(x) ((ushort)(x))"),
        macro("float", "(x) ((float)(x))"),
        {"uvec2", "typedef uint2 uvec2;\n#define uvec2(x, y) ((uint2)(x, y))"},
        {"uvec4", "typedef uint4 uvec4;\n#define uvec4(x, y, z, w) ((uint4)(x, y, z, w))"},
        {"vec4", "typedef float4 vec4;\n#define vec4(x, y, z, w) ((float4)(x, y, z, w))"},
        {"Offset", envelope.long_offsets ? "typedef long Offset;" : "typedef int Offset;"},
        macro("LAUNCH_INDEX", " int(get_group_id(1) * get_num_groups(0) + get_group_id(0))"),
        macro("LOCAL_INDEX", " int(get_local_id(0))"),
        macro("BARRIER", " barrier(CLK_LOCAL_MEM_FENCE)"),
        macro("BUFFER_BARRIER", " barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"),
        macro("UNROLL", " _Pragma(\"unroll\")"),
        macro("OUT", ""),
        macro("PRECISE", ""),
        macro("rounded", "(x) (x)"),
        macro("bits_of", "(x) as_uint(x)"),
        macro("from_bits", "(x) as_float(x)"),
        macro("high_product", "(a, b) mul_hi(a, b)"),
        macro("multiply_add", driver().is_gpu() ? "(a, b, c) fma(a, b, c)" : "(a, b, c) ((a) * (b) + (c))"),
        macro("magnitude", "(x) fabs(x)"),
        macro("capped", "(x, bound) fmin(x, bound)"),
        macro("positive_or_zero", "(x) fmax(x, 0.0f)"),
        macro("either_larger", "(a, b) fmax(a, b)"),
        macro("with_sign", "(x, sign) copysign(x, sign)"),
        macro("square_root", "(x) sqrt(x)"),
        macro("inverse_root", "(x) rsqrt(x)"),
        macro("nearest_even", "(x) rint(x)"),
        routine("bool is_nan(float x) { return x != x; }"),
    };
    const GpuFeatures& features = driver().features();
    append(library, features.inline_ptx ? any_ptx() : portable());
    library.push_back(macro("decode_upper_half", "(bits) decode_half((bits) >> 16)"));
    if (features.inline_ptx && features.compute_capability >= 80) {
      append(library, ampere_ptx());
    } else {
      append(library, portable_comparisons());
      append(library, portable_bfloat16());
      library.push_back(routine(R"(uint encode_half_pair(float a, float b) {
        uint bits;
        vstore_half2_rte((float2)(a, b), 0, (private half*)&bits);
        return bits;
      })"));
    }
    return library;
  }

  [[nodiscard]] bool has_units(Index /*bytes*/, const Envelope& /*envelope*/) const override { return true; }

  [[nodiscard]] std::string unit(Index buffer, Index bytes, std::string_view index) const override {
    const char* type = bytes == 1   ? "uchar"
                       : bytes == 2 ? "ushort"
                       : bytes == 4 ? "uint"
                       : bytes == 8 ? "uint2"
                                    : "uint4";
    return filled("((global ${type}*)buffer${buffer})[${index}]",
                  {{"type", type}, {"buffer", buffer}, {"index", index}});
  }

  // Only the kernel sees its buffers, so a macro of the function's own name passes one on. Accessors call each other
  // through the same macros, which is why the parameter has the buffer's name too.
  [[nodiscard]] std::string define(const Accessor& accessor, Index buffer) const override {
    return filled(R"(${result} ${name}(global uint* ${buffer}, ${parameters}) {
                       ${body}
                     }
                     #define ${name}(${arguments}) ${name}(${buffer}, ${arguments}))",
                  {{"result", accessor.result},
                   {"name", accessor.name},
                   {"buffer", "buffer" + std::to_string(buffer)},
                   {"parameters", accessor.parameters},
                   {"arguments", accessor.arguments},
                   {"body", accessor.body}});
  }

  [[nodiscard]] std::string argument(Index word) const override {
    return "arguments.word[" + std::to_string(word) + ']';
  }

  [[nodiscard]] std::string entry(const Envelope& envelope, const std::string& body) const override {
    std::string shared;
    for (const std::string& declaration : envelope.shared)
      shared += "local " + declaration + " __attribute__((aligned(128)));\n";
    return filled(R"(typedef struct { uint word[${words}]; } Arguments;
                     __attribute__((reqd_work_group_size(${group_size}, 1, 1)))
                     kernel void ${name}(${buffers}Arguments arguments) {
                       ${shared}${body}
                     })",
                  {{"words", envelope.argument_words},
                   {"group_size", envelope.group_size},
                   {"name", entry_point},
                   {"buffers", repeated("global uint* buffer${i}, ", 0, std::ssize(envelope.written))},
                   {"shared", shared},
                   {"body", body}});
  }

  [[nodiscard]] std::string preamble(std::string_view /*program*/) const override {
    return "#pragma OPENCL FP_CONTRACT OFF\n";
  }

 private:
  static Definitions portable() {
    return {macro("two_to_the", "(x) exp2(x)"), routine(R"(float decode_half(uint bits) {
              ushort low = (ushort)bits;
              return vload_half(0, (private const half*)&low);
            })")};
  }

  /// A function whose body is one instruction.
  static Definition instruction(std::string_view result, std::string_view signature, std::string_view ptx,
                                std::string_view inputs) {
    return routine(filled(R"(${result} ${signature} {
                               ${result} y;
                               asm${volatile}("${ptx}" : "=${register}"(y) : ${inputs});
                               return y;
                             })",
                          {{"result", result},
                           {"signature", signature},
                           {"volatile", ptx.starts_with("shfl") ? " volatile" : ""},
                           {"ptx", ptx},
                           {"register", result == "float" ? "f" : "r"},
                           {"inputs", inputs}}));
  }

  static Definitions any_ptx() {
    return {instruction("float", "two_to_the(float x)", "ex2.approx.ftz.f32 %0, %1;", R"("f"(x))"),
            instruction("float", "decode_half(uint bits)",
                        "{.reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low;}", R"("r"(bits))"),
            instruction("float", "shuffle_xor(float x, int distance)", "shfl.sync.bfly.b32 %0, %1, %2, 31, -1;",
                        R"("f"(x), "r"(distance))")};
  }

  static Definitions ampere_ptx() {
    constexpr std::string_view pair = R"("f"(a), "f"(b))";
    return {instruction("float", "larger(float a, float b)", "max.NaN.f32 %0, %1, %2;", pair),
            instruction("float", "smaller(float a, float b)", "min.NaN.f32 %0, %1, %2;", pair),
            macro("at_least", "(x, bound) larger(x, bound)"),
            macro("at_most", "(x, bound) smaller(x, bound)"),
            instruction("uint", "encode_half_pair(float a, float b)", "cvt.rn.f16x2.f32 %0, %2, %1;", pair),
            instruction("uint", "encode_bfloat16_pair(float a, float b)", "cvt.rn.bf16x2.f32 %0, %2, %1;", pair),
            macro("encode_bfloat16", "(x) encode_bfloat16_pair(x, 0.0f)")};
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

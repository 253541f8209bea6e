// Source that moves an operand's elements between memory and registers. For the operand `x<i>`:
//
//   uint  read_x<i>(Offset at)                                          one element of up to four bytes
//   void  write_x<i>(Offset at, uint bits)
//   uvec4 load_x<i>(Offset at, Offset stride, int count)                one packet
//   uvec4 peek_x<i>(Offset at, Offset stride, int count)                the same, but missing elements are any bits
//   void  store_x<i>(Offset at, Offset stride, int count, uvec4 raw)
//
// Offsets count elements. `count` is how many elements exist from `at` on: it may be over the packet's width, and if it
// is 0 or less a load or a store touches nothing. Missing elements load as zero bits. A store changes no other byte,
// even in GLSL, where small elements share a word with their neighbours.
#pragma once

#include <string>
#include <utility>

#include "oriel/core/array.hpp"
#include "oriel/gpu/writer/elements.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Writes those functions for one operand.
class AccessWriter {
 public:
  AccessWriter(const Dialect& dialect, const Envelope& envelope, std::string name, const Region& region, Index buffer)
      : dialect_(dialect), envelope_(envelope), name_(std::move(name)), region_(region), buffer_(buffer) {}

  [[nodiscard]] Definitions definitions() const {
    return {
        define("uint", "read_", "Offset at", "at", read()),
        define("void", "merge_", "Offset word, uint bits, int begin, int end", "word, bits, begin, end", merge()),
        define("void", "write_", "Offset at, uint bits", "at, bits", write()),
        define("uvec4", "load_", "Offset at, Offset stride, int count", "at, stride, count",
               "uvec4 raw = uvec4(0u, 0u, 0u, 0u);\n" + load() + "\nreturn raw;"),
        define("uvec4", "peek_", "Offset at, Offset stride, int count", "at, stride, count", peek()),
        define("void", "store_", "Offset at, Offset stride, int count, uvec4 raw", "at, stride, count, raw", store())};
  }

 private:
  [[nodiscard]] Index size() const { return size_of(region_.type); }
  [[nodiscard]] Index words() const { return region_.width * size() / 4; }

  /// An element of eight bytes is read and written as two pieces of four.
  [[nodiscard]] Index piece_size() const { return smaller_of(size(), 4); }
  [[nodiscard]] Index per_word() const { return 4 / piece_size(); }
  [[nodiscard]] bool shares_words() const { return !dialect_.has_units(piece_size(), envelope_); }

  [[nodiscard]] std::string word(const std::string& index) const { return dialect_.unit(buffer_, 4, index); }

  /// The index of the unit of `elements` that holds the element `at`.
  static std::string unit_index(Index elements) {
    return elements == 1 ? "at" : "at >> " + std::to_string(std::countr_zero(static_cast<std::uint64_t>(elements)));
  }

  [[nodiscard]] Definition define(const char* result, const char* verb, const char* parameters, const char* arguments,
                                  const std::string& body) const {
    const std::string text =
        filled(body, {{"x", name_},
                      {"width", region_.width},
                      {"last", region_.width - 1},
                      {"bits", 8 * piece_size()},
                      {"mask", low_mask(piece_size())},
                      {"word", unit_index(per_word())},
                      {"shift", filled("int(at & ${a}) * ${b}", {{"a", per_word() - 1}, {"b", 8 * size()}})}});
    return {verb + name_, dialect_.define({result, verb + name_, parameters, arguments, text}, buffer_)};
  }

  [[nodiscard]] std::string read() const {
    if (shares_words()) return "return (" + word("${word}") + " >> (${shift})) & ${mask};";
    return "return uint(" + dialect_.unit(buffer_, piece_size(), "at") + ");";
  }

  /// Stores the low bits of `bits` in a dialect that has units of a piece's size.
  [[nodiscard]] std::string put_piece(const std::string& index, const std::string& bits) const {
    return dialect_.unit(buffer_, piece_size(), index) + (size() < 4 ? " = uint${bits}_t(" : " = (") + bits + ");";
  }

  /// Replaces the bits from `begin` up to `end` of a word, whose other bits another invocation may be writing.
  [[nodiscard]] std::string merge() const {
    return filled(R"(if (begin == 0 && end >= 32) {
                       ${target} = bits;
                     } else if (end > begin) {
                       ${part}
                     })",
                  {{"target", word("word")}, {"part", shares_words() ? merge_by_atomics() : merge_by_pieces()}});
  }

  [[nodiscard]] std::string merge_by_atomics() const {
    return filled(R"(uint mask = (0xFFFFFFFFu >> max(32 - end, 0)) & (0xFFFFFFFFu << begin);
                     atomicAnd(${target}, ~mask | bits);
                     atomicOr(${target}, mask & bits);)",
                  {{"target", word("word")}});
  }

  [[nodiscard]] std::string merge_by_pieces() const {
    std::string text;
    for (Index i = 0; i < per_word(); ++i) {
      text +=
          filled("if (begin <= ${up} && end > ${up}) " + put_piece("word * ${pieces} + ${i}", "bits >> ${up}") + '\n',
                 {{"up", 8 * piece_size() * i}, {"pieces", per_word()}, {"i", i}});
    }
    return text;
  }

  [[nodiscard]] std::string write() const {
    if (shares_words()) return "int shift = ${shift};\nmerge_${x}(${word}, bits << shift, shift, shift + ${bits});";
    return put_piece("at", "bits");
  }

  /// Moves a whole, aligned packet in as few accesses as the dialect allows.
  [[nodiscard]] std::string aligned(bool stores) const {
    const auto move = [&](const std::string& raw, const std::string& memory) {
      return stores ? memory + " = " + raw + ";\n" : raw + " = " + memory + ";\n";
    };
    const std::string index = unit_index(region_.width);
    if (dialect_.has_units(4 * words(), envelope_)) {
      return move(words() == 4 ? "raw" : words() == 2 ? "raw.xy" : "raw.x", dialect_.unit(buffer_, 4 * words(), index));
    }
    std::string text;
    for (Index i = 0; i < words(); ++i) {
      text += move(word_of("raw", i),
                   word(filled("(${index}) * ${words} + ${i}", {{"index", index}, {"words", words()}, {"i", i}})));
    }
    return text;
  }

  /// Moves a packet one element at a time.
  [[nodiscard]] std::string one_by_one(bool stores) const {
    std::string text;
    for (Index byte = 0; byte < region_.width * size(); byte += piece_size()) {
      const Index i = byte / size();
      std::string at = i == 0 ? "at" : "at + " + std::to_string(i) + " * stride";
      if (size() == 8) at = filled("2 * (${at}) + ${half}", {{"at", at}, {"half", byte / 4 % 2}});
      const std::string_view line = stores          ? "if (count > ${i}) write_${x}(${at}, ${from});\n"
                                    : byte % 4 == 0 ? "if (count > ${i}) ${to} = read_${x}(${at});\n"
                                                    : "if (count > ${i}) ${to} |= read_${x}(${at}) << ${up};\n";
      text += filled(line, {{"i", i},
                            {"at", at},
                            {"from", bits_at("raw", byte)},
                            {"to", word_of("raw", byte / 4)},
                            {"up", byte % 4 * 8}});
    }
    return text;
  }

  /// Loads small elements that start inside a word, as whole words. The last of those reaches past the packet.
  [[nodiscard]] std::string shifted_load() const {
    const Index reach = region_.width + (dialect_.serialises_conditional_loads() ? per_word() : 0);
    std::string text = "} else if (stride == 1 && count >= " + std::to_string(reach) + ") {\nint shift = ${shift};\n";
    for (Index i = 0; i <= words(); ++i) text += filled("uint word${i} = " + shifted_word(i) + ";\n", {{"i", i}});
    for (Index i = 0; i < words(); ++i) text += word_of("raw", i) + " = " + realigned(i) + ";\n";
    return text;
  }

  /// Where conditions are cheap, the two words at the ends are read without the neighbours' elements, which another
  /// invocation may be writing.
  [[nodiscard]] std::string shifted_word(Index i) const {
    if (dialect_.serialises_conditional_loads() || (i != 0 && i != words())) return word("(${word}) + ${i}");
    std::string text = "0u";
    for (Index j = 0; j < per_word(); ++j) {
      text += filled(" | (${up} ${test} shift ? read_${x}(((${word}) + ${i}) * ${per_word} + ${j}) << ${up} : 0u)",
                     {{"up", 8 * size() * j}, {"test", i == 0 ? ">=" : "<"}, {"per_word", per_word()}, {"j", j}});
    }
    return text;
  }

  /// Stores neighbouring small elements word by word, so that only the two ends are parts of words.
  [[nodiscard]] std::string shifted_store() const {
    std::string text = R"(} else if (stride == 1 && count > 0) {
                            int shift = ${shift};
                            int end = shift + min(count, ${width}) * ${bits};
                            merge_${x}(${word}, raw.x << shift, shift, end);
                       )";
    for (Index i = 1; i <= words(); ++i) {
      text += filled("merge_${x}((${word}) + ${i}, ${own}${before} >> 1 >> (31 - shift), 0, end - ${done});\n",
                     {{"i", i},
                      {"own", i < words() ? word_of("raw", i) + " << shift | " : ""},
                      {"before", word_of("raw", i - 1)},
                      {"done", 32 * i}});
    }
    return text;
  }

  [[nodiscard]] std::string packet(bool stores, const std::string& shifted) const {
    if (words() == 0 || region_.width == 1 || region_.layout == Layout::strided) return one_by_one(stores);
    if (region_.layout == Layout::dense) return "if (count > 0) {\n" + aligned(stores) + '}';
    return "if (stride == 1 && count >= ${width} && (at & ${last}) == 0) {\n" + aligned(stores) + shifted +
           "} else {\n" + one_by_one(stores) + '}';
  }

  [[nodiscard]] std::string load() const {
    if (region_.layout != Layout::repeated) return packet(false, size() < 4 && words() > 1 ? shifted_load() : "");
    if (size() == 8) return "if (count > 0) raw.xy = uvec2(read_${x}(2 * at), read_${x}(2 * at + 1));\nraw = raw.xyxy;";
    const char* spread = size() == 1 ? " * 0x01010101u" : size() == 2 ? " * 0x00010001u" : "";
    return "if (count > 0) raw.x = read_${x}(at)" + std::string(spread) + ";\nraw = raw.xxxx;";
  }

  /// To need no condition, a packet that does not exist is read from the start of the binding.
  [[nodiscard]] std::string peek() const {
    if (dialect_.serialises_conditional_loads()) {
      if (region_.is_all_or_none()) return "return load_${x}(count > 0 ? at : 0, stride, ${width});";
      if (region_.layout == Layout::adjacent && words() > 0) return peek_words();
      if (region_.layout == Layout::strided && size() <= 4) return peek_elements();
    }
    return "return load_${x}(at, stride, count);";
  }

  /// The last element stands in for those after it.
  [[nodiscard]] std::string peek_elements() const {
    const auto element = [](Index i) { return filled("read_${x}(begin + min(${i}, last) * stride)", {{"i", i}}); };
    return "int begin = count > 0 ? at : 0;\nint last = max(count, 1) - 1;\nreturn " +
           packet_of(region_.width, size(), element) + ';';
  }

  /// Reads word by word. The last word that holds an element stands in for those after it.
  [[nodiscard]] std::string peek_words() const {
    std::string text = filled(R"(int begin = count > 0 ? at * ${size} : 0;
                                 int last = (begin + clamp(count, 1, ${width}) * ${size} - 1) >> 2;
                              )",
                              {{"size", size()}});
    for (Index i = 0; i < words() + (size() < 4 ? 1 : 0); ++i)
      text += filled("uint word${i} = " + word("min((begin >> 2) + ${i}, last)") + ";\n", {{"i", i}});
    text += size() < 4 ? "int shift = (begin & 3) * 8;\n" : "";
    return text + "return " + packet_of(words(), 4, [&](Index i) { return realigned(i); }) + ';';
  }

  /// A packet's word `i`, from the `word<n>` of memory in which it starts `shift` bits on.
  [[nodiscard]] std::string realigned(Index i) const {
    return filled(size() < 4 ? "word${i} >> shift | word${next} << 1 << (31 - shift)" : "word${i}",
                  {{"i", i}, {"next", i + 1}});
  }

  /// A general program stores pieces one by one where it can, which takes less source.
  [[nodiscard]] std::string store() const {
    const bool by_words = shares_words() || (size() < 4 && region_.layout == Layout::adjacent);
    return packet(true, by_words ? shifted_store() : "");
  }

  const Dialect& dialect_;
  const Envelope& envelope_;
  std::string name_;
  Region region_;
  Index buffer_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

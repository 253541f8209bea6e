// What one launch hands to its program: buffers, arguments and constants, each under its name in the source.
#pragma once

#include <bit>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "oriel/core/array.hpp"
#include "oriel/gpu/runtime/driver.hpp"
#include "oriel/gpu/writer/function.hpp"
#include "oriel/gpu/writer/region.hpp"
#include "oriel/gpu/writer/uncleared.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The most that a program counts or indexes with an `int`. It leaves room to run past the end by a few groups.
inline constexpr Index largest_count = (Index{1} << 31) - (Index{1} << 24);

/// The most bytes of one operand that a launch can reach. GLSL has only 32-bit offsets.
inline Index largest_block(const Driver& driver) {
  return smaller_of(driver.limits().block_bytes,
                    driver.language() == Language::GlslEs ? largest_count : GpuLimits::unlimited);
}

/// A name in the source, not yet spelled out: "stride", 1, 2 stands for `stride1_x2`.
struct Name {
  Name() = default;
  Name(const char* name_stem, Index name_number = -1, Index name_operand = -1)
      : stem(name_stem),
        number(static_cast<std::int16_t>(name_number)),
        operand(static_cast<std::int16_t>(name_operand)) {}

  [[nodiscard]] std::string text() const {
    return stem + (number < 0 ? "" : std::to_string(number)) + (operand < 0 ? "" : "_x" + std::to_string(operand));
  }

  const char* stem;
  std::int16_t number;
  std::int16_t operand;
};

/// Collects a launch's inputs, with no allocation, and hashes all of them that the source depends on. Operands come
/// first. A program's body must follow from the name of its variant and from what is declared here.
class Interface {
 public:
  enum class Kind : std::uint8_t { integer, bits, real, offset, constant };

  struct Entry {
    Name name;
    Kind kind;
    std::int32_t value;  ///< A constant's value, or else an argument's first word.
  };

  /// The regions, which must outlive this, become the operands `x0`, `x1` and so on.
  Interface(Driver& driver, std::string_view variant, std::span<const Region> regions)
      : driver_(driver), variant_(variant), regions_(regions) {
    for (const char letter : variant) key_.high = key_.high * 131 + static_cast<unsigned char>(letter);
    check_limit("a program's number of operands", std::ssize(regions), "buffers", max_buffers);
    for (Index i = 0; i < std::ssize(regions); ++i) bind(i);
    for (Index i = 0; i < std::ssize(regions); ++i) {
      const Region& own = region(i);
      offset({"first", -1, i}, (own.first.offset - binding_of(i).begin) / size_of(own.type));
    }
    depend_on(long_offsets_ ? 1U : 0U);
  }

  /// An `int`.
  void integer(Name name, Index value) { add(name, Kind::integer, static_cast<std::uint32_t>(value)); }

  /// A `uint`.
  void bits(Name name, std::uint32_t value) { add(name, Kind::bits, value); }

  /// A `float`.
  void real(Name name, float value) { add(name, Kind::real, std::bit_cast<std::uint32_t>(value)); }

  /// The `float`s `scalar0`, `scalar1` and so on.
  void scalars(const float* values, Index count) {
    for (Index i = 0; i < count; ++i) real({"scalar", i}, values == nullptr ? 0.0F : values[i]);
  }

  /// An `Offset`: a stride, or a distance within an operand.
  void offset(Name name, Index value) {
    add(name, Kind::offset, static_cast<std::uint32_t>(value));
    if (long_offsets_) push(static_cast<std::uint32_t>(static_cast<std::uint64_t>(value) >> 32U));
  }

  /// The `int`s `extent<n>` and `shift<n>` and the `uint` `magic<n>`, for `quotient(x, magic<n>, shift<n>)`, which
  /// divides by `value` with one multiplication.
  void divisor(Index n, Index value) {
    const auto wide = static_cast<std::uint64_t>(value);
    const auto shift = static_cast<unsigned>(std::bit_width(wide - 1));
    const std::uint64_t excess = (std::uint64_t{1} << shift) - wide;
    integer({"extent", n}, value);
    bits({"magic", n}, static_cast<std::uint32_t>(excess == 0 ? 1 : (excess << 32U) / wide + 1));
    integer({"shift", n}, shift);
  }

  /// A macro with a whole number as its value. Each value makes another program.
  void constant(Name name, Index value) {
    note({name, Kind::constant, static_cast<std::int32_t>(value)});
    depend_on(static_cast<std::uint64_t>(value));
  }

  /// A constant if it is `fixed`, and else an `int`.
  void setting(Name name, Index value, bool fixed) { fixed ? constant(name, value) : integer(name, value); }

  /// Cuts `groups` into runs of `span` neighbours, of which each launched group takes one.
  void loop_over_groups(Index groups, Index span) {
    loops_ = true;
    depend_on(std::uint64_t{0x100C});
    integer("all_groups", groups);
    integer("group_span", span);
  }

  /// Makes each launched group take a run in every round of so many groups, and not just one.
  void loop_over_runs(Index round) {
    has_rounds_ = true;
    depend_on(std::uint64_t{0x100D});
    integer("round_groups", round);
  }

  /// Declares anything else that the source depends on.
  void depend_on(std::uint64_t value) {
    key_.low = mixed(key_.low, value);
    key_.high = (std::rotl(key_.high, 23) + value) * 0xD6E8FEB86659FD93U;
  }
  void depend_on(const Function& function) {
    depend_on(function.hash() + static_cast<std::uint64_t>(function.arity()));
  }

  [[nodiscard]] Driver& driver() const { return driver_; }
  [[nodiscard]] std::string_view variant() const { return variant_; }
  [[nodiscard]] Index operand_count() const { return std::ssize(regions_); }
  [[nodiscard]] const Region& region(Index operand) const { return regions_[static_cast<std::size_t>(operand)]; }
  [[nodiscard]] Index buffer_of(Index operand) const { return buffer_of_[operand]; }
  [[nodiscard]] const Binding& binding_of(Index operand) const { return bindings_[buffer_of_[operand]]; }
  [[nodiscard]] bool loops() const { return loops_; }
  [[nodiscard]] bool has_rounds() const { return has_rounds_; }
  [[nodiscard]] bool long_offsets() const { return long_offsets_; }
  [[nodiscard]] std::span<const Binding> bindings() const { return first(bindings_.data(), buffer_count_); }
  [[nodiscard]] std::span<const std::uint32_t> words() const { return first(words_.data(), word_count_); }
  [[nodiscard]] std::span<const Entry> entries() const { return first(entries_.data(), entry_count_); }
  [[nodiscard]] ProgramKey key() const { return {mixed(key_.low, static_cast<std::uint64_t>(word_count_)), key_.high}; }

 private:
  template <class T>
  static std::span<const T> first(const T* items, Index count) {
    return {items, static_cast<std::size_t>(count)};
  }

  // Views of one buffer share a binding only when they must, so that the program does not depend on the addresses.
  void bind(Index operand) {
    const Region& own = region(operand);
    const Binding binding = driver_.binding(own.begin(), own.bytes());
    Index buffer = operand_count() > driver_.limits().buffers ? 0 : buffer_count_;
    while (buffer < buffer_count_ && bindings_[buffer].buffer != binding.buffer) ++buffer;
    const bool is_new = buffer == buffer_count_;
    Binding& shared = bindings_[buffer];
    shared = {binding.buffer, is_new ? binding.begin : smaller_of(shared.begin, binding.begin),
              is_new ? binding.end : larger_of(shared.end, binding.end)};
    buffer_count_ += is_new ? 1 : 0;
    buffer_of_[operand] = buffer;

    check_limit("a storage block's size in bytes", shared.end - shared.begin, "block_bytes", largest_block(driver_));
    long_offsets_ = long_offsets_ || shared.end - shared.begin > largest_count * smaller_of(size_of(own.type), 4);
    depend_on(static_cast<std::uint64_t>(own.type) | static_cast<std::uint64_t>(own.layout) << 8U |
              static_cast<std::uint64_t>(own.width << 16 | buffer << 24 | Index{own.written ? 1 : 0} << 32));
  }

  void add(Name name, Kind kind, std::uint32_t word) {
    note({name, kind, static_cast<std::int32_t>(word_count_)});
    push(word);
  }

  void note(const Entry& entry) {
    check_limit("a program's number of arguments", entry_count_ + 1, "argument_words", entries_.size());
    entries_[entry_count_++] = entry;
  }

  void push(std::uint32_t word) {
    check_limit("a program's number of arguments", word_count_ + 1, "argument_words", max_argument_words);
    words_[word_count_++] = word;
  }

  Driver& driver_;
  std::string_view variant_;
  std::span<const Region> regions_;
  ProgramKey key_;
  bool long_offsets_ = false;
  bool loops_ = false;
  bool has_rounds_ = false;
  Index buffer_count_ = 0;
  Index word_count_ = 0;
  Index entry_count_ = 0;
  Array<Index, max_buffers> buffer_of_;
  Uncleared<Binding, max_buffers> bindings_;
  Array<std::uint32_t, max_argument_words> words_;
  Array<Entry, max_argument_words + 64> entries_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

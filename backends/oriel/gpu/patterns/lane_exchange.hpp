// Source that combines one value from each lane of a row, and leaves the result in all of them.
//
// It is a butterfly: in each round a lane combines with the one whose number differs in one bit. Shuffles and shared
// memory only differ in how the values travel, so both give the same bits. So does the form for drivers that run on the
// CPU, in which one lane does all the combining.
#pragma once

#include <bit>
#include <string>

#include "oriel/gpu/patterns/row_schedule.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class LaneExchange {
 public:
  /// A value is a `float`, or with more `fields` the first components of a `vec4`.
  LaneExchange(Writer& writer, const RowSchedule& schedule, Index fields) : schedule_(schedule), fields_(fields) {
    const Index width = shuffle_width(writer.call().driver());
    span_ = width > 1 && !schedule.strided && schedule.group_size % width == 0 ? width : 1;
    serial_ = span_ == 1 && writer.call().driver().target().vendor == GpuVendor::Software;
    if (!stays_in_span())
      writer.share("float", "mailbox", fields * (hands_over() ? schedule.group_size / span_ : schedule.group_size));
  }

  /// Lines that reduce the lvalue `target`. `combine` is an expression of `lower` and `upper`.
  [[nodiscard]] std::string reduce(const std::string& target, const std::string& combine) const {
    // Totals commute, but a merge of several fields rounds differently when its sides change places.
    const std::string round =
        filled(R"(${type} lower = ${is_lower} ? own : other;
                  ${type} upper = ${is_lower} ? other : own;
                  own = ${combine};)",
               {{"is_lower", fields_ == 1 ? "true" : "(lane & apart) == 0"}, {"combine", combine}});
    std::string rounds = span_ > 1 ? by_shuffles("apart") : "";
    if (!stays_in_span()) rounds += hands_over() ? between_spans() : serial_ ? by_one_lane(combine) : by_mailbox();
    return filled("{\n${type} own = ${target};\n" + rounds + "${target} = own;\n}\n",
                  {{"round", round}, {"target", target}, {"type", fields_ == 1 ? "float" : "vec4"}, {"span", span_}});
  }

 private:
  [[nodiscard]] bool stays_in_span() const { return schedule_.specialised && schedule_.lanes <= span_; }

  /// Whether one span of lanes can hold the results of all spans.
  [[nodiscard]] bool hands_over() const { return span_ > 1 && schedule_.group_size <= span_ * span_; }

  /// `pattern` for each field, with `${field}` as its suffix and `${i}` as its number.
  [[nodiscard]] std::string each_field(std::string_view pattern) const {
    std::string text;
    for (Index i = 0; i < fields_; ++i)
      text += filled(pattern, {{"i", i}, {"field", fields_ == 1 ? "" : word_of("", i)}});
    return text;
  }

  [[nodiscard]] std::string post(const std::string& slot) const {
    return each_field("mailbox[(" + slot + ") * " + std::to_string(fields_) + " + ${i}] = own${field};\n");
  }

  [[nodiscard]] std::string fetch(const std::string& into, const std::string& slot) const {
    return each_field(into + "${field} = mailbox[(" + slot + ") * " + std::to_string(fields_) + " + ${i}];\n");
  }

  /// The rounds within a span. `reach` is how far apart the lanes are that a round joins.
  [[nodiscard]] std::string by_shuffles(const char* reach) const {
    return filled(R"(UNROLL for (int bit = 0; bit < ${bits}; ++bit) {
                       int apart = 1 << bit;
                       if (${reach} < lanes) {
                         ${type} other = own;
                         ${shuffle}${round}
                       }
                     }
                  )",
                  {{"bits", std::countr_zero(static_cast<std::uint64_t>(span_))},
                   {"reach", reach},
                   {"shuffle", each_field("other${field} = shuffle_xor(own${field}, apart);\n")}});
  }

  [[nodiscard]] std::string between_spans() const {
    return filled(R"(if (lanes > ${span}) {
                       if (lane % ${span} == 0) {
                         ${post}
                       }
                       BARRIER;
                       ${fetch}
                       BARRIER;
                       ${rounds}
                     }
                  )",
                  {{"post", post("LOCAL_INDEX / ${span}")},
                   {"fetch", fetch("own", "(LOCAL_INDEX - lane) / ${span} + (lane & (lanes / ${span} - 1))")},
                   {"rounds", by_shuffles("apart * ${span}")}});
  }

  /// The mailbox slot of another lane of this row.
  [[nodiscard]] std::string slot_of(const std::string& lane) const {
    return schedule_.strided ? '(' + lane + ") * slots + slot" : "LOCAL_INDEX - lane + (" + lane + ')';
  }

  [[nodiscard]] std::string by_mailbox() const {
    return filled(R"(for (int apart = ${span}; apart < lanes; apart *= 2) {
                       ${type} other = own;
                       ${post}
                       BARRIER;
                       ${fetch}
                       BARRIER;
                       ${round}
                     }
                  )",
                  {{"post", post("LOCAL_INDEX")}, {"fetch", fetch("other", slot_of("lane ^ apart"))}});
  }

  /// On a CPU the lanes take turns anyway, and a barrier inside a loop doubles the time that a build takes.
  [[nodiscard]] std::string by_one_lane(const std::string& combine) const {
    return filled(R"(${post}
                     BARRIER;
                     for (int apart = 1; lane == 0 && apart < lanes; apart *= 2) {
                       for (int left = 0; left < lanes; left += 2 * apart) {
                         ${type} lower = own;
                         ${type} upper = own;
                         ${fetch_both}own = ${combine};
                         ${post_left}
                       }
                     }
                     BARRIER;
                     ${fetch_total}
                     BARRIER;
                  )",
                  {{"post", post("LOCAL_INDEX")},
                   {"fetch_both", fetch("lower", slot_of("left")) + fetch("upper", slot_of("left + apart"))},
                   {"combine", combine},
                   {"post_left", post(slot_of("left"))},
                   {"fetch_total", fetch("own", slot_of("0"))}});
  }

  const RowSchedule& schedule_;
  Index fields_;
  Index span_ = 1;  ///< How many neighbouring lanes a shuffle reaches.
  bool serial_ = false;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

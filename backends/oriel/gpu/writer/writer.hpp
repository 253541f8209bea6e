// Assembles a program in the device's dialect from an interface and a body in the common language.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "oriel/gpu/writer/access.hpp"
#include "oriel/gpu/writer/glsl_dialect.hpp"
#include "oriel/gpu/writer/interface.hpp"
#include "oriel/gpu/writer/opencl_dialect.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A body may use the dialect's library, the functions of elements.hpp and access.hpp, all that the interface names,
/// `GROUP_SIZE`, `GROUP_INDEX` and what is defined here. Only what it does use reaches the source.
class Writer {
 public:
  Writer(const Interface& call, Index group_size) : call_(call) {
    if (call.driver().language() == Language::OpenClC) {
      dialect_ = std::make_unique<OpenClDialect>(call.driver());
    } else {
      dialect_ = std::make_unique<GlslDialect>(call.driver());
    }
    envelope_.group_size = group_size;
    envelope_.argument_words = std::ssize(call.words());
    envelope_.long_offsets = call.long_offsets();
    envelope_.written.resize(call.bindings().size());
    for (Index i = 0; i < call.operand_count(); ++i) {
      if (call.region(i).written) envelope_.written[static_cast<std::size_t>(call.buffer_of(i))] = true;
    }
  }

  [[nodiscard]] const Interface& call() const { return call_; }

  /// Adds a function or macro, which may use those added before it.
  void define(Definition definition) { own_.push_back(std::move(definition)); }

  /// Adds an array that the work-group shares. `type` is `float`, `uint`, `vec4` or `uvec4`.
  void share(const std::string& type, const std::string& name, Index count) {
    shared_bytes_ += count * (type.ends_with("vec4") ? 16 : 4);
    check_limit("a work-group's shared memory in bytes", shared_bytes_, "shared_bytes",
                call_.driver().limits().shared_bytes);
    envelope_.shared.push_back(type + ' ' + name + '[' + std::to_string(count) + ']');
  }

  [[nodiscard]] ProgramSource finish(const std::string& body) {
    std::string program;
    for (const Units units : {Units::all, Units::words_and_wider, Units::words}) {
      envelope_.units = units;
      program = assembled(body);
      if (dialect_->fits(program)) break;
    }
    const std::string title = "// Oriel: " + std::string(call_.variant()) + '\n';
    return {indented(dialect_->preamble(program) + title + program),
            std::ssize(envelope_.written),
            envelope_.argument_words,
            {envelope_.group_size, 1, 1}};
  }

  [[nodiscard]] const Dialect& dialect() const { return *dialect_; }

 private:
  [[nodiscard]] std::string assembled(const std::string& body) const {
    Definitions all = dialect_->library(envelope_);
    Definitions arguments;
    all.push_back(macro("GROUP_SIZE", ' ' + std::to_string(envelope_.group_size)));
    for (const Interface::Entry& entry : call_.entries()) {
      (entry.kind == Interface::Kind::constant ? all : arguments).push_back(declaration(entry));
    }
    all.push_back(routine(R"(int quotient(int x, uint magic, int shift) {
      return int((high_product(uint(x), magic) + uint(x)) >> shift);
    })"));
    append(all, element_library());
    for (Index i = 0; i < call_.operand_count(); ++i) {
      const std::string name = 'x' + std::to_string(i);
      append(all, AccessWriter(*dialect_, envelope_, name, call_.region(i), call_.buffer_of(i)).definitions());
      append(all, packet_conversions(name, call_.region(i)));
    }
    append(all, own_);

    all.push_back(macro("GROUP_INDEX", call_.loops() ? " group" : " LAUNCH_INDEX"));

    const std::string main = with_needed(arguments, call_.loops() ? looped(body) : body);
    return with_needed(all, dialect_->entry(envelope_, main));
  }

  [[nodiscard]] std::string looped(const std::string& body) const {
    std::string text = R"(int end_group = first_group + min(group_span, all_groups - first_group);
                          for (int group = first_group; group < end_group; ++group) {
                            ${body}
                            ${wait}
                          })";
    if (call_.has_rounds()) {
      // A group that only fills up the grid has no place in a round.
      text = R"(if (first_group >= round_groups) first_group = all_groups;
                for (; first_group < all_groups; first_group += min(round_groups, all_groups - first_group)) {
             )" +
             text + "\n}";
    }
    const char* wait = call_.has_rounds() ? "BARRIER;" : "if (group + 1 < end_group) { BARRIER; }";
    return filled("int first_group = LAUNCH_INDEX * group_span;\n" + text,
                  {{"wait", envelope_.shared.empty() ? "" : wait}, {"body", body}});
  }

  [[nodiscard]] Definition declaration(const Interface::Entry& entry) const {
    using Kind = Interface::Kind;
    const std::string name = entry.name.text();
    if (entry.kind == Kind::constant) return macro(name, ' ' + std::to_string(entry.value));
    const char* text = entry.kind == Kind::integer ? "int ${name} = int(${word});"
                       : entry.kind == Kind::bits  ? "uint ${name} = ${word};"
                       : entry.kind == Kind::real  ? "float ${name} = from_bits(${word});"
                       : envelope_.long_offsets    ? "Offset ${name} = (Offset)upsample(${next}, ${word});"
                                                   : "Offset ${name} = int(${word});";
    return {name, filled(text, {{"name", name},
                                {"word", dialect_->argument(entry.value)},
                                {"next", dialect_->argument(entry.value + 1)}})};
  }

  const Interface& call_;
  std::unique_ptr<Dialect> dialect_;
  Envelope envelope_;
  Definitions own_;
  Index shared_bytes_ = 0;
};

[[nodiscard]] inline ProgramKey key_of(const Interface& call, Index group_size) {
  const ProgramKey key = call.key();
  return {mixed(key.low, static_cast<std::uint64_t>(group_size)), key.high};
}

/// The program for `call`. Only if the device has not built it yet is `write_body(Writer&)` called, for the body.
template <class WriteBody>
ProgramHandle program_for(const Interface& call, Index group_size, const WriteBody& write_body) {
  return call.driver().program(key_of(call, group_size), [&] {
    Writer writer(call, group_size);
    const std::string body = write_body(writer);
    return writer.finish(body);
  });
}

/// The most work-groups that `launch_of` can lay out.
inline Index largest_grid(const Driver& driver) {
  const auto& counts = driver.limits().group_count;
  return smaller_of(smaller_of(counts[0], largest_count) * smaller_of(counts[1], largest_count), largest_count);
}

/// A launch of at least `groups` work-groups, numbered by `GROUP_INDEX`. A few more may run, and must do nothing.
inline Launch launch_of(const Interface& call, Index groups, Index batch_size_hint = 0) {
  const Index most_in_a_layer = call.driver().limits().group_count[0];
  if (groups <= most_in_a_layer) return {call.bindings(), call.words(), {groups, 1, 1}, batch_size_hint};
  const Index layers = divide_up(groups, most_in_a_layer);
  return {call.bindings(), call.words(), {divide_up(groups, layers), layers, 1}, batch_size_hint};
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

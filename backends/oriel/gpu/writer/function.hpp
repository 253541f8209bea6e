// Where templates end: a formula with its type erased, and its text as a function of single-assignment lines.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "oriel/fusion/formula.hpp"
#include "oriel/gpu/writer/symbolic.hpp"
#include "oriel/gpu/writer/text.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A function from some `float`s to one. Making it only hashes; it is traced when a program has to be written.
class Function {
 public:
  Function() = default;

  /// From a formula, which must outlive the result. Its parameters are the tensors, the scalars and then the product.
  template <Formula F>
  static Function of(const F& formula) {
    constexpr auto call = [](const void* object, const auto* in) {
      return (*static_cast<const F*>(object))(in, in + F::tensor_count, in[F::tensor_count + F::scalar_count]);
    };
    return make<F::tensor_count + F::scalar_count + 1>(&formula, call);
  }

  /// From a generic lambda without captures, which takes a pointer to `Arity` values.
  template <Index Arity, class Lambda>
  static Function of(Lambda /*lambda*/) {
    return make<Arity>(nullptr, [](const void* /*object*/, const auto* in) { return Lambda{}(in); });
  }

  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  [[nodiscard]] Index arity() const { return arity_; }
  [[nodiscard]] Graph trace() const { return trace_(object_); }

  /// Whether it only returns the parameter at `position`.
  [[nodiscard]] bool is_parameter(Index position) const { return hash_ == Hashed::argument(position).term().hash; }

 private:
  template <class V, Index Arity, class Apply>
  static auto evaluate(const void* object) {
    Array<V, Arity> in;
    for (Index i = 0; i < Arity; ++i) in[i] = V::argument(i);
    return V(Apply{}(object, static_cast<const V*>(in.data()))).term();
  }

  template <Index Arity, class Apply>
  static Function make(const void* object, Apply /*apply*/) {
    Function function;
    function.hash_ = evaluate<Hashed, Arity, Apply>(object).hash;
    function.arity_ = Arity;
    function.object_ = object;
    function.trace_ = &evaluate<Traced, Arity, Apply>;
    return function;
  }

  std::uint64_t hash_ = 0;
  Index arity_ = 0;
  const void* object_ = nullptr;
  Graph (*trace_)(const void*) = nullptr;
};

/// An operation in the common language, with gaps for its operands. Each dialect defines the functions.
constexpr std::string_view spelling(Operation operation) {
  switch (operation) {
      // clang-format off
    case Operation::negate:        return "-${a}";
    case Operation::add:           return "rounded(${a} + ${b})";
    case Operation::subtract:      return "rounded(${a} - ${b})";
    case Operation::multiply:      return "rounded(${a} * ${b})";
    case Operation::divide:        return "${a} / ${b}";
    case Operation::select:        return "${a} ? ${b} : ${c}";
    case Operation::fma:           return "multiply_add(${a}, ${b}, ${c})";
    case Operation::at_least:      return "at_least(${a}, ${b})";
    case Operation::at_most:       return "at_most(${a}, ${b})";
    case Operation::capped:        return "capped(${a}, ${b})";
    case Operation::either_larger: return "either_larger(${a}, ${b})";
    case Operation::max:           return "larger(${a}, ${b})";
    case Operation::min:           return "smaller(${a}, ${b})";
    case Operation::abs:           return "magnitude(${a})";
    case Operation::copysign:      return "with_sign(${a}, ${b})";
    case Operation::sqrt:          return "square_root(${a})";
    case Operation::rsqrt:         return "inverse_root(${a})";
    case Operation::exp2:          return "two_to_the(${a})";
    case Operation::floor:         return "floor(${a})";
    case Operation::round:         return "nearest_even(${a})";
    case Operation::power_of_two:  return "from_bits(uint(int(${a}) + 127) << 23)";
    case Operation::exponent:      return "float(int(bits_of(${a}) >> 23) - 127)";
    case Operation::significand:   return "from_bits((bits_of(${a}) & 0x7FFFFFu) | 0x3F800000u)";
    case Operation::less:          return "${a} < ${b}";
    case Operation::less_or_equal: return "${a} <= ${b}";
    case Operation::equal:         return "${a} == ${b}";
    case Operation::is_nan:        return "is_nan(${a})";
    case Operation::both:          return "${a} && ${b}";
    case Operation::either:        return "${a} || ${b}";
    case Operation::opposite:      return "!${a}";
    default:                       return "";
      // clang-format on
  }
}

/// Turns a graph into lines, one for each distinct operation.
class Lines {
 public:
  explicit Lines(std::vector<std::string> parameters) : parameters_(std::move(parameters)) {}

  /// Adds the lines that compute `graph`, and gives the name or literal that then stands for it.
  std::string name_of(const Graph& graph) {
    if (!graph.node) return "";
    const auto& [operation, payload, operands] = *graph.node;
    if (operation == Operation::argument) return parameters_[payload];
    if (operation == Operation::constant) return literal(std::bit_cast<float>(payload));
    if (operation == Operation::truth) return payload != 0 ? "true" : "false";
    if (operation == Operation::select && operands[1].node == operands[2].node) return name_of(operands[1]);
    if (const auto known = by_node_.find(graph.node.get()); known != by_node_.end()) return known->second;

    // A condition comes last, because NVIDIA's GLSL compiler keeps it in a register while others are tested.
    const std::string expression = filled(
        spelling(operation), {{"b", name_of(operands[1])}, {"c", name_of(operands[2])}, {"a", name_of(operands[0])}});
    const auto [entry, is_new] = by_expression_.emplace(expression, 'v' + std::to_string(by_expression_.size()));
    if (is_new) {
      text_ += (operation < Operation::truth ? "PRECISE float " : "bool ") + entry->second + " = " + expression + ";\n";
    }
    return by_node_[graph.node.get()] = entry->second;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::vector<std::string> parameters_;
  std::map<const Graph::Node*, std::string> by_node_;
  std::map<std::string, std::string> by_expression_;
  std::string text_;
};

/// `function` as source. `parameters` lists a name for each, such as "tensor0, scalar0, product".
inline Definition definition_of(const std::string& name, const Function& function, std::string_view parameters) {
  std::vector<std::string> names;
  std::string declared;
  for (std::size_t at = 0; at < parameters.size(); at += names.back().size() + 2) {
    names.emplace_back(parameters.substr(at, parameters.find(',', at) - at));
    declared += "float " + names.back() + ", ";
  }
  Lines lines(std::move(names));
  const std::string result = lines.name_of(function.trace());
  return {name, "float " + name + '(' + closed_list(declared) + ") {\n" + lines.text() + "return " + result + ";\n}"};
}

/// The parameters of `Function::of(formula)`.
inline std::string formula_parameters(Index tensors, Index scalars) {
  return repeated("tensor${i}, ", 0, tensors) + repeated("scalar${i}, ", 0, scalars) + "product";
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

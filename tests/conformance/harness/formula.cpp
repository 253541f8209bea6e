// Formulas: their names, their exact values, and how an error grows on its way through one.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "accuracy/references.hpp"
#include "conformance/harness/reference.hpp"

namespace conformance {
namespace {

using Operation = Formula::Operation;

/// Functions of one argument, from the lists that the accuracy sweep uses too.
struct Functions {
  std::vector<accuracy::Reference> references;
  std::vector<std::string> names;

  void add(const accuracy::Reference& reference) {
    references.push_back(reference);
    names.emplace_back(reference.name);
  }
};

const Functions& functions_of(Operation operation) {
  static const std::array<Functions, 2> lists = [] {
    std::array<Functions, 2> both;
    accuracy::for_each_activation([&](auto /*activation*/, const auto& reference) { both[0].add(reference); });
    accuracy::for_each_function([&](auto /*function*/, const auto& reference) { both[1].add(reference); });
    return both;
  }();
  return lists[operation == Operation::activation ? 0 : 1];
}

bool is_listed(Operation operation) { return operation == Operation::activation || operation == Operation::function; }

double exact_value(const Formula& formula, double x, double y, double z) {
  switch (formula.operation) {
    case Operation::negate:
      return -x;
    case Operation::abs:
      return std::abs(x);
    case Operation::sqrt:
      return std::sqrt(x);
    case Operation::add:
      return x + y;
    case Operation::subtract:
      return x - y;
    case Operation::multiply:
      return x * y;
    case Operation::divide:
      return x / y;
    case Operation::min:
      return std::isnan(y) ? y : std::min(x, y);
    case Operation::max:
      return std::isnan(y) ? y : std::max(x, y);
    case Operation::pow:
      return std::pow(x, y);
    case Operation::copysign:
      return std::copysign(x, y);
    case Operation::fma:
      return x * y + z;
    case Operation::choose:
      return x < y ? z : x;
    case Operation::band:
      return (x >= y && x <= z) || y == z ? 1 : 0;
    default:
      return functions_of(formula.operation).references[formula.index].exact(x);
  }
}

/// The error of one operation on exact arguments, whose result is `value`.
double own_error(const Formula& formula, double value, double product, bool on_gpu) {
  const double size = std::abs(value);
  if (is_listed(formula.operation)) {
    const accuracy::Reference& reference = functions_of(formula.operation).references[formula.index];
    if (reference.ulps == 0) return 0;
    const double error = on_gpu ? 2e-5 * size : reference.ulps * unit_in_last_place(Type::f32, value);
    return std::max({error, reference.floor, error_floor});
  }
  switch (formula.operation) {
    case Operation::add:
    case Operation::subtract:
    case Operation::multiply:
      return std::max(0x1p-24 * size, error_floor);
    case Operation::fma:
      return std::max(0x1p-24 * (size + 2 * std::abs(product)), error_floor);
    case Operation::sqrt:
    case Operation::divide:
      return std::max((on_gpu ? 2e-5 : 0x1p-24) * size, error_floor);
    case Operation::pow:
      return std::max(2e-5 * size, error_floor);
    default:
      return 0;
  }
}

/// Whether the result can jump anywhere between the ends of its arguments' bounds, so that the ends say nothing.
bool is_unstable(Operation operation, const std::array<Bound, 3>& arguments) {
  const auto may_meet = [](const Bound& a, const Bound& b) {
    return a.tolerance + b.tolerance > 0 && std::abs(a.value - b.value) <= a.tolerance + b.tolerance;
  };
  const auto& [x, y, z] = arguments;
  if (operation == Operation::band) return may_meet(x, y) || may_meet(x, z) || may_meet(y, z);
  if (operation == Operation::pow) return may_meet(x, {}) || (x.value < 0 && y.tolerance > 0);
  // The sign of a computed NaN or zero is not specified.
  if (operation == Operation::copysign && std::isnan(y.value)) return true;
  const bool reads_sign = operation == Operation::divide || operation == Operation::copysign;
  return reads_sign && std::abs(y.value) <= y.tolerance;
}

}  // namespace

int arity(Operation operation) {
  if (operation <= Operation::constant) return 0;
  if (operation <= Operation::sqrt) return 1;
  return operation <= Operation::copysign ? 2 : 3;
}

std::string to_string(const Formula& formula) {
  static constexpr std::array names{"negate", "abs", "sqrt", "add",      "subtract", "multiply", "divide",
                                    "min",    "max", "pow",  "copysign", "fma",      "choose",   "band"};
  if (formula.operation == Operation::operand) return std::array{"a", "b", "c", "scalar"}.at(formula.index);
  std::ostringstream text;
  if (formula.operation == Operation::constant) {
    text << formula.constant;
  } else if (is_listed(formula.operation)) {
    text << functions_of(formula.operation).names.at(formula.index);
  } else {
    text << names.at(static_cast<int>(formula.operation) - static_cast<int>(Operation::negate));
  }
  for (const Formula& each : formula.arguments)
    text << (&each == formula.arguments.data() ? "(" : ", ") << to_string(each);
  return text.str() + (formula.arguments.empty() ? "" : ")");
}

Formula operand(int index) { return {.index = index}; }
Formula constant(float value) { return {.operation = Operation::constant, .constant = value}; }

Formula named(const std::string& name, const Formula& argument) {
  for (const Operation operation : {Operation::activation, Operation::function}) {
    const std::vector<std::string>& names = functions_of(operation).names;
    const auto found = std::find(names.begin(), names.end(), name);
    if (found != names.end()) return {operation, {argument}, static_cast<int>(found - names.begin())};
  }
  throw std::invalid_argument("no activation or function is named " + name);
}

const std::vector<std::string>& activation_names() { return functions_of(Operation::activation).names; }
const std::vector<std::string>& function_names() { return functions_of(Operation::function).names; }

Bound bound_of(const Formula& formula, const Bound* operands, const Traits& traits) {
  if (formula.operation == Operation::operand) return operands[formula.index];
  if (formula.operation == Operation::constant) return {formula.constant};

  std::array<Bound, 3> arguments{};
  const std::size_t count = formula.arguments.size();
  bool inexact = false;
  for (std::size_t i = 0; i < count; ++i) {
    const Bound each = arguments.at(i) = bound_of(formula.arguments[i], operands, traits);
    const bool may_overflow = std::isfinite(each.value) && std::abs(each.value) + each.tolerance > FLT_MAX;
    if (may_overflow || each.tolerance == unspecified || (traits.loses_nan && std::isnan(each.value))) {
      return {0, unspecified};
    }
    inexact = inexact || each.tolerance != 0;
  }
  if (is_unstable(formula.operation, arguments)) return {0, unspecified};

  const auto& [x, y, z] = arguments;
  const double value = exact_value(formula, x.value, y.value, z.value);
  if (!std::isfinite(value)) return {value, inexact || (traits.loses_nan && std::isnan(value)) ? unspecified : 0};
  double tolerance = own_error(formula, value, x.value * y.value, traits.is_gpu);
  for (unsigned corner = 0; inexact && corner < 1U << count; ++corner) {
    const auto end = [&](unsigned i) {
      return arguments.at(i).value + ((corner >> i & 1U) != 0 ? 1 : -1) * arguments.at(i).tolerance;
    };
    const double other = exact_value(formula, end(0), end(1), end(2));
    if (!std::isfinite(other)) return {0, unspecified};
    tolerance =
        std::max(tolerance, std::abs(other - value) + own_error(formula, other, end(0) * end(1), traits.is_gpu));
  }
  return {value, tolerance};
}

}  // namespace conformance

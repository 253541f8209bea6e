// A formula within a launch: its function, and the source that feeds it a packet's elements.
#pragma once

#include <string>

#include "oriel/gpu/writer/interface.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// A formula, and which of a launch's operands and scalars are its own.
struct PlacedFormula {
  Function function;
  Index first_operand;
  Index end_operand;
  Index first_scalar;
  Index end_scalar;

  static constexpr const char* unpack_one = "float x${i}[WIDTH];\nunpack_x${i}(raw_x${i}[k], x${i});\n";

  /// Lines that unpack each of its tensors' `raw_x<i>[k]` into `x<i>`.
  [[nodiscard]] std::string unpack() const { return repeated(unpack_one, first_operand, end_operand); }

  /// Its arguments for element `j` of a packet, all but the product.
  [[nodiscard]] std::string arguments() const {
    return repeated("x${i}[j], ", first_operand, end_operand) + repeated("scalar${i}, ", first_scalar, end_scalar);
  }

  [[nodiscard]] Definition definition(const std::string& name) const {
    return definition_of(name, function, formula_parameters(end_operand - first_operand, end_scalar - first_scalar));
  }

  template <Formula F>
  static PlacedFormula of(const F& formula, Index first_operand, Index first_scalar) {
    return {Function::of(formula), first_operand, first_operand + F::tensor_count, first_scalar,
            first_scalar + F::scalar_count};
  }

  void declare(Interface& call) const {
    call.depend_on(function);
    call.depend_on(static_cast<std::uint64_t>(end_operand << 16 | end_scalar));
  }
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// The two Value types of a GPU: one hashes a formula, and the other records it as a graph.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <numbers>
#include <utility>

#include "oriel/math/value.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// What a formula is made of. Those from `truth` on give a mask, and the others a number.
enum class Operation : std::uint8_t {
  argument,
  constant,
  negate,
  add,
  subtract,
  multiply,
  divide,
  select,
  fma,
  at_least,
  at_most,
  capped,
  either_larger,
  max,
  min,
  abs,
  copysign,
  sqrt,
  rsqrt,
  exp2,
  floor,
  round,
  power_of_two,
  exponent,
  significand,
  truth,
  less,
  less_or_equal,
  equal,
  is_nan,
  both,
  either,
  opposite
};

/// One step of a hash. For a given state, different values give different results.
constexpr std::uint64_t mixed(std::uint64_t state, std::uint64_t value) {
  const std::uint64_t product = (state ^ value) * 0x9E3779B97F4A7C15U;
  return (product ^ (product >> 29U)) * 0xBF58476D1CE4E5B9U + (product >> 32U);
}

/// An expression reduced to a hash of its operations and constants.
struct Digest {
  std::uint64_t hash = 0;

  static constexpr Digest leaf(Operation operation, std::uint32_t payload) {
    return {mixed(0x243F6A8885A308D3U + static_cast<std::uint64_t>(operation), std::uint64_t{payload} << 8U)};
  }

  template <class... Terms>
  static constexpr Digest apply(Operation operation, const Terms&... operands) {
    Digest digest = leaf(operation, 0);
    ((digest.hash = mixed(std::rotl(digest.hash, 17), operands.hash)), ...);
    return digest;
  }
};

/// An expression in full. It is immutable and shares its operands, so tracing needs no recorder.
struct Graph {
  struct Node;
  std::shared_ptr<const Node> node;

  static Graph leaf(Operation operation, std::uint32_t payload);
  static Graph apply(Operation operation, const Graph& first, const Graph& second = {}, const Graph& third = {});
};

struct Graph::Node {
  Operation operation;
  std::uint32_t payload;  ///< An argument's position, or a constant's bits.
  std::array<Graph, 3> operands;
};

inline Graph Graph::leaf(Operation operation, std::uint32_t payload) {
  return {std::make_shared<const Node>(Node{operation, payload, {}})};
}

inline Graph Graph::apply(Operation operation, const Graph& first, const Graph& second, const Graph& third) {
  return {std::make_shared<const Node>(Node{operation, 0, {first, second, third}})};
}

template <class Term>
class Symbolic;

/// The result of comparing symbolic values.
template <class Term>
class SymbolicMask {
 public:
  using Value = Symbolic<Term>;

  SymbolicMask(bool truth = false) : term_(Term::leaf(Operation::truth, truth ? 1 : 0)) {}
  explicit SymbolicMask(Term term) : term_(std::move(term)) {}

  [[nodiscard]] const Term& term() const { return term_; }

  friend SymbolicMask operator&&(const SymbolicMask& a, const SymbolicMask& b) {
    return SymbolicMask(Term::apply(Operation::both, a.term_, b.term_));
  }
  friend SymbolicMask operator||(const SymbolicMask& a, const SymbolicMask& b) {
    return SymbolicMask(Term::apply(Operation::either, a.term_, b.term_));
  }
  friend SymbolicMask operator!(const SymbolicMask& a) {
    return SymbolicMask(Term::apply(Operation::opposite, a.term_));
  }

 private:
  Term term_;
};

/// A Value that computes nothing, and builds a `Term` of what was asked of it.
template <class Term>
class Symbolic : public ValueBase<Symbolic<Term>> {
  using V = Symbolic;

 public:
  using Mask = SymbolicMask<Term>;

  /// GLSL ES does not promise to.
  static constexpr bool keeps_nan = false;

  Symbolic() : Symbolic(0.0F) {}
  template <Number T>
  Symbolic(T number)
      : term_(Term::leaf(Operation::constant, std::bit_cast<std::uint32_t>(static_cast<float>(number)))) {}
  explicit Symbolic(Term term) : term_(std::move(term)) {}

  static V argument(Index position) { return V(Term::leaf(Operation::argument, static_cast<std::uint32_t>(position))); }

  [[nodiscard]] const Term& term() const { return term_; }

  friend V operator-(const V& x) { return make(Operation::negate, x); }
  friend V operator+(const V& a, const V& b) { return make(Operation::add, a, b); }
  friend V operator-(const V& a, const V& b) { return make(Operation::subtract, a, b); }
  friend V operator*(const V& a, const V& b) { return make(Operation::multiply, a, b); }
  friend V operator/(const V& a, const V& b) { return make(Operation::divide, a, b); }
  friend Mask operator<(const V& a, const V& b) { return make<Mask>(Operation::less, a, b); }
  friend Mask operator<=(const V& a, const V& b) { return make<Mask>(Operation::less_or_equal, a, b); }
  friend Mask operator==(const V& a, const V& b) { return make<Mask>(Operation::equal, a, b); }
  friend Mask operator!=(const V& a, const V& b) { return !(a == b); }

  static Mask is_nan(const V& x) { return make<Mask>(Operation::is_nan, x); }
  static V select(const Mask& mask, const V& a, const V& b) { return make(Operation::select, mask, a, b); }
  static V fma(const V& a, const V& b, const V& c) { return make(Operation::fma, a, b, c); }
  static V at_least(const V& x, const V& bound) { return make(Operation::at_least, x, bound); }
  static V at_most(const V& x, const V& bound) { return make(Operation::at_most, x, bound); }
  static V capped(const V& x, const V& bound) { return make(Operation::capped, x, bound); }
  static V either_larger(const V& a, const V& b) { return make(Operation::either_larger, a, b); }
  static V abs(const V& x) { return make(Operation::abs, x); }
  static V copysign(const V& x, const V& sign) { return make(Operation::copysign, x, sign); }
  static V sqrt(const V& x) { return make(Operation::sqrt, x); }
  static V floor(const V& x) { return make(Operation::floor, x); }
  static V round(const V& x) { return make(Operation::round, x); }
  static V power_of_two(const V& n) { return make(Operation::power_of_two, n); }
  static V exponent(const V& x) { return make(Operation::exponent, x); }
  static V significand(const V& x) { return make(Operation::significand, x); }

  // The drivers' own, which are inside the GPU bounds. Their `log` and `tanh` are not.
  static V max(const V& a, const V& b) { return make(Operation::max, a, b); }
  static V min(const V& a, const V& b) { return make(Operation::min, a, b); }
  static V rsqrt(const V& x) { return make(Operation::rsqrt, x); }
  static V exp2_nonpositive(const V& x) { return make(Operation::exp2, x); }
  static V exp(const V& x) { return make(Operation::exp2, x * std::numbers::log2e_v<float>); }

 private:
  template <class Result = V, class... Inputs>
  static Result make(Operation operation, const Inputs&... operands) {
    return Result(Term::apply(operation, operands.term()...));
  }

  Term term_;
};

using Hashed = Symbolic<Digest>;
using Traced = Symbolic<Graph>;

static_assert(Value<Hashed> && Value<Traced>);

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

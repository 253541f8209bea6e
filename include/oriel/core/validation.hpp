// The answer of a kernel's `validate`, and the wording of every error about arguments.
#pragma once

#include <charconv>
#include <initializer_list>
#include <string>

#include "oriel/core/element.hpp"
#include "oriel/core/shape.hpp"

namespace oriel::inline ORIEL_ISA {
namespace detail {

/// A value that a message quotes, kept unformatted so that a constant expression can hold it.
class Quote {
 public:
  constexpr Quote() = default;
  [[gnu::cold, gnu::noinline]] constexpr explicit Quote(const char* text) : text_(text) {}
  [[gnu::cold, gnu::noinline]] constexpr explicit Quote(ElementType type) : text_(name_of(type)) {}
  [[gnu::cold, gnu::noinline]] constexpr explicit Quote(Index value) : kind_(Kind::integer), integer_(value) {}
  [[gnu::cold, gnu::noinline]] constexpr explicit Quote(float value) : kind_(Kind::real), real_(value) {}
  [[gnu::cold, gnu::noinline]] constexpr explicit Quote(const Indices& values) : kind_(Kind::list), list_(values) {}

  [[gnu::cold]] void append_to(std::string& message) const {
    if (kind_ == Kind::text) add_text(message, text_);
    if (kind_ == Kind::integer) add_text(message, integer_);
    if (kind_ == Kind::list) add_text(message, list_);
    if (kind_ == Kind::real) {
      Array<char, 32> digits{};
      std::to_chars(digits.begin(), digits.end(), real_);
      add_text(message, digits.data());
    }
  }

 private:
  enum class Kind : std::uint8_t { text, integer, real, list };
  Kind kind_ = Kind::text;
  float real_ = 0;
  const char* text_ = "";
  Index integer_ = 0;
  Indices list_;
};

template <class T>
concept Quotable = requires(const T& value) {
  Quote(value);
};

inline constexpr Index most_quotes = 5;

/// With the values in this form, one function serves every refusal.
using Quotes = std::initializer_list<Quote>;

}  // namespace detail

/// Whether a kernel accepts its arguments, and if not, why. It converts to `bool` in constant expressions too.
class [[nodiscard]] Validation {
 public:
  /// Accepts.
  constexpr Validation() : nothing_() {}

  /// Refuses. Both strings must outlive the result. Each `{}` in `reason` stands for the next value.
  template <detail::Quotable... Values>
  requires(sizeof...(Values) <= detail::most_quotes) constexpr Validation(const char* kernel, const char* reason,
                                                                          const Values&... values)
      : Validation(kernel, reason, detail::Quotes{detail::Quote(values)...}) {}

  /// For the library.
  [[gnu::cold, gnu::noinline]] constexpr Validation(const char* kernel, const char* reason, detail::Quotes quotes)
      : kernel_(kernel), reason_(reason), quotes_{} {
    Index next = 0;
    for (const detail::Quote& quote : quotes) quotes_[next++] = quote;  // NOLINT(*-union-access)
  }

  constexpr operator bool() const { return kernel_ == nullptr; }  // NOLINT(*-explicit-*)

  /// Such as "softmax: axis 3 is out of range for shape [8, 1000]". Empty if the arguments are accepted.
  [[nodiscard, gnu::cold]] std::string message() const {
    std::string text;
    if (*this) return text;
    detail::add_text(text, kernel_);
    detail::add_text(text, ": ");
    Index next = 0;
    for (const char* at = reason_; *at != '\0'; ++at) {
      if (*at == '{') {
        quotes_[next++].append_to(text);  // NOLINT(*-union-access)
      } else if (*at != '}') {
        detail::add_text(text, detail::Array<char, 2>{{*at, '\0'}}.data());
      }
    }
    return text;
  }

  /// Throws `Error` with `message()` unless the arguments are accepted.
  constexpr void require() const {
    if (!*this) raise();
  }

  /// Throws `Error` with `message()`.
  [[noreturn, gnu::cold, gnu::noinline]] void raise() const { throw Error(message()); }

 private:
  const char* kernel_ = nullptr;
  const char* reason_ = nullptr;
  // A union, so that accepting costs no more than the two pointers.
  // NOLINTBEGIN(readability-identifier-naming): the members are private.
  union {
    char nothing_;
    detail::Array<detail::Quote, detail::most_quotes> quotes_;
  };
  // NOLINTEND(readability-identifier-naming)
};

namespace detail {

/// Throws `Error`. In a constant expression it stops the build, and the compiler quotes the call.
template <Quotable... Values>
requires(sizeof...(Values) <= most_quotes)
    [[noreturn, gnu::cold, gnu::noinline]] void fail(const char* kernel, const char* reason, const Values&... values) {
  Validation(kernel, reason, Quotes{Quote(values)...}).raise();
}

inline constexpr const char* axis_out_of_range = "axis {} is out of range for shape {}";

/// `axis` counted from the front. Throws if `shape` has no such axis.
constexpr Index checked_axis(const char* kernel, Index axis, const Shape& shape) {
  if (!is_axis(axis, shape.rank())) fail(kernel, axis_out_of_range, axis, shape);
  return from_front(axis, shape.rank());
}

}  // namespace detail
}  // namespace oriel::inline ORIEL_ISA

// A long row goes through its formula several vectors abreast, and a short one a vector at a time.
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Index;
namespace act = oriel::act;
namespace math = oriel::math;

/// Mostly ordinary numbers, among special ones and any bits at all.
std::vector<float> mixed_values(Index count, unsigned seed) {
  using Limits = std::numeric_limits<float>;
  const std::vector<float> special{0, -0.0F, 1, -3, 2.5F, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
  std::mt19937 random(seed);
  std::normal_distribution<float> ordinary(0, 4);
  std::vector<float> values;
  for (Index i = 0; i < count; ++i) {
    const auto bits = static_cast<std::uint32_t>(random());
    const auto kind = random() % 8;
    values.push_back(kind == 0 ? special[bits % special.size()]
                               : (kind == 1 ? std::bit_cast<float>(bits) : ordinary(random)));
  }
  return values;
}

/// How many results differ between one long row and its pieces.
template <class Function>
Index differences(const Function& function) {
  constexpr Index piece = 3;
  constexpr Index count = 3000 * piece;
  const oriel::Cpu device;
  const std::vector<float> first = mixed_values(count, 1);
  const std::vector<float> second = mixed_values(count, 2);
  const auto in_rows_of = [&](Index length) {
    std::vector<float> results(first.size());
    for (Index at = 0; at < count; at += length) {
      const auto row = [&](auto& values) { return oriel::wrap(values.data() + at, {length}); };
      oriel::evaluate(device, oriel::fuse(function, row(first), row(second)), row(results));
    }
    return results;
  };
  const std::vector<float> whole = in_rows_of(count);
  const std::vector<float> pieces = in_rows_of(piece);
  Index different = 0;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const bool same = std::bit_cast<std::uint32_t>(whole[i]) == std::bit_cast<std::uint32_t>(pieces[i]);
    different += same || (std::isnan(whole[i]) && std::isnan(pieces[i])) ? 0 : 1;
  }
  return different;
}

}  // namespace

TEST_CASE("a formula has the same bits in a long row as in a short one", "[map]") {
  CHECK(differences([](auto x, auto y) { return math::pow(x, y); }) == 0);
  CHECK(differences([](auto x, auto y) { return math::select(x <= y, math::erf(x), math::tanh(-y)); }) == 0);
  CHECK(differences([](auto x, auto y) { return math::select(x != y, act::Swish{2}(x), math::round(y)); }) == 0);
  CHECK(differences([](auto x, auto y) {
          using namespace math;
          return max(act::Softplus{}(x), act::Gelu{}(y));
        }) == 0);
  CHECK(differences([](auto x, auto y) {
          const decltype(x < y) never = false;
          decltype(x) sum{};
          for (const auto& term : {x, y, math::sqrt(x)}) sum += term;
          return math::select(never || !(x < 0), sum, 1);
        }) == 0);
}

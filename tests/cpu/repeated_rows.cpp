// Maps with inputs that are the same in every row, which are cut into longer rows.
#include <cstdint>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/cores.hpp"

namespace {

using oriel::Index;

/// Small whole numbers, so that every result is exact in every type.
template <class T>
std::vector<T> residues(Index count, Index modulus) {
  std::vector<T> values(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) values[i] = static_cast<T>(static_cast<float>((i + i / 64) % modulus));
  return values;
}

/// `x * gain + bias`, from `skip` elements into the output. The gain is reversed, and has gaps.
template <class In, class Out>
void check_gain_and_bias(const oriel::Cpu& device, Index rows, Index columns, Index skip) {
  CAPTURE(rows, columns, skip, sizeof(In), sizeof(Out));
  const Index count = rows * columns;
  const auto x = residues<In>(count, 13);
  const auto gain = residues<float>(2 * columns, 11);
  const auto bias = residues<oriel::half>(columns, 7);
  std::vector<Out> y(static_cast<std::size_t>(skip + count + 64), static_cast<Out>(200.0F));
  oriel::evaluate(device,
                  oriel::fuse([](auto value, auto times, auto plus) { return value * times + plus; },
                              oriel::wrap(x.data(), {rows, columns}), oriel::wrap(&gain.back(), {columns}, {-2}),
                              oriel::wrap(bias.data(), {columns})),
                  oriel::wrap(y.data() + skip, {rows, columns}));
  Index wrong = 0;
  for (Index i = -skip; i < count + 64; ++i) {
    double right = 200;
    if (i >= 0 && i < count)
      right = double{static_cast<float>(x[i])} * gain[2 * (columns - i % columns) - 1] +
              static_cast<float>(bias[i % columns]);
    wrong += static_cast<float>(y[skip + i]) == right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

}  // namespace

TEST_CASE("a gain and a bias for each column meet their own columns", "[map]") {
  const Index columns = GENERATE(2, 3, 24, 49, 128, 196, 257, 512);
  const Index skip = GENERATE(0, 1, 7, 35);
  for (const Index rows : {4096 / columns + 40, 40000 / columns}) {
    check_gain_and_bias<float, float>(oriel::Cpu(), rows, columns, skip);
    check_gain_and_bias<std::uint8_t, std::uint8_t>(oriel::Cpu(), rows, columns, skip);
    check_gain_and_bias<float, oriel::half>(support::eager_pool(3, 64), rows, columns, skip);
  }
}

TEST_CASE("a streamed gain and bias meet their own columns", "[large]") {
  for (const Index columns : {3, 257, 1000, 3264})
    check_gain_and_bias<float, float>(oriel::Cpu(), oriel::detail::cpu::streamed_bytes / 4 / columns + 1, columns, 5);
}

TEST_CASE("a product of pixels by one pixel is right in place", "[map]") {
  const Index pixels = GENERATE(1400, 30011);
  const auto before = residues<std::uint8_t>(3 * pixels + 1, 61);
  auto image = before;
  const std::vector<std::uint8_t> gains{2, 3, 4};
  const auto view = oriel::wrap(image.data() + 1, {pixels, 3});
  oriel::pixel_mul(oriel::Cpu(), view, oriel::wrap(gains.data(), {3}), view);
  Index wrong = image[0] == before[0] ? 0 : 1;
  for (Index i = 0; i < 3 * pixels; ++i) wrong += image[1 + i] == before[1 + i] * gains[i % 3] ? 0 : 1;
  CHECK(wrong == 0);
}

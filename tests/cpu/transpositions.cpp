// Copies that transpose through a buffer: where lines lie whole pages apart, and beyond the cache.
#include <cstdint>
#include <oriel/cpu.hpp>
#include <oriel/oriel.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using oriel::Index;

/// The target has `rows` by `columns`, and starts `skip` elements into its vector. The source has a line for each
/// column.
struct Layout {
  Index rows;
  Index columns;
  Index target_pitch;
  Index source_pitch;
  Index skip = 0;
  bool is_flipped = false;
};

template <class T>
void check_transposition(const Layout& layout, int threads = 1) {
  const auto [rows, columns, target_pitch, source_pitch, skip, is_flipped] = layout;
  std::vector<T> source;
  for (Index i = 0; i < columns * source_pitch; ++i) source.push_back(static_cast<T>(i % 65521 + i % 251));
  std::vector<T> target(static_cast<std::size_t>(skip + rows * target_pitch), 99);
  std::vector<T> expected = target;
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column)
      expected[skip + row * target_pitch + column] =
          source[column * source_pitch + (is_flipped ? rows - 1 - row : row)];
  }
  oriel::copy(
      oriel::Cpu({.threads = threads}),
      oriel::wrap(source.data() + (is_flipped ? rows - 1 : 0), {rows, columns}, {is_flipped ? -1 : 1, source_pitch}),
      oriel::wrap(target.data() + skip, {rows, columns}, {target_pitch, 1}));
  CAPTURE(layout.rows, layout.columns, layout.target_pitch, layout.source_pitch, layout.skip, layout.is_flipped);
  // Catch would print millions of elements.
  const bool is_right = target == expected;
  REQUIRE(is_right);
}

}  // namespace

TEMPLATE_TEST_CASE("a transposition whose lines lie whole pages apart moves each element, and no gap", "[copy]",
                   std::uint8_t, std::int16_t, float, std::int64_t) {
  constexpr Index page = 4096 / sizeof(TestType);
  const bool is_flipped = GENERATE(false, true);
  // Either side of each width at which a row takes one more block.
  for (const Index columns :
       {Index{16}, Index{19}, page / 8, page * 9 / 64, page * 9 / 64 + 1, page / 4, page / 4 + 1}) {
    for (const Index rows : {16, 65, 131}) {
      check_transposition<TestType>({rows, columns, columns, page, 1, is_flipped});
      check_transposition<TestType>({rows, columns, columns + 3, page + 1, 0, is_flipped});
      check_transposition<TestType>({rows, columns, page, rows, 5, is_flipped});
    }
  }
}

TEMPLATE_TEST_CASE("a transposition beyond the cache moves each element, and no gap", "[copy][large]", std::uint8_t,
                   float, std::int64_t) {
  constexpr Index line = 64 / sizeof(TestType);
  // Whole rows in one run, short rows with gaps, and long rows that start at one or at any place in their lines.
  const auto [columns, gap] =
      GENERATE(table<Index, Index>({{19, 0}, {19, 2}, {8 * line, 1}, {24 * line, 0}, {33 * line + 1, 0}}));
  const Index rows = oriel::detail::cpu::streamed_bytes / columns / Index{sizeof(TestType)} + 3;
  check_transposition<TestType>({rows, columns, columns + gap, rows, 3});
  check_transposition<TestType>({rows, columns, columns + gap, rows + 1, 0, true}, 3);
  check_transposition<TestType>({rows / 2, columns, columns + gap, rows / 2, 1});
}

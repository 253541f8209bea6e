// Gemm and local response normalization.
#include "conformance/cases/support.hpp"

namespace conformance {
namespace {

TEST_CASE("Gemm is right on both sides of every tile's size", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 37);
    for (const Index rows : {1, 2, 4, 5, 8, 13, 33}) {
      for (const Index depth : {0, 1, 7, 32, 67}) {
        for (const Index columns : {1, 3, 16, 17, 47, 64, 131}) {
          if (sample.next()) verify(dense_gemm(instance, rows, depth, columns));
        }
      }
    }
  }
}

TEST_CASE("A few rows by a wide B are right for odd and even counts of panels", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 5);
    for (const Index rows : {1, 2, 3, 4}) {
      for (const Index columns : {128, 136, 144, 160, 192, 203}) {
        if (sample.next()) verify(dense_gemm(instance, rows, 53, columns));
      }
    }
  }
}

TEST_CASE("Up to a few dozen rows are right by a B that is read where it lies, either way round", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 29, 2);
    for (const Index rows : {5, 6, 9, 11, 16, 31, 56}) {
      if (sample.next()) verify_in_windows(dense_gemm(instance, rows, 139, 583));
      if (sample.next()) verify(dense_gemm(instance, rows, 19, 1024));
      if (sample.next())
        verify_in_windows(gemm_call(instance, dense({rows, 1061}), transposed({1061, 37}), dense({rows, 37})));
    }
  }
}

TEST_CASE("A few rows are right by a deep B whose last vector overlaps the one before it", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 67, 5);
    for (const Index rows : {1, 2, 3, 4, 5, 6, 11, 14, 41}) {
      for (const Index columns : {5, 9, 17, 25, 33, 49, 65, 97, 193}) {
        if (sample.next()) verify_in_windows(dense_gemm(instance, rows, 403, columns));
      }
    }
  }
}

TEST_CASE("Some dozens of rows are right by a wide B that is read a panel at a time", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 29);
    for (const Sizes& sizes : {Sizes{7, 45, 1024}, Sizes{19, 403, 277}, Sizes{96, 33, 331}}) {
      if (sample.next()) verify_in_windows(dense_gemm(instance, sizes[0], sizes[1], sizes[2]));
    }
  }
}

TEST_CASE("Some dozens of rows are right by large weights that lie along K", "[gemm][large]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 5);
    for (const Index rows : {16, 29, 77}) {
      if (sample.next())
        verify_in_windows(gemm_call(instance, dense({rows, 403}), transposed({403, 661}), dense({rows, 661})));
    }
  }
}

TEST_CASE("A deep product of a few columns is right, with either factor transposed", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 53, 3);
    for (const Sizes& sizes : {Sizes{19, 211, 5}, Sizes{7, 403, 7}, Sizes{141, 1061, 11}, Sizes{64, 97, 21},
                               Sizes{43, 389, 17}, Sizes{37, 601, 33}}) {
      for (const Layout of_a : {Layout{dense}, Layout{transposed}}) {
        for (const Layout of_b : {Layout{dense}, Layout{transposed}}) {
          if (!sample.next()) continue;
          verify_in_windows(
              gemm_call(instance, of_a({sizes[0], sizes[1]}), of_b({sizes[1], sizes[2]}), dense({sizes[0], sizes[2]})));
        }
      }
    }
  }
}

TEST_CASE("A small column-major A is right where it lies, over one block of K or two", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 59, 3);
    for (const Sizes& sizes : {Sizes{5, 19, 37}, Sizes{29, 7, 21}, Sizes{23, 385, 61}, Sizes{67, 33, 128}}) {
      if (!sample.next()) continue;
      verify_in_windows(gemm_call(instance, transposed({sizes[0], sizes[1]}), dense({sizes[1], sizes[2]}),
                                  dense({sizes[0], sizes[2]})));
    }
  }
}

TEST_CASE("Batches of tiny products are right", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 29);
    for (const Index side : {1, 3, 4, 8, 9, 16, 21}) {
      const Operand square = dense({3, 5, side, side});
      for (const Operand& b : {square, dense({3, 1, side, side}), dense({side, 5, side}).swapped(0, 1)}) {
        if (sample.next()) verify_in_windows(gemm_call(instance, square, b, square));
      }
    }
  }
}

TEST_CASE("A small product is right for each count of rows left after its whole strips", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 5);
    for (Index rows = 14; rows <= 21; ++rows) {
      if (sample.next()) verify(dense_gemm(instance, rows, rows % 2 == 0 ? 22 : 403, 71));
    }
  }
}

TEST_CASE("A small product is right for each count of columns left after its whole vectors", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 59);
    for (const Index columns : {1, 2, 3, 4, 17, 18, 35, 36, 53, 72, 81, 86, 110, 129}) {
      for (const Sizes& sizes : {Sizes{16, 4}, Sizes{37, 13}, Sizes{197, 30}, Sizes{19, 203}}) {
        if (sample.next()) verify_in_windows(dense_gemm(instance, sizes[0], sizes[1], columns));
      }
    }
  }
}

TEST_CASE("Many rows by a few columns are right, as in a colour matrix on an image", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 13);
    for (const Sizes& sizes : {Sizes{1031, 3, 3}, Sizes{403, 6, 1}, Sizes{403, 4, 4}, Sizes{531, 8, 5},
                               Sizes{203, 16, 17}, Sizes{211, 403, 10}}) {
      if (sample.next()) verify_in_windows(dense_gemm(instance, sizes[0], sizes[1], sizes[2]));
    }
  }
}

TEST_CASE("Gemm takes any layout, and any window of it", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 47);
    for (const Sizes& sizes : {Sizes{13, 37, 19}, Sizes{3, 67, 131}, Sizes{37, 97, 2}, Sizes{29, 101, 67}}) {
      const Index rows = sizes[0];
      const Index depth = sizes[1];
      const Index columns = sizes[2];
      std::size_t turn = 0;
      for (const Layout of_a : layouts()) {
        for (const Layout of_b : layouts()) {
          const Layout of_out = layouts()[++turn % 7 % layouts().size()];
          if (!sample.next()) continue;
          verify_in_windows(gemm_call(instance, of_a({rows, depth}), of_b({depth, columns}), of_out({rows, columns})));
        }
      }
    }
  }
}

TEST_CASE("Gemm's batch axes broadcast, and attention heads are views", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 5);
    const Operand out = dense({2, 3, 7, 19});
    const Operand heads = dense({2, 7, 3, 11}).swapped(1, 2);
    const Operand keys = dense({2, 19, 3, 11}).swapped(1, 2).swapped(2, 3);
    for (const auto& [a, b] :
         {std::pair{dense({2, 3, 7, 11}), dense({11, 19})}, std::pair{dense({7, 11}), dense({2, 3, 11, 19})},
          std::pair{dense({2, 1, 7, 11}), dense({3, 11, 19})}, std::pair{heads, keys},
          std::pair{dense({11}).broadcast_to({2, 3, 7, 11}), dense({19}).broadcast_to({11, 19})}}) {
      if (sample.next()) verify_in_windows(gemm_call(instance, a, b, out));
    }
  }
}

TEST_CASE("C and an epilogue's tensor broadcast, and may be the output", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    if (instance.form.inputs.size() < 3) continue;
    Sample sample(instance, 3);
    for (const Index depth : {5, 811}) {
      Call call = dense_gemm(instance, 13, depth, 71);
      for (const Operand& c : {dense({}), dense({13, 1}), transposed({13, 71})}) {
        call = Call(instance, {call.inputs[0], call.inputs[1], c}, call.outputs, call.options);
        if (sample.next()) verify(call);
      }
      REQUIRE(put_in_place(call, 2));
      verify_in_windows(call);
    }
  }
}

TEST_CASE("Large products are right across cache blocks and threads", "[gemm][large]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 4);
    if (sample.next()) verify_in_windows(dense_gemm(instance, 131, 409, 419));
    if (sample.next()) verify_in_windows(dense_gemm(instance, 1, 1031, 1033));
    // Each row of sums is too long for the first-level cache.
    if (sample.next()) verify_in_windows(dense_gemm(instance, 2, 19, 4231));
    if (sample.next()) verify_in_windows(dense_gemm(instance, 3, 403, 2183));
    // The rows of B are short, and whole cache lines.
    if (sample.next()) verify_in_windows(dense_gemm(instance, 13, 811, 208));
    if (sample.next()) verify_in_windows(dense_gemm(instance, 2053, 19, 67));
    if (sample.next())
      verify_in_windows(gemm_call(instance, dense({2, 1031}), transposed({1031, 509}), dense({2, 509})));
  }
}

TEST_CASE("NaN and infinity reach only their own row and column of a product", "[gemm]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Call call = dense_gemm(instance, 13, 7, 47);
    for (Operand* factor : {&call.inputs[0], &call.inputs[1]}) factor->values.assign(element_count(factor->shape), 0.5);
    call.inputs[0].values[7] = nan;
    call.inputs[0].values.back() = call.inputs[1].values.back() = infinity;
    verify(call);
  }
}

Options response(Index axis, Index size, std::optional<Index> second_axis = {}) {
  return {.axis = axis, .alpha = 0.3F, .beta = 0.75F, .kappa = 2, .size = size, .second_axis = second_axis};
}

TEST_CASE("Local response normalization is right at every length, and cut at the edges", "[local_response_norm]") {
  for (const Instance& instance : instances({Kernel::local_response_norm})) {
    Sample sample(instance, 31);
    for (const Index length : lengths()) {
      for (const Options& options : {response(0, 5), response(1, 5), response(0, 3, 1)}) {
        if (sample.next()) verify({instance, {dense({7, length})}, {dense({7, length})}, options});
      }
    }
    for (const Index size : {1, 3, 15, 17, 41, 1001}) {
      for (const Options& options : {response(1, size), response(-1, size), response(2, size, -2)}) {
        if (sample.next()) verify_in_windows({instance, {dense({2, 19, 37})}, {dense({2, 19, 37})}, options});
      }
    }
  }
}

TEST_CASE("Local response normalization takes any layout, and a window reads past its edge", "[local_response_norm]") {
  for (const Instance& instance : instances({Kernel::local_response_norm})) {
    Sample sample(instance, 29);
    for (const Layout from : layouts()) {
      for (const Layout to : layouts()) {
        for (const Options& options : {response(0, 3), response(2, 5), response(1, 3, 2), response(0, 5, 1)}) {
          if (sample.next()) verify_in_windows({instance, {from({5, 11, 35})}, {to({5, 11, 35})}, options});
        }
      }
    }
    for (const Options& options : {response(0, 5), response(2, 5), response(1, 3, 2)}) {
      if (sample.next()) verify_in_windows({instance, {dense({7, 5, 6701})}, {dense({7, 5, 6701})}, options});
    }
  }
}

TEST_CASE("Local response normalization follows its options, and tells its border", "[local_response_norm]") {
  for (const Instance& instance : instances({Kernel::local_response_norm})) {
    Call call(instance, {dense({2, 7, 37})}, {dense({2, 7, 37})}, response(1, 5));
    for (const float beta : {0.0F, 0.5F, 0.75F, -1.25F}) {
      call.options.beta = beta;
      call.options.divide_by_count = beta < 0.6F;
      CHECK(verify(call).outcome.border == Sizes{0, 2, 0});
    }
    call.options = response(-1, 3, 0);
    CHECK(verify(call).outcome.border == Sizes{1, 0, 1});
  }
}

TEST_CASE("A huge value or a NaN disturbs only its own neighbourhood", "[local_response_norm]") {
  for (const Instance& instance : instances({Kernel::local_response_norm})) {
    Values values(31, 0.5);
    values[3] = 1e15;
    values[17] = nan;
    for (const Index axis : {0, 1})
      verify({instance, {dense({19, 37}).holding(values)}, {dense({19, 37})}, response(axis, 5)});
  }
}

}  // namespace
}  // namespace conformance

// Softmax and its stages, the row normalizations and the reductions.
#include <cfloat>

#include "conformance/cases/support.hpp"

namespace conformance {
namespace {

/// The same rows as a tensor's last axis, and as its first.
std::vector<Call> along_and_across(const Instance& instance, Index length, const Values& rows,
                                   const Options& options = {}) {
  const Index count = 19;
  Operand x = dense({count, length}).holding(rows);
  std::vector<Call> calls{row_call(instance, x, options)};
  x.strides = transposed(x.shape).strides;
  calls.push_back(row_call(instance, x, options, transposed));
  return calls;
}

/// Rows of ordinary values, in which `special` comes first, in the middle, last, everywhere and nowhere.
Values rows_with(double special, Index length) {
  Random random(7);
  Values values(5 * length);
  for (double& value : values) value = random.real(-4, 4);
  values[0] = values[length + length / 2] = values[3 * length - 1] = special;
  std::fill_n(values.begin() + 3 * length, length, special);
  return values;
}

TEST_CASE("Row kernels are right at every length around a vector's", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 41);
    for (const Index length : lengths()) {
      for (const Index rows : {1, 19}) {
        if (sample.next()) verify(row_call(instance, dense({rows, length}), {.scale = 0.5F}));
      }
      if (sample.next()) verify(row_call(instance, dense({length, 35}), {.axis = 0}));
      if (sample.next()) verify(row_call(instance, dense({5, length}), {.axis = 0}));
    }
  }
}

TEST_CASE("Row kernels take any axis of any layout, and any window of it", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 59);
    for (const Layout from : layouts()) {
      for (const Layout to : layouts()) {
        for (const Index axis : {0, -2, 2}) {
          if (sample.next()) verify_in_windows(row_call(instance, from({3, 21, 37}), {.axis = axis, .beta = 0.7F}, to));
        }
      }
    }
    for (const Sizes& narrow : {Sizes{}, Sizes{37}, Sizes{21, 1}}) {
      if (sample.next()) verify_in_windows(row_call(instance, dense(narrow).broadcast_to({3, 21, 37})));
    }
    if (sample.next()) verify_in_windows(row_call(instance, transposed({2, 1, 3, 2, 5, 2, 3, 2}), {.axis = 4}));
  }
}

TEST_CASE("Row kernels take short rows with only a few neighbours", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 29);
    for (const Sizes& shape :
         {Sizes{301, 2, 2}, Sizes{301, 9, 7}, Sizes{2, 37, 21, 3}, Sizes{2, 2003, 5, 11}, Sizes{131, 40, 3}}) {
      if (!sample.next()) continue;
      Call call = row_call(instance, dense(shape), {.axis = -2});
      verify_in_windows(call);
      if (put_in_place(call)) verify(call);
    }
  }
}

TEST_CASE("Rows side by side are right for any count of whole and partial vectors", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 61, 3);
    for (const Index neighbours : {4, 7, 8, 12, 16, 24, 25, 40, 64, 67, 130}) {
      for (const Index length : {19, 531}) {
        if (!sample.next()) continue;
        Call call = row_call(instance, dense({2, length, neighbours}), {.axis = 1});
        verify_in_windows(call);
        if (put_in_place(call)) verify(call);
      }
    }
  }
}

TEST_CASE("A few planes, and small ones, are right and keep their bits in windows with gaps", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 61);
    for (const Sizes& shape :
         {Sizes{2, 2, 301}, Sizes{37, 3, 12}, Sizes{2, 8, 99}, Sizes{2, 17, 45}, Sizes{3, 96, 8}}) {
      if (!sample.next()) continue;
      Call call = row_call(instance, dense(shape), {.axis = 1});
      verify_in_windows(call);
      if (put_in_place(call)) verify(call);
    }
  }
}

TEST_CASE("Row kernels take many short rows, and a few long ones side by side", "[rows]") {
  const std::vector<std::pair<Sizes, Index>> shapes{{{531, 5}, 1},  {{277, 10}, 1},  {{67, 21}, 1},
                                                    {{131, 31}, 1}, {{131, 33}, 1},  {{4201, 2}, 0},
                                                    {{1709, 5}, 0}, {{1103, 13}, 0}, {{601, 21}, 0}};
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 61, 3);
    for (const auto& [shape, axis] : shapes) {
      for (const Layout layout : {dense, pitched}) {
        if (!sample.next()) continue;
        Call call = row_call(instance, layout(shape), {.axis = axis}, layout);
        verify_in_windows(call);
        if (put_in_place(call)) verify(call);
      }
    }
  }
}

TEST_CASE("Short rows are right in blocks of hundreds, and in the few that those leave over", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 31);
    for (const Sizes& shape : {Sizes{403, 22}, Sizes{1043, 32}, Sizes{147, 67}}) {
      if (!sample.next()) continue;
      Call call = row_call(instance, pitched(shape));
      verify_in_windows(call);
      if (put_in_place(call)) verify(call);
    }
  }
}

TEST_CASE("Long rows, and many rows, are right in place and in windows too", "[rows][large]") {
  const std::vector<std::pair<Sizes, Index>> shapes{{{3, 8209}, 1},  {{2, 70001}, 1}, {{1031, 37}, 0},  {{9001, 11}, 0},
                                                    {{30011, 3}, 1}, {{131, 769}, 1}, {{3, 5, 7001}, 1}};
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 11, 2);
    for (const auto& [shape, axis] : shapes) {
      if (!sample.next()) continue;
      Call call = row_call(instance, dense(shape), {.axis = axis});
      verify_in_windows(call);
      if (put_in_place(call)) verify(call);
    }
  }
}

TEST_CASE("Rows through many wide planes are right in place, and keep their bits in windows", "[rows][large]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 13, 2);
    for (const Sizes& shape : {Sizes{1, 37, 4133}, Sizes{2, 128, 301}, Sizes{1, 129, 4201}, Sizes{2, 391, 49}}) {
      if (!sample.next()) continue;
      Call call = row_call(instance, dense(shape), {.axis = 1});
      verify_in_windows(call);
      if (put_in_place(call)) verify(call);
    }
  }
}

TEST_CASE("Reductions are right over more rows than they take at once", "[rows][large]") {
  const std::vector<std::pair<Sizes, Index>> shapes{{{75, 4133}, 0}, {{449, 531}, 0}, {{2053, 9}, 1}};
  for (const Instance& instance : instances({Kernel::reduce, Kernel::softmax_max})) {
    Sample sample(instance, 13);
    for (const auto& [shape, axis] : shapes) {
      for (const Layout layout : {dense, stepped}) {
        if (sample.next()) verify_in_windows(row_call(instance, layout(shape), {.axis = axis}, layout));
      }
    }
  }
}

TEST_CASE("Row kernels work in place", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 7);
    for (const Layout layout : {dense, mirrored, transposed}) {
      for (const Sizes& shape : {Sizes{2, 37}, Sizes{19, 3}}) {
        Call call = row_call(instance, layout(shape), {}, layout);
        if (sample.next() && put_in_place(call)) verify_in_windows(call);
      }
    }
  }
}

TEST_CASE("Masks, infinities and NaN stay in their own rows", "[rows]") {
  for (const Instance& instance : instances(row_kernels())) {
    const Kernel kernel = instance.form.kernel;
    Sample sample(instance, 5);
    for (const Index length : {37, 3, 8209}) {
      for (const bool across : {false, true}) {
        if (!sample.next() && (length != 37 || across)) continue;
        for (const double special : {-infinity, infinity, nan}) {
          verify(along_and_across(instance, length, rows_with(special, length))[across ? 1 : 0]);
          if (kernel != Kernel::softmax) continue;
          verify(along_and_across(instance, length, rows_with(special, length), {.beta = -2})[across ? 1 : 0]);
        }
      }
    }
  }
}

TEST_CASE("Softmax never turns finite inputs into NaN, whatever beta is", "[rows][softmax]") {
  for (const Instance& instance : instances({Kernel::softmax})) {
    const double most = instance.form.inputs[0] == Type::f16 ? 65504 : 0x1.fep127;
    for (const float beta : {1.0F, -1.0F, 1e-30F, 2e-38F, 0.3F, -17.0F, 1e30F, FLT_MAX}) {
      verify(row_call(instance, dense({19, 37}).holding({most, -most, 0, 1, most / 2}), {.beta = beta}));
      verify(row_call(instance, dense({19, 37}).between(-60, 60), {.beta = beta}));
    }
  }
}

TEST_CASE("The later stages of Softmax take a wholly masked row", "[rows][softmax]") {
  for (const Instance& instance : instances({Kernel::softmax_shift_exp_sum, Kernel::softmax_norm})) {
    const bool shifts = instance.form.kernel == Kernel::softmax_shift_exp_sum;
    const double masked = shifts || instance.form.has("Log") ? -infinity : 0;
    Call call = row_call(instance, dense({19, 37}).holding({masked}));
    call.inputs[1].values = {shifts ? -infinity : 0};
    verify(call);
  }
}

TEST_CASE("An empty row has a sum and a maximum", "[rows]") {
  for (const Instance& instance : instances({Kernel::softmax_max, Kernel::softmax_shift_exp_sum, Kernel::reduce})) {
    const Call call = row_call(instance, dense({7, 0}), {}, stepped);
    if (instance.form.kernel == Kernel::reduce && !instance.form.has("Sum")) {
      verify_refusal(call, "axis -1 of shape [7, 0] is empty");
    } else {
      verify(call);
    }
  }
}

TEST_CASE("Normalizations keep three digits under a large offset, and follow epsilon", "[rows][norm]") {
  for (const Instance& instance : instances({Kernel::layer_norm, Kernel::rms_norm})) {
    Sample sample(instance, 4);
    for (const Index length : {37, 769, 70001}) {
      if (!sample.next() && length != 37) continue;
      verify(row_call(instance, dense({3, length}).between(999, 1001)));
      verify(row_call(instance, dense({length, 9}).between(999, 1001), {.axis = 0}));
    }
    for (const float epsilon : {0.0F, 1e-12F, 0.5F}) {
      verify(row_call(instance, dense({19, 37}).between(-1e-3, 1e-3), {.epsilon = epsilon}));
    }
    verify(row_call(instance, dense({19, 37}).holding({0})));
  }
}

TEST_CASE("Normalizations keep each of a few rows of a model's width to itself", "[rows][norm]") {
  for (const Instance& instance : instances({Kernel::layer_norm, Kernel::rms_norm})) {
    Sample sample(instance, 13);
    for (const Index length : {64, 256, 301, 512, 513, 1100}) {
      for (const Index rows : {1, 2, 3, 5, 29}) {
        if (!sample.next()) continue;
        Call call = row_call(instance, dense({rows, length}), {}, skewed);
        verify_in_windows(call);
        if (put_in_place(call)) verify(call);
      }
      if (sample.next()) verify(along_and_across(instance, length, rows_with(nan, length))[0]);
    }
  }
}

TEST_CASE("A normalization's scale and bias broadcast along any axes", "[rows][norm]") {
  for (const Instance& instance : instances({Kernel::layer_norm, Kernel::rms_norm})) {
    Sample sample(instance, 4);
    for (const Operand& weights : {dense({}), dense({19, 1}), mirrored({37}), transposed({19, 37})}) {
      Call call = row_call(instance, dense({19, 37}));
      call.inputs[1] = weights;
      if (sample.next()) verify_in_windows(Call(instance, call.inputs, call.outputs));
    }
    for (const Operand& weights : {dense({}), mirrored({131, 1}), dense({67}), dense({131, 67})}) {
      Call call = row_call(instance, dense({131, 67}), {.axis = 0});
      call.inputs[1] = weights;
      if (sample.next()) verify_in_windows(Call(instance, call.inputs, call.outputs, call.options));
    }
  }
}

}  // namespace
}  // namespace conformance

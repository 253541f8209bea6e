// Every variant in a back end's selection tables, and the programs that a GPU writes only for large work.
#include <map>

#include "conformance/cases/support.hpp"

namespace conformance {
namespace {

/// Verifies the calls that `calls_of` gives for each instance. They must reach every variant of `pattern`.
template <class CallsOf>
void verify_reach(const std::string& pattern, const std::vector<Form>& forms, const CallsOf& calls_of) {
  std::map<const Device*, std::set<std::string>> reached;
  for (const Form& form : forms) {
    for (const Instance& instance : instances_of(form)) {
      for (const Call& call : calls_of(instance)) {
        const std::string variant = verify(call).outcome.variant;
        // `fill` has no class to tell its variant.
        reached[instance.device].insert(form.kernel == Kernel::fill ? "copy/fill" : variant);
      }
    }
  }
  for (const auto& [device, variants] : reached) {
    for (const std::string& variant : catalogue(device->back_end()).variants) {
      if (!variant.starts_with(pattern)) continue;
      INFO("no case reaches " << variant << " on " << device->traits().name);
      CHECK(variants.contains(variant));
    }
  }
}

TEST_CASE("Every variant of the map pattern is reached", "[variants][map]") {
  verify_reach("map/", {uniform(Kernel::pixel_mul, 2)}, [](const Instance& instance) {
    return std::vector{usual_call(instance, {1031, 1033}), usual_call(instance, {37, 3}, pitched),
                       usual_call(instance, {5, 131}, pitched), usual_call(instance, {5, 131}, stepped)};
  });
}

TEST_CASE("Every variant of the copy pattern is reached", "[variants][copy]") {
  const std::vector<Form> forms{
      uniform(Kernel::stack, 1), uniform(Kernel::fill, 0), {Kernel::take, {}, {Type::f32, Type::s32}, {Type::f32}}};
  verify_reach("copy/", forms, [](const Instance& instance) {
    if (instance.form.kernel != Kernel::stack) {
      return std::vector{usual_call(instance, {13, 67}), usual_call(instance, {67, 1})};
    }
    return std::vector{usual_call(instance, {1031, 3}), usual_call(instance, {67, 19}),
                       stack_call(instance, dense({2, 37, 67}), 0, transposed), stack_call(instance, dense({2, 67}), 0),
                       stack_call(instance, dense({1, 1048583}), 0)};
  });
}

TEST_CASE("Every variant of the rows pattern is reached", "[variants][rows]") {
  verify_reach("rows/", {uniform(Kernel::softmax, 1)}, [](const Instance& instance) {
    std::vector<Call> calls{row_call(instance, dense({2, 70001}), {}, stepped)};
    for (const Sizes& shape : {Sizes{1, 5}, Sizes{19, 37}, Sizes{3, 3001}, Sizes{2, 70001}, Sizes{128, 32771}}) {
      calls.push_back(row_call(instance, dense(shape)));
    }
    for (const Sizes& shape : {Sizes{7, 19}, Sizes{37, 19}, Sizes{301, 3}, Sizes{9001, 35}, Sizes{257, 16388}}) {
      calls.push_back(row_call(instance, dense(shape), {.axis = 0}));
    }
    return calls;
  });
}

TEST_CASE("Every variant of the gemm pattern is reached", "[variants][gemm]") {
  const std::vector<Form> forms{uniform(Kernel::gemm, 2), uniform(Kernel::gemm, 2, {"Packed"}),
                                uniform(Kernel::gemm, 2, {}, Type::f16)};
  verify_reach("gemm/", forms, [](const Instance& instance) {
    return std::vector{
        dense_gemm(instance, 3, 0, 5),       dense_gemm(instance, 13, 7, 19),
        dense_gemm(instance, 3, 521, 509),   dense_gemm(instance, 67, 401, 131),
        dense_gemm(instance, 131, 391, 133), dense_gemm(instance, 5, 67, 131),
        dense_gemm(instance, 11, 1201, 37),  gemm_call(instance, dense({3, 67}), transposed({67, 19}), dense({3, 19}))};
  });
}

TEST_CASE("Every variant of the stencil pattern is reached", "[variants][local_response_norm]") {
  verify_reach("stencil/", {uniform(Kernel::local_response_norm, 1)}, [](const Instance& instance) {
    const Operand x = dense({7, 67});
    return std::vector<Call>{{instance, {x}, {x}, {.axis = 0}}, {instance, {x}, {x}, {.axis = 1}}};
  });
}

TEST_CASE("Products that fill a GPU's tiles and tensor cores take any transposes", "[gemm][large]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 17, 3);
    for (const Sizes& sizes : {Sizes{136, 144, 136}, Sizes{131, 139, 137}, Sizes{7, 521, 509}, Sizes{509, 264, 13}}) {
      for (const Layout of_a : {dense, transposed}) {
        for (const Layout of_b : {dense, transposed}) {
          if (!sample.next()) continue;
          const Layout of_out = of_a == transposed && of_b == transposed ? transposed : dense;
          verify_in_windows(gemm_call(instance, of_a({sizes[0], sizes[1]}), of_b({sizes[1], sizes[2]}),
                                      of_out({sizes[0], sizes[2]})));
        }
      }
    }
  }
}

TEST_CASE("Tall, wide and deep products with one or two narrow sides are right", "[gemm][large]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 23, 2);
    for (const Sizes& sizes : {Sizes{20011, 3, 3}, Sizes{9001, 16, 16}, Sizes{3001, 40, 7}, Sizes{3, 3, 20011},
                               Sizes{13, 24, 3001}, Sizes{3, 1024, 264}, Sizes{7, 40009, 5}}) {
      for (const Layout of_b : {dense, transposed}) {
        if (!sample.next()) continue;
        verify_in_windows(
            gemm_call(instance, dense({sizes[0], sizes[1]}), of_b({sizes[1], sizes[2]}), dense({sizes[0], sizes[2]})));
      }
    }
  }
}

TEST_CASE("A few whole strips of rows take wide weights, however many columns their tiles leave over",
          "[gemm][large]") {
  for (const Instance& instance : instances({Kernel::gemm})) {
    Sample sample(instance, 2);
    for (const Sizes& sizes :
         {Sizes{8, 67, 128}, Sizes{8, 131, 192}, Sizes{16, 64, 263}, Sizes{24, 199, 336}, Sizes{32, 70, 2191}}) {
      if (sample.next()) verify_in_windows(dense_gemm(instance, sizes[0], sizes[1], sizes[2]));
    }
  }
}

TEST_CASE("A product of several megabytes takes a transposed factor", "[gemm][large]") {
  for (const Instance& instance : instances_of(uniform(Kernel::gemm, 2))) {
    verify(gemm_call(instance, dense({33, 521}), transposed({521, 1031}), dense({33, 1031})));
    verify(gemm_call(instance, transposed({1031, 521}), dense({521, 19}), dense({1031, 19})));
  }
}

TEST_CASE("A product whose depth ends inside a GPU's tile adds nothing from beyond it", "[gemm][large]") {
  for (const Instance& instance : instances_of(uniform(Kernel::gemm, 2, {"Packed"}))) {
    verify(dense_gemm(instance, 136, 140, 136));
    verify(gemm_call(instance, transposed({136, 141}), dense({141, 136}), dense({136, 136})));
  }
}

TEST_CASE("A large product is right from aligned copies of its factors", "[gemm][large]") {
  for (const Instance& instance : instances_of(uniform(Kernel::gemm, 2))) {
    Sample sample(instance, 1, 3);
    // The first leaves its values where the second's copies have their padding.
    for (const Index depth : {659, 657}) {
      if (sample.next()) verify(gemm_call(instance, dense({641, depth}), transposed({depth, 647}), dense({641, 647})));
    }
    if (sample.next()) verify(gemm_call(instance, transposed({641, 660}), skewed({660, 648}), dense({641, 648})));
  }
}

TEST_CASE("Rows of a million elements in all are right, whatever their length", "[rows][large]") {
  const std::vector<std::pair<Sizes, Index>> shapes{{{8209, 128}, 1}, {{1367, 769}, 1}, {{129, 8192}, 1},
                                                    {{3, 350003}, 1}, {{3, 350004}, 0}, {{67, 15661}, 0},
                                                    {{1031, 1028}, 0}};
  for (const Instance& instance : instances(row_kernels())) {
    Sample sample(instance, 23, 11);
    for (const auto& [shape, axis] : shapes) {
      if (sample.next()) verify(row_call(instance, dense(shape), {.axis = axis}));
    }
  }
}

TEST_CASE("Local response normalization of a million elements is right", "[local_response_norm][large]") {
  for (const Instance& instance : instances({Kernel::local_response_norm})) {
    Sample sample(instance, 5, 2);
    for (const Operand& x : {dense({67, 124, 128}), skewed({13, 283, 287})}) {
      for (const Options& options : {Options{.axis = 0}, Options{.axis = 2}, Options{.size = 3, .second_axis = 1}}) {
        Call call(instance, {x}, {x}, options);
        call.options.beta = 0.75F;
        if (sample.next()) verify(call);
      }
    }
  }
}

}  // namespace
}  // namespace conformance

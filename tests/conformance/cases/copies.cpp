// Stack, Unstack, Take, copy and fill. Their inputs are random bits, so NaN payloads and subnormals must survive.
#include "conformance/cases/support.hpp"

namespace conformance {
namespace {

TEST_CASE("copy and fill are right at every length, and for any layout", "[copy]") {
  for (const Instance& instance : instances({Kernel::copy, Kernel::fill})) {
    for (const Index length : lengths()) verify(map_call(instance, dense({length}), skewed({length})));
    Sample sample(instance, 13);
    for (const Sizes& shape : {Sizes{}, Sizes{67, 3}, Sizes{4, 67}, Sizes{2, 35, 67}}) {
      for (const Layout from : layouts()) {
        for (const Layout to : layouts()) {
          if (sample.next()) verify(map_call(instance, from(shape), to(shape)));
        }
      }
      if (sample.next()) verify(map_call(instance, dense({}).broadcast_to(shape), dense(shape)));
    }
  }
}

TEST_CASE("Images go between planes and pixels, flipped or with their channels reversed", "[copy][map]") {
  for (const Instance& instance : instances({Kernel::copy, Kernel::evaluate})) {
    Sample sample(instance, 211, instance.form.kernel == Kernel::copy ? 1 : 5);
    for (const Index channels : {1, 2, 3, 4, 5, 7, 8, 11, 15, 16, 17}) {
      for (const Index count : {16, 17, 19, 64, 403}) {
        const Operand pixels = dense({count, channels});
        const Operand planes = transposed({count, channels});
        for (const Operand& from : {pixels, pixels.reversed(0), pixels.reversed(1), mirrored(pixels.shape), planes}) {
          for (const Operand& to : {pixels, planes}) {
            if (sample.next()) verify(map_call(instance, from, to));
          }
        }
      }
    }
  }
}

TEST_CASE("Short axes are rearranged, as in a pixel shuffle or an enlargement", "[copy][map]") {
  for (const Instance& instance : instances({Kernel::copy, Kernel::evaluate})) {
    Sample sample(instance, 97, instance.form.kernel == Kernel::copy ? 1 : 7);
    for (const Index channels : {1, 2, 3, 4, 7, 16}) {
      for (const Index width : {32, 67}) {
        const Operand enlarged = dense({4, 1, width, 1, channels}).broadcast_to({4, 2, width, 3, channels});
        const Operand shuffled = dense({4, width, channels, 2, 2}).swapped(1, 3).swapped(2, 3).swapped(3, 4);
        const Operand packed = dense({4, 2, width, 2, channels}).swapped(1, 2);
        const Operand unshuffled = packed.swapped(2, 4).swapped(3, 4);
        const Operand matrices = dense({4 * width, channels, 5}).swapped(1, 2);
        for (const Operand& from : {enlarged, shuffled, packed, unshuffled, matrices}) {
          for (const Operand& view : {from, from.reversed(0), from.reversed(-1), from.sliced(-2, 0, 1)}) {
            if (sample.next()) verify(map_call(instance, view, dense(view.shape)));
          }
          if (sample.next()) verify_in_windows(map_call(instance, from, pitched(from.shape)));
        }
      }
    }
  }
}

TEST_CASE("A copy works onto itself, and between the channels of one image", "[copy]") {
  for (const Instance& instance : instances({Kernel::copy})) {
    const Operand image = dense({5, 67, 3}).in_buffer(0);
    verify(map_call(instance, image, image));
    verify(map_call(instance, image.sliced(2, 0, 1), image.sliced(2, 2, 1)));
  }
}

TEST_CASE("Stacks are right for any count, axis and length", "[copy][stack]") {
  for (const Instance& instance : instances(stack_kernels())) {
    Sample sample(instance, 53);
    for (const Index count : {1, 2, 3, 4, 5, 8, 16, 17, 35}) {
      for (const Index length : {1, 7, 16, 33, 64, 129, 257}) {
        if (sample.next()) verify_in_windows(stack_call(instance, dense({count, 2, length}), -3));
        if (sample.next()) verify_in_windows(stack_call(instance, dense({3, count, length}), 1));
        if (sample.next()) verify_in_windows(stack_call(instance, dense({2, length, count}), -1));
      }
      if (sample.next()) verify(stack_call(instance, dense({count}), 0));
    }
  }
}

TEST_CASE("Stacks take any layout, and parts that differ in theirs", "[copy][stack]") {
  for (const Instance& instance : instances(stack_kernels())) {
    Sample sample(instance, 53);
    for (const Index axis : {0, 1, 2}) {
      for (const Layout layout : layouts()) {
        for (const Layout part_layout : layouts()) {
          if (sample.next()) verify_in_windows(stack_call(instance, layout({5, 37, 3}), axis, part_layout));
        }
      }
      Call call = stack_call(instance, dense({7, 19, 4}), axis);
      std::vector<Operand>& parts = instance.form.kernel == Kernel::unstack ? call.outputs : call.inputs;
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = layouts()[i % layouts().size()](parts[i].shape);
      if (sample.next()) verify(Call(instance, call.inputs, call.outputs, call.options));
    }
    if (sample.next()) verify(stack_call(instance, dense({2, 1, 3, 2, 3, 2, 1, 2}), 4, transposed));
  }
}

TEST_CASE("A stack takes a thousand inputs, one input many times, and an input that is in its slot", "[copy][stack]") {
  for (const Instance& instance : instances_of(uniform(Kernel::stack, 1))) {
    verify(stack_call(instance, dense({1009, 5}), 0));
    const Operand x = dense({37}).in_buffer(0);
    verify({instance, {x, x, x}, {dense({37, 3})}});
    verify({instance, {x, dense({37})}, {dense({2, 37}).in_buffer(0)}, {.axis = 0}});
  }
}

TEST_CASE("Large copies are right on threads, and when they stream", "[copy][large]") {
  for (const Instance& instance : instances({Kernel::copy, Kernel::fill})) {
    Sample sample(instance, 3);
    if (sample.next()) verify(map_call(instance, transposed({521, 1031}), dense({521, 1031})));
    if (instance.form.outputs[0] != Type::f32 || instance.form.has("Host")) continue;
    verify(map_call(instance, dense({3200003}), skewed({3200003})));
  }
  for (const Instance& instance : instances({Kernel::stack, Kernel::unstack})) {
    Sample sample(instance, 3);
    const Index length = instance.form.outputs[0] == Type::f32 ? 1100009 : 100003;
    if (sample.next()) verify(stack_call(instance, dense({3, length}), 0));
    if (sample.next()) verify(stack_call(instance, dense({length, 3}), 1));
  }
}

TEST_CASE("Large parts are right whatever their count, alignment and layouts", "[copy][stack][large]") {
  for (const Instance& instance : instances({Kernel::stack, Kernel::unstack})) {
    const Type type = instance.form.outputs[0];
    if (type != Type::f32 && type != Type::u8) continue;
    Sample sample(instance, 1, 4);
    if (sample.next()) verify(stack_call(instance, dense({2, 1 << 20}), 0));
    // Neighbouring slots share words at both ends of each row.
    Call call = stack_call(instance, dense({1021, 5, 1031}), 1);
    std::vector<Operand>& parts = instance.form.kernel == Kernel::unstack ? call.outputs : call.inputs;
    parts[1] = skewed(parts[1].shape);
    parts[2] = parts[2].reversed(1);
    parts[4] = pitched(parts[4].shape);
    if (sample.next()) verify(Call(instance, call.inputs, call.outputs, call.options));
  }
}

TEST_CASE("Take picks rows of any length, and gives zeros outside the table", "[copy][take]") {
  for (const Instance& instance : instances({Kernel::take})) {
    Sample sample(instance, 19);
    for (const Index length : lengths()) {
      if (sample.next()) verify_in_windows(take_call(instance, dense({11, length}), dense({13})));
      if (sample.next()) verify_in_windows(take_call(instance, dense({11}), dense({length})));
    }
    for (const Layout layout : layouts()) {
      for (const Layout to : layouts()) {
        if (sample.next()) verify_in_windows(take_call(instance, layout({7, 2, 19}), layout({3, 5}), to));
      }
    }
    if (sample.next()) verify(take_call(instance, dense({11, 5}), dense({})));
    if (sample.next()) verify(take_call(instance, dense({1, 5}), dense({13})));
    if (sample.next()) verify(take_call(instance, dense({1009, 384}), dense({521})));
    verify(take_call(instance, dense({0, 5}), dense({13})));
  }
}

}  // namespace
}  // namespace conformance

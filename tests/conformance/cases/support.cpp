#include "conformance/cases/support.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace conformance {
namespace {

Report assert_sound(const Call& call, Report report) {
  const bool conforms = report.fault.empty();
  INFO((conforms ? std::string() : to_string(call) + '\n' + report.fault));
  CHECK(conforms);
  return report;
}

bool reduces(Kernel kernel) {
  return kernel >= Kernel::softmax && kernel <= Kernel::reduce && kernel != Kernel::softmax_norm;
}

}  // namespace

Report verify(const Call& call) { return assert_sound(call, check(call)); }

Report verify(Call call, const Values& expected) {
  call.expected = expected;
  return verify(call);
}

Report verify_in_windows(Call call) {
  const auto [box, free_axes] = work_of(call);
  if (free_axes.empty()) return verify(call);
  // The first third of one axis, and then the even and the odd indices of another in the rest.
  const Index outer = free_axes.front();
  const Index inner = free_axes.back();
  call.windows.assign(3, box);
  call.windows[0][outer].end = call.windows[1][outer].start = call.windows[2][outer].start = box[outer].end / 3;
  call.windows[1][inner].step = call.windows[2][inner].step = 2;
  ++call.windows[2][inner].start;
  if (free_axes.size() > 2) {
    // A window with a single index along a middle axis has other axes that merge.
    const Index middle = free_axes[free_axes.size() - 2];
    call.windows.push_back(call.windows[1]);
    call.windows[1][middle].end = call.windows[3][middle].start = std::min<Index>(box[middle].end, 1);
  }
  return verify(call);
}

Report verify_refusal(const Call& call, const std::string& reason) {
  return assert_sound(call, check_refusal(call, reason));
}

bool is_thorough() { return std::getenv("ORIEL_THOROUGH") != nullptr; }

Sample::Sample(const Instance& instance, Index gpu_period, Index cpu_period)
    : period_(instance.device->traits().is_gpu ? gpu_period : cpu_period) {
  if (is_thorough()) period_ = 1;
  for (const Instance& other : catalogue(instance.device->back_end()).instances) {
    if (other.form == instance.form) break;
    if (variant_name(other.form.kernel, "") == variant_name(instance.form.kernel, "")) ++at_;
  }
}

const Sizes& lengths() {
  static const Sizes all{1,  2,  3,  4,  5,  7,   8,   9,   15,  16,  17,  31,  32,  33,
                         47, 63, 64, 65, 97, 127, 128, 129, 255, 256, 257, 509, 1031};
  return all;
}

Form uniform(Kernel kernel, std::size_t inputs, std::vector<std::string> tags, Type type) {
  return {kernel, std::move(tags), std::vector<Type>(inputs, type), {type}};
}

const std::vector<Kernel>& map_kernels() {
  static const std::vector<Kernel> all{Kernel::activation, Kernel::evaluate, Kernel::gemm_add, Kernel::pixel_mul};
  return all;
}

const std::vector<Kernel>& row_kernels() {
  static const std::vector<Kernel> all{Kernel::softmax,      Kernel::softmax_max, Kernel::softmax_shift_exp_sum,
                                       Kernel::softmax_norm, Kernel::layer_norm,  Kernel::rms_norm,
                                       Kernel::reduce};
  return all;
}

const std::vector<Kernel>& stack_kernels() {
  static const std::vector<Kernel> all{Kernel::stack, Kernel::stack_slot, Kernel::unstack};
  return all;
}

std::vector<Kernel> all_kernels() {
  std::vector<Kernel> all;
  for (int each = 0; each <= static_cast<int>(Kernel::take); ++each) all.push_back(static_cast<Kernel>(each));
  return all;
}

bool is_among(Kernel kernel, const std::vector<Kernel>& kernels) {
  return std::find(kernels.begin(), kernels.end(), kernel) != kernels.end();
}

std::vector<Instance> one_form_of_each(const std::vector<Kernel>& kernels) {
  std::vector<Instance> all = instances(kernels);
  const auto same = [](const Instance& a, const Instance& b) {
    return a.device == b.device && a.form.kernel == b.form.kernel;
  };
  if (!is_thorough()) all.erase(std::unique(all.begin(), all.end(), same), all.end());
  return all;
}

Call map_call(const Instance& instance, const Operand& x, const Operand& y) {
  const Options options{.beta = -0.75F, .scale = 0.125F, .formula = operand(0) * operand(3) + operand(1) + operand(2)};
  return {instance, std::vector<Operand>(instance.form.inputs.size(), x), {y}, options};
}

Call row_call(const Instance& instance, const Operand& x, const Options& options, Layout layout) {
  const Kernel kernel = instance.form.kernel;
  const bool has_axis = position_of(options.axis, x.shape) < x.shape.size();
  const Sizes rows = has_axis ? resized(x.shape, options.axis, 1) : x.shape;
  Sizes line(x.shape.size(), 1);
  if (has_axis) line = resized(line, options.axis, x.shape[position_of(options.axis, x.shape)]);

  std::vector<Operand> inputs{x};
  std::vector<Operand> outputs{layout(kernel == Kernel::softmax_max || kernel == Kernel::reduce ? rows : x.shape)};
  if (kernel == Kernel::softmax_shift_exp_sum) outputs.push_back(layout(rows));
  if (kernel == Kernel::softmax_shift_exp_sum || kernel == Kernel::softmax_norm) {
    inputs.push_back(dense(rows).between(8, 9));
  }
  inputs.resize(instance.form.inputs.size(), dense(line));
  return {instance, inputs, outputs, options};
}

Call gemm_call(const Instance& instance, const Operand& a, const Operand& b, const Operand& out) {
  std::vector<Operand> inputs{a, b};
  if (instance.form.inputs.size() > 2) inputs.push_back(dense({out.shape.back()}));
  const Formula epilogue = named("Relu", operand(0) * operand(3) + operand(1));
  return {instance, inputs, {out}, {.alpha = 1.5F, .beta = -0.5F, .scale = 0.25F, .formula = epilogue}};
}

Call dense_gemm(const Instance& instance, Index rows, Index depth, Index columns) {
  return gemm_call(instance, dense({rows, depth}), dense({depth, columns}), dense({rows, columns}));
}

Call stack_call(const Instance& instance, const Operand& whole, Index axis, Layout part_layout) {
  Sizes shape = whole.shape;
  const auto at = shape.begin() + static_cast<Index>(position_of(axis, shape));
  const Index count = *at;
  shape.erase(at);
  const std::vector<Operand> parts(instance.form.kernel == Kernel::stack_slot ? 1 : count, part_layout(shape));
  const Options options{.axis = axis, .index = count / 2};
  if (instance.form.kernel == Kernel::unstack) return {instance, {whole}, parts, options};
  return {instance, parts, {whole}, options};
}

Call take_call(const Instance& instance, const Operand& table, const Operand& indices, Layout layout) {
  const auto rows = static_cast<double>(table.shape.at(0));
  Values values{rows - 1, -1, 0, rows, lowest(Type::s32), highest(Type::s32)};
  Random random(3);
  while (values.size() < 101) values.push_back(std::floor(random.real(0, rows)));
  Sizes shape = indices.shape;
  shape.insert(shape.end(), table.shape.begin() + 1, table.shape.end());
  return {instance, {table, indices.holding(values)}, {layout(shape)}};
}

Call usual_call(const Instance& instance, const Sizes& shape, Layout layout) {
  const Kernel kernel = instance.form.kernel;
  if (is_among(kernel, row_kernels())) return row_call(instance, layout(shape), {}, layout);
  if (is_among(kernel, stack_kernels())) return stack_call(instance, layout(shape), -1, layout);
  if (kernel == Kernel::take) return take_call(instance, layout(resized(shape, 0, 2)), dense({shape[0]}), layout);
  if (kernel != Kernel::gemm) return map_call(instance, layout(shape), layout(shape));
  return gemm_call(instance, layout(resized(shape, -1, 2)), layout({2, shape.back()}), layout(shape));
}

bool put_in_place(Call& call, std::size_t input) {
  Operand& output = call.outputs.at(0);
  Operand& x = call.inputs.at(input);
  if (x.type != output.type || x.shape != output.shape) return false;
  output.buffer = x.buffer = 0;
  x.strides = output.strides;
  x.offset = output.offset;
  return true;
}

Work work_of(const Call& call) {
  const Kernel kernel = call.form().kernel;
  if (kernel == Kernel::copy || kernel == Kernel::fill) return {};
  const Sizes& shape = (kernel == Kernel::unstack ? call.inputs : call.outputs).at(0).shape;
  const auto own = static_cast<Index>(position_of(call.options.axis, shape));
  Work work{whole(shape), {}};
  if (kernel == Kernel::stack_slot) work.box[own] = {call.options.index, call.options.index + 1};
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis != own || !(reduces(kernel) || kernel == Kernel::stack_slot)) work.free_axes.push_back(axis);
  }
  return work;
}

}  // namespace conformance

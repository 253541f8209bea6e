#include "conformance/harness/check.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <sstream>

#include "conformance/harness/reference.hpp"

namespace conformance {
namespace {

/// Thrown by the first check that fails.
struct Fault {
  std::string text;
};

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream text;
  text.precision(9);
  (text << ... << parts);
  throw Fault{text.str()};
}

std::string element_name(const Call& call, std::size_t output, std::size_t position) {
  Sizes index = call.outputs[output].shape;
  for (auto size = index.rbegin(); size != index.rend(); ++size) {
    const auto extent = static_cast<std::size_t>(*size);
    *size = static_cast<Index>(position % extent);
    position /= extent;
  }
  return "element " + to_string(index) + " of output " + std::to_string(output);
}

bool meets(Type type, double got, const Bound& bound, bool may_flush) {
  const auto [value, tolerance] = bound;
  if (tolerance == unspecified) return true;
  if (!is_float(type)) return got >= rounded(type, value - tolerance) && got <= rounded(type, value + tolerance);
  if (std::isnan(value) || std::isnan(got)) return std::isnan(value) && std::isnan(got);
  if (tolerance == 0) return got == rounded(type, value) || (may_flush && got == 0 && std::abs(value) < FLT_MIN);
  const double allowed = tolerance + (type == Type::f32 ? 0 : unit_in_last_place(type, value));
  if (std::isinf(got)) return got == rounded(type, value + std::copysign(allowed, got));
  return std::abs(got - value) <= allowed;
}

std::vector<Bounds> reference(const Problem& problem) {
  const Kernel kernel = problem.form().kernel;
  if (kernel <= Kernel::pixel_mul) return reference_of_map(problem);
  if (kernel <= Kernel::reduce) return reference_of_rows(problem);
  return kernel == Kernel::gemm ? reference_of_gemm(problem) : reference_of_stencil(problem);
}

void compare_values(const Call& call, const std::vector<Bits>& got, const std::vector<Bounds>& wanted) {
  for (std::size_t output = 0; output < got.size(); ++output) {
    const Type type = call.outputs[output].type;
    for (std::size_t i = 0; i < got[output].size(); ++i) {
      Bound bound = wanted.at(output).at(i);
      if (output == 0 && !call.expected.empty()) bound.value = call.expected[i % call.expected.size()];
      const double value = decode(type, got[output][i]);
      if (meets(type, value, bound, call.instance->device->traits().is_gpu)) continue;
      fail(element_name(call, output, i), " is ", value, ", but must be ", bound.value, " within ", bound.tolerance);
    }
  }
}

/// Of two NaN operands a processor passes on the first, and a compiler may swap those of a sum or a product. On x86,
/// only a user's formula makes two different ones meet.
bool may_swap_nans(const Call& call) {
#ifdef __aarch64__
  return !copies_bits(call.form().kernel);
#else
  return call.form().kernel == Kernel::evaluate;
#endif
}

void compare_bits(const Call& call, const std::vector<Bits>& got, const std::vector<Bits>& wanted, const char* where) {
  for (std::size_t output = 0; output < got.size(); ++output) {
    const Type type = call.outputs[output].type;
    for (std::size_t i = 0; i < got[output].size(); ++i) {
      const std::uint64_t bits = got[output][i];
      const std::uint64_t other = wanted[output][i];
      if (bits == other) continue;
      if (may_swap_nans(call) && std::isnan(decode(type, bits)) && std::isnan(decode(type, other))) continue;
      fail(where, element_name(call, output, i), " is ", decode(type, bits), ", but must be ", decode(type, other),
           std::hex, ": bits ", bits, " and ", other);
    }
  }
}

/// One run, in memory of its own.
class Run {
 public:
  Run(const Call& call, Memory::Tight tight) : call_(call), memory_(call, tight) { memory_.remember(); }

  [[nodiscard]] Problem problem() const { return {call_, memory_}; }

  [[nodiscard]] std::vector<Bits> outputs() const {
    std::vector<Bits> bits;
    for (const Operand& output : call_.outputs) bits.push_back(memory_.read(output));
    return bits;
  }

  /// Runs, and checks that nothing changed but the outputs, and not even they after an error.
  Outcome attempt(const Device& device, Entry entry) {
    const std::vector<Bits> before = outputs();
    Outcome outcome = device.execute(call_, entry, memory_);
    if (const std::string change = memory_.first_change(); !change.empty()) fail(change);
    if (!outcome.error.empty() && outputs() != before) fail("an output changed before the error: ", outcome.error);
    return outcome;
  }

  std::vector<Bits> succeed(const Device& device, Entry entry) {
    const Outcome outcome = attempt(device, entry);
    if (!outcome.error.empty()) fail("a whole run of the class succeeded, but another threw: ", outcome.error);
    return outputs();
  }

 private:
  const Call& call_;
  Memory memory_;
};

const Device& twin_of(const Device& device) {
  const char* const name = device.traits().same_bits_as;
  for (const auto& other : all_devices()) {
    if (name != nullptr && std::string(name) == other->traits().name) return *other;
  }
  return device;
}

/// Where in row-major order the elements of an output lie that a window covers.
std::vector<Index> covered(const Call& call, std::size_t output, Window window) {
  Operand part = dense(call.outputs[output].shape);
  const auto count = [](const Interval& each) {
    return std::max<Index>(each.end - each.start + each.step - 1, 0) / each.step;
  };
  if (call.form().kernel == Kernel::unstack) {
    const auto slots = window.begin() + static_cast<Index>(position_of(call.options.axis, call.inputs[0].shape));
    const Index distance = static_cast<Index>(output) - slots->start;
    if (distance < 0 || distance % slots->step != 0 || distance / slots->step >= count(*slots)) return {};
    window.erase(slots);
  }
  for (Index axis = 0; axis < std::ssize(window); ++axis) {
    // A second output has one element for each row.
    part = part.sliced(axis, window[axis].start, std::min(count(window[axis]), part.shape[axis]), window[axis].step);
  }
  std::vector<Index> places = walk(part.shape, part.strides);
  for (Index& place : places) place += part.offset;
  return places;
}

void check_windows(const Call& call, const std::vector<Bits>& of_whole) {
  Run run(call, Memory::Tight::back);
  std::vector<Bits> wanted = run.outputs();
  for (std::size_t output = 0; output < wanted.size(); ++output) {
    for (const Window& window : call.windows) {
      for (const Index at : covered(call, output, window)) wanted[output][at] = of_whole[output][at];
    }
  }
  compare_bits(call, run.succeed(*call.instance->device, Entry::windows), wanted, "after a run on the windows, ");
}

void check_description(const Call& call, const Outcome& outcome) {
  if (!outcome.validation) return;
  if (!outcome.validation->empty()) fail("the kernel ran, but validate said: ", *outcome.validation);
  const Kernel kernel = call.form().kernel;
  const Sizes& shape = (kernel == Kernel::unstack ? call.inputs : call.outputs).at(0).shape;
  Window window = whole(shape);
  if (kernel == Kernel::stack_slot) {
    window[position_of(call.options.axis, shape)] = {call.options.index, call.options.index + 1};
  }
  if (outcome.window != window) fail("window() is not the box of the kernel's work");
  const std::string prefix = name_of(kernel) + outcome.variant.substr(outcome.variant.find('/'));
  if (!outcome.config_id.starts_with(prefix)) fail("config_id() is ", outcome.config_id, ", not ", prefix, "...");
}

bool is_excused(const Call& call, const Memory& memory, const std::string& error) {
  const auto says = [&](const std::string& text) { return !text.empty() && error.find(text) != std::string::npos; };
  // Stacks take any number of buffers, whatever the limits.
  const bool may_lack_buffers = call.instance->device->traits().has_minimum_limits && memory.buffers().size() > 4 &&
                                !copies_bits(call.form().kernel);
  return says(call.excuse) || (may_lack_buffers && says("limit buffers"));
}

}  // namespace

Report check(const Call& call) {
  Report report;
  try {
    const Device& device = *call.instance->device;
    Run run(call, Memory::Tight::back);
    const bool moves = copies_bits(call.form().kernel);
    const std::vector<Bits> bits = moves ? reference_of_copy(run.problem()) : std::vector<Bits>();
    const std::vector<Bounds> bounds = moves ? std::vector<Bounds>() : reference(run.problem());
    report.outcome = run.attempt(device, Entry::kernel_class);
    if (is_excused(call, run.problem().memory, report.outcome.error)) return report;
    if (!report.outcome.error.empty()) fail("it threw: ", report.outcome.error);
    report.outputs = run.outputs();
    moves ? compare_bits(call, report.outputs, bits, "") : compare_values(call, report.outputs, bounds);
    check_description(call, report.outcome);
    compare_bits(call, Run(call, Memory::Tight::front).succeed(twin_of(device), Entry::function), report.outputs,
                 "after the function, in other memory, ");
    if (!call.windows.empty()) check_windows(call, report.outputs);
  } catch (const Fault& fault) {
    report.fault = fault.text;
  }
  return report;
}

Report check_refusal(const Call& call, const std::string& reason) {
  Report report;
  try {
    for (const Entry entry : {Entry::function, Entry::kernel_class, Entry::windows}) {
      if ((entry == Entry::windows) == call.windows.empty()) continue;
      report.outcome = Run(call, Memory::Tight::back).attempt(*call.instance->device, entry);
      const std::string& error = report.outcome.error;
      if (!error.starts_with(name_of(call.form().kernel) + std::string(": ")) ||
          error.find(reason) == std::string::npos) {
        fail("the error must name the kernel and say \"", reason, "\", but is \"", error, '"');
      }
      const std::string validation = report.outcome.validation.value_or("");
      if (!validation.empty() && validation != error) fail("it threw \"", error, "\", but validate said: ", validation);
    }
  } catch (const Fault& fault) {
    report.fault = fault.text;
  }
  return report;
}

}  // namespace conformance

// What all kernel classes have in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "oriel/kernels/detail/checks.hpp"
#include "oriel/kernels/detail/frame.hpp"
#include "oriel/kernels/detail/signature.hpp"

namespace oriel::inline ORIEL_ISA {

/// The last argument of every `run`: a part of the kernel's `window()`, or nothing for all of it.
using OptionalWindow = std::optional<Window>;

namespace detail {

/// The variant of a kernel that has nothing to compute, and so no plan.
inline constexpr std::string_view no_variant = "empty";

template <class Plan>
concept GpuPlan = requires(const Plan& plan) {
  plan.source();
};

/// `value`, once the arguments have been accepted. It lets a constructor validate before its bases are built.
template <class T>
constexpr const T& validated(const Validation& validation, const T& value) {
  validation.require();
  return value;
}

/// The device on which a plain function configures a kernel that it runs once. A GPU then leaves the build to that run.
/// This suits only work of one program, since a refusal must come before anything is written.
template <class B>
[[gnu::always_inline]] inline decltype(auto) for_one_call(const B& device) {
  if constexpr (requires(B copy) { stop_building_ahead(copy); }) {
    B copy = device;
    stop_building_ahead(copy);
    return copy;
  } else {
    return device;
  }
}

/// The base of every kernel class. A kernel is movable and not copyable, and holds no reference to any tensor's memory.
template <class Plan>
class Kernel {
 public:
  /// The box of the kernel's work: all of its output.
  [[nodiscard]] Window window() const { return Window::of(frame_.output_shape()); }

  /// Whether the window has an axis that can be split.
  [[nodiscard]] bool is_parallelisable() const {
    bool found = false;
    for (Index axis = 0; axis < frame_.output_shape().rank(); ++axis) {
      found = found || (frame_.output_shape()[axis] > 1 && !frame_.is_reduced(axis));
    }
    return found;
  }

  /// The neighbours that an output element needs, along each axis. No kernel needs padding for them.
  [[nodiscard]] BorderSize border_size() const {
    Indices none;
    while (none.rank() < frame_.output_shape().rank()) none.push_back(0);
    return {none, none};
  }

  /// The name of the variant that the back end's table selected.
  [[nodiscard]] std::string_view variant() const { return plan_ ? plan_->variant().name : no_variant; }

  /// Names the kernel, its variant, its types and its sizes. Tuning is stored under it.
  [[nodiscard]] std::string config_id() const {
    if (!plan_) return (std::string(kernel_name()) += '/') += no_variant;
    if constexpr (requires { plan_->config_id(); }) {
      return plan_->config_id();
    } else {
      return detail::config_id(frame_.space(), variant());
    }
  }

  /// The generated source.
  [[nodiscard]] std::string source() const requires GpuPlan<Plan> { return plan_ ? plan_->source() : std::string(); }

  /// The largest work-group that this kernel can run with.
  [[nodiscard]] Index max_work_group_size() const requires GpuPlan<Plan> {
    return plan_ ? plan_->max_work_group_size() : 1;
  }

  /// Runs with work-groups of this size from now on. Throws, and changes nothing, if the device cannot.
  void set_work_group_size(Index size) requires GpuPlan<Plan> {
    if (plan_) plan_->set_work_group_size(size);
  }

  /// Sets the work-group batch size of `cl_arm_scheduling_controls`; 0 leaves it to the driver. Any other value throws
  /// on a device without that extension.
  void set_batch_size(Index size) requires GpuPlan<Plan> {
    if (plan_) plan_->set_batch_size(size);
  }

 protected:
  Kernel(Kernel&&) noexcept = default;
  Kernel& operator=(Kernel&&) noexcept = default;
  // Out of line, since a function that makes a kernel destroys it on several paths.
  [[gnu::noinline]] ~Kernel() = default;

  /// With a signature of `signature_size` entries, of which the first are set to `arguments`.
  template <Index N>
  Kernel(const Mapping& mapping, const Array<Argument, N>& arguments, Index signature_size = N)
      : Kernel(mapping, arguments.data(), N, signature_size) {}

  [[gnu::noinline]] Kernel(const Mapping& mapping, const Argument* arguments, Index count, Index signature_size)
      : frame_(mapping, arguments, count), signature_(mapping.kernel, signature_size, arguments, count) {}

  [[nodiscard]] const char* kernel_name() const { return frame_.mapping().kernel; }

  /// Throws unless the kernel can run on these arguments and this window.
  template <Index N>
  void check(const Array<Argument, N>& arguments, const OptionalWindow& window) const {
    signature_.check_all(arguments.data(), N, frame_.mapping().outputs, frame_.mapping().apart);
    if (window) frame_.check(*window);
  }

  /// Checks, and then calls `launch(space, addresses)` unless there is nothing to compute.
  template <Index N, class Launch>
  void execute(const Array<Argument, N>& arguments, const OptionalWindow& window, const Launch& launch) const {
    const auto addresses = [&]<Index... I>(std::integer_sequence<Index, I...>) {
      return Array<Address, N>{{arguments[I].address.advanced(0)...}};
    }
    (std::make_integer_sequence<Index, N>{});
    check(arguments, window);
    if (!plan_) return;
    Array<Access, N> storage;
    Space part;
    if (window && !frame_.cut(*window, arguments.data(), storage.data(), part)) return;
    launch(window ? part : frame_.space(), addresses.data());
  }

  Frame frame_;
  Signature signature_;
  std::optional<Plan> plan_;
};

/// The name of the variant that `Plan` selects for the problem that `make_problem` builds from a space.
template <class Plan, Index N, class MakeProblem>
constexpr std::string_view select_variant(const Mapping& mapping, const Array<Argument, N>& arguments,
                                          const MakeProblem& make_problem) {
  const Frame frame(mapping, arguments.data(), N);
  return frame.empty() ? no_variant : Plan::select(make_problem(frame.space())).name;
}

}  // namespace detail
}  // namespace oriel::inline ORIEL_ISA

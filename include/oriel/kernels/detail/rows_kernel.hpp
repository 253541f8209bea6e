// The base of the kernels on the rows pattern.
#pragma once

#include "oriel/fusion/fuse.hpp"
#include "oriel/fusion/patterns/rows.hpp"
#include "oriel/kernels/copy.hpp"

namespace oriel::inline ORIEL_ISA::detail {

/// A stage that sums its terms. A row program's stage derives from it and hides what it does otherwise.
struct SumStage {
  static constexpr float identity = 0;

  template <class V>
  static V term(V v, const V* /*k*/) {
    return v;
  }
  template <class V>
  static V combine(V a, V b) {
    return a + b;
  }
  template <class V>
  static V settle(V total, V /*n*/, const V* /*k*/) {
    return total;
  }
  template <class V>
  static V advance(V v, V /*settled*/, const V* /*k*/) {
    return v;
  }
};

/// A stage that finds the largest term, or NaN if there is one.
struct MaxStage : SumStage {
  static constexpr float identity = -infinity;

  template <class V>
  static V combine(V a, V b) {
    return math::max(a, b);
  }
};

/// A row program of one stage, whose totals merge as its terms combine.
template <class Stage, bool Elements, bool Rows, Index Scalars = 0>
struct OneStage {
  using Stages = boost::hana::basic_tuple<Stage>;
  static constexpr Index stage_count = 1;
  static constexpr Index scalar_count = Scalars;
  static constexpr bool writes_elements = Elements;
  static constexpr bool writes_rows = Rows;

  template <class V>
  static Array<V, 1> merge(const Array<V, 1>& a, V /*a_n*/, const Array<V, 1>& b, V /*b_n*/, const V* /*k*/) {
    return {{Stage::combine(a[0], b[0])}};
  }
};

/// `shape` with size 1 on `axis`. Throws if there is no such axis.
constexpr Shape reduced_shape(const char* kernel, Shape shape, Index axis) {
  shape[checked_axis(kernel, axis, shape)] = 1;
  return shape;
}

/// The axis that a row kernel works along, given that of its options.
template <class... Policies>
constexpr Index row_axis(Index axis) {
  return axis == -1 ? PolicyOr<policy::FixedAxis<-1>, Policies...>::value : axis;
}

/// The checks that every row kernel makes on its input and its axis.
template <class... Policies>
constexpr Checks check_rows(const char* kernel, const char* name, const auto& x, Index axis) {
  Checks checks(kernel);
  axis = row_axis<Policies...>(axis);
  checks.floating(name, x.type()).axis(axis, x.shape()).template fixed<Policies...>(name, x.shape());
  if constexpr (has_fixed_shape<Policies...>) {
    const Index fixed = row_axis<Policies...>(-1);
    checks.that(from_front(axis, x.rank()) == from_front(fixed, x.rank()), "axis {} is not the fixed axis, {}", axis,
                fixed);
  }
  return checks;
}

/// Checks a tensor that holds one value for each row of `shape`.
template <class... Policies>
constexpr Checks& check_row_values(Checks& checks, const char* name, const TensorInfo& info, const Shape& shape,
                                   Index axis) {
  if (checks.passed())
    checks.floating(name, info.type()).shape(name, info.shape(), reduced_shape("", shape, row_axis<Policies...>(axis)));
  return checks;
}

/// The arguments of a row program.
template <RowProgram P, Formula F, Formula E>
struct RowsCall {
  static constexpr Index output_count = Index{P::writes_elements} + Index{P::writes_rows};

  Array<Argument, output_count> outputs;
  Expression<F> load;
  Expression<E> store;
  Array<float, P::scalar_count> scalars;

  [[nodiscard]] constexpr auto arguments() const { return concatenate(outputs, load.tensors, store.tensors); }
};

template <class B, class T, RowProgram P, class... Policies>
class RowsKernel : public Kernel<typename B::RowsPlan> {
  using Plan = typename B::RowsPlan;
  static constexpr Index output_count = RowsCall<P, ProductLeaf, ProductLeaf>::output_count;

  static_assert(has_fixed_shape<Policies...> || !has_policy<PolicyKind::axis, Policies...>,
                "oriel: FixedAxis needs FixedShape");
  static constexpr bool fixed_axis_exists = is_axis(row_axis<Policies...>(-1), fixed_shape<Policies...>.rank());
  static_assert(!has_fixed_shape<Policies...> || fixed_axis_exists,
                "oriel: the axis is out of range for the fixed shape");

 protected:
  template <Formula F, Formula E = ProductLeaf>
  static constexpr RowsCall<P, F, E> rows_call(const Array<Argument, output_count>& outputs, const Expression<F>& load,
                                               const Array<float, P::scalar_count>& scalars = {},
                                               const Expression<E>& store = {}) {
    return {concatenate(outputs), copy_of(load), copy_of(store), scalars};
  }

  template <Formula F, Formula E>
  RowsKernel(const B& device, const char* kernel, const Validation& validation, const Shape& shape, Index axis,
             const RowsCall<P, F, E>& work)
      : Kernel<Plan>(mapping(validated(validation, kernel), shape, axis), work.arguments()), device_(device) {
    if (this->frame_.empty()) return;
    const RowsProblem problem = problem_of<E>(this->frame_.space());
    if constexpr (constexpr Index only = fixed_variant(F::tensor_count + E::tensor_count); only != any_variant) {
      if (Plan::select(problem).id != only)
        fail(kernel, "a fixed shape needs dense tensors, and these have other strides");
    }
    this->plan_.emplace(device, problem, P{}, work.load.formula, work.store.formula);
  }

  template <Formula F, Formula E>
  static constexpr std::string_view select(const Validation& validation, const Shape& shape, Index axis,
                                           const RowsCall<P, F, E>& work) {
    return select_variant<Plan>(mapping(validated(validation, ""), shape, axis), work.arguments(), problem_of<E>);
  }

  template <Formula F, Formula E>
  void launch(const RowsCall<P, F, E>& work, const OptionalWindow& window) const {
    this->execute(work.arguments(), window, [&](const Space& space, const Address* addresses) {
      const auto scalars = concatenate(work.load.scalars, work.store.scalars, work.scalars);
      constexpr Index only = fixed_variant(F::tensor_count + E::tensor_count);
      this->plan_->template run<T, only>(problem_of<E>(space), P{}, work.load.formula, work.store.formula,
                                         {addresses, scalars.data()});
    });
    if constexpr (P::writes_rows) {
      if (!this->plan_) fill_empty_rows(work.outputs[output_count - 1], window);
    }
  }

 private:
  template <Formula E>
  static constexpr RowsProblem problem_of(const Space& space) {
    return {space, output_count, E::tensor_count};
  }

  static constexpr Mapping mapping(const char* kernel, const Shape& shape, Index axis) {
    return {kernel, shape, {from_front(row_axis<Policies...>(axis), shape.rank())}, output_count, 0, true};
  }

  /// The variant that dense tensors of the fixed shape select. With several inputs it depends on how they broadcast.
  static constexpr Index fixed_variant([[maybe_unused]] Index inputs) {
    if constexpr (has_fixed_shape<Policies...> && fixed_axis_exists) {
      if (inputs != 1) return any_variant;
      const TensorInfo elements = TensorInfo::of<T>(fixed_shape<Policies...>);
      const TensorInfo rows = TensorInfo::of<T>(reduced_shape("", elements.shape(), row_axis<Policies...>(-1)));
      Array<Argument, output_count + 1> arguments{};
      for (Argument& each : arguments) each.info = &elements;
      if (P::writes_rows) arguments[output_count - 1].info = &rows;
      const Frame frame(mapping("", elements.shape(), -1), arguments.data(), arguments.size());
      if (!frame.empty()) return Plan::select(RowsProblem{frame.space(), output_count}).id;
    }
    return any_variant;
  }

  /// No pattern sees rows of length 0, but each still has a total.
  void fill_empty_rows(const Argument& output, const OptionalWindow& window) const {
    Operand part = output.operand();
    for (Index axis = 0; window && axis < window->rank(); ++axis) {
      const Interval& interval = (*window)[axis];
      if (!this->frame_.is_reduced(axis) || this->frame_.output_shape()[axis] != 0)
        part = sliced(part, axis, interval.start, larger_of(interval.end, 0), interval.step);
    }
    const Argument target{&part.info, part.address};
    constexpr float total = StageOf<P, 0>::identity;
    if (part.info.type() == ElementType::float32) fill_on_device(device_, this->kernel_name(), target, total);
    if (part.info.type() == ElementType::float16) fill_on_device(device_, this->kernel_name(), target, half{total});
    if (part.info.type() == ElementType::bfloat16)
      fill_on_device(device_, this->kernel_name(), target, bfloat16{total});
  }

  B device_;
};

}  // namespace oriel::inline ORIEL_ISA::detail

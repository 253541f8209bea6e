// The gemm pattern on the CPU.
#pragma once

#include "oriel/cpu/gemm/batch.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

/// Computes a plain problem whose sums are only scaled, on this thread, if it is one product that fits the short way.
/// Otherwise it returns false. `GemmBatch` would take as long to find the matrices as a small product takes.
[[gnu::noinline]] inline bool multiply_one_plain(const FactorType& floats, const GemmMethod& method,
                                                 const GemmProblem& problem, const Bindings& bindings) {
  const Space& space = problem.space;
  if (space.rank != 3 || space.extents[0] != 1) return false;
  const auto matrix = [&](Index operand) {
    const Access& access = space.operands[operand];
    return Tile{bindings.addresses[operand].host() + 4 * access.origin, 4 * access.strides[1], 4 * access.strides[2]};
  };
  Product product;  // Clearing it would show in the time.
  product.rows = space.extents[1];
  product.columns = space.extents[2];
  product.tiles[0] = matrix(GemmProblem::output);
  product.a = matrix(GemmProblem::a);
  product.a.column_step = 4 * problem.a_depth_stride;
  product.b = matrix(GemmProblem::b);
  product.b.row_step = 4 * problem.b_depth_stride;
  if (method.transposed) {
    std::swap(product.rows, product.columns);
    product.tiles[0] = product.tiles[0].transposed();
    product.a = std::exchange(product.b, product.a.transposed()).transposed();
  }
  alignas(cache_line) Array<float, stack_room.total()> room;
  const auto run = [](auto& way) { way.run(); };
  return take_plain_way(method, run, floats, product, problem.depth, *bindings.scalars, nullptr, room.data());
}

class GemmPlan {
 public:
  static constexpr auto variants = gemm_table.variants();
  static constexpr Variant select(const GemmProblem& problem) { return gemm_table(GemmOutline::of(problem)); }

  template <Formula F>
  GemmPlan(const Cpu& device, const GemmProblem& problem, const F& /*epilogue*/)
      : GemmPlan(device, GemmOutline::of(problem)) {}

  [[nodiscard]] Variant variant() const { return variants[static_cast<Index>(method_.variant)]; }

  template <class T>
  static Allocation pack(const Cpu& /*device*/, const Operand& b) {
    return pack_weights<sizeof(T)>(b);
  }

  template <class Out, class A, class B, Formula F>
  void run(const GemmProblem& part, const F& epilogue, const Bindings& bindings) const {
    constexpr bool only_scales =
        std::same_as<Out, float> && std::same_as<F, Call<ScaleProduct, ProductLeaf, ScalarLeaf>>;
    if constexpr (only_scales && std::same_as<A, float> && std::same_as<B, float>) {
      if (goes_straight_ && multiply_one_plain(factor_type<float>, method_, part, bindings)) return;
    }
    const GemmJob job{
        .method = method_,
        .a_type = method_.transposed ? &factor_type<B> : &factor_type<A>,
        .b_type = method_.transposed ? &factor_type<A> : &factor_type<B>,
        .pairing = pairing_for<A, B>(),
        .depth = F::reads_product ? part.depth : 0,
        .packed_columns = part.packed_columns,
        .bytes_of_b = part.depth * bytes_in(part.space, method_.transposed ? GemmProblem::a : GemmProblem::b),
        .epilogue = {Mapper::of<Out>(epilogue, bindings.scalars), Mapper::tile_count<F>, F::reads_product,
                     only_scales ? bindings.scalars : nullptr}};
    GemmBatch(job, part, bindings.addresses).run(workers_.get());
  }

 private:
  GemmPlan(const Cpu& device, const GemmOutline& outline)
      : workers_(workers_of(device)),
        method_(GemmMethod::of(outline)),
        goes_straight_(method_.goes_plain(outline.columns) && !method_.is_shallow &&
                       threads_for(workers_.get(), gemm_work(1, outline.rows, outline.columns, outline.depth)) == 1) {
    Scratch::reserve(device.threads());
  }

  SharedWorkers workers_;
  GemmMethod method_;
  bool goes_straight_;  // Whether a run tries `multiply_one_plain` first.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

// The gemm pattern on the CPU.
#pragma once

#include "oriel/cpu/gemm/batch.hpp"

namespace oriel::inline ORIEL_ISA::detail::cpu {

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
      if (goes_straight_ && multiply_one_plain(factor_type<float>, part, bindings)) return;
    }
    const GemmJob job{.method = method_,
                      .a_type = method_.transposed ? &factor_type<B> : &factor_type<A>,
                      .b_type = method_.transposed ? &factor_type<A> : &factor_type<B>,
                      .pairing = pairing_for<A, B>(),
                      .depth = F::reads_product ? part.depth : 0,
                      .packed_columns = part.packed_columns,
                      .epilogue = {Mapper::of<Out>(epilogue, bindings.scalars), Mapper::tile_count<F>, F::reads_product,
                                   only_scales ? bindings.scalars : nullptr}};
    GemmBatch(job, part, bindings.addresses).run(workers_.get());
  }

 private:
  GemmPlan(const Cpu& device, const GemmOutline& outline)
      : workers_(workers_of(device)),
        method_(GemmMethod::of(outline)),
        goes_straight_(outline.is_plain && method_.variant == GemmVariant::small && outline.depth > 0 &&
                       outline.depth <= method_.depth_block &&
                       threads_for(workers_.get(), gemm_work(1, outline.rows, outline.columns, outline.depth)) == 1) {
    // Spare blocks serve callers who run windows on threads of their own. Until then their pages are not touched.
    Scratch::reserve(larger_of(device.threads(), 4));
  }

  SharedWorkers workers_;
  GemmMethod method_;
  bool goes_straight_;  // Whether a run tries `multiply_one_plain` first.
};

}  // namespace oriel::inline ORIEL_ISA::detail::cpu

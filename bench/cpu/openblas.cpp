// OpenBLAS: Gemm, and GemmAdd as axpy.
#include <cblas.h>

#include <stdexcept>
#include <string>

#include "harness/side.hpp"

namespace bench {
namespace {

Trial multiply(const Problem& problem) {
  const auto m = static_cast<int>(problem.row.shape[0]);
  const auto k = static_cast<int>(problem.row.shape[1]);
  const auto n = static_cast<int>(problem.row.shape[2]);
  const auto* a = problem.inputs[0].data<float>();
  const auto* b = problem.inputs[1].data<float>();
  auto* out = problem.output.data<float>();
  if (problem.row.transposed)
    return make_trial([=] { cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, a, k, b, k, 0, out, n); });
  if (m == 1) return make_trial([=] { cblas_sgemv(CblasRowMajor, CblasTrans, k, n, 1, b, n, a, 1, 0, out, 1); });
  return make_trial([=] { cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, out, n); });
}

Trial prepare(Problem& problem) {
  const Row& row = problem.row;
  if (row.type != Type::f32 || (row.work != Work::gemm && row.work != Work::gemm_add)) return {};
  openblas_set_num_threads(row.threads);
  if (row.work == Work::gemm_add) {
    return make_trial([size = static_cast<int>(problem.output.size()), beta = row.scale,
                       c = problem.inputs[0].data<float>(),
                       out = problem.output.data<float>()] { cblas_saxpy(size, beta, c, 1, out, 1); });
  }
  Trial trial = multiply(problem);
  if (row.threads > 1) trial.spin = std::chrono::milliseconds(130);
  return trial;
}

std::string describe() {
#if defined(__AVX2__)
  // On a CPU newer than itself, OpenBLAS falls back to SSE3 kernels, which would be too easy to beat.
  if (std::string(openblas_get_corename()) == "Prescott") {
    throw std::runtime_error("it does not know this CPU: set OPENBLAS_CORETYPE to Haswell or SkylakeX");
  }
#endif
  return openblas_get_config();
}

const Registration side({"openblas", Role::peer, describe, prepare});

}  // namespace
}  // namespace bench

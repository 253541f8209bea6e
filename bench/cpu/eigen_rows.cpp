// Eigen's softmax, norms, sums, local response normalization and Gemm.
#include <algorithm>
#include <type_traits>

#include "cpu/eigen.hpp"

namespace bench::eigen {
namespace {

template <typename T>
Trial softmax_of_lines(const Problem& problem) {
  const Index length = problem.output.columns();
  return make_trial([length, lines = problem.output.lines(), pitch = problem.output.pitch(),
                     in = problem.inputs[0].data<T>(), out = problem.output.data<T>(),
                     wide = Eigen::ArrayXf(std::is_same_v<T, float> ? 0 : length)]() mutable {
    for (Index i = 0; i < lines; ++i) {
      const Line<T> x(in + i * pitch, length);
      Line<T> y(out + i * pitch, length);
      if constexpr (std::is_same_v<T, float>) {
        y = (x - x.maxCoeff()).exp();
        y *= 1.0F / y.sum();
      } else {
        wide = x.template cast<float>();
        wide = (wide - wide.maxCoeff()).exp();
        y = (wide * (1.0F / wide.sum())).template cast<T>();
      }
    }
  });
}

Trial masked_softmax(const Problem& problem) {
  const Index length = problem.output.columns();
  return make_trial([length, size = problem.output.size(), scale = problem.row.scale,
                     in = problem.inputs[0].data<float>(), mask = Line<float>(problem.inputs[1].data<float>(), length),
                     out = problem.output.data<float>()] {
    for (Index at = 0; at < size; at += length) {
      Line<float> y(out + at, length);
      y = Line<float>(in + at, length) * scale + mask;
      y = (y - y.maxCoeff()).exp();
      y *= 1.0F / y.sum();
    }
  });
}

Trial norm(const Problem& problem) {
  const Index length = problem.output.columns();
  return make_trial([length, size = problem.output.size(), centred = problem.row.work == Work::layer_norm,
                     in = problem.inputs[0].data<float>(), scale = Line<float>(problem.inputs[1].data<float>(), length),
                     bias = Line<float>(problem.inputs.back().data<float>(), length),
                     out = problem.output.data<float>()] {
    for (Index at = 0; at < size; at += length) {
      const Line<float> x(in + at, length);
      Line<float> y(out + at, length);
      if (centred) {
        const float mean = x.mean();
        y = (x - mean) * (1 / std::sqrt((x - mean).square().mean() + norm_epsilon)) * scale + bias;
      } else {
        y = x * (1 / std::sqrt(x.square().mean() + norm_epsilon)) * scale;
      }
    }
  });
}

Trial sum(const Problem& problem) {
  const Array& input = problem.inputs[0];
  using Matrix = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return make_trial([axis = input.split(problem.row.axis),
                     x = Eigen::Map<Matrix>(input.data<float>(), input.lines(), input.columns()),
                     y = Line<float>(problem.output.data<float>(), problem.output.size())]() mutable {
    if (axis.inner == 1) {
      y = x.rowwise().sum();
      return;
    }
    for (Index outer = 0; outer < axis.outer; ++outer) {
      auto totals = y.segment(outer * axis.inner, axis.inner);
      totals = x.row(outer * axis.length);
      for (Index i = 1; i < axis.length; ++i) totals += x.row(outer * axis.length + i).transpose();
    }
  });
}

/// Calls `work(x, y, length)` for each block, where `x(i)` and `y(i)` are the block's lines at step `i` of the axis.
template <typename Job>
Trial across_lines(const Problem& problem, Job work) {
  return make_trial([work, axis = problem.output.split(problem.row.axis), in = problem.inputs[0].data<float>(),
                     out = problem.output.data<float>()] {
    for (Index outer = 0; outer < axis.outer; ++outer) {
      for (Index at = 0; at < axis.inner; at += block) {
        const auto lines_of = [&](float* data) {
          return [=, count = std::min(block, axis.inner - at)](Index i) {
            return Line<float>(data + (outer * axis.length + i) * axis.inner + at, count);
          };
        };
        work(lines_of(in), lines_of(out), axis.length);
      }
    }
  });
}

Trial strided_softmax(const Problem& problem) {
  return across_lines(problem, [](auto x, auto y, Index length) {
    Block highest = x(0);
    for (Index i = 1; i < length; ++i) highest = highest.max(x(i));
    Block sum = Block::Zero(highest.size());
    for (Index i = 0; i < length; ++i) sum += (y(i) = (x(i) - highest).exp());
    sum = sum.inverse();
    for (Index i = 0; i < length; ++i) y(i) *= sum;
  });
}

Trial strided_norm(const Problem& problem) {
  return across_lines(problem, [centred = problem.row.work == Work::layer_norm, scale = problem.inputs[1].data<float>(),
                                bias = problem.inputs.back().data<float>()](auto x, auto y, Index length) {
    Block mean = Block::Zero(x(0).size());
    for (Index i = 0; centred && i < length; ++i) mean += x(i);
    mean /= static_cast<float>(length);
    Block factor = Block::Zero(mean.size());
    for (Index i = 0; i < length; ++i) factor += (x(i) - mean).square();
    factor = (factor / static_cast<float>(length) + norm_epsilon).rsqrt();
    for (Index i = 0; i < length; ++i) y(i) = (x(i) - mean) * factor * scale[i] + (centred ? bias[i] : 0.0F);
  });
}

/// x / (kappa + alpha / size * sum)^0.75, without pow. It overwrites `sum`.
template <typename Sum>
void normalize(Line<float> y, const Line<float>& x, Sum& sum) {
  static_assert(lrn_beta == 0.75F);
  sum = (lrn_kappa + lrn_alpha / lrn_size * sum).rsqrt();
  y = x * sum * sum.sqrt();
}

Trial strided_lrn(const Problem& problem) {
  return across_lines(problem, [](auto x, auto y, Index length) {
    for (Index i = 0; i < length; ++i) {
      const Index first = std::max<Index>(0, i - lrn_size / 2);
      Block sum = x(first).square();
      for (Index j = first + 1; j <= std::min(length - 1, i + lrn_size / 2); ++j) sum += x(j).square();
      normalize(y(i), x(i), sum);
    }
  });
}

Trial lrn_of_lines(const Problem& problem) {
  static_assert(lrn_size == 5);
  const Index length = problem.output.columns();
  return make_trial([length, size = problem.output.size(), in = problem.inputs[0].data<float>(),
                     out = problem.output.data<float>(), sum = Eigen::ArrayXf(length),
                     squares = Eigen::ArrayXf::Zero(length + lrn_size - 1).eval()]() mutable {
    const auto shifted = [&](Index by) { return squares.segment(by, length); };
    for (Index at = 0; at < size; at += length) {
      const Line<float> x(in + at, length);
      shifted(2) = x.square();
      sum = shifted(0) + shifted(1) + shifted(2) + shifted(3) + shifted(4);
      normalize(Line<float>(out + at, length), x, sum);
    }
  });
}

Trial gemm(const Problem& problem) {
  const auto matrix = [](const Array& array) {
    using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<Matrix>(array.data<float>(), array.lines(), array.columns());
  };
  if (problem.row.transposed) {
    return make_trial([a = matrix(problem.inputs[0]), b = matrix(problem.inputs[1]),
                       out = matrix(problem.output)]() mutable { out.noalias() = a * b.transpose(); });
  }
  float* bias = problem.row.work == Work::gemm_gelu ? problem.inputs[2].data<float>() : nullptr;
  return make_trial(
      [bias, a = matrix(problem.inputs[0]), b = matrix(problem.inputs[1]), out = matrix(problem.output)]() mutable {
        out.noalias() = a * b;
        for (Index i = 0; bias != nullptr && i < out.rows(); ++i) {
          Line<float> y(&out(i, 0), out.cols());
          y = gelu(y + Line<float>(bias, out.cols()));
        }
      });
}

Trial prepare(Problem& problem) {
  const Row& row = problem.row;
  if (row.threads != 1) return {};
  switch (row.work) {
    case Work::softmax:
      if (row.axis != -1) return strided_softmax(problem);
      return with_type(row, [&]<typename T>(T) { return softmax_of_lines<T>(problem); });
    case Work::masked_softmax:
      return masked_softmax(problem);
    case Work::layer_norm:
    case Work::rms_norm:
      return row.axis == -1 ? norm(problem) : strided_norm(problem);
    case Work::reduce:
      return sum(problem);
    case Work::lrn:
      return row.axis == -1 ? lrn_of_lines(problem) : strided_lrn(problem);
    case Work::gemm:
    case Work::gemm_gelu:  // Eigen's 16-bit products also sum in 16 bits, which is other work.
      return row.type == Type::f32 ? gemm(problem) : Trial{};
    default:
      return {};
  }
}

const Registration side({"eigen", Role::peer, version, prepare});

}  // namespace
}  // namespace bench::eigen

// Plain loops in double precision.
#include "harness/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <utility>

namespace bench {
namespace {

Exact relative(double value) { return {value, std::abs(value)}; }

/// GELU cancels for negative inputs, so every library bounds its absolute error there.
Exact gelu(double x, double magnitude) {
  return {x * std::erfc(-x / std::numbers::sqrt2) / 2, std::max(magnitude, 1.0)};
}

Exact activation(Work work, double x) {
  switch (work) {
    case Work::relu:
      return relative(std::max(x, 0.0));
    case Work::logistic:
      return relative(1 / (1 + std::exp(-x)));
    case Work::tanh:
      return relative(std::tanh(x));
    case Work::swish:
      return relative(x / (1 + std::exp(-x)));
    case Work::softplus:
      return relative(std::log1p(std::exp(x)));
    case Work::elu:
      return relative(x >= 0 ? x : std::expm1(x));
    default:
      return gelu(x, x);
  }
}

class Evaluator {
 public:
  explicit Evaluator(const Problem& problem)
      : row_(problem.row), in_(problem.inputs), out_(problem.output), axis_(out_.split(row_.axis)) {}

  Exact operator()(Index at) {
    switch (row_.work) {
      case Work::softmax:
      case Work::masked_softmax:
        return softmax(at);
      case Work::fused_gelu: {
        const double product = in_[0][at] * in_[1][at] * row_.scale;
        return gelu(product + in_[2][at], std::abs(product) + std::abs(in_[2][at]));
      }
      case Work::gemm_add:
        return {out_[at] + row_.scale * in_[0][at], std::abs(out_[at]) + std::abs(row_.scale * in_[0][at])};
      case Work::pixel_mul:
        return relative(in_[0][at] * in_[1][at % in_[1].size()] * row_.scale);
      case Work::stack:
        return relative(in_[along(at)][at / (axis_.inner * planes) * axis_.inner + at % axis_.inner]);
      case Work::gemm:
      case Work::gemm_gelu:
        return gemm(at);
      case Work::lrn:
        return lrn(at);
      case Work::layer_norm:
      case Work::rms_norm:
        return norm(at);
      case Work::reduce:
        return reduce(at);
      case Work::take:
        return relative(in_[0][at / out_.columns() * take_step % out_.lines() * out_.columns() + at % out_.columns()]);
      case Work::grey:
        return grey(at);
      case Work::gamma:
        return relative(255 * std::pow(in_[0][at] / 255, gamma_exponent));
      default:
        return activation(row_.work, in_[0][at]);
    }
  }

 private:
  Index along(Index at) const { return at / axis_.inner % axis_.length; }

  double logit(Index at) const {
    return row_.work == Work::softmax ? in_[0][at] : in_[0][at] * row_.scale + in_[1][at % out_.columns()];
  }

  Exact softmax(Index at) {
    const Index first = at - along(at) * axis_.inner;
    double& sum = softmax_sums_[first];
    if (sum == 0) {
      for (Index i = 0; i < axis_.length; ++i) sum += std::exp(logit(first + i * axis_.inner));
    }
    return relative(std::exp(logit(at)) / sum);
  }

  Exact gemm(Index at) const {
    const Index depth = row_.shape[1];
    const Index width = row_.shape[2];
    Exact sum{0, 0};
    for (Index k = 0; k < depth; ++k) {
      const double term =
          in_[0][at / width * depth + k] * in_[1][row_.transposed ? at % width * depth + k : k * width + at % width];
      sum = {sum.value + term, sum.magnitude + std::abs(term)};
    }
    return row_.work == Work::gemm ? sum : gelu(sum.value + in_[2][at % width], sum.magnitude);
  }

  Exact grey(Index at) const {
    Exact sum{0, 0};
    for (Index i = 0; i < planes; ++i) {
      const double term = in_[0][at * planes + i] * grey_weights[i];
      sum = {sum.value + term, sum.magnitude + std::abs(term)};
    }
    return sum;
  }

  Exact lrn(Index at) const {
    double sum = 0;
    for (Index step = -lrn_size / 2; step <= lrn_size / 2; ++step) {
      const Index neighbour = along(at) + step;
      if (neighbour >= 0 && neighbour < axis_.length) sum += std::pow(in_[0][at + step * axis_.inner], 2);
    }
    return relative(in_[0][at] / std::pow(lrn_kappa + lrn_alpha * sum / lrn_size, lrn_beta));
  }

  Exact norm(Index at) {
    const bool centred = row_.work == Work::layer_norm;
    const Index column = along(at);
    const auto length = static_cast<double>(axis_.length);
    const Index first = at - column * axis_.inner;
    const auto [entry, is_new] = moments_.try_emplace(first);
    auto& [mean, mean_square] = entry->second;
    for (Index i = 0; is_new && centred && i < axis_.length; ++i) mean += in_[0][first + i * axis_.inner] / length;
    for (Index i = 0; is_new && i < axis_.length; ++i)
      mean_square += std::pow(in_[0][first + i * axis_.inner] - mean, 2) / length;

    const double scale = in_[1][column];
    const double scaled = (in_[0][at] - mean) / std::sqrt(mean_square + norm_epsilon) * scale;
    if (!centred) return relative(scaled);
    // The mean's rounding error is relative to the row's spread, however near to it the element lies.
    return {scaled + in_[2][column], std::max(std::abs(scaled), std::abs(scale)) + std::abs(in_[2][column])};
  }

  Exact reduce(Index at) const {
    const AxisSplit split = in_[0].split(row_.axis);
    Exact sum{0, 0};
    for (Index i = 0; i < split.length; ++i) {
      const double term = in_[0][(at / split.inner * split.length + i) * split.inner + at % split.inner];
      sum = {sum.value + term, sum.magnitude + std::abs(term)};
    }
    return sum;
  }

  const Row& row_;
  const std::vector<Array>& in_;
  const Array& out_;
  AxisSplit axis_;
  std::map<Index, double> softmax_sums_;
  std::map<Index, std::pair<double, double>> moments_;
};

double last_place(Type type, double magnitude) {
  if (type == Type::u8) return 1;
  const int fraction_bits = type == Type::f32 ? 23 : type == Type::f16 ? 10 : 7;
  const int lowest_exponent = type == Type::f16 ? -14 : -126;
  return std::ldexp(1.0, std::max(std::ilogb(magnitude), lowest_exponent) - fraction_bits);
}

}  // namespace

Reference::Reference(const Problem& problem) : type_(problem.row.type) {
  // Runs of neighbours reach every lane of a vector. The first starts the output and the last ends it.
  constexpr Index runs = 32;
  const Index size = problem.output.size();
  const Index length = std::min<Index>(size, problem.row.is_gemm() || problem.row.work == Work::reduce ? 32 : 128);
  Evaluator evaluate(problem);
  for (Index run = 0; run < runs; ++run) {
    const Index start = (size - length) * run / (runs - 1);
    for (Index at = start; at < start + length; ++at) samples_.push_back({at, evaluate(at)});
  }
}

double Reference::error(const Array& output) const {
  double worst = 0;
  for (const auto& [position, exact] : samples_) {
    const double distance = std::abs(output[position] - exact.value);
    if (std::isnan(distance)) return std::numeric_limits<double>::infinity();
    worst = std::max(worst, distance / last_place(type_, exact.magnitude));
  }
  return worst;
}

double Reference::tolerance(double relative) const { return 1 + 2 * relative / last_place(type_, 1); }

}  // namespace bench

// OpenCV: PixelMul, GemmAdd, Stack on the last axis, and the camera's rows.
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "harness/side.hpp"

namespace bench {
namespace {

cv::Mat wrap(const Array& array) {
  return {static_cast<int>(array.lines()), static_cast<int>(array.columns()), array.type() == Type::u8 ? CV_8U : CV_32F,
          array.data(), static_cast<std::size_t>(array.pitch() * array.element_bytes())};
}

/// The table is made beforehand.
Trial gamma(const cv::Mat& x, const cv::Mat& out) {
  cv::Mat_<uchar> table(1, 256);
  for (int i = 0; i < table.cols; ++i) table(i) = cv::saturate_cast<uchar>(255 * std::pow(i / 255.0, gamma_exponent));
  return make_trial([=] { cv::LUT(x, table, out); });
}

Trial prepare(Problem& problem) {
  const Row& row = problem.row;
  if (row.type == Type::f16 || row.type == Type::bf16 || row.by_row || row.threads != 1) return {};
  cv::setNumThreads(0);
  const cv::Mat a = wrap(problem.inputs[0]);
  const cv::Mat out = wrap(problem.output);
  const double scale = row.scale;
  if (row.work == Work::pixel_mul)
    return make_trial([=, b = wrap(problem.inputs[1])] { cv::multiply(a, b, out, scale); });
  if (row.work == Work::gemm_add) return make_trial([=] { cv::scaleAdd(a, scale, out, out); });
  if (row.work == Work::gamma) return gamma(a, out);
  if (row.work == Work::grey)
    return make_trial([=, pixels = a.reshape(planes, out.rows)] { cv::cvtColor(pixels, out, cv::COLOR_RGB2GRAY); });
  if (row.work == Work::stack && row.axis == -1) {
    const std::array inputs{a, wrap(problem.inputs[1]), wrap(problem.inputs[2])};
    return make_trial([=, pixels = out.reshape(planes, a.rows)] { cv::merge(inputs.data(), inputs.size(), pixels); });
  }
  return {};
}

const Registration side({"opencv", Role::peer, [] { return "OpenCV " + cv::getVersionString(); }, prepare});

}  // namespace
}  // namespace bench

// oneDNN 3: primitives made beforehand, with post-ops where they fuse, and run through the C call, which is cheaper.
#include <omp.h>

#include <algorithm>
#include <array>
#include <dnnl.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/side.hpp"

namespace bench {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Arguments = std::vector<std::pair<int, memory>>;

constexpr auto inference = dnnl::prop_kind::forward_inference;

/// The primitives of one row, in order.
class Chain {
 public:
  explicit Chain(const Problem& problem) : row_(problem.row), output_(wrap(problem.output)) {
    for (const Array& input : problem.inputs) inputs_.push_back(wrap(input, row_.work == Work::stack));
    switch (row_.work) {
      case Work::softmax:
        softmax(inputs_[0]);
        break;
      case Work::masked_softmax:
        binary(algorithm::binary_add, inputs_[0], inputs_[1], DNNL_ARG_SRC_0);
        softmax(output_);
        break;
      case Work::gemm_add:
        binary(algorithm::binary_add, output_, inputs_[0], DNNL_ARG_SRC_1);
        break;
      case Work::pixel_mul:
      case Work::fused_gelu:
        binary(algorithm::binary_mul, inputs_[0], inputs_[1], DNNL_ARG_SRC_0);
        break;
      case Work::stack:
        concat();
        break;
      case Work::gemm:
      case Work::gemm_gelu:
        matmul();
        break;
      case Work::lrn:
        lrn();
        break;
      case Work::layer_norm:
      case Work::rms_norm:
        norm();
        break;
      case Work::reduce:
        add(dnnl::reduction::primitive_desc(engine_, algorithm::reduction_sum, inputs_[0].get_desc(),
                                            output_.get_desc(), 0, 0),
            {{DNNL_ARG_SRC, inputs_[0]}});
        break;
      default:
        eltwise();
    }
  }

  /// oneDNN's reference implementations are for checking, not for speed.
  bool is_optimized() const { return optimized_; }

  void operator()() const {
    for (const Step& step : steps_) {
      dnnl_primitive_execute(step.primitive.get(), stream_.get(), static_cast<int>(step.arguments.size()),
                             step.arguments.data());
    }
  }

 private:
  struct Step {
    dnnl::primitive primitive;
    std::vector<dnnl_exec_arg_t> arguments;
    Arguments owners;
  };

  memory wrap(const Array& array, bool is_plane = false) const {
    static constexpr std::array types{memory::data_type::f32, memory::data_type::f16, memory::data_type::bf16,
                                      memory::data_type::u8};
    memory::dims shape = array.shape();
    memory::dims strides = array.strides();
    if (is_plane || (shape.size() == 1 && row_.shape.size() > 1)) {
      shape.insert(shape.begin(), 1);
      strides.insert(strides.begin(), array.stored_size());
    }
    if (row_.work == Work::lrn && row_.axis == -1) {
      // Its channels are always axis 1.
      std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
      std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
    }
    return {{shape, types.at(static_cast<std::size_t>(array.type())), strides}, engine_, array.data()};
  }

  void add(const dnnl::primitive_desc_base& description, Arguments arguments) {
    const std::string_view implementation = description.impl_info_str();
    optimized_ = optimized_ && implementation.find("ref") == std::string_view::npos;
    arguments.emplace_back(DNNL_ARG_DST, output_);
    Step step{dnnl::primitive(description.get()), {}, std::move(arguments)};
    for (const auto& [name, value] : step.owners) step.arguments.push_back({name, value.get()});
    steps_.push_back(std::move(step));
  }

  void softmax(const memory& x) {
    const int axis = row_.axis < 0 ? x.get_desc().get_ndims() - 1 : static_cast<int>(row_.axis);
    add(dnnl::softmax_forward::primitive_desc(engine_, inference, algorithm::softmax_accurate, x.get_desc(),
                                              output_.get_desc(), axis),
        {{DNNL_ARG_SRC, x}});
  }

  void eltwise() {
    static constexpr std::array algorithms{
        algorithm::eltwise_relu,  algorithm::eltwise_logistic,  algorithm::eltwise_tanh, algorithm::eltwise_gelu_erf,
        algorithm::eltwise_swish, algorithm::eltwise_soft_relu, algorithm::eltwise_elu};
    const algorithm chosen = algorithms.at(static_cast<std::size_t>(row_.work) - static_cast<std::size_t>(Work::relu));
    const float alpha = row_.work >= Work::swish ? 1.0F : 0.0F;
    add(dnnl::eltwise_forward::primitive_desc(engine_, inference, chosen, inputs_[0].get_desc(), output_.get_desc(),
                                              alpha, 0.0F),
        {{DNNL_ARG_SRC, inputs_[0]}});
  }

  /// The row's scale multiplies the argument `scaled`.
  void binary(algorithm operation, const memory& a, const memory& b, int scaled) {
    Arguments arguments{{DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b}};
    dnnl::primitive_attr attributes;
    if (row_.scale != 1.0F) {
      const memory scale({{1}, memory::data_type::f32, memory::format_tag::a}, engine_);
      *static_cast<float*>(scale.get_data_handle()) = row_.scale;
      attributes.set_scales_mask(scaled, 0);
      arguments.emplace_back(DNNL_ARG_ATTR_SCALES | scaled, scale);
    }
    if (row_.work == Work::fused_gelu) {
      dnnl::post_ops after;
      after.append_binary(algorithm::binary_add, inputs_[2].get_desc());
      after.append_eltwise(algorithm::eltwise_gelu_erf, 0.0F, 0.0F);
      attributes.set_post_ops(after);
      arguments.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, inputs_[2]);
    }
    add(dnnl::binary::primitive_desc(engine_, operation, a.get_desc(), b.get_desc(), output_.get_desc(), attributes),
        std::move(arguments));
  }

  void concat() {
    std::vector<memory::desc> layouts;
    Arguments arguments;
    for (const memory& input : inputs_) {
      arguments.emplace_back(DNNL_ARG_MULTIPLE_SRC + static_cast<int>(layouts.size()), input);
      layouts.push_back(input.get_desc());
    }
    add(dnnl::concat::primitive_desc(engine_, output_.get_desc(), 0, layouts), std::move(arguments));
  }

  void matmul() {
    if (row_.transposed)
      inputs_[1] = {inputs_[1].get_desc().permute_axes({1, 0}), engine_, inputs_[1].get_data_handle()};
    memory::desc layout = inputs_[1].get_desc();
    if (row_.packed) layout = {layout.get_dims(), layout.get_data_type(), memory::format_tag::any};
    Arguments arguments{{DNNL_ARG_SRC, inputs_[0]}};
    memory::desc bias;
    dnnl::post_ops after;
    if (row_.work == Work::gemm_gelu) {
      bias = inputs_[2].get_desc();
      arguments.emplace_back(DNNL_ARG_BIAS, inputs_[2]);
      after.append_eltwise(algorithm::eltwise_gelu_erf, 0.0F, 0.0F);
    }
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(after);
    const dnnl::matmul::primitive_desc description(engine_, inputs_[0].get_desc(), layout, bias, output_.get_desc(),
                                                   attributes);
    memory weights = inputs_[1];
    if (row_.packed) {
      weights = memory(description.weights_desc(), engine_);
      dnnl::reorder(inputs_[1], weights).execute(stream_, inputs_[1], weights);
    }
    arguments.emplace_back(DNNL_ARG_WEIGHTS, weights);
    add(description, std::move(arguments));
  }

  void norm() {
    using flags = dnnl::normalization_flags;
    const bool centred = row_.work == Work::layer_norm;
    const memory::desc line({row_.shape.back()}, inputs_[1].get_desc().get_data_type(), memory::format_tag::a);
    Arguments arguments{{DNNL_ARG_SRC, inputs_[0]}, {DNNL_ARG_SCALE, {line, engine_, inputs_[1].get_data_handle()}}};
    if (centred) arguments.emplace_back(DNNL_ARG_SHIFT, memory(line, engine_, inputs_[2].get_data_handle()));
    add(dnnl::layer_normalization_forward::primitive_desc(
            engine_, inference, inputs_[0].get_desc(), output_.get_desc(), line.get_data_type(), norm_epsilon,
            flags::use_scale | (centred ? flags::use_shift : flags::rms_norm)),
        std::move(arguments));
  }

  void lrn() {
    add(dnnl::lrn_forward::primitive_desc(engine_, inference, algorithm::lrn_across_channels, inputs_[0].get_desc(),
                                          output_.get_desc(), lrn_size, lrn_alpha, lrn_beta, lrn_kappa),
        {{DNNL_ARG_SRC, inputs_[0]}});
  }

  Row row_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  memory output_;
  std::vector<memory> inputs_;
  std::vector<Step> steps_;
  bool optimized_ = true;
};

Trial prepare(Problem& problem) {
  // Its concat on the last axis is too slow to count as a peer.
  if (problem.row.work == Work::stack && problem.row.axis != 0) return {};
  // Its norms are along the last axis.
  if ((problem.row.work == Work::layer_norm || problem.row.work == Work::rms_norm) && problem.row.axis != -1) return {};
  // It has no gather, and nothing for images.
  if (problem.row.work >= Work::take) return {};
  omp_set_num_threads(problem.row.threads);
  try {
    Chain chain(problem);
    if (!chain.is_optimized()) return {};
    Trial trial = make_trial(std::move(chain));
    if (problem.row.threads > 1) trial.spin = std::chrono::milliseconds(15);
    return trial;
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_unimplemented) return {};
    throw;
  }
}

/// Its function in the style of BLAS, which on some shapes is faster than the primitive.
Trial sgemm(Problem& problem) {
  const Row& row = problem.row;
  if (row.work != Work::gemm || row.type != Type::f32 || row.threads != 1) return {};
  omp_set_num_threads(1);
  return make_trial(
      [m = row.shape[0], k = row.shape[1], n = row.shape[2], order = row.transposed ? 'T' : 'N',
       a = problem.inputs[0].data<float>(), b = problem.inputs[1].data<float>(), pitch = problem.inputs[1].pitch(),
       out = problem.output.data<float>()] { dnnl_sgemm('N', order, m, n, k, 1, a, k, b, pitch, 0, out, n); });
}

std::string describe() {
  const dnnl::version_t& version = *dnnl::version();
  return "oneDNN " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch);
}

const Registration side({"onednn", Role::peer, describe, prepare});
const Registration function({"onednn_sgemm", Role::peer, describe, sgemm});

}  // namespace
}  // namespace bench

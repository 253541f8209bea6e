// Describes the device behind the current GL context.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <string>

#include "oriel/gles/api.hpp"
#include "oriel/gpu/runtime/program.hpp"
#include "oriel/gpu/runtime/target.hpp"

namespace oriel::inline ORIEL_ISA::detail::gles {

/// Whether the current context is OpenGL ES 3.1 or later.
[[nodiscard]] inline bool has_compute_shaders() {
  const std::string version = text(GL_VERSION);
  return version.starts_with("OpenGL ES 3.") && !version.starts_with("OpenGL ES 3.0");
}

[[nodiscard]] inline bool is_nvidia() { return text(GL_VENDOR) == "NVIDIA Corporation"; }

/// A number that NVIDIA's driver tells although it lists the extension only for desktop OpenGL, or else 0.
[[nodiscard]] inline Index nvidia_integer(GLenum name) {
  if (!is_nvidia()) return 0;
  const Index value = integer(name);
  if (value == 0) glGetError();
  return value;
}

inline constexpr GLenum nvidia_memory_kibibytes = 0x9048;
inline constexpr GLenum nvidia_multiprocessors = 0x933B;

[[nodiscard]] inline GpuLimits current_limits(const GpuTarget& target) {
  GpuLimits limits;
  limits.group_size = integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  for (GLuint axis = 0; axis < 3; ++axis) {
    limits.group_extent[axis] = integer(GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis);
    limits.group_count[axis] = integer(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis);
  }
  limits.shared_bytes = integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  limits.buffers = std::min({gpu::max_buffers, integer(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                             integer(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS)});
  limits.block_bytes = integer(GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
  // GL states no limit on a buffer's size, and should tell of too large a one when it is allocated. NVIDIA does not.
  const Index memory = 1024 * nvidia_integer(nvidia_memory_kibibytes);
  limits.allocation_bytes = memory > 0 ? memory : std::numeric_limits<GLsizeiptr>::max() / 16 * 16;
  limits.argument_words = std::min(gpu::max_argument_words, integer(GL_MAX_COMPUTE_UNIFORM_COMPONENTS));
  if (target.architecture == "llvmpipe") {
    // It ends an invocation's loops silently after this many turns, and keeps a buffer's size in a signed 32 bits.
    limits.loop_iterations = 65535;
    limits.allocation_bytes = std::numeric_limits<GLint>::max() / 16 * 16;
  }
  return limits;
}

/// The size of a sub-group, or 0 unless compute shaders have its basic, arithmetic and shuffle operations.
[[nodiscard]] inline Index current_subgroup_size() {
  constexpr GLenum size = 0x9532;
  constexpr GLenum supported_stages = 0x9533;
  constexpr GLenum supported_features = 0x9534;
  constexpr Index needed_features = 0x01 | 0x04 | 0x10;
  const bool usable = has_extension(text(GL_EXTENSIONS).c_str(), "GL_KHR_shader_subgroup") &&
                      (integer(supported_stages) & GL_COMPUTE_SHADER_BIT) != 0 &&
                      (integer(supported_features) & needed_features) == needed_features;
  return usable ? integer(size) : 0;
}

[[nodiscard]] inline GpuDescription describe_current() {
  const GpuTarget target = gpu::detect_target(text(GL_VENDOR), text(GL_RENDERER));
  return {.name = target.device + " (" + text(GL_VERSION) + ")",
          .is_gpu = target.vendor != GpuVendor::Software,
          .target = target,
          .limits = current_limits(target),
          .features = {.subgroup_size = current_subgroup_size(),
                       .glsl_version = integer(GL_MINOR_VERSION) < 2 ? 310 : 320,
                       .compute_units = nvidia_integer(nvidia_multiprocessors),
                       .narrow_storage = has_extension(text(GL_EXTENSIONS).c_str(), "GL_NV_gpu_shader5")}};
}

[[nodiscard]] inline Index current_binding_alignment() {
  return std::lcm(Index{16}, std::max(Index{1}, integer(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT)));
}

}  // namespace oriel::inline ORIEL_ISA::detail::gles

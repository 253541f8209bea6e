// What the GPU allows: the driver's copy of a row's bytes, and for the smallest rows a bare launch: a Relu written
// by hand, whose program and buffers are set once.
#include <array>
#include <stdexcept>

#include "gpu/devices.hpp"

namespace bench {
namespace {

Trial copy_same_bytes(Problem& problem) {
  if (!problem.is_memory_bound()) return {};
  const auto& device = shared_device<oriel::OpenCL>();
  const std::size_t bytes = problem.copied_bytes();
  const cl::CommandQueue queue(device.queue(), /*retainObject=*/true);
  const cl::Context context(device.context(), /*retainObject=*/true);
  const cl::Buffer from(context, CL_MEM_READ_WRITE, bytes);
  const cl::Buffer to(context, CL_MEM_READ_WRITE, bytes);
  if (queue.enqueueFillBuffer(from, cl_uchar{1}, 0, bytes) != CL_SUCCESS) throw std::runtime_error("no memory");
  return make_trial([=] { queue.enqueueCopyBuffer(from, to, 0, 0, bytes); }, [=] { queue.finish(); });
}

constexpr std::size_t bare_bytes = 16 * sizeof(float);

Trial launch_through_opencl(Problem& problem) {
  if (!problem.is_call_bound()) return {};
  const auto& device = shared_device<oriel::OpenCL>();
  const cl::CommandQueue queue(device.queue(), /*retainObject=*/true);
  const cl::Context context(device.context(), /*retainObject=*/true);
  const cl::Program program(context, R"(kernel void relu(global float* y, global const float* x) {
                                          y[get_local_id(0)] = fmax(x[get_local_id(0)], 0.0f);
                                        })",
                            /*build=*/true);
  cl_int status = CL_SUCCESS;
  cl::Kernel kernel(program, "relu", &status);
  if (status != CL_SUCCESS) throw std::runtime_error("the bare kernel does not build");
  const std::array buffers{cl::Buffer(context, CL_MEM_READ_WRITE, bare_bytes),
                           cl::Buffer(context, CL_MEM_READ_WRITE, bare_bytes)};
  for (const cl_uint i : {0U, 1U}) kernel.setArg(i, buffers[i]);
  return make_trial([=] { queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(16), cl::NDRange(16)); },
                    [queue, buffers] { queue.finish(); });
}

/// A second context on Oriel's display, current on this thread with the bare shader in use. It lasts until exit.
void make_bare_context_current() {
  EGLDisplay display = shared_device<oriel::Gles>().display();
  constexpr std::array<EGLint, 5> wanted{EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE};
  constexpr std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint configs = 0;
  eglChooseConfig(display, wanted.data(), &config, 1, &configs);
  EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version.data());
  if (context == EGL_NO_CONTEXT || eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_FALSE) {
    throw std::runtime_error("EGL gives no second context");
  }
  const char* source = R"(#version 310 es
    layout(local_size_x = 16) in;
    layout(std430, binding = 0) buffer Y { float y[]; };
    layout(std430, binding = 1) readonly buffer X { float x[]; };
    void main() { y[gl_LocalInvocationIndex] = max(x[gl_LocalInvocationIndex], 0.0); })";
  for (const GLuint binding : {0U, 1U}) {
    GLuint buffer = 0;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, binding, buffer);
    glBufferData(GL_SHADER_STORAGE_BUFFER, bare_bytes, nullptr, GL_STATIC_DRAW);
  }
  glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
  if (glGetError() != GL_NO_ERROR) throw std::runtime_error("the bare shader does not build");
}

/// With the barrier that puts launches in order, as OpenCL's queue does by itself.
Trial launch_through_gles(Problem& problem) {
  if (!problem.is_call_bound()) return {};
  if (eglGetCurrentContext() == EGL_NO_CONTEXT) make_bare_context_current();
  return make_trial(
      [] {
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
      },
      [] { glFinish(); });
}

const Registration copy({"cl_copy", Role::limit, device_name<oriel::OpenCL>, copy_same_bytes});
const Registration opencl({"opencl_launch", Role::limit, device_name<oriel::OpenCL>, launch_through_opencl});
const Registration gles({"gles_launch", Role::limit, device_name<oriel::Gles>, launch_through_gles});

}  // namespace
}  // namespace bench

// A headless context of Oriel's own, which is current on a thread of its own.
//
// A GL context serves one thread at a time, and moving it flushes the driver and costs many launches' worth of time.
// With its own thread it never moves, any thread can use the device, and the caller's EGL state is never touched.
#pragma once

#include <array>
#include <chrono>
#include <exception>
#include <span>
#include <string>
#include <thread>
#include <utility>

#include "oriel/core/error.hpp"
#include "oriel/gles/context.hpp"
#include "oriel/gles/description.hpp"
#include "oriel/gles/work_queue.hpp"

namespace oriel::inline ORIEL_ISA::detail::gles {

class OwnedContext final : public Context {
 public:
  OwnedContext() : thread_([this] { serve(); }) {}
  OwnedContext(const OwnedContext&) = delete;
  OwnedContext& operator=(const OwnedContext&) = delete;

  ~OwnedContext() override {
    queue_.add([this] { close(); }, 0);
    thread_.join();
  }

  /// Creates an ES 3.1 context on `display`, and returns whether it could. It comes before any other call.
  [[nodiscard]] bool open(EGLDisplay display) {
    bool spins = false;
    run([&] {
      egl_ = {display, create_current(display)};
      spins = egl_.context != EGL_NO_CONTEXT && driver_spins();
    });
    if (spins) callers_spin_ = long_spin;
    return egl_.context != EGL_NO_CONTEXT;
  }

  [[nodiscard]] EglContext egl() const override { return egl_; }

  void run(const Task& task) override {
    std::exception_ptr failure;
    const auto guarded = [&] {
      try {
        task();
      } catch (...) {
        failure = std::current_exception();
      }
      // Not left for later: the caller may be about to exit, and the driver would be gone.
      end_burst();
    };
    queue_.wait_for(queue_.add(guarded, 0), callers_spin_);
    if (failure) std::rethrow_exception(failure);
  }

  void post(Task task, Index bytes) override { queue_.add(std::move(task), bytes); }

  [[nodiscard]] bool is_busy() const override { return queue_.is_busy(); }

  void release(Task task) override {
    // GL gives a deleted object's name to the next new one, which must not be taken for bound already.
    const auto release_and_forget = [this, task = std::move(task)] {
      task();
      program_ = nullptr;
      buffers_ = {};
    };
    queue_.add(release_and_forget, 0);
  }

  void launch(const Program& program, const gpu::Launch& launch) override { queue_.add(program, launch); }

  void check_errors() override {
    const GLenum error = glGetError();
    if (error == GL_NO_ERROR) return;
    throw Error("GLES: queued work failed: " +
                (error == GL_OUT_OF_MEMORY ? "the device is out of memory" : "GL error " + std::to_string(error)));
  }

 private:
  /// Past this wait, being woken adds too little to matter.
  static constexpr std::chrono::milliseconds long_spin{20};

  /// A launch on this much takes longer than a flush, even on the fastest GPUs.
  static constexpr Index long_launch_bytes = Index{16} << 20;

  /// Whether the driver keeps a core busy while it waits for the device, on a machine that has the power to spare.
  static bool driver_spins() { return is_nvidia() && text(GL_RENDERER).find("Tegra") == std::string::npos; }

  static EGLContext create_current(EGLDisplay display) {
    constexpr auto wanted =
        std::to_array<EGLint>({EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE});
    constexpr auto version =
        std::to_array<EGLint>({EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE});
    EGLConfig config = nullptr;
    EGLint configs = 0;
    if (eglInitialize(display, nullptr, nullptr) == EGL_FALSE || eglBindAPI(EGL_OPENGL_ES_API) == EGL_FALSE ||
        eglChooseConfig(display, wanted.data(), &config, 1, &configs) == EGL_FALSE || configs == 0) {
      return EGL_NO_CONTEXT;
    }
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version.data());
    if (context != EGL_NO_CONTEXT && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_FALSE) {
      eglDestroyContext(display, context);
      return EGL_NO_CONTEXT;
    }
    return context;
  }

  // The display stays initialised: eglTerminate would end every context on it, the caller's too.
  void close() {
    if (egl_.context != EGL_NO_CONTEXT) {
      glFinish();
      eglMakeCurrent(egl_.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
      eglDestroyContext(egl_.display, egl_.context);
    }
    eglReleaseThread();
    is_closed_ = true;
  }

  void flush() {
    if (std::exchange(needs_flush_, false)) glFlush();
  }

  void end_burst() {
    flush();
    burst_has_started_ = false;
  }

  void serve() {
    Batch batch;
    while (!is_closed_) {
      // The driver holds dispatches back to submit them together. Once the callers pause, no more are coming.
      if (!queue_.has_work_soon()) end_burst();
      queue_.take(batch);
      execute(batch);
      queue_.complete(batch);
    }
  }

  void execute(const Batch& batch) {
    std::span<const gpu::Binding> buffers = batch.buffers;
    std::span<const std::uint32_t> arguments = batch.arguments;
    for (const Batch::Command& command : batch.commands) {
      if (command.program == nullptr) {
        command.task();
        continue;
      }
      const gpu::ProgramSource& source = command.program->source;
      const gpu::Launch launch{buffers.first(static_cast<std::size_t>(source.buffers)),
                               arguments.first(static_cast<std::size_t>(source.argument_words)), command.groups};
      dispatch(*command.program, launch);
      buffers = buffers.subspan(launch.buffers.size());
      arguments = arguments.subspan(launch.arguments.size());
    }
  }

  void dispatch(const Program& program, const gpu::Launch& launch) {
    if (std::exchange(program_, &program) != &program) glUseProgram(program.name);
    Index bytes = 0;
    for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
      bytes += launch.buffers[i].end - launch.buffers[i].begin;
      if (std::exchange(buffers_[i], launch.buffers[i]) != launch.buffers[i]) bind_storage(i, launch.buffers[i]);
    }
    program.dispatch(launch);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    needs_flush_ = true;
    // The device may be idle, and can work on this while the rest is queued. Each further flush would only pause it.
    if (bytes >= long_launch_bytes && !std::exchange(burst_has_started_, true)) flush();
  }

  WorkQueue queue_;
  EglContext egl_;
  std::chrono::microseconds callers_spin_ = WorkQueue::short_spin;

  // Only the context's thread touches these.
  const Program* program_ = nullptr;
  std::array<gpu::Binding, gpu::max_buffers> buffers_{};
  bool needs_flush_ = false;
  bool burst_has_started_ = false;  // On the device. A burst ends when a caller waits, or all of them pause.
  bool is_closed_ = false;

  std::thread thread_;  // Last, so that it starts when the rest is ready.
};

}  // namespace oriel::inline ORIEL_ISA::detail::gles

// What oriel::OpenCL and oriel::Gles have in common.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "oriel/core/view.hpp"
#include "oriel/gpu/runtime/driver.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class MapPlan;
class CopyPlan;
class RowsPlan;
class StencilPlan;
class GemmPlan;

/// A handle to a GPU context and its queue. Copies share both, and any thread may use them. Calls are asynchronous and
/// take effect in order. Tensors, kernels and queued work keep the context alive.
class Device {
 public:
  using Options = GpuOptions;
  using MapPlan = gpu::MapPlan;
  using CopyPlan = gpu::CopyPlan;
  using RowsPlan = gpu::RowsPlan;
  using StencilPlan = gpu::StencilPlan;
  using GemmPlan = gpu::GemmPlan;

  // There is no move, so that no handle is ever empty.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;

  /// The device and its driver.
  [[nodiscard]] std::string name() const { return driver_->name(); }

  /// False for a driver that runs on the CPU.
  [[nodiscard]] bool is_gpu() const { return driver_->is_gpu(); }

  /// The target, limits and features that kernels are written for, after the options have had their say.
  [[nodiscard]] const GpuTarget& target() const { return driver_->target(); }
  [[nodiscard]] const GpuLimits& limits() const { return driver_->limits(); }
  [[nodiscard]] const GpuFeatures& features() const { return driver_->features(); }

  /// The programs that this device's kernels share.
  [[nodiscard]] ProgramCache& program_cache() const { return driver_->program_cache(); }

  /// The tuned parameters that this device's kernels are configured with.
  [[nodiscard]] Tuner& tuner() const { return driver_->tuner(); }

  /// Waits for all queued work. Throws if some of it failed.
  void finish() const { driver_->finish(); }

  /// For tensors and kernels: see the Backend concept.
  [[nodiscard]] Allocation allocate(Index bytes) const { return driver_->allocate(bytes); }

  void write(Address to, const void* from, Index bytes) const {
    if (bytes == 0) return;
    driver_->check_owner(to);
    driver_->write(to, from, bytes);
  }

  void read(Address from, void* to, Index bytes) const {
    if (bytes == 0) return;
    driver_->check_owner(from);
    driver_->read(to, from, bytes);
  }

  /// For the patterns.
  [[nodiscard]] const std::shared_ptr<Driver>& driver() const { return driver_; }

 protected:
  explicit Device(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}
  ~Device() = default;

 private:
  friend void stop_building_ahead(Device& device) { device.builds_ahead_ = false; }
  friend bool builds_ahead(const Device& device) { return device.builds_ahead_; }

  std::shared_ptr<Driver> driver_;
  bool builds_ahead_ = true;
};

/// All of a buffer that the user owns.
struct UserBuffer {
  Address first;
  Index bytes = 0;
};

/// The tensor whose first element is `offset` elements into `buffer`. Throws unless all of it lies inside.
[[nodiscard]] inline Operand place(const UserBuffer& buffer, const TensorInfo& info, Index offset) {
  const ByteRange range = byte_range(info);
  const Index size = info.element_size();
  if (offset < 0 || offset > buffer.bytes / size || offset * size + range.begin < 0 ||
      offset * size + range.end > buffer.bytes) {
    fail("wrap", "{} elements of shape {} with strides {} at offset {} do not fit in the buffer's {} bytes",
         info.type(), info.shape(), info.strides(), offset, buffer.bytes);
  }
  return {info, buffer.first.advanced(offset * size)};
}

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

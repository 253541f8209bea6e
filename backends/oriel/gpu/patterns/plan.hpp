// What the plans of all patterns share: building ahead, hints and tuning.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "oriel/fusion/patterns/selection.hpp"
#include "oriel/gpu/patterns/defaults.hpp"
#include "oriel/gpu/patterns/launcher.hpp"
#include "oriel/gpu/runtime/device.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// Work of this many elements earns a program that is specialised for its layout. All smaller work shares one.
inline constexpr Index large_count = Index{1} << 20;

constexpr bool is_large(const Space& space) { return space.count() >= large_count; }

/// The variant of `table` that has this id.
template <class Table, class Id>
constexpr Variant variant_of(const Table& table, Id id) {
  Index at = 0;
  while (table.variants()[at].id != static_cast<Index>(id)) ++at;
  return table.variants()[at];
}

class Plan {
 public:
  [[nodiscard]] Variant variant() const { return variant_; }
  [[nodiscard]] std::string source() const { return program_.handle->source.text; }

  /// What tuning is stored under. It names the variant of the default sizes, whatever the tuner or a hint makes of it.
  [[nodiscard]] std::string config_id() const { return id_with(default_variant_.value_or(variant_)); }

  [[nodiscard]] Index max_work_group_size() const {
    const GpuLimits& limits = driver_->limits();
    return larger_of(
        1, smaller_of(smaller_of(limits.group_size, limits.group_extent[0]), limits.shared_bytes / packet_bytes));
  }

  void set_work_group_size(Index size) {
    if (size < 1) throw Error("a work-group's size must be positive, not " + std::to_string(size));
    check_limit("a work-group's size", size, "group_size", max_work_group_size());
    build({size, sizes_.packets, sizes_.resident});
  }

  void set_batch_size(Index size) {
    driver_->check_batch_size_hint(size);
    batch_size_ = size;
  }

 protected:
  /// Launches the configured work on a box like the configured one, and tells the variant that the device allowed.
  using Work = std::function<Variant(Launcher&, Box&, const Sizes&)>;

  Plan(const Device& device, const Space& space, Index outputs, Variant selected)
      : driver_(device.driver()),
        configured_(*driver_, space, outputs, nullptr),
        variant_(selected),
        space_(space),
        builds_ahead_(builds_ahead(device)) {
    for (Index i = 0; i < space.operand_count; ++i) types_[i] = space.operands[i].type;
  }

  /// Settles the sizes, from `defaults` or the tuner, and builds the program. The tuner tries up to `most_packets`.
  void configure(Sizes defaults, Index most_packets, Work work) {
    if (defaults.group_size > max_work_group_size()) {
      defaults.group_size = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(max_work_group_size())));
    }
    const auto key = [&] {
      Box box = configured_;
      Launcher sketch(*driver_, Launcher::Mode::sketch);
      default_variant_ = work(sketch, box, defaults);
      // A file may have the result under the table's variant, where this device needs another.
      driver_->rename_tuned(id_with(variant_), config_id());
      return config_id();
    };
    const Parameters best = driver_->tuned(
        parameters_of(defaults), key, [&](TuningMode mode) { return candidates(defaults, most_packets, mode); },
        [&](const Parameters& parameters) { run_on_scratch(work, sizes_of(parameters)); });
    settle(sizes_of(best), std::move(work));
  }

  /// For a plan that does its own tuning: builds the program for `work`, which hints then rebuild.
  void settle(const Sizes& sizes, Work work) {
    trial_memory_.clear();
    sizes_ = sizes;
    if (!builds_ahead_) return;
    work_ = std::move(work);
    build(sizes);
    if (!default_variant_) default_variant_ = variant_;
  }

  /// Queues `work` once, on scratch memory that is laid out as the configured box is. The memory is kept until
  /// `settle`: the pool would free large buffers between trials, and the tuner would time their allocation.
  void run_on_scratch(const Work& work, const Sizes& sizes) const {
    Box box = configured_;
    for (Index i = 0; i < box.count; ++i) {
      const Region region = box.region(i);
      const Index before = round_up(-region.lowest * size_of(region.type), packet_bytes);
      const Index bytes = before + (region.highest + 1) * size_of(region.type);
      if (i == std::ssize(trial_memory_)) trial_memory_.push_back(driver_->allocate(bytes));
      box.operands[i].first = trial_memory_[static_cast<std::size_t>(i)].address.advanced(before);
    }
    Launcher trial(*driver_, Launcher::Mode::run, 0, sizes.resident);
    work(trial, box, sizes);
  }

  [[nodiscard]] Driver& driver() const { return *driver_; }
  [[nodiscard]] Box& configured() { return configured_; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  [[nodiscard]] Launcher launcher() const {
    return Launcher(*driver_, Launcher::Mode::run, batch_size_, sizes_.resident).expecting(program_);
  }

 private:
  [[nodiscard]] std::string id_with(Variant named) const {
    Array<Access, max_buffers> operands;
    for (Index i = 0; i < space_.operand_count; ++i) operands[i].type = types_[i];
    Space space = space_;
    space.operands = operands.data();
    return detail::config_id(space, named.name);
  }

  static Parameters parameters_of(const Sizes& sizes) {
    return {static_cast<std::int32_t>(sizes.group_size), static_cast<std::int32_t>(sizes.packets),
            static_cast<std::int32_t>(sizes.resident)};
  }

  static Sizes sizes_of(const Parameters& parameters) { return {parameters[0], parameters[1], parameters[2]}; }

  /// Powers of two: along each axis from the defaults for a rapid search, around them for a normal one, and else all.
  [[nodiscard]] std::vector<Parameters> candidates(const Sizes& defaults, Index most_packets, TuningMode mode) const {
    const auto doublings = [](Index a, Index b) {
      return std::bit_width(static_cast<std::uint64_t>(larger_of(a, b) / smaller_of(a, b))) - 1;
    };
    const unsigned farthest = mode == TuningMode::Rapid ? 1 : mode == TuningMode::Normal ? 3 : 64;
    std::vector<Parameters> list;
    for (Index size = 32; size <= smaller_of(max_work_group_size(), 1024); size *= 2) {
      for (Index packets = 1; packets <= most_packets; packets *= 2) {
        const auto distance = doublings(size, defaults.group_size) + doublings(packets, defaults.packets);
        for (const Index resident : {0, 1024, 2048}) {
          const unsigned change = resident == defaults.resident ? 0 : 2;
          if (change != 0 && !Launcher::can_loop(*driver_)) continue;
          if (static_cast<unsigned>(distance) + change <= farthest)
            list.push_back(parameters_of({size, packets, resident}));
        }
      }
    }
    return list;
  }

  void build(const Sizes& sizes) {
    Box box = configured_;
    Launcher rehearsal(*driver_, Launcher::Mode::rehearse, 0, sizes.resident);
    variant_ = work_(rehearsal, box, sizes);
    program_ = rehearsal.program();
    sizes_ = sizes;
  }

  std::shared_ptr<Driver> driver_;
  Box configured_;
  Variant variant_;
  std::optional<Variant> default_variant_;
  Space space_;        ///< Its operands are gone, but for their types.
  bool builds_ahead_;  ///< If not, the plan is only ever run.
  Array<ElementType, max_buffers> types_;
  Work work_;
  KeptProgram program_;
  Sizes sizes_{};
  Index batch_size_ = 0;
  mutable std::vector<Allocation> trial_memory_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

// All that the GPU patterns see of OpenCL or OpenGL ES.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "oriel/core/address.hpp"
#include "oriel/core/error.hpp"
#include "oriel/gpu/runtime/description.hpp"
#include "oriel/gpu/runtime/limits.hpp"
#include "oriel/gpu/runtime/program.hpp"
#include "oriel/gpu/runtime/program_cache.hpp"
#include "oriel/gpu/runtime/scratch.hpp"
#include "oriel/gpu/runtime/tuning.hpp"
#include "oriel/gpu/runtime/working_set.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

/// The language in which a driver takes its programs.
enum class Language { OpenClC, GlslEs };

/// One context with one in-order queue. Any thread may call any member. Each piece of queued work sees the results of
/// all that was queued before it, so callers need no barriers. After an Error the driver is still usable.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] Language language() const { return language_; }
  [[nodiscard]] const std::string& name() const { return description_.name; }
  [[nodiscard]] bool is_gpu() const { return description_.is_gpu; }
  [[nodiscard]] const GpuTarget& target() const { return description_.target; }
  [[nodiscard]] const GpuLimits& limits() const { return description_.limits; }
  [[nodiscard]] const GpuFeatures& features() const { return description_.features; }
  [[nodiscard]] ProgramCache& program_cache() { return programs_; }
  [[nodiscard]] Tuner& tuner() { return tuner_; }
  [[nodiscard]] WorkingSet& working_set() { return working_set_; }

  /// The `owner` of every address in this driver's context.
  [[nodiscard]] const void* owner() const { return owner_; }

  /// Throws unless the address is in this driver's context. `binding` checks this too.
  void check_owner(const Address& address) const {
    if (address.owner != owner_) throw Error("a tensor belongs to another device's context than this " + name());
  }

  /// Uninitialised memory, rounded up to a multiple of 16 bytes. Work that is queued on it may outlive its keeper.
  [[nodiscard]] Allocation allocate(Index bytes) {
    const std::shared_ptr<void> buffer = checked_buffer(bytes);
    // The buffer is the second member, so that it is freed while the driver still lives.
    using Keeper = std::pair<std::shared_ptr<Driver>, std::shared_ptr<void>>;
    return {std::make_shared<Keeper>(shared_from_this(), buffer), {buffer.get(), 0, owner_}};
  }

  /// Uninitialised memory for the launches of one call. Hold it until the last of them is queued: it then goes back to
  /// a pool, and the queue's order keeps its next user from running too early. A warm call allocates nothing.
  [[nodiscard]] Scratch scratch(Index bytes) {
    return scratch_.borrow(bytes, owner_, [this](Index size) { return checked_buffer(size); });
  }

  /// Queues a copy of at least one byte from the host. It is done with `from` when it returns, and does not wait for
  /// queued kernels.
  virtual void write(Address to, const void* from, Index bytes) = 0;

  /// Copies at least one byte to the host, after all queued work.
  virtual void read(void* to, Address from, Index bytes) = 0;

  /// Queues the API's own copy between two ranges that are not empty and do not overlap.
  virtual void copy(Address to, Address from, Index bytes) = 0;

  /// Waits for all queued work.
  virtual void finish() = 0;

  /// `finish` for destructors, which have nobody to tell of a failure. Returns whether the work succeeded.
  bool finish_quietly() noexcept {
    try {
      finish();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  /// The program for `key`. Only on a miss is `write_source()` called, to give a ProgramSource; a hit allocates
  /// nothing. A program past a limit is refused by the limit's name, and a failed build throws with the driver's log.
  template <class WriteSource>
  [[nodiscard]] ProgramHandle program(ProgramKey key, const WriteSource& write_source) {
    if (ProgramHandle found = programs_.find(key)) return found;
    const ProgramSource source = write_source();
    check_program(source, limits());
    return programs_.build(key, source, compiler());
  }

  /// The binding that shows a program the `bytes` bytes from `first`. It may begin earlier: the program finds `first`
  /// at its own byte `first.offset - begin`. On OpenCL `begin` is always 0. On GLES it is `first.offset` rounded down
  /// to `binding_alignment()`, `end` is rounded up to a whole word, and `end - begin` may not exceed the limit
  /// `block_bytes`. A wrapped buffer has no padding, so a program must stay before `end`.
  [[nodiscard]] Binding binding(Address first, Index bytes) const {
    check_owner(first);
    if (language_ == Language::OpenClC) return {first.base, 0, first.offset + bytes};
    return {first.base, first.offset - first.offset % binding_alignment_, (first.offset + bytes + 3) / 4 * 4};
  }

  /// What the `begin` of a GLES binding is a multiple of. It is itself a multiple of 16.
  [[nodiscard]] Index binding_alignment() const { return binding_alignment_; }

  /// Queues one run of `program`. A launch past a limit is refused by the limit's name.
  void launch(const Program& program, const Launch& launch) {
    if (launch.groups[0] == 0 || launch.groups[1] == 0 || launch.groups[2] == 0) return;
    check_launch(program.source, launch, limits());
    check_batch_size_hint(launch.batch_size_hint);
    enqueue(program, launch);
  }

  /// Throws unless the device can take this hint, so that a plan can refuse it when it is configured.
  void check_batch_size_hint(Index hint) const {
    if (hint == 0) return;
    if (!features().batch_size_hint) {
      throw Error("batch size hint " + std::to_string(hint) + " needs cl_arm_scheduling_controls, which " + name() +
                  " does not have");
    }
    if (hint != static_cast<std::int32_t>(hint)) {
      throw Error("batch size hint " + std::to_string(hint) + " does not fit in 32 bits");
    }
  }

  /// The parameters that a plan should use: those that the tuner has loaded or now finds, or else `defaults`. Unless
  /// the user has turned the tuner on or loaded a file, this is one atomic load, and calls none of these:
  ///
  /// - `config_id()` gives the std::string under which the result is kept.
  /// - `candidates(TuningMode)` gives a std::vector<Parameters>, each of which computes the right result. A larger
  ///   mode's includes a smaller one's. Loaded parameters are used only if they are among those for `Exhaustive`.
  /// - `trial(const Parameters&)` queues the work once with these parameters, on `scratch` memory and never on the
  ///   user's. It is called many times, and may throw an Error to rule a candidate out.
  template <class ConfigId, class Candidates, class Trial>
  [[nodiscard]] Parameters tuned(const Parameters& defaults, const ConfigId& config_id, const Candidates& candidates,
                                 const Trial& trial) {
    if (!tuner_.is_active()) return defaults;
    return tuner_.choose(config_id(), defaults, {candidates, trial, [this] { finish(); }});
  }

  /// Moves a tuned result to another id, unless that one has its own.
  void rename_tuned(const std::string& from, const std::string& to) { tuner_.rename(from, to); }

 protected:
  /// What the API tells of a context.
  struct Facts {
    Language language = Language::OpenClC;
    GpuDescription description;
    const void* owner = nullptr;
    Index binding_alignment = 16;
  };

  Driver(const Facts& facts, const GpuOptions& options)
      : language_(facts.language),
        description_(restricted(facts.description, options)),
        owner_(facts.owner),
        binding_alignment_(facts.binding_alignment),
        programs_(options.cache_folder),
        tuner_(description_.name) {}

  /// Drops cached programs and scratch memory. A derived destructor calls it while the context still exists.
  void drop_caches() {
    programs_.clear();
    scratch_.clear();
  }

 private:
  /// A buffer that really has its memory. The pointer's value is the API's handle, and its deleter frees the buffer.
  virtual std::shared_ptr<void> create_buffer(Index bytes) = 0;
  virtual Compiler& compiler() = 0;
  virtual void enqueue(const Program& program, const Launch& launch) = 0;

  std::shared_ptr<void> checked_buffer(Index bytes) {
    check_limit("cannot allocate: the size in bytes", bytes, "allocation_bytes", limits().allocation_bytes);
    return create_buffer(bytes <= 16 ? 16 : (bytes + 15) / 16 * 16);
  }

  Language language_;
  GpuDescription description_;
  const void* owner_;
  Index binding_alignment_;
  ProgramCache programs_;
  ScratchPool scratch_;
  Tuner tuner_;
  WorkingSet working_set_;
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

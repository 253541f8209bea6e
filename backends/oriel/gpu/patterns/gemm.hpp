// The gemm pattern on a GPU.
#pragma once

#include <vector>

#include "oriel/gpu/patterns/gemm/launches.hpp"

namespace oriel::inline ORIEL_ISA::detail::gpu {

class GemmPlan : public Plan {
 public:
  static constexpr auto variants = gemm_table.variants();

  /// For a device without tensor cores.
  static constexpr Variant select(const GemmProblem& problem) { return gemm_table(GemmFacts(problem, false)); }

  template <Formula F>
  GemmPlan(const Device& device, const GemmProblem& problem, const F& epilogue)
      : Plan(device, problem.space, 1, variants[0]),
        facts_(problem, has_tensor_cores(driver()), least_reuse_of_a_copy(driver())) {
    choose(problem, [facts = facts_, epilogue](const GemmChoice& choice) -> Work {
      return [=](Launcher& launcher, Box& box, const Sizes& sizes) {
        return launch(launcher, box, {launcher.driver(), facts, choice, sizes.group_size}, placed(epilogue, nullptr));
      };
    });
  }

  template <class Out, class A, class B, Formula F>
  void run(const GemmProblem& part, const F& epilogue, const Bindings& bindings) const {
    run_placed(part, placed(epilogue, bindings.scalars), bindings.addresses);
  }

  template <class T>
  static Allocation pack(const Device& device, const Operand& b) {
    return padded_copy<sizeof(T)>(device, b);
  }

 private:
  template <Formula F>
  static Epilogue placed(const F& formula, const float* scalars) {
    return {PlacedFormula::of(formula, GemmProblem::first_epilogue_tensor, 0), scalars};
  }

  static Variant launch(Launcher& launcher, Box& box, const GemmSchedule& schedule, const Epilogue& epilogue) {
    GemmLaunches(launcher, schedule, epilogue).launch(box);
    return schedule.variant();
  }

  /// Settles the tile, from the defaults or the tuner, and builds its programs.
  void choose(const GemmProblem& problem, const std::function<Work(const GemmChoice&)>& work_of) {
    Box& box = configured();
    facts_.arrange(box, problem);
    facts_.set_reach(box, facts_.depth);
    for (const Index i : {GemmProblem::a, GemmProblem::b}) {
      box.operands[i].first.offset = round_up(-box.region(i).lowest * size_of(box.operands[i].type), packet_bytes);
    }

    const GemmChooser chooser(driver(), facts_, max_work_group_size());
    const GemmChoice preset = chooser.best();
    const auto choice_of = [&](const Parameters& parameters) {
      if (parameters == preset.parameters()) return preset;
      const std::vector<GemmChoice> all = chooser.candidates(TuningMode::Exhaustive);
      const auto found =
          std::find_if(all.begin(), all.end(), [&](const auto& one) { return one.parameters() == parameters; });
      return found == all.end() ? preset : *found;
    };
    const auto sizes_of = [&](const GemmChoice& choice) {
      return Sizes{GemmSchedule::default_group_size(choice.tile, max_work_group_size()), 1};
    };
    choice_ = choice_of(driver().tuned(
        preset.parameters(),
        [&] {
          return detail::config_id(problem,
                                   GemmSchedule(driver(), facts_, preset, sizes_of(preset).group_size).variant().name);
        },
        [&](TuningMode mode) {
          std::vector<Parameters> list;
          for (const GemmChoice& choice : chooser.candidates(mode)) list.push_back(choice.parameters());
          return list;
        },
        [&](const Parameters& parameters) {
          const GemmChoice choice = choice_of(parameters);
          run_on_scratch(work_of(choice), sizes_of(choice));
        }));
    settle(sizes_of(choice_), work_of(choice_));
  }

  void run_placed(const GemmProblem& part, const Epilogue& epilogue, const Address* addresses) const {
    // With K of 0, A and B have no memory, and so belong to no device.
    Uncleared<Address, max_buffers> owned;
    for (Index i = 0; i < part.space.operand_count; ++i) {
      owned[i] = addresses[part.depth == 0 && i < GemmProblem::first_epilogue_tensor ? 0 : i];
    }
    Box box(driver(), part.space, 1, owned.data());
    facts_.arrange(box, part);
    Launcher queue = launcher();
    launch(queue, box, {driver(), facts_, choice_, sizes().group_size}, epilogue);
  }

  template <Index Size>
  static Allocation padded_copy(const Device& device, const Operand& b) {
    const Index rank = b.info.rank();
    Array<Access, 2> accesses{{{b.info.type(), 0, {}}, {b.info.type(), 0, {}}}};
    Space space{"pack", rank, {}, accesses.data(), 2};
    Index elements = 1;
    for (Index axis = rank - 1; axis >= 0; --axis) {
      space.extents[axis] = b.info.shape()[axis];
      accesses[0].strides[axis] = elements;
      accesses[1].strides[axis] = b.info.strides()[axis];
      elements *= axis == rank - 1 ? packed_pitch(space.extents[axis], b.info.type()) : space.extents[axis];
    }
    Allocation packed = device.allocate(elements * Size);
    const CopyProblem problem{space, CopyProblem::Direction::join, 0, {}};
    const Array<Address, 2> addresses{{packed.address, b.address}};
    CopyPlan(device, problem).run<Size>(problem, addresses.data());
    return packed;
  }

  GemmFacts facts_;
  GemmChoice choice_{};
};

}  // namespace oriel::inline ORIEL_ISA::detail::gpu

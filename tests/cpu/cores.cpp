// With ORIEL_CORE set, every test of this program takes the ways of the core that it names.
#include "support/cores.hpp"

#include <cstdlib>
#include <map>
#include <string>

namespace {

const oriel::detail::cpu::CoreTraits& named_core() {
  namespace cpu = oriel::detail::cpu;
  static const std::map<std::string, cpu::CoreTraits> cores{{"common", cpu::common_core},
                                                            {"skylake_server", cpu::skylake_server},
                                                            {"sapphire_rapids", cpu::sapphire_rapids},
                                                            {"zen3", cpu::zen3},
                                                            {"zen4", cpu::zen4},
                                                            {"zen5", cpu::zen5}};
  const char* name = std::getenv("ORIEL_CORE");  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  return name == nullptr ? cpu::this_core() : cores.at(name);
}

const support::AssumedCore for_all_tests(named_core());

}  // namespace

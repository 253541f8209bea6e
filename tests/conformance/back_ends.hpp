// The devices that the suite runs on. A back end joins with one line in the list.
#pragma once

#include <boost/hana/basic_tuple.hpp>

#include "conformance/harness/device.hpp"

#ifdef ORIEL_WITH_CPU
#include "oriel/cpu.hpp"
#include "support/cores.hpp"
#endif
#ifdef ORIEL_WITH_OPENCL
#include "oriel/opencl.hpp"
#endif
#ifdef ORIEL_WITH_GLES
#include "oriel/gles.hpp"
#endif
#ifdef ORIEL_WITH_SCALAR
#include "scalar_backend/scalar.hpp"
#endif

namespace conformance {

template <class B>
struct BackEnd {
  using Type = B;

  Traits traits;
  B (*open)() = [] { return B(); };
};

template <class... Bs>
struct BackEnds {
  constexpr explicit BackEnds(const BackEnd<Bs>&... entries) : list(entries...) {}
  boost::hana::basic_tuple<BackEnd<Bs>...> list;
};

// clang-format off
inline constexpr auto back_ends = BackEnds{
#ifdef ORIEL_WITH_CPU
    BackEnd<oriel::Cpu>{{.name = "cpu", .wraps_host_memory = true}},
    BackEnd<oriel::Cpu>{{.name = "cpu_threads", .wraps_host_memory = true, .same_bits_as = "cpu"}, [] {
      return support::eager_pool(3, 16384);
    }},
    BackEnd<oriel::Cpu>{{.name = "cpu_many_threads", .wraps_host_memory = true, .same_bits_as = "cpu"}, [] {
      return support::eager_pool(8, 16);
    }},
#endif
#ifdef ORIEL_WITH_OPENCL
    BackEnd<oriel::OpenCL>{{.name = "opencl", .is_gpu = true}},
#endif
#ifdef ORIEL_WITH_GLES
    BackEnd<oriel::Gles>{{.name = "gles", .is_gpu = true, .loses_nan = true}},
    BackEnd<oriel::Gles>{{.name = "gles_large_pages", .is_gpu = true, .loses_nan = true}, [] {
      return oriel::Gles({.large_pages = true});
    }},
    BackEnd<oriel::Gles>{{.name = "gles_minimum", .is_gpu = true, .loses_nan = true, .has_minimum_limits = true}, [] {
      return oriel::Gles({.limits = oriel::GpuLimits::gles31_minimum(), .extensions = false});
    }},
#endif
#ifdef ORIEL_WITH_SCALAR
    BackEnd<scalar::Device>{{.name = "scalar"}},
#endif
}.list;
// clang-format on

}  // namespace conformance

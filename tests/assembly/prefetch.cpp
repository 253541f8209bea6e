// The library's loops hand their prefetches on in lambdas, and g++ drops a call that seems to have no effect.
#include <oriel/cpu/prefetch.hpp>

extern "C" [[gnu::noinline]] void only_prefetches(const float* place) { oriel::detail::cpu::prefetch<64>(place); }

void call_it(const float* place) { only_prefetches(place); }

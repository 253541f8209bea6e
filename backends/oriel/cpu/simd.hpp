// The SIMD adapter. Only the headers under simd/ see xsimd or an intrinsic.
#pragma once

#include "oriel/cpu/simd/abreast.hpp"
#include "oriel/cpu/simd/floats.hpp"
#include "oriel/cpu/simd/integers.hpp"
#include "oriel/cpu/simd/interleave.hpp"
#include "oriel/cpu/simd/lanes.hpp"
#include "oriel/cpu/simd/memory.hpp"
#include "oriel/cpu/simd/mirror.hpp"

# oriel_bench_cpu and oriel_bench_gpu. A peer that is not found is named as missing in the results.

set(ORIEL_PEERS_PREFIX ${PROJECT_SOURCE_DIR}/build/peers CACHE PATH "Where to look first for oneDNN, OpenBLAS and OpenCV")
set(ORIEL_BENCH_SIDES "*" CACHE STRING "The sources in bench/oriel_sides to build, as patterns. Fewer rebuild faster.")

find_package(benchmark CONFIG QUIET)
oriel_require(benchmark_FOUND "Google Benchmark" libbenchmark-dev)

add_library(oriel_bench_harness OBJECT
  harness/contest.cpp harness/main.cpp harness/problem.cpp harness/reference.cpp harness/row.cpp)
target_include_directories(oriel_bench_harness PUBLIC .)
target_link_libraries(oriel_bench_harness PUBLIC benchmark::benchmark oriel::core oriel_native oriel_warnings)
set(build "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CXX_FLAGS_RELEASE} -march=${ORIEL_ARCH}")
set_source_files_properties(harness/main.cpp PROPERTIES COMPILE_DEFINITIONS ORIEL_BENCH_BUILD="${build}")

# Oriel's sides are written once. Each program gives them its own devices.hpp.
function(add_bench_program device)
  list(TRANSFORM ORIEL_BENCH_SIDES REPLACE ".+" "oriel_sides/\\0.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB oriel_sides CONFIGURE_DEPENDS ${patterns})
  add_executable(oriel_bench_${device} ${oriel_sides} ${device}/rows.cpp ${device}/limits.cpp)
  target_include_directories(oriel_bench_${device} PRIVATE ${device})
  target_link_libraries(oriel_bench_${device} PRIVATE oriel_bench_harness ${ARGN})
endfunction()

# add_peer(<device> <name> <found> <advice> SOURCES ... [INCLUDES ...] [LIBRARIES ...])
#
# The peer's sources are a library of their own, so that its include folders reach no other side.
function(add_peer device name found advice)
  cmake_parse_arguments(PARSE_ARGV 4 peer "" "" "SOURCES;INCLUDES;LIBRARIES")
  if(${found})
    add_library(oriel_bench_${name} OBJECT ${peer_SOURCES})
    target_include_directories(oriel_bench_${name} SYSTEM PRIVATE ${peer_INCLUDES})
    target_link_libraries(oriel_bench_${name} PRIVATE oriel_bench_harness ${peer_LIBRARIES})
    target_link_libraries(oriel_bench_${device} PRIVATE oriel_bench_${name})
  else()
    configure_file(harness/missing_peer.cpp.in missing_${name}.cpp @ONLY)
    target_sources(oriel_bench_${device} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/missing_${name}.cpp)
  endif()
endfunction()

# add_library_peer(<name> <header> <libraries> <advice> [<target>...]) looks afresh each time, conda-forge's build first.
function(add_library_peer name header libraries advice)
  find_path(peer_includes ${header} HINTS ${ORIEL_PEERS_PREFIX}/include PATH_SUFFIXES opencv4 openblas NO_CACHE)
  set(usable ${peer_includes})
  foreach(library ${libraries})
    find_library(peer_${library} ${library} HINTS ${ORIEL_PEERS_PREFIX}/lib NO_CACHE)
    list(APPEND paths ${peer_${library}})
    if(NOT peer_${library})
      set(usable FALSE)
    endif()
  endforeach()
  add_peer(cpu ${name} usable "${advice}" SOURCES cpu/${name}.cpp INCLUDES ${peer_includes} LIBRARIES ${paths} ${ARGN})
endfunction()

add_bench_program(cpu oriel::cpu)
# conda-forge's libraries bring a newer C++ library than the compiler's, which is only there at run time.
target_link_options(oriel_bench_cpu PRIVATE LINKER:--allow-shlib-undefined)

find_package(Eigen3 CONFIG QUIET)
add_peer(cpu eigen Eigen3_FOUND "not built: install libeigen3-dev"
  SOURCES cpu/eigen_maps.cpp cpu/eigen_rows.cpp LIBRARIES Eigen3::Eigen)
if(Eigen3_FOUND)
  # compile_time/measure.py builds these. This target gives clang-tidy their flags.
  file(GLOB compile_time_sources compile_time/*.cpp)
  add_library(oriel_bench_compile_time OBJECT EXCLUDE_FROM_ALL ${compile_time_sources})
  target_link_libraries(oriel_bench_compile_time PRIVATE oriel::cpu Eigen3::Eigen oriel_warnings)
endif()
# The header is one that oneDNN has had since version 3, whose interface this uses.
add_library_peer(onednn oneapi/dnnl/dnnl_common.hpp dnnl "not built: install conda-forge's onednn" -l:libgomp.so.1)
add_library_peer(openblas openblas_config.h openblas "not built: install libopenblas-dev")
add_library_peer(opencv opencv2/imgproc.hpp "opencv_core;opencv_imgproc" "not built: install libopencv-imgproc-dev")

if(NOT oriel_opencl_MISSING AND NOT oriel_gles_MISSING)
  set(gpus oriel::opencl oriel::gles)
  add_bench_program(gpu ${gpus})

  find_path(ORIEL_CLBLAST_INCLUDE_DIR clblast.h)
  find_library(ORIEL_CLBLAST_LIBRARY clblast)
  add_peer(gpu clblast ORIEL_CLBLAST_LIBRARY "not built: install libclblast-dev"
    SOURCES gpu/clblast.cpp INCLUDES ${ORIEL_CLBLAST_INCLUDE_DIR} LIBRARIES ${ORIEL_CLBLAST_LIBRARY} ${gpus})

  find_package(CUDAToolkit QUIET)
  add_peer(gpu cublas CUDAToolkit_FOUND "not built: install the CUDA toolkit"
    SOURCES gpu/cublas.cpp LIBRARIES CUDA::cublas CUDA::cudart)
endif()

# Oriel as other projects get it and build it. Each test is a script that works outside the checkout.

# add_script_test(<name> <script> [-D<variable>=<value>...])
function(add_script_test name script)
  oriel_register_test(${name} ${CMAKE_COMMAND} -DORIEL_SOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
    -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} ${ARGN} -P ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endfunction()

# add_suite_test(<preset> [-DOPTIONS=<CMake option>]) builds and runs a preset's tests, in that preset's own folder.
function(add_suite_test preset)
  add_script_test(suite_${preset} suite.cmake -DPRESET=${preset} ${ARGN})
  set_tests_properties(suite_${preset} PROPERTIES TIMEOUT 3600 COST 1000)
endfunction()

set(ways find_package messages)
if(ORIEL_ALL_TESTS)
  list(APPEND ways cpack fetch_content subdirectory pkg_config include_paths)
endif()
foreach(way IN LISTS ways)
  add_script_test(package_${way} getting.cmake -DWAY=${way})
endforeach()

# The tests build these sources in projects of their own. This target gives clang-tidy their flags.
add_library(oriel_package_sources OBJECT EXCLUDE_FROM_ALL consumer/main.cpp matrix/gpus.cpp matrix/main.cpp)
target_compile_definitions(oriel_package_sources PRIVATE EXPECTED_XSIMD=XSIMD_VERSION_MAJOR)
target_include_directories(oriel_package_sources PRIVATE ${PROJECT_SOURCE_DIR}/examples/exposure_fusion)
target_link_libraries(oriel_package_sources PRIVATE oriel::cpu oriel::opencl oriel::gles oriel_interop oriel_warnings)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(oriel_package_sources PRIVATE
    dispatch/kernels.cpp dispatch/main.cpp ${PROJECT_SOURCE_DIR}/cmake/dispatch/select.cpp)
  add_script_test(dispatch_unoptimised dispatch.cmake)
  if(ORIEL_ALL_TESTS)
    set(lto "-DOPTIONS=-DCMAKE_BUILD_TYPE=Release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON")
    add_script_test(dispatch_lto dispatch.cmake ${lto})
    add_script_test(dispatch_clang_unoptimised dispatch.cmake -DCOMPILER=clang++)
    add_script_test(dispatch_clang_lto dispatch.cmake -DCOMPILER=clang++ ${lto})
  endif()
endif()

if(ORIEL_ALL_TESTS AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  file(GLOB clangs /usr/bin/clang++-[0-9]*)
  list(SORT clangs COMPARE NATURAL)
  list(POP_BACK clangs newest_clang)
  oriel_require(newest_clang "Clang" clang)

  # add_matrix_test(<name> <compiler> <xsimd's major version> <flags>)
  function(add_matrix_test name compiler xsimd flags)
    add_script_test(matrix_${name} matrix.cmake
      -DCOMPILER=${compiler} -DXSIMD=${xsimd} -DNEWEST=${ORIEL_CONDA_FOLDER}/newest -DOPTIONS=${flags})
    # The first leaves its programs in the drivers' caches.
    set_tests_properties(matrix_${name} PROPERTIES RESOURCE_LOCK matrix)
  endfunction()

  # Each compiler meets both standards and both versions of xsimd, and each version of xsimd every instruction set.
  add_matrix_test(gcc_20 g++-12 8 "-std=c++20 -O0 -march=x86-64-v3")
  add_matrix_test(gcc_23 g++-12 14 "-std=c++23 -O2 -march=native")
  add_matrix_test(clang14_20 clang++-14 14 "-std=c++20 -O0")
  add_matrix_test(clang14_23 clang++-14 8 "-std=c++2b -O2 -march=native")
  add_matrix_test(newest_clang_20 ${newest_clang} 8 "-std=c++20 -O0")
  add_matrix_test(newest_clang_23 ${newest_clang} 14 "-std=c++23 -O0 -march=x86-64-v3")
  # g++ warns of paths that its own vectoriser makes.
  add_matrix_test(gcc_vectorised g++-12 8 "-std=c++20 -O3 -march=x86-64-v3")
  # The sanitizer's checks open paths that g++ then warns of.
  add_matrix_test(gcc_undefined g++-12 8 "-std=c++20 -O2 -fsanitize=undefined -fno-sanitize-recover=all")

  add_suite_test(newest -DOPTIONS=-DCMAKE_CXX_COMPILER=${newest_clang})
  add_suite_test(arm)
  add_suite_test(sanitize)
  add_suite_test(sanitize-threads)
endif()

# One test program for each folder of sources. CPU code is built for the baseline instruction set and the native one.

function(add_folder_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  oriel_add_test(${name} SOURCES ${sources} ${ARGN})
endfunction()

# For a test whose sources instantiate much the same code. CMAKE_UNITY_BUILD overrides it, as clang-tidy needs.
function(compile_in_groups name)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(oriel_test_${name} PROPERTIES UNITY_BUILD ON)
  endif()
endfunction()

add_library(oriel_heap_count OBJECT support/heap.cpp)
target_include_directories(oriel_heap_count PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(oriel_heap_count PRIVATE oriel::core oriel_warnings)

# Neither the instruction set nor the optimiser matters to these two.
add_folder_test(core core LIBRARIES oriel::core)
add_folder_test(cpu_portable cpu/portable LIBRARIES oriel::cpu oriel_heap_count)
target_compile_options(oriel_test_core PRIVATE -O0)
target_compile_options(oriel_test_cpu_portable PRIVATE -O0)

add_folder_test(math math LIBRARIES oriel::cpu)
add_folder_test(math_native math LIBRARIES oriel::cpu NATIVE)
add_folder_test(cpu cpu LIBRARIES oriel::cpu)
add_folder_test(cpu_native cpu LIBRARIES oriel::cpu NATIVE)
compile_in_groups(cpu)
compile_in_groups(cpu_native)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(core common skylake_server sapphire_rapids zen3 zen4 zen5)
    oriel_register_test(cpu_as_${core} oriel_test_cpu_native)
    set_property(TEST cpu_as_${core} APPEND PROPERTY ENVIRONMENT ORIEL_CORE=${core})
  endforeach()
endif()

add_subdirectory(conformance)
if(NOT ORIEL_TEST_CPU_ONLY)
  add_folder_test(gpu gpu LIBRARIES oriel::cpu oriel::opencl oriel::gles)
  compile_in_groups(gpu)
  include(${PROJECT_SOURCE_DIR}/cmake/OrielHeaderCheck.cmake)
  foreach(folder onnx assembly compile_errors accuracy gpu/programs demo docs examples interop package)
    add_subdirectory(${folder})
  endforeach()
endif()

# What the optimiser must leave in the code, or take out of it, though no result depends on it.

set(assemble
  ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -S -o - -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/backends)

oriel_register_test(assembly_prefetch ${assemble} ${CMAKE_CURRENT_SOURCE_DIR}/prefetch.cpp)
set_tests_properties(assembly_prefetch PROPERTIES PASS_REGULAR_EXPRESSION "\t(jmp|b)\tonly_prefetches")

# Clang's `flatten` goes only one call deep. With no inlining of its own choice, g++ shows each call that it missed.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  oriel_register_test(assembly_inlining ${assemble} -finline-limit=0 ${CMAKE_CURRENT_SOURCE_DIR}/inlining.cpp)
  set_tests_properties(assembly_inlining PROPERTIES FAIL_REGULAR_EXPRESSION "\t(call|bl)\t[^\n]*InStep")
endif()

# For clang-tidy, which reads only what a target builds.
add_library(oriel_assembly OBJECT EXCLUDE_FROM_ALL inlining.cpp prefetch.cpp)
target_link_libraries(oriel_assembly PRIVATE oriel::cpu oriel_warnings)

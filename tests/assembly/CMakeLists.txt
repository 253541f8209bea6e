# What the optimiser must leave in the code, though no result depends on it.

set(source ${CMAKE_CURRENT_SOURCE_DIR}/prefetch.cpp)
oriel_register_test(assembly_prefetch
  ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -S -o - -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/backends ${source})
set_tests_properties(assembly_prefetch PROPERTIES PASS_REGULAR_EXPRESSION "\t(jmp|b)\tonly_prefetches")

# For clang-tidy, which reads only what a target builds.
add_library(oriel_assembly OBJECT EXCLUDE_FROM_ALL ${source})
target_link_libraries(oriel_assembly PRIVATE oriel::cpu oriel_warnings)

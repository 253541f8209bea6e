# Builds and runs the program in matrix/ with the flags in OPTIONS. Oriel's headers must give no warning.

include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

file(COPY ${CMAKE_CURRENT_LIST_DIR}/matrix/ DESTINATION ${work})
separate_arguments(OPTIONS)
if(NOT XSIMD EQUAL 8)
  list(APPEND OPTIONS -isystem ${NEWEST}/include)
endif()
set(compile ${COMPILER} ${OPTIONS} -Wall -Wextra -Wconversion -Wshadow -Werror -DEXPECTED_XSIMD=${XSIMD}
  -I${ORIEL_SOURCE}/include -I${ORIEL_SOURCE}/backends -c)

run(${compile} main.cpp)
# The GPU back ends' host code only writes source and launches it.
run(${compile} -O0 gpus.cpp)
run(${COMPILER} ${OPTIONS} -pthread main.o gpus.o -lOpenCL -lEGL -lGLESv2 -o program)
run(./program)
file(REMOVE_RECURSE ${work})

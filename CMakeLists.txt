cmake_minimum_required(VERSION 3.25)
project(cubelet VERSION 0.0.1 LANGUAGES C CXX)

option(CUBELET_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUBELET_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CUBELET_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(CUBELET_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps")
include(cmake/Helpers.cmake)

add_subdirectory(src)
if(CUBELET_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(CUBELET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# The benchmarks. Each folder with a CMakeLists.txt builds one program on the harness in support/.
find_package(nlohmann_json 3 REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(cubelet_bench_support STATIC ${support})
cubelet_configure(cubelet_bench_support)
target_include_directories(cubelet_bench_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(cubelet_bench_support PUBLIC cubelet PRIVATE nlohmann_json::nlohmann_json)

# Builds every .cpp in the current folder into the program bin/<name>_bench, which the target `bench` runs.
function(cubelet_add_benchmark name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  cubelet_add_program(${name}_bench ${sources})
  target_link_libraries(${name}_bench PRIVATE cubelet_bench_support)
  set_property(GLOBAL APPEND PROPERTY CUBELET_BENCHMARKS ${name}_bench)
endfunction()

cubelet_add_subdirectories()

get_property(programs GLOBAL PROPERTY CUBELET_BENCHMARKS)
add_custom_target(bench
  COMMAND "${CMAKE_COMMAND}" "-DPROGRAMS=${programs}" "-DFOLDER=${PROJECT_BINARY_DIR}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/RunAll.cmake"
  DEPENDS ${programs}
  USES_TERMINAL VERBATIM)

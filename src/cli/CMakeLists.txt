# The `cubelet` command. A project that only builds the library needs none of its dependencies.
option(CUBELET_BUILD_COMMAND "Build the cubelet command" ${PROJECT_IS_TOP_LEVEL})
if(NOT CUBELET_BUILD_COMMAND)
  return()
endif()
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cubelet_add_program(cubelet_command ${sources})
set_target_properties(cubelet_command PROPERTIES OUTPUT_NAME cubelet)
target_link_libraries(cubelet_command PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS CUBELET_COMMAND_VERSION="${PROJECT_VERSION}")
# Optimising these two libraries would take longer than all their runs.
set_source_files_properties(main.cpp json.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)

# The build's id: a hash of the sources that turn a kernel's IR into code. Stored code is valid only under the same id.
set(patterns)
foreach(folder IN ITEMS include/cubelet/ir include/cubelet/lang src/ir src/lang src/passes src/codegen src/backends)
  list(APPEND patterns "${PROJECT_SOURCE_DIR}/${folder}/*.cpp" "${PROJECT_SOURCE_DIR}/${folder}/*.hpp")
endforeach()
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${patterns})
list(APPEND inputs "${CMAKE_CURRENT_SOURCE_DIR}/bytes.hpp")

# The list is a file, so that the id also changes when a source is removed.
file(CONFIGURE OUTPUT build_id_inputs.txt CONTENT "@inputs@" @ONLY)
add_custom_command(
  OUTPUT build_id.cpp
  COMMAND "${CMAKE_COMMAND}" -DVERSION=${PROJECT_VERSION} -P "${CMAKE_CURRENT_SOURCE_DIR}/BuildId.cmake"
  DEPENDS ${inputs} "${CMAKE_CURRENT_BINARY_DIR}/build_id_inputs.txt" BuildId.cmake
  VERBATIM)

add_library(cubelet_build_id OBJECT "${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp")
cubelet_configure(cubelet_build_id)
target_sources(cubelet PRIVATE $<TARGET_OBJECTS:cubelet_build_id>)

# The WebGPU back end. Without wgpu-native's headers it is one file that says so.
find_path(CUBELET_WEBGPU_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu)
find_library(CUBELET_WGPU_LIBRARY wgpu_native)
if(NOT CUBELET_WEBGPU_INCLUDE_DIR OR NOT EXISTS "${CUBELET_WEBGPU_INCLUDE_DIR}/webgpu.h")
  message(STATUS "Cubelet: no WebGPU back end, for want of wgpu.h and webgpu.h (wgpu-native, webgpu-headers)")
  target_sources(cubelet PRIVATE absent.cpp open_async.cpp)
  return()
endif()

cubelet_add_backend(webgpu)
set_source_files_properties(absent.cpp PROPERTIES HEADER_FILE_ONLY ON)
target_include_directories(cubelet_webgpu SYSTEM PRIVATE "${CUBELET_WEBGPU_INCLUDE_DIR}")

set(names "\"${CMAKE_SHARED_LIBRARY_PREFIX}wgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX}\"")
if(CUBELET_WGPU_LIBRARY)
  string(APPEND names ",\"${CUBELET_WGPU_LIBRARY}\"")
endif()
set_source_files_properties(api.cpp PROPERTIES COMPILE_DEFINITIONS "CUBELET_WGPU_NAMES=${names}")

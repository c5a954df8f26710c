# These tests play an application that shares its device, and so link to wgpu-native as it would.
if(NOT TARGET cubelet_webgpu OR NOT CUBELET_WGPU_LIBRARY)
  return()
endif()
cubelet_add_test_program(webgpu)
target_include_directories(webgpu_tests SYSTEM PRIVATE "${CUBELET_WEBGPU_INCLUDE_DIR}")
target_link_libraries(webgpu_tests PRIVATE "${CUBELET_WGPU_LIBRARY}")
add_test(NAME webgpu COMMAND webgpu_tests)

# Chromium as a second WGSL compiler. The device tests run once more on WebGPU with only what a browser has, and leave
# their shaders in a folder.
if(NOT TARGET cubelet_webgpu)
  return()
endif()
find_package(nlohmann_json 3 REQUIRED)
find_program(CUBELET_CHROMIUM NAMES chromium chromium-browser google-chrome)

set(device webgpu:no-f16,no-int64,no-push-constants,no-subgroup-barrier,no-fixed-planes)
set(shaders "${CMAKE_CURRENT_BINARY_DIR}/shaders")
set(environment "CUBELET_DUMP_DIR=${shaders}")
# The plain run has the system's driver. This one takes the newer lavapipe of a prefix such as .deps, if there is one.
find_file(CUBELET_LAVAPIPE lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json PATH_SUFFIXES share/vulkan/icd.d NO_CMAKE_SYSTEM_PATH)
if(CUBELET_LAVAPIPE)
  list(APPEND environment "VK_DRIVER_FILES=${CUBELET_LAVAPIPE}")
endif()
cubelet_add_device_variant(webgpu:standard ${device} ${environment})
add_test(NAME webgpu:standard.clean COMMAND "${CMAKE_COMMAND}" -E rm -rf "${shaders}")
set_tests_properties(webgpu:standard.clean PROPERTIES FIXTURES_CLEANUP webgpu:standard)

cubelet_add_test_program(browser)
target_sources(browser_tests PRIVATE ../samples.cpp)
target_link_libraries(browser_tests PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(browser_tests PRIVATE
  CUBELET_CHROMIUM="$<$<BOOL:${CUBELET_CHROMIUM}>:${CUBELET_CHROMIUM}>"
  CUBELET_BROWSER_PAGE="${CMAKE_CURRENT_SOURCE_DIR}/page.html"
  CUBELET_BROWSER_DEVICE="${device}"
  CUBELET_BROWSER_SHADERS="${shaders}")

add_test(NAME browser.samples COMMAND browser_tests --gtest_filter=*Samples*)
add_test(NAME browser.suite COMMAND browser_tests --gtest_filter=*Suite*)
set_tests_properties(browser.samples browser.suite PROPERTIES LABELS browser SKIP_REGULAR_EXPRESSION "  SKIPPED ")
set_tests_properties(browser.suite PROPERTIES FIXTURES_REQUIRED webgpu:standard)

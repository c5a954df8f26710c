if(NOT TARGET cubelet_vulkan)
  return()
endif()
include("${PROJECT_SOURCE_DIR}/cmake/Vulkan.cmake")
cubelet_add_test_program(vulkan)
cubelet_use_vulkan_headers(vulkan_tests)

cubelet_validation_environment(environment)
if(NOT environment)
  add_test(NAME vulkan COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: Vulkan's validation layer is not installed.")
  set_tests_properties(vulkan PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()
add_test(NAME vulkan COMMAND vulkan_tests --gtest_brief=1)
set_tests_properties(vulkan PROPERTIES ENVIRONMENT "${environment}"
  FAIL_REGULAR_EXPRESSION "validation error;run without it")

# The layer also runs spirv-val on each module. It sees a kernel's accesses only where buffers are descriptors.
cubelet_add_device_variant(vulkan:validate vulkan:validate ${environment})
cubelet_add_device_variant(vulkan:descriptors vulkan:validate,no-device-address,no-explicit-layout,no-subgroup-control
                           ${environment})
cubelet_add_device_variant(vulkan:bare
  vulkan:validate,no-narrow-integers,no-int64,no-float-atomics,no-explicit-layout,no-subgroups,no-push-constants
  ${environment})

if(TARGET vulkan_sharing)
  add_test(NAME example.vulkan_sharing COMMAND vulkan_sharing)
  set_tests_properties(example.vulkan_sharing PROPERTIES FAIL_REGULAR_EXPRESSION "Validation Error"
    ENVIRONMENT "${environment};VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation;VK_LAYER_VALIDATE_SYNC=1")
endif()

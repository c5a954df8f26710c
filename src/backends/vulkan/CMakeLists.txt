# The Vulkan back end and its SPIR-V generator. Without the Khronos headers both are left out.
find_path(CUBELET_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
find_path(CUBELET_SPIRV_INCLUDE_DIR spirv/unified1/spirv.hpp)
if(NOT CUBELET_VULKAN_INCLUDE_DIR OR NOT CUBELET_SPIRV_INCLUDE_DIR)
  message(STATUS "Cubelet: no Vulkan back end, for want of the Vulkan and SPIR-V headers (libvulkan-dev, spirv-headers)")
  return()
endif()

cubelet_add_backend(vulkan)
file(GLOB generator CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/codegen/spirv/*.cpp")
target_sources(cubelet_vulkan PRIVATE ${generator})
target_compile_definitions(cubelet_vulkan PRIVATE VK_NO_PROTOTYPES)
target_include_directories(cubelet_vulkan SYSTEM PRIVATE "${CUBELET_VULKAN_INCLUDE_DIR}" "${CUBELET_SPIRV_INCLUDE_DIR}")

# What the Vulkan tests, example and benchmark share.
include_guard()

find_program(CUBELET_GLSLANG glslangValidator)

# Lets `target` include the Khronos headers.
function(cubelet_use_vulkan_headers target)
  target_include_directories(${target} SYSTEM PRIVATE "${CUBELET_VULKAN_INCLUDE_DIR}" "${CUBELET_SPIRV_INCLUDE_DIR}")
endfunction()

# Compiles <name>.comp of the current folder into <name>.h, which defines the array `variable` for `target`.
function(cubelet_add_glsl target name variable)
  set(header "${CMAKE_CURRENT_BINARY_DIR}/${name}.h")
  add_custom_command(OUTPUT "${header}" DEPENDS ${name}.comp VERBATIM
    COMMAND "${CUBELET_GLSLANG}" --quiet --target-env vulkan1.2 --vn ${variable} -o "${header}"
            "${CMAKE_CURRENT_SOURCE_DIR}/${name}.comp")
  add_custom_target(${target}_${name} DEPENDS "${header}")
  add_dependencies(${target} ${target}_${name})
  add_dependencies(cubelet_generated ${target}_${name})
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# Sets `result` to the environment in which the validation layer is found, or to nothing if it is not installed. A layer
# from a prefix such as .deps comes with that prefix's lavapipe, which is newer than the system's, and needs its
# libstdc++.
function(cubelet_validation_environment result)
  set(${result} "" PARENT_SCOPE)
  find_file(CUBELET_VULKAN_LAYER VkLayer_khronos_validation.json PATH_SUFFIXES share/vulkan/explicit_layer.d)
  if(NOT CUBELET_VULKAN_LAYER)
    return()
  endif()
  # Without the first, the layer leaves the accesses of shaders out of its synchronisation checks.
  set(environment VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1)
  string(REGEX REPLACE "/share/vulkan/.*" "" prefix "${CUBELET_VULKAN_LAYER}")
  if(NOT prefix IN_LIST CMAKE_SYSTEM_PREFIX_PATH)
    list(APPEND environment "VK_LAYER_PATH=${prefix}/share/vulkan/explicit_layer.d" "LD_LIBRARY_PATH=${prefix}/lib")
    file(GLOB lavapipe "${prefix}/share/vulkan/icd.d/lvp_icd.*.json")
    if(lavapipe)
      list(APPEND environment "VK_DRIVER_FILES=${lavapipe}")
    endif()
  endif()
  set(${result} "${environment}" PARENT_SCOPE)
endfunction()

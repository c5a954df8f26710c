# What the Vulkan and WebGPU back ends share. It needs no driver's headers.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(cubelet PRIVATE ${sources})

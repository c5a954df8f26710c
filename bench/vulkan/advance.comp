// The peer's kernel, which does what main.cpp's does.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Numbers { uint at[]; };
layout(push_constant) uniform Arguments { Numbers numbers; uint count; uint step; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) numbers.at[i] += step;
}

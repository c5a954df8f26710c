// The application's own compute pass: it turns each height into a colour.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Heights { float heights[]; };
layout(binding = 1) writeonly buffer Pixels { uint pixels[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  pixels[i] = packUnorm4x8(vec4(heights[i], heights[i] * heights[i], 1.0 - heights[i], 1.0));
}

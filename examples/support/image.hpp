// Reads and writes image files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace example {

/// Red, green, blue and alpha.
inline constexpr int kChannels = 4;

struct Image {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> bytes;  ///< `kChannels` for each pixel, row by row from the top.
};

/// Reads a PNG or JPEG file. Throws an error that names the file and what is wrong with it.
Image read_image(const std::string& path);

/// Writes a PNG file, or throws.
void write_png(const std::string& path, const Image& image);

}  // namespace example

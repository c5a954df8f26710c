// Image files, through stb.
#include "image.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>

// stb reads its other formats without noticing that a file was cut short.
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_FAILURE_USERMSG
#define STBI_MAX_DIMENSIONS 16384
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_write.h>

namespace example {
namespace {

[[noreturn]] void fail(const std::string& action, const std::string& path, const char* cause) {
  throw std::runtime_error("cannot " + action + " '" + path + "': " + (cause != nullptr ? cause : "it is corrupt"));
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

Image read_image(const std::string& path) {
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) fail("read", path, std::strerror(errno));
  Image image;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_file(file.get(), &image.width, &image.height, nullptr, kChannels), stbi_image_free);
  if (std::ferror(file.get()) != 0) fail("read", path, std::strerror(errno));
  if (!pixels) fail("read a PNG or JPEG image from", path, stbi_failure_reason());
  image.bytes.assign(pixels.get(), pixels.get() + std::size_t{kChannels} * image.width * image.height);
  return image;
}

void write_png(const std::string& path, const Image& image) {
  std::ofstream file(path, std::ios::binary);
  if (!file) fail("write", path, std::strerror(errno));
  // stb's own file writer does not notice a full disk.
  const auto append = [](void* stream, void* bytes, int count) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), count);
  };
  const int encoded =
      stbi_write_png_to_func(append, &file, image.width, image.height, kChannels, image.bytes.data(), 0);
  file.close();
  if (encoded == 0 || !file) fail("write", path, std::strerror(errno));
}

}  // namespace example

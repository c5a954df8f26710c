// A fixture in which nothing is configured: an empty home, an empty working folder, and no variables.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/runtime/settings.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "runtime/settings/keys.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {

class NewUser : public testing::Test {
 protected:
  void SetUp() override {
    root = fs::canonical(scratch_.path());
    home = root + "/home";
    work = root + "/project/work";
    std::filesystem::create_directories(home);
    std::filesystem::create_directories(work);
    std::filesystem::current_path(work);
    for (const runtime::settings::Key& key : runtime::settings::keys()) set(key.variable, nullptr);
    for (const char* name : {"CUBELET_CONFIG", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"}) set(name, nullptr);
    set("HOME", home.c_str());
  }

  void TearDown() override {
    configure({});
    for (const auto& [name, value] : saved_) value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    std::filesystem::current_path(first_folder_);
  }

  /// Null unsets it.
  void set(const char* name, const char* value) {
    const char* old = std::getenv(name);
    saved_.try_emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    value != nullptr ? setenv(name, value, 1) : unsetenv(name);
  }

  static void write(const std::string& path, std::string_view contents) {
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
    std::ofstream(path, std::ios::binary) << contents;
    std::filesystem::permissions(path, std::filesystem::perms{0644});
  }

  std::string root;
  std::string home;
  std::string work;

 private:
  Scratch scratch_;
  std::filesystem::path first_folder_ = std::filesystem::current_path();
  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace cubelet::test

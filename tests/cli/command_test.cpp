// The `cubelet` command, which lies beside this program, as a shell runs it.
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "runtime/fixtures.hpp"
#include "runtime/settings/new_user.hpp"

namespace cubelet::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

class Command : public NewUser {
 protected:
  /// Gives the exit code, and leaves what it printed in `out` and `errors`.
  int run(const std::string& arguments) {
    set("COMMAND", (fs::read_symlink("/proc/self/exe").parent_path() / "cubelet").c_str());
    const int status = std::system(("\"$COMMAND\" >out.txt 2>errors.txt " + arguments).c_str());
    out.clear();
    errors.clear();
    std::getline(std::ifstream("out.txt"), out, '\0');
    std::getline(std::ifstream("errors.txt"), errors, '\0');
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  Json json(const std::string& arguments) {
    EXPECT_EQ(run(arguments + " --json"), 0) << errors;
    return Json::parse(out);
  }

  static testing::AssertionResult has(const std::string& text, std::initializer_list<std::string> parts) {
    for (const std::string& part : parts) {
      if (text.find(part) == std::string::npos) return testing::AssertionFailure() << "no " << part << " in " << text;
    }
    return testing::AssertionSuccess();
  }

  std::string out;
  std::string errors;
};

TEST_F(Command, HasAVersionAndHelp) {
  EXPECT_EQ(run("--version"), 0);
  EXPECT_EQ(out, "cubelet " EXPECTED_VERSION "\n");
  EXPECT_EQ(run("--help"), 0);
  EXPECT_TRUE(has(out, {"devices", "settings", "cache", "bench"}));
  EXPECT_EQ(run("cache export --help"), 0);
  EXPECT_TRUE(has(out, {"bundle", "--dir"}));
}

TEST_F(Command, MisuseIsNamedAndExitsWithTwo) {
  const std::map<std::string, std::string> mistakes{
      {"", "devices"},          {"devcies", "devcies"},     {"devices --jsno", "--jsno"},     {"cache", "clear"},
      {"cache empty", "empty"}, {"cache export", "bundle"}, {"cache clear --dir ''", "--dir"}};
  for (const auto& [arguments, part] : mistakes) {
    EXPECT_EQ(run(arguments), 2) << arguments;
    EXPECT_TRUE(has(errors, {part}));
    EXPECT_EQ(out, "");
  }
}

TEST_F(Command, OutputThatCannotBeWrittenIsAFailure) {
  EXPECT_EQ(run("settings >/dev/full"), 1);
  EXPECT_TRUE(has(errors, {"output"}));
}

TEST_F(Command, EachListedDeviceOpensByItsNameAndEachBackEndIsAccountedFor) {
  const Json report = json("devices");
  std::string names;
  for (const Json& listed : report.at("devices")) {
    const std::string name = listed.at("device");
    const DeviceProperties properties = Device::open(name).properties();
    EXPECT_EQ(listed.at("name").get<std::string>(), properties.name);
    EXPECT_EQ(listed.at("max_shared_bytes").get<std::uint64_t>(), properties.max_shared_bytes);
    EXPECT_EQ(listed.at("max_cubes").at(1).get<std::uint64_t>(), properties.max_cubes[1]);
    names += name;
  }
  for (const Json& missing : report.at("unavailable")) {
    const std::string name = missing.at("device");
    EXPECT_THROW(Device::open(name), Error) << name;
    names += name;
  }
  EXPECT_TRUE(has(names, {"cuda", "vulkan", "webgpu", "cpu", "check"}));
}

TEST_F(Command, SaysWhyABackEndIsMissing) {
  set("CUBELET_LLVM_LIBRARY", (work + "/libLLVM.so").c_str());
  EXPECT_EQ(run("devices"), 0);
  EXPECT_TRUE(has(out, {"check: ", "cpu is unavailable: ", "LLVM"}));
  EXPECT_EQ(run("bench cpu"), 3);
  EXPECT_TRUE(has(errors, {"'cpu'", "LLVM"}));
  EXPECT_EQ(run("bench --device tpu"), 1);
  EXPECT_TRUE(has(errors, {"'tpu'", "check ("}));
}

TEST_F(Command, SettingsComeWithTheirOrigins) {
  write("cubelet.toml", "\ncache_limit = 512M");
  set("CUBELET_TRACE", "not\xFFtext");
  const Json settings = json("settings").at("settings");
  EXPECT_EQ(settings.at("cache_limit").dump(), R"({"origin":")" + work + R"(/cubelet.toml:2","value":"512 MiB"})");
  EXPECT_EQ(settings.at("trace").at("origin").get<std::string>(), "CUBELET_TRACE");
  EXPECT_EQ(run("settings"), 0);
  EXPECT_TRUE(has(out, {"512 MiB", "cubelet.toml:2", "default"}));
  write("cubelet.toml", "cache_limt = 512M");
  EXPECT_EQ(run("settings"), 1);
  EXPECT_TRUE(has(errors, {"cubelet.toml:1", "'cache_limit'"}));
}

TEST_F(Command, BenchGivesEachFigure) {
  const Json figures = json("bench check");
  EXPECT_EQ(figures.at("backend").get<std::string>(), "check");
  for (const char* name : {"memory_bytes_per_second", "upload_bytes_per_second", "download_bytes_per_second",
                           "f32_flops", "f64_flops", "launch_seconds", "launch_and_sync_seconds"}) {
    EXPECT_GT(figures.at(name).get<double>(), 0) << name;
  }
}

TEST_F(Command, ACacheIsExportedClearedAndImported) {
  const auto entries = [&](const std::string& options = {}) {
    return json("cache info " + options).at("code_entries").get<int>();
  };
  const auto compilations = [] {
    const Device cpu = Device::open("cpu");
    EXPECT_TRUE(works(cpu));
    return cpu.stats().compilations;
  };
  EXPECT_EQ(entries(), 0);
  try {
    EXPECT_EQ(compilations(), 1U);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unavailable) throw;
    GTEST_SKIP() << error.what();
  }
  EXPECT_EQ(run("cache info"), 0);
  EXPECT_TRUE(has(out, {home + "/.cache/cubelet", "1 of code", "1 GiB"}));
  EXPECT_EQ(run("cache export 'my kernels'"), 0) << errors;
  EXPECT_EQ(run("cache clear"), 0) << errors;
  EXPECT_TRUE(has(out, {"Removed 1 entry"}));
  EXPECT_EQ(entries(), 0);

  EXPECT_EQ(run("cache import 'my kernels' --dir other"), 0) << errors;
  EXPECT_EQ(entries(), 0);
  EXPECT_EQ(entries("--dir other"), 1);
  set("CUBELET_CACHE_DIR", "other");
  EXPECT_EQ(compilations(), 0U);
}

TEST_F(Command, ACacheCommandNamesWhatIsWrong) {
  write("notes.txt", "not a bundle");
  for (const std::string file : {"notes.txt", "absent"}) {
    EXPECT_EQ(run("cache import " + file), 1);
    EXPECT_TRUE(has(errors, {file}));
  }
  set("HOME", nullptr);
  EXPECT_EQ(run("cache info"), 1);
  EXPECT_TRUE(has(errors, {"HOME", "--dir"}));
}

}  // namespace
}  // namespace cubelet::test

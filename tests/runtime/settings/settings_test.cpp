// Settings from code, the environment and cubelet.toml.
#include <unistd.h>

#include <cubelet/runtime/device.hpp>

#include <random>

#include "new_user.hpp"
#include "runtime/config.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using runtime::Config;
using runtime::current_config;
using Paths = std::vector<std::string>;

class Setting : public NewUser {
 protected:
  static Config from_file(std::string_view text) {
    write("cubelet.toml", text);
    return current_config();
  }
  Config from_variable(const char* name, const char* value) {
    set(name, value);
    return current_config();
  }
  static testing::AssertionResult refuses(std::string_view text, std::initializer_list<std::string> parts) {
    return throws(ErrorKind::InvalidArgument, parts, [&] { from_file(text); });
  }
};

TEST_F(Setting, Defaults) {
  const Config config = current_config();
  EXPECT_EQ(config.cache_dir, home + "/.cache/cubelet");
  EXPECT_EQ(config.cache_limit, 1073741824U);
  EXPECT_EQ(config.memory_limit, 0U);
  EXPECT_EQ(config.autotune, Autotune::Quick);
  EXPECT_GE(config.compile_threads, 1);
  EXPECT_FALSE(config.device || config.trace || config.dump_dir || config.debug_info || !config.bundles.empty());
}

TEST_F(Setting, TheDefaultCacheFollowsXdgAndNeedsAHome) {
  EXPECT_EQ(from_variable("XDG_CACHE_HOME", "/var/caches/").cache_dir, "/var/caches/cubelet");
  EXPECT_EQ(from_variable("XDG_CACHE_HOME", "relative").cache_dir, home + "/.cache/cubelet");
  EXPECT_EQ(from_variable("HOME", nullptr).cache_dir, std::nullopt);
  EXPECT_TRUE(refuses("cache_dir = '~/kernels'", {"cubelet.toml:1", "HOME"}));
}

TEST_F(Setting, EachComesFromTheFileFromItsVariableAndFromCode) {
  const auto expect_all = [&](const Config& config) {
    EXPECT_EQ(config.device, "check");
    EXPECT_EQ(config.cache_dir, home + "/kernels");
    EXPECT_EQ(config.cache_limit, 5000U);
    EXPECT_EQ(config.bundles, (Paths{work + "/a", "/b"}));
    EXPECT_EQ(config.compile_threads, 37);
    EXPECT_EQ(config.memory_limit, 2048U);
    EXPECT_EQ(config.autotune, Autotune::Full);
    EXPECT_EQ(config.trace, work + "/Trace.json");
    EXPECT_TRUE(config.debug_info);
    EXPECT_EQ(config.dump_dir, home);
  };
  expect_all(from_file(R"(device = "check"
    cache_dir = "~/kernels"
    cache_limit = 5_000
    bundles = [
      "a",  # A comment.
      "/b",
    ]
    compile_threads = 37
    memory_limit = "2KiB"
    autotune = "full"
    trace = "./Trace.json"
    debug_info = true
    dump_dir = "~")"));
  fs::remove("cubelet.toml");

  configure({.device = "check",
             .cache_dir = "~/kernels",
             .cache_limit = 5000,
             .bundles = Paths{"a", "/b"},
             .compile_threads = 37,
             .memory_limit = 2048,
             .autotune = Autotune::Full,
             .trace = "Trace.json",
             .debug_info = true,
             .dump_dir = "~"});
  expect_all(current_config());
  configure({});

  set("CUBELET_DEVICE", "check");
  set("CUBELET_CACHE_DIR", "\"~/kernels\"");
  set("CUBELET_CACHE_LIMIT", "5 kB");
  set("CUBELET_BUNDLES", ":a::/b:");
  set("CUBELET_COMPILE_THREADS", " 37\r");
  set("CUBELET_MEMORY_LIMIT", "2k");
  set("CUBELET_AUTOTUNE", "FULL");
  set("CUBELET_TRACE", "Trace.json");
  set("CUBELET_DEBUG_INFO", "1");
  expect_all(from_variable("CUBELET_DUMP_DIR", "~/"));
}

TEST_F(Setting, CodeWinsOverTheEnvironmentAndThatOverTheFile) {
  EXPECT_EQ(from_file("compile_threads = 11\nmemory_limit = 99").compile_threads, 11);
  EXPECT_EQ(from_variable("CUBELET_COMPILE_THREADS", " ").compile_threads, 11);
  EXPECT_EQ(from_variable("CUBELET_COMPILE_THREADS", "12").compile_threads, 12);
  configure({.compile_threads = 13});
  EXPECT_EQ(current_config().compile_threads, 13);
  EXPECT_EQ(current_config().memory_limit, 99U);
  configure({});
  EXPECT_EQ(current_config().compile_threads, 12);
}

TEST_F(Setting, AStrongerSourceTurnsAnOutputOff) {
  write("cubelet.toml", "trace = 'a.json'\ndump_dir = 'dumps'\nbundles = 'one'");
  configure({.dump_dir = ""});
  set("CUBELET_BUNDLES", "off");
  const Config config = from_variable("CUBELET_TRACE", "0");
  EXPECT_FALSE(config.trace || config.dump_dir || !config.bundles.empty());
}

TEST_F(Setting, SwitchesAreReadHoweverTheyAreWritten) {
  for (const bool on : {true, false}) {
    for (const std::string& word : on ? Paths{"1", "on", "On", "true", "True", "TRUE", "yes"}
                                      : Paths{"0", "off", "OFF", "false", "False", "no", "No"}) {
      for (const std::string& value :
           {word, '"' + word + '"', '\'' + word + '\'', word + "  # why\r\n", word + "\n\n"}) {
        EXPECT_EQ(from_file("\nCache = " + value).cache_dir.has_value(), on) << value;
      }
      EXPECT_EQ(from_variable("CUBELET_DEBUG_INFO", word.c_str()).debug_info, on) << word;
    }
  }
}

TEST_F(Setting, SizesHaveUnits) {
  const std::map<std::string, std::uint64_t> sizes{{"512MB", 512'000'000},
                                                   {"2 GiB", 2'147'483'648},
                                                   {"1.5gb", 1'500'000'000},
                                                   {"4G", 4'294'967'296},
                                                   {"1e9", 1'000'000'000},
                                                   {"1_000", 1000},
                                                   {"7 B", 7},
                                                   {"none", 0},
                                                   {"1TiB", 1ULL << 40U},
                                                   {"18446744073709551615", ~0ULL}};
  for (const auto& [text, bytes] : sizes) {
    EXPECT_EQ(from_file("memory_limit = " + text + "\n").memory_limit, bytes) << text;
    EXPECT_EQ(from_file("memory_limit = \"" + text + "\"").memory_limit, bytes) << text;
  }
  for (const std::string text : {"-1", "1,5 GB", "1.5", "GB", "50%", "5 parsecs", "99999999999 TB", "1e30", "nan"}) {
    EXPECT_TRUE(refuses("memory_limit = '" + text + "'", {"cubelet.toml:1", "memory_limit", text, "512MB"}));
  }
}

TEST_F(Setting, ValuesMayGoWithoutQuotes) {
  const Config config = from_file("DEVICE = cuda:1\r\ncache-dir = my kernels/new # here\r\ntrace =\r\nautotune=Off");
  EXPECT_EQ(config.device, "cuda:1");
  EXPECT_EQ(config.cache_dir, work + "/my kernels/new");
  EXPECT_EQ(config.trace, std::nullopt);
  EXPECT_EQ(config.autotune, Autotune::Off);
}

TEST_F(Setting, TheFileIsReadAsWindowsSavesIt) {
  const std::string expected = work + "/caf\xC3\xA9";
  EXPECT_EQ(from_file("\xEF\xBB\xBF"
                      "cache = On\r\ncache_dir = \"caf\xC3\xA9\"\r\n")
                .cache_dir,
            expected);
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char latin : "cache = On\r\ncache_dir = \"caf\xE9\"\r\n"s) {
    little += {latin, '\0'};
    big += {'\0', latin};
  }
  EXPECT_EQ(from_file(little).cache_dir, expected);
  EXPECT_EQ(from_file(big).cache_dir, expected);
  EXPECT_TRUE(refuses(little.substr(2), {"cubelet.toml", "UTF-8"}));
  EXPECT_TRUE(refuses(little + "x", {"cubelet.toml", "UTF-8"}));
}

TEST_F(Setting, AMistakeInTheFileIsNamedWithItsLine) {
  EXPECT_TRUE(refuses("# Mine\r\n\r\ncahce_dir = 'x'", {work + "/cubelet.toml:3", "'cahce_dir'", "mean 'cache_dir'"}));
  EXPECT_TRUE(refuses("CUBELET_TRACE = 'x'", {"mean 'trace'"}));
  EXPECT_TRUE(refuses("zzz = 1\naaa = 1", {":1", "'zzz'", "device, cache, cache_dir"}));
  EXPECT_TRUE(refuses("cache = on\nautotune = {fast}", {"cubelet.toml:2"}));
  EXPECT_TRUE(refuses("cache = on\nautotune = fast", {":2", "'fast'", "off, quick, full or check"}));
  EXPECT_TRUE(refuses("compile_threads = 0", {":1", "'0'", "1 to 1024"}));
  EXPECT_TRUE(refuses("cache_limit = 0", {":1", "above 0"}));
  EXPECT_TRUE(refuses("cache_dir = true", {":1", "a path"}));
  EXPECT_TRUE(refuses("cache = [true]", {":1", "list"}));
  EXPECT_TRUE(refuses("cache = 1\nCACHE = 0", {":2", "line 1"}));
  EXPECT_TRUE(refuses("cache = 1\ncache = 0", {":2", "cache"}));
  EXPECT_TRUE(refuses("\n[cache]\ndir = 'x'", {":2", "table"}));
  EXPECT_TRUE(refuses("\n\ndevice = \"cpu\n", {":3"}));
  EXPECT_TRUE(refuses("trace = \xE2\x80\x9Ctrace.json\xE2\x80\x9D", {":1"}));
  EXPECT_TRUE(refuses(std::string(100'000, '#'), {"cubelet.toml", "more than"}));
}

TEST_F(Setting, AMangledFileIsReadOrRefused) {
  const std::string sound =
      "cache = On\nbundles = ['a', \"b\"]\nmemory_limit = 1.5e9 # c\n[x.y]\nz = {a = 1979-05-27}\n";
  std::mt19937 random(1);
  for (int turn = 0; turn < 300; ++turn) {
    std::string text = sound.substr(0, random() % sound.size() + 1);
    for (int change = 0; change < 3; ++change) text[random() % text.size()] = sound[random() % sound.size()];
    try {
      from_file(text);
    } catch (const Error& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with(work + "/cubelet.toml:")) << error.what();
    }
  }
}

TEST_F(Setting, AWrongVariableIsNamedEvenIfCodeWins) {
  configure({.cache = false});
  set("CUBELET_CACHE", "maybe");
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CUBELET_CACHE:", "'maybe'", "on or off"}, current_config));
}

TEST_F(Setting, ConfigureRefusesAWrongOneAndKeepsThoseBefore) {
  configure({.compile_threads = 5});
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"configure", "'-2'"}, [] { configure({.compile_threads = -2}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"device", "'gpu'"}, [] { configure({.device = "gpu"}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"autotune"}, [] { configure({.autotune = Autotune{9}}); }));
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"trace"}, [] { configure({.trace = "a\0b"s}); }));
  EXPECT_EQ(current_config().compile_threads, 5);
}

TEST_F(Setting, TheNearestFileIsReadAndItsPathsStartBesideIt) {
  write(home + "/.config/cubelet/cubelet.toml", "trace = 't'\ncompile_threads = 999");
  EXPECT_EQ(current_config().trace, home + "/.config/cubelet/t");
  write("../cubelet.toml", "trace = 't'");
  EXPECT_EQ(current_config().trace, root + "/project/t");
  EXPECT_NE(current_config().compile_threads, 999);
  EXPECT_EQ(from_file("trace = 't'").trace, work + "/t");

  write("other/mine.toml", "trace = 't'");
  EXPECT_EQ(from_variable("CUBELET_CONFIG", "other/mine.toml").trace, work + "/other/t");
  EXPECT_EQ(from_variable("CUBELET_CONFIG", "off").trace, std::nullopt);
  for (const char* unreadable : {"absent.toml", "other"}) {
    set("CUBELET_CONFIG", unreadable);
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CUBELET_CONFIG", unreadable}, current_config));
  }
}

TEST_F(Setting, AFileThatAnyoneMayWriteIsReadOnlyIfItIsNamed) {
  write("../cubelet.toml", "bundles = 'code'");
  fs::permissions("../cubelet.toml", fs::perms{0666});
  fs::create_symlink("../cubelet.toml", "cubelet.toml");
  EXPECT_EQ(current_config().bundles, Paths{});
  EXPECT_EQ(from_variable("CUBELET_CONFIG", "cubelet.toml").bundles, Paths{work + "/code"});
}

TEST_F(Setting, AnotherUsersFileOrLinkIsPassedOver) {
  constexpr uid_t kOther = 12345;
  write("../cubelet.toml", "bundles = 'code'");
  if (chown("../cubelet.toml", kOther, kOther) != 0) GTEST_SKIP() << "only root can give a file away";
  write("mine.toml", "bundles = 'code'");
  fs::create_symlink("mine.toml", "cubelet.toml");
  EXPECT_EQ(current_config().bundles, Paths{work + "/code"});
  ASSERT_EQ(lchown("cubelet.toml", kOther, kOther), 0);
  EXPECT_EQ(current_config().bundles, Paths{});
}

TEST_F(Setting, NsightTurnsDebugInfoOnUnlessItIsSet) {
  for (const char* variable : {"NSYS_PROFILING_SESSION_ID", "NV_COMPUTE_PROFILER_PERFWORKS_DIR"}) {
    EXPECT_TRUE(from_variable(variable, "1001").debug_info);
    EXPECT_FALSE(from_variable("CUBELET_DEBUG_INFO", "off").debug_info);
    set("CUBELET_DEBUG_INFO", nullptr);
    set(variable, nullptr);
  }
}

TEST_F(Setting, TheBestDeviceFollowsTheFileAndCode) {
  write("cubelet.toml", "device = check:plane=8");
  const Device first = Device::best();
  EXPECT_EQ(first.properties().max_plane_dim, 8);
  EXPECT_EQ(Device::best(), first);
  configure({.device = "check:plane=16"});
  EXPECT_EQ(Device::best().properties().max_plane_dim, 16);
}

TEST_F(Setting, AWrongOneIsNotTakenForAMissingDevice) {
  write("cubelet.toml", "\ndevice = 'tpu'");
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"cubelet.toml:2", "'tpu'"}, Device::best));
  write("cubelet.toml", "memory_limit = lots");
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"cubelet.toml:1", "'lots'"}, Device::best));
}

TEST_F(Setting, ADeviceKeepsThoseOfItsOpening) {
  configure({.memory_limit = 4 << 20});
  const Device small = Device::open("check");
  configure({});
  EXPECT_TRUE(throws(ErrorKind::OutOfMemory, {}, [&] { std::ignore = small.empty<int>(2 << 20); }));
  EXPECT_EQ(Device::open("check").empty<int>(2 << 20).size_bytes(), 8U << 20U);
}

}  // namespace
}  // namespace cubelet::test

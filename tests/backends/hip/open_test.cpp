// Opening hip, with a card and without.
#include <cubelet/cubelet.hpp>
#include <cubelet/interop/hip.hpp>

#include <filesystem>

#include "backends/hip/offline/offline_hip.hpp"
#include "backends/hip/rocm.hpp"
#include "os/library_search.hpp"
#include "os/os.hpp"
#include "runtime/fixtures.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

TEST(HipOpen, TakesOnlyACardsNumber) {
  for (const char* name : {"hip:first", "hip:-1", "hip:0:1", "hip:gfx942"}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {name, "as in hip:0"}, [&] { Device::open(name); }));
  }
}

TEST(HipOpen, WithTheRuntimeAndNoCardItSaysSoAndTheBestDeviceIsAnother) {
  offer_rocm_of_setup();
  try {
    os::Library::open("the HIP runtime", hip::library_names("libamdhip64"), "");
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  if (std::filesystem::exists("/dev/kfd")) GTEST_SKIP() << "there is a card";
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"HIP could not start", "hipErrorNoDevice", "AMD card", "cpu ("},
                     [] { Device::open(" HIP "); }));
  const ScopedVariable unset("CUBELET_DEVICE", "");
  const Device best = Device::best();
  EXPECT_NE(best.properties().backend, "hip");
  EXPECT_TRUE(works(best));
}

TEST(HipOpen, OtherVersionsAreRefusedByName) {
  EXPECT_EQ(hip::require_supported(60'342'134), 6);
  EXPECT_EQ(hip::require_supported(71'400'000), 7);
  for (const auto& each :
       {std::pair(50'731'921, "version 5.7"), {60'241'134, "version 6.2"}, {80'000'000, "version 8.0"}}) {
    EXPECT_TRUE(throws(ErrorKind::Unavailable, {each.second, "ROCm 6.3"}, [&] { hip::require_supported(each.first); }));
  }
}

TEST(HipOpen, ALibraryOfAnotherVersionIsNamedAndNotLoaded) {
  const Scratch root;
  std::filesystem::create_directory(root / "lib");
  write_file(root / "lib/libpart.so.5", "");
  const ScopedVariable path("ROCM_PATH", " \"" + (root / "") + "\" ");
  EXPECT_NE(hip::advice_on("libpart").find("/lib/libpart.so.5. Cubelet needs ROCm 6.3"), std::string::npos);
  EXPECT_FALSE(os::locate_library(hip::library_names("libpart")));
}

TEST(HipOpen, InteropRefusesAnotherKindOfDevice) {
  EXPECT_TRUE(
      throws(ErrorKind::InvalidArgument, {"hip::card_of", "check"}, [] { hip::card_of(Device::open("check")); }));
}

}  // namespace
}  // namespace cubelet::test

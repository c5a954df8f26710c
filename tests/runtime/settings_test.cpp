// Devices' names, and the environment variables.
#include <filesystem>
#include <fstream>
#include <set>

#include "fixtures.hpp"
#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

TEST(DeviceNames, ForgiveCaseAndSpaces) {
  EXPECT_EQ(Device::open("  CPU ").properties().backend, "cpu");
  EXPECT_EQ(Device::open("Check : Plane = 8,\r\n").properties().max_plane_dim, 8);
}

TEST(DeviceNames, AnUnknownOneListsWhatThereIs) {
  for (const std::string name : {"metal", "", "{}"}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"'" + name + "'", "cuda (", "cpu (", "check ("},
                       [&] { Device::open(name); }));
  }
}

TEST(DeviceNames, IdsAreNeverReused) {
  std::set<std::uint64_t> ids;
  for (int turn = 0; turn < 5; ++turn) ids.insert(Device::open("check").id());
  EXPECT_EQ(ids.size(), 5U);
}

TEST(BestDevice, FollowsTheVariableAsPeopleWriteIt) {
  for (const char* value : {"check", " CHECK\r", "\"check\""}) {
    const ScopedVariable variable("CUBELET_DEVICE", value);
    const Device best = Device::best();
    EXPECT_EQ(best.properties().backend, "check");
    EXPECT_EQ(Device::best(), best);
  }
}

TEST(BestDevice, NamesTheVariableWhenItIsWrong) {
  const ScopedVariable variable("CUBELET_DEVICE", "gpu0");
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CUBELET_DEVICE", "'gpu0'"}, [] { Device::best(); }));
}

TEST(BestDevice, IsNeverAnImitationUnasked) {
  const ScopedVariable variable("CUBELET_DEVICE", " ");
  const Device best = Device::best();
  EXPECT_NE(best.properties().kind, DeviceKind::Software);
  EXPECT_NE(best.properties().backend, "check");
}

class Dumps : public testing::Test {
 protected:
  void SetUp() override {
    device();  // Before the variable is set, or it would dump for all later tests.
  }

  static int launch(const std::string& name) {
    const Device fresh = open_another_device();
    const Buffer<int> y = fresh.empty<int>(1);
    fresh.launch(Kernel{name, [](Out<int> out) { out[0] = 12345; }}, Grid::cover(1), y);
    return y.download()[0];
  }

  Scratch scratch;
  fs::path root = scratch.path();
};

TEST_F(Dumps, HaveTheIrAndTheSourceInsideTheFolder) {
  const fs::path folder = root / "not yet" / "there";
  const ScopedVariable variable("CUBELET_DUMP_DIR", folder.string());
  EXPECT_EQ(launch("../../up\n"), 12345);

  std::set<std::string> extensions;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    EXPECT_EQ(entry.path().parent_path(), folder);
    EXPECT_TRUE(entry.path().filename().string().starts_with("cubelet_up_.")) << entry.path();
    extensions.insert(entry.path().extension());
    std::string text;
    std::getline(std::ifstream(entry.path()), text, '\0');
    EXPECT_TRUE(entry.path().extension() != ".ir" || text.find("12345") != std::string::npos) << entry.path();
  }
  EXPECT_TRUE(extensions.contains(".ir"));
  EXPECT_TRUE(extensions.size() > 1 || device().properties().backend == "check") << "no generated source";
}

TEST_F(Dumps, AFolderThatCannotExistIsNamed) {
  std::ofstream(root / "file").put('x');
  const ScopedVariable variable("CUBELET_DUMP_DIR", (root / "file" / "below").string());
  EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {"CUBELET_DUMP_DIR", "file/below"}, [] { launch("any"); }));
}

}  // namespace
}  // namespace cubelet::test

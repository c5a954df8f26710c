// Opening cuda, with a card and without.
#include <cubelet/cubelet.hpp>

#include <cstdlib>

#include "backends/cuda/compiler.hpp"
#include "support/errors.hpp"

namespace cubelet::test {
namespace {

TEST(CudaOpen, TakesOnlyACardsNumber) {
  for (const char* name : {"cuda:first", "cuda:-1", "cuda:0:1", "cuda:1.5", "cuda:99999999999999"}) {
    EXPECT_TRUE(throws(ErrorKind::InvalidArgument, {name, "the number of a card"}, [&] { Device::open(name); }));
  }
}

TEST(CudaOpen, AMissingCardOrDriverIsNamedBesideWhatThereIs) {
  EXPECT_TRUE(throws(ErrorKind::Unavailable, {"'cuda:99'", "CUDA", "The devices are: ", "cpu ("},
                     [] { Device::open("cuda:99"); }));
}

TEST(CudaOpen, AMissingCompilerIsNamedWithWhatWasTried) {
  // NVRTC is opened once for a process, so this needs a new one.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto attempt = [] {
    setenv("CUBELET_NVRTC_LIBRARY", "/no/such/libnvrtc.so", 1);
    const bool named =
        throws(ErrorKind::Unavailable, {"NVRTC", "/no/such/libnvrtc.so", "toolkit"}, [] { cuda::open_nvrtc(); });
    std::_Exit(named ? 0 : 1);
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cubelet::test

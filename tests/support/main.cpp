// The start of every test program.
#include <gtest/gtest.h>

#include <cstdlib>

int main(int count, char** words) {
  // Tests count compilations, and must not fill the user's cache. Those of the cache itself bring their own folder.
  setenv("CUBELET_CACHE", "off", 1);
  setenv("CUBELET_CONFIG", "off", 1);
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}

// on_device PROGRAM [ARGUMENT...] runs a program that knows nothing of CTest, or skips it if its device is absent.
#include <unistd.h>

#include <cstdio>

#include "support/devices.hpp"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  cubelet::test::device();
  execv(argv[1], argv + 1);
  std::perror(argv[1]);
  return 1;
}

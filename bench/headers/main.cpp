// What the headers cost a user: the C++ compiler's time on examples/tour.cpp.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "support/harness.hpp"

namespace {

using namespace cubelet;

constexpr double kTargetSeconds = 4;

bool compile_tour(const char* optimisation) {
  const std::string include = CUBELET_SOURCE_DIR "/include";
  const std::string source = CUBELET_SOURCE_DIR "/examples/tour.cpp";
  const std::array<const char*, 10> command{CUBELET_COMPILER, "-std=c++20", optimisation, "-I",   include.c_str(), "-c",
                                            source.c_str(),   "-o",         "/dev/null",  nullptr};
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, command[0], nullptr, nullptr, const_cast<char* const*>(command.data()), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

void measure(bench::Report& report) {
  // Where the compiler is a link to ccache, a hit would be timed.
  setenv("CCACHE_DISABLE", "1", 1);
  report.note("Compiler: " CUBELET_COMPILER);
  for (const char* optimisation : {"-O0", "-O2"}) {
    const std::string work = std::string("compile tour.cpp at ") + optimisation;
    if (!report.wants(work)) continue;
    const bench::Checked checked = bench::check(compile_tour(optimisation), work);
    const double seconds = bench::time_alone([&] { bench::check(compile_tour(optimisation), work); }, {.rounds = 3});
    report.add(checked, bench::duration(work, seconds, "s", bench::at_most(kTargetSeconds)));
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::run("headers", argc, argv, measure); }

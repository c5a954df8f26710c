// The cpu device's speed. CUBELET_DEVICE may name a variant of it, such as "cpu:avx2".
#include "benchmarks.hpp"
#include "os/os.hpp"

int main(int argc, char** argv) {
  using namespace cubelet;
  return bench::run("cpu", argc, argv, [](bench::Report& report) {
    const std::string named = os::environment("CUBELET_DEVICE").value_or("");
    const Device device = report.open(named.starts_with("cpu") ? named : "cpu");
    bench::measure_latency(report, device);
    bench::measure_streaming(report, device);
#ifdef CUBELET_HAS_OPENCL
    bench::measure_against_opencl(report, device);
#else
    report.note("The comparison with PoCL needs OpenCL's headers: install ocl-icd-opencl-dev and pocl-opencl-icd.");
#endif
  });
}

// What the generated code looks like, for the host and for machines that it is not.
#include <sys/mman.h>
#include <unistd.h>

#include <cubelet/lang/async.hpp>

#include <numbers>

#include "backends/cpu/compiler.hpp"
#include "codegen/llvm/generate.hpp"
#include "support.hpp"

namespace cubelet::cpu {
namespace {

namespace llvm = codegen::llvm;
using Map = Kernel<void(In<float>, Out<float>)>;

const Machine& machine(std::string_view name) { return *llvm::find_machine(name); }

std::string module_of(const ir::Kernel& traced, const Machine& machine) {
  return llvm::generate(passes::prepare(traced, llvm::target_of(machine)), machine).text;
}

std::string module_of(const Map& kernel, const Grid& grid, std::string_view level = "avx512") {
  const auto launch = [&](const Device& device) {
    device.launch(kernel, grid, device.empty<float>(9), device.empty<float>(9));
  };
  return module_of(trace(llvm::properties_of(machine(level)), launch).at(0), machine(level));
}

std::string assembly_of(const Map& kernel, std::string_view level) {
  return compile_assembly(module_of(kernel, Grid::cover(9), level), baseline_processor(machine(level)));
}

std::string interior_of(const std::string& module) {
  const std::size_t start = module.find(".interior(");
  return start == std::string::npos ? "" : module.substr(start, module.find("\n}", start) - start);
}

testing::AssertionResult has(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << "looked for " << part << " in\n" << text;
}

TEST(Code, TheInteriorOfAStencilHasNoMasks) {
  const Map stencil{"stencil", [](In<float> x, Out<float> y) {
                      const Index i = absolute_pos();
                      return_if((i == 0) | (i >= x.size() - 1));
                      y[i] = x[i - 1] + x[min(i + 2, x.size() - 1)];
                    }};
  const std::string module = module_of(stencil, Grid::cover(9));
  EXPECT_TRUE(has(module, "call <16 x float> @llvm.masked.load"));
  EXPECT_TRUE(has(interior_of(module), "load <16 x float>"));
  EXPECT_TRUE(has(interior_of(module), "!nontemporal"));
  EXPECT_FALSE(has(interior_of(module), "masked"));
  EXPECT_FALSE(has(interior_of(module), "x i32> %"));
}

TEST(Code, AWholePacketAddsToSharedMemoryWithoutALoop) {
  const Map count{"count", [](In<float> x, Out<float> y) {
                    const Shared<float> sums(4);
                    sums[unit_pos() % 4] = 0;
                    sync_cube();
                    atomic_add(sums, cast<std::uint32_t>(x[absolute_pos()]) % 4, 1.0F);
                    sync_cube();
                    y[absolute_pos()] = sums[unit_pos() % 4];
                  }};
  const std::string interior = interior_of(module_of(count, Grid::cover(9)));
  EXPECT_TRUE(has(interior, "fadd"));
  EXPECT_FALSE(has(interior, "each.lane"));
}

TEST(Code, ACubePrefetchesForTheOnesAfterIt) {
  const Map copy{"copy", [](In<float> x, Out<float> y) { y[absolute_pos()] = x[absolute_pos()]; }};
  EXPECT_TRUE(has(interior_of(module_of(copy, Grid::cover(9))), "llvm.prefetch"));
}

std::size_t count_of(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Code, APrefetchAsksOnceForEachLineOfTheCache) {
  const auto lines_for = [](auto body) {
    const std::string module = module_of(Map{"hint", body}, {.cubes = 1, .units = 16});
    return count_of(module.substr(module.find(".general(")), "call void @llvm.prefetch");
  };
  EXPECT_EQ(lines_for([](In<float> x, Out<float>) { prefetch(x, 1000); }), 1);
  EXPECT_EQ(lines_for([](In<float> x, Out<float>) { prefetch(x, unit_pos()); }), 1);
  EXPECT_EQ(lines_for([](In<float> x, Out<float>) { prefetch(x, 999 - 3 * unit_pos()); }), 3);
  EXPECT_EQ(lines_for([](In<float> x, Out<float>) { prefetch(x, 100 * unit_pos()); }), 16);
  EXPECT_EQ(lines_for([](In<float> x, Out<float>) { prefetch(x, plane_shuffle_xor(unit_pos(), 1)); }), 16);
  EXPECT_EQ(lines_for([](In<float> x, Out<float> y) {
              const Local<double> large(1000, kUninitialized);
              prefetch(large, x.size());
              large[y.size()] = cast<double>(x[unit_pos()]);
              y[unit_pos()] = cast<float>(large[x.size()]);
            }),
            2);
}

TEST(Code, NeighboursInALoopShareOneAddress) {
  const Map sum{"sum", [](In<float> x, Out<float> y) {
                  const Local<float> own(4096, kUninitialized);
                  own[y.size()] = x[unit_pos()];
                  F32 total;
                  for (U32 i : range(U32(999))) total += own[4 * i] * own[4 * i + 3];
                  y[unit_pos()] = total;
                }};
  const std::string module = module_of(sum, {.cubes = 1, .units = 16});
  const std::string assembly = compile_assembly(module, baseline_processor(machine("avx512")));
  EXPECT_TRUE(has(assembly, "192("));
}

TEST(Code, RowsOfACubeAreVectorsAtAnyWidth) {
  const Map copy{"copy", [](In<float> x, Out<float> y) {
                   const Index i = absolute_pos_y() * 1000 + absolute_pos_x();
                   y[i] = x[i];
                 }};
  for (const int width : {8, 16, 48}) {
    const std::string module = module_of(copy, {.cubes = {2, 2}, .units = {width, 4}});
    EXPECT_TRUE(has(interior_of(module), width == 8 ? "load <8 x float>" : "load <16 x float>"));
    EXPECT_FALSE(has(module, "gather"));
    EXPECT_FALSE(has(module, "scatter"));
  }
}

TEST(Code, StridedAccessesAreWholeVectorsAndShuffles) {
  const Map pairs{"pairs", [](In<float> x, Out<float> y) {
                    y[100 - absolute_pos()] = x[2 * absolute_pos()] + x[2 * absolute_pos() + 1];
                  }};
  const std::string module = module_of(pairs, Grid::cover(9));
  EXPECT_FALSE(has(module, "gather"));
  EXPECT_FALSE(has(module, "scatter"));
}

TEST(Code, ALoopThatCarriesLittleRunsSeveralVectorsAtOnce) {
  const Map iterate{"iterate", [](In<float> x, Out<float> y) {
                      F32 value = x[absolute_pos()];
                      for ([[maybe_unused]] const Index turn : range(x.size())) value = value * value + 1;
                      y[absolute_pos()] = value;
                    }};
  EXPECT_TRUE(has(module_of(iterate, Grid::cover(9)), "fmul contract <64 x float>"));
}

TEST(Code, PrecisionDecidesWhatMayBeFusedOrEstimated) {
  const auto formula = [](In<float> x, Out<float> y) {
    const F32 value = x[absolute_pos()];
    y[absolute_pos()] = rsqrt(value * value + 1);
  };
  const std::string normal = assembly_of({"normal", formula}, "avx2");
  EXPECT_TRUE(has(normal, "vfmadd"));
  EXPECT_FALSE(has(normal, "vrsqrtps"));
  const Map fast{"fast", [&](In<float> x, Out<float> y) { fast_math([&] { formula(x, y); }); }};
  EXPECT_TRUE(has(assembly_of(fast, "avx2"), "vrsqrtps"));
  EXPECT_TRUE(has(assembly_of(fast, "avx512"), "vrsqrt14ps"));

  const auto launch = [&](const Device& device) {
    device.launch(Map{"exact", formula}, Grid::cover(9), device.empty<float>(9), device.empty<float>(9));
  };
  ir::Kernel exact = trace(llvm::properties_of(machine("avx2")), launch).at(0);
  for (ir::Instruction& instruction : exact.body) instruction.precision = ir::Precision::Exact;
  EXPECT_FALSE(has(compile_assembly(module_of(exact, machine("avx2")), baseline_processor(machine("avx2"))), "vfmadd"));
}

TEST(Code, AKernelsNameStaysAName) {
  const Map odd{"\"\n; @x() {é", [](In<float> x, Out<float> y) { y[0] = x[0]; }};
  const Device device = Device::open("cpu");
  const Buffer<float> y = device.zeros<float>(1);
  device.launch(odd, Grid::cover(1), device.upload(std::vector<float>{7}), y);
  EXPECT_EQ(y.download()[0], 7);
}

/// Everything that LLVM might be tempted to call a library for.
const Kernel everything{"everything", [](In<Any> x, Out<Any> y, Out<std::uint64_t> counts, Out<float> totals) {
                          const Index i = absolute_pos();
                          Shared<Any> tile(cube_dim(), x.format());
                          Local<Any> zeros(300, x.format());
                          Value<Any> a = x[i] + zeros[i];
                          const Value<Any> b = x[3 * i * i];
                          tile[unit_pos()] =
                              plane_sum(a) + plane_inclusive_sum(b) + plane_max(a) + plane_shuffle_xor(b, 1U);
                          sync_storage();
                          a = a / b + min(a, b) + tile[unit_pos() ^ 5];
                          if (is_float(x.dtype())) {
                            a = fma(a, b, round(a)) + floor(a) + ceil(b) + trunc(a) + sqrt(b) + fmax(a, b) +
                                fmod(a, b) + exp(a) + copysign(a, b);
                          } else {
                            a = a % b + mul_hi(a, b) + (a << b);
                          }
                          y[i] = a + cast(cast<double>(a) + 1, x.dtype()) + cast(cast<std::int64_t>(b) + 1, x.dtype());
                          atomic_max(counts, i, cast<std::uint64_t>(a));
                          atomic_add(totals, 0, cast<float>(a));
                          atomic_min(totals, i, cast<float>(b));
                        }};

/// The lines of `assembly` that call or jump to a symbol which it does not define.
std::string foreign_calls(const std::string& assembly) {
  std::string found;
  for (const std::string_view call : {"\tcallq\t", "\tbl\t", "\tjmp\t", "\tb\t"}) {
    for (std::size_t at = assembly.find(call); at != std::string::npos; at = assembly.find(call, at + 1)) {
      const std::size_t start = at + call.size();
      const std::string callee = assembly.substr(start, assembly.find_first_of(" \t\n", start) - start);
      if (assembly.find(callee + ":") == std::string::npos) found.append(callee).append(" ");
    }
  }
  return found;
}

TEST(Code, NoMachineCallsALibrary) {
  for (const Machine& machine : llvm::machines()) {
    const auto launches = [](const Device& device) {
      for (const DType type : {DType::I8, DType::U64, DType::F16, DType::BF16, DType::F64}) {
        device.launch(everything, {.cubes = 1, .units = 32}, device.empty(type, 9), device.empty(type, 9),
                      device.empty<std::uint64_t>(9), device.empty<float>(9));
      }
    };
    for (const ir::Kernel& kernel : trace(llvm::properties_of(machine), launches)) {
      EXPECT_EQ(foreign_calls(compile_assembly(module_of(kernel, machine), baseline_processor(machine))), "")
          << machine.name << ", " << name_of(kernel.memories[0].element);
    }
  }
}

TEST(Code, CompilesForNeon) {
  const Map square{"square",
                   [](In<float> x, Out<float> y) { y[absolute_pos()] = x[absolute_pos()] * x[absolute_pos()] + 1; }};
  EXPECT_TRUE(has(assembly_of(square, "neon"), "fmla"));
  const std::string object =
      compile_object(module_of(square, Grid::cover(9), "neon"), baseline_processor(machine("neon")));
  constexpr std::size_t kMachineField = 18;
  constexpr unsigned char kAArch64 = 183;
  EXPECT_EQ(object.substr(1, 3), "ELF");
  EXPECT_EQ(static_cast<unsigned char>(object.at(kMachineField)), kAArch64);
}

/// Leaves the process only single free pages that are gigabytes apart, as a GPU's driver may.
void scatter_free_pages() {
  constexpr std::size_t kApart = std::size_t{8} << 30U;
  constexpr std::size_t kHoles = 16;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto reserve = [](std::size_t bytes) {
    return static_cast<char*>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  };
  char* const range = reserve(kApart * kHoles);
  while (reserve(page) > range) {
  }
  for (std::size_t hole = 0; hole < kHoles; ++hole) munmap(range + hole * kApart + page, page);
}

TEST(Code, FindsItsConstantsInAScatteredAddressSpace) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    const Device device = Device::open("cpu");
    const Buffer<float> y = device.zeros<float>(1);
    scatter_free_pages();
    device.launch(Kernel("constants", [](Out<float> out) { out[absolute_pos()] = exp(out[absolute_pos()] + 1); }),
                  Grid::cover(1), y);
    std::_Exit(std::abs(y.download()[0] - std::numbers::e) < 1e-6 ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cubelet::cpu

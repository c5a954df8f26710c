// The tester itself: its programs are valid and varied, and a fault is found and shrunk.
#include "tester.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "generate.hpp"
#include "operations.hpp"
#include "runtime/device_access.hpp"
#include "support/backends.hpp"

namespace cubelet::fuzz {
namespace {

/// The check device, with one operation taken for another.
class Sabotaged final : public test::ForwardingBackend {
 public:
  Sabotaged(ir::Op from, ir::Op to) : ForwardingBackend(runtime::open_backend("check")), from_(from), to_(to) {}

  std::unique_ptr<runtime::Program> compile(const ir::Kernel& traced, const runtime::CompileOptions& options) override {
    ir::Kernel kernel = traced;
    for (ir::Instruction& instruction : kernel.body) {
      if (instruction.op == from_ && options.passes.optimize) instruction.op = to_;
    }
    return inner().compile(kernel, options);
  }

 private:
  ir::Op from_;
  ir::Op to_;
};

TEST(RandomPrograms, AreValidAndFreeOfRaces) {
  for (const char* name : {"check:plane=1", "check:plane=8", "check:plane=64"}) {
    const Tester tester([&] { return runtime::open_backend(name); });
    const Device device = Device::open(name);
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      EXPECT_NO_THROW(run(tester.program_for(seed), device)) << name << ", seed " << seed;
    }
  }
}

void collect(const Node& node, std::set<Kind>& kinds, std::set<std::uint64_t>& rows, std::set<DType>& dtypes) {
  kinds.insert(node.kind);
  dtypes.insert(node.type.dtype);
  if (node.kind == Kind::Apply) rows.insert(node.number);
  for (const Node& part : node.parts) collect(part, kinds, rows, dtypes);
}

TEST(RandomPrograms, UseEveryConstructOperationAndType) {
  const DeviceProperties device = Device::open("check").properties();
  std::set<Kind> kinds;
  std::set<std::uint64_t> rows;
  std::set<DType> dtypes;
  for (std::uint64_t seed = 0; seed < 600; ++seed) collect(generate(seed, device).body, kinds, rows, dtypes);
  EXPECT_EQ(kinds.size(), static_cast<std::size_t>(Kind::SyncStorage) + 1);
  EXPECT_EQ(dtypes.size(), static_cast<std::size_t>(DType::C128) + 1);
  for (std::uint64_t row = 0; row < operations().size(); ++row)
    EXPECT_TRUE(rows.contains(row)) << operations()[row].text;
}

TEST(RandomPrograms, AFaultIsFoundAndShrunkToAFewLines) {
  const Tester tester([] { return std::make_unique<Sabotaged>(ir::Op::LeadingZeros, ir::Op::TrailingZeros); });
  std::optional<std::string> report;
  for (std::uint64_t seed = 0; seed < 20 && !report; ++seed) report = tester.test(seed, 1000);
  ASSERT_TRUE(report.has_value());
  EXPECT_TRUE(report->starts_with("with optimisation, element ")) << *report;
  EXPECT_NE(report->find("leading_zeros("), std::string::npos) << *report;
  EXPECT_LE(std::count(report->begin(), report->end(), ';'), 4) << *report;
}

}  // namespace
}  // namespace cubelet::fuzz

// How the time of tracing and of the passes grows with a kernel's length. The peer of one kernel of 100,000 operations
// is ten of 10,000, so a ratio of 1 is linear, and 10 quadratic. Only the long one falls out of the caches.
#include <cubelet/lang/detail/parameters.hpp>
#include <cubelet/lang/language.hpp>

#include <array>

#include "lang/trace.hpp"
#include "passes/pipeline.hpp"
#include "support/harness.hpp"

namespace {

using namespace cubelet;

constexpr int kUnits = 256;
constexpr int kSmall = 50;
constexpr int kShort = 10'000;
constexpr int kTimesLonger = 10;

// Each body records about `operations` operations of the language.
void arithmetic(In<float> x, Out<float> y, int operations) {
  F32 value = x[absolute_pos()];
  for (int step = 0; step < operations / 2; ++step) value = value * value + step;
  y[absolute_pos()] = value;
}

void accesses(In<float> x, Out<float> y, int operations) {
  const Index i = absolute_pos();
  for (int step = 0; step < operations / 4; ++step) y[i + step] = x[i + step];
}

void branches(In<float> x, Out<float> y, int operations) {
  F32 value = x[absolute_pos()];
  for (int step = 0; step < operations / 4; ++step) if_(value > step, [&] { value *= 0.5F; });
  y[absolute_pos()] = plane_sum(value);
}

void variables(In<float> x, Out<float> y, int operations) {
  std::vector<F32> sums(operations / 3);
  for (const Index i : range(x.size())) {
    F32 carry = x[i];
    for (F32& sum : sums) carry = sum += carry;
  }
  F32 total;
  for (const F32& sum : sums) total += sum;
  y[absolute_pos()] = total;
}

void shared_arrays(In<float> x, Out<float> y, int operations) {
  F32 value = x[absolute_pos()];
  for (int step = 0; step < operations / 6; ++step) {
    Shared<float> tile(kUnits);
    tile[unit_pos()] = value;
    sync_cube();
    value = tile[kUnits - 1 - unit_pos()];
    sync_cube();
  }
  y[absolute_pos()] = value;
}

struct Shape {
  const char* name;
  void (*body)(In<float>, Out<float>, int);
};

constexpr std::array<Shape, 5> kShapes{{{"arithmetic", arithmetic},
                                        {"accesses", accesses},
                                        {"branches", branches},
                                        {"variables", variables},
                                        {"shared arrays", shared_arrays}}};

// A typical GPU. No device is opened, since no back end's compiler is measured.
passes::Target gpu() {
  return {.properties = {.min_plane_dim = 32, .max_plane_dim = 32, .max_shared_bytes = 48 * 1024},
          .is_native = [](const ir::Kernel&, const ir::Instruction&) { return true; }};
}

ir::Kernel trace(const Shape& shape, int operations) {
  lang::Signature signature{.name = shape.name, .properties = gpu().properties, .units = {kUnits, 1, 1}};
  const lang::BufferParameter input{
      .dtype = DType::F32, .scalar_bytes = 4, .alignment = 4, .length = detail::kReservedScalars};
  signature.buffers = {input, input};
  signature.buffers[1].writable = true;
  signature.buffers[1].same_as = 1;
  signature.buffers[1].length = input.length + 1;
  const auto body = [&] {
    const auto x = detail::Internals::make<In<float>>(detail::buffer_parameter(0, detail::kFormOf<float>));
    const auto y = detail::Internals::make<Out<float>>(detail::buffer_parameter(1, detail::kFormOf<float>));
    shape.body(x, y, operations);
  };
  return lang::trace(signature, body).kernel;
}

ir::Kernel run_passes(const ir::Kernel& traced) {
  const passes::Target target = gpu();
  passes::validate(traced, target.properties);
  return passes::prepare(traced, target);
}

// The passes verify their result. This checks that it is still long, so that no stage was timed on next to nothing.
bench::Checked check_length(const ir::Kernel& traced, int operations) {
  return bench::check(std::ssize(run_passes(traced).body) >= operations / 2, traced.name);
}

// Each side has its own warm-up, since the heap that the long kernel leaves behind slows whatever runs next.
bench::Row growth(const std::string& work, const std::function<void()>& on_long,
                  const std::function<void()>& on_short) {
  const double ten_short = kTimesLonger * bench::time_alone(on_short);
  const double one_long = bench::time_alone(on_long, {.rounds = 3});
  return bench::duration(work + ", 100,000 operations", "10 x 10,000", {one_long, ten_short}, "ms");
}

void gelu(In<float> x, Out<float> y, int /*operations*/) {
  const F32 v = x[absolute_pos()];
  y[absolute_pos()] = 0.5F * v * (1 + tanh(0.7978846F * (v + 0.044715F * v * v * v)));
}

// As on the CPU, where math functions are traced from the language and inlined.
void measure_lowering(bench::Report& report) {
  passes::Target target = gpu();
  target.is_native = [](const ir::Kernel&, const ir::Instruction& one) { return one.op != ir::Op::Tanh; };
  const ir::Kernel traced = trace({"gelu", gelu}, 0);
  const bench::Checked checked = bench::check(passes::prepare(traced, target).size() > traced.size(), "gelu");
  const double seconds = bench::time_alone([&] { passes::prepare(traced, target); }, {.calls = 20});
  report.add(checked, bench::duration("gelu: passes, with tanh in software", seconds, "ms", bench::at_most(1)));
}

void measure(bench::Report& report) {
  if (report.wants("gelu")) measure_lowering(report);
  for (const Shape& shape : kShapes) {
    const std::string name = shape.name;
    if (!report.wants(name)) continue;
    const ir::Kernel small = trace(shape, kSmall);
    const double seconds = bench::time_alone([&] { run_passes(small); }, {.calls = 20});
    report.add(check_length(small, kSmall),
               bench::duration(name + ": passes, 50 operations", seconds, "ms", bench::at_most(1)));

    const ir::Kernel shorter = trace(shape, kShort);
    const ir::Kernel longer = trace(shape, kShort * kTimesLonger);
    const bench::Checked checked = check_length(longer, kShort * kTimesLonger);
    report.add(checked,
               growth(name + ": tracing", [&] { trace(shape, kShort * kTimesLonger); }, [&] { trace(shape, kShort); }));
    report.add(checked, growth(name + ": passes", [&] { run_passes(longer); }, [&] { run_passes(shorter); }));
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::run("compiler", argc, argv, measure); }

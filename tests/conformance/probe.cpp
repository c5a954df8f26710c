// Carries a probe's operands and results as words, and compares them on the host.
#include "conformance/probe.hpp"

#include <fmt/core.h>

#include <cmath>

namespace cubelet::test {
namespace {

constexpr std::size_t kMostInputWords = 1 << 16;
constexpr std::size_t kMostOutputWords = 1 << 18;
constexpr std::uint32_t kUnwritten = 0xDEADBEEF;
constexpr std::size_t kMostOperandsShown = 3;

int volume(Dim3 extents) { return static_cast<int>(extents.x * extents.y * extents.z); }

Value<Any> constant(DType dtype, Real value) {
  if (is_signed_integer(dtype)) return cast(static_cast<std::int64_t>(value), dtype);
  if (!is_float(dtype)) return cast(static_cast<std::uint64_t>(value), dtype);
  if (size_of(dtype) == 1) return bit_cast(cast(bits_of(value, dtype), DType::U8), dtype);
  return cast(static_cast<double>(value), dtype);
}

}  // namespace

PerUnit PerUnit::always(Real number) {
  return [number](int /*unit*/) { return number; };
}

Value<Any> Probe::read(DType dtype, const PerUnit& values, const Index& unit) {
  const auto word = [&](unsigned shift) -> U32 {
    const std::size_t row = input_words_.size();
    for (int at = 0; at < units_; ++at) {
      const Real value = is_float(dtype) && std::isfinite(*values(at)) ? round_to(*values(at), dtype) : *values(at);
      input_words_.push_back(static_cast<std::uint32_t>(bits_of(value, dtype) >> shift));
    }
    return (*input_)[row + unit];
  };
  if (dtype == DType::Bool) return word(0) != 0;
  Value<Any> bits = cast(word(0), unsigned_of_size(size_of(dtype)));
  if (size_of(dtype) == 8) bits |= cast<std::uint64_t>(word(32)) << 32;
  return bit_cast(bits, dtype);
}

Value<Any> Probe::load(DType dtype, const PerUnit& values) {
  loads_.push_back(values);
  return read(dtype, values, absolute_pos());
}

Value<Any> Probe::operand(DType dtype, Real value) {
  if (form == Form::Constant) return constant(dtype, value);
  return read(dtype, value, form == Form::Varying ? absolute_pos() : Index(0));
}

std::function<Real(int)> Probe::observe(const Value<Any>& value) {
  const DType dtype = value.dtype();
  const std::size_t row = output_words_.size();
  const auto write = [&](const Value<Any>& word) {
    (*output_)[output_words_.size() + absolute_pos()] = cast<std::uint32_t>(word);
    output_words_.resize(output_words_.size() + units_, kUnwritten);
  };
  const Value<Any> bits = dtype == DType::Bool ? value : bit_cast(value, unsigned_of_size(size_of(dtype)));
  write(bits);
  if (size_of(dtype) == 8) write(bits >> 32);

  return [this, dtype, row](int unit) {
    const std::uint64_t low = output_words_[row + unit];
    if (size_of(dtype) == 8) return value_of(low | std::uint64_t{output_words_[row + units_ + unit]} << 32U, dtype);
    // Bits above a narrow type's would go unseen if they were dropped here.
    return low >> width_of(dtype) == 0 ? value_of(low, dtype) : static_cast<Real>(low);
  };
}

void Probe::add_expectation(std::function<Real(int)> actual, DType dtype, const PerUnit& expected, Check check,
                            Location where) {
  if (form != Form::Varying) check.label += form == Form::Uniform ? " (uniform)" : " (constant)";
  expectations_.push_back({std::move(actual), dtype, expected, std::move(check), where});
}

void Probe::verify(const Expectation& expectation) const {
  int wrong = 0;
  std::string first;
  for (int unit = 0; unit < units_; ++unit) {
    const std::optional<Real> expected = expectation.expected(unit);
    const Real actual = expectation.actual(unit);
    if (!expected || same(actual, *expected)) continue;
    const bool is_near =
        expectation.check.tolerance > 0 && std::isfinite(*expected) &&
        std::abs(actual - *expected) <= expectation.check.tolerance * spacing(*expected, expectation.dtype);
    if (is_near || wrong++ > 0) continue;
    first = fmt::format("unit {} has {}, not {}", unit, actual, *expected);
    for (std::size_t load = 0; load < std::min(loads_.size(), kMostOperandsShown); ++load) {
      first += fmt::format("{} {}", load == 0 ? "; it loaded" : ",", *loads_[load](unit));
    }
  }
  if (wrong == 0) return;
  ADD_FAILURE_AT(expectation.where.file, static_cast<int>(expectation.where.line))
      << fmt::format("{} {} is wrong in {} of {} units: {}", name_of(expectation.dtype), expectation.check.label, wrong,
                     units_, first);
}

void probe(const Grid& grid, const ProbeOptions& options, const std::function<void(Probe&)>& body) {
  Probe state(volume(grid.cubes) * volume(grid.units));
  const auto input = device().empty<std::uint32_t>(kMostInputWords);
  const auto output = device().empty<std::uint32_t>(kMostOutputWords);
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const Kernel kernel{fmt::format("{}.{}", test.test_suite_name(), test.name()),
                      [&](In<std::uint32_t> in, Out<std::uint32_t> out, Out<Any> scratch) {
                        state.input_ = in;
                        state.output_ = out;
                        state.scratch_ = scratch;
                        body(state);
                        // Only the trace tells what the buffers must hold, and it ends before the kernel is queued.
                        input.slice(0, state.input_words_.size()).upload(state.input_words_);
                        output.slice(0, state.output_words_.size()).upload(state.output_words_);
                      }};
  device().launch(options.launch, kernel, grid, input, output,
                  options.scratch.empty() ? device().empty(DType::U32, 1) : options.scratch);
  output.slice(0, state.output_words_.size()).download(state.output_words_);
  EXPECT_FALSE(state.expectations_.empty());
  for (const Probe::Expectation& expectation : state.expectations_) state.verify(expectation);
}

void probe(const Grid& grid, const std::function<void(Probe&)>& body) { probe(grid, {}, body); }

void probe_forms(const std::function<void(Probe&)>& body) {
  probe({.cubes = 1, .units = 3}, [&](Probe& p) {
    for (const Form form : {Form::Varying, Form::Uniform, Form::Constant}) {
      p.form = form;
      body(p);
    }
  });
}

bool has_loose_floats() {
  const std::string& backend = device().properties().backend;
  return backend == "webgpu" || backend == "vulkan";
}

bool is_exempt(Real value, DType dtype) {
  // A subnormal f16 or 8-bit float is a normal f32, so no driver has a reason to flush it.
  return has_loose_floats() && (size_of(dtype) >= 4 || dtype == DType::BF16) && is_subnormal(value, dtype);
}

}  // namespace cubelet::test

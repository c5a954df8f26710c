// A kernel that carries its own expectations, so that many checks cost one compilation:
//
//   probe(grid, [](Probe& p) { p.expect(p.load<int>(kUnit) * 2, [](int unit) { return 2 * unit; }); });
#pragma once

#include <functional>
#include <optional>

#include "conformance/suite.hpp"

namespace cubelet::test {

/// A number for each unit of the grid, by its absolute position. As an expectation, nothing means that any will do.
struct PerUnit : std::function<std::optional<Real>(int unit)> {
  template <class T>
    requires std::is_arithmetic_v<T>
  PerUnit(T number) : PerUnit(always(static_cast<Real>(number))) {}
  template <std::invocable<int> Function>
    requires(!std::is_same_v<Function, PerUnit>)
  PerUnit(Function body) : function(std::move(body)) {}

 private:
  static PerUnit always(Real number);
};

/// Each unit's own position.
inline constexpr auto kUnit = [](int unit) { return unit; };

/// How an operand reaches an operation. Back ends have different code for each.
enum class Form : std::uint8_t { Varying, Uniform, Constant };

struct Check {
  std::string label = {};
  Real tolerance = 0;  ///< In units of the last place.
};

struct ProbeOptions {
  LaunchOptions launch = {};
  Buffer<Any> scratch = {};
};

class Probe {
 public:
  /// Reads a number of each unit's own from a buffer.
  Value<Any> load(DType dtype, const PerUnit& values);
  template <class T>
  Value<T> load(const PerUnit& values) {
    return cast<T>(load(kDTypeOf<T>, values));
  }

  /// The same number in every unit, in the current `form`.
  Value<Any> operand(DType dtype, Real value);
  template <class T>
  Value<T> operand(Real value) {
    return cast<T>(operand(kDTypeOf<T>, value));
  }

  /// Checks a scalar once the kernel has run. Every unit must get here.
  template <class T>
  void expect(const Value<T>& actual, const PerUnit& expected, const Check& check = {},
              Location where = Location::here()) {
    add_expectation(observe(cast(actual, actual.dtype())), actual.dtype(), expected, check, where);
  }

  /// What each unit had here, for expectations to depend on.
  std::function<Real(int unit)> observe(const Value<Any>& value);

  /// The buffer from the options.
  [[nodiscard]] Out<Any> scratch() const { return *scratch_; }

  Form form = Form::Varying;

 private:
  friend void probe(const Grid& grid, const ProbeOptions& options, const std::function<void(Probe&)>& body);

  struct Expectation {
    std::function<Real(int)> actual;
    DType dtype;
    PerUnit expected;
    Check check;
    Location where;
  };

  explicit Probe(int units) : units_(units) {}
  Value<Any> read(DType dtype, const PerUnit& values, const Index& unit);
  void add_expectation(std::function<Real(int)> actual, DType dtype, const PerUnit& expected, Check check,
                       Location where);
  void verify(const Expectation& expectation) const;

  int units_;
  // Both buffers are rows of words, with a word in each row for each unit.
  std::optional<In<std::uint32_t>> input_;
  std::optional<Out<std::uint32_t>> output_;
  std::optional<Out<Any>> scratch_;
  std::vector<std::uint32_t> input_words_;
  std::vector<std::uint32_t> output_words_;
  std::vector<PerUnit> loads_;
  std::vector<Expectation> expectations_;
};

/// Traces `body` as a kernel, runs it on `grid`, and checks what it expected.
void probe(const Grid& grid, const ProbeOptions& options, const std::function<void(Probe&)>& body);
void probe(const Grid& grid, const std::function<void(Probe&)>& body);

/// The same in a few units, with `body` traced once for each Form of its operands.
void probe_forms(const std::function<void(Probe&)>& body);

/// Whether the device's API promises less of floats than the table of meanings, as its page of the manual lists.
bool has_loose_floats();

/// Whether the device's API leaves it open what arithmetic does with this number.
bool is_exempt(Real value, DType dtype);

}  // namespace cubelet::test

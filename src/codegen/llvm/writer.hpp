// Writes LLVM IR as text, in the syntax that every version from 16 on reads. It knows nothing of kernels.
#pragma once

#include <cubelet/ir/dtype.hpp>
#include <cubelet/ir/error.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cubelet::codegen::llvm {

struct Type {
  enum class Kind : std::uint8_t { Void, Integer, Float, Pointer };

  Kind kind = Kind::Void;
  int bits = 0;
  int lanes = 0;  ///< 0 for a scalar.

  [[nodiscard]] constexpr Type with_lanes(int count) const { return {kind, bits, count}; }
  [[nodiscard]] constexpr Type scalar() const { return with_lanes(0); }
  /// Integers in as many lanes.
  [[nodiscard]] constexpr Type integers(int width) const { return {Kind::Integer, width, lanes}; }
  [[nodiscard]] constexpr Type floats(int width) const { return {Kind::Float, width, lanes}; }
  [[nodiscard]] constexpr bool is_float() const { return kind == Kind::Float; }
  [[nodiscard]] constexpr int bytes() const { return (bits * (lanes == 0 ? 1 : lanes) + 7) / 8; }

  /// "<8 x float>"
  [[nodiscard]] std::string text() const;
  /// "v8f32", as in the names of intrinsics.
  [[nodiscard]] std::string suffix() const;

  bool operator==(const Type&) const = default;
};

inline constexpr Type kVoid{};
inline constexpr Type kBool{Type::Kind::Integer, 1};
inline constexpr Type kInt32{Type::Kind::Integer, 32};
inline constexpr Type kInt64{Type::Kind::Integer, 64};
inline constexpr Type kPointer{Type::Kind::Pointer, 64};

/// The scalar that holds a `dtype`. Floats of under 32 bits are held as integers.
Type type_of(DType dtype);

struct Value {
  Type type;
  std::string name;
  std::optional<std::uint64_t> constant;  ///< The bits in every lane, if they are known.

  /// The type and the name, as an operand is written.
  [[nodiscard]] std::string text() const { return type.text() + " " + name; }
  [[nodiscard]] bool is_true() const { return constant == 1U; }
};

/// A stack slot, which LLVM turns into registers.
struct Variable {
  Value address;
  Type type;
};

/// What the functions of one module share.
class Module {
 public:
  /// Adds a declaration, unless it is there already.
  void require(const std::string& text) { required_.insert(text); }
  /// Whether this is the first time that a helper function is asked for, so that the caller must define it.
  bool is_new(const std::string& helper) { return helpers_.insert(helper).second; }
  void define(const std::string& function) { functions_ += function + "\n"; }
  /// The text that gives a loop's closing branch this property, such as `!"llvm.loop.unroll.disable"`.
  std::string loop_property(std::string_view property);
  /// The text that makes a store bypass the caches.
  static std::string_view non_temporal() { return ", !nontemporal !0"; }

  /// Gives the functions that follow a table of source lines. Code that is attributed to none counts as `start`.
  void enable_lines(Location start);
  /// A node for a function's debug information, or nothing without lines. `describe_function` defines it.
  std::optional<int> new_scope() { return lines_ ? std::optional(nodes_++) : std::nullopt; }
  /// Gives the text that ties the function to its scope.
  std::string describe_function(int scope, std::string_view name);
  /// The text that gives an instruction a line.
  std::string attribution(int scope, Location where);

  /// The whole module. Each function has `attributes`.
  [[nodiscard]] std::string text(std::string_view attributes) const;

 private:
  struct Lines {
    Location start;
    int unit;
  };

  /// The number of the node with this text, which is added if it is new.
  int node(const std::string& text);
  int file_node(Location where);

  std::optional<Lines> lines_;
  std::map<std::string, int> known_nodes_;
  std::string functions_;
  std::set<std::string> required_;
  std::set<std::string> helpers_;
  std::string metadata_ = "!0 = !{i32 1}\n";
  int nodes_ = 1;
};

class Function {
 public:
  explicit Function(Module& module) : module_(&module), scope_(module.new_scope()) { attribute_to({}); }

  [[nodiscard]] Module& module() const { return *module_; }
  /// Adds a parameter.
  Value parameter(Type type, std::string_view name, std::string_view attributes = "");
  /// Adds the function to its module. `head` stands between "define" and the parameters, `tail` after them.
  void finish(std::string_view head, std::string_view tail = "");

  /// Sets what the results that follow are named after.
  void name_results(std::string stem) { stem_ = std::move(stem); }
  /// Sets the user's line that the instructions which follow come from.
  void attribute_to(Location where);
  void comment(std::string_view text);
  void statement(std::string_view text);
  Value instruction(Type type, std::string_view text);

  /// These bits, or this number, in every lane.
  Value constant(Type type, std::uint64_t bits);
  Value real(Type type, double number);
  /// A vector of integers.
  static Value constants(Type type, std::span<const std::int64_t> numbers);
  /// The vector 0, step, 2 * step...
  static Value ramp(Type type, std::int64_t step = 1);
  static Value poison(Type type) { return {type, "poison"}; }

  /// `operation` may carry flags, as in "add nuw".
  Value binary(std::string_view operation, const Value& a, const Value& b);
  Value binary(std::string_view operation, const Value& a, std::uint64_t bits);
  /// `predicate` is LLVM's, such as "ult" or "oeq".
  Value compare(std::string_view predicate, const Value& a, const Value& b);
  Value compare(std::string_view predicate, const Value& a, std::uint64_t bits);
  Value select(const Value& condition, const Value& a, const Value& b);
  /// A cast such as "zext", or `value` itself if it has the type.
  Value convert(std::string_view operation, const Value& value, Type type);
  Value call(Type result, std::string_view callee, std::span<const Value> arguments, std::string_view flags = "");
  /// Declares and calls "llvm.`name`".
  Value intrinsic(Type result, std::string_view name, const std::vector<Value>& arguments, std::string_view flags = "");
  /// The same for an intrinsic that is overloaded on, and gives, the type of its first argument.
  Value overloaded(std::string_view name, const std::vector<Value>& arguments, std::string_view flags = "");

  // Booleans and masks. These fold constants, so that code without masks has no trace of them.
  Value both(const Value& a, const Value& b);
  Value either(const Value& a, const Value& b);
  Value negate(const Value& a);
  /// A mask as an integer with a bit for each lane.
  Value bits(const Value& mask);
  Value any(const Value& mask);
  Value all(const Value& mask) { return negate(any(negate(mask))); }

  /// A scalar in every lane. A vector, or any value if `lanes` is 0, is left as it is.
  Value splat(const Value& value, int lanes);
  Value extract(const Value& vector, const Value& lane);
  Value extract(const Value& vector, int lane) { return extract(vector, constant(kInt32, lane)); }
  Value insert(const Value& vector, const Value& element, const Value& lane);
  /// The lanes of `a` and then `b` that `picks` names.
  Value shuffle(const Value& a, const Value& b, std::span<const std::int64_t> picks);
  Value shuffle(const Value& a, std::span<const std::int64_t> picks) { return shuffle(a, poison(a.type), picks); }

  /// The lower half of a vector for 0, and the upper for 1.
  Value half(const Value& vector, int which);
  /// The lanes of both, in one vector.
  Value join(const Value& lower, const Value& upper);

  /// `pointer + index * stride` in 64 bits, with `index` read as signed. Either may be a vector.
  Value address(const Value& pointer, const Value& index, std::uint64_t stride);
  Value address(const Value& pointer, std::int64_t bytes);
  Value load(Type type, const Value& pointer, int alignment);
  void store(const Value& value, const Value& pointer, int alignment, std::string_view metadata = "");

  /// Stack memory that starts on a cache line.
  Value stack_array(std::string_view name, std::uint64_t bytes);
  /// A variable, which is set to `initial` here.
  Variable variable(std::string_view name, const Value& initial);
  Value get(const Variable& variable);
  void set(const Variable& variable, const Value& value);

  /// A fresh name for a block.
  std::string label(std::string_view stem) { return unique(stem); }
  /// Starts a block. The one before falls into it, unless it has ended.
  void start(const std::string& label);
  void jump(const std::string& label);
  void branch(const Value& condition, const std::string& if_true, const std::string& if_false,
              std::string_view metadata = "");
  /// Jumps if `condition` holds, and otherwise goes on in a new block.
  void jump_if(const Value& condition, const std::string& label);
  /// Runs what `body` writes only if `condition` holds.
  void when(const Value& condition, const std::function<void()>& body);
  /// The same for code with results, which are zero if it does not run.
  std::vector<Value> or_zeros(const Value& condition, const std::function<std::vector<Value>()>& body);
  /// Runs what one of the two writes, and gives its result. Both give a Value of one type, which may be empty.
  Value choose(const Value& condition, const std::function<Value()>& if_true, const std::function<Value()>& if_false);
  /// A loop that is not unrolled, from `begin` up to `end`, which is greater.
  void repeat(std::string_view name, const Value& begin, const Value& end,
              const std::function<void(const Value&)>& body);

 private:
  std::string unique(std::string_view stem);
  std::string local(std::string_view stem);

  Module* module_;
  std::optional<int> scope_;
  std::string attribution_;
  std::string parameters_;
  std::string entry_;  // Stack slots and vector constants.
  std::string body_;
  std::string block_ = "entry";  // Empty once it has ended.
  std::string stem_ = "t";
  std::map<std::string, int, std::less<>> uses_of_stem_;
  std::map<std::string, std::string> splats_;
};

}  // namespace cubelet::codegen::llvm

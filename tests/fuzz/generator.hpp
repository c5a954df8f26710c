// The generator's state. It keeps two disciplines, by which every program is valid:
// - it knows how uniform each value and the control at each point are, and puts barriers and plane operations only
//   where they are allowed;
// - each array has a rule for which of its elements a unit may touch between barriers.
#pragma once

#include <cubelet/ir/properties.hpp>

#include <algorithm>
#include <optional>
#include <vector>

#include "ir/types.hpp"
#include "operations.hpp"
#include "random.hpp"

namespace cubelet::fuzz {

enum class Rule : std::uint8_t {
  Input,      // Any element may be read, and a uniform index gives a uniform value.
  Private,    // The unit has all of it.
  Blocked,    // Each unit has `slots` adjacent elements.
  Strided,    // Each unit has every `owners`-th element.
  Published,  // Any element may be read. It is written between two barriers of the cube.
  InPlane,    // The same within each plane's part, between barriers of the plane.
};

struct Array {
  std::uint64_t name;
  Type type;
  Rule rule;
  std::uint32_t size;
  bool writable = false;
  bool shared = false;
  std::uint32_t slots = 1;
};

struct Variable {
  std::uint64_t name;
  Type type;
  Uniformity level;
  bool assignable = true;
};

class Generator {
 public:
  Generator(std::uint64_t seed, const DeviceProperties& device) : random_(seed), device_(device) {}

  Program run();

 private:
  using Statements = std::vector<Node>;

  // In generate.cpp: the launch and its data.
  void choose_dialect();
  void choose_grid();
  void choose_buffers();
  void bind(Binding binding, DType dtype, std::size_t count);
  void bind_output(Binding binding, Type type);
  void choose_aliases();
  DType any_of(Types choices);
  Type any_type();
  std::uint64_t any_bits(DType dtype);

  // In expressions.cpp. Each result is at least as uniform as `level`.
  Node expression(Type type, Uniformity level, int depth = kDepth);
  Node leaf(Type type, Uniformity level);
  Node operation(Type type, Uniformity level, int depth);
  [[nodiscard]] bool is_allowed(const Operation& row, Type type, Uniformity level) const;
  Node structured(Type type, Uniformity level, int depth);
  Node condition(Uniformity level);
  Node small(DType dtype, Uniformity level, std::uint32_t limit);
  Node read(const Array& array, Uniformity level);
  Node index(const Array& array, Uniformity level);
  Node free_index(std::uint32_t size, Uniformity level);
  Node own_index(const Array& array, Node owner, Node slot) const;
  [[nodiscard]] Node owner_of(const Array& array) const;

  // In statements.cpp.
  Node block();
  void statement(Statements& into);
  Variable let(Statements& into, Node value, Uniformity level);
  Uniformity any_level();
  void declare_variable(Statements& into);
  void assign(Statements& into);
  void swap(Statements& into);
  void branch(Statements& into);
  void counted_loop(Statements& into);
  void while_loop(Statements& into);
  Node loop_body(Uniformity level);
  void leave(Statements& into);

  // In memory.cpp.
  void store(Statements& into);
  void declare_local(Statements& into);
  void declare_slice(Statements& into);
  void declare_shared(Statements& into);
  void write_own(Statements& into, const Array& array, std::uint32_t slot);
  void republish(Statements& into);
  void peek(Statements& into);
  void atomic(Statements& into);
  Atomic any_atomic(DType dtype, Atomic last);

  /// One of the things for which `wanted` holds, or nothing.
  template <class T, class Predicate>
  std::optional<T> any(const std::vector<T>& things, const Predicate& wanted) {
    std::optional<T> chosen;
    std::uint64_t seen = 0;
    for (const T& thing : things) {
      if (wanted(thing) && random_.one_in(++seen)) chosen = thing;
    }
    return chosen;
  }

  [[nodiscard]] Uniformity control() const { return std::max(branches_, returns_); }

  static constexpr int kDepth = 3;

  Random random_;
  const DeviceProperties& device_;
  Program program_;
  Types types_ = 0;  // A program has only a few, so that its values meet each other.
  bool has_planes_ = false;
  Uniformity plane_barriers_ = Uniformity::Plane;  // How uniform their control must be.
  bool stays_in_bounds_ = false;                   // Back ends have faster paths for such launches.
  std::uint32_t units_ = 1;                        // In a cube.
  std::uint32_t all_units_ = 1;
  DType index_type_ = DType::U32;

  std::vector<Variable> variables_;
  std::vector<Array> arrays_;
  std::uint64_t next_name_ = kBindings;
  int statements_left_ = 0;
  int nesting_ = 0;
  std::uint64_t shared_bytes_ = 0;
  Uniformity branches_ = Uniformity::Grid;  // Of the branches and loops around this point.
  Uniformity returns_ = Uniformity::Grid;   // Of the returns before it.
  std::vector<Uniformity> loops_;
};

// Shorthand for nodes.

inline Node literal(DType dtype, std::uint64_t bits) { return {Kind::Literal, {dtype}, {}, 0, bits}; }
inline Node name_of(const Variable& variable) { return {Kind::Variable, variable.type, {}, variable.name}; }

inline Node apply(std::string_view text, DType result, std::vector<Node> operands = {}) {
  return {Kind::Apply, {result}, std::move(operands), 0, row_of(text)};
}

/// An integer operator, as in `infix(a, "+", b)`.
inline Node infix(Node a, const std::string& symbol, Node b) {
  const DType result = symbol == "<" || symbol == "==" ? DType::Bool : a.type.dtype;
  return apply("({0} " + symbol + " {1})", result, {std::move(a), std::move(b)});
}

inline Node infix(Node a, const std::string& symbol, std::uint64_t b) {
  const DType dtype = a.type.dtype;
  return infix(std::move(a), symbol, literal(dtype, b & ir::mask_of(dtype)));
}

inline Node converted(Node integer, DType dtype) {
  return integer.type.dtype == dtype ? integer : apply("cast({0}, {type})", dtype, {std::move(integer)});
}

}  // namespace cubelet::fuzz

// Random blocks, variables and control flow.
#include "generator.hpp"

namespace cubelet::fuzz {
namespace {

using enum Uniformity;

constexpr int kMaxNesting = 4;
constexpr std::size_t kMaxLoops = 3;
constexpr std::uint32_t kMaxTurns = 6;

}  // namespace

/// Ends by noting what it declared, so that a wrong value is seen.
Node Generator::block() {
  Node node;
  const std::size_t variables = variables_.size();
  const std::size_t arrays = arrays_.size();
  if (nesting_++ == 0) {
    for (int count = 0; count < 3; ++count) declare_variable(node.parts);
    while (statements_left_ > 0) statement(node.parts);
  } else {
    for (int count = random_.between(1, 4); count > 0; --count) statement(node.parts);
  }
  --nesting_;
  for (std::size_t place = variables; place < variables_.size(); ++place) {
    node.parts.push_back({Kind::Note, variables_[place].type, {name_of(variables_[place])}});
  }
  for (std::size_t place = arrays; place < arrays_.size(); ++place) {
    const Array array = arrays_[place];
    node.parts.push_back({Kind::Note, array.type, {read(array, Varying)}});
  }
  variables_.resize(variables);
  arrays_.resize(arrays);
  return node;
}

void Generator::statement(Statements& into) {
  struct Choice {
    void (Generator::*make)(Statements&);
    int weight;
  };
  const int nests = --statements_left_ > 0 && nesting_ <= kMaxNesting ? 1 : 0;
  const int loops = loops_.size() < kMaxLoops ? nests : 0;
  const std::initializer_list<Choice> choices{
      {&Generator::declare_variable, 5},
      {&Generator::assign, nesting_ > 1 ? 10 : 2},
      {&Generator::swap, loops_.empty() ? 1 : 3},
      {&Generator::branch, 5 * nests},
      {&Generator::counted_loop, 3 * loops},
      {&Generator::while_loop, 2 * loops},
      {&Generator::leave, loops_.empty() ? 1 : 6},
      {&Generator::store, 7},
      {&Generator::declare_local, 1},
      {&Generator::declare_slice, 1},
      {&Generator::declare_shared, 2},
      {&Generator::republish, 3},
      {&Generator::peek, 1},
      {&Generator::atomic, 2},
  };
  int total = 0;
  for (const Choice& choice : choices) total += choice.weight;
  // A choice that is not allowed here adds nothing.
  for (const std::size_t before = into.size(); into.size() == before;) {
    int drawn = random_.between(0, total - 1);
    const Choice* choice = choices.begin();
    for (; drawn >= choice->weight; ++choice) drawn -= choice->weight;
    (this->*choice->make)(into);
  }
}

Uniformity Generator::any_level() {
  return random_.pick({Grid, Cube, Cube, has_planes_ ? Plane : Cube, Varying, Varying, Varying, Varying});
}

Variable Generator::let(Statements& into, Node value, Uniformity level) {
  const Variable variable{next_name_++, value.type, level};
  into.push_back({Kind::Let, variable.type, {std::move(value)}, variable.name});
  return variable;
}

void Generator::declare_variable(Statements& into) {
  const Uniformity level = random_.one_in(2) ? Varying : any_level();
  const Type type = any_type();
  variables_.push_back(let(into, expression(type, level), level));
}

void Generator::assign(Statements& into) {
  const auto target = any(variables_, [&](const Variable& it) { return it.assignable && it.level >= control(); });
  if (!target) return;
  if (target->type.vector && random_.one_in(2)) {
    into.push_back({Kind::SetLane,
                    target->type,
                    {expression({target->type.dtype}, target->level)},
                    target->name,
                    random_.below(program_.width)});
    return;
  }
  Node value = expression(target->type, target->level);
  if (is_integer(target->type.dtype) && !target->type.vector && random_.one_in(3)) {
    value = infix(name_of(*target), "+", std::move(value));
  }
  into.push_back({Kind::Assign, target->type, {std::move(value)}, target->name});
}

void Generator::swap(Statements& into) {
  const auto one = any(variables_, [&](const Variable& it) { return it.assignable && it.level >= control(); });
  if (!one) return;
  const auto other = any(variables_, [&](const Variable& it) {
    return it.assignable && it.name != one->name && it.type == one->type && it.level == one->level;
  });
  if (other) {
    into.push_back({Kind::Swap, one->type, {}, one->name, other->name});
  } else {
    variables_.push_back(let(into, expression(one->type, one->level), one->level));  // A partner for the next time.
  }
}

void Generator::branch(Statements& into) {
  const Uniformity level = any_level();
  Node node{random_.pick({Kind::If, Kind::If, Kind::If, Kind::IfElse, Kind::IfElse, Kind::ElseIf, Kind::Switch})};
  node.parts.push_back(node.kind == Kind::Switch ? small(any_of(kIntegers), level, 5) : condition(level));
  const Uniformity outer = std::exchange(branches_, std::max(branches_, level));
  node.parts.push_back(block());
  if (node.kind == Kind::ElseIf) node.parts.push_back(condition(level));
  if (node.kind != Kind::If) node.parts.push_back(block());
  if (node.kind == Kind::ElseIf || node.kind == Kind::Switch) node.parts.push_back(block());
  branches_ = outer;
  into.push_back(std::move(node));
}

/// Every way out of the loop will be as uniform as `level`.
Node Generator::loop_body(Uniformity level) {
  const Uniformity outer = std::exchange(branches_, level);
  loops_.push_back(level);
  Node body = block();
  loops_.pop_back();
  branches_ = outer;
  return body;
}

void Generator::counted_loop(Statements& into) {
  const Uniformity level = std::max(any_level(), control());
  const DType dtype = any_of(kIntegers);
  const Node length = small(dtype, random_.one_in(2) ? level : Grid, kMaxTurns);
  Node node{Kind::For, {dtype}, {literal(dtype, 0), length, literal(DType::U32, 1)}, next_name_++};
  node.number = random_.pick({0, 0, 0, 0, 1, 2});
  if (random_.one_in(2)) {
    const bool down = random_.one_in(3);
    const Node begin = name_of(let(into, expression({dtype}, level, 1), level));
    const Node step = random_.one_in(3) ? small(DType::I32, level, 3) : literal(DType::I32, random_.between(1, 3));
    node.parts = {begin, apply(down ? "saturating_sub({0}, {1})" : "saturating_add({0}, {1})", dtype, {begin, length}),
                  down ? apply("(-{0})", DType::I32, {step}) : step};
  }
  variables_.push_back({node.name, node.type, level, false});
  node.parts.push_back(loop_body(level));
  variables_.pop_back();
  into.push_back(std::move(node));
}

void Generator::while_loop(Statements& into) {
  const Uniformity level = std::max(any_level(), control());
  Variable turns = let(into, small(DType::U32, level, kMaxTurns), level);
  turns.assignable = false;
  variables_.push_back(turns);
  const Uniformity outer = std::exchange(branches_, level);
  const Node goes_on = random_.one_in(3) ? condition(level) : literal(DType::Bool, 1);
  branches_ = outer;
  into.push_back({Kind::While, {}, {goes_on, loop_body(level)}, turns.name, kMaxTurns});
}

void Generator::leave(Statements& into) {
  if (!loops_.empty() && !random_.one_in(6)) {
    if (control() > loops_.back()) return;
    into.push_back({random_.pick({Kind::Break, Kind::Continue}), {}, {condition(loops_.back())}});
    return;
  }
  // A return leaves every loop, of which the outermost is the most uniform.
  const Uniformity level = loops_.empty() ? any_level() : loops_.front();
  if (!loops_.empty() && control() > level) return;
  const Node seldom = infix(small(DType::U32, level, 3), "==", 1);
  into.push_back({Kind::Return, {}, {infix(condition(level), "&", seldom)}});
  returns_ = std::max(control(), level);
}

}  // namespace cubelet::fuzz

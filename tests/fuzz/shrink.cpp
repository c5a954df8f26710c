// Greedy shrinking: each edit is tried in place, and taken back if the failure goes away.
#include "shrink.hpp"

#include <algorithm>
#include <utility>

namespace cubelet::fuzz {
namespace {

class Shrinker {
 public:
  Shrinker(Program& program, const std::function<bool(const Program&)>& fails, int max_attempts)
      : program_(program), fails_(fails), attempts_left_(max_attempts) {}

  void run() {
    for (std::size_t before = 0; before != count_nodes(program_.body) && attempts_left_ > 0;) {
      before = count_nodes(program_.body);
      remove_statements(program_.body);
      simplify_launch();
      simplify_expressions(program_.body);
    }
  }

 private:
  template <class T>
  bool try_replacing(T& part, T replacement) {
    if (attempts_left_ == 0) return false;
    --attempts_left_;
    std::swap(part, replacement);
    if (fails_(program_)) return true;
    part = std::move(replacement);
    return false;
  }

  void simplify_launch() {
    if (program_.unchecked) try_replacing(program_.unchecked, false);
    if (program_.wide_index) try_replacing(program_.wide_index, false);
    if (program_.cubes != Dim3{}) try_replacing(program_.cubes, Dim3{});
    if (program_.units != Dim3{}) try_replacing(program_.units, Dim3{});
  }

  bool try_splicing(std::vector<Node>& statements, std::size_t begin, std::size_t end, const std::vector<Node>& with) {
    std::vector<Node> edited(statements.begin(), statements.begin() + begin);
    edited.insert(edited.end(), with.begin(), with.end());
    edited.insert(edited.end(), statements.begin() + end, statements.end());
    return try_replacing(statements, std::move(edited));
  }

  /// From the end, so that a name's uses go before its declaration.
  void remove_statements(Node& block) {
    std::vector<Node>& statements = block.parts;
    for (std::size_t run = statements.size(); run > 0; run /= 2) {
      for (std::size_t end = statements.size(); end >= run; end -= run) try_splicing(statements, end - run, end, {});
    }
    for (std::size_t place = statements.size(); place-- > 0;) {
      for (std::size_t part = 0; part < statements[place].parts.size(); ++part) {
        if (statements[place].parts[part].kind != Kind::Block) continue;
        remove_statements(statements[place].parts[part]);
        const std::vector<Node> contents = statements[place].parts[part].parts;
        if (!contents.empty() && try_splicing(statements, place, place + 1, contents)) break;
      }
    }
  }

  static void collect_of_type(const Node& node, Type type, std::vector<Node>& found) {
    for (const Node& part : node.parts) {
      if (part.type == type) {
        found.push_back(part);
      } else {
        collect_of_type(part, type, found);
      }
    }
  }

  void simplify_expressions(Node& node) {
    while (node.is_expression() && node.kind != Kind::Literal) {
      std::vector<Node> simpler{{.kind = Kind::Literal, .type = node.type}};
      if (!is_float(node.type.dtype) && !is_complex(node.type.dtype)) {
        simpler.push_back({.kind = Kind::Literal, .type = node.type, .number = 1});
      }
      collect_of_type(node, node.type, simpler);
      if (std::none_of(simpler.begin(), simpler.end(), [&](const Node& other) { return try_replacing(node, other); })) {
        break;
      }
    }
    // A noted value may have any type, so any part of it can take its place.
    if (node.kind == Kind::Note) {
      for (const Node& part : std::vector<Node>(node.parts[0].parts)) {
        if (try_replacing(node, {Kind::Note, part.type, {part}})) return simplify_expressions(node);
      }
    }
    for (Node& part : node.parts) simplify_expressions(part);
  }

  Program& program_;
  const std::function<bool(const Program&)>& fails_;
  int attempts_left_;
};

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails, int max_attempts) {
  Shrinker(program, fails, max_attempts).run();
  return program;
}

}  // namespace cubelet::fuzz

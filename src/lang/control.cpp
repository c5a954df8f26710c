// Records branches, switches and loops on a condition.
#include <cubelet/lang/control.hpp>

#include "lang/numbers.hpp"
#include "lang/tracer.hpp"

namespace cubelet {
namespace {

using detail::Internals;
using ir::Op;
using lang::Tracer;

ir::Id read_condition(Tracer& tracer, const detail::Source& condition) {
  return tracer.cells.read_scalar(condition, {DType::Bool});
}

void leave_if(Op op, const detail::Source& condition) {
  Tracer& tracer = Tracer::at(condition.where);
  if (op != Op::ReturnIf && !tracer.scopes.in_loop_since(0)) {
    fail_at(tracer.builder.location(), ErrorKind::InvalidKernel,
            "{}() is outside any device loop. A plain loop runs at comptime: use range() or while_().",
            ir::info(op).name);
  }
  tracer.builder.statement(op, {read_condition(tracer, condition)});
}

}  // namespace

detail::Branch if_(detail::Expected<bool> condition, detail::Callback<> body) {
  Tracer& tracer = Tracer::at(condition.where);
  const ir::Id taken = read_condition(tracer, condition);
  const lang::ScopeId scope = tracer.branch(taken, body);
  return Internals::make<detail::Branch>(tracer.cells.define(taken), scope);
}

// A chain does not nest, so that its length has no limit: each link notes whether any branch has run.
detail::Branch detail::Branch::else_if(Callback<Bool> condition, Callback<> body, Location where) && {
  Tracer::at(where).otherwise(scope_, taken_, [&] {
    const Bool holds = condition();
    assign(taken_, {DType::Bool}, source(holds, where));
    if_({holds, where}, body);
  });
  return {taken_, 0};
}

void detail::Branch::else_(Callback<> body, Location where) && { Tracer::at(where).otherwise(scope_, taken_, body); }

detail::Switch switch_(detail::AnyInteger value) { return Internals::make<detail::Switch>(value); }

detail::Switch::Switch(const Source& value) : matched_(false, value.where) {
  lang::Cells& cells = Tracer::at(value.where).cells;
  value_ = cells.define(cells.read_integer(value, "the value of switch_()"));
}

detail::Switch&& detail::Switch::case_(std::initializer_list<Label> labels, Callback<> body) && {
  Bool chosen(false, Location{});
  for (const Label& label : labels) {
    const lang::PinnedLocation pinned(label.where);
    chosen |= operate<Any, bool>(Op::Eq, {{value_, {}, {}}, label});
    if (!labels_.insert((*lang::fit(label.number, format_of(value_).dtype))[0]).second) {
      fail_at(label.where, ErrorKind::InvalidKernel, "this switch_() has the case {} twice.",
              lang::to_string(label.number));
    }
  }
  matched_ |= Expected<bool>(chosen, Location{});
  if_({chosen, Location{}}, body);
  return std::move(*this);
}

void detail::Switch::default_(Callback<> body, Location where) && {
  if_({operate<bool>(Op::Not, {source(matched_, where)}), where}, body);
}

void while_(detail::Callback<Bool> condition, detail::Callback<> body, Location where) {
  Tracer& tracer = Tracer::at(where);
  const lang::ScopeId scope = tracer.scopes.open(tracer.builder.statement(Op::Loop));
  const Bool goes_on = condition();
  break_if({detail::operate<bool>(Op::Not, {detail::source(goes_on, where)}), where});
  body();
  tracer.scopes.close(scope);
}

void break_if(detail::Expected<bool> condition) { leave_if(Op::BreakIf, condition); }
void continue_if(detail::Expected<bool> condition) { leave_if(Op::ContinueIf, condition); }
void return_if(detail::Expected<bool> condition) { leave_if(Op::ReturnIf, condition); }

Bool and_then(detail::Expected<bool> first, detail::Callback<Bool> second) {
  Bool result = detail::snapshot(first);
  if_(first, [&] { result = second(); });
  return result;
}

Bool or_else(detail::Expected<bool> first, detail::Callback<Bool> second) {
  Bool result = detail::snapshot(first);
  if_({detail::operate<bool>(Op::Not, {first}), first.where}, [&] { result = second(); });
  return result;
}

}  // namespace cubelet

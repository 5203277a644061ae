#include "compiler/check/prove/unmodelled.h"

#include <fmt/format.h>

#include <algorithm>

namespace trampc::prove {
namespace {

struct Use {
  Span span;
  std::string what;
};

// The stack on terms is made of whole words.
bool HasNarrowPart(const Spec& spec, Type type) {
  if (type.detail == kNoIndex) return type.width < 8;
  return std::ranges::any_of(spec.structs[type.detail].members,
                             [&](const StructMember& it) { return HasNarrowPart(spec, it.type); });
}

std::optional<Use> InFrame(const Spec& spec) {
  if (spec.hangs_on_entry) {
    return Use{spec.slots.empty() ? Span() : spec.slots[0].span, "a frame with an `entry` line"};
  }
  for (const Slot& slot : spec.slots) {
    if (HasNarrowPart(spec, slot.type)) return Use{slot.span, "a slot of less than a word"};
  }
  return std::nullopt;
}

std::optional<Use> InContracts(const Spec& spec) {
  for (const Setting key : {Setting::kConvention, Setting::kBody, Setting::kHasReturnAddress,
                            Setting::kPushes, Setting::kAfterBody}) {
    if (spec.setting(key).span.line != 0)
      return Use{spec.setting(key).span, fmt::format("`{}`", KeyOf(key).name)};
  }
  for (const Callee& callee : spec.callees) {
    if (callee.convention != 0) return Use{callee.span, "a callee's own convention"};
  }
  return std::nullopt;
}

const char* InStatement(const Spec& spec, const Statement& statement) {
  const Action action = statement.action;
  const auto kind_of = [&](ExprId id) {
    return id != kNoExpr ? spec.exprs[id].type.kind : Kind::kNone;
  };
  if (statement.moment != Moment::kCall) return "`on`";
  if (action.is(ClaimKind::kEdits) && spec.exprs[statement.a].op != Op::kSlot)
    return "`edits` of anything but a whole slot";
  if (action.is(ClaimKind::kAborts)) return "`aborts`";
  if (action.is(ClaimKind::kWrites) && kind_of(statement.b) == Kind::kToken)
    return "a name for what is written";
  if (action.is(DirectiveKind::kOffer)) return "a callee that another returns";
  const bool returns_number =
      kind_of(statement.a) == Kind::kInt || kind_of(statement.a) == Kind::kWord;
  if (action.is(ClaimKind::kReturns) && returns_number) {
    const Expr& value = spec.exprs[statement.a];
    if (value.op != Op::kInput || !spec.inputs[value.number].domain.is_address)
      return "a number that a callee returns";
  }
  return nullptr;
}

const char* InExpression(const Spec& spec, const Expr& expr) {
  if (expr.op == Op::kQuote || expr.type.kind == Kind::kEnd || expr.is_register(kRflags))
    return "`entry`, `other`, `end` or `rflags`";
  if (expr.op == Op::kAbi && !expr.operands.empty()) return "the placement of a named convention";
  if (expr.op == Op::kMemory && spec.exprs[expr.operands[1]].type.kind == Kind::kLabel)
    return "a label in an address";
  const bool reads_reference = expr.op == Op::kField && expr.number == word_field::kByReference &&
                               spec.exprs[expr.operands[0]].type.detail == kWordRecord;
  return reads_reference ? "`by_reference`" : nullptr;
}

std::optional<Use> InCode(const Spec& spec) {
  for (const Statement& statement : spec.code) {
    if (const char* what = InStatement(spec, statement)) return Use{statement.span, what};
  }
  for (const Expr& expr : spec.exprs) {
    if (const char* what = InExpression(spec, expr)) return Use{{}, what};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> FindUnmodelledPart(const Spec& spec) {
  for (const auto find : {InFrame, InContracts, InCode}) {
    const std::optional<Use> use = find(spec);
    if (!use) continue;
    return fmt::format("{}:{}: the proof does not model {}, so the cases were only searched",
                       spec.files[use->span.file].path, std::max(use->span.line, 1U), use->what);
  }
  return std::nullopt;
}

}  // namespace trampc::prove

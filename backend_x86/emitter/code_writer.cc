#include "backend_x86/emitter/code_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"
#include "backend_x86/short_jumps.h"

namespace trampc::emitter {

CodeWriter::CodeWriter(const NamedSpec& named, const SpecText& text, Definitions& definitions,
                       ValueWriter& values, BaseTracker& bases)
    : spec_(named.spec),
      names_(named.names),
      text_(text),
      definitions_(definitions),
      values_(values),
      bases_(bases),
      instructions_(spec_, text, definitions) {
  for (const Statement& statement : spec_.code) {
    if (!statement.action.is_branch() || spec_.exprs[statement.a].type.kind != Kind::kLabel)
      continue;
    if (ChoosesItsForm({statement.action, {}, Value::Of(LabelId(0))}))
      labels_of_open_jumps_.insert(spec_.exprs[statement.a].number);
  }
}

std::string CodeWriter::WriteMain() {
  const Scope scope("main");
  return definitions_.Define(
      {.part = Part::kCode,
       .name = "main",
       .parameters = scope.variables,
       .body = WriteSequence(StatementId(0), StatementId(spec_.code.size()), {}, scope)});
}

// The use of a block, directly in `outer`, that the statement comes from. None if it is outer's
// own.
BlockUseId CodeWriter::UseWithin(BlockUseId outer, StatementId id) const {
  BlockUseId inner;
  for (BlockUseId use = spec_[id].use; use && use != outer; use = spec_.uses[use.index].outer) {
    if (names_.blocks.contains(use)) inner = use;
  }
  return inner;
}

// Each is an array of one, so that its name is a pointer here as in the functions that it goes to.
std::string CodeWriter::DeclareLabels(StatementId begin, StatementId end, BlockUseId use,
                                      Scope& scope) {
  std::string statements;
  for (StatementId id = begin; id < end; id = spec_[id].end) {
    const Statement& statement = spec_[id];
    if (!statement.action.is(DirectiveKind::kLabel) || UseWithin(use, id)) continue;
    const int64_t label = spec_.exprs[statement.a].number;
    const std::string source = text_.At(statement.span);
    const std::string name =
        scope.Declare("struct jit_label *", source.substr(0, source.find_first_of(": \t")));
    scope.labels[label] = name;
    statements += fmt::format("struct jit_label {0}[1];\n*{0} = jit_new_label(j);\n", name);
    statements += bases_.DeclareLabel(label, scope);
  }
  return statements;
}

std::string CodeWriter::WriteSequence(StatementId begin, StatementId end, BlockUseId use,
                                      Scope scope) {
  std::string statements = DeclareLabels(begin, end, use, scope);
  for (StatementId id = begin, next; id < end; id = next) {
    next = spec_[id].end;
    if (spec_[id].kind == Statement::Kind::kClaims) continue;
    scope.span = spec_[id].span;
    const BlockUseId inner = UseWithin(use, id);
    while (inner && next < end && UseWithin(use, next) == inner) next = spec_[next].end;
    statements += inner ? WriteBlock(id, next, inner, scope) : WriteStatement(id, scope);
  }
  return statements;
}

std::string CodeWriter::WriteBlock(StatementId begin, StatementId end, BlockUseId use,
                                   const Scope& scope) {
  const Expansion& block = names_.blocks.at(use);
  const Scope inner = values_.Pass(block, scope, [&](ExprId argument) {
    for (StatementId id = begin; id < end; id = spec_[id].end) {
      const auto operands = spec_[id].operands();
      if (spec_[id].action.is_machine() && std::ranges::count(operands, argument) > 0) return true;
    }
    return false;
  });
  const std::string body = WriteSequence(begin, end, use, inner);
  if (body.empty()) return "";
  const std::string call = definitions_.Define({.part = Part::kCode,
                                                .name = block.name,
                                                .parameters = inner.variables,
                                                .body = body,
                                                .comment = text_.Quote(block.declaration, false)});
  return Commented(call + ";\n", spec_.uses[use.index].span, !block.arguments.empty());
}

std::string CodeWriter::Commented(const std::string& statements, Span span,
                                  bool quotes_source) const {
  if (statements.empty()) return "";
  std::string remark = quotes_source ? text_.At(span) : "";
  const std::string beside = text_.EndsLine(span) ? text_.CommentBeside(span) : "";
  if (!beside.empty()) remark += (remark.empty() ? "" : ": ") + beside;
  return (text_.BeginsLine(span) ? BlockComment(text_.CommentsAbove(span)) : "") +
         WithComment(statements, remark);
}

std::string CodeWriter::WriteIf(StatementId id, const Scope& scope) {
  const Statement& statement = spec_[id];
  // Such an `if` holds contracts that no call needs.
  if (const Expr& known = spec_.exprs[statement.a]; known.op == Op::kConstant && known.number == 0)
    return "";
  const PossibleBases before = bases_.possible;
  const std::string then =
      WriteSequence(StatementId(id.index + 1), statement.otherwise, statement.use, scope);
  const PossibleBases after_then = std::exchange(bases_.possible, before);
  const std::string otherwise =
      WriteSequence(statement.otherwise, statement.end, statement.use, scope);
  bases_.possible.Join(after_then);
  if (then.empty())
    return otherwise.empty() ? "" : If(values_.WriteOpposite(statement.a, scope).text, otherwise);
  const std::string condition = values_.Write(statement.a, scope).text;
  const bool is_chain = otherwise.starts_with("if (") &&
                        spec_[statement.otherwise].end == statement.end &&
                        spec_[statement.otherwise].kind == Statement::Kind::kIf;
  if (!is_chain) return If(condition, then, otherwise);
  return fmt::format("if ({}) {{\n{}}} else {}", condition, Indented(then), otherwise);
}

std::string CodeWriter::WriteStatement(StatementId id, const Scope& scope) {
  const Statement& statement = spec_[id];
  if (statement.kind == Statement::Kind::kIf) return WriteIf(id, scope);
  if (statement.kind == Statement::Kind::kFor) {
    const auto write_body = [&](const Scope& turn) {
      return WriteSequence(StatementId(id.index + 1), statement.end, statement.use, turn);
    };
    return Commented(bases_.Loop(id,
                                 [&] {
                                   return values_.Loop(statement.a, statement.level,
                                                       names_.loop_variables.at(id), scope,
                                                       write_body);
                                 }),
                     statement.span, false);
  }
  if (statement.action.is_claim()) return "";
  const bool has_places =
      statement.action.is_machine() || statement.action.is(DirectiveKind::kPoints);
  return Commented(has_places ? WriteEachPlace(id, {}, scope) : WriteDirective(id, scope),
                   statement.span, !statement.action.is(DirectiveKind::kLabel));
}

std::string CodeWriter::WriteDirective(StatementId id, const Scope& scope) {
  const Statement& statement = spec_[id];
  switch (statement.action.directive) {
    case DirectiveKind::kLabel: {
      const int64_t label = spec_.exprs[statement.a].number;
      const std::string& name = scope.labels.at(label);
      return (labels_of_open_jumps_.contains(label)
                  ? fmt::format("jit_settle_jumps(j, {});\n", name)
                  : "") +
             fmt::format("jit_place_label(j, {});\n", name) + bases_.PlaceLabel(id, scope);
    }
    case DirectiveKind::kEntry:
      return If("!j->has_entry",
                "j->has_entry = true;\nj->result->entry = j->size;\n" + bases_.Enter());
    case DirectiveKind::kPad:
      return instructions_.WritePadding(id, values_.Write(statement.a, scope));
    case DirectiveKind::kAlign:
      return instructions_.WritePadding(
          id, {fmt::format("jit_padding_to(j, {})", values_.Write(statement.a, scope).text)});
    case DirectiveKind::kBytes: {
      const std::string& bytes = spec_.names[spec_.exprs[statement.a].number];
      return Put({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}) +
             bases_.Follow(id, {}, scope);
    }
    default: return "";
  }
}

// A setting of `encoding` may depend on the inputs too.
std::string CodeWriter::WriteEachSetting(StatementId id, const std::vector<Place>& operands,
                                         const Scope& scope) {
  const auto for_each = [&](Setting key, const auto& write) -> std::string {
    const ExprId value = spec_.setting(key).value;
    if (spec_.exprs[value].op == Op::kConstant) return write(spec_.exprs[value].number != 0);
    const std::string on = write(true);
    const std::string off = write(false);
    return on != off ? If(values_.Write(value, scope).text, on, off) : on;
  };
  return for_each(Setting::kZeroWithXor, [&](bool zero_with_xor) {
    return for_each(Setting::kSignExtend, [&](bool sign_extend) {
      return instructions_.WriteMachine(
          id, operands, {.zero_with_xor = zero_with_xor, .sign_extend = sign_extend});
    });
  });
}

// Branches on the next operand's places; `chosen` has those of the earlier ones.
std::string CodeWriter::WriteEachPlace(StatementId id, std::vector<Place> chosen,
                                       const Scope& scope) {
  const Statement& statement = spec_[id];
  if (chosen.size() < kMostOperands && statement.operands()[chosen.size()] != kNoExpr) {
    const PossibleBases before = bases_.possible;
    PossibleBases after;
    std::vector<Branch> branches;
    chosen.emplace_back();
    for (const Place& place : values_.PlacesOf(statement.operands()[chosen.size() - 1], scope)) {
      chosen.back() = place;
      chosen.back().condition = {};
      bases_.possible = before;
      branches.push_back({place.condition.text, WriteEachPlace(id, chosen, scope)});
      after.Join(bases_.possible);
    }
    bases_.possible = branches.empty() ? before : after;
    if (branches.empty() || !branches.back().condition.empty())
      branches.push_back({"", "jit_cannot_encode(j);\n"});
    return IfChain(branches);
  }
  if (!statement.action.is_machine()) return bases_.Follow(id, chosen, scope);

  // `pop` works out its address once rsp has risen.
  const auto slot =
      std::ranges::find_if(chosen, [](const Place& it) { return it.shape.is_in_frame(); });
  const bool is_followed_first = statement.action.is(isa::Operation::kPop);
  std::string statements = is_followed_first ? bases_.Follow(id, chosen, scope) : "";
  if (slot == chosen.end() || !spec_.hangs_on_entry) {
    statements += WriteEachSetting(id, chosen, scope);
  } else {
    std::vector<Branch> branches;
    std::vector<Place> based = chosen;
    for (const Place& place : bases_.WithBases(id, *slot)) {
      based[slot - chosen.begin()] = place;
      branches.push_back({place.condition.text, WriteEachSetting(id, based, scope)});
    }
    statements += IfChain(branches);
  }
  return is_followed_first ? statements : statements + bases_.Follow(id, chosen, scope);
}

}  // namespace trampc::emitter

// Expands an extern's claims in front of each instruction that offers it.
#include "compiler/resolve/code_writer.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

using Line = syntax::Statement;

void DeclareTokens(Context& context, const std::vector<Line>& body) {
  for (const Line& line : body) {
    if (line.kind == Line::Kind::kInstruction && line.name.text == "returns" &&
        line.operands.size() == 1) {
      const std::string& name = line.operands[0].text;
      if (name != "result" && name != "verdict") context.tokens.insert(name);
    }
    DeclareTokens(context, line.body);
    DeclareTokens(context, line.otherwise);
  }
}

ExprId WithoutDisplacement(const Context& context, ExprId address) {
  while (context[address].op == Op::kDisplace) address = context[address].operands[0];
  return address;
}

ExprId ResolveHolder(Context& context, const Term& term, const Scope& scope) {
  const ExprId holder = Resolve(context, term, scope);
  const Kind kind = context.TypeOf(holder).kind;
  if (kind != Kind::kRegister && kind != Kind::kSlot && kind != Kind::kMemory) {
    context.Fail("type", term.span, "expected a register or a slot, but this is {}",
                 context.Describe(context.TypeOf(holder)));
  }
  return holder;
}

void WriteEffect(CodeWriter& writer, const Line& line, const Scope& scope) {
  Context& context = writer.context;
  const std::string& verb = line.name.text;
  const std::set<std::string> verbs = {"reads", "writes", "returns", "gates", "owes"};
  if (line.kind != Line::Kind::kInstruction || !verbs.contains(verb) || line.operands.size() != 1 ||
      line.result || !line.prefix.text.empty()) {
    context.Fail("misplaced", line.span,
                 "expected `A holds B`, or reads, writes, returns, gates or owes and one operand");
  }
  const Term& operand = line.operands[0];
  if (verb == "reads" || verb == "writes") {
    return writer.Claim(verb == "reads" ? ClaimKind::kReads : ClaimKind::kWrites, line.span,
                        ResolveHolder(context, operand, scope));
  }
  const ExprId value = Resolve(context, operand, scope);
  if (verb == "returns") {
    const bool is_address = context[value].op == Op::kInput &&
                            context.spec.inputs[context[value].number].domain.is_address;
    const Kind kind = context.TypeOf(value).kind;
    if (kind != Kind::kResult && kind != Kind::kVerdict && kind != Kind::kToken && !is_address)
      context.Fail("type", operand.span, "expected `result`, `verdict` or a new name");
    return writer.Claim(ClaimKind::kReturns, line.span, value);
  }
  const CalleeId callee = RequireKnownCallee(context, value, operand.span);
  if (!callee) context.Fail("type", operand.span, "expected an address declared as code(...)");
  context.spec.callees[callee.index].is_awaited = true;
  writer.Add({.action = Action::Of(verb == "gates" ? ClaimKind::kGates : ClaimKind::kOwes),
              .callee = callee,
              .span = line.span});
}

void WriteHolds(CodeWriter& writer, const Line& line, const Scope& scope) {
  Context& context = writer.context;
  const ExprId holder = ResolveHolder(context, line.operands[0], scope);
  const uint32_t view = FindView(context, line.operands[1]);
  if (view == kNoIndex)
    return writer.Claim(ClaimKind::kHolds, line.span, holder,
                        ResolveExpectation(context, line.operands[1], scope));
  const ExprId base =
      context.Make(Op::kSlot, Kind::kSlot, {}, line.span, context.spec.views[view].base);
  writer.Claim(ClaimKind::kHolds, line.span, holder,
               context.Make(Op::kAddressOf, Kind::kSlotAddress, {base}, line.span));
  WriteView(writer, view, line.operands[1], scope);
}

void WriteClaims(CodeWriter& writer, const std::vector<Line>& body, const Scope& scope) {
  Context& context = writer.context;
  for (const Line& line : body) {
    const Nested nested(context, line.span);
    if (line.kind == Line::Kind::kIf) {
      writer.If(
          Resolve(context, line.operands[0], scope, Kind::kBool), line.span,
          [&] { WriteClaims(writer, line.body, scope); },
          [&] { WriteClaims(writer, line.otherwise, scope); });
    } else if (line.kind == Line::Kind::kFor) {
      writer.For(Resolve(context, line.operands[0], scope, Kind::kList), line.span,
                 [&](ExprId variable) {
                   WriteClaims(writer, line.body, scope.With(line.name.text, variable));
                 });
    } else if (line.kind == Line::Kind::kClaim) {
      WriteHolds(writer, line, scope);
    } else if (line.name.text == "super" && scope.owner->replaced) {
      WriteClaims(writer, scope.owner->replaced->body, {scope.names, scope.owner->replaced.get()});
    } else {
      WriteEffect(writer, line, scope);
    }
  }
}

}  // namespace

void DeclareTokens(Context& context) {
  for (const Definition* contract : context.declarations.All("extern")) {
    context.spec.externs.push_back(
        {contract->name.text, contract->name.span, contract->body.empty()});
    for (; contract != nullptr; contract = contract->replaced.get())
      DeclareTokens(context, contract->body);
  }
}

CalleeId FindCallee(const Context& context, ExprId address) {
  const Expr& source = context[WithoutDisplacement(context, address)];
  if (source.op == Op::kInput) return context.spec.inputs[source.number].domain.callee;
  if (source.op == Op::kField) {
    return context.spec.records[context.TypeOf(source.operands[0]).detail]
        .fields[source.number]
        .domain.callee;
  }
  return {};
}

CalleeId RequireKnownCallee(const Context& context, ExprId address, Span span) {
  const Expr& source = context[WithoutDisplacement(context, address)];
  if (source.type.kind == Kind::kWord &&
      (source.op == Op::kConditional || source.op == Op::kVariable || source.op == Op::kElement)) {
    context.Fail("operands", span,
                 "the callee must be known here, for its contract; choose it with `if`");
  }
  return FindCallee(context, address);
}

void WriteContract(CodeWriter& writer, ExprId address, Span offer, bool is_early) {
  Context& context = writer.context;
  const CalleeId callee = FindCallee(context, address);
  if (!callee || context.spec[callee].is_original()) return;
  const Definition& contract = *context.declarations.Find("extern", context.spec[callee].contract);
  // An extern's parameter, if it has one, is the record that holds the address.
  std::vector<ExprId> arguments = context[WithoutDisplacement(context, address)].operands;
  if (contract.words.empty()) arguments.clear();
  const Scope scope = BindParameters(context, contract, arguments, offer);
  writer.Use(offer, [&] {
    writer.Claims(offer, is_early, [&] { WriteClaims(writer, contract.body, scope); });
  });
}

// A routine that an extern `owes` may not be called on its own, even if no code calls that extern.
// So the contracts of code inputs are also written once where they are never generated.
void WriteDormantContracts(Context& context) {
  CodeWriter writer(context);
  for (const Field& input : context.spec.inputs) {
    if (!input.domain.callee) continue;
    writer.Never(input.span, [&] {
      WriteContract(writer, ResolveInput(context, input.name, input.span), input.span, false);
    });
  }
}

ExprId ResolveExpectation(Context& context, const Term& term, const Scope& scope) {
  const ExprId value = Resolve(context, term, scope);
  const Type type = context.TypeOf(value);
  if (type.kind == Kind::kRecord && type.detail == kWordRecord) {
    const ExprId index =
        context.Make(Op::kField, Kind::kInt, {value}, term.span, word_field::kIndex);
    return context.Make(Op::kRetag, Kind::kCallerWord, {index}, term.span);
  }
  if (!IsNumeric(type.kind) && type.kind != Kind::kSlotAddress && type.kind != Kind::kResult &&
      type.kind != Kind::kToken) {
    context.Fail("type", term.span, "nothing can hold {}", context.Describe(type));
  }
  return value;
}

}  // namespace trampc::resolve

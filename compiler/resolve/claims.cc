// Expands an extern's claims in front of each call to it.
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
      line.result) {
    context.Fail("misplaced", line.span,
                 "expected `A holds B`, or reads, writes, returns, gates or owes and one operand");
  }
  const Term& operand = line.operands[0];
  if (verb == "reads" || verb == "writes") {
    return writer.Add(verb == "reads" ? Opcode::kReads : Opcode::kWrites, line.span,
                      ResolveHolder(context, operand, scope));
  }
  const ExprId value = Resolve(context, operand, scope);
  if (verb == "returns") {
    const bool is_address = context[value].op == Op::kInput &&
                            context.spec.inputs[context[value].number].domain.is_address;
    if (context.TypeOf(value).kind < Kind::kResult && !is_address)
      context.Fail("type", operand.span, "expected `result`, `verdict` or a new name");
    return writer.Add(Opcode::kReturns, line.span, value);
  }
  const uint32_t callee = FindCallee(context, value, operand.span);
  if (callee == kNoIndex)
    context.Fail("type", operand.span, "expected an address declared as code(...)");
  context.spec.callees[callee].is_awaited = true;
  writer.Add(verb == "gates" ? Opcode::kGates : Opcode::kOwes, line.span, kNoExpr, kNoExpr, callee);
}

void WriteHolds(CodeWriter& writer, const Line& line, const Scope& scope) {
  Context& context = writer.context;
  const ExprId holder = ResolveHolder(context, line.operands[0], scope);
  const uint32_t view = FindView(context, line.operands[1]);
  if (view == kNoIndex)
    return writer.Add(Opcode::kHolds, line.span, holder,
                      ResolveExpectation(context, line.operands[1], scope));
  const ExprId base =
      context.Make(Op::kSlot, Kind::kSlot, {}, line.span, context.spec.views[view].base);
  writer.Add(Opcode::kHolds, line.span, holder,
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

uint32_t FindCallee(Context& context, ExprId address, Span span) {
  const Expr& source = context[WithoutDisplacement(context, address)];
  if (source.op == Op::kInput) return context.spec.inputs[source.number].domain.callee;
  if (source.op == Op::kField) {
    return context.spec.records[context.TypeOf(source.operands[0]).detail]
        .fields[source.number]
        .domain.callee;
  }
  if (source.type.kind == Kind::kWord &&
      (source.op == Op::kConditional || source.op == Op::kVariable || source.op == Op::kElement)) {
    context.Fail("operands", span,
                 "the callee must be known here, for its contract; choose it with `if`");
  }
  return kNoIndex;
}

void WriteContract(CodeWriter& writer, ExprId address, Span call) {
  Context& context = writer.context;
  const uint32_t callee = FindCallee(context, address, call);
  if (callee == kNoIndex || context.spec.callees[callee].is_original()) return;
  const Definition& contract =
      *context.declarations.Find("extern", context.spec.callees[callee].contract);
  // An extern's parameter, if it has one, is the record that holds the address.
  std::vector<ExprId> arguments = context[WithoutDisplacement(context, address)].operands;
  if (contract.words.empty()) arguments.clear();
  const Scope scope = BindParameters(context, contract, arguments, call);
  const Span outer = std::exchange(writer.caller, call);
  writer.Claims(call, [&] { WriteClaims(writer, contract.body, scope); });
  writer.caller = outer;
}

// A routine that an extern `owes` may not be called on its own, even if no code calls that extern.
// So the contracts of code inputs are also written once where they are never generated.
void WriteDormantContracts(Context& context) {
  CodeWriter writer(context);
  for (const Field& input : context.spec.inputs) {
    if (input.domain.callee == kNoIndex) continue;
    writer.Never(input.span, [&] {
      WriteContract(writer, ResolveInput(context, input.name, input.span), input.span);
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
  if (type.kind > Kind::kWord && type.kind != Kind::kSlotAddress && type.kind != Kind::kResult &&
      type.kind != Kind::kToken) {
    context.Fail("type", term.span, "nothing can hold {}", context.Describe(type));
  }
  return value;
}

}  // namespace trampc::resolve

// Expands an extern's claims in front of each instruction that offers it, and the spec's own claims
// in front of all its code.
#include <utility>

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
    if (line.name.text == "writes" && line.result) context.tokens.insert(line.result->text);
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

void WritePlaceClaim(CodeWriter& writer, const Line& line, const Scope& scope) {
  Context& context = writer.context;
  const std::string& verb = line.name.text;
  const ExprId place = ResolveHolder(context, line.operands[0], scope);
  const bool takes_memory_only = verb == "edits" || writer.moment == Moment::kEntry;
  if (takes_memory_only && !IsPlace(context.TypeOf(place).kind))
    context.Fail("type", line.operands[0].span, "here, `{}` takes a slot or memory", verb);
  const ExprId token = line.result ? Resolve(context, *line.result, scope) : kNoExpr;
  if (line.result && context.TypeOf(token).kind != Kind::kToken)
    context.Fail("type", line.result->span, "expected a new name");
  writer.Claim(verb == "reads"    ? ClaimKind::kReads
               : verb == "writes" ? ClaimKind::kWrites
                                  : ClaimKind::kEdits,
               line.span, place, token);
}

// `leaves PLACE -> VALUE` is a `writes` that says what is written.
void WriteLeaves(CodeWriter& writer, const Line& line, const Scope& scope) {
  Context& context = writer.context;
  const ExprId place = ResolveHolder(context, line.operands[0], scope);
  if (!IsPlace(context.TypeOf(place).kind))
    context.Fail("type", line.operands[0].span, "here, `leaves` takes a slot or memory");
  if (!line.result) context.Fail("misplaced", line.span, "expected `leaves PLACE -> VALUE`");
  const ExprId value = Resolve(context, *line.result, scope);
  const bool is_result =
      context.TypeOf(value).kind == Kind::kResult && line.result->text == "result";
  if (!is_result && context.TypeOf(value).kind != Kind::kInt)
    context.Fail("type", line.result->span, "expected `result` or a number");
  writer.Claim(ClaimKind::kWrites, line.span, place, value);
}

// Besides `holds`.
std::vector<std::string_view> VerbsAt(Moment moment) {
  if (moment == Moment::kCall)
    return {"reads", "writes", "leaves", "edits", "returns", "gates", "owes"};
  if (moment == Moment::kEntry) return {"reads", "writes"};
  return {"reads"};
}

void WriteEffect(CodeWriter& writer, const Line& line, const Scope& scope) {
  Context& context = writer.context;
  const std::string& verb = line.name.text;
  const bool is_of_callee = writer.moment == Moment::kCall;
  const bool is_plain = line.kind == Line::Kind::kInstruction && line.prefix.text.empty() &&
                        (!line.result || ((verb == "writes" || verb == "leaves") && is_of_callee));
  if (is_plain && is_of_callee && verb == "aborts" && line.operands.empty())
    return writer.Claim(ClaimKind::kAborts, line.span, kNoExpr);
  const std::vector<std::string_view> verbs = VerbsAt(writer.moment);
  if (is_of_callee && verb == "follows")
    context.Fail("misplaced", line.span,
                 "`follows` takes one convention, outside any `if` or `for`");
  if (!is_plain || std::ranges::count(verbs, verb) == 0 || line.operands.size() != 1) {
    context.Fail("misplaced", line.span,
                 "expected `A holds B`, or one of these and one operand: {}",
                 fmt::join(verbs, ", "));
  }
  if (verb == "reads" || verb == "writes" || verb == "edits")
    return WritePlaceClaim(writer, line, scope);
  if (verb == "leaves") return WriteLeaves(writer, line, scope);
  const Term& operand = line.operands[0];
  const ExprId value = Resolve(context, operand, scope);
  if (verb == "returns") {
    const Kind kind = context.TypeOf(value).kind;
    if (kind != Kind::kResult && kind != Kind::kVerdict && kind != Kind::kToken &&
        kind != Kind::kInt && kind != Kind::kWord) {
      context.Fail("type", operand.span,
                   "expected `result`, `verdict`, a number, an address or a new name");
    }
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
  if (writer.moment != Moment::kCall)
    context.Fail("misplaced", line.span, "only an extern can show a view");
  const ExprId base =
      context.Make(Op::kSlot, Kind::kSlot, {}, line.span, context.spec.views[view].base);
  writer.Claim(ClaimKind::kHolds, line.span, holder,
               context.Make(Op::kAddressOf, Kind::kSlotAddress, {base}, line.span));
  WriteView(writer, view, line.operands[1], scope);
}

bool NamesConvention(const Line& line) {
  return line.kind == Line::Kind::kInstruction && line.name.text == "follows" &&
         line.operands.size() == 1 && !line.result;
}

// The lines of an extern that are outside any `if` or `for`, with those of its `super`.
std::vector<const Line*> OuterLines(const Definition& contract) {
  std::vector<const Line*> lines;
  bool has_super = false;
  for (const Line& line : contract.body) {
    if (line.name.text == "super" && contract.replaced && !std::exchange(has_super, true)) {
      std::ranges::copy(OuterLines(*contract.replaced), std::back_inserter(lines));
    } else if (line.kind == Line::Kind::kInstruction) {
      lines.push_back(&line);
    }
  }
  return lines;
}

void ReadOuterLines(Context& context, const Definition& contract, Callee& callee) {
  const auto first = std::ranges::find_if(contract.body, NamesConvention);
  if (std::ranges::count_if(contract.body, NamesConvention) > 1) {
    context.Fail("duplicate", std::find_if(first + 1, contract.body.end(), NamesConvention)->span,
                 "`follows` is given twice");
  }
  for (const Line* line : OuterLines(contract)) {
    callee.aborts |= line->name.text == "aborts";
    if (NamesConvention(*line) && (first == contract.body.end() || line == &*first))
      callee.convention = ResolveConvention(context, line->operands[0], {});
  }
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
    } else if (!NamesConvention(line) || writer.moment != Moment::kCall ||
               &body != &scope.owner->body) {
      WriteEffect(writer, line, scope);
    }
  }
}

// No instruction names an address that arrives in a place, or that a callee returns. So its callee
// is offered once, before all the code.
void OfferArrivingCallees(CodeWriter& writer) {
  Context& context = writer.context;
  std::map<ExprId, Span> addresses;
  for (const Statement& claim : context.spec.code) {
    const bool is_given = claim.moment == Moment::kEntry && claim.action.is(ClaimKind::kHolds);
    const ExprId value = is_given ? claim.b : claim.a;
    if ((is_given || claim.action.is(ClaimKind::kReturns)) && context[value].op == Op::kInput)
      addresses.emplace(value, claim.span);
  }
  for (const auto& entry : addresses) {
    const CalleeId callee = FindCallee(context, entry.first);
    if (!callee || context.spec[callee].is_original()) continue;
    writer.Claims(entry.second, true, [&] {
      WriteContract(writer, entry.first, entry.second, true);
      writer.Add({.action = Action::Of(DirectiveKind::kOffer),
                  .a = entry.first,
                  .callee = callee,
                  .span = entry.second});
    });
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

void DeclareCalleeConventions(Context& context) {
  for (Callee& callee : context.spec.callees) {
    if (callee.is_original()) {
      callee.convention = context.spec.ConventionOf(Setting::kBody);
    } else {
      ReadOuterLines(context, *context.declarations.Find("extern", callee.contract), callee);
    }
  }
}

void WriteOwnContract(Context& context) {
  static const std::map<std::string, Moment> kMoments = {
      {"entry", Moment::kEntry}, {"body", Moment::kBody}, {"exit", Moment::kExit}};
  CodeWriter writer(context);
  for (const Definition* contract : context.declarations.All("on")) {
    const auto moment = kMoments.find(contract->name.text);
    if (moment == kMoments.end())
      context.Fail("unknown-name", contract->name.span, "expected `entry`, `body` or `exit`");
    writer.moment = moment->second;
    writer.Claims(contract->name.span, false,
                  [&] { WriteClaims(writer, contract->body, {.owner = contract}); });
  }
  writer.moment = Moment::kCall;
  OfferArrivingCallees(writer);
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
      type.kind != Kind::kToken && type.kind != Kind::kEnd && type.kind != Kind::kAtEntry &&
      type.kind != Kind::kOthers) {
    context.Fail("type", term.span, "nothing can hold {}{}", context.Describe(type),
                 type.kind == Kind::kRegister || IsPlace(type.kind)
                     ? "; `entry(PLACE)` is what it held at entry"
                     : "");
  }
  return value;
}

}  // namespace trampc::resolve

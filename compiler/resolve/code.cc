// Expands the block `main` into one flat list of statements.
#include <fmt/format.h>

#include <optional>

#include "compiler/isa/conventions.h"
#include "compiler/resolve/built_in_names.h"
#include "compiler/resolve/code_writer.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

using Line = syntax::Statement;

// The grammar reads `rep movsb` and `lock not x` as a block with one operand.
std::optional<Line> AsPrefixed(const Line& line) {
  if ((line.name.text != "lock" && line.name.text != "rep") || !line.prefix.text.empty() ||
      !line.form.text.empty() || line.operands.size() != 1)
    return std::nullopt;
  const Term& rest = line.operands[0];
  if (rest.kind != Term::Kind::kReference &&
      (rest.kind != Term::Kind::kUnary || rest.text != "not"))
    return std::nullopt;
  return Line{.span = line.span,
              .name = {rest.text, rest.span},
              .operands = rest.children,
              .prefix = line.name};
}

class BlockExpander {
 public:
  explicit BlockExpander(Context& context) : context_(context), writer_(context) {}

  void ExpandBlock(const Definition& block, std::vector<ExprId> arguments, Span use) {
    const Nested nested(context_, use, &block, block.name.text);
    for (size_t i = 0; context_.quotes_bools && i < arguments.size(); ++i) {
      if (context_.IsConstant(arguments[i]) && context_.TypeOf(arguments[i]).kind == Kind::kBool)
        arguments[i] = context_.Make(Op::kQuote, Kind::kBool, {arguments[i]}, use, i);
    }
    const Scope scope = BindParameters(context_, block, arguments, use);
    if (block.name.text == "main") return Expand(block.body, scope);
    context_.names.blocks[BlockUseId(context_.spec.uses.size())] = {block.name.text,
                                                                    block.name.span, scope.names};
    writer_.Use(use, [&] { Expand(block.body, scope); });
  }

 private:
  // A label is visible in the whole body that declares it, and so is never left out of the code.
  void Expand(const std::vector<Line>& body, Scope scope) {
    std::set<std::string> labels;
    for (const Line& line : body) {
      if (line.kind != Line::Kind::kLabel) continue;
      if (!labels.insert(line.name.text).second) {
        context_.Fail("duplicate", line.span, "the label `{}` is declared twice",
                      Clip(line.name.text));
      }
      if (labels.size() > limits::kMembers)
        context_.Fail("limit", line.span, "these braces hold more than {} labels",
                      limits::kMembers);
      scope.names.emplace_back(line.name.text,
                               context_.Constant(Kind::kLabel, context_.spec.labels++));
    }
    for (const Line& line : body) Expand(line, scope);
  }

  void Expand(const Line& line, const Scope& scope) {
    const Nested nested(context_, line.span);
    if (line.kind == Line::Kind::kInstruction) return ExpandInstruction(line, scope);
    if (line.kind == Line::Kind::kLabel) {
      writer_.Add({.action = Action::Of(DirectiveKind::kLabel),
                   .a = scope.Find(line.name.text),
                   .span = line.span});
    } else if (line.kind == Line::Kind::kIf) {
      const ExprId condition = Resolve(context_, line.operands[0], scope, Kind::kBool);
      writer_.If(
          condition, line.span,
          [&] {
            const Arm arm(context_, condition, true);
            Expand(line.body, scope);
          },
          [&] {
            const Arm arm(context_, condition, false);
            Expand(line.otherwise, scope);
          });
    } else if (line.kind == Line::Kind::kFor) {
      context_.names.loop_variables[StatementId(context_.spec.code.size())] = line.name.text;
      writer_.For(
          Resolve(context_, line.operands[0], scope, Kind::kList), line.span,
          [&](ExprId variable) { Expand(line.body, scope.With(line.name.text, variable)); });
    } else {
      const std::vector<ExprId> sides = ResolveAll(line.operands, scope);
      WritePoints(sides[0], sides[1], line.span);
    }
  }

  void WritePoints(ExprId reg, ExprId address, Span span) {
    if (context_.TypeOf(reg).kind != Kind::kRegister ||
        context_.TypeOf(address).kind != Kind::kSlotAddress) {
      context_.Fail(
          "misplaced", span,
          "a block can say `REGISTER holds &SLOT`; any other `holds` belongs in a contract");
    }
    if (!context_.spec.hangs_on_entry)
      context_.Fail("misplaced", span, "this needs a frame with an `--- entry ---` line");
    writer_.Add(
        {.action = Action::Of(DirectiveKind::kPoints), .a = reg, .b = address, .span = span});
  }

  std::vector<ExprId> ResolveAll(std::span<const Term> terms, const Scope& scope) {
    std::vector<ExprId> values;
    for (const Term& term : terms) values.push_back(Resolve(context_, term, scope));
    return values;
  }

  // A bundled file means the instruction, whatever blocks its importer declares.
  const Definition* FindBlock(const Line& line, const Scope& scope) const {
    const std::string& name = line.name.text;
    if (!line.form.text.empty() || !line.prefix.text.empty()) return nullptr;
    if (name == "super" && scope.owner->replaced) return scope.owner->replaced.get();
    if (context_.IsInBundledFile(line.span) && (isa::FindRow(name) != nullptr || AsPrefixed(line)))
      return nullptr;
    return context_.declarations.Find("block", name);
  }

  [[noreturn]] void FailUnknown(const Line& line) const {
    const std::string name = line.name.text + (line.form.text.empty() ? "" : "." + line.form.text);
    std::vector<std::string> known;
    if (line.prefix.text.empty()) known = context_.declarations.Names("block");
    for (const DirectiveName& directive : kDirectiveNames) known.emplace_back(directive.name);
    for (const isa::Row& row : isa::Rows()) {
      for (const std::string_view spelling : Split(row.names, ' ')) known.emplace_back(spelling);
    }
    context_.Fail("unknown-name", line.name.span, "no instruction {}is named `{}`{}",
                  line.prefix.text.empty() ? "or block " : "", Clip(name), Suggest(name, known));
  }

  void ExpandInstruction(const Line& line, const Scope& scope) {
    if (line.name.text == "call" && line.form.text.empty() && line.prefix.text.empty() &&
        line.operands.size() == 1)
      return ExpandCall(line, scope);
    const Definition* block = FindBlock(line, scope);
    const isa::Row* row = block == nullptr ? isa::FindRow(line.name.text) : nullptr;
    const bool pushes = row != nullptr && (row->operation == isa::Operation::kPush ||
                                           row->operation == isa::Operation::kPushFlags);
    if (line.result && !pushes)
      context_.Fail("misplaced", line.result->span, "only `call` and a push have a `->`");
    if (block != nullptr) {
      std::vector<ExprId> arguments = ResolveAll(line.operands, scope);
      const bool passes_own = block == scope.owner->replaced.get() && line.operands.empty();
      for (size_t i = 0; passes_own && i < scope.owner->words.size(); ++i)
        arguments.push_back(scope.names[i].second);
      return ExpandBlock(*block, std::move(arguments), line.span);
    }
    if (const std::optional<Line> prefixed = AsPrefixed(line))
      return ExpandInstruction(*prefixed, scope);
    const std::optional<Mnemonic> mnemonic = FindMnemonic(context_, line);
    if (!mnemonic) FailUnknown(line);
    const std::vector<ExprId> operands = ResolveAll(line.operands, scope);
    if (mnemonic->action.is(DirectiveKind::kBytes) && !operands.empty())
      return WriteBytes(line, *mnemonic, operands);
    WriteInstruction(writer_, *mnemonic, operands, line.span);
    if (!line.result) return;
    const ExprId slot = Resolve(context_, *line.result, scope, Kind::kSlot);
    WritePoints(context_.Constant(SizedRegister{kRsp}),
                context_.Make(Op::kAddressOf, Kind::kSlotAddress, {slot}, line.span), line.span);
  }

  void Write(const std::string& name, std::vector<ExprId> operands, Span span) {
    WriteInstruction(writer_, {name, Action::Of(name)}, std::move(operands), span);
  }

  // Is the operand that register, or addressed by it, as far as the spec says so outright?
  bool NamesRegister(ExprId operand, Register id) const {
    const Expr& expr = context_[operand];
    if (expr.op == Op::kMemory && expr.operands.size() > 2 && NamesRegister(expr.operands[2], id))
      return true;
    if (expr.op == Op::kMemory || expr.op == Op::kResize || expr.op == Op::kDisplace)
      return NamesRegister(expr.operands[0], id);
    return expr.is_register(id);
  }

  // `call f(a, b) -> place` loads the registers of f's convention, calls, and stores rax.
  void ExpandCall(const Line& line, const Scope& scope) {
    const Term& operand = line.operands[0];
    const bool has_arguments =
        operand.kind == Term::Kind::kCall && !NamesFunction(context_, operand.children[0], scope);
    const auto general = [&](Register id) { return context_.Constant(SizedRegister{id}); };
    const ExprId target = Resolve(context_, has_arguments ? operand.children[0] : operand, scope);
    const Convention convention = ConventionOfCall(context_.spec, FindCallee(context_, target));
    const std::vector<Register>& registers = convention.arguments;
    if (has_arguments) {
      const std::vector<ExprId> arguments =
          ResolveAll(std::span(operand.children).subspan(1), scope);
      if (arguments.size() > registers.size())
        context_.Fail("arity", operand.span, "`call` passes at most {} arguments",
                      registers.size());
      for (size_t i = 0; i < arguments.size(); ++i) {
        for (size_t loaded = 0; loaded < i; ++loaded) {
          const Register id = registers[loaded];
          if (!NamesRegister(arguments[i], id) || arguments[loaded] == general(id)) continue;
          context_.Fail("operands", operand.children[i + 1].span,
                        "by now this register holds argument {}", loaded + 1);
        }
        Write("mov", {general(registers[i]), arguments[i]}, line.span);
      }
    }
    Write("call", {target}, line.span);
    if (line.result)
      Write("mov", {Resolve(context_, *line.result, scope), general(kRax)}, line.span);
  }

  // `bytes "HEX", REGISTER...` names the registers that the bytes spoil.
  void WriteBytes(const Line& line, const Mnemonic& mnemonic, const std::vector<ExprId>& operands) {
    const std::string bytes = DecodeHex(context_, operands[0], line.operands[0].span);
    WriteInstruction(writer_, mnemonic, {context_.Constant(Kind::kText, context_.Intern(bytes))},
                     line.span);
    writer_.Claims(line.span, false, [&] {
      for (size_t i = 1; i < operands.size(); ++i) {
        writer_.Claim(ClaimKind::kSpoils, line.span,
                      Convert(context_, operands[i], Kind::kRegister, line.operands[i].span));
      }
    });
  }

  Context& context_;
  CodeWriter writer_;
};

}  // namespace

void ResolveCode(Context& context) {
  for (const Definition* block : context.declarations.All("block")) {
    if (IsReservedMnemonic(block->name.text))
      context.Fail("duplicate", block->name.span, "`{}` is an instruction", block->name.text);
  }
  DeclareTokens(context);
  DeclareCalleeConventions(context);
  if (const Definition* main = context.declarations.Find("block", "main")) {
    WriteDormantContracts(context);
    WriteOwnContract(context);
    BlockExpander(context).ExpandBlock(*main, {}, main->name.span);
  }
}

}  // namespace trampc::resolve

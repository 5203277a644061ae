// Expands the block `main` into one flat list of statements.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/isa/conventions.h"
#include "compiler/resolve/code_writer.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

using Line = syntax::Statement;

char OperandLetter(Kind kind) {
  switch (kind) {
    case Kind::kRegister: return 'r';
    case Kind::kSlot:
    case Kind::kMemory: return 'm';
    case Kind::kInt: return 'i';
    case Kind::kWord: return 'w';
    case Kind::kSlotAddress: return 'a';
    case Kind::kLabel: return 'l';
    case Kind::kText: return 't';
    default: return '?';
  }
}

struct InstructionShape {
  std::string mnemonic;  // With its suffix.
  Action action;
  std::string_view operands;  // The lists that it takes, in the letters above.
};

const std::vector<InstructionShape>& InstructionShapes() {
  static const auto* const shapes = [] {
    using enum Form;
    auto* all =
        new std::vector<InstructionShape>{{"mov.disp32", Action::Of("mov", kDisp32), "rm mr"},
                                          {"mov.imm32", Action::Of("mov", kImm32), "ri"},
                                          {"mov.imm64", Action::Of("mov", kImm64), "ri rw"},
                                          {"mov.got", Action::Of("mov", kGot), "rw"},
                                          {"lea.disp32", Action::Of("lea", kDisp32), "rm"},
                                          {"add.imm32", Action::Of("add", kImm32), "ri"},
                                          {"sub.imm32", Action::Of("sub", kImm32), "ri"},
                                          {"call.got", Action::Of("call", kGot), "w"},
                                          {"ret.via", Action::Of("ret", kVia), "w"},
                                          {"nop", Action::Of(DirectiveKind::kPad), "i"},
                                          {"align", Action::Of(DirectiveKind::kAlign), "i"},
                                          {"bytes", Action::Of(DirectiveKind::kBytes), "t"},
                                          {"entry", Action::Of(DirectiveKind::kEntry), "-"}};
    const auto add = [&](std::string_view names, std::string_view operands) {
      for (const std::string_view name : Split(names, ' '))
        all->push_back({std::string(name), Action::Of(name), operands});
    };
    add("mov", "rr rm mr ri rw ra mi mw");
    add("lea", "rm");
    add("push inc dec", "r m");
    add("pop", "r");
    add("add sub and or xor cmp", "rr rm mr ri mi");
    add("shl shr sar", "ri mi");
    add("test", "rr mr ri mi");
    add("je jne", "l");
    add("jmp", "l w r m");
    add("call", "w r m");
    add("ret leave endbr64 int3", "-");
    add("fld fstp", "m");
    for (const std::string name : {"je", "jne", "jmp"}) {
      all->push_back({name + ".short", Action::Of(name, kShort), "l"});
      all->push_back({name + ".near", Action::Of(name, kNear), "l"});
    }
    return all;
  }();
  return *shapes;
}

const InstructionShape* FindShape(std::string_view mnemonic) {
  const auto& shapes = InstructionShapes();
  const auto found = std::ranges::find(shapes, mnemonic, &InstructionShape::mnemonic);
  return found != shapes.end() ? &*found : nullptr;
}

class BlockExpander {
 public:
  explicit BlockExpander(Context& context) : context_(context), writer_(context) {}

  void ExpandBlock(const Definition& block, const std::vector<ExprId>& arguments, Span use) {
    const Nested nested(context_, use, &block, block.name.text);
    const auto expand = [&] {
      Expand(block.body, BindParameters(context_, block, arguments, use));
    };
    block.name.text == "main" ? expand() : writer_.Use(use, expand);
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
    flags_are_fresh_ = false;
    if (line.kind == Line::Kind::kLabel) {
      placed_.insert(scope.Find(line.name.text));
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
            flags_are_fresh_ = false;
            Expand(line.otherwise, scope);
          });
    } else if (line.kind == Line::Kind::kFor) {
      writer_.For(
          Resolve(context_, line.operands[0], scope, Kind::kList), line.span,
          [&](ExprId variable) { Expand(line.body, scope.With(line.name.text, variable)); });
    } else {
      context_.Fail("misplaced", line.span, "`holds` belongs in an extern or a view");
    }
    flags_are_fresh_ = false;
  }

  std::vector<ExprId> ResolveAll(std::span<const Term> terms, const Scope& scope) {
    std::vector<ExprId> values;
    for (const Term& term : terms) values.push_back(Resolve(context_, term, scope));
    return values;
  }

  void ExpandInstruction(const Line& line, const Scope& scope) {
    const std::string name = line.name.text + (line.form.text.empty() ? "" : "." + line.form.text);
    if (name == "call" && line.operands.size() == 1) return ExpandCall(line, scope);
    if (line.result) context_.Fail("misplaced", line.result->span, "only `call` has a `->`");
    std::vector<ExprId> operands = ResolveAll(line.operands, scope);
    if (name == "bytes" && !operands.empty()) return WriteBytes(line, operands);
    if (const InstructionShape* shape = FindShape(name)) return Write(*shape, operands, line.span);

    const Definition* block = context_.declarations.Find("block", name);
    if (name == "super" && scope.owner->replaced) {
      block = scope.owner->replaced.get();
      for (size_t i = 0; line.operands.empty() && i < scope.owner->words.size(); ++i)
        operands.push_back(scope.names[i].second);
    }
    if (block == nullptr) {
      std::vector<std::string> known = context_.declarations.Names("block");
      for (const InstructionShape& shape : InstructionShapes()) known.emplace_back(shape.mnemonic);
      context_.Fail("unknown-name", line.name.span, "no instruction or block is named `{}`{}",
                    Clip(name), Suggest(name, known));
    }
    ExpandBlock(*block, operands, line.span);
  }

  // `call f(a, b) -> place` loads rdi, rsi and so on, calls, and stores rax.
  // The register that an operand is, or is addressed by, if the spec names it outright.
  Register BaseRegister(ExprId id) const {
    const Expr& expr = context_[id];
    if (expr.op == Op::kMemory || expr.op == Op::kResize || expr.op == Op::kDisplace)
      return BaseRegister(expr.operands[0]);
    return expr.op == Op::kConstant && expr.type.kind == Kind::kRegister ? expr.reg.id
                                                                         : kNoRegister;
  }

  void ExpandCall(const Line& line, const Scope& scope) {
    const Term& operand = line.operands[0];
    const bool has_arguments =
        operand.kind == Term::Kind::kCall &&
        context_.declarations.Find("let", operand.children[0].text) == nullptr;
    const auto general = [&](Register id) { return context_.Constant(SizedRegister{id}); };
    if (has_arguments) {
      const std::vector<ExprId> arguments =
          ResolveAll(std::span(operand.children).subspan(1), scope);
      if (arguments.size() > kArgumentRegisters.size())
        context_.Fail("arity", operand.span, "`call` passes at most 6 arguments");
      for (size_t i = 0; i < arguments.size(); ++i) {
        for (size_t loaded = 0; loaded < i; ++loaded) {
          const Register id = kArgumentRegisters[loaded];
          if (BaseRegister(arguments[i]) != id || arguments[loaded] == general(id)) continue;
          context_.Fail("operands", operand.children[i + 1].span,
                        "by now this register holds argument {}", loaded + 1);
        }
        Write(*FindShape("mov"), {general(kArgumentRegisters[i]), arguments[i]}, line.span);
      }
    }
    Write(*FindShape("call"),
          {Resolve(context_, has_arguments ? operand.children[0] : operand, scope)}, line.span);
    if (line.result)
      Write(*FindShape("mov"), {Resolve(context_, *line.result, scope), general(kRax)}, line.span);
  }

  // `bytes "HEX", REGISTER...` names the registers that the bytes spoil.
  void WriteBytes(const Line& line, const std::vector<ExprId>& operands) {
    const std::string bytes = DecodeHex(context_, operands[0], line.operands[0].span);
    Write(*FindShape("bytes"), {context_.Constant(Kind::kText, context_.Intern(bytes))}, line.span);
    writer_.Claims(line.span, false, [&] {
      for (size_t i = 1; i < operands.size(); ++i) {
        writer_.Claim(ClaimKind::kSpoils, line.span,
                      Convert(context_, operands[i], Kind::kRegister, line.operands[i].span));
      }
    });
  }

  void CheckOperands(const InstructionShape& shape, const std::vector<ExprId>& operands,
                     Span span) const {
    std::string letters = operands.empty() ? "-" : "";
    std::vector<std::string> described;
    for (const ExprId operand : operands) {
      letters += OperandLetter(context_.TypeOf(operand).kind);
      described.push_back(context_.Describe(context_.TypeOf(operand)));
    }
    if (std::ranges::count(Split(shape.operands, ' '), letters) == 0) {
      context_.Fail("operands", span, "`{}` does not take {}", shape.mnemonic,
                    operands.empty() ? "an empty list of operands"
                                     : fmt::to_string(fmt::join(described, " and ")));
    }
    if (letters == "l" && (placed_.contains(operands[0]) || !context_.IsConstant(operands[0]))) {
      context_.Fail("operands", span,
                    "a jump names one label that comes later; loops run at generation time");
    }
    // This is what lets the checker ignore the flags that padding, accounting and `xor` change.
    if (shape.action.is(isa::Operation::kJumpIf) && !flags_are_fresh_) {
      context_.Fail("operands", span,
                    "`{}` must directly follow the instruction that sets its flags",
                    shape.mnemonic);
    }
  }

  void Write(const InstructionShape& shape, std::vector<ExprId> operands, Span span) {
    CheckOperands(shape, operands, span);
    const Action action = shape.action;
    flags_are_fresh_ = action.is_machine() && (action.row().flags.writes & isa::kZero) != 0;
    operands.resize(kMostOperands, kNoExpr);
    const Statement statement{
        .action = action, .a = operands[0], .b = operands[1], .c = operands[2], .span = span};
    action.is_machine() ? WriteWithOffer(writer_, statement) : writer_.Add(statement);
  }

  Context& context_;
  CodeWriter writer_;
  std::set<ExprId> placed_;
  bool flags_are_fresh_ = false;
};

}  // namespace

void ResolveCode(Context& context) {
  for (const Definition* block : context.declarations.All("block")) {
    if (FindShape(block->name.text) != nullptr)
      context.Fail("duplicate", block->name.span, "`{}` is an instruction", block->name.text);
  }
  DeclareTokens(context);
  if (const Definition* main = context.declarations.Find("block", "main")) {
    WriteDormantContracts(context);
    BlockExpander(context).ExpandBlock(*main, {}, main->name.span);
  }
}

}  // namespace trampc::resolve

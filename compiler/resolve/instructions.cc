// Mnemonics, and whether operands are of the types that the table asks for. Which register an
// operand is may depend on the case, so the encoder judges that, and the widths.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/resolve/code_writer.h"
#include "compiler/source/text.h"
#include "compiler/spec/suffixes.h"

namespace trampc::resolve {
namespace {

using Kinds = std::vector<Kind>;

OperandClasses ClassesOf(Kind kind) {
  using namespace operand_class;
  if (kind == Kind::kRegister) return kAnyRegister;
  if (IsPlace(kind)) return kAnyMemory;
  if (kind == Kind::kInt) return kNumber;
  if (kind == Kind::kWord) return kNumber | kTarget;
  return kind == Kind::kLabel ? kTarget : 0;
}

bool RowTakes(const Action& action, const Kinds& kinds) {
  if (action.is(isa::Operation::kMove) && kinds == Kinds{Kind::kRegister, Kind::kSlotAddress})
    return true;
  std::array<OperandClasses, kMostOperands> given = {};
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (i == kMostOperands || (given[i] = ClassesOf(kinds[i])) == 0) return false;
  }
  return std::ranges::any_of(OperandListsOf(action.row_id),
                             [&](const OperandList& list) { return list.Takes(given); });
}

// Of operands that the row takes.
bool SuffixTakes(Form form, const Kinds& kinds) {
  const auto has = [&](const auto& matches) { return std::ranges::any_of(kinds, matches); };
  const auto is_register = [](Kind kind) { return kind == Kind::kRegister; };
  switch (form) {
    case Form::kShortest:
    case Form::kEvex: return true;
    case Form::kShort:
    case Form::kNear: return kinds[0] == Kind::kLabel;
    case Form::kDisp32: return has(IsPlace) || kinds.back() == Kind::kSlotAddress;
    case Form::kDisp64: return has(is_register) && std::ranges::count(kinds, Kind::kMemory) > 0;
    case Form::kImm32: return has(IsNumeric);
    case Form::kSignedImm32:
    case Form::kImm64: return has(is_register) && has(IsNumeric);
    case Form::kLoad:
    case Form::kStore: return std::ranges::all_of(kinds, is_register);
    case Form::kGot: return kinds.back() == Kind::kWord && !has(IsPlace);
    case Form::kVia: break;
  }
  return false;
}

bool Takes(const Action& action, const Kinds& kinds) {
  switch (action.directive) {
    case DirectiveKind::kPad:
    case DirectiveKind::kAlign: return kinds == Kinds{Kind::kInt};
    case DirectiveKind::kBytes: return kinds == Kinds{Kind::kText};
    case DirectiveKind::kLabel:
    case DirectiveKind::kEntry: return kinds.empty();
    case DirectiveKind::kPoints:
    case DirectiveKind::kOffer: return false;  // They have no mnemonic.
    case DirectiveKind::kNone: break;
  }
  if (action.form == Form::kVia) return kinds == Kinds{Kind::kWord};
  return RowTakes(action, kinds) && SuffixTakes(action.form, kinds);
}

void CheckPrefix(const Context& context, const Mnemonic& mnemonic, const Kinds& kinds, Span span) {
  const Action action = mnemonic.action;
  if (action.prefix == Prefix::kNone) return;
  const bool locks = action.prefix == Prefix::kLock;
  if (!action.is_machine() || !action.row().has(locks ? isa::kLockable : isa::kRepeatable))
    context.Fail("operands", span, "`{}` does not take `{}`", mnemonic.text,
                 locks ? "lock" : "rep");
  if (locks && !IsPlace(kinds[0]))
    context.Fail("operands", span, "`lock` needs a slot or memory as the first operand");
}

}  // namespace

std::optional<Mnemonic> FindMnemonic(const Context& context, const syntax::Statement& line) {
  const std::string& name = line.name.text;
  const std::string& suffix = line.form.text;
  Mnemonic mnemonic{suffix.empty() ? name : name + "." + suffix};
  const isa::Row* row = isa::FindRow(name);
  const auto* directive = std::ranges::find(kDirectiveNames, mnemonic.text, &DirectiveName::name);
  // `nop` alone is the instruction.
  if (directive != kDirectiveNames.end() && (row == nullptr || !line.operands.empty())) {
    mnemonic.action = Action::Of(directive->kind);
  } else if (row == nullptr) {
    return std::nullopt;
  } else if (suffix.empty()) {
    mnemonic.action = Action::Of(name);
  } else if (const Suffix* found = FindSuffix(*row, suffix)) {
    mnemonic.action = Action::Of(name, found->form);
  } else {
    std::vector<std::string_view> known;
    for (const Suffix& other : Suffixes()) {
      if (other.is_for(*row)) known.push_back(other.name);
    }
    context.Fail("unknown-name", line.form.span, "`{}` has no suffix `.{}`{}", name, Clip(suffix),
                 known.empty() ? "" : fmt::format("; it has `.{}`", fmt::join(known, "`, `.")));
  }
  if (!line.prefix.text.empty())
    mnemonic.action.prefix = line.prefix.text == "lock" ? Prefix::kLock : Prefix::kRepeat;
  return mnemonic;
}

void WriteInstruction(CodeWriter& writer, const Mnemonic& mnemonic, std::vector<ExprId> operands,
                      Span span) {
  const Context& context = writer.context;
  Kinds kinds;
  for (const ExprId operand : operands) kinds.push_back(context.TypeOf(operand).kind);
  if (!Takes(mnemonic.action, kinds)) {
    std::string described = operands.empty() ? "an empty list of operands" : "";
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i > 0) described += i + 1 < operands.size() ? ", " : " and ";
      described += context.Describe(context.TypeOf(operands[i]));
    }
    context.Fail("operands", span, "`{}` does not take {}", mnemonic.text, described);
  }
  CheckPrefix(context, mnemonic, kinds, span);
  if (kinds == Kinds{Kind::kLabel} && !context.IsConstant(operands[0]))
    context.Fail("operands", span, "the label must be known here; choose it with `if`");

  operands.resize(kMostOperands, kNoExpr);
  const Statement statement{.action = mnemonic.action,
                            .a = operands[0],
                            .b = operands[1],
                            .c = operands[2],
                            .span = span};
  mnemonic.action.is_machine() ? WriteWithOffer(writer, statement) : writer.Add(statement);
}

}  // namespace trampc::resolve

#include "compiler/check/vocabulary.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/check/spec_annotations.h"
#include "compiler/isa/decode.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

constexpr std::string_view kPlannedRows =
    "mov lea push pop leave add sub and or xor shl shr sar inc dec test cmp je jne jmp call ret "
    "fld "
    "fstp nop endbr64 int3";

bool IsPadding(std::string_view text) {
  std::span bytes(reinterpret_cast<const uint8_t*>(text.data()), text.size());
  while (!bytes.empty()) {
    const isa::Decoded& decoded =
        isa::Decode(bytes.first(std::min(bytes.size(), isa::kLongestInstruction)));
    if (decoded.row == nullptr || decoded.row->operation != isa::Operation::kNothing) return false;
    bytes = bytes.subspan(decoded.length);
  }
  return true;
}

// Is it, or is anything that it is made from, an operand of a kind that the plan does not know?
std::vector<bool> FindForeignOperands(const Spec& spec) {
  std::vector<bool> is_foreign;
  for (const Expr& expr : spec.exprs) {
    const bool is_register = expr.op == Op::kConstant && expr.type.kind == Kind::kRegister;
    const Register id = expr.reg.id;
    is_foreign.push_back(
        (is_register &&
         (expr.reg.width < 4 || IsMask(id) || (IsVector(id) && NumberOf(id) >= 16))) ||
        (expr.op == Op::kMemory && expr.operands.size() > 2) ||
        (expr.op == Op::kResize && expr.number > 0 && expr.number < 4) ||
        std::ranges::any_of(expr.operands, [&](ExprId operand) { return is_foreign[operand]; }));
  }
  return is_foreign;
}

// The ranges of statements that each make a whole trampoline. There is one, except in the spec that
// `diff` joins from two, which has each inside an `if true`.
std::vector<std::pair<uint32_t, uint32_t>> ProgramsOf(const Spec& spec) {
  std::vector<std::pair<uint32_t, uint32_t>> programs;
  for (uint32_t i = 0; i < spec.code.size(); i = spec.code[i].end.index) {
    const Statement& statement = spec.code[i];
    if (statement.kind != Statement::Kind::kIf || spec.exprs[statement.a].op != Op::kConstant)
      return {{0, spec.code.size()}};
    programs.emplace_back(i + 1, statement.end.index);
  }
  return programs;
}

uint32_t PreambleEnd(const Spec& spec, uint32_t begin, uint32_t end) {
  const auto is_entry = [&](uint32_t i) { return spec.code[i].action.is(DirectiveKind::kEntry); };
  uint32_t certain = begin;
  while (certain < end && !is_entry(certain)) certain = spec.code[certain].end.index;
  if (certain >= end) return begin;
  uint32_t first = begin;
  while (!is_entry(first)) ++first;
  // In a loop, what precedes an `entry` also follows that of the turn before.
  for (uint32_t i = begin; i < first; ++i) {
    if (spec.code[i].kind == Statement::Kind::kFor && spec.code[i].end.index > first) return i;
  }
  return first;
}

class ForeignFinder {
 public:
  explicit ForeignFinder(const Spec& spec) : spec_(spec) {}

  std::optional<Foreign> Find(uint32_t begin, uint32_t end) {
    const Statement* previous = nullptr;
    for (uint32_t i = begin; i < end; previous = &spec_.code[i], i = previous->end.index) {
      const Statement& statement = spec_.code[i];
      if (std::string what = Describe(statement, previous, is_preamble_[i]); !what.empty())
        return Foreign{statement.span, std::move(what)};
      const uint32_t middle =
          statement.kind == Statement::Kind::kIf ? statement.otherwise.index : statement.end.index;
      if (auto found = Find(i + 1, middle)) return found;
      if (auto found = Find(middle, statement.end.index)) return found;
    }
    return std::nullopt;
  }

 private:
  // Empty if the plan knows it.
  std::string Describe(const Statement& statement, const Statement* previous, bool is_preamble) {
    const Action action = statement.action;
    if (statement.is_early && needs_early_claims_) return "a callee that no `call` names";
    if (action.is(DirectiveKind::kLabel)) labels_.insert(statement.a);
    if (action.is(DirectiveKind::kBytes) && !is_preamble &&
        !IsPadding(spec_.names[spec_.exprs[statement.a].number]))
      return "`bytes` that do something";
    if (std::ranges::any_of(statement.operands(),
                            [&](ExprId id) { return id != kNoExpr && has_foreign_operand_[id]; }))
      return "operands of this kind";
    if (!action.is_machine()) return "";
    if (action.prefix != Prefix::kNone || std::ranges::count(planned_, action.row().name()) == 0)
      return fmt::format("`{}`", action.row().name());
    if (action.is(isa::Operation::kReturn) && statement.a != kNoExpr && action.form != Form::kVia)
      return "`ret` with a number";
    if (action.is_branch() && spec_.exprs[statement.a].type.kind == Kind::kLabel) {
      if (action.is(isa::Operation::kCall)) return "a call of a label";
      if (labels_.contains(statement.a)) return "a backward jump";
    }
    const bool follows_its_test = previous != nullptr && previous->action.is_machine() &&
                                  (previous->action.row().flags.writes & isa::kZero) != 0;
    if (action.is(isa::Operation::kJumpIf) && !follows_its_test)
      return "flags that outlive the next instruction";
    return "";
  }

  const Spec& spec_;
  const std::vector<std::string_view> planned_ = Split(kPlannedRows, ' ');
  const std::vector<bool> has_foreign_operand_ = FindForeignOperands(spec_);
  const bool needs_early_claims_ = NeedsEarlyClaims(spec_);
  const std::vector<bool> is_preamble_ = FindPreamble(spec_);
  std::set<ExprId> labels_;  // Those that have been placed.
};

}  // namespace

std::vector<bool> FindPreamble(const Spec& spec) {
  std::vector<bool> is_preamble(spec.code.size());
  for (const auto& [begin, end] : ProgramsOf(spec))
    std::fill(is_preamble.begin() + begin, is_preamble.begin() + PreambleEnd(spec, begin, end),
              true);
  return is_preamble;
}

std::optional<Foreign> FindForeign(const Spec& spec) {
  if (!std::ranges::all_of(spec.nops, IsPadding))
    return Foreign{spec.code.empty() ? Span() : spec.code[0].span, "`nops` that do something"};
  for (const auto& [begin, end] : ProgramsOf(spec)) {
    if (std::optional<Foreign> found = ForeignFinder(spec).Find(begin, end)) return found;
  }
  return std::nullopt;
}

}  // namespace trampc

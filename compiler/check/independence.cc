#include "compiler/check/independence.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/check/term_reader.h"
#include "compiler/isa/conventions.h"

namespace trampc {
namespace {

constexpr uint32_t Bits(const auto& registers) {
  uint32_t bits = 0;
  for (const Register id : registers) bits |= 1U << id;
  return bits;
}
constexpr uint32_t kStackRegisters = 1U << kRsp | 1U << kRbp;
constexpr uint32_t kCallerSaved = ~(Bits(kCalleeSavedRegisters) | kStackRegisters);
constexpr uint32_t kArguments = Bits(kArgumentRegisters) | 0xffU << kXmm0;

// What is stored through a register is put down to one more slot, after the last.
constexpr uint32_t kUnnamedMemory = kNoIndex;

bool WritesFirstOperand(const Action& action) {
  return action.is_machine() ? action.row().writes_first()
                             : action.is(ClaimKind::kWrites) || action.is(ClaimKind::kSpoils);
}

struct Footprint {
  uint32_t registers = 0;
  std::set<uint32_t> stores;
  std::set<uint32_t> loads;
};

class Separator {
 public:
  Separator(const Spec& spec, const Traits& traits, const Survey& survey, Bounds& bounds)
      : spec_(spec), survey_(survey), bounds_(bounds) {
    for (size_t i = 0; i < spec.code.size(); ++i)
      result_.treatments.push_back(traits.is_inert[i] ? Treatment::kSkip : Treatment::kRun);
    result_.widenings.resize(spec.code.size());
  }

  Separation Run() && {
    for (const Site& site : survey_.sites) Cross(site);
    std::array<Footprint, kGroups> footprints;
    for (const Site& site : survey_.sites) {
      for (const Group group : {kSignature, kHooks}) {
        if (site.statement != kNoIndex && Varies(site, group))
          AddFootprint(site, footprints[group]);
      }
    }
    CheckSlotsAreApart(footprints);
    uint32_t region_end = 0;
    uint32_t needed_end = 0;
    for (const Site& site : survey_.sites) {
      if (site.statement == kNoIndex) continue;
      if (site.list != kNoIndex && !site.is_claim)
        GroupOf(spec_, site.list) == kSignature ? IsolateWords(site) : JoinTurns(site);
      if (!Varies(site, kHooks)) continue;
      const Statement& statement = spec_.code[site.statement];
      if (site.statement >= region_end) {
        region_end = statement.end.index;
        FenceRegion(site, footprints[kSignature].registers);
      }
      const bool follows_index = statement.view_row && spec_[statement.view_row].index_sign != 0;
      const bool jumps = statement.action.is_branch();
      if (follows_index || jumps || Varies(site, kSignature)) {
        // Once a statement that varies with the signature is reached, the signature decides the
        // rest.
        if (site.statement >= needed_end) result_.needed_statements.insert(site.statement);
        needed_end = std::max(needed_end, statement.end.index);
      }
    }
    return std::move(result_);
  }

 private:
  void Bound(uint32_t statement, std::string_view what) {
    const Span span = spec_.code[statement].span;
    bounds_.insert(fmt::format("{}:{}: {}", spec_.files[span.file].path, span.line, what));
  }

  // Does it depend on more of the group than is crossed with everything else?
  bool Varies(const Site& site, Group group) const {
    return site.dependence.on_element[group] ||
           !std::ranges::includes(result_.crossed[group], site.dependence.observations[group]);
  }

  void Cross(const Site& site) {
    const Dependence& dependence = site.dependence;
    const auto cross = [&](Group group) {
      result_.crossed[group].insert(dependence.observations[group].begin(),
                                    dependence.observations[group].end());
    };
    const bool is_mixed = dependence.on(kSignature) && dependence.on(kHooks);
    if (site.concerns_everything || (is_mixed && site.statement == kNoIndex)) {
      cross(kSignature);
      cross(kHooks);
    } else if (is_mixed && !(site.is_claim && site.hooks_come_first)) {
      if (dependence.on_element[kSignature] && dependence.on_element[kHooks])
        Bound(site.statement,
              "this depends on both an argument and a hook, so only some pairs were tried");
      cross(dependence.on_element[kHooks] ? kSignature : kHooks);
    }
  }

  uint32_t RegistersIn(ExprId id) const {
    const Expr& expr = spec_.exprs[id];
    if (expr.type.kind != Kind::kRegister && expr.type.element != Kind::kRegister) return 0;
    if (expr.op == Op::kConstant) return expr.reg.id < 32 ? 1U << expr.reg.id : 0;
    if (expr.op == Op::kField) return kArguments | 1U << kRax;
    if (expr.op == Op::kVariable) return ~kStackRegisters;
    uint32_t registers = 0;
    for (const ExprId operand : expr.operands) registers |= RegistersIn(operand);
    return registers;
  }

  std::set<uint32_t> MemoryIn(ExprId id) const {
    if (id == kNoExpr) return {};
    if (spec_.exprs[id].type.kind == Kind::kSlot) return SlotsIn(spec_, id);
    const Expr* memory = &spec_.exprs[id];
    while (memory->op == Op::kResize || memory->op == Op::kDisplace)
      memory = &spec_.exprs[memory->operands[0]];
    const bool is_fixed = memory->op == Op::kMemory && memory->operands.size() == 2 &&
                          RegistersIn(memory->operands[0]) == 0;
    return memory->type.kind == Kind::kMemory && !is_fixed ? std::set{kUnnamedMemory}
                                                           : std::set<uint32_t>();
  }

  void AddFootprint(const Site& site, Footprint& footprint) const {
    const Statement& statement = spec_.code[site.statement];
    const Action action = statement.action;
    if (statement.kind != Statement::Kind::kInstruction ||
        (site.is_claim && !WritesFirstOperand(action)))
      return;
    if (action.is(isa::Operation::kCall)) footprint.registers |= kCallerSaved;
    if (action.is(isa::Operation::kPush) || action.is(isa::Operation::kPop) ||
        action.is(isa::Operation::kLeave))
      footprint.registers |= 1U << kRsp;
    if (WritesFirstOperand(action)) footprint.registers |= RegistersIn(statement.a);
    (WritesFirstOperand(action) ? footprint.stores : footprint.loads).merge(MemoryIn(statement.a));
    if (!action.is(isa::Operation::kAddress)) footprint.loads.merge(MemoryIn(statement.b));
  }

  void CheckSlotsAreApart(const std::array<Footprint, kGroups>& footprints) {
    for (const Group group : {kSignature, kHooks}) {
      const Footprint& other = footprints[1 - group];
      for (const uint32_t slot : footprints[group].stores) {
        if (!other.stores.contains(slot) && !other.loads.contains(slot)) continue;
        bounds_.insert(
            fmt::format("{} is used both by code that depends on the signature and by code that "
                        "depends on the hooks, so only some pairs were tried",
                        slot == kUnnamedMemory ? "memory behind a register"
                                               : "`" + spec_.slots[slot].name + "`"));
      }
    }
  }

  void ForEachSiteIn(const Site& region, const auto& visit) const {
    const Site* const end = survey_.sites.data() + survey_.sites.size();
    for (const Site* site = &region;
         site != end && site->statement < spec_.code[region.statement].end.index; ++site)
      visit(*site);
  }

  // No value passes in a register between code that varies with the hooks and the code around it.
  void FenceRegion(const Site& region, uint32_t set_by_signature) {
    const Statement& statement = spec_.code[region.statement];
    if (statement.kind == Statement::Kind::kInstruction || region.dependence.on(kSignature)) {
      for (const ExprId observation : region.dependence.observations[kHooks])
        result_.crossed[kHooks].insert(observation);
      if (statement.kind == Statement::Kind::kInstruction) return;
    }
    if (survey_.groups[kSignature].lists.empty()) return;
    Footprint footprint;
    ForEachSiteIn(region, [&](const Site& site) { AddFootprint(site, footprint); });
    if ((footprint.registers & kStackRegisters) != 0)
      Bound(region.statement,
            "the hooks decide where the stack is, so only some pairs of signature and hooks were "
            "tried");
    result_.treatments[region.statement] = Treatment::kMark;
    result_.widenings[region.statement].spoil_at_begin |=
        region.is_claim ? 0 : set_by_signature & ~kStackRegisters;
    result_.widenings[region.statement].spoil_at_end |= footprint.registers & ~kStackRegisters;
  }

  void JoinTurns(const Site& loop) {
    result_.treatments[loop.statement] = Treatment::kMark;
    result_.widenings[loop.statement].joins_turns = loop.tells_elements_apart;
  }

  // The field of the loop's word that places a memory operand: 8 * w.index or 8 * w.stack.
  std::optional<int64_t> PlacingField(ExprId id, uint32_t level) const {
    const Expr& expr = spec_.exprs[id];
    const auto is_constant = [&](size_t i, int64_t number) {
      return spec_.exprs[expr.operands[i]].op == Op::kConstant &&
             spec_.exprs[expr.operands[i]].number == number;
    };
    const auto is_fixed = [&](size_t i) { return spec_.exprs[expr.operands[i]].free_levels == 0; };
    if (expr.op == Op::kResize || expr.op == Op::kToWord ||
        (expr.op == Op::kDisplace && is_constant(1, 4)))
      return PlacingField(expr.operands[0], level);
    if (expr.op == Op::kDisplace && spec_.exprs[expr.operands[0]].op == Op::kSlot)
      return PlacingField(expr.operands[1], level);
    if (expr.op == Op::kMemory && expr.operands.size() == 2 && is_fixed(0))
      return PlacingField(expr.operands[1], level);
    if (expr.op != Op::kMultiply || !(is_constant(0, 8) || is_constant(1, 8))) return std::nullopt;
    const Expr& field = spec_.exprs[expr.operands[is_constant(0, 8) ? 1 : 0]];
    if (field.op != Op::kField || field.free_levels != 1U << level ||
        spec_.exprs[field.operands[0]].type.detail != kWordRecord)
      return std::nullopt;
    return field.number == word_field::kIndex || field.number == word_field::kStack
               ? std::optional(field.number)
               : std::nullopt;
  }

  bool IsOwnRegister(ExprId id) const {
    const Expr& expr = spec_.exprs[id];
    return expr.op == Op::kField || (expr.op == Op::kResize && IsOwnRegister(expr.operands[0]));
  }

  // A word's code may touch its own register, its own word of a slot, and scratch registers.
  bool KeepsToItself(const Site& loop, const Site& site, uint32_t& scratch) {
    const Statement& statement = spec_.code[site.statement];
    const Action action = statement.action;
    if (statement.kind != Statement::Kind::kInstruction || action.is(DirectiveKind::kLabel))
      return true;
    if (statement.a != kNoExpr && spec_.exprs[statement.a].type.kind == Kind::kLabel) {
      return std::any_of(&statement, spec_.code.data() + spec_.code[loop.statement].end.index,
                         [&](const Statement& later) {
                           return later.action.is(DirectiveKind::kLabel) && later.a == statement.a;
                         });
    }
    if (!IsSelfContained(action)) return false;
    for (const ExprId operand : {statement.a, statement.b}) {
      if (operand == kNoExpr || IsOwnRegister(operand)) continue;
      const bool is_written = operand == statement.a && WritesFirstOperand(action);
      if ((RegistersIn(operand) & (is_written ? kArguments | kStackRegisters : kArguments)) != 0)
        return false;
      if (is_written) scratch |= RegistersIn(operand);
      for (const uint32_t slot : MemoryIn(operand)) {
        if (slot != kUnnamedMemory && spec_.slots[slot].area == Slot::Area::kCaller) continue;
        const std::optional<int64_t> field =
            PlacingField(operand, spec_.code[loop.statement].level);
        const std::pair<int64_t, bool> placing(field.value_or(-1),
                                               loop.is_packed && field == word_field::kStack);
        if ((is_written && !field) || placings_.emplace(slot, placing).first->second != placing)
          return false;
      }
    }
    return true;
  }

  void IsolateWords(const Site& loop) {
    uint32_t scratch = 0;
    ForEachSiteIn(loop, [&](const Site& site) {
      if (!KeepsToItself(loop, site, scratch))
        Bound(site.statement,
              "the code for one argument may touch another's, so only some signatures were tried");
    });
    result_.treatments[loop.statement] = Treatment::kMark;
    result_.widenings[loop.statement].spoil_between |= scratch;
    result_.widenings[loop.statement].spoil_at_end |= scratch;
  }

  const Spec& spec_;
  const Survey& survey_;
  Bounds& bounds_;
  Separation result_;
  std::map<uint32_t, std::pair<int64_t, bool>> placings_;  // By slot.
};

// No case makes the statement longer than this.
int64_t LongestEncoding(const Spec& spec, const Statement& statement) {
  constexpr int64_t kUnbounded = 1 << 20;
  if (statement.kind == Statement::Kind::kFor) return kUnbounded;
  if (statement.kind != Statement::Kind::kInstruction || statement.action.is_claim() ||
      statement.action.is(DirectiveKind::kLabel) || statement.action.is(DirectiveKind::kEntry))
    return 0;
  if (statement.a == kNoExpr) return 4;
  const Expr& a = spec.exprs[statement.a];
  if (statement.action.is(DirectiveKind::kBytes)) return std::ssize(spec.names[a.number]);
  if (statement.action.is(DirectiveKind::kPad) || statement.action.is(DirectiveKind::kAlign))
    return a.op == Op::kConstant ? std::min(a.number, kUnbounded) : kUnbounded;
  const Kind b = statement.b != kNoExpr ? spec.exprs[statement.b].type.kind : Kind::kNone;
  if (a.type.kind == Kind::kMemory || b == Kind::kMemory) return 15;
  return a.type.kind == Kind::kLabel || a.type.kind == Kind::kWord ? 6 : 11;
}

}  // namespace

Separation Separate(const Spec& spec, const Traits& traits, const Survey& survey, Bounds& bounds) {
  return Separator(spec, traits, survey, bounds).Run();
}

bool EncodingAlwaysFits(const Spec& spec, const Traits& traits, Bounds& bounds) {
  const size_t bounds_before = bounds.size();
  const auto bound = [&](Span span, std::string_view what) {
    bounds.insert(fmt::format("{}:{}: {} was measured only on the cases tried",
                              spec.files[span.file].path, span.line, what));
  };
  // Measures from `first` to the label, or to the end.
  const auto measure = [&](uint32_t first, ExprId label, int64_t limit) {
    if (traits.foreign) return false;
    int64_t bytes = 0;
    for (uint32_t i = first;
         i < spec.code.size() && bytes <= limit &&
         (!spec.code[i].action.is(DirectiveKind::kLabel) || spec.code[i].a != label);) {
      bytes += LongestEncoding(spec, spec.code[i]);
      i = spec.code[i].kind == Statement::Kind::kClaims ? spec.code[i].end.index : i + 1;
    }
    return bytes <= limit;
  };
  for (uint32_t i = 0; i < spec.code.size(); ++i) {
    if (spec.code[i].action.form == Form::kShort && !measure(i + 1, spec.code[i].a, INT8_MAX))
      bound(spec.code[i].span, "the reach of this short jump");
  }
  const SettingValue& limit = spec.setting(Setting::kMaxSize);
  if (limit.span.line != 0 && limit.error.empty()) {
    const Expr& most = spec.exprs[limit.value];
    if (most.op != Op::kConstant ||
        !measure(0, kNoExpr, std::min<int64_t>(most.number, (1 << 20) - 1)))
      bound(limit.span, "the size of the code");
  }
  return bounds.size() == bounds_before;
}

}  // namespace trampc

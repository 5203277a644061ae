#include "compiler/check/traits.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace trampc {
namespace {

bool IsBuiltIn(const Field& field) { return field.span.line == 0; }

// A wide input may be passed on, or compared with a constant. Anything else needs all its values.
void NoteWideOperand(const Spec& spec, const Expr& expr, size_t position, ExprTraits& own,
                     Traits& traits) {
  const Field* field = FieldOf(spec, expr.operands[position]);
  const bool compares = expr.op == Op::kEqual || expr.op == Op::kLess || expr.op == Op::kContains;
  if (field == nullptr || field->domain.type.kind == Kind::kList || IsBuiltIn(*field) ||
      !IsTooWideToTry(field->domain))
    return;
  if (compares) {
    const Expr& other = spec.exprs[expr.operands[1 - position]];
    const std::vector<ExprId> values =
        other.op == Op::kList ? other.operands : std::vector{expr.operands[1 - position]};
    for (const ExprId value : values) {
      if (spec.exprs[value].op == Op::kConstant) {
        traits.compared[field].insert(spec.exprs[value].number);
      } else {
        own.sampled = field;
      }
    }
  } else if (field->domain.type.kind != Kind::kWord) {
    own.sampled = field;
  }
}

ExprTraits Derive(const Spec& spec, const Expr& expr, Traits& traits) {
  ExprTraits own;
  const uint16_t level = 1U << expr.level;
  for (size_t i = 0; i < expr.operands.size(); ++i) {
    const ExprTraits& operand = traits.exprs[expr.operands[i]];
    const bool is_bound = i == 1 && (expr.op == Op::kSum || expr.op == Op::kFilter);
    own.groups |= operand.groups;
    own.positional_levels |=
        is_bound ? operand.positional_levels & ~level : operand.positional_levels;
    own.reads_result |= operand.reads_result;
    own.reads_other_scalar |= operand.reads_other_scalar;
    own.may_fault |= operand.may_fault;
    if (operand.sampled != nullptr) own.sampled = operand.sampled;
    NoteWideOperand(spec, expr, i, own, traits);
    // Words are only tried as unknown addresses and as the constants that they are compared with.
    const Expr& side = spec.exprs[expr.operands[i]];
    if (expr.op == Op::kEqual && side.type.kind == Kind::kWord && side.op != Op::kConstant &&
        FieldOf(spec, expr.operands[i]) == nullptr) {
      static const Field computed_word{"a computed word"};
      own.sampled = &computed_word;
    }
  }
  own.may_fault |= (expr.op >= Op::kMultiply && expr.op <= Op::kShiftRight) ||
                   expr.op == Op::kElement || expr.op == Op::kSetBits;
  if (expr.op == Op::kPosition || expr.op == Op::kEarlier) own.positional_levels |= level;
  if (expr.op == Op::kField && spec.exprs[expr.operands[0]].type.detail == kWordRecord &&
      expr.number != word_field::kArgument) {
    own.positional_levels |= expr.free_levels;
  }
  if (expr.op == Op::kAbi) {
    own.reads_result = expr.number == int64_t(AbiFact::kResultWords) ||
                       expr.number == int64_t(AbiFact::kResultInMemory);
    if (!own.reads_result) own.groups = 1U << kSignature;
  }
  if (expr.op == Op::kInput && expr.type.kind == Kind::kList) {
    own.groups = 1U << GroupOf(spec, expr.number);
  } else if (expr.op == Op::kInput) {
    (expr.number == spec.signature.result ? own.reads_result : own.reads_other_scalar) = true;
  }
  return own;
}

// Everything that a case's outcome can depend on. Defaults are left out: a case may override them.
std::vector<ExprId> Roots(const Spec& spec) {
  std::vector<ExprId> roots;
  for (const Statement& statement : spec.code)
    roots.insert(roots.end(), {statement.a, statement.b, statement.c});
  for (const Slot& slot : spec.slots)
    roots.insert(roots.end(),
                 {slot.count, slot.condition, slot.offset, slot.pad_to, slot.pad_plus});
  for (const Requirement& rule : spec.requirements) roots.push_back(rule.condition);
  for (const Requirement& rule : spec.assumptions) roots.push_back(rule.condition);
  for (const Waiver& waiver : spec.waivers) roots.push_back(waiver.condition);
  for (const SettingValue& setting : spec.settings) roots.push_back(setting.value);
  std::erase(roots, kNoExpr);
  return roots;
}

void FindWhatIsRead(const Spec& spec, Traits& traits) {
  std::vector<bool> is_read(spec.exprs.size());
  std::vector<bool> is_exposed(spec.exprs.size());
  for (const ExprId root : Roots(spec)) is_read[root] = is_exposed[root] = true;
  // Operands come before the expressions that use them.
  for (ExprId id = spec.exprs.size(); id-- > 0;) {
    if (!is_read[id]) continue;
    const Expr& expr = spec.exprs[id];
    const ExprTraits& own = traits.exprs[id];
    const bool is_result_term = own.reads_result && !own.reads_other_scalar && own.groups == 0 &&
                                expr.free_levels == 0 && !expr.needs_frame &&
                                expr.type.kind <= Kind::kEnum;
    if (is_result_term && is_exposed[id]) traits.result_terms.push_back(id);
    if (const Field* field = FieldOf(spec, id)) traits.read_fields.insert(field);
    if (expr.op == Op::kConstant && expr.type.kind == Kind::kInt)
      traits.integers.insert(expr.number);
    for (const ExprId operand : expr.operands) {
      is_read[operand] = true;
      if (is_exposed[id] && !is_result_term) is_exposed[operand] = true;
    }
  }
}

void FindUniformFields(const Spec& spec, Traits& traits) {
  std::vector<std::set<ExprId>> values(spec.bit_fields.size());
  std::vector<bool> is_literal(spec.exprs.size());
  for (const ExprId root : Roots(spec)) is_literal[root] = true;
  for (const Expr& expr : spec.exprs) {
    for (const ExprId operand : expr.operands)
      is_literal[operand] = is_literal[operand] || expr.op != Op::kSetBits;
  }
  for (ExprId id = 0; id < spec.exprs.size(); ++id) {
    if (!is_literal[id] || spec.exprs[id].op != Op::kSetBits) continue;
    std::map<int64_t, ExprId> given;
    for (const Expr* part = &spec.exprs[id]; part->op == Op::kSetBits;
         part = &spec.exprs[part->operands[0]])
      given[part->number] = part->operands[1];
    for (uint32_t field = 0; field < values.size(); ++field) {
      if (spec.bit_fields[field].bits == spec.bit_fields[spec.exprs[id].number].bits)
        values[field].insert(given.contains(field) ? given[field] : kNoExpr);
    }
  }
  for (const std::set<ExprId>& value : values) {
    const ExprId id = value.size() == 1 ? *value.begin() : kNoExpr;
    traits.is_uniform.push_back(id != kNoExpr && traits.exprs[id].groups == 1U << kSignature &&
                                spec.exprs[id].free_levels == 0 && !spec.exprs[id].needs_frame);
  }
}

class EffectFinder {
 public:
  using Effect = std::tuple<Statement::Kind, uint64_t, std::array<ExprId, kMostOperands>, size_t>;

  EffectFinder(const Spec& spec, Traits& traits) : spec_(spec), traits_(traits) {}

  // What the statements do to the machine, in a form that can be compared.
  std::vector<Effect> Find(uint32_t begin, uint32_t end) {
    std::vector<Effect> effects;
    bool has_returned = false;
    for (uint32_t i = begin; i < end; i = spec_.code[i].end.index) {
      const Statement& statement = spec_.code[i];
      if (statement.action.is(DirectiveKind::kLabel)) has_returned = false;
      if (begin == 0 && IsFirstEntry(i)) {
        Silence(0, i);
        effects.clear();
      }
      const std::vector<Effect> own = has_returned ? std::vector<Effect>() : EffectsOf(i);
      if (own.empty()) Silence(i, statement.end.index);
      effects.insert(effects.end(), own.begin(), own.end());
      has_returned |= statement.action.is(isa::Operation::kReturn);
    }
    return effects;
  }

 private:
  bool IsFirstEntry(uint32_t index) const {
    const auto is_entry = [](const Statement& it) { return it.action.is(DirectiveKind::kEntry); };
    return is_entry(spec_.code[index]) &&
           std::none_of(spec_.code.begin(), spec_.code.begin() + index, is_entry);
  }

  void Silence(uint32_t begin, uint32_t end) {
    for (uint32_t i = begin; i < end; ++i) traits_.is_inert[i] = traits_.is_cosmetic[i] = true;
  }

  bool IsInert(uint32_t index) const {
    const Statement& statement = spec_.code[index];
    const Action action = statement.action;
    const auto is_constant = [&](ExprId id) {
      return id == kNoExpr || spec_.exprs[id].op == Op::kConstant;
    };
    if (action.is(isa::Operation::kNothing) || action.is(DirectiveKind::kBytes)) return true;
    if (action.is(DirectiveKind::kPad) || action.is(DirectiveKind::kAlign))
      return is_constant(statement.a) && spec_.exprs[statement.a].number > 0;
    // A counter at a fixed address, which is not shared, and whose flags no jump reads.
    const Expr& shares = spec_.exprs[spec_.setting(Setting::kShares).value];
    if (shares.op != Op::kList || !shares.operands.empty()) return false;
    if (!IsSelfContained(action) || action.row().flags.writes == 0 || !is_constant(statement.b) ||
        spec_.exprs[statement.a].op != Op::kMemory)
      return false;
    const bool reads_register =
        statement.b != kNoExpr && spec_.exprs[statement.b].type.kind == Kind::kRegister;
    const Expr& base = spec_.exprs[spec_.exprs[statement.a].operands[0]];
    const bool feeds_jump =
        index + 1 < spec_.code.size() && spec_.code[index + 1].action.is(isa::Operation::kJumpIf);
    return base.is_register(kRip) && !reads_register && !feeds_jump &&
           !traits_.exprs[statement.a].may_fault;
  }

  std::vector<Effect> EffectsOf(uint32_t index) {
    const Statement& statement = spec_.code[index];
    if (statement.kind == Statement::Kind::kInstruction) {
      if (IsInert(index)) return {};
      Action action = statement.action;
      const bool has_thunk = std::exchange(action.form, Form::kShortest) == Form::kVia;
      return {{statement.kind,
               action.key(),
               {has_thunk ? kNoExpr : statement.a, statement.b, statement.c},
               statement.view_row ? statement.view_row.index : statement.callee.index}};
    }
    if (statement.is_early) return {};
    const bool is_if = statement.kind == Statement::Kind::kIf;
    std::vector<Effect> effects =
        Find(index + 1, is_if ? statement.otherwise.index : statement.end.index);
    const std::vector<Effect> otherwise =
        is_if ? Find(statement.otherwise.index, statement.end.index) : std::vector<Effect>();
    if (effects == otherwise && (statement.a == kNoExpr || !traits_.exprs[statement.a].may_fault)) {
      traits_.is_cosmetic[index] = true;
      return effects;
    }
    effects.insert(effects.begin(),
                   {statement.kind, effects.size(), statement.operands(), otherwise.size()});
    effects.insert(effects.end(), otherwise.begin(), otherwise.end());
    return effects;
  }

  const Spec& spec_;
  Traits& traits_;
};

}  // namespace

bool IsSelfContained(const Action& action) {
  using enum isa::Operation;
  constexpr std::array kOperations = {kMove,      kAddress,   kAdd,        kSubtract,
                                      kIncrement, kDecrement, kAnd,        kOr,
                                      kXor,       kShiftLeft, kShiftRight, kShiftRightSigned};
  return action.is_machine() && action.row().flags.reads == 0 &&
         std::ranges::count(kOperations, action.row().operation) > 0;
}

Group GroupOf(const Spec& spec, uint32_t list_input) {
  return list_input == spec.signature.args ? kSignature : kHooks;
}

const Field* FieldOf(const Spec& spec, ExprId id) {
  const Expr& expr = spec.exprs[id];
  if (expr.op == Op::kInput) return &spec.inputs[expr.number];
  return expr.op == Op::kField
             ? &spec.records[spec.exprs[expr.operands[0]].type.detail].fields[expr.number]
             : nullptr;
}

bool IsTooWideToTry(const Domain& domain) {
  const Kind kind = domain.scalar_kind();
  return kind == Kind::kWord || kind == Kind::kText ||
         (kind == Kind::kInt &&
          static_cast<uint64_t>(domain.high) - static_cast<uint64_t>(domain.low) >=
              kMostIntegersTried);
}

Traits::Traits(const Spec& spec)
    : foreign(FindForeign(spec)),
      is_preamble(FindPreamble(spec)),
      is_inert(spec.code.size()),
      is_cosmetic(spec.code.size()) {
  for (const Expr& expr : spec.exprs) exprs.push_back(Derive(spec, expr, *this));
  FindWhatIsRead(spec, *this);
  FindUniformFields(spec, *this);
  if (!foreign) EffectFinder(spec, *this).Find(0, spec.code.size());
}

}  // namespace trampc

#include "compiler/check/prove/cases/defaults.h"

#include <algorithm>

namespace trampc::prove {
namespace {

// Every expression but the defaults of inputs, and the bounds that lists put on themselves.
std::vector<ExprId> RootsOf(const Spec& spec) {
  std::vector<ExprId> roots;
  for (const Requirement& rule : spec.requirements) {
    if (std::ranges::count(spec.inputs, rule.span, &Field::span) == 0)
      roots.push_back(rule.condition);
  }
  for (const Requirement& rule : spec.assumptions) roots.push_back(rule.condition);
  for (const Waiver& waiver : spec.waivers) roots.push_back(waiver.condition);
  for (const SettingValue& setting : spec.settings) roots.push_back(setting.value);
  for (const Slot& slot : spec.slots)
    roots.insert(roots.end(),
                 {slot.count, slot.condition, slot.offset, slot.pad_to, slot.pad_plus});
  for (const Statement& statement : spec.code)
    roots.insert(roots.end(), {statement.a, statement.b, statement.c});
  return roots;
}

}  // namespace

// An expression comes after its operands, and after the defaults that it may read.
Defaults::Defaults(const Spec& spec) : spec_(spec), is_read_(spec.inputs.size()) {
  for (const Expr& expr : spec.exprs) {
    const auto any = [&](const std::vector<bool>& marks) {
      return std::ranges::any_of(expr.operands, [&](ExprId id) { return marks[id]; });
    };
    may_fault_.push_back(any(may_fault_) || Faults(expr));
    reads_order_.push_back(any(reads_order_) || expr.op == Op::kPosition ||
                           expr.op == Op::kEarlier);
  }
  std::vector<ExprId> roots = RootsOf(spec);
  std::vector<ExprId> tests;
  for (const Field& input : spec.inputs) {
    if (input.fallback == kNoExpr) continue;
    std::vector<uint32_t> sources;
    if (input.domain.type.element != Kind::kRecord || !AddSources(input.fallback, sources, tests))
      roots.push_back(input.fallback);
    for (const uint32_t source : sources) is_read_[source] = true;
  }
  is_read_whole_ = InputsReadBy(std::move(roots), false);
  // Where one element goes then depends on the others, even if only through another default.
  const std::vector<bool> is_tested = InputsReadBy(std::move(tests), true);
  for (size_t i = 0; i < is_tested.size(); ++i)
    is_read_whole_[i] = is_read_whole_[i] || is_tested[i];
}

bool Defaults::Faults(const Expr& expr) const {
  using enum Op;
  const auto may_fault = [&](const Field& field) {
    return field.fallback != kNoExpr && spec_.exprs[field.fallback].op != kConstant &&
           (field.domain.type.kind == Kind::kInt || field.fallback >= may_fault_.size() ||
            may_fault_[field.fallback]);
  };
  if (expr.op == kInput) return may_fault(spec_.inputs[expr.number]);
  if (expr.op == kField)
    return may_fault(spec_.records[spec_.exprs[expr.operands[0]].type.detail].fields[expr.number]);
  if (expr.op == kSum) return spec_.exprs[expr.operands[1]].type.kind != Kind::kBool;
  return (expr.op >= kAdd && expr.op <= kShiftRight) || expr.op == kRange || expr.op == kElement ||
         expr.op == kDisplace || expr.op == kSetBits || expr.op == kMemory;
}

// Is the list made of whole inputs, of which it drops some elements? `others` gets what it tests.
bool Defaults::AddSources(ExprId list, std::vector<uint32_t>& sources,
                          std::vector<ExprId>& others) const {
  const Expr& expr = spec_.exprs[list];
  if (may_fault_[list] || reads_order_[list]) return false;
  if (expr.op == Op::kInput) sources.push_back(expr.number);
  if (expr.op == Op::kFilter) others.push_back(expr.operands[1]);
  if (expr.op == Op::kFilter || expr.op == Op::kReverse)
    return AddSources(expr.operands[0], sources, others);
  if (expr.op == Op::kConcatenate && expr.operands[0] != expr.operands[1] && sources.size() < 64)
    return AddSources(expr.operands[0], sources, others) &&
           AddSources(expr.operands[1], sources, others);
  return expr.op == Op::kInput || (expr.op == Op::kList && expr.operands.empty());
}

std::vector<bool> Defaults::InputsReadBy(std::vector<ExprId> roots, bool follows_defaults) const {
  std::vector<bool> inputs(spec_.inputs.size());
  std::vector<bool> is_reached(spec_.exprs.size());
  while (!roots.empty()) {
    const ExprId id = roots.back();
    roots.pop_back();
    if (id == kNoExpr || is_reached[id]) continue;
    is_reached[id] = true;
    const Expr& expr = spec_.exprs[id];
    if (expr.op == Op::kInput) inputs[expr.number] = true;
    if (expr.op == Op::kInput && follows_defaults)
      roots.push_back(spec_.inputs[expr.number].fallback);
    roots.insert(roots.end(), expr.operands.begin(), expr.operands.end());
  }
  return inputs;
}

bool Defaults::Reads(ExprId id, uint32_t input) const { return InputsReadBy({id}, true)[input]; }

bool Defaults::Matters(const Field& field) const {
  if (field.fallback == kNoExpr) return false;
  const Expr& value = spec_.exprs[field.fallback];
  if (value.op == Op::kConstant || (value.op == Op::kList && value.operands.empty())) return false;
  const Kind kind = field.domain.type.kind;
  if (kind == Kind::kBool || kind == Kind::kText) return may_fault_[field.fallback];
  std::vector<uint32_t> sources;
  std::vector<ExprId> others;
  return field.domain.type.element != Kind::kRecord ||
         !AddSources(field.fallback, sources, others) ||
         !std::ranges::all_of(sources, [&](uint32_t source) { return IsOnlySortedOut(source); });
}

}  // namespace trampc::prove

#include "compiler/diff/prove/shared_inputs.h"

#include <algorithm>

namespace trampc::prove {
namespace {

const Field* FindField(const std::vector<Field>& fields, const std::string& name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found != fields.end() ? &*found : nullptr;
}

// Does `wide` take every value of `narrow`? The length of an input has a rule of its own.
bool Includes(const Spec& of_wide, const Domain& wide, const Spec& of_narrow, const Domain& narrow,
              bool is_field) {
  const auto is_member = [&](uint32_t word) {
    return std::ranges::any_of(
        wide.members, [&](uint32_t it) { return of_wide.names[it] == of_narrow.names[word]; });
  };
  return wide.low <= narrow.low && wide.high >= narrow.high &&
         (!is_field || wide.max_length >= narrow.max_length) &&
         wide.is_address >= narrow.is_address && std::ranges::all_of(narrow.members, is_member);
}

}  // namespace

SharedInputs::SharedInputs(const Spec& joint, const Spec& lead, const Spec& other)
    : spec(joint), lead_(lead), other_(other) {
  Pair(spec.inputs, lead.inputs, other.inputs, false);
}

void SharedInputs::Pair(std::vector<Field>& fields, const std::vector<Field>& leads,
                        const std::vector<Field>& others, bool is_record) {
  for (Field& field : fields) {
    const Field* was = FindField(leads, field.name);
    const Field* now = FindField(others, field.name);
    if (was == nullptr || now == nullptr) {
      const bool is_needed = now != nullptr && now->fallback == kNoExpr && !now->is_offset &&
                             !(now->domain.is_address && now->domain.type.kind == Kind::kWord);
      if (is_needed || (was != nullptr && was->in_set)) narrower = is_needed ? now : was;
      // So that the machine knows the address for a routine's.
      if (now != nullptr) field.domain.callee = now->domain.callee;
      continue;
    }
    if (!twins_.emplace(was, now).second) continue;
    twins_.emplace(now, was);
    const Type type = was->domain.type;
    if (type.kind != now->domain.type.kind || type.element != now->domain.type.element)
      throw OutOfEffort();
    CompareRanges(*was, *now, is_record);
    Domain& domain = field.domain;
    std::tie(domain.low, domain.high, domain.max_length) =
        std::tie(was->domain.low, was->domain.high, was->domain.max_length);
    std::erase_if(domain.members, [&](uint32_t word) {
      return std::ranges::none_of(was->domain.members,
                                  [&](uint32_t it) { return lead_.names[it] == spec.names[word]; });
    });
    if (type.detail != kNoIndex)
      Pair(spec.records[domain.type.detail].fields, lead_.records[type.detail].fields,
           other_.records[now->domain.type.detail].fields, true);
  }
}

void SharedInputs::CompareRanges(const Field& was, const Field& now, bool is_record) {
  const bool is_respelled =
      was.domain.type.kind == Kind::kBool && !was.spelling.empty() && was.spelling != now.spelling;
  const bool is_now_needed = was.fallback != kNoExpr && now.fallback == kNoExpr;
  if (is_respelled || is_now_needed || !Includes(other_, now.domain, lead_, was.domain, is_record))
    narrower = &now;
  if (is_record && !Includes(lead_, was.domain, other_, now.domain, true)) wider.push_back(&now);
}

bool SharedInputs::HaveSameDefault(const Field& was, const Field& now) {
  if (was.fallback == kNoExpr || now.fallback == kNoExpr) return true;
  return AreSame(was.fallback, now.fallback);
}

bool SharedInputs::AreSame(ExprId was, ExprId now) {
  if (const auto known = are_same_.find({was, now}); known != are_same_.end()) return known->second;
  const Expr& a = lead_.exprs[was];
  const Expr& b = other_.exprs[now];
  const auto field = [](const Spec& of, const Expr& it) -> const Field& {
    return it.op == Op::kInput ? of.inputs[it.number]
                               : of.records[of.exprs[it.operands[0]].type.detail].fields[it.number];
  };
  const auto is_same_itself = [&] {
    if (a.op == Op::kInput || a.op == Op::kField)
      return field(lead_, a).name == field(other_, b).name &&
             HaveSameDefault(field(lead_, a), field(other_, b));
    if (a.op == Op::kSetBits)
      return lead_.bit_fields[a.number].mask() == other_.bit_fields[b.number].mask();
    const bool is_name =
        a.op == Op::kConstant && (a.type.kind == Kind::kEnum || a.type.kind == Kind::kText);
    return is_name ? lead_.names[a.number] == other_.names[b.number] : a.number == b.number;
  };
  return are_same_[{was, now}] =
             a.op == b.op && a.type.kind == b.type.kind && a.level == b.level && a.reg == b.reg &&
             is_same_itself() &&
             std::ranges::equal(a.operands, b.operands,
                                [this](ExprId x, ExprId y) { return AreSame(x, y); });
}

TermEvaluator::Policy SharedInputs::Policy(const Spec& reader) {
  return [this, is_lead = &reader == &lead_](const Field& field, const std::string& path) {
    using enum TermEvaluator::Use;
    const auto twin = twins_.find(&field);
    if (twin == twins_.end()) {
      if (!is_lead) new_paths_.insert(path);
      return kSometimes;
    }
    const Field& was = is_lead ? field : *twin->second;
    const Field& now = is_lead ? *twin->second : field;
    if (was.fallback == kNoExpr || now.fallback == kNoExpr) return kNever;
    return HaveSameDefault(was, now) && !lead_defaults_.Matters(was) &&
                   !other_defaults_.Matters(now)
               ? kNever
               : kSometimes;
  };
}

Bool SharedInputs::UseNewInputs(Unknowns& unknowns) const {
  Bool uses_one = false;
  for (const std::string& path : new_paths_) uses_one |= unknowns.IsGiven(path);
  return uses_one;
}

}  // namespace trampc::prove

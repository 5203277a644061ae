#include "compiler/check/search/clues.h"

#include <algorithm>

namespace trampc::search {
namespace {

// The constants that a text, or a list of them, is made of.
void AddTexts(const Spec& spec, ExprId id, std::vector<std::string>& texts) {
  std::set<ExprId> open = {id};
  // An operand comes before what uses it, so each is visited once.
  while (!open.empty()) {
    const Expr& expr = spec.exprs[open.extract(std::prev(open.end())).value()];
    if (expr.type.kind != Kind::kText && expr.type.element != Kind::kText) continue;
    open.insert(expr.operands.begin(), expr.operands.end());
    if (expr.op == Op::kConstant && std::ranges::count(texts, spec.names[expr.number]) == 0)
      texts.push_back(spec.names[expr.number]);
  }
}

const Field* FieldReadBy(const Spec& spec, const Expr& expr) {
  if (expr.op == Op::kInput) return &spec.inputs[expr.number];
  if (expr.op != Op::kField) return nullptr;
  return &spec.records[spec.exprs[expr.operands[0]].type.detail].fields[expr.number];
}

// The names of the inputs and fields that a word may come from.
std::set<std::string> SourcesOf(const Spec& spec, ExprId word) {
  std::set<std::string> names;
  std::set<ExprId> seen;
  for (std::vector<ExprId> open = {word}; !open.empty();) {
    const ExprId id = open.back();
    open.pop_back();
    if (id == kNoExpr || !seen.insert(id).second) continue;
    const Expr& expr = spec.exprs[id];
    if (expr.type.kind != Kind::kWord && expr.type.element != Kind::kWord) continue;
    open.insert(open.end(), expr.operands.begin(), expr.operands.end());
    if (const Field* field = FieldReadBy(spec, expr)) {
      names.insert(field->name);
      open.push_back(field->fallback);
    }
    for (const Field& input : spec.inputs) {
      if (expr.op == Op::kVariable && input.domain.type.element == Kind::kWord)
        names.insert(input.name);
    }
  }
  return names;
}

// `mov` of 0 may be an `xor`, which writes the flags. `mov.got` of a number is longer.
bool AddressValuesMatter(const Spec& spec) {
  const auto has = [&](const auto& is_wanted) {
    return std::ranges::any_of(spec.code, [&](const Statement& it) {
      return it.kind == Statement::Kind::kInstruction && is_wanted(it);
    });
  };
  const auto moves_address = [&](Form form) {
    return has([&](const Statement& it) {
      return it.action.is(isa::Operation::kMove) && it.action.form == form &&
             spec.exprs[it.a].type.kind == Kind::kRegister && !SourcesOf(spec, it.b).empty();
    });
  };
  const auto is_set = [&](Setting key) {
    const SettingValue& setting = spec.setting(key);
    if (setting.span.line == 0) return false;
    const Expr& value = spec.exprs[setting.value];
    return value.op != Op::kConstant || value.number != 0;
  };
  const bool reads_flags = has([](const Statement& it) {
    return it.action.is(DirectiveKind::kBytes) ||
           (it.action.is_machine() && it.action.row().flags.reads != 0);
  });
  const bool counts_bytes = is_set(Setting::kMaxSize) ||
                            has([](const Statement& it) { return it.action.form == Form::kShort; });
  return (is_set(Setting::kZeroWithXor) && reads_flags && moves_address(Form::kShortest)) ||
         (counts_bytes && moves_address(Form::kGot));
}

}  // namespace

Clues::Clues(const Spec& of) : spec(of), address_values_matter(AddressValuesMatter(of)) {
  for (const Record& record : spec.records) {
    for (const Field& field : record.fields) unread.insert(&field);
  }
  // The checker itself reads the signature, and looks for the call of each hook in a list.
  for (uint32_t i = 0; i < spec.inputs.size(); ++i) {
    const bool is_of_signature = i == spec.signature.result || i == spec.signature.variadic;
    if (!is_of_signature && spec.inputs[i].domain.type.element != Kind::kRecord)
      unread.insert(&spec.inputs[i]);
  }
  const auto is_number = [](const Expr& expr) {
    return expr.op == Op::kConstant &&
           (expr.type.kind == Kind::kInt || expr.type.kind == Kind::kWord);
  };
  for (const Expr& expr : spec.exprs) {
    unread.erase(FieldReadBy(spec, expr));
    if (is_number(expr)) numbers.push_back(expr.number);
    if (expr.op == Op::kFilter || expr.op == Op::kSum) AddTexts(spec, expr.operands[0], texts);
    if (expr.op != Op::kEqual && expr.op != Op::kLess && expr.op != Op::kContains) continue;
    bool compares_words = false;
    for (const ExprId id : expr.operands) {
      if (is_number(spec.exprs[id])) compared_numbers.push_back(spec.exprs[id].number);
      AddTexts(spec, id, texts);
      compares_words |= spec.exprs[id].type.kind == Kind::kWord;
    }
    if (compares_words)
      compared_words.push_back(
          {SourcesOf(spec, expr.operands[0]), SourcesOf(spec, expr.operands[1])});
  }
  for (const BitField& field : spec.bit_fields)
    numbers.push_back(static_cast<int64_t>(field.mask() >> field.shift));
  for (std::vector<int64_t>* list : {&numbers, &compared_numbers}) {
    std::ranges::sort(*list);
    list->erase(std::unique(list->begin(), list->end()), list->end());
  }
}

}  // namespace trampc::search

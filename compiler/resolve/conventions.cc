// Declarations of calling conventions, and what a spec can ask of one.
#include <algorithm>
#include <bit>

#include "compiler/resolve/context.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

struct ListMember {
  std::string_view name;
  std::vector<Register> Convention::*field;
  bool is_of_vectors;
};
constexpr auto kListMembers =
    std::to_array<ListMember>({{"arguments", &Convention::arguments, false},
                               {"vector_arguments", &Convention::vector_arguments, true},
                               {"results", &Convention::results, false}});

struct BoolMember {
  std::string_view name;
  bool Convention::*field;
};
constexpr auto kBoolMembers =
    std::to_array<BoolMember>({{"by_position", &Convention::by_position},
                               {"extends_narrow", &Convention::extends_narrow},
                               {"clears_direction", &Convention::clears_direction}});

struct NumberMember {
  std::string_view name;
  uint32_t Convention::*field;
  int64_t least;
  int64_t most;
};
constexpr auto kNumberMembers =
    std::to_array<NumberMember>({{"skips", &Convention::skips, 0, kGeneralRegisters},
                                 {"home_words", &Convention::home_words, 0, 64},
                                 {"stack_alignment", &Convention::stack_alignment, 8, 64},
                                 {"red_zone", &Convention::red_zone, 0, 4096}});

template <typename Member, size_t kCount>
const Member* FindIn(const std::array<Member, kCount>& table, std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Member::name);
  return found != table.end() ? found : nullptr;
}

[[noreturn]] void FailNoMember(const Context& context, const std::string& name, Span span,
                               std::vector<std::string> known) {
  const auto add = [&](const auto& table) {
    for (const auto& member : table) known.emplace_back(member.name);
  };
  add(kListMembers);
  add(kBoolMembers);
  add(kNumberMembers);
  context.Fail("unknown-name", span, "a convention has no `{}`{}", Clip(name),
               Suggest(name, known));
}

std::vector<SizedRegister> FixedRegisters(Context& context, const Term& term) {
  const Expr list = context[Resolve(context, term, {}, Kind::kList)];
  const auto is_fixed = [&](ExprId id) {
    return context.IsConstant(id) && context.TypeOf(id).kind == Kind::kRegister;
  };
  if (list.op != Op::kList || !std::ranges::all_of(list.operands, is_fixed))
    context.Fail("type", term.span, "expected a fixed list of registers");
  std::vector<SizedRegister> registers;
  for (const ExprId id : list.operands) {
    const SizedRegister reg = registers.emplace_back(context[id].reg);
    if (reg.id == kRsp || reg.id == kRip || IsX87(reg.id) || reg.width < 8)
      context.Fail("operands", term.span, "a convention cannot name {}", RegisterName(reg));
  }
  return registers;
}

std::vector<Register> CarryingRegisters(Context& context, const Term& term, bool are_vectors) {
  std::vector<Register> ids;
  for (const SizedRegister reg : FixedRegisters(context, term)) {
    if (!(are_vectors ? IsVector(reg.id) : IsGeneral(reg.id))) {
      context.Fail("operands", term.span, "expected {} registers, not {}",
                   are_vectors ? "vector" : "general", RegisterName(reg));
    }
    if (std::ranges::count(ids, reg.id) > 0)
      context.Fail("duplicate", term.span, "{} is listed twice", RegisterName(reg));
    ids.push_back(reg.id);
  }
  return ids;
}

void SetMember(Context& context, const syntax::Member& member, Convention& convention) {
  const std::string& name = member.name.text;
  const Term& value = member.value;
  context.AllowClauses(member.clauses, {});
  if (name == "keeps" || name == "spoils") {
    for (const SizedRegister reg : FixedRegisters(context, value))
      convention.kept_bytes[reg.id] = name == "keeps" ? reg.width : 0;
  } else if (const ListMember* list = FindIn(kListMembers, name)) {
    convention.*list->field = CarryingRegisters(context, value, list->is_of_vectors);
  } else if (const NumberMember* number = FindIn(kNumberMembers, name)) {
    convention.*number->field = ResolveConstant(context, value, number->least, number->most);
    if (!std::has_single_bit(convention.stack_alignment))
      context.Fail("number", value.span, "expected a power of two");
  } else if (const BoolMember* truth = FindIn(kBoolMembers, name)) {
    const ExprId given = Resolve(context, value, {}, Kind::kBool);
    if (!context.IsConstant(given)) context.Fail("type", value.span, "expected `true` or `false`");
    convention.*truth->field = context[given].number != 0;
  } else if (name != "like") {
    FailNoMember(context, name, member.name.span, {"like", "keeps", "spoils"});
  }
}

Convention BuildConvention(Context& context, const Definition& definition) {
  Convention convention;
  for (const syntax::Member& member : definition.members) {
    if (member.name.text == "like")
      convention = context.spec.conventions[ResolveConvention(context, member.value, {})];
  }
  convention.name = definition.name.text;
  for (const syntax::Member& member : definition.members) SetMember(context, member, convention);
  // Any signature can then be placed.
  const auto require = [&](bool holds, const char* what) {
    if (!holds) context.Fail("type", definition.name.span, "a convention needs {}", what);
  };
  require(convention.arguments.size() > convention.skips,
          "a register in `arguments` that it does not skip, or `like: sysv`");
  require(convention.results.size() >= (convention.by_position ? 1 : 2),
          convention.by_position ? "a register in `results`"
                                 : "two registers in `results`, unless it goes by position");
  require(
      !convention.by_position || convention.vector_arguments.size() == convention.arguments.size(),
      "as many `vector_arguments` as `arguments`, to go by position");
  return convention;
}

ExprId RegisterList(Context& context, const std::vector<SizedRegister>& registers, Span span) {
  Expr list{.op = Op::kList, .type = {Kind::kList, Kind::kRegister}};
  for (const SizedRegister reg : registers) list.operands.push_back(context.Constant(reg));
  return context.Make(list, span);
}

}  // namespace

void DeclareConventions(Context& context) {
  for (const Definition* definition : context.declarations.All("convention")) {
    context.DeclareGlobal(definition->name);
    context.spec.conventions.push_back(BuildConvention(context, *definition));
    context.conventions[definition->name.text] = context.spec.conventions.size() - 1;
  }
}

uint32_t ResolveConvention(Context& context, const Term& term, const Scope& scope) {
  if (term.kind == Term::Kind::kReference && scope.Find(term.text) == kNoExpr &&
      !context.globals.contains(term.text)) {
    const std::vector<std::string> known = context.declarations.Names("convention");
    const std::string hint = Suggest(term.text, known);
    context.Fail("unknown-name", term.span, "no convention `{}` is declared before this{}",
                 Clip(term.text),
                 hint.empty() ? "; `import \"conventions\"` has the usual ones" : hint);
  }
  const ExprId convention = Resolve(context, term, scope, Kind::kConvention);
  if (!context.IsConstant(convention))
    context.Fail("type", term.span, "a convention cannot depend on an input");
  return context[convention].number;
}

ExprId SelectFromConvention(Context& context, ExprId convention, const Term& field) {
  if (!context.IsConstant(convention))
    context.Fail("type", field.span, "a convention cannot depend on an input");
  const ExprId fact = ResolveAbiFact(context, field.text, convention, field.span);
  if (fact != kNoExpr) return fact;
  const Convention& declared = context.spec.conventions[context[convention].number];
  if (field.text == "keeps") return RegisterList(context, declared.KeptRegisters(), field.span);
  if (const ListMember* list = FindIn(kListMembers, field.text)) {
    std::vector<SizedRegister> registers;
    for (const Register id : declared.*list->field)
      registers.push_back({id, static_cast<uint8_t>(list->is_of_vectors ? 16 : 8)});
    return RegisterList(context, registers, field.span);
  }
  if (const NumberMember* number = FindIn(kNumberMembers, field.text))
    return context.Constant(Kind::kInt, declared.*number->field);
  if (const BoolMember* truth = FindIn(kBoolMembers, field.text))
    return context.Constant(Kind::kBool, declared.*truth->field);
  FailNoMember(
      context, field.text, field.span,
      {"keeps", "words", "result_words", "stack_words", "stack_align", "result_in_memory"});
}

}  // namespace trampc::resolve

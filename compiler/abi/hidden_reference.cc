#include "compiler/abi/hidden_reference.h"

#include <algorithm>
#include <charconv>

#include "compiler/abi/dwarf_types.h"

namespace trampc::c_abi {
namespace {

// The declarations of one special member. There are several only if they have constraints, or if
// one takes a const object and another does not.
struct SpecialMember {
  void Add(const Die& declaration) {
    const bool is_defaulted = declaration.Number(DW_AT_defaulted) == DW_DEFAULTED_in_class;
    ++(declaration.Flag(DW_AT_deleted) ? deleted : is_defaulted ? defaulted : provided);
  }
  int count() const { return deleted + defaulted + provided; }

  int deleted = 0;
  int defaulted = 0;
  int provided = 0;
};

struct SpecialMembers {
  SpecialMember destructor;
  SpecialMember constructors;  // Those that copy or move.
  bool has_move_assignment = false;
  bool has_virtual = false;
  bool may_have_constraints = false;  // On a constructor.
  bool may_have_default_arguments = false;
  bool has_unconstrained_provided = false;
};

// What a compiler, with its flags, leaves out.
struct Omissions {
  bool defaulted = true;     // And deleted: every special member then looks provided.
  bool constraints = true;   // gcc 14 and later put them in a symbol, after a `Q`.
  bool has_concepts = true;  // The language has constraints at all.
};

Omissions OmissionsOf(const Die& unit) {
  const std::string_view producer = unit.Text(DW_AT_producer);
  const auto has = [&](const char* text) { return producer.find(text) != producer.npos; };
  // clang says how a class is passed, unless it is held to strict DWARF.
  if (!producer.starts_with("GNU ")) return {};
  int major = 0;
  std::from_chars(producer.begin() + producer.find(' ', sizeof "GNU") + 1, producer.end(), major);
  Dwarf_Half version = 0;
  dwarf_cu_info(unit.raw()->cu, &version, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  return {.defaulted = major < 7 || (version < 5 && (has(" -gstrict-dwarf") || !has(" -"))),
          .constraints = major < 14 || has(" -fabi-version"),
          .has_concepts = producer.starts_with("GNU C++2") || has(" -fconcepts")};
}

// Only a member of a template can have a constraint. The library of a gcc that omits them has one
// only on a constructor that has a twin.
bool MayBeConstrained(const Die& member, bool has_twin, const Omissions& omitted) {
  const std::string_view symbol = member.LinkageName();
  if (!omitted.has_concepts || (!symbol.empty() && symbol.find('I') == symbol.npos)) return false;
  return has_twin || (omitted.constraints || symbol.empty() ? !symbol.starts_with("_ZNSt")
                                                            : symbol.find('Q') != symbol.npos);
}

SpecialMembers ReadSpecialMembers(const Die& die, const Omissions& omitted) {
  const std::string_view class_name = die.Name().substr(0, die.Name().find('<'));
  SpecialMembers members;
  std::vector<std::pair<Die, const void*>> constructors;  // Each with its parameter's type.
  for (const Die& child : die.Children()) {
    members.has_virtual |= child.Number(DW_AT_virtuality).value_or(0) != 0;
    if (child.Tag() != DW_TAG_subprogram || child.Flag(DW_AT_artificial)) continue;
    if (child.Name().starts_with('~')) members.destructor.Add(child);
    if (child.Name() != class_name && child.Name() != "operator=") continue;

    std::vector<Die> parameters = ParametersOf(child);
    std::erase_if(parameters,
                  [](const Die& parameter) { return parameter.Flag(DW_AT_artificial); });
    const auto reference = parameters.empty() ? std::nullopt : WithoutAliases(parameters[0].Type());
    if (!reference) continue;
    const bool moves = reference->Tag() == DW_TAG_rvalue_reference_type;
    if (!moves && reference->Tag() != DW_TAG_reference_type) continue;
    const auto source = WithoutAliases(reference->Type());
    if (!source || source->identity() != die.identity()) continue;
    if (child.Name() != class_name) {
      members.has_move_assignment |= moves;
    } else if (parameters.size() > 1) {
      members.may_have_default_arguments = true;
    } else {
      constructors.emplace_back(child, reference->identity());
    }
  }
  for (const auto& [constructor, parameter] : constructors) {
    const int before = members.constructors.provided;
    members.constructors.Add(constructor);
    const bool may_be_constrained = MayBeConstrained(
        constructor,
        std::ranges::count(constructors, parameter, &std::pair<Die, const void*>::second) > 1,
        omitted);
    members.may_have_constraints |= may_be_constrained;
    members.has_unconstrained_provided |=
        members.constructors.provided > before && !may_be_constrained;
  }
  return members;
}

}  // namespace

void InferHiddenReference(const Die& die, const Die& unit, DebugType& record) {
  const Omissions omitted = OmissionsOf(unit);
  const SpecialMembers members = ReadSpecialMembers(die, omitted);
  const SpecialMember& destructor = members.destructor;
  const SpecialMember& constructors = members.constructors;
  const bool has_no_trivial_constructor =
      constructors.defaulted == 0 && (constructors.count() > 0 || members.has_move_assignment);
  if (omitted.defaulted && !members.has_virtual && destructor.count() + constructors.count() > 0) {
    record.reference_doubt =
        "this DWARF does not say which special members are defaulted; build it with -gdwarf-5";
  } else if (members.has_virtual || members.has_unconstrained_provided ||
             (destructor.provided > 0 && destructor.provided == destructor.count()) ||
             (has_no_trivial_constructor && !members.may_have_default_arguments)) {
    record.by_reference = true;
  } else if (destructor.provided > 0 ||
             (members.may_have_constraints && constructors.defaulted < constructors.count())) {
    record.reference_doubt =
        "constraints may choose among its special members, and gcc does not say which it chose";
  } else if (members.may_have_default_arguments) {
    record.reference_doubt =
        "default arguments could make one of its constructors a copy constructor";
  }
}

}  // namespace trampc::c_abi

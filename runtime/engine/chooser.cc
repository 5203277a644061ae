#include "runtime/engine/chooser.h"

#include <algorithm>
#include <array>

#include "compiler/instantiate/placement.h"
#include "compiler/spec/spec.h"
#include "runtime/base/failure.h"
#include "runtime/find/exits.h"

namespace trampc::runtime {
namespace {

// Calls `use` with the record that the compiler places arguments by.
void WithArgumentRecord(const AbiValue& value, const auto& use) {
  std::vector<Value> classes(value.classes.size());
  std::ranges::transform(value.classes, classes.begin(),
                         [](AbiClass it) { return Value::Of(Kind::kEnum, static_cast<int>(it)); });
  std::array<Value, argument_field::kClasses + 1> fields;
  fields[argument_field::kSize] = Value::Int(value.size);
  fields[argument_field::kStruct] = Value::Bool(value.is_struct);
  fields[argument_field::kAlign] = Value::Int(value.align);
  fields[argument_field::kClasses] = Value::Of(Kind::kList, classes);
  use(Value::Of(Kind::kRecord, fields));
}

tramp_type_class ClassOf(const AbiValue& value) {
  if (value.is_struct || value.is_vector || value.classes.size() != 1 ||
      value.c_type.find("omplex") != value.c_type.npos)
    return TRAMP_TYPE_OTHER;
  if (value.classes[0] == AbiClass::kSse)
    return value.size >= 4 ? TRAMP_TYPE_FLOAT : TRAMP_TYPE_OTHER;
  if (value.classes[0] != AbiClass::kInteger) return TRAMP_TYPE_OTHER;
  if (value.size == 8 && value.c_type.find_first_of("*&") != value.c_type.npos)
    return TRAMP_TYPE_POINTER;
  return value.is_signed ? TRAMP_TYPE_SIGNED : TRAMP_TYPE_UNSIGNED;
}

// `registers` are those of the words of ctx from `first` on.
tramp_typed Locate(const AbiValue& value, std::span<const WordPlace> words,
                   std::span<const Register> registers, int first) {
  tramp_typed typed{value.name.c_str(), value.c_type.c_str(), ClassOf(value), value.size, -1, -1};
  if (words.empty()) return typed;
  const auto found = std::ranges::find(registers, words[0].reg);
  if (!words[0].in_register) typed.stack_index = 1 + static_cast<int32_t>(words[0].stack);
  if (found != registers.end())
    typed.ctx_index = first + static_cast<int>(found - registers.begin());
  return typed;
}

// The result comes first.
std::vector<tramp_typed> LocateAll(const Signature& signature, const Spelling* spelling) {
  std::vector<Register> arguments = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
  for (int i = 0; arguments.size() < TRAMP_RAW_ARGUMENTS; ++i)
    arguments.push_back(VectorRegister(i));
  constexpr std::array kResults = {kRax, kRdx, VectorRegister(0), VectorRegister(1)};

  Placement placement;
  WithArgumentRecord(signature.result, [&](const Value& it) { PlaceResult(it, placement); });
  if (placement.result_in_memory) placement.result_words.clear();
  std::vector<tramp_typed> all = {
      Locate(signature.result, placement.result_words, kResults, TRAMP_RAW_ARGUMENTS)};
  for (size_t i = 0; i < signature.args.size(); ++i) {
    if (spelling != nullptr && spelling->first_extra == i)
      placement.end.general += spelling->extras;
    std::vector<WordPlace> words;
    WithArgumentRecord(signature.args[i], [&](const Value& it) { placement.end.Place(it, words); });
    all.push_back(Locate(signature.args[i], words, arguments, 0));
  }
  return all;
}

}  // namespace

tramp_choice Choose(const tramp_link& link, const Match& match, Signatures& signatures) {
  const std::string name(match.name);
  tramp_function function{.name = name.c_str(),
                          .file = match.module->name.c_str(),
                          .address = match.address,
                          .method = MethodOf(match.entry),
                          .why_no_exit = WhyNoExit(*match.module, match.name, match.address)};
  const std::optional<Signature> signature = !link.wants_types ? std::nullopt
                                             : link.signature != nullptr
                                                 ? *link.signature
                                                 : signatures.Describe(match);
  std::vector<tramp_typed> types;
  if (signature) {
    types = LocateAll(*signature, match.spelling);
    function.result = types.data();
    function.arguments = types.data() + 1;
    function.argument_count = types.size() - 1;
    function.is_variadic = signature->variadic;
  }
  tramp_choice choice = link.choice;
  link.choose(&function, &choice);
  if (static_cast<uint32_t>(choice.kind) > TRAMP_FSESSION || (choice.flags & ~TRAMP_RAW) != 0)
    throw Failure(TRAMP_INVALID, "the choice has an unknown kind or flag");
  return choice;
}

}  // namespace trampc::runtime

// What a convention makes of the signature. support.inc does the placing, as the emitter runs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend_x86/emitter/c_text.h"
#include "backend_x86/emitter/value_writer.h"

namespace trampc::emitter {
namespace {

const Convention& ConventionNamedBy(const Spec& spec, const Expr& fact) {
  if (static_cast<AbiFact>(fact.number) == AbiFact::kPackedWords) return DefaultConvention();
  return spec.conventions[fact.operands.empty() ? spec.ConventionOf(Setting::kConvention)
                                                : spec.exprs[fact.operands[0]].number];
}

std::string RegisterNumbers(const std::vector<Register>& registers) {
  std::string numbers;
  std::string names;
  for (const Register id : registers) {
    numbers += fmt::format("{}, ", int{id});
    names += RegisterName(id, IsVector(id) ? 16 : 8) + " ";
  }
  return fmt::format("\t{{ {}-1 }}, /* {}*/\n", numbers, names);
}

// All in which a word of that list may travel.
std::set<SizedRegister> RegistersOfWords(const Convention& convention, AbiFact fact) {
  const bool is_result = fact == AbiFact::kResultWords;
  std::set<SizedRegister> registers = {SizedRegister{}};
  for (const Register id : is_result ? convention.results : convention.arguments)
    registers.insert({id});
  if (fact == AbiFact::kPackedWords) return registers;
  if (is_result && !convention.by_position)
    registers.insert({{kSt0, kX87Width}, {kSt1, kX87Width}});
  const std::vector<Register> result_vectors = {kXmm0, VectorRegister(1)};
  const int widest = !convention.by_position ? 64 : is_result ? 16 : 8;
  for (const Register id : is_result ? result_vectors : convention.vector_arguments) {
    for (int width = 8; width <= widest; width *= 2)
      registers.insert({id, static_cast<uint8_t>(width)});
  }
  return registers;
}

}  // namespace

// A pointer to it.
std::string ValueWriter::ConventionOf(const Expr& fact) {
  const Convention& convention = ConventionNamedBy(spec_, fact);
  const bool by_size = static_cast<AbiFact>(fact.number) == AbiFact::kPackedWords;
  const std::string name = by_size                   ? "by_size"
                           : convention.name.empty() ? "system_v"
                                                     : convention.name;
  return "&" + definitions_.Define(Part::kSupport, "jit_" + name, [&](const std::string& own) {
    return fmt::format(
        "static const struct jit_convention {} = {{\n{}{}{}\t{}, {}, {}, {}, {}, {}\n}};\n", own,
        RegisterNumbers(convention.arguments), RegisterNumbers(convention.vector_arguments),
        RegisterNumbers(convention.results), convention.arguments.size(),
        convention.vector_arguments.size(), convention.skips, convention.home_words,
        convention.by_position, by_size);
  });
}

std::string ValueWriter::SignatureMember(uint32_t input) const {
  return "j->in->" + types_.MemberOf(spec_.inputs[input]);
}

CValue ValueWriter::CountWords() {
  const std::string arguments = SignatureMember(spec_.signature.args);
  const std::string loop = fmt::format(
      "int64_t count = 0;\nfor (int64_t i = 0; i < {0}.count; i++)\n\tcount += "
      "jit_words_in(&{0}.items[i]);\n",
      arguments);
  return Finish(
      {.name = "count_words", .result = "int64_t", .parameters = Scope().variables},
      {loop, Confined({"count"}, {0, limits::kArgumentWords}, "the arguments take too many words")},
      true);
}

CValue ValueWriter::WriteAbiFact(const Expr& fact) {
  const std::string convention = ConventionOf(fact);
  const std::string result = SignatureMember(spec_.signature.result);
  if (static_cast<AbiFact>(fact.number) == AbiFact::kResultInMemory)
    return CValue::Truth(fmt::format("jit_returns_in_memory({}, &{})", convention, result));
  const std::string member =
      static_cast<AbiFact>(fact.number) == AbiFact::kStackWords ? "stack_words" : "stack_align";
  const std::string passing =
      fmt::format("const struct jit_cursor end = jit_pass_all({0}, &{1}, {2}.items, {2}.count);\n",
                  convention, result, SignatureMember(spec_.signature.args));
  return Finish({.name = fmt::format("{}_{}", convention.substr(sizeof "&jit"), member),
                 .result = "int64_t",
                 .parameters = Scope().variables},
                {passing, CValue::Read("end." + member, {0, int64_t{1} << 44})}, true);
}

CValue ValueWriter::AskOfWords(Question question, const Expr& fact, const CValue& index) {
  const auto kind = static_cast<AbiFact>(fact.number);
  if (question == Question::kHas) return {};
  if (question == Question::kSpan && kind != AbiFact::kResultWords) return CountWords();
  const std::string convention = ConventionOf(fact);
  const std::string result = SignatureMember(spec_.signature.result);
  if (question == Question::kSpan)
    return CValue::Read(fmt::format("jit_count_result_words({}, &{})", convention, result), {0, 8});
  Function function{.name = convention.substr(sizeof "&jit") + "_word",
                    .result = types_.StructOf(kWordRecord),
                    .parameters = {Scope().variables[0], {"int64_t", "i", index.text}}};
  if (kind == AbiFact::kResultWords) {
    function.name = convention.substr(sizeof "&jit") + "_result_word";
    function.body = fmt::format("return jit_result_word({}, &{}, i);\n", convention, result);
  } else {
    const auto [cursor, is_new] = cursors_.emplace(convention, cursors_.size());
    const std::string start =
        fmt::format("&j->cursors[{}], {}, &{}", cursor->second, convention, result);
    if (is_new) cursor_starts_.push_back(fmt::format("jit_rewind({});\n", start));
    function.body = fmt::format("return jit_argument_word({}, {}.items, i);\n", start,
                                SignatureMember(spec_.signature.args));
  }
  return {.text = definitions_.Define(function),
          .registers = RegistersOfWords(ConventionNamedBy(spec_, fact), kind)};
}

}  // namespace trampc::emitter

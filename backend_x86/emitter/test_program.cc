// The cases are strings of numbers, which a compiler reads far more quickly than initialisers.
#include "backend_x86/emitter/test_program.h"

#include <fmt/format.h>

#include "backend_x86/emitter/c_sources.h"
#include "backend_x86/emitter/c_text.h"
#include "backend_x86/emitter/input_types.h"

namespace trampc {

using emitter::Defaulting;
using emitter::Indented;

struct EmitterTestWriter::State {
  State(const Spec& of, std::string own_prefix) : spec(of), prefix(std::move(own_prefix)) {}

  // In the order in which ReadValue reads them.
  void AddValue(const Value& value, uint32_t record, std::vector<uint64_t>& numbers) const {
    constexpr uint64_t kOpenAddresses = 0x5bad000000000000;
    if (value.kind == Kind::kText) {
      if (value.text->find('\0') != std::string::npos)
        throw InputError({"case", {}, "an emitter's text cannot hold a NUL"});
      numbers.push_back(value.text->size());
      for (const unsigned char letter : *value.text) numbers.push_back(letter);
    } else if (value.kind == Kind::kList) {
      numbers.push_back(value.size);
      for (const Value& item : value.elements()) AddValue(item, record, numbers);
    } else if (value.kind == Kind::kRecord) {
      AddFields(spec.records[record].fields, value.elements(), numbers);
    } else if (value.kind == Kind::kWord && value.symbol != 0) {
      numbers.push_back(kOpenAddresses + (uint64_t{value.symbol} << 32));
    } else {
      numbers.push_back(value.kind == Kind::kEnum ? types.NumberOfWord(value.number)
                                                  : value.number);
    }
  }

  void AddFields(const std::vector<Field>& fields, std::span<const Value> values,
                 std::vector<uint64_t>& numbers) const {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].is_offset) continue;
      numbers.push_back(values[i].kind != Kind::kNone ? 1 : 0);
      if (numbers.back() != 0) AddValue(values[i], fields[i].domain.type.detail, numbers);
    }
  }

  std::string ReadValue(Kind kind, uint32_t record, const std::string& target) {
    if (kind == Kind::kText) return target + " = next_text();\n";
    if (kind != Kind::kRecord)
      return fmt::format("{} = ({})next();\n", target, types.TypeOf(kind, record));
    if (!has_reader.contains(record)) {
      has_reader.insert(record);
      const std::string body = ReadFields(spec.records[record].fields);
      readers += fmt::format("\nstatic void read_{}({} *it)\n{{\n\t(void)it;\n{}}}\n", record,
                             types.StructOf(record), Indented(body));
    }
    return fmt::format("read_{}(&{});\n", record, target);
  }

  std::string ReadFields(const std::vector<Field>& fields) {
    std::string statements;
    for (const Field& field : fields) {
      if (field.is_offset) continue;
      const Type type = field.domain.type;
      const std::string member = "it->" + types.MemberOf(field);
      std::string reading;
      if (type.kind == Kind::kList) {
        const std::string item = type.element == Kind::kRecord ? types.StructOf(type.detail)
                                                               : types.TypeOf(type.element, 0);
        reading = fmt::format(
            "{0}.count = (int64_t)next();\n{1} = ({2})take((size_t){0}.count * sizeof *items);\n"
            "{0}.items = items;\nfor (int64_t i = 0; i < {0}.count; i++)\n{3}",
            member, emitter::Declaration(item, "*items"), emitter::Declaration(item, "*"),
            Indented(ReadValue(type.element, type.detail, "items[i]")));
      } else if (types.DefaultingOf(field) == Defaulting::kUnlessGiven) {
        reading = fmt::format("{}.given = true;\n{}", member,
                              ReadValue(type.kind, type.detail, member + ".value"));
      } else {
        reading = ReadValue(type.kind, type.detail, member);
      }
      statements += emitter::If("next()", reading);
    }
    return statements;
  }

  const Spec& spec;
  const std::string prefix;
  const emitter::SpecText text{spec};
  emitter::Definitions definitions = emitter::NewDefinitions();
  const emitter::InputTypes types{spec, text, definitions};
  std::set<uint32_t> has_reader;
  std::string readers;
};

EmitterTestWriter::EmitterTestWriter(const Spec& spec, std::string prefix)
    : state_(std::make_unique<State>(spec, std::move(prefix))) {}

EmitterTestWriter::~EmitterTestWriter() = default;

std::string EmitterTestWriter::Head() const {
  return R"(/* Made by `trampc emit`. It runs the emitter on each case, and prints the code or the refusal. */
#include "emitter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Numbers in hex. Each case begins with 1; each input with whether it is given. */
static const char *const cases[] = {
)";
}

std::string EmitterTestWriter::Add(const Case& input, uint64_t origin) const {
  constexpr size_t kLongestLine = 2000;
  std::vector<uint64_t> numbers = {1};
  state_->AddFields(state_->spec.inputs, input.inputs, numbers);
  if (!state_->types.origin_member().empty()) numbers.push_back(origin);
  std::string text = "\t\"";
  size_t start = 0;
  for (const uint64_t number : numbers) {
    if (text.size() - start > kLongestLine) start = text.append("\",\n\t\"").size();
    fmt::format_to(std::back_inserter(text), " {:x}", number);
  }
  return text + "\",\n";
}

std::string EmitterTestWriter::Tail() const {
  State& state = *state_;
  std::string reading = state.ReadFields(state.spec.inputs);
  if (!state.types.origin_member().empty())
    reading += fmt::format("it->{} = next();\n", state.types.origin_member());
  std::string text(emitter::TestMainSource());
  const std::string_view marker = "/* READERS */\n";
  text.replace(text.find(marker), marker.size(),
               fmt::format("/* How each input is read. */{}\nstatic void read_inputs(struct "
                           "jit_inputs *it)\n{{\n\t(void)it;\n{}}}\n",
                           state.readers, Indented(reading)));
  return "\t\" 0\"\n};\n\n" + emitter::WithPrefix(text, state.prefix);
}

}  // namespace trampc

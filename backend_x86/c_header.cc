// Accessors are macros, so the header compiles without the program's own types, and may be
// included twice.
#include "backend_x86/c_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <set>

#include "compiler/source/text.h"

namespace trampc {
namespace {

constexpr const char* kPreamble = R"c(#if !defined(TRAMP_VALUE_AT_) && !defined(__ASSEMBLER__)
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define TRAMP_STALE_ "this type's size is not the one that the trampoline was made for"
#ifdef __cplusplus
#define TRAMP_ASSERT_SIZE_(size, ...) static_assert(sizeof(__VA_ARGS__) == (size), TRAMP_STALE_)
extern "C++" template <size_t size, typename T> inline T tramp_value_at_(const uint64_t *word) {
  TRAMP_ASSERT_SIZE_(size, T);
  union Copy { Copy() {} char bytes[size]; T value; } copy;
  __builtin_memcpy(copy.bytes, word, size);
  return copy.value;
}
#define TRAMP_VALUE_AT_(ctx, word, size, ...) \
  (tramp_value_at_<size, __VA_ARGS__>(static_cast<const uint64_t *>(ctx) + (word)))
#else
#define TRAMP_ASSERT_SIZE_(size, ...) \
  __extension__ _Static_assert(sizeof(__VA_ARGS__) == (size), TRAMP_STALE_)
#define TRAMP_VALUE_AT_(ctx, word, size, ...) __extension__({                  \
    TRAMP_ASSERT_SIZE_(size, __VA_ARGS__);                                     \
    union { char bytes[size]; __typeof__(__VA_ARGS__) value; } tramp_copy_ = {{0}}; \
    __builtin_memcpy(tramp_copy_.bytes, (const uint64_t *)(ctx) + (word), size);    \
    tramp_copy_.value; })
#endif
TRAMP_ASSERT_SIZE_(8, void *);
#endif
)c";

bool IsNameLetter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::string Identifier(std::string name) {
  std::ranges::replace_if(name, std::not_fn(IsNameLetter), '_');
  return name;
}

struct CType {
  std::string text;  // Empty if it has no spelling.
  bool is_built_in = true;
};

// The type as both languages spell it. A case file may hold any text, so only a type's is let by.
CType Respell(std::string_view type) {
  static const std::set<std::string_view> kBuiltIn = {
      "bool",     "char",     "const",    "double",  "float",    "int",    "int16_t",
      "int32_t",  "int64_t",  "int8_t",   "long",    "short",    "signed", "size_t",
      "uint16_t", "uint32_t", "uint64_t", "uint8_t", "unsigned", "void",   "volatile"};
  CType spelled;
  int depth = 0;
  while (!type.empty()) {
    const size_t length = std::ranges::find_if_not(type, IsNameLetter) - type.begin();
    std::string_view token = type.substr(0, std::max<size_t>(length, 1));
    type.remove_prefix(token.size());
    if (token == "&") {  // A reference is passed as a pointer.
      type.remove_prefix(type.starts_with('&') ? 1 : 0);
      token = "*";
    }
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (depth < 0 || (length == 0 && token.find_first_of(" *()[]<>,:.") != 0)) return {};
    token = token == "_Bool" ? "bool" : token == "restrict" ? "__restrict" : token;
    spelled.is_built_in &= length == 0 ? token == " " || token == "*" : kBuiltIn.contains(token);
    spelled.text += token;
  }
  return depth == 0 ? spelled : CType{};
}

// Where the views put the words of the arguments and of the result, in words from their base.
struct Sightings {
  std::map<int64_t, int64_t> arguments;
  std::optional<int64_t> result;
};

Sightings ReadViews(const Instance& instance) {
  const Spec& spec = *instance.spec;
  Sightings seen;
  std::map<uint32_t, int64_t> fields;
  for (const bool reads_fields : {true, false}) {
    for (const Instruction& claim : instance.code) {
      const ViewRowId id = instance.SourceOf(claim).view_row;
      if (!claim.action.is(ClaimKind::kHolds) || !id) continue;
      const ViewRow& row = spec[id];
      if (row.is_bit_field()) fields[row.field] = claim.b.number;
      if (reads_fields || &spec.views[row.view] != spec.frame_view() ||
          (row.index_sign != 0 && !fields.contains(row.field)))
        continue;
      const int64_t word =
          (claim.a.number - instance.frame.slots[spec.frame_view()->base].offset) / 8 +
          (row.index_sign != 0 ? row.index_sign * fields[row.field] : 0);
      if (claim.b.kind == Kind::kCallerWord) seen.arguments.emplace(claim.b.number, word);
      if (claim.b.kind == Kind::kResult && claim.b.number == 0) seen.result = word;
    }
  }
  return seen;
}

}  // namespace

HeaderWriter::HeaderWriter(const Spec& spec) : spec_(spec), instantiator_(spec) {
  IncludeClaimsOfCalls(instantiator_);
}

std::string HeaderWriter::Preamble() { return kPreamble; }

void HeaderWriter::Define(const std::string& suffix, const std::string& value) {
  const std::string name = prefix_ + suffix.substr(0, suffix.find('('));
  if (!defined_.insert(name).second) {
    // As `arg_fd` of `read_word` is spelled like `word_arg_fd` of `read`.
    text_ += fmt::format("#undef {} /* It would have two meanings. */\n", name);
    return;
  }
  text_ += fmt::format("#define {}{:26} {}\n", prefix_, suffix, value);
}

void HeaderWriter::DefineFrame() {
  const Frame& frame = instantiator_.instance().frame;
  const auto number = [](int64_t value) { return fmt::format("({})", value); };
  Define("frame_size", number(frame.size));
  for (size_t i = 0; i < spec_.slots.size(); ++i) {
    const Slot& slot = spec_.slots[i];
    const SlotPlace& place = frame.slots[i];
    if (!place.present || slot.is_pad()) continue;
    for (const Origin& origin : OriginsOf(spec_, frame, i)) {
      if (origin.name != slot.name)
        Define(fmt::format("{}_{}", origin.name, slot.name), number(place.offset - origin.offset));
    }
    if (const std::optional<int64_t> context = ContextOffset(spec_, frame, i))
      Define("ctx_" + slot.name, number(place.offset - *context));
    if (!slot.is_dynamic) Define("size_" + slot.name, number(place.size));
    for (const BitField& field : spec_.bit_fields) {
      if (field.bits != slot.bits) continue;
      Define(fmt::format("shift_{}_{}", slot.name, field.name), number(field.shift));
      Define(fmt::format("mask_{}_{}", slot.name, field.name),
             fmt::format("{:#x}ULL", field.mask()));
    }
  }
}

void HeaderWriter::DefineValue(const std::string& name, const Value& argument, int64_t word,
                               bool is_address) {
  const auto field = [&](uint32_t index) {
    return instantiator_.evaluator().FieldOf(argument, kArgumentRecord, index);
  };
  const int64_t size = field(argument_field::kSize).number;
  CType type = Respell(*field(argument_field::kType).text);
  if (type.text.empty() && field(argument_field::kStruct).number == 0 && size <= 8 &&
      std::has_single_bit(static_cast<uint64_t>(size))) {
    const std::span<const Value> classes = field(argument_field::kClasses).elements();
    const bool is_float = !classes.empty() && spec_.names[classes[0].number] == "sse";
    type.text = is_float
                    ? (size == 8   ? "double"
                       : size == 4 ? "float"
                                   : "")
                    : fmt::format("{}int{}_t",
                                  field(argument_field::kSigned).number != 0 ? "" : "u", 8 * size);
  }
  Define("word_" + name, fmt::format("({})", word));
  if (type.text.empty()) return;
  // The parameter's name is one that no type's can be.
  Define(name + "(ctx_)",
         is_address ? fmt::format("TRAMP_VALUE_AT_(ctx_, {}, 8, __typeof__({}) *)", word, type.text)
                    : fmt::format("TRAMP_VALUE_AT_(ctx_, {}, {}, {})", word, size, type.text));
  if (type.is_built_in)
    assertions_ += fmt::format("TRAMP_ASSERT_SIZE_({}, {});\n", size, type.text);
}

std::string HeaderWriter::Describe(const std::string& name, const Case& input) {
  instantiator_.Instantiate(input);
  prefix_ = fmt::format("tramp_{}_", Identifier(name));
  text_ = fmt::format("\n/* {} */\n", Identifier(name));
  assertions_.clear();
  DefineFrame();
  if (spec_.signature.group.empty()) return text_;

  Evaluator& evaluator = instantiator_.evaluator();
  const Placement& placement = evaluator.placement();
  const Sightings seen = ReadViews(instantiator_.instance());
  for (const auto& [index, word] : seen.arguments) {
    const WordPlace& place = placement.words.at(index);
    if (place.part != 0) continue;
    const Value& argument = evaluator.Input(spec_.signature.args).items[place.argument];
    const std::string& given =
        *evaluator.FieldOf(argument, kArgumentRecord, argument_field::kName).text;
    // An unnamed parameter, or a later one of a C++ pack, goes by its position.
    std::string accessor = "arg_" + Identifier(given);
    if (given.empty() || defined_.contains(prefix_ + "word_" + accessor))
      accessor = fmt::format("arg_{}", place.argument);
    DefineValue(accessor, argument, word, false);
  }
  if (seen.result && !placement.result_words.empty()) {
    DefineValue("result", evaluator.Input(spec_.signature.result), *seen.result,
                placement.result_in_memory);
  }
  if (!assertions_.empty()) text_ += fmt::format("#ifndef __ASSEMBLER__\n{}#endif\n", assertions_);
  return text_;
}

}  // namespace trampc

#include "compiler/check/prototype_spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace trampc {
namespace {

struct ValueShape {
  explicit ValueShape(const Json& value)
      : size(value.value("size", int64_t{0})),
        align(value.value("align", int64_t{0})),
        classes(value.value("classes", std::vector<std::string>())) {}

  std::string ClassOf(size_t word) const {
    return word < classes.size() ? classes[word] : "integer";
  }

  int64_t size;
  int64_t align;
  std::vector<std::string> classes;
};

// Empty if no scalar has that shape.
std::string SpellScalar(const ValueShape& shape) {
  static const std::map<std::pair<std::string, int64_t>, std::string> kScalars = {
      {{"integer", 0}, "void"},
      {{"integer", 1}, "char"},
      {{"integer", 2}, "short"},
      {{"integer", 4}, "int"},
      {{"integer", 8}, "long"},
      {{"integer", 16}, "__int128"},
      {{"sse", 4}, "float"},
      {{"sse", 8}, "double"},
      {{"sse", 16}, "_Complex double"},
      {{"x87", 16}, "long double"},
      {{"complex_x87", 32}, "_Complex long double"},
  };
  if (shape.ClassOf(1) == "sseup") return fmt::format("__m{}", 8 * shape.size);
  const bool is_mixed = shape.classes.size() == 2 && shape.ClassOf(0) != shape.ClassOf(1) &&
                        shape.ClassOf(1) != "x87up";
  const auto scalar = kScalars.find({shape.ClassOf(0), shape.size});
  return scalar != kScalars.end() && !is_mixed ? scalar->second : "";
}

std::string SpellMembers(const ValueShape& shape) {
  if (shape.ClassOf(1) == "sseup" || shape.ClassOf(0) == "x87") return SpellScalar(shape) + " x;";
  const std::string aligned = shape.align > 8 ? fmt::format("_Alignas({}) ", shape.align) : "";
  // Only a misaligned member sends so small a struct to memory.
  if (shape.ClassOf(0) == "memory" && shape.size > 2 && shape.size <= 16)
    return fmt::format("char c; short s __attribute__((packed)); char d[{}];", shape.size - 3);
  if (shape.ClassOf(0) != "sse" && shape.ClassOf(1) != "sse" && shape.ClassOf(1) != "no_class") {
    return shape.size == 16 && shape.align == 16
               ? "__int128 i;"
               : fmt::format("{}char c[{}];", aligned, shape.size);
  }
  const bool is_in_halves = shape.size % 8 != 0;
  std::vector<std::string> members;
  for (int64_t offset = 0; offset < std::min<int64_t>(shape.size, 16);
       offset += is_in_halves ? 4 : 8) {
    const std::string word_class = shape.ClassOf(offset / 8);
    if (word_class == "no_class") continue;
    const char* const floating = is_in_halves ? "float" : "double";
    const char* const integer = is_in_halves ? "int" : "long";
    members.push_back(fmt::format("{} {};", word_class == "sse" ? floating : integer,
                                  static_cast<char>('a' + members.size())));
  }
  return fmt::format("{}{}", aligned, fmt::join(members, " "));
}

std::string SpellType(const Json& value) {
  const ValueShape shape(value);
  const std::string scalar = value.value("struct", false) ? "" : SpellScalar(shape);
  if (scalar.empty()) {
    return fmt::format("{} {{ {} }}", value.value("union", false) ? "union" : "struct",
                       SpellMembers(shape));
  }
  const bool is_unsigned =
      !value.value("signed", true) && shape.size > 0 && shape.ClassOf(0) == "integer";
  return (is_unsigned ? "unsigned " : "") + scalar;
}

}  // namespace

std::string SpellPrototype(const std::string& name, const Json& arguments, const Json& result,
                           bool is_variadic) {
  std::vector<std::string> types;
  for (const Json& argument : arguments) types.push_back(SpellType(argument));
  if (is_variadic) types.emplace_back("...");
  if (types.empty()) types.emplace_back("void");
  return fmt::format("{} {}({})", SpellType(result), name, fmt::join(types, ", "));
}

}  // namespace trampc

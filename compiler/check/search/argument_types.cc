#include "compiler/check/search/argument_types.h"

#include <algorithm>
#include <array>

namespace trampc::search {
namespace {

constexpr auto kIntegers =
    std::to_array<ArgumentType>({{8}, {8}, {8}, {4}, {2}, {1}, {16}, {16}, {16, "", true, 16}});
constexpr auto kOtherScalars = std::to_array<ArgumentType>({{0},
                                                            {4, "s"},
                                                            {8, "s"},
                                                            {8, "s"},
                                                            {16, "ss"},
                                                            {16, "xp"},
                                                            {32, "c"},
                                                            {16, "su"},
                                                            {32, "suuu"},
                                                            {64, "suuuuuuu"}});
constexpr auto kOneWord = std::to_array<std::string_view>({"i", "s", "s", "m", "n"});
constexpr auto kTwoWords =
    std::to_array<std::string_view>({"ii", "ss", "is", "si", "in", "sn", "ni", "ns", "nn", "m"});

}  // namespace

ArgumentType DrawArgumentType(Random& random, int64_t any_size) {
  const auto size_up_to = [&](uint64_t most) {
    return static_cast<int64_t>(1 + random.Below(most));
  };
  ArgumentType type;
  switch (random.Below(12)) {
    case 0: type = {size_up_to(16)}; break;
    case 1: type = {random.OneIn(4) ? any_size : size_up_to(80)}; break;
    case 2: type = {16, "", true}; break;
    case 3:
      type.size = random.OneIn(2) ? 8 * size_up_to(2) : size_up_to(16);
      type.classes = type.size <= 8 ? random.Pick(kOneWord) : random.Pick(kTwoWords);
      break;
    case 4:
    case 5:
      type = random.Pick(kOtherScalars);
      type.is_struct = type.classes != "c" && random.OneIn(4);
      return type;
    default: return random.Pick(kIntegers);
  }
  type.is_struct |= !random.OneIn(8);
  type.is_union = type.is_struct && random.OneIn(6);
  // In C, a size is a multiple of the alignment.
  const int64_t align = int64_t{1} << random.Below(random.OneIn(8) ? 13 : 7);
  if (type.size > 16 && type.classes.empty() && random.OneIn(2))
    type.size = std::max(type.size / align, int64_t{1}) * align;
  if (type.size % align == 0 && type.size > 0 && type.align == 0 && random.OneIn(2))
    type.align = align;
  return type;
}

void SetType(Draft& argument, const ArgumentType& type) {
  const auto set = [&](size_t field, Kind kind, int64_t number) {
    argument.items[field].value = number != 0 ? Value::Of(kind, number) : Value{};
  };
  argument.items[argument_field::kSize].value = Value::Int(type.size);
  set(argument_field::kStruct, Kind::kBool, type.is_struct);
  set(argument_field::kUnion, Kind::kBool, type.is_union);
  set(argument_field::kAlign, Kind::kInt, type.align);
  Draft& classes = argument.items[argument_field::kClasses];
  classes = {classes.field, {.kind = type.classes.empty() ? Kind::kNone : Kind::kList}};
  for (const char letter : type.classes) {
    const auto word = static_cast<int64_t>(std::string_view("nisuxpcm").find(letter));
    classes.items.push_back({classes.field, Value::Of(Kind::kEnum, word)});
  }
}

}  // namespace trampc::search

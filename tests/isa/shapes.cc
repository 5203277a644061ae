#include "tests/isa/shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/isa/zydis_encoder.h"

namespace trampc::testing {
namespace {

uint16_t WidthOfLetter(char letter, isa::OperandForm form, uint16_t shared_width) {
  if (letter == 'a') return 0;
  if (letter == 'k') return 8;
  return form.width != 0 ? form.width : shared_width;
}

void AddShapes(Shape shape, std::span<const isa::OperandForm> rest, std::vector<Shape>& shapes) {
  if (rest.empty()) return shapes.push_back(std::move(shape));
  for (const char letter : rest[0].letters) {
    Shape longer = shape;
    longer.operands.push_back({letter, WidthOfLetter(letter, rest[0], shape.width)});
    AddShapes(longer, rest.subspan(1), shapes);
  }
}

std::vector<Shape> ListShapes(const isa::Row& row) {
  std::vector<Shape> shapes;
  for (const std::vector<isa::OperandForm>& form : isa::FormsOf(row)) {
    const bool is_all_fixed = !form.empty() && std::ranges::all_of(form, &isa::OperandForm::width);
    const bool has_one_width = (row.widths & (row.widths - 1)) == 0;
    if (has_one_width || is_all_fixed) {
      AddShapes({&row, has_one_width ? row.widths : form[0].width}, form, shapes);
      continue;
    }
    for (uint16_t width = 1; width <= 64; width *= 2) {
      if ((row.widths & width) != 0) AddShapes({&row, width}, form, shapes);
    }
  }
  return shapes;
}

isa::Operand RandomAddress(uint16_t width, Random& random) {
  const auto far = static_cast<int32_t>(random.EdgyBits());
  isa::Operand memory = isa::Operand::At(GeneralRegister(random.Below(16)), far, width);
  if (random.OneIn(2)) memory.number = random.Between(-2, 2) * 64;
  if (const Register index = GeneralRegister(random.Below(16)); index != kRsp && random.OneIn(2)) {
    memory.index = index;
    memory.scale = 1 << random.Below(4);
  }
  if (random.OneIn(8)) memory.reg = memory.index == kNoRegister ? kRip : kNoRegister;
  return memory;
}

isa::Operand RandomImmediate(const Shape& shape, uint16_t width, Random& random) {
  const uint64_t bits = random.EdgyBits();
  const bool is_count = width < shape.width || shape.row->forms.find("i1") != std::string::npos;
  const bool takes_all = shape.row->name() == "mov" && shape.operands[0].letter == 'r';
  const int unused = 64 - 8 * (takes_all ? width : std::min<int>(width, 4));
  const int64_t number = is_count ? static_cast<int64_t>(bits << unused >> unused)
                                  : static_cast<int64_t>(bits << unused) >> unused;
  return {.kind = isa::Operand::Kind::kNumber, .width = shape.width, .number = number};
}

isa::Operand RandomOperand(const Shape& shape, Shape::Operand form, int vectors, Random& random) {
  using isa::Operand;
  switch (form.letter) {
    case 'r': {
      Operand reg = Operand::Of(GeneralRegister(random.Below(16)), form.width);
      reg.is_high = form.width == 1 && NumberOf(reg.reg) < 4 && random.OneIn(2);
      return reg;
    }
    case 'c': return Operand::Of(kRcx, 1);
    case 'v': return Operand::Of(VectorRegister(random.Below(vectors)), form.width);
    case 'k': return Operand::Of(MaskRegister(random.Below(8)));
    case 's': return Operand::Of(X87Register(random.Below(8)), kX87Width);
    case 'i': return RandomImmediate(shape, form.width, random);
    case 't': return {.kind = Operand::Kind::kTarget, .number = random.Between(-300, 300)};
    default: return RandomAddress(form.width, random);
  }
}

}  // namespace

std::span<const Shape> ShapesOf(const isa::Row& row) {
  static const auto* const by_row = [] {
    auto* all = new std::vector<std::vector<Shape>>;
    for (const isa::Row& each : isa::Rows()) all->push_back(ListShapes(each));
    return all;
  }();
  return (*by_row)[static_cast<size_t>(isa::IdOf(row))];
}

std::string Describe(const Shape& shape) {
  std::string text(shape.row->name());
  std::string_view separator = " ";
  for (const auto& [letter, width] : shape.operands) {
    text += fmt::format("{}{}{}", std::exchange(separator, ", "), letter, width);
  }
  return text;
}

Sample RandomSample(const Shape& shape, Random& random, bool with_high_vectors) {
  const isa::Row& row = *shape.row;
  const int vectors = with_high_vectors && row.has(isa::kHighVectors) ? 32 : 16;
  Sample sample = {.row = &row, .repeats = row.has(isa::kRepeatable) && random.OneIn(2)};
  for (const Shape::Operand form : shape.operands) {
    sample.operands.push_back(RandomOperand(shape, form, vectors, random));
  }
  sample.is_locked = row.has(isa::kLockable) && sample.operands[0].is_memory() && random.OneIn(4);
  // ah to bh do not go with a REX prefix.
  if (std::ranges::any_of(sample.operands, &isa::Operand::is_high) &&
      EncodeByZydis(sample).empty()) {
    for (isa::Operand& operand : sample.operands) operand.is_high = false;
  }
  return sample;
}

}  // namespace trampc::testing

#include "tests/machine/mutation.h"

#include <algorithm>

#include "tests/isa/zydis_encoder.h"

namespace trampc::testing {
namespace {

using isa::Operand;

void ChangeNumber(Operand& operand, Random& random) {
  if (operand.is_register()) return;
  const int step = random.Pick({1, 2, 4, 8, 8, 8, 16, 16, 32, 64});
  const uint64_t change = random.OneIn(2) ? step : -step;
  operand.number = static_cast<int64_t>(operand.number + change);
}

void ChangeRegister(Operand& operand, Random& random) {
  if (operand.reg == kNoRegister) return;
  Register& id = operand.index != kNoRegister && random.OneIn(2) ? operand.index : operand.reg;
  operand.is_high = false;
  if (IsGeneral(id)) id = GeneralRegister(random.Below(kGeneralRegisters));
  if (IsVector(id)) id = VectorRegister(random.Below(random.Pick({3, 16})));
  if (IsMask(id)) id = MaskRegister(random.Below(kMaskRegisters));
  if (IsX87(id)) id = X87Register(random.Below(3));
}

bool IsOfKind(const Operand& operand, char letter) {
  if (operand.is_memory()) return letter == 'm' || letter == 'a';
  if (!operand.is_register()) return letter == (operand.kind == Operand::Kind::kNumber ? 'i' : 't');
  const Register id = operand.reg;
  return letter == (IsGeneral(id) ? 'r' : IsVector(id) ? 'v' : IsMask(id) ? 'k' : 's');
}

// Gives the operands to `row`, with other widths if `changes_width`.
bool Recast(Sample& sample, const isa::Row& row, bool changes_width, const Runnable& runnable,
            Random& random) {
  std::vector<const Shape*> shapes;
  for (const Shape& shape : runnable.shapes_of(row)) {
    const auto has_kind = [](const Operand& operand, Shape::Operand form) {
      return IsOfKind(operand, form.letter);
    };
    const auto has_width = [](const Operand& operand, Shape::Operand form) {
      return form.letter == 'i' || form.letter == 'a' || operand.width == form.width;
    };
    if (std::ranges::equal(sample.operands, shape.operands, has_kind) &&
        std::ranges::equal(sample.operands, shape.operands, has_width) != changes_width) {
      shapes.push_back(&shape);
    }
  }
  if (shapes.empty()) return false;
  const Shape& shape = *random.Pick(shapes);
  sample.row = &row;
  sample.is_locked &= row.has(isa::kLockable);
  sample.repeats &= row.has(isa::kRepeatable);
  for (size_t i = 0; i < shape.operands.size(); ++i) {
    sample.operands[i].width = shape.operands[i].width;
    sample.operands[i].is_high &= shape.operands[i].width == 1;
  }
  return true;
}

void ChangeInstruction(Sample& sample, const Runnable& runnable, Random& random) {
  const int way = random.Below(9);
  if (way < 2) {
    const bool changes_width = way == 0 && random.OneIn(2);
    for (int tries = 0; tries < 200; ++tries) {
      if (Recast(sample, *random.Pick(runnable.rows()), changes_width, runnable, random)) break;
    }
  } else if (sample.operands.empty()) {
    sample.repeats = sample.row->has(isa::kRepeatable) && !sample.repeats;
  } else if (way == 2) {
    Recast(sample, *sample.row, true, runnable, random);
  } else if (way == 3) {
    std::swap(sample.operands.front(), sample.operands.back());
  } else {
    Operand& operand = sample.operands[random.Below(sample.operands.size())];
    (way < 7 ? ChangeNumber : ChangeRegister)(operand, random);
  }
}

bool CanBeWritten(const Line& line, const Runnable& runnable) {
  const Sample& sample = line.sample;
  const Bytes bytes = EncodeByZydis(sample);
  // Bytes with an EVEX prefix begin with 0x62.
  if (bytes.empty() || (bytes[0] == 0x62 && !runnable.has_avx512())) return false;
  return isa::Decode(bytes).row == sample.row;
}

// Any instruction, with no care for what it disturbs. Its memory is some other line's.
Line StrayLine(const std::vector<Line>& lines, const Runnable& runnable, Random& random) {
  const isa::Row* row = random.Pick(runnable.rows());
  Line stray = {.sample = RandomSample(random.Pick(runnable.shapes_of(*row)), random)};
  std::vector<Operand> addresses = {Operand::At(kRsp, 0)};
  for (const Line& line : lines) {
    for (const Operand& operand : line.sample.operands) {
      if (operand.is_memory()) addresses.push_back(operand);
    }
  }
  for (Operand& operand : stray.sample.operands) {
    if (operand.kind == Operand::Kind::kTarget) stray.name = kBodyName;
    if (!operand.is_memory()) continue;
    const uint16_t width = operand.width;
    operand = random.Pick(addresses);
    operand.width = width;
  }
  return stray;
}

std::string AnyDestination(const Trampoline& trampoline, Random& random) {
  std::vector<std::string> names = {std::string(kBodyName)};
  for (size_t i = 0; i < trampoline.hooks.size(); ++i) names.push_back(HookName(i));
  for (const Line& line : trampoline.lines) {
    if (line.is_label()) names.push_back(line.name);
  }
  return random.Pick(names);
}

bool TryMutation(Trampoline& trampoline, const Runnable& runnable, Random& random) {
  std::vector<Line>& lines = trampoline.lines;
  const auto at = lines.begin() + random.Below(lines.size());
  const int way = random.Below(12);
  if (way == 0) {
    if (at == lines.begin()) return false;
    std::iter_swap(at, at - 1);
    return true;
  }
  if (at->is_label()) return false;
  if (way == 1) {
    lines.insert(at, Line(*at));
  } else if (way == 2) {
    const Line stray = StrayLine(lines, runnable, random);
    if (!CanBeWritten(stray, runnable)) return false;
    lines.insert(at, stray);
  } else if (way < 5) {
    if (lines.size() == 1) return false;
    lines.erase(at);
  } else if (way < 7 && !at->name.empty()) {
    at->name = AnyDestination(trampoline, random);
  } else {
    Line changed = *at;
    ChangeInstruction(changed.sample, runnable, random);
    if (!CanBeWritten(changed, runnable)) return false;
    *at = changed;
  }
  return true;
}

}  // namespace

void Mutate(Trampoline& trampoline, const Runnable& runnable, Random& random) {
  const std::string before = SpecText(trampoline);
  while (!TryMutation(trampoline, runnable, random) || SpecText(trampoline) == before) {
  }
}

}  // namespace trampc::testing

#include "tests/prove/random_instructions.h"

#include <algorithm>

#include "compiler/spec/suffixes.h"

namespace trampc::testing {
namespace {

using enum isa::Operation;

bool IsAmong(const isa::Row& row, std::initializer_list<isa::Operation> operations) {
  return std::ranges::count(operations, row.operation) > 0;
}

bool IsHarmless(const isa::Row& row) {
  return !row.has(isa::kPrivileged) && row.name() != "std" && !IsAmong(row, {kTrap,
                                                                             kCopyString,
                                                                             kFillString,
                                                                             kPush,
                                                                             kPop,
                                                                             kLeave,
                                                                             kPushFlags,
                                                                             kPopFlags,
                                                                             kDivide,
                                                                             kDivideSigned,
                                                                             kCall,
                                                                             kReturn,
                                                                             kLoadX87,
                                                                             kStoreX87,
                                                                             kLoadMxcsr,
                                                                             kLoadX87Control,
                                                                             kSaveLegacy,
                                                                             kRestoreLegacy,
                                                                             kSaveState,
                                                                             kSaveChangedState,
                                                                             kSaveCompactState,
                                                                             kRestoreState});
}

// Each operation is as likely as any other, however many rows it has.
const isa::Row& PickRow(Dice& dice, bool may_harm) {
  for (;;) {
    const auto operation =
        static_cast<isa::Operation>(dice.From(0, static_cast<int>(kRestoreState)));
    std::vector<const isa::Row*> rows;
    for (const isa::Row& row : isa::Rows()) {
      if (row.operation == operation) rows.push_back(&row);
    }
    const isa::Row& row = *dice.Pick(rows);
    if (!IsAmong(row, {kJump, kJumpIf, kCall}) && (may_harm || IsHarmless(row))) return row;
  }
}

std::string Sized(const std::string& operand, int width) {
  const char* name = width == 1 ? "byte" : width == 2 ? "word" : width == 4 ? "dword" : "qword";
  return width > 8 ? operand : Fill("$($)", {name, operand});
}

std::string Operand(Dice& dice, RandomTerms& terms, const isa::Row& row, char letter, int width) {
  switch (letter) {
    case 'r':
      return Sized(dice.OneIn(8) ? Fill("$ ? rax : r8", {terms.Bool(0)})
                                 : dice.Word({"rax", "rax", "rcx", "rdx", "rsi", "r8"}),
                   width);
    case 'm': return Sized(Fill("area[$]", {width > 8 ? "0" : terms.Between(0, 7)}), width);
    case 'a': return dice.Word({"area", "mem[rax + rcx * 2 + 8]", "mem[rsi - 200]"});
    case 'i':
      return ShiftsBits(isa::IdOf(row)) || IsAmong(row, {kTestBit, kSetBit, kClearBit, kFlipBit})
                 ? terms.Between(1, 7)
                 : EdgeNumber(dice, terms, width);
    case 'v': return Fill("$mm$", {width == 64 ? "z" : width == 32 ? "y" : "x", dice.From(0, 2)});
    case 'k': return "k1";
    case 's': return dice.Word({"st0", "st1"});
    default: return "cl";
  }
}

}  // namespace

std::string EdgeNumber(Dice& dice, RandomTerms& terms, int bytes) {
  const int64_t edge = bytes == 1   ? dice.Of({0, 126, -128})
                       : bytes == 2 ? dice.Of({0, 126, -130, 0x7ffe})
                                    : dice.Of({0, -2, 126, -130, 0x7ffffffc, -0x80000000LL});
  return Fill("$ + $", {terms.Between(0, 3), edge});
}

std::string RandomInstruction(Dice& dice, RandomTerms& terms, bool may_harm) {
  const isa::Row& row = PickRow(dice, may_harm);
  const std::vector<std::vector<isa::OperandForm>> forms = isa::FormsOf(row);
  int width = 8;
  while (row.widths != 0 && (row.widths & (width = 1 << dice.Below(7))) == 0) {
  }
  std::string operands;
  std::string letters;
  for (const isa::OperandForm& form : dice.Pick(forms)) {
    letters += dice.Pick(form.letters);
    operands += letters.size() == 1 ? " " : ", ";
    operands += Operand(dice, terms, row, letters.back(), form.width != 0 ? form.width : width);
  }
  std::string name(row.name());
  const std::string suffix = may_harm && dice.OneIn(4)
                                 ? dice.Word({"imm32", "simm32", "imm64", "evex"})
                             : letters.find('m') != std::string::npos ? "disp32"
                             : letters == "rr" || letters == "vv"     ? dice.Word({"load", "store"})
                                                                      : "";
  if (dice.OneIn(3) && FindSuffix(row, suffix) != nullptr) name += "." + suffix;
  const bool locks = row.has(isa::kLockable) && letters.starts_with('m') && dice.OneIn(4);
  return (locks ? "lock " : "") + name + operands;
}

}  // namespace trampc::testing

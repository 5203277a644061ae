// Values -> the operands of xbyak, and the fields that are left open.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "backend_x86/pattern_maker.h"
#include "compiler/spec/suffixes.h"

namespace trampc {
namespace {

// As a signed number of that width, or as an unsigned one. A wider operand has a 32-bit immediate,
// which is extended by its sign.
bool FitsImmediate(int64_t number, uint8_t width) {
  if (width == 8) return std::in_range<int32_t>(number);
  return number >= -(int64_t{1} << (8 * width - 1)) && number < int64_t{1} << (8 * width);
}

int64_t ExtendSign(int64_t number, uint8_t width) {
  const int unused = 64 - 8 * width;
  return static_cast<int64_t>(static_cast<uint64_t>(number) << unused) >> unused;
}

bool NeedsRex(const Value& value) {
  const auto is_extended = [](Register id) { return IsGeneral(id) && NumberOf(id) >= 8; };
  if (value.is_memory()) return is_extended(value.reg) || is_extended(value.index());
  return value.is_register() && (is_extended(value.reg) || value.width == 8 ||
                                 (value.width == 1 && NumberOf(value.reg) >= 4));
}

}  // namespace

Xbyak::Reg PatternMaker::RegisterOf(const Value& value) {
  const int number = NumberOf(value.reg);
  if (IsGeneral(value.reg)) {
    if (value.sized_register().is_high) return Xbyak::Reg8(number + 4);
    const bool needs_rex = value.width == 1 && number >= 4 && number < 8;
    return {number, Xbyak::Operand::REG, 8 * value.width, needs_rex};
  }
  if (IsMask(value.reg)) return Xbyak::Opmask(number);
  if (IsX87(value.reg)) return Xbyak::Fpu(number);
  if (value.width == 64) return Xbyak::Zmm(number);
  if (value.width == 32) return Xbyak::Ymm(number);
  return Xbyak::Xmm(number);
}

void PatternMaker::EmitSegment(const Value& place) {
  if (place.segment() != Segment::kNone)
    x86_.putSeg(place.segment() == Segment::kFs ? x86_.fs : x86_.gs);
}

void PatternMaker::SetMemory(const Value& place, uint8_t width) {
  const Register base = Instruction::BaseOf(place);
  const int64_t number = current_->DisplacementOf(place);
  if (base != kRip && !std::in_range<int32_t>(number)) {
    Fail(Check::kDisplacement, fmt::format("the displacement {} does not fit in 32 bits", number));
  }
  if (!IsGeneral(base) && base != kRip && base != kNoRegister)
    Fail(Check::kEvaluation,
         fmt::format("expected a general register, not {}", RegisterName(base)));
  EmitSegment(place);
  if (!IsGeneral(base) || (place.kind == Kind::kMemory && place.symbol != 0) ||
      current_->action.form == Form::kDisp32)
    open_memory_ = &place;
  const size_t displacement = open_memory_ != nullptr ? kPlaceholder32 : number;
  const auto set = [&](const auto& address) {
    std::construct_at(&operands_.memory, width == kX87Width ? 0 : 8 * width, false, address);
  };
  if (base == kRip) return set(x86_.rip + static_cast<int>(kPlaceholder32));
  const Xbyak::RegExp start = base == kNoRegister ? Xbyak::RegExp() : Xbyak::Reg64(NumberOf(base));
  if (place.index() == kNoRegister) return set(start + displacement);
  // It would turn a lone index with a small scale into a base.
  const int scale = base == kNoRegister ? 8 : place.scale();
  set(start + Xbyak::Reg64(NumberOf(place.index())) * scale + displacement);
}

// `width` is that of the first operand.
void PatternMaker::SetNumber(const Instruction& instruction, const Value& value, uint8_t width) {
  using enum isa::Operation;
  const Action action = instruction.action;
  const Form form = action.form;
  const auto leave_open = [&](uint8_t bytes) {
    open_number_ = &value;
    open_number_bytes_ = bytes;
    operands_.number = bytes == 8 ? static_cast<int64_t>(kPlaceholder64) : kPlaceholder32;
  };
  operands_.number = value.number;
  if (is_target_) return leave_open(4);

  // `mov.imm64` to half a register is the plain form.
  const int narrowest = form == Form::kSignedImm32                     ? 8
                        : form == Form::kImm32 || form == Form::kImm64 ? 4
                                                                       : 1;
  if (width < narrowest) {
    Fail(Check::kEvaluation,
         fmt::format("`{}` does not take an operand of {} bits", MnemonicOf(action), 8 * width));
  }
  const bool is_load = action.is(kMove) && instruction.a.is_register();
  if (is_load && width == 8 && form != Form::kImm32 && form != Form::kSignedImm32) {
    if (value.symbol != 0 || form == Form::kImm64 ||
        (value.number < 0 && !instance_->encoding.sign_extend))
      leave_open(8);
    return;
  }
  // The linker extends a symbol by its sign.
  if (value.symbol != 0 && width == 8 &&
      (action.is(kPush) || form == (is_load ? Form::kSignedImm32 : Form::kImm32))) {
    if (open_memory_ != nullptr && open_memory_->kind == Kind::kMemory &&
        (open_memory_->symbol != 0 || open_memory_->reg == kRip))
      Fail(Check::kEvaluation, "an instruction holds at most one address that is not known");
    return leave_open(4);
  }
  const bool extends_with_zeros = is_load && form == Form::kImm32 && value.number >= 0;
  if (value.symbol != 0 || !FitsImmediate(value.number, extends_with_zeros ? 4 : width)) {
    Fail(Check::kDisplacement,
         width >= 4 ? "this value does not fit in a 32-bit immediate; move it through a register"
                    : fmt::format("this value does not fit in {} bits", 8 * width));
  }
  if (form == Form::kSignedImm32 || (form == Form::kImm32 && !is_load)) return leave_open(4);
  if (!extends_with_zeros) operands_.number = ExtendSign(value.number, width);
}

// A count of bits or bytes, in a field of its own width.
void PatternMaker::SetCount(const Instruction& instruction, const Value& value, uint8_t width) {
  const isa::Row& row = instruction.action.row();
  const bool is_return = row.operation == isa::Operation::kReturn;
  // A shift by 0 would leave the flags alone.
  const bool shifts = ShiftsBits(instruction.action.row_id);
  const int64_t most = is_return ? UINT16_MAX : 8 * width - 1;
  operands_.number = value.number;
  if (value.symbol == 0 && value.number >= (shifts ? 1 : 0) && value.number <= most) return;
  Fail(Check::kDisplacement,
       shifts && value.symbol == 0
           ? fmt::format("cannot shift by {}", value.number)
           : fmt::format("`{}` takes a number from {} to {}", row.name(), shifts ? 1 : 0, most));
}

// With a REX prefix, the numbers of ah to bh mean spl to dil.
void PatternMaker::RequireHighByteIsReachable(const Instruction& instruction) const {
  if (!NeedsRex(instruction.a) && !NeedsRex(instruction.b)) return;
  Fail(Check::kEvaluation,
       "ah, bh, ch and dh cannot go with a 64-bit operand, r8 to r15, or spl, bpl, sil and dil");
}

void PatternMaker::SetOperands(const Instruction& instruction, const Fit& fit) {
  open_memory_ = open_number_ = nullptr;
  operands_.count = fit.list->count;
  operands_.memory_position = kMostOperands;
  operands_.has_number = false;
  for (uint8_t i = 0; i < fit.list->count; ++i) {
    const Value& value = instruction.operand(i);
    const OperandPattern& pattern = fit.list->patterns[i];
    if (value.is_register()) {
      if (value.sized_register().is_high) RequireHighByteIsReachable(instruction);
      if (IsVector(value.reg) && NumberOf(value.reg) >= 16 &&
          !instruction.action.row().has(isa::kHighVectors)) {
        Fail(Check::kEvaluation, fmt::format("`{}` takes only the vector registers 0 to 15",
                                             instruction.action.row().name()));
      }
      operands_.registers[i] = RegisterOf(value);
    } else if (value.is_memory()) {
      operands_.memory_position = i;
      SetMemory(value, fit.WidthOf(i));
    } else if (value.is_immediate()) {
      operands_.has_number = true;
      is_target_ = pattern.classes == operand_class::kTarget;
      const bool is_count = pattern.width == 1 || pattern.width == 2;
      is_count ? SetCount(instruction, value, fit.width) : SetNumber(instruction, value, fit.width);
    }
  }
}

void PatternMaker::AddDisplacementField() {
  using enum Pattern::Field::Kind;
  const Value& place = *open_memory_;
  const void* found =
      memmem(buffer_.data(), x86_.getSize(), &kPlaceholder32, sizeof kPlaceholder32);
  const size_t field = static_cast<const uint8_t*>(found) - buffer_.data();
  const bool is_relative = place.kind == Kind::kMemory && place.reg == kRip;
  pattern_.Add(place.is_at_label() ? kLabel
               : is_relative       ? kRelative
                                   : kAbsolute,
               operands_.memory_position, field, 4);
  if (place.index() != kNoRegister) {
    uint8_t& sib = buffer_[field - 1];
    sib = (sib & 0x3f) | place.scale_shift << 6;
  }
}

void PatternMaker::AddNumberField() {
  using enum Pattern::Field::Kind;
  pattern_.Add(is_target_ ? kBranch : kAbsolute, operands_.count - 1,
               x86_.getSize() - open_number_bytes_, open_number_bytes_);
}

}  // namespace trampc

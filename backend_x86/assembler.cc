// xbyak always picks the shortest encoding. To get a longer one, or a field for a relocation, it is
// given a placeholder that needs the long form, and the field is filled in afterwards.
#include "backend_x86/assembler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "compiler/instantiate/evaluator.h"

namespace trampc {
namespace {

constexpr uint32_t kPlaceholder32 = 0x7a6b5c4d;
constexpr uint64_t kPlaceholder64 = 0x7a6b5c4d3e2f1001;

// From 9 bytes on, xbyak's NOPs differ between its releases.
constexpr int64_t kLongestStableNop = 8;

bool FitsSigned32(int64_t number) { return std::in_range<int32_t>(number); }

}  // namespace

Assembler::Assembler(size_t capacity) : buffer_(capacity), x86_(capacity, buffer_.data()) {}

void Assembler::Fail(Check check, std::string message) const {
  throw SpecFault(*instance_->spec, check, instance_->SourceOf(*current_), std::move(message));
}

void Assembler::Fill(size_t field, int64_t value, size_t width) {
  std::memcpy(&buffer_[field], &value, width);
}

Xbyak::Reg Assembler::General(const Value& value) const {
  if (!IsGeneral(value.reg))
    Fail(Check::kEvaluation,
         fmt::format("expected a general register, not {}", RegisterName(value.reg, value.width)));
  return {value.reg, Xbyak::Operand::REG, 8 * value.width};
}

Xbyak::Address Assembler::Memory(const Value& place, uint32_t bits) {
  const Register base = place.kind == Kind::kMemory ? place.reg : kRbp;
  const bool is_symbolic = place.kind == Kind::kMemory && place.symbol != 0;
  if (base != kRip && !FitsSigned32(place.number)) {
    Fail(Check::kDisplacement,
         fmt::format("the displacement {} does not fit in 32 bits", place.number));
  }
  if (place.segment() != Segment::kNone)
    x86_.putSeg(place.segment() == Segment::kFs ? x86_.fs : x86_.gs);
  const Xbyak::AddressFrame frame(bits);
  if (IsGeneral(base) && !is_symbolic && current_->action.form != Form::kDisp32)
    return frame[Xbyak::Reg64(base) + place.number];
  unfinished_memory_ = &place;
  if (base == kRip) return frame[x86_.rip + static_cast<int>(kPlaceholder32)];
  if (base == kNoRegister) return frame[Xbyak::RegExp(kPlaceholder32)];
  return frame[General(Value::Of(SizedRegister{base, 8})) + kPlaceholder32];
}

void Assembler::FinishDisplacement(size_t start) {
  const Value& place = *std::exchange(unfinished_memory_, nullptr);
  const void* found =
      memmem(&buffer_[start], x86_.getSize() - start, &kPlaceholder32, sizeof kPlaceholder32);
  const size_t field = static_cast<const uint8_t*>(found) - buffer_.data();
  if (place.kind == Kind::kMemory && place.reg == kRip)
    return FillRelative(field, place, Relocation::Kind::kRelative32);
  const bool is_symbolic = place.kind == Kind::kMemory && place.symbol != 0;
  if (is_symbolic)
    code_->relocations.push_back(
        {static_cast<uint32_t>(field), Relocation::Kind::kAbsolute32, place.symbol, place.number});
  Fill(field, is_symbolic ? 0 : place.number, 4);
}

// The distance is from the end of the instruction, which has just been emitted.
void Assembler::FillRelative(size_t field, const Value& target, Relocation::Kind kind) {
  const Encoding& encoding = instance_->encoding;
  const uint64_t address = target.number;
  if (encoding.origin.kind == Kind::kNone || encoding.origin.symbol != target.symbol) {
    code_->relocations.push_back({static_cast<uint32_t>(field), kind, target.symbol,
                                  static_cast<int64_t>(address - (x86_.getSize() - field))});
    return Fill(field, 0, 4);
  }
  const auto distance = static_cast<int64_t>(address - encoding.origin.number - x86_.getSize());
  if (!FitsSigned32(distance) || std::max(distance, ~distance) > encoding.max_distance) {
    if (!unreachable_) unreachable_ = {address, instance_->SourceOf(*current_).span};
  }
  Fill(field, distance, 4);
}

// For the instruction that has just been emitted, whose last field is a distance from rip.
void Assembler::RelocateToGot(const Value& target) {
  if (target.number != 0) Fail(Check::kEvaluation, "`.got` takes a symbol with nothing added");
  code_->relocations.push_back(
      {static_cast<uint32_t>(x86_.getSize() - 4), Relocation::Kind::kGot32, target.symbol, -4});
}

template <typename Use>
void Assembler::WithOperand(const Value& value, uint8_t width, const Use& use) {
  if (value.width != width && (value.kind == Kind::kRegister || value.width != 8)) {
    Fail(Check::kEvaluation, "the operands differ in width");
  }
  if (value.kind == Kind::kRegister) return use(General(value));
  use(Memory(value, 8 * width));
}

uint32_t Assembler::Immediate32(const Value& value, uint8_t width) const {
  if (value.symbol != 0 ||
      !(FitsSigned32(value.number) || (width == 4 && std::in_range<uint32_t>(value.number)))) {
    Fail(Check::kDisplacement,
         "this value does not fit in a 32-bit immediate; move it through a register");
  }
  return static_cast<uint32_t>(value.number);
}

void Assembler::MoveImmediate(const Xbyak::Reg& target, const Value& value) {
  const Form form = current_->action.form;
  const Encoding& encoding = instance_->encoding;
  if (form == Form::kShortest && value.is_constant() && value.number == 0 &&
      encoding.zero_with_xor) {
    x86_.xor_(target.cvt32(), target.cvt32());
  } else if (form == Form::kGot && value.symbol != 0 && target.isBit(64)) {
    x86_.mov(target, x86_.qword[x86_.rip]);
    RelocateToGot(value);
  } else if (target.isBit(32) || form == Form::kImm32) {
    const uint32_t bits = Immediate32(value, value.number < 0 ? target.getBit() / 8 : 4);
    x86_.mov(target, target.isBit(32) ? bits : value.number);
  } else if (value.symbol != 0 || form == Form::kImm64 ||
             (value.number < 0 && !encoding.sign_extend)) {
    x86_.mov(target, kPlaceholder64);
    const auto field = static_cast<uint32_t>(x86_.getSize() - 8);
    if (value.symbol != 0)
      code_->relocations.push_back(
          {field, Relocation::Kind::kAbsolute64, value.symbol, value.number});
    Fill(field, value.symbol != 0 ? 0 : value.number, 8);
  } else {
    x86_.mov(target, value.number);
  }
}

// Frames are only 8-byte aligned, so these are the unaligned moves.
void Assembler::MoveVector() {
  const bool loads = current_->a.kind == Kind::kRegister;
  const Value& reg = loads ? current_->a : current_->b;
  const Value& place = loads ? current_->b : current_->a;
  if (!IsVector(reg.reg) || !place.is_memory() || reg.width < 8) {
    Fail(Check::kEvaluation,
         "`mov` takes a vector register only to or from memory; x87 registers take fld and fstp");
  }
  const int index = reg.reg - kXmm0;
  const Xbyak::Xmm vector = reg.width == 64   ? Xbyak::Zmm(index)
                            : reg.width == 32 ? Xbyak::Xmm(Xbyak::Ymm(index))
                                              : Xbyak::Xmm(index);
  const Xbyak::Address memory = Memory(place, 0);
  if (reg.width == 8) return loads ? x86_.movq(vector, memory) : x86_.movq(memory, vector);
  if (reg.width == 16) return loads ? x86_.movups(vector, memory) : x86_.movups(memory, vector);
  loads ? x86_.vmovups(vector, memory) : x86_.vmovups(memory, vector);
}

// xbyak has no 80-bit operands. Their opcode is that of `fild dword`, with another ModRM digit.
void Assembler::MoveX87() {
  const size_t start = x86_.getSize();
  x86_.fild(Memory(current_->a, 32));
  const auto opcode =
      std::find(buffer_.begin() + static_cast<ptrdiff_t>(start), buffer_.end(), 0xdb);
  opcode[1] |= (current_->action.is(isa::Operation::kLoadX87) ? 5 : 7) << 3;
}

void Assembler::Move() {
  const Value& to = current_->a;
  const Value& from = current_->b;
  const auto is_special = [](const Value& value) {
    return value.kind == Kind::kRegister && !IsGeneral(value.reg) && value.reg != kNoRegister;
  };
  if (is_special(to) || is_special(from)) return MoveVector();
  if (to.kind == Kind::kRegister) {
    if (from.is_immediate()) return MoveImmediate(General(to), from);
    if (from.kind == Kind::kSlotAddress) return x86_.lea(General(to), Memory(from, 0));
    return WithOperand(from, to.width, [&](const auto& source) { x86_.mov(General(to), source); });
  }
  if (from.kind == Kind::kRegister)
    return WithOperand(to, from.width,
                       [&](const auto& target) { x86_.mov(target, General(from)); });
  const auto bits = static_cast<int32_t>(Immediate32(from, to.width));
  x86_.mov(Memory(to, 8 * to.width), to.width == 4 ? uint64_t{static_cast<uint32_t>(bits)} : bits);
}

void Assembler::Combine() {
  using enum isa::Operation;
  const isa::Row& row = current_->action.row();
  const isa::Operation operation = row.operation;
  const bool is_test = operation == kAnd && !row.writes_first();
  const Value& a = current_->a;
  const Value& b = current_->b;
  const auto apply = [&](const Xbyak::Operand& left, const auto& right) {
    if (!row.writes_first()) return x86_.cmp(left, right);
    if (operation == kAdd) return x86_.add(left, right);
    if (operation == kSubtract) return x86_.sub(left, right);
    if (operation == kAnd) return x86_.and_(left, right);
    operation == kOr ? x86_.or_(left, right) : x86_.xor_(left, right);
  };
  const uint8_t width = b.kind == Kind::kRegister ? b.width : a.width;
  if (b.is_memory())
    return WithOperand(b, width, [&](const auto& right) { apply(General(a), right); });
  WithOperand(a, width, [&](const Xbyak::Operand& left) {
    if (operation == kIncrement) return x86_.inc(left);
    if (operation == kDecrement) return x86_.dec(left);
    if (b.kind == Kind::kRegister)
      return is_test ? x86_.test(left, General(b)) : apply(left, General(b));
    const uint32_t bits = Immediate32(b, width);
    if (is_test) return x86_.test(left, bits);
    if (operation == kShiftLeft || operation == kShiftRight || operation == kShiftRightSigned) {
      if (bits == 0 || bits >= 8U * width)
        Fail(Check::kDisplacement, fmt::format("cannot shift by {}", b.number));
      const int count = static_cast<int>(bits);
      return operation == kShiftLeft    ? x86_.shl(left, count)
             : operation == kShiftRight ? x86_.shr(left, count)
                                        : x86_.sar(left, count);
    }
    apply(left, current_->action.form == Form::kImm32 ? kPlaceholder32 : bits);
    if (current_->action.form == Form::kImm32) Fill(x86_.getSize() - 4, bits, 4);
  });
}

void Assembler::Jump(bool is_short) {
  const Xbyak::Label& label = labels_[current_->a.number];
  const auto type = is_short ? Xbyak::CodeGenerator::T_SHORT : Xbyak::CodeGenerator::T_NEAR;
  if (current_->action.row().name() == "je") x86_.je(label, type);
  if (current_->action.row().name() == "jne") x86_.jne(label, type);
  if (current_->action.is(isa::Operation::kJump)) x86_.jmp(label, type);
  if (is_short) short_jumps_.push_back({current_->a.number, x86_.getSize(), current_});
}

void Assembler::PlaceLabel() {
  const int64_t label = current_->a.number;
  std::erase_if(short_jumps_, [&](const ShortJump& jump) {
    const size_t distance = x86_.getSize() - jump.end;
    if (jump.label == label && distance > INT8_MAX) {
      current_ = jump.instruction;
      Fail(Check::kJumpRange,
           fmt::format("this short jump must go {} bytes, but reaches {}", distance, INT8_MAX));
    }
    return jump.label == label;
  });
  x86_.L(labels_[label]);
}

void Assembler::Branch(bool is_call) {
  const Value& target = current_->a;
  if (target.kind != Kind::kWord) {
    return WithOperand(target, 8, [&](const Xbyak::Operand& pointer) {
      is_call ? x86_.call(pointer) : x86_.jmp(pointer);
    });
  }
  if (current_->action.form == Form::kGot && target.symbol != 0) {
    x86_.call(x86_.qword[x86_.rip]);
    return RelocateToGot(target);
  }
  const void* placeholder = x86_.getCurr();
  is_call ? x86_.call(placeholder) : x86_.jmp(placeholder, Xbyak::CodeGenerator::T_NEAR);
  FillRelative(x86_.getSize() - 4, target, Relocation::Kind::kBranch32);
}

// As many of the longest form as fit, then one for the rest.
void Assembler::Pad(int64_t length) {
  const std::vector<std::string>& forms = instance_->spec->nops;
  while (length > 0) {
    const int64_t step = std::min(length, forms.empty() ? kLongestStableNop : std::ssize(forms));
    if (forms.empty()) {
      x86_.nop(step);
    } else {
      x86_.db(reinterpret_cast<const uint8_t*>(forms[step - 1].data()), step);
    }
    length -= step;
  }
}

inline void Assembler::Emit(bool is_short) {
  const Value& a = current_->a;
  const Action action = current_->action;
  switch (action.directive) {
    case DirectiveKind::kPad:
    case DirectiveKind::kAlign:
      if (a.number < (action.is(DirectiveKind::kAlign) ? 1 : 0))
        Fail(Check::kEvaluation, fmt::format("cannot pad by {}", a.number));
      return Pad(action.is(DirectiveKind::kPad)
                     ? a.number
                     : (a.number - static_cast<int64_t>(x86_.getSize()) % a.number) % a.number);
    case DirectiveKind::kBytes:
      return x86_.db(reinterpret_cast<const uint8_t*>(a.text->data()), a.text->size());
    case DirectiveKind::kLabel: return PlaceLabel();
    case DirectiveKind::kEntry:
      if (!std::exchange(has_entry_, true)) code_->entry = x86_.getSize();
      return;
    case DirectiveKind::kNone: break;
  }
  if (!action.is_machine()) return;
  using enum isa::Operation;
  switch (action.row().operation) {
    case kMove: return Move();
    case kAddress: return x86_.lea(General(a), Memory(current_->b, 0));
    case kPush: return WithOperand(a, 8, [&](const Xbyak::Operand& source) { x86_.push(source); });
    case kPop: return WithOperand(a, 8, [&](const Xbyak::Operand& target) { x86_.pop(target); });
    case kJumpIf: return Jump(is_short);
    case kJump: return a.kind == Kind::kLabel ? Jump(is_short) : Branch(false);
    case kCall: return Branch(true);
    case kReturn: return action.form == Form::kVia ? Branch(false) : x86_.ret();
    case kLeave: return x86_.leave();
    case kLoadX87:
    case kStoreX87: return MoveX87();
    case kNothing: return x86_.endbr64();
    case kTrap: return x86_.int3();
    case kAdd:
    case kSubtract:
    case kAnd:
    case kOr:
    case kXor:
    case kShiftLeft:
    case kShiftRight:
    case kShiftRightSigned:
    case kIncrement:
    case kDecrement: return Combine();
    default: Fail(Check::kEvaluation, fmt::format("`{}` cannot be encoded", action.row().name()));
  }
}

void Assembler::Assemble(const Instance& instance, const std::vector<bool>& is_short, Code& code) {
  labels_.clear();
  x86_.reset();
  labels_.resize(instance.labels);
  short_jumps_.clear();
  unreachable_.reset();
  unfinished_memory_ = nullptr;
  instance_ = &instance;
  code_ = &code;
  code.relocations.clear();
  code.offsets.resize(instance.code.size() + 1);
  code.entry = 0;
  has_entry_ = false;
  try {
    for (size_t i = 0; i < instance.code.size(); ++i) {
      current_ = &instance.code[i];
      code.offsets[i] = x86_.getSize();
      Emit(current_->action.form == Form::kShort || (!is_short.empty() && is_short[i]));
      if (unfinished_memory_ != nullptr) FinishDisplacement(code.offsets[i]);
    }
  } catch (const Xbyak::Error& error) {
    if (error == Xbyak::ERR_CODE_IS_TOO_BIG)
      Fail(Check::kCodeSize, fmt::format("the code takes more than {} bytes", limits::kCodeBytes));
    Fail(Check::kEvaluation, fmt::format("x86-64 has no such instruction: {}", error.what()));
  }
  code.offsets.back() = x86_.getSize();
  code.bytes.assign(buffer_.data(), buffer_.data() + x86_.getSize());
}

}  // namespace trampc

#include "tests/machine/noise.h"

#include <algorithm>
#include <bit>

#include "tests/isa/zydis_encoder.h"
#include "tests/machine/state_area.h"

namespace trampc::testing {
namespace {

using enum isa::Operation;

// Every input is written first: the checker refuses a read of garbage, even a harmless one.

void FillGeneral(Writer& w, Register id, Register source) {
  if (w.random.OneIn(2)) return w.Emit("mov", {Reg(id), Reg(source)});
  w.LoadNumber(id, static_cast<int64_t>(w.random.EdgyBits()));
}

void FillRegister(Writer& w, const Operand& reg, Register source) {
  if (IsGeneral(reg.reg)) return FillGeneral(w, reg.reg, source);
  if (IsMask(reg.reg)) return w.Emit("kmovw", {reg, Reg(source, 4)});
  const Operand low = Reg(reg.reg, 16);
  if (w.random.OneIn(2)) return w.Emit("vmovq", {low, Reg(source)});
  w.Emit("vpxor", {low, low, low});
}

void FillMemory(Writer& w, const Operand& memory, Register source) {
  for (int done = 0; done < memory.width;) {
    const int width = static_cast<int>(std::bit_floor<unsigned>(std::min(memory.width - done, 8)));
    const Operand number = Imm(static_cast<int8_t>(w.random.EdgyBits()));
    w.Emit("mov", {Within(memory, done, width), w.random.OneIn(2) ? Reg(source, width) : number});
    done += width;
  }
}

void FillFlags(Writer& w, Register source) {
  const int width = w.random.Pick({1, 4, 8});
  w.Emit("cmp", {Reg(source, width), Imm(static_cast<int8_t>(w.random.EdgyBits()))});
}

bool WouldDisturb(const Writer& w, const isa::Footprint& footprint) {
  const auto is_busy_vector = [&](const Operand& operand) {
    return operand.is_register() && IsVector(operand.reg) && w.busy[operand.reg];
  };
  const auto is_pinned = [&](const Operand& operand) {
    return operand.is_register() && w.IsPinned(operand.reg);
  };
  return std::ranges::any_of(footprint.reads, is_busy_vector) ||
         std::ranges::any_of(footprint.writes, is_busy_vector) ||
         std::ranges::any_of(footprint.writes, is_pinned);
}

// Takes what the footprint writes, and fills what it reads. Returns a register that holds
// something.
Register PrepareRegisters(Writer& w, Loan& loan, const isa::Footprint& footprint) {
  const Register source = w.AnyBusyGeneral();
  const auto was_busy = w.busy;
  for (const Operand& written : footprint.writes) {
    if (written.is_register() && IsGeneral(written.reg)) loan.Take(written.reg);
  }
  for (const Operand& read : footprint.reads) {
    if (!read.is_register()) continue;
    if (!was_busy[read.reg]) {
      if (IsGeneral(read.reg)) loan.Take(read.reg);
      FillRegister(w, read, source);
    }
    loan.avoided[read.reg] = true;
  }
  loan.avoided[source] = true;
  return source;
}

// The language refuses a count that is zero or that the processor would cut.
bool HasOddCount(const Sample& sample) {
  if (sample.row->forms.find("i1") == std::string_view::npos) return false;
  const Operand& count = sample.operands[1];
  return !count.is_register() &&
         (count.number == 0 || count.number >= 8 * sample.operands[0].width);
}

// Any instruction that cannot fault, and leaves rsp, rip and the control words alone.
void PlainNoise(Writer& w, const Shape& shape) {
  Sample sample = RandomSample(shape, w.random);
  const auto memory = std::ranges::find_if(sample.operands, &Operand::is_memory);
  const isa::Footprint footprint = isa::FootprintOf(EncodeByZydis(sample));
  if (WouldDisturb(w, footprint)) return;
  Loan loan(w);
  const Register source = PrepareRegisters(w, loan, footprint);
  if (memory != sample.operands.end()) {
    const int width = memory->width;
    // A locked access across two cache lines stalls every core.
    const bool is_aligned = shape.row->has(isa::kAligned) || shape.row->has(isa::kLockable);
    *memory = Within(loan.TakeMemory(std::max(width, 1), is_aligned ? width : 1), 0, width);
    if (std::ranges::any_of(footprint.reads, &Operand::is_memory)) FillMemory(w, *memory, source);
  }
  if (footprint.flags.reads != 0) FillFlags(w, source);
  // ah to bh cannot go with every address.
  if (EncodeByZydis(sample).empty()) return;
  w.Emit(sample);
  w.lines.back().is_written_as_bytes |= HasOddCount(sample);
}

// A register or memory of the shape's first operand, that holds `number`.
Operand TakePlaceWith(Writer& w, Loan& loan, const Shape& shape, int number) {
  const auto [letter, width] = shape.operands[0];
  const Operand place =
      letter == 'm' ? loan.TakeMemory(width, 1, true) : Reg(loan.TakeAny(), width);
  w.Emit("mov", {place, Imm(number)});
  return place;
}

void DivisionNoise(Writer& w, const Shape& shape) {
  Loan loan(w);
  const Register source = w.AnyBusyGeneral();
  loan.Take(kRax);
  loan.Take(kRdx);
  FillGeneral(w, kRax, source);
  const Operand divisor = TakePlaceWith(w, loan, shape, w.random.Between(2, 100));
  if (shape.row->operation == kDivideSigned) {
    w.Emit(std::array{"cbw", "cwd", "cdq", "cqo"}[std::countr_zero(divisor.width)]);
  } else if (divisor.width == 1) {
    w.Emit("movzx", {Reg(kRax, 4), Reg(kRax, 1)});
  } else {
    w.LoadNumber(kRdx, 0);
  }
  w.Emit(shape.row->name(), {divisor});
}

void StringNoise(Writer& w, const Shape& shape) {
  Loan loan(w);
  const Register source = w.AnyBusyGeneral();
  for (const Register id : {kRax, kRcx, kRsi, kRdi}) loan.Take(id);
  FillGeneral(w, kRax, source);
  const bool repeats = !w.random.OneIn(3);
  const bool goes_down = w.random.OneIn(3);
  const int count = repeats ? w.random.Between(1, 4) : 1;
  const int size = count * shape.width;
  const int first = goes_down ? size - shape.width : 0;
  const Operand memory = loan.TakeMemory(2 * size);
  if (shape.row->operation == kCopyString) {
    FillMemory(w, Within(memory, size, size), kRax);
    w.Emit("lea", {Reg(kRsi), Within(memory, size + first, 0)});
  }
  w.Emit("lea", {Reg(kRdi), Within(memory, first, 0)});
  if (repeats) w.LoadNumber(kRcx, count);
  if (goes_down) w.Emit("std");
  w.Emit({.row = shape.row, .repeats = repeats});
  if (goes_down) w.Emit("cld");
}

void StackNoise(Writer& w, const Shape& shape) {
  Loan loan(w);
  const bool is_number = shape.operands[0].letter == 'i';
  const Operand place =
      is_number ? Imm(static_cast<int32_t>(w.random.EdgyBits())) : TakePlaceWith(w, loan, shape, 5);
  w.Push(place);
  if (shape.row->operation == kPop) return w.Pop(place);
  w.MoveRsp(place.width);
}

void InnerFrameNoise(Writer& w) {
  w.Emit("push", {Reg(kRbp)});
  w.Emit("mov", {Reg(kRbp), Reg(kRsp)});
  const char* const lower = w.random.Pick({"and", "add"});
  w.Emit(lower, {Reg(kRsp), Imm(-(8 << w.random.Below(4)))});
  w.Emit("leave");
}

void SavedFlagsNoise(Writer& w) {
  if (w.random.OneIn(2)) FillFlags(w, w.AnyBusyGeneral());
  w.Emit("pushf");
  w.pushed += 8;
  SprinkleNoise(w);
  if (w.random.OneIn(2)) w.Emit("std");
  w.Emit("popf");
  w.pushed -= 8;
}

void BranchNoise(Writer& w, const isa::Row& row) {
  const std::string past = w.NewLabel();
  if (row.operation == kJumpIf) FillFlags(w, w.AnyBusyGeneral());
  w.EmitTo(row.operation == kTrap ? "jmp" : row.name(), past);
  if (row.operation == kTrap) w.Emit(row.name());
  SprinkleNoise(w);
  w.Place(past);
}

void SubroutineNoise(Writer& w) {
  const std::string start = w.NewLabel();
  const std::string past = w.NewLabel();
  const int popped = w.random.Pick({0, 8, 16});
  w.EmitTo("jmp", past);
  w.Place(start);
  w.pushed += popped + 8;
  SprinkleNoise(w);
  w.Emit("ret", popped == 0 ? std::vector<Operand>() : std::vector{Imm(popped)});
  w.pushed -= popped + 8;
  w.Place(past);
  for (int done = 0; done < popped; done += 8) w.Emit("push", {Imm(done)});
  w.EmitTo("call", start);
}

void X87Noise(Writer& w) {
  Loan loan(w);
  const Register source = loan.TakeAny();
  w.LoadNumber(source, static_cast<int64_t>(w.random.Bits()));
  const Operand memory = loan.TakeMemory(kX87Width);
  FillMemory(w, memory, source);
  w.Emit("fld", {memory});
  if (w.random.OneIn(2)) {
    w.Emit("fld", {Reg(kSt0, kX87Width)});
    w.Emit("fstp", {Reg(w.random.Pick({kSt0, kSt1}), kX87Width)});
  }
  w.Emit("fstp", {w.random.OneIn(2) ? memory : Reg(kSt0, kX87Width)});
}

void ControlWordNoise(Writer& w, const Shape& shape) {
  const bool is_mxcsr = shape.row->operation == kLoadMxcsr;
  Loan loan(w);
  const Operand old = Within(loan.TakeMemory(8), 0, shape.width);
  const Operand other = Within(old, 4, shape.width);
  w.Emit(is_mxcsr ? w.random.Pick({"stmxcsr", "vstmxcsr"}) : "fnstcw", {old});
  w.Emit("mov", {other, Imm(is_mxcsr ? 0x1f80 : 0x37f)});
  w.Emit(shape.row->name(), {other});
  w.Emit(shape.row->name(), {old});
}

void StateNoise(Writer& w, const isa::Row& row) {
  const StateArea area = StateArea::For(row, w);
  Loan loan(w);
  area.TakeRegisters(loan);
  const Operand memory = loan.TakeMemory(area.size(), area.alignment());
  area.Save(w, memory);
  area.Restore(w, memory);
}

void LoopNoise(Writer& w) {
  Loan loan(w);
  const Register counter = loan.TakeAny();
  w.CountDown(counter, w.random.Between(1, 9), [&] { SprinkleNoise(w); });
}

void NoiseOf(Writer& w, const Shape& shape) {
  const isa::Row& row = *shape.row;
  switch (row.operation) {
    case kDivide:
    case kDivideSigned: return DivisionNoise(w, shape);
    case kCopyString:
    case kFillString: return StringNoise(w, shape);
    case kPush:
    case kPop: return StackNoise(w, shape);
    case kLeave: return InnerFrameNoise(w);
    case kPushFlags:
    case kPopFlags: return SavedFlagsNoise(w);
    case kTrap:
    case kJump:
    case kJumpIf: return BranchNoise(w, row);
    case kCall:
    case kReturn: return SubroutineNoise(w);
    case kLoadX87:
    case kStoreX87: return X87Noise(w);
    case kLoadMxcsr:
    case kLoadX87Control: return ControlWordNoise(w, shape);
    case kSaveLegacy:
    case kRestoreLegacy:
    case kSaveState:
    case kSaveChangedState:
    case kSaveCompactState:
    case kRestoreState: return StateNoise(w, row);
    case kZeroUpper:
      if (!w.has_busy_upper_half) w.Emit(row.name());
      return;
    default:
      PlainNoise(w, shape);
      if (row.name() == "std") w.Emit("cld");
  }
}

}  // namespace

void SprinkleNoise(Writer& w) {
  while (w.random.OneIn(4)) {
    if (w.random.OneIn(30)) {
      LoopNoise(w);
    } else {
      const isa::Row* row = w.random.Pick(w.runnable.rows());
      NoiseOf(w, w.random.Pick(w.runnable.shapes_of(*row)));
    }
  }
}

}  // namespace trampc::testing

#include "tests/machine/keeper.h"

#include <algorithm>

#include "compiler/isa/conventions.h"
#include "tests/machine/noise.h"
#include "tests/machine/state_area.h"

namespace trampc::testing {
namespace {

std::string_view AnyVectorMove(Writer& w, int width, bool is_aligned) {
  for (;;) {
    const isa::Row& row = *w.random.Pick(w.runnable.rows());
    if (row.operation == isa::Operation::kMoveVector && (row.widths & width) != 0 &&
        (is_aligned || !row.has(isa::kAligned))) {
      return row.name();
    }
  }
}

}  // namespace

Keeper::Keeper(Writer& writer, std::span<const Passed> values)
    : w_(writer), had_busy_upper_half_(writer.has_busy_upper_half) {
  if (w_.random.OneIn(8)) KeepFlags();
  if (w_.random.OneIn(12)) KeepControlWords();
  const bool has_area = w_.random.OneIn(5) && KeepInStateArea(values);
  std::vector<Passed> shuffled(values.begin(), values.end());
  w_.random.Shuffle(shuffled);
  for (const Passed& value : shuffled) {
    if (value.reg == kNoRegister || (has_area && !IsGeneral(value.reg))) continue;
    restores_.emplace_back([this, value] {
      w_.busy[value.reg] = true;
      if (w_.random.OneIn(3)) SprinkleNoise(w_);
    });
    if (IsGeneral(value.reg)) KeepGeneral(value);
    if (IsVector(value.reg)) KeepVector(value);
    if (IsX87(value.reg)) KeepX87();
    w_.busy[value.reg] = false;
    if (w_.random.OneIn(3)) SprinkleNoise(w_);
  }
  w_.has_busy_upper_half = false;
}

Keeper::~Keeper() {
  w_.has_busy_upper_half = had_busy_upper_half_;
  for (; !restores_.empty(); restores_.pop_back()) restores_.back()();
}

void Keeper::KeepGeneral(const Passed& value) {
  const Operand whole = Reg(value.reg);
  const int way = w_.random.Below(10);
  if (way < 2) {
    w_.Push(whole);
    restores_.emplace_back([this, whole] { w_.Pop(whole); });
    return;
  }
  if (way < 4 && KeepInCalleeSaved(value)) return;
  if (way == 4) return KeepInPieces(value, w_.random.Pick({2, 4}));
  if (way < 8 && value.bytes < 8) {
    const int width = w_.random.Pick({value.bytes, 4});
    const int offset = w_.Allocate(width, width);
    w_.Emit("mov", {w_.Local(offset, width), Reg(value.reg, width)});
    restores_.emplace_back([this, value, width, offset] {
      const char* const load = width == 4 ? "mov" : value.is_signed ? "movsx" : "movzx";
      w_.Emit(load, {Reg(value.reg, 4), w_.Local(offset, width)});
    });
    return;
  }
  const int offset = whole_words_[value.reg] = w_.Allocate(8);
  w_.Emit("mov", {w_.Local(offset), whole});
  restores_.emplace_back([this, whole, offset] {
    if (!w_.random.OneIn(8)) return w_.Emit("mov", {whole, w_.Local(offset)});
    w_.Push(w_.Local(offset));
    w_.Pop(whole);
  });
}

bool Keeper::KeepInCalleeSaved(const Passed& value) {
  const Register home = w_.random.Pick(kCalleeSavedRegisters);
  if (w_.IsPinned(home)) return false;
  const bool was_busy = w_.busy[home];
  const bool exchanges = was_busy && w_.random.OneIn(3);
  const Operand from = Reg(value.reg);
  if (exchanges) w_.Emit("xchg", {Reg(home), from});
  if (was_busy) w_.Push(exchanges ? from : Reg(home));
  if (!exchanges) w_.Emit("mov", {Reg(home), from});
  w_.busy[home] = true;
  restores_.emplace_back([this, from, home, was_busy] {
    w_.Emit("mov", {from, Reg(home)});
    if (was_busy) w_.Pop(Reg(home));
    w_.busy[home] = was_busy;
  });
  return true;
}

void Keeper::KeepInPieces(const Passed& value, int piece_width) {
  const int offset = w_.Allocate(8);
  for (int done = 0; done < 8; done += piece_width) {
    if (done != 0) {
      w_.Emit(w_.random.Pick({"shr", "ror"}), {Reg(value.reg), Imm(8 * piece_width)});
    }
    w_.Emit("mov", {w_.Local(offset + done, piece_width), Reg(value.reg, piece_width)});
  }
  restores_.emplace_back([this, value, offset] {
    w_.Emit("mov", {Reg(value.reg), w_.Local(offset)});
  });
}

void Keeper::KeepVector(const Passed& value) {
  if (value.bytes <= 8 && w_.random.OneIn(2)) return KeepScalar(value);
  const int width = std::max(value.bytes, w_.random.OneIn(6) ? 32 : 16);
  const Operand reg = Reg(value.reg, width);
  if (width == 16 && w_.random.OneIn(6)) {
    const int offset = w_.Allocate(16);
    const char* const low = w_.random.Pick({"movlps", "movlpd", "movq", "movsd"});
    const char* const high = w_.random.Pick({"movhps", "movhpd"});
    w_.Emit(low, {w_.Local(offset), reg});
    w_.Emit(high, {w_.Local(offset + 8), reg});
    restores_.emplace_back([=, this] {
      w_.Emit(low, {reg, w_.Local(offset)});
      w_.Emit(high, {reg, w_.Local(offset + 8)});
    });
    return;
  }
  const bool is_aligned = width <= w_.locals_alignment && w_.random.OneIn(2);
  const int offset = w_.Allocate(width, is_aligned ? width : 8);
  const std::string_view store = AnyVectorMove(w_, width, is_aligned);
  const std::string_view load = AnyVectorMove(w_, width, is_aligned);
  w_.Emit(store, {w_.Local(offset, width), reg});
  restores_.emplace_back([=, this] { w_.Emit(load, {reg, w_.Local(offset, width)}); });
}

void Keeper::KeepScalar(const Passed& value) {
  const int width = w_.random.Pick({value.bytes, 8});
  const auto any_move = [&] {
    return width == 4 ? w_.random.Pick({"movd", "movss", "vmovd", "vmovss"})
                      : w_.random.Pick({"movq", "movsd", "vmovq", "vmovsd", "movlps"});
  };
  const char* const store = any_move();
  const char* const load = any_move();
  const Operand reg = Reg(value.reg, 16);
  const int offset = w_.Allocate(width, width);
  if (w_.random.OneIn(4)) {
    Loan loan(w_);
    const Operand between = Reg(loan.TakeAny(), width);
    w_.Emit(width == 4 ? "movd" : "movq", {between, reg});
    w_.Emit("mov", {w_.Local(offset, width), between});
  } else {
    w_.Emit(store, {w_.Local(offset, width), reg});
  }
  restores_.emplace_back([=, this] { w_.Emit(load, {reg, w_.Local(offset, width)}); });
}

void Keeper::KeepX87() {
  const int offset = w_.Allocate(kX87Width, w_.random.Pick({2, 8, 16}));
  w_.Emit("fstp", {w_.Local(offset, kX87Width)});
  restores_.emplace_back([this, offset] { w_.Emit("fld", {w_.Local(offset, kX87Width)}); });
}

bool Keeper::KeepInStateArea(std::span<const Passed> values) {
  const char* const restorer = w_.locals_alignment < 64 ? w_.random.Pick({"fxrstor", "fxrstor64"})
                                                        : w_.random.Pick({"xrstor", "xrstor64"});
  StateArea area = StateArea::For(*isa::FindRow(restorer), w_);
  if (had_busy_upper_half_ && area.is_legacy()) return false;
  std::vector<Register> kept;
  for (const Passed& value : values) {
    if (IsVector(value.reg) || IsX87(value.reg)) kept.push_back(value.reg);
    if (!area.is_legacy()) area.mask |= IsX87(value.reg) ? 1 : value.bytes > 16 ? 4 : 0;
  }
  const int offset = w_.Allocate(area.size(), area.alignment());
  {
    Loan loan(w_);
    area.TakeRegisters(loan);
    area.Save(w_, w_.Local(offset));
  }
  for (const Register id : kept) {
    if (IsX87(id)) w_.Emit("fstp", {Reg(kSt0, kX87Width)});
    w_.busy[id] = false;
  }
  restores_.emplace_back([=, this] {
    Loan loan(w_);
    area.TakeRegisters(loan);
    area.Restore(w_, w_.Local(offset));
    for (const Register id : kept) w_.busy[id] = true;
  });
  return true;
}

void Keeper::KeepFlags() {
  const bool uses_slot = w_.random.OneIn(2);
  const int offset = uses_slot ? w_.Allocate(8) : 0;
  // `pop` addresses its memory by the rsp that it leaves, and `push` by the one that it finds.
  w_.Emit("pushf");
  if (uses_slot) w_.Emit("pop", {w_.Local(offset)});
  w_.pushed += uses_slot ? 0 : 8;
  restores_.emplace_back([this, uses_slot, offset] {
    if (uses_slot) w_.Push(w_.Local(offset));
    w_.Emit("popf");
    w_.pushed -= 8;
  });
}

// The hooks run with the default rounding.
void Keeper::KeepControlWords() {
  const int offset = w_.Allocate(12, 4);
  w_.Emit("stmxcsr", {w_.Local(offset, 4)});
  w_.Emit("fnstcw", {w_.Local(offset + 4, 2)});
  w_.Emit("mov", {w_.Local(offset + 8, 4), Imm(0x1f80)});
  w_.Emit("ldmxcsr", {w_.Local(offset + 8, 4)});
  restores_.emplace_back([this, offset] {
    w_.Emit("fldcw", {w_.Local(offset + 4, 2)});
    w_.Emit("ldmxcsr", {w_.Local(offset, 4)});
  });
}

}  // namespace trampc::testing

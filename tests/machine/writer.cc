#include "tests/machine/writer.h"

#include <stdexcept>

namespace trampc::testing {
namespace {

const isa::Row* RowCalled(std::string_view name) {
  const isa::Row* row = isa::FindRow(name);
  if (row == nullptr) throw std::invalid_argument("no row is called " + std::string(name));
  return row;
}

}  // namespace

void Writer::Emit(const Sample& sample) {
  const bool is_raw = random.OneIn(30);
  lines.push_back({.sample = sample, .is_written_as_bytes = is_raw, .names_slot = random.OneIn(2)});
}

void Writer::Emit(std::string_view name, std::vector<Operand> operands) {
  Emit({RowCalled(name), std::move(operands)});
}

void Writer::EmitTo(std::string_view name, std::string_view label_or_routine) {
  Emit(name, {{.kind = Operand::Kind::kTarget}});
  lines.back().name = label_or_routine;
}

void Writer::LoadAddress(Register id, std::string_view routine) {
  Emit("mov", {Reg(id), Imm(0)});
  lines.back().name = routine;
}

void Writer::Push(const Operand& operand) {
  Emit("push", {operand});
  pushed += operand.width;
}

void Writer::Pop(const Operand& operand) {
  Emit("pop", {operand});
  pushed -= operand.width;
}

void Writer::MoveRsp(int bytes, bool keeps_flags) {
  const int way = keeps_flags ? 0 : random.Below(6);
  pushed -= bytes;
  if (bytes == 0) return;
  if (way == 0) return Emit("lea", {Reg(kRsp), Operand::At(kRsp, bytes, 0)});
  const bool adds = (bytes > 0) != (way == 1);
  Emit(adds ? "add" : "sub", {Reg(kRsp), Imm(adds ? bytes : -bytes)});
}

void Writer::LoadNumber(Register id, int64_t number) {
  const bool is_short = random.OneIn(2) && std::in_range<int32_t>(number) && number >= 0;
  if (number == 0 && is_short) return Emit("xor", {Reg(id, 4), Reg(id, 4)});
  Emit("mov", {Reg(id, is_short ? 4 : 8), Imm(number)});
}

void Writer::CountDown(Register counter, int count, const std::function<void()>& body) {
  const std::string again = NewLabel();
  const Operand left = Reg(counter, random.Pick({4, 8}));
  LoadNumber(counter, count);
  Place(again);
  body();
  if (random.OneIn(2)) {
    Emit("dec", {left});
  } else {
    Emit("sub", {left, Imm(1)});
  }
  const bool compares = random.OneIn(3);
  if (compares) Emit("cmp", {left, Imm(1)});
  EmitTo(compares ? random.Pick({"jae", "jge"}) : random.Pick({"jne", "jg"}), again);
}

int Writer::Allocate(int size, int alignment) {
  const int offset = RoundUp(allocated, alignment);
  allocated = offset + size;
  return offset;
}

Operand Writer::Local(int offset, int width) {
  if (locals_from_frame_register && !random.OneIn(4)) {
    return Operand::At(frame_register, *locals_from_frame_register + offset, width);
  }
  return Operand::At(kRsp, pushed + offset, width);
}

Register Writer::AnyBusyGeneral() {
  for (;;) {
    if (const Register id = GeneralRegister(random.Below(kGeneralRegisters)); busy[id]) return id;
  }
}

Loan::~Loan() {
  for (; !returns_.empty(); returns_.pop_back()) returns_.back()();
}

void Loan::Take(Register id) {
  if (avoided[id]) return;
  avoided[id] = true;
  if (writer_.busy[id]) {
    writer_.Push(Reg(id));
    returns_.emplace_back([this, id] { writer_.Pop(Reg(id)); });
  } else {
    writer_.busy[id] = true;
    returns_.emplace_back([this, id] { writer_.busy[id] = false; });
  }
}

Register Loan::TakeAny() {
  for (int tries = 0;; ++tries) {
    const Register id = GeneralRegister(writer_.random.Below(kGeneralRegisters));
    if (avoided[id] || writer_.IsPinned(id) || (writer_.busy[id] && tries < 8)) continue;
    Take(id);
    return id;
  }
}

Operand Loan::TakeRoom(int size, int alignment, bool survives_push) {
  Writer& w = writer_;
  if (w.has_locals && alignment <= w.locals_alignment && size <= 64 && !w.random.OneIn(4)) {
    return w.Local(w.Allocate(size, w.random.OneIn(4) ? alignment : std::max(alignment, 8)), size);
  }
  if (alignment > 8) {
    const Register old_rsp = TakeAny();
    w.Emit("mov", {Reg(old_rsp), Reg(kRsp)});
    w.Emit("sub", {Reg(kRsp), Imm(size)});
    w.Emit("and", {Reg(kRsp), Imm(-alignment)});
    returns_.emplace_back([&w, old_rsp] { w.Emit("mov", {Reg(kRsp), Reg(old_rsp)}); });
    return Operand::At(kRsp, 0, size);
  }
  const int room = RoundUp(size, 8);
  if (w.has_red_zone && !survives_push && room <= 128 && w.random.OneIn(2)) {
    return Operand::At(kRsp, -w.random.Pick({room, 128}), size);
  }
  w.MoveRsp(-room);
  returns_.emplace_back([&w, room] { w.MoveRsp(room, true); });
  return Operand::At(kRsp, 0, size);
}

Operand Loan::TakeMemory(int size, int alignment, bool survives_push) {
  Writer& w = writer_;
  const Register pointer = survives_push || w.random.OneIn(5) ? TakeAny() : kNoRegister;
  const Register index = w.random.OneIn(6) ? TakeAny() : kNoRegister;
  Operand memory = TakeRoom(size, alignment, survives_push);
  if (pointer != kNoRegister) {
    const int rest = w.random.Pick({0, 0, 8, -16});
    w.Emit("lea", {Reg(pointer), Within(memory, -rest, 0)});
    memory = Operand::At(pointer, rest, size);
  }
  if (index != kNoRegister) {
    const int count = w.random.Between(-2, 5);
    w.LoadNumber(index, count);
    memory.index = index;
    memory.scale = 1 << w.random.Below(4);
    memory.number -= count * memory.scale;
  }
  return memory;
}

}  // namespace trampc::testing

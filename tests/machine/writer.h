// Writes right code: it knows which registers are in use, and where rsp is.
#pragma once

#include <bitset>
#include <functional>
#include <string>
#include <vector>

#include "tests/machine/runnable.h"
#include "tests/machine/trampoline.h"

namespace trampc::testing {

using isa::Operand;

inline Operand Reg(Register id, int width = 8) { return Operand::Of(id, width); }
inline Operand Imm(int64_t number) { return {.kind = Operand::Kind::kNumber, .number = number}; }
inline Operand Within(Operand memory, int offset, int width) {
  memory.number += offset;
  memory.width = width;
  return memory;
}
inline int RoundUp(int number, int step) { return (number + step - 1) / step * step; }

struct Writer {
  void Emit(const Sample& sample);
  void Emit(std::string_view name, std::vector<Operand> operands = {});
  // A jump or a call.
  void EmitTo(std::string_view name, std::string_view label_or_routine);
  void LoadAddress(Register id, std::string_view routine);
  std::string NewLabel() { return "l" + std::to_string(labels++); }
  void Place(const std::string& label) { lines.push_back({.name = label}); }

  void Push(const Operand& operand);
  void Pop(const Operand& operand);
  // Up by `bytes`, which may be negative.
  void MoveRsp(int bytes, bool keeps_flags = false);
  // It may change the flags.
  void LoadNumber(Register id, int64_t number);
  // Runs `body` with `counter` at `count`, then one less, down to 1. It changes the flags.
  void CountDown(Register counter, int count, const std::function<void()>& body);

  // The offset of new room among the locals.
  int Allocate(int size, int alignment = 8);
  Operand Local(int offset, int width = 8);
  bool IsPinned(Register id) const { return id == kRsp || id == frame_register; }
  Register AnyBusyGeneral();

  Random& random;
  const Runnable& runnable;
  bool has_red_zone = false;
  std::vector<Line> lines;
  int labels = 0;

  std::bitset<kNoRegister> busy;  // These hold something that is needed.
  bool has_busy_upper_half = false;

  // The locals begin at the rsp that the prologue leaves.
  bool has_locals = false;
  int locals_alignment = 16;
  int allocated = 0;
  int pushed = 0;  // The bytes from rsp up to the locals.
  Register frame_register = kNoRegister;
  std::optional<int> locals_from_frame_register;
};

// Lends registers and memory until it goes out of scope, saving what is in use. Taking a register
// may move rsp, so memory is taken last. Giving back changes no flag.
class Loan {
 public:
  explicit Loan(Writer& writer) : writer_(writer) {}
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  void Take(Register id);
  // One that is neither taken nor in `avoided`.
  Register TakeAny();
  // In any of the ways to address memory. With `survives_push`, not by rsp.
  Operand TakeMemory(int size, int alignment = 1, bool survives_push = false);

  std::bitset<kNoRegister> avoided;

 private:
  Operand TakeRoom(int size, int alignment, bool survives_push);

  Writer& writer_;
  std::vector<std::function<void()>> returns_;
};

}  // namespace trampc::testing

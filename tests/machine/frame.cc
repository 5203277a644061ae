#include "tests/machine/frame.h"

#include "compiler/isa/conventions.h"

namespace trampc::testing {

RandomFrame::RandomFrame(Writer& writer, int return_bytes, int locals_size, int outgoing_size)
    : w_(writer), return_bytes_(return_bytes), is_realigned_(writer.random.OneIn(3)) {
  w_.Allocate(outgoing_size);
  w_.frame_register = w_.random.Pick({kRbp, kRbp, kRbp, kRbx, kNoRegister, kNoRegister});
  if (w_.frame_register != kNoRegister) {
    w_.Push(Reg(w_.frame_register));
    w_.Emit("mov", {Reg(w_.frame_register), Reg(kRsp)});
  }
  for (const Register id : kCalleeSavedRegisters) {
    if (id == w_.frame_register || !w_.random.OneIn(5)) continue;
    saved_.push_back(id);
    w_.Push(Reg(id));
    w_.busy[id] = false;
  }
  if (is_realigned_) {
    w_.locals_alignment = w_.random.Pick({16, 32, 64, 64});
    if (w_.frame_register == kNoRegister) {
      old_rsp_ = w_.Allocate(8);
      w_.Emit("mov", {Reg(kR11), Reg(kRsp)});
    }
    const bool rounds_first = w_.random.OneIn(2);
    size_ = RoundUp(locals_size, rounds_first ? w_.locals_alignment : 8);
    if (!rounds_first) w_.MoveRsp(-size_);
    w_.Emit("and", {Reg(kRsp), Imm(-w_.locals_alignment)});
    if (rounds_first) w_.MoveRsp(-size_);
    if (old_rsp_) w_.Emit("mov", {Operand::At(kRsp, *old_rsp_), Reg(kR11)});
  } else {
    const int above = return_bytes + PushedBytes();
    size_ = RoundUp(above + locals_size, 16) - above;
    w_.MoveRsp(-size_);
    if (w_.frame_register != kNoRegister) w_.locals_from_frame_register = 8 - PushedBytes() - size_;
  }
  w_.pushed = 0;
  w_.has_locals = true;
}

int RandomFrame::PushedBytes() const {
  return 8 * static_cast<int>(saved_.size()) + (w_.frame_register != kNoRegister ? 8 : 0);
}

void RandomFrame::WriteEpilogue() {
  const Register base = w_.frame_register;
  const bool leaves = base == kRbp && w_.random.OneIn(2);
  if (leaves) {
    int offset = 0;
    for (const Register id : saved_) w_.Emit("mov", {Reg(id), Operand::At(kRbp, offset -= 8)});
    w_.Emit("leave");
  } else {
    if (old_rsp_) {
      w_.Emit("mov", {Reg(kRsp), w_.Local(*old_rsp_)});
    } else if (base == kNoRegister || (!is_realigned_ && w_.random.OneIn(2))) {
      w_.MoveRsp(size_);
    } else if (saved_.empty()) {
      w_.Emit("mov", {Reg(kRsp), Reg(base)});
    } else {
      w_.Emit("lea", {Reg(kRsp), Operand::At(base, 8 - PushedBytes(), 0)});
    }
    for (size_t i = saved_.size(); i-- > 0;) w_.Pop(Reg(saved_[i]));
    if (base != kNoRegister) w_.Pop(Reg(base));
  }
  for (const Register id : saved_) w_.busy[id] = true;
  w_.has_locals = false;
}

Operand RandomFrame::Incoming(Register spare) {
  if (w_.frame_register != kNoRegister) return Operand::At(w_.frame_register, 8 + return_bytes_);
  if (!old_rsp_) return w_.Local(size_ + PushedBytes() + return_bytes_);
  w_.Emit("mov", {Reg(spare), w_.Local(*old_rsp_)});
  return Operand::At(spare, PushedBytes() + return_bytes_);
}

std::optional<NamedFrame> RandomFrame::AsNamed() const {
  if (w_.frame_register != kRbp || is_realigned_) return std::nullopt;
  return NamedFrame{static_cast<int>(saved_.size()), size_ / 8};
}

}  // namespace trampc::testing

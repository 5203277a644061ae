// Prologues and epilogues: with a frame register or without, and with rsp realigned or not.
#pragma once

#include "tests/machine/writer.h"

namespace trampc::testing {

class RandomFrame {
 public:
  // Writes the prologue.
  RandomFrame(Writer& writer, int return_bytes, int locals_size, int outgoing_size);
  void WriteEpilogue();

  // The caller's first stack argument. It may load `spare` to reach it.
  Operand Incoming(Register spare);
  // If a spec's `frame` can describe it.
  std::optional<NamedFrame> AsNamed() const;

 private:
  int PushedBytes() const;

  Writer& w_;
  int return_bytes_;
  std::vector<Register> saved_;  // Pushed after the frame register.
  bool is_realigned_;
  int size_ = 0;
  std::optional<int> old_rsp_;  // The local that holds it, if no register does.
};

}  // namespace trampc::testing

// Code that uses the fxsave and xsave families rightly.
#pragma once

#include "tests/machine/writer.h"

namespace trampc::testing {

struct StateArea {
  // For any row of the two families, and a partner that goes with it.
  static StateArea For(const isa::Row& row, Writer& writer);

  bool is_legacy() const { return mask == 0; }
  int size() const { return is_legacy() ? 512 : (mask & 4) != 0 ? 832 : 576; }
  int alignment() const { return is_legacy() ? 16 : 64; }
  // These take eax and edx.
  void TakeRegisters(Loan& loan) const;
  void Save(Writer& writer, const Operand& memory) const;
  void Restore(Writer& writer, const Operand& memory) const;

  std::string saver;
  std::string restorer;
  int mask = 0;  // 1 for x87, 2 for SSE and 4 for AVX.
};

}  // namespace trampc::testing

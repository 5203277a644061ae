#include "tests/machine/state_area.h"

namespace trampc::testing {

StateArea StateArea::For(const isa::Row& row, Writer& writer) {
  const std::string name(row.name());
  const std::string suffix = name.ends_with("64") ? "64" : "";
  if (name.starts_with("fx")) return {"fxsave" + suffix, "fxrstor" + suffix};
  const bool is_compact = writer.random.OneIn(2) && writer.runnable.has("xsavec");
  const std::string any_saver = (is_compact ? "xsavec" : "xsave") + suffix;
  return {row.operation == isa::Operation::kRestoreState ? any_saver : name, "xrstor" + suffix,
          writer.random.Pick({7, 7, 6, 3})};
}

void StateArea::TakeRegisters(Loan& loan) const {
  if (is_legacy()) return;
  loan.Take(kRax);
  loan.Take(kRdx);
}

void StateArea::Save(Writer& writer, const Operand& memory) const {
  if (!is_legacy()) {
    writer.LoadNumber(kRdx, 0);
    const Operand zero = writer.random.OneIn(2) ? Reg(kRdx) : Imm(0);
    for (int at = 512; at < 576; at += 8) writer.Emit("mov", {Within(memory, at, 8), zero});
    writer.LoadNumber(kRax, mask);
  }
  writer.Emit(saver, {Within(memory, 0, 0)});
}

void StateArea::Restore(Writer& writer, const Operand& memory) const {
  if (!is_legacy()) {
    writer.LoadNumber(kRax, mask);
    writer.LoadNumber(kRdx, 0);
  }
  writer.Emit(restorer, {Within(memory, 0, 0)});
}

}  // namespace trampc::testing

#include "backend_x86/lower.h"

#include "compiler/instantiate/evaluator.h"

namespace trampc {
namespace {

struct Replacements {
  isa::RowId jmp = Action::Of("jmp").row_id;
  isa::RowId lea = Action::Of("lea").row_id;
  isa::RowId xor_ = Action::Of("xor").row_id;
  isa::RowId movq = Action::Of("movq").row_id;
  isa::RowId vmovq = Action::Of("vmovq").row_id;
  isa::RowId movups = Action::Of("movups").row_id;
  isa::RowId movaps = Action::Of("movaps").row_id;
  isa::RowId vmovaps = Action::Of("vmovaps").row_id;
  isa::RowId vmovups = Action::Of("vmovups").row_id;
};

const Replacements& Replacement() {
  static const Replacements rows;
  return rows;
}

bool IsSpecialRegister(const Value& value) { return value.is_register() && !IsGeneral(value.reg); }

bool IsWholeVector(const Value& value) {
  return value.is_register() && IsVector(value.reg) && value.width >= 8;
}

Instruction LowerVectorCopy(Instruction move) {
  move.a.width = move.b.width = std::max<uint8_t>(move.a.width, 16);
  const bool is_legacy = move.a.width == 16 && NumberOf(std::max(move.a.reg, move.b.reg)) < 16;
  move.action.row_id = is_legacy ? Replacement().movaps : Replacement().vmovaps;
  return move;
}

// Frames are only 8-byte aligned, so these are the unaligned moves.
Instruction LowerVectorMove(const Instance& instance, Instruction move) {
  if (IsWholeVector(move.a) && IsWholeVector(move.b) && move.a.width == move.b.width)
    return LowerVectorCopy(move);
  const bool loads = move.a.is_register();
  const Value& vector = loads ? move.a : move.b;
  Value& place = loads ? move.b : move.a;
  if (!IsVector(vector.reg) || !place.is_memory() || vector.width < 8) {
    throw SpecFault(
        *instance.spec, Check::kEvaluation, instance.SourceOf(move),
        "`mov` takes a vector register only to or from memory or one like it; x87 registers take "
        "fld and fstp");
  }
  const Replacements& rows = Replacement();
  const bool is_legacy = vector.width <= 16 && NumberOf(vector.reg) < 16;
  move.action.row_id = vector.width == 8 ? (is_legacy ? rows.movq : rows.vmovq)
                                         : (is_legacy ? rows.movups : rows.vmovups);
  place.width = vector.width;
  return move;
}

}  // namespace

std::optional<Instruction> Lower(const Instance& instance, const Instruction& instruction) {
  const auto& [action, statement, a, b, c, base_offset] = instruction;
  if (action.form == Form::kVia) return Instruction{{Replacement().jmp}, statement, a};
  if (!action.is(isa::Operation::kMove)) return std::nullopt;
  if (IsSpecialRegister(a) || IsSpecialRegister(b)) return LowerVectorMove(instance, instruction);
  if (b.kind == Kind::kSlotAddress) {
    Instruction lea{{Replacement().lea, action.form}, statement, a, b, c, base_offset};
    lea.b.kind = Kind::kSlot;
    return lea;
  }
  if (instance.encoding.zero_with_xor && action.form == Form::kShortest && a.is_register() &&
      a.width >= 4 && b.is_constant() && b.number == 0) {
    const Value half = Value::Of(SizedRegister{a.reg, 4});
    return Instruction{{Replacement().xor_}, statement, half, half};
  }
  return std::nullopt;
}

}  // namespace trampc

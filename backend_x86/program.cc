#include "backend_x86/program.h"

#include <algorithm>
#include <utility>

namespace trampc {
namespace {

machine::SlotId SlotNamedBy(const Instruction& instruction) {
  for (const Value* operand : {&instruction.a, &instruction.b, &instruction.c}) {
    if (operand->kind == Kind::kSlot || operand->kind == Kind::kSlotAddress)
      return machine::SlotId{operand->slot};
  }
  return machine::SlotId::kNone;
}

bool GoesToThunk(const Instance& instance, const Instruction& instruction) {
  if (instruction.action.form != Form::kVia) return false;
  const CalleeId callee = instance.SourceOf(instruction).callee;
  return !callee || !(*instance.spec)[callee].is_original();
}

}  // namespace

machine::Place PlaceOf(const Value& value) {
  if (value.is_register()) {
    machine::Place place = machine::Place::Of(isa::Operand::Of(value.reg, value.width));
    place.is_high = value.sized_register().is_high;
    return place;
  }
  machine::Place place = machine::Place::Of(isa::Operand::At(kRbp, value.number, value.width));
  if (value.kind == Kind::kSlot) {
    place.slot = machine::SlotId{value.slot};
    return place;
  }
  place.reg = value.reg == kRip ? kNoRegister : value.reg;
  place.index = value.index();
  place.scale = value.scale();
  place.segment = value.segment();
  place.symbol = value.symbol;
  return place;
}

machine::Program ProgramBuilder::Build(const Instance& instance, const Code& code) {
  parts_.clear();
  pauses_.clear();
  pauses_before_label_.assign(instance.labels, 0);
  bool is_entered = false;
  uint32_t pauses_here = 0;
  for (uint32_t i = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    const Action action = instruction.action;
    if (code.offsets[i + 1] != code.offsets[i]) {
      parts_.push_back({.offset = code.offsets[i],
                        .line = LineOf(instruction.statement),
                        .id = i,
                        .slot = SlotNamedBy(instruction),
                        .leaves = instruction.a.kind == Kind::kWord,
                        .returns = GoesToThunk(instance, instruction)});
      pauses_here = 0;
    } else if (action.is(ClaimKind::kSpoils)) {
      pauses_.push_back({code.offsets[i], i});
      ++pauses_here;
    } else if (action.is(DirectiveKind::kPoints)) {
      pauses_.push_back({code.offsets[i], i, LineOf(instruction.statement), instruction.a.reg,
                         machine::SlotId{instruction.b.slot}, instruction.b.number});
      ++pauses_here;
    } else if (action.is(DirectiveKind::kLabel)) {
      pauses_before_label_[instruction.a.label().index] = pauses_here;
    } else if (action.is(DirectiveKind::kEntry) && !std::exchange(is_entered, true)) {
      // What is said of the preamble does not hold for a caller, who comes in after it.
      pauses_.clear();
      std::ranges::fill(pauses_before_label_, pauses_here = 0);
    }
  }
  for (machine::Part& part : parts_) {
    const Value& target = instance.code[part.id].a;
    if (target.kind == Kind::kLabel)
      part.pauses_passed = pauses_before_label_[target.label().index];
  }

  machine::Program program{.bytes = code.bytes,
                           .relocations = code.relocations,
                           .parts = parts_,
                           .pauses = pauses_,
                           .entry = code.entry,
                           .last_line = LineOf(StatementId(instance.spec->code.size() - 1))};
  const Value& origin = instance.encoding.origin;
  if (origin.kind != Kind::kNone) program.origin = {origin.symbol, origin.number};
  return program;
}

}  // namespace trampc

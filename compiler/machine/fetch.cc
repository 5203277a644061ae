// From bytes and relocations to the next instruction.
#include <algorithm>

#include "compiler/machine/questions/questions.h"
#include "compiler/machine/run.h"

namespace trampc::machine {
namespace {

// `hint` is the part of the instruction before, which is most often next to the one wanted.
const Part* PartAt(std::span<const Part> parts, const Part* hint, uint32_t offset) {
  const Part* const end = parts.data() + parts.size();
  for (const Part* part = hint; part != nullptr && part != end && part - hint < 2; ++part) {
    if (part->offset <= offset && (part + 1 == end || offset < part[1].offset)) return part;
  }
  return &*std::prev(std::ranges::upper_bound(parts, offset, {}, &Part::offset));
}

// Those of the instruction before are most often just before these.
std::span<const Relocation> RelocationsIn(std::span<const Relocation> all, const Instruction& now) {
  const auto is_before = [&](const Relocation& it) { return it.offset + it.size() <= now.offset; };
  const Relocation* const end = all.data() + all.size();
  const Relocation* first = now.holes.data() + now.holes.size();
  if (first == nullptr || (first != all.data() && !is_before(first[-1])) ||
      (first != end && is_before(*first)))
    first = std::partition_point(all.data(), end, is_before);
  const Relocation* last = first;
  while (last != end && last->offset < now.end) ++last;
  return {first, last};
}

bool IsRelative(const isa::Operand& operand) {
  return operand.kind == isa::Operand::Kind::kTarget ||
         (operand.is_memory() && operand.reg == kRip);
}

bool Fills(const Relocation& relocation, const Instruction& instruction,
           const isa::Operand& operand) {
  return relocation.offset == instruction.offset + operand.field &&
         relocation.size() == operand.field_size && relocation.is_relative() == IsRelative(operand);
}

// Most parts are one instruction, and that is what Decode finds soonest.
const isa::Decoded& DecodeAt(const Program& program, const Part* part, uint32_t offset) {
  const std::span<const uint8_t> rest = program.bytes.subspan(
      offset, std::min<size_t>(program.bytes.size() - offset, isa::kLongestInstruction));
  if (part == &program.parts.back() || part[1].offset - offset >= rest.size())
    return isa::Decode(rest);
  const isa::Decoded& within = isa::Decode(rest.first(part[1].offset - offset));
  return within.length != 0 ? within : isa::Decode(rest);
}

}  // namespace

Place Bind(const Run& run, const isa::Operand& operand) {
  Place place = Place::Of(operand);
  if (operand.is_register()) return place;
  Address address = {0, operand.number};
  if (IsRelative(operand)) {
    address = run.program.origin.Plus(run.now.end + operand.number);
    place.reg = kNoRegister;
  }
  for (const Relocation& hole : run.now.holes) {
    if (!Fills(hole, run.now, operand)) continue;
    address =
        Address{hole.symbol, hole.addend}.Plus(hole.is_relative() ? run.now.end - hole.offset : 0);
    place.is_in_got = hole.kind == Relocation::Kind::kGot32;
  }
  place.symbol = address.symbol;
  place.number = address.number;
  if (place.is_memory() && place.reg == kRbp && !run.contract.slots.empty() &&
      !run.contract.hangs_on_entry)
    place.slot = run.now.part->slot;
  return place;
}

bool Fetch(Run& run) {
  const Program& program = run.program;
  Instruction& now = run.now;
  now.offset = run.path.position.offset;
  if (now.offset >= program.bytes.size()) {
    run.line = program.last_line;
    LeaveByEnd(run);
    return false;
  }
  now.part = PartAt(program.parts, now.part, now.offset);
  const isa::Decoded& decoded = DecodeAt(program, now.part, now.offset);
  if (decoded.length == 0) {
    run.line = now.part->line;
    if (run.Fail(Check::kTrap, "these bytes are no instruction"))
      run.Doubt("what comes after these bytes was not followed");
    run.GiveUp();
    return false;
  }
  now.end = run.path.position.offset += decoded.length;
  now.part = PartAt(program.parts, now.part, now.end - 1);
  run.line = now.part->line;
  now.row = decoded.row;
  now.count = decoded.count;
  now.repeats = decoded.repeats;

  now.holes = RelocationsIn(program.relocations, now);
  for (size_t i = 0; i < now.count; ++i) {
    Place& place = now.operands[i] = Bind(run, decoded.operands[i]);
    if (run.contract.hangs_on_entry && place.is_memory() && now.part->slot != SlotId::kNone)
      MoveIntoFrame(run, place, now.part->slot);
  }
  const auto is_an_operand = [&](const Relocation& hole) {
    return std::ranges::any_of(std::span(decoded.operands).first(decoded.count),
                               [&](const isa::Operand& it) { return Fills(hole, now, it); });
  };
  if (now.row == nullptr || std::ranges::all_of(now.holes, is_an_operand)) return true;
  run.Doubt("the linker decides what these bytes do, so they were not followed");
  run.GiveUp();
  return false;
}

}  // namespace trampc::machine

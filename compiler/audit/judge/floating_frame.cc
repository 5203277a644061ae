#include "compiler/audit/judge/floating_frame.h"

#include <algorithm>
#include <utility>

namespace trampc::audit {
namespace {

using machine::SlotId;

bool GivesAddressOfSlot(const machine::Claim& claim) {
  return claim.kind == machine::Claim::Kind::kHolds &&
         claim.value.kind == machine::Named::Kind::kFrameAddress && !claim.value.is_others;
}

// Where offset 0 of the spec's frame is in the stack, after the usual prologue.
int64_t UsualOrigin(const machine::Contract& of_spec) { return of_spec.hangs_on_entry ? 0 : -8; }

// If the place names a slot, its number is an offset in the stack.
machine::Word WordAt(const machine::State& state, const machine::Place& place) {
  if (place.is_register())
    return IsGeneral(place.reg) ? state.General(place.reg) : machine::Word::Opaque();
  const std::optional<int64_t> base = place.slot != SlotId::kNone ? 0
                                      : IsGeneral(place.reg) && place.index == kNoRegister
                                          ? state.General(place.reg).stack_offset()
                                          : std::nullopt;
  machine::Word word;
  if (base && *base + place.number < machine::Word::kStackReach)
    state.stack.Read(*base + place.number, word);
  return word;
}

}  // namespace

void FloatingFrame::Start(const machine::Contract& of_spec, const Script* script) {
  of_spec_ = &of_spec;
  contract_ = of_spec;
  contract_.hangs_on_entry = true;
  slots_.assign(of_spec.slots.size(), {});
  for (size_t i = 0; script != nullptr && i < script->steps.size(); ++i) {
    for (const machine::Claim& claim : script->steps[i].claims) {
      if (GivesAddressOfSlot(claim) && !of_spec.slot(claim.value.slot).is_callers)
        Of(claim.value.slot).floats = true;
    }
  }
  for (uint32_t i = 0; i < slots_.size(); ++i) {
    contract_.slots[i] = {.name = of_spec.slots[i].name, .span = of_spec.slots[i].span};
    if (of_spec.slots[i].is_callers) Put(SlotId{i}, UsualOrigin(of_spec));
  }
}

void FloatingFrame::Rewind() {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (!slots_[i].floats) continue;
    slots_[i].shift.reset();
    contract_.slots[i].offset = contract_.slots[i].size = 0;
  }
}

void FloatingFrame::Put(SlotId slot, int64_t shift) {
  Of(slot).shift = shift;
  machine::Slot& moved = contract_.slots[static_cast<size_t>(slot)];
  moved = of_spec_->slot(slot);
  moved.offset += shift;
  moved.anchor = SlotId::kNone;
}

int64_t FloatingFrame::OffsetInSpec(SlotId slot, int64_t stack_offset) const {
  return stack_offset - slots_[static_cast<size_t>(slot)].shift.value_or(0);
}

// `origin` is where the spec's frame would be now.
bool FloatingFrame::Move(SlotId slot, int64_t& offset, int64_t origin) {
  if (slot == SlotId::kNone) return true;
  const machine::Slot& in_spec = of_spec_->slot(slot);
  if (!Of(slot).floats && !in_spec.is_callers && in_spec.anchor == SlotId::kNone) Put(slot, origin);
  offset += Of(slot).shift.value_or(0);
  return Of(slot).shift.has_value();
}

bool FloatingFrame::Move(machine::Claim& claim, int64_t origin) {
  machine::Named& value = claim.value;
  return !claim.is_of_dynamic_slot && Move(claim.place.slot, claim.place.number, origin) &&
         Move(value.slot, value.number, origin) &&
         Move(value.place.slot, value.place.number, origin);
}

// Its slot floats, but what should be the address is none in the stack. That has its own finding.
bool FloatingFrame::IsLost(const machine::Claim& claim) {
  const SlotId slot = claim.place.slot;
  return slot != SlotId::kNone && Of(slot).floats && !Of(slot).shift;
}

bool FloatingFrame::MoveClaims(std::span<const machine::Claim> claims, bool starts_anew,
                               const machine::State& state, const machine::Sums& sums,
                               Symbols& symbols, std::vector<machine::Claim>& moved) {
  const int64_t origin = of_spec_->hangs_on_entry
                             ? 0
                             : state.General(kRbp).stack_offset().value_or(UsualOrigin(*of_spec_));
  const auto awaits_slot = [&](const machine::Claim& claim) {
    return GivesAddressOfSlot(claim) && Of(claim.value.slot).floats && !Of(claim.value.slot).shift;
  };
  for (const machine::Claim& claim : claims) {
    const SlotId slot = claim.place.slot;
    const auto gives_it = [&](const machine::Claim& it) {
      return GivesAddressOfSlot(it) && it.value.slot == slot;
    };
    if (starts_anew && claim.kind == machine::Claim::Kind::kWrites && slot != SlotId::kNone &&
        Of(slot).floats && std::ranges::any_of(claims, gives_it))
      Of(slot).shift.reset();
  }
  // One slot may hold the address of the next.
  for (bool has_found = true; std::exchange(has_found, false);) {
    for (const machine::Claim& claim : claims) {
      if (!awaits_slot(claim)) continue;
      machine::Place place = claim.place;
      if (!Move(place.slot, place.number, origin)) continue;
      if (const std::optional<int64_t> address = WordAt(state, place).stack_offset()) {
        Put(claim.value.slot, *address - claim.value.number);
        has_found = true;
      }
    }
  }
  const bool has_no_address = std::ranges::any_of(claims, awaits_slot);
  bool is_whole = true;
  for (machine::Claim claim : claims) {
    if (has_no_address && IsLost(claim)) continue;
    if (awaits_slot(claim)) {
      // The place fails this claim wherever the slot is taken to be.
      Put(claim.value.slot, origin);
      is_whole &= Move(claim, origin);
      Of(claim.value.slot).shift.reset();
    } else if (!Move(claim, origin)) {
      is_whole = false;
      continue;
    }
    machine::Named& value = claim.value;
    if (claim.kind == machine::Claim::Kind::kHolds &&
        value.kind == machine::Named::Kind::kAddress &&
        (claim.row == nullptr || !claim.row->field)) {
      const std::optional<machine::Address> found = sums.AddressIn(WordAt(state, claim.place));
      if (found && symbols.Agree({value.symbol, value.number}, *found)) {
        value.symbol = found->symbol;
        value.number = found->number;
      }
    }
    moved.push_back(claim);
  }
  return is_whole;
}

bool FloatingFrame::MoveOwnClaims(std::span<const machine::Claim> claims,
                                  std::vector<machine::Claim>& moved) {
  moved.clear();
  for (machine::Claim claim : claims) {
    if (Move(claim, UsualOrigin(*of_spec_))) moved.push_back(claim);
  }
  return moved.size() == claims.size();
}

}  // namespace trampc::audit

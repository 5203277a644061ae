// Moves the slots that a contract names to where audited code has them.
//
// A slot whose address a routine gets lies wherever that address first points. Nothing tells a
// routine where any other is, so that one stays where the spec has it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/audit/judge/script.h"
#include "compiler/audit/judge/symbols.h"

namespace trampc::audit {

class FloatingFrame {
 public:
  // `of_spec` must outlast the run. There may be no script.
  void Start(const machine::Contract& of_spec, const Script* script);
  // Forgets where the slots were found.
  void Rewind();

  // Its frame hangs on the entry rsp, and has the slots that have been found.
  machine::Contract& contract() { return contract_; }
  // The spec's own offset for that place of the stack, which is reached through the slot.
  int64_t OffsetInSpec(machine::SlotId slot, int64_t stack_offset) const;

  // Appends a routine's claims to `moved`, as they apply at this call. Returns false if one had to
  // be left out, as nothing says where its slot is. A routine that no earlier one owes
  // `starts_anew`: a slot that it writes may lie elsewhere from then on.
  bool MoveClaims(std::span<const machine::Claim> claims, bool starts_anew,
                  const machine::State& state, const machine::Sums& sums, Symbols& symbols,
                  std::vector<machine::Claim>& moved);
  // The same for those of `on entry`, `on body` or `on exit`.
  bool MoveOwnClaims(std::span<const machine::Claim> claims, std::vector<machine::Claim>& moved);

 private:
  struct Whereabouts {
    bool floats = false;
    std::optional<int64_t> shift;  // From an offset in the spec's frame to one in the stack.
  };

  Whereabouts& Of(machine::SlotId slot) { return slots_[static_cast<size_t>(slot)]; }
  void Put(machine::SlotId slot, int64_t shift);
  bool Move(machine::SlotId slot, int64_t& offset, int64_t origin);
  bool Move(machine::Claim& claim, int64_t origin);
  bool IsLost(const machine::Claim& claim);

  const machine::Contract* of_spec_ = nullptr;
  machine::Contract contract_;
  std::vector<Whereabouts> slots_;
};

}  // namespace trampc::audit

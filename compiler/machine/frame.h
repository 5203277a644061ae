// Where the frame lies in the stack.
//
// A place that names a slot has an offset in the frame. If the frame hangs on rbp, that is from
// wherever rbp points. If it hangs on the entry rsp, it is from there, but each dynamic slot moves
// its own section down by its size. The code says where such a section lies, in a Pause.
#pragma once

#include <optional>

#include "compiler/machine/state.h"

namespace trampc::machine {

// What to add to an offset in the slot's section, to get one in the stack.
std::optional<int64_t> OriginOf(const Contract& contract, const State& state, SlotId slot);

// The same, but a lost rbp is taken to be where a prologue sets it.
std::optional<int64_t> PresumedOriginOf(const Contract& contract, const State& state, SlotId slot);

// A dynamic slot reaches up to the section above it.
int64_t SizeOf(const Contract& contract, const State& state, SlotId slot);

// The slot that has that offset, in the section of `neighbour`.
SlotId SlotAt(const Contract& contract, SlotId neighbour, int64_t offset);

// The slot that has this byte of the stack, with its offset in the frame.
std::optional<std::pair<SlotId, int64_t>> SlotInStack(const Contract& contract, const State& state,
                                                      int64_t stack_offset);

}  // namespace trampc::machine

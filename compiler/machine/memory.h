// Where a memory operand points, and what is there.
#pragma once

#include <optional>
#include <span>

#include "compiler/machine/run.h"

namespace trampc::machine {

// Without its segment, as `lea` works it out. Its registers must have been written.
Word AddressOf(Run& run, const Place& place);
// Where in the stack it points, with no question asked.
std::optional<int64_t> StackOffsetOf(Run& run, const Place& place);

// `bytes` has the width of `place`. These ask whether the code may touch that memory.
void ReadMemory(Run& run, const Place& place, std::span<Byte> bytes);
void WriteMemory(Run& run, const Place& place, std::span<const Byte> bytes);
void PeekMemory(Run& run, const Place& place, std::span<Byte> bytes);

// What a routine that is handed `pointer` finds there. Its call overwrites what is below rsp.
void PeekThrough(Run& run, const Word& pointer, std::span<Byte> bytes);

// Its offset in the program, if it lies there or at the very end.
std::optional<uint32_t> OffsetInCode(const Program& program, Address address);

}  // namespace trampc::machine

// Reading and writing registers and memory, with the questions that each access raises.
#pragma once

#include <span>

#include "compiler/machine/run.h"

namespace trampc::machine {

inline Place RegisterPlace(Register id, uint16_t width = 8) {
  return Place::Of(isa::Operand::Of(id, width));
}
inline Place MemoryPlace(Register base, int64_t offset, uint16_t width = 8) {
  return Place::Of(isa::Operand::At(base, offset, width));
}
inline Place Resized(Place place, size_t width) {
  place.width = width;
  return place;
}
inline bool IsSameRegister(const Place& a, const Place& b) {
  return a.is_register() && b.is_register() && a.reg == b.reg && a.is_high == b.is_high;
}

// Of a number, or of up to 8 bytes of a register or of memory. What is read must have been written.
Word Load(Run& run, const Place& place);
// As an instruction does it: 4 bytes clear the rest of a general register.
void Store(Run& run, const Place& place, const Word& word);

// The same for any width, which is that of `bytes`; not for numbers.
void LoadBytes(Run& run, const Place& place, std::span<Byte> bytes);
void StoreBytes(Run& run, const Place& place, std::span<const Byte> bytes);

// What a register or memory holds, with no question asked.
Word Peek(Run& run, const Place& place);
void PeekBytes(Run& run, const Place& place, std::span<Byte> bytes);

void SetRsp(Run& run, const Word& address);
void MoveRsp(Run& run, int64_t bytes);
void Push(Run& run, const Word& word, uint16_t width = 8);
Word Pop(Run& run, uint16_t width = 8);

}  // namespace trampc::machine

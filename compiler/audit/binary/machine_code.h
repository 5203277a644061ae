// Bytes at an address, with holes where a linker is yet to write; and their instructions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/case.h"

namespace trampc::audit {

// A symbol plus an offset or, if the symbol is empty, an address.
struct Target {
  std::string symbol;
  uint64_t offset = 0;

  bool operator==(const Target&) const = default;
};

// How a field leads to its target. kOther is any relocation that a spec cannot make.
enum class Reach : uint8_t { kAbsolute, kRelative, kGot, kOther };

struct Hole {
  uint32_t offset = 0;
  uint8_t size = 0;
  Reach reach = Reach::kAbsolute;
  Target target;     // With ELF's addend.
  std::string type;  // ELF's name for it, if it is from a file.
};

struct MachineCode {
  std::vector<uint8_t> bytes;
  uint64_t origin = 0;
  std::vector<Hole> holes;      // By offset. None overlaps another, or the end.
  bool ends_at_symbol = false;  // What follows it has a name of its own.

  // Where the target is among the bytes; it may be their end.
  std::optional<uint32_t> OffsetOf(const Target& target) const;
  // Those that have a byte in that range.
  std::span<const Hole> HolesIn(uint32_t begin, uint32_t end) const;
};

MachineCode ToMachineCode(const Code& code, const Case& input, uint64_t origin);

// A field that names a place: a hole, a branch's distance, or a displacement from rip.
struct Reference {
  uint8_t field = 0;  // From the start of its piece.
  uint8_t size = 0;
  Reach reach = Reach::kRelative;
  bool is_branch = false;
  Target target;  // The place itself, whatever the field is counted from.
  const Hole* hole = nullptr;
};

// An instruction, or bytes that are none.
struct Piece {
  uint32_t offset = 0;
  uint32_t length = 0;
  bool is_instruction = false;
  bool goes_on = false;
  std::vector<Reference> references;

  uint32_t end() const { return offset + length; }
  std::span<const uint8_t> In(const MachineCode& code) const {
    return std::span(code.bytes).subspan(offset, length);
  }
};

// The piece at `offset`, which may not pass `limit`. If no instruction is there, it is one byte or
// one hole.
Piece ReadPiece(const MachineCode& code, uint32_t offset, uint32_t limit);

// Its bytes, with the fields of its references zeroed.
std::string MaskedBytes(const MachineCode& code, const Piece& piece);

// Its disassembly, with `name` for each reference.
std::string DescribePiece(const MachineCode& code, const Piece& piece,
                          const std::function<std::string(const Reference&)>& name);

}  // namespace trampc::audit

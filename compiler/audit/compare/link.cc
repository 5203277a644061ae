#include "compiler/audit/compare/link.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

namespace trampc::audit {
namespace {

std::set<uint64_t> SymbolsNamedBy(const Stub& stub) {
  std::set<uint64_t> addresses;
  const auto size = static_cast<uint32_t>(stub.code.bytes.size());
  for (Piece piece; piece.end() < size;) {
    piece = ReadPiece(stub.code, piece.end(), size);
    for (const Reference& reference : piece.references) {
      if (const Symbol* symbol = stub.book.SymbolAt(reference.target.offset))
        addresses.insert(symbol->address);
    }
  }
  return addresses;
}

// A name may be a function and its PLT entry, or several static ones. What the stub uses settles
// it.
std::optional<uint64_t> FindAddress(const AddressBook& book, const Hole& hole,
                                    const std::set<uint64_t>& used) {
  if (hole.target.symbol.empty()) return 0;
  std::set<uint64_t> definitions;
  std::optional<uint64_t> stand_in;
  for (const Symbol* symbol : book.SymbolsCalled(hole.target.symbol)) {
    const bool wants_slot = hole.reach == Reach::kGot || hole.target.symbol.ends_with("@got");
    if ((symbol->kind == Symbol::Kind::kGotSlot) != wants_slot) continue;
    if (used.contains(symbol->address)) return symbol->address;
    if (symbol->kind == Symbol::Kind::kPltEntry || wants_slot) {
      stand_in = symbol->address;
    } else {
      definitions.insert(symbol->address);
    }
  }
  return definitions.size() == 1 ? *definitions.begin() : stand_in;
}

// If the symbol needs no GOT slot, a linker rewrites the instruction to reach it directly.
void RelaxGot(Hole& hole, MachineCode& code, const Stub& stub) {
  constexpr uint8_t kLoad = 0x8b, kLea = 0x8d, kCall = 0xe8, kJump = 0xe9, kNop = 0x90;
  constexpr uint8_t kCallThroughRip = 0x15, kAddressSizePrefix = 0x67;
  uint8_t* const opcode = &code.bytes[hole.offset - 2];
  hole.reach = Reach::kRelative;
  if (opcode[0] == kLoad && stub.has_fixed_addresses && hole.offset <= stub.code.bytes.size() &&
      stub.code.bytes[hole.offset - 2] != kLea) {
    // `mov r64, imm32`, whose register is in the other field of ModRM and of REX.
    opcode[-1] = 0x48 | (opcode[-1] >> 2 & 1);
    opcode[0] = 0xc7;
    opcode[1] = 0xc0 | (opcode[1] >> 3 & 7);
    hole.reach = Reach::kAbsolute;
    hole.target.offset = 0;
  } else if (opcode[0] == kLoad) {
    opcode[0] = kLea;
  } else if (opcode[1] == kCallThroughRip) {
    opcode[0] = kAddressSizePrefix;
    opcode[1] = kCall;
  } else {
    opcode[0] = kJump;
    opcode[5] = kNop;
    --hole.offset;
  }
}

}  // namespace

std::vector<std::string> LinkLike(const Stub& stub, MachineCode& code) {
  const std::set<uint64_t> used = SymbolsNamedBy(stub);
  std::vector<std::string> missing;
  for (Hole& hole : std::exchange(code.holes, {})) {
    std::optional<uint64_t> address = FindAddress(stub.book, hole, used);
    if (hole.reach == Reach::kGot && !(address && used.contains(*address))) {
      const Target definition = stub.book.Resolve({hole.target.symbol});
      if (definition.symbol.empty() && (!address || used.contains(definition.offset))) {
        address = definition.offset;
        RelaxGot(hole, code, stub);
      }
    }
    const uint64_t base = hole.reach == Reach::kAbsolute ? 0 : code.origin + hole.offset;
    const auto value = static_cast<int64_t>(address.value_or(0) + hole.target.offset - base);
    if (address && (hole.size == 8 || std::in_range<int32_t>(value))) {
      std::memcpy(&code.bytes[hole.offset], &value, hole.size);
      continue;
    }
    const std::string name = hole.target.symbol.empty()
                                 ? stub.book.Describe({"", hole.target.offset + hole.size})
                                 : hole.target.symbol;
    if (std::ranges::count(missing, name) == 0) missing.push_back(name);
  }
  return missing;
}

}  // namespace trampc::audit

// The BPF instructions that the Linux verifier puts in place of an access to the context.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/access/route.h"

namespace trampc {

struct BpfInstruction {
  uint8_t opcode = 0;
  uint8_t destination = 0;
  uint8_t source = 0;
  int16_t offset = 0;
  int32_t immediate = 0;

  std::string Hex() const;
};

// What a program's load or store says besides the access itself.
struct BpfOperands {
  uint8_t context = 1;
  uint8_t value = 2;
  bool extends_sign = false;
  std::optional<int32_t> constant;  // Stored in place of `value`.
};

struct BpfProbe {
  Access access;
  BpfOperands operands;
};

// Nothing unless the bytes are one valid load or store.
std::optional<BpfProbe> DecodeBpfProbe(std::string_view bytes);

struct BpfLine {
  BpfInstruction instruction;  // Its offset is right only if the route lacks none.
  std::string text;
};

// Throws InputError, at `where`, for a displacement past 16 bits.
std::vector<BpfLine> RewriteAsBpf(const AcceptedAccess& accepted, const Route& route,
                                  const BpfOperands& operands, const Location& where);

}  // namespace trampc

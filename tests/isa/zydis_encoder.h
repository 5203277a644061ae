// Bytes that owe nothing to trampc's assembler.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tests/isa/shapes.h"

namespace trampc::testing {

using Bytes = std::vector<uint8_t>;

// Empty if there is no such instruction.
Bytes EncodeByZydis(const Sample& sample);

// Is the first instruction meant for a kernel, or does it call on one, a hypervisor or a device?
bool IsSystemInstruction(std::span<const uint8_t> bytes);

Bytes FromHex(std::string_view hex);
std::string ToHex(std::span<const uint8_t> bytes);
// The first instruction in Intel's syntax, with its bytes.
std::string Disassembled(std::span<const uint8_t> bytes);

}  // namespace trampc::testing

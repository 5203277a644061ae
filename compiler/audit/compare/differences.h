// Where the code that a spec emits differs from given code, instruction by instruction.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/binary/address_book.h"
#include "compiler/audit/binary/machine_code.h"

namespace trampc::audit {

struct Difference {
  enum class Kind : uint8_t {
    kChanged,
    kEncoding,  // The same instruction, in other bytes.
    kTarget,    // The same but for the place that it names.
    kOnlyGiven,
    kOnlyEmitted,
  };
  // If a side has no instruction here, it has no bytes, and the offset of its next.
  struct Side {
    uint32_t offset = 0;
    std::vector<uint8_t> bytes;
    std::string text;
  };

  Kind kind = Kind::kChanged;
  Side given;
  Side emitted;
};

// Both have the same origin. A distance that differs only because the code between has grown is no
// difference. So for code without holes, this is empty if and only if the bytes are equal.
std::vector<Difference> FindDifferences(const MachineCode& given, const MachineCode& emitted,
                                        const AddressBook& book);

}  // namespace trampc::audit

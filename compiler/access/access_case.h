// The access that a case asks about: its `offset`, `size`, `access` and `insn`.
#pragma once

#include <optional>

#include "compiler/access/bpf.h"
#include "compiler/cases/case_json.h"

namespace trampc {

// What the command line gives wins over the case, and the case's keys win over its `insn`.
struct GivenAccess {
  std::optional<int64_t> offset;
  std::optional<int64_t> size;
  std::optional<bool> is_write;
};

// Throws InputError.
BpfProbe ReadProbe(const Json& object, const CaseOrigin& origin, GivenAccess given);

// In decimal or, after 0x, in hex; it may be negative.
std::optional<int64_t> ParseInteger(std::string_view text);

}  // namespace trampc

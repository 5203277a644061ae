// What a file's .eh_frame says at each address, by libdw.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/audit/binary/elf_image.h"
#include "compiler/isa/registers.h"

struct Dwarf_CFI_s;

namespace trampc::audit {

struct UnwindOperation {
  uint8_t code = 0;  // A DW_OP.
  uint64_t first = 0;
  uint64_t second = 0;
};

// A DWARF expression for where a value is. It is empty if the table says nothing.
using UnwindRule = std::vector<UnwindOperation>;

struct UnwindRow {
  UnwindRule cfa;  // For the value itself: what rsp was before the call.
  UnwindRule return_address;
  std::vector<std::pair<Register, UnwindRule>> kept;  // For each callee-saved register.
};

class UnwindTable {
 public:
  explicit UnwindTable(const ElfImage& image);

  // Nothing if no entry covers the address. Throws UsageError if the entry is damaged.
  std::optional<UnwindRow> RowAt(uint64_t address) const;

 private:
  void Relocate(const Section& section);
  uint64_t PositionOf(uint64_t address) const;

  ElfImage image_;
  std::vector<char> copy_;  // Of an object.
  std::shared_ptr<Elf> copied_elf_;
  std::shared_ptr<Dwarf_CFI_s> table_;
};

}  // namespace trampc::audit

// What a file's .eh_frame says of its code. Even a stripped file has one.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/base/address.h"
#include "runtime/modules/elf_file.h"

struct Dwarf_CFI_s;

namespace trampc::runtime {

class Frames {
 public:
  // Over `code`, the return address lies `distance` above the register with DWARF's number `base`.
  struct Row {
    static constexpr uint64_t kRsp = 7;

    bool is_as_at_entry() const { return base == kRsp && distance == 0; }

    Range code;
    std::optional<uint64_t> base;  // Nothing if there is no return address, or no such simple rule.
    int64_t distance = 0;
    bool has_saved_registers = false;  // Worked out only where the row is otherwise as at entry.
  };

  explicit Frames(const ElfFile& file);

  // The code of each entry, in no order.
  std::vector<Range> Bounds() const;
  // Nothing if no entry covers the address.
  std::optional<Row> RowAt(uint64_t address) const;

 private:
  const ElfFile& file_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> rules_;
};

}  // namespace trampc::runtime

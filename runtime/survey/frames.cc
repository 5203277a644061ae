#include "runtime/survey/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <iterator>

#include "compiler/abi/unwind_entries.h"
#include "compiler/isa/conventions.h"
#include "compiler/isa/dwarf_numbers.h"

namespace trampc::runtime {

Frames::Frames(const ElfFile& file)
    : file_(file), rules_(dwarf_getcfi_elf(file.elf()), dwarf_cfi_end) {}

std::vector<Range> Frames::Bounds() const {
  const auto section = std::ranges::find(file_.sections(), ".eh_frame", &ElfSection::name);
  if (section == file_.sections().end()) return {};
  std::vector<Range> bounds;
  std::ranges::transform(ReadUnwindEntries(section->bytes, section->address),
                         std::back_inserter(bounds), [](const UnwindEntry& it) {
                           return Range{it.address, it.address + it.size};
                         });
  return bounds;
}

std::optional<Frames::Row> Frames::RowAt(uint64_t address) const {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(rules_.get(), address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  Row row;
  bool is_of_signal = false;
  const int column = dwarf_frame_info(frame, &row.code.start, &row.code.end, &is_of_signal);
  Dwarf_Op room[3];
  Dwarf_Op* rule = nullptr;
  size_t size = 0;
  const bool has_return_address =
      !is_of_signal && dwarf_frame_register(frame, column, room, &rule, &size) == 0 && size > 0;
  if (has_return_address && dwarf_frame_cfa(frame, &rule, &size) == 0 && size == 1 &&
      rule->atom == DW_OP_bregx) {
    row.base = rule->number;
    row.distance = static_cast<int64_t>(rule->number2) - 8;
  }
  for (const Register kept : kCalleeSavedRegisters) {
    if (row.is_as_at_entry() && !row.has_saved_registers)
      row.has_saved_registers =
          dwarf_frame_register(frame, DwarfNumber(kept), room, &rule, &size) != 0 || size > 0;
  }
  return row;
}

}  // namespace trampc::runtime

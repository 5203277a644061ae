#include "compiler/audit/binary/unwind_table.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "compiler/isa/conventions.h"
#include "compiler/isa/dwarf_numbers.h"

namespace trampc::audit {
namespace {

UnwindRule RuleOf(const Dwarf_Op* operations, size_t count) {
  UnwindRule rule;
  rule.reserve(count);
  for (size_t i = 0; i < count; ++i)
    rule.push_back({operations[i].atom, operations[i].number, operations[i].number2});
  return rule;
}

std::optional<UnwindRule> RuleOfRegister(Dwarf_Frame* frame, int number) {
  std::array<Dwarf_Op, 3> room;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, number, room.data(), &operations, &count) != 0)
    return std::nullopt;
  return RuleOf(operations, count);
}

}  // namespace

UnwindTable::UnwindTable(const ElfImage& image) : image_(image) {
  const auto section = std::ranges::find(image.sections(), ".eh_frame", &Section::name);
  if (section == image.sections().end()) return;
  if (image.is_object()) Relocate(*section);
  if (Dwarf_CFI* table = dwarf_getcfi_elf(copied_elf_ ? copied_elf_.get() : image.elf()))
    table_.reset(table, dwarf_cfi_end);
}

// libdw applies no relocations, so it gets a copy in which each section lies at its file offset.
void UnwindTable::Relocate(const Section& section) {
  size_t size = 0;
  const char* const bytes = elf_rawfile(image_.elf(), &size);
  if (bytes == nullptr) image_.Fail("it cannot be read whole");
  copy_.assign(bytes, bytes + size);
  for (const ElfRelocation& relocation : image_.RelocationsOf(section)) {
    const bool is_relative = relocation.type == R_X86_64_PC32 || relocation.type == R_X86_64_PC64;
    const size_t width = relocation.type == R_X86_64_64 || relocation.type == R_X86_64_PC64 ? 8 : 4;
    const uint64_t offset = relocation.address - section.address;
    const uint64_t field = PositionOf(section.address) + offset;
    const uint64_t value =
        PositionOf(relocation.symbol.address + relocation.addend) - (is_relative ? offset : 0);
    if (field < size && width <= size - field) std::memcpy(&copy_[field], &value, width);
  }
  copied_elf_.reset(elf_memory(copy_.data(), size), elf_end);
}

uint64_t UnwindTable::PositionOf(uint64_t address) const {
  if (!image_.is_object()) return address;
  const Section* const section = image_.SectionAt(address);
  GElf_Shdr header;
  if (section == nullptr ||
      gelf_getshdr(elf_getscn(image_.elf(), section->index), &header) == nullptr)
    return 0;
  return header.sh_offset + (address - section->address);
}

std::optional<UnwindRow> UnwindTable::RowAt(uint64_t address) const {
  Dwarf_Frame* found = nullptr;
  if (!table_ || dwarf_cfi_addrframe(table_.get(), PositionOf(address), &found) != 0)
    return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  const auto rule_of = [&](int number) {
    std::optional<UnwindRule> rule = RuleOfRegister(found, number);
    if (!rule) image_.Fail("its .eh_frame has a rule that cannot be read");
    return std::move(*rule);
  };
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(found, &operations, &count) != 0)
    image_.Fail("its .eh_frame has a rule that cannot be read");
  UnwindRow row{RuleOf(operations, count),
                rule_of(dwarf_frame_info(found, nullptr, nullptr, nullptr))};
  row.kept.reserve(kCalleeSavedRegisters.size());
  for (const Register id : kCalleeSavedRegisters)
    row.kept.emplace_back(id, rule_of(DwarfNumber(id)));
  return row;
}

}  // namespace trampc::audit

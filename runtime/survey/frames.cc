#include "runtime/survey/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "compiler/isa/conventions.h"
#include "compiler/isa/dwarf_numbers.h"

namespace trampc::runtime {
namespace {

constexpr uint8_t kFormatBits = 0x0f;
constexpr uint8_t kOriginBits = 0x70;

// 0 for the formats that no linker uses for an address.
size_t SizeOfPointer(uint8_t encoding) {
  switch (encoding & kFormatBits) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4: return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return 8;
    default: return 0;
  }
}

uint64_t ReadPointer(const uint8_t* bytes, uint8_t encoding) {
  uint64_t value = 0;
  std::memcpy(&value, bytes, SizeOfPointer(encoding));
  return (encoding & kFormatBits) == DW_EH_PE_sdata4 ? static_cast<int32_t>(value) : value;
}

// libdw parts the entries, but leaves their addresses encoded.
uint8_t EncodingOfAddresses(const Dwarf_CIE& common) {
  const std::span data(common.augmentation_data, common.augmentation_data_size);
  size_t at = 0;
  for (const char letter : std::string_view(common.augmentation)) {
    if (at >= data.size()) break;
    if (letter == 'R') return data[at];
    if (letter == 'P') at += 1 + SizeOfPointer(data[at]);
    if (letter == 'L') ++at;
  }
  return DW_EH_PE_absptr;
}

}  // namespace

Frames::Frames(const ElfFile& file)
    : file_(file), rules_(dwarf_getcfi_elf(file.elf()), dwarf_cfi_end) {}

std::vector<Range> Frames::Bounds() const {
  const auto section = std::ranges::find(file_.sections(), ".eh_frame", &ElfSection::name);
  if (section == file_.sections().end()) return {};
  Elf_Data data{.d_buf = const_cast<uint8_t*>(section->bytes.data()),
                .d_size = section->bytes.size()};
  const auto* const identity = reinterpret_cast<const uint8_t*>(file_.bytes().data());
  std::unordered_map<Dwarf_Off, uint8_t> encodings;
  std::vector<Range> bounds;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(identity, &data, true, at, &next, &entry) == 0;
       at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[at] = EncodingOfAddresses(entry.cie);
      continue;
    }
    const uint8_t encoding = encodings[entry.fde.CIE_pointer];
    const size_t size = SizeOfPointer(encoding);
    if (size == 0 || entry.fde.start + 2 * size > entry.fde.end) continue;
    uint64_t start = ReadPointer(entry.fde.start, encoding);
    if ((encoding & kOriginBits) == DW_EH_PE_pcrel)
      start += section->address + (entry.fde.start - section->bytes.data());
    bounds.push_back({start, start + ReadPointer(entry.fde.start + size, encoding)});
  }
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

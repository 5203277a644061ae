#include "compiler/abi/unwind_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <string_view>
#include <unordered_map>

namespace trampc {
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

std::vector<UnwindEntry> ReadUnwindEntries(std::span<const uint8_t> section, uint64_t address) {
  constexpr uint8_t kIdentity[EI_NIDENT] = {ELFMAG0, ELFMAG1,    ELFMAG2,
                                            ELFMAG3, ELFCLASS64, ELFDATA2LSB};
  if (section.empty()) return {};
  Elf_Data data{.d_buf = const_cast<uint8_t*>(section.data()), .d_size = section.size()};
  std::unordered_map<Dwarf_Off, uint8_t> encodings;
  std::vector<UnwindEntry> entries;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(kIdentity, &data, true, at, &next, &entry) == 0;
       at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[at] = EncodingOfAddresses(entry.cie);
      continue;
    }
    const uint8_t encoding = encodings[entry.fde.CIE_pointer];
    const size_t size = SizeOfPointer(encoding);
    if (size == 0 || entry.fde.start + 2 * size > entry.fde.end) continue;
    const uint64_t field = address + (entry.fde.start - section.data());
    const uint64_t origin = (encoding & kOriginBits) == DW_EH_PE_pcrel ? field : 0;
    entries.push_back({origin + ReadPointer(entry.fde.start, encoding),
                       ReadPointer(entry.fde.start + size, encoding), field});
  }
  return entries;
}

}  // namespace trampc

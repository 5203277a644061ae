#include "compiler/audit/binary/unwind_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace trampc::audit {
namespace {

// How the entries that use this CIE give addresses. Toolchains put that last among its data.
uint8_t AddressEncoding(const Dwarf_CIE& cie) {
  const std::string_view letters = cie.augmentation;
  if (letters.find('R') == std::string_view::npos) return DW_EH_PE_absptr;
  const bool is_last = letters.ends_with("R") || letters.ends_with("RS");
  return is_last && cie.augmentation_data_size > 0
             ? cie.augmentation_data[cie.augmentation_data_size - 1]
             : uint8_t{DW_EH_PE_omit};
}

// 0 for an encoding that is not read.
size_t EncodedSize(uint8_t encoding) {
  switch (encoding & ~DW_EH_PE_pcrel) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4: return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8: return 8;
    default: return 0;
  }
}

uint64_t ReadEncoded(const uint8_t* at, uint8_t encoding) {
  uint64_t number = 0;
  std::memcpy(&number, at, EncodedSize(encoding));
  return (encoding & ~DW_EH_PE_pcrel) == DW_EH_PE_sdata4 ? static_cast<int32_t>(number) : number;
}

}  // namespace

std::vector<UnwindEntry> ReadUnwindEntries(const ElfImage& image) {
  const auto section = std::ranges::find(image.sections(), ".eh_frame", &Section::name);
  if (section == image.sections().end()) return {};
  Elf_Data* data = elf_rawdata(elf_getscn(image.elf(), section->index), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  const auto* identity = reinterpret_cast<const uint8_t*>(elf_getident(image.elf(), nullptr));
  std::map<uint64_t, uint64_t> relocated;
  for (const ElfRelocation& relocation : image.RelocationsOf(*section))
    relocated[relocation.address] = relocation.symbol.address + relocation.addend;

  std::vector<UnwindEntry> entries;
  std::map<Dwarf_Off, uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0;
       at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[at] = AddressEncoding(entry.cie);
      continue;
    }
    const uint8_t encoding = encodings[entry.fde.CIE_pointer];
    const size_t size = EncodedSize(encoding);
    if (size == 0 || entry.fde.end < entry.fde.start + 2 * size) continue;
    const uint64_t field =
        section->address + (entry.fde.start - static_cast<const uint8_t*>(data->d_buf));
    const uint64_t base = (encoding & DW_EH_PE_pcrel) != 0 ? field : 0;
    entries.push_back(
        {image.is_object() ? relocated[field] : base + ReadEncoded(entry.fde.start, encoding),
         ReadEncoded(entry.fde.start + size, encoding)});
  }
  return entries;
}

}  // namespace trampc::audit

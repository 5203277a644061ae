#include "compiler/audit/binary/holes.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/source/diagnostic.h"

namespace trampc::audit {
namespace {

struct HoleType {
  uint32_t number = 0;
  std::string_view name;
  uint8_t size = 4;
  Reach reach = Reach::kOther;
};

#define TRAMPC_TYPE(name) name, #name
constexpr auto kHoleTypes = std::to_array<HoleType>({
    {TRAMPC_TYPE(R_X86_64_NONE), 0},
    {TRAMPC_TYPE(R_X86_64_64), 8, Reach::kAbsolute},
    {TRAMPC_TYPE(R_X86_64_32), 4, Reach::kAbsolute},
    {TRAMPC_TYPE(R_X86_64_32S), 4, Reach::kAbsolute},
    {TRAMPC_TYPE(R_X86_64_PC32), 4, Reach::kRelative},
    {TRAMPC_TYPE(R_X86_64_PLT32), 4, Reach::kRelative},
    {TRAMPC_TYPE(R_X86_64_GOTPCREL), 4, Reach::kGot},
    {TRAMPC_TYPE(R_X86_64_GOTPCRELX), 4, Reach::kGot},
    {TRAMPC_TYPE(R_X86_64_REX_GOTPCRELX), 4, Reach::kGot},
    {TRAMPC_TYPE(R_X86_64_8), 1},
    {TRAMPC_TYPE(R_X86_64_PC8), 1},
    {TRAMPC_TYPE(R_X86_64_16), 2},
    {TRAMPC_TYPE(R_X86_64_PC16), 2},
    {TRAMPC_TYPE(R_X86_64_PC64), 8},
    {TRAMPC_TYPE(R_X86_64_GOT64), 8},
    {TRAMPC_TYPE(R_X86_64_GOTOFF64), 8},
    {TRAMPC_TYPE(R_X86_64_GOTPC32)},
    {TRAMPC_TYPE(R_X86_64_GOTPC64), 8},
    {TRAMPC_TYPE(R_X86_64_PLTOFF64), 8},
    {TRAMPC_TYPE(R_X86_64_TLSGD)},
    {TRAMPC_TYPE(R_X86_64_TLSLD)},
    {TRAMPC_TYPE(R_X86_64_DTPOFF32)},
    {TRAMPC_TYPE(R_X86_64_GOTTPOFF)},
    {TRAMPC_TYPE(R_X86_64_TPOFF32)},
    {TRAMPC_TYPE(R_X86_64_GOTPC32_TLSDESC)},
    {TRAMPC_TYPE(R_X86_64_TLSDESC_CALL), 0},
});
#undef TRAMPC_TYPE

// What a section's symbol means is a place in it, which may have a better name.
Target TargetOf(const ElfRelocation& relocation) {
  const Symbol& symbol = relocation.symbol;
  const auto addend = static_cast<uint64_t>(relocation.addend);
  if (symbol.kind == Symbol::Kind::kSection) return {"", symbol.address + addend};
  return {LinkableName(symbol), addend};
}

}  // namespace

std::vector<Hole> ReadHoles(const ElfImage& image, const Section& section,
                            const MachineCode& code) {
  std::vector<Hole> holes;
  const uint64_t end = code.origin + code.bytes.size();
  for (const ElfRelocation& relocation : image.RelocationsOf(section)) {
    const auto* known = std::ranges::find(kHoleTypes, relocation.type, &HoleType::number);
    const HoleType type = known != kHoleTypes.end() ? *known : HoleType{};
    if (type.size == 0 || relocation.address >= end ||
        relocation.address + type.size <= code.origin)
      continue;
    if (relocation.address < code.origin || relocation.address + type.size > end) {
      throw InputError(
          {"binary", {image.Describe()}, "the code would begin or end inside a relocation"});
    }
    const auto offset = static_cast<uint32_t>(relocation.address - code.origin);
    if (!holes.empty() && holes.back().offset + holes.back().size > offset)
      image.Fail("two of its relocations overlap");
    holes.push_back({offset, type.size, type.reach, TargetOf(relocation),
                     type.name.empty() ? fmt::format("relocation type {}", relocation.type)
                                       : std::string(type.name)});
  }
  return holes;
}

}  // namespace trampc::audit

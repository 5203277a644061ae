#include "backend_x86/elf_object.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <array>

namespace trampc {
namespace {

// After its length: id 0, version 1, "zR", the alignments 1 and -8, the return column, how FDEs
// give addresses, and the rules at a function's first instruction.
// clang-format off
constexpr auto kCie = std::to_array<uint8_t>({
    20, 0, 0, 0,  0, 0, 0, 0,  1, 'z', 'R', 0,  1, 0x78, 16,  1, int{DW_EH_PE_pcrel} | DW_EH_PE_sdata4,
    DW_CFA_def_cfa, 7, 8,  DW_CFA_offset | 16, 1,  DW_CFA_nop, DW_CFA_nop});
// clang-format on

uint32_t RelocationType(const Routine& routine, size_t index) {
  const Relocation& relocation = routine.code.relocations[index];
  if (routine.targets[index].is_thread_offset) return R_X86_64_GOTTPOFF;
  switch (relocation.kind) {
    case Relocation::Kind::kAbsolute64: return R_X86_64_64;
    case Relocation::Kind::kAbsolute32: return R_X86_64_32S;
    case Relocation::Kind::kRelative32: return R_X86_64_PC32;
    case Relocation::Kind::kBranch32:
      return relocation.symbol != 0 ? R_X86_64_PLT32 : R_X86_64_PC32;
    case Relocation::Kind::kGot32: break;
  }
  // Either type lets the linker drop the table's word if the symbol turns out to be near.
  const bool is_call = routine.code.bytes[relocation.offset - 2] == 0xff;
  return is_call ? R_X86_64_GOTPCRELX : R_X86_64_REX_GOTPCRELX;
}

void AddFde(const Routine& routine, ElfBuilder::Spot start, ElfBuilder& object) {
  const ElfBuilder::SectionKind frames{".eh_frame"};
  std::vector<uint8_t> body = CallFrameInstructions(routine.unwind);
  body.insert(body.begin(), 0);  // The length of the augmentation data.
  body.resize((body.size() + 7) / 8 * 8, DW_CFA_nop);
  // Its length, the distance back to the CIE, and the code's address and size.
  const std::array<uint32_t, 4> head = {static_cast<uint32_t>(12 + body.size()),
                                        static_cast<uint32_t>(object.SizeOf(frames.name) + 4), 0,
                                        static_cast<uint32_t>(routine.code.bytes.size())};
  const ElfBuilder::Spot at = object.Append(frames, BytesOf(head));
  object.Append(frames, std::string(body.begin(), body.end()));
  object.Relocate({at.section, at.offset + 8}, R_X86_64_PC32, start);
}

void AddRoutine(const Routine& routine, ElfBuilder& object) {
  const Code& code = routine.code;
  const ElfBuilder::Spot start =
      object.Append({routine.section, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
                    std::string(code.bytes.begin(), code.bytes.end()), routine.alignment);
  object.Define(routine.symbol, {start.section, start.offset + code.entry},
                code.bytes.size() - code.entry,
                ELF64_ST_INFO(routine.is_local ? STB_LOCAL : STB_GLOBAL, STT_FUNC));
  for (size_t i = 0; i < code.relocations.size(); ++i) {
    object.Relocate({start.section, start.offset + code.relocations[i].offset},
                    RelocationType(routine, i), routine.targets[i].symbol,
                    code.relocations[i].addend);
  }
  for (const auto& [symbol, text] : routine.strings) {
    object.Define(symbol, object.Append({".rodata"}, {text.c_str(), text.size() + 1}),
                  text.size() + 1, ELF64_ST_INFO(STB_LOCAL, STT_OBJECT));
  }
  AddFde(routine, start, object);
}

std::string MemberHeader(const std::string& name, size_t size) {
  return fmt::format("{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", name, 0, 0, 0, 644, size);
}

void AppendBigEndian(uint32_t number, std::string& bytes) {
  bytes += BytesOf(__builtin_bswap32(number));
}

}  // namespace

ElfBuilder BuildElfObject(std::span<const Routine> routines) {
  ElfBuilder object;
  object.Append({".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR}, "");
  object.Append({".eh_frame"}, BytesOf(kCie), 8);
  for (const Routine& routine : routines) AddRoutine(routine, object);
  const auto properties =
      std::to_array<uint32_t>({4, 16, NT_GNU_PROPERTY_TYPE_0, 0x554e47 /* GNU */,
                               GNU_PROPERTY_X86_FEATURE_1_AND, 4, CommonCetFeatures(routines), 0});
  object.Append({".note.gnu.property", SHT_NOTE}, BytesOf(properties), 8);
  object.Append({".note.GNU-stack", SHT_PROGBITS, 0}, "");
  return object;
}

// libelf reads archives, but does not write them. The first member is the index of the symbols.
std::string FormatArchive(std::span<const Routine> routines) {
  std::string names;
  for (const Routine& routine : routines)
    names.append(routine.symbol.c_str(), routine.symbol.size() + 1);
  names.resize((names.size() + 1) / 2 * 2);
  const size_t index_size = 4 + 4 * routines.size() + names.size();
  std::string head = "!<arch>\n" + MemberHeader("/", index_size);
  const size_t first_member = head.size() + index_size;
  AppendBigEndian(routines.size(), head);
  std::string members;
  for (size_t i = 0; i < routines.size(); ++i) {
    AppendBigEndian(first_member + members.size(), head);
    const std::string object = FormatElfObject(routines.subspan(i, 1));
    members.append(MemberHeader(fmt::format("{}.o/", i), object.size()))
        .append(object)
        .append(object.size() % 2, '\n');
  }
  return head + names + members;
}

}  // namespace trampc

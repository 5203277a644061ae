#include "runtime/code/gdb_jit.h"

#include <elf.h>

#include <algorithm>

#include "runtime/base/byte_writer.h"
#include "runtime/base/front.h"
#include "runtime/code/unwind_table.h"

namespace trampc::runtime {
namespace {

// An ELF file with symbols and .eh_frame, whose code sections have addresses but no content.
std::vector<uint8_t> BuildObject(std::span<const Image* const> images) {
  enum : uint16_t { kNames = 1, kSymbols, kUnwind, kFirstCode };
  ByteWriter names, symbols;
  const auto name = [&](std::string_view text) {
    const auto offset = static_cast<uint32_t>(names.size());
    names.PutString(text);
    return offset;
  };
  name("");
  symbols.Put(Elf64_Sym{});
  std::vector<Elf64_Shdr> sections = {{},
                                      {.sh_name = name(".strtab"), .sh_type = SHT_STRTAB},
                                      {.sh_name = name(".symtab"),
                                       .sh_type = SHT_SYMTAB,
                                       .sh_link = kNames,
                                       .sh_info = 1,
                                       .sh_entsize = sizeof(Elf64_Sym)},
                                      {.sh_name = name(".eh_frame"), .sh_type = SHT_PROGBITS}};
  const uint32_t text = name(".text");

  for (const Image* image : images) {
    // A gap may be filled later by the code of another object, so a section must not span it.
    if (sections.size() == kFirstCode ||
        image->address > AlignUp(sections.back().sh_addr + sections.back().sh_size, 64)) {
      sections.push_back({.sh_name = text,
                          .sh_type = SHT_NOBITS,
                          .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                          .sh_addr = image->address});
    }
    const uint64_t size = image->shape->code.size();
    sections.back().sh_size = image->address + size - sections.back().sh_addr;
    symbols.Put(Elf64_Sym{.st_name = name(image->name),
                          .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                          .st_shndx = static_cast<uint16_t>(sections.size() - 1),
                          .st_value = image->address,
                          .st_size = size});
  }

  ByteWriter out;
  out.Put(Elf64_Ehdr{});
  const auto fill = [&](Elf64_Shdr& section, std::span<const uint8_t> content) {
    section.sh_offset = out.size();
    section.sh_size = content.size();
    out.PutBytes(content);
    out.Align(8);
  };
  fill(sections[kNames], names.bytes);
  fill(sections[kSymbols], symbols.bytes);
  fill(sections[kUnwind], BuildUnwindSection(images));
  out.PutAt(0, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                      EV_CURRENT},
                          .e_type = ET_EXEC,
                          .e_machine = EM_X86_64,
                          .e_version = EV_CURRENT,
                          .e_shoff = out.size(),
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = static_cast<uint16_t>(sections.size()),
                          .e_shstrndx = kNames});
  for (const Elf64_Shdr& section : sections) out.Put(section);
  return std::move(out.bytes);
}

}  // namespace

void AnnounceToGdb(std::vector<const Image*> images) {
  std::ranges::sort(images, {}, &Image::address);
  const std::vector<uint8_t> object = BuildObject(images);
  // Like the images, the entry lasts as long as the process.
  auto* entry = new uint8_t[kGdbEntrySize + object.size()];
  std::ranges::copy(object, entry + kGdbEntrySize);
  front->announce_to_gdb(entry, entry + kGdbEntrySize, object.size());
}

}  // namespace trampc::runtime

#include "backend_x86/elf_builder.h"

#include <fmt/format.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <numeric>

#include "compiler/source/diagnostic.h"

namespace trampc {
namespace {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

[[noreturn]] void FailToMake(const char* reason) {
  throw UsageError(fmt::format("cannot make the object: {}", reason));
}

template <typename T>
T* Made(T* made) {
  if (made == nullptr) FailToMake(elf_errmsg(-1));
  return made;
}

// libelf lays the file out, and writes only to a descriptor.
class ElfFileWriter {
 public:
  // It comes first, so that its index is small however many sections follow.
  static constexpr size_t kNames = 1;

  ElfFileWriter() {
    if (file_ == nullptr) FailToMake(std::strerror(errno));
    elf_version(EV_CURRENT);
    elf_.reset(elf_begin(fileno(file_.get()), ELF_C_WRITE, nullptr));
    Elf64_Ehdr* header = Made(elf64_newehdr(elf_.get()));
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_type = ET_REL;
    header->e_machine = EM_X86_64;
    header->e_version = EV_CURRENT;
    header->e_shstrndx = kNames;
    names_data_ = Add(".strtab", {.sh_type = SHT_STRTAB, .sh_addralign = 1}, nullptr, 0);
  }

  uint32_t Name(const std::string& name) {
    if (name.empty()) return 0;
    names_.append(name.c_str(), name.size() + 1);
    return names_.size() - name.size() - 1;
  }

  // The bytes must last until Finish.
  Elf_Data* Add(const std::string& name, Elf64_Shdr header, void* bytes, size_t size) {
    Elf_Scn* section = Made(elf_newscn(elf_.get()));
    header.sh_name = Name(name);
    *Made(elf64_getshdr(section)) = header;
    Elf_Data* data = Made(elf_newdata(section));
    data->d_buf = bytes;
    data->d_size = size;
    data->d_align = header.sh_addralign;
    return data;
  }

  std::string Finish() {
    names_data_->d_buf = names_.data();
    names_data_->d_size = names_.size();
    const int64_t size = elf_update(elf_.get(), ELF_C_WRITE);
    if (size < 0) FailToMake(elf_errmsg(-1));
    std::string bytes(size, '\0');
    if (pread(fileno(file_.get()), bytes.data(), size, 0) != size) FailToMake(std::strerror(errno));
    return bytes;
  }

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_{fdopen(memfd_create("object", 0), "w+"), std::fclose};
  ElfHandle elf_{nullptr, elf_end};
  std::string names_ = std::string(1, '\0');
  Elf_Data* names_data_ = nullptr;
};

}  // namespace

ElfBuilder::Spot ElfBuilder::Append(const SectionKind& kind, std::string_view bytes,
                                    uint64_t alignment) {
  const auto [known, is_new] = sections_by_name_.emplace(kind.name, sections_.size());
  if (is_new) sections_.push_back({kind});
  Section& section = sections_[known->second];
  section.alignment = std::max(section.alignment, alignment);
  section.bytes.append(-section.bytes.size() % alignment,
                       (kind.flags & SHF_EXECINSTR) != 0 ? '\xcc' : '\0');
  section.bytes += bytes;
  return {known->second, section.bytes.size() - bytes.size()};
}

uint64_t ElfBuilder::SizeOf(const std::string& section) const {
  return sections_[sections_by_name_.at(section)].bytes.size();
}

size_t ElfBuilder::SymbolNamed(const std::string& name) {
  const auto [known, is_new] = symbols_by_name_.emplace(name, symbols_.size());
  if (is_new) symbols_.push_back({name});
  return known->second;
}

void ElfBuilder::Define(const std::string& symbol, Spot spot, uint64_t size, uint8_t info) {
  const size_t index = SymbolNamed(symbol);
  symbols_[index] = {symbol, spot, size, info};
}

void ElfBuilder::Relocate(Spot field, uint32_t type, const std::string& symbol, int64_t addend) {
  sections_[field.section].relocations.push_back(
      {field.offset, ELF64_R_INFO(SymbolNamed(symbol), type), addend});
}

void ElfBuilder::Relocate(Spot field, uint32_t type, Spot target) {
  size_t& symbol = sections_[target.section].symbol;
  if (symbol == 0) {
    symbol = symbols_.size();
    symbols_.push_back({.spot = {target.section}, .info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION)});
  }
  sections_[field.section].relocations.push_back(
      {field.offset, ELF64_R_INFO(symbol, type), static_cast<int64_t>(target.offset)});
}

void ElfBuilder::Merge(std::string object) {
  elf_version(EV_CURRENT);
  const ElfHandle elf(Made(elf_memory(object.data(), object.size())), elf_end);
  const auto header_of = [&](size_t index) {
    return *Made(elf64_getshdr(elf_getscn(elf.get(), index)));
  };
  const auto data_of = [&](size_t index) {
    return Made(elf_getdata(elf_getscn(elf.get(), index), nullptr));
  };
  const auto name_at = [&](size_t table, size_t offset) {
    return std::string(Made(elf_strptr(elf.get(), table, offset)));
  };
  const Elf64_Ehdr& file = *Made(elf64_getehdr(elf.get()));
  std::vector<Spot> starts(file.e_shnum);
  size_t table = 0;
  for (size_t i = 1; i < file.e_shnum; ++i) {
    const Elf64_Shdr header = header_of(i);
    if (header.sh_type == SHT_SYMTAB) table = i;
    if ((header.sh_flags & SHF_ALLOC) == 0 || header.sh_type == SHT_NOTE || header.sh_size == 0)
      continue;
    const std::string bytes = header.sh_type == SHT_NOBITS
                                  ? std::string(header.sh_size, '\0')
                                  : object.substr(header.sh_offset, header.sh_size);
    const uint64_t flags = header.sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR);
    const std::string name = name_at(file.e_shstrndx, header.sh_name);
    // A gap in .eh_frame would end it.
    starts[i] = Append({name, header.sh_type, flags}, bytes,
                       name == ".eh_frame" ? 4 : std::max<uint64_t>(header.sh_addralign, 1));
  }
  GElf_Sym symbol;
  const auto spot_of = [&] {
    return Spot{starts.at(symbol.st_shndx).section,
                starts.at(symbol.st_shndx).offset + symbol.st_value};
  };
  for (int i = 1; gelf_getsym(data_of(table), i, &symbol) != nullptr; ++i) {
    const std::string name = name_at(header_of(table).sh_link, symbol.st_name);
    const bool is_hidden = GELF_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN;
    if (symbol.st_shndx == SHN_UNDEF && is_hidden) {
      const size_t index = SymbolNamed(name);
      symbols_[index].visibility = STV_HIDDEN;
    } else if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
      Define(name, spot_of(), symbol.st_size,
             is_hidden ? ELF64_ST_INFO(STB_LOCAL, STT_FUNC) : symbol.st_info);
    }
  }
  for (size_t i = 1; i < file.e_shnum; ++i) {
    const Elf64_Shdr header = header_of(i);
    if (header.sh_type != SHT_RELA || starts[header.sh_info].section == 0) continue;
    GElf_Rela relocation;
    for (int k = 0; gelf_getrela(data_of(i), k, &relocation) != nullptr; ++k) {
      Made(gelf_getsym(data_of(table), GELF_R_SYM(relocation.r_info), &symbol));
      const Spot field{starts[header.sh_info].section,
                       starts[header.sh_info].offset + relocation.r_offset};
      const auto type = static_cast<uint32_t>(GELF_R_TYPE(relocation.r_info));
      if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
        Relocate(field, type, name_at(header_of(table).sh_link, symbol.st_name),
                 relocation.r_addend);
      } else {
        Relocate(field, type, {spot_of().section, spot_of().offset + relocation.r_addend});
      }
    }
  }
}

std::string ElfBuilder::Write() && {
  // The file has the names, the sections, and then the symbols and the relocations.
  const auto index_of = [](size_t section) {
    return static_cast<uint32_t>(section == 0 ? SHN_UNDEF : ElfFileWriter::kNames + section);
  };
  const uint32_t symbol_table = index_of(sections_.size());
  ElfFileWriter file;
  for (size_t i = 1; i < sections_.size(); ++i) {
    Section& section = sections_[i];
    file.Add(section.kind.name,
             {.sh_type = section.kind.type,
              .sh_flags = section.kind.flags,
              .sh_addralign = section.alignment},
             section.bytes.data(), section.bytes.size());
  }

  std::vector<size_t> order(symbols_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto globals = std::stable_partition(order.begin(), order.end(), [&](size_t i) {
    return ELF64_ST_BIND(symbols_[i].info) == STB_LOCAL;
  });
  std::vector<size_t> positions(order.size());
  std::vector<Elf64_Sym> entries;
  std::vector<Elf64_Word> large_indices;
  for (const size_t i : order) {
    const auto& [name, spot, size, info, visibility] = symbols_[i];
    const uint32_t section = index_of(spot.section);
    positions[i] = entries.size();
    entries.push_back({file.Name(name), info, visibility,
                       static_cast<Elf64_Section>(section < SHN_LORESERVE ? section : SHN_XINDEX),
                       spot.offset, size});
    large_indices.push_back(section < SHN_LORESERVE ? 0 : section);
  }
  const auto add_table = [&](const std::string& name, Elf64_Shdr header, auto& rows) {
    header.sh_entsize = sizeof rows[0];
    header.sh_addralign = alignof(decltype(rows[0]));
    file.Add(name, header, rows.data(), rows.size() * sizeof rows[0]);
  };
  add_table(".symtab",
            {.sh_type = SHT_SYMTAB,
             .sh_link = ElfFileWriter::kNames,
             .sh_info = static_cast<Elf64_Word>(globals - order.begin())},
            entries);
  if (symbol_table > SHN_LORESERVE)
    add_table(".symtab_shndx", {.sh_type = SHT_SYMTAB_SHNDX, .sh_link = symbol_table},
              large_indices);
  for (size_t i = 1; i < sections_.size(); ++i) {
    std::vector<Elf64_Rela>& relocations = sections_[i].relocations;
    for (Elf64_Rela& it : relocations)
      it.r_info = ELF64_R_INFO(positions[ELF64_R_SYM(it.r_info)], ELF64_R_TYPE(it.r_info));
    if (relocations.empty()) continue;
    add_table(".rela" + sections_[i].kind.name,
              {.sh_type = SHT_RELA,
               .sh_flags = SHF_INFO_LINK,
               .sh_link = symbol_table,
               .sh_info = index_of(i)},
              relocations);
  }
  return file.Finish();
}

}  // namespace trampc

#include "runtime/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace trampc::runtime {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;

template <typename T>
std::span<const T> Entries(Elf_Scn* section) {
  const Elf_Data* data = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const T*>(data->d_buf), data->d_size / sizeof(T)};
}

std::vector<Elf_Scn*> SectionsOfType(Elf* elf, uint32_t type) {
  std::vector<Elf_Scn*> found;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (header != nullptr && header->sh_type == type) found.push_back(section);
  }
  return found;
}

Elf_Scn* SectionOfType(Elf* elf, uint32_t type) {
  const std::vector<Elf_Scn*> found = SectionsOfType(elf, type);
  return found.empty() ? nullptr : found.front();
}

// A string of the table that `section` is linked to.
std::string_view LinkedString(Elf* elf, Elf_Scn* section, size_t offset) {
  const char* text = elf_strptr(elf, elf64_getshdr(section)->sh_link, offset);
  return text != nullptr ? text : "";
}

bool IsDefinedFunction(const Elf64_Sym& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  return symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

ElfFunction ToFunction(std::string_view name, const Elf64_Sym& symbol) {
  return {.name = name,
          .address = symbol.st_value,
          .is_global = ELF64_ST_BIND(symbol.st_info) != STB_LOCAL,
          .is_indirect = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::Open(const std::string& path) {
  elf_version(EV_CURRENT);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return nullptr;
  Elf* elf = elf_begin(file, ELF_C_READ_MMAP, nullptr);
  const Elf64_Ehdr* header = elf64_getehdr(elf);
  // The program's descriptors are its own: keep the mapping, not the file.
  const bool usable =
      header != nullptr && header->e_machine == EM_X86_64 && elf_cntl(elf, ELF_C_FDREAD) == 0;
  close(file);
  if (usable) return std::unique_ptr<ElfFile>(new ElfFile(elf));
  elf_end(elf);
  return nullptr;
}

ElfFile::ElfFile(Elf* elf)
    : elf_(elf),
      symbols_(SectionOfType(elf, SHT_SYMTAB)),
      dynamic_symbols_(SectionOfType(elf, SHT_DYNSYM)) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* name = header != nullptr ? elf_strptr(elf, names, header->sh_name) : nullptr;
    if (name == nullptr) continue;
    sections_.push_back(
        {name, header->sh_addr, header->sh_size, (header->sh_flags & SHF_EXECINSTR) != 0});
  }
}

ElfFile::~ElfFile() { elf_end(elf_); }

std::span<const char> ElfFile::bytes() const {
  size_t size = 0;
  const char* start = elf_rawfile(elf_, &size);
  return {start, size};
}

bool ElfFile::HasSection(std::string_view name) const {
  return std::ranges::find(sections_, name, &ElfSection::name) != sections_.end();
}

bool ElfFile::HasInterpreter() const {
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf_, i, &header) != nullptr; ++i) {
    if (header.p_type == PT_INTERP) return true;
  }
  return false;
}

std::vector<std::string_view> ElfFile::DynamicStrings(int64_t tag) const {
  std::vector<std::string_view> strings;
  Elf_Scn* dynamic = SectionOfType(elf_, SHT_DYNAMIC);
  for (const Elf64_Dyn& entry : Entries<Elf64_Dyn>(dynamic)) {
    if (entry.d_tag == tag) strings.push_back(LinkedString(elf_, dynamic, entry.d_un.d_val));
  }
  return strings;
}

std::span<const ElfFunction> ElfFile::Functions() {
  if (!functions_.empty()) return functions_;
  Elf_Scn* table = IsStripped() ? dynamic_symbols_ : symbols_;
  const auto symbols = Entries<Elf64_Sym>(table);
  functions_.reserve(std::ranges::count_if(symbols, IsDefinedFunction));
  for (const Elf64_Sym& symbol : symbols) {
    if (!IsDefinedFunction(symbol)) continue;
    functions_.push_back(ToFunction(LinkedString(elf_, table, symbol.st_name), symbol));
  }
  std::ranges::stable_sort(functions_, {}, &ElfFunction::name);
  return functions_;
}

const ElfFunction* ElfFile::FunctionAt(uint64_t address) {
  if (by_address_.empty()) {
    for (const ElfFunction& function : Functions()) by_address_.push_back(&function);
    std::ranges::stable_sort(by_address_, {}, &ElfFunction::address);
  }
  const auto found = std::ranges::lower_bound(by_address_, address, {}, &ElfFunction::address);
  return found != by_address_.end() && (*found)->address == address ? *found : nullptr;
}

std::span<const ElfImport> ElfFile::Imports() {
  ReadDynamicSymbols();
  return imports_;
}

const ElfFunction* ElfFile::Export(std::string_view name, std::string_view version) {
  ReadDynamicSymbols();
  for (const Exported& function : Named<Exported>(exports_, name)) {
    const bool any_will_do = version.empty() || function.version.empty();
    if (any_will_do ? function.is_default : function.version == version) return &function;
  }
  return nullptr;
}

// Indexed as the entries of .gnu.version are.
std::vector<std::string_view> ElfFile::VersionNames() const {
  std::vector<std::string_view> names;
  const auto set = [&](Elf_Scn* section, size_t index, size_t name) {
    names.resize(std::max(names.size(), index + 1));
    names[index] = LinkedString(elf_, section, name);
  };
  if (Elf_Scn* section = SectionOfType(elf_, SHT_GNU_verdef)) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Verdef version;
    GElf_Verdaux name;
    for (int at = 0; gelf_getverdef(data, at, &version) != nullptr; at += version.vd_next) {
      if (version.vd_ndx > VER_NDX_GLOBAL && gelf_getverdaux(data, at + version.vd_aux, &name)) {
        set(section, version.vd_ndx, name.vda_name);
      }
      if (version.vd_next == 0) break;
    }
  }
  if (Elf_Scn* section = SectionOfType(elf_, SHT_GNU_verneed)) {
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Verneed file;
    GElf_Vernaux version;
    for (int at = 0; gelf_getverneed(data, at, &file) != nullptr; at += file.vn_next) {
      for (int aux = at + file.vn_aux; gelf_getvernaux(data, aux, &version) != nullptr;
           aux += version.vna_next) {
        set(section, version.vna_other & ~kHiddenVersion, version.vna_name);
        if (version.vna_next == 0) break;
      }
      if (file.vn_next == 0) break;
    }
  }
  return names;
}

void ElfFile::ReadDynamicSymbols() {
  if (std::exchange(has_read_dynamic_symbols_, true)) return;
  const auto symbols = Entries<Elf64_Sym>(dynamic_symbols_);
  const auto versions = Entries<Elf64_Versym>(SectionOfType(elf_, SHT_GNU_versym));
  const std::vector<std::string_view> version_names = VersionNames();
  const auto name_of = [&](size_t i) {
    return LinkedString(elf_, dynamic_symbols_, symbols[i].st_name);
  };
  const auto version_of = [&](size_t i) {
    const size_t index = i < versions.size() ? versions[i] & ~kHiddenVersion : 0;
    return index < version_names.size() ? version_names[index] : std::string_view();
  };

  for (size_t i = 0; i < symbols.size(); ++i) {
    if (!IsDefinedFunction(symbols[i])) continue;
    const bool hidden = i < versions.size() && (versions[i] & kHiddenVersion) != 0;
    exports_.push_back({ToFunction(name_of(i), symbols[i]), version_of(i), !hidden});
  }
  for (Elf_Scn* section : SectionsOfType(elf_, SHT_RELA)) {
    for (const Elf64_Rela& relocation : Entries<Elf64_Rela>(section)) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      const size_t i = ELF64_R_SYM(relocation.r_info);
      if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) || i >= symbols.size())
        continue;
      const int kind = ELF64_ST_TYPE(symbols[i].st_info);
      if (type == R_X86_64_JUMP_SLOT || kind == STT_FUNC || kind == STT_GNU_IFUNC) {
        imports_.push_back({name_of(i), version_of(i), relocation.r_offset});
      }
    }
  }
  std::ranges::stable_sort(exports_, {}, &Exported::name);
  std::ranges::stable_sort(imports_, {}, &ElfImport::name);
}

}  // namespace trampc::runtime

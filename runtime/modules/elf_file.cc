#include "runtime/modules/elf_file.h"

#include <gelf.h>

#include <algorithm>
#include <utility>

namespace trampc::runtime {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;
constexpr uint16_t kFirstVersion = VER_NDX_GLOBAL + 1;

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
          .is_indirect = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
          .size = symbol.st_size};
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::Open(const std::string& path) {
  ElfHandle elf = MapElf(path);
  const Elf64_Ehdr* header = elf64_getehdr(elf.get());
  if (header == nullptr || header->e_machine != EM_X86_64) return nullptr;
  return std::unique_ptr<ElfFile>(new ElfFile(std::move(elf)));
}

ElfFile::ElfFile(ElfHandle file)
    : file_(std::move(file)),
      symbols_(SectionOfType(elf_, SHT_SYMTAB)),
      dynamic_symbols_(SectionOfType(elf_, SHT_DYNSYM)) {
  Elf* const elf = elf_;
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* name = header != nullptr ? elf_strptr(elf, names, header->sh_name) : nullptr;
    if (name == nullptr) continue;
    sections_.push_back({name, header->sh_addr, header->sh_size,
                         (header->sh_flags & SHF_EXECINSTR) != 0,
                         (header->sh_flags & SHF_WRITE) != 0});
    const std::span all = bytes();
    if ((header->sh_flags & SHF_ALLOC) != 0 && header->sh_type != SHT_NOBITS &&
        header->sh_offset <= all.size() && header->sh_size <= all.size() - header->sh_offset) {
      sections_.back().bytes = {reinterpret_cast<const uint8_t*>(all.data()) + header->sh_offset,
                                header->sh_size};
    }
  }
  is_position_independent_ = elf64_getehdr(elf)->e_type == ET_DYN;
}

void ElfFile::TakeSymbolsFrom(const std::string& debug_path) {
  ElfHandle debug_file = MapElf(debug_path);
  Elf_Scn* const symbols = SectionOfType(debug_file.get(), SHT_SYMTAB);
  if (symbols == nullptr) return;
  debug_file_ = std::move(debug_file);
  symbols_ = symbols;
}

std::vector<Elf64_Phdr> ElfFile::Headers() const {
  std::vector<Elf64_Phdr> headers;
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(elf_, i, &header) != nullptr; ++i) headers.push_back(header);
  return headers;
}

uint64_t ElfFile::SizeInMemory() const {
  uint64_t start = UINT64_MAX;
  uint64_t end = 0;
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type != PT_LOAD) continue;
    start = std::min(start, header.p_vaddr);
    end = std::max(end, header.p_vaddr + header.p_memsz);
  }
  return end > start ? end - start : 0;
}

std::span<const char> ElfFile::bytes() const {
  size_t size = 0;
  const char* start = elf_rawfile(elf_, &size);
  return {start, size};
}

bool ElfFile::HasSection(std::string_view name) const {
  return std::ranges::find(sections_, name, &ElfSection::name) != sections_.end();
}

const ElfSection* ElfFile::SectionAround(uint64_t address) const {
  const auto found = std::ranges::find_if(
      sections_, [&](const ElfSection& it) { return address - it.address < it.bytes.size(); });
  return found != sections_.end() ? &*found : nullptr;
}

std::span<const uint8_t> ElfFile::BytesAt(uint64_t address) const {
  const ElfSection* section = SectionAround(address);
  return section != nullptr ? section->bytes.subspan(address - section->address)
                            : std::span<const uint8_t>();
}

bool ElfFile::HasInterpreter() const {
  return std::ranges::count(Headers(), uint32_t{PT_INTERP}, &Elf64_Phdr::p_type) != 0;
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
  // Only the dynamic symbols all say which version they are.
  ReadDynamicSymbols();
  const auto symbols = Entries<Elf64_Sym>(symbols_);
  functions_.reserve(exports_.size() + std::ranges::count_if(symbols, IsDefinedFunction));
  functions_.assign(exports_.begin(), exports_.end());
  for (const Elf64_Sym& symbol : symbols) {
    if (!IsDefinedFunction(symbol)) continue;
    const std::string_view name = LinkedString(ElfOfSymbols(), symbols_, symbol.st_name);
    const auto exported = Named<ElfExport>(exports_, name);
    if (name.find('@') == name.npos &&
        std::ranges::count(exported, symbol.st_value, &ElfExport::address) == 0)
      functions_.push_back(ToFunction(name, symbol));
  }
  std::ranges::stable_sort(functions_, {}, &ElfFunction::name);
  return functions_;
}

std::vector<ElfFunction> ElfFile::Labels() const {
  std::vector<ElfFunction> labels;
  for (const Elf64_Sym& symbol : Entries<Elf64_Sym>(symbols_)) {
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE)
      labels.push_back(ToFunction(LinkedString(ElfOfSymbols(), symbols_, symbol.st_name), symbol));
  }
  return labels;
}

std::vector<uint64_t> ElfFile::SomeFunctions(size_t count) const {
  const auto symbols = Entries<Elf64_Sym>(BestSymbols());
  const size_t step = symbols.size() / count + 1;
  std::vector<uint64_t> addresses;
  for (size_t i = 0; i < symbols.size(); i += step) {
    if (IsDefinedFunction(symbols[i])) addresses.push_back(symbols[i].st_value);
  }
  return addresses;
}

// --emit-relocs leaves others, which index another symbol table.
std::vector<Elf_Scn*> ElfFile::DynamicRelocations() const {
  std::vector<Elf_Scn*> sections = SectionsOfType(elf_, SHT_RELA);
  std::erase_if(sections, [&](Elf_Scn* it) {
    return elf64_getshdr(it)->sh_link != elf_ndxscn(dynamic_symbols_);
  });
  return sections;
}

std::vector<uint64_t> ElfFile::SlotsOf(std::string_view function) const {
  const auto symbols = Entries<Elf64_Sym>(dynamic_symbols_);
  const auto import = std::ranges::find_if(symbols, [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx == SHN_UNDEF &&
           LinkedString(elf_, dynamic_symbols_, symbol.st_name) == function;
  });
  std::vector<uint64_t> slots;
  if (import == symbols.end()) return slots;
  const uint64_t index = import - symbols.begin();
  for (Elf_Scn* section : DynamicRelocations()) {
    for (const Elf64_Rela& relocation : Entries<Elf64_Rela>(section)) {
      if (relocation.r_info == ELF64_R_INFO(index, R_X86_64_JUMP_SLOT) ||
          relocation.r_info == ELF64_R_INFO(index, R_X86_64_GLOB_DAT))
        slots.push_back(relocation.r_offset);
    }
  }
  return slots;
}

bool ElfFile::Defines(std::string_view function) const {
  return std::ranges::any_of(Entries<Elf64_Sym>(BestSymbols()), [&](const Elf64_Sym& symbol) {
    return IsDefinedFunction(symbol) &&
           LinkedString(ElfOfSymbols(), BestSymbols(), symbol.st_name) == function;
  });
}

const ElfFunction* ElfFile::FunctionAt(uint64_t address) {
  if (by_address_.empty()) {
    for (const ElfFunction& function : Functions()) by_address_.push_back(&function);
    std::ranges::stable_sort(by_address_, {}, &ElfFunction::address);
  }
  const auto found = std::ranges::lower_bound(by_address_, address, {}, &ElfFunction::address);
  return found != by_address_.end() && (*found)->address == address ? *found : nullptr;
}

std::span<const ElfExport> ElfFile::Exports() {
  ReadDynamicSymbols();
  return exports_;
}

std::vector<uint64_t> ElfFile::SlotsOfResolver(uint64_t resolver) {
  ReadDynamicSymbols();
  std::vector<uint64_t> slots;
  for (auto [at, end] = slots_by_resolver_.equal_range(resolver); at != end; ++at)
    slots.push_back(at->second);
  return slots;
}

std::span<const ElfImport> ElfFile::Imports() {
  ReadDynamicSymbols();
  return imports_;
}

const ElfFunction* ElfFile::Export(std::string_view name, std::string_view version) {
  ReadDynamicSymbols();
  for (const ElfExport& function : Named<ElfExport>(exports_, name)) {
    // An import with no version was linked before there were any, so it gets the oldest.
    if (version.empty() ? function.is_oldest
                        : function.version == version || function.version.empty())
      return &function;
  }
  return version.empty() ? DefaultExport(name) : nullptr;
}

const ElfFunction* ElfFile::DefaultExport(std::string_view name) {
  ReadDynamicSymbols();
  const auto named = Named<ElfExport>(exports_, name);
  const auto found = std::ranges::find(named, true, &ElfExport::is_default);
  return found != named.end() ? &*found : nullptr;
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
    const uint16_t index = i < versions.size() ? versions[i] : 0;
    exports_.push_back({ToFunction(name_of(i), symbols[i]), (index & kHiddenVersion) == 0,
                        (index & ~kHiddenVersion) <= kFirstVersion});
    exports_.back().version = version_of(i);
    exports_.back().is_exported = true;
  }
  for (Elf_Scn* section : DynamicRelocations()) {
    for (const Elf64_Rela& relocation : Entries<Elf64_Rela>(section)) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      const size_t i = ELF64_R_SYM(relocation.r_info);
      if (type == R_X86_64_IRELATIVE)
        slots_by_resolver_.emplace(relocation.r_addend, relocation.r_offset);
      const bool is_data =
          type == R_X86_64_64 && relocation.r_addend == 0 && relocation.r_offset % 8 == 0;
      if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && !is_data) ||
          i >= symbols.size())
        continue;
      const int kind = ELF64_ST_TYPE(symbols[i].st_info);
      if (type == R_X86_64_JUMP_SLOT || kind == STT_FUNC || kind == STT_GNU_IFUNC) {
        imports_.push_back({name_of(i), version_of(i), relocation.r_offset, is_data});
      }
    }
  }
  std::ranges::stable_sort(exports_, {}, &ElfExport::name);
  std::ranges::stable_sort(imports_, {}, &ElfImport::name);
}

}  // namespace trampc::runtime

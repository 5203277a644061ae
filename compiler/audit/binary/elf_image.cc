#include "compiler/audit/binary/elf_image.h"

#include <ar.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;

uint64_t AddressInObject(uint64_t section) { return uint64_t{1} << 62 | section << 36; }

[[noreturn]] void FailToRead(const std::string& file, const std::string& reason) {
  throw UsageError(fmt::format("cannot read code from {}: {}", OneLine(file), reason));
}

std::shared_ptr<Elf> OpenElf(const std::string& path) {
  elf_version(EV_CURRENT);
  // Opening a pipe must not wait for its writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) FailToRead(path, std::strerror(errno));
  struct stat status = {};
  const bool is_regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  std::shared_ptr<Elf> elf(is_regular ? elf_begin(file, ELF_C_READ_MMAP, nullptr) : nullptr,
                           [file](Elf* opened) {
                             elf_end(opened);
                             close(file);
                           });
  if (!is_regular) FailToRead(path, "it is not a regular file");
  return elf;
}

void ForEachSection(Elf* elf, const std::function<void(Elf_Scn*, const GElf_Shdr&)>& visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (GElf_Shdr header; gelf_getshdr(section, &header) != nullptr) visit(section, header);
  }
}

std::string StringAt(Elf* elf, size_t table, size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text != nullptr ? text : "";
}

std::map<uint16_t, std::string> ReadVersionNames(Elf* elf, Elf_Scn* section, size_t strings) {
  std::map<uint16_t, std::string> names;
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Verdef version;
  GElf_Verdaux name;
  for (size_t at = 0; at < INT32_MAX && gelf_getverdef(data, at, &version) != nullptr;
       at += version.vd_next) {
    if (version.vd_ndx > VER_NDX_GLOBAL && gelf_getverdaux(data, at + version.vd_aux, &name))
      names[version.vd_ndx] = StringAt(elf, strings, name.vda_name);
    if (version.vd_next == 0) break;
  }
  return names;
}

Symbol::Kind KindOf(const GElf_Sym& symbol) {
  switch (GELF_ST_TYPE(symbol.st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC: return Symbol::Kind::kFunction;
    case STT_NOTYPE: return Symbol::Kind::kLabel;
    case STT_SECTION: return Symbol::Kind::kSection;
    default: return Symbol::Kind::kData;
  }
}

}  // namespace

bool Symbol::IsCalled(std::string_view text) const {
  if (!text.starts_with(name)) return false;
  text.remove_prefix(name.size());
  return text.empty() || (!version.empty() && (text == "@" + version || text == "@@" + version));
}

class ElfImage::SymbolTable {
 public:
  SymbolTable(const ElfImage& image, size_t index) : image_(image) {
    ForEachSection(image.elf(), [&](Elf_Scn* section, const GElf_Shdr& header) {
      if (elf_ndxscn(section) == index) {
        symbols_ = elf_getdata(section, nullptr);
        strings_ = header.sh_link;
      } else if (header.sh_type == SHT_GNU_verdef) {
        version_names_ = ReadVersionNames(image.elf(), section, header.sh_link);
      } else if (header.sh_link == index && header.sh_type == SHT_GNU_versym) {
        versions_ = elf_getdata(section, nullptr);
      } else if (header.sh_link == index && header.sh_type == SHT_SYMTAB_SHNDX) {
        large_indices_ = elf_getdata(section, nullptr);
      }
    });
  }

  std::optional<Symbol> At(size_t index) const {
    GElf_Sym raw;
    Elf32_Word large_index = 0;
    if (gelf_getsymshndx(symbols_, large_indices_, index, &raw, &large_index) == nullptr)
      return std::nullopt;
    Symbol symbol{.name = StringAt(image_.elf(), strings_, raw.st_name),
                  .kind = KindOf(raw),
                  .address = raw.st_value,
                  .size = raw.st_size,
                  .is_global = GELF_ST_BIND(raw.st_info) != STB_LOCAL};
    symbol.is_replaceable =
        GELF_ST_BIND(raw.st_info) == STB_WEAK || GELF_ST_TYPE(raw.st_info) == STT_GNU_IFUNC;
    const bool has_large_index = raw.st_shndx == SHN_XINDEX;
    symbol.is_defined = raw.st_shndx != SHN_UNDEF && GELF_ST_TYPE(raw.st_info) != STT_TLS &&
                        (raw.st_shndx < SHN_LORESERVE || has_large_index);
    if (symbol.is_defined && image_.is_object())
      symbol.address += AddressInObject(has_large_index ? large_index : raw.st_shndx);
    SetVersion(index, symbol);
    return symbol;
  }

 private:
  // .dynsym has a table of versions; in .symtab they are part of the name.
  void SetVersion(size_t index, Symbol& symbol) const {
    if (GElf_Versym version; gelf_getversym(versions_, index, &version) != nullptr) {
      const auto found = version_names_.find(version & ~kHiddenVersion);
      if (found != version_names_.end()) symbol.version = found->second;
      symbol.is_old_version = (version & kHiddenVersion) != 0;
      symbol.is_first_version = (version & ~kHiddenVersion) == VER_NDX_GLOBAL + 1;
    } else if (const size_t at = symbol.name.find('@', 1);
               at != std::string::npos && symbol.is_defined) {
      symbol.version = symbol.name.substr(symbol.name.rfind('@') + 1);
      symbol.is_old_version = at == symbol.name.rfind('@');
      symbol.name.resize(at);
    }
  }

  const ElfImage& image_;
  Elf_Data* symbols_ = nullptr;
  Elf_Data* large_indices_ = nullptr;
  Elf_Data* versions_ = nullptr;
  size_t strings_ = 0;
  std::map<uint16_t, std::string> version_names_;
};

void ElfImage::ForEachIn(const std::string& path, const std::function<void(ElfImage)>& visit) {
  const std::shared_ptr<Elf> file = OpenElf(path);
  if (elf_kind(file.get()) == ELF_K_ELF) return visit(ElfImage(file, path, ""));
  if (elf_kind(file.get()) != ELF_K_AR)
    FailToRead(path, "it is neither an ELF file nor an archive");
  size_t size = 0;
  elf_rawfile(file.get(), &size);
  size_t end = SARMAG;
  for (Elf_Cmd next = ELF_C_READ_MMAP; next != ELF_C_NULL;) {
    const std::shared_ptr<Elf> member(elf_begin(-1, next, file.get()),
                                      [file](Elf* opened) { elf_end(opened); });
    const Elf_Arhdr* header = elf_getarhdr(member.get());
    if (header == nullptr) break;
    const std::string name = header->ar_name;
    end = elf_getbase(member.get()) + header->ar_size;
    next = elf_next(member.get());
    if (elf_kind(member.get()) == ELF_K_ELF) visit(ElfImage(member, path, name));
  }
  if (end > size || end + 1 < size) FailToRead(path, "it is truncated or damaged");
}

ElfImage::ElfImage(std::shared_ptr<Elf> elf, std::string path, std::string member)
    : elf_(std::move(elf)), path_(std::move(path)), member_(std::move(member)) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf_.get(), &header) == nullptr) Fail("it is truncated or damaged");
  if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64)
    Fail(header.e_ident[EI_CLASS] == ELFCLASS32 ? "it is 32-bit, not x86-64"
                                                : "it is not for x86-64");
  if (header.e_shoff == 0) Fail("it has no table of sections");
  size_t count = 0;
  size_t names = 0;
  if (elf_getshdrnum(elf_.get(), &count) != 0 || count == 0 ||
      elf_getshdrstrndx(elf_.get(), &names) != 0)
    Fail("it is truncated or damaged");
  is_object_ = header.e_type == ET_REL;
  has_fixed_addresses_ = header.e_type == ET_EXEC;
  ForEachSection(elf_.get(), [&](Elf_Scn* section, const GElf_Shdr& found) {
    if ((found.sh_flags & SHF_ALLOC) == 0 || (found.sh_flags & SHF_TLS) != 0) return;
    const auto index = static_cast<uint32_t>(elf_ndxscn(section));
    sections_.push_back({StringAt(elf_.get(), names, found.sh_name), index,
                         is_object_ ? AddressInObject(index) : found.sh_addr, found.sh_size,
                         (found.sh_flags & SHF_EXECINSTR) != 0});
  });
}

void ElfImage::Fail(const std::string& reason) const { FailToRead(Describe(), reason); }

const Section* ElfImage::SectionAt(uint64_t address) const {
  const auto found = std::ranges::find_if(
      sections_, [&](const Section& section) { return section.Holds(address); });
  return found != sections_.end() ? &*found : nullptr;
}

std::span<const uint8_t> ElfImage::BytesOf(const Section& section) const {
  const Elf_Data* data = elf_rawdata(elf_getscn(elf(), section.index), nullptr);
  if (data == nullptr || data->d_size != section.size) Fail("it is truncated or damaged");
  if (data->d_buf == nullptr && section.size != 0)
    Fail("it has symbols but no code; name the file that it is the debug file of");
  return {static_cast<const uint8_t*>(data->d_buf), data->d_size};
}

std::vector<Symbol> ElfImage::Symbols() const {
  std::vector<Symbol> symbols;
  ForEachSection(elf(), [&](Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) return;
    const SymbolTable table(*this, elf_ndxscn(section));
    for (size_t i = 0; const std::optional<Symbol> symbol = table.At(i); ++i) {
      if (symbol->is_defined && !symbol->name.empty() && symbol->kind != Symbol::Kind::kSection)
        symbols.push_back(*symbol);
    }
  });
  return symbols;
}

std::vector<ElfRelocation> ElfImage::RelocationsOf(const Section& section) const {
  std::vector<ElfRelocation> relocations;
  ForEachSection(elf(), [&](Elf_Scn* list, const GElf_Shdr& header) {
    const bool applies =
        is_object_ ? header.sh_info == section.index : (header.sh_flags & SHF_ALLOC) != 0;
    if (header.sh_type != SHT_RELA || !applies) return;
    Elf_Data* data = elf_getdata(list, nullptr);
    if (data == nullptr) Fail("it is truncated or damaged");
    const SymbolTable table(*this, header.sh_link);
    GElf_Rela raw;
    for (int i = 0; gelf_getrela(data, i, &raw) != nullptr; ++i) {
      const uint64_t address = raw.r_offset + (is_object_ ? section.address : 0);
      if (!section.Holds(address)) continue;
      const size_t index = GELF_R_SYM(raw.r_info);
      const std::optional<Symbol> symbol = index != STN_UNDEF ? table.At(index) : Symbol{};
      if (!symbol) Fail("a relocation names a symbol that it lacks");
      relocations.push_back(
          {address, static_cast<uint32_t>(GELF_R_TYPE(raw.r_info)), *symbol, raw.r_addend});
    }
  });
  std::ranges::stable_sort(relocations, {}, &ElfRelocation::address);
  return relocations;
}

}  // namespace trampc::audit

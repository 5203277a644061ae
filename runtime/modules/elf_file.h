// What the runtime reads from the file of a program or library. Addresses are the file's own.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compiler/abi/debug_file.h"

struct Elf_Scn;

namespace trampc::runtime {

struct ElfFunction {
  std::string_view name;  // Ends in a NUL, as all names here do.
  uint64_t address = 0;
  bool is_global = false;
  bool is_indirect = false;  // An IFUNC: `address` is that of its resolver.
  std::string_view version;
  uint64_t size = 0;
  bool is_exported = false;
};

struct ElfExport : ElfFunction {
  bool is_default = true;
  bool is_oldest = true;
};

// A slot of the global offset table, or of static data, through which a function may be called.
struct ElfImport {
  std::string_view name;
  std::string_view version;
  uint64_t slot = 0;
  bool is_data = false;  // The program may change it.
};

struct ElfSection {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_code = false;
  bool is_writable = false;
  std::span<const uint8_t> bytes;  // Empty unless they are loaded from the file.
};

// The items of a list that is sorted by name whose first `length` characters are `name`.
template <typename T>
std::span<const T> Named(std::span<const T> sorted, std::string_view name,
                         size_t length = std::string_view::npos) {
  const auto key = [&](const T& item) { return std::string_view(item.name).substr(0, length); };
  return {std::ranges::lower_bound(sorted, name, {}, key),
          std::ranges::upper_bound(sorted, name, {}, key)};
}

class ElfFile {
 public:
  // Null if `path` is not a readable x86-64 ELF file.
  static std::unique_ptr<ElfFile> Open(const std::string& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  std::span<const char> bytes() const;
  const std::vector<ElfSection>& sections() const { return sections_; }
  bool HasSection(std::string_view name) const;
  const ElfSection* SectionAround(uint64_t address) const;
  // From there to the end of the section.
  std::span<const uint8_t> BytesAt(uint64_t address) const;
  std::vector<Elf64_Phdr> Headers() const;
  Elf* elf() const { return elf_; }
  bool IsPositionIndependent() const { return is_position_independent_; }
  bool IsStripped() const { return symbols_ == nullptr; }
  // Call it before Functions.
  void TakeSymbolsFrom(const std::string& debug_path);
  bool HasInterpreter() const;
  // From its lowest address to its highest.
  uint64_t SizeInMemory() const;
  // The strings of the dynamic entries with `tag`, such as DT_NEEDED.
  std::vector<std::string_view> DynamicStrings(int64_t tag) const;

  // All three are sorted by name.
  std::span<const ElfFunction> Functions();
  std::span<const ElfExport> Exports();
  std::span<const ElfImport> Imports();

  // Symbols with no type, in no order. Clang names the blocks of a split function so.
  std::vector<ElfFunction> Labels() const;
  // Up to `count`, spread over the symbol table. It reads no names, and sorts nothing.
  std::vector<uint64_t> SomeFunctions(size_t count) const;
  bool Defines(std::string_view function) const;
  // Of a function that this file does not define. It sorts nothing either.
  std::vector<uint64_t> SlotsOf(std::string_view function) const;
  // Through which the file calls its own IFUNC.
  std::vector<uint64_t> SlotsOfResolver(uint64_t resolver);

  const ElfFunction* FunctionAt(uint64_t address);
  // The function that the loader finds here for an import of that name and version.
  const ElfFunction* Export(std::string_view name, std::string_view version);
  // The one that a program which was linked now would get.
  const ElfFunction* DefaultExport(std::string_view name);

 private:
  explicit ElfFile(ElfHandle file);
  Elf* ElfOfSymbols() const { return debug_file_ ? debug_file_.get() : elf_; }
  Elf_Scn* BestSymbols() const { return IsStripped() ? dynamic_symbols_ : symbols_; }
  std::vector<Elf_Scn*> DynamicRelocations() const;
  void ReadDynamicSymbols();
  std::vector<std::string_view> VersionNames() const;

  ElfHandle file_;
  ElfHandle debug_file_{nullptr, nullptr};
  Elf* elf_ = file_.get();
  Elf_Scn* symbols_ = nullptr;
  Elf_Scn* dynamic_symbols_ = nullptr;
  std::vector<ElfSection> sections_;
  std::vector<ElfFunction> functions_;
  std::vector<const ElfFunction*> by_address_;
  std::vector<ElfImport> imports_;
  std::vector<ElfExport> exports_;
  std::unordered_multimap<uint64_t, uint64_t> slots_by_resolver_;
  bool is_position_independent_ = false;
  bool has_read_dynamic_symbols_ = false;
};

}  // namespace trampc::runtime

// What the runtime reads from the file of a program or library. Addresses are the file's own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct Elf;
struct Elf_Scn;

namespace trampc::runtime {

struct ElfFunction {
  std::string_view name;  // Ends in a NUL, as all names here do.
  uint64_t address = 0;
  bool is_global = false;
  bool is_indirect = false;  // An IFUNC: `address` is that of its resolver.
};

// A slot of the global offset table through which a function may be called.
struct ElfImport {
  std::string_view name;
  std::string_view version;
  uint64_t slot = 0;
};

struct ElfSection {
  std::string_view name;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_code = false;
};

// The items of a list that is sorted by name whose first `length` characters are `name`.
template <typename T>
std::span<const T> Named(std::span<const T> sorted, std::string_view name,
                         size_t length = std::string_view::npos) {
  const auto key = [&](const T& item) { return item.name.substr(0, length); };
  return {std::ranges::lower_bound(sorted, name, {}, key),
          std::ranges::upper_bound(sorted, name, {}, key)};
}

class ElfFile {
 public:
  // Null if `path` is not a readable x86-64 ELF file.
  static std::unique_ptr<ElfFile> Open(const std::string& path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  std::span<const char> bytes() const;
  const std::vector<ElfSection>& sections() const { return sections_; }
  bool HasSection(std::string_view name) const;
  bool IsStripped() const { return symbols_ == nullptr; }
  bool HasInterpreter() const;
  // The strings of the dynamic entries with `tag`, such as DT_NEEDED.
  std::vector<std::string_view> DynamicStrings(int64_t tag) const;

  // Both are sorted by name.
  std::span<const ElfFunction> Functions();
  std::span<const ElfImport> Imports();

  const ElfFunction* FunctionAt(uint64_t address);
  // The function that this file offers to others as `name`; an empty version means the default.
  const ElfFunction* Export(std::string_view name, std::string_view version);

 private:
  struct Exported : ElfFunction {
    std::string_view version;
    bool is_default = true;
  };

  explicit ElfFile(Elf* elf);
  void ReadDynamicSymbols();
  std::vector<std::string_view> VersionNames() const;

  Elf* elf_;
  Elf_Scn* symbols_ = nullptr;
  Elf_Scn* dynamic_symbols_ = nullptr;
  std::vector<ElfSection> sections_;
  std::vector<ElfFunction> functions_;
  std::vector<const ElfFunction*> by_address_;
  std::vector<ElfImport> imports_;
  std::vector<Exported> exports_;
  bool has_read_dynamic_symbols_ = false;
};

}  // namespace trampc::runtime

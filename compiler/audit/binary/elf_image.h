// The tables of one x86-64 ELF file, by libelf.
//
// An object's sections have no addresses yet, so each is given one far from all others. Then one
// number names a place in any kind of file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct Elf;

namespace trampc::audit {

struct Section {
  std::string name;
  uint32_t index = 0;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_code = false;

  bool Holds(uint64_t place) const { return place - address < size; }
};

struct Symbol {
  enum class Kind : uint8_t { kFunction, kData, kLabel, kPltEntry, kGotSlot, kSection };

  std::string name;
  std::string version;
  Kind kind = Kind::kLabel;
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_global = false;
  bool is_defined = false;        // At `address`: not elsewhere, nor in each thread.
  bool is_replaceable = false;    // It is weak, or the loader chooses its code.
  bool is_old_version = false;    // Only programs that were linked with it get it.
  bool is_first_version = false;  // So do those that were linked before the file had versions.

  // Does `text` name it, as NAME, NAME@VERSION or NAME@@VERSION?
  bool IsCalled(std::string_view text) const;
};

struct ElfRelocation {
  uint64_t address = 0;
  uint32_t type = 0;
  Symbol symbol;
  int64_t addend = 0;
};

// Its methods throw UsageError if the file is damaged.
class ElfImage {
 public:
  // Visits the file or, if it is an archive, each ELF file in it. Throws UsageError.
  static void ForEachIn(const std::string& path, const std::function<void(ElfImage)>& visit);

  const std::string& path() const { return path_; }
  const std::string& member() const { return member_; }  // Empty outside an archive.
  std::string Describe() const { return member_.empty() ? path_ : path_ + "(" + member_ + ")"; }
  Elf* elf() const { return elf_.get(); }
  bool is_object() const { return is_object_; }
  bool has_fixed_addresses() const { return has_fixed_addresses_; }

  // Those that are loaded.
  const std::vector<Section>& sections() const { return sections_; }
  const Section* SectionAt(uint64_t address) const;
  std::span<const uint8_t> BytesOf(const Section& section) const;

  // The defined ones, of both tables.
  std::vector<Symbol> Symbols() const;
  // Of an object, those that apply to the section. Of a linked file, the loader's for it.
  std::vector<ElfRelocation> RelocationsOf(const Section& section) const;

  [[noreturn]] void Fail(const std::string& reason) const;

 private:
  class SymbolTable;

  ElfImage(std::shared_ptr<Elf> elf, std::string path, std::string member);

  std::shared_ptr<Elf> elf_;
  std::string path_;
  std::string member_;
  bool is_object_ = false;
  bool has_fixed_addresses_ = false;
  std::vector<Section> sections_;  // By index.
};

}  // namespace trampc::audit

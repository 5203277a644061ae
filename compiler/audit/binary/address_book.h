// Names for the places of one file, and places for names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/audit/binary/elf_image.h"
#include "compiler/audit/binary/machine_code.h"

namespace trampc::audit {

class AddressBook {
 public:
  AddressBook() = default;
  // Adds the file's PLT entries and GOT slots, or an object's sections, to its `symbols`.
  AddressBook(const ElfImage& image, std::vector<Symbol> symbols);

  // By address. At one address, the best name comes first.
  const std::vector<Symbol>& symbols() const { return symbols_; }
  // The one that starts at the address or else covers it; null if there is none. In an object, an
  // address just outside a section is still that section's.
  const Symbol* SymbolAt(uint64_t address) const;
  std::vector<const Symbol*> SymbolsCalled(const std::string& name) const;

  // With an address in place of a symbol that the file defines, so that aliases compare equal.
  Target Resolve(const Target& target) const;
  // Such as "table+0x10", "puts@plt" or "0x4010".
  std::string Describe(const Target& target) const;

 private:
  void Index();
  void AddGotSlots(const ElfImage& image);
  void AddPltEntries(const ElfImage& image);

  bool is_object_ = false;
  std::vector<Symbol> symbols_;
  std::vector<uint64_t> furthest_ends_;  // Of the symbols up to each.
  std::multimap<std::string, size_t> by_name_;
};

// No linker takes `.rodata` or `.LC0` from another object, and no spec emits such a name. These
// become `section.rodata` and `local.LC0`. Any other symbol keeps its name.
std::string LinkableName(const Symbol& symbol);

}  // namespace trampc::audit

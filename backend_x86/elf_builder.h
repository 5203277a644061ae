// A relocatable x86-64 ELF file, built up by the names of its sections and symbols.
#pragma once

#include <elf.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace trampc {

// Its methods throw UsageError.
class ElfBuilder {
 public:
  struct SectionKind {
    std::string name;
    uint32_t type = SHT_PROGBITS;
    uint64_t flags = SHF_ALLOC;
  };
  // A place in a section.
  struct Spot {
    size_t section = 0;
    uint64_t offset = 0;
  };

  // To the section of that name, which is made if need be. Code is padded with traps.
  Spot Append(const SectionKind& kind, std::string_view bytes, uint64_t alignment = 1);
  uint64_t SizeOf(const std::string& section) const;

  // `info` is ELF's binding and type. A symbol that is never defined is global and undefined.
  void Define(const std::string& symbol, Spot spot, uint64_t size, uint8_t info);
  // An empty symbol stands for address 0.
  void Relocate(Spot field, uint32_t type, const std::string& symbol, int64_t addend);
  void Relocate(Spot field, uint32_t type, Spot target);

  // Takes in the loaded sections of another object, but for its notes. Its hidden symbols become
  // local.
  void Merge(std::string object);

  std::string Write() &&;

 private:
  struct Section {
    SectionKind kind;
    std::string bytes;
    uint64_t alignment = 1;
    size_t symbol = 0;  // Its own, if a relocation has needed it.
    std::vector<Elf64_Rela> relocations;
  };
  struct Symbol {
    std::string name;
    Spot spot;  // Section 0 for none.
    uint64_t size = 0;
    uint8_t info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE);
    uint8_t visibility = STV_DEFAULT;
  };

  size_t SymbolNamed(const std::string& name);

  // Each begins with one that stands for none.
  std::deque<Section> sections_ = {{}};
  std::vector<Symbol> symbols_ = {{.info = 0}};
  std::map<std::string, size_t> sections_by_name_;
  std::map<std::string, size_t> symbols_by_name_ = {{"", 0}};
};

template <typename Plain>
std::string_view BytesOf(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace trampc

#include "compiler/audit/binary/address_book.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "backend_x86/disassemble.h"

namespace trampc::audit {
namespace {

// Among aliases, the name that a programmer would write.
auto Precedence(const Symbol& symbol) {
  return std::tuple(symbol.address, symbol.kind == Symbol::Kind::kSection, symbol.size == 0,
                    !symbol.is_global, symbol.name.find_first_not_of('_'), symbol.name.size(),
                    std::string_view(symbol.name), symbol.version.empty(),
                    std::string_view(symbol.version));
}

bool IsLinkersOwn(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kPltEntry || symbol.kind == Symbol::Kind::kGotSlot;
}

}  // namespace

std::string LinkableName(const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::kSection)
    return (symbol.name.starts_with('.') ? "section" : "section.") + symbol.name;
  if (symbol.kind == Symbol::Kind::kGotSlot) return symbol.name + "@got";
  const bool is_private = symbol.is_defined && !symbol.is_global && symbol.name.starts_with('.');
  return is_private ? "local" + symbol.name : symbol.name;
}

AddressBook::AddressBook(const ElfImage& image, std::vector<Symbol> symbols)
    : is_object_(image.is_object()), symbols_(std::move(symbols)) {
  if (is_object_) {
    for (const Section& section : image.sections()) {
      symbols_.push_back(
          {section.name, "", Symbol::Kind::kSection, section.address, section.size, false, true});
    }
  } else {
    // Each step looks up what the one before has added.
    Index();
    AddGotSlots(image);
    Index();
    AddPltEntries(image);
  }
  Index();
  for (size_t i = 0; i < symbols_.size(); ++i) {
    by_name_.emplace(symbols_[i].name, i);
    if (const std::string other = LinkableName(symbols_[i]); other != symbols_[i].name)
      by_name_.emplace(other, i);
  }
}

void AddressBook::Index() {
  std::ranges::sort(symbols_, {}, Precedence);
  furthest_ends_.resize(symbols_.size());
  uint64_t furthest = 0;
  for (size_t i = 0; i < symbols_.size(); ++i)
    furthest_ends_[i] = furthest = std::max(furthest, symbols_[i].address + symbols_[i].size);
}

void AddressBook::AddGotSlots(const ElfImage& image) {
  std::vector<Symbol> slots;
  for (const Section& section : image.sections()) {
    if (!section.name.starts_with(".got")) continue;
    for (const ElfRelocation& relocation : image.RelocationsOf(section)) {
      const Symbol* held = &relocation.symbol;
      if (relocation.type == R_X86_64_RELATIVE || relocation.type == R_X86_64_IRELATIVE) {
        held = SymbolAt(relocation.addend);
        if (held == nullptr || held->address != static_cast<uint64_t>(relocation.addend)) continue;
      }
      if (!held->name.empty())
        slots.push_back(
            {held->name, "", Symbol::Kind::kGotSlot, relocation.address, 8, true, true});
    }
  }
  symbols_.insert(symbols_.end(), slots.begin(), slots.end());
}

// An entry is named for the slot that it jumps through.
void AddressBook::AddPltEntries(const ElfImage& image) {
  std::vector<Symbol> entries;
  for (const Section& section : image.sections()) {
    if (!section.is_code || !(section.name.starts_with(".plt") || section.name == ".iplt"))
      continue;
    uint64_t start = section.address;
    for (const Disassembled& found : Disassemble(image.BytesOf(section), 0)) {
      const uint64_t end = section.address + found.offset + found.length;
      const Symbol* slot = !found.goes_on && found.displacement.is_relative
                               ? SymbolAt(end + found.displacement.value)
                               : nullptr;
      if (slot != nullptr && slot->kind == Symbol::Kind::kGotSlot)
        entries.push_back(
            {slot->name, "", Symbol::Kind::kPltEntry, start, end - start, true, true});
      if (found.text != "endbr64") start = end;
    }
  }
  symbols_.insert(symbols_.end(), entries.begin(), entries.end());
}

const Symbol* AddressBook::SymbolAt(uint64_t address) const {
  const auto after = std::ranges::lower_bound(symbols_, address, {}, &Symbol::address);
  if (after != symbols_.end() && after->address == address) return &*after;
  const Symbol* best = nullptr;
  for (size_t i = after - symbols_.begin(); i-- > 0 && furthest_ends_[i] > address;) {
    if (best != nullptr && symbols_[i].address != best->address) break;
    if (address - symbols_[i].address < symbols_[i].size) best = &symbols_[i];
  }
  for (auto symbol = symbols_.begin(); best == nullptr && is_object_ && symbol != symbols_.end();
       ++symbol) {
    const auto distance = static_cast<int64_t>(address - symbol->address);
    if (symbol->kind == Symbol::Kind::kSection && std::in_range<int32_t>(distance)) best = &*symbol;
  }
  return best;
}

std::vector<const Symbol*> AddressBook::SymbolsCalled(const std::string& name) const {
  std::vector<const Symbol*> found;
  for (auto [at, end] = by_name_.equal_range(name); at != end; ++at)
    found.push_back(&symbols_[at->second]);
  if (!found.empty()) return found;
  for (auto [at, end] = by_name_.equal_range(name.substr(0, name.find('@'))); at != end; ++at) {
    if (symbols_[at->second].IsCalled(name)) found.push_back(&symbols_[at->second]);
  }
  return found;
}

Target AddressBook::Resolve(const Target& target) const {
  for (const Symbol* symbol : SymbolsCalled(target.symbol)) {
    if (!IsLinkersOwn(*symbol)) return {"", symbol->address + target.offset};
  }
  return target;
}

std::string AddressBook::Describe(const Target& target) const {
  std::string name = target.symbol;
  uint64_t offset = target.offset;
  if (name.empty()) {
    const Symbol* symbol = SymbolAt(target.offset);
    if (symbol == nullptr) return fmt::format("{:#x}", target.offset);
    name = LinkableName(*symbol) + (symbol->kind == Symbol::Kind::kPltEntry ? "@plt" : "");
    offset -= symbol->address;
  }
  return offset == 0 ? name : fmt::format("{}{:+#x}", name, static_cast<int64_t>(offset));
}

}  // namespace trampc::audit

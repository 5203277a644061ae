#include "compiler/audit/binary/stub.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "compiler/abi/unwind_entries.h"
#include "compiler/audit/binary/debug_file.h"
#include "compiler/audit/binary/holes.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

// One place that the request could mean.
struct Match {
  ElfImage image;
  Symbol symbol;  // For a bare address, a nameless one at 0 or at the start of a section.
  uint64_t offset = 0;

  uint64_t address() const { return symbol.address + offset; }
};

[[noreturn]] void Refuse(const std::string& file, std::string code, std::string message) {
  throw InputError({std::move(code), {OneLine(file)}, std::move(message)});
}

std::string Quoted(const std::string& name) { return "`" + Clip(OneLine(name)) + "`"; }

std::vector<Symbol> AllSymbols(const ElfImage& image) {
  std::vector<Symbol> symbols = image.Symbols();
  const std::vector<Symbol> stripped = SymbolsOfDebugFile(image);
  symbols.insert(symbols.end(), stripped.begin(), stripped.end());
  return symbols;
}

std::vector<Match> MatchesOfAddress(const ElfImage& image, uint64_t address) {
  if (!image.is_object()) return {{image, {}, address}};
  std::vector<Match> matches;
  for (const Section& section : image.sections()) {
    if (section.is_code && address < section.size)
      matches.push_back(
          {image, {section.name, "", Symbol::Kind::kSection, section.address}, address});
  }
  return matches;
}

std::vector<Match> MatchesOfName(const ElfImage& image, std::vector<Symbol> symbols,
                                 std::string_view name) {
  for (const Section& section : image.sections())
    symbols.push_back({section.name, "", Symbol::Kind::kSection, section.address});
  // A name may itself look like a sum.
  const auto has_name = [&](const Symbol& symbol) { return symbol.IsCalled(name); };
  uint64_t offset = 0;
  if (const size_t plus = name.rfind('+');
      plus != std::string_view::npos && std::ranges::none_of(symbols, has_name)) {
    const std::optional<uint64_t> number = ParseUnsigned(name.substr(plus + 1));
    if (!number) return {};
    offset = *number;
    name = name.substr(0, plus);
  }
  std::vector<Match> matches;
  for (const Symbol& symbol : symbols) {
    if (has_name(symbol) &&
        std::ranges::count(matches, symbol.address + offset, &Match::address) == 0)
      matches.push_back({image, symbol, offset});
  }
  return matches;
}

// The options that would choose it.
std::string HowToChoose(const Match& match) {
  const Symbol& symbol = match.symbol;
  const std::string member =
      match.image.member().empty() ? "" : "--member " + ShellQuote(match.image.member()) + " ";
  std::string name = fmt::format("{:#x}", match.address());
  if (!symbol.version.empty() && match.offset == 0) {
    name = symbol.name + "@" + symbol.version;
  } else if (const Section* section = match.image.SectionAt(match.address());
             section != nullptr && match.image.is_object()) {
    const bool member_will_do = !member.empty() && symbol.is_global && match.offset == 0;
    name = member_will_do
               ? symbol.name
               : fmt::format("{}+{:#x}", section->name, match.address() - section->address);
  }
  return OneLine(member + "--symbol " + ShellQuote(name));
}

Match FindMatch(const StubRequest& request) {
  std::vector<Match> matches;
  std::vector<std::string> names;
  bool has_member = request.member.empty();
  ElfImage::ForEachIn(request.path, [&](const ElfImage& image) {
    if (!request.member.empty() && image.member() != request.member) return;
    has_member = true;
    const std::vector<Symbol> symbols = AllSymbols(image);
    const std::optional<uint64_t> address =
        request.symbol.starts_with("0x") ? ParseUnsigned(request.symbol) : std::nullopt;
    const std::vector<Match> found =
        address ? MatchesOfAddress(image, *address) : MatchesOfName(image, symbols, request.symbol);
    matches.insert(matches.end(), found.begin(), found.end());
    for (const Symbol& symbol : symbols) names.push_back(symbol.name);
  });
  if (!has_member)
    Refuse(request.path, "unknown-symbol", "it has no member " + Quoted(request.member));
  if (matches.empty()) {
    const std::string hint = OneLine(Suggest(request.symbol, names));
    Refuse(request.path, "unknown-symbol",
           fmt::format("it defines no symbol {}{}", Quoted(request.symbol),
                       hint.empty() ? "; code that has none is NAME+OFFSET or 0xADDRESS" : hint));
  }
  if (matches.size() == 1) return matches[0];
  constexpr size_t kMostShown = 8;
  std::vector<std::string> choices;
  for (size_t i = 0; i < std::min(matches.size(), kMostShown); ++i)
    choices.push_back(HowToChoose(matches[i]));
  Refuse(
      request.path, "ambiguous-symbol",
      fmt::format("{} means {} places; choose with `{}`{}", Quoted(request.symbol), matches.size(),
                  fmt::join(choices, "` or `"), matches.size() > kMostShown ? ", and so on" : ""));
}

bool IsInnerLabel(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::kLabel && !symbol.is_global && symbol.size == 0;
}

std::vector<UnwindEntry> UnwindEntriesOf(const ElfImage& image) {
  const auto section = std::ranges::find(image.sections(), ".eh_frame", &Section::name);
  if (section == image.sections().end()) return {};
  std::vector<UnwindEntry> entries = ReadUnwindEntries(image.BytesOf(*section), section->address);
  if (!image.is_object()) return entries;
  std::map<uint64_t, uint64_t> relocated;
  for (const ElfRelocation& relocation : image.RelocationsOf(*section))
    relocated[relocation.address] = relocation.symbol.address + relocation.addend;
  for (UnwindEntry& entry : entries) entry.address = relocated[entry.field];
  return entries;
}

uint64_t FindSize(const Match& match, const Section& section, const AddressBook& book) {
  const uint64_t start = match.address();
  if (match.offset < match.symbol.size) return match.symbol.size - match.offset;
  if (const Symbol* around = book.SymbolAt(start);
      around != nullptr && around->kind == Symbol::Kind::kFunction && around->size != 0)
    return around->address + around->size - start;
  uint64_t end = section.address + section.size;
  for (const UnwindEntry& entry : UnwindEntriesOf(match.image)) {
    if (start - entry.address < entry.size) return entry.address + entry.size - start;
    if (entry.address > start) end = std::min(end, entry.address);
  }
  // Hand-written code keeps its own labels as symbols, and they do not end it.
  const bool is_among_labels = match.offset == 0 && IsInnerLabel(match.symbol);
  for (const Symbol& symbol : book.symbols()) {
    if (symbol.address > start && (is_among_labels || !IsInnerLabel(symbol)))
      end = std::min(end, symbol.address);
  }
  return end - start;
}

}  // namespace

Stub ReadStub(const StubRequest& request) {
  const Match match = FindMatch(request);
  const ElfImage& image = match.image;
  Stub stub{.file = image.Describe(),
            .name = request.symbol,
            .is_linked = !image.is_object(),
            .has_fixed_addresses = image.has_fixed_addresses(),
            .sections = image.sections(),
            .image = image};
  const auto refuse = [&](const std::string& reason) {
    Refuse(stub.file, "binary", Quoted(stub.name) + " " + reason);
  };
  const Section* section = image.SectionAt(match.address());
  if (section == nullptr) refuse("is in no section of the file");
  if (!section->is_code || (match.symbol.kind == Symbol::Kind::kData && match.offset == 0))
    refuse(fmt::format("is data in {}, not code", Quoted(section->name)));

  const std::span<const uint8_t> rest =
      image.BytesOf(*section).subspan(match.address() - section->address);
  stub.book = AddressBook(image, AllSymbols(image));
  const uint64_t size = request.size ? *request.size : FindSize(match, *section, stub.book);
  if (size > rest.size())
    refuse(fmt::format("would take {} bytes, but its section ends after {}", size, rest.size()));
  if (size > limits::kCodeBytes)
    refuse(fmt::format("takes {} bytes, past the limit of {}", size, limits::kCodeBytes));
  stub.code = {{rest.begin(), rest.begin() + size}, match.address()};
  const Symbol* const next = stub.book.SymbolAt(match.address() + size);
  stub.code.ends_at_symbol = next != nullptr && next->address == match.address() + size;
  if (image.is_object()) stub.code.holes = ReadHoles(image, *section, stub.code);
  return stub;
}

}  // namespace trampc::audit

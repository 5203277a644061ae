#include "compiler/audit/lift/places.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

std::string_view DescribeKind(const Symbol& symbol) {
  switch (symbol.kind) {
    case Symbol::Kind::kPltEntry: return "its PLT entry";
    case Symbol::Kind::kGotSlot: return "a slot of the global offset table";
    case Symbol::Kind::kSection: return "a section of the object";
    default: return symbol.is_global ? "" : "local to the file";
  }
}

std::string Plus(const std::string& name, uint64_t offset) {
  if (offset == 0) return name;
  const bool is_negative = static_cast<int64_t>(offset) < 0;
  return fmt::format("{} {} {}", name, is_negative ? '-' : '+', is_negative ? -offset : offset);
}

}  // namespace

std::string Places::Declare(const std::string& symbol, std::optional<uint64_t> address,
                            std::string_view comment) {
  std::string& name = inputs_[{symbol, address.value_or(0)}];
  if (!name.empty()) return name;
  name = names_.Take(symbol);
  const std::optional<std::string> spelling = WriteString(symbol);
  if (!spelling && !address) {
    throw InputError(
        {"lift",
         {OneLine(stub_.file)},
         fmt::format("a spec cannot name the symbol `{}`", Clip(WriteComment(symbol)))});
  }
  declarations_ += fmt::format("input {}: address{}{}{}{}\n", name,
                               address ? fmt::format(" = {:#x}", *address) : "",
                               spelling && name != symbol ? " spelled " + *spelling : "",
                               comment.empty() ? "" : "  # ", comment);
  return name;
}

std::string Places::Outside(const Target& target, bool is_code) {
  if (!target.symbol.empty()) return Plus(Declare(target.symbol, std::nullopt, ""), target.offset);
  const Symbol* symbol = stub_.book.SymbolAt(target.offset);
  if (symbol == nullptr) {
    return Declare(fmt::format("{}_{:x}", is_code ? "code" : "data", target.offset), target.offset,
                   "it has no symbol");
  }
  const auto address = stub_.is_linked ? std::optional(symbol->address) : std::nullopt;
  return Plus(Declare(LinkableName(*symbol), address, DescribeKind(*symbol)),
              target.offset - symbol->address);
}

std::optional<std::string> Places::OutsideIfAddress(uint64_t number) {
  constexpr uint64_t kLowestMapped = 0x10000;
  const auto section =
      std::ranges::find_if(stub_.sections, [&](const Section& it) { return it.Holds(number); });
  if (!stub_.has_fixed_addresses || number < kLowestMapped || section == stub_.sections.end())
    return std::nullopt;
  return Outside({"", number}, section->is_code);
}

void Places::NameLabels(const Outline& outline) {
  const auto size = static_cast<uint32_t>(stub_.code.bytes.size());
  const auto label = [&](uint32_t offset, bool is_data) {
    const uint64_t address = stub_.code.origin + offset;
    const Symbol* symbol = stub_.book.SymbolAt(address);
    const bool is_named =
        symbol != nullptr && symbol->address == address && offset != 0 && offset != size;
    if (is_named) {
      labels_[offset] = names_.Take(symbol->name);
    } else if (outline.targets.contains(offset)) {
      labels_[offset] = offset == 0      ? names_.Take("start")
                        : offset == size ? names_.Take("past_end")
                                         : names_.TakeNumbered(is_data ? "data" : "label");
    }
  };
  for (const Piece& piece : outline.pieces) label(piece.offset, !piece.is_instruction);
  label(size, false);
}

}  // namespace trampc::audit

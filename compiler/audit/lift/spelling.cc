#include "compiler/audit/lift/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backend_x86/disassemble.h"
#include "compiler/audit/lift/outline.h"
#include "compiler/audit/lift/trial.h"
#include "compiler/spec/suffixes.h"

namespace trampc::audit {
namespace {

constexpr uint8_t kLockPrefix = 0xf0;

bool IsPrefix(uint8_t byte) {
  constexpr std::string_view kLegacy = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
  return (byte & 0xf0) == 0x40 || kLegacy.find(static_cast<char>(byte)) != std::string_view::npos;
}

// Small numbers are counts and offsets, and large ones masks and addresses.
std::string WriteNumber(int64_t number, uint16_t width = 8) {
  constexpr int64_t kSmall = 4096;
  if (number >= -kSmall && number <= kSmall) return std::to_string(number);
  if (width == 8 && number < 0 && number >= INT32_MIN) return fmt::format("{:#x}", number);
  const int unused = 64 - 8 * std::clamp<int>(width, 1, 8);
  return fmt::format("{:#x}", static_cast<uint64_t>(number) << unused >> unused);
}

std::string WriteMemory(const isa::Operand& memory, const std::optional<std::string>& name) {
  std::vector<std::string> parts;
  if (memory.reg != kNoRegister) parts.push_back(RegisterName(memory.reg));
  if (memory.index != kNoRegister) {
    const bool shows_scale = memory.scale != 1 || parts.empty();
    parts.push_back(RegisterName(memory.index) +
                    (shows_scale ? fmt::format(" * {}", memory.scale) : ""));
  }
  std::string address = fmt::format("{}", fmt::join(parts, " + "));
  const std::string number = name.value_or(WriteNumber(memory.number));
  if (parts.empty()) {
    address = number;
  } else if (number != "0") {
    address += number.starts_with('-') ? " - " + number.substr(1) : " + " + number;
  }
  const Segment segment = memory.segment;
  return fmt::format("{}[{}]",
                     segment == Segment::kFs   ? "fs"
                     : segment == Segment::kGs ? "gs"
                                               : "mem",
                     address);
}

// Plainest first.
std::vector<Spelling> CandidatesFor(const MachineCode& code, const Piece& piece) {
  const isa::Decoded decoded = isa::Decode(piece.In(code));
  if (decoded.row == nullptr) {
    const std::string text = DisassembleFirst(piece.In(code), 0).text;
    if (text.find(' ') != std::string::npos) return {};
    return {{.mnemonic = text, .needs_prelude = true}};
  }
  const isa::Row& row = *decoded.row;
  const std::span<const uint8_t> bytes = piece.In(code);
  const auto opcode = std::ranges::find_if_not(bytes, IsPrefix);
  const bool locks = std::find(bytes.begin(), opcode, kLockPrefix) != opcode;
  Spelling plain{.mnemonic = fmt::format("{}{}",
                                         locks             ? "lock "
                                         : decoded.repeats ? "rep "
                                                           : "",
                                         row.name()),
                 .operands = {decoded.operands.begin(), decoded.operands.begin() + decoded.count}};
  const Reference* first = piece.references.empty() ? nullptr : piece.references.data();
  if (first != nullptr && first->reach == Reach::kGot) {
    plain.suffix = ".got";
    for (isa::Operand& operand : plain.operands) {
      if (operand.is_memory()) operand.kind = isa::Operand::Kind::kNumber;
    }
    return {plain};
  }
  if (first != nullptr && first->is_branch && InnerTarget(code, *first) &&
      FindSuffix(row, "near")) {
    plain.suffix = first->size == 1 ? ".short" : ".near";
    return {plain};
  }
  std::vector<Spelling> forms = {plain};
  if (std::ranges::any_of(plain.operands, &isa::Operand::is_memory))
    forms.emplace_back(plain).is_sized = true;
  if (row.operation == isa::Operation::kExchange)
    std::ranges::reverse(forms.emplace_back(plain).operands);
  std::vector<Spelling> candidates = forms;
  for (const Suffix& suffix : Suffixes()) {
    if (!suffix.is_for(row) || suffix.form == Form::kGot || suffix.form == Form::kVia) continue;
    for (const Spelling& form : forms)
      candidates.emplace_back(form).suffix = fmt::format(".{}", suffix.name);
  }
  return candidates;
}

}  // namespace

std::string WithWidth(const std::string& place, int64_t width) {
  const char* function = width == 1   ? "byte"
                         : width == 2 ? "word"
                         : width == 4 ? "dword"
                         : width == 8 ? "qword"
                                      : nullptr;
  return function != nullptr ? fmt::format("{}({})", function, place) : place;
}

const Reference* ReferenceOf(const Piece& piece, const isa::Operand& operand) {
  const auto found = std::ranges::find(piece.references, operand.field, &Reference::field);
  return operand.field_size != 0 && found != piece.references.end() ? &*found : nullptr;
}

std::string WriteInstruction(const Spelling& spelling, const NumberNamer& name,
                             const std::string& slot) {
  std::vector<std::string> operands;
  for (const isa::Operand& operand : spelling.operands) {
    if (operand.is_register()) {
      operands.push_back(
          RegisterName({operand.reg, static_cast<uint8_t>(operand.width), operand.is_high}));
    } else if (!operand.is_memory()) {
      operands.push_back(name(operand).value_or(WriteNumber(operand.number, operand.width)));
    } else if (!slot.empty()) {
      operands.push_back(slot);
    } else {
      operands.push_back(
          WithWidth(WriteMemory(operand, name(operand)), spelling.is_sized ? operand.width : 0));
    }
  }
  return fmt::format("{}{}{}{}", spelling.mnemonic, spelling.suffix, operands.empty() ? "" : " ",
                     fmt::join(operands, ", "));
}

std::optional<Spelling> Speller::Spell(const Piece& piece) {
  if (!piece.is_instruction) return std::nullopt;
  std::string key = MaskedBytes(code_, piece);
  for (const Reference& reference : piece.references) {
    key += fmt::format(" {} {} {}", reference.field, static_cast<int>(reference.reach),
                       InnerTarget(code_, reference).has_value());
  }
  const auto known = known_.find(key);
  return known != known_.end() ? known->second : known_[key] = Search(piece);
}

std::optional<Spelling> Speller::Search(const Piece& piece) const {
  // Splitting off a prefix is only worth it to keep a name, or the end of a path, in sight.
  const bool may_split = !piece.references.empty() || !piece.goes_on;
  std::optional<Spelling> split;
  for (const Spelling& candidate : CandidatesFor(code_, piece)) {
    const std::optional<size_t> lead = Try(piece, candidate);
    if (lead == 0) return candidate;
    if (lead && may_split && !split)
      split.emplace(candidate).lead = Hex(piece.In(code_).first(*lead));
  }
  return split;
}

std::optional<size_t> Speller::Try(const Piece& piece, const Spelling& spelling) const {
  const std::string line =
      WriteInstruction(spelling, [&](const isa::Operand& operand) -> std::optional<std::string> {
        const Reference* reference = ReferenceOf(piece, operand);
        if (reference == nullptr) return std::nullopt;
        return InnerTarget(code_, *reference) ? "inside" : "outside";
      });
  const Trial trial =
      TryText(language_, fmt::format("{}input outside: address\nblock main {{ inside:; {} }}",
                                     spelling.needs_prelude ? kImportOfPrelude : "", line));
  const size_t size = trial.code.bytes.size();
  if (trial.error || size == 0 || size > piece.length) return std::nullopt;
  const size_t lead = piece.length - size;
  const Piece emitted = ReadPiece(trial.code, 0, size);
  const bool is_same = std::ranges::all_of(piece.In(code_).first(lead), IsPrefix) &&
                       MaskedBytes(code_, piece).substr(lead) == MaskedBytes(trial.code, emitted) &&
                       std::ranges::equal(piece.references, emitted.references, {},
                                          &Reference::reach, &Reference::reach);
  return is_same ? std::optional(lead) : std::nullopt;
}

}  // namespace trampc::audit

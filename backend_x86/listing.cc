#include "backend_x86/listing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "backend_x86/disassemble.h"
#include "backend_x86/fit.h"
#include "compiler/instantiate/names.h"

namespace trampc {
namespace {

std::string Signed(int64_t number) { return number == 0 ? "" : fmt::format("{:+#x}", number); }

std::string FormatAddress(const Instance& instance, const Instruction& instruction,
                          const Value& place) {
  if (place.is_in_frame())
    return RegisterName(Instruction::BaseOf(place)) + Signed(instruction.DisplacementOf(place));
  if (place.is_at_label()) return fmt::format("rip+.L{}", place.number);
  std::vector<std::string> parts;
  if (place.reg != kNoRegister) parts.push_back(RegisterName(place.reg));
  if (place.index() != kNoRegister)
    parts.push_back(fmt::format("{}*{}", RegisterName(place.index()), place.scale()));
  const bool is_address = place.symbol != 0 || place.reg == kRip || parts.empty();
  if (is_address) parts.push_back(WordName(*instance.input, place));
  return fmt::format("{}{}", fmt::join(parts, "+"), is_address ? "" : Signed(place.number));
}

std::string FormatOperand(const Instance& instance, const Instruction& instruction,
                          size_t position) {
  const Value& value = instruction.operand(position);
  if (value.is_register()) return RegisterName(value.sized_register());
  if (value.kind == Kind::kLabel) return fmt::format(".L{}", value.number);
  if (value.is_immediate()) return WordName(*instance.input, value);
  const char* segment = value.segment() == Segment::kFs   ? "fs:"
                        : value.segment() == Segment::kGs ? "gs:"
                                                          : "";
  return fmt::format("{}[{}]", segment, FormatAddress(instance, instruction, value));
}

// The word in front of a memory operand, unless a register shows its width.
const char* WidthWord(const Instruction& instruction, size_t position) {
  const Fit fit = FindFit(instruction);
  if (fit.list == nullptr || !instruction.operand(position).is_memory()) return "";
  const auto shares_width = [&](size_t i) { return fit.list->patterns[i].width == 0; };
  for (size_t i = 0; i < fit.list->count; ++i) {
    if (instruction.operand(i).is_register() && shares_width(i) && shares_width(position))
      return "";
  }
  const uint8_t width = fit.WidthOf(position);
  return width == 1           ? "byte "
         : width == 2         ? "word "
         : width == 4         ? "dword "
         : width == 8         ? "qword "
         : width == kX87Width ? "tbyte "
                              : "";
}

// The instruction that the bytes are, with the operands that the spec gave.
std::string FormatInstruction(const Instance& instance, const Instruction& instruction,
                              const std::string& disassembled) {
  const Action action = instruction.action;
  const auto is_named = [](const Value& value) {
    return value.kind == Kind::kLabel || value.is_memory() || value.kind == Kind::kSlotAddress ||
           (value.kind == Kind::kWord && value.symbol != 0);
  };
  const bool has_target = instruction.a.kind == Kind::kWord;
  if (!is_named(instruction.a) && !is_named(instruction.b) && !is_named(instruction.c) &&
      !has_target)
    return disassembled;
  // `mov` and `ret.via` may stand for another instruction.
  std::string text = action.is(isa::Operation::kMove) || action.form == Form::kVia
                         ? disassembled.substr(0, disassembled.find(' '))
                         : std::string(action.row().name());
  if (action.prefix == Prefix::kLock) text.insert(0, "lock ");
  const Value& last = instruction.b.kind != Kind::kNone ? instruction.b : instruction.a;
  if (action.form == Form::kGot && last.symbol != 0) text += ".got";
  for (size_t i = 0; i < kMostOperands && instruction.operand(i).kind != Kind::kNone; ++i) {
    text += fmt::format("{} {}{}", i > 0 ? "," : "", WidthWord(instruction, i),
                        FormatOperand(instance, instruction, i));
  }
  return text;
}

}  // namespace

std::vector<bool> FindUsedLabels(const Instance& instance) {
  std::vector<bool> is_used(instance.labels);
  for (const Instruction& instruction : instance.code) {
    for (const Value& operand : {instruction.a, instruction.b, instruction.c}) {
      if (instruction.action.is_machine() &&
          (operand.kind == Kind::kLabel || operand.is_at_label()))
        is_used[operand.label().index] = true;
    }
  }
  return is_used;
}

std::vector<ListingLine> ListCode(const Instance& instance, const Code& code) {
  const std::vector<bool> is_used = FindUsedLabels(instance);
  std::vector<ListingLine> lines;
  for (size_t i = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    const Span span = instance.SourceOf(instruction).span;
    if (instruction.action.is(DirectiveKind::kLabel)) {
      if (is_used[instruction.a.number])
        lines.push_back(
            {code.offsets[i], {}, FormatOperand(instance, instruction, 0) + ":", "", span});
      continue;
    }

    const Value& place = instruction.a.is_in_frame()   ? instruction.a
                         : instruction.b.is_in_frame() ? instruction.b
                                                       : instruction.c;
    for (const Disassembled& part : Disassemble(code.BytesOf(i), code.offsets[i])) {
      lines.push_back(
          {static_cast<uint32_t>(code.offsets[i] + part.offset),
           code.BytesOf(i).subspan(part.offset, part.length),
           instruction.action.is_padding() ? "nop"
                                           : FormatInstruction(instance, instruction, part.text),
           place.is_in_frame()
               ? PlaceName(instance, place, instruction.action.is(isa::Operation::kAddress))
               : "",
           span});
    }
  }
  return lines;
}

std::string FormatListing(const Instance& instance, const Code& code) {
  const std::vector<ListingLine> lines = ListCode(instance, code);
  size_t bytes_width = 0;
  size_t text_width = 0;
  size_t slot_width = 0;
  for (const ListingLine& line : lines) {
    bytes_width = std::max(bytes_width, 3 * line.bytes.size());
    text_width = std::max(text_width, line.text.size());
    slot_width = std::max(slot_width, line.slot.size());
  }
  std::string listing;
  for (const ListingLine& line : lines) {
    if (line.bytes.empty()) {
      listing += line.text + "\n";
      continue;
    }
    const std::string file =
        std::filesystem::path(instance.spec->files[line.span.file].path).filename();
    listing += fmt::format("{:04x}  {:{}} {:{}}  {:{}}  {}:{}\n", line.offset, Hex(line.bytes, " "),
                           bytes_width, line.text, text_width, line.slot, slot_width, file,
                           line.span.line);
  }
  return listing;
}

}  // namespace trampc

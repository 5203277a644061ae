#include "backend_x86/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "backend_x86/disassemble.h"
#include "compiler/instantiate/names.h"

namespace trampc {
namespace {

std::string Signed(int64_t number) { return number == 0 ? "" : fmt::format("{:+#x}", number); }

std::string FormatOperand(const Instance& instance, const Value& value, bool needs_width) {
  if (value.kind == Kind::kRegister) return RegisterName(value.reg, value.width);
  if (value.kind == Kind::kLabel) return fmt::format(".L{}", value.number);
  if (value.is_immediate()) return WordName(*instance.input, value);
  std::string address = "rbp" + Signed(value.number);
  if (value.kind == Kind::kMemory) {
    const bool is_address = value.symbol != 0 || value.reg == kRip || value.reg == kNoRegister;
    address = value.reg == kNoRegister ? "" : RegisterName(value.reg) + (is_address ? "+" : "");
    address += is_address ? WordName(*instance.input, value) : Signed(value.number);
  }
  const char* segment = value.segment() == Segment::kFs   ? "fs:"
                        : value.segment() == Segment::kGs ? "gs:"
                                                          : "";
  return fmt::format("{}{}[{}]",
                     !needs_width       ? ""
                     : value.width == 4 ? "dword "
                                        : "qword ",
                     segment, address);
}

// The instruction that the bytes are, with the operands that the spec gave.
std::string FormatInstruction(const Instance& instance, const Instruction& instruction,
                              const std::string& disassembled) {
  const auto is_named = [](const Value& value) {
    return value.kind == Kind::kLabel || value.kind == Kind::kMemory || value.kind == Kind::kSlot ||
           value.kind == Kind::kSlotAddress || (value.kind == Kind::kWord && value.symbol != 0);
  };
  const bool is_branch = instruction.a.kind == Kind::kWord;
  if (!is_named(instruction.a) && !is_named(instruction.b) && !is_branch) return disassembled;
  const bool is_x87 = instruction.action.is(isa::Operation::kLoadX87) ||
                      instruction.action.is(isa::Operation::kStoreX87);
  std::string text = disassembled.substr(0, disassembled.find(' '));
  const Value& last = instruction.b.kind != Kind::kNone ? instruction.b : instruction.a;
  if (instruction.action.form == Form::kGot && last.symbol != 0) text += ".got";
  if (instruction.action.is(isa::Operation::kJumpIf)) text = instruction.action.row().name();
  text += (is_x87 ? " tbyte " : " ") +
          FormatOperand(instance, instruction.a, !is_x87 && instruction.b.kind != Kind::kRegister);
  if (instruction.b.kind != Kind::kNone)
    text += ", " + FormatOperand(instance, instruction.b, false);
  return text;
}

}  // namespace

std::vector<ListingLine> ListCode(const Instance& instance, const Code& code) {
  std::vector<bool> is_used(instance.labels);
  std::vector<ListingLine> lines;
  for (size_t i = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    const Span span = instance.SourceOf(instruction).span;
    if (instruction.action.is(DirectiveKind::kLabel)) {
      if (is_used[instruction.a.number])
        lines.push_back(
            {code.offsets[i], {}, FormatOperand(instance, instruction.a, false) + ":", "", span});
      continue;
    }
    if (instruction.a.kind == Kind::kLabel) is_used[instruction.a.number] = true;
    const auto is_slot = [](const Value& value) {
      return value.kind == Kind::kSlot || value.kind == Kind::kSlotAddress;
    };
    const Value& place = is_slot(instruction.a) ? instruction.a : instruction.b;
    for (const Disassembled& part : Disassemble(code.BytesOf(i), code.offsets[i])) {
      const bool is_padding = instruction.action.is(DirectiveKind::kPad) ||
                              instruction.action.is(DirectiveKind::kAlign);
      lines.push_back({static_cast<uint32_t>(code.offsets[i] + part.offset),
                       code.BytesOf(i).subspan(part.offset, part.length),
                       is_padding ? "nop" : FormatInstruction(instance, instruction, part.text),
                       is_slot(place) ? PlaceName(instance, place,
                                                  instruction.action.is(isa::Operation::kAddress))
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

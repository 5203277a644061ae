#include "backend_x86/mismatch.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/disassemble.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

std::string DescribeSide(std::span<const uint8_t> bytes, size_t offset, uint64_t origin) {
  for (const Disassembled& instruction : Disassemble(bytes, origin)) {
    if (instruction.offset + instruction.length <= offset) continue;
    return fmt::format("{:04x}  {:<32} {}", instruction.offset,
                       Hex(bytes.subspan(instruction.offset, instruction.length), " "),
                       instruction.text);
  }
  return "(the code ends here)";
}

std::string DescribeLine(const Spec& spec, std::string_view label, Span span) {
  const Location location = spec.Locate(span);
  return fmt::format("  {:<15} {}:{}: {}\n", label, location.file, location.line,
                     Clip(SliceCodePoints(location.source_line, span.column - 1, span.length)));
}

}  // namespace

std::string DescribeMismatch(const Instance& instance, const Code& code,
                             std::span<const uint8_t> captured) {
  const size_t offset = std::ranges::mismatch(code.bytes, captured).in1 - code.bytes.begin();
  const uint64_t origin = instance.encoding.origin.number;
  std::string text = fmt::format(
      "  first difference at byte {:#x}; the case has {} bytes, and the spec emits {}\n"
      "  the case has    {}\n"
      "  the spec emits  {}\n",
      offset, captured.size(), code.bytes.size(), DescribeSide(captured, offset, origin),
      DescribeSide(code.bytes, offset, origin));
  if (instance.code.empty()) return text;
  const size_t index = std::ranges::upper_bound(code.offsets, offset) - code.offsets.begin() - 1;
  const Statement& source =
      instance.SourceOf(instance.code[std::min(index, instance.code.size() - 1)]);
  text += DescribeLine(*instance.spec, "from", source.span);
  if (source.use)
    text += DescribeLine(*instance.spec, "used at", UsesOf(*instance.spec, source).front());
  return text;
}

}  // namespace trampc

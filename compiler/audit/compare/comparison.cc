#include "compiler/audit/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend_x86/disassemble.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

// Locating a span reads its file from the top, so the lines are split once.
class SpecLines {
 public:
  SpecLines(const Instance& instance, const Code& code) : instance_(instance), code_(code) {
    for (const SourceFile& file : instance.spec->files)
      lines_.push_back(SplitLines(WithoutByteOrderMark(file.text)));
  }

  // The statement that emits the byte, or the last one if that is the end.
  const Statement* StatementAt(uint32_t offset) const {
    if (code_.bytes.empty()) return nullptr;
    const auto after =
        std::ranges::upper_bound(code_.offsets, std::min<size_t>(offset, code_.bytes.size() - 1));
    return &instance_.SourceOf(instance_.code[after - code_.offsets.begin() - 1]);
  }

  const std::string& FileOf(Span span) const { return instance_.spec->files[span.file].path; }

  std::string Describe(std::string_view label, Span span) const {
    const std::vector<std::string_view>& lines = lines_[span.file];
    const std::string_view line = span.line - 1 < lines.size() ? lines[span.line - 1] : "";
    return fmt::format("  {:<15} {}:{}: {}\n", label, FileOf(span), span.line,
                       Clip(SliceCodePoints(line, span.column - 1, span.length)));
  }

 private:
  const Instance& instance_;
  const Code& code_;
  std::vector<std::vector<std::string_view>> lines_;
};

std::string DescribeSide(std::string_view label, const Difference::Side& side, size_t size) {
  if (side.bytes.empty()) {
    return fmt::format("  {:<15} {:04x}  ({})\n", label, side.offset,
                       side.offset == size ? "the code ends here" : "nothing");
  }
  return fmt::format("  {:<15} {:04x}  {:<32} {}\n", label, side.offset, Hex(side.bytes, " "),
                     OneLine(side.text));
}

std::string KindName(Difference::Kind kind, const std::string& side) {
  switch (kind) {
    case Difference::Kind::kChanged: return "changed";
    case Difference::Kind::kEncoding: return "encoding";
    case Difference::Kind::kTarget: return "target";
    case Difference::Kind::kOnlyGiven: return "only_in_" + side;
    case Difference::Kind::kOnlyEmitted: break;
  }
  return "only_in_spec";
}

Json SideToJson(const Difference::Side& side) {
  return {{"offset", side.offset},
          {"bytes", Hex(side.bytes)},
          {"text", side.bytes.empty() ? Json() : Json(side.text)}};
}

size_t FirstDifferingByte(const Difference& difference) {
  const std::vector<uint8_t>& bytes = difference.given.bytes;
  const size_t same = std::ranges::mismatch(bytes, difference.emitted.bytes).in1 - bytes.begin();
  return difference.given.offset + (same < bytes.size() ? same : 0);
}

}  // namespace

std::string DescribeComparison(const Comparison& comparison, const Instance& instance,
                               const Code& code) {
  if (comparison.refusal) return "  refused: " + comparison.refusal->Text() + "\n";
  const SpecLines lines(instance, code);
  const std::string given = "the " + comparison.side + " has";
  std::string text =
      fmt::format("  first difference at byte {:#x}; {} {} bytes, and the spec emits {}\n",
                  FirstDifferingByte(comparison.differences[0]), given, comparison.given_size,
                  code.bytes.size());
  for (const Difference& difference : comparison.differences) {
    if (&difference != comparison.differences.data()) text += "\n";
    text += DescribeSide(given, difference.given, comparison.given_size);
    text += DescribeSide("the spec emits", difference.emitted, code.bytes.size());
    if (difference.kind == Difference::Kind::kEncoding)
      text += fmt::format("  {:<15} the same instruction; only the encoding differs\n", "which is");
    const Statement* source = lines.StatementAt(difference.emitted.offset);
    if (source == nullptr) continue;
    const bool is_past_end = difference.emitted.offset == code.bytes.size();
    text += lines.Describe(is_past_end                        ? "after"
                           : difference.emitted.bytes.empty() ? "before"
                                                              : "from",
                           source->span);
    if (source->use) text += lines.Describe("used at", UsesOf(*instance.spec, *source).front());
  }
  return text;
}

void AddComparison(const Comparison& comparison, const Instance& instance, const Code& code,
                   Json& object) {
  object["match"] = comparison.matches();
  object[comparison.side + "_size"] = comparison.given_size;
  Json differences = Json::array();
  if (comparison.refusal) {
    object["refused"] = comparison.refusal->Text();
    object["error"] = comparison.refusal->error;
  } else {
    object["spec_size"] = code.bytes.size();
  }
  if (!comparison.differences.empty()) {
    const SpecLines lines(instance, code);
    for (const Difference& difference : comparison.differences) {
      const Statement* source = lines.StatementAt(difference.emitted.offset);
      differences.push_back(
          {{"kind", KindName(difference.kind, comparison.side)},
           {comparison.side, SideToJson(difference.given)},
           {"spec", SideToJson(difference.emitted)},
           {"file", source != nullptr ? Json(lines.FileOf(source->span)) : Json()},
           {"line", source != nullptr ? Json(source->span.line) : Json()}});
    }
  }
  object["differences"] = std::move(differences);
}

}  // namespace trampc::audit

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/report/audit_report.h"
#include "compiler/report/diagnostic_text.h"
#include "compiler/report/table.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

using audit::Verdict;

std::string FormatHeading(const AuditedCode& code, const audit::Finding& finding) {
  const std::string place =
      finding.instruction ? fmt::format("at {}: ", finding.instruction->place) : "";
  Diagnostic diagnostic{finding.check,
                        {code.location.file, code.location.line, code.location.column},
                        place + finding.message};
  if (finding.claim) {
    diagnostic.notes.push_back({*finding.claim, finding.check == audit::kOrderCheck
                                                    ? "the spec's code does this"
                                                    : "by this line of the contract"});
  }
  for (const Note& note : finding.notes)
    diagnostic.notes.push_back(
        {note.location.file.empty() ? diagnostic.location : note.location, note.message});
  return FormatDiagnostic(diagnostic, finding.is_certain ? "error" : "warning");
}

std::string FormatListing(const audit::Finding& finding) {
  std::vector<TableRow> rows;
  rows.reserve(finding.disassembly.size());
  for (const audit::ListedInstruction& it : finding.disassembly)
    rows.push_back(
        {it.offset == finding.instruction->offset ? ">" : "", it.place, it.bytes, it.text});
  return rows.empty() ? "" : "\n" + FormatTable(rows, "lrll", "  ");
}

std::string FormatStack(const audit::Finding& finding) {
  if (finding.frame.empty()) return "";
  std::vector<TableRow> rows;
  rows.reserve(finding.frame.size());
  for (const audit::FrameWord& word : finding.frame) {
    rows.push_back({word.registers, fmt::format("{:+}", word.offset),
                    OneLine(word.holds) + (word.slot.empty() ? "" : "  <- " + word.slot)});
  }
  return fmt::format("\n  the stack{}, from the entry rsp:\n",
                     finding.is_frame_earlier ? " before the frame was taken down" : "") +
         FormatTable(rows, "lrl", "    ");
}

std::string FormatPath(const audit::Finding& finding) {
  if (finding.path.empty()) return "";
  std::vector<TableRow> rows;
  rows.reserve(finding.path.size());
  for (const audit::PathStep& step : finding.path)
    rows.push_back({step.instruction.place, step.instruction.text, step.outcome});
  return "\n  a path that leads here:\n" + FormatTable(rows, "rll", "    ");
}

std::string FormatKinds(const std::vector<audit::KindVerdict>& kinds) {
  const auto is_alike = [&](const audit::KindVerdict& it) {
    return it.verdict == kinds[0].verdict &&
           (it.verdict != Verdict::kBroken || it.prototype == kinds[0].prototype);
  };
  if (kinds.empty()) return "";
  if (std::ranges::all_of(kinds, is_alike)) {
    return kinds[0].verdict == Verdict::kKept ? "  safe for every kind of argument and result\n"
           : kinds[0].verdict == Verdict::kBroken
               ? fmt::format("  safe for no function: it breaks {}\n", kinds[0].prototype)
               : "  not known to be safe for any function\n";
  }
  std::string text;
  for (const bool of_results : {false, true}) {
    std::vector<std::string> safe;
    for (const audit::KindVerdict& it : kinds) {
      if (it.is_result == of_results && it.verdict == Verdict::kKept) safe.push_back(it.kind);
    }
    if (safe.empty()) safe.emplace_back("none");
    text += fmt::format("  safe for {}: {}\n", of_results ? "results" : "arguments",
                        fmt::join(safe, ", "));
  }
  for (const audit::KindVerdict& it : kinds) {
    if (it.verdict != Verdict::kKept)
      text += fmt::format("  {}: {}\n", it.verdict == Verdict::kBroken ? "breaks" : "unknown",
                          it.prototype);
  }
  return text;
}

}  // namespace

std::string_view VerdictName(Verdict verdict) {
  return verdict == Verdict::kKept ? "kept" : verdict == Verdict::kBroken ? "broken" : "unknown";
}

void AuditSummary::Add(const AuditedCode& code, audit::Audit audit) {
  ++counts_[static_cast<size_t>(audit.verdict())];
  only_id_ = code.id;
  specs_.insert(code.spec);
  waived_.merge(audit.waived);
  assumptions_.merge(audit.assumptions);
  kinds_ = std::move(audit.kinds);
  std::set<size_t> counted;
  for (audit::Finding& finding : audit.findings) {
    const std::string key = fmt::format("{} {} {}", code.spec, finding.is_certain, finding.cause);
    const auto [known, is_new] = by_cause_.try_emplace(key, groups_.size());
    if (is_new) groups_.emplace_back();
    if (!counted.insert(known->second).second) continue;
    Group& group = groups_[known->second];
    ++group.cases;
    if (!is_new && group.smallest.size <= code.size) continue;
    group.smallest = code;
    group.finding = std::move(finding);
  }
}

std::string AuditSummary::FormatTotals() const {
  const auto [kept, unknown, broken] = counts_;
  const size_t total = kept + unknown + broken;
  const std::string specs = fmt::format("{}", fmt::join(specs_, ", "));
  if (total == 1) {
    const Verdict verdict = kept != 0     ? Verdict::kKept
                            : broken != 0 ? Verdict::kBroken
                                          : Verdict::kUnknown;
    return fmt::format("{}: {} under {}\n", OneLine(only_id_), VerdictName(verdict), specs);
  }
  return fmt::format("{} cases under {}: {} kept, {} broken, {} unknown\n", total, specs, kept,
                     broken, unknown);
}

std::string AuditSummary::Format() const {
  const bool has_many = counts_[0] + counts_[1] + counts_[2] > 1;
  std::string text;
  for (const Group& group : groups_) {
    const audit::Finding& finding = group.finding;
    text += FormatHeading(group.smallest, finding);
    if (!finding.prototype.empty() && finding.check != audit::kUnwindCheck)
      text += fmt::format("  for {}\n", finding.prototype);
    if (has_many) {
      text += group.cases == 1 ? "  in 1 case: "
                               : fmt::format("  in {} cases; the smallest is ", group.cases);
      text += OneLine(group.smallest.id) + "\n";
    }
    text += FormatListing(finding) + FormatStack(finding) + FormatPath(finding) + "\n";
  }
  text += FormatTotals() + FormatKinds(kinds_);
  if (!waived_.empty())
    text += fmt::format("  waived: {} (--no-waivers shows them)\n", fmt::join(waived_, ", "));
  for (const std::string& assumption : assumptions_)
    text += fmt::format("  assumed: {}\n", OneLine(assumption));
  return text;
}

}  // namespace trampc

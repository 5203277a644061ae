#include <nlohmann/json.hpp>

#include "compiler/report/audit_report.h"
#include "compiler/report/json.h"

namespace trampc {
namespace {

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ListOf(const auto& items, const auto& to_json) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(to_json(item));
  return list;
}

Json InstructionJson(const audit::ListedInstruction& it) {
  return {{"offset", it.offset}, {"place", it.place}, {"bytes", it.bytes}, {"text", it.text}};
}

Json SpecLineJson(const Location& location) {
  if (location.line == 0) return {};
  return {{"file", location.file}, {"line", location.line}, {"column", location.column}};
}

Json FindingJson(const audit::Finding& finding) {
  const auto note_json = [](const Note& note) {
    return Json{{"message", note.message}, {"at", SpecLineJson(note.location)}};
  };
  const auto word_json = [](const audit::FrameWord& word) {
    return Json{{"offset", word.offset},
                {"registers", TextOrNull(word.registers)},
                {"slot", TextOrNull(word.slot)},
                {"holds", word.holds}};
  };
  const auto step_json = [](const audit::PathStep& step) {
    Json object = InstructionJson(step.instruction);
    object["outcome"] = TextOrNull(step.outcome);
    return object;
  };
  return {{"check", finding.check},
          {"message", finding.message},
          {"certain", finding.is_certain},
          {"waiver", TextOrNull(finding.waiver)},
          {"cause", finding.cause},
          {"prototype", TextOrNull(finding.prototype)},
          {"instruction", finding.instruction ? InstructionJson(*finding.instruction) : Json()},
          {"claim", finding.claim ? SpecLineJson(*finding.claim) : Json()},
          {"notes", ListOf(finding.notes, note_json)},
          {"disassembly", ListOf(finding.disassembly, InstructionJson)},
          {"frame", ListOf(finding.frame, word_json)},
          {"path", ListOf(finding.path, step_json)}};
}

Json KindJson(const audit::KindVerdict& it) {
  return {{"kind", it.kind},
          {"of", it.is_result ? "result" : "argument"},
          {"verdict", VerdictName(it.verdict)},
          {"prototype", it.prototype}};
}

}  // namespace

std::string FormatAuditJson(const AuditedCode& code, const audit::Audit& audit) {
  Json object = {{"id", code.id},
                 {"spec", code.spec},
                 {"verdict", VerdictName(audit.verdict())},
                 {"findings", ListOf(audit.findings, FindingJson)},
                 {"waived", audit.waived},
                 {"assumptions", audit.assumptions}};
  if (!audit.kinds.empty()) object["kinds"] = ListOf(audit.kinds, KindJson);
  return JsonLine(object);
}

}  // namespace trampc

// A review as one JSON object.
#include <nlohmann/json.hpp>

#include "compiler/report/diff_report.h"
#include "compiler/report/json.h"

namespace trampc {
namespace {

Json WithPlace(Json object, const Location& location) {
  object["file"] = location.file;
  object["line"] = location.line;
  object["column"] = location.column;
  return object;
}

Json OutcomeJson(const Outcome& outcome) {
  if (!outcome.refusal.empty()) return {{"refused", outcome.refusal}};
  return {{"frame_size", outcome.frame.size}, {"code_size", outcome.code_size}};
}

void AddChange(const Diff& diff, const Change& change, const Change* cause, DiffStyle style,
               Json& changes) {
  Json object = {{"subject", change.subject},
                 {"class", ImpactName(change.impact)},
                 {"witness", Json::parse(change.witness.json)},
                 {"spec", diff.after_name},
                 {"message", change.summary},
                 {"cause", cause != nullptr ? Json(cause->subject) : Json()},
                 {"condition", change.condition},
                 {"details", change.details},
                 {"old", OutcomeJson(change.witness.before)},
                 {"new", OutcomeJson(change.witness.after)},
                 {"accepted", change.accepted.empty() ? Json() : Json(change.accepted)}};
  if (style.instructions) object["instructions"] = change.witness.instructions;
  changes.push_back(WithPlace(std::move(object), change.location));
  for (const Change& effect : change.effects) AddChange(diff, effect, &change, style, changes);
}

}  // namespace

std::string FormatDiffJson(const Review& review, DiffStyle style) {
  constexpr std::array kStatuses = {"compared", "added", "deleted", "renamed"};
  Json changes = Json::array();
  Json findings = Json::array();
  Json specs = Json::array();
  Json stale = Json::array();
  for (const Diff& diff : review.diffs) {
    for (const Change& change : diff.changes) AddChange(diff, change, nullptr, style, changes);
    for (const FindingChange& finding : diff.findings) {
      findings.push_back(WithPlace({{"spec", diff.after_name},
                                    {"status", finding.appears ? "new" : "gone"},
                                    {"check", finding.check},
                                    {"message", finding.message},
                                    {"waived", finding.waived}},
                                   finding.location));
    }
    specs.push_back({{"old", diff.before_name},
                     {"new", diff.after_name},
                     {"status", kStatuses[static_cast<size_t>(diff.status)]},
                     {"verdict", ImpactName(diff.verdict)},
                     {"configurations", diff.configurations},
                     {"method", MethodName(diff.method)},
                     {"bounds", diff.bounds},
                     {"notes", diff.notes}});
  }
  for (const AcceptedBreak& line : review.stale) {
    stale.push_back(WithPlace(
        {{"spec", line.spec}, {"subject", line.subject}, {"reason", line.reason}}, line.location));
  }
  return JsonLine({{"verdict", ImpactName(review.Verdict())},
                   {"exhaustive", review.IsExhaustive()},
                   {"changes", std::move(changes)},
                   {"findings", std::move(findings)},
                   {"stale", std::move(stale)},
                   {"specs", std::move(specs)}});
}

}  // namespace trampc

#include "compiler/report/diff_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace trampc {
namespace {

std::string Count(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Qualified(Impact verdict, bool accepted, bool exhaustive) {
  return fmt::format("{}{}{}", ImpactName(verdict),
                     verdict == Impact::kBreaking && accepted ? " (accepted)" : "",
                     exhaustive ? "" : " (not exhaustive)");
}

std::string Names(const Diff& diff) {
  if (diff.status == Diff::Status::kAdded) return diff.after_name + " (added)";
  if (diff.status == Diff::Status::kDeleted) return diff.before_name + " (deleted)";
  if (diff.before_name == diff.after_name) return diff.after_name;
  return diff.before_name + " -> " + diff.after_name +
         (diff.status == Diff::Status::kRenamed ? " (renamed)" : "");
}

std::string Place(const Location& location) {
  return location.line == 0 ? location.file : fmt::format("{}:{}", location.file, location.line);
}

std::string Sizes(const Example& example) {
  const auto side = [](const Outcome& outcome, int64_t size) {
    return outcome.refusal.empty() ? std::to_string(size) : "refused";
  };
  const auto& [before, after] = std::tie(example.before, example.after);
  if (before.code_size + after.code_size == 0 && before.frame.size + after.frame.size == 0)
    return "";
  return fmt::format("frame {} -> {}, code {} -> {}", side(before, before.frame.size),
                     side(after, after.frame.size), side(before, before.code_size),
                     side(after, after.code_size));
}

}  // namespace

std::string VerdictLine(const Review& review) {
  return Qualified(review.Verdict(), !review.HasUnacceptedBreak(), review.IsExhaustive()) + ": " +
         (review.revision.empty()
              ? Names(review.diffs[0])
              : fmt::format("{} against {}", Count(review.diffs.size(), "spec"), review.revision));
}

std::string DiffTitle(const Diff& diff) {
  return Qualified(diff.verdict, false, diff.bounds.empty()) + ": " + Names(diff);
}

std::string Tally(const Diff& diff) {
  std::vector<std::string> parts;
  for (const Impact impact : {Impact::kBreaking, Impact::kCompatible, Impact::kBytesOnly}) {
    if (const size_t count = std::ranges::count(diff.changes, impact, &Change::impact))
      parts.push_back(Count(count, fmt::format("{} change", ImpactName(impact))));
  }
  if (parts.empty()) parts.emplace_back("No change to a frame, a promise or the code");
  if (const size_t count = std::ranges::count(diff.findings, true, &FindingChange::appears))
    parts.push_back(Count(count, "new finding"));
  std::string tally = fmt::format("{}.", fmt::join(parts, ", "));
  if (diff.is_of_given_cases) {
    tally += fmt::format(" Compared only the {} given.", Count(diff.configurations, "case"));
  } else if (diff.bounds.empty() && diff.configurations > 1) {
    tally += diff.method != Method::kProof
                 ? fmt::format(" Compared all {} configurations.", diff.configurations)
             : diff.has_cases_set_aside ? " Proved, but for the cases that break there."
                                        : " Proved for every configuration.";
  } else if (diff.method != Method::kSearch && diff.configurations > 1) {
    tally += fmt::format(" Compared {} configurations.", diff.configurations);
  }
  if (diff.bounds.empty() && !diff.is_of_given_cases && diff.configurations > 0) {
    for (const Requirement& assumption : diff.before->assumptions)
      tally += fmt::format(" Assumed: `{}`.", assumption.name);
  }
  if (!diff.bounds.empty())
    tally += fmt::format(" Not exhaustive: {}.", fmt::join(diff.bounds, "; "));
  return tally;
}

bool IsWorthShowing(const Review& review, const Diff& diff) {
  return review.revision.empty() || diff.verdict != Impact::kIdentical ||
         diff.status != Diff::Status::kCompared || !diff.findings.empty() || !diff.notes.empty() ||
         !diff.bounds.empty();
}

std::string ClassOf(const Change& change) {
  return Qualified(change.impact, !change.accepted.empty(), true);
}

std::vector<std::string> Consequences(const Change& change) {
  std::vector<std::string> lines;
  lines.reserve(change.effects.size() + change.details.size());
  for (const Change& effect : change.effects) {
    lines.push_back(effect.impact == Impact::kBreaking ? ClassOf(effect) + ": " + effect.summary
                                                       : effect.summary);
    if (!effect.condition.empty() && effect.condition != change.condition)
      lines.back() += "; when: " + effect.condition;
  }
  lines.insert(lines.end(), change.details.begin(), change.details.end());
  return lines;
}

std::vector<std::pair<std::string, std::string>> Facts(const Change& change) {
  std::vector<std::pair<std::string, std::string>> facts = {
      {"when", change.condition},
      {"bytes", Sizes(change.witness)},
      {change.in_old_spec ? "was at" : "at", Place(change.location)},
      {"accepted", change.accepted}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string Describe(const FindingChange& finding) {
  return fmt::format("{}{}: {} [{}] ({})", finding.appears ? "new" : "gone",
                     finding.waived ? ", waived" : "", finding.message, finding.check,
                     Place(finding.location));
}

std::string Describe(const AcceptedBreak& stale) {
  return fmt::format("`{}` of {} is accepted, but is not a break ({}). Its reason: {}",
                     stale.subject, stale.spec, Place(stale.location), stale.reason);
}

}  // namespace trampc

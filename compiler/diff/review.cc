#include "compiler/diff/review.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

bool IsOpenBreak(const Change& change) {
  return change.impact == Impact::kBreaking && change.accepted.empty();
}

// A cause takes its effects with it, and is accepted once all that makes it a break is.
bool AcceptIn(Change& change, const AcceptedBreak& line, bool by_cause) {
  if (change.impact != Impact::kBreaking) return false;
  const bool is_named = by_cause || change.subject == line.subject;
  bool used = is_named;
  for (Change& effect : change.effects) used |= AcceptIn(effect, line, is_named);
  if (is_named ||
      (used && !change.breaks_by_itself && std::ranges::none_of(change.effects, IsOpenBreak))) {
    change.accepted = line.reason;
  }
  return used;
}

}  // namespace

std::vector<AcceptedBreak> ReadAcceptedBreaks(const std::string& path) {
  const std::string file = ReadListFile(path, limits::kSpecBytes);
  std::vector<AcceptedBreak> accepted;
  uint32_t number = 0;
  for (const std::string_view raw : SplitLines(file)) {
    const std::string_view line = Trim(raw);
    const Location location{path, ++number, 1, 1, std::string(line)};
    if (line.empty() || line.starts_with('#')) continue;
    const size_t colon = std::min(line.find(':'), line.size());
    const std::string_view names = Trim(line.substr(0, colon));
    const std::string_view reason = Trim(line.substr(std::min(colon + 1, line.size())));
    const size_t blank = names.find_last_of(" \t");
    if (blank == std::string_view::npos || reason.empty())
      throw InputError({"accepted", location, "expected `SPEC SUBJECT: REASON`"});
    accepted.push_back({std::string(Trim(names.substr(0, blank))),
                        std::string(names.substr(blank + 1)), std::string(reason), location});
  }
  return accepted;
}

void Review::Accept(const std::vector<AcceptedBreak>& accepted, bool saw_every_spec) {
  for (const AcceptedBreak& line : accepted) {
    bool compared = saw_every_spec;
    bool used = false;
    for (Diff& diff : diffs) {
      if (line.spec != diff.after->name && line.spec != diff.after_name) continue;
      compared = true;
      for (Change& change : diff.changes) used |= AcceptIn(change, line, false);
    }
    if (compared && !used) stale.push_back(line);
  }
  // One break settles a verdict, but once it is accepted, any other would matter.
  for (Diff& diff : diffs) {
    if (diff.has_cases_set_aside && std::ranges::none_of(diff.changes, IsOpenBreak))
      diff.bounds.emplace_back(
          "cases that fail where an accepted break does were only searched for other breaks");
  }
}

Impact Review::Verdict() const {
  Impact worst = Impact::kIdentical;
  for (const Diff& diff : diffs) worst = std::max(worst, diff.verdict);
  return worst;
}

bool Review::IsExhaustive() const {
  return left_out.empty() && std::ranges::all_of(diffs, [](const Diff& diff) {
           return diff.bounds.empty() && !diff.is_of_given_cases;
         });
}

bool Review::HasUnacceptedBreak() const {
  return std::ranges::any_of(
      diffs, [](const Diff& diff) { return std::ranges::any_of(diff.changes, IsOpenBreak); });
}

}  // namespace trampc

// A review as the workflow commands that GitHub Actions turns into annotations.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "compiler/report/diff_places.h"
#include "compiler/report/diff_report.h"
#include "compiler/report/diff_words.h"
#include "compiler/report/markup.h"

namespace trampc {
namespace {

// GitHub drops, without a word, what goes past these.
constexpr size_t kAnnotationsOfLevel = 10;
constexpr size_t kMessageBytes = 4096;
constexpr size_t kTitleBytes = 255;

struct Annotation {
  std::string level;
  Location location;
  std::string title;
  std::vector<std::string> lines;
};

std::string Escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    escaped +=
        special.find(c) != std::string_view::npos ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  return escaped;
}

// Escapes as much of `text` as fits in `limit` bytes, with `ending` in place of the rest.
std::string Fit(std::string text, std::string_view special, size_t limit, const char* ending) {
  if (Escape(text, special).size() <= limit) return Escape(text, special);
  size_t end = 0;
  for (size_t size = Escape(ending, special).size();
       (size += Escape(text.substr(end, 1), special).size()) <= limit;)
    ++end;
  while ((text[end] & 0xc0) == 0x80) --end;
  return Escape(text.substr(0, end) + ending, special);
}

std::string Message(const Annotation& annotation) {
  std::vector<std::string> lines = annotation.lines;
  for (std::string& line : lines) line = PlainText(line);
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string Command(const Annotation& annotation) {
  const Location& location = annotation.location;
  std::string place = location.file.empty() ? "" : "file=" + Escape(location.file, "%:,\r\n") + ",";
  if (location.line != 0) place += fmt::format("line={},col={},", location.line, location.column);
  return fmt::format("::{} {}title={}::{}\n", annotation.level, place,
                     Fit(PlainText(annotation.title), "%:,", kTitleBytes, "..."),
                     Fit(Message(annotation), "%\n", kMessageBytes, "...\nThe log has the rest."));
}

// The runner takes "::" at the start of a line, and "##[" anywhere, for a command.
std::string LogEntry(const Annotation& annotation) {
  std::string entry = fmt::format("{}: {}\n", annotation.level, PlainText(annotation.title));
  for (const std::string& line : annotation.lines) entry += "  | " + PlainText(line) + "\n";
  for (size_t at = 0; (at = entry.find("##[", at)) != std::string::npos;) entry.insert(at + 2, " ");
  return entry;
}

void Annotate(const Diff& diff, std::vector<Annotation>& all) {
  const Location whole = PlaceInRepository(diff, {});
  for (const Change& change : diff.changes) {
    std::vector<std::string> lines = Consequences(change);
    lines.insert(lines.begin(), change.summary);
    for (const auto& [name, value] : Facts(change))
      lines.push_back(std::string(name).append(": ").append(value));
    if (!change.witness.options.empty()) lines.push_back("witness: " + change.witness.options);
    // A line of the old spec means nothing in the new tree.
    Location location = change.location;
    if (change.in_old_spec) location.file.clear();
    const bool fails = change.impact == Impact::kBreaking && change.accepted.empty();
    all.push_back({fails ? "error" : "notice", PlaceInRepository(diff, location),
                   fmt::format("{} in {}: {}", ClassOf(change), diff.after->name, change.subject),
                   lines});
  }
  for (const std::string& note : diff.notes) all.push_back({"notice", whole, "note", {note}});
  if (!diff.bounds.empty()) all.push_back({"warning", whole, "not exhaustive", diff.bounds});
  for (const FindingChange& finding : diff.findings) {
    all.push_back({finding.appears && !finding.waived ? "warning" : "notice",
                   finding.appears ? PlaceInRepository(diff, finding.location) : whole,
                   "finding of the checker",
                   {Describe(finding)}});
  }
}

}  // namespace

std::string FormatDiffGithub(const Review& review) {
  std::vector<Annotation> all = {
      {review.HasUnacceptedBreak() ? "error" : "notice", {}, "trampc diff", {VerdictLine(review)}}};
  for (const Diff& diff : review.diffs) Annotate(diff, all);
  for (const std::string& reason : review.left_out)
    all.push_back({"warning", {}, "not exhaustive", {reason}});
  for (const AcceptedBreak& stale : review.stale) {
    all.push_back(
        {"warning", FromRepositoryRoot(stale.location), "stale accepted break", {Describe(stale)}});
  }

  std::string commands;
  std::string log;
  std::map<std::string, size_t> shown;
  std::map<std::string, std::vector<std::string>> left_over;
  for (const Annotation& annotation : all) {
    // The last one of a level sums up those that have no room.
    const size_t count = std::ranges::count(all, annotation.level, &Annotation::level);
    const bool has_room =
        count <= kAnnotationsOfLevel || ++shown[annotation.level] < kAnnotationsOfLevel;
    if (has_room) {
      commands += Command(annotation);
    } else {
      left_over[annotation.level].push_back(annotation.title + ": " + annotation.lines[0]);
    }
    if (!has_room || Escape(Message(annotation), "%\n").size() > kMessageBytes)
      log += LogEntry(annotation);
  }
  for (const auto& [level, lines] : left_over)
    commands +=
        Command({level, {}, fmt::format("{} more, given in full in the log", lines.size()), lines});
  return commands + log;
}

}  // namespace trampc

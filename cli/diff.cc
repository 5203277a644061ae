#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "compiler/diff/repository.h"
#include "compiler/report/diff_report.h"
#include "specs/bundled.h"

namespace trampc::cli {
namespace {

Review ReviewPair(const Arguments& arguments) {
  const std::vector<std::string>& names = arguments.All("SPEC");
  if (names.size() != 2) throw UsageError("give two specs, OLD and NEW, or --against GITREV");
  Spec before = LoadSpec(names[0]);
  Spec after = LoadSpec(names[1]);
  Review review;
  if (GivesCase(arguments)) {
    std::vector<Case> cases;
    ForEachCase(SharedInputs(before, after), arguments,
                [&](const GivenCase& given) { cases.push_back(given.input); });
    RequireSomeCase(arguments, cases.size());
    review.diffs.push_back(DiffCases(std::move(before), std::move(after), cases));
  } else {
    ProgressLine line(names[1]);
    review.diffs.push_back(
        DiffSpecs(std::move(before), std::move(after),
                  {.is_quick = arguments.Has("--quick"), .progress = line.Reporter()}));
  }
  review.diffs[0].before_name = names[0];
  review.diffs[0].after_name = names[1];
  if (arguments.Has("--accepted")) {
    review.Accept(ReadAcceptedBreaks(arguments.One("--accepted")), false);
    // A break that these cases do not show may be there all the same.
    if (GivesCase(arguments)) review.stale.clear();
  }
  return review;
}

Review ReviewRepository(const Arguments& arguments) {
  if (GivesCase(arguments)) throw UsageError("a case needs OLD and NEW, not --against");
  GitRevision revision(arguments.One("--against"));
  Review review = [&] {
    ProgressLine line("diff");
    return ReviewRevision(revision, arguments.All("SPEC"), BundledSources(),
                          {.is_quick = arguments.Has("--quick"), .progress = line.Reporter()});
  }();
  for (const std::string& reason : review.left_out)
    fmt::print(stderr, "trampc: note: {}\n", reason);
  const std::string usual = std::filesystem::proximate(revision.root() + "/.trampc-accepted");
  if (arguments.Has("--accepted") || std::filesystem::exists(usual)) {
    review.Accept(
        ReadAcceptedBreaks(arguments.Has("--accepted") ? arguments.One("--accepted") : usual),
        !arguments.Has("SPEC"));
  }
  return review;
}

int RunDiff(const Arguments& arguments) {
  if (arguments.Has("--types") && !GivesCase(arguments))
    throw UsageError("--types needs --function");
  const Review review =
      arguments.Has("--against") ? ReviewRepository(arguments) : ReviewPair(arguments);
  const char* no_colour = std::getenv("NO_COLOR");
  const DiffStyle style{.instructions = arguments.Has("--instructions"),
                        .colour = !arguments.Has("--output") && isatty(STDOUT_FILENO) != 0 &&
                                  (no_colour == nullptr || *no_colour == '\0')};
  const std::string format = arguments.One("--format");
  Output output(arguments.One("--output"));
  output.Write(format == "text"       ? FormatDiffText(review, style)
               : format == "markdown" ? FormatDiffMarkdown(review, style)
               : format == "json"     ? FormatDiffJson(review, style)
               : format == "html"     ? FormatDiffHtml(review)
                                      : FormatDiffGithub(review));
  output.Commit();
  const bool falls_short =
      arguments.Has("--strict") && (GivesCase(arguments) || !review.IsExhaustive());
  return review.HasUnacceptedBreak() || falls_short ? kFinding : kSuccess;
}

}  // namespace

Command DiffCommand() {
  return {
      "diff", "Say whether a change to a spec can break a hook", "trampc diff linux-6.19 linux-7.0",
      WithCaseOptions({
          {"SPEC", "OLD and NEW; with --against, the files or directories to look at", "",
           Option::Arity::kMany},
          {"--against", "Compare the repository's specs with this revision", "GITREV"},
          {"--accepted", "Breaks that do not fail, as lines `SPEC SUBJECT: REASON`", "FILE"},
          {"--instructions", "Show how the code of each witness changes", "", Option::Arity::kFlag},
          {"--quick", "Only search, and prove nothing", "", Option::Arity::kFlag},
          {"--strict", "Fail unless the result is exhaustive", "", Option::Arity::kFlag},
          FormatOption({"text", "markdown", "json", "html", "github"}),
          OutputOption(),
      }),
      RunDiff};
}

}  // namespace trampc::cli

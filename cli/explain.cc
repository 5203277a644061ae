#include <fmt/format.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/explanations.h"
#include "cli/output.h"
#include "compiler/machine/checks.h"
#include "compiler/report/table.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

std::string ListChecks() {
  std::vector<TableRow> rows;
  for (const std::string_view name : kCheckNames) {
    if (const Explanation* explanation = FindExplanation(name))
      rows.push_back({std::string(name), std::string(explanation->summary)});
  }
  return FormatTable(rows, "ll");
}

// Indented, without the lines that begin with `dropped`, and with a mark on those of this side.
std::string Contrast(std::string_view examples, char dropped) {
  std::string text;
  for (const std::string_view line : Split(Trim(examples), '\n')) {
    if (line.starts_with(dropped)) continue;
    const bool differs = line.starts_with('-') || line.starts_with('+');
    text += line.empty()
                ? "\n"
                : fmt::format("  {} {}\n", differs ? '>' : ' ', line.substr(differs ? 1 : 0));
  }
  return text;
}

std::string Describe(const std::string& given, const std::string& part) {
  std::string name = given;
  std::ranges::replace(name, '-', '_');
  const Explanation* explanation = FindExplanation(name);
  if (explanation == nullptr) {
    throw UsageError(fmt::format("`{}` is not a check that `trampc explain` lists{}", Clip(given),
                                 Suggest(name, {kCheckNames.begin(), kCheckNames.end()})));
  }
  if (part == "failing") return explanation->Failing();
  if (part == "corrected") return explanation->Corrected();
  std::string types(explanation->types);
  if (part == "types") return types;
  if (!types.empty())
    types = "\nThe types, to be compiled with `cc -g -c`:\n\n" + Contrast(types, '-');
  return fmt::format("{}: {}\n\n{}\n{}\nFailing example:\n\n{}\nCorrected example:\n\n{}", name,
                     explanation->summary, explanation->description, types,
                     Contrast(explanation->examples, '+'), Contrast(explanation->examples, '-'));
}

int Explain(const Arguments& arguments) {
  if (!arguments.Has("CHECK") && arguments.One("--show") != "all")
    throw UsageError("--show needs a CHECK");
  Output output(arguments.One("--output"));
  output.Write(arguments.Has("CHECK") ? Describe(arguments.One("CHECK"), arguments.One("--show"))
                                      : ListChecks());
  output.Commit();
  return kSuccess;
}

}  // namespace

Command ExplainCommand() {
  return {"explain",
          "Describe a check, with a failing and a corrected spec",
          "trampc explain unwritten",
          {{"CHECK", "The name in a finding's brackets; without it, all are listed"},
           {.name = "--show",
            .help = "Print only one example, or the C types that it needs",
            .choices = {"all", "failing", "corrected", "types"}},
           OutputOption()},
          Explain};
}

}  // namespace trampc::cli

#include "cli/lsp/analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/lsp/outline.h"
#include "cli/lsp/salvage.h"
#include "compiler/check/check.h"
#include "compiler/check/warnings.h"
#include "compiler/check/witness_command.h"
#include "compiler/report/findings.h"
#include "compiler/resolve/resolve.h"
#include "specs/bundled.h"

namespace trampc::lsp {
namespace {

Location FindWayOut(const SourceFile& document) {
  Span span{.line = 1, .column = 1, .length = 1};
  bool is_found = false;
  for (const syntax::Declaration& declaration : Salvage(document, 0).declarations) {
    if (!NamesFile(declaration) || (is_found && declaration.keyword.text != "extends")) continue;
    span = declaration.message[0].span;
    is_found = true;
  }
  return Locate({document}, span);
}

}  // namespace

Analysis Analyze(const Workspace& workspace, const std::string& path) {
  Analysis analysis;
  const auto read = [&](const std::string& wanted) {
    analysis.paths.insert(wanted);
    return workspace.Read(wanted);
  };
  try {
    analysis.spec = ResolveSpec(workspace.FindRoot(path), {read, BundledSources()});
  } catch (const InputError& error) {
    analysis.error = error.diagnostic();
  } catch (const UsageError& error) {
    analysis.error = {"import", {}, error.what()};
  }
  return analysis;
}

std::vector<Diagnostic> FindFaults(const Spec& spec, const std::string& path) {
  CheckReport report;
  try {
    report = CheckSpec(spec, {.is_quick = true});
  } catch (const InputError& limit) {
    return {limit.diagnostic()};
  }
  std::erase_if(report.findings, [](const Finding& finding) { return finding.is_waived; });
  AddWitnessCommands(spec, {spec.files[0].path}, report);
  std::vector<Diagnostic> faults = FindWarnings(spec);
  for (const Finding& finding : report.findings) {
    faults.push_back(AsDiagnostic(spec, finding));
    if (finding.witness && finding.check != Check::kUnusedWaiver)
      faults.back().message += "\nwitness: " + finding.command;
  }
  // That the editor only searches is no news.
  std::erase(report.bounds, SearchBound(report.configurations));
  for (const std::string& bound : report.bounds)
    faults.push_back({kBoundedCode, {path}, "not every configuration was checked: " + bound});
  return faults;
}

Diagnostic MoveInto(const SourceFile& document, Diagnostic diagnostic) {
  const Location origin = diagnostic.location;
  if (origin.file == document.path) return diagnostic;
  const auto note = std::ranges::find_if(
      diagnostic.notes, [&](const Note& other) { return other.location.file == document.path; });
  diagnostic.location = note != diagnostic.notes.end() ? note->location : FindWayOut(document);
  if (origin.line == 0) return diagnostic;
  diagnostic.notes.insert(diagnostic.notes.begin(), {origin, "found here"});
  diagnostic.message =
      fmt::format("{}:{}: {}", std::filesystem::path(origin.file).filename().string(), origin.line,
                  diagnostic.message);
  return diagnostic;
}

}  // namespace trampc::lsp

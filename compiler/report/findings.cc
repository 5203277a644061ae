#include "compiler/report/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "compiler/check/witness.h"
#include "compiler/instantiate/instantiate.h"
#include "compiler/report/diagnostic_text.h"
#include "compiler/report/json.h"
#include "compiler/report/layout.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

Json WitnessJson(const Spec& spec, const Finding& finding) {
  Json witness = CaseToJson(spec, Complete(spec, *finding.witness));
  if (const std::optional<Access>& access = finding.access) {
    witness["offset"] = access->offset;
    witness["size"] = access->size;
    witness["access"] = access->is_write ? "write" : "read";
  }
  return witness;
}

std::string DrawFrame(const Spec& spec, const Finding& finding) {
  Instantiator instantiator(spec);
  try {
    instantiator.Start(*finding.witness);
    instantiator.LayOut();
  } catch (const SpecFault&) {
    return "";  // The finding is that there is no frame.
  }
  return spec.slots.empty() ? ""
                            : "\n" + FormatLayout(spec, instantiator.instance().frame,
                                                  finding.explanation.remarks, "    ");
}

std::string AccessCommand(const Spec& spec, const std::string& argument, const Case& input,
                          const Access& access) {
  return fmt::format(
      "trampc access {} --offset {} --size {}{} --format text{}", ShellQuote(argument),
      access.offset, access.size, access.is_write ? " --write" : "",
      std::ranges::all_of(spec.inputs, &Field::is_offset) ? "" : AsOptions(spec, input));
}

std::string FormatFinding(const Spec& spec, const std::string& argument, const Finding& finding) {
  std::string text = FormatDiagnostic(AsDiagnostic(spec, finding));
  if (finding.witness && finding.check != Check::kUnusedWaiver) {
    text += fmt::format("{}\n  witness: {}\n", DrawFrame(spec, finding), finding.command);
    if (finding.access) {
      text += fmt::format("  access:  {}\n",
                          AccessCommand(spec, argument, *finding.witness, *finding.access));
    }
    text += "  case:    " + JsonLine(WitnessJson(spec, finding));
  }
  return text + "\n";
}

Json Place(const Location& location, const std::string& message) {
  return {{"message", message},
          {"file", location.file},
          {"line", location.line},
          {"column", location.column}};
}

Json NotesJson(const Diagnostic& diagnostic) {
  Json notes = Json::array();
  for (const Note& note : diagnostic.notes) notes.push_back(Place(note.location, note.message));
  return notes;
}

Json DiagnosticJson(const Diagnostic& diagnostic, bool is_waived) {
  Json finding = {{"check", diagnostic.code}};
  finding.update(Place(diagnostic.location, diagnostic.message));
  finding.update({{"waived", is_waived}, {"witness", nullptr}, {"notes", NotesJson(diagnostic)}});
  return finding;
}

Json WarningsJson(const std::vector<Diagnostic>& warnings) {
  Json list = Json::array();
  for (const Diagnostic& warning : warnings) {
    Json entry = {{"code", warning.code}};
    entry.update(Place(warning.location, warning.message));
    entry["notes"] = NotesJson(warning);
    list.push_back(std::move(entry));
  }
  return list;
}

Json ReportJson(const std::string& argument, const CheckReport& report) {
  return {{"spec", argument},
          {"exhaustive", report.is_exhaustive()},
          {"method", MethodName(report.method)},
          {"configurations", report.configurations},
          {"findings", Json::array()},
          {"bounds", report.bounds},
          {"assumptions", Json::array()},
          {"warnings", WarningsJson(report.warnings)}};
}

// What follows the count of findings.
std::string DescribeCoverage(const CheckReport& report) {
  const uint64_t count = report.configurations;
  const char* const plural = count == 1 ? "" : "s";
  const char* const doubt = report.is_exhaustive() ? "" : "; not exhaustive";
  const auto sets_cases_aside = [](const Finding& it) {
    return it.waiver == kNoIndex && it.check != Check::kUnusedWaiver;
  };
  switch (report.method) {
    case Method::kEnumeration:
      return count == 1 ? fmt::format("; the only case was run{}", doubt)
                        : fmt::format("; all {} cases were run{}", count, doubt);
    case Method::kProof:
      if (!report.is_exhaustive()) return "; proved in part; not exhaustive";
      return std::ranges::any_of(report.findings, sets_cases_aside)
                 ? "; proved, but for the cases that fail there"
                 : "; proved for every configuration";
    case Method::kSearch: return fmt::format(" in {} searched case{}{}", count, plural, doubt);
    case Method::kGiven: return fmt::format(" in {} given case{}{}", count, plural, doubt);
  }
  return "";
}

}  // namespace

Diagnostic AsDiagnostic(const Spec& spec, const Finding& finding) {
  Diagnostic diagnostic{std::string(CheckName(finding.check)), spec.Locate(finding.span),
                        finding.explanation.message};
  for (const auto& [span, message] : finding.explanation.notes)
    diagnostic.notes.push_back({spec.Locate(span), message});
  if (finding.waiver != kNoIndex) {
    const Waiver& waiver = spec.waivers[finding.waiver];
    diagnostic.notes.push_back(
        {spec.Locate(waiver.span), fmt::format("known as {}: {}", waiver.name, waiver.reason)});
  }
  return diagnostic;
}

std::string FormatCheckText(const Spec& spec, const std::string& argument,
                            const CheckReport& report) {
  std::string text;
  for (const Diagnostic& warning : report.warnings)
    text += FormatDiagnostic(warning, "warning") + "\n";
  size_t errors = 0;
  std::set<std::string> waivers;
  for (const Finding& finding : report.findings) {
    if (finding.is_waived) {
      waivers.insert(spec.waivers[finding.waiver].name);
    } else {
      text += FormatFinding(spec, argument, finding);
      ++errors;
    }
  }
  text += fmt::format(
      "{}: {}{}\n", argument,
      errors == 0 ? "no findings" : fmt::format("{} finding{}", errors, errors == 1 ? "" : "s"),
      DescribeCoverage(report));
  if (!waivers.empty())
    text += fmt::format("  waived: {} (--no-waivers shows them)\n", fmt::join(waivers, ", "));
  for (const Requirement& assumption : spec.assumptions)
    text += fmt::format("  assumed: {}: {}\n", assumption.name, assumption.message);
  for (const std::string& bound : report.bounds) text += fmt::format("  bound: {}\n", bound);
  return text;
}

std::string FormatCheckJson(const Spec& spec, const std::string& argument,
                            const CheckReport& report) {
  Json object = ReportJson(argument, report);
  for (const Finding& finding : report.findings) {
    Json entry = DiagnosticJson(AsDiagnostic(spec, finding), finding.is_waived);
    entry["waiver"] = finding.waiver != kNoIndex ? Json(spec.waivers[finding.waiver].name) : Json();
    if (finding.witness) entry["witness"] = WitnessJson(spec, finding);
    entry["command"] = finding.command;
    object["findings"].push_back(std::move(entry));
  }
  for (const Requirement& assumption : spec.assumptions)
    object["assumptions"].push_back({{"name", assumption.name}, {"reason", assumption.message}});
  return JsonLine(object);
}

std::string FormatCheckJson(const std::string& argument, const Diagnostic& error) {
  Json object =
      ReportJson(argument, {.bounds = {"nothing was checked: the spec or a case is at fault"}});
  object["findings"].push_back(DiagnosticJson(error, false));
  return JsonLine(object);
}

}  // namespace trampc

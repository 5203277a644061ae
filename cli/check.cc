#include "compiler/check/check.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "compiler/abi/type_file.h"
#include "compiler/check/given_case.h"
#include "compiler/check/warnings.h"
#include "compiler/check/witness_command.h"
#include "compiler/report/diagnostic_text.h"
#include "compiler/report/findings.h"

namespace trampc::cli {
namespace {

CheckReport CheckGivenCases(const Spec& spec, const Arguments& arguments,
                            const CheckOptions& options) {
  CheckReport report{.bounds = {"only the given cases were checked"}, .method = Method::kGiven};
  Examiner examiner(spec);
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    examiner.instantiator().Start(given.input);
    if (const auto refusal = examiner.instantiator().FindRefusal()) ThrowRefusal(spec, *refusal);
    CheckGivenCase(spec, examiner, given.input, options, report);
    if (given.bytes != nullptr && !given.bytes->is_null() && report.warnings.empty())
      report.warnings.push_back(IgnoredBytesWarning(given.origin.Locate("bytes")));
  });
  RequireSomeCase(arguments, report.configurations);
  return report;
}

CheckReport CheckWithProgress(const Spec& spec, const std::string& name, CheckOptions options) {
  ProgressLine line(name);
  options.progress = line.Reporter();
  return CheckSpec(spec, options);
}

int CheckSpecs(const Arguments& arguments) {
  const bool has_case = GivesCase(arguments);
  const bool is_json = arguments.One("--format") == "json";
  std::optional<TypeFile> types;
  if (arguments.Has("--types") && !has_case) types.emplace(arguments.All("--types"));
  Output output(arguments.One("--output"));
  int status = kSuccess;
  for (const std::string& name : arguments.All("SPEC")) {
    try {
      const Spec spec = LoadSpec(name);
      if (types && FindViewAtStruct(spec) == nullptr)
        throw UsageError(name + " has no view at a struct to compare with --types");
      const CheckOptions options{.honours_waivers = !arguments.Has("--no-waivers"),
                                 .types = types ? &*types : nullptr,
                                 .is_quick = arguments.Has("--quick")};
      CheckReport report = has_case ? CheckGivenCases(spec, arguments, options)
                                    : CheckWithProgress(spec, name, options);
      std::ranges::move(FindWarnings(spec), std::back_inserter(report.warnings));
      AddWitnessCommands(spec, {name, types ? arguments.One("--types") : "", has_case, is_json},
                         report);
      output.Write(is_json ? FormatCheckJson(spec, name, report)
                           : FormatCheckText(spec, name, report));
      if (!report.passes() || (arguments.Has("--strict") && !report.is_exhaustive()))
        status = kFinding;
    } catch (const InputError& error) {
      std::cerr << FormatDiagnostic(error.diagnostic());
      if (is_json) output.Write(FormatCheckJson(name, error.diagnostic()));
      status = kFinding;
    }
  }
  output.Commit();
  return status;
}

}  // namespace

Command CheckCommand() {
  Option specs = SpecOption();
  specs.arity = Option::Arity::kMany;
  return {"check", "Check every configuration of specs, or the cases given",
          "trampc check linux-7.0 --no-waivers",
          WithCaseOptions(
              {specs,
               {.name = "--no-waivers",
                .help = "Report what the specs waive too",
                .arity = Option::Arity::kFlag},
               {"--quick", "Only search, and prove nothing", "", Option::Arity::kFlag},
               {"--strict", "Fail unless the result is exhaustive", "", Option::Arity::kFlag},
               FormatOption({"text", "json"}),
               OutputOption()}),
          CheckSpecs};
}

}  // namespace trampc::cli

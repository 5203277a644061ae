#include "compiler/check/check.h"

#include <iostream>

#include "cli/command.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "compiler/abi/type_file.h"
#include "compiler/report/diagnostic_text.h"
#include "compiler/report/findings.h"

namespace trampc::cli {
namespace {

int CheckSpecs(const Arguments& arguments) {
  const bool is_json = arguments.One("--format") == "json";
  std::optional<TypeFile> types;
  if (arguments.Has("--types")) types.emplace(arguments.One("--types"));
  Output output(arguments.One("--output"));
  int status = kSuccess;
  for (const std::string& name : arguments.All("SPEC")) {
    try {
      const Spec spec = LoadSpec(name);
      if (types && FindViewAtStruct(spec) == nullptr)
        throw UsageError(name + " has no view at a struct to compare with --types");
      const CheckReport report = CheckSpec(spec, {.honours_waivers = !arguments.Has("--no-waivers"),
                                                  .types = types ? &*types : nullptr});
      output.Write(is_json ? FormatCheckJson(spec, name, report)
                           : FormatCheckText(spec, name, report));
      if (!report.passes()) status = kFinding;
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
  return {"check",
          "Check every configuration of specs",
          "trampc check linux-7.0 --no-waivers",
          {specs,
           {.name = "--no-waivers",
            .help = "Report what the specs waive too",
            .arity = Option::Arity::kFlag},
           {"--types", "BTF or DWARF to compare a context view with", "FILE"},
           FormatOption({"text", "json"}),
           OutputOption()},
          CheckSpecs};
}

}  // namespace trampc::cli

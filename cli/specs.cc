#include <fmt/format.h>

#include "cli/command.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "compiler/report/json.h"
#include "compiler/report/table.h"
#include "specs/bundled.h"

namespace trampc::cli {
namespace {

int Specs(const Arguments& arguments) {
  std::string json;
  std::vector<TableRow> rows = {{"name", "file", "confirmed on"}};
  for (const std::string& name : BundledSpecNames()) {
    const Spec spec = LoadSpec(name);
    json += FormatSpecJson(spec);
    rows.push_back(
        {name, spec.files[0].path,
         spec.confirmed.empty() ? "-" : fmt::to_string(fmt::join(spec.confirmed, ", "))});
  }
  Output output(arguments.One("--output"));
  output.Write(arguments.One("--format") == "json" ? json : FormatTable(rows, "lll"));
  output.Commit();
  return kSuccess;
}

}  // namespace

Command SpecsCommand() {
  return {"specs",
          "List the bundled specs and the releases that confirm them",
          "trampc specs --format json",
          {FormatOption({"text", "json"}), OutputOption()},
          Specs};
}

}  // namespace trampc::cli

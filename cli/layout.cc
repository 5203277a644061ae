#include "compiler/report/layout.h"

#include <fmt/core.h>

#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/view.h"
#include "compiler/instantiate/instantiate.h"
#include "compiler/report/json.h"

namespace trampc::cli {
namespace {

int Layout(const Arguments& arguments) {
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  if (IsOnlyAView(spec)) return LayOutView(spec, arguments);
  const bool is_json = arguments.One("--format") == "json";
  Output output(arguments.One("--output"));
  Instantiator instantiator(spec);
  int status = kSuccess;
  size_t count = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    if (arguments.Has("--cases") && !is_json)
      output.Write(fmt::format("{}# {}\n", ++count > 1 ? "\n" : "", given.id));
    instantiator.Start(given.input);
    if (const std::optional<Refusal> refusal = instantiator.FindRefusal()) {
      if (!arguments.Has("--cases")) ThrowRefusal(spec, *refusal);
      status = kFinding;
      return output.Write(is_json ? FormatRefusalJson(*refusal)
                                  : "refused: " + refusal->Text() + "\n");
    }
    instantiator.LayOut();
    const Frame& frame = instantiator.instance().frame;
    output.Write(is_json ? FormatLayoutJson(spec, frame) : FormatLayout(spec, frame));
  });
  output.Commit();
  return status;
}

}  // namespace

Command LayoutCommand() {
  return {"layout", "Show a trampoline's frame",
          "trampc layout linux-7.0 --signature 'int f(void *p, int n)' --hooks fsession+cookie+ip",
          WithCaseOptions({SpecOption(), FormatOption({"text", "json"}), OutputOption()}), Layout};
}

}  // namespace trampc::cli

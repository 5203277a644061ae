#include "compiler/report/layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/case_output.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/view.h"
#include "compiler/instantiate/instantiate.h"
#include "compiler/report/frame_comment.h"
#include "compiler/report/frame_svg.h"
#include "compiler/report/general_frame.h"
#include "compiler/report/json.h"

namespace trampc::cli {
namespace {

std::string Format(const Spec& spec, const Frame& frame, const Arguments& arguments,
                   const GivenCase& given) {
  const std::string format = arguments.One("--format");
  if (format == "text") return FormatLayout(spec, frame);
  if (format == "json") return FormatLayoutJson(spec, frame);
  std::vector<std::string> caption = {"The frame of " + spec.name};
  if (arguments.Has("--cases")) caption.push_back(given.id);
  for (const char* option : {"--signature", "--function", "--hooks", "--set"})
    caption.insert(caption.end(), arguments.All(option).begin(), arguments.All(option).end());
  if (format == "comment") return FormatFrameComment(spec, frame, caption);
  return FormatFrameSvg({spec, &frame, fmt::format("{}: {} bytes", spec.name, frame.size),
                         fmt::to_string(fmt::join(caption.begin() + 1, caption.end(), "; "))});
}

int Layout(const Arguments& arguments) {
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  if (IsOnlyAView(spec)) return LayOutView(spec, arguments);
  Output output(arguments.One("--output"));
  if (arguments.One("--format") == "comment" && !GivesCase(arguments)) {
    output.Write(FormatGeneralFrameComment(spec.name,
                                           ReadDeclarations(spec.files[0].path, SourcesOf(spec))));
    output.Commit();
    return kSuccess;
  }
  CaseOutput results(spec, arguments, output);
  Instantiator instantiator(spec);
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    instantiator.Start(given.input);
    if (!results.Begin(given, instantiator.FindRefusal())) return;
    instantiator.LayOut();
    output.Write(Format(spec, instantiator.instance().frame, arguments, given));
  });
  const int status = results.Finish();
  output.Commit();
  return status;
}

}  // namespace

Command LayoutCommand() {
  return {"layout", "Show a trampoline's frame",
          "trampc layout linux-7.0 --signature 'int f(void *p, int n)' --hooks fsession+cookie+ip",
          WithCaseOptions(
              {SpecOption(), FormatOption({"text", "json", "svg", "comment"}), OutputOption()}),
          Layout};
}

}  // namespace trampc::cli

#include "compiler/report/layout.h"

#include <fmt/format.h>

#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/view.h"
#include "compiler/instantiate/instantiate.h"
#include "compiler/report/frame_comment.h"
#include "compiler/report/frame_svg.h"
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
  const std::string format = arguments.One("--format");
  const bool is_json = format == "json";
  const bool takes_many = is_json || format == "text";
  Output output(arguments.One("--output"));
  Instantiator instantiator(spec);
  int status = kSuccess;
  size_t count = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    if (++count > 1 && !takes_many)
      throw UsageError(fmt::format("--format {} takes one case", format));
    if (arguments.Has("--cases") && format == "text")
      output.Write(fmt::format("{}# {}\n", count > 1 ? "\n" : "", given.id));
    instantiator.Start(given.input);
    if (const std::optional<Refusal> refusal = instantiator.FindRefusal()) {
      if (!arguments.Has("--cases") || !takes_many) ThrowRefusal(spec, *refusal);
      status = kFinding;
      return output.Write(is_json ? FormatRefusalJson(*refusal)
                                  : "refused: " + refusal->Text() + "\n");
    }
    instantiator.LayOut();
    output.Write(Format(spec, instantiator.instance().frame, arguments, given));
  });
  if (count == 0 && !takes_many)
    throw UsageError(fmt::format("--format {} takes one case", format));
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

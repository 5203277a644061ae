#include "cli/view.h"

#include <fmt/format.h>

#include "backend_x86/assembly.h"
#include "backend_x86/disassemble.h"
#include "backend_x86/elf_object.h"
#include "backend_x86/encoder.h"
#include "backend_x86/listing.h"
#include "backend_x86/view_header.h"
#include "cli/case_output.h"
#include "cli/depfile.h"
#include "cli/output.h"
#include "compiler/access/typed_offsets.h"
#include "compiler/report/view_json.h"
#include "compiler/report/view_layout.h"

namespace trampc::cli {
namespace {

using Formatter = std::string (*)(const FlatView&, const GivenCase&, const std::string& format);

std::string FormatLayout(const FlatView& view, const GivenCase& given, const std::string& format) {
  if (format == "json") return FormatViewJson(view);
  if (format == "svg") return FormatViewSvg(view, given.input);
  if (format == "comment") return FormatViewComment(view, given.input);
  return FormatViewLayout(view, given.input);
}

void RequireAllOffsets(const FlatView& view, const GivenCase& given) {
  std::set<std::string> missing;
  for (const ViewRow* row : view.rows())
    missing.merge(FindRoute(view.spec(), given.input, *row).Missing());
  RequireOffsets(missing, given.origin.Locate());
}

std::string FormatAccessors(const FlatView& view, const GivenCase& given,
                            const std::string& format) {
  if (format == "header") return FormatViewHeader(view);
  if (format != "listing") RequireAllOffsets(view, given);
  const std::vector<Accessor> accessors = ListAccessors(view);
  AccessorInstantiator instantiator(view.spec());
  Encoder encoder;
  std::vector<std::vector<uint8_t>> functions;
  std::vector<Routine> routines;
  std::string text;
  for (const auto& [name, accepted] : accessors) {
    const Instance& instance =
        instantiator.Instantiate(accepted, FindRoute(view.spec(), given.input, accepted));
    if (const std::optional<Refusal> refusal = encoder.Encode(instance))
      ThrowRefusal(view.spec(), *refusal);
    const Code& code = encoder.code();
    if (format == "listing") text += fmt::format("{}:\n{}", name, FormatListing(instance, code));
    if (format == "hex") text += Hex(code.bytes);
    if (format == "bin") text.append(code.bytes.begin(), code.bytes.end());
    if (format == "json") functions.push_back(code.bytes);
    if (format == "asm" || format == "object")
      routines.push_back(MakeRoutine(name, instance, code));
    if (format == "asm")
      text += FormatAssemblySection(routines.back()) + FormatAssembly(routines.back(), instance);
  }
  if (format == "asm") return text + FormatAssemblyNotes(routines);
  if (format == "object") return FormatElfObject(routines);
  if (format == "json") return FormatAccessorsJson(accessors, functions);
  return format == "hex" ? text + "\n" : text;
}

int WriteEachCase(const Spec& spec, const Arguments& arguments, Formatter formatter,
                  Output& output) {
  const FlatView view(spec);
  const std::string format = arguments.One("--format");
  CaseOutput results(spec, arguments, output);
  ForEachViewCase(spec, arguments, [&](const GivenCase& given, const auto& refusal) {
    if (results.Begin(given, refusal)) output.Write(formatter(view, given, format));
  });
  return results.Finish();
}

}  // namespace

bool IsOnlyAView(const Spec& spec) {
  return FindViewAtStruct(spec) != nullptr && spec.code.empty() && spec.slots.empty();
}

void ForEachViewCase(
    const Spec& spec, Arguments arguments,
    const std::function<void(const GivenCase&, const std::optional<Refusal>&)>& visit) {
  if (arguments.Has("--types")) {
    const std::vector<std::string> offsets =
        LookUpOffsets(spec, TypeFile(arguments.All("--types")));
    std::vector<std::string>& assignments = arguments.values["--set"];
    assignments.insert(assignments.begin(), offsets.begin(), offsets.end());
    if (!arguments.Has("--function")) arguments.values["--types"].clear();
  }
  Instantiator instantiator(spec);
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    instantiator.Start(given.input);
    visit(given, instantiator.FindRefusal());
  });
}

int LayOutView(const Spec& spec, const Arguments& arguments) {
  Output output(arguments.One("--output"));
  const int status = WriteEachCase(spec, arguments, FormatLayout, output);
  output.Commit();
  return status;
}

int EmitView(const Spec& spec, const Arguments& arguments) {
  const std::string format = arguments.One("--format");
  if (arguments.Has("--wrap") || arguments.Has("--interpose") || arguments.Has("--symbol") ||
      format == "wrap-flags" || format == "archive" || format == "shared" ||
      format == "version-script") {
    throw UsageError(fmt::format("{} has no trampoline to wrap or to name", spec.name));
  }

  Output output(arguments.One("--output"));
  const int status = WriteEachCase(spec, arguments, FormatAccessors, output);
  WriteDepfile(spec, arguments);
  output.Commit();
  return status;
}

}  // namespace trampc::cli

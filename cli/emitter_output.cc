#include "cli/emitter_output.h"

#include <algorithm>

#include "backend_x86/emitter/emitter.h"
#include "cli/case_check.h"
#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "compiler/report/general_frame.h"

namespace trampc::cli {

std::string EmitterPrefix(const Arguments& arguments) {
  if (!arguments.Has("--symbol")) return kEmitterPrefix;
  std::string prefix = arguments.One("--symbol");
  const auto may_follow = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  // The macros take it in capitals, and must differ from the functions.
  if (prefix.empty() || std::islower(static_cast<unsigned char>(prefix[0])) == 0 ||
      !std::ranges::all_of(prefix, may_follow))
    throw UsageError("an emitter's --symbol is a name of C that begins with a small letter");
  return prefix;
}

std::string MakeEmitter(const Spec& spec, const Arguments& arguments) {
  if (GivesCase(arguments) || arguments.Has("--origin"))
    throw UsageError("an emitter takes its inputs as it runs, so --format emitter takes no case");
  const std::string& path = spec.files[0].path;
  std::string emitter = FormatEmitter(
      ResolveNamedSpec(path, SourcesOf(spec)),
      {EmitterPrefix(arguments),
       FormatGeneralFrameComment(spec.name, ReadDeclarations(path, SourcesOf(spec)))});
  if (!arguments.Has("--unchecked")) RequireSoundLayouts(spec);
  return emitter;
}

}  // namespace trampc::cli

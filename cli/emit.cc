#include <fmt/format.h>

#include "backend_x86/disassemble.h"
#include "backend_x86/encoder.h"
#include "backend_x86/listing.h"
#include "cli/case_check.h"
#include "cli/case_source.h"
#include "cli/depfile.h"
#include "cli/linkable_output.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/signature_source.h"
#include "cli/view.h"
#include "compiler/report/json.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

std::string Format(const std::string& format, const Compiler& compiler, const GivenCase& given) {
  const Code& code = compiler.code();
  if (format == "listing") return FormatListing(compiler.instance(), code);
  if (format == "json") return FormatCodeJson(compiler.instance(), code);
  if (!code.relocations.empty()) {
    throw InputError(
        {"missing-address", given.origin.Locate(),
         fmt::format("--format {} needs these addresses, in the case or by --set NAME=0x...: {}",
                     format, fmt::join(MissingAddresses(compiler.instance(), code), ", "))});
  }
  return format == "hex" ? Hex(code.bytes) + "\n"
                         : std::string(code.bytes.begin(), code.bytes.end());
}

const std::string& Title(const GivenCase& given) {
  return given.origin.line != 0 ? given.id : given.symbol;
}

int Emit(const Arguments& arguments) {
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  if (IsOnlyAView(spec)) return EmitView(spec, arguments);
  if (spec.code.empty())
    throw InputError(
        {"no-code", {spec.files[0].path}, "the spec has no code: it needs a `block main`"});
  const std::string format = arguments.One("--format");
  const std::string dependencies = arguments.Has("--depfile") ? FormatDepfile(spec, arguments) : "";
  const bool is_linkable = LinkableOutput::Handles(format);
  const bool has_many = arguments.Has("--cases") || GivesManySignatures(arguments);
  Output output(arguments.One("--output"));
  LinkableOutput linkable(spec, arguments, output);
  Compiler compiler(spec);
  Examiner examiner(spec);
  int status = kSuccess;
  size_t count = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    if (++count > 1 && format == "bin") throw UsageError("--format bin takes one case");
    const Case input = linkable.Bind(given);
    std::optional<Refusal> refusal = compiler.Compile(input);
    if (refusal && (!has_many || is_linkable || format == "bin")) {
      if (has_many) refusal->reason += fmt::format(" ({})", Clip(Title(given)));
      ThrowRefusal(spec, *refusal);
    }
    if (!refusal && !arguments.Has("--unchecked")) RequireSoundLayout(spec, examiner, input);
    if (!refusal) linkable.Add(given, compiler);
    if (is_linkable) return;
    if (has_many && format == "listing")
      output.Write(fmt::format("{}# {}\n", count > 1 ? "\n" : "", Title(given)));
    if (!refusal) return output.Write(Format(format, compiler, given));
    output.Write(format == "json" ? FormatRefusalJson(*refusal)
                                  : "refused: " + refusal->Text() + "\n");
    status = kFinding;
  });
  linkable.Finish();
  WriteDepfile(arguments, dependencies);
  output.Commit();
  return status;
}

}  // namespace

Command EmitCommand() {
  return {
      "emit", "Generate a trampoline's code",
      "trampc emit linux-7.0 --signature 'int f(void *p, int n)' --hooks fentry,fsession+cookie",
      WithCaseOptions(
          {SpecOption(),
           FormatOption({"listing", "hex", "bin", "json", "asm", "object", "header", "wrap-flags"}),
           OutputOption(),
           {"--wrap", "Define __wrap_NAME and call __real_NAME, for the linker's --wrap=NAME", "",
            Option::Arity::kFlag},
           {"--unchecked", "Emit code that overruns a slot or belies a view", "",
            Option::Arity::kFlag},
           {"--symbol", "What to name the trampoline, in place of trampoline_NAME", "NAME"},
           {"--depfile", "Write a Make rule that names the files read", "FILE"}}),
      Emit};
}

}  // namespace trampc::cli

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend_x86/disassemble.h"
#include "backend_x86/emitter/test_program.h"
#include "backend_x86/encoder.h"
#include "backend_x86/listing.h"
#include "cli/case_check.h"
#include "cli/case_output.h"
#include "cli/depfile.h"
#include "cli/emitter_output.h"
#include "cli/linkable_output.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/view.h"
#include "compiler/report/json.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

void RequireAllAddresses(const std::string& format, const Compiler& compiler,
                         const GivenCase& given) {
  if (compiler.code().relocations.empty()) return;
  throw InputError(
      {"missing-address", given.origin.Locate(),
       fmt::format("--format {} needs these addresses, in the case or by --set NAME=0x...: {}",
                   format,
                   fmt::join(MissingAddresses(compiler.instance(), compiler.code()), ", "))});
}

std::string Format(const std::string& format, const Compiler& compiler, const GivenCase& given) {
  const Code& code = compiler.code();
  if (format == "listing") return FormatListing(compiler.instance(), code);
  if (format == "json") return FormatCodeJson(compiler.instance(), code);
  RequireAllAddresses(format, compiler, given);
  return format == "hex" ? Hex(code.bytes) + "\n"
                         : std::string(code.bytes.begin(), code.bytes.end());
}

// Applies --origin, and returns it; 0 if there is none.
uint64_t SetOrigin(const Spec& spec, const Arguments& arguments, Compiler& compiler) {
  if (!arguments.Has("--origin")) return 0;
  const std::optional<uint64_t> origin = ParseUnsigned(arguments.One("--origin"));
  if (!origin) throw UsageError("--origin takes an address, such as 0x401000");
  if (spec.setting(Setting::kOrigin).value != kNoExpr)
    throw UsageError(
        fmt::format("{} has an `origin` of its own, so it takes no --origin", spec.name));
  compiler.SetOrigin(*origin);
  return *origin;
}

int EmitEachCase(const Spec& spec, const Arguments& arguments, Output& output) {
  const std::string format = arguments.One("--format");
  const bool is_linkable = LinkableOutput::Handles(format);
  LinkableOutput linkable(spec, arguments, output);
  Compiler compiler(spec);
  SetOrigin(spec, arguments, compiler);
  Examiner examiner(spec);
  CaseOutput results(spec, arguments, output, is_linkable);
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    const Case input = linkable.Bind(given);
    if (!results.Begin(given, compiler.Compile(input))) return;
    if (!arguments.Has("--unchecked")) RequireSoundLayout(spec, examiner, input);
    linkable.Add(given, compiler);
    if (!is_linkable) output.Write(Format(format, compiler, given));
  });
  const int status = results.Finish();
  linkable.Finish();
  return status;
}

// The program has only the inputs. Each case is compiled here to refuse what `hex` would.
void WriteEmitterTest(const Spec& spec, const Arguments& arguments, Output& output) {
  const EmitterTestWriter writer(spec, EmitterPrefix(arguments));
  Compiler compiler(spec);
  const uint64_t origin = SetOrigin(spec, arguments, compiler);
  output.Write(writer.Head());
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    if (!compiler.Compile(given.input)) RequireAllAddresses("emitter-test", compiler, given);
    output.Write(writer.Add(given.input, origin));
  });
  output.Write(writer.Tail());
}

Spec LoadSpecToEmit(const Arguments& arguments) {
  const std::string name = arguments.One("SPEC");
  if (name != "userspace" || !LinkableOutput::Interposes(arguments)) return LoadSpec(name);
  Spec guarded = LoadBundledSpec("interposer");
  guarded.name = name;
  return guarded;
}

int Emit(const Arguments& arguments) {
  const Spec spec = LoadSpecToEmit(arguments);
  const std::string format = arguments.One("--format");
  if (IsOnlyAView(spec) && !format.starts_with("emitter")) return EmitView(spec, arguments);
  if (spec.code.empty())
    throw InputError(
        {"no-code", {spec.files[0].path}, "the spec has no code: it needs a `block main`"});

  for (const char* option : {"--wrap", "--interpose", "--library", "--with"}) {
    if (format.starts_with("emitter") && arguments.Has(option))
      throw UsageError(fmt::format("--format {} takes no {}", format, option));
  }
  Output output(arguments.One("--output"));
  int status = kSuccess;
  if (format == "emitter") {
    output.Write(MakeEmitter(spec, arguments));
  } else if (format == "emitter-test") {
    WriteEmitterTest(spec, arguments, output);
  } else {
    status = EmitEachCase(spec, arguments, output);
  }
  WriteDepfile(spec, arguments);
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
           FormatOption({"listing", "hex", "bin", "json", "asm", "object", "archive", "shared",
                         "header", "wrap-flags", "version-script", "emitter", "emitter-test"}),
           OutputOption(),
           {"--wrap", "Define __wrap_NAME and call __real_NAME, for the linker's --wrap=NAME", "",
            Option::Arity::kFlag},
           {"--interpose", "Define NAME and call its next definition, for LD_PRELOAD", "",
            Option::Arity::kFlag},
           {"--library", "What defines the functions: for their versions, and to skip the rest",
            "FILE", Option::Arity::kRepeated},
           {"--with", "A source, object or library to link into --format shared", "FILE",
            Option::Arity::kRepeated},
           {"--unchecked", "Emit code that overruns a slot or belies a view", "",
            Option::Arity::kFlag},
           {"--symbol", "What to name the trampoline, or what an emitter's names begin with",
            "NAME"},
           {"--origin", "Where the code will lie, if the spec does not say", "ADDRESS"},
           {"--depfile", "Write a Make rule that names the files read", "FILE"}}),
      Emit};
}

}  // namespace trampc::cli

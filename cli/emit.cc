#include <fmt/format.h>

#include "backend_x86/disassemble.h"
#include "backend_x86/encoder.h"
#include "backend_x86/listing.h"
#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "compiler/report/json.h"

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

int Emit(const Arguments& arguments) {
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  if (spec.code.empty())
    throw InputError(
        {"no-code", {spec.files[0].path}, "the spec has no code: it needs a `block main`"});
  const std::string format = arguments.One("--format");
  Output output(arguments.One("--output"));
  Compiler compiler(spec);
  int status = kSuccess;
  size_t count = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    if (++count > 1 && format == "bin") throw UsageError("--format bin takes one case");
    const std::optional<Refusal> refusal = compiler.Compile(given.input);
    if (refusal && (!arguments.Has("--cases") || format == "bin")) ThrowRefusal(spec, *refusal);
    if (arguments.Has("--cases") && format == "listing")
      output.Write(fmt::format("{}# {}\n", count > 1 ? "\n" : "", given.id));
    if (!refusal) return output.Write(Format(format, compiler, given));
    output.Write(format == "json" ? FormatRefusalJson(*refusal)
                                  : "refused: " + refusal->Text() + "\n");
    status = kFinding;
  });
  output.Commit();
  return status;
}

}  // namespace

Command EmitCommand() {
  return {
      "emit", "Generate a trampoline's code",
      "trampc emit linux-7.0 --signature 'int f(void *p, int n)' --hooks fentry,fsession+cookie",
      WithCaseOptions(
          {SpecOption(), FormatOption({"listing", "hex", "bin", "json"}), OutputOption()}),
      Emit};
}

}  // namespace trampc::cli

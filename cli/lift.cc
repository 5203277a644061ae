#include "compiler/audit/lift/lift.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "cli/binary_source.h"
#include "cli/case_check.h"
#include "cli/output.h"
#include "compiler/resolve/resolve.h"
#include "compiler/syntax/format.h"
#include "specs/bundled.h"

namespace trampc::cli {
namespace {

constexpr const char* kLiftedPath = "lifted.tramp";

// Each of many trials copies these.
std::vector<SourceFile> PreludeSources() {
  std::vector<SourceFile> sources = BundledSources();
  std::erase_if(sources,
                [](const SourceFile& file) { return !file.path.starts_with("specs/prelude/"); });
  return sources;
}

// Code may do what only a contract can allow, such as write its return address. `emit` refuses
// that, so the spec gets a waiver. A waived fault is followed further, and may show another.
std::string WithWaiver(const audit::Language& language, const std::string& lifted) {
  std::set<std::string_view> checks;
  for (std::string text = lifted;;) {
    const Spec spec = language.resolve(text);
    Examiner examiner(spec);
    const size_t known = checks.size();
    try {
      for (const Finding& fault : FindLayoutFaults(spec, examiner, Case(spec)))
        checks.insert(CheckName(fault.check));
    } catch (const InputError&) {
      return text + "\n# This is past a limit of the checker, so `emit` needs --unchecked.\n";
    }
    if (checks.size() == known) return text;
    text = language.format(fmt::format(
        "{}\nwaive no_contract: {}\n\"the code does this, and no contract allows it yet: see "
        "`check --no-waivers`, and then remove this waiver\"\n",
        lifted, fmt::join(checks, ", ")));
  }
}

int Lift(const Arguments& arguments) {
  const audit::Stub stub = ReadGivenStub(arguments);
  const audit::Language language{.resolve =
                                     [bundled = PreludeSources()](const std::string& text) {
                                       const auto read = [&](const std::string& path) {
                                         return path == kLiftedPath ? std::optional(text)
                                                                    : std::nullopt;
                                       };
                                       return ResolveSpec(kLiftedPath, {read, bundled});
                                     },
                                 .format =
                                     [](const std::string& text) {
                                       return syntax::Format({kLiftedPath, text});
                                     }};
  Output output(arguments.One("--output"));
  output.Write(WithWaiver(language, audit::Lift(stub, language)));
  output.Commit();
  return kSuccess;
}

}  // namespace

Command LiftCommand() {
  return {"lift", "Turn existing machine code into a spec that emits the same bytes",
          "trampc lift --binary libhooks.so --symbol entry_stub -o entry_stub.tramp",
          WithBinaryOptions({OutputOption()}), Lift};
}

}  // namespace trampc::cli

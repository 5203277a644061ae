#include "tests/fuzz/targets.h"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "backend_x86/listing.h"
#include "compiler/abi/prototype.h"
#include "compiler/cases/case_file.h"
#include "compiler/cases/case_options.h"
#include "compiler/check/given_case.h"
#include "compiler/report/diagnostic_text.h"
#include "compiler/resolve/resolve.h"
#include "compiler/source/text.h"
#include "compiler/syntax/format.h"
#include "specs/bundled.h"

namespace trampc::testing {
namespace {

bool IsAccepted(const auto& read) {
  try {
    read();
    return true;
  } catch (const InputError& error) {
    FormatDiagnostic(error.diagnostic());
  } catch (const UsageError&) {
  }
  return false;
}

const std::vector<Spec>& BundledSpecs() {
  static const std::vector<Spec> specs = {FindBundledSpec("linux-7.0").value(),
                                          FindBundledSpec("userspace").value()};
  return specs;
}

// Whether any of the specs accepts them.
bool IsAcceptedBySome(const auto& read) {
  return std::ranges::count_if(
             BundledSpecs(), [&](const Spec& spec) { return IsAccepted([&] { read(spec); }); }) > 0;
}

// As `trampc emit` does.
void Emit(const Spec& spec, const Json& object, const CaseOrigin& origin = {}) {
  const Case input = BindCase(spec, object, origin);
  Compiler compiler(spec);
  if (spec.code.empty() || compiler.Compile(input)) return;
  FormatListing(compiler.instance(), compiler.code());
  Examiner examiner(spec);
  CheckReport report;
  CheckGivenCase(spec, examiner, input, {}, report);
}

Json WithUsualSignature(const Spec& spec) {
  static const Signature usual = ParsePrototype("long f(char *text, int n)", "usual");
  Json object = Json::object();
  if (!spec.signature.group.empty()) ApplySignature(spec, usual, object);
  return object;
}

void CheckFormatter(const SourceFile& file) {
  std::string formatted;
  if (!IsAccepted([&] { formatted = syntax::Format(file); })) return;
  if (syntax::Format({file.path, formatted}) != formatted)
    throw std::logic_error("formatting twice changes the text");
}

}  // namespace

bool FuzzSpec(std::string_view text) {
  const SourceFile file{"fuzzed.tramp", std::string(text)};
  CheckFormatter(file);
  // Parsing a bundled kernel for each input would leave no time to fuzz.
  SpecSources sources{.read = [&](const std::string& path) {
    return path == file.path ? std::optional(file.text) : std::nullopt;
  }};
  for (const BundledFile& bundled : BundledFiles()) {
    if (bundled.name == "sysv")
      sources.bundled.push_back({std::string(bundled.path), std::string(bundled.text)});
  }
  return IsAccepted([&] {
    const Spec spec = ResolveSpec(file.path, sources);
    IsAccepted([&] { Emit(spec, WithUsualSignature(spec)); });
  });
}

bool FuzzPrototype(std::string_view text) {
  return IsAcceptedBySome([&](const Spec& spec) {
    Json object = Json::object();
    ApplySignature(spec, ParsePrototype(text, "fuzzed", {.user_space = spec.name == "userspace"}),
                   object);
    ApplyHooks(spec, "fsession", object);
    Emit(spec, object);
  });
}

// Each line after the first is a --set.
bool FuzzHooks(std::string_view text) {
  return IsAcceptedBySome([&](const Spec& spec) {
    const std::vector<std::string_view> lines = Split(text, '\n');
    Json object = WithUsualSignature(spec);
    ApplyHooks(spec, lines[0], object);
    for (const std::string_view line : std::span(lines).subspan(1))
      ApplyAssignment(spec, line, object);
    Emit(spec, object);
  });
}

bool FuzzCases(std::string_view text) {
  static const int descriptor = fileno(std::tmpfile());
  if (ftruncate(descriptor, 0) != 0 ||
      pwrite(descriptor, text.data(), text.size(), 0) != std::ssize(text))
    throw std::runtime_error("cannot write the case file");
  return IsAcceptedBySome([&](const Spec& spec) {
    CaseFile file(fmt::format("/proc/self/fd/{}", descriptor));
    for (Json object; file.Next(object);) Emit(spec, object, file.origin());
  });
}

}  // namespace trampc::testing

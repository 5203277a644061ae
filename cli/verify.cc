#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "backend_x86/mismatch.h"
#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

std::vector<uint8_t> ExpectedBytes(const GivenCase& given) {
  if (given.bytes != nullptr && given.bytes->is_string()) {
    if (const auto bytes = ParseHexBytes(given.bytes->get_ref<const std::string&>()))
      return {bytes->begin(), bytes->end()};
  }
  throw InputError({"case", given.origin.Locate("bytes"),
                    "verify needs `bytes`: the expected code as a string of hex digits"});
}

// Empty if the spec emits the case's bytes.
std::string FindDifference(Compiler& compiler, const GivenCase& given) {
  const std::vector<uint8_t> expected = ExpectedBytes(given);
  if (const std::optional<Refusal> refusal = compiler.Compile(given.input))
    return "  refused: " + refusal->Text() + "\n";
  if (!compiler.code().relocations.empty()) {
    throw InputError(
        {"missing-address", given.origin.Locate(),
         fmt::format("the case lacks these addresses: {}",
                     fmt::join(MissingAddresses(compiler.instance(), compiler.code()), ", "))});
  }
  return compiler.code().bytes == expected
             ? ""
             : DescribeMismatch(compiler.instance(), compiler.code(), expected);
}

int Verify(const Arguments& arguments) {
  if (!arguments.Has("--cases")) throw UsageError("verify needs --cases FILE...");
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  Output output(arguments.One("--output"));
  Compiler compiler(spec);
  size_t total = 0;
  size_t matched = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    const std::string difference = FindDifference(compiler, given);
    ++total;
    if (difference.empty()) {
      ++matched;
    } else {
      output.Write(fmt::format("{}:{}: mismatch: {}\n{}", given.origin.file, given.origin.line,
                               given.id, difference));
    }
  });
  if (total == 0)
    throw InputError({"case", {arguments.One("--cases")}, "there is no case to verify"});
  output.Write(fmt::format("{} of {} cases match {}\n", matched, total, spec.name));
  output.Commit();
  return matched == total ? kSuccess : kFinding;
}

}  // namespace

Command VerifyCommand() {
  return {"verify", "Compare a spec's code with the `bytes` of captured cases",
          "trampc verify linux-7.0 --cases captures.jsonl",
          WithCaseOptions({SpecOption(), OutputOption()}), Verify};
}

}  // namespace trampc::cli

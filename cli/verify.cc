#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "backend_x86/mismatch.h"
#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "compiler/cases/case_file.h"
#include "compiler/source/text.h"
#include "specs/bundled.h"

namespace trampc::cli {
namespace {

std::vector<uint8_t> CapturedBytes(const GivenCase& given) {
  if (given.bytes != nullptr && given.bytes->is_string()) {
    if (const auto bytes = ParseHexBytes(given.bytes->get_ref<const std::string&>()))
      return {bytes->begin(), bytes->end()};
  }
  throw InputError({"case", given.origin.Locate("bytes"),
                    "verify needs `bytes`: the captured code as a string of hex digits"});
}

// Empty if the spec emits the case's bytes.
std::string FindDifference(Compiler& compiler, const GivenCase& given) {
  const std::vector<uint8_t> captured = CapturedBytes(given);
  if (const std::optional<Refusal> refusal = compiler.Compile(given.input))
    return "  refused: " + refusal->Text() + "\n";
  if (!compiler.code().relocations.empty()) {
    throw InputError(
        {"missing-address", given.origin.Locate(),
         fmt::format("the case lacks these addresses: {}",
                     fmt::join(MissingAddresses(compiler.instance(), compiler.code()), ", "))});
  }
  return compiler.code().bytes == captured
             ? ""
             : DescribeMismatch(compiler.instance(), compiler.code(), captured);
}

std::string DescribeCase(const GivenCase& given, const std::string& difference) {
  return fmt::format("{}:{}: mismatch: {}\n{}", given.origin.file, given.origin.line,
                     OneLine(given.id), difference);
}

std::string DescribeTotal(size_t matched, size_t total, const Spec& spec,
                          const Arguments& arguments) {
  RequireSomeCase(arguments, total);
  return fmt::format("{} of {} cases match {}\n", matched, total, spec.name);
}

bool VerifyGivenSpec(const Arguments& arguments, Output& output) {
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  Compiler compiler(spec);
  size_t total = 0;
  size_t matched = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    const std::string difference = FindDifference(compiler, given);
    ++total;
    if (difference.empty()) {
      ++matched;
    } else {
      output.Write(DescribeCase(given, difference));
    }
  });
  output.Write(DescribeTotal(matched, total, spec, arguments));
  return matched == total;
}

// How one bundled spec fares on the cases so far.
class Candidate {
 public:
  explicit Candidate(Spec bundled) : spec(std::move(bundled)), compiler_(spec) {}

  void Try(const Json& object, const CaseOrigin& origin) {
    for (const Field& input : spec.inputs)
      known_inputs_ += object.contains(input.name.substr(0, input.name.find('.'))) ? 1 : 0;
    try {
      VisitCase(spec, object, origin, [&](const GivenCase& given) { Compare(given); });
    } catch (const InputError& thrown) {
      if (first_difference.empty() && !error) error = thrown.diagnostic();
    }
  }

  // The last part tells which spec a case was meant for when none can read it.
  auto Nearness() const {
    return std::tuple(matched, agreeing_bytes_, agreeing_bytes_ == 0 ? known_inputs_ : 0);
  }

  const Spec spec;
  size_t matched = 0;
  std::string first_difference;
  std::optional<Diagnostic> error;  // If that came before any difference.

 private:
  void Compare(const GivenCase& given) {
    const std::vector<uint8_t> captured = CapturedBytes(given);
    if (!compiler_.Compile(given.input) && compiler_.code().relocations.empty()) {
      agreeing_bytes_ +=
          std::ranges::mismatch(captured, compiler_.code().bytes).in1 - captured.begin();
      if (compiler_.code().bytes == captured) {
        ++matched;
        return;
      }
    }
    if (first_difference.empty())
      first_difference = DescribeCase(given, FindDifference(compiler_, given));
  }

  Compiler compiler_;
  size_t agreeing_bytes_ = 0;
  size_t known_inputs_ = 0;
};

// Reads the cases once, as they may come from a pipe.
bool FindSpec(const Arguments& arguments, Output& output) {
  for (const Option& option : WithCaseOptions({})) {
    if (option.name != "--cases" && option.choices.empty() && arguments.Has(option.name))
      throw UsageError(option.name + " needs a SPEC");
  }
  std::list<Candidate> candidates;
  for (Spec& spec : ListedSpecs()) {
    if (!spec.code.empty()) candidates.emplace_back(std::move(spec));
  }
  size_t total = 0;
  for (const std::string& path : arguments.All("--cases")) {
    CaseFile file(path);
    for (Json object; file.Next(object); ++total) {
      for (Candidate& candidate : candidates) candidate.Try(object, file.origin());
    }
  }
  const auto best = std::ranges::max_element(candidates, {}, &Candidate::Nearness)->Nearness();
  candidates.remove_if([&](const Candidate& candidate) { return candidate.Nearness() != best; });
  const Candidate& nearest = candidates.front();
  if (nearest.error) throw InputError(*nearest.error);
  if (nearest.matched < total) {
    output.Write(fmt::format("no bundled spec matches; the nearest is {}\n{}", nearest.spec.name,
                             nearest.first_difference));
  }
  for (const Candidate& candidate : candidates)
    output.Write(DescribeTotal(candidate.matched, total, candidate.spec, arguments));
  return nearest.matched == total;
}

int Verify(const Arguments& arguments) {
  if (!arguments.Has("--cases")) throw UsageError("verify needs --cases FILE...");
  Output output(arguments.One("--output"));
  const bool matches =
      arguments.Has("SPEC") ? VerifyGivenSpec(arguments, output) : FindSpec(arguments, output);
  output.Commit();
  return matches ? kSuccess : kFinding;
}

}  // namespace

Command VerifyCommand() {
  return {
      "verify", "Compare a spec's code with the `bytes` of captured cases",
      "trampc verify linux-7.0 --cases captures.jsonl",
      WithCaseOptions({{"SPEC", SpecOption().help + "; without it, the bundled specs are tried"},
                       OutputOption()}),
      Verify};
}

}  // namespace trampc::cli

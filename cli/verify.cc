#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "cli/binary_source.h"
#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/symbol_names.h"
#include "compiler/audit/compare/comparison.h"
#include "compiler/audit/compare/link.h"
#include "compiler/cases/case_file.h"
#include "compiler/report/json.h"
#include "compiler/source/text.h"
#include "specs/bundled.h"

namespace trampc::cli {
namespace {

bool WantsJson(const Arguments& arguments) { return arguments.One("--format") == "json"; }

audit::Comparison CompareCase(Compiler& compiler, const GivenCase& given) {
  audit::MachineCode captured{CapturedBytes(given, "verify")};
  audit::Comparison comparison{"case", captured.bytes.size(), compiler.Compile(given.input)};
  if (comparison.refusal) return comparison;
  if (!compiler.code().relocations.empty()) {
    throw InputError(
        {"missing-address", given.origin.Locate(),
         fmt::format("the case lacks these addresses: {}",
                     fmt::join(MissingAddresses(compiler.instance(), compiler.code()), ", "))});
  }
  captured.origin = compiler.instance().encoding.origin.number;
  comparison.differences =
      audit::FindDifferences(captured, {compiler.code().bytes, captured.origin}, {});
  return comparison;
}

audit::Comparison CompareStub(Compiler& compiler, const Case& input, const audit::Stub& stub) {
  audit::Comparison comparison{"binary", stub.code.bytes.size(), compiler.Compile(input)};
  if (comparison.refusal) return comparison;
  audit::MachineCode emitted = audit::ToMachineCode(compiler.code(), input, stub.code.origin);
  if (stub.is_linked) {
    if (const std::vector<std::string> missing = audit::LinkLike(stub, emitted); !missing.empty()) {
      throw InputError(
          {"missing-address",
           {OneLine(stub.file)},
           fmt::format("neither the case nor the symbols of this file give these addresses, "
                       "within reach; give them with --set NAME=0x...: {}",
                       OneLine(fmt::format("{}", fmt::join(missing, ", "))))});
    }
  }
  comparison.differences = audit::FindDifferences(stub.code, emitted, stub.book);
  return comparison;
}

Json ComparisonToJson(const std::string& id, const audit::Comparison& comparison,
                      const Compiler& compiler, const Spec& spec) {
  Json object = {{"id", id}, {"spec", spec.name}};
  audit::AddComparison(comparison, compiler.instance(), compiler.code(), object);
  return object;
}

// Nothing is said of a match.
std::string DescribeMismatch(const std::string& where, const std::string& id,
                             const audit::Comparison& comparison, const Compiler& compiler) {
  if (comparison.matches()) return "";
  return fmt::format("{}: mismatch: {}\n{}", where, OneLine(id),
                     audit::DescribeComparison(comparison, compiler.instance(), compiler.code()));
}

std::string WhereIs(const GivenCase& given) {
  return fmt::format("{}:{}", given.origin.file, given.origin.line);
}

std::string DescribeTotal(size_t matched, size_t total, const Spec& spec) {
  return fmt::format("{} of {} cases match {}\n", matched, total, spec.name);
}

bool VerifyGivenSpec(const Arguments& arguments, Output& output) {
  const Spec spec = LoadSpec(arguments.One("SPEC"));
  const std::optional<audit::Stub> stub =
      GivesBinary(arguments) ? std::optional(ReadGivenStub(arguments)) : std::nullopt;
  Compiler compiler(spec);
  size_t total = 0;
  size_t matched = 0;
  ForEachCase(spec, arguments, [&](const GivenCase& given) {
    if (++total > 1 && stub)
      throw UsageError("--binary is compared with one case, but there are more");
    const Case input = stub ? WithNameOf(*stub, spec, given) : given.input;
    const audit::Comparison comparison =
        stub ? CompareStub(compiler, input, *stub) : CompareCase(compiler, given);
    const std::string& id = stub ? stub->name : given.id;
    matched += comparison.matches() ? 1 : 0;
    output.Write(WantsJson(arguments)
                     ? JsonLine(ComparisonToJson(id, comparison, compiler, spec))
                     : DescribeMismatch(stub ? OneLine(stub->file) : WhereIs(given), id, comparison,
                                        compiler));
  });
  RequireSomeCase(arguments, total);
  if (!WantsJson(arguments)) output.Write(DescribeTotal(matched, total, spec));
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
      if (first_mismatch.empty() && !error) error = thrown.diagnostic();
    }
  }

  // The last part tells which spec a case was meant for when none can read it.
  auto Nearness() const {
    return std::tuple(matched, agreeing_bytes_, agreeing_bytes_ == 0 ? known_inputs_ : 0);
  }

  const Spec spec;
  size_t matched = 0;
  std::string first_mismatch;
  Json first_mismatch_json;
  std::optional<Diagnostic> error;  // If that came before any difference.

 private:
  void Compare(const GivenCase& given) {
    const std::vector<uint8_t> captured = CapturedBytes(given, "verify");
    if (!compiler_.Compile(given.input) && compiler_.code().relocations.empty()) {
      agreeing_bytes_ +=
          std::ranges::mismatch(captured, compiler_.code().bytes).in1 - captured.begin();
      if (compiler_.code().bytes == captured) {
        ++matched;
        return;
      }
    }
    if (!first_mismatch.empty()) return;
    const audit::Comparison comparison = CompareCase(compiler_, given);
    first_mismatch = DescribeMismatch(WhereIs(given), given.id, comparison, compiler_);
    first_mismatch_json = ComparisonToJson(given.id, comparison, compiler_, spec);
  }

  Compiler compiler_;
  size_t agreeing_bytes_ = 0;
  size_t known_inputs_ = 0;
};

// Reads the cases once, as they may come from a pipe.
bool FindSpec(const Arguments& arguments, Output& output) {
  RequireOnlyCaseFiles(arguments);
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
  RequireSomeCase(arguments, total);
  if (nearest.matched < total && !WantsJson(arguments)) {
    output.Write(fmt::format("no bundled spec matches; the nearest is {}\n{}", nearest.spec.name,
                             nearest.first_mismatch));
  }
  for (const Candidate& candidate : candidates) {
    output.Write(WantsJson(arguments)
                     ? JsonLine({{"spec", candidate.spec.name},
                                 {"match", candidate.matched == total},
                                 {"matched", candidate.matched},
                                 {"cases", total},
                                 {"first_mismatch", candidate.first_mismatch_json}})
                     : DescribeTotal(candidate.matched, total, candidate.spec));
  }
  return nearest.matched == total;
}

int Verify(const Arguments& arguments) {
  if (!arguments.Has("--cases") && !GivesBinary(arguments))
    throw UsageError("verify needs --cases FILE..., or --binary FILE --symbol NAME");
  if (GivesBinary(arguments) && !arguments.Has("SPEC")) throw UsageError("--binary needs a SPEC");
  Output output(arguments.One("--output"));
  const bool matches =
      arguments.Has("SPEC") ? VerifyGivenSpec(arguments, output) : FindSpec(arguments, output);
  output.Commit();
  return matches ? kSuccess : kFinding;
}

}  // namespace

Command VerifyCommand() {
  return {"verify", "Compare a spec's code with captured cases, or with a binary",
          "trampc verify linux-7.0 --cases captures.jsonl",
          WithCaseOptions(WithBinaryOptions(
              {{"SPEC", SpecOption().help + "; without it, the bundled specs are tried"},
               FormatOption({"text", "json"}),
               OutputOption()})),
          Verify};
}

}  // namespace trampc::cli

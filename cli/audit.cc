#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/binary_source.h"
#include "cli/case_source.h"
#include "cli/load_spec.h"
#include "cli/output.h"
#include "cli/signature_source.h"
#include "cli/symbol_names.h"
#include "compiler/audit/binary/hex.h"
#include "compiler/audit/judge/auditor.h"
#include "compiler/audit/judge/kinds.h"
#include "compiler/cases/case_file.h"
#include "compiler/check/examiner.h"
#include "compiler/report/audit_report.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

// Room for an address and a name on each line of eight bytes.
constexpr size_t kLongestDump = 32 * limits::kCodeBytes;

class AuditOutput {
 public:
  explicit AuditOutput(const Arguments& arguments)
      : arguments_(arguments), output_(arguments.One("--output")) {}

  void Add(const AuditedCode& code, audit::Audit audit) {
    ++count_;
    are_all_kept_ &= audit.verdict() == audit::Verdict::kKept;
    if (wants_json()) return output_.Write(FormatAuditJson(code, audit));
    summary_.Add(code, std::move(audit));
  }

  int Finish() {
    RequireSomeCase(arguments_, count_);
    if (!wants_json()) output_.Write(summary_.Format());
    output_.Commit();
    return are_all_kept_ ? kSuccess : kFinding;
  }

 private:
  bool wants_json() const { return arguments_.One("--format") == "json"; }

  const Arguments& arguments_;
  Output output_;
  AuditSummary summary_;
  size_t count_ = 0;
  bool are_all_kept_ = true;
};

struct SpecAuditor {
  SpecAuditor(Spec loaded, const Arguments& arguments)
      : spec(std::move(loaded)),
        auditor(spec, {!arguments.Has("--no-waivers"), !arguments.Has("--no-unwind"),
                       arguments.Has("--hex")}) {}

  void AuditCapture(const GivenCase& given, AuditOutput& output) {
    audit::MachineCode code{CapturedBytes(given, "audit")};
    if (code.bytes.empty())
      throw InputError({"case", given.origin.Locate("bytes"), "`bytes` is empty"});
    const AuditedCode audited{
        given.id, spec.name, {given.origin.file, given.origin.line}, code.bytes.size()};
    output.Add(audited, auditor.AuditBytes(given.input, std::move(code)));
  }

  const Spec spec;
  audit::Auditor auditor;
};

// Each case names its release, as those of `sweep` do.
void AuditByRelease(const Arguments& arguments, AuditOutput& output) {
  RequireOnlyCaseFiles(arguments);
  std::map<std::string, SpecAuditor> by_name;
  for (const std::string& path : arguments.All("--cases")) {
    CaseFile file(path);
    for (Json object; file.Next(object);) {
      if (!object.is_object() || !object.value("kernel", Json()).is_string()) {
        throw InputError(
            {"case", file.origin().Locate(), "this case names no `kernel`, so audit needs a SPEC"});
      }
      const std::string name = "linux-" + object["kernel"].get<std::string>();
      if (!by_name.contains(name)) by_name.try_emplace(name, LoadBundledSpec(name), arguments);
      SpecAuditor& under = by_name.at(name);
      VisitCase(under.spec, object, file.origin(),
                [&](const GivenCase& given) { under.AuditCapture(given, output); });
    }
  }
}

// As `emit` would, unless the file itself has the input's name.
Case WithSymbolsOf(const audit::Stub& stub, const Spec& spec, const GivenCase& given) {
  Case input = WithNameOf(stub, spec, given);
  const uint32_t body = FindBodyInput(spec);
  const auto names_input = [&](const audit::Hole& it) {
    return it.target.symbol == spec.inputs[body].name;
  };
  if (body != kNoIndex && !given.symbol.empty() &&
      std::ranges::none_of(stub.code.holes, names_input) &&
      stub.book.SymbolsCalled(spec.inputs[body].name).empty())
    NameBody(spec,
             (!stub.is_linked && stub.name.starts_with("__wrap_") ? "__real_" : "") + given.symbol,
             input);
  return input;
}

// One piece of code, for each case that the options give.
void AuditCode(const Spec& spec, const Arguments& arguments, AuditedCode audited,
               const std::function<audit::Audit(const GivenCase&)>& audit_for,
               AuditOutput& output) {
  if (spec.signature.group.empty() || GivesSignatures(arguments) || arguments.Has("--cases")) {
    const std::string name = audited.id;
    return ForEachCase(spec, arguments, [&](const GivenCase& given) {
      if (arguments.Has("--cases") || GivesManySignatures(arguments))
        audited.id =
            fmt::format("{} for {}", name, arguments.Has("--cases") ? given.id : given.symbol);
      output.Add(audited, audit_for(given));
    });
  }
  if (HasCode(spec)) {
    throw UsageError(fmt::format(
        "{} makes its calls for one function: give --signature, --function or --cases", spec.name));
  }
  output.Add(audited, audit::AuditEachKind([&](const std::string& prototype) {
               Arguments with_prototype = arguments;
               with_prototype.values["--signature"] = {prototype};
               audit::Audit audit;
               ForEachCase(spec, with_prototype,
                           [&](const GivenCase& given) { audit = audit_for(given); });
               return audit;
             }));
}

void AuditBySpec(const Arguments& arguments, AuditOutput& output) {
  Spec loaded = LoadSpec(arguments.One("SPEC"));
  const std::optional<audit::Stub> stub =
      GivesBinary(arguments) ? std::optional(ReadGivenStub(arguments)) : std::nullopt;
  SpecAuditor under(std::move(loaded), arguments);
  const Spec& spec = under.spec;
  if (stub) {
    return AuditCode(
        spec, arguments, {stub->name, spec.name, {OneLine(stub->file)}},
        [&](const GivenCase& it) {
          return under.auditor.AuditStub(WithSymbolsOf(*stub, spec, it), *stub);
        },
        output);
  }
  if (!arguments.Has("--hex"))
    return ForEachCase(spec, arguments,
                       [&](const GivenCase& it) { under.AuditCapture(it, output); });
  const std::string path = arguments.One("--hex");
  const std::string name = path == "-" ? "<stdin>" : path;
  const std::string text = ReadFileUpTo(path == "-" ? "/dev/stdin" : path, kLongestDump);
  if (text.size() > kLongestDump)
    throw InputError(
        {"limit", {name}, fmt::format("a dump may have at most {} bytes", kLongestDump)});
  const audit::MachineCode code = audit::ParseHexDump(name, text);
  AuditCode(
      spec, arguments, {name, spec.name, {OneLine(name)}},
      [&](const GivenCase& it) { return under.auditor.AuditBytes(it.input, code); }, output);
}

int Audit(const Arguments& arguments) {
  const bool gives_code = GivesBinary(arguments) || arguments.Has("--hex");
  if (!gives_code && !arguments.Has("--cases"))
    throw UsageError("audit needs --cases FILE..., --binary FILE --symbol NAME, or --hex FILE");
  if (GivesBinary(arguments) && arguments.Has("--hex"))
    throw UsageError("give either --binary or --hex");
  if (gives_code && !arguments.Has("SPEC"))
    throw UsageError("audit needs a SPEC, such as entry-stub, exit-stub or preserve-all");
  AuditOutput output(arguments);
  arguments.Has("SPEC") ? AuditBySpec(arguments, output) : AuditByRelease(arguments, output);
  return output.Finish();
}

}  // namespace

Command AuditCommand() {
  return {"audit", "Hold machine code that has no spec to a contract",
          "trampc audit entry-stub --binary stubs.o --symbol my_fentry",
          WithCaseOptions(WithBinaryOptions(
              {{"SPEC", SpecOption().help + "; or entry-stub, exit-stub or preserve-all. Without "
                                            "it, that of each case's `kernel`"},
               {"--hex", "The code as bytes in hex, such as a debugger prints; - is standard input",
                "FILE"},
               {"--no-waivers", "Also report the faults that the spec waives", "",
                Option::Arity::kFlag},
               {"--no-unwind", "Do not check a binary's .eh_frame", "", Option::Arity::kFlag},
               FormatOption({"text", "json"}),
               OutputOption()})),
          Audit};
}

}  // namespace trampc::cli

#include "compiler/audit/judge/auditor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "compiler/audit/judge/audit_run.h"
#include "compiler/check/examiner.h"

namespace trampc::audit {
namespace {

constexpr auto kLandingPad = std::to_array<uint8_t>({0xf3, 0x0f, 0x1e, 0xfa});

bool Begins(std::span<const uint8_t> bytes, std::span<const uint8_t> start) {
  return bytes.size() >= start.size() && std::ranges::equal(bytes.first(start.size()), start);
}

}  // namespace

class Auditor::Steps {
 public:
  Steps(const Spec& spec, AuditOptions options)
      : spec_(spec),
        options_(options),
        instantiator_(spec),
        contracts_(spec),
        annotations_(instantiator_) {
    IncludeClaims(instantiator_);
  }

  Audit AuditBytes(const Case& input, MachineCode code) {
    if (std::optional<Audit> refused = Prepare(input)) return std::move(*refused);
    Symbols symbols(input);
    machine::Address origin = program_.origin;
    if (code.origin != 0) origin = {0, static_cast<int64_t>(code.origin)};
    if (origin.symbol == machine::Address::kOwnCode) origin = {symbols.IdOf("code")};
    if (origin.symbol == 0) code.origin = origin.number;
    symbols.InferFrom(origin);
    const bool has_preamble = HasPreamble(code.bytes);
    const uint32_t entry = program_.entry < code.bytes.size() ? program_.entry : 0;
    const Subject subject(SettingFor(symbols, entry), std::move(code), origin);
    Audit audit = RunSubject(subject, symbols, entry, !has_preamble, nullptr);
    if (const std::vector<std::string> names = symbols.Inferred(); !names.empty()) {
      audit.assumptions.insert(
          fmt::format("the code has the right addresses for {}", fmt::join(names, ", ")));
    }
    return audit;
  }

  Audit AuditStub(const Case& input, const Stub& stub) {
    if (std::optional<Audit> refused = Prepare(input)) return std::move(*refused);
    if (!file_ || &file_->stub() != &stub) {
      file_.emplace(stub);
      unwind_.reset();
      if (options_.checks_unwind) unwind_.emplace(*stub.image);
    }
    const UnwindTable* const unwind =
        unwind_ && contracts_.contract().has_return_address ? &*unwind_ : nullptr;
    // A symbol may name the entry itself, and leave the preamble out.
    const uint32_t entry = HasPreamble(stub.code.bytes) ? program_.entry : 0;
    Symbols symbols(input);
    const Subject whole(SettingFor(symbols, entry), *file_, true);
    Audit audit = RunSubject(whole, symbols, entry, false, unwind);
    if (!whole.has_callees() || audit.verdict() != Verdict::kUnknown) return audit;
    // What the callees' code writes may still settle it, but cannot clear what running it showed.
    Audit read = RunSubject(Subject(SettingFor(symbols, entry), *file_, false), symbols, entry,
                            false, unwind);
    const bool has_suspicion = std::ranges::any_of(
        audit.findings, [](const Finding& it) { return it.check != kNotFollowed; });
    return has_suspicion && read.verdict() != Verdict::kBroken ? audit : read;
  }

 private:
  // Works out the contract and the script. Returns the outcome if there can be no audit.
  std::optional<Audit> Prepare(const Case& input) {
    const auto unknown = [](std::string reason) { return Audit{{NotFollowed(std::move(reason))}}; };
    try {
      if (const std::optional<Refusal> refusal = instantiator_.Instantiate(input)) {
        Audit audit =
            unknown("the spec has no contract for a case that it refuses: " + refusal->Text());
        audit.findings[0].claim = spec_.Locate(refusal->span);
        return audit;
      }
      contracts_.Build(instantiator_);
      machine_.ForgetNames();
      annotations_.Start();
      program_ = !HasCode(spec_) ? machine::Program()
                                 : BuildProgram(instantiator_.instance(), encoder_, programs_);
      if (!program_.bytes.empty())
        script_.Record(machine_, program_, contracts_.contract(), annotations_);
      return std::nullopt;
    } catch (const std::length_error& limit) {
      return unknown(fmt::format("the audit does not handle {}", limit.what()));
    }
  }

  const Script* script() const { return program_.bytes.empty() ? nullptr : &script_; }

  bool HasPreamble(std::span<const uint8_t> bytes) const {
    return program_.entry == 0 ||
           (bytes.size() > program_.entry && Begins(bytes, program_.bytes.first(program_.entry)));
  }

  Subject::Setting SettingFor(Symbols& symbols, uint32_t entry) {
    const auto is_routine = [this, &symbols](machine::Address address) {
      const auto calls_it = [&](const Script::Step& it) { return it.routine.address == address; };
      return symbols.is_of_case(address.symbol) || annotations_.IsCode(address) ||
             (script() != nullptr && std::ranges::any_of(script_.steps, calls_it));
    };
    const auto is_return_thunk = [this, &symbols](machine::Address address) {
      return std::ranges::any_of(program_.parts, [&](const machine::Part& part) {
        const Value& thunk = instantiator_.instance().code[part.id].a;
        return part.returns && symbols.Agree({thunk.symbol, thunk.number}, address);
      });
    };
    return {
        symbols,         static_cast<uint32_t>(spec_.code.size()),
        entry,           is_routine,
        is_return_thunk, [this](uint64_t address) { return annotations_.IsGivenAddress(address); }};
  }

  Audit RunSubject(const Subject& subject, Symbols& symbols, uint32_t entry, bool is_guess,
                   const UnwindTable* unwind) {
    Audit audit =
        AuditRun({.spec = spec_,
                  .of_spec = annotations_,
                  .contract = contracts_.contract(),
                  .script = script(),
                  .subject = subject,
                  .symbols = symbols,
                  .unwind = unwind,
                  .waivers_in_force = WaiversInForce(instantiator_.evaluator()),
                  .honours_waivers = options_.honours_waivers,
                  .is_specs_code = std::ranges::equal(subject.own_bytes(), program_.bytes),
                  .may_be_cut = options_.may_be_cut,
                  .is_guess = is_guess})
            .Run(machine_);
    if (is_guess) {
      audit.findings.push_back(
          NotFollowed("the code does not begin with the spec's preamble, so it is not known where "
                      "it is entered"));
    } else {
      CheckLandingPad(subject, entry, audit);
    }
    if (script() != nullptr && !script_.is_whole) {
      audit.findings.push_back(
          NotFollowed("the spec's own code was not followed everywhere, so the order of its calls "
                      "is not known"));
    }
    if (script() != nullptr)
      audit.assumptions.insert(
          "nothing relies on what the contracts leave out, such as patch sites and mitigations");
    for (const Requirement& assumption : spec_.assumptions)
      audit.assumptions.insert(fmt::format("{}: {}", assumption.name, assumption.message));
    return audit;
  }

  void CheckLandingPad(const Subject& subject, uint32_t entry, Audit& audit) const {
    if (!Begins(program_.bytes.subspan(program_.entry), kLandingPad) ||
        Begins(subject.own_bytes().subspan(entry), kLandingPad))
      return;
    const FindingWriter writer(spec_, subject, script());
    Finding finding =
        writer.Describe(CheckName(Check::kTrap), {"the spec's code begins with `endbr64`; without "
                                                  "that, an indirect branch to here may trap"});
    writer.PointAt(subject.IndexAround(subject.program().entry), finding);
    audit.findings.insert(audit.findings.begin(), std::move(finding));
  }

  const Spec& spec_;
  AuditOptions options_;
  Instantiator instantiator_;
  Encoder encoder_;
  ProgramBuilder programs_;
  ContractBuilder contracts_;
  SpecAnnotations annotations_;
  machine::Machine machine_;
  machine::Program program_;  // The spec's own.
  Script script_;
  std::optional<FileCode> file_;
  std::optional<UnwindTable> unwind_;
};

Auditor::Auditor(const Spec& spec, AuditOptions options)
    : steps_(std::make_unique<Steps>(spec, options)) {}
Auditor::~Auditor() = default;

Audit Auditor::AuditBytes(const Case& input, MachineCode code) {
  return steps_->AuditBytes(input, std::move(code));
}

Audit Auditor::AuditStub(const Case& input, const Stub& stub) {
  return steps_->AuditStub(input, stub);
}

}  // namespace trampc::audit

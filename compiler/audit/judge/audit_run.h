// One run of audited code. It tells the machine what the contract says of each routine that the
// code reaches, and collects what the machine finds.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/audit/binary/unwind_table.h"
#include "compiler/audit/judge/findings.h"
#include "compiler/audit/judge/floating_frame.h"
#include "compiler/check/spec_annotations.h"

namespace trampc::audit {

class AuditRun : private machine::Observer, private machine::Annotations {
 public:
  struct Inputs {
    const Spec& spec;
    SpecAnnotations& of_spec;
    const machine::Contract& contract;
    const Script* script;  // Null if the spec has no code. Then the subject may call anything.
    const Subject& subject;
    Symbols& symbols;
    const UnwindTable* unwind = nullptr;
    uint64_t waivers_in_force = 0;
    bool honours_waivers = true;
    bool is_specs_code = false;  // The subject has the very bytes that the spec emits.
    bool may_be_cut = false;     // It is a dump, which may stop short.
    bool is_guess = false;       // It is not known where the subject is entered.
  };

  explicit AuditRun(const Inputs& inputs);

  Audit Run(machine::Machine& machine) &&;

 private:
  static constexpr const char* kUnplacedSlot =
      "a slot of the contract that nothing locates in this code";

  std::optional<machine::Routine> RoutineAt(machine::Address target,
                                            const machine::Part& part) override;
  bool AllowsUnknownRoutines() const override { return inputs_.script == nullptr; }
  const machine::OwnClaims& ClaimsOfProgram() override { return own_claims_; }
  bool IsCode(machine::Address address) const override { return inputs_.of_spec.IsCode(address); }
  bool IsGivenAddress(uint64_t address) const override {
    return inputs_.of_spec.IsGivenAddress(address);
  }
  bool Waives(Check check) override;
  Span SpanOf(machine::LineId line) const override;
  std::string SymbolName(uint32_t symbol) const override { return inputs_.symbols.NameOf(symbol); }
  std::string TokenName(uint32_t token) const override;
  std::string PlaceName(machine::SlotId slot, int64_t offset, int width) const override;

  void Begin(machine::State& state, const machine::Sums& sums) override;
  void Visit(uint32_t offset, const machine::State& before) override;
  void Branch(machine::State& state, const isa::Condition& condition, bool holds) override;
  void BeginCall(machine::State& state, const machine::Routine& routine,
                 const machine::Part& part) override;
  void Resume(machine::State& state) override;
  void Deliver(const machine::State& state, const machine::Word& rax,
               const machine::Part& part) override;
  void NoteOutside(Segment segment, const machine::Word& pointer, uint16_t width,
                   bool is_store) override;
  void NoteUnknownInstruction(const isa::Footprint& footprint) override;
  void NoteFault(const machine::State& state) override;

  machine::Routine AnyRoutine(machine::Address target, const machine::Part& part);
  machine::Routine RoutineOfScript(machine::Address target);
  void JudgeOrder(const Follower::Match& match, const auto& describe_deed);
  void CheckUnwind();
  void CheckRoutinesDiffer(const machine::Routine& routine, machine::Address target);
  bool IsTakenOnTrust(const Fault& fault);
  const Waiver* WaiverOf(const Fault& fault) const;
  void Guess(const char* reason) { guess_ = guess_ != nullptr ? guess_ : reason; }
  void Doubt(std::string_view reason);
  void Add(Finding finding, std::optional<uint32_t> position = std::nullopt);
  void AddDoubtsOfMachine();

  const Inputs inputs_;
  const Subject& subject_;
  FindingWriter writer_;
  FloatingFrame frame_;
  Follower follower_;
  machine::OwnClaims own_claims_;
  Faults faults_{.explains = true, .repeats = kMostFaults};
  Audit audit_;
  size_t idle_reads_ = 0;  // How many of the findings are no fault by themselves.
  std::set<std::pair<bool, std::string>> reported_;
  std::set<Register> misunwound_;
  bool is_astray_ = false;  // From the script; what follows would only confuse.
  bool has_left_ = false;   // On any path.
  bool has_edits_ = false;  // A routine may have changed what is to be restored.
  const char* guess_ =
      nullptr;                  // What the run has had to guess at. Later findings are not certain.
  std::set<uint32_t> trusted_;  // The instructions whose doubts are assumptions.
  std::map<machine::Address, machine::CalleeId> inferred_routines_;

  std::optional<machine::State> deepest_;  // The last before the whole frame is taken down.

  // The instruction that is being done.
  const machine::Sums* sums_ = nullptr;
  const machine::State* state_ = nullptr;
  uint32_t offset_ = 0;
  uint32_t instruction_ = 0;
  std::optional<machine::Address> target_;
  Follower::Match match_;
  std::vector<machine::Claim> claims_;
  std::optional<Span> unwritten_claim_;
};

}  // namespace trampc::audit

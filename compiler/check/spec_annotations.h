// What a spec knows of the code that it made, for the machine to ask.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/instantiate/instantiate.h"
#include "compiler/machine/annotations.h"

namespace trampc {

// All of an array or a struct, which `reads` and `writes` mean by its name.
int64_t SizeOfPlace(const Instance& instance, const Instruction& claim);

// Can the code reach a callee other than by a `call` that names it? Then the claims in front of
// every offer count, and not only those in front of calls.
bool NeedsEarlyClaims(const Spec& spec);

// It speaks of the instantiator's current instance, whose code must have its claims.
class SpecAnnotations : public machine::Annotations {
 public:
  explicit SpecAnnotations(Instantiator& instantiator);

  // Before each run.
  void Start() {
    waivers_in_force_.reset();
    namings_.reset();
    own_claims_.reset();
  }

  std::optional<machine::Routine> RoutineAt(machine::Address target,
                                            const machine::Part& part) override;
  // For an address that reaches a call with no instruction having offered it.
  std::optional<machine::Routine> Declared(machine::Address target) const;
  const machine::OwnClaims& ClaimsOfProgram() override;
  bool IsCode(machine::Address address) const override;
  bool IsGivenAddress(uint64_t address) const override;
  bool Waives(Check check) override;

  Span SpanOf(machine::LineId line) const override;
  std::vector<std::pair<Span, std::string>> UsesOf(machine::LineId line) const override;
  std::string SymbolName(uint32_t symbol) const override;
  std::string TokenName(uint32_t token) const override { return spec_.names[token]; }
  std::string PlaceName(machine::SlotId slot, int64_t offset, int width) const override;

 private:
  std::optional<size_t> FindNaming(machine::Address address, size_t user);
  machine::Routine Offered(size_t offer);
  machine::Claim ClaimOf(const Instruction& claim) const;
  void AppendClaim(const Instruction& claim, std::vector<machine::Claim>& claims) const;
  void RejectIdleClaim(const Instruction& claim, const machine::OwnClaims& earlier) const;
  machine::Named NamedBy(const Instruction& claim, const Value& value) const;
  void ForEachAddress(const auto& visit) const;

  const Spec& spec_;
  Evaluator& evaluator_;
  const Instance& instance_;
  bool has_early_claims_;
  bool has_own_claims_;
  std::vector<machine::ViewRow> rows_;
  std::vector<machine::Claim> claims_;
  // Worked out when a run first needs them.
  std::optional<machine::OwnClaims> own_claims_;
  std::optional<uint64_t> waivers_in_force_;
  std::optional<std::map<machine::Address, std::vector<size_t>>> namings_;
};

// The notes that lead from a statement, through the uses of its blocks, to the user's own line.
std::vector<std::pair<Span, std::string>> NotesOfUses(Span own, const std::vector<Span>& uses,
                                                      bool is_claim);

}  // namespace trampc

#include "compiler/check/spec_annotations.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/program.h"
#include "compiler/check/contract_builder.h"
#include "compiler/check/waivers.h"
#include "compiler/instantiate/names.h"

namespace trampc {
namespace {

using machine::Address;
using machine::Routine;

// How far past a given address its object is taken to reach, or before it.
constexpr uint64_t kReachOfAddress = 1 << 16;

// No routine is taken to be shorter.
constexpr uint64_t kShortestRoutine = 16;

Address AddressOfValue(const Value& value) { return {value.symbol, value.number}; }

machine::CalleeId MachineCallee(CalleeId callee) {
  return callee ? static_cast<machine::CalleeId>(callee.index) : machine::CalleeId::kNone;
}

// The address that an instruction yields or goes to, if it names one.
std::optional<Address> AddressNamedBy(const Instruction& instruction) {
  for (const Value* operand : {&instruction.a, &instruction.b, &instruction.c}) {
    const bool is_address =
        operand->kind == Kind::kWord ||
        (operand->kind == Kind::kMemory && instruction.action.is(isa::Operation::kAddress) &&
         (operand->reg == kRip || operand->reg == kNoRegister));
    if (is_address &&
        (instruction.action.is_machine() || instruction.action.is(DirectiveKind::kOffer)))
      return AddressOfValue(*operand);
  }
  return std::nullopt;
}

machine::ViewRow MachineRow(const Spec& spec, const ViewRow& row) {
  const View& view = spec.views[row.view];
  machine::ViewRow made{view.name, row.name, machine::SlotId{view.base}, {}, row.index_sign};
  if (row.field == kNoIndex) return made;
  const BitField& field = spec.bit_fields[row.field];
  const ViewRow& other = spec.rows[row.other];
  made.field = {other.name, field.name, other.word, field.shift, field.mask()};
  return made;
}

}  // namespace

int64_t SizeOfPlace(const Instance& instance, const Instruction& claim) {
  const Spec& spec = *instance.spec;
  const Expr& place = spec.exprs[instance.SourceOf(claim).a];
  if (place.op == Op::kSlot) {
    const int64_t size = instance.frame.slots[place.number].size;
    return spec.slots[place.number].is_pad() || size == 0 ? std::max<int64_t>(size, 8) : size;
  }
  const uint32_t size = SizeOfMember(spec, place);
  return size != 0 ? size : claim.a.width;
}

bool NeedsEarlyClaims(const Spec& spec) {
  return std::ranges::any_of(spec.code, [&](const Statement& statement) {
    if (statement.action.is(DirectiveKind::kBytes)) return true;
    if (!statement.action.is_branch()) return false;
    const Kind target = spec.exprs[statement.a].type.kind;
    return target == Kind::kWord ? statement.callee && !spec[statement.callee].is_original() &&
                                       !statement.action.is(isa::Operation::kCall)
                                 : target != Kind::kLabel;
  });
}

std::vector<std::pair<Span, std::string>> NotesOfUses(Span own, const std::vector<Span>& uses,
                                                      bool is_claim) {
  if (uses.empty()) return {};
  std::vector<std::pair<Span, std::string>> notes = {
      {uses[0], is_claim ? "at this call" : "used here"}};
  const auto users = std::ranges::find(uses, 0U, &Span::file);
  if ((own.file != 0 || is_claim) && users != uses.begin() && users != uses.end())
    notes.emplace_back(*users, "reached from here");
  return notes;
}

SpecAnnotations::SpecAnnotations(Instantiator& instantiator)
    : spec_(*instantiator.instance().spec),
      evaluator_(instantiator.evaluator()),
      instance_(instantiator.instance()),
      has_early_claims_(NeedsEarlyClaims(spec_)),
      has_own_claims_(std::ranges::any_of(
          spec_.code, [](const Statement& it) { return it.moment != Moment::kCall; })) {
  for (const ViewRow& row : spec_.rows) rows_.push_back(MachineRow(spec_, row));
}

machine::Named SpecAnnotations::NamedBy(const Instruction& claim, const Value& value) const {
  using enum machine::Named::Kind;
  const auto require_below = [&](size_t count, const char* what) {
    if (static_cast<uint64_t>(value.number) < count) return;
    throw SpecFault(spec_, Check::kEvaluation, instance_.SourceOf(claim),
                    fmt::format("the function has no {} word {}", what, value.number));
  };
  const ExprId source = instance_.SourceOf(claim).b;
  const bool is_others = source != kNoExpr && spec_.exprs[source].type.kind == Kind::kOthers;
  if (value.kind == Kind::kSlotAddress)
    return {kFrameAddress, 0, value.number, machine::SlotId{value.slot}, {}, is_others};
  if (value.is_register() || value.is_memory())
    return {.kind = kAtEntry, .place = PlaceOf(value), .is_others = is_others};
  if (value.kind == Kind::kEnd) return {kEnd};
  if (value.kind == Kind::kCallerWord) {
    require_below(evaluator_.placement().words.size(), "argument");
    return {kArgument, 0, value.number};
  }
  if (value.kind == Kind::kResult) {
    require_below(limits::kArgumentWords, "result");
    return {kResult, 0, value.number};
  }
  if (value.kind == Kind::kVerdict) return {kVerdict};
  if (value.kind == Kind::kToken) return {kToken, 0, value.number};
  return {kAddress, value.symbol, value.number};
}

machine::Claim SpecAnnotations::ClaimOf(const Instruction& claim) const {
  using enum machine::Claim::Kind;
  const Statement& statement = instance_.SourceOf(claim);
  const auto about_place = [&](machine::Claim::Kind kind) {
    return machine::Claim{.kind = kind,
                          .line = LineOf(claim.statement),
                          .row = statement.view_row ? &rows_[statement.view_row.index] : nullptr,
                          .place = PlaceOf(claim.a),
                          .value = NamedBy(claim, claim.b),
                          .has_value = statement.b != kNoExpr};
  };
  const machine::LineId line = LineOf(claim.statement);
  switch (claim.action.claim) {
    case ClaimKind::kHolds: return about_place(kHolds);
    case ClaimKind::kReads: return about_place(kReads);
    case ClaimKind::kOwns: return about_place(kOwns);
    case ClaimKind::kWrites: return about_place(kWrites);
    case ClaimKind::kEdits: return about_place(kEdits);
    case ClaimKind::kAborts: return {.kind = kAborts, .line = line};
    case ClaimKind::kReturns:
      return {.kind = kReturns, .line = line, .value = NamedBy(claim, claim.a)};
    case ClaimKind::kGates: return {kGates, MachineCallee(statement.callee), line};
    case ClaimKind::kOwes: return {kOwes, MachineCallee(statement.callee), line};
    case ClaimKind::kSpoils:
    case ClaimKind::kNone: break;
  }
  throw std::logic_error("this is no claim about a routine");
}

// A place that is too wide for one claim gets several.
void SpecAnnotations::AppendClaim(const Instruction& written,
                                  std::vector<machine::Claim>& claims) const {
  const Action action = written.action;
  machine::Claim claim = ClaimOf(written);
  const bool may_be_wide = (action.is(ClaimKind::kReads) || action.is(ClaimKind::kWrites) ||
                            action.is(ClaimKind::kEdits)) &&
                           claim.row == nullptr;
  const Expr& place = spec_.exprs[may_be_wide ? instance_.SourceOf(written).a : 0];
  claim.is_of_dynamic_slot =
      may_be_wide && place.op == Op::kSlot && spec_.slots[place.number].is_dynamic;
  int64_t left = may_be_wide ? SizeOfPlace(instance_, written) : claim.place.width;
  do {
    claim.place.width = std::min(left, machine::kWidestPlace);
    claims.push_back(claim);
    claim.place.number += machine::kWidestPlace;
    claim.has_value = false;  // No value is wider than the first part.
  } while ((left -= machine::kWidestPlace) > 0);
}

// The machine would go by only a part of what it says.
void SpecAnnotations::RejectIdleClaim(const Instruction& claim,
                                      const machine::OwnClaims& earlier) const {
  const Statement& source = instance_.SourceOf(claim);
  if (!claim.action.is(ClaimKind::kHolds)) return;
  const Value& place = claim.a;
  const auto is_of_same = [&](const machine::Claim& it) {
    return it.kind == machine::Claim::Kind::kHolds && it.place.is_register() &&
           it.place.reg == place.reg;
  };
  if (source.moment == Moment::kExit && place.is_register() &&
      (place.reg == kRip || place.reg == kRsp) &&
      std::ranges::any_of(earlier.on_exit, is_of_same)) {
    throw SpecFault(spec_, Check::kEvaluation, source,
                    fmt::format("`on exit` has already given {} a value", RegisterName(place.reg)));
  }
  const int64_t span = int64_t{1} << (8 * std::min<int>(place.width, 4));
  if (claim.b.is_constant() && place.width < 8 &&
      (claim.b.number < -span / 2 || claim.b.number >= span)) {
    throw SpecFault(spec_, Check::kEvaluation, source,
                    fmt::format("{} does not fit in {} bits", claim.b.number, 8 * place.width));
  }
}

const machine::OwnClaims& SpecAnnotations::ClaimsOfProgram() {
  if (own_claims_) return *own_claims_;
  machine::OwnClaims& own = own_claims_.emplace();
  for (size_t i = 0; has_own_claims_ && i < instance_.code.size(); ++i) {
    const Instruction& claim = instance_.code[i];
    const Moment moment = instance_.SourceOf(claim).moment;
    if (moment == Moment::kCall) continue;
    RejectIdleClaim(claim, own);
    AppendClaim(claim, moment == Moment::kEntry  ? own.on_entry
                       : moment == Moment::kBody ? own.on_body
                                                 : own.on_exit);
  }
  return own;
}

Routine SpecAnnotations::Offered(size_t offer) {
  const std::vector<Instruction>& code = instance_.code;
  const Statement& statement = instance_.SourceOf(code[offer]);
  const machine::CalleeId callee = MachineCallee(statement.callee);
  if (spec_[statement.callee].is_original()) return {Routine::Kind::kBody, callee};
  const auto leads_up = [&](const Instruction& it) {
    return it.action.is_claim() && !it.action.is(ClaimKind::kSpoils) &&
           instance_.SourceOf(it).moment == Moment::kCall;
  };
  size_t first = offer;
  while (first > 0 && leads_up(code[first - 1])) --first;
  claims_.clear();
  for (size_t i = first; i < offer; ++i) AppendClaim(code[i], claims_);
  Routine routine{Routine::Kind::kClaimed, callee, claims_};
  if (!has_early_claims_ && !statement.action.is(isa::Operation::kCall))
    routine.doubt = "the routine that this reaches was not held to its extern";
  if (spec_.exprs[statement.operands()[statement.callee_operand]].op == Op::kDisplace)
    routine.doubt = "this goes to an offset from a routine, where its extern may not hold";
  return routine;
}

// Calls `visit` with the domain and the value of each address that the case gives.
void SpecAnnotations::ForEachAddress(const auto& visit) const {
  const auto walk = [&](const auto& self, const Domain& domain, const Value& value) -> void {
    if (value.kind == Kind::kWord) visit(domain, value);
    for (uint32_t i = 0; value.kind == Kind::kList && i < value.size; ++i)
      self(self, domain, value.items[i]);
    for (uint32_t i = 0; value.kind == Kind::kRecord && i < value.size; ++i)
      self(self, spec_.records[domain.type.detail].fields[i].domain, value.items[i]);
  };
  for (size_t i = 0; i < spec_.inputs.size(); ++i)
    walk(walk, spec_.inputs[i].domain, instance_.input->inputs[i]);
}

std::optional<Routine> SpecAnnotations::Declared(Address target) const {
  std::optional<Routine> found;
  ForEachAddress([&](const Domain& domain, const Value& value) {
    const bool is_exact = AddressOfValue(value) == target;
    if (!domain.callee ||
        (!is_exact && (found || value.symbol == 0 || value.symbol != target.symbol)))
      return;
    const bool is_body = spec_[domain.callee].is_original();
    found = {is_body ? Routine::Kind::kBody : Routine::Kind::kClaimed,
             MachineCallee(domain.callee)};
    if (!is_body) found->doubt = "the routine that this reaches was not held to its extern";
    if (!is_exact)
      found->doubt = "this goes to an offset from a routine, which may be no entry of it";
  });
  return found;
}

// The nearest instruction before `user` that names the address, or else the last one after it.
std::optional<size_t> SpecAnnotations::FindNaming(Address address, size_t user) {
  const std::vector<Instruction>& code = instance_.code;
  if (AddressNamedBy(code[user]) == address) return user;
  if (!namings_) {
    namings_.emplace();
    for (size_t i = 0; i < code.size(); ++i) {
      if (const std::optional<Address> named = AddressNamedBy(code[i]))
        (*namings_)[*named].push_back(i);
    }
  }
  const auto found = namings_->find(address);
  if (found == namings_->end()) return std::nullopt;
  const auto after = std::ranges::upper_bound(found->second, user);
  return after != found->second.begin() ? after[-1] : found->second.back();
}

std::optional<Routine> SpecAnnotations::RoutineAt(Address target, const machine::Part& part) {
  const std::optional<size_t> naming = FindNaming(target, part.id);
  if (naming && instance_.SourceOf(instance_.code[*naming]).is_offer()) return Offered(*naming);
  if (std::optional<Routine> declared = Declared(target)) return declared;
  return naming ? std::optional(Routine()) : std::nullopt;
}

bool SpecAnnotations::IsCode(Address address) const {
  bool is_code = false;
  ForEachAddress([&](const Domain& domain, const Value& value) {
    is_code |= domain.callee && value.symbol == address.symbol &&
               (value.symbol != 0 ||
                static_cast<uint64_t>(address.number) - value.number < kShortestRoutine);
  });
  return is_code;
}

bool SpecAnnotations::IsGivenAddress(uint64_t address) const {
  bool is_near = false;
  ForEachAddress([&](const Domain& domain, const Value& value) {
    const auto given = static_cast<uint64_t>(value.number);
    // A small number is not near an address merely because a case gave a small one.
    const uint64_t before = given > 2 * kReachOfAddress ? kReachOfAddress : 0;
    is_near |= domain.is_address && value.symbol == 0 &&
               address - given + before <= before + kReachOfAddress;
  });
  return is_near;
}

bool SpecAnnotations::Waives(Check check) {
  if (!waivers_in_force_) waivers_in_force_ = WaiversInForce(evaluator_);
  return CoveringWaivers(spec_, check, *waivers_in_force_) != 0;
}

Span SpecAnnotations::SpanOf(machine::LineId line) const { return spec_[StatementOf(line)].span; }

std::vector<std::pair<Span, std::string>> SpecAnnotations::UsesOf(machine::LineId line) const {
  const Statement& statement = spec_[StatementOf(line)];
  return NotesOfUses(statement.span, trampc::UsesOf(spec_, statement), statement.action.is_claim());
}

std::string SpecAnnotations::SymbolName(uint32_t symbol) const {
  return instance_.input->SymbolName(symbol);
}

std::string SpecAnnotations::PlaceName(machine::SlotId slot, int64_t offset, int width) const {
  Value place = Value::Of(width == 0 ? Kind::kSlotAddress : Kind::kSlot, offset);
  place.slot = static_cast<uint32_t>(slot);
  return trampc::PlaceName(instance_, place,
                           width > 8 && width == instance_.frame.slots[place.slot].size);
}

}  // namespace trampc

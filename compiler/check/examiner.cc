#include "compiler/check/examiner.h"

#include <utility>

#include "compiler/check/questions.h"
#include "compiler/check/survey.h"

namespace trampc {
namespace {

// One of eight, such that whether an instruction can be encoded depends on nothing else.
unsigned OperandShape(const Value& operand) {
  if (operand.kind == Kind::kRegister)
    return !IsGeneral(operand.reg) ? (IsVector(operand.reg) ? 2 : 3) : operand.width == 8 ? 0 : 1;
  if (operand.is_immediate() && operand.symbol != 0) return 4;
  if (!std::in_range<int32_t>(operand.number))
    return std::in_range<uint32_t>(operand.number) ? 5 : 6;
  return operand.is_immediate() && (operand.number < 1 || operand.number > 31) ? 7 : 0;
}

}  // namespace

void IncludeClaims(Instantiator& instantiator) { IncludeClaimsOfCalls(instantiator); }

uint64_t WaiversInForce(Evaluator& evaluator) {
  const std::vector<Waiver>& waivers = evaluator.spec().waivers;
  uint64_t in_force = 0;
  for (size_t i = 0; i < std::min<size_t>(waivers.size(), 64); ++i) {
    in_force |= uint64_t{TryNumber(evaluator, waivers[i].condition) == 1} << i;
  }
  return in_force;
}

bool IsAllowed(Evaluator& evaluator, bool however_long) {
  const Spec& spec = evaluator.spec();
  const auto is_met = [&](const Requirement& rule) {
    return TryNumber(evaluator, rule.condition) != 0 ||
           (however_long && AsLengthLimit(spec, rule.condition));
  };
  return std::ranges::all_of(spec.requirements, is_met) &&
         std::ranges::all_of(spec.assumptions, is_met);
}

Examiner::Examiner(const Spec& spec)
    : spec_(spec), instantiator_(spec), machine_(spec), shapes_encoded_(spec.code.size()) {
  IncludeClaims(instantiator_);
}

bool Examiner::Guard(Faults& faults, const auto& step) {
  try {
    step();
    return true;
  } catch (const SpecFault& fault) {
    std::ranges::fill(shapes_encoded_, 0);
    faults.Add(fault.check, fault.span, [&] { return Explanation{fault.what()}; });
    return false;
  }
}

bool Examiner::LayOut(const Case& input, bool asks_rules, Faults& faults) {
  return Guard(faults, [&] {
    instantiator_.Start(input);
    if (asks_rules) instantiator_.FindRefusal();
    instantiator_.LayOut();
    Evaluator& evaluator = instantiator_.evaluator();
    const auto setting = [&](Setting key) {
      evaluator.span = &spec_.setting(key).span;
      return evaluator.Evaluate(spec_.setting(key).value);
    };
    machine_.caller = {
        .patch_site = setting(Setting::kPatchSite).number != 0,
        .has_body = setting(Setting::kHasBody).number != 0,
        .stack_alignment = std::max<int64_t>(setting(Setting::kStackAlignment).number, 1),
        .passes = setting(Setting::kPasses).elements(),
        .shares = setting(Setting::kShares).elements()};
    CheckFrame(spec_, instantiator_.instance().frame, machine_.caller, faults);
  });
}

bool Examiner::HasNewOperandShape() {
  bool is_new = false;
  for (const Instruction& instruction : instantiator_.instance().code) {
    if (instruction.action.is_claim() || instruction.action.is_mark()) continue;
    const uint64_t shape = uint64_t{1}
                           << (8 * OperandShape(instruction.a) + OperandShape(instruction.b));
    is_new |= (shapes_encoded_[instruction.statement.index] & shape) == 0;
    shapes_encoded_[instruction.statement.index] |= shape;
  }
  return is_new;
}

bool Examiner::Run(std::span<const Widening> widenings, LoopStates& loops, bool always_encodes,
                   Faults& faults) {
  if (spec_.code.empty()) return false;
  return Guard(faults, [&] {
    instantiator_.Generate();
    if (HasNewOperandShape() || always_encodes) encoder_.Encode(instantiator_.instance());
    machine_.Run(instantiator_, widenings, loops, faults);
  });
}

void Examiner::Examine(const Case& input, Faults& faults) {
  LoopStates unused;
  CheckBitFields(spec_, faults);
  if (LayOut(input, true, faults)) Run({}, unused, true, faults);
}

}  // namespace trampc

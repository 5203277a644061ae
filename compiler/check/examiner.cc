#include "compiler/check/examiner.h"

#include <algorithm>

#include "compiler/check/hooks_called.h"
#include "compiler/check/layout.h"
#include "compiler/instantiate/work_limit.h"

namespace trampc {
namespace {

// To make or run one takes about as long as this many steps of the evaluator.
constexpr size_t kStepsForAnInstruction = 16;

// The program pauses at each register that `bytes` are said to spoil.
class RegisterSpoiler : public machine::Observer {
 public:
  explicit RegisterSpoiler(const Instance& instance) : instance_(instance) {}

  void Pause(uint32_t id, machine::State& state) override {
    state.Spoil(instance_.code[id].a.reg, LineOf(instance_.code[id].statement));
  }

 private:
  const Instance& instance_;
};

}  // namespace

bool HasCode(const Spec& spec) {
  return std::ranges::any_of(spec.code, [](const Statement& it) {
    return it.action.is_machine() || it.action.is(DirectiveKind::kBytes);
  });
}

machine::Program BuildProgram(const Instance& instance, Encoder& encoder,
                              ProgramBuilder& programs) {
  if (!encoder.Encode(instance) || !instance.encoding.origin.is_constant())
    return programs.Build(instance, encoder.code());
  // Refused code is checked too. With no origin, none of its targets is out of reach.
  Instance anywhere = instance;
  anywhere.encoding.origin = {};
  encoder.Encode(anywhere);
  return programs.Build(anywhere, encoder.code());
}

void IncludeClaims(Instantiator& instantiator) {
  if (!NeedsEarlyClaims(*instantiator.instance().spec)) return IncludeClaimsOfCalls(instantiator);
  std::ranges::fill(instantiator.treatments, Treatment::kRun);
}

Examiner::Examiner(const Spec& spec)
    : spec_(spec), instantiator_(spec), contracts_(spec), annotations_(instantiator_) {
  IncludeClaims(instantiator_);
}

bool Examiner::Guard(Faults& faults, const auto& step) {
  try {
    step();
    return true;
  } catch (const SpecFault& fault) {
    faults.Add(fault.check, fault.span, [&] {
      return Explanation{fault.what(), NotesOfUses(fault.span, fault.uses, false)};
    });
    return false;
  }
}

bool Examiner::LayOut(const Case& input, bool asks_rules, Faults& faults) {
  return Guard(faults, [&] {
    instantiator_.Start(input);
    if (asks_rules) instantiator_.FindRefusal();
    instantiator_.LayOut();
    contracts_.Build(instantiator_);
    CheckFrame(spec_, instantiator_.instance().frame, contracts_.contract(), faults);
  });
}

bool Examiner::Run(Faults& faults) {
  if (spec_.code.empty()) return false;
  return Guard(faults, [&] {
    instantiator_.Generate();
    const Instance& instance = instantiator_.instance();
    const machine::Program program = BuildProgram(instance, encoder_, programs_);
    machine_.ForgetNames();
    annotations_.Start();
    RegisterSpoiler spoiler(instance);
    const machine::Outcome& outcome =
        machine_.Run(program, contracts_.contract(), annotations_, spoiler, faults);
    WorkLimit::Charge(kStepsForAnInstruction * (instance.code.size() + outcome.work));
    if (outcome.followed_all) CheckHooksAreCalled(instance, outcome.routines_reached, faults);
  });
}

bool Examiner::Examine(const Case& input, Faults& faults) {
  CheckBitFields(spec_, faults);
  return LayOut(input, true, faults) && Run(faults);
}

}  // namespace trampc

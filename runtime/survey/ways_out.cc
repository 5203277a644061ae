#include "runtime/survey/ways_out.h"

namespace trampc::runtime {
namespace {

// The slot that the linker's stub at `address` jumps through.
std::optional<uint64_t> SlotOfStub(const ElfFile& file, uint64_t address) {
  std::optional<Step> step = Step::Decode(file.BytesAt(address), address);
  if (step && step->is(ZYDIS_MNEMONIC_ENDBR64))
    step = Step::Decode(file.BytesAt(step->end()), step->end());
  return step && step->flow == Step::Flow::kJump ? step->operand : std::nullopt;
}

void AddWayOut(const Survey& survey, const Routine& routine, const Step& step,
               std::vector<WayOut>& ways) {
  const bool is_call = step.flow == Step::Flow::kCall;
  if (step.operand && (is_call || step.flow == Step::Flow::kJump))
    ways.push_back({step.address, *step.operand, true, is_call});
  if (!step.target || routine.code.Contains(*step.target)) return;
  const std::optional<uint64_t> slot = survey.RoutineAround(*step.target) == nullptr
                                           ? SlotOfStub(survey.file, *step.target)
                                           : std::nullopt;
  ways.push_back({step.address, slot.value_or(*step.target), slot.has_value(), is_call});
}

}  // namespace

std::vector<WayOut> WaysOutOf(const Survey& survey, const Routine& routine,
                              const std::function<void(const Step&)>& look) {
  std::vector<WayOut> ways;
  const Range code = routine.code;
  ForEachStep(survey.file.BytesAt(code.start).first(code.size()), code.start,
              [&](const Step& step) {
                AddWayOut(survey, routine, step, ways);
                if (look) look(step);
              });
  if (routine.runs_past_end && &routine != &survey.routines.back())
    ways.push_back({.from = code.end, .address = (&routine)[1].code.start});
  return ways;
}

}  // namespace trampc::runtime

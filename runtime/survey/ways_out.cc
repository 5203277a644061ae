#include "runtime/survey/ways_out.h"

#include "compiler/abi/odd_callees.h"
#include "compiler/isa/dwarf_numbers.h"
#include "runtime/survey/step.h"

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
    ways.push_back({*step.operand, true, is_call});
  if (!step.target || routine.code.Contains(*step.target)) return;
  const std::optional<uint64_t> slot = survey.RoutineAround(*step.target) == nullptr
                                           ? SlotOfStub(survey.file, *step.target)
                                           : std::nullopt;
  ways.push_back({slot.value_or(*step.target), slot.has_value(), is_call});
}

// `look` sees each instruction on the way.
std::vector<WayOut> FindWaysOut(const Survey& survey, const Routine& routine, const auto& look) {
  std::vector<WayOut> ways;
  const Range code = routine.code;
  ForEachStep(survey.file.BytesAt(code.start).first(code.size()), code.start,
              [&](const Step& step) {
                AddWayOut(survey, routine, step, ways);
                look(step);
              });
  if (routine.runs_past_end && &routine != &survey.routines.back())
    ways.push_back({(&routine)[1].code.start});
  return ways;
}

// Follows one routine from its first instruction to its last.
class ReturnAddressWatch {
 public:
  explicit ReturnAddressWatch(const Frames& frames) : frames_(frames) {}

  bool IsReadBy(const Step& step) {
    constexpr uint8_t kLoad = 0x8b;
    const bool is_pop = step.is(ZYDIS_MNEMONIC_POP);
    const bool is_load =
        step.is(ZYDIS_MNEMONIC_PUSH) || (step.is(ZYDIS_MNEMONIC_MOV) && step.info.opcode == kLoad);
    const std::optional<uint8_t> base = is_pop                         ? kRsp
                                        : is_load && !step.has_index() ? step.MemoryBase()
                                                                       : std::nullopt;
    const int64_t distance = is_pop ? 0 : step.info.raw.disp.value;
    bool is_read = false;
    if (base && (*base == kRsp || (*base == kRbp && distance == 8))) {
      if (!row_ || !row_->code.Contains(step.address)) row_ = frames_.RowAt(step.address);
      is_read =
          row_ ? row_->base == DwarfNumber(GeneralRegister(*base)) && row_->distance == distance
               : *base == kRbp || (!has_frame_ && distance == 0);
    }
    has_frame_ |= step.is(ZYDIS_MNEMONIC_PUSH) ||
                  (step.is(ZYDIS_MNEMONIC_SUB) && step.info.raw.modrm.rm == kRsp);
    return is_read;
  }

 private:
  const Frames& frames_;
  std::optional<Frames::Row> row_;
  bool has_frame_ = false;  // A guess, for code with no unwind entry.
};

bool LeadsToOddCallee(ElfFile& file, uint64_t slot) {
  const auto is_it = [&](std::string_view name) {
    return std::ranges::count(Named(file.Imports(), name), slot, &ElfImport::slot) != 0;
  };
  return std::ranges::any_of(kReturningTwice, is_it) || std::ranges::any_of(kActingOnCaller, is_it);
}

}  // namespace

std::vector<WayOut> WaysOutOf(const Survey& survey, const Routine& routine) {
  return FindWaysOut(survey, routine, [](const Step&) {});
}

bool ReadsReturnAddress(const Survey& survey, const Routine& routine) {
  std::vector<const Routine*> reached = {&routine};
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i]->is_known_to_ignore_caller) continue;
    ReturnAddressWatch watch(survey.frames);
    bool is_read = false;
    const auto look = [&](const Step& step) { is_read |= watch.IsReadBy(step); };
    for (const WayOut& way : FindWaysOut(survey, *reached[i], look)) {
      if (way.is_call) continue;
      is_read |= way.is_slot && LeadsToOddCallee(survey.file, way.address);
      const Routine* next = way.is_slot ? nullptr : survey.RoutineAround(way.address);
      if (next != nullptr && std::ranges::count(reached, next) == 0) reached.push_back(next);
    }
    if (is_read) return true;
  }
  for (const Routine* it : reached) it->is_known_to_ignore_caller = true;
  return false;
}

}  // namespace trampc::runtime

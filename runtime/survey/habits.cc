#include "runtime/survey/habits.h"

#include <unordered_set>

#include "compiler/abi/odd_callees.h"
#include "compiler/isa/dwarf_numbers.h"
#include "runtime/survey/instruction.h"
#include "runtime/survey/ways_out.h"

namespace trampc::runtime {
namespace {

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

// Compiled code saves rbx, if it uses it at all, and then overwrites it before anything reads it.
class RbxWatch {
 public:
  void Look(const Instruction& instruction, const Step& step) {
    bool is_read = false;
    bool is_written = false;
    for (const ZydisDecodedOperand& operand : instruction.operands()) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
        is_read |= IsRbx(operand.mem.base) || IsRbx(operand.mem.index);
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || !IsRbx(operand.reg.value)) continue;
      is_read |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
      is_written |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    }
    // Past a branch, the order of the instructions is no longer that in which they run.
    if (is_saved_ && step.flow != Step::Flow::kOn) settled_at = step.address;
    if (!is_read && !is_written) return;
    if (!is_written && IsSave(instruction)) {
      is_saved_ = true;
      return;
    }
    is_shared = !is_saved_ || (is_read && !IgnoresOldValue(instruction));
    settled_at = step.address;
  }

  std::optional<uint64_t> settled_at;
  bool is_shared = false;

 private:
  static bool IsRbx(ZydisRegister name) { return Whole(name) == ZYDIS_REGISTER_RBX; }

  static bool IsSave(const Instruction& instruction) {
    const ZydisDecodedOperand& first = instruction.storage[0];
    if (instruction.info.mnemonic == ZYDIS_MNEMONIC_PUSH)
      return first.type == ZYDIS_OPERAND_TYPE_REGISTER;
    return instruction.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
           first.type == ZYDIS_OPERAND_TYPE_MEMORY && first.size == 64 &&
           (first.mem.base == ZYDIS_REGISTER_RSP || first.mem.base == ZYDIS_REGISTER_RBP);
  }

  static bool IgnoresOldValue(const Instruction& instruction) {
    const ZydisDecodedOperand& source = instruction.storage[1];
    const bool is_twice = source.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          source.reg.value == instruction.storage[0].reg.value;
    switch (instruction.info.mnemonic) {
      case ZYDIS_MNEMONIC_XOR:
      case ZYDIS_MNEMONIC_SUB:
      case ZYDIS_MNEMONIC_SBB: return is_twice;
      case ZYDIS_MNEMONIC_OR:
        return source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && source.imm.value.s == -1;
      default: return false;
    }
  }

  bool is_saved_ = false;
};

bool LeadsToOddCallee(ElfFile& file, uint64_t slot) {
  const auto is_it = [&](std::string_view name) {
    return std::ranges::count(Named(file.Imports(), name), slot, &ElfImport::slot) != 0;
  };
  return std::ranges::any_of(kReturningTwice, is_it) || std::ranges::any_of(kActingOnCaller, is_it);
}

const Routine::Habits& HabitsOf(const Survey& survey, const Routine& routine) {
  if (routine.habits != nullptr) return *routine.habits;
  routine.habits = std::make_shared<Routine::Habits>();
  Routine::Habit& reads = routine.habits->reads_return_address;
  Routine::Habit& shares = routine.habits->shares_rbx;
  ReturnAddressWatch return_address(survey.frames);
  RbxWatch rbx;
  const std::span<const uint8_t> bytes = survey.file.BytesAt(routine.code.start);
  const auto look = [&](const Step& step) {
    reads.is_own |= return_address.IsReadBy(step);
    Instruction instruction;
    if (!rbx.settled_at && step.flow != Step::Flow::kPadding &&
        instruction.Decode(bytes.subspan(step.address - routine.code.start)))
      rbx.Look(instruction, step);
  };
  for (const WayOut& way : WaysOutOf(survey, routine, look)) {
    reads.is_own |= !way.is_call && way.is_slot && LeadsToOddCallee(survey.file, way.address);
    const Routine* next = way.is_slot ? nullptr : survey.RoutineAround(way.address);
    if (next == nullptr) continue;
    if (!way.is_call) reads.passes_to.push_back(next);
    // A cold part goes on with whatever its function has put in rbx.
    if ((!rbx.settled_at || way.from <= *rbx.settled_at) &&
        next->kind == Routine::Kind::kFunction && way.address <= survey.FirstInstructionOf(*next))
      shares.passes_to.push_back(next);
  }
  shares.is_own = rbx.is_shared;
  return *routine.habits;
}

bool HasHabit(const Survey& survey, const Routine& routine,
              Routine::Habit Routine::Habits::*which) {
  std::vector<const Routine*> pending = {&routine};
  std::unordered_set<const Routine*> reached = {&routine};
  while (!pending.empty()) {
    const Routine::Habit& habit = HabitsOf(survey, *pending.back()).*which;
    pending.pop_back();
    if (habit.is_own) return true;
    for (const Routine* next : habit.passes_to) {
      if (reached.insert(next).second) pending.push_back(next);
    }
  }
  // None of them has it, so none need be followed again.
  for (const Routine* it : reached) (*it->habits.*which).passes_to = {};
  return false;
}

}  // namespace

bool ReadsReturnAddress(const Survey& survey, const Routine& routine) {
  return HasHabit(survey, routine, &Routine::Habits::reads_return_address);
}

bool SharesRbx(const Survey& survey, const Routine& routine) {
  return HasHabit(survey, routine, &Routine::Habits::shares_rbx);
}

}  // namespace trampc::runtime

#include "runtime/survey/survey.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/survey/step.h"

namespace trampc::runtime {
namespace {

using Flow = Step::Flow;
using Kind = Routine::Kind;

constexpr uint64_t kEndbrSize = 4;

// The linker's stubs have unwind entries, but are no functions.
bool HoldsFunctions(const ElfSection& section) {
  return section.is_code && !section.name.starts_with(".plt") && section.name != ".iplt";
}

template <typename T>
T Load(std::span<const uint8_t> bytes, size_t offset) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

// It is also jumped to from the middle of a function, with no return address on the stack.
bool IsRetpoline(std::span<const uint8_t> code) {
  const std::optional<Step> first = Step::Decode(code, 0);
  if (!first || first->flow != Flow::kCall || !first->target) return false;
  const std::optional<Step> second = Step::Decode(code.subspan(first->end()), 0);
  return second && second->is(ZYDIS_MNEMONIC_PAUSE);
}

std::vector<Routine> FindRoutines(ElfFile& file, const Frames& frames) {
  std::vector<Routine> starts;
  for (const Range& code : frames.Bounds()) starts.push_back({.code = code, .has_known_end = true});
  const auto add = [&](const ElfFunction& symbol) {
    starts.push_back({.code = {symbol.address, symbol.address + symbol.size},
                      .kind = IsNameOfPart(symbol.name) ? Kind::kPart : Kind::kFunction,
                      .is_named = true,
                      .has_known_end = symbol.size > 0});
  };
  std::ranges::for_each(file.Functions(), add);
  for (const ElfFunction& label : file.Labels()) {
    if (IsNameOfPart(label.name)) add(label);
  }
  std::ranges::sort(starts, {}, [](const Routine& it) { return it.code.start; });

  std::vector<Routine> routines;
  for (Routine next : starts) {
    const ElfSection* section = file.SectionAround(next.code.start);
    if (section == nullptr || !HoldsFunctions(*section)) continue;
    if (!routines.empty() && routines.back().code.Contains(next.code.start)) {
      Routine& last = routines.back();
      if (last.has_known_end) next.code.end = std::max(next.code.end, last.code.end);
      next.has_known_end |= last.has_known_end;
      last.code.end = next.code.start;
      if (last.code.size() == 0) {
        next.is_named |= last.is_named;
        next.kind = std::max(next.kind, last.kind);
        routines.pop_back();
      }
    }
    const uint64_t limit = section->address + section->bytes.size();
    next.code.end = next.has_known_end ? std::min(next.code.end, limit) : limit;
    if (next.code.end > next.code.start) routines.push_back(next);
  }
  return routines;
}

class Sweeper {
 public:
  explicit Sweeper(Survey& survey) : survey_(survey), ways_in_(survey.routines.size()) {
    for (const ElfSection& section : survey.file.sections()) {
      if (!section.is_code) continue;
      code_.start = std::min(code_.start, section.address);
      code_.end = std::max(code_.end, section.address + section.bytes.size());
    }
    if (code_.start > code_.end || code_.end > UINT32_MAX) {
      code_ = {};
      survey.routines.clear();
    }
    uses_.resize(code_.size());
  }

  void Run() {
    for (const ElfSection& section : survey_.file.sections()) {
      if (HoldsFunctions(section)) SweepSection(section);
      if (!section.is_code) ReadPointers(section);
    }
    ReadJumpTables();
    for (const Routine& routine : survey_.routines) Mark(routine.code.start, kTarget);
    for (uint64_t address = code_.start; address < code_.end; ++address) {
      // A pointer into the middle of an instruction is a number that only looks like one.
      const uint8_t uses = uses_[address - code_.start];
      if ((uses & kTarget) != 0 || ((uses & kPointedAt) != 0 && (uses & kInstruction) != 0))
        survey_.targets.push_back(address);
    }
    std::ranges::sort(survey_.padding, {}, &Range::start);
    std::erase_if(survey_.padding, [&](Range run) {
      return std::ranges::any_of(std::span(uses_).subspan(run.start - code_.start, run.size()),
                                 [](uint8_t uses) { return (uses & ~kInstruction) != 0; });
    });
    TellPartsFromFunctions();
  }

 private:
  // Of one byte of code.
  enum Use : uint8_t { kInstruction = 1, kTarget = 2, kPointedAt = 4, kRead = 8 };
  // To a routine's first instruction, from other routines.
  struct WaysIn {
    bool by_call = false;
    bool by_pointer = false;
    bool by_branch = false;
  };
  // A jump from one routine to another, by their numbers.
  struct Crossing {
    size_t from;
    size_t to;
    bool is_to_start;
  };
  struct Table {
    uint64_t address;
    const Routine* user;
    bool is_relative;
  };

  size_t NumberOf(const Routine& routine) const { return &routine - survey_.routines.data(); }

  bool IsFirstInstruction(const Routine& routine, uint64_t address) const {
    return address == routine.code.start || (address == routine.code.start + kEndbrSize &&
                                             address == survey_.FirstInstructionOf(routine));
  }

  void Mark(uint64_t address, Use use) {
    if (code_.Contains(address)) uses_[address - code_.start] |= use;
  }

  void NotePointer(uint64_t address) {
    if (!code_.Contains(address)) return;
    Mark(address, kPointedAt);
    const Routine* routine = survey_.RoutineAround(address);
    if (routine != nullptr && routine->code.start == address)
      ways_in_[NumberOf(*routine)].by_pointer = true;
  }

  // `from` is null for code that lies in no routine.
  void NoteTransfer(const Routine* from, Flow flow, uint64_t address) {
    Mark(address, kTarget);
    const bool is_own = from != nullptr && from->code.Contains(address);
    const Routine* found = is_own ? from : survey_.RoutineAround(address);
    if (found == nullptr) return;
    const size_t to = NumberOf(*found);
    const bool is_to_start = IsFirstInstruction(*found, address);
    if (!is_own && !is_to_start) survey_.routines[to].is_entered_inside = true;
    if (flow == Flow::kCall) {
      ways_in_[to].by_call |= is_to_start;
    } else if (is_own) {
      survey_.routines[to].loops |= is_to_start;
    } else if (from != nullptr) {
      ways_in_[to].by_branch |= is_to_start && flow == Flow::kBranch;
      crossings_.push_back({NumberOf(*from), to, is_to_start});
    }
  }

  void NoteFlagsAfterCall(const Step& step) {
    const uint64_t callee =
        std::exchange(last_callee_, step.flow == Flow::kCall ? step.target.value_or(0) : 0);
    if (callee == 0 || !step.reads_flags()) return;
    if (const Routine* routine = survey_.RoutineAround(callee))
      survey_.routines[NumberOf(*routine)].returns_flags = true;
  }

  void NoteVectors(const ZydisDecodedInstruction& info) {
    const uint8_t bytes = info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX  ? 64
                          : info.encoding != ZYDIS_INSTRUCTION_ENCODING_VEX ? 16
                          : info.mnemonic == ZYDIS_MNEMONIC_KMOVW           ? 64
                                                                            : 16 << info.raw.vex.L;
    survey_.vector_bytes = std::max(survey_.vector_bytes, bytes);
  }

  void NoteAddresses(const Step& step, const Routine* routine) {
    const auto& raw = step.info.raw;
    if (step.target) return NoteTransfer(routine, step.flow, *step.target);
    if (step.operand) Mark(*step.operand, kRead);
    if (step.operand && step.is(ZYDIS_MNEMONIC_LEA)) {
      NotePointer(*step.operand);
      tables_.push_back({*step.operand, routine, true});
    }
    if (step.flow == Flow::kJump && !step.operand && routine != nullptr)
      table_users_.push_back(routine);
    if (survey_.file.IsPositionIndependent()) return;
    if (raw.disp.size >= 32 && !step.operand) Mark(raw.disp.value, kRead);
    if (raw.imm[0].size >= 32) NotePointer(raw.imm[0].value.u);
    if (step.has_memory_operand() && !step.operand && !step.MemoryBase())
      tables_.push_back({static_cast<uint64_t>(raw.disp.value), routine, false});
  }

  // Padding follows an instruction that control does not pass, and fills up to a boundary. A
  // one-byte nop may be a statement of unoptimised code, or belong to a patchable entry.
  void EndPadding() {
    const Range run = std::exchange(run_, {});
    if (run.size() == 0) return;
    const Routine* next = survey_.RoutineAround(run.end);
    const bool ends_at_routine = next != nullptr && next->code.start == run.end;
    if (ends_at_routine ? is_run_wide_ || (is_sure_of_code_ && !BeginsWithNop(*next))
                        : is_run_wide_ && is_sure_of_code_ && run.end % 8 == 0)
      survey_.padding.push_back(run);
  }

  bool BeginsWithNop(const Routine& routine) const {
    const uint64_t first = survey_.FirstInstructionOf(routine);
    const auto step = Step::Decode(survey_.file.BytesAt(first), first);
    return step && step->is(ZYDIS_MNEMONIC_NOP);
  }

  void NotePadding(const Step& step, const Routine* routine) {
    if (step.flow != Flow::kPadding) {
      EndPadding();
      // Compiled code ends in a call only if that never returns.
      is_dead_ = !step.goes_on() || (step.flow == Flow::kCall && routine != nullptr &&
                                     step.end() == routine->code.end);
      is_sure_of_code_ = routine != nullptr && routine->has_known_end;
    } else if (is_dead_) {
      if (step.address != run_.end) EndPadding();
      if (run_.size() == 0) is_run_wide_ = step.info.length > 1;
      run_ = {run_.size() > 0 ? run_.start : step.address, step.end()};
    }
  }

  void SweepStretch(Range code, Routine* routine) {
    if (routine != nullptr) {
      EndPadding();
      is_dead_ = false;
    }
    bool has_code = false;
    ForEachStep(survey_.file.BytesAt(code.start).first(code.size()), code.start,
                [&](const Step& step) {
                  Mark(step.address, kInstruction);
                  NoteFlagsAfterCall(step);
                  has_code |= step.flow != Flow::kPadding;
                  NoteAddresses(step, routine);
                  NotePadding(step, routine);
                  if (routine != nullptr) NoteVectors(step.info);
                });
    if (routine == nullptr) return;
    routine->runs_past_end = !is_dead_;
    if ((!has_code && !routine->is_named) || IsRetpoline(survey_.file.BytesAt(code.start)))
      routine->kind = Kind::kOther;
  }

  void SweepSection(const ElfSection& section) {
    const Range all{section.address, section.address + section.bytes.size()};
    if (survey_.file.SectionAround(all.start) != &section) return;
    auto& routines = survey_.routines;
    auto next = std::ranges::lower_bound(routines, all.start, {},
                                         [](const Routine& it) { return it.code.start; });
    uint64_t address = all.start;
    for (is_dead_ = false; next != routines.end() && all.Contains(next->code.start); ++next) {
      if (address < next->code.start) SweepStretch({address, next->code.start}, nullptr);
      SweepStretch(next->code, &*next);
      address = next->code.end;
    }
    if (address < all.end) SweepStretch({address, all.end}, nullptr);
    EndPadding();
  }

  // A position-independent file has its pointers in its relocations, or in the words that those
  // name.
  void ReadPointers(const ElfSection& section) {
    if (survey_.file.IsPositionIndependent() && !section.is_writable &&
        !section.name.starts_with(".rela"))
      return;
    for (size_t at = -section.address % 8; at + 8 <= section.bytes.size(); at += 8)
      NotePointer(Load<uint64_t>(section.bytes, at));
  }

  void NoteJumpTable(const Table& table, std::span<const uint64_t> targets) {
    // Or else it may be a table of functions, for a tail call.
    const bool is_of_switch = table.is_relative || std::ranges::any_of(targets, [&](uint64_t it) {
                                return table.user->code.Contains(it);
                              });
    for (const uint64_t target : targets) {
      Mark(target, kTarget);
      const Routine* routine = survey_.RoutineAround(target);
      if (routine == nullptr || !IsFirstInstruction(*routine, target)) continue;
      if (routine == table.user) {
        survey_.routines[NumberOf(*routine)].loops_from_afar = true;
      } else if (is_of_switch) {
        NoteTransfer(table.user, Flow::kBranch, target);
      }
    }
  }

  // A table ends where the next thing that code names begins, or at an entry that leads to no code.
  void ReadJumpTables() {
    std::ranges::sort(tables_, {}, &Table::address);
    std::ranges::sort(table_users_);
    for (const Table& table : tables_) {
      if (!std::ranges::binary_search(table_users_, table.user)) continue;
      const auto next = std::ranges::upper_bound(tables_, table.address, {}, &Table::address);
      std::span<const uint8_t> bytes = survey_.file.BytesAt(table.address);
      if (next != tables_.end())
        bytes = bytes.first(std::min(bytes.size(), next->address - table.address));
      const size_t width = table.is_relative ? 4 : 8;
      std::vector<uint64_t> targets;
      for (size_t at = 0; at + width <= bytes.size(); at += width) {
        const uint64_t target = table.is_relative ? table.address + Load<int32_t>(bytes, at)
                                                  : Load<uint64_t>(bytes, at);
        if (!code_.Contains(target)) break;
        targets.push_back(target);
      }
      NoteJumpTable(table, targets);
    }
  }

  // A function that has no name is known by its first unwind row, and by who reaches it. When in
  // doubt it is taken for a part, where a trampoline would spoil the flags and the red zone.
  void TellPartsFromFunctions() {
    std::vector<Routine>& routines = survey_.routines;
    const bool names_every_function =
        std::ranges::any_of(survey_.file.Functions(),
                            [](const ElfFunction& it) { return !it.is_global && it.size > 0; });
    const auto is_sure = [&](size_t i) {
      return routines[i].kind == Kind::kFunction && (routines[i].is_named || ways_in_[i].by_call);
    };
    for (size_t i = 0; i < routines.size(); ++i) {
      if (routines[i].kind != Kind::kFunction) continue;
      const std::optional<Frames::Row> row = survey_.frames.RowAt(routines[i].code.start);
      if (row && !row->is_as_at_entry()) routines[i].kind = row->base ? Kind::kPart : Kind::kOther;
      if (!is_sure(i) && (ways_in_[i].by_branch || names_every_function) &&
          routines[i].kind == Kind::kFunction)
        routines[i].kind = Kind::kPart;
    }
    for (const auto& [from, to, is_to_start] : crossings_) {
      if (!is_to_start && !is_sure(from) && routines[from].kind == Kind::kFunction &&
          routines[to].kind == Kind::kFunction && (is_sure(to) || ways_in_[to].by_pointer))
        routines[from].kind = Kind::kPart;
    }
    std::vector<std::pair<size_t, size_t>> pairs(crossings_.size());
    std::ranges::transform(crossings_, pairs.begin(),
                           [](const Crossing& it) { return std::pair(it.from, it.to); });
    std::ranges::sort(pairs);
    for (const auto& [from, to, is_to_start] : crossings_) {
      if (is_to_start && routines[from].kind == Kind::kPart &&
          std::ranges::binary_search(pairs, std::pair(to, from)))
        routines[to].loops_from_afar = true;
    }
  }

  Survey& survey_;
  Range code_{UINT64_MAX, 0};
  std::vector<uint8_t> uses_;
  std::vector<WaysIn> ways_in_;
  std::vector<Crossing> crossings_;
  std::vector<Table> tables_;  // Any address that a routine names may be that of a jump table.
  std::vector<const Routine*> table_users_;
  uint64_t last_callee_ = 0;
  bool is_dead_ = false;          // Control does not come here from the instruction before.
  bool is_sure_of_code_ = false;  // What lies between routines may be data.
  Range run_;                     // Of padding, so far.
  bool is_run_wide_ = false;
};

}  // namespace

bool IsNameOfPart(std::string_view symbol) {
  return symbol.find(".cold") != symbol.npos || symbol.find(".__part.") != symbol.npos ||
         symbol.ends_with(".eh") || symbol.ends_with(".split");
}

Survey::Survey(ElfFile& surveyed)
    : file(surveyed), frames(surveyed), routines(FindRoutines(surveyed, frames)) {
  Sweeper(*this).Run();
}

const Routine* Survey::RoutineAround(uint64_t address) const {
  const auto found = std::ranges::upper_bound(routines, address, {},
                                              [](const Routine& it) { return it.code.end; });
  return found != routines.end() && found->code.Contains(address) ? &*found : nullptr;
}

uint64_t Survey::FirstInstructionOf(const Routine& routine) const {
  const auto first = Step::Decode(file.BytesAt(routine.code.start), routine.code.start);
  return first && first->is(ZYDIS_MNEMONIC_ENDBR64) ? first->end() : routine.code.start;
}

bool Survey::HasTarget(Range bytes) const {
  const auto found = std::lower_bound(targets.begin(), targets.end(), bytes.start);
  return found != targets.end() && *found < bytes.end;
}

std::span<const Range> Survey::PaddingIn(Range bytes) const {
  return {std::ranges::upper_bound(padding, bytes.start, {}, &Range::end),
          std::ranges::lower_bound(padding, bytes.end, {}, &Range::start)};
}

Survey& SurveyOf(Module& module) {
  if (module.survey == nullptr) {
    module.Functions();
    module.survey = std::make_shared<Survey>(*module.file);
  }
  return *module.survey;
}

}  // namespace trampc::runtime

// A thread can be stopped between two instructions, but never inside one. So a patch that changes
// only one instruction strands no thread, and each way below but the last is such a patch.
#include "runtime/patch/planner.h"

#include <algorithm>
#include <cstring>

#include "compiler/isa/registers.h"
#include "runtime/survey/step.h"
#include "runtime/survey/survey.h"

namespace trampc::runtime {
namespace {

using Style = Entry::Style;

constexpr uint64_t kJumpSize = 5;
constexpr uint64_t kShortJumpSize = 2;
constexpr size_t kMostPushes = 8;
constexpr uint64_t kLongestLoop = 2048;

// The instruction does nothing where the processor keeps no second copy of return addresses.
bool HasShadowStack() {
  uint64_t top = 0;
  asm volatile("rdsspq %0" : "+r"(top));
  return top != 0;
}

// Whether code/moved_code.cc can make it do the same at another address.
bool CanMove(const Step& step) {
  if (step.is(ZYDIS_MNEMONIC_INT3) || (step.operand && step.info.address_width != 64)) return false;
  switch (step.flow) {
    case Step::Flow::kBranch: return step.info.opcode >> 4 == 7 || step.info.opcode >> 4 == 8;
    case Step::Flow::kCall:
      return step.target || (step.info.raw.modrm.reg == 2 && step.MemoryBase() != kRsp &&
                             (step.has_memory_operand() || step.info.raw.modrm.rm != kRsp ||
                              step.info.raw.rex.B != 0));
    default: return true;
  }
}

bool IsCall(const Step& step) { return step.flow == Step::Flow::kCall; }

}  // namespace

// Addresses in here are the file's own.
class Planner::Search {
 public:
  Search(Module& module, const Routine& routine, ModulePlans& plans,
         const FindLanding& find_landing)
      : module_(module),
        survey_(SurveyOf(module)),
        routine_(routine),
        claims_(plans.claims),
        find_landing_(find_landing) {}

  Plan Run(bool is_alone) {
    if (const char* const refusal = ReadFirstSteps()) return {.refusal = refusal};
    for (const bool is_last_resort : {false, true}) {
      // A call that has moved must push its old return address, which the processor does not
      // foresee.
      may_move_call_ = is_last_resort && !HasShadowStack();
      may_straddle_ = is_last_resort && is_alone;
      for (size_t i = first_; i <= last_; ++i) {
        if (TryWhole(i) || TryHop(i)) return {entry_};
      }
      if (is_alone && TryWide()) return {entry_};
      for (size_t i = first_; i <= last_; ++i) {
        if (TryPun(i)) return {entry_};
      }
    }
    return {.refusal = Explain(is_alone)};
  }

 private:
  // Returns why there can be no plan, or null.
  const char* ReadFirstSteps() {
    const Range code = routine_.code;
    if (routine_.loops_from_afar)
      return "a jump table or its cold part leads back to its first instruction";
    const size_t wanted = routine_.loops ? kLongestLoop : kMostPushes + 2 * kJumpSize;
    for (uint64_t at = code.start; at < code.end && steps_.size() < wanted;
         at = steps_.back().end()) {
      const std::optional<Step> step = Step::Decode(survey_.file.BytesAt(at), at);
      if (!step || step->end() > code.end) break;
      steps_.push_back(*step);
    }
    first_ = last_ = !steps_.empty() && steps_[0].is(ZYDIS_MNEMONIC_ENDBR64);
    if (steps_.size() <= first_) return "it begins with no instruction that Zydis knows";
    if (routine_.loops) return CoverLoop();
    while (last_ + 1 < steps_.size() && last_ - first_ < kMostPushes &&
           steps_[last_].pushes_register() && !HasTargetIn(steps_[last_ + 1].address, 1))
      ++last_;
    return nullptr;
  }

  // Its hooks would run on each turn. So all of the loop moves, and turns in the copy.
  const char* CoverLoop() {
    const auto hides_a_way_back = [](const Step& step) {
      return step.flow == Step::Flow::kJump && !step.target;
    };
    uint64_t end = steps_[first_].end();
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (!step.target || IsCall(step) || !Range{routine_.code.start, end}.Contains(*step.target))
        continue;
      end = step.end();
      least_moved_ = i + 1;
    }
    const auto begins_step = [&](const Step& step) {
      return !step.target || !Range{routine_.code.start, end}.Contains(*step.target) ||
             std::ranges::binary_search(steps_, *step.target, {}, &Step::address);
    };
    const bool can_move =
        steps_.back().end() == routine_.code.end && !routine_.is_entered_inside &&
        std::ranges::all_of(steps_, begins_step) &&
        std::ranges::none_of(std::span(steps_).first(least_moved_), IsCall) &&
        (least_moved_ == steps_.size() || std::ranges::none_of(steps_, hides_a_way_back));
    return can_move ? nullptr
                    : "it loops back to its first instruction, and the loop cannot be moved";
  }

  bool HasTargetIn(uint64_t start, uint64_t size) const {
    return survey_.HasTarget({start, start + size});
  }

  bool IsIntact(Range bytes) const {
    const std::span<const uint8_t> in_file = survey_.file.BytesAt(bytes.start);
    return in_file.size() >= bytes.size() &&
           module_.IsCode({module_.base + bytes.start, module_.base + bytes.end}) &&
           std::memcmp(in_file.data(), At(module_.base + bytes.start), bytes.size()) == 0;
  }

  bool IsFree(Range bytes) const {
    for (auto claim = claims_.lower_bound(bytes.start - std::min(bytes.start, kJumpSize));
         claim != claims_.end() && claim->first < bytes.end; ++claim) {
      if (claim->second.end > bytes.start && claim->second.function != routine_.code.start)
        return false;
    }
    return IsIntact(bytes);
  }

  void Claim(uint64_t start, uint64_t size) {
    Planner::Claim& claim = claims_[start];
    claim = {std::max(claim.end, start + size), routine_.code.start};
  }

  // With the padding after it, if control never gets there.
  uint64_t EndOfRoom(const Step& step) const {
    const std::span<const Range> padding = survey_.PaddingIn({step.end(), step.end() + 1});
    return padding.empty() ? step.end() : padding[0].end;
  }

  // Whether `size` bytes can change at step `at`, if the steps before `end` move. Sets `entry_`.
  bool CanPatch(Style style, size_t at, size_t end, uint64_t size) {
    const uint64_t address = steps_[at].address;
    const std::span moved = std::span(steps_).first(std::max(end, least_moved_));
    const Range code{routine_.code.start, moved.back().end()};
    if (!std::ranges::all_of(moved, CanMove) || (!may_move_call_ && IsCall(moved.back())))
      return false;
    if (!may_straddle_ && IsStraddling(module_.base + address, size)) return false;
    if (!IsFree({address, address + size}) || !IsIntact({code.start, steps_[end - 1].end()}))
      return false;
    const std::span<const uint8_t> bytes = survey_.file.BytesAt(code.start).first(code.size());
    entry_ = {.at = module_.base + address,
              .style = style,
              .size = static_cast<uint8_t>(size),
              .pushes = static_cast<uint8_t>(at - first_),
              .moved = {bytes.begin(), bytes.end()}};
    std::memcpy(entry_.original.data(), At(entry_.at), size);
    return true;
  }

  // A jump into the middle of an instruction, as over a lock prefix, would find the patch.
  bool HasRoom(size_t i, uint64_t size) const {
    const Step& step = steps_[i];
    return EndOfRoom(step) - step.address >= size && !HasTargetIn(step.address + 1, size - 1);
  }

  bool TryWhole(size_t i) {
    if (!HasRoom(i, kJumpSize) || !CanPatch(Style::kWhole, i, i + 1, kJumpSize)) return false;
    Claim(steps_[i].address, kJumpSize);
    return true;
  }

  // Padding inside a function has that function's unwind rules, which must suit this jump too.
  bool SuitsUnwinders(uint64_t relay, size_t pushes) const {
    const Routine* around = survey_.RoutineAround(relay);
    if (around == nullptr) return true;
    const std::optional<Frames::Row> row = survey_.frames.RowAt(relay);
    return !row || (pushes == 0 && row->is_as_at_entry() && !row->has_saved_registers);
  }

  bool TryHop(size_t i) {
    if (!HasRoom(i, kShortJumpSize) || !CanPatch(Style::kHop, i, i + 1, kShortJumpSize))
      return false;
    const uint64_t next = steps_[i].address + kShortJumpSize;
    const Range reach{next - std::min<uint64_t>(next, -INT8_MIN), next + INT8_MAX + kJumpSize};
    for (const Range& run : survey_.PaddingIn(reach)) {
      // A very short function needs the start of the padding that follows it.
      const Routine* before = survey_.RoutineAround(run.start - 1);
      const uint64_t spared =
          before != nullptr ? survey_.FirstInstructionOf(*before) + kJumpSize : 0;
      const uint64_t end = std::min(run.end, reach.end);
      for (uint64_t relay = std::max({run.start, reach.start, spared}); relay + kJumpSize <= end;
           ++relay) {
        const bool is_under_patch = relay < next && relay + kJumpSize > steps_[i].address;
        if (is_under_patch || !IsFree({relay, relay + kJumpSize})) continue;
        if (!SuitsUnwinders(relay, entry_.pushes)) break;
        entry_.relay = module_.base + relay;
        Claim(steps_[i].address, kShortJumpSize);
        Claim(relay, kJumpSize);
        return true;
      }
    }
    return false;
  }

  bool TryWide() {
    const uint64_t start = steps_[first_].address;
    size_t last = first_;
    while (last + 1 < steps_.size() && steps_[last].end() < start + kJumpSize &&
           steps_[last].goes_on() && !IsCall(steps_[last]))
      ++last;
    // The branches of a loop that has moved no longer lead here.
    const bool is_in_loop = least_moved_ > last;
    if (EndOfRoom(steps_[last]) < start + kJumpSize ||
        (!is_in_loop && HasTargetIn(start + 1, kJumpSize - 1)) ||
        !CanPatch(Style::kWide, first_, last + 1, kJumpSize))
      return false;
    Claim(start, kJumpSize);
    return true;
  }

  // `e9 xx 48 89 fb` over a two-byte instruction leads to one of 256 addresses, whatever xx is.
  bool TryPun(size_t i) {
    const Step& step = steps_[i];
    const uint64_t size = step.info.length;
    const Range jump{step.address, step.address + kJumpSize};
    if (size >= kJumpSize || !HasRoom(i, size) || !CanPatch(Style::kPun, i, i + 1, size) ||
        !IsFree(jump))
      return false;
    // To borrow the start of the next function would take its own patch from it.
    const Routine* next = survey_.RoutineAround(jump.end - 1);
    if (jump.end > routine_.code.end && next != nullptr) return false;
    int32_t distance = 0;
    std::memcpy(&distance, At(entry_.at + 1), sizeof distance);
    const uint64_t choices = uint64_t{1} << 8 * (size - 1);
    const uint64_t lowest = entry_.at + kJumpSize + (distance & -static_cast<int64_t>(choices));
    entry_.relay =
        find_landing_({lowest, lowest + choices}, module_, module_.base + routine_.code.start);
    if (entry_.relay != 0) Claim(jump.start, kJumpSize);
    return entry_.relay != 0;
  }

  std::string Explain(bool is_alone) const {
    const Step& first = steps_[first_];
    const uint64_t end = std::min(first.address + kJumpSize, routine_.code.end);
    if (!IsIntact({routine_.code.start, end}))
      return "its first bytes are not those of its file; a breakpoint or another patch may be "
             "there";
    if (!CanMove(first)) return "its first instruction cannot run at another address";
    const char* const why_not_wide =
        routine_.code.size() < kJumpSize                ? "it is shorter than a jump"
        : HasTargetIn(first.address + 1, kJumpSize - 1) ? "a branch leads into its first five bytes"
        : !is_alone ? "another thread may be among its first instructions"
                    : "its first five bytes cannot all be replaced";
    return std::string(why_not_wide) +
           ", and no place for a shorter jump to lead to is free, or left by its neighbours";
  }

  Module& module_;
  const Survey& survey_;
  const Routine& routine_;
  std::map<uint64_t, Planner::Claim>& claims_;
  const FindLanding& find_landing_;
  std::vector<Step> steps_;
  size_t first_ = 0;  // The jump may replace any of these steps.
  size_t last_ = 0;
  size_t least_moved_ = 0;
  bool may_move_call_ = false;
  bool may_straddle_ = false;
  Entry entry_;
};

Plan Planner::PlanFor(Module& module, uint64_t function, bool is_alone) {
  ModulePlans& plans = modules_[&module];
  if (const auto known = plans.entries.find(function); known != plans.entries.end()) {
    const Entry& entry = known->second;
    // A debugger may have come since.
    const uint64_t used =
        entry.at - function + (entry.style == Style::kPun ? kJumpSize : entry.size);
    const bool is_intact =
        std::memcmp(module.file->BytesAt(function - module.base).data(), At(function), used) == 0;
    if (is_intact && (is_alone || (entry.style != Style::kWide && entry.can_be_taken_back())))
      return {entry};
  }
  const Routine* routine = SurveyOf(module).RoutineAround(function - module.base);
  if (routine == nullptr || routine->code.start != function - module.base)
    return {.refusal = "no symbol or unwind entry says that a function starts there"};
  if (routine->kind == Routine::Kind::kPart)
    return {.refusal = "it is a part of another function, which jumps to it"};
  if (routine->kind == Routine::Kind::kOther) return {.refusal = "it is not entered by a call"};
  if (module.file->HasSection(".gopclntab") && !SurveyOf(module).frames.RowAt(routine->code.start))
    return {.refusal = "it is Go code, whose stacks are small and may move"};
  Plan plan = Search(module, *routine, plans, find_landing_).Run(is_alone);
  if (plan.refusal.empty()) plans.entries[function] = plan.entry;
  return plan;
}

}  // namespace trampc::runtime

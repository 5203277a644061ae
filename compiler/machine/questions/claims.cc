// At each call, does the routine find what its claims and its views say?
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/machine/frame.h"
#include "compiler/machine/limits.h"
#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

std::optional<uint64_t> ReadField(const Word& word, const ViewField& field) {
  const Bits bits = word.bits();
  if ((bits.unknown & field.mask) != 0) return std::nullopt;
  return (bits.value & field.mask) >> field.shift;
}

class Judgement {
 public:
  // `when` is null for a routine's claim.
  Judgement(Run& run, const Claim& claim, Check check = Check::kCallee, const char* when = nullptr)
      : run_(run),
        claim_(claim),
        check_(check),
        when_(when),
        row_(claim.row),
        place_(claim.place) {}

  void Make() {
    if (!HasBase(place_) || (row_ != nullptr && row_->index_sign != 0 && !FollowIndex())) return;
    if (!IsAboveRsp(place_, row_)) return;
    if (place_.width > 8 && claim_.kind == Claim::Kind::kReads) return JudgeWide();
    if (claim_.kind == Claim::Kind::kHolds && claim_.value.kind == Named::Kind::kAtEntry)
      return JudgeAtEntry();
    Word found = Peek(run_, place_);
    const bool is_plain = std::ranges::all_of(found, &Byte::is_plain);
    if (!is_plain && !JudgeMissing(found)) return;
    if (claim_.kind == Claim::Kind::kOwns) return JudgeOwner(found);
    if (claim_.kind == Claim::Kind::kReads) return;
    row_ != nullptr && row_->is_field() ? JudgeField(found, *row_->field) : JudgeValue(found);
  }

 private:
  bool HasBase(const Place& place) {
    if (place.slot == SlotId::kNone || OriginOf(run_.contract, run_.state(), place.slot))
      return true;
    CheckSlotHasBase(run_, place);
    return false;
  }

  // The call and the routine overwrite all that is below rsp, red zone or not.
  bool IsAboveRsp(const Place& place, const ViewRow* row) {
    const std::optional<int64_t> offset =
        place.is_memory() ? StackOffsetOf(run_, place) : std::nullopt;
    if (!offset || *offset >= run_.state().shape.rsp) return true;
    run_.Fail(row != nullptr ? Check::kView : check_, [&] {
      return Explanation{fmt::format("{} lies below rsp, where {} overwrites it",
                                     row != nullptr ? ViewPlace() : DescribePlace(run_, place),
                                     when_ == nullptr ? "the call" : "the next call")};
    });
    return false;
  }

  int64_t Base() const { return run_.contract.slot(row_->base).offset; }

  std::string ViewPlace() const {
    return fmt::format("{}[{}]{}", row_->view, (place_.number - Base()) / 8,
                       row_->is_field() ? fmt::format(".{}", row_->field->name) : "");
  }

  // The hook reads its index out of another word of the view.
  bool FollowIndex() {
    const ViewField& field = *row_->field;
    Place source = place_;
    source.number = Base() + 8 * int64_t{field.word};
    const Word word = Peek(run_, source);
    const std::optional<uint64_t> index = ReadField(word, field);
    if (index && *index <= INT32_MAX) {
      place_.number += 8 * row_->index_sign * static_cast<int64_t>(*index);
      return true;
    }
    // The row of that word reports it, unless a waiver would then leave this row unchecked.
    if (word.has(Tag::kReported) ||
        (word.has(Tag::kUnwritten) && !run_.annotations.Waives(Check::kUnwritten)))
      return false;
    run_.Fail(Check::kView, [&] {
      return Explanation{fmt::format("`{}` is found through `{}.{}`, but that word holds {}",
                                     row_->name, field.row, field.name, Describe(run_, word))};
    });
    return false;
  }

  bool IsResultBeforeBody() const {
    return claim_.value.kind == Named::Kind::kResult &&
           run_.state().duties.progress == Duties::kBeforeBody;
  }

  // How many bytes of the place the claim speaks of.
  int Bytes() const {
    const Named& value = claim_.value;
    const int width = std::min<int>(place_.width, 8);
    const bool is_result = value.kind == Named::Kind::kResult && !IsResultBeforeBody();
    if (claim_.kind != Claim::Kind::kHolds || (value.kind != Named::Kind::kArgument && !is_result))
      return width;
    const std::span<const WordPlace> words =
        is_result ? run_.contract.results : run_.contract.arguments;
    return static_cast<uint64_t>(value.number) < words.size() ? words[value.number].bytes : width;
  }

  // Returns whether to go on, with what `found` then holds.
  bool JudgeMissing(Word& found) {
    // An argument that is missing from a view is the view's fault, however the word came to be
    // empty.
    if (claim_.kind == Claim::Kind::kHolds && claim_.value.kind == Named::Kind::kArgument)
      return true;
    const std::span<Byte> bytes = std::span(found).first(Bytes());
    const Word before = found;
    Place named = place_;
    if (const SlotId slot = SlotAt(run_.contract, place_.slot, place_.number);
        row_ != nullptr && slot != SlotId::kNone)
      named.slot = slot;
    CheckWritten(run_, named, bytes);
    const bool was_empty = std::any_of(before.begin(), before.begin() + Bytes(),
                                       [](Byte byte) { return byte.tag() == Tag::kUnwritten; });
    return !was_empty || run_.annotations.Waives(Check::kUnwritten);
  }

  void JudgeWide() {
    std::vector<Byte> bytes(place_.width);
    LoadBytes(run_, place_, bytes);
  }

  // It may be wider than a word. A register that is narrower holds the first bytes.
  void JudgeAtEntry() {
    const Place& source = claim_.value.place;
    const size_t size = place_.is_register() || place_.width < 8
                            ? std::min(place_.width, source.width)
                            : source.width;
    Wide found;
    Wide wanted;
    PeekBytes(run_, Resized(place_, size), std::span(found).first(size));
    ReadAtEntry(run_, claim_.value, std::span(wanted).first(size));
    if (wanted[0].tag() == Tag::kReported) return;
    for (size_t at = 0; at < size; at += 8) {
      const int bytes = std::min<int>(size - at, 8);
      const bool is_flags = source.is_register() && source.reg == kRflags;
      if (is_flags ? AreFlagsOfEntry(run_, WordIn(found, at))
                   : Matches(WordIn(found, at), WordIn(wanted, at), bytes))
        continue;
      return Fail(Check::kView, [&] {
        return std::pair(
            is_flags ? "the caller's flags" : Describe(run_, WordIn(wanted, at), bytes),
            Describe(run_, WordIn(found, at), bytes));
      });
    }
  }

  void JudgeValue(const Word& found) {
    const Named& value = claim_.value;
    if (value.kind == Named::Kind::kFrameAddress && !value.is_others) {
      Place slot = MemoryPlace(kRbp, value.number);
      slot.slot = value.slot;
      if (!HasBase(slot) || (run_.contract.slot(slot.slot).size > 0 && !IsAboveRsp(slot, nullptr)))
        return;
    }
    const Word wanted = IsResultBeforeBody() ? Word::Constant(0) : WordOf(run_, value);
    const bool may_be_override = wanted == Word::Named(Tag::kResult);
    if (Matches(found, wanted, Bytes()) ||
        (may_be_override && Matches(found, Word::Named(Tag::kOverride), Bytes())))
      return;
    Fail(Check::kView, [&] {
      return std::pair(IsResultBeforeBody() ? "zero, before the body" : Describe(run_, wanted),
                       Describe(run_, found, Bytes()));
    });
  }

  void JudgeField(const Word& found, const ViewField& field) {
    const std::optional<uint64_t> bits = ReadField(found, field);
    if (bits == claim_.value.number || found.has(Tag::kReported)) return;
    Fail(Check::kView, [&] {
      return std::pair(std::to_string(claim_.value.number),
                       bits ? std::to_string(*bits) : Describe(run_, found));
    });
  }

  void JudgeOwner(const Word& found) {
    const int64_t owner = claim_.value.number;
    const Word mine = Word::Named(run_.sums.Owned(owner));
    const int64_t offset = StackOffsetOf(run_, place_).value_or(0);
    auto& offsets = run_.workspace.owned_offsets;
    auto first = std::ranges::find(offsets, mine.front(), &std::pair<Byte, int64_t>::first);
    if (first == offsets.end()) first = offsets.insert(first, {mine.front(), offset});
    const bool is_first = !run_.state().duties.has_seen(mine.front());
    run_.workspace.owned_now.emplace_back(mine.front(), offset);
    if (first->second == offset &&
        (Matches(found, mine) || (is_first && Matches(found, Word::Constant(0)))))
      return;
    Fail(Check::kOwnership, [&] {
      return std::pair(is_first ? fmt::format("zero for owner {}", owner)
                                : fmt::format("what owner {} left at {}", owner,
                                              Describe(run_, Word::Stack(first->second))),
                       Describe(run_, found));
    });
  }

  void Fail(Check check, const auto& describe_wanted_and_found) {
    run_.Fail(row_ != nullptr ? check : check_, [&] {
      const auto [wanted, found] = describe_wanted_and_found();
      if (when_ != nullptr) {
        const std::string place = fmt::format("{}, {}", when_, DescribePlace(run_, place_));
        return Explanation{
            .message = fmt::format("{} should hold {}, but holds {}", place, wanted, found),
            .place = place};
      }
      if (row_ == nullptr) {
        return Explanation{fmt::format("the callee expects {} in {}, but finds {}", wanted,
                                       DescribePlace(run_, place_), found)};
      }
      Explanation explanation{
          fmt::format("{} should hold {}, but holds {}", ViewPlace(), wanted, found)};
      explanation.place = ViewPlace();
      if (const SlotId id = SlotAt(run_.contract, place_.slot, place_.number);
          id != SlotId::kNone) {
        const Slot& slot = run_.contract.slot(id);
        explanation.notes.emplace_back(slot.span, fmt::format("that word is in `{}`", slot.name));
        explanation.remarks[static_cast<uint32_t>(id)] =
            fmt::format("read as {}.{}", row_->view, row_->name);
      }
      return explanation;
    });
  }

  Run& run_;
  const Claim& claim_;
  Check check_;
  const char* when_;
  const ViewRow* row_;
  Place place_;
};

// The caller knows memory by the registers that it gave.
void JudgeCallersMemory(Run& run, Claim claim, Check check, const char* when) {
  State& state = run.state();
  if (claim.place.reg == kRsp) claim.place.number -= state.shape.rsp;
  const auto at_exit = std::exchange(state.generals, run.at_entry().generals);
  Judgement(run, claim, check, when).Make();
  state.generals = at_exit;
}

}  // namespace

void CheckClaim(Run& run, const Claim& claim) {
  switch (claim.kind) {
    case Claim::Kind::kHolds:
    case Claim::Kind::kReads:
    case Claim::Kind::kOwns: return Judgement(run, claim).Make();
    case Claim::Kind::kWrites:
    case Claim::Kind::kEdits:
    case Claim::Kind::kAborts:
    case Claim::Kind::kReturns:
    case Claim::Kind::kGates:
    case Claim::Kind::kOwes: return;
  }
}

std::vector<Claim> SpreadOverSlot(const Run& run, const Claim& claim) {
  if (!claim.is_of_dynamic_slot || !OriginOf(run.contract, run.state(), claim.place.slot))
    return {claim};
  std::vector<Claim> parts;
  const int64_t size =
      std::min(SizeOf(run.contract, run.state(), claim.place.slot), 8 * Stack::kMostWords);
  for (int64_t at = 0; at < size; at += kWidestPlace) {
    Place& place = parts.emplace_back(claim).place;
    place.number += at;
    place.width = std::min(size - at, kWidestPlace);
  }
  return parts;
}

void CheckOwnClaims(Run& run, std::span<const Claim> claims, Check check, const char* when) {
  const LineId line = run.line;
  const bool is_at_exit = claims.data() == run.claims.on_exit.data();
  for (const Claim& claim : claims) {
    const Place& place = claim.place;
    if (is_at_exit && place.is_register() && (place.reg == kRip || place.reg == kRsp)) continue;
    run.line = claim.line;
    if (is_at_exit && place.is_memory() && place.slot == SlotId::kNone) {
      JudgeCallersMemory(run, claim, check, when);
      continue;
    }
    for (const Claim& part : SpreadOverSlot(run, claim)) Judgement(run, part, check, when).Make();
  }
  run.line = line;
}

}  // namespace trampc::machine

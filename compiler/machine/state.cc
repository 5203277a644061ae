#include "compiler/machine/state.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace trampc::machine {
namespace {

// Both are in order.
template <typename T>
bool Unite(std::vector<T>& items, const std::vector<T>& others) {
  if (std::ranges::includes(items, others)) return false;
  std::vector<T> all;
  std::ranges::set_union(items, others, std::back_inserter(all));
  items = std::move(all);
  return true;
}

// Some names cover other values: a hook that was skipped gives the verdict zero, an owner that has
// not run yet must find zero, and a verdict that replaces the body is the result.
bool Covers(const Word& name, const Word& word, const Duties& duties_of_word) {
  if (name.is(Tag::kVerdict)) return word.is_zero() && !duties_of_word.has_untested_verdict;
  if (name.is(Tag::kOwned)) return word.is_zero() && !duties_of_word.has_seen(name.front());
  return word.is(Tag::kOverride) && name == Word::Named(Tag::kResult);
}

}  // namespace

bool Duties::has_seen(Byte owner) const { return std::ranges::binary_search(owners_seen, owner); }

bool Duties::Absorb(const Duties& other) {
  const auto summary = [this] {
    return std::tuple(progress, has_untested_verdict, owed, forbidden, gated, gate);
  };
  const auto before = summary();
  progress |= other.progress;
  has_untested_verdict |= other.has_untested_verdict;
  owed |= other.owed;
  forbidden |= other.forbidden;
  // A test can settle only what waits for it on both paths.
  gated &= gate == other.gate ? other.gated : 0;
  return Unite(owners_seen, other.owners_seen) || summary() != before;
}

Word State::ControlsAtEntry() {
  Word controls = EntryWord(kNoRegister).Low(kX87Control + 2);
  // The upper half of mxcsr is reserved.
  controls[kMxcsr + 2] = controls[kMxcsr + 3] = Byte::Number(0);
  return controls;
}

void State::Reset(const Contract& contract) {
  shape = {};
  for (int number = 0; number < kGeneralRegisters; ++number)
    generals[number] = EntryWord(GeneralRegister(number));
  flags = {};
  if (!contract.convention->clears_direction) flags = {.known = 0, .as_at_entry = isa::kAllFlags};
  ForgetTest();
  saved_test = Word::Opaque();
  tests_saved = 0;
  controls = ControlsAtEntry();
  stack.Reset(contract.pushed_words, contract.return_bytes() / 8 - contract.pushed_words);
  vectors.Reset();
  x87.clear();
  outside.clear();
  shares.clear();
  for (uint32_t i = 0; i < contract.shares.size(); ++i)
    shares.push_back(Word::Named(Tag::kShared, i));
  duties = {.owners_seen = std::move(duties.owners_seen)};
  duties.owners_seen.clear();
  for (size_t i = 0; i < contract.callees.size(); ++i)
    duties.forbidden |= uint64_t{contract.callees[i].waits} << i;
  released = 8 * contract.pushed_words;
  overshoot.reset();
  jumps_back.clear();
  marks.clear();
  // Only these come of a call, which forgets the name's old meaning first.
  constexpr uint32_t kOfCalls =
      BitOf(Tag::kToken) | BitOf(Tag::kResult) | BitOf(Tag::kVerdict) | BitOf(Tag::kOverride);
  tags_in_use_ = ~(kOfCalls | (shares.empty() ? BitOf(Tag::kShared) : 0));
}

bool State::Absorb(const State& other) {
  bool changed = false;
  const auto join = [&](Word& mine, const Word& theirs) {
    if (mine == theirs) return;
    // Most words that differ are scratch registers that some call has spoiled.
    if (mine.front().tag() == Tag::kSpoiled && mine == Word::Filled(mine.front())) return;
    if (Covers(mine, theirs, other.duties)) return;
    if (Covers(theirs, mine, duties)) {
      mine = theirs;
      changed = true;
    } else {
      changed |= JoinInto(mine, theirs);
    }
  };
  const auto join_all = [&](auto& mine, const auto& theirs) {
    for (size_t i = 0; i < mine.size(); ++i) join(mine[i], theirs[i]);
  };
  join_all(generals, other.generals);
  join(tested, other.tested);
  join(saved_test, tests_saved == other.tests_saved ? other.saved_test : Word::Opaque());
  changed |= other.tests_saved > tests_saved;
  tests_saved = std::max(tests_saved, other.tests_saved);
  join(controls, other.controls);
  stack.ForEachPair(other.stack, join);
  join_all(x87, other.x87);
  join_all(shares, other.shares);
  join_all(outside, other.outside);
  changed |= vectors.Absorb(other.vectors);
  changed |= flags.Absorb(other.flags);
  changed |= duties.Absorb(other.duties);

  changed |= (tested_register != other.tested_register && tested_register != kNoRegister) ||
             other.released < released || (other.overshoot && !overshoot);
  if (tested_register != other.tested_register) tested_register = kNoRegister;
  released = std::min(released, other.released);
  if (!overshoot) overshoot = other.overshoot;
  Unite(jumps_back, other.jumps_back);
  Unite(marks, other.marks);
  tags_in_use_ |= other.tags_in_use_;
  return changed;
}

size_t State::words() const {
  return generals.size() + stack.words() + vectors.words() + shares.size() + outside.size() +
         jumps_back.size() + shape.calls.size() + duties.owners_seen.size();
}

Wide State::Get(Register id) const {
  if (IsVector(id) || IsMask(id)) return vectors.Get(id);
  Wide bytes;
  if (IsGeneral(id)) std::ranges::copy(General(id), bytes.begin());
  for (uint32_t part = 0; id == kRflags && part < 8; ++part)
    bytes[part] = part <= 2 ? flags.Save(part) : Byte::Number(0);
  const size_t from_top = 2 * (NumberOf(id) + size_t{1});
  for (size_t i = 0; IsX87(id) && from_top <= x87.size() && i < 2; ++i)
    std::ranges::copy(x87[x87.size() - from_top + i], bytes.begin() + 8 * i);
  return bytes;
}

void State::SetX87(Register id, const Wide& value) {
  const size_t from_top = 2 * (NumberOf(id) + size_t{1});
  for (size_t i = 0; i < 2; ++i) x87[x87.size() - from_top + i] = WordIn(value, 8 * i);
}

void State::SetX87Depth(size_t depth) {
  shape.x87_depth = depth;
  x87.resize(2 * depth);
}

void State::Spoil(Register id, LineId line) {
  const Byte spoiled = Byte::Spoiled(line);
  if (IsGeneral(id) && id != kRsp) SetGeneral(id, Word::Filled(spoiled));
  if (IsVector(id) || IsMask(id)) vectors.Edit(id).fill(spoiled);
}

void State::ForEachWord(const auto& visit) {
  for (Word& word : generals) visit(word);
  visit(tested);
  visit(saved_test);
  visit(controls);
  stack.ForEachWord(visit);
  std::ranges::for_each(x87, visit);
  std::ranges::for_each(shares, visit);
  std::ranges::for_each(outside, visit);
}

void State::ForgetWhere(Tag tag, const Sums& sums, const auto& is_stale) {
  if ((std::exchange(tags_in_use_, tags_in_use_ | BitOf(tag)) & BitOf(tag)) == 0) return;
  const auto forget_if = [&](const auto& must_go) {
    const auto forget = [&](std::span<Byte, 8> bytes) {
      uint32_t stale = 0;
      for (const Byte byte : bytes) stale += must_go(byte);
      if (stale == 0) return;
      for (Byte& byte : bytes) byte = must_go(byte) ? byte.Replaced(Byte(Tag::kForeign)) : byte;
    };
    ForEachWord(forget);
    vectors.ForEachHeldWord(forget);
  };
  forget_if(is_stale);
  if (!sums.has_base(tag)) return;
  forget_if([&](Byte byte) {
    return (byte.tag() == Tag::kSum || byte.tag() == Tag::kSignOf) &&
           is_stale(sums.SourceOf(byte).base);
  });
}

void State::Forget(Byte value, const Sums& sums) {
  ForgetWhere(value.tag(), sums, [value](Byte byte) { return byte.Plain().Part(0) == value; });
}

void State::ForgetEach(std::span<const Byte> values, const Sums& sums) {
  uint32_t tags = 0;
  for (const Byte value : values) {
    if ((std::exchange(tags, tags | BitOf(value.tag())) & BitOf(value.tag())) != 0) continue;
    ForgetWhere(value.tag(), sums, [&](Byte byte) {
      return byte.tag() == value.tag() && std::ranges::binary_search(values, byte.Plain().Part(0));
    });
  }
}

void State::ForgetAll(Tag tag, const Sums& sums) {
  ForgetWhere(tag, sums, [tag](Byte byte) { return byte.tag() == tag; });
}

void State::Replace(const Word& old, const Word& now) {
  tags_in_use_ |= BitOf(now.front().tag());
  ForEachWord([&](Word& word) {
    if (word == old) word = now;
  });
}

}  // namespace trampc::machine

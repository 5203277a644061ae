#include "compiler/audit/judge/follower.h"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <tuple>

namespace trampc::audit {
namespace {

constexpr size_t kMostPositions = 1 << 20;
constexpr size_t kMostAtOnce = 256;

}  // namespace

void Follower::Begin(const Script* script, machine::State& state) {
  script_ = script;
  Position start;
  if (script != nullptr && script->is_whole) {
    start.way = 0;
    // Until a hook gives a verdict, it is zero.
    for (size_t i = 0; i < script->questions.size(); ++i)
      start.zero |= uint64_t{script->questions[i].front().tag() == machine::Tag::kVerdict} << i;
    start.answered = start.zero;
  }
  positions_.assign(1, start);
  state.marks = {0};
}

// `change` returns false for a position that cannot take this turn.
void Follower::Advance(machine::State& state, Turn turn, const auto& change) {
  const size_t first = positions_.size();
  for (const uint32_t mark : state.marks) {
    Position next = positions_[mark];
    if (!change(next)) continue;
    next.before = mark;
    next.turn = turn;
    ++next.turns;
    const auto twin = std::find_if(positions_.begin() + static_cast<ptrdiff_t>(first),
                                   positions_.end(), [&](const Position& it) {
                                     return std::tie(it.way, it.answered, it.zero) ==
                                            std::tie(next.way, next.answered, next.zero);
                                   });
    if (twin == positions_.end()) {
      positions_.push_back(next);
    } else if (twin->turns < next.turns) {
      *twin = next;
    }
  }
  if (first > kMostPositions || positions_.size() - first > kMostAtOnce)
    throw std::length_error("code that takes so many ways between its calls");
  state.marks.clear();
  for (size_t i = first; i < positions_.size(); ++i) state.marks.push_back(i);
}

void Follower::Branch(machine::State& state, const isa::Condition& condition, bool holds,
                      uint32_t offset) {
  uint64_t bit = 0;
  uint64_t zero = 0;
  if (const std::optional<Answer> answer = AnswerOf(state, condition, holds);
      answer && script_ != nullptr) {
    const auto question = std::ranges::find(script_->questions, answer->value);
    if (question != script_->questions.end())
      bit = uint64_t{1} << (question - script_->questions.begin());
    zero = answer->is_zero ? bit : 0;
  }
  Advance(state, {holds ? Turn::Kind::kTaken : Turn::Kind::kNotTaken, offset}, [&](Position& it) {
    if ((it.answered & bit) != 0) return (it.zero & bit) == zero;
    it.answered |= bit;
    it.zero |= zero;
    return true;
  });
}

// Fills `due_`. Returns whether a test with no question lay on the way.
bool Follower::ListDue(const Position& position) {
  const std::vector<Script::Step>& steps = script_->steps;
  bool is_blind = false;
  due_.clear();
  seen_.assign(1, steps[position.way / 2].next[position.way % 2]);
  for (size_t i = 0; i < seen_.size(); ++i) {
    const uint32_t id = seen_[i];
    if (id == Script::kNowhere || steps[id].kind != Script::Step::Kind::kTest) {
      due_.push_back(id);
      continue;
    }
    const Script::Step& test = steps[id];
    const uint64_t bit = test.question ? uint64_t{1} << *test.question : 0;
    is_blind |= bit == 0;
    for (const bool is_zero : {false, true}) {
      const bool is_ruled_out =
          (position.answered & bit) != 0 && is_zero != ((position.zero & bit) != 0);
      if (!is_ruled_out && std::ranges::count(seen_, test.next[is_zero]) == 0)
        seen_.push_back(test.next[is_zero]);
    }
  }
  return is_blind && due_.size() > 1;
}

Follower::Match Follower::FindDue(const machine::State& state, const Fits& fits, uint32_t offset) {
  Match match;
  for (const uint32_t mark : state.marks) {
    if (positions_[mark].way == Script::kNowhere) continue;
    const bool is_blind = ListDue(positions_[mark]);
    match.passes_blind_test |= is_blind;
    uint32_t missed = Script::kNowhere;
    bool has_fit = false;
    for (const uint32_t id : due_) {
      if (id == Script::kNowhere) {
        match.leaves_script = has_fit = true;
        continue;
      }
      const Script::Step& step = script_->steps[id];
      if (!fits(step)) {
        missed = id;
        continue;
      }
      has_fit = true;
      if (match.step != Script::kNowhere && step.kind == Script::Step::Kind::kCall)
        match.is_ambiguous |= script_->steps[match.step].part.id != step.part.id;
      if (match.step == Script::kNowhere || step.part.offset == offset) match.step = id;
    }
    if (missed == Script::kNowhere || (is_blind && has_fit)) continue;
    match.missed = missed;
    match.position = mark;
  }
  return match;
}

void Follower::Call(machine::State& state, uint32_t step, uint32_t offset) {
  const bool is_astray = step == Script::kNowhere;
  const uint64_t kept = is_astray ? 0 : ~script_->steps[step].renews;
  Advance(state, {Turn::Kind::kCall, offset, step}, [&](Position& it) {
    if (it.way != Script::kNowhere) it.way = is_astray ? Script::kNowhere : 2 * step;
    it.answered &= kept;
    it.zero &= kept;
    return true;
  });
}

uint32_t Follower::LongestOf(const machine::State& state) const {
  if (state.marks.empty()) return 0;
  return std::ranges::max(state.marks, {}, [&](uint32_t mark) { return positions_[mark].turns; });
}

std::vector<Turn> Follower::PathTo(uint32_t position) const {
  std::vector<Turn> path;
  // Of a loop, only the last turn is of interest.
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (; position != 0; position = positions_[position].before) {
    const Turn& turn = positions_[position].turn;
    if (seen.emplace(turn.offset, turn.step).second) path.push_back(turn);
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace trampc::audit

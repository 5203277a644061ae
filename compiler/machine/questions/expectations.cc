// The findings that several questions share.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/questions/questions.h"

namespace trampc::machine {

void ReportMismatch(Run& run, Check check, const Word& found, const Word& wanted, int bytes,
                    const std::string& place) {
  run.Fail(check, [&] {
    Explanation explanation{fmt::format("{} should hold {}, but holds {}", place,
                                        Describe(run, wanted), Describe(run, found, bytes))};
    explanation.place = place;
    const auto* spoiled = std::find_if(found.begin(), found.begin() + bytes,
                                       [](Byte byte) { return byte.tag() == Tag::kSpoiled; });
    if (spoiled != found.begin() + bytes) NoteSpoiler(run, LineId{spoiled->name()}, explanation);
    return explanation;
  });
}

Word LaneOf(const State& state, Register id, uint32_t lane) {
  if (IsVector(id)) return state.vectors.Lane(id, lane);
  return IsGeneral(id) ? state.General(id) : WordIn(state.Get(id), 8 * size_t{lane});
}

void ExpectUnchanged(Run& run, Check check, SizedRegister reg, const char* when) {
  if (reg.id == kRflags) {
    if (AreFlagsOfEntry(run, LaneOf(run.state(), kRflags, 0))) return;
    return void(run.Fail(check, [&] {
      Explanation explanation{fmt::format("{}, the flags may not be the caller's", when)};
      if (run.state().flags.spoiled != 0) NoteSpoiler(run, run.state().flags.spoiler, explanation);
      return explanation;
    }));
  }
  const int bytes = reg.width + reg.is_high;
  for (uint32_t lane = 0; static_cast<int>(8 * lane) < bytes; ++lane) {
    Expect(run, check, LaneOf(run.state(), reg.id, lane),
           IsX87(reg.id) || reg.id == kRsp || reg.id == kRip ? EntryWord(reg.id, lane)
                                                             : LaneOf(run.at_entry(), reg.id, lane),
           std::min(bytes, 8), [&] { return fmt::format("{}, {}", when, RegisterName(reg)); });
  }
}

void ExpectShared(Run& run, Check check, const char* when) {
  for (uint32_t i = 0; i < run.contract.shares.size(); ++i) {
    Expect(run, check, run.state().shares[i], Word::Named(Tag::kShared, i),
           std::min<int>(run.contract.shares[i].width, 8),
           [&] { return fmt::format("{}, thread-local word {}", when, i); });
  }
}

bool AreFlagsOfEntry(const Run& run, const Word& saved) {
  if (saved.has(Tag::kReported)) return true;
  const Flags& at_entry = run.at_entry().flags;
  const bool is_status_saved = saved[0].is_plain() && saved[0].tag() == Tag::kFlags;
  return is_status_saved && saved[0] == at_entry.Save(0, Flags::StampOf(saved[0])) &&
         saved[1] == at_entry.Save(1) && saved[2] == at_entry.Save(2);
}

void ExpectModes(Run& run, Check check, const char* when) {
  const State& state = run.state();
  const auto fail = [&](std::string_view what) {
    run.Fail(check, [&] { return Explanation{fmt::format("{}, {}", when, what)}; });
  };
  if (!run.contract.convention->clears_direction) {
    if ((state.flags.as_at_entry & isa::kDirection) == 0)
      fail("the direction flag may not be the caller's");
  } else if (!state.flags.is_clear(isa::kDirection)) {
    fail("the direction flag may be set");
  }
  if ((state.flags.as_at_entry & isa::kSystem) == 0)
    fail("the system flags, such as the interrupt flag, may not be the caller's");
  const Word at_entry = State::ControlsAtEntry();
  if (Matches(state.controls, at_entry)) return;
  fail(Matches(state.controls, at_entry, State::kX87Control)
           ? "the x87 control word may not be the caller's"
           : "mxcsr may not be the caller's");
}

}  // namespace trampc::machine

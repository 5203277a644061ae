// Makes random trampolines, most of them nearly right, and compares what the checker says with what
// happens when they run. TRAMPC_TRAMPOLINES sets how many. Each has its own seed, counted from
// TRAMPC_SEED. TRAMPC_FALSE_ALARMS sets how many of those are printed.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include "tests/machine/builder.h"
#include "tests/machine/checked_code.h"
#include "tests/machine/mutation.h"
#include "tests/machine/real_run.h"
#include "tests/machine/settings.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

constexpr int kRuns = 32;
// A trampoline that is rejected and behaves may only have been lucky.
constexpr int kRunsOfRejected = 1000;
// With fewer trampolines, shares and coverage are matters of chance.
constexpr uint64_t kLongRun = 3000;

struct Tally {
  uint64_t without_code = 0;
  uint64_t misbehaving = 0;
  uint64_t misbehaving_accepted = 0;
  // Of those that behave.
  uint64_t accepted = 0;
  uint64_t rejected_on_principle = 0;
  uint64_t rejected_for_xsaveopt = 0;
  uint64_t false_alarms = 0;
  std::set<const isa::Row*> rows_emitted;

  double Percent(uint64_t rejected) const { return 100.0 * rejected / (accepted + rejected); }

  std::string Text() const {
    return fmt::format(
        "{} have no code. {} misbehave, of which {} are accepted. Of the others, {} are accepted, "
        "{} are rejected on principle, {} for xsaveopt, and {} are false alarms: {:.2f}%, or "
        "{:.2f}% with those for xsaveopt.",
        without_code, misbehaving, misbehaving_accepted, accepted, rejected_on_principle,
        rejected_for_xsaveopt, false_alarms, Percent(false_alarms),
        Percent(false_alarms + rejected_for_xsaveopt));
  }
};

void NoteRows(std::span<const uint8_t> bytes, std::set<const isa::Row*>& rows) {
  while (const size_t length = isa::Decode(bytes).length) {
    rows.insert(isa::Decode(bytes).row);
    bytes = bytes.subspan(length);
  }
}

void Compare(uint64_t seed, Processor& processor, const Runnable& runnable, Tally& tally) {
  Random random(seed);
  Trampoline trampoline = BuildRightTrampoline(runnable, random);
  const int mutations = random.Pick({0, 1, 1, 1, 2});
  for (int i = 0; i < mutations; ++i) Mutate(trampoline, runnable, random);
  INFO(fmt::format("seed {}, with {} mutations:\n{}", seed, mutations, SpecText(trampoline)));

  const CheckedCode checked = EmitAndCheck(trampoline, processor);
  if (!checked.error.empty()) {
    CHECK_MESSAGE(mutations > 0, "a right trampoline has no code: ", checked.error);
    ++tally.without_code;
    return;
  }
  if (mutations == 0) NoteRows(checked.bytes, tally.rows_emitted);
  processor.Load(checked.bytes);
  const std::string misbehaviour = FindMisbehaviour(
      trampoline, processor, random, checked.is_accepted() ? kRuns : kRunsOfRejected);

  if (!misbehaviour.empty()) {
    CHECK_MESSAGE(mutations > 0, "a right trampoline misbehaves: ", misbehaviour);
    CHECK_MESSAGE(!checked.is_accepted(), "it is accepted, but misbehaves: ", misbehaviour);
    ++tally.misbehaving;
    tally.misbehaving_accepted += checked.is_accepted();
  } else if (checked.is_accepted()) {
    ++tally.accepted;
  } else if (checked.objects_on(Objection::Ground::kOther)) {
    std::string text;
    for (const Objection& objection : checked.objections) text += "\n" + objection.text;
    CHECK_MESSAGE(mutations > 0, "a right trampoline is rejected:", text);
    if (tally.false_alarms++ < NumberFromEnvironment("TRAMPC_FALSE_ALARMS", 0))
      MESSAGE("a false alarm:", text);
  } else {
    ++(checked.objects_on(Objection::Ground::kXsaveopt) ? tally.rejected_for_xsaveopt
                                                        : tally.rejected_on_principle);
  }
}

TEST_CASE("nothing that misbehaves is accepted, and little that behaves is rejected") {
  if (!CanRunCode()) return;
  Processor processor;
  const Runnable runnable(processor);
  MESSAGE("skipped, as they cannot run here:", runnable.skipped());
  const uint64_t first = NumberFromEnvironment("TRAMPC_SEED", 0);
  const uint64_t count = NumberFromEnvironment("TRAMPC_TRAMPOLINES", IsShortRun() ? 300 : 4000);
  Tally tally;
  for (uint64_t i = 0; i < count; ++i) Compare(first + i, processor, runnable, tally);

  MESSAGE("of ", count, " trampolines, ", tally.Text());
  if (count < kLongRun) {
    MESSAGE("the run is too short for shares and coverage, so those checks were skipped");
    return;
  }
  CHECK(tally.Percent(tally.false_alarms) < 2);
  // The comparison says little unless both kinds are common.
  CHECK(tally.accepted > count / 4);
  CHECK(tally.misbehaving > count / 4);
  for (const isa::Row* row : runnable.rows()) {
    CHECK_MESSAGE(tally.rows_emitted.contains(row), "no right trampoline has ", row->names);
  }
}

}  // namespace
}  // namespace trampc::testing

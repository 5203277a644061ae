// Makes random trampolines, most of them nearly right, and compares what the checker says with what
// happens when they run. TRAMPC_TRAMPOLINES sets how many. Each has its own seed, counted from
// TRAMPC_SEED. TRAMPC_FALSE_ALARMS sets how many of those are printed.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "tests/machine/builder.h"
#include "tests/machine/checked_code.h"
#include "tests/machine/mutation.h"
#include "tests/machine/real_run.h"
#include "tests/machine/settings.h"

namespace trampc::testing {
namespace {

constexpr int kRuns = 32;
// A trampoline that is rejected and behaves may only have been lucky.
constexpr int kRunsOfRejected = 1000;
// With fewer trampolines, shares and coverage are matters of chance.
constexpr uint64_t kLongRun = 3000;

struct Tally {
  int without_code = 0;
  int misbehaving = 0;
  int misbehaving_accepted = 0;
  int accepted = 0;
  int rejected_on_principle = 0;
  int false_alarms = 0;
  std::set<const isa::Row*> rows_emitted;

  double false_alarm_percent() const { return 100.0 * false_alarms / (accepted + false_alarms); }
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
  } else if (checked.objects_only_on_principle) {
    ++tally.rejected_on_principle;
  } else if (std::cmp_less(tally.false_alarms++, NumberFromEnvironment("TRAMPC_FALSE_ALARMS", 0))) {
    MESSAGE(fmt::format("a false alarm: {}", fmt::join(checked.objections, "\n")));
  }
}

TEST_CASE("nothing that misbehaves is accepted, and little that behaves is rejected") {
  if (!CanRunCode()) return;
  Processor processor;
  const Runnable runnable(processor);
  MESSAGE("skipped, as they cannot run here:", runnable.skipped());
  const uint64_t first = NumberFromEnvironment("TRAMPC_SEED", 0);
  const uint64_t count = NumberFromEnvironment("TRAMPC_TRAMPOLINES", 5000);
  Tally tally;
  for (uint64_t i = 0; i < count; ++i) Compare(first + i, processor, runnable, tally);

  MESSAGE(fmt::format(
      "of {} trampolines, {} have no code; {} misbehave, of which {} are accepted; of the others, "
      "{} are accepted, {} are rejected on principle, and {} are false alarms ({:.2f}%)",
      count, tally.without_code, tally.misbehaving, tally.misbehaving_accepted, tally.accepted,
      tally.rejected_on_principle, tally.false_alarms, tally.false_alarm_percent()));
  if (count < kLongRun) {
    MESSAGE("the run is too short for shares and coverage, so those checks were skipped");
    return;
  }
  CHECK(tally.false_alarm_percent() < 2);
  // The comparison says little unless both kinds are common.
  CHECK(tally.accepted > count / 4);
  CHECK(tally.misbehaving > count / 4);
  for (const isa::Row* row : runnable.rows()) {
    CHECK_MESSAGE(tally.rows_emitted.contains(row), "no right trampoline has ", row->names);
  }
}

}  // namespace
}  // namespace trampc::testing

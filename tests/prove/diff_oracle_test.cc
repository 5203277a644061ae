// The proof of `diff` alone, against comparing every case of a random spec and of an edit of it.
#include <doctest/doctest.h>

#include "compiler/diff/diff.h"
#include "tests/prove/all_cases.h"
#include "tests/prove/mistakes.h"
#include "tests/prove/trials.h"

namespace trampc::testing {
namespace {

std::string Describe(const Diff& diff) {
  std::string text(ImpactName(diff.verdict));
  for (const Change& change : diff.changes) {
    text += fmt::format("\n  {}: {}: {} {}", ImpactName(change.impact), change.subject,
                        change.summary, change.witness.json);
  }
  for (const std::string& bound : diff.bounds) text += "\n  " + bound;
  return text;
}

// Without its file and line, and short enough to stand for all of its kind.
std::string KindOfBound(const std::string& bound) {
  const size_t place = bound.find("test.tramp:");
  return bound.substr(place == std::string::npos ? 0 : bound.find(' ', place) + 1, 70);
}

void Compare(const Spec& before, const Spec& after, const SignatureKinds& signatures, uint64_t seed,
             Tally& tally) {
  const Spec shared = SharedInputs(before, after);
  const Diff listed = DiffCases(before, after, AllCases(shared, signatures));
  const Diff proved = DiffSpecs(before, after, {.only_proves = true});
  INFO("all cases: ", Describe(listed), "\nthe proof: ", Describe(proved));
  tally.Add("pairs", seed);
  tally.Add(std::string(ImpactName(listed.verdict)), seed);
  const bool breaks = listed.verdict == Impact::kBreaking;
  if (!proved.bounds.empty()) {
    tally.Add(breaks && proved.verdict == Impact::kBreaking
                  ? "not exhaustive, but the break is found"
                  : "not exhaustive: " + KindOfBound(proved.bounds[0]),
              seed);
    // Whatever else it leaves open, a break that it reports has a witness.
    if (!breaks) CHECK(proved.verdict != Impact::kBreaking);
    return;
  }
  tally.Add("exhaustive", seed);
  CHECK(std::string(ImpactName(proved.verdict)) == std::string(ImpactName(listed.verdict)));
}

TEST_CASE("the proof of diff agrees with brute force on random edits") {
  const uint64_t count = CountOfSpecs(100);
  Tally tally;
  for (uint64_t seed = FirstSeed(); seed < FirstSeed() + count; ++seed) {
    Dice dice(seed);
    RandomSpec before = MakeRandomSpec(dice);
    RandomSpec after = before;
    dice.OneIn(3) ? EditGently(dice, after) : PlantMistake(dice, after);
    if (dice.OneIn(6)) std::swap(before, after);
    std::string edit;
    for (size_t i = 0; i < before.lines.size(); ++i) {
      if (before.lines[i].text != after.lines[i].text)
        edit += fmt::format("- {}\n+ {}\n", before.lines[i].text, after.lines[i].text);
    }
    if (count == 1) fmt::print("{}# becomes\n{}", before.Text(), after.Text());
    const std::optional<Spec> old_spec = TryToResolve(before.Text());
    const std::optional<Spec> new_spec = TryToResolve(after.Text());
    if (!old_spec || !new_spec) {
      tally.Add("do not resolve", seed);
      continue;
    }
    INFO("seed ", seed, "\n", before.Text(), edit);
    Compare(*old_spec, *new_spec, before.signatures, seed, tally);
  }
  tally.Print();
  if (count < 100) return;
  CHECK(tally["exhaustive"] > count / 2);
  CHECK(tally["breaking"] > count / 5);
}

}  // namespace
}  // namespace trampc::testing

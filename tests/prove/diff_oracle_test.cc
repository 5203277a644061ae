// The proof of `diff` alone, against comparing every case of a random spec and of an edit of it.
#include <doctest/doctest.h>

#include "compiler/diff/diff.h"
#include "tests/prove/all_cases.h"
#include "tests/prove/mistakes.h"
#include "tests/prove/trials.h"
#include "tests/prove/verdicts.h"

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

// Rules that refuse the cases that `spec` assumes away.
std::string RefusalsOfAssumptions(const RandomSpec& spec) {
  std::string rules;
  for (const Line& line : spec.lines) {
    const size_t start = line.text.find("assume ");
    if (start == std::string::npos) continue;
    const size_t name = start + std::string_view("assume ").size();
    rules += Fill("require is_$ else EINVAL \"no\"\n",
                  {line.text.substr(name, line.text.find('"', name) - name)});
  }
  return rules;
}

Diff DiffAllCases(const RandomSpec& before, const RandomSpec& after, const std::string& rules) {
  const Spec old_spec = Resolve(before.Text() + rules);
  const Spec new_spec = Resolve(after.Text() + rules);
  const Spec shared = SharedInputs(old_spec, new_spec);
  return DiffCases(old_spec, new_spec, AllCases(shared, before.signatures));
}

void Compare(const RandomSpec& before, const RandomSpec& after, uint64_t seed, Tally& tally) {
  if (BruteForce(Resolve(after.Text()), after.signatures).evidence.cases() == 0)
    return tally.Add("the new spec allows no case", seed);
  const Diff listed = DiffAllCases(before, after, "");
  const Diff proved =
      DiffSpecs(Resolve(before.Text()), Resolve(after.Text()), {.only_proves = true});
  INFO("all cases: ", Describe(listed), "\nthe proof: ", Describe(proved));
  tally.Add("pairs", seed);
  tally.Add(std::string(ImpactName(listed.verdict)), seed);
  const bool breaks = listed.verdict == Impact::kBreaking;
  // That the search for faults misses the few signatures that are allowed takes nothing from a
  // proof.
  const auto is_of_search = [](const std::string& bound) {
    return bound.ends_with("meets every `require` and `assume`");
  };
  if (!std::ranges::all_of(proved.bounds, is_of_search)) {
    tally.Add(breaks && proved.verdict == Impact::kBreaking
                  ? "not exhaustive, but the break is found"
                  : "not exhaustive: " + KindOfBound(proved.bounds[0]),
              seed);
    // Whatever else it leaves open, a break that it reports has a witness.
    if (!breaks) CHECK(proved.verdict != Impact::kBreaking);
    return;
  }
  tally.Add(proved.bounds.empty() ? "exhaustive" : "proved, though the search found no case", seed);
  // A given case is compared even if the old spec assumes it away. Otherwise it need not be.
  if (const std::string rules = RefusalsOfAssumptions(before);
      !rules.empty() && proved.verdict < listed.verdict) {
    tally.Add(fmt::format("{}, but {} where assumed away", ImpactName(proved.verdict),
                          ImpactName(listed.verdict)),
              seed);
    CHECK(proved.verdict >= DiffAllCases(before, after, rules).verdict);
    return;
  }
  CHECK(std::string(ImpactName(proved.verdict)) == std::string(ImpactName(listed.verdict)));
}

TEST_CASE("the proof of diff agrees with brute force on random edits") {
  const uint64_t count = CountOfSpecs(40);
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
    if (!TryToResolve(before.Text()) || !TryToResolve(after.Text())) {
      tally.Add("do not resolve", seed);
      continue;
    }
    INFO("seed ", seed, "\n", before.Text(), edit);
    Compare(before, after, seed, tally);
  }
  tally.Print();
  if (count < 40) return;
  CHECK(tally["exhaustive"] > count / 2);
  CHECK(tally["breaking"] > count / 8);
}

}  // namespace
}  // namespace trampc::testing

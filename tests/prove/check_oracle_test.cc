// The prover alone, against running every case of a random spec on its real bytes.
#include <doctest/doctest.h>

#include "tests/prove/mistakes.h"
#include "tests/prove/trials.h"
#include "tests/prove/verdicts.h"

namespace trampc::testing {
namespace {

// A limit or a waiver tests most where it only just holds, so these are fitted to what the spec
// really does.
void FitLimitAndWaiver(Dice& dice, RandomSpec& random) {
  const bool limits = dice.OneIn(4);
  const bool waives = dice.OneIn(4);
  if (!limits && !waives) return;
  const Spec spec = Resolve(random.Text());
  const BruteForce found(spec, random.signatures);
  for (Line& line : random.lines) {
    if (!limits || found.longest_code == 0 || !line.text.starts_with("encoding")) continue;
    line.text.insert(line.text.size() - 1,
                     Fill("; max_size: $", {found.longest_code - dice.Of({0, 0, 1})}));
  }
  if (!waives) return;
  std::set<Check> checks = found.checks;
  checks.erase(Check::kEvaluation);  // It cannot be waived.
  if (!checks.empty() && dice.OneIn(4))
    checks.erase(std::next(checks.begin(), dice.Below(checks.size())));
  if (checks.empty() || dice.OneIn(3)) checks.insert(static_cast<Check>(dice.From(0, 18)));
  std::string names;
  for (const Check check : checks)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", CheckName(check));
  const std::string rare = std::ranges::find(random.lines, "link: u64[2]", &Line::text)->rare;
  random.lines.push_back({Fill("waive known: $ if $ \"it is known\"",
                               {names, dice.OneIn(3) ? "not " + rare : "true"})});
}

void CompareWaivers(const Spec& spec, const BruteForce& all, const ProofAlone& proof) {
  for (size_t i = 0; i < spec.waivers.size(); ++i) {
    const std::vector<Check>& checks = spec.waivers[i].checks;
    for (const Check check : checks) {
      // A waiver of stray stores may name whatever they could hit.
      if (check != Check::kBounds && std::ranges::count(checks, Check::kBounds) > 0) continue;
      INFO("the waiver of ", std::string(CheckName(check)));
      const bool is_unused =
          !proof.evidence.HasFired(i, check) && !proof.may_fire.contains({i, check});
      // Past a fault with no waiver a run stops asking, and so the prover may only be unsure.
      if (is_unused || all.faulty == 0) CHECK(is_unused == !all.evidence.HasFired(i, check));
    }
  }
}

void Compare(const Spec& spec, const SignatureKinds& signatures, uint64_t seed, Tally& tally) {
  const BruteForce all(spec, signatures);
  const ProofAlone proof(spec);
  std::string bounds;
  for (const std::string& bound : proof.bounds) bounds += "\n  " + bound;
  INFO("brute force found: ", all.example, "\nthe prover found: ", proof.witness, bounds);
  tally.Add("specs", seed);
  tally.Add("cases", seed, all.evidence.cases());
  tally.Add(all.is_clean() ? "clean" : all.faulty > 0 ? "faulty" : "bounded", seed);
  if (all.faulty > 0 && all.faulty * 10 <= all.evidence.cases())
    tally.Add("faulty in at most a tenth of the cases", seed);
  for (const Check check : all.checks) tally.Add(fmt::format("fails {}", CheckName(check)), seed);

  CHECK(proof.refused_witness == "");
  if (proof.proves()) CHECK_MESSAGE(all.is_clean(), "UNSOUND");
  // This would mean that the brute force left a case out.
  if (all.faulty == 0) CHECK(proof.witness == "");
  if (proof.is_complete && proof.evidence.bounds.empty()) CompareWaivers(spec, all, proof);

  bool is_unmodelled = false;
  bool is_too_hard = false;
  for (const std::string& bound : proof.bounds) {
    is_unmodelled |= bound.find("does not model") != std::string::npos;
    is_too_hard |=
        bound.find("limit on effort") != std::string::npos || bound.starts_with("proved up to");
    if (proof.witness.empty())
      tally.Add("incomplete: " + bound.substr(bound.find(' ') + 1, 70), seed);
  }
  if (is_too_hard) return tally.Add("too hard", seed);
  if (is_unmodelled || !all.evidence.bounds.empty()) return;
  // After a fault that is waived, a run leaves out questions that the prover still asks.
  const bool has_waived_fault =
      std::ranges::any_of(all.checks, [&](Check check) { return all.evidence.HasFired(0, check); });
  if (has_waived_fault && !proof.is_complete && proof.witness.empty())
    return tally.Add("not proved past a waived fault", seed);
  if (all.is_clean()) CHECK_MESSAGE(proof.proves(), "INCOMPLETE");
  if (all.faulty > 0) CHECK_MESSAGE(!proof.witness.empty(), "NOT FOUND");
}

TEST_CASE("the prover agrees with brute force on random specs") {
  const uint64_t count = CountOfSpecs(200);
  Tally tally;
  for (uint64_t seed = FirstSeed(); seed < FirstSeed() + count; ++seed) {
    Dice dice(seed);
    RandomSpec random = MakeRandomSpec(dice);
    for (int64_t mistakes = dice.Of({0, 1, 1, 2, 2, 2}); mistakes > 0; --mistakes)
      PlantMistake(dice, random);
    if (!TryToResolve(random.Text())) {
      tally.Add("do not resolve", seed);
      continue;
    }
    FitLimitAndWaiver(dice, random);
    const std::string text = random.Text();
    if (count == 1) fmt::print("{}", text);
    INFO("seed ", seed, "\n", text);
    Compare(Resolve(text), random.signatures, seed, tally);
  }
  tally.Print();
  if (count < 100) return;
  CHECK(tally["not proved past a waived fault"] + tally["too hard"] <= count / 50);
  CHECK(tally["clean"] > count / 4);
  CHECK(tally["faulty"] > count / 4);
}

}  // namespace
}  // namespace trampc::testing

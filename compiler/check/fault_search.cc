#include "compiler/check/fault_search.h"

namespace trampc {

FaultSearch::FaultSearch(const Spec& spec, bool stops_at_first, Evidence& evidence)
    : evidence_(evidence), clues_(spec), search_(clues_, MakeFinders(stops_at_first)) {}

std::vector<search::Judge*> FaultSearch::MakeFinders(bool stops_at_first) {
  std::vector<search::Judge*> judges;
  while (judges.size() < search::kJudges)
    judges.push_back(&finders_.emplace_back(clues_.spec, stops_at_first));
  return judges;
}

bool FaultSearch::ListAll(size_t effort) {
  const bool has_listed_all = search_.ListAll(effort);
  for (Finder& finder : finders_) evidence_.Absorb(finder.evidence);
  return has_listed_all;
}

void FaultSearch::SampleUpTo(size_t effort) {
  search_.SampleUpTo(effort);
  for (Finder& finder : finders_) evidence_.Absorb(finder.evidence);
}

size_t FaultSearch::Finder::DistanceOf(const Case& input) {
  Evaluator& evaluator = evidence.examiner().instantiator().evaluator();
  evaluator.Start(input);
  const size_t left = CountRulesLeft(evaluator, spec.requirements);
  return left > 0 ? left + spec.assumptions.size() : CountRulesLeft(evaluator, spec.assumptions);
}

bool FaultSearch::Finder::Try(const Case& input, search::Features& features) {
  using search::Mix;
  const Evidence::Shown shown = evidence.Examine(input);
  Instantiator& instantiator = evidence.examiner().instantiator();
  if (shown.has_code) {
    reader.Read(instantiator.instance(), instantiator.evaluator(), features);
    const uint64_t in_force = WaiversInForce(instantiator.evaluator());
    features.push_back({1, in_force});
    for (const Fault& fault : evidence.last_faults().found) {
      const uint64_t waivers = CoveringWaivers(spec, fault.check, in_force);
      features.push_back({Mix(waivers, static_cast<uint64_t>(fault.check)), fault.span.line});
    }
  }
  return !(stops_at_first && shown.has_unwaived_fault);
}

}  // namespace trampc

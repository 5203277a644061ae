#include "compiler/diff/difference_search.h"

#include "compiler/instantiate/work_limit.h"

namespace trampc::diff {
namespace {

constexpr size_t kStepsToCompareAnInstruction = 16;

// A value that nothing reads still matters if one of the specs refuses it.
search::Clues CluesForBoth(const Spec& shared, const Spec& before, const Spec& after) {
  search::Clues clues(shared);
  clues.address_values_matter =
      search::Clues(before).address_values_matter || search::Clues(after).address_values_matter;
  const std::span built_in(shared.records[kArgumentRecord].fields.data(),
                           argument_field::kType + 1);
  std::erase_if(clues.unread, [&](const Field* field) {
    return std::ranges::none_of(built_in, [&](const Field& it) { return &it == field; });
  });
  clues.tries_known_addresses = true;
  return clues;
}

}  // namespace

// Asks only the rules of one spec, which is far quicker than to compile a case.
class Gate {
 public:
  Gate(const Spec& shared, const Spec& own)
      : translator_(shared, own), input_(own), evaluator_(own) {}

  size_t DistanceOf(const Case& input) {
    const std::vector<Requirement>& rules = evaluator_.spec().requirements;
    if (translator_.Translate(input, input_)) return rules.size() + 1;
    evaluator_.Start(input_);
    try {
      return CountRulesLeft(evaluator_, rules);
    } catch (const MissingInput&) {
      return rules.size() + 1;
    }
  }

  bool AssumesAway(const Case& input) {
    const std::vector<Requirement>& rules = evaluator_.spec().assumptions;
    try {
      return !rules.empty() && DistanceOf(input) == 0 && CountRulesLeft(evaluator_, rules) > 0;
    } catch (const MissingInput&) {
      return false;
    }
  }

 private:
  Translator translator_;
  Case input_;
  Evaluator evaluator_;
};

class DifferenceSearch::PairJudge : public search::Judge {
 public:
  PairJudge(const Spec& shared, const Spec& before, const Spec& after)
      : comparer_(shared, before, after),
        old_gate_(shared, before),
        new_gate_(shared, after),
        old_reader_(before, 0),
        new_reader_(after, 1) {}

  size_t DistanceOf(const Case& input) override {
    const size_t from_old = old_gate_.DistanceOf(input);
    return from_old == 0 ? 0 : std::min(from_old, new_gate_.DistanceOf(input));
  }

  bool Try(const Case& input, search::Features& features) override {
    using enum Comparison::Takers;
    Comparison comparison = comparer_.Compare(input);
    for (const auto& [side, reader] :
         {std::pair(&comparer_.before, &old_reader_), {&comparer_.after, &new_reader_}}) {
      if (side->obstacle) continue;
      reader->Read(side->instance(), side->evaluator(), features);
      WorkLimit::Charge(kStepsToCompareAnInstruction * side->instance().code.size());
    }
    if (comparison.takers == kNeither) return true;
    // Of what the old spec assumes away, it matters only that it is still accepted.
    if (comparison.takers != kOld && old_gate_.AssumesAway(input)) {
      differs_where_assumed_away |= !comparison.differences.all.empty();
      features.clear();
      return true;
    }
    for (const Difference& difference : comparison.differences.all) {
      search::Feature& feature = features.emplace_back();
      for (const char letter : difference.key()) feature.topic = search::Mix(feature.topic, letter);
      feature.value = static_cast<uint64_t>(difference.impact);
    }
    samples.push_back({input, std::move(comparison)});
    return true;
  }

  std::vector<Sample> samples;
  bool differs_where_assumed_away = false;

 private:
  Comparer comparer_;
  Gate old_gate_;
  Gate new_gate_;
  search::FeatureReader old_reader_;
  search::FeatureReader new_reader_;
};

DifferenceSearch::DifferenceSearch(const Spec& shared, const Spec& before, const Spec& after)
    : clues_(CluesForBoth(shared, before, after)), search_(clues_, MakeJudges(before, after)) {}

DifferenceSearch::~DifferenceSearch() = default;

std::vector<search::Judge*> DifferenceSearch::MakeJudges(const Spec& before, const Spec& after) {
  std::vector<search::Judge*> judges;
  while (judges.size() < search::kJudges)
    judges.push_back(
        judges_.emplace_back(std::make_unique<PairJudge>(clues_.spec, before, after)).get());
  return judges;
}

void DifferenceSearch::Collect() {
  for (const std::unique_ptr<PairJudge>& judge : judges_) {
    std::ranges::move(judge->samples, std::back_inserter(samples));
    judge->samples.clear();
  }
}

bool DifferenceSearch::ListAll(size_t effort) {
  const bool has_listed_all = search_.ListAll(effort);
  Collect();
  return has_listed_all;
}

void DifferenceSearch::SampleUpTo(size_t effort) {
  search_.SampleUpTo(effort);
  Collect();
}

const Comparison* DifferenceSearch::Take(const Case& input) {
  const size_t known = samples.size();
  search::Features unused;
  judges_[0]->Try(input, unused);
  Collect();
  return samples.size() > known ? &samples.back().comparison : nullptr;
}

void DifferenceSearch::TakeWitnesses(const Spec& spec, const CheckReport& report) {
  Translator translator(spec, clues_.spec);
  for (const Finding& finding : report.findings) {
    if (!finding.witness) continue;
    if (const std::optional<Case> input = translator.Copy(*finding.witness)) Take(*input);
  }
}

bool DifferenceSearch::differs_where_assumed_away() const {
  return std::ranges::any_of(judges_,
                             [](const auto& it) { return it->differs_where_assumed_away; });
}

}  // namespace trampc::diff

#include "compiler/diff/changes.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "compiler/check/search/shrink.h"
#include "compiler/diff/callers.h"
#include "compiler/diff/examples.h"

namespace trampc::diff {
namespace {

// Where the differences of one key were seen.
struct Sightings {
  std::vector<size_t> samples;
  size_t lightest = 0;
  bool stands_alone = false;  // In some case it follows from nothing else.
};

class Gatherer {
 public:
  Gatherer(const Spec& shared, std::vector<Sample> samples, bool generalises, Diff& diff)
      : shared_(shared),
        samples_(std::move(samples)),
        generalises_(generalises),
        diff_(diff),
        comparer_(shared, *diff.before, *diff.after) {
    for (size_t i = 0; i < samples_.size(); ++i) {
      weights_.push_back(static_cast<int64_t>(Weight(shared, samples_[i].input)));
      for (const Difference& difference : samples_[i].comparison.differences.all) {
        if (difference.topic == kCodeTopic && !difference.cause.empty()) continue;
        Sightings& seen = sightings_[difference.key()];
        if (seen.samples.empty() || weights_[i] < weights_[seen.lightest]) seen.lightest = i;
        seen.samples.push_back(i);
        seen.stands_alone |= difference.cause.empty();
      }
    }
  }

  void Gather() {
    std::map<std::string, std::vector<std::string>> effects_by_cause;
    for (const auto& [key, seen] : sightings_) {
      const Difference& difference = Lightest(key);
      if (difference.topic == kCallerTopic || difference.topic == kGrowthTopic) {
        diff_.notes.push_back(difference.summary);
        diff_.verdict = std::max(diff_.verdict, difference.impact);
      } else if (seen.stands_alone) {
        effects_by_cause[key];
      } else {
        effects_by_cause[RootOf(key)].push_back(key);
      }
    }
    for (const auto& [key, effects] : effects_by_cause)
      diff_.changes.push_back(MakeCause(key, effects));
  }

 private:
  const Difference& Lightest(const std::string& key) const {
    return *samples_[sightings_.at(key).lightest].comparison.differences.Find(key);
  }

  // The cause at the start of the chain that leads to an effect.
  std::string RootOf(std::string key) const {
    for (size_t steps = 0; steps < sightings_.size() && !sightings_.at(key).stands_alone; ++steps)
      key = Lightest(key).cause;
    return key;
  }

  static bool Shows(const Comparison& comparison, const std::string& key) {
    const Difference* difference = comparison.differences.Find(key);
    return difference != nullptr && (difference->topic != kCodeTopic || difference->cause.empty());
  }

  // The smallest case that shows `key` with as many breaking `effects` as any does, where `emit`
  // differs if it ever does. The comparer is left at it.
  Example FindWitness(const std::string& key, const std::vector<std::string>& effects) {
    const auto merit = [&](const Comparison& comparison) {
      std::tuple<bool, int, bool, int> score = {Shows(comparison, key), 0, comparison.is_visible,
                                                0};
      for (const std::string& effect : effects) {
        const Difference* difference = comparison.differences.Find(effect);
        if (difference == nullptr) continue;
        if (difference->impact == Impact::kBreaking) ++std::get<1>(score);
        // What comes with newly accepted cases is best seen together.
        if (comparison.takers != Comparison::Takers::kBoth) ++std::get<3>(score);
      }
      return score;
    };
    const size_t best = std::ranges::max(sightings_.at(key).samples, {}, [&](size_t i) {
      return std::pair(merit(samples_[i].comparison), -weights_[i]);
    });
    const auto wanted = merit(samples_[best].comparison);
    const auto still_shows = [&](const Case& input) {
      // The cases on the way lie close to where the change begins, which sharpens its condition.
      neighbours_.push_back(comparer_.Compare(input));
      return merit(neighbours_.back()) >= wanted;
    };
    const Case smallest =
        generalises_ ? Shrink(shared_, samples_[best].input, still_shows) : samples_[best].input;
    Example example = WriteCase(shared_, smallest, still_shows);
    current_ = comparer_.Compare(smallest);
    instructions_ = ShowOutcomes(comparer_, example);
    return example;
  }

  std::string Condition(const std::string& key) const {
    using enum Comparison::Takers;
    std::vector<const Comparison*> all;
    all.reserve(samples_.size() + neighbours_.size());
    for (const Sample& sample : samples_) all.push_back(&sample.comparison);
    for (const Comparison& neighbour : neighbours_) all.push_back(&neighbour);
    std::set<Comparison::Takers> takers;
    for (const size_t i : sightings_.at(key).samples) takers.insert(samples_[i].comparison.takers);
    const Comparison::Takers own = *takers.begin();
    if (!generalises_) return "";
    const bool is_of_new = own == kNew || own == kOwnInput;
    std::vector<const TraitValues*> showing;
    std::vector<const TraitValues*> others;
    for (const Comparison* comparison : all) {
      const TraitValues* traits = is_of_new ? &comparison->new_traits : &comparison->old_traits;
      if (comparison->takers != kBoth && comparison->takers != own) continue;
      if (own == kOwnInput && traits->empty()) continue;
      if (comparison->differences.Find(key) != nullptr) {
        showing.push_back(traits);
      } else if (comparison->takers == kBoth || own == kOwnInput) {
        others.push_back(traits);
      }
    }
    return (is_of_new ? comparer_.new_traits : comparer_.old_traits).Separate(showing, others);
  }

  // As the comparer's current case shows it.
  Change MakeChange(const std::string& key, Example witness) const {
    Difference difference = *current_.differences.Find(key);
    if (difference.topic == kCodeTopic) {
      difference.span = instructions_.span;
      difference.in_old_spec = instructions_.in_old_spec;
    }
    Change change{
        .subject = difference.subject,
        .impact = difference.impact,
        .summary = difference.summary,
        .condition = Condition(key),
        .location = (difference.in_old_spec ? diff_.before : diff_.after)->Locate(difference.span),
        .in_old_spec = difference.in_old_spec,
        .witness = std::move(witness),
        .breaks_by_itself = difference.impact == Impact::kBreaking};
    if (difference.topic == kCodeTopic) change.details = instructions_.summary;
    if (difference.topic.starts_with("slot") && current_.takers == Comparison::Takers::kBoth)
      change.details = comparer_.frames.DescribeMoves(difference.subject);
    return change;
  }

  Change MakeCause(const std::string& key, const std::vector<std::string>& effects) {
    Change cause = MakeChange(key, FindWitness(key, effects));
    std::vector<std::string> elsewhere = effects;
    for (const Difference& difference : current_.differences.all) {
      if (std::erase(elsewhere, difference.key()) > 0)
        cause.effects.push_back(MakeChange(difference.key(), cause.witness));
    }
    for (const std::string& effect : elsewhere)
      cause.effects.push_back(MakeChange(effect, FindWitness(effect, {})));
    std::ranges::stable_sort(cause.effects, std::greater(), &Change::impact);
    if (!cause.effects.empty()) cause.impact = std::max(cause.impact, cause.effects[0].impact);
    return cause;
  }

  const Spec& shared_;
  const std::vector<Sample> samples_;
  const bool generalises_;
  Diff& diff_;
  Comparer comparer_;
  std::vector<int64_t> weights_;
  std::map<std::string, Sightings> sightings_;
  std::vector<Comparison> neighbours_;
  Comparison current_;
  InstructionDiff instructions_;
};

}  // namespace

void GatherChanges(const Spec& shared, std::vector<Sample> samples, bool generalises, Diff& diff) {
  Gatherer(shared, std::move(samples), generalises, diff).Gather();
}

}  // namespace trampc::diff

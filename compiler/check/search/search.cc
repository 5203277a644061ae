#include "compiler/check/search/search.h"

#include <utility>

#include "compiler/check/search/enumerate.h"
#include "compiler/check/search/parallel.h"
#include "compiler/instantiate/work_limit.h"

namespace trampc::search {
namespace {

// Between rounds, the lanes learn what the others have found.
constexpr size_t kStepsOfARound = 100'000;
constexpr size_t kListedInARound = 64;
constexpr size_t kFeatureBits = 1 << 20;

size_t BitOf(Feature feature) { return Mix(feature.topic, feature.value) % kFeatureBits; }

uint64_t HashOf(const Draft& whole) {
  uint64_t hash = 0;
  ForEachValue(whole, [&](const Draft& part) {
    hash = Mix(hash + part.is_given() + 2 * (part.items.size() + part.value.symbol),
               part.value.number);
    for (const char letter : part.text) hash = Mix(hash, letter);
  });
  return hash;
}

}  // namespace

Search::Search(const Clues& clues, const std::vector<Judge*>& judges)
    : clues_(clues),
      simplest_{SimplestDraft(clues.spec)},
      nearest_(simplest_),
      has_feature_(kFeatureBits) {
  for (Judge* judge : judges) {
    const Distance distance = [judge](const Case& input) { return judge->DistanceOf(input); };
    const uint64_t seed = Mix(lanes_.size(), 0);
    lanes_.push_back({judge, Sampler(clues, distance, seed), Random(~seed)});
  }
}

void Search::RunRound(const std::function<void(Lane&, size_t)>& work) {
  ShareTasks(lanes_.size(), [&](size_t index) {
    const WorkLimit meter(SIZE_MAX);
    work(lanes_[index], index);
    lanes_[index].spent = WorkLimit::Spent();
  });
  for (const Lane& lane : lanes_) {
    spent_ += lane.spent;
    goes_on_ &= lane.goes_on;
  }
}

bool Search::ListAll(size_t effort) {
  const Enumeration all(clues_);
  if (!all.are_few()) return false;
  size_t first = 0;
  for (; first < all.count() && goes_on_ && spent_ < effort;
       first += kListedInARound * lanes_.size()) {
    const size_t end = std::min(first + kListedInARound * lanes_.size(), all.count());
    RunRound([&](Lane& lane, size_t index) {
      for (size_t i = first + index; i < end; i += lanes_.size()) {
        const Case input = MakeCase(clues_.spec, all.At(i));
        Features unused;
        if (lane.judge->DistanceOf(input) == 0) lane.goes_on &= lane.judge->Try(input, unused);
      }
    });
  }
  spent_ = 0;
  return first >= all.count();
}

// Cheap cases get most of the turns. The latest finds get their share, and so does each thing that
// can be counted, however few cases have it.
const Sample& Search::ChooseParent(Random& random) const {
  if (kept_.empty()) return random.OneIn(2) ? simplest_ : nearest_;
  if (random.OneIn(8))
    return kept_[kept_.size() - 1 - random.Below(std::min<size_t>(kept_.size(), 16))].sample;
  if (!rich_topics_.empty() && random.OneIn(3))
    return kept_[random.Pick(*random.Pick(rich_topics_))].sample;
  const Find* cheapest = &random.Pick(kept_);
  for (size_t rivals = random.Below(6); rivals > 0; --rivals) {
    const Find& rival = random.Pick(kept_);
    if (rival.cost < cheapest->cost) cheapest = &rival;
  }
  return cheapest->sample;
}

void Search::TryOne(Lane& lane, bool is_first) {
  const Sample& parent = ChooseParent(lane.random);
  const Sample& donor = kept_.empty() ? nearest_ : lane.random.Pick(kept_).sample;
  Find find{is_first ? simplest_ : lane.sampler.Vary(parent, donor.draft)};
  const Case input = MakeCase(clues_.spec, find.sample.draft);
  if (is_first) find.sample.distance = lane.judge->DistanceOf(input);
  if (find.sample.distance == 0) {
    const uint64_t hash = HashOf(find.sample.draft);
    if (tried_.contains(hash) || !lane.tried.insert(hash).second) return;
    const size_t before = WorkLimit::Spent();
    find.features = {Feature()};  // So that the first accepted case is kept.
    lane.goes_on &= lane.judge->Try(input, find.features);
    find.cost = WorkLimit::Spent() - before + 16 * CountValues(find.sample.draft);
    std::erase_if(find.features, [&](Feature it) { return has_feature_[BitOf(it)]; });
  }
  if (!find.features.empty() || kept_.empty()) lane.finds.push_back(std::move(find));
}

void Search::SampleUpTo(size_t effort) {
  while (goes_on_ && spent_ < effort) {
    RunRound([&](Lane& lane, size_t index) {
      if (spent_ == 0 && index == 0) TryOne(lane, true);
      while (lane.goes_on && WorkLimit::Spent() < kStepsOfARound) TryOne(lane, false);
    });
    for (Lane& lane : lanes_) {
      tried_.merge(lane.tried);
      lane.tried.clear();
      for (Find& find : std::exchange(lane.finds, {})) {
        if (kept_.empty() && find.sample.distance <= nearest_.distance) nearest_ = find.sample;
        bool is_new = false;
        for (const Feature feature : std::exchange(find.features, {})) {
          if (has_feature_[BitOf(feature)]) continue;
          is_new = has_feature_[BitOf(feature)] = true;
          std::vector<size_t>& holders = by_topic_[feature.topic];
          holders.push_back(kept_.size());
          if (holders.size() == 3) rich_topics_.push_back(&holders);
        }
        if (is_new) kept_.push_back(std::move(find));
      }
    }
  }
}

}  // namespace trampc::search

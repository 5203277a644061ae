// Tries every case of a spec if they are few, and otherwise seeded ones. The cases depend on the
// spec and the effort alone: not on time, nor on the number of threads.
#pragma once

#include <deque>
#include <map>
#include <unordered_set>

#include "compiler/check/search/effort.h"
#include "compiler/check/search/features.h"
#include "compiler/check/search/sample.h"

namespace trampc::search {

// The cases are dealt to this many judges, however many threads there are.
inline constexpr size_t kJudges = 8;

// Does with each case what the search is for. One thread at a time uses it.
class Judge {
 public:
  virtual ~Judge() = default;

  // See Distance in sample.h.
  virtual size_t DistanceOf(const Case& input) = 0;
  // For a case that is accepted. Returns whether the search should go on.
  virtual bool Try(const Case& input, Features& features) = 0;
};

class Search {
 public:
  // Throws std::length_error, as do the others, if the spec's cases are too large to make.
  Search(const Clues& clues, const std::vector<Judge*>& judges);

  // Returns whether every case was tried.
  bool ListAll(size_t effort);
  // Goes on from where it was, until it has spent `effort` in all.
  void SampleUpTo(size_t effort);

 private:
  struct Find {
    Sample sample;
    size_t cost = 0;
    Features features;
  };
  struct Lane {
    Judge* judge;
    Sampler sampler;
    Random random;
    std::vector<Find> finds;
    std::unordered_set<uint64_t> tried;
    size_t spent = 0;
    bool goes_on = true;
  };

  void RunRound(const std::function<void(Lane&, size_t)>& work);
  void TryOne(Lane& lane, bool is_first);
  const Sample& ChooseParent(Random& random) const;

  const Clues& clues_;
  const Sample simplest_;
  std::vector<Lane> lanes_;
  std::deque<Find> kept_;
  Sample nearest_;  // To being accepted, until one is.
  std::vector<bool> has_feature_;
  std::map<uint64_t, std::vector<size_t>> by_topic_;     // Those of kept_ that gave it a new value.
  std::vector<const std::vector<size_t>*> rich_topics_;  // Those that count something.
  std::unordered_set<uint64_t> tried_;
  size_t spent_ = 0;
  bool goes_on_ = true;
};

}  // namespace trampc::search

// The search of `diff`: it compares two specs on cases that at least one of them accepts.
#pragma once

#include <memory>

#include "compiler/check/check.h"
#include "compiler/check/search/search.h"
#include "compiler/diff/comparer.h"

namespace trampc::diff {

class DifferenceSearch {
 public:
  // Cases are those of `shared`, which is what Join makes of the other two.
  DifferenceSearch(const Spec& shared, const Spec& before, const Spec& after);
  ~DifferenceSearch();

  // As in search::Search.
  bool ListAll(size_t effort);
  void SampleUpTo(size_t effort);

  // Compares one more case. Returns what it shows, or null if it was not added to `samples`.
  const Comparison* Take(const Case& input);
  // Likewise for the witnesses of a check of either spec.
  void TakeWitnesses(const Spec& spec, const CheckReport& report);

  // Such a difference is not reported, but the specs are then not identical.
  bool differs_where_assumed_away() const;

  std::vector<Sample> samples;

 private:
  class PairJudge;

  std::vector<search::Judge*> MakeJudges(const Spec& before, const Spec& after);
  void Collect();

  search::Clues clues_;
  std::vector<std::unique_ptr<PairJudge>> judges_;
  search::Search search_;
};

}  // namespace trampc::diff

// The search of `check`: it looks for cases that show faults.
#pragma once

#include <deque>

#include "compiler/check/evidence.h"
#include "compiler/check/search/search.h"

namespace trampc {

// What it finds goes to `evidence`. The methods are those of search::Search.
class FaultSearch {
 public:
  FaultSearch(const Spec& spec, bool stops_at_first, Evidence& evidence);

  bool ListAll(size_t effort);
  void SampleUpTo(size_t effort);

 private:
  struct Finder : search::Judge {
    Finder(const Spec& of, bool stops) : spec(of), stops_at_first(stops) {}

    size_t DistanceOf(const Case& input) override;
    bool Try(const Case& input, search::Features& features) override;

    const Spec& spec;
    bool stops_at_first;
    Evidence evidence{spec};
    search::FeatureReader reader{spec};
  };

  std::vector<search::Judge*> MakeFinders(bool stops_at_first);

  Evidence& evidence_;
  const search::Clues clues_;
  std::deque<Finder> finders_;
  search::Search search_;
};

}  // namespace trampc

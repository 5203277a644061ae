// Makes one case from another by random edits, which lean to where specs go wrong.
#pragma once

#include <functional>

#include "compiler/check/search/clues.h"
#include "compiler/check/search/draft.h"
#include "compiler/check/search/random.h"

namespace trampc::search {

// How far a case is from being accepted: 0 if it is.
using Distance = std::function<size_t(const Case&)>;

struct Sample {
  Draft draft;
  size_t distance = SIZE_MAX;
};

class Sampler {
 public:
  Sampler(const Clues& clues, Distance distance, uint64_t seed);

  // An edit that leads away from acceptance is undone, so an accepted case stays so. Some
  // edits take an input from `donor`.
  Sample Vary(Sample sample, const Draft& donor);

 private:
  size_t Measure(const Draft& whole) const;
  void EditCase(Draft& whole, const Draft& donor);
  void Edit(Draft& draft);
  void EditList(Draft& list);
  void Fill(Draft& list, size_t length);
  void Stretch(Draft& whole, Draft& list);
  void GiveDefault(Draft& whole, size_t input);
  void MakeWordsEqual(Draft& whole);
  void GiveAddresses(Draft& whole);
  Draft Draw(const Field& field, Kind kind);
  int64_t DrawNumber(int64_t low, int64_t high);
  bool IsFree(const Draft& record, size_t field) const;

  const Clues& clues_;
  const Spec& spec_;
  Distance distance_;
  Random random_;
  std::vector<size_t> inputs_;   // Those worth an edit; the weightier ones several times.
  std::vector<int64_t> nearby_;  // The numbers and lengths in the case at hand.
  int64_t room_ = 0;             // How many more values this edit may draw.
  Draft edited_;  // Kept for its memory: to copy a draft over a like one allocates little.
};

}  // namespace trampc::search

// All the lists that an input may hold, as paths through the summaries that a spec can tell apart.
#pragma once

#include <map>
#include <vector>

#include "compiler/check/effort.h"
#include "compiler/check/survey.h"

namespace trampc {

class ListAutomaton {
 public:
  using Path = std::vector<uint32_t>;  // A letter for each element.

  // `base` has the scalars; its storage receives the lists that are made.
  ListAutomaton(const Spec& spec, const Traits& traits, uint32_t input, const ListUse& use,
                size_t max_length, const Effort& effort, Case base, Bounds& bounds);

  // States are numbered from the empty list's, in order of their shortest paths' length.
  size_t states() const { return states_.size(); }
  const Path& Shortest(size_t state) const { return states_[state].shortest; }
  // The summaries proved too many, so the states only say which registers are left.
  bool is_coarse() const { return is_coarse_; }

  // Paths that end in `finals` and, between them, take every distinct step that any such path can.
  std::vector<Path> Cover(const std::vector<uint32_t>& finals) const;

  Value MakeList(const Path& path);

 private:
  struct Letter {
    Value element;
    std::vector<int64_t> counts;  // What it adds to each counter, then to each loop's turns.
    bool reads_counters = false;
    int64_t code_class = 0;  // Letters of one class differ only in what they add to sums.
  };
  struct Step {
    uint32_t from, to, letter;
    uint32_t key;  // Steps with one key generate the same code, given the same final summary.
  };
  struct Node {
    Path shortest;
    std::vector<int64_t> counts;
    ArgumentCursor cursor, packed_cursor;
    int64_t words = 0;
    std::vector<uint32_t> out, in;  // Steps.
  };

  void ChooseLetters(const Traits& traits, Bounds& bounds);
  void ClassifyLetters();
  int64_t Evaluate(const ElementTerm& term, const Value& element);
  bool Holds(const Conjunction& terms, const Value& element);
  bool StartOn(const std::vector<Value>& elements);
  bool Explore(size_t most_steps);
  Value Element(size_t position, uint32_t letter);
  std::vector<int64_t> Advance(Node& node, uint32_t letter);
  std::vector<int64_t> Summarise(const Node& node);

  const Spec& spec_;
  uint32_t input_;
  const ListUse& use_;
  size_t max_length_;
  bool is_signature_;
  bool is_coarse_ = false;
  Case case_;
  Evaluator evaluator_;
  std::vector<Letter> letters_;
  std::vector<Node> states_;
  std::vector<Step> steps_;
  size_t keys_ = 0;
  std::map<std::pair<size_t, uint32_t>, Value> elements_;  // By position and letter.
};

}  // namespace trampc

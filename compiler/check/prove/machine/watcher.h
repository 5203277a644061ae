// Follows a run on terms, in order to compare it with another.
#pragma once

#include "compiler/check/prove/code/steps.h"
#include "compiler/check/prove/machine/words.h"
#include "compiler/machine/single_step.h"

namespace trampc::prove {

// Runs that share one mean the same by each word.
struct Vocabulary {
  explicit Vocabulary(const Unknowns& unknowns) : words(step.sums(), unknowns) {}

  machine::SingleStep step;
  Words words;
};

class TermMachine;

class Watcher {
 public:
  virtual ~Watcher() = default;

  // Before `call` goes to any routine but the body. `offer` has its claims, and may be null.
  virtual void BeginCall(TermMachine& machine, const SumTerms& address, const Step& call,
                         const Step* offer) = 0;
  // Before `at` calls the body or leaves for it. It has no address if a return address leads there.
  virtual void BeginBody(TermMachine& machine, const std::optional<SumTerms>& address,
                         const Step& at) = 0;
  // The caller gets this in rax.
  virtual void Deliver(TermMachine& machine, WordId rax, const Step& at) = 0;
  // A name of its own for what the latest call returns, and then for each word that it writes.
  virtual Word NameResult() = 0;
  // Whether a word that always means one value is zero. The answer is the same in every run.
  virtual Bool IsZero(const Word& word) = 0;
};

}  // namespace trampc::prove

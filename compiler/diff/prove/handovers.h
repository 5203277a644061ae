// Notes what the old code hands the body and the caller that no check asks for, and then asks
// whether the new code hands them the same.
#pragma once

#include "compiler/check/prove/spec_terms.h"

namespace trampc::prove {

class Handovers {
 public:
  Handovers(const SpecTerms& before, Words& words) : before_(before), words_(words) {}

  void NoteBody(TermMachine& machine, const std::optional<SumTerms>& address, const Step& at);
  // `is_set`: the code wrote rax after its last call, and did not read it again.
  void NoteResult(TermMachine& machine, WordId rax, Bool is_set, const Step& at);
  void CompareBody(TermMachine& machine, const std::optional<SumTerms>& address);
  void CompareResult(TermMachine& machine, WordId rax);

  // The cases in which some value differs.
  std::vector<Alarm> Shortfalls() const;

 private:
  struct Handover {
    const Step* step;
    Bool when;
    Register reg;  // rax for the caller, and rip for the address of the body.
    WordId word;
    Number bytes = 8;
    Bool differs;
  };

  Bool Has(WordId word, uint32_t tags);

  const SpecTerms& before_;
  Words& words_;
  std::vector<Handover> old_;
};

}  // namespace trampc::prove

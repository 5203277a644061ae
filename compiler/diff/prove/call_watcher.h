// Notes what the old code gives each routine, and then asks whether the new code gives it the same.
#pragma once

#include "compiler/diff/prove/handovers.h"

namespace trampc::prove {

class CallWatcher : public Watcher {
 public:
  // With `only_reach`, a call need only stay possible, with its promises.
  CallWatcher(SpecTerms& before, SpecTerms& after, Words& words, bool only_reach);

  // Between the run of the old code and that of the new.
  void TurnToNewCode(Bool uses_new_inputs);
  // For each old call, the cases in which the new code may fall short of it.
  std::vector<Alarm> Shortfalls() const;

  void BeginCall(TermMachine& machine, const SumTerms& address, const Step& call,
                 const Step* offer) override;
  void BeginBody(TermMachine& machine, const std::optional<SumTerms>& address,
                 const Step& at) override;
  void Deliver(TermMachine& machine, WordId rax, const Step& at) override;
  Word NameResult() override;
  Bool IsZero(const Word& word) override;

 private:
  using RoutineKey = std::pair<Byte, uint32_t>;  // An address.
  // For each argument register: the code has written it since its last call, and not read it.
  using SetRegisters = std::map<Register, Bool>;

  // A word that a routine gets: in a register, or at a distance from where that points; or else in
  // the place of a claim.
  struct Argument {
    Bool when;
    WordId word;
    Register reg = kNoRegister;
    std::optional<Number> distance;
    std::pair<std::string, size_t> read;  // The name of the place, and which word of that name.
    size_t lane = 0;
    Bool may_be_scratch;  // As in compiler/diff/given.h.
  };
  struct Call {
    const Step* step;
    const Step* offer;
    Bool is_taken;
    Bool is_possible;
    Bool follows_body;
    Number earlier;  // Calls of that routine, on this path.
    std::vector<Argument> arguments;
    Bool is_matched;   // Some new call is like it.
    Bool is_promised;  // Some new call is possible, and makes its promises.
  };
  struct Calls {
    std::vector<Call> old;
    std::array<Number, 2> taken;  // By the old code and by the new.
    size_t seen_anew = 0;
  };

  std::vector<Argument> ArgumentsOf(TermMachine& machine, const Step& call, const Step* offer);
  void AddPointee(TermMachine& machine, const Argument& pointer, const Step* offer,
                  std::vector<Argument>& arguments);
  std::vector<Argument> ReadsOf(TermMachine& machine, const SpecTerms& terms, const Step* offer);
  Bool IsFilled(TermMachine& machine, Register id);
  Bool Gives(TermMachine& machine, const Argument& argument, const std::vector<Argument>& reads);

  SpecTerms& before_;
  SpecTerms& after_;
  Words& words_;
  bool only_reach_;
  Solver& solver_ = before_.evaluator.unknowns.solver;
  Handovers handovers_{before_, words_};
  bool runs_new_code_ = false;
  Bool uses_new_inputs_;
  std::map<const Step*, SetRegisters> set_;
  std::map<RoutineKey, Calls> calls_;
  std::tuple<RoutineKey, size_t, size_t>
      next_result_;  // Which call of which routine, and which word.
  std::map<decltype(next_result_), uint32_t> result_names_;
  std::map<Word, Bool> is_zero_;
  std::set<std::string> wanted_reads_;  // A row that was read may now hold a value.
};

}  // namespace trampc::prove

// Runs the code of every case at once, and raises an alarm wherever compiler/machine might report
// a fault or a bound. As after a waived fault there, it goes on with what really happens.
#pragma once

#include "compiler/check/prove/code/encoding.h"
#include "compiler/check/prove/effort.h"
#include "compiler/check/prove/machine/rules.h"
#include "compiler/check/prove/machine/stack_cells.h"
#include "compiler/check/prove/machine/watcher.h"

namespace trampc::prove {

class TermMachine {
 public:
  TermMachine(TermEvaluator& evaluator, const ContractTerms& contract, const CodeTerms& code,
              Alarms& alarms, Vocabulary& vocabulary, Watcher* watcher);

  void Run(const std::vector<Step>& steps, Bool waives_unwritten, const Progress& progress);

  // For a watcher. They ask no question.
  Paths& paths() { return paths_; }
  WordId Peek(Register id, size_t lane = 0) { return paths_.Get(cell::Of(id, lane)); }
  WordId Peek(const OperandTerms& operand);
  WordId PeekStack(Number offset) { return stack_.Read(offset, 8); }
  Number Rsp();

  // By symbol: some run calls or jumps there.
  std::map<uint32_t, Bool> reached;

 private:
  using SlotId = machine::SlotId;
  enum class Access : uint8_t { kPeek, kLoad, kStore };
  struct Pointer {
    Bool when;
    std::optional<SumTerms> sum;
  };
  struct Routine {
    machine::Routine::Kind kind = machine::Routine::Kind::kPlain;
    const Step* offer = nullptr;
    std::optional<SumTerms> address;
  };

  // term_machine.cc
  void Follow(const std::vector<Step>& steps);
  void Do(const Step& step);
  void Do(const Step& step, const Variant& variant);
  void ApplyRule(const Variant& variant);
  void Raise(Check check, Bool when) { alarms_.Add(span_, check, paths_.now.is_taken & when); }
  void Doubt(std::string_view what, Bool when = true) {
    alarms_.AddUnmodelled(span_, what, paths_.now.is_taken & when);
  }
  bool May(Bool truth) { return solver_.May(truth, paths_.context); }
  WordId Named(Tag tag, uint32_t name = 0) { return words_.Leaf(Word::Named(tag, name)); }
  // Named(tag, name), for a name that varies.
  WordId NamedAny(Tag tag, Number name);
  Bool Is(WordId word, const Word& wanted);
  void SpoilStatusFlags(isa::FlagSet cleared = 0);

  // accesses.cc
  void ForEachRsp(const std::function<void()>& work);
  WordId Load(const OperandTerms& operand);
  void Store(const OperandTerms& operand, WordId word);
  WordId CheckWritten(WordId word, uint8_t mask, Number bytes = 8);
  std::vector<Pointer> PointersOf(const OperandTerms& memory, Access access);
  std::vector<WordId> ReadMemory(const OperandTerms& memory, Access access);
  void WriteMemory(const OperandTerms& memory, const std::vector<WordId>& words);
  // `is_harmless`: it is a store that puts back what the caller had there.
  void CheckAccess(const OperandTerms& memory, const Pointer& pointer, Access access,
                   Bool is_harmless = false);
  Bool ForEachShare(const OperandTerms& memory, const SumTerms& at, const auto& visit);
  Number Misalignment(Number offset, int64_t modulus);
  void CheckAlignment(Check check, Number offset, Number alignment);
  void SetRsp(WordId address);
  void PutRspAt(Number offset);
  void Push(WordId word, int bytes);
  WordId Pop(int bytes);

  // transfers.cc
  void JumpIf(const Step& step, const Variant& variant);
  Bool ChooseWay(const isa::Condition& condition);
  void LearnOfTested(Bool is_zero, Bool is_not_zero);
  void Transfer(const Step& step, const Variant& variant, bool calls);
  void GoToAddress(const Step& step, const SumTerms& address, bool calls);
  void GoToRoutine(const Step& naming, const SumTerms& address, bool calls);
  void Return(Number dropped);
  void LeaveByReturn(WordId address, Number dropped);
  void EnterBody(Number stack_arguments, const std::optional<SumTerms>& address);
  void CheckWayBack(WordId address, Number rsp, machine::Return to);
  void CheckWhatIsKept(Bool skips_patch_site);

  // calls.cc
  void CallRoutine(const Routine& routine, int64_t pushed);
  void CheckCalleeIsDue(CalleeId callee);
  void SpoilScratch(const Routine& routine);
  void RunBody(Number stack_arguments);
  void Forget(Tag tag, std::optional<uint32_t> name = std::nullopt);
  void ReturnAnew(Tag tag, uint32_t name = 0);
  void ApplyClaim(const ClaimTerms& claim, const Option& place);
  void Overwrite(const ClaimTerms& claim, const Option& place);

  // edits.cc
  struct EditedNames;
  void ApplyEdit(const Option& place);
  void NoteNames(Bool is_inside, WordId word, EditedNames& names);
  WordId WithoutNames(WordId word, const EditedNames& names);
  void ReachCallersStack(Bool when);
  Bool PutsBack(Number offset, int bytes, WordId word);

  // expectations.cc
  void Expect(Check check, Bool when, WordId found, WordId wanted, Number bytes = 8);
  void ExpectUnchanged(Check check, Bool when, SizedRegister reg);
  void ExpectShared(Check check);
  void ExpectModes(Check check, isa::FlagSet unchanged);
  void ForEachLane(const WordTerms& word, const auto& visit);
  WordId CallerWord(const WordTerms& word);
  void CheckArguments(Number stack_arguments);
  void CheckResult();
  void ReceiveResult();

  // claims.cc
  void ForEachWordOf(const ClaimTerms& claim, const Option& place,
                     const std::function<void(const OperandTerms&)>& visit);
  void CheckClaim(const ClaimTerms& claim, const Option& place);
  void Judge(const ClaimTerms& claim, const OperandTerms& place);
  void JudgeValue(const ClaimTerms& claim, const Option& value, const OperandTerms& place,
                  WordId found);
  std::optional<Number> ReadField(const Word& word, const BitField& field);
  Bool IsBelowRsp(const OperandTerms& place);
  void JudgeOwner(const ClaimTerms& claim, const OperandTerms& place);

  TermEvaluator& evaluator_;
  const Spec& spec_ = evaluator_.spec;
  Solver& solver_ = evaluator_.unknowns.solver;
  const FrameTerms& frame_ = *evaluator_.frame;
  const ContractTerms& contract_;
  const CodeTerms& code_;
  Alarms& alarms_;

  Watcher* watcher_;
  machine::SingleStep& step_;
  Words& words_;
  Paths paths_{words_};
  StackCells stack_{spec_, frame_, contract_.patch_site, words_, paths_, solver_};
  Rules rules_;

  const Step* step_at_hand_ = nullptr;
  Span span_;
  Bool waives_unwritten_;
  Progress progress_;
  size_t steps_done_ = 0;
  Bool has_entered_;
  std::map<uint32_t, PathState> waiting_;  // By label.
  std::map<uint32_t, std::vector<const Step*>>
      namings_;                // By symbol: the steps so far that name it.
  std::vector<Bool> residue_;  // The bits of the entry rsp that may vary.
  std::vector<std::tuple<Bool, size_t, int64_t>>
      owned_now_;  // The cell of each owner at this call.
  // For each owner, a cell that is its word once it has run. As it goes through the same choices as
  // the real one, the two are plainly alike.
  std::map<int64_t, size_t> owners_seen_;
  std::map<const WordTerms*, WordId> caller_words_;
};

}  // namespace trampc::prove

// Runs an instance on symbols. Jumps only go forward, so one pass with a join at each label covers
// every path. The questions that it asks on the way are in the files that `questions.h` lists.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/check/fault.h"
#include "compiler/check/symbolic.h"
#include "compiler/instantiate/instantiate.h"

namespace trampc {

// What makes one run stand for many: see docs/design/coverage.md. One for each statement.
struct Widening {
  uint32_t spoil_at_begin = 0;  // A bit for each general and vector register.
  uint32_t spoil_between = 0;   // Before each turn of a loop.
  uint32_t spoil_at_end = 0;
  bool joins_turns = false;  // Every turn starts from what any turn may leave.
};

// The states at the top and at the end of each loop that joins its turns, over several runs.
struct LoopStates {
  std::map<uint32_t, std::pair<State, State>> by_statement;
  bool changed = false;
};

// The spec's `caller` section, for one case.
struct Caller {
  bool patch_site = false;
  bool has_body = true;
  int64_t stack_alignment = 16;
  std::span<const Value> passes;
  std::span<const Value> shares;

  int64_t return_bytes() const { return patch_site ? 16 : 8; }
};

class Machine {
 public:
  static constexpr size_t kLanes = 8;

  explicit Machine(const Spec& checked);

  // The instantiator must have generated its code with claims. `widenings` may be empty.
  void Run(Instantiator& instantiator, std::span<const Widening> widenings, LoopStates& loops,
           Faults& faults);

  // Reports a fault of the current instruction.
  void Fail(Check check, const auto& explain) {
    const Statement& statement = instance->SourceOf(*current);
    faults_->Add(check, statement.span, [&] {
      Explanation explanation = explain();
      if (statement.use)
        explanation.notes.emplace_back(UsesOf(spec, statement).front(),
                                       statement.action.is_claim() ? "at this call" : "used here");
      return explanation;
    });
  }

  Word& General(Register id) { return state.words[id]; }
  Word& Lane(Register id, size_t lane);
  // Null where the machine keeps no word.
  Word* Cell(const Word& address, int64_t offset = 0);
  Word* Shared(size_t index) { return &state.words[first_shared_ + index]; }
  Word AddressOf(const Value& place);
  // What a register or memory operand holds, with no check.
  Word Peek(const Value& operand);
  void Store(const Value& operand, Word word, int64_t offset = 0);
  // The largest power of two of which it is known to be a multiple.
  int64_t AlignmentOf(const Word& address) const;
  void Forget(Word::Tag tag);
  void Spoil(uint32_t registers);

  const Spec& spec;
  const Instance* instance = nullptr;
  const Placement* placement = nullptr;
  const Instruction* current = nullptr;
  Caller caller;
  int64_t caller_stack_words = 0;  // For a variadic function, as many as the frame describes.
  State state;

  // What the claims in front of a call have said, and what calls have left behind.
  std::vector<const Instruction*> effects;
  std::vector<std::pair<Word, Word>> writes;  // Address and content.
  std::map<int64_t, Word> owned_addresses;    // By owner.
  std::vector<int64_t> latest_tokens;         // By name.
  std::vector<uint32_t> called_symbols;
  int64_t gate_token = -1;
  uint64_t gated = 0;

 private:
  void Begin(Instantiator& instantiator);
  void Step();
  void Widen(const Widening& widening, LoopStates& loops);
  Word Load(const Value& operand, int64_t offset = 0);
  Word* Resolve(const Value& place, int64_t offset, bool stores);
  void MoveVector();
  void MoveX87();
  void Combine();
  Word Round(const Word& address, uint32_t alignment);
  void Merge(State& into, const State& path) const;
  void Branch();
  void Refine(State& path, bool is_zero) const;
  void MoveStack(int64_t bytes);
  Word Pop();

  Faults* faults_ = nullptr;
  uint64_t callees_that_wait_ = 0;  // Those that some `owes` or `gates` names.
  bool follows_all_ = true;
  bool uses_vectors_ = false;
  bool keeps_vectors_ = false;
  Word scratch_;
  Word tested_;                             // What the zero flag speaks of.
  Register tested_register_ = kNoRegister;  // If that is all of one.
  int64_t rounded_from_ = 0;                // The rsp that `and rsp` started from.
  std::vector<State> at_label_;
  int64_t lowest_cell_ = 0;
  int64_t cells_ = 0;
  int64_t rounded_cells_ = 0;  // On each side of the rounded rsp.
  size_t first_rounded_ = 0;
  size_t first_shared_ = 0;
  size_t first_lane_ = 0;
};

}  // namespace trampc

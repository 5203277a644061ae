// What one run calls, on which paths and with what, kept so that two runs can be compared.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "compiler/machine/machine.h"

namespace trampc::machine {

// In its words, the token N is what calls[N] returned, and sums are those of `sums`. What a routine
// returns gets such a name even if no claim gives it one.
class Trace : public Observer {
 public:
  static constexpr size_t kMostCalls = 4096;  // Past it, the run throws std::length_error.
  static constexpr size_t kMostStackWords = 4096;

  // A set of paths: those that came by any of these ways. 0 is the start, and 2N+1 and 2N+2 are the
  // two ways out of tests[N], on which it is true and false.
  using Ways = std::vector<uint32_t>;

  struct Test {
    Ways ways;
    Word value;                     // That the flags speak of.
    isa::FlagSet flags = 0;         // It is true if those of them that are not known are clear.
    std::vector<uint32_t> sources;  // The calls whose results were compared to make the flags.
  };

  // Where a slot lies, from the entry rsp.
  struct Extent {
    int64_t begin = -Word::kStackReach;  // So for one whose section has not been located.
    int64_t end = -Word::kStackReach;
  };

  struct Call {
    Ways ways;
    Routine routine;
    std::vector<Claim> claims;
    std::vector<std::vector<Word>> read;  // For each claim that a place is read: what it holds.
    Part part;
    bool follows_body = false;
    std::array<Word, kGeneralRegisters> generals;
    std::array<std::array<Word, 2>, kVectorArgumentRegisters> vectors;  // Their low 16 bytes.
    int64_t rsp = 0;                                                    // From the entry rsp.
    std::vector<Extent> slots;
    std::vector<Word> stack;  // From rsp up.
    size_t first_fault = 0;   // Those that arose at this call.
    size_t end_fault = 0;

    bool is_body() const { return routine.kind == Routine::Kind::kBody; }
    bool returns_verdict() const;
    const Word& In(Register id, size_t lane = 0) const {
      return IsGeneral(id) ? generals[id] : vectors[NumberOf(id)][lane];
    }
    Word StackAt(int64_t offset) const;
  };

  // What the caller gets in rax.
  struct Delivery {
    Ways ways;
    Word rax;
    Part part;
  };

  // Before each run, which must be given `faults`.
  void Start(const Contract& contract);

  Faults faults;
  std::vector<Test> tests;
  std::vector<Call> calls;
  std::vector<Delivery> deliveries;
  Ways exits;
  Sums sums;

 private:
  void Begin(State& state, const Sums& sums_of_run) override;
  void NoteCompared(const Word& operand) override;
  void NameLoaded(Segment segment, const Word& pointer, std::span<Byte> bytes) override;
  void Visit(uint32_t offset, const State& before) override;
  void Branch(State& state, const isa::Condition& condition, bool holds) override;
  void BeginCall(State& state, const Routine& routine, const Part& part) override;
  void Resume(State& state) override;
  void Deliver(const State& state, const Word& rax, const Part& part) override;
  void Leave(const State& state) override;

  std::vector<Word> Read(const State& state, const Call& call, const Place& place);
  Byte Rename(Byte byte);
  Word Rename(Word word);

  const Contract* contract_ = nullptr;
  const Sums* sums_of_run_ = nullptr;
  std::map<Byte, uint32_t> makers_;  // The latest call to return each token, or a verdict.
  std::vector<uint32_t> compared_;
  bool compares_anew_ = false;
};

}  // namespace trampc::machine

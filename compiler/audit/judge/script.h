// The calls that a spec's own code makes, and the tests that choose between them. Audited code must
// make the same calls, in the same order, whatever the routines return.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/machine/machine.h"

namespace trampc::audit {

// Of memory that is neither in the stack nor named by the contract.
struct OutsideAccess {
  Segment segment = Segment::kNone;
  machine::Word pointer;
  uint16_t width = 0;
  bool is_store = false;

  bool operator==(const OutsideAccess&) const = default;
};

struct Script {
  static constexpr uint32_t kNowhere = UINT32_MAX;
  static constexpr size_t kMostQuestions = 64;

  struct Step {
    enum class Kind : uint8_t { kStart, kCall, kTest, kExit };
    Kind kind = Kind::kStart;
    // A test has two ways on; if it has a question, the second is for a value that is zero.
    std::array<uint32_t, 2> next = {kNowhere, kNowhere};
    std::optional<uint32_t> question;

    machine::Routine routine;
    std::vector<machine::Claim> claims;
    machine::Part part;
    machine::Byte result;
    uint64_t renews = 0;  // The questions whose values are new after this call.

    bool is_body() const { return routine.kind == machine::Routine::Kind::kBody; }
  };

  // Runs the spec's code. Audited code must then run on the same machine, so that names agree.
  void Record(machine::Machine& machine, const machine::Program& program,
              const machine::Contract& contract, machine::Annotations& annotations);

  // Is this fault of audited code one that the spec's own code has, or might have with another
  // private layout? A waiver covers no other.
  bool HasLike(const Fault& fault) const;

  // Gives a name to what the routine of that step has just returned, if a test needs one.
  void NameResult(uint32_t step, machine::State& state, const machine::Sums& sums) const;

  std::vector<Step> steps;               // The first is the start.
  std::vector<machine::Word> questions;  // The values of which a test asks whether they are zero.
  std::vector<OutsideAccess> accesses;
  // A word that one routine writes and a later one reads must not change in between, if it does not
  // in the spec's code. So each gets a token, from this number on, and `reads` becomes `holds`.
  static constexpr uint32_t kFirstHandedOn = machine::Byte::kNames / 4;
  bool is_whole = false;  // Every path was followed.
  bool names_results = false;
  Faults faults;
};

struct Answer {
  machine::Word value;
  bool is_zero = false;
};

// What the branch shows, if it is no more than whether a value with a lasting name is zero.
std::optional<Answer> AnswerOf(const machine::State& state, const isa::Condition& condition,
                               bool holds);

// Until a run has this many faults, each is kept.
inline constexpr size_t kMostFaults = 1 << 14;

}  // namespace trampc::audit

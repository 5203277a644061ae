// What the maker of a program knows of it. The machine asks only when it needs to.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/machine/checks.h"
#include "compiler/machine/contract.h"

namespace trampc::machine {

// These defaults suit bytes of which nothing is known.
class Annotations {
 public:
  virtual ~Annotations() = default;

  // The routine that `part` reaches by going to `target`, if it is known that one begins there.
  // Its claims last until the next call of this.
  virtual std::optional<Routine> RoutineAt(Address /*target*/, const Part& /*part*/) {
    return std::nullopt;
  }
  // What stands in for a routine at an address that is not known.
  virtual Routine UnknownRoutine() const { return {}; }
  // May the code call an address that it loads from memory? Otherwise that is a bound.
  virtual bool AllowsUnknownRoutines() const { return false; }
  // They last until the next run.
  virtual const OwnClaims& ClaimsOfProgram() {
    static const OwnClaims none;
    return none;
  }
  // Is it in a routine?
  virtual bool IsCode(Address /*address*/) const { return false; }
  // Is it at or near an address that was given, and so more than a number?
  virtual bool IsGivenAddress(uint64_t /*address*/) const { return false; }
  // After a fault that is waived, the run goes on with what really happens. After any other, it
  // goes on with values that pass every check, so that one mistake makes one finding.
  virtual bool Waives(Check /*check*/) { return true; }

  // For the words of a finding.
  virtual Span SpanOf(LineId line) const { return {.line = static_cast<uint32_t>(line) + 1}; }
  // The places from which the line was reached, as notes; the one nearest to the user comes last.
  virtual std::vector<std::pair<Span, std::string>> UsesOf(LineId /*line*/) const { return {}; }
  virtual std::string SymbolName(uint32_t symbol) const { return std::to_string(symbol); }
  virtual std::string TokenName(uint32_t token) const { return std::to_string(token); }
  // Such as "args[2]", for the bytes at that offset of the frame; with width 0, for their address.
  virtual std::string PlaceName(SlotId /*slot*/, int64_t offset, int /*width*/) const {
    return std::to_string(offset);
  }
};

}  // namespace trampc::machine

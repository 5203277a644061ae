// The code that a stub reaches in its own file.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "compiler/audit/binary/stub.h"
#include "compiler/isa/conventions.h"
#include "compiler/isa/instructions.h"

namespace trampc::audit {

class FileCode {
 public:
  // Pieces by their addresses. Their offsets are in their sections.
  using Pieces = std::map<uint64_t, Piece>;

  // A function, and all in the file that it calls.
  struct Callee {
    Pieces pieces;
    bool is_whole = true;  // It goes nowhere else.
  };

  explicit FileCode(const Stub& stub) : stub_(stub) {}

  const Stub& stub() const { return stub_; }
  // All of the section that has this address; null unless that is code.
  const MachineCode* SectionAt(uint64_t address);
  // Where a branch leads, if the file has that code and the loader cannot put other in its place.
  std::optional<uint64_t> Destination(const Reference& reference);

  bool EndsFunction(uint64_t address, const Piece& piece) const;

  // All that runs on from `start`, but at most `most` pieces. `follows` says whether to go where a
  // branch leads. No piece runs on into the address `end`.
  Pieces Walk(uint64_t start, size_t most, uint64_t end,
              const std::function<bool(uint64_t to, bool is_call)>& follows);

  const Callee& CalleeAt(uint64_t address);
  // System V's, but it keeps whatever the callee's code never writes. Nothing unless that is whole.
  std::optional<Convention> ConventionOf(uint64_t address);

 private:
  const isa::Row* RowOf(uint64_t address, const Piece& piece);
  bool StaysInSight(uint64_t address, const Piece& piece, const Pieces& pieces);

  const Stub& stub_;
  std::map<uint32_t, MachineCode> sections_;
  std::map<uint64_t, Callee> callees_;
};

}  // namespace trampc::audit

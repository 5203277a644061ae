// Audited code, as the machine runs it and as findings list it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/judge/audit.h"
#include "compiler/audit/judge/file_code.h"
#include "compiler/audit/judge/symbols.h"
#include "compiler/isa/decode.h"
#include "compiler/machine/program.h"

namespace trampc::audit {

// Each of its parts is one instruction, and the part's id is its index.
class Subject {
 public:
  // What it must know of the contract.
  struct Setting {
    Symbols& symbols;
    uint32_t first_line = 0;  // The lines before it are the spec's.
    uint32_t entry = 0;
    // Of the contract, so that its code is none of the audit's business.
    std::function<bool(machine::Address)> is_routine;
    std::function<bool(machine::Address)> is_return_thunk;
    std::function<bool(uint64_t)> is_given_address;
  };

  // A function of the file whose code was read, but is not run.
  struct ReadCallee {
    std::string name;
    Convention convention;
  };

  Subject(const Setting& setting, MachineCode code, machine::Address origin);
  // The functions that the stub calls become a part of it, if `takes_in_callees`.
  Subject(const Setting& setting, FileCode& file, bool takes_in_callees);

  machine::Program program() const;
  std::span<const uint8_t> own_bytes() const {
    return std::span(code_.bytes).subspan(begin_, size_);
  }
  bool is_own_instruction(uint32_t index) const { return parts_[index].offset - begin_ < size_; }
  bool has_callees() const { return has_callees_; }
  // Do its last bytes stop short, as those of a dump may?
  bool ends_open() const { return ends_open_; }

  // Of the instruction that begins there, if one is known to.
  std::optional<uint32_t> IndexAt(uint32_t offset) const;
  // Of the instruction that has that byte.
  uint32_t IndexAround(uint32_t offset) const;
  uint64_t AddressOf(uint32_t index) const { return details_[index].address; }
  // Null if the machine has no rule for it.
  const isa::Row* RowOf(uint32_t index) const { return Decode(index).row; }
  // It is a `pop` or a `leave`, or its first operand is rsp.
  bool MayRaiseRsp(uint32_t index) const;
  // It is a call at the end of a function, so the compiler knew that it does not return.
  bool IsLastCall(uint32_t index) const { return details_[index].is_last_call; }
  // Where a branch goes, if the instruction itself says so.
  std::optional<machine::Address> TargetOf(uint32_t index) const { return details_[index].target; }
  std::optional<uint32_t> CalleeOf(uint32_t index) const { return details_[index].callee; }
  const std::vector<ReadCallee>& read_callees() const { return read_callees_; }

  ListedInstruction List(uint32_t index) const;
  std::vector<ListedInstruction> ListAround(uint32_t index) const;

 private:
  struct Detail {
    uint32_t length = 0;  // 0 for a stretch of the file that is not a part of the code.
    uint64_t address = 0;
    const MachineCode* section = nullptr;  // Null for plain bytes.
    bool is_last_call = false;
    std::optional<machine::Address> target;
    std::optional<uint32_t> callee;  // Indexes `read_callees_`.
  };
  class Linker;

  const isa::Decoded& Decode(uint32_t index) const;
  void AddPart(const Setting& setting, uint32_t offset, Detail detail, bool leaves);

  MachineCode code_;  // Of a file: from each section, the stretch that has code that is run.
  const Stub* stub_ = nullptr;
  uint32_t begin_ = 0;
  uint32_t size_ = 0;
  uint32_t entry_ = 0;
  bool has_callees_ = false;
  bool ends_open_ = false;
  machine::Address origin_ = {machine::Address::kOwnCode};
  std::vector<Relocation> relocations_;
  std::vector<machine::Part> parts_;
  std::vector<Detail> details_;
  std::vector<ReadCallee> read_callees_;
};

}  // namespace trampc::audit

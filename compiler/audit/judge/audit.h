// What an audit says of one piece of code.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/source/diagnostic.h"

namespace trampc::audit {

// From the best to the worst.
enum class Verdict : uint8_t { kKept, kUnknown, kBroken };

// The checks that only an audit makes. The others are those of `check`.
inline constexpr const char* kOrderCheck = "order";
inline constexpr const char* kUnwindCheck = "unwind";
inline constexpr const char* kNotFollowed = "not_followed";

struct ListedInstruction {
  int64_t offset = 0;  // From the start of the audited code. A callee's may lie outside it.
  std::string place;   // Such as "+0x2a", or "helper+0x4" in a file.
  std::string bytes;
  std::string text;
};

struct FrameWord {
  int64_t offset = 0;     // From the rsp of the entry.
  std::string registers;  // rsp or rbp, if they point at it.
  std::string slot;       // The contract's name for it, if it has one.
  std::string holds;
};

struct PathStep {
  ListedInstruction instruction;
  std::string outcome;  // "taken", "not taken", or the name of what is called.
};

struct Finding {
  std::string check;
  std::string message;
  bool is_certain = true;  // Otherwise the code may be right.
  std::string waiver;      // Its name, if the spec knows of the fault.
  std::string cause;       // Equal for findings, of any cases, that one mistake explains.
  std::string prototype;   // Where none was given: one for which it arises.
  std::optional<ListedInstruction> instruction;
  std::optional<Location> claim;  // The line of the contract that is not met.
  std::vector<Note> notes;
  std::vector<ListedInstruction> disassembly;
  std::vector<FrameWord> frame;   // From the top down.
  bool is_frame_earlier = false;  // The code has taken it down by now.
  std::vector<PathStep> path;
};

// How a stub treats one kind of argument or result.
struct KindVerdict {
  std::string kind;
  bool is_result = false;
  Verdict verdict = Verdict::kKept;
  std::string prototype;  // Unless it is kept, the shortest with that verdict.
};

struct Audit {
  Verdict verdict() const {
    Verdict worst = Verdict::kKept;
    for (const Finding& finding : findings)
      worst = std::max(worst, finding.is_certain ? Verdict::kBroken : Verdict::kUnknown);
    return worst;
  }

  std::vector<Finding> findings;  // All that keeps the verdict from being kept.
  std::set<std::string> waived;
  std::set<std::string> assumptions;
  std::vector<KindVerdict> kinds;  // Only where no signature was given.
};

}  // namespace trampc::audit

// Input past one of these limits is refused at once. docs/reference/limits.md lists them.
#pragma once

#include <cstddef>

namespace trampc::limits {

inline constexpr size_t kSpecBytes = 1 << 20;  // A spec and its imports together.
inline constexpr size_t kTokens = 300'000;     // In one file.
inline constexpr size_t kBracketDepth = 100;
inline constexpr size_t kOperatorsPerLine = 400;
inline constexpr size_t kBranches = 100;  // In one `else if` chain.
inline constexpr size_t kImportDepth = 64;
inline constexpr size_t kExpansionDepth = 500;  // Terms, lets and blocks inside one another.
inline constexpr size_t kExpansionSteps = 1'000'000;
inline constexpr size_t kLoopDepth = 16;
inline constexpr size_t kMembers = 1000;  // Slots of a frame, fields of a record, and so on.
inline constexpr size_t kListLength = 4096;
inline constexpr size_t kArguments = 255;
inline constexpr size_t kArgumentWords = 4096;
inline constexpr size_t kCallees = 64;
inline constexpr int kPushedWords = 64;            // That a caller leaves below its return address.
inline constexpr size_t kFrameBytes = 0x7fffffff;  // What a 32-bit displacement reaches.
inline constexpr size_t kViewBytes = 1 << 15;      // What a BPF load's offset reaches.
inline constexpr size_t kCaseBytes = 1 << 20;      // One line of a case file.
inline constexpr size_t kSignatureFileBytes = 64 << 20;
inline constexpr size_t kAssignedNameBytes = 1000;  // The NAME of --set.
inline constexpr size_t kCaseDepth = 64;
inline constexpr size_t kEvaluationSteps = 2'000'000;  // For one case.
inline constexpr size_t kInstructions = 200'000;
inline constexpr size_t kCodeBytes = 1 << 22;
inline constexpr size_t kEmitterTerms = 300'000;  // That one emitter spells out.
inline constexpr size_t kEmitterChoices = 256;    // Of places, for the operands of one instruction;
inline constexpr size_t kEmitterRegisterChoices = 4096;  // and of registers.
inline constexpr size_t kMachineSteps = 1 << 24;  // For one case: instructions, and words copied.

}  // namespace trampc::limits

// What one line of code is: an instruction of the table, a directive, a claim or a mark.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "compiler/isa/instructions.h"

namespace trampc {

// a and b are the operands.
enum class DirectiveKind : uint8_t {
  kNone,
  kLabel,   // Label a is here.
  kEntry,   // Callers come in here; what precedes it is not run.
  kPad,     // a bytes that do nothing.
  kAlign,   // As many as reach a multiple of a.
  kBytes,   // The text a.
  kPoints,  // Here, register a holds the slot's address b.
  kOffer,   // It offers the callee a, whose address the code gets at run time.
};

struct DirectiveName {
  std::string_view name;
  DirectiveKind kind;
};
inline constexpr auto kDirectiveNames =
    std::to_array<DirectiveName>({{"align", DirectiveKind::kAlign},
                                  {"bytes", DirectiveKind::kBytes},
                                  {"entry", DirectiveKind::kEntry},
                                  {"nop", DirectiveKind::kPad}});

// When a claim applies.
enum class Moment : uint8_t {
  kCall,   // At the calls of what the next instruction offers.
  kEntry,  // As the code is entered. These are given, and the others are owed.
  kBody,   // As the body starts.
  kExit,   // As the code returns.
};

// They emit nothing.
enum class ClaimKind : uint8_t {
  kNone,
  kHolds,    // a holds b.
  kReads,    // a has been written.
  kOwns,     // a is private to the owner numbered b, and zero when that owner first sees it.
  kWrites,   // The callee writes a, with the token b if there is one. At entry: the code may.
  kEdits,    // The callee may change a, and what a held then means what it left.
  kAborts,   // The callee does not return.
  kReturns,  // The callee returns a.
  kGates,    // Statement::callee must be called if and only if the result is not zero.
  kOwes,     // Statement::callee must be called later.
  kSpoils,   // Here and now, register a loses its value.
};

// An encoding other than the shortest, written as a suffix: `jne.near`. See suffixes.h.
enum class Form : uint8_t {
  kShortest,
  kShort,
  kNear,
  kDisp32,
  kDisp64,
  kImm32,
  kSignedImm32,
  kImm64,
  kLoad,
  kStore,
  kEvex,
  kGot,
  kVia
};

enum class Prefix : uint8_t { kNone, kLock, kRepeat };

// At most one of row, directive and claim is set.
struct Action {
  static constexpr auto kNoRow = static_cast<isa::RowId>(UINT16_MAX);

  isa::RowId row_id = kNoRow;
  Form form = Form::kShortest;
  Prefix prefix = Prefix::kNone;
  DirectiveKind directive = DirectiveKind::kNone;
  ClaimKind claim = ClaimKind::kNone;

  // The table must have a row of that name.
  static Action Of(std::string_view name, Form form = Form::kShortest) {
    return {.row_id = isa::IdOf(*isa::FindRow(name)), .form = form};
  }
  static Action Of(DirectiveKind kind) { return {.directive = kind}; }
  static Action Of(ClaimKind kind) { return {.claim = kind}; }

  bool is_machine() const { return row_id != kNoRow; }
  bool is_directive() const { return directive != DirectiveKind::kNone; }
  bool is_claim() const { return claim != ClaimKind::kNone; }
  bool is_padding() const { return is(DirectiveKind::kPad) || is(DirectiveKind::kAlign); }
  bool is_branch() const {
    using enum isa::Operation;
    return is(kJump) || is(kJumpIf) || is(kCall);
  }

  bool is(isa::Operation operation) const { return is_machine() && row().operation == operation; }
  bool is(DirectiveKind kind) const { return directive == kind; }
  bool is(ClaimKind kind) const { return claim == kind; }

  // Only of a machine instruction.
  const isa::Row& row() const { return isa::RowOf(row_id); }

  // Equal for equal actions only.
  uint64_t key() const {
    uint64_t bits = static_cast<uint16_t>(row_id);
    for (const auto part : {uint8_t(form), uint8_t(prefix), uint8_t(directive), uint8_t(claim)})
      bits = bits << 8 | part;
    return bits;
  }
  bool operator==(const Action&) const = default;
  void serialize(auto& archive) { archive(row_id, form, prefix, directive, claim); }
};

}  // namespace trampc

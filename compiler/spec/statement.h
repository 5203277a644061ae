// The code of a Spec, with its blocks expanded.
#pragma once

#include <array>
#include <cstdint>

#include "compiler/source/source_file.h"
#include "compiler/spec/action.h"
#include "compiler/spec/expression.h"
#include "compiler/spec/ids.h"
#include "compiler/spec/operand_lists.h"

namespace trampc {

// A line that names a block, or that brings in the claims of an extern.
struct BlockUse {
  Span span;
  BlockUseId outer;  // The use of the block that holds the line.

  void serialize(auto& archive) { archive(span, outer); }
};

// Statements are stored flat. One that has a body is followed by it, up to `end`.
//
// An instruction with an address declared code(...) among its operands *offers* that callee. The
// callee's claims stand directly in front of it, whether it calls the address or only loads it.
struct Statement {
  enum class Kind : uint8_t {
    kInstruction,  // `action`, on the operands a, b and c.
    kIf,           // a is the condition.
    kFor,          // a is the list.
    kClaims,       // Its body is claims.
  };
  Kind kind = Kind::kInstruction;
  Action action;
  ExprId a = kNoExpr;
  ExprId b = kNoExpr;
  ExprId c = kNoExpr;
  CalleeId callee;                // What an instruction offers, or a claim gates or owes.
  uint8_t callee_operand = 0;     // Of an offer: the operand that has the address.
  bool is_early = false;          // Of kClaims: the offer that follows is no call.
  Moment moment = Moment::kCall;  // Of a claim.
  uint8_t level = 0;              // Of kFor: that of its variable.
  ViewRowId view_row;             // Of a claim that a view makes.
  StatementId otherwise;          // Of kIf: where the else branch starts.
  StatementId end;
  Span span;
  BlockUseId use;  // The innermost; none in `main`.

  // Those that it lacks are kNoExpr.
  std::array<ExprId, kMostOperands> operands() const { return {a, b, c}; }
  bool is_offer() const { return !action.is_claim() && callee; }

  void serialize(auto& archive) {
    archive(kind, action, a, b, c, callee, callee_operand, is_early, moment, level, view_row,
            otherwise, end, span, use);
  }
};

}  // namespace trampc

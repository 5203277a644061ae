// A contract follows its address: every instruction that names the address offers the callee.
#include <algorithm>

#include "compiler/resolve/code_writer.h"

namespace trampc::resolve {
namespace {

// An address that is chosen among more is not offered.
constexpr size_t kMostArms = 16;

// The address that an operand yields: itself, or X of `lea r, mem[rip + X]`.
ExprId AddressIn(const Context& context, const Action& action, ExprId operand) {
  if (operand == kNoExpr || context.TypeOf(operand).kind == Kind::kWord) return operand;
  const Expr& memory = context[operand];
  if (!action.is(isa::Operation::kAddress) || memory.op != Op::kMemory ||
      memory.operands.size() > 2)
    return kNoExpr;
  const Expr& base = context[memory.operands[0]];
  return base.is_register(kRip) || base.is_register(kNoRegister) ? memory.operands[1] : kNoExpr;
}

bool ChoosesAmongCallees(const Context& context, ExprId address) {
  if (context[address].op != Op::kConditional) return false;
  std::vector<ExprId> arms = {address};
  for (size_t i = 0; i < arms.size() && arms.size() <= kMostArms;) {
    const Expr& arm = context[arms[i]];
    if (arm.op == Op::kConditional) {
      arms[i] = arm.operands[1];
      arms.push_back(arm.operands[2]);
    } else {
      ++i;
    }
  }
  return arms.size() <= kMostArms &&
         std::ranges::any_of(arms, [&](ExprId arm) { return bool(FindCallee(context, arm)); });
}

}  // namespace

void WriteWithOffer(CodeWriter& writer, Statement instruction) {
  Context& context = writer.context;
  const Span span = instruction.span;
  const bool is_call = instruction.action.is(isa::Operation::kCall);
  if (instruction.action.is_branch()) RequireKnownCallee(context, instruction.a, span);
  // Only the last operand can be an address.
  const uint8_t last = instruction.c != kNoExpr ? 2 : instruction.b != kNoExpr ? 1 : 0;
  ExprId& operand = last == 2 ? instruction.c : last == 1 ? instruction.b : instruction.a;
  const ExprId address = AddressIn(context, instruction.action, operand);
  if (address == kNoExpr) return writer.Add(instruction);

  if (address == operand && ChoosesAmongCallees(context, address)) {
    const std::vector<ExprId> parts = context[address].operands;
    const auto write_arm = [&](ExprId arm) {
      operand = arm;
      WriteWithOffer(writer, instruction);
    };
    return writer.If(
        parts[0], span, [&] { write_arm(parts[1]); }, [&] { write_arm(parts[2]); });
  }
  if (const CalleeId callee = FindCallee(context, address)) {
    const auto write_contract = [&] { WriteContract(writer, address, span, !is_call); };
    // A contract may make no sense where its address is only data.
    if (is_call) write_contract();
    if (is_call || writer.Attempt(write_contract)) {
      instruction.callee = callee;
      instruction.callee_operand = last;
    }
  }
  writer.Add(instruction);
}

}  // namespace trampc::resolve

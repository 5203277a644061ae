#include "compiler/audit/judge/unwind_check.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <optional>

#include "compiler/isa/dwarf_numbers.h"

namespace trampc::audit {
namespace {

using machine::Return;

// Works out DWARF expressions on what the machine knows.
class Unwinder {
 public:
  Unwinder(const machine::State& state, bool is_call) : state_(state), is_call_(is_call) {}

  // Nothing if it has an operation that is not followed.
  std::optional<machine::Word> Evaluate(const UnwindRule& rule) {
    values_.clear();
    for (const UnwindOperation& operation : rule) {
      if (!Do(operation)) return std::nullopt;
    }
    return values_.empty() ? std::nullopt : std::optional(values_.back());
  }

  struct Found {
    machine::Word value;
    std::string place;
    bool is_below_rsp = false;
  };

  // What the unwinder takes for a register of the caller.
  std::optional<Found> Find(const UnwindRule& rule, Register id) {
    const uint8_t last = rule.empty() ? uint8_t{DW_OP_nop} : rule.back().code;
    if (rule.empty() || last == DW_OP_regx) {
      const std::optional<Register> source = rule.empty() ? id : RegisterOfDwarf(rule.back().first);
      if (!source) return std::nullopt;
      return Found{Read(*source), RegisterName(*source)};
    }
    const std::optional<machine::Word> result = Evaluate(rule);
    if (!result) return std::nullopt;
    if (last == DW_OP_stack_value) return Found{*result, "an expression"};
    const std::optional<int64_t> offset = result->stack_offset();
    return Found{Load(*result), offset ? fmt::format("[{}]", FromRsp(*offset)) : "memory",
                 offset && *offset < state_.shape.rsp};
  }

  std::string FromRsp(int64_t offset) const {
    return fmt::format("rsp{:+}", offset - state_.shape.rsp);
  }

  machine::Word cfa;

 private:
  machine::Word Read(Register id) const {
    const bool lasts = !is_call_ || id == kRsp || DefaultConvention().keeps(id);
    return lasts ? state_.General(id) : machine::Word::Opaque();
  }

  machine::Word Load(const machine::Word& address) const {
    machine::Word word = machine::Word::Opaque();
    if (const std::optional<int64_t> offset = address.stack_offset())
      state_.stack.Read(*offset, word);
    return word;
  }

  static machine::Word Plus(const machine::Word& word, uint64_t number) {
    if (const std::optional<int64_t> offset = word.stack_offset())
      return machine::Word::Stack(static_cast<int64_t>(*offset + number));
    const std::optional<uint64_t> constant = word.constant();
    return constant ? machine::Word::Constant(*constant + number) : machine::Word::Opaque();
  }

  bool Push(const machine::Word& word) {
    values_.push_back(word);
    return true;
  }

  bool PushRegister(uint64_t number, uint64_t offset) {
    const std::optional<Register> id = RegisterOfDwarf(number);
    return id && Push(Plus(Read(*id), offset));
  }

  bool AddTop(bool subtracts) {
    const std::optional<uint64_t> number =
        values_.size() >= 2 ? values_.back().constant() : std::nullopt;
    if (!number) return false;
    values_.pop_back();
    values_.back() = Plus(values_.back(), subtracts ? -*number : *number);
    return true;
  }

  bool Do(const UnwindOperation& operation) {
    const uint8_t code = operation.code;
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return PushRegister(code - DW_OP_breg0, operation.first);
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
      return Push(machine::Word::Constant(code - DW_OP_lit0));
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
      return Push(machine::Word::Constant(operation.first));
    switch (code) {
      case DW_OP_bregx: return PushRegister(operation.first, operation.second);
      case DW_OP_call_frame_cfa: return Push(cfa);
      case DW_OP_stack_value: return true;
      case DW_OP_plus: return AddTop(false);
      case DW_OP_minus: return AddTop(true);
      case DW_OP_plus_uconst:
        return Push(machine::Word::Constant(operation.first)) && AddTop(false);
      case DW_OP_deref:
        if (!values_.empty()) values_.back() = Load(values_.back());
        return !values_.empty();
      default: return false;
    }
  }

  const machine::State& state_;
  bool is_call_;
  std::vector<machine::Word> values_;
};

UnwindFault NotFollowed(Register id) {
  return {id, "here .eh_frame has an expression that was not followed", false};
}

}  // namespace

std::vector<UnwindFault> CheckUnwindRow(
    const UnwindRow& row, const machine::Contract& contract, const machine::State& state,
    bool is_call, const std::function<std::string(const machine::Word&)>& describe) {
  if (state.shape.adrift_below || state.shape.has_switched) return {};
  Unwinder unwinder(state, is_call);
  const std::optional<machine::Word> cfa = unwinder.Evaluate(row.cfa);
  if (!cfa) return {NotFollowed(kRsp)};
  unwinder.cfa = *cfa;

  // Code that has dropped the return address into its function goes on in that function's place.
  const int64_t nearest = 8 * (contract.pushed_words + 1);
  const int64_t due = state.shape.rsp >= nearest ? contract.return_bytes() : nearest;
  const std::optional<int64_t> offset = cfa->stack_offset();
  if (!offset && is_call && Unwinder(state, false).Evaluate(row.cfa)->stack_offset()) {
    return {
        {kRsp,
         "here .eh_frame finds the caller's rsp through a register that the callee may change"}};
  }
  if (offset != due && offset != nearest) {
    return {{kRsp, fmt::format("here .eh_frame takes the caller's rsp to be {}, but that is {}",
                               offset ? unwinder.FromRsp(*offset) : describe(*cfa),
                               unwinder.FromRsp(due))}};
  }

  std::vector<UnwindFault> faults;
  const auto expect = [&](Register id, const UnwindRule& rule, const machine::Word& wanted) {
    const std::optional<Unwinder::Found> found = unwinder.Find(rule, id);
    if (!found) return faults.push_back(NotFollowed(id));
    // Compilers leave the rule of a register that has been popped, as no signal disturbs its word.
    if (machine::Matches(found->value, wanted) ||
        (found->is_below_rsp && id != kRip && !is_call && state.General(id) == wanted))
      return;
    faults.push_back(
        {id, fmt::format("here .eh_frame takes {} from {}, which holds {}",
                         id == kRip ? "the return address" : "the caller's " + RegisterName(id),
                         found->place, describe(found->value))});
  };
  expect(kRip, row.return_address,
         machine::Word::ReturnAddress(offset == contract.return_bytes() ? Return::kToCaller
                                                                        : Return::kToFunction));
  for (const auto& [id, rule] : row.kept) expect(id, rule, machine::EntryWord(id));
  return faults;
}

}  // namespace trampc::audit

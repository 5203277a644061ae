#include "compiler/diff/given.h"

#include <set>

namespace trampc::diff {
namespace {

bool JumpsBack(const Instance& instance, uint32_t jump) {
  const Value& target = instance.code[jump].a;
  return target.kind == Kind::kLabel &&
         std::ranges::any_of(std::span(instance.code).first(jump), [&](const Instruction& it) {
           return it.action.is(DirectiveKind::kLabel) && it.a.number == target.number;
         });
}

// Those that the code has written since its last call or loop, and has not read since. rsp stands
// for the word that it points at.
std::set<Register> RegistersSetFor(const Instance& instance, uint32_t call,
                                   const machine::Trace::Call* traced = nullptr) {
  using enum isa::Operation;
  std::set<Register> set;
  std::set<Register> read;
  for (uint32_t i = call + 1; i-- > 0;) {
    const auto& [action, statement, a, b, c, base_offset] = instance.code[i];
    if (!action.is_machine()) continue;
    const bool leaves = action.is(kReturn) || (action.is(kJump) && a.kind != Kind::kLabel);
    if (i < call && (action.is(kCall) || leaves || JumpsBack(instance, i))) break;
    const bool writes = a.is_register() && action.row().writes_first();
    if (writes && a.reg != kRsp && !read.contains(a.reg)) set.insert(a.reg);
    const bool is_at_rsp = a.kind == Kind::kSlot
                               ? traced != nullptr && traced->slots[a.slot].begin + a.number -
                                                              instance.frame.slots[a.slot].offset ==
                                                          traced->rsp
                               : a.kind == Kind::kMemory && a.reg == kRsp;
    if (action.is(kPush) || (is_at_rsp && action.row().writes_first())) set.insert(kRsp);
    for (const Value* operand : {writes ? &b : &a, &b, &c}) {
      if (operand->is_register() || operand->kind == Kind::kMemory)
        read.insert({operand->reg, operand->index()});
      if (operand->is_in_frame()) read.insert(operand->reg);
    }
    if (action.is(kCopyString) || action.is(kFillString)) read.insert({kRdi, kRcx});
    if (action.is(kCopyString)) read.insert(kRsi);
    if (action.is(kDivide) || action.is(kDivideSigned)) read.insert(kRdx);
  }
  return set;
}

// A number, an address or what a routine returned, which no slip of an offset would bring.
bool IsChosen(const machine::Word& word) {
  using enum machine::Tag;
  const machine::Tag tag = word.front().tag();
  return word.front().has_identity() &&
         (tag == kNumber || tag == kSymbol || tag == kSum || tag == kToken);
}

bool IsNamedByExtern(const machine::Trace::Call& call, Register id) {
  using enum machine::Claim::Kind;
  return HasClaim(call, kHolds, id) || HasClaim(call, kReads, id);
}

bool CarriesArgument(const machine::Contract& contract, const machine::Trace::Call& call,
                     Register id) {
  return call.In(id).front() == machine::EntryWord(id).front() &&
         (std::ranges::count(contract.arguments, id, &WordPlace::reg) > 0 ||
          std::ranges::count(contract.passes, id, &SizedRegister::id) > 0);
}

}  // namespace

bool IsFilled(const machine::Trace::Call& call, Register id) {
  const machine::Byte held = call.In(id).front();
  return !held.is_missing() && held != machine::EntryWord(id).front();
}

bool HasClaim(const machine::Trace::Call& call, machine::Claim::Kind kind, Register id) {
  return std::ranges::any_of(call.claims, [&](const machine::Claim& claim) {
    return claim.kind == kind && claim.place.is_register() && claim.place.reg == id;
  });
}

std::vector<Given> FindGiven(const Side& side, const machine::Trace::Call& call) {
  std::vector<Given> given;
  if (call.is_body()) {
    // The check `arguments` sees to the rest.
    for (const WordPlace& word : side.contract().body().arguments) {
      if (word.in_register && IsGeneral(word.reg) && IsChosen(call.In(word.reg)))
        given.push_back({word.reg});
    }
    return given;
  }
  const std::set<Register> set = RegistersSetFor(side.instance(), call.part.id, &call);
  const auto is_set = [&](Register id) {
    return set.contains(id) && !call.In(id).front().is_missing();
  };
  const auto is_named = [&](Register id) { return IsNamedByExtern(call, id); };
  const bool has_extern = std::ranges::any_of(kAllArgumentRegisters, is_named);
  const bool passes_through = !has_extern && std::ranges::none_of(kAllArgumentRegisters, is_set);
  bool has_gap = false;
  for (const auto* at = kAllArgumentRegisters.begin(); at != kAllArgumentRegisters.end(); ++at) {
    const Register id = *at;
    const bool is_below_one_set = std::any_of(at, kAllArgumentRegisters.end(), [&](Register later) {
      return IsGeneral(later) && is_set(later);
    });
    if (is_set(id) || is_named(id) || (is_below_one_set && !has_extern) ||
        (passes_through && CarriesArgument(side.contract(), call, id))) {
      given.push_back({id});
    } else if (IsGeneral(id) && !has_gap && IsFilled(call, id)) {
      given.push_back({id, id != kRdi});
    } else {
      has_gap = true;
    }
  }
  if (is_set(kR9) && !is_named(kR9) && set.contains(kRsp)) given.push_back({kRsp});
  // A static chain, and how many vector registers a variadic routine is given.
  if (is_set(kR10)) given.push_back({kR10});
  if (is_set(kRax) && call.In(kRax).constant().value_or(UINT64_MAX) <= kVectorArgumentRegisters)
    given.push_back({kRax});
  return given;
}

int CountBytesGiven(const Side& side, const machine::Trace::Delivery& delivery) {
  const machine::Word& rax = delivery.rax;
  if (!side.spec.signature.group.empty()) {
    const std::span<const WordPlace> words = side.contract().results;
    return !words.empty() && words[0].reg == kRax && IsChosen(rax) ? words[0].bytes : 0;
  }
  const bool is_verdict =
      rax.is(machine::Tag::kToken) && side.trace().calls[rax.front().name()].returns_verdict();
  const bool is_put_there = (IsChosen(rax) || !rax.front().has_identity()) &&
                            RegistersSetFor(side.instance(), delivery.part.id).contains(kRax);
  return rax.is(machine::Tag::kResult) || is_verdict || is_put_there ? 8 : 0;
}

}  // namespace trampc::diff

#include "compiler/diff/arguments.h"

#include <fmt/format.h>

#include "compiler/diff/frames.h"

namespace trampc::diff {
namespace {

using machine::Byte;
using machine::Tag;
using machine::Trace;

constexpr size_t kStackArguments = Trace::kArguments;

bool JumpsBack(const Instance& instance, uint32_t jump) {
  const Value& target = instance.code[jump].a;
  return target.kind == Kind::kLabel &&
         std::ranges::any_of(std::span(instance.code).first(jump), [&](const Instruction& it) {
           return it.action.is(DirectiveKind::kLabel) && it.a.number == target.number;
         });
}

// Those that the code has written since its last call or loop, and has not read since. rsp stands
// for the word that it points at.
std::set<Register> RegistersSetFor(const Instance& instance, const Trace::Call& made) {
  using enum isa::Operation;
  const uint32_t call = made.part.id;
  std::set<Register> set;
  std::set<Register> read;
  for (uint32_t i = call + 1; i-- > 0;) {
    const auto& [action, statement, a, b, c] = instance.code[i];
    if (!action.is_machine()) continue;
    const bool leaves = action.is(kReturn) || (action.is(kJump) && a.kind != Kind::kLabel);
    if (i < call && (action.is(kCall) || leaves || JumpsBack(instance, i))) break;
    const bool writes = a.is_register() && action.row().writes_first();
    if (writes && a.reg != kRsp && !read.contains(a.reg)) set.insert(a.reg);
    const bool is_at_rsp = a.kind == Kind::kSlot ? made.rbp + a.number == made.rsp
                                                 : a.kind == Kind::kMemory && a.reg == kRsp;
    if (action.is(kPush) || (is_at_rsp && action.row().writes_first())) set.insert(kRsp);
    for (const Value* operand : {writes ? &b : &a, &b, &c}) {
      if (operand->is_register() || operand->kind == Kind::kMemory)
        read.insert({operand->reg, operand->index()});
    }
    if (action.is(kCopyString) || action.is(kFillString)) read.insert({kRdi, kRcx});
    if (action.is(kCopyString)) read.insert(kRsi);
    if (action.is(kDivide) || action.is(kDivideSigned)) read.insert(kRdx);
  }
  return set;
}

Byte EntryByte(const WordPlace& place) {
  return place.in_register ? machine::EntryWord(place.reg, place.lane).front()
                           : Byte(Tag::kCallerStack, place.stack);
}

bool HasClaim(const Trace::Call& call, machine::Claim::Kind kind, Register id) {
  return std::ranges::any_of(call.claims, [&](const machine::Claim& claim) {
    return claim.kind == kind && claim.place.is_register() && claim.place.reg == id;
  });
}

// The row or the slot whose value a routine reads, though no claim says which value that is.
std::string_view NameOfRead(const Side& side, const machine::Claim& claim) {
  if (claim.kind != machine::Claim::Kind::kReads || claim.place.slot == machine::SlotId::kNone)
    return {};
  if (claim.row == nullptr) return side.contract().slot(claim.place.slot).name;
  // Fields are promised one by one, and an index may change along with the frame.
  const ViewRow& row = side.spec.rows[IndexOf(side.spec.rows, claim.row->name)];
  return row.bits == kNoIndex && !claim.row->field ? claim.row->name : std::string_view();
}

// An empty slot has the address of its neighbour, and is taken to be meant if the code names it.
uint32_t SlotPointedAt(const Instance& instance, int64_t from_rbp) {
  for (uint32_t slot = 0; slot < instance.frame.slots.size(); ++slot) {
    const auto names_it = [&](const Instruction& it) {
      return (it.b.kind == Kind::kSlot || it.b.kind == Kind::kSlotAddress) && it.b.slot == slot;
    };
    const SlotPlace& place = instance.frame.slots[slot];
    if (place.size == 0 && place.offset == from_rbp && std::ranges::any_of(instance.code, names_it))
      return slot;
  }
  return SlotAt(instance.frame, from_rbp);
}

std::string DescribeValue(const Side& side, const Trace::Call& call, const machine::Word& word) {
  const Trace& trace = side.trace();
  const bool is_narrow = word != machine::Word::Named(word.front()) && !word.constant();
  const machine::Sum sum = trace.sums.Split(is_narrow ? machine::Word::Named(word.front()) : word)
                               .value_or(machine::Sum{Byte(Tag::kForeign)});
  const std::string part = is_narrow ? "a part of " : "";
  const std::string plus = sum.number != 0 ? fmt::format("{:+}", sum.number) : "";
  const uint32_t name = sum.base.name();
  if (word.front().is_missing()) return "nothing";
  if (word.constant()) return fmt::format("{:#x}", *word.constant());
  switch (sum.base.tag()) {
    case Tag::kStack: {
      const uint32_t slot = SlotPointedAt(side.instance(), sum.number - call.rbp);
      if (slot == kNoIndex) return "an address in the stack";
      return fmt::format("{}an address in `{}`", part, side.spec.slots[slot].name);
    }
    case Tag::kSymbol: return fmt::format("{}`{}{}`", part, side.input().SymbolName(name), plus);
    case Tag::kToken:
      return fmt::format("{}what `{}` returned{}", part, side.NameOf(trace.calls[name]), plus);
    case Tag::kEntry:
      return fmt::format("{}the caller's {}{}", part, RegisterName(Register(name / 8)), plus);
    case Tag::kCallerStack: return fmt::format("{}the caller's stack word {}{}", part, name, plus);
    case Tag::kResult: return part + "the result" + plus;
    default: return "some other value";
  }
}

}  // namespace

ByteName NameOf(Byte byte, const Trace& trace, ResultNames names) {
  const Tag tag = byte.tag();
  if (tag == Tag::kSum || tag == Tag::kSignOf) {
    const machine::Sum& sum = trace.sums.SourceOf(byte);
    return {byte.Replaced(Byte(tag, 0, byte.part())), get<0>(NameOf(sum.base, trace, names)),
            sum.number};
  }
  if (tag == Tag::kToken)
    byte = byte.Replaced(Byte(tag, names.empty() ? 0 : names[byte.name()], byte.part()));
  if (tag == Tag::kStack || tag == Tag::kFlags) byte = byte.Replaced(Byte(tag, 0, byte.part()));
  return {byte, {}, 0};
}

ArgumentComparison::ArgumentComparison(const Side& before, const Side& after)
    : old_(before), new_(after) {
  for (const Call& call : old_.trace().calls) arguments_.push_back(FindArguments(call));
}

std::vector<size_t> ArgumentComparison::FindArguments(const Call& call) const {
  using enum machine::Claim::Kind;
  if (call.is_body()) return {};
  const std::set<Register> set = RegistersSetFor(old_.instance(), call);
  const machine::Contract& contract = old_.contract();
  const bool has_extern = !call.claims.empty();
  std::vector<size_t> arguments;
  std::vector<size_t> carried;
  bool is_below_one_set = false;
  for (size_t i = Trace::kArguments; i-- > 0;) {
    const Register id = Trace::ArgumentRegister(i);
    const Byte held = call.arguments[i].front();
    const bool is_set = set.contains(id) && !held.is_missing();
    is_below_one_set |= is_set && IsGeneral(id) && !has_extern;
    if (is_set || is_below_one_set || HasClaim(call, kReads, id) || HasClaim(call, kHolds, id))
      arguments.insert(arguments.begin(), i);
    if (held == machine::EntryWord(id).front() &&
        std::ranges::count(contract.arguments, id, &WordPlace::reg) +
                std::ranges::count(contract.passes, id, &SizedRegister::id) >
            0)
      carried.insert(carried.begin(), i);
  }
  if (!has_extern && set.contains(kArgumentRegisters.back()) && set.contains(kRsp))
    arguments.push_back(kStackArguments);
  return arguments.empty() && !has_extern ? carried : arguments;
}

// Past its size, a word of an argument or of the result holds nothing that a routine can use.
bool ArgumentComparison::Matters(Byte byte) const {
  if (!byte.is_plain() || byte.tag() == Tag::kReported) return false;
  for (const WordPlace& word : old_.contract().arguments) {
    if (EntryByte(word) == byte.Part(0)) return byte.part() < word.bytes;
  }
  const std::span<const WordPlace> results = old_.contract().results;
  return byte.tag() != Tag::kResult ||
         (byte.name() < results.size() && byte.part() < results[byte.name()].bytes);
}

bool ArgumentComparison::CompareSlots(int64_t was, int64_t now) {
  if (!followed_.emplace(was, now).second) return true;
  const Instance& instance = old_.instance();
  // Outside the slots, it is all that was pushed, up to the next slot or the return address.
  int64_t begin = was;
  int64_t end = 0;
  for (const SlotPlace& place : instance.frame.slots) {
    if (place.size > 0 && was_->rbp + place.offset > was)
      end = std::min(end, was_->rbp + place.offset);
  }
  if (const uint32_t slot = SlotPointedAt(instance, was - was_->rbp); slot != kNoIndex) {
    begin = was_->rbp + instance.frame.slots[slot].offset;
    end = begin + instance.frame.slots[slot].size;
  }
  for (int64_t at = begin; at < end; at += 8) {
    if (Compare(was_->StackAt(at), now_->StackAt(at - was + now), end - at)) continue;
    loss_.distance = at - was;
    return false;
  }
  return true;
}

bool ArgumentComparison::Compare(const machine::Word& was, const machine::Word& now,
                                 int64_t bytes) {
  if (was.stack_offset() && now.stack_offset())
    return CompareSlots(*was.stack_offset(), *now.stack_offset());
  for (int i = 0; i < std::min<int64_t>(bytes, 8); ++i) {
    if (!Matters(was[i])) continue;
    met_unknown |= !was[i].has_identity();
    if (NameOf(was[i], old_.trace(), old_names) ==
        NameOf(now[i], side_->trace(), side_ == &old_ ? old_names : new_names))
      continue;
    loss_.was = was;
    loss_.now = now;
    return false;
  }
  return true;
}

std::optional<Loss> ArgumentComparison::FindLoss(size_t old_call, const Side& side,
                                                 const Call& now) {
  const Call& was = old_.trace().calls[old_call];
  std::tie(side_, was_, now_) = std::tuple(&side, &was, &now);
  followed_.clear();
  for (const size_t i : arguments_[old_call]) {
    loss_ = {i == kStackArguments ? kRsp : Trace::ArgumentRegister(i)};
    if (i == kStackArguments) {
      if (!CompareSlots(was.rsp, now.rsp)) return loss_;
      continue;
    }
    const std::optional<int64_t> address = was.arguments[i].stack_offset();
    const auto is_its_view = [&](const machine::Claim& claim) {
      return claim.row != nullptr &&
             was.rbp + old_.contract().slot(claim.row->base).offset == address;
    };
    // An extern that names an address in the frame says what lies there only if that is a view.
    const bool is_promised = HasClaim(was, machine::Claim::Kind::kHolds, loss_.reg) &&
                             (!address || !now.arguments[i].stack_offset() ||
                              std::ranges::any_of(was.claims, is_its_view));
    if (!is_promised && !Compare(was.arguments[i], now.arguments[i])) return loss_;
  }
  for (size_t i = 0, twin = 0; i < was.claims.size(); ++i) {
    loss_ = {.name = NameOfRead(old_, was.claims[i])};
    for (size_t j = twin; !loss_.name.empty() && j < now.claims.size(); ++j) {
      if (NameOfRead(side, now.claims[j]) != loss_.name) continue;
      if (!Compare(was.read[i], now.read[j], was.claims[i].place.width)) return loss_;
      twin = j + 1;
      break;
    }
  }
  return std::nullopt;
}

std::string ArgumentComparison::Describe(const Loss& loss, const Call& was, const Call& now) const {
  const std::string place =
      loss.reg != kNoRegister ? RegisterName(loss.reg) : fmt::format("`{}`", loss.name);
  const std::string old_value = DescribeValue(old_, was, loss.was);
  const std::string new_value = DescribeValue(new_, now, loss.now);
  return fmt::format(
      "{} {}, and got {}", new_value == old_value ? "another value" : new_value,
      loss.distance ? fmt::format("at [{}{:+}]", place, *loss.distance) : "in " + place, old_value);
}

}  // namespace trampc::diff

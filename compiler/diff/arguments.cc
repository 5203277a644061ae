#include "compiler/diff/arguments.h"

#include <fmt/format.h>

#include "compiler/diff/difference.h"
#include "compiler/diff/prove/likeness.h"

namespace trampc::diff {
namespace {

using machine::Byte;
using machine::Tag;
using machine::Trace;

Byte EntryByte(const WordPlace& place) {
  return place.in_register ? machine::EntryWord(place.reg, place.lane).front()
                           : Byte(Tag::kCallerStack, place.stack);
}

// The row, slot or other place whose value a routine reads, though no claim says which value that
// is.
std::string NameOfRead(const Side& side, const machine::Claim& claim) {
  const machine::Place& place = claim.place;
  if (claim.kind != machine::Claim::Kind::kReads) return {};
  if (place.is_register()) return RegisterName(place.reg, place.width);
  if (place.slot == machine::SlotId::kNone)
    return IsGeneral(place.reg) ? fmt::format("mem[{}{:+}]", RegisterName(place.reg), place.number)
                                : "";
  if (claim.row == nullptr) return std::string(side.contract().slot(place.slot).name);
  // Fields are promised one by one, and an index may change along with the frame.
  return std::string(claim.row->field ? "" : claim.row->name);
}

// Of a word with bit fields, it leaves those that are not promised one by one.
machine::Word WithoutPromisedBits(const Spec& spec, const machine::Claim& claim,
                                  const machine::Word& word) {
  const ViewRow* row =
      claim.row != nullptr ? &spec.rows[IndexOf(spec.rows, claim.row->name)] : nullptr;
  if (row == nullptr || row->bits == kNoIndex) return word;
  const uint64_t mask = prove::BitsWithNoRow(spec, *row);
  return machine::Word::Computed({word.bits().value & mask, word.bits().unknown & mask}, word);
}

// An empty slot has the address of its neighbour, and is taken to be meant if the code names it.
uint32_t SlotPointedAt(const Instance& instance, const Trace::Call& call, int64_t address) {
  uint32_t found = kNoIndex;
  for (uint32_t slot = 0; slot < call.slots.size(); ++slot) {
    const auto names_it = [&](const Instruction& it) {
      return it.b.is_in_frame() && it.b.slot == slot;
    };
    const auto [begin, end] = call.slots[slot];
    if (begin == end && begin == address && std::ranges::any_of(instance.code, names_it))
      return slot;
    if (found == kNoIndex && begin <= address && address < end) found = slot;
  }
  return found;
}

std::string DescribeValue(const Side& side, const Trace::Call* call, const machine::Word& word) {
  const Trace& trace = side.trace();
  const bool is_narrow = word != machine::Word::Named(word.front()) && !word.constant();
  const machine::Sum sum = trace.sums.Split(is_narrow ? machine::Word::Named(word.front()) : word)
                               .value_or(machine::Sum{Byte(Tag::kForeign)});
  const std::string part = is_narrow ? "a part of " : "";
  const std::string plus = sum.number != 0 ? fmt::format("{:+}", sum.number) : "";
  const uint32_t name = sum.base.name();
  if (std::ranges::all_of(word, &Byte::is_missing)) return "nothing";
  if (word.front().tag() == Tag::kForeign && word.front().name() != 0) return "a value from memory";
  if (word.constant()) return fmt::format("{:#x}", *word.constant());
  switch (sum.base.tag()) {
    case Tag::kStack: {
      const uint32_t slot =
          call != nullptr ? SlotPointedAt(side.instance(), *call, sum.number) : kNoIndex;
      if (slot == kNoIndex) return "an address in the stack";
      return fmt::format("{}an address in `{}`", part, side.spec.slots[slot].name);
    }
    case Tag::kSymbol: return fmt::format("{}`{}{}`", part, side.input().SymbolName(name), plus);
    case Tag::kToken:
      return fmt::format("{}what `{}` returned{}", part, side.NameOf(trace.calls[name]), plus);
    case Tag::kEntry:
      return fmt::format("{}the caller's {}{}", part, RegisterName(Register(name / 8)), plus);
    case Tag::kCallerStack: return fmt::format("{}the caller's stack word {}{}", part, name, plus);
    case Tag::kPushed: return fmt::format("{}the caller's pushed word {}{}", part, name, plus);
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
    : old_(before),
      new_(after),
      has_read_garbage_(std::ranges::any_of(before.trace().faults.found, [](const Fault& it) {
        return it.check == Check::kUnwritten || it.check == Check::kSpoiled;
      })) {
  for (const Call& call : old_.trace().calls) given_.push_back(FindGiven(old_, call));
}

// Past its size, a word of an argument or of the result holds nothing that a routine can use.
bool ArgumentComparison::Matters(Byte byte) const {
  if (!byte.is_plain() || byte.tag() == Tag::kReported) return false;
  for (const WordPlace& word : old_.contract().arguments) {
    if (!word.by_reference && EntryByte(word) == byte.Part(0)) return byte.part() < word.bytes;
  }
  const std::span<const WordPlace> results = old_.contract().results;
  return byte.tag() != Tag::kResult || old_.spec.signature.group.empty() ||
         (byte.name() < results.size() && byte.part() < results[byte.name()].bytes);
}

bool ArgumentComparison::CompareSlots(int64_t was, int64_t now) {
  if (!followed_.emplace(was, now).second) return true;
  const Instance& instance = old_.instance();
  // Outside the slots, it is all that was pushed, up to the next slot or the return address.
  int64_t begin = was;
  int64_t end = 0;
  for (const Trace::Extent& slot : was_->slots) {
    if (slot.end > slot.begin && slot.begin > was) end = std::min(end, slot.begin);
  }
  if (const uint32_t slot = SlotPointedAt(instance, *was_, was); slot != kNoIndex) {
    begin = was_->slots[slot].begin;
    end = was_->slots[slot].end;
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
    if (!was[i].has_identity() && has_read_garbage_) continue;
    const bool are_foreign = was[i].tag() == Tag::kForeign && now[i].tag() == Tag::kForeign;
    if (are_foreign && now[i].is_plain() && (was[i].name() == 0 || now[i].name() == 0)) continue;
    if (NameOf(was[i], old_.trace(), old_names) ==
        NameOf(now[i], side_->trace(), side_ == &old_ ? old_names : new_names))
      continue;
    loss_.was = was;
    loss_.now = now;
    return false;
  }
  return true;
}

bool ArgumentComparison::CompareRegister(Register id) {
  if (id == kRsp) return CompareSlots(was_->rsp, now_->rsp);
  const std::optional<int64_t> address = was_->In(id).stack_offset();
  const auto is_its_view = [&](const machine::Claim& claim) {
    return claim.row != nullptr &&
           was_->slots[static_cast<size_t>(claim.row->base)].begin == address;
  };
  // An extern that names an address in the frame says what lies there only if that is a view.
  if (HasClaim(*was_, machine::Claim::Kind::kHolds, id) &&
      (!address || !now_->In(id).stack_offset() || std::ranges::any_of(was_->claims, is_its_view)))
    return true;
  const machine::Word& high = was_->In(id, 1);
  const bool has_high_word =
      !IsGeneral(id) && (high.is(Tag::kResult) || std::ranges::count(old_.contract().arguments,
                                                                     high.front(), EntryByte) > 0);
  return Compare(was_->In(id), now_->In(id), id == kRax ? 1 : 8) &&
         (!has_high_word || Compare(high, now_->In(id, 1)));
}

std::optional<Loss> ArgumentComparison::FindLoss(size_t old_call, const Side& side,
                                                 const Call& now) {
  const Call& was = old_.trace().calls[old_call];
  std::tie(side_, was_, now_) = std::tuple(&side, &was, &now);
  followed_.clear();
  for (const auto [id, may_be_scratch] : given_[old_call]) {
    loss_ = {id};
    if ((!may_be_scratch || IsFilled(now, id)) && !CompareRegister(id)) return loss_;
  }
  for (size_t i = 0, twin = 0; i < was.claims.size(); ++i) {
    loss_ = {.name = NameOfRead(old_, was.claims[i])};
    for (size_t j = twin; !loss_.name.empty() && j < now.claims.size(); ++j) {
      if (NameOfRead(side, now.claims[j]) != loss_.name) continue;
      for (int64_t k = 0; k < std::min(std::ssize(was.read[i]), std::ssize(now.read[j])); ++k) {
        const auto of = [&](const machine::Word& word) {
          return WithoutPromisedBits(old_.spec, was.claims[i], word);
        };
        if (!Compare(of(was.read[i][k]), of(now.read[j][k]), was.claims[i].place.width - 8 * k))
          return loss_;
      }
      twin = j + 1;
      break;
    }
  }
  return std::nullopt;
}

std::optional<Loss> ArgumentComparison::FindLoss(const Delivery& was, const Delivery& now) {
  side_ = &new_;
  loss_ = {kRax};
  const int bytes = was.rax.stack_offset() ? 0 : CountBytesGiven(old_, was);
  // Paths that have met may bring several values, of which one is the old.
  const bool is_unknown = now.rax.front().is_plain() && !now.rax.front().has_identity();
  met_unknown |= bytes > 0 && is_unknown;
  return is_unknown || Compare(was.rax, now.rax, bytes) ? std::nullopt : std::optional(loss_);
}

std::string ArgumentComparison::Describe(const Loss& loss, const Call* was, const Call* now) const {
  const std::string place =
      loss.reg != kNoRegister ? RegisterName(loss.reg) : fmt::format("`{}`", loss.name);
  const std::string old_value = DescribeValue(old_, was, loss.was);
  const std::string new_value = DescribeValue(new_, now, loss.now);
  const std::string where =
      loss.distance ? fmt::format("at [{}{:+}]", place, *loss.distance) : "in " + place;
  return new_value == old_value ? "another value " + where
                                : fmt::format("{} {}, and got {}", new_value, where, old_value);
}

}  // namespace trampc::diff

// Registers and memory on terms, with the questions that each access raises.
#include <bit>

#include "compiler/check/prove/machine/term_machine.h"
#include "compiler/check/prove/terms/division.h"
#include "compiler/machine/limits.h"

namespace trampc::prove {
namespace {

Byte BaseOf(uint32_t symbol) { return symbol == 0 ? Byte::Number(0) : Byte(Tag::kSymbol, symbol); }

std::optional<SumTerms> Add(const std::optional<SumTerms>& a, const std::optional<SumTerms>& b,
                            int scale) {
  if (!a || !b || !(b->is_number() || (a->is_number() && scale == 1))) return std::nullopt;
  const SumTerms sum{b->is_number() ? a->base : b->base, Wrap(a->number + scale * b->number)};
  // As in Rules::Calculate.
  const bool lasts = sum.is_number() || sum.is_in_stack() || sum.base.tag() == Tag::kSymbol;
  return lasts || sum.number.constant() ? std::optional(sum) : std::nullopt;
}

int BytesOfWord(const OperandTerms& memory, int at) { return std::min(memory.place.width - at, 8); }

OperandTerms AtRsp(int bytes) { return {machine::Place::Of(isa::Operand::At(kRsp, 0, bytes))}; }

}  // namespace

WordId TermMachine::Peek(const OperandTerms& operand) {
  const machine::Place& place = operand.place;
  if (place.is_memory()) return ReadMemory(operand, Access::kPeek)[0];
  return words_.Splice(words_.zero, 0, Peek(place.reg), place.is_high,
                       std::min<int>(place.width, 8));
}

Number TermMachine::Rsp() {
  Term offsets;
  for (const auto& [when, leaf] : words_.Cases(Peek(kRsp)))
    offsets.Add({when, {}, words_.Split(leaf)->number});
  return offsets.number();
}

// Addresses cancel only where rsp is one term.
void TermMachine::ForEachRsp(const std::function<void()>& work) {
  const auto& cases = words_.Cases(Peek(kRsp));
  for (const auto& one : cases) {
    if (!May(one.first)) continue;
    paths_.When(one.first, [&] {
      paths_.At(kRsp) = words_.Leaf(one.second);
      work();
    });
  }
}

WordId TermMachine::CheckWritten(WordId word, uint8_t mask, Number bytes) {
  constexpr uint32_t kMissing = machine::BitOf(Tag::kUnwritten);
  const auto is_read = [&](int part) { return (mask >> part & 1) != 0 && part < bytes.high(); };
  for (const Check check : {Check::kSpoiled, Check::kUnwritten}) {
    const auto fails = [&](const Word& leaf) -> Bool {
      for (int part = 0; part < 8; ++part) {
        if (is_read(part) && leaf[part].is_missing() &&
            (leaf[part].tag() == Tag::kSpoiled) == (check == Check::kSpoiled))
          return bytes > part;
      }
      return false;
    };
    Raise(check, words_.Test(word, fails, kMissing));
  }
  const auto fill = [&](Word leaf) {
    for (int part = 0; part < 8; ++part) {
      if (is_read(part) && leaf[part].is_missing())
        leaf[part] = leaf[part].tag() == Tag::kReported ? leaf[part].Plain() : Byte::Opaque();
    }
    return words_.Leaf(leaf);
  };
  return words_.Map(word, fill, kMissing);
}

WordId TermMachine::Load(const OperandTerms& operand) {
  const machine::Place& place = operand.place;
  const int width = std::min<int>(place.width, 8);
  const WordId word = place.is_memory() ? ReadMemory(operand, Access::kLoad)[0]
                      : place.is_register()
                          ? words_.Splice(words_.zero, 0, Peek(place.reg), place.is_high, width)
                          : words_.Low(words_.Of({BaseOf(place.symbol), operand.number}), width);
  return CheckWritten(word, UINT8_MAX);
}

// As `mov` does it.
void TermMachine::Store(const OperandTerms& operand, WordId word) {
  if (operand.place.is_memory()) return WriteMemory(operand, {word});
  const Register source = operand.place.reg == kR15 ? kR14 : kR15;
  const WordId kept = std::exchange(paths_.At(source), word);
  static const isa::Row* const move = isa::FindRow("mov");
  ApplyRule(
      {true, move, {operand, {machine::Place::Of(isa::Operand::Of(source, operand.place.width))}}});
  paths_.At(source) = kept;
}

std::vector<TermMachine::Pointer> TermMachine::PointersOf(const OperandTerms& memory,
                                                          Access access) {
  const machine::Place& place = memory.place;
  std::vector<Pointer> pointers = {{true, SumTerms{BaseOf(place.symbol), memory.number}}};
  for (const auto& [id, scale] :
       {std::pair<Register, int>(place.reg, 1), {place.index, place.scale}}) {
    if (id == kNoRegister) continue;
    const WordId word = access == Access::kPeek ? Peek(id) : CheckWritten(Peek(id), UINT8_MAX);
    for (const Pointer& pointer : std::exchange(pointers, {})) {
      for (const auto& [when, leaf] : words_.Cases(word)) {
        if (!May(pointer.when & when)) continue;
        const std::optional<SumTerms> sum = words_.Split(leaf);
        if (place.slot != SlotId::kNone)
          Doubt("a slot whose base is no address in the stack",
                when & !(sum && sum->is_in_stack()));
        pointers.push_back({pointer.when & when, Add(pointer.sum, sum, scale)});
      }
    }
  }
  if (pointers.size() == 1) pointers[0].when = true;
  for (Pointer& pointer : pointers) {
    if (place.segment != Segment::kNone && pointer.sum && pointer.sum->is_in_stack())
      pointer.sum.reset();
  }
  return pointers;
}

// Calls `visit(when, cell, part, at, count)` for the bytes of a shared word, from `part` on, that
// may lie in one word of the memory, from byte `at` on. Returns when there are any.
Bool TermMachine::ForEachShare(const OperandTerms& memory, const SumTerms& at, const auto& visit) {
  Bool is_shared = false;
  for (size_t i = 0; i < contract_.shares.size(); ++i) {
    const Option& share = contract_.shares[i];
    const machine::Place place = OperandOf(share.shape, {}).place;
    if (place.index != kNoRegister || place.reg == kRsp ||
        (place.reg != kNoRegister && place.symbol != 0))
      Doubt("this kind of shared memory", share.when);
    const Byte base =
        place.reg == kNoRegister ? BaseOf(place.symbol) : machine::EntryWord(place.reg).front();
    if (base != at.base || place.segment != memory.place.segment) continue;
    const int width = std::min<int>(place.width, 8);
    for (int distance = 1 - width; distance < memory.place.width; ++distance) {
      const Bool when = share.when & Equal(share.number - at.number, distance);
      if (!May(when)) continue;
      const int end = std::min<int>(distance + width, memory.place.width);
      for (int from = std::max(distance, 0); from < end; from = from / 8 * 8 + 8)
        visit(when, cell::kFixed + i, from - distance, from, std::min(end - from, 8 - from % 8));
      is_shared |= when;
    }
  }
  return is_shared;
}

void TermMachine::CheckAccess(const OperandTerms& memory, const Pointer& pointer, Access access,
                              Bool is_harmless) {
  const machine::Place& place = memory.place;
  const std::optional<SumTerms>& at = pointer.sum;
  if (place.slot != SlotId::kNone) {
    const auto index = static_cast<size_t>(place.slot);
    const SlotTerms& slot = frame_.slots[index];
    Raise(Check::kBounds,
          spec_.slots[index].area == Slot::Area::kCaller
              ? access == Access::kStore
              : (memory.number < slot.offset) | (memory.number + place.width > slot.end()));
  }
  if (at && at->is_in_stack()) {
    const Number end = at->number + place.width;
    Raise(Check::kStackPointer, at->number < Rsp() - contract_.red_zone);
    Raise(Check::kBounds,
          Without(end > (access == Access::kStore
                             ? paths_.now.released
                             : contract_.return_bytes + 8 * (contract_.passed_stack_words +
                                                             machine::kWordsPastArguments)),
                  is_harmless));
    return;
  }
  Bool is_known = false;
  if (at) is_known = ForEachShare(memory, *at, [](Bool, size_t, int, int, int) {});
  if (at && at->base.tag() == Tag::kSymbol) {
    const bool is_stored_to = place.segment == Segment::kNone && access == Access::kStore;
    const uint32_t symbol = at->base.name();
    const bool is_code =
        evaluator_.unknowns.FieldAt(evaluator_.unknowns.PathOf(symbol))->domain.callee ||
        std::ranges::any_of(code_.encoding.origin.options,
                            [&](const Option& it) { return it.shape.symbol == symbol; });
    is_known |= !(is_stored_to && is_code);
  } else if (at && at->is_number()) {
    is_known |=
        place.segment != Segment::kNone && place.reg == kNoRegister && place.index == kNoRegister;
  } else if (at && at->base == machine::EntryWord(kRdi).front() &&
             place.segment == Segment::kNone) {
    is_known |= contract_.result.is_in_memory;
  }
  Doubt("where this points", !is_known);
}

std::vector<WordId> TermMachine::ReadMemory(const OperandTerms& memory, Access access) {
  std::vector<WordId> all((memory.place.width + 7) / 8, words_.foreign);
  for (const Pointer& pointer : PointersOf(memory, access)) {
    paths_.Under(pointer.when, [&] {
      if (access == Access::kLoad) CheckAccess(memory, pointer, access);
      const bool is_in_stack = pointer.sum && pointer.sum->is_in_stack();
      std::vector<WordId> words;
      for (int at = 0; at < memory.place.width; at += 8) {
        words.push_back(is_in_stack ? stack_.Read(pointer.sum->number + at, BytesOfWord(memory, at))
                                    : words_.Low(words_.foreign, BytesOfWord(memory, at)));
      }
      if (pointer.sum) {
        ForEachShare(memory, *pointer.sum,
                     [&](Bool when, size_t share, int part, int at, int count) {
                       WordId& word = words[at / 8];
                       word = words_.Choose(
                           when, words_.Splice(word, at % 8, paths_.Get(share), part, count), word);
                     });
      }
      for (size_t i = 0; i < all.size(); ++i)
        all[i] = words_.Choose(pointer.when, words[i], all[i]);
    });
  }
  // An owner's word has its name only where the owner left it, so a copy cannot go stale.
  const auto unname = [&](Word leaf) {
    std::ranges::replace_if(
        leaf, [](Byte byte) { return byte.tag() == Tag::kOwned; }, Byte(Tag::kForeign));
    return words_.Leaf(leaf);
  };
  for (WordId& word : all)
    word = access == Access::kLoad ? words_.Map(word, unname, machine::BitOf(Tag::kOwned)) : word;
  return all;
}

void TermMachine::WriteMemory(const OperandTerms& memory, const std::vector<WordId>& words) {
  for (const Pointer& pointer : PointersOf(memory, Access::kStore)) {
    paths_.When(pointer.when, [&] {
      const bool is_to_stack = pointer.sum && pointer.sum->is_in_stack();
      CheckAccess(
          memory, pointer, Access::kStore,
          is_to_stack ? PutsBack(pointer.sum->number, memory.place.width, words[0]) : false);
      if (!pointer.sum) return;
      ForEachShare(memory, *pointer.sum, [&](Bool when, size_t share, int part, int at, int count) {
        const WordId old = paths_.At(share);
        paths_.At(share) =
            words_.Choose(when, words_.Splice(old, part, words[at / 8], at % 8, count), old);
      });
      for (int at = 0; pointer.sum->is_in_stack() && at < memory.place.width; at += 8)
        stack_.Write(pointer.sum->number + at, BytesOfWord(memory, at), words[at / 8]);
    });
  }
}

// The caller aligned rsp before it pushed the return addresses. Its higher bits may be anything.
Number TermMachine::Misalignment(Number offset, int64_t modulus) {
  Number address = offset - contract_.return_bytes;
  for (size_t bit = 3; int64_t{1} << bit < modulus; ++bit) {
    while (residue_.size() <= bit) residue_.push_back(Bool::Unknown());
    address += (int64_t{1} << bit) *
               Number::Of(residue_[bit] & (contract_.entry_alignment <= int64_t{1} << bit));
  }
  return Modulo(address, modulus);
}

void TermMachine::CheckAlignment(Check check, Number offset, Number alignment) {
  Bool is_aligned = false;
  for (int64_t modulus = 1;
       modulus <= std::min<Integer>(alignment.high(), machine::kLargestRounding); modulus *= 2) {
    const Bool is_it = Equal(alignment, modulus);
    if (!is_it.is_false()) is_aligned |= is_it & (Misalignment(offset, modulus) <= 0);
  }
  Raise(check, !is_aligned);
}

void TermMachine::SetRsp(WordId address) {
  std::optional<Number> offset;
  for (const auto& [when, leaf] : words_.Cases(address)) {
    const std::optional<SumTerms> sum = words_.Split(leaf);
    if (sum && sum->is_in_stack()) {
      if (May(when)) offset = If(when, sum->number, offset.value_or(sum->number));
    } else {
      Doubt("an rsp that is not known", when);
    }
  }
  PutRspAt(offset.value_or(Rsp()));
}

void TermMachine::PutRspAt(Number offset) {
  constexpr int64_t kMostBytes = 8 * machine::Stack::kMostWords;
  PathState& now = paths_.now;
  Doubt("so large a stack", !Between(offset - contract_.red_zone, -kMostBytes, kMostBytes));
  if (May(offset > Rsp())) stack_.Drop(offset - contract_.red_zone);
  stack_.Extend(offset);
  paths_.At(kRsp) = words_.Of({SumTerms::kStack, offset});
  if (!May(offset > now.released)) return;
  now.released = Max(offset, now.released);
  now[Duty::kOvershoot] |= offset > contract_.return_bytes;
}

void TermMachine::Push(WordId word, int bytes) {
  PutRspAt(Rsp() - bytes);
  WriteMemory(AtRsp(bytes), {word});
}

WordId TermMachine::Pop(int bytes) {
  const WordId word = Load(AtRsp(bytes));
  PutRspAt(Rsp() + bytes);
  return word;
}

}  // namespace trampc::prove

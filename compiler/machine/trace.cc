#include "compiler/machine/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "compiler/machine/frame.h"

namespace trampc::machine {

bool Trace::Call::returns_verdict() const {
  return std::ranges::any_of(claims, [](const Claim& claim) {
    return claim.kind == Claim::Kind::kReturns && claim.value.kind == Named::Kind::kVerdict;
  });
}

Word Trace::Call::StackAt(int64_t offset) const {
  Word word;
  for (size_t i = 0; i < word.size(); ++i) {
    const auto at = static_cast<uint64_t>(offset - rsp) + i;
    if (at / 8 < stack.size()) word[i] = stack[at / 8][at % 8];
  }
  return word;
}

void Trace::Start(const Contract& contract) {
  contract_ = &contract;
  visits_instructions = true;
  faults = {.explains = true, .repeats = kMostCalls};
  tests.clear();
  calls.clear();
  deliveries.clear();
  exits.clear();
}

// Runs for several alignments of rsp make the same calls, so the last stands for all.
void Trace::Begin(State& state, const Sums& sums_of_run) {
  sums_of_run_ = &sums_of_run;
  state.marks = {0};
  tests.clear();
  calls.clear();
  deliveries.clear();
  exits.clear();
  sums = {};
  makers_.clear();
  compared_.clear();
}

Byte Trace::Rename(Byte byte) {
  const Byte unknown = byte.Replaced(Byte(Tag::kForeign));
  const Tag tag = byte.tag();
  if (tag == Tag::kToken || tag == Tag::kVerdict || tag == Tag::kOverride) {
    const auto maker =
        makers_.find(tag == Tag::kToken ? byte.Plain().Part(0) : Byte(Tag::kVerdict));
    return maker != makers_.end() ? byte.Replaced(Byte(Tag::kToken, maker->second, byte.part()))
                                  : unknown;
  }
  // How owners are numbered, and where an instruction lies, is private to one program.
  if (tag == Tag::kOwned || tag == Tag::kOthers ||
      (tag == Tag::kSymbol && byte.name() == Address::kOwnCode))
    return unknown;
  if (tag != Tag::kSum && tag != Tag::kSignOf) return byte;
  const Sum source = sums_of_run_->SourceOf(byte);
  const Byte base = Rename(source.base);
  if (!base.has_identity()) return unknown;
  return byte.Replaced(tag == Tag::kSum ? sums.Make(Sum{base, source.number})[byte.part()]
                                        : sums.SignOf(base));
}

Word Trace::Rename(Word word) {
  for (Byte& byte : word) {
    if (byte.tag() >= Tag::kSignOf) byte = Rename(byte);
  }
  return word;
}

void Trace::Visit(uint32_t /*offset*/, const State& /*before*/) { compares_anew_ = true; }

void Trace::NoteCompared(const Word& operand) {
  if (std::exchange(compares_anew_, false)) compared_.clear();
  Byte byte = Rename(operand.front());
  if (byte.tag() == Tag::kSum) byte = sums.SourceOf(byte).base;
  if (byte.tag() == Tag::kToken) compared_.push_back(byte.name());
}

// What lies at two addresses may differ. Results are numbered by run, so all count as one base.
void Trace::NameLoaded(Segment segment, const Word& pointer, std::span<Byte> bytes) {
  constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  const std::optional<Sum> address = sums_of_run_->Split(pointer);
  if (!address || bytes.front() != Byte(Tag::kForeign)) return;
  const Byte base = Rename(address->base);
  if (!base.has_identity()) return;
  const uint64_t start = base.tag() == Tag::kToken ? 1 : base.bits();
  uint64_t at = (start * kMixer + static_cast<uint64_t>(segment)) * kMixer + address->number;
  for (Byte& byte : bytes) byte = Byte(Tag::kForeign, 1 + at++ % (Byte::kNames - 1));
}

void Trace::Branch(State& state, const isa::Condition& condition, bool holds) {
  if (holds) {
    const auto open = static_cast<isa::FlagSet>(condition.reads() & ~state.flags.known);
    tests.push_back({state.marks, Rename(state.tested), open, compared_});
  }
  const bool is_true = holds == condition.HoldsFor(state.flags.set);
  state.marks = {static_cast<uint32_t>(2 * tests.size() - (is_true ? 1 : 0))};
}

// Nothing, for memory outside the stack.
std::vector<Word> Trace::Read(const State& state, const Call& call, const Place& place) {
  const std::optional<int64_t> base =
      place.slot != SlotId::kNone ? OriginOf(*contract_, state, place.slot)
      : place.is_memory() && IsGeneral(place.reg) && place.index == kNoRegister
          ? state.General(place.reg).stack_offset()
          : std::nullopt;
  std::vector<Word> words;
  for (int at = 0; at < place.width; at += 8) {
    if (base) words.push_back(call.StackAt(*base + place.number + at));
    if (place.is_register()) words.push_back(Rename(WordIn(state.Get(place.reg), at)));
  }
  return words;
}

void Trace::BeginCall(State& state, const Routine& routine, const Part& part) {
  if (calls.size() == kMostCalls)
    throw std::length_error(fmt::format("code that makes more than {} calls", kMostCalls));
  Call call{.ways = state.marks,
            .routine = routine,
            .claims = {routine.claims.begin(), routine.claims.end()},
            .part = part,
            .follows_body = state.duties.progress != Duties::kBeforeBody,
            .rsp = state.shape.rsp,

            .first_fault = faults.found.size(),
            .end_fault = faults.found.size()};
  call.routine.claims = {};
  for (size_t i = 0; i < call.generals.size(); ++i)
    call.generals[i] = Rename(state.General(static_cast<Register>(i)));
  for (int i = 0; i < kVectorArgumentRegisters; ++i) {
    for (const size_t lane : {0, 1})
      call.vectors[i][lane] = Rename(state.vectors.Lane(VectorRegister(i), lane));
  }
  int64_t top = 0;
  call.slots.resize(contract_->slots.size());
  for (uint32_t i = 0; i < call.slots.size(); ++i) {
    const std::optional<int64_t> origin = PresumedOriginOf(*contract_, state, SlotId{i});
    if (!origin) continue;
    const int64_t begin = *origin + contract_->slots[i].offset;
    call.slots[i] = {begin, begin + SizeOf(*contract_, state, SlotId{i})};
    top = std::max(top, call.slots[i].end);
  }
  for (int64_t at = call.rsp; !call.is_body() && at < top && call.stack.size() < kMostStackWords;
       at += 8) {
    Word word;
    state.stack.Read(at, word);
    call.stack.push_back(Rename(word));
  }
  for (const Claim& claim : call.claims) {
    call.read.push_back(claim.kind == Claim::Kind::kReads ? Read(state, call, claim.place)
                                                          : std::vector<Word>());
  }
  calls.push_back(std::move(call));
}

void Trace::Resume(State& state) {
  Call& call = calls.back();
  call.end_fault = faults.found.size();
  if (state.generals[kRax] == Word::Filled(Byte(Tag::kForeign))) {
    // One name for each instruction, so that the turns of a loop come to the same state.
    const Byte name(Tag::kToken, Byte::kNames / 2 + call.part.offset % (Byte::kNames / 4));
    state.Forget(name, *sums_of_run_);
    state.SetGeneral(kRax, Word::Named(name));
  }
  makers_[state.generals[kRax].front()] = calls.size() - 1;
}

void Trace::Deliver(const State& state, const Word& rax, const Part& part) {
  deliveries.push_back({state.marks, Rename(rax), part});
}

void Trace::Leave(const State& state) {
  exits.insert(exits.end(), state.marks.begin(), state.marks.end());
}

}  // namespace trampc::machine

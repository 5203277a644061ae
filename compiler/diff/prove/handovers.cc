#include "compiler/diff/prove/handovers.h"

#include "compiler/diff/prove/likeness.h"

namespace trampc::prove {
namespace {

using machine::BitOf;

// As in compiler/diff/given.cc, and also what paths that meet would make of those.
constexpr uint32_t kChosenTags =
    BitOf(Tag::kNumber) | BitOf(Tag::kSymbol) | BitOf(Tag::kSum) | BitOf(Tag::kToken);
constexpr uint32_t kResultTags = BitOf(Tag::kResult) | BitOf(Tag::kOverride);

}  // namespace

Bool Handovers::Has(WordId word, uint32_t tags) {
  return words_.Test(
      word,
      [&](const Word& leaf) {
        return leaf.front().is_plain() && (BitOf(leaf.front().tag()) & tags) != 0;
      },
      tags);
}

void Handovers::NoteBody(TermMachine& machine, const std::optional<SumTerms>& address,
                         const Step& at) {
  const Bool is_taken = machine.paths().now.is_taken;
  if (address) old_.push_back({&at, is_taken, kRip, words_.Of(*address)});
  for (size_t i = 0; const Register id : kArgumentRegisters) {
    const WordId word = machine.Peek(id);
    const Bool when =
        is_taken & (before_.contract->arguments.general > i++) & Has(word, kChosenTags);
    if (!when.is_false()) old_.push_back({&at, when, id, word});
  }
}

void Handovers::NoteResult(TermMachine& machine, WordId rax, Bool is_set, const Step& at) {
  Handover result{&at, machine.paths().now.is_taken, kRax, rax};
  const std::vector<WordTerms>& words = before_.contract->result.words;
  if (before_.spec.signature.group.empty()) {
    result.when &= Has(rax, kResultTags | BitOf(Tag::kVerdict)) |
                   (is_set & Has(rax, kChosenTags | BitOf(Tag::kForeign)));
  } else {
    if (words.empty()) return;
    result.when &= AreEqual(words[0].reg, Term::Of(Value::Of(SizedRegister{kRax, 8}))) &
                   words[0].is_present & Has(rax, kChosenTags);
    result.bytes = words[0].bytes;
  }
  if (!result.when.is_false()) old_.push_back(result);
}

// To hand over what the checks ask for is to mend.
void Handovers::CompareBody(TermMachine& machine, const std::optional<SumTerms>& address) {
  for (Handover& was : old_) {
    Bool differs = false;
    if (was.reg == kRip) {
      const std::optional<SumTerms> old = words_.Split(words_.Cases(was.word)[0].second);
      if (address && old && old->base == address->base)
        differs = !Equal(old->number, address->number);
    } else if (was.reg != kRax) {
      const WordId now = machine.Peek(was.reg);
      differs = !(words_.Matches(now, was.word, 8) | Has(now, BitOf(Tag::kEntry)));
    }
    was.differs |= machine.paths().now.is_taken & differs;
  }
}

void Handovers::CompareResult(TermMachine& machine, WordId rax) {
  const Bool is_mended = before_.spec.signature.group.empty() ? false : Has(rax, kResultTags);
  for (Handover& was : old_) {
    if (was.reg != kRax) continue;
    const Bool is_same =
        Without(words_.Matches(rax, was.word, was.bytes), Has(rax, BitOf(Tag::kForeign)));
    was.differs |= Without(machine.paths().now.is_taken, is_same | is_mended);
  }
}

std::vector<Alarm> Handovers::Shortfalls() const {
  std::vector<Alarm> alarms;
  alarms.reserve(old_.size());
  for (const Handover& was : old_)
    alarms.push_back({was.step->statement->span, {}, "", {was.when & was.differs}});
  return alarms;
}

}  // namespace trampc::prove

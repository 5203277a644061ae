// A routine that may edit a slot, on terms. As in compiler/machine, what the slot holds keeps its
// name, and every other copy loses it. To forget more than the machine does can only raise alarms.
#include <set>

#include "compiler/check/prove/machine/term_machine.h"
#include "compiler/check/prove/terms/division.h"

namespace trampc::prove {

// When the slot holds a part of each name. The words of the caller's stack count as one.
struct TermMachine::EditedNames {
  std::map<Byte, Bool> held;
  Bool has_callers_stack;
  Number past_stack_word;  // One more than the index of the last of those.
};

void TermMachine::ApplyEdit(const Option& place) {
  const Number size = frame_.slots[place.shape.slot].size;
  Doubt("an edit of a slot that is absent or empty", size <= 0);
  const OperandTerms slot = OperandOf(place.shape, place.number);
  Raise(Check::kCallee, IsBelowRsp(slot));
  for (const Pointer& pointer : PointersOf(slot, Access::kPeek)) {
    if (!May(pointer.when)) continue;
    const auto hits = pointer.sum && pointer.sum->is_in_stack()
                          ? stack_.WordsOfSlot(pointer.sum->number, size)
                          : std::nullopt;
    paths_.When(pointer.when, [&] {
      if (!hits) return Doubt("an edit of this slot");
      EditedNames names;
      std::set<size_t> own;
      for (const StackCells::Hit& hit : *hits) {
        NoteNames(hit.when, paths_.At(hit.cell), names);
        own.insert(hit.cell);
      }
      const auto unname_the_rest = [&](Word leaf) {
        for (Byte& byte : leaf) {
          if (!byte.is_missing() && !byte.keeps_name_when_edited()) byte = Byte(Tag::kForeign);
        }
        return words_.Leaf(leaf);
      };
      ReachCallersStack(names.has_callers_stack);
      for (size_t cell = 0; cell < paths_.entry.cells.size(); ++cell) {
        const WordId word = paths_.At(cell);
        if (own.contains(cell)) {
          paths_.At(cell) = words_.Map(word, unname_the_rest);
        } else if (!cell::HoldsCode(cell)) {
          paths_.At(cell) = WithoutNames(word, names);
        }
      }
    });
  }
}

void TermMachine::NoteNames(Bool is_inside, WordId word, EditedNames& names) {
  Bool has_two = false;
  Bool is_on_stack = false;
  Number stack_word;
  std::map<Byte, Bool> held;
  for (const auto& [when, leaf] : words_.Cases(word)) {
    const Bool here = when & is_inside;
    const Byte first = leaf.front();
    const std::optional<SumTerms> sum = words_.Split(leaf);
    if (sum && sum->is_in_stack()) Doubt("an edit of an address in the stack", here);
    for (uint32_t part = 0; part < leaf.size(); ++part) {
      // The machine has rules of its own for these.
      const bool is_odd = leaf[part].tag() == Tag::kFlags ||
                          (leaf[part].keeps_name_when_edited() && leaf[part] != first.Part(part));
      if (is_odd) Doubt("an edit of a word that holds this", here);
    }
    if (!first.keeps_name_when_edited()) continue;
    if (first.tag() == Tag::kCallerStack) {
      stack_word = If(when, words_.IndexOfStackWord(first), stack_word);
      is_on_stack |= here;
    } else {
      held[first] |= here;
    }
  }
  for (const auto& [name, when] : held) {
    has_two |= names.held[name] & when;
    names.held[name] |= when;
  }
  // Words of the caller's stack differ if they come in order.
  has_two |= is_on_stack & ((stack_word < names.past_stack_word) |
                            (stack_word >= contract_.arguments.stack_words));
  names.past_stack_word = If(is_on_stack, stack_word + 1, names.past_stack_word);
  names.has_callers_stack |= is_on_stack;
  Doubt("an edit of a slot that may hold a value twice, or a stack word that is no argument",
        has_two);
}

WordId TermMachine::WithoutNames(WordId word, const EditedNames& names) {
  const auto forget = [&](const Word& leaf) {
    Bool is_stale = false;
    for (Byte byte : leaf) {
      if (byte.tag() == Tag::kSum || byte.tag() == Tag::kSignOf)
        byte = words_.sums.SourceOf(byte).base;
      if (byte.tag() == Tag::kCallerStack) {
        const Bool is_named = words_.IndexOfStackWord(byte) < contract_.arguments.stack_words;
        is_stale |= names.has_callers_stack & is_named;
      } else if (const auto held = names.held.find(byte.Plain().Part(0));
                 held != names.held.end()) {
        is_stale |= held->second;
      }
    }
    Word unnamed = leaf;
    for (Byte& byte : unnamed) byte = byte.Replaced(Byte(Tag::kForeign));
    return words_.Choose(is_stale, words_.Leaf(unnamed), words_.Leaf(leaf));
  };
  return words_.Map(
      word, forget,
      machine::kEditableTags | machine::BitOf(Tag::kSum) | machine::BitOf(Tag::kSignOf));
}

// A word of the caller's stack has no cell to forget until something has reached it.
void TermMachine::ReachCallersStack(Bool when) {
  if (!May(when)) return;
  const Integer most = solver_.Most(contract_.arguments.stack_words, paths_.context);
  stack_.Reach(contract_.return_bytes.high() + 8 * most);
}

// Is this a store of a stack argument to where it came from?
Bool TermMachine::PutsBack(Number offset, int bytes, WordId word) {
  if (bytes != 8 || offset.high() < 8 || !words_.Has(word, machine::BitOf(Tag::kCallerStack)))
    return false;
  const std::optional<Number> index = DivideExactly(offset - contract_.return_bytes, 8);
  if (!index) return false;
  return (*index >= 0) & (*index < contract_.passed_stack_words) &
         words_.Matches(word, words_.CallerStackWord(*index), 8);
}

}  // namespace trampc::prove

// Has what is read been written, and has no call spoiled it since?
#include <fmt/format.h>

#include "compiler/check/questions.h"

namespace trampc {

Word CheckDefined(Machine& machine, const Value& operand, const Word& word) {
  if (!word.is_undefined()) return word;
  const bool is_spoiled = word.tag == Word::Tag::kSpoiled;
  machine.Fail(is_spoiled ? Check::kSpoiled : Check::kUnwritten, [&] {
    const std::string name = DescribeOperand(machine, operand);
    if (is_spoiled) {
      const Statement& spoiler = machine.spec.code[word.id];
      return Explanation{name + " is read, but no longer holds its value",
                         {{spoiler.use ? UsesOf(machine.spec, spoiler).front() : spoiler.span,
                           "this spoiled it"}}};
    }
    Explanation explanation{name + " is read, but " + (word.is_certain ? "" : "on some path ") +
                            "nothing has written it"};
    if (operand.kind == Kind::kSlot) {
      const Slot& slot = machine.spec.slots[operand.slot];
      explanation.notes.emplace_back(slot.span, fmt::format("`{}` is declared here", slot.name));
      explanation.remarks[operand.slot] = "unwritten";
    }
    return explanation;
  });
  // What follows is still checked, so that waiving this hides nothing else.
  Word written =
      word.is_certain ? Word{is_spoiled ? Word::Tag::kReported : Word::Tag::kOpaque} : word;
  written.is_certain = true;
  return written;
}

}  // namespace trampc

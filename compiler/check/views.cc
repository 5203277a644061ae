// At each call, does the callee find what its extern and its views say?
#include <fmt/format.h>

#include "compiler/check/questions.h"

namespace trampc {
namespace {

using enum Word::Tag;

std::optional<uint64_t> ReadField(const Word& word, const BitField& field) {
  if (word.tag != kConstant || !word.is_certain || (word.unknown & field.mask()) != 0)
    return std::nullopt;
  return (word.value & field.mask()) >> field.shift;
}

class Claim {
 public:
  explicit Claim(Machine& machine) : machine_(machine), claim_(*machine.current), place_(claim_.a) {
    const uint32_t row = machine.instance->SourceOf(claim_).view_row.index;
    if (row != kNoIndex) row_ = &machine.spec.rows[row];
  }

  void Judge() {
    if (row_ != nullptr && row_->index_sign != 0 && !FollowIndex()) return;
    Word found = machine_.Peek(place_);
    if (found.tag == kReported) return;
    // An argument that is missing from a view is the view's fault, however the word came to be
    // empty.
    if (found.is_undefined() && claim_.b.kind != Kind::kCallerWord) {
      const uint32_t slot = SlotAt(machine_.instance->frame, place_.number);
      if (row_ != nullptr && slot != kNoIndex) place_.slot = slot;
      const bool is_partly_written = !found.is_certain;
      found = CheckDefined(machine_, place_, found);
      if (!is_partly_written) return;
    }
    if (claim_.action.is(ClaimKind::kOwns)) {
      CheckOwner(found);
    } else if (row_ != nullptr && row_->is_bit_field()) {
      const std::optional<uint64_t> bits = ReadField(found, machine_.spec.bit_fields[row_->field]);
      if (bits == claim_.b.number) return;
      Fail(Check::kView, [&] {
        return std::pair(std::to_string(claim_.b.number),
                         bits ? std::to_string(*bits) : Describe(machine_, found));
      });
    } else if (claim_.action.is(ClaimKind::kHolds) && !Holds(found)) {
      const bool wants_zero =
          claim_.b.kind == Kind::kResult && machine_.state.progress == State::kBeforeBody;
      Fail(Check::kView, [&] {
        return std::pair(wants_zero ? "zero, before the body" : Describe(machine_, Wanted()),
                         Describe(machine_, found));
      });
    }
  }

 private:
  int64_t Base() const {
    return machine_.instance->frame.slots[machine_.spec.views[row_->view].base].offset;
  }

  // The hook reads its index out of another word of the view.
  bool FollowIndex() {
    Value source = place_;
    source.number = Base() + 8 * int64_t{machine_.spec.rows[row_->other].word};
    const Word word = machine_.Peek(source);
    const std::optional<uint64_t> index = ReadField(word, machine_.spec.bit_fields[row_->field]);
    if (index && *index <= INT32_MAX) {
      place_.number += 8 * row_->index_sign * static_cast<int64_t>(*index);
      return true;
    }
    if (word.tag == kReported || word.is_undefined()) return false;
    machine_.Fail(Check::kView, [&] {
      return Explanation{fmt::format("`{}` is found through `{}.{}`, but that word holds {}",
                                     row_->name, machine_.spec.rows[row_->other].name,
                                     machine_.spec.bit_fields[row_->field].name,
                                     Describe(machine_, word))};
    });
    return false;
  }

  Word Wanted() const {
    const Value& value = claim_.b;
    switch (value.kind) {
      case Kind::kCallerWord: return CallerWord(machine_.placement->words.at(value.number));
      case Kind::kSlotAddress: return machine_.AddressOf(value);
      case Kind::kResult: return {.tag = kResult, .id = static_cast<uint32_t>(value.number)};
      case Kind::kToken:
        return {.tag = kToken,
                .id = static_cast<uint32_t>(value.number),
                .value = machine_.latest_tokens[value.number]};
      default:
        return value.symbol != 0 ? Word{.tag = kSymbol, .id = value.symbol, .value = value.number}
                                 : Word::Constant(value.number);
    }
  }

  bool Holds(const Word& found) const {
    const Value& value = claim_.b;
    const Placement& placement = *machine_.placement;
    if (value.kind == Kind::kResult && machine_.state.progress == State::kBeforeBody)
      return found.is_zero();
    if (value.kind == Kind::kResult && value.number == 0 && Matches(found, {kOverride}))
      return true;
    const std::vector<WordPlace>& words =
        value.kind == Kind::kResult ? placement.result_words : placement.words;
    const bool names_word = (value.kind == Kind::kCallerWord || value.kind == Kind::kResult) &&
                            static_cast<uint64_t>(value.number) < words.size();
    const int bytes = names_word ? words[value.number].bytes : 8;
    return bytes == 0 || Matches(found, Wanted(), bytes);
  }

  void CheckOwner(const Word& found) {
    const Word mine{.tag = kOwned, .value = claim_.b.number};
    const Word address = machine_.AddressOf(place_);
    const auto [first, is_first] = machine_.owned_addresses.emplace(claim_.b.number, address);
    machine_.writes.emplace_back(address, mine);
    if (first->second == address && (found == mine || (is_first && found.is_zero()))) return;
    const std::string wanted = is_first ? fmt::format("zero for owner {}", mine.value)
                                        : fmt::format("what owner {} left at {}", mine.value,
                                                      Describe(machine_, first->second));
    Fail(Check::kOwnership, [&] { return std::pair(wanted, Describe(machine_, found)); });
  }

  void Fail(Check check, const auto& describe_wanted_and_found) {
    machine_.Fail(row_ != nullptr ? check : Check::kCallee, [&] {
      const auto [wanted, found] = describe_wanted_and_found();
      if (row_ == nullptr)
        return Explanation{fmt::format("the callee expects {} in {}, but finds {}", wanted,
                                       DescribeOperand(machine_, place_), found)};
      const Spec& spec = machine_.spec;
      const std::string field = row_->is_bit_field() ? "." + spec.bit_fields[row_->field].name : "";
      Explanation explanation{fmt::format("{}[{}]{} should hold {}, but holds {}",
                                          spec.views[row_->view].name, (place_.number - Base()) / 8,
                                          field, wanted, found)};
      if (const uint32_t slot = SlotAt(machine_.instance->frame, place_.number); slot != kNoIndex) {
        explanation.notes.emplace_back(spec.slots[slot].span,
                                       fmt::format("that word is in `{}`", spec.slots[slot].name));
        explanation.remarks[slot] =
            fmt::format("read as {}.{}", spec.views[row_->view].name, row_->name);
      }
      return explanation;
    });
  }

  Machine& machine_;
  const Instruction& claim_;
  const ViewRow* row_ = nullptr;
  Value place_;
};

}  // namespace

void CheckClaim(Machine& machine) {
  const Action action = machine.current->action;
  if (!action.is(ClaimKind::kHolds) && !action.is(ClaimKind::kReads) &&
      !action.is(ClaimKind::kOwns))
    return machine.effects.push_back(machine.current);
  Claim(machine).Judge();
}

}  // namespace trampc

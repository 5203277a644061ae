#include "compiler/diff/promises.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/check/spec_annotations.h"
#include "compiler/instantiate/names.h"

namespace trampc::diff {
namespace {

// A slot is reached through the register that the same call points at it.
Position PositionOf(const Instance& instance, const Value& place,
                    std::span<const Instruction> claims) {
  Position position{.width = static_cast<uint8_t>(8 * std::min<int>(place.width, 8))};
  if (place.kind == Kind::kSlot) {
    const auto pointer = std::ranges::find_if(claims, [&](const Instruction& claim) {
      return claim.a.kind == Kind::kRegister && claim.b.kind == Kind::kSlotAddress &&
             claim.b.slot == place.slot;
    });
    const bool has_pointer = pointer != claims.end();
    position.base = has_pointer ? Position::Base::kPointer : Position::Base::kSlot;
    position.reg = has_pointer ? pointer->a.reg : kNoRegister;
    position.offset =
        place.number - (has_pointer ? pointer->b.number : instance.frame.slots[place.slot].offset);
  } else if (place.kind == Kind::kRegister || place.kind == Kind::kMemory) {
    position.base =
        place.kind == Kind::kRegister ? Position::Base::kRegister : Position::Base::kMemory;
    position.reg = place.reg;
    position.segment = place.segment();
    position.index = place.index();
    position.scale = place.scale();
    position.symbol = place.symbol;
    position.offset = place.number;
  }
  return position;
}

// The caller knows a slot only by its distance from the rsp that it left.
Position PositionForCaller(const Instance& instance, const Value& place) {
  Position position = PositionOf(instance, place, {});
  if (!place.is_in_frame()) return position;
  position.base = Position::Base::kEntry;
  position.offset = place.number + OriginInStack(*instance.spec);
  return position;
}

// Of all that the claim speaks of, if that may be more than a word.
int64_t SizeOfClaim(const Instance& instance, const Instruction& claim) {
  const Action action = claim.action;
  if (action.is(ClaimKind::kReads) || action.is(ClaimKind::kWrites) || action.is(ClaimKind::kEdits))
    return SizeOfPlace(instance, claim);
  const int width = claim.b.is_register() || claim.b.is_memory() ? claim.b.width : 0;
  return claim.a.is_register() ? std::min<int>(width, claim.a.width) : width;
}

}  // namespace

Promises::Promises(const Spec& spec, const Spec& other)
    : spec_(spec),
      field_names_(spec.rows.size()),
      field_is_claimed_(spec.bit_fields.size()),
      field_is_index_(spec.bit_fields.size()),
      token_names_(spec.names.begin(), spec.names.end()) {
  for (size_t row = 0; row < spec.rows.size(); ++row) {
    if (spec.rows[row].bits == kNoIndex) continue;
    for (const BitField& field : spec.bit_fields)
      field_names_[row].push_back(spec.rows[row].name + "." + field.name);
  }
  for (const Slot& slot : spec.slots) {
    const bool is_shared = std::ranges::count(other.slots, slot.name, &Slot::name) > 0;
    slot_names_.push_back(is_shared ? slot.name : std::string_view());
  }
  for (const View& view : spec.views) {
    if (view.base != kNoIndex) slot_names_[view.base] = view.name;
  }
  std::vector<int64_t> tokens;
  for (const Statement& statement : spec.code) {
    if (statement.view_row && spec[statement.view_row].field != kNoIndex) {
      const ViewRow& row = spec[statement.view_row];
      (row.is_bit_field() ? field_is_claimed_ : field_is_index_)[row.field] = true;
    }
    if (statement.kind != Statement::Kind::kInstruction) continue;
    if (statement.action.is(ClaimKind::kReturns) &&
        spec.exprs[statement.a].type.kind == Kind::kToken)
      tokens.push_back(spec.exprs[statement.a].number);
    if (!statement.is_offer()) continue;
    for (const int64_t token : tokens) token_names_[token] = spec[statement.callee].name;
    tokens.clear();
  }
}

Meaning Promises::MeaningOf(const Instance& instance, const Instruction& claim) {
  const Value& value = claim.action.is(ClaimKind::kReturns) ? claim.a : claim.b;
  Meaning meaning{claim.action.claim, value.kind, 0, value.number};
  const Statement& source = instance.SourceOf(claim);
  meaning.is_others = source.b != kNoExpr && spec_.exprs[source.b].type.kind == Kind::kOthers;
  if (value.is_register() || value.is_memory() ||
      (value.kind == Kind::kSlotAddress && source.moment != Moment::kCall)) {
    meaning.number = 0;
    meaning.source = PositionForCaller(instance, value);
  } else if (claim.action.is(ClaimKind::kGates) || claim.action.is(ClaimKind::kOwes)) {
    meaning.name = spec_[source.callee].name;
  } else if (value.kind == Kind::kToken) {
    meaning.number = 0;
    meaning.name = token_names_[value.number];
  } else if (value.kind == Kind::kSlotAddress) {
    meaning.number -= instance.frame.slots[value.slot].offset;
    meaning.name = slot_names_[value.slot];
  } else if (IsNumeric(value.kind)) {
    meaning.kind = Kind::kWord;
    meaning.symbol = value.symbol;
    const Expr& returned = spec_.exprs[source.a];
    meaning.is_address = claim.action.is(ClaimKind::kReturns) && returned.op == Op::kInput &&
                         spec_.inputs[returned.number].domain.is_address;
  }
  return meaning;
}

void Promises::AddField(uint32_t row, uint32_t field, Promise promise) {
  const View& view = spec_.views[spec_.rows[row].view];
  promise.name = field_names_[row][field];
  promise.position = {.base = Position::Base::kView,
                      .shift = spec_.bit_fields[field].shift,
                      .width = spec_.bit_fields[field].width,
                      .offset = int64_t{8} * spec_.rows[row].word,
                      .view = view.name};
  promise.span = spec_.bit_fields[field].span;
  promise.is_bit_field = true;
  promises_.push_back(promise);
}

void Promises::ReadRow(const Instance& instance, ViewRowId id, Promise promise) {
  const ViewRow& row = spec_[id];
  if (row.is_bit_field()) return AddField(row.other, row.field, promise);
  const View& view = spec_.views[row.view];
  const int64_t context = instance.frame.slots[view.base].offset;
  promise.name = row.name;
  promise.position = {.base = Position::Base::kView,
                      .width = 64,
                      .index_sign = row.index_sign,
                      .offset = *promise.address - context,
                      .view = view.name};
  if (row.index_sign != 0) promise.position.index_field = spec_.bit_fields[row.field].name;
  promises_.push_back(promise);

  // A field that no row gives a value is promised all the same, to those that read it.
  promise.meaning = {};
  if (row.index_sign != 0 && !field_is_claimed_[row.field]) {
    promise.address = context + int64_t{8} * spec_.rows[row.other].word;
    AddField(row.other, row.field, promise);
  }
  for (uint32_t field = 0; row.bits != kNoIndex && field < spec_.bit_fields.size(); ++field) {
    if (spec_.bit_fields[field].bits == row.bits && !field_is_claimed_[field] &&
        !field_is_index_[field])
      AddField(id.index, field, promise);
  }
}

void Promises::ReadOwn(const Instance& instance, uint32_t index) {
  const Instruction& claim = instance.code[index];
  const Statement& source = instance.SourceOf(claim);
  own_[static_cast<size_t>(source.moment)].push_back(
      {.position = PositionForCaller(instance, claim.a),
       .meaning = MeaningOf(instance, claim),
       .span = source.span,
       .instruction = index,
       .size = SizeOfClaim(instance, claim)});
}

void Promises::ReadCall(const Instance& instance, uint32_t first_claim, uint32_t call) {
  const size_t begin = promises_.size();
  const auto claims = std::span(instance.code).subspan(first_claim, call - first_claim);
  for (uint32_t i = first_claim; i < call; ++i) {
    const Instruction& claim = instance.code[i];
    const Statement& source = instance.SourceOf(claim);
    if (claim.action.is(ClaimKind::kSpoils)) continue;
    Promise promise{.meaning = MeaningOf(instance, claim), .span = source.span, .instruction = i};
    if (claim.a.kind == Kind::kSlot) {
      promise.address = claim.a.number;
      promise.origin = OriginOf(spec_, instance.frame, claim.a.slot);
    }
    if (source.view_row) {
      ReadRow(instance, source.view_row, promise);
    } else {
      promise.position = PositionOf(instance, claim.a, claims);
      promise.size = SizeOfClaim(instance, claim);
      promises_.push_back(promise);
    }
  }
  const auto own = std::span(promises_).subspan(begin);
  for (Promise& promise : own) {
    if (promise.position.index_sign == 0) continue;
    const ViewRow& row = spec_[instance.SourceOf(instance.code[promise.instruction]).view_row];
    const auto index = std::ranges::find(own, field_names_[row.other][row.field], &Promise::name);
    const bool is_known = index != own.end() && index->meaning.claim == ClaimKind::kHolds &&
                          index->meaning.number == static_cast<int32_t>(index->meaning.number);
    promise.address = is_known ? std::optional(promise.address.value_or(0) +
                                               index->meaning.number * 8 * row.index_sign)
                               : std::nullopt;
  }
}

void Promises::Read(const Instance& instance, const Users& users) {
  calls_.clear();
  promises_.clear();
  for (std::vector<Promise>& own : own_) own.clear();
  for (uint32_t i = 0, next = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    const Statement& source = instance.SourceOf(instruction);
    if (source.moment != Moment::kCall) {
      ReadOwn(instance, i);
      next = i + 1;
    }
    if (instruction.action.is_claim()) continue;
    const uint32_t first_claim = std::exchange(next, i + 1);
    if (!source.callee || spec_[source.callee].is_original() ||
        (!instruction.action.is_branch() && first_claim == i))
      continue;
    Call call{&spec_[source.callee], instruction.operand(source.callee_operand), source.span,
              static_cast<uint32_t>(promises_.size())};
    ReadCall(instance, first_claim, i);
    call.end = promises_.size();
    call.is_excused = users.is_everyone || users.Has(call.target.symbol, call.target.number);
    for (Promise& promise : std::span(promises_).subspan(call.begin)) {
      promise.subject = promise.name.empty() ? call.callee->contract : promise.name;
      call.is_excused |= promise.position.base == Position::Base::kRegister &&
                         users.Has(promise.meaning.symbol, promise.meaning.number);
    }
    calls_.push_back(call);
  }
}

std::string DescribeBits(uint8_t shift, uint8_t width) {
  return width == 1 ? fmt::format("bit {}", shift)
                    : fmt::format("bits {}..{}", shift, shift + width - 1);
}

std::string Describe(const Position& position, bool is_bit_field) {
  switch (position.base) {
    case Position::Base::kNone: return "";
    case Position::Base::kRegister:
      return RegisterName(
          {position.reg, static_cast<uint8_t>(position.width / 8), position.offset != 0});
    case Position::Base::kPointer:
      return fmt::format("[{}{:+}]", RegisterName(position.reg), position.offset);
    case Position::Base::kSlot: return fmt::format("byte {} of its slot", position.offset);
    case Position::Base::kEntry: return fmt::format("entry{:+}", position.offset);
    case Position::Base::kMemory: return fmt::format("memory at offset {}", position.offset);
    case Position::Base::kView: break;
  }
  std::string index = std::to_string(position.offset / 8);
  if (position.index_sign != 0) {
    index = fmt::format("{}{}{}", position.index_sign < 0 ? "-" : "", position.index_field,
                        position.offset != 0 ? fmt::format("{:+}", position.offset / 8) : "");
  }
  return fmt::format("{}{}[{}]",
                     is_bit_field ? DescribeBits(position.shift, position.width) + " of " : "",
                     position.view, index);
}

std::string Describe(const Meaning& meaning, const Case& input) {
  switch (meaning.claim) {
    case ClaimKind::kReads: return "any written value";
    case ClaimKind::kWrites:
      return meaning.kind == Kind::kResult ? "that what it leaves there replaces the call"
                                           : "room for the callee to write";
    case ClaimKind::kOwns: return fmt::format("the word of owner {}", meaning.number);
    case ClaimKind::kGates: return fmt::format("a say in whether `{}` is called", meaning.name);
    case ClaimKind::kOwes: return fmt::format("a later call of `{}`", meaning.name);
    case ClaimKind::kReturns:
      if (meaning.is_demand()) return fmt::format("that it returns {}", meaning.number);
      return meaning.kind == Kind::kVerdict  ? "that what it returns can replace the call"
             : meaning.kind == Kind::kResult ? "that what it returns is the result"
                                             : "that what it returns is kept";
    case ClaimKind::kEdits: return "that its edits take effect";
    case ClaimKind::kAborts: return "that it does not return";
    case ClaimKind::kHolds:
    case ClaimKind::kSpoils:
    case ClaimKind::kNone: break;
  }
  if (meaning.source.base != Position::Base::kNone) {
    const std::string place = Describe(meaning.source, false);
    return (meaning.kind == Kind::kSlotAddress ? "the address " + place
                                               : fmt::format("what {} held at entry", place)) +
           (meaning.is_others ? ", of the other fiber" : "");
  }
  switch (meaning.kind) {
    case Kind::kEnd: return "the address past the code";
    case Kind::kCallerWord: return fmt::format("argument word {}", meaning.number);
    case Kind::kResult:
      return meaning.number == 0 ? "the result"
                                 : fmt::format("word {} of the result", meaning.number);
    case Kind::kToken: return fmt::format("what `{}` returned", meaning.name);
    case Kind::kSlotAddress:
      return (meaning.name.empty() ? "the address of a slot"
                                   : fmt::format("the address of `{}`", meaning.name)) +
             (meaning.number != 0 ? fmt::format("{:+}", meaning.number) : "");
    default: break;
  }
  if (meaning.symbol == 0 && meaning.number >= 0 && meaning.number < 4096)
    return std::to_string(meaning.number);
  Value word = Value::Of(Kind::kWord, meaning.number);
  word.symbol = meaning.symbol;
  return WordName(input, word);
}

std::string Describe(const Promise& promise, const Case& input) {
  const std::string place = Describe(promise.position, promise.is_bit_field);
  return Describe(promise.meaning, input) + (place.empty() ? "" : " in " + place) +
         (promise.size > 8 ? fmt::format(" ({} bytes)", promise.size) : "");
}

}  // namespace trampc::diff

#include "compiler/diff/prove/likeness.h"

namespace trampc::prove {
namespace {

constexpr size_t kMostPairsOfSteps = 20'000;

bool IsInFrame(const Value& shape) {
  return shape.kind == Kind::kSlot || shape.kind == Kind::kSlotAddress;
}

// `in_frame` compares two options that both lie in a frame.
Bool AreEqual(const Term& a, const Term& b, const auto& in_frame) {
  Bool equal = a.options.empty() && b.options.empty();
  for (const Option& x : a.options) {
    for (const Option& y : b.options) {
      const bool are_numbers = IsNumeric(x.shape.kind) && IsNumeric(y.shape.kind);
      if ((x.shape.kind != y.shape.kind && !are_numbers) || x.shape.width != y.shape.width ||
          x.shape.is_sized != y.shape.is_sized)
        continue;
      const bool is_same_shape = x.shape.kind == Kind::kText || x.shape.kind == Kind::kLabel ||
                                 SameScalar(x.shape, y.shape);
      equal |= x.when & y.when &
               (IsInFrame(x.shape) ? in_frame(x, y)
                : is_same_shape    ? Equal(x.number, y.number)
                                   : false);
    }
  }
  return equal;
}

// A view's name for its slot; or the slot's own; or, if only this spec has that, its rank among
// such.
std::string NameOfSlot(const Spec& spec, uint32_t slot, const Spec& other) {
  const auto view = std::ranges::find(spec.views, slot, &View::base);
  if (view != spec.views.end()) return "view " + view->name;
  const auto is_own = [&](const Slot& it) {
    return std::ranges::count(other.slots, it.name, &Slot::name) == 0;
  };
  if (!is_own(spec.slots[slot])) return spec.slots[slot].name;
  return std::to_string(std::ranges::count_if(std::span(spec.slots).first(slot), is_own));
}

// A hook reads the same bits. A field that is given its value may have grown.
bool ReadsAlike(const Spec& a, const ViewRow& was, const Spec& b, const ViewRow& now) {
  if (was.name != now.name || was.index_sign != now.index_sign ||
      (was.field == kNoIndex) != (now.field == kNoIndex) ||
      (was.bits != kNoIndex && now.bits == kNoIndex))
    return false;
  const auto is_kept = [&](uint32_t field, const BitField& other) {
    const BitField& old = a.bit_fields[field];
    const bool has_value = std::ranges::any_of(
        a.rows, [&](const ViewRow& it) { return it.is_bit_field() && it.field == field; });
    return old.name == other.name && old.shift == other.shift &&
           (has_value ? old.width <= other.width : old.width == other.width);
  };
  for (uint32_t field = 0; field < a.bit_fields.size(); ++field) {
    if (a.bit_fields[field].bits != was.bits) continue;
    // Such a field is promised only along with that row, but its bits must not go to another.
    const bool has_own_row = std::ranges::any_of(
        a.code, [&](const Statement& it) { return it.view_row && a[it.view_row].field == field; });
    const BitField& old = a.bit_fields[field];
    const auto keeps_it = [&](const BitField& it) {
      return it.bits == now.bits &&
             (has_own_row ? it.name == old.name && it.width >= old.width : is_kept(field, it));
    };
    if (std::ranges::none_of(b.bit_fields, keeps_it)) return false;
  }
  return was.field == kNoIndex || (is_kept(was.field, b.bit_fields[now.field]) &&
                                   a.rows[was.other].word == b.rows[now.other].word &&
                                   a.rows[was.other].name == b.rows[now.other].name);
}

Bool AreSameSteps(const SpecTerms& a, const Step& x, const SpecTerms& b, const Step& y) {
  const Statement& left = *x.statement;
  const Statement& right = *y.statement;
  if (left.action != right.action || x.label != y.label || left.is_offer() != right.is_offer() ||
      (left.is_offer() && a.spec[left.callee].is_original() != b.spec[right.callee].is_original()))
    return false;
  Bool same = true;
  for (size_t i = 0; i < kMostOperands; ++i) same &= AreEqual(x.operands[i], y.operands[i]);
  return same.is_false() ? same : same & KeepsPromises(a, &x, b, &y) & KeepsPromises(b, &y, a, &x);
}

// Those that are there are numbered, and compared by their numbers.
Bool AreSameByPosition(const SpecTerms& a, std::span<Step* const> left, const SpecTerms& b,
                       std::span<Step* const> right) {
  const auto positions = [](std::span<Step* const> steps) {
    std::vector<Number> all(1);
    for (const Step* step : steps) all.push_back(Counter(all.back() + Number::Of(step->is_there)));
    return all;
  };
  const std::vector<Number> xs = positions(left);
  const std::vector<Number> ys = positions(right);
  Bool same = Equal(xs.back(), ys.back());
  for (size_t i = 0; i < left.size() && !same.is_false(); ++i) {
    Bool has_twin = false;
    for (size_t j = 0; j < right.size(); ++j) {
      const Bool are_alike = AreSameSteps(a, *left[i], b, *right[j]);
      if (!are_alike.is_false()) has_twin |= are_alike & right[j]->is_there & Equal(xs[i], ys[j]);
    }
    same &= has_twin | !left[i]->is_there;
  }
  return same;
}

}  // namespace

Bool AreEqual(const Term& a, const Term& b) {
  return AreEqual(a, b, [](const Option& x, const Option& y) { return Equal(x.number, y.number); });
}

uint64_t BitsWithNoRow(const Spec& spec, const ViewRow& row) {
  uint64_t mask = 0;
  for (uint32_t field = 0; field < spec.bit_fields.size(); ++field) {
    if (spec.bit_fields[field].bits == row.bits &&
        std::ranges::count(spec.rows, field, &ViewRow::field) == 0)
      mask |= spec.bit_fields[field].mask();
  }
  return mask;
}

Bool HaveSameFrame(const SpecTerms& a, const SpecTerms& b) {
  Bool same = Equal(a.frame.size, b.frame.size);
  for (const auto& [one, other] : {std::pair(&a, &b), {&b, &a}}) {
    for (const SlotTerms& slot : one->frame.slots) {
      Bool has_twin = slot.size <= 0;
      for (const SlotTerms& twin : other->frame.slots) {
        const size_t index = &slot - one->frame.slots.data();
        const size_t twins = &twin - other->frame.slots.data();
        if (twin.offset == slot.offset || twins == index ||
            other->spec.slots[twins].name == one->spec.slots[index].name)
          has_twin |= Equal(twin.offset, slot.offset) & Equal(twin.size, slot.size);
      }
      same &= has_twin;
    }
  }
  return same;
}

Bool KeepsDuties(const SpecTerms& before, const SpecTerms& after) {
  const ContractTerms& was = *before.contract;
  const ContractTerms& now = *after.contract;
  Bool keeps = Without(Equal(was.call_alignment, now.call_alignment) &
                           (was.passed_stack_words <= now.passed_stack_words) &
                           (before.spec.signature.group == after.spec.signature.group),
                       was.has_body ^ now.has_body);
  for (const auto& [olds, news] :
       {std::pair(&was.passes, &now.passes), {&was.shares, &now.shares}}) {
    for (const Option& old : *olds)
      keeps &= AreEqual(Term::Of(old.shape, old.number), {*news}) | !old.when;
  }
  return keeps;
}

Bool HaveSameCaller(const SpecTerms& a, const SpecTerms& b) {
  return Without(
      KeepsDuties(a, b) & KeepsDuties(b, a) & Equal(a.contract->red_zone, b.contract->red_zone),
      a.contract->patch_site ^ b.contract->patch_site);
}

Bool HaveSameCode(const SpecTerms& a, const SpecTerms& b) {
  if (!a.code || !b.code) return !a.code && !b.code;
  const EncodingTerms& x = a.code->encoding;
  const EncodingTerms& y = b.code->encoding;
  Bool same = Without(a.spec.nops == b.spec.nops,
                      (x.zero_with_xor ^ y.zero_with_xor) | (x.sign_extend ^ y.sign_extend));
  std::span<Step* const> left = a.code->flat;
  std::span<Step* const> right = b.code->flat;
  const auto are_same = [&](const Step* one, const Step* other) {
    return Without((!one->is_there) | AreSameSteps(a, *one, b, *other),
                   one->is_there ^ other->is_there);
  };
  // Both ends go, as far as they plainly agree; and further, if too much is left to number.
  for (const bool is_strict : {true, false}) {
    if (left.size() * right.size() <= kMostPairsOfSteps && !is_strict) break;
    for (const bool from_front : {true, false}) {
      while (!left.empty() && !right.empty()) {
        const Step* one = from_front ? left.front() : left.back();
        const Step* other = from_front ? right.front() : right.back();
        const Bool agree = are_same(one, other);
        if (is_strict
                ? !agree.is_true()
                : one->statement->action != other->statement->action && left.size() != right.size())
          break;
        same &= agree;
        left = left.subspan(from_front ? 1 : 0, left.size() - 1);
        right = right.subspan(from_front ? 1 : 0, right.size() - 1);
      }
    }
  }
  return same &
         (left.size() * right.size() <= kMostPairsOfSteps ? AreSameByPosition(a, left, b, right)
                                                          : false);
}

Bool KeepsPromises(const SpecTerms& before, const Step* was, const SpecTerms& after,
                   const Step* now, Bool may_renumber_owners) {
  const auto in_frame = [&](const Option& x, const Option& y) {
    if (NameOfSlot(before.spec, x.shape.slot, after.spec) !=
        NameOfSlot(after.spec, y.shape.slot, before.spec))
      return Bool(false);
    return Equal(x.number - before.frame.slots[x.shape.slot].offset,
                 y.number - after.frame.slots[y.shape.slot].offset);
  };
  const auto say_the_same = [&](const ClaimTerms& x, const ClaimTerms& y) -> Bool {
    const Statement& a = *x.statement;
    const Statement& b = *y.statement;
    const bool is_stronger =
        a.view_row && a.action.is(ClaimKind::kReads) && b.action.is(ClaimKind::kHolds);
    if ((a.action != b.action && !is_stronger) || bool(a.view_row) != bool(b.view_row) ||
        (a.view_row && before.spec[a.view_row].name != after.spec[b.view_row].name) ||
        (a.callee && before.spec[a.callee].name != after.spec[b.callee].name))
      return false;
    const Bool is_same_value = is_stronger
                                   ? true
                                   : AreEqual(x.value, y.value, in_frame) |
                                         (may_renumber_owners & a.action.is(ClaimKind::kOwns));
    if (is_same_value.is_false() || (a.view_row && !ReadsAlike(before.spec, before.spec[a.view_row],
                                                               after.spec, after.spec[b.view_row])))
      return false;
    Bool is_as_large = true;
    if (!a.view_row &&
        (a.action.is(ClaimKind::kReads) || a.action.is(ClaimKind::kWrites) ||
         a.action.is(ClaimKind::kEdits)) &&
        !x.place.options.empty() && !y.place.options.empty())
      is_as_large = SizeOfPlace(before.spec, before.frame, x, x.place.options[0]) <=
                    SizeOfPlace(after.spec, after.frame, y, y.place.options[0]);
    return is_same_value & is_as_large & AreEqual(x.place, y.place, in_frame);
  };
  Bool keeps_all = true;
  for (const ClaimTerms& claim :
       was != nullptr ? std::span(was->claims) : std::span<const ClaimTerms>()) {
    Bool is_kept = !claim.when;
    for (size_t i = 0; now != nullptr && i < now->claims.size() && !is_kept.is_true(); ++i)
      is_kept |= say_the_same(claim, now->claims[i]) & now->claims[i].when;
    keeps_all &= is_kept;
  }
  return keeps_all;
}

}  // namespace trampc::prove

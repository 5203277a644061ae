// The frame, and the `bits` types of its slots.
#include <algorithm>
#include <bit>

#include "compiler/resolve/context.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

void DeclareBits(Context& context, const Definition& definition) {
  const auto bits = static_cast<uint32_t>(context.spec.bits.size());
  context.spec.bits.push_back(definition.name.text);
  for (const syntax::Member& member : definition.members) {
    context.AllowClauses(member.clauses, {});
    const auto [low, high] = ResolveConstantRange(context, member.value, 0, 63);
    context.spec.bit_fields.push_back({member.name.text, member.name.span, bits,
                                       static_cast<uint8_t>(low),
                                       static_cast<uint8_t>(high - low + 1)});
  }
}

// Fills in the type, bits and element size of `TYPE` or `TYPE[COUNT]`.
Slot ResolveShape(Context& context, const Term& term) {
  const StructMember shape = ResolveMemberType(context, term);
  if (shape.is_struct() ? !context.spec.structs[shape.type.detail].is_words
                        : shape.element_size != 8) {
    context.Fail("type", term.span, "a slot is made of 64-bit words at known offsets");
  }
  return {.type = shape.type,
          .bits = FindBits(context, (shape.type.is_array ? term.children[0] : term).text),
          .element_size = shape.element_size};
}

bool IsPad(const syntax::Member& member) {
  return member.value.kind == Term::Kind::kReference && member.value.text == "pad";
}

void CrossRule(Context& context, const syntax::Name& rule, Slot::Area& area) {
  if (rule.text == "rbp" && area == Slot::Area::kFrame) {
    for (Slot& above : context.spec.slots) above.area = Slot::Area::kCaller;
  } else if (rule.text == "rsp") {
    area = Slot::Area::kPushed;
  } else {
    context.Fail("misplaced", rule.span,
                 "a frame has the lines `--- rbp ---` and `--- rsp ---`, in that order");
  }
}

void ResolveSlot(Context& context, const syntax::Member& member, Slot& slot) {
  const auto clause = [&](std::string_view keyword, Kind kind, ExprId otherwise) {
    const syntax::Clause* found = FindClause(member.clauses, keyword);
    return found != nullptr ? ResolveEarly(context, found->value, kind) : otherwise;
  };
  slot.condition = clause("if", Kind::kBool, context.Constant(Kind::kBool, 1));
  slot.count = slot.type.is_array ? ResolveEarly(context, member.value.children[1], Kind::kInt)
                                  : context.Constant(Kind::kInt, 1);
  if (!IsPad(member)) {
    context.AllowClauses(member.clauses, {"if", "at", "aligned"});
    slot.offset = clause("at", Kind::kInt, kNoExpr);
    if (const syntax::Clause* aligned = FindClause(member.clauses, "aligned")) {
      slot.alignment = ResolveConstant(context, aligned->value, 8, 4096);
      if (!std::has_single_bit(slot.alignment))
        context.Fail("number", aligned->value.span, "expected a power of two");
    }
    return;
  }
  context.AllowClauses(member.clauses, {"if", "to", "plus"});
  if (slot.area != Slot::Area::kFrame || std::ranges::any_of(context.spec.slots, &Slot::is_pad)) {
    context.Fail("misplaced", slot.span, "a frame has at most one pad, between rbp and rsp");
  }
  slot.pad_to = clause("to", Kind::kInt, context.Constant(Kind::kInt, 16));
  slot.pad_plus = clause("plus", Kind::kInt, context.Constant(Kind::kInt, 0));
}

}  // namespace

uint32_t FindBits(const Context& context, const std::string& name) {
  const auto found = std::ranges::find(context.spec.bits, name);
  return found != context.spec.bits.end() ? found - context.spec.bits.begin() : kNoIndex;
}

void DeclareFrame(Context& context) {
  for (const Definition* bits : context.declarations.All("bits")) DeclareBits(context, *bits);
  DeclareStructs(context);
  const Definition* frame = context.declarations.Find("frame");
  if (frame == nullptr) return;
  Slot::Area area = Slot::Area::kFrame;
  for (const syntax::Member& member : frame->members) {
    if (member.kind == syntax::Member::Kind::kRule) {
      CrossRule(context, member.name, area);
      continue;
    }
    Slot slot = IsPad(member) ? Slot{.type = {Kind::kSlot}} : ResolveShape(context, member.value);
    slot.name = member.name.text;
    slot.span = member.name.span;
    slot.area = area;
    context.DeclareGlobal(member.name);
    context.slots[slot.name] = context.spec.slots.size();
    context.spec.slots.push_back(std::move(slot));
  }
}

void ResolveFrame(Context& context) {
  const Definition* frame = context.declarations.Find("frame");
  if (frame == nullptr) return;
  for (const syntax::Member& member : frame->members) {
    if (member.kind == syntax::Member::Kind::kRule) continue;
    ResolveSlot(context, member, context.spec.slots[context.slots.at(member.name.text)]);
  }
}

}  // namespace trampc::resolve

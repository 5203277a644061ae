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

// Fills in the type, bits, element size and alignment of `TYPE` or `TYPE[COUNT]`.
Slot ResolveShape(Context& context, const Term& term) {
  const StructMember shape = ResolveMemberType(context, term);
  const Struct number{.alignment = shape.element_size};
  const Struct& element = shape.is_struct() ? context.spec.structs[shape.type.detail] : number;
  if (element.is_opaque || element.is_counted)
    context.Fail("type", term.span, "`{}` has no fixed size, so no slot can be one", element.name);
  const bool is_dynamic = shape.type.is_array && term.children[1].kind == Term::Kind::kReference &&
                          term.children[1].text == "dynamic" &&
                          !context.globals.contains("dynamic") &&
                          !context.enum_words.contains("dynamic");
  return {.type = shape.type,
          .bits = FindBits(context, (shape.type.is_array ? term.children[0] : term).text),
          .element_size = shape.element_size,
          .alignment = element.size == 0 && shape.is_struct() ? 8 : element.alignment,
          .is_dynamic = is_dynamic};
}

bool IsPad(const syntax::Member& member) {
  return member.value.kind == Term::Kind::kReference && member.value.text == "pad";
}

void CrossRule(Context& context, const syntax::Name& rule, bool is_first, Slot::Area& area) {
  Spec& spec = context.spec;
  const std::optional<SizedRegister> reg = FindRegister(rule.text);
  const auto slots_above = static_cast<uint32_t>(spec.slots.size());
  if (rule.text == "rsp") {
    area = Slot::Area::kPushed;
    spec.rsp_line = rule.span;
    return;
  }
  if (is_first && (rule.text == "entry" || rule.text == "rbp")) {
    for (Slot& above : spec.slots) above.area = Slot::Area::kCaller;
    spec.hangs_on_entry = rule.text == "entry";
  } else if (spec.hangs_on_entry && reg && IsGeneral(reg->id) && reg->width == 8) {
    spec.base_lines.push_back({reg->id, slots_above, rule.span});
  } else {
    context.Fail("misplaced", rule.span,
                 "a frame has the lines `--- rbp ---` and `--- rsp ---`, in that order; or else "
                 "`--- entry ---`, and below it a line for any general register");
  }
  if (area == Slot::Area::kFrame) spec.slots_above_size = slots_above;
}

void AddSlot(Context& context, Slot slot) {
  Spec& spec = context.spec;
  const auto index = static_cast<uint32_t>(spec.slots.size());
  if (slot.is_dynamic && !spec.hangs_on_entry)
    context.Fail("misplaced", slot.span, "a dynamic slot needs an `--- entry ---` line above it");
  slot.anchor = slot.is_dynamic ? index : index > 0 ? spec.slots.back().anchor : kNoIndex;
  if (slot.is_dynamic && slot.area == Slot::Area::kFrame) spec.slots_above_size = index + 1;
  context.slots[slot.name] = index;
  spec.slots.push_back(std::move(slot));
}

void ResolveAlignment(Context& context, const syntax::Member& member, Slot& slot) {
  const syntax::Clause* aligned = FindClause(member.clauses, "aligned");
  if (aligned == nullptr) return;
  slot.alignment = ResolveConstant(context, aligned->value, slot.alignment, 4096);
  if (!std::has_single_bit(slot.alignment))
    context.Fail("number", aligned->value.span, "expected a power of two");
}

void ResolveSlot(Context& context, const syntax::Member& member, Slot& slot) {
  const auto clause = [&](std::string_view keyword, Kind kind, ExprId otherwise) {
    const syntax::Clause* found = FindClause(member.clauses, keyword);
    return found != nullptr ? ResolveEarly(context, found->value, kind) : otherwise;
  };
  slot.condition = clause("if", Kind::kBool, context.Constant(Kind::kBool, 1));
  if (slot.is_dynamic) {
    context.AllowClauses(member.clauses, {"aligned"});
    slot.count = context.Constant(Kind::kInt, 0);
    return ResolveAlignment(context, member, slot);
  }
  slot.count = slot.type.is_array ? ResolveEarly(context, member.value.children[1], Kind::kInt)
                                  : context.Constant(Kind::kInt, 1);
  if (!IsPad(member)) {
    context.AllowClauses(member.clauses, {"if", "at", "aligned"});
    slot.offset = clause("at", Kind::kInt, kNoExpr);
    return ResolveAlignment(context, member, slot);
  }
  context.AllowClauses(member.clauses, {"if", "to", "plus"});
  if (slot.area != Slot::Area::kFrame || std::ranges::any_of(context.spec.slots, &Slot::is_pad) ||
      context.slots.at(slot.name) < context.spec.slots_above_size) {
    context.Fail("misplaced", slot.span, "a frame has at most one pad, {}",
                 context.spec.hangs_on_entry ? "among the slots that `frame_size` counts"
                                             : "between rbp and rsp");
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
  size_t lines = 0;
  for (const syntax::Member& member : frame->members) {
    if (member.kind == syntax::Member::Kind::kRule) {
      CrossRule(context, member.name, lines++ == 0, area);
      continue;
    }
    Slot slot = IsPad(member) ? Slot{.type = {Kind::kSlot}} : ResolveShape(context, member.value);
    slot.name = member.name.text;
    slot.span = member.name.span;
    slot.area = area;
    context.DeclareGlobal(member.name);
    AddSlot(context, std::move(slot));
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

// Structs, laid out as C lays them out unless a member says where it is.
#include <algorithm>

#include "compiler/resolve/context.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

int64_t RoundUp(int64_t number, int64_t unit) { return (number + unit - 1) / unit * unit; }

uint32_t ResolvePointee(const Context& context, const Term& call) {
  if (call.children[0].text != "pointer" || call.children.size() != 2 ||
      call.children[1].kind != Term::Kind::kReference) {
    context.Fail("type", call.span, "expected pointer(STRUCT)");
  }
  const Term& name = call.children[1];
  const auto found = context.structs.find(name.text);
  if (found == context.structs.end()) {
    context.Fail("unknown-name", name.span, "there is no `struct {}`{}", Clip(name.text),
                 Suggest(name.text, context.declarations.Names("struct")));
  }
  return found->second;
}

// Sets the size of `member`, or the earlier member that counts it.
void ResolveLength(Context& context, const Struct& owner, const Term& type, StructMember& member) {
  int64_t count = 1;
  if (member.type.is_array) {
    const Term& length = type.children[1];
    const auto counter = std::ranges::find(owner.members, length.text, &StructMember::name);
    if (length.kind == Term::Kind::kReference && counter != owner.members.end() &&
        !context.globals.contains(length.text)) {
      if (counter->is_pointer() || counter->is_struct() || counter->type.is_array)
        context.Fail("type", length.span, "an array is counted by a number");
      member.counted_by = counter - owner.members.begin();
      return;
    }
    count = ResolveConstant(context, length, 0, INT32_MAX);
  }
  if (count * member.element_size > int64_t{limits::kFrameBytes})
    context.Fail("limit", member.span, "a struct takes more than {} bytes", limits::kFrameBytes);
  member.size = count * member.element_size;
}

bool NamesOffsetsInput(const Context& context, const Term& term) {
  const Definition* input = context.declarations.Find("input", term.text);
  return term.kind == Term::Kind::kReference && input != nullptr && input->value &&
         input->value->text == "offsets";
}

void PlaceByInput(Context& context, const Term& group, Struct& owner, StructMember& member) {
  member.offset_input = context.spec.inputs.size();
  context.spec.inputs.push_back(
      {.name = fmt::format("{}.{}.{}", group.text, owner.name, member.name),
       .span = member.span,
       .domain = {{Kind::kInt}, 0, INT32_MAX},
       .is_offset = true});
  owner.is_opaque = true;
}

void Place(Context& context, const syntax::Clause* at, uint32_t alignment, Struct& owner,
           StructMember& member) {
  if (at == nullptr && owner.is_opaque) {
    context.Fail("misplaced", member.span,
                 "the case gives an earlier member's offset, so `{}` needs an `at` too",
                 Clip(member.name));
  }
  int64_t offset = RoundUp(owner.size, alignment);
  if (at != nullptr) {
    offset = ResolveConstant(context, at->value, 0, INT32_MAX);
    if (offset < owner.size) {
      context.Fail("overlap", at->value.span,
                   "`{}` would begin at {}, but the members before it end at {}", Clip(member.name),
                   offset, owner.size);
    }
    if (offset % alignment != 0)
      context.Fail("number", at->value.span, "expected a multiple of {}", alignment);
  }
  if (RoundUp(offset + member.size, 8) > int64_t{limits::kFrameBytes})
    context.Fail("limit", member.span, "a struct takes more than {} bytes", limits::kFrameBytes);
  member.offset = offset;
  owner.size = offset + member.size;
}

void AddMember(Context& context, const syntax::Member& written, Struct& owner) {
  if (owner.is_counted)
    context.Fail("misplaced", written.name.span, "nothing can follow a counted array");
  StructMember member = ResolveMemberType(context, written.value);
  member.name = written.name.text;
  member.span = written.name.span;
  ResolveLength(context, owner, written.value, member);

  const Struct number{.alignment = member.element_size, .depth = 0};
  const Struct& element = member.is_struct() ? context.spec.structs[member.type.detail] : number;
  const syntax::Clause* at = FindClause(written.clauses, "at");
  const bool is_given = at != nullptr && NamesOffsetsInput(context, at->value);
  if ((element.is_opaque || element.is_counted) && (!is_given || member.type.is_array)) {
    context.Fail("type", written.value.span, "`{}` has no fixed size; use pointer({})",
                 Clip(element.name), Clip(element.name));
  }
  if (element.depth >= limits::kBracketDepth)
    context.Fail("limit", member.span, "structs nest more than {} deep", limits::kBracketDepth);
  if (is_given) {
    PlaceByInput(context, at->value, owner, member);
  } else {
    Place(context, at, element.alignment, owner, member);
  }
  owner.alignment = std::max(owner.alignment, element.alignment);
  owner.depth = std::max(owner.depth, element.depth + 1);
  owner.is_counted = member.counted_by != kNoIndex;
  owner.members.push_back(std::move(member));
}

}  // namespace

StructMember ResolveMemberType(Context& context, const Term& term) {
  static const std::map<std::string, uint32_t> kNumbers = {
      {"u8", 1}, {"u16", 2}, {"u32", 4}, {"u64", 8}};
  const bool is_array = term.kind == Term::Kind::kIndex;
  const Term& name = is_array ? term.children[0] : term;
  const bool is_name = name.kind == Term::Kind::kReference;
  StructMember member{.type = {.kind = Kind::kSlot, .is_array = is_array}};
  const auto inner = context.structs.find(name.text);
  if (name.kind == Term::Kind::kCall) {
    member.pointee = ResolvePointee(context, name);
  } else if (is_name && inner != context.structs.end() &&
             inner->second < context.spec.structs.size()) {
    member.type.detail = inner->second;
    member.element_size = context.spec.structs[inner->second].size;
  } else if (is_name && kNumbers.contains(name.text)) {
    member.element_size = member.type.width = kNumbers.at(name.text);
  } else if (!is_name || FindBits(context, name.text) == kNoIndex) {
    context.Fail("type", name.span,
                 "expected u8, u16, u32, u64, pointer(STRUCT), a `bits` or an earlier `struct`");
  }
  return member;
}

Struct LayOutMembers(Context& context, const Definition& definition) {
  Struct layout{.name = definition.name.text, .span = definition.name.span};
  for (const syntax::Member& member : definition.members) AddMember(context, member, layout);
  layout.size = RoundUp(layout.size, layout.alignment);
  return layout;
}

void DeclareStructs(Context& context) {
  const std::vector<const Definition*> definitions = context.declarations.All("struct");
  for (const Definition* definition : definitions)
    context.structs.emplace(definition->name.text, context.structs.size());
  for (const Definition* definition : definitions) {
    for (const syntax::Member& member : definition->members)
      context.AllowClauses(member.clauses, {"at"});
    context.spec.structs.push_back(LayOutMembers(context, *definition));
  }
}

}  // namespace trampc::resolve

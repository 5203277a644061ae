// Views at a struct: each row has a type, the accesses that it allows, and a way to its source.
#include <algorithm>
#include <bit>

#include "compiler/resolve/context.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

uint8_t ResolveSizes(Context& context, const syntax::Clause* clause) {
  if (clause == nullptr) return 0;
  const ExprId value = Resolve(context, clause->value, {});
  const std::vector<ExprId> items =
      context[value].op == Op::kList ? context[value].operands : std::vector{value};
  uint8_t sizes = 0;
  for (const ExprId item : items) {
    const auto size = static_cast<uint64_t>(context[item].number);
    if (!context.IsConstant(item) || context.TypeOf(item).kind != Kind::kInt || size > 8 ||
        !std::has_single_bit(size)) {
      context.Fail("number", clause->value.span, "expected a list of the sizes 1, 2, 4 and 8");
    }
    sizes |= size;
  }
  return sizes;
}

// A dot goes into a struct, or through a pointer.
std::vector<SourceStep> ResolvePath(const Context& context, uint32_t owner, const Term& term) {
  std::vector<SourceStep> path;
  if (term.kind == Term::Kind::kField) {
    path = ResolvePath(context, owner, term.children[0]);
    const StructMember& outer = context.spec.MemberOf(path.back());
    if (outer.type.is_array || (!outer.is_pointer() && !outer.is_struct()))
      context.Fail("type", term.span, "`{}` has no members", Clip(outer.name));
    path.back().is_followed = outer.is_pointer();
    owner = outer.is_pointer() ? outer.pointee : outer.type.detail;
  } else if (term.kind != Term::Kind::kReference) {
    context.Fail("type", term.span, "expected members of `{}`, joined by dots",
                 Clip(context.spec.structs[owner].name));
  }
  const Struct& layout = context.spec.structs[owner];
  std::vector<std::string> names;
  for (const StructMember& member : layout.members) {
    if (member.name == term.text) {
      path.push_back({owner, static_cast<uint32_t>(names.size())});
      return path;
    }
    names.push_back(member.name);
  }
  context.Fail("unknown-name", term.span, "`{}` has no member `{}`{}", Clip(layout.name),
               Clip(term.text), Suggest(term.text, names));
}

std::string DescribeElement(const Spec& spec, const StructMember& member) {
  if (member.is_pointer()) return "a pointer to " + Clip(spec.structs[member.pointee].name);
  return member.is_struct() ? "a struct " + Clip(spec.structs[member.type.detail].name)
                            : "a number";
}

// Sizes are left to `check`, which can show the access that goes astray.
std::vector<SourceStep> ResolveSource(const Context& context, uint32_t target,
                                      const StructMember& field, const Term& term) {
  const Spec& spec = context.spec;
  std::vector<SourceStep> path = ResolvePath(context, target, term);
  StructMember source = spec.MemberOf(path.back());
  if (source.is_pointer() && !source.type.is_array && !field.is_pointer() &&
      (field.is_struct() || field.type.is_array)) {
    path.back().is_followed = true;
    source.type.detail = std::exchange(source.pointee, kNoIndex);
  }
  // An array of numbers may also show a struct as plain words.
  const bool is_raw = field.type.is_array && !field.is_struct() && source.is_struct() &&
                      !spec.structs[source.type.detail].is_opaque;
  if (field.pointee != source.pointee || (field.type.detail != source.type.detail && !is_raw)) {
    context.Fail("type", term.span, "`{}` is {}, but its source is {}", Clip(field.name),
                 DescribeElement(spec, field), DescribeElement(spec, source));
  }
  return path;
}

Struct LayOutRows(Context& context, const Definition& definition) {
  for (const syntax::Member& member : definition.members)
    context.AllowClauses(member.clauses, {"reads", "writes", "from", "at"});
  Struct layout = LayOutMembers(context, definition);
  for (const StructMember& field : layout.members) {
    if (field.offset_input != kNoIndex || field.size == 0)
      context.Fail("type", field.span, "a view's row has a fixed offset, and a fixed size above 0");
    if (field.offset + field.size > limits::kViewBytes)
      context.Fail("limit", field.span, "a view takes more than {} bytes", limits::kViewBytes);
  }
  return layout;
}

}  // namespace

void DeclareViewAtStruct(Context& context, const Definition& definition, uint32_t target) {
  Spec& spec = context.spec;
  const syntax::Name& name = definition.name;
  context.AllowClauses(definition.clauses, {"at", "else"});
  if (!definition.words.empty())
    context.Fail("arity", definition.words[0].span, "a view at a struct takes no parameters");
  if (context.structs.contains(name.text))
    context.Fail("duplicate", name.span, "`{}` names a struct and a view", Clip(name.text));
  if (std::ranges::any_of(spec.views, &View::is_at_struct))
    context.Fail("duplicate", name.span, "a spec has at most one view at a struct");
  if (definition.members.empty()) context.Fail("misplaced", name.span, "this view has no rows");
  const syntax::Clause* error = FindClause(definition.clauses, "else");
  if (error != nullptr && error->value.kind != Term::Kind::kReference)
    context.Fail("type", error->value.span, "expected the name of an error, such as EACCES");

  const auto view = static_cast<uint32_t>(spec.views.size());
  spec.structs.push_back(LayOutRows(context, definition));
  spec.views.push_back({.name = name.text,
                        .span = name.span,
                        .context = target,
                        .layout = static_cast<uint32_t>(spec.structs.size() - 1),
                        .error = error != nullptr ? error->value.text : "EACCES"});
  for (uint32_t i = 0; i < definition.members.size(); ++i) {
    const syntax::Member& member = definition.members[i];
    ViewRow row{.name = member.name.text,
                .span = member.name.span,
                .view = view,
                .member = i,
                .reads = ResolveSizes(context, FindClause(member.clauses, "reads")),
                .writes = ResolveSizes(context, FindClause(member.clauses, "writes"))};
    const syntax::Clause* from = FindClause(member.clauses, "from");
    if ((from != nullptr) != ((row.reads | row.writes) != 0)) {
      context.Fail("misplaced", row.span,
                   "a row has `from` and either `reads` or `writes`, or it has none of them");
    }
    if (from != nullptr)
      row.source = ResolveSource(context, target, spec.MemberOf(row), from->value);
    spec.rows.push_back(std::move(row));
  }
}

}  // namespace trampc::resolve

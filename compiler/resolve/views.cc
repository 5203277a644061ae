// Views: their rows are declared once, and become claims wherever an extern shows the view.
#include <algorithm>

#include "compiler/resolve/code_writer.h"
#include "compiler/source/text.h"

namespace trampc::resolve {
namespace {

// The index of a row is `[FIXED]`, `[FIELD]`, `[-FIELD]` or `[FIELD + FIXED]`.
struct Position {
  const Term* field = nullptr;
  int8_t sign = 0;
  const Term* fixed = nullptr;
};

bool NamesRowField(const Definition& view, const Term& term) {
  return term.kind == Term::Kind::kField &&
         std::ranges::any_of(view.members, [&](const syntax::Member& row) {
           return row.name.text == term.children[0].text &&
                  FindClause(row.clauses, "as") != nullptr;
         });
}

Position SplitPosition(const Context& context, const Definition& view, const Term& term) {
  if (NamesRowField(view, term)) return {&term};
  if (term.kind != Term::Kind::kList || term.children.size() != 1) {
    context.Fail("type", term.span,
                 "expected [INDEX], or a field of a row that is declared `as` a `bits`");
  }
  const Term& index = term.children[0];
  if (NamesRowField(view, index)) return {&index, 1};
  if (index.kind == Term::Kind::kUnary && index.text == "-" &&
      NamesRowField(view, index.children[0])) {
    return {&index.children[0], -1};
  }
  if (index.kind == Term::Kind::kBinary && index.text == "+" &&
      NamesRowField(view, index.children[0])) {
    return {&index.children[0], 1, &index.children[1]};
  }
  return {.fixed = &index};
}

void DeclareRows(Context& context, const Definition& view, uint32_t index) {
  std::vector<ViewRow>& rows = context.spec.rows;
  const size_t first = rows.size();
  for (const syntax::Member& member : view.members) {
    context.AllowClauses(member.clauses, {"as", "holds", "owner", "if", "for"});
    ViewRow row{member.name.text, member.name.span, index};
    if (const syntax::Clause* as = FindClause(member.clauses, "as")) {
      row.bits = FindBits(context, as->value.text);
      const Position position = SplitPosition(context, view, member.value);
      if (row.bits == kNoIndex || position.field != nullptr) {
        context.Fail("type", as->value.span, "`as` takes a `bits`, for a row at a fixed index");
      }
      row.word =
          static_cast<int32_t>(ResolveConstant(context, *position.fixed, -(1 << 20), 1 << 20));
    }
    rows.push_back(row);
  }
  for (size_t i = 0; i < view.members.size(); ++i) {
    const Position position = SplitPosition(context, view, view.members[i].value);
    if (position.field == nullptr) continue;
    ViewRow& row = rows[first + i];
    row.other = std::ranges::find(rows.begin() + first, rows.end(),
                                  position.field->children[0].text, &ViewRow::name) -
                rows.begin();
    row.field =
        FindBitField(context, rows[row.other].bits, position.field->text, position.field->span);
    row.index_sign = position.sign;
  }
}

void WriteRow(CodeWriter& writer, const Definition& view, const syntax::Member& member,
              ViewRowId index, const Scope& scope) {
  Context& context = writer.context;
  const ViewRow row = context.spec[index];
  const Position position = SplitPosition(context, view, member.value);
  const ExprId word =
      position.fixed != nullptr
          ? Resolve(context, *position.fixed, scope, Kind::kInt)
          : context.Constant(Kind::kInt,
                             row.is_bit_field() ? context.spec.rows[row.other].word : 0);
  const ExprId base =
      context.Make(Op::kSlot, Kind::kSlot, {}, row.span, context.spec.views[row.view].base);
  const ExprId offset =
      context.Make(Op::kMultiply, Kind::kInt, {word, context.Constant(Kind::kInt, 8)}, row.span);
  const ExprId place = context.Make(Op::kDisplace, Kind::kSlot, {base, offset}, row.span);

  const syntax::Clause* holds = FindClause(member.clauses, "holds");
  const syntax::Clause* owner = FindClause(member.clauses, "owner");
  if (owner != nullptr) {
    if (holds != nullptr || row.is_bit_field())
      context.Fail("misplaced", owner->keyword.span,
                   "what has an owner is a whole word, and holds what the owner puts there");
    writer.Claim(ClaimKind::kOwns, row.span, place,
                 Resolve(context, owner->value, scope, Kind::kInt), index);
  } else if (holds != nullptr) {
    const ExprId value = ResolveExpectation(context, holds->value, scope);
    if (row.is_bit_field() && context.TypeOf(value).kind != Kind::kBool)
      Convert(context, value, Kind::kInt, holds->value.span);
    writer.Claim(ClaimKind::kHolds, row.span, place, value, index);
  } else {
    writer.Claim(ClaimKind::kReads, row.span, place, kNoExpr, index);
  }
}

}  // namespace

void DeclareViews(Context& context) {
  for (const Definition* view : context.declarations.All("view")) {
    const syntax::Clause* at = FindClause(view->clauses, "at");
    if (at != nullptr && at->value.kind == Term::Kind::kReference &&
        context.structs.contains(at->value.text) && !context.globals.contains(at->value.text)) {
      DeclareViewAtStruct(context, *view, context.structs.at(at->value.text));
      continue;
    }
    if (at != nullptr && at->value.kind == Term::Kind::kReference &&
        !context.globals.contains(at->value.text) && !context.structs.empty()) {
      std::vector<std::string> known = context.declarations.Names("struct");
      for (const Slot& slot : context.spec.slots) known.push_back(slot.name);
      context.Fail("unknown-name", at->value.span, "no slot or struct is named `{}`{}",
                   Clip(at->value.text), Suggest(at->value.text, known));
    }
    context.AllowClauses(view->clauses, {"at"});
    if (at == nullptr)
      context.Fail("misplaced", view->name.span, "a view says where it points: `view {} at SLOT`",
                   Clip(view->name.text));
    const Expr base = context[Resolve(context, at->value, {}, Kind::kSlot)];
    if (base.op != Op::kSlot) context.Fail("type", at->value.span, "expected the name of a slot");
    context.spec.views.push_back(
        {view->name.text, view->name.span, static_cast<uint32_t>(base.number)});
    DeclareRows(context, *view, context.spec.views.size() - 1);
  }
}

uint32_t FindView(const Context& context, const Term& term) {
  const Term& name = term.kind == Term::Kind::kCall ? term.children[0] : term;
  const auto found = std::ranges::find(context.spec.views, name.text, &View::name);
  if (name.kind != Term::Kind::kReference || found == context.spec.views.end()) return kNoIndex;
  if (found->is_at_struct()) {
    context.Fail("type", name.span, "`{}` is a view at a struct; a claim takes a view at a slot",
                 Clip(name.text));
  }
  return found - context.spec.views.begin();
}

void WriteView(CodeWriter& writer, uint32_t view, const Term& use, const Scope& scope) {
  Context& context = writer.context;
  const Definition& definition = *context.declarations.Find("view", context.spec.views[view].name);
  context.spec.views[view].is_claimed = true;
  std::vector<ExprId> arguments;
  for (size_t i = 1; i < use.children.size(); ++i)
    arguments.push_back(Resolve(context, use.children[i], scope));
  const Scope parameters = BindParameters(context, definition, arguments, use.span);

  uint32_t row =
      std::ranges::find(context.spec.rows, view, &ViewRow::view) - context.spec.rows.begin();
  for (const syntax::Member& member : definition.members) {
    const auto write = [&](const Scope& inner) {
      const syntax::Clause* condition = FindClause(member.clauses, "if");
      writer.If(
          condition != nullptr ? Resolve(context, condition->value, inner, Kind::kBool)
                               : context.Constant(Kind::kBool, 1),
          member.name.span, [&] { WriteRow(writer, definition, member, ViewRowId(row), inner); },
          [] {});
    };
    if (const syntax::Clause* loop = FindClause(member.clauses, "for")) {
      writer.For(Resolve(context, loop->value, parameters, Kind::kList), member.name.span,
                 [&](ExprId variable) { write(parameters.With(loop->variable.text, variable)); });
    } else {
      write(parameters);
    }
    ++row;
  }
}

}  // namespace trampc::resolve

#include "compiler/diff/element_code.h"

#include <fmt/format.h>

#include <map>

#include "compiler/diff/promises.h"

namespace trampc::diff {
namespace {

template <class Key>
uint32_t Number(std::map<Key, uint32_t>& numbers, Key key) {
  return numbers.emplace(std::move(key), numbers.size()).first->second;
}

std::string DescribeField(const BitField& field) {
  return fmt::format("{} {} {};", field.name, field.shift, field.width);
}

// The two specs share no slot and no bit field, so these go by name.
std::vector<uint32_t> NumberExpressions(const Spec& joint) {
  std::map<std::string, uint32_t> numbers;
  std::vector<uint32_t> meanings;
  meanings.reserve(joint.exprs.size());
  for (const Expr& expr : joint.exprs) {
    std::string key =
        fmt::format("{} {} {} {} ", static_cast<int>(expr.op), static_cast<int>(expr.type.kind),
                    expr.level, RegisterName(expr.reg));
    key += expr.op == Op::kSlot             ? joint.slots[expr.number].name
           : expr.op == Op::kSetBits        ? DescribeField(joint.bit_fields[expr.number])
           : expr.type.kind == Kind::kLabel ? ""
                                            : std::to_string(expr.number);
    for (const ExprId operand : expr.operands) key += fmt::format(" {}", meanings[operand]);
    meanings.push_back(Number(numbers, std::move(key)));
  }
  return meanings;
}

// The row or the callee that an instruction names.
std::string DescribeDetail(const Spec& spec, const Statement& statement) {
  if (statement.callee) return spec[statement.callee].name + " " + spec[statement.callee].contract;
  if (!statement.view_row) return "";
  const ViewRow& row = spec[statement.view_row];
  std::string text = fmt::format("{} {} {} ", spec.views[row.view].name, row.name, row.index_sign);
  if (row.field != kNoIndex) {
    text += fmt::format("{} {} {}", spec.rows[row.other].name, spec.rows[row.other].word,
                        DescribeField(spec.bit_fields[row.field]));
  }
  for (const BitField& field : spec.bit_fields) {
    if (field.bits == row.bits) text += DescribeField(field);
  }
  return text;
}

bool Steers(const Statement& statement) {
  return statement.action.is_branch() || statement.action.is(DirectiveKind::kLabel);
}

}  // namespace

ElementCode::ElementCode(const Spec& joint, const Spec& lead, const Spec& other)
    : joint_(joint), meanings_(joint.code.size(), kNoIndex) {
  const std::vector<uint32_t> exprs = NumberExpressions(joint);
  const auto operand = [&](ExprId id) { return id != kNoExpr ? exprs[id] : kNoExpr; };
  std::map<std::string, uint32_t> numbers;
  size_t index = 0;
  for (const Spec* spec : {&lead, &other}) {
    ++index;
    for (const Statement& own : spec->code) {
      const Statement& joined = joint.code[index];
      // One that was marked as unpaired is like no other.
      const size_t mark = joined.action != own.action ? index : 0;
      meanings_[index++] =
          Number(numbers, fmt::format("{} {} {} {} {} {} {}", static_cast<int>(own.kind),
                                      own.action.key(), mark, operand(joined.a), operand(joined.b),
                                      operand(joined.c), DescribeDetail(*spec, own)));
    }
  }
}

std::array<bool, kGroups> ElementCode::AreAlike(const Survey& survey, bool in_place) const {
  struct Line {
    const Site* site;
    uint32_t meaning;  // With the conditions and loops around it.
  };
  std::array<std::vector<Line>, 2> sides;
  std::array<std::set<uint32_t>, 2> meanings;
  std::map<std::array<uint32_t, 3>, uint32_t> numbers;
  std::vector<Line> around;
  size_t listed = 0;  // Of those. One with no instruction in it never is.
  for (const Site& site : survey.sites) {
    const uint32_t index = site.statement;
    if (index == kNoIndex || meanings_[index] == kNoIndex) continue;
    while (!around.empty() && joint_.code[around.back().site->statement].end.index <= index)
      around.pop_back();
    listed = std::min(listed, around.size());
    std::array<uint32_t, 3> key = {meanings_[index], kNoIndex, 0};
    if (!around.empty()) {
      const Statement& parent = joint_.code[around.back().site->statement];
      key[1] = around.back().meaning;
      key[2] = parent.kind == Statement::Kind::kIf && index >= parent.otherwise.index ? 1 : 0;
    }
    const size_t side = index < joint_.code[0].end.index ? 0 : 1;
    around.push_back({&site, Number(numbers, key)});
    if (joint_.code[index].kind != Statement::Kind::kInstruction) continue;
    for (; listed < around.size(); ++listed) sides[side].push_back(around[listed]);
    meanings[side].insert(around.back().meaning);
  }

  // What only one side has shows with any list, unless it is for an element or decides where the
  // hooks are called.
  const auto outline = [&](size_t side, Group group) {
    std::vector<uint32_t> lines;
    std::map<ExprId, uint32_t> labels;
    for (const auto& [site, meaning] : sides[side]) {
      const Statement& statement = joint_.code[site->statement];
      const bool is_shared = in_place && statement.kind == Statement::Kind::kInstruction &&
                             meanings[1 - side].contains(meaning);
      if (!is_shared && !site->dependence.on_element[group] &&
          !(group == kHooks && Steers(statement)))
        continue;
      lines.push_back(meaning);
      if (statement.a != kNoExpr && joint_.exprs[statement.a].type.kind == Kind::kLabel)
        lines.push_back(Number(labels, statement.a));
    }
    return lines;
  };
  return {outline(0, kSignature) == outline(1, kSignature),
          outline(0, kHooks) == outline(1, kHooks)};
}

}  // namespace trampc::diff

#include "compiler/diff/join.h"

#include <fmt/format.h>

#include <map>

#include "compiler/diff/common_subsequence.h"
#include "compiler/diff/difference.h"

namespace trampc::diff {
namespace {

bool SameKind(const Field& a, const Field& b) {
  return a.domain.type.kind == b.domain.type.kind && a.domain.type.element == b.domain.type.element;
}

uint32_t Intern(Spec& spec, const std::string& name) {
  const auto index =
      static_cast<uint32_t>(std::ranges::find(spec.names, name) - spec.names.begin());
  if (index == spec.names.size()) spec.names.push_back(name);
  return index;
}

class Joiner {
 public:
  Joiner(const Spec& lead, const Spec& other)
      : lead_(lead),
        other_(other),
        joint_{lead},
        spec_(joint_.spec),
        records_(other.records.size(), kNoIndex),
        fields_(other.records.size()) {
    for (ExprId id = 0; id < lead.exprs.size(); ++id) made_.emplace(lead.exprs[id], id);
  }

  Joint Join() && {
    spec_.structs.insert(spec_.structs.end(), other_.structs.begin(), other_.structs.end());
    spec_.files.insert(spec_.files.end(), other_.files.begin(), other_.files.end());
    for (BitField field : other_.bit_fields) {
      field.bits += lead_.bits.size();
      spec_.bit_fields.push_back(std::move(field));
    }

    spec_.waivers.clear();
    joint_.lead_requirements = lead_.requirements.size();
    PairRecord(kArgumentRecord, kArgumentRecord);
    PairRecord(kWordRecord, kWordRecord);
    inputs_ = PairFields(other_.inputs, kNoIndex);
    if (spec_.signature.group.empty() && !other_.signature.group.empty()) {
      const SignatureInputs& own = other_.signature;
      spec_.signature = {own.group, inputs_[own.name], inputs_[own.args], inputs_[own.result],
                         inputs_[own.variadic]};
    }
    if (!joint_.new_types.empty()) return std::move(joint_);
    JoinDefaults(other_.inputs, inputs_, spec_.inputs, lead_.inputs.size(), "");
    for (uint32_t i = 0; i < records_.size(); ++i) {
      if (records_[i] == kNoIndex) continue;
      JoinDefaults(other_.records[i].fields, fields_[i], spec_.records[records_[i]].fields,
                   LeadFields(i), spec_.records[records_[i]].name + ".");
    }
    JoinRequirements();
    JoinCode();
    return std::move(joint_);
  }

 private:
  size_t LeadFields(uint32_t record) const {
    return records_[record] < lead_.records.size() ? lead_.records[records_[record]].fields.size()
                                                   : 0;
  }

  // Records belong together if inputs of the same name hold them.
  void PairRecord(uint32_t own, uint32_t twin) {
    if (records_[own] != kNoIndex) {
      if (twin != kNoIndex && twin != records_[own])
        joint_.new_types.push_back(other_.records[own].name);
      return;
    }
    if (twin == kNoIndex) {
      twin = spec_.records.size();
      spec_.records.push_back({other_.records[own].name});
    }
    records_[own] = twin;
    fields_[own] = PairFields(other_.records[own].fields, twin);
  }

  // Into a record of the joint spec, or its inputs.
  std::vector<uint32_t> PairFields(const std::vector<Field>& fields, uint32_t record) {
    const auto twins = [&]() -> std::vector<Field>& {
      return record == kNoIndex ? spec_.inputs : spec_.records[record].fields;
    };
    std::vector<uint32_t> indices;
    for (Field field : fields) {
      const uint32_t twin = IndexOf(twins(), field.name);
      indices.push_back(twin != kNoIndex ? twin : twins().size());
      if (twin != kNoIndex && !SameKind(twins()[twin], field)) {
        joint_.new_types.push_back(field.name);
        continue;
      }
      if (field.domain.type.detail != kNoIndex)
        PairRecord(field.domain.type.detail,
                   twin != kNoIndex ? twins()[twin].domain.type.detail : kNoIndex);
      if (twin != kNoIndex) continue;
      field.span = Import(field.span);
      field.domain.type = Import(field.domain.type);
      field.domain.callee = {};
      for (uint32_t& word : field.domain.members) word = Intern(spec_, other_.names[word]);
      if (field.fallback != kNoExpr) field.fallback = Make({.type = {Kind::kBool}});
      twins().push_back(std::move(field));
    }
    return indices;
  }

  void JoinDefaults(const std::vector<Field>& fields, const std::vector<uint32_t>& indices,
                    std::vector<Field>& twins, size_t shared, const std::string& prefix) {
    for (size_t i = 0; i < fields.size(); ++i) {
      Field& twin = twins[indices[i]];
      const ExprId fallback = Import(fields[i].fallback);
      if (indices[i] >= shared) {
        twin.fallback = fallback;
      } else if (fallback != twin.fallback) {
        joint_.new_defaults.push_back(prefix + twin.name);
      }
    }
  }

  void JoinRequirements() {
    for (const Requirement& rule : other_.requirements) {
      const ExprId condition = Import(rule.condition);
      if (std::ranges::count(spec_.requirements, condition, &Requirement::condition) == 0)
        spec_.requirements.push_back({rule.name, Import(rule.span), condition, rule.error});
    }
  }

  // Inside an `if true`, so that the plan does not take what follows its `ret` for dead code.
  void AppendCode(std::vector<Statement> code) {
    const auto start = static_cast<uint32_t>(spec_.code.size() + 1);
    const StatementId end(start + code.size());
    spec_.code.push_back({.kind = Statement::Kind::kIf,
                          .a = Make({.type = {Kind::kBool}, .number = 1}),
                          .otherwise = end,
                          .end = end});
    for (Statement& statement : code) {
      statement.end.index += start;
      if (statement.kind == Statement::Kind::kIf) statement.otherwise.index += start;
      spec_.code.push_back(statement);
    }
  }

  // Each instruction with the conditions and loops around it. Operands that name a slot or a label
  // are left out, as the two specs share none.
  void ListInstructions(uint32_t begin, uint32_t end, const std::string& around,
                        std::vector<std::string>& keys, std::vector<uint32_t>& indices) const {
    const auto operand = [&](ExprId id) {
      return id == kNoExpr || spec_.exprs[id].needs_frame ||
                     spec_.exprs[id].type.kind == Kind::kLabel
                 ? kNoExpr
                 : id;
    };
    for (uint32_t i = begin; i < end; i = spec_.code[i].end.index) {
      const Statement& statement = spec_.code[i];
      const std::string own = fmt::format("{} {}", around, statement.a);
      if (statement.kind == Statement::Kind::kIf) {
        ListInstructions(i + 1, statement.otherwise.index, own, keys, indices);
        ListInstructions(statement.otherwise.index, statement.end.index, own + "!", keys, indices);
      } else if (statement.kind == Statement::Kind::kFor) {
        ListInstructions(i + 1, statement.end.index, own, keys, indices);
      } else if (statement.kind == Statement::Kind::kInstruction) {
        keys.push_back(fmt::format("{}: {} {} {} {}", around, statement.action.key(),
                                   operand(statement.a), operand(statement.b),
                                   operand(statement.c)));
        indices.push_back(i);
      }
    }
  }

  void FindUnpaired() {
    std::array<std::vector<std::string>, 2> keys;
    std::array<std::vector<uint32_t>, 2> indices;
    ListInstructions(0, spec_.code[0].end.index, "", keys[0], indices[0]);
    ListInstructions(spec_.code[0].end.index, spec_.code.size(), "", keys[1], indices[1]);
    for (const auto& [own, twin] : CommonSubsequence(keys[0], keys[1]))
      indices[0][own] = indices[1][twin] = kNoIndex;
    for (const std::vector<uint32_t>& side : indices)
      joint_.unpaired.insert(joint_.unpaired.end(), side.begin(), side.end());
    std::erase(joint_.unpaired, kNoIndex);
  }

  void JoinCode() {
    for (Slot slot : other_.slots) {
      for (ExprId* id : {&slot.count, &slot.condition, &slot.offset, &slot.pad_to, &slot.pad_plus})
        *id = Import(*id);
      slot.type = Import(slot.type);
      slot.span = Import(slot.span);
      spec_.slots.push_back(std::move(slot));
    }
    std::vector<Statement> code = other_.code;
    for (Statement& statement : code) {
      statement.a = Import(statement.a);
      statement.b = Import(statement.b);
      statement.c = Import(statement.c);
      statement.span = Import(statement.span);
      statement.callee = {};
      statement.view_row = {};
      statement.use = {};
    }
    spec_.code.clear();
    AppendCode(lead_.code);
    AppendCode(std::move(code));
    spec_.labels += other_.labels;
    FindUnpaired();

    std::vector<Statement> reads;
    for (size_t i = 0; i < other_.settings.size(); ++i) {
      const ExprId value = Import(other_.settings[i].value);
      if (value == lead_.settings[i].value) continue;
      joint_.new_settings.push_back(static_cast<Setting>(i));
      for (const ExprId read : {lead_.settings[i].value, value}) {
        if (read != kNoExpr)
          reads.push_back({.action = Action::Of(ClaimKind::kReads),
                           .a = read,
                           .end = StatementId(reads.size() + 1)});
      }
    }
    AppendCode(std::move(reads));
  }

  Span Import(Span span) const {
    span.file += lead_.files.size();
    return span;
  }

  Type Import(Type type) const {
    if (type.detail == kNoIndex) return type;
    const bool is_record = type.kind == Kind::kRecord || type.element == Kind::kRecord;
    type.detail = is_record ? records_[type.detail] : type.detail + lead_.structs.size();
    return type;
  }

  // In a record's default, `record` stands for variable 0.
  ExprId Import(ExprId id, ExprId record = kNoExpr) {
    if (id == kNoExpr) return kNoExpr;
    if (const auto known = imported_.find({id, record}); known != imported_.end())
      return known->second;
    const ExprId result = Rebuild(other_.exprs[id], record);
    return imported_[{id, record}] = result;
  }

  ExprId Rebuild(Expr expr, ExprId record) {
    if (expr.op == Op::kVariable && expr.level == 0 && record != kNoExpr) return record;
    const uint32_t owner =
        expr.op == Op::kField ? other_.exprs[expr.operands[0]].type.detail : kNoIndex;
    for (ExprId& operand : expr.operands) operand = Import(operand, record);
    expr.type = Import(expr.type);
    const Kind kind = expr.type.kind;
    if (expr.op == Op::kInput) {
      const ExprId fallback = other_.inputs[expr.number].fallback;
      expr.number = inputs_[expr.number];
      if (expr.number >= std::ssize(lead_.inputs) && fallback != kNoExpr) return Import(fallback);
    } else if (expr.op == Op::kField) {
      const ExprId fallback = other_.records[owner].fields[expr.number].fallback;
      expr.number = fields_[owner][expr.number];
      if (static_cast<size_t>(expr.number) >= LeadFields(owner) && fallback != kNoExpr)
        return Import(fallback, expr.operands[0]);
    } else if (expr.op == Op::kConstant &&
               (kind == Kind::kEnum || kind == Kind::kText || kind == Kind::kToken)) {
      expr.number = Intern(spec_, other_.names[expr.number]);
    } else if (expr.op == Op::kConstant && kind == Kind::kLabel) {
      expr.number += lead_.labels;
    } else if (expr.op == Op::kSlot || expr.op == Op::kSetBits) {
      expr.number += expr.op == Op::kSlot ? std::ssize(lead_.slots) : std::ssize(lead_.bit_fields);
    }
    return Make(std::move(expr));
  }

  // A default in place of an input can decide a condition.
  ExprId Fold(const Expr& expr) {
    const bool is_logic = expr.op == Op::kAnd || expr.op == Op::kOr;
    if (!is_logic && expr.op != Op::kNot && expr.op != Op::kConditional) return kNoExpr;
    for (size_t i = 0; i < (is_logic ? 2 : 1); ++i) {
      if (spec_.exprs[expr.operands[i]].op != Op::kConstant) continue;
      const bool holds = spec_.exprs[expr.operands[i]].number != 0;
      if (expr.op == Op::kNot) return Make({.type = {Kind::kBool}, .number = holds ? 0 : 1});
      if (expr.op == Op::kConditional) return expr.operands[holds ? 1 : 2];
      return expr.operands[holds == (expr.op == Op::kOr) ? i : 1 - i];
    }
    return kNoExpr;
  }

  ExprId Make(Expr expr) {
    if (const ExprId folded = Fold(expr); folded != kNoExpr) return folded;
    const uint16_t own_level = 1U << expr.level;
    const bool is_variable =
        expr.op == Op::kVariable || expr.op == Op::kPosition || expr.op == Op::kEarlier;
    expr.free_levels = is_variable ? own_level : 0;
    for (size_t i = 0; i < expr.operands.size(); ++i) {
      const bool is_body = i == 1 && (expr.op == Op::kFilter || expr.op == Op::kSum);
      expr.free_levels |= spec_.exprs[expr.operands[i]].free_levels & ~(is_body ? own_level : 0);
    }
    const auto [entry, is_new] = made_.emplace(expr, spec_.exprs.size());
    if (is_new) spec_.exprs.push_back(std::move(expr));
    return entry->second;
  }

  struct ByMeaning {
    bool operator()(const Expr& a, const Expr& b) const {
      return std::tie(a.op, a.type, a.level, a.reg, a.number, a.operands) <
             std::tie(b.op, b.type, b.level, b.reg, b.number, b.operands);
    }
  };

  const Spec& lead_;
  const Spec& other_;
  Joint joint_;
  Spec& spec_;
  // From the indices of `other` to those of the joint spec.
  std::vector<uint32_t> inputs_;
  std::vector<uint32_t> records_;
  std::vector<std::vector<uint32_t>> fields_;
  std::map<std::pair<ExprId, ExprId>, ExprId> imported_;
  std::map<Expr, ExprId, ByMeaning> made_;
};

void Admit(const Spec& other, const std::vector<Field>& fields, Spec& joint,
           std::vector<Field>& twins) {
  for (const Field& field : fields) {
    const uint32_t index = IndexOf(twins, field.name);
    if (index == kNoIndex || !SameKind(field, twins[index])) continue;
    Domain& domain = twins[index].domain;
    domain.low = std::min(domain.low, field.domain.low);
    domain.high = std::max(domain.high, field.domain.high);
    domain.max_length = std::max(domain.max_length, field.domain.max_length);
    for (const uint32_t word : field.domain.members) {
      const uint32_t name = Intern(joint, other.names[word]);
      if (std::ranges::count(domain.members, name) == 0) domain.members.push_back(name);
    }
    if (domain.type.detail != kNoIndex)
      Admit(other, other.records[field.domain.type.detail].fields, joint,
            joint.records[domain.type.detail].fields);
  }
}

// Clears every Span that a spec holds, by walking it as its serializer does.
struct SpanEraser {
  void operator()(auto&... members) { (Visit(members), ...); }

  template <class T>
  void Visit(T& value) {
    if constexpr (std::is_same_v<T, Span>) {
      value = {};
    } else if constexpr (requires { value.serialize(*this); }) {
      value.serialize(*this);
    } else if constexpr (std::ranges::range<T>) {
      for (auto& item : value) Visit(item);
    }
  }
};

}  // namespace

Joint Join(const Spec& lead, const Spec& other) { return Joiner(lead, other).Join(); }

void AdmitCasesOf(const Spec& other, Spec& joint) {
  Admit(other, other.inputs, joint, joint.inputs);
}

bool AreTheSame(Spec a, Spec b) {
  for (Spec* spec : {&a, &b}) {
    spec->name.clear();
    spec->covers.clear();
    spec->confirmed.clear();
    spec->files.clear();
    spec->uses.clear();
    for (Statement& statement : spec->code) statement.use = {};
    SpanEraser().Visit(*spec);
  }
  return PackSpec(a) == PackSpec(b);
}

}  // namespace trampc::diff

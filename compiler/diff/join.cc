#include "compiler/diff/join.h"

#include <algorithm>

#include "compiler/diff/difference.h"

namespace trampc::diff {
namespace {

// The expressions of `other` go after those of `lead`, in their order.
class Joiner {
 public:
  Joiner(const Spec& lead, const Spec& other)
      : lead_(lead),
        other_(other),
        joint_{lead},
        spec_(joint_.spec),
        fault_(lead.exprs.size() + other.exprs.size() + 1),
        records_(other.records.size(), kNoIndex),
        fields_(other.records.size()) {}

  Joint Join() && {
    spec_.files.insert(spec_.files.end(), other_.files.begin(), other_.files.end());
    spec_.bit_fields.insert(spec_.bit_fields.end(), other_.bit_fields.begin(),
                            other_.bit_fields.end());
    spec_.conventions.insert(spec_.conventions.end(), other_.conventions.begin(),
                             other_.conventions.end());
    PairRecord(kArgumentRecord, kArgumentRecord);
    PairRecord(kWordRecord, kWordRecord);
    inputs_ = PairFields(other_.inputs, kNoIndex);
    if (spec_.signature.group.empty() && !other_.signature.group.empty()) {
      const SignatureInputs& own = other_.signature;
      const std::array twins = {inputs_[own.name], inputs_[own.args], inputs_[own.result],
                                inputs_[own.variadic]};
      if (std::ranges::count(twins, kNoIndex) == 0)
        spec_.signature = {own.group, twins[0], twins[1], twins[2], twins[3]};
    }
    for (const Expr& expr : other_.exprs) spec_.exprs.push_back(Import(expr));
    spec_.exprs.push_back({.type = {Kind::kInt}});
    spec_.exprs.push_back(Fault());
    return std::move(joint_);
  }

 private:
  Expr Fault() const {
    return {.op = Op::kDivide, .type = {Kind::kInt}, .operands = {fault_ - 1, fault_ - 1}};
  }

  uint32_t Intern(uint32_t name) {
    const auto index = static_cast<uint32_t>(std::ranges::find(spec_.names, other_.names[name]) -
                                             spec_.names.begin());
    if (index == spec_.names.size()) spec_.names.push_back(other_.names[name]);
    return index;
  }

  // Records belong together if inputs of the same name hold them. Returns false if `own` already
  // belongs with another.
  bool PairRecord(uint32_t own, uint32_t twin) {
    if (own == kNoIndex) return true;
    if (records_[own] != kNoIndex) return twin == kNoIndex || twin == records_[own];
    if (twin == kNoIndex) {
      twin = spec_.records.size();
      spec_.records.push_back({other_.records[own].name});
    }
    records_[own] = twin;
    fields_[own] = PairFields(other_.records[own].fields, twin);
    return true;
  }

  // Into a record of the joint spec, or its inputs. A field whose type changed gets kNoIndex.
  std::vector<uint32_t> PairFields(const std::vector<Field>& fields, uint32_t record) {
    const auto twins = [&]() -> std::vector<Field>& {
      return record == kNoIndex ? spec_.inputs : spec_.records[record].fields;
    };
    const bool is_in_lead = record == kNoIndex || record < lead_.records.size();
    std::vector<uint32_t> indices;
    for (const Field& field : fields) {
      const Type type = field.domain.type;
      uint32_t index = IndexOf(twins(), field.name);
      const Type was =
          index != kNoIndex ? twins()[index].domain.type : Type{type.kind, type.element};
      if (was.kind != type.kind || was.element != type.element ||
          !PairRecord(type.detail, was.detail)) {
        joint_.new_types.push_back(field.name);
        indices.push_back(kNoIndex);
        continue;
      }
      const bool is_new = index == kNoIndex;
      if (is_new) {
        index = twins().size();
        twins().push_back(Import(field));
      }
      Field& twin = twins()[index];
      const bool is_optional = is_new ? is_in_lead : field.fallback != kNoExpr;
      const bool is_address = twin.domain.is_address && type.kind == Kind::kWord;
      if (twin.fallback == kNoExpr && is_optional && !is_address && !twin.is_offset)
        twin.fallback = fault_;
      Widen(twin.domain, field.domain);
      indices.push_back(index);
    }
    return indices;
  }

  void Widen(Domain& domain, const Domain& other) {
    domain.low = std::min(domain.low, other.low);
    domain.high = std::max(domain.high, other.high);
    domain.max_length = std::max(domain.max_length, other.max_length);
    for (const uint32_t word : other.members) {
      if (std::ranges::count(domain.members, Intern(word)) == 0)
        domain.members.push_back(Intern(word));
    }
  }

  Type Import(Type type) const {
    const bool is_record = type.kind == Kind::kRecord || type.element == Kind::kRecord;
    type.detail = is_record && type.detail != kNoIndex ? records_[type.detail] : kNoIndex;
    return type;
  }

  Field Import(Field field) const {
    field.span.file += lead_.files.size();
    field.domain.type = Import(field.domain.type);
    field.domain.callee = {};
    field.domain.members.clear();
    if (field.fallback != kNoExpr) field.fallback += lead_.exprs.size();
    return field;
  }

  // Only those that make up defaults are ever worked out. The search reads the rest for its clues.
  Expr Import(Expr expr) {
    const Kind kind = expr.type.kind;
    if (expr.op == Op::kInput || expr.op == Op::kField) {
      const std::vector<uint32_t>& twins =
          expr.op == Op::kInput ? inputs_ : fields_[other_.exprs[expr.operands[0]].type.detail];
      if (twins.empty() || twins[expr.number] == kNoIndex) return Fault();
      expr.number = twins[expr.number];
    } else if (expr.op == Op::kConstant && (kind == Kind::kEnum || kind == Kind::kText)) {
      expr.number = Intern(expr.number);
    } else if (expr.op == Op::kConstant && kind == Kind::kConvention) {
      expr.number += std::ssize(lead_.conventions);
    } else if (expr.op == Op::kSetBits) {
      expr.number += std::ssize(lead_.bit_fields);
    }
    expr.type = Import(expr.type);
    for (ExprId& operand : expr.operands) operand += lead_.exprs.size();
    if (expr.op == Op::kField && spec_.exprs[expr.operands[0]].type.detail == kNoIndex)
      return Fault();
    return expr;
  }

  const Spec& lead_;
  const Spec& other_;
  Joint joint_;
  Spec& spec_;
  const ExprId fault_;  // It divides by zero.
  // From the indices of `other` to those of the joint spec.
  std::vector<uint32_t> inputs_;
  std::vector<uint32_t> records_;
  std::vector<std::vector<uint32_t>> fields_;
};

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

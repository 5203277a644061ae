// A small function for each common operation. Each expression gets its own when the evaluator is
// made, which is several times quicker than choosing in one large function every time.
#include <algorithm>

#include "compiler/instantiate/evaluator.h"

namespace trampc {

// Those that return a number find the rest of the node's value already in place.
struct Evaluator::Operations {
  using Compute = int64_t (*)(Evaluator&, Node&);

  template <Compute kOperation, bool kReadsVariable>
  static int64_t Run(Evaluator& e, Node& node) {
    if (kReadsVariable) e.Spend(1);
    const int64_t number = node.value.number = kOperation(e, node);
    if (!kReadsVariable) node.stamp = e.epoch_;
    return number;
  }

  template <Compute kOperation>
  static void Use(Node& node) {
    node.compute = node.expr->free_levels != 0 ? Run<kOperation, true> : Run<kOperation, false>;
  }

  static int64_t Set(Node& node, const Value& value) { return (node.value = value).number; }
  static const Value& ItemOf(const Evaluator& e, uint8_t level) {
    return e.loops[level].list[e.loops[level].position];
  }

  static int64_t Other(Evaluator& e, Node& node) { return Set(node, e.Apply(*node.expr)); }
  static int64_t Variable(Evaluator& e, Node& node) {
    return Set(node, ItemOf(e, node.expr->level));
  }

  static int64_t Input(Evaluator& e, Node& node) {
    const Value& given = e.input_->inputs[node.expr->number];
    return given.kind != Kind::kNone ? Set(node, given) : Other(e, node);
  }

  [[gnu::noinline]] static int64_t DefaultOfField(Evaluator& e, Node& node, Value record) {
    return Set(node, e.FieldOf(record, node.a->expr->type.detail, node.expr->number));
  }

  template <bool kOfVariable>
  static int64_t Field(Evaluator& e, Node& node) {
    const Value& record = kOfVariable ? ItemOf(e, node.a->expr->level) : e.ValueOf(*node.a);
    const Value& given = record.items[node.expr->number];
    return given.kind != Kind::kNone ? Set(node, given) : DefaultOfField(e, node, record);
  }

  static int64_t Not(Evaluator& e, Node& node) { return e.NumberOf(*node.a) == 0; }
  static int64_t And(Evaluator& e, Node& node) {
    return e.NumberOf(*node.a) != 0 && e.NumberOf(*node.b) != 0;
  }
  static int64_t Or(Evaluator& e, Node& node) {
    return e.NumberOf(*node.a) != 0 || e.NumberOf(*node.b) != 0;
  }

  template <Op kOp>
  static int64_t OnNumbers(Evaluator& e, Node& node) {
    const int64_t a = e.NumberOf(*node.a);
    const int64_t b = e.NumberOf(*node.b);
    return kOp == Op::kEqual ? a == b : kOp == Op::kLess ? a < b : e.Calculate(kOp, a, b);
  }

  static int64_t Same(Evaluator& e, Node& node) {
    const Value a = e.ValueOf(*node.a);
    return SameScalar(a, e.ValueOf(*node.b));
  }

  static int64_t Conditional(Evaluator& e, Node& node) {
    return Set(node,
               e.ValueOf(e.NumberOf(*node.a) != 0 ? *node.b : e.nodes_[node.expr->operands[2]]));
  }

  // It counts as if it were made for each case.
  static int64_t ConstantList(Evaluator& e, Node& node) {
    e.Spend(node.value.size);
    return node.value.number;
  }

  static int64_t Count(Evaluator& e, Node& node) { return e.ValueOf(*node.a).size; }

  template <bool kByNumber>
  static int64_t Contains(Evaluator& e, Node& node) {
    const std::span<const Value> items = e.ValueOf(*node.a).elements();
    const Value& wanted = e.ValueOf(*node.b);
    e.Spend(items.size());
    for (const Value& item : items) {
      if (kByNumber ? item.number == wanted.number : SameScalar(item, wanted)) return 1;
    }
    return 0;
  }

  template <bool kFilters>
  static int64_t Reduce(Evaluator& e, Node& node) {
    const std::span<const Value> items = e.ValueOf(*node.a).elements();
    Value* const kept = kFilters ? e.Allocate(items.size()) : nullptr;
    Binding& loop = e.loops[node.expr->level];
    const Binding outer = loop;
    int64_t total = 0;
    e.Spend(items.size());
    for (uint32_t i = 0; i < items.size(); ++i) {
      loop = {items.data(), i};
      const int64_t term = e.NumberOf(*node.b);
      if (kFilters && term != 0) kept[total] = items[i];
      total = e.Calculate(Op::kAdd, total, term);
    }
    loop = outer;
    return kFilters ? Set(node, Value::Of(Kind::kList, {kept, static_cast<size_t>(total)})) : total;
  }

  static int64_t Slot(Evaluator& e, Node& node) { return e.frame->slots[node.expr->number].offset; }

  static int64_t Displace(Evaluator& e, Node& node) {
    const Value place = e.ValueOf(*node.a);
    const int64_t bytes = e.NumberOf(*node.b);
    if (place.kind == Kind::kWord) return Set(node, e.Displace(place, bytes));
    node.value = place;
    return e.Calculate(Op::kAdd, place.number, bytes);
  }

  // Is a value of this kind all in its number?
  static bool IsPlainNumber(Kind kind) {
    return kind == Kind::kInt || kind == Kind::kBool || kind == Kind::kEnum;
  }

  static void Choose(Node& node) {
    switch (node.expr->op) {
      case Op::kInput: return Use<Input>(node);
      case Op::kVariable: return Use<Variable>(node);
      case Op::kField:
        return node.a->expr->op == Op::kVariable ? Use<Field<true>>(node) : Use<Field<false>>(node);
      case Op::kNot: return Use<Not>(node);
      case Op::kAnd: return Use<And>(node);
      case Op::kOr: return Use<Or>(node);
      case Op::kEqual:
        return IsPlainNumber(node.a->expr->type.kind) ? Use<OnNumbers<Op::kEqual>>(node)
                                                      : Use<Same>(node);
      case Op::kLess: return Use<OnNumbers<Op::kLess>>(node);
      case Op::kAdd: return Use<OnNumbers<Op::kAdd>>(node);
      case Op::kSubtract: return Use<OnNumbers<Op::kSubtract>>(node);
      case Op::kMultiply: return Use<OnNumbers<Op::kMultiply>>(node);
      case Op::kDivide: return Use<OnNumbers<Op::kDivide>>(node);
      case Op::kRemainder: return Use<OnNumbers<Op::kRemainder>>(node);
      case Op::kShiftLeft: return Use<OnNumbers<Op::kShiftLeft>>(node);
      case Op::kShiftRight: return Use<OnNumbers<Op::kShiftRight>>(node);
      case Op::kConditional: return Use<Conditional>(node);
      case Op::kCount: return Use<Count>(node);
      case Op::kContains:
        return IsPlainNumber(node.b->expr->type.kind) ? Use<Contains<true>>(node)
                                                      : Use<Contains<false>>(node);
      case Op::kFilter: return Use<Reduce<true>>(node);
      case Op::kSum: return Use<Reduce<false>>(node);
      case Op::kSlot: node.value.slot = node.expr->number; return Use<Slot>(node);
      case Op::kDisplace: return Use<Displace>(node);
      default: return Use<Other>(node);
    }
  }
};

void Evaluator::MakeNodes() {
  nodes_.resize(spec_.exprs.size());
  size_t items = 0;
  for (size_t id = 0; id < nodes_.size(); ++id) {
    const Expr& expr = spec_.exprs[id];
    const auto operand = [&](size_t i) {
      return i < expr.operands.size() ? &nodes_[expr.operands[i]] : nullptr;
    };
    nodes_[id] = {
        .value = {.kind = expr.type.kind}, .a = operand(0), .b = operand(1), .expr = &expr};
    if (expr.op == Op::kList) items += expr.operands.size();
    if (expr.op != Op::kConstant) continue;
    nodes_[id].value = expr.type.kind == Kind::kText       ? Value::Of(&spec_.names[expr.number])
                       : expr.type.kind == Kind::kRegister ? Value::Of(expr.reg)
                                                           : Value::Of(expr.type.kind, expr.number);
    nodes_[id].stamp = UINT64_MAX;
  }
  constant_items_.reserve(items);
  const auto is_constant = [&](ExprId id) { return spec_.exprs[id].op == Op::kConstant; };
  for (Node& node : nodes_) {
    const std::vector<ExprId>& operands = node.expr->operands;
    if (node.expr->op != Op::kList || !std::ranges::all_of(operands, is_constant)) {
      Operations::Choose(node);
      continue;
    }
    for (const ExprId id : operands) constant_items_.push_back(nodes_[id].value);
    node.value = Value::Of(Kind::kList, std::span(constant_items_).last(operands.size()));
    Operations::Use<Operations::ConstantList>(node);
  }
}

}  // namespace trampc

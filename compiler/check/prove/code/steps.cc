#include "compiler/check/prove/code/steps.h"

#include <utility>

namespace trampc::prove {
namespace {

constexpr size_t kMostSteps = 100'000;

class Unroller {
 public:
  Unroller(TermEvaluator& evaluator, Alarms& alarms)
      : evaluator_(evaluator), alarms_(alarms), labels_(spec_.labels, kNoIndex) {
    for (const Expr& expr : spec_.exprs) {
      const bool reads_item = expr.op == Op::kVariable || expr.op == Op::kEarlier;
      unsigned levels = reads_item ? 1U << expr.level : 0;
      for (const ExprId id : expr.operands) levels |= items_read_[id];
      items_read_.push_back(levels);
    }
  }

  std::vector<Step> Run(uint32_t begin, uint32_t end, Bool is_there) {
    std::vector<Step> steps;
    for (uint32_t id = begin; id < end && !is_there.is_false(); id = spec_.code[id].end.index) {
      if (++count_ > kMostSteps) throw OutOfEffort();
      const Statement& statement = spec_.code[id];
      Step step{&statement, is_there};
      alarms_.Watch(evaluator_, statement.span, is_there, [&] {
        for (size_t i = 0; i < kMostOperands && statement.operands()[i] != kNoExpr; ++i)
          step.operands[i] = evaluator_.Evaluate(statement.operands()[i]);
      });
      switch (statement.kind) {
        case Statement::Kind::kClaims: RunClaims(id, is_there, steps); continue;
        case Statement::Kind::kFor: RunLoop(id, step, steps); continue;
        case Statement::Kind::kIf:
          step.condition = step.operands[0].truth();
          step.then = Run(id + 1, statement.otherwise.index, is_there & step.condition);
          step.otherwise = Run(statement.otherwise.index, statement.end.index,
                               Without(is_there, step.condition));
          break;
        case Statement::Kind::kInstruction:
          if (statement.is_offer()) step.claims = std::exchange(claims_, {});
          NameLabel(step);
      }
      steps.push_back(std::move(step));
    }
    return steps;
  }

 private:
  // What `bytes` spoil is spoiled where it stands. Any other claim waits for an offer.
  void RunClaims(uint32_t id, Bool is_there, std::vector<Step>& steps) {
    std::vector<Step> claims = Run(id + 1, spec_.code[id].end.index, is_there);
    if (claims.empty() || !claims[0].statement->action.is(ClaimKind::kSpoils))
      return AddClaims(claims, true);
    std::ranges::move(claims, std::back_inserter(steps));
  }

  void AddClaims(const std::vector<Step>& steps, Bool when) {
    for (const Step& step : steps) {
      if (!step.is_choice())
        claims_.push_back({when, step.statement, step.operands[0], step.operands[1]});
      AddClaims(step.then, when & step.condition);
      AddClaims(step.otherwise, Without(when, step.condition));
    }
  }

  void NameLabel(Step& step) {
    const std::vector<Option>& options = step.operands[0].options;
    if (options.size() != 1 || options[0].shape.kind != Kind::kLabel) return;
    const int64_t own = options[0].shape.number;
    if (labels_[own] == kNoIndex) labels_[own] = label_count_++;
    if (step.statement->action.is(DirectiveKind::kLabel)) placed_labels_.push_back(own);
    step.label = labels_[own];
  }

  bool ReadsItem(uint32_t loop) const {
    unsigned levels = 0;
    for (uint32_t id = loop + 1; id < spec_.code[loop].end.index; ++id) {
      for (const ExprId operand : spec_.code[id].operands())
        levels |= operand != kNoExpr ? items_read_[operand] : 0;
    }
    return (levels >> spec_.code[loop].level & 1) != 0;
  }

  void RunLoop(uint32_t id, const Step& loop, std::vector<Step>& steps) {
    const List& given = evaluator_.ListOf(loop.operands[0]);
    // If only positions matter, the turns are 0, 1, 2 and so on, whichever items there are.
    List positions;
    for (size_t i = 0; i < given.items.size(); ++i)
      positions.items.push_back({given.count > i, {}, i});
    const List& list = ReadsItem(id) ? given : positions;
    const size_t placed_outside = placed_labels_.size();
    for (size_t i = 0; i < list.items.size(); ++i) {
      evaluator_.Bind(loop.statement->level, list, i);
      const Bool is_present = list.items[i].is_present;
      steps.push_back({loop.statement, loop.is_there, is_present,
                       Run(id + 1, loop.statement->end.index, loop.is_there & is_present)});
      // Each turn has labels of its own.
      for (; placed_labels_.size() > placed_outside; placed_labels_.pop_back())
        labels_[placed_labels_.back()] = kNoIndex;
    }
  }

  TermEvaluator& evaluator_;
  Alarms& alarms_;
  const Spec& spec_ = evaluator_.spec;
  std::vector<unsigned> items_read_;  // For each expression, a bit for each loop.
  std::vector<ClaimTerms> claims_;    // They wait for their instruction.
  std::vector<uint32_t> labels_;
  std::vector<int64_t> placed_labels_;
  uint32_t label_count_ = 0;
  size_t count_ = 0;
};

}  // namespace

Number SizeOfPlace(const Spec& spec, const FrameTerms& frame, const ClaimTerms& claim,
                   const Option& place) {
  const Expr& expr = spec.exprs[claim.statement->a];
  if (expr.op == Op::kSlot) return Max(frame.slots[expr.number].size, 8);
  const uint32_t size = SizeOfMember(spec, expr);
  return size != 0 ? size : place.shape.width;
}

std::vector<Step> Unroll(TermEvaluator& evaluator, Alarms& alarms) {
  return Unroller(evaluator, alarms).Run(0, evaluator.spec.code.size(), true);
}

}  // namespace trampc::prove

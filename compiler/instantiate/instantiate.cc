#include "compiler/instantiate/instantiate.h"

#include <fmt/format.h>

#include <utility>

#include "compiler/instantiate/bases.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

std::string FillMessage(Evaluator& evaluator, const Requirement& requirement) {
  std::string message = requirement.message;
  size_t at = 0;
  for (const ExprId id : requirement.values) {
    const Value value = evaluator.Evaluate(id);
    const std::string text =
        value.kind == Kind::kText ? OneLine(*value.text) : std::to_string(value.number);
    at = message.find("{}", at);
    message.replace(at, 2, text);
    at += text.size();
  }
  return message;
}

}  // namespace

Instantiator::Instantiator(const Spec& spec)
    : spec_(spec), evaluator_(spec), instance_{.spec = &spec} {
  for (const Statement& statement : spec.code) {
    treatments.push_back(statement.kind == Statement::Kind::kClaims ? Treatment::kSkip
                                                                    : Treatment::kRun);
  }
}

std::optional<Refusal> Instantiator::Instantiate(const Case& input) {
  Start(input);
  if (std::optional<Refusal> refusal = FindRefusal()) return refusal;
  LayOut();
  Generate();
  return std::nullopt;
}

void Instantiator::Start(const Case& input) {
  evaluator_.Start(input);
  instance_.input = &input;
}

std::optional<Refusal> Instantiator::FindRefusal() {
  for (const Requirement& requirement : spec_.requirements) {
    evaluator_.span = &requirement.span;
    if (!evaluator_.Holds(requirement.condition)) {
      return Refusal{requirement.error, FillMessage(evaluator_, requirement), requirement.span};
    }
  }
  return std::nullopt;
}

void Instantiator::LayOut() {
  LayOutFrame(evaluator_, instance_.frame);
  evaluator_.frame = &instance_.frame;
}

void Instantiator::Generate() {
  const auto setting = [&](Setting key) {
    evaluator_.span = &spec_.setting(key).span;
    return spec_.setting(key).value != kNoExpr ? evaluator_.Evaluate(spec_.setting(key).value)
                                               : Value{};
  };
  instance_.encoding = {.origin = setting(Setting::kOrigin),
                        .zero_with_xor = setting(Setting::kZeroWithXor).number != 0,
                        .sign_extend = setting(Setting::kSignExtend).number != 0,
                        .max_size = setting(Setting::kMaxSize).number,
                        .max_distance = setting(Setting::kMaxDistance).number};
  if (instance_.encoding.origin.kind == Kind::kNone) instance_.encoding.origin = default_origin;
  instance_.has_return_address = setting(Setting::kHasReturnAddress).number != 0;
  instance_.pushed_words = setting(Setting::kPushes).number;
  if (instance_.pushed_words < 0 || instance_.pushed_words > limits::kPushedWords) {
    evaluator_.Fail(Check::kEvaluation,
                    fmt::format("`pushes` must be from 0 to {}", limits::kPushedWords));
  }
  instance_.code.clear();
  instance_.labels = 0;
  labels_.assign(spec_.labels, {});
  placed_labels_.clear();
  Run(StatementId(0), StatementId(spec_.code.size()));
  if (spec_.hangs_on_entry) ChooseBases(instance_);
}

inline void Instantiator::Blame(const Statement& statement) {
  evaluator_.span = &statement.span;
  evaluator_.statement = &statement;
}

void Instantiator::NumberLabel(const Statement& statement, Value& operand) {
  LabelId& label = labels_[operand.number];
  if (!label) label = LabelId(instance_.labels++);
  if (statement.action.is(DirectiveKind::kLabel)) placed_labels_.push_back(operand.number);
  operand.number = label.index;
}

inline void Instantiator::Append(const Statement& statement, StatementId id) {
  Instruction& instruction = instance_.code.emplace_back();
  instruction.action = statement.action;
  instruction.statement = id;
  const auto evaluate = [&](ExprId expr, Value& operand) {
    if (expr == kNoExpr) return false;
    operand = evaluator_.Evaluate(expr);
    if (operand.kind == Kind::kLabel || operand.is_at_label()) NumberLabel(statement, operand);
    return true;
  };
  if (evaluate(statement.a, instruction.a) && evaluate(statement.b, instruction.b))
    evaluate(statement.c, instruction.c);
}

void Instantiator::RunLoop(StatementId id) {
  const Statement& loop = spec_[id];
  const Value list = evaluator_.Evaluate(loop.a);
  const size_t placed_outside = placed_labels_.size();
  for (uint32_t i = 0; i < list.size; ++i) {
    Blame(loop);
    evaluator_.Spend(loop.end.index - id.index);
    if (instance_.code.size() > limits::kInstructions) {
      evaluator_.Fail(Check::kEvaluation,
                      fmt::format("the code has more than {} instructions", limits::kInstructions));
    }
    evaluator_.loops[loop.level] = {list.items, i};
    Run(StatementId(id.index + 1), loop.end);
    // Each turn has labels of its own.
    for (; placed_labels_.size() > placed_outside; placed_labels_.pop_back())
      labels_[placed_labels_.back()] = {};
  }
}

// A body is followed by what comes after its statement, so most are simply stepped into.
void Instantiator::Run(StatementId begin, StatementId end) {
  const Statement* const code = spec_.code.data();
  for (StatementId id = begin, next; id.index < end.index; id = next) {
    const Statement& statement = code[id.index];
    next = statement.end;
    if (treatments[id.index] == Treatment::kSkip) continue;
    Blame(statement);
    const StatementId body(id.index + 1);
    if (statement.kind == Statement::Kind::kInstruction) {
      Append(statement, id);
    } else if (statement.kind == Statement::Kind::kFor) {
      RunLoop(id);
    } else if (statement.kind == Statement::Kind::kIf && !evaluator_.Holds(statement.a)) {
      next = statement.otherwise;
    } else if (statement.kind == Statement::Kind::kIf && statement.otherwise != statement.end) {
      Run(body, statement.otherwise);
    } else {
      next = body;
    }
  }
}

void IncludeClaimsOfCalls(Instantiator& instantiator) {
  const std::vector<Statement>& code = instantiator.instance().spec->code;
  for (size_t i = 0; i < code.size(); ++i)
    instantiator.treatments[i] = code[i].is_early ? Treatment::kSkip : Treatment::kRun;
}

}  // namespace trampc

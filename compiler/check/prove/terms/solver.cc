#include "compiler/check/prove/terms/solver.h"

#include <algorithm>
#include <cadical.hpp>
#include <utility>

namespace trampc::prove {
namespace {

constexpr int kSatisfiable = 10;
constexpr int kUnsatisfiable = 20;
constexpr int64_t kConflictsOfEasyGoal = 100;
constexpr int64_t kConflictsToSimplify = 20'000;
constexpr size_t kModelsKept = 16;

}  // namespace

bool Model::Holds(Bool truth) {
  const Circuit& circuit = Circuit::Current();
  const auto value = [&](Bool known) { return (values_[known.gate()] != 0) != known.is_negated(); };
  for (uint32_t index = values_.size(); index <= truth.gate(); ++index) {
    const Gate& gate = circuit[index];
    const bool is_set =
        next_unknown_ < true_unknowns_.size() && true_unknowns_[next_unknown_] == index;
    next_unknown_ += is_set;
    values_.push_back(is_set || value(value(gate.condition) ? gate.then : gate.otherwise));
  }
  return value(truth);
}

int64_t Model::ValueOf(Number number) {
  const std::vector<Bool> bits = BitsOf(number, 64);
  uint64_t value = 0;
  for (size_t i = 0; i < bits.size(); ++i) value |= uint64_t{Holds(bits[i])} << i;
  return static_cast<int64_t>(value);
}

// CaDiCaL offers a clause to its learner at each conflict, and has no other way to count them.
struct Solver::Engine : CaDiCaL::Learner {
  explicit Engine(int64_t conflicts) : conflicts_left(conflicts) {
    sat.set("quiet", 1);
    sat.set("phase", 0);  // Short lists and small numbers first.
    sat.set("lucky", 0);
    sat.set("profile", 0);
    sat.connect_learner(this);
  }
  bool learning(int /*size*/) override {
    --conflicts_left;
    return false;
  }
  void learn(int /*literal*/) override {}
  void AddClause(std::initializer_list<int> literals) {
    for (const int literal : literals) sat.add(literal);
    sat.add(0);
  }

  CaDiCaL::Solver sat;
  int64_t conflicts_left;
};

Solver::Solver(int64_t conflicts, const Circuit& circuit)
    : circuit_(circuit), engine_(std::make_unique<Engine>(conflicts)) {}

Solver::~Solver() = default;

void Solver::Unload() {
  engine_ = std::make_unique<Engine>(engine_->conflicts_left);
  variables_.clear();
  variable_count_ = 0;
  for (const Bool fact : std::exchange(facts_, {})) Assume(fact);
}

// Gives the solver the gates that `truth` reads, and no others.
int Solver::Load(Bool truth) {
  variables_.resize(circuit_.size());
  const auto literal = [&](Bool loaded) {
    return loaded.is_negated() ? -variables_[loaded.gate()] : variables_[loaded.gate()];
  };
  for (std::vector<uint32_t> waiting = {truth.gate()}; !waiting.empty();) {
    const uint32_t index = waiting.back();
    const Gate& gate = circuit_[index];
    const size_t depth = waiting.size();
    for (const Bool part : {gate.condition, gate.then, gate.otherwise}) {
      if (variables_[part.gate()] == 0 && part.gate() != 0) waiting.push_back(part.gate());
    }
    if (waiting.size() > depth) continue;
    waiting.pop_back();
    if (variables_[index] != 0) continue;
    const int self = variables_[index] = ++variable_count_;
    if (index == 0) engine_->AddClause({-self});
    if (gate.is_unknown()) continue;
    const int condition = literal(gate.condition);
    const int then = literal(gate.then);
    engine_->AddClause({self, -condition, -then});
    if (gate.is_and()) {
      engine_->AddClause({-self, condition});
      engine_->AddClause({-self, then});
      continue;
    }
    const int otherwise = literal(gate.otherwise);
    engine_->AddClause({-self, -condition, then});
    engine_->AddClause({self, condition, -otherwise});
    engine_->AddClause({-self, condition, otherwise});
    if (then == -otherwise) continue;
    engine_->AddClause({self, -then, -otherwise});
    engine_->AddClause({-self, then, otherwise});
  }
  return literal(truth);
}

void Solver::Assume(Bool fact) {
  if (fact.is_true()) return;
  facts_.push_back(fact);
  const Gate gate = circuit_[fact.gate()];
  if (gate.is_and() && fact.is_negated()) {
    engine_->AddClause({Load(!gate.condition), Load(!gate.then)});
  } else {
    engine_->AddClause({Load(fact)});
  }
  std::erase_if(models_, [&](Model& model) { return !model.Holds(fact); });
}

Solver::Answer Solver::Ask(std::span<const Bool> goals, int64_t most_conflicts) {
  if (engine_->conflicts_left <= 0) throw OutOfEffort();
  std::vector<int> literals;
  for (const Bool goal : goals) literals.push_back(Load(goal));
  for (const int literal : literals) engine_->sat.assume(literal);
  engine_->sat.limit("conflicts", static_cast<int>(std::min<int64_t>(most_conflicts, INT32_MAX)));
  const int answer = engine_->sat.solve();
  return answer == kSatisfiable     ? Answer::kYes
         : answer == kUnsatisfiable ? Answer::kNo
                                    : Answer::kNone;
}

Model Solver::ReadModel() {
  std::vector<uint32_t> true_unknowns;
  for (uint32_t index = 1; index < variables_.size(); ++index) {
    const int variable = variables_[index];
    if (variable != 0 && circuit_[index].is_unknown() && engine_->sat.val(variable) > 0)
      true_unknowns.push_back(index);
  }
  return Model(std::move(true_unknowns));
}

std::optional<Model> Solver::Find(Bool goal) {
  if (goal.is_false()) return std::nullopt;
  const Answer answer = Ask({&goal, 1}, engine_->conflicts_left);
  if (answer == Answer::kNone) throw OutOfEffort();
  return answer == Answer::kYes ? std::optional(ReadModel()) : std::nullopt;
}

std::optional<bool> Solver::AskBriefly(Bool goal) {
  const Answer answer = goal.is_false() ? Answer::kNo : Ask({&goal, 1}, kConflictsOfEasyGoal);
  return answer == Answer::kNone ? std::nullopt : std::optional(answer == Answer::kYes);
}

bool Solver::AskApart(std::span<const Bool> goals, int64_t& conflicts_used) const {
  Solver apart(engine_->conflicts_left, circuit_);
  for (const Bool fact : facts_) apart.Assume(fact);
  Answer answer = Answer::kNo;
  // Each small answer helps with the next.
  for (auto goal = goals.begin(); goal != goals.end() && answer == Answer::kNo; ++goal) {
    answer =
        apart.conflicts_left() > 0 ? apart.Ask({&*goal, 1}, apart.conflicts_left()) : Answer::kNone;
    apart.Assume(!*goal);
  }
  conflicts_used += conflicts_left() - (answer == Answer::kNone ? -1 : apart.conflicts_left());
  return answer != Answer::kNo;
}

int64_t Solver::conflicts_left() const { return engine_->conflicts_left; }

void Solver::Spend(int64_t conflicts) {
  if ((engine_->conflicts_left -= conflicts) < 0) throw OutOfEffort();
}

bool Solver::May(Bool goal, std::span<const Bool> context) {
  if (goal.is_false() || goal.is_true()) return goal.is_true();
  Known& known = known_[goal.code()];
  const auto is_in_context = [&](Bool truth) { return std::ranges::count(context, truth) > 0; };
  for (const std::vector<Bool>& reasons : known.excluding) {
    if (std::ranges::all_of(reasons, is_in_context)) return false;
  }
  std::vector<Bool> goals = {goal};
  goals.insert(goals.end(), context.rbegin(), context.rend());
  const auto shows_it = [&](Model& model) {
    return std::ranges::all_of(goals, [&](Bool truth) { return model.Holds(truth); });
  };
  if (known.was_possible || std::ranges::any_of(models_, shows_it))
    return known.was_possible = true;

  const Answer answer = Ask(goals, kConflictsToSimplify);
  if (answer == Answer::kYes) models_.push_front(ReadModel());
  if (models_.size() > kModelsKept) models_.pop_back();
  if (answer != Answer::kNo) return known.was_possible = true;
  std::ranges::copy_if(context, std::back_inserter(known.excluding.emplace_back()),
                       [&](Bool truth) { return engine_->sat.failed(Load(truth)); });
  return false;
}

Integer Solver::Most(Number number, std::span<const Bool> context) {
  // In strides. Most numbers are far smaller than their range, so the steps double from below.
  Integer reached = 0;
  Integer beyond = number.count_of_values();
  while (reached + 1 < beyond) {
    const Integer next = std::min(2 * reached + 1, (reached + beyond) / 2);
    (May(AtLeast(number, number.low() + next * number.stride()), context) ? reached : beyond) =
        next;
  }
  return number.low() + reached * number.stride();
}

std::optional<Valuation> Solver::FewValues(Number number, size_t most,
                                           std::span<const Bool> context) {
  if (number.count_of_values() <= static_cast<Integer>(most)) return ValuesOf(number);
  Valuation values;
  for (std::vector goals(context.begin(), context.end()); values.size() <= most;) {
    const Answer answer = Ask(goals, kConflictsToSimplify);
    if (answer != Answer::kYes)
      return answer == Answer::kNo && !values.empty() ? std::optional(values) : std::nullopt;
    const int64_t value = ReadModel().ValueOf(number);
    goals.push_back(!values.emplace_back(Equal(number, value), value).first);
  }
  return std::nullopt;
}

}  // namespace trampc::prove

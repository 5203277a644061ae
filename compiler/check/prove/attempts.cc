#include "compiler/check/prove/attempts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/check/search/parallel.h"

namespace trampc::prove {
namespace {

struct FoundOne {};

constexpr size_t kMostGoalsAtOnce = 200;
constexpr size_t kMostGoalsOfTask = 1000;

constexpr Reach kFullReach = {.items = 256, .words = 64, .must_suffice = true};
constexpr auto kReaches = std::to_array<Reach>({kFullReach, {8, 16}, {2, 4}});

// Such as "up to 8 items in `a` and `b` and 16 words of arguments".
std::string DescribeCut(const Unknowns& unknowns) {
  std::vector<std::string> lists;
  bool has_words = false;
  for (const std::string& path : unknowns.cut) {
    const Field* field = unknowns.FieldAt(path);
    const bool is_signature = field->domain.type.detail == kArgumentRecord;
    has_words |= is_signature;
    const std::string name = fmt::format("`{}`", field->name);
    if (!is_signature && std::ranges::count(lists, name) == 0) lists.push_back(name);
  }
  std::vector<std::string> parts;
  if (!lists.empty()) {
    parts.push_back(fmt::format("{} items in {}{}", unknowns.reach.items,
                                lists.size() > 1 ? "each of " : "", fmt::join(lists, ", ")));
  }
  if (has_words) parts.push_back(fmt::format("{} words of arguments", unknowns.reach.words));
  return fmt::format(
      "proved up to {}; larger cases were only searched. A `require` or an `assume` that sets such "
      "limits makes the proof whole",
      fmt::join(parts, ", and "));
}

}  // namespace

std::optional<bool> Attempt::Find(Bool goal, const Replay& replay) {
  std::optional<Model> model = solver.Find(goal);
  if (!model) return std::nullopt;
  return replay(unknowns.Read(*model, false)) || replay(unknowns.Read(*model, true));
}

void Attempt::Settle(const std::vector<Question>& questions, const Replay& replay,
                     const Progress& progress) {
  struct Task {
    size_t question;
    std::span<const Bool> goals;
    bool may_hold = true;
  };
  std::vector<std::vector<Bool>> goals(questions.size());
  std::vector<Task> hard;
  for (size_t i = 0; i < questions.size(); ++i) {
    const auto& [spec, alarm, is_excused, topic] = questions[i];
    const Bool any = Without(alarm.when(), is_excused);
    // One question is quickest if it is easy.
    if (alarm.whens.size() <= kMostGoalsAtOnce) {
      const std::optional<bool> may_hold = solver.AskBriefly(any);
      if (may_hold == true) Exclude(questions[i], {any}, replay);
      if (may_hold) continue;
    }
    for (const Bool when : alarm.whens) goals[i].push_back(Without(when, is_excused));
    for (std::span<const Bool> rest = goals[i]; !rest.empty();
         rest = rest.subspan(hard.back().goals.size()))
      hard.push_back({i, rest.first(std::min(rest.size(), kMostGoalsOfTask))});
  }
  std::atomic<size_t> done = 0;
  std::atomic<int64_t> spent = 0;
  ShareTasks(hard.size(), [&](size_t i) {
    // Whether all together pass the limit does not depend on their order.
    if (spent > solver.conflicts_left()) return;
    int64_t conflicts = 0;
    hard[i].may_hold = solver.AskApart(hard[i].goals, conflicts);
    spent += conflicts;
    if (progress) progress("proving", ++done, hard.size());
  });
  solver.Spend(spent);
  for (const Task& task : hard) {
    if (task.may_hold)
      Exclude(questions[task.question], {task.goals.begin(), task.goals.end()}, replay);
  }
}

void Attempt::Exclude(const Question& question, const std::vector<Bool>& goals,
                      const Replay& replay) {
  const Spec& spec = *question.spec;
  const Alarm& alarm = question.alarm;
  std::optional<bool> is_real;
  for (const Bool goal : goals) {
    if (!is_real) is_real = Find(goal, replay);
    if (is_real == true && stops_at_first_) throw FoundOne();
    solver.Assume(!goal);
  }
  const bool is_modelled = alarm.unmodelled.empty();
  if (!is_real || (*is_real && is_modelled)) return;
  const std::string place =
      fmt::format("{}:{}", spec.files[alarm.span.file].path, std::max(alarm.span.line, 1U));
  const std::string doubt =
      alarm.check ? fmt::format("`{}` holds in every case tried, but that could not be proved",
                                CheckName(*alarm.check))
                  : fmt::format("it could not be proved that {}", question.topic);
  bounds.insert(
      is_modelled
          ? fmt::format("{}: {}", place, doubt)
          : fmt::format(
                "{}: the proof does not model {}, so cases that come to this were only searched",
                place, alarm.unmodelled));
}

Proof TryToProve(const Spec& inputs, const std::function<Sizes()>& measure, const Effort& effort,
                 const std::function<void(Attempt&)>& prove) {
  std::optional<Sizes> sizes;
  for (const Reach& reach : kReaches) {
    try {
      // If it is too much to measure them, the ranges of the inputs must do.
      if (!sizes) sizes.emplace() = measure();
      Attempt attempt(inputs, *sizes, reach, effort);
      prove(attempt);
      if (!attempt.unknowns.cut.empty()) attempt.bounds.insert(DescribeCut(attempt.unknowns));
      return {attempt.bounds.empty(), std::move(attempt.bounds)};
    } catch (const FoundOne&) {
      return {false, {"the proof stopped at its first finding"}};
    } catch (const OutOfEffort&) {
      continue;
    }
  }
  return {false,
          {"the proof passed its limit on effort even for the smallest cases, so all were only "
           "searched. "
           "Narrower ranges, and fewer products and quotients of inputs, make it easier"}};
}

}  // namespace trampc::prove

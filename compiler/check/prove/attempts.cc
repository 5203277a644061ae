#include "compiler/check/prove/attempts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trampc::prove {
namespace {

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

void Attempt::Settle(const Spec& spec, const Alarm& alarm, Bool is_excused, const Replay& replay) {
  // One question is quickest if it is easy. If not, each small answer helps with the next.
  const Bool any = Without(alarm.when(), is_excused);
  std::optional<bool> is_real;
  for (const Bool when : solver.IsEasy(any) ? std::vector{any} : alarm.whens) {
    if (!is_real) is_real = Find(Without(when, is_excused), replay);
    solver.Assume(!Without(when, is_excused));
  }
  if (!is_real || (*is_real && alarm.check)) return;
  const std::string place =
      fmt::format("{}:{}", spec.files[alarm.span.file].path, std::max(alarm.span.line, 1U));
  bounds.insert(
      alarm.check
          ? fmt::format("{}: `{}` holds in every case tried, but could not be proved", place,
                        CheckName(*alarm.check))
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

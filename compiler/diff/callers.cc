#include "compiler/diff/callers.h"

#include <fmt/format.h>

namespace trampc::diff {
namespace {

void CompareSetting(Side& before, Side& after, const SettingKey& key, Differences& differences) {
  const Value was = before.evaluator().Evaluate(before.spec.setting(key.setting).value);
  const Value now = after.evaluator().Evaluate(after.spec.setting(key.setting).value);
  bool breaks = key.setting == Setting::kHasReturnAddress || key.setting == Setting::kPushes ||
                key.setting == Setting::kAfterBody;
  if (was.kind == Kind::kConvention) {
    const Convention& old_one = before.spec.conventions[was.number];
    const Convention& new_one = after.spec.conventions[now.number];
    // The code is its caller's callee, and the body's caller. A body with no convention of its own
    // is as the caller takes it to be.
    const auto has_own_body = [](const Spec& spec) {
      return spec.ConventionOf(Setting::kBody) != spec.ConventionOf(Setting::kConvention);
    };
    const bool is_of_body = key.setting == Setting::kBody;
    if ((old_one.Serves(new_one) && new_one.Serves(old_one)) ||
        (is_of_body && !has_own_body(before.spec) && !has_own_body(after.spec)))
      return;
    breaks = is_of_body ? !old_one.Serves(new_one) : !new_one.Serves(old_one);
  } else if (was.kind == Kind::kList
                 ? std::ranges::is_permutation(was.elements(), now.elements(), SameScalar)
                 : SameScalar(was, now)) {
    return;
  }
  const Span span = after.spec.setting(key.setting).span;
  differences.Add({breaks ? "entry" : kCallerTopic, std::string(key.name),
                   breaks ? Impact::kBreaking : Impact::kCompatible,
                   fmt::format("`caller` says otherwise of `{}`", key.name),
                   span.line != 0 ? span : before.spec.setting(key.setting).span, span.line == 0});
}

// What the code is given may only shrink, and what it owes may only grow.
void AddUnmatchedClaims(const Side& side, const Side& other, bool side_is_old, Moment moment,
                        Differences& differences) {
  const bool is_given = moment == Moment::kEntry;
  const std::string subject = is_given ? "entry" : moment == Moment::kBody ? "body" : "exit";
  for (const Promise& claim : side.promises.Own(moment)) {
    const auto says_it = [&](const Promise& it) { return claim.SaysTheSame(it); };
    if (std::ranges::any_of(other.promises.Own(moment), says_it)) continue;
    // These take the place of what the code owes when nothing is said.
    const bool is_of_the_way = moment == Moment::kExit &&
                               claim.position.base == Position::Base::kRegister &&
                               (claim.position.reg == kRip || claim.position.reg == kRsp);
    differences.Add(
        {side_is_old     ? "claim removed"
         : is_of_the_way ? "way changed"
                         : "claim added",
         subject,
         side_is_old != is_given || is_of_the_way ? Impact::kBreaking : Impact::kCompatible,
         fmt::format("`on {}` {} {} {}", subject, side_is_old ? "no longer" : "now",
                     is_given ? "asks for" : "promises", Describe(claim, side.input())),
         claim.span, side_is_old});
  }
}

}  // namespace

void CompareCallers(Side& before, Side& after, Differences& differences) {
  for (const SettingKey& key : kSettingKeys) {
    if (key.is_of_caller()) CompareSetting(before, after, key, differences);
  }
  for (const Moment moment : {Moment::kEntry, Moment::kBody, Moment::kExit}) {
    AddUnmatchedClaims(before, after, true, moment, differences);
    AddUnmatchedClaims(after, before, false, moment, differences);
  }
}

}  // namespace trampc::diff

#include "compiler/diff/coverage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <bit>
#include <map>
#include <utility>

#include "compiler/check/parallel.h"
#include "compiler/check/plan.h"
#include "compiler/check/witness.h"
#include "compiler/diff/calls.h"
#include "compiler/diff/element_code.h"
#include "compiler/diff/probes.h"

namespace trampc::diff {
namespace {

constexpr size_t kCasesPerTask = 64;
constexpr size_t kMostBases = 64;
constexpr size_t kMostSamplesOfARule = 200;

// What one task found. Tasks are merged in their order, so the threads leave no trace.
struct Harvest {
  Coverage coverage;
  std::map<std::string, Case>
      too_long;  // By key, the first case past a length limit that shows it.
};

std::optional<uint64_t> WaiversOfPromises(const Spec& spec, const CheckReport& verified) {
  if (!verified.is_exhaustive()) return std::nullopt;
  uint64_t waivers = 0;
  for (const Finding& finding : verified.findings) {
    if (CanBreakPromises(finding.check) && !finding.is_waived) return std::nullopt;
  }
  for (size_t i = 0; i < std::min<size_t>(spec.waivers.size(), 64); ++i)
    waivers |= uint64_t{std::ranges::any_of(spec.waivers[i].checks, CanBreakPromises)} << i;
  return waivers;
}

// How two frames lie to each other, apart from the sizes that they share.
std::vector<int64_t> FrameRelation(Comparer& comparer, const Case& input) {
  const Frame* before = comparer.before.LayOut(input);
  const Frame* after = comparer.after.LayOut(input);
  if (before == nullptr || after == nullptr) return {before == nullptr, after == nullptr};
  comparer.frames.Start(*before, *after);
  std::vector<int64_t> relation;
  for (size_t slot = 0; slot < before->slots.size(); ++slot) {
    const SlotPlace& was = before->slots[slot];
    const uint32_t twin = comparer.frames.successors()[slot];
    const SlotPlace& now = twin != kNoIndex ? after->slots[twin] : was;
    relation.insert(relation.end(),
                    {was.size > 0, twin, now.offset - was.offset, now.size - was.size});
  }
  for (const SlotPlace& place : after->slots) relation.push_back(place.size > 0);
  // Which fields overflow depends on how far apart the slots are.
  relation.push_back(std::bit_width(static_cast<uint64_t>(after->size)));
  return relation;
}

class Explorer {
 public:
  Explorer(const Spec& shared, const Spec& before, const Spec& after, const CheckReport& verified,
           const Effort& effort)
      : shared_(shared),
        before_(before),
        after_(after),
        verified_(verified),
        effort_(effort),
        joint_(Join(before, after)),
        waivers_(WaiversOfPromises(after, verified)) {
    for (const Requirement& rule : shared.requirements) {
      if (std::optional<LengthLimit> limit = AsLengthLimit(shared, rule.condition))
        limits_.push_back(std::move(*limit));
    }
  }

  Coverage Run() && {
    VisitPlan(joint_.spec, false);
    const Joint reversed = Join(after_, before_);
    VisitRules(joint_, false);
    VisitRules(reversed, true);
    VisitFindings();
    VisitProbes();
    if (!Saw([](const Difference& it) { return it.topic == kCodeTopic; })) VisitUnpairedCode();
    ShortenLongCases();
    NoteWhatWasSampled();
    return std::move(total_.coverage);
  }

 private:
  void RunTasks(size_t count, const std::function<void(size_t, Comparer&, Harvest&)>& task) {
    std::vector<Harvest> harvests(count);
    ShareTasks(count, [&](const auto& next) {
      Comparer comparer(shared_, before_, after_);
      for (size_t i = next(); i < count; i = next()) task(i, comparer, harvests[i]);
    });
    for (Harvest& harvest : harvests) {
      std::ranges::move(harvest.coverage.samples, std::back_inserter(total_.coverage.samples));
      total_.coverage.configurations += harvest.coverage.configurations;
      total_.coverage.bounds.merge(harvest.coverage.bounds);
      total_.too_long.merge(harvest.too_long);
    }
  }

  static void Take(const Case& input, Comparer& comparer, Harvest& harvest) {
    Comparison comparison = comparer.Compare(input);
    if (comparison.takers == Comparison::Takers::kNeither) return;
    ++harvest.coverage.configurations;
    harvest.coverage.samples.push_back({input, std::move(comparison)});
  }

  void TakeAll(const std::vector<Case>& cases) {
    RunTasks((cases.size() + kCasesPerTask - 1) / kCasesPerTask,
             [&](size_t task, Comparer& comparer, Harvest& harvest) {
               for (size_t i = task * kCasesPerTask;
                    i < std::min(cases.size(), (task + 1) * kCasesPerTask); ++i)
                 Take(cases[i], comparer, harvest);
             });
  }

  bool IsTooLong(const Case& input) const {
    return std::ranges::any_of(limits_, [&](const LengthLimit& limit) {
      int64_t total = 0;
      for (const uint32_t list : limit.lists) total += input.inputs[list].size;
      return total > limit.most;
    });
  }

  bool Saw(const auto& matches) const {
    return std::ranges::any_of(total_.coverage.samples, [&](const Sample& it) {
      return std::ranges::any_of(it.comparison.differences.all, matches);
    });
  }

  void Guard(const auto& step) {
    try {
      step();
    } catch (const std::length_error& limit) {
      total_.coverage.bounds.insert(fmt::format("the plan does not handle {}", limit.what()));
    }
  }

  // The cases that both accept.
  void VisitPlan(const Spec& planned, bool in_place) {
    Guard([&] {
      const Plan plan(planned, effort_);
      total_.coverage.bounds.insert(plan.bounds().begin(), plan.bounds().end());
      // Only the checker can say that code which is the same still does the same.
      std::optional<ElementCode> elements;
      const bool encodes_alike = std::ranges::all_of(
          joint_.new_settings, [](Setting it) { return KeyOf(it).is_of_caller(); });
      if (waivers_ && encodes_alike && joint_.new_types.empty())
        elements.emplace(planned, before_, after_);
      RunTasks(plan.settings(), [&](size_t setting, Comparer& comparer, Harvest& harvest) {
        std::set<std::vector<int64_t>> relations;
        const auto visit = [&](const Batch& batch) {
          for (const Case& input : batch.cases) {
            if (batch.purpose == Batch::Purpose::kFrame &&
                !relations.insert(FrameRelation(comparer, input)).second) {
              ++harvest.coverage.configurations;
            } else if (IsTooLong(input)) {
              ++harvest.coverage.configurations;
              const Comparison comparison = comparer.Compare(input);
              for (const Difference& difference : comparison.differences.all)
                harvest.too_long.emplace(difference.key(), input);
            } else {
              Take(input, comparer, harvest);
            }
          }
        };
        std::array<bool, kGroups> alike = {};
        if (elements) {
          alike = elements->AreAlike(plan.survey(setting), in_place);
          if (alike != elements->AreAlike(plan.survey(setting), true)) may_have_moved_ = true;
        }
        harvest.coverage.bounds.merge(plan.ForEachBatch(setting, visit, alike));
      });
    });
  }

  bool IsSkipped(const Traits& traits, uint32_t index) const {
    for (uint32_t outer = 0; outer <= index; ++outer) {
      if (joint_.spec.code[outer].end.index > index && traits.is_cosmetic[outer]) return true;
    }
    return false;
  }

  // The plan skips instructions that change nothing but the bytes. Those that only one spec has
  // are made to count, if nothing else has shown the code to differ.
  void VisitUnpairedCode() {
    Spec marked = joint_.spec;
    const Traits traits(marked);
    bool has_mark = false;
    for (const uint32_t index : joint_.unpaired) {
      if (!IsSkipped(traits, index)) continue;
      has_mark = true;
      marked.code[index].action = Action::Of("int3");
      // No two marks have the same effect.
      marked.code[index].callee = CalleeId(index);
    }
    if (has_mark || may_have_moved_) VisitPlan(marked, true);
  }

  // The cases that the lead of `joint` accepts, and a `require` of the other refuses.
  void VisitRules(const Joint& joint, bool is_reversed) {
    Translator translator(joint.spec, shared_);
    for (const Requirement& rule :
         std::span(joint.spec.requirements).subspan(joint.lead_requirements)) {
      if (const std::optional<LengthLimit> limit = AsLengthLimit(joint.spec, rule.condition)) {
        if (!is_reversed && !IsImplied(*limit)) open_limits_.push_back(rule.name);
        continue;
      }
      Spec breaker = joint.spec;
      breaker.code.clear();
      breaker.slots.clear();
      breaker.requirements.resize(joint.lead_requirements);
      Expr negation = breaker.exprs[rule.condition];
      negation.op = Op::kNot;
      negation.level = negation.number = 0;
      negation.operands = {rule.condition};
      breaker.requirements.push_back(
          {rule.name, rule.span, static_cast<ExprId>(breaker.exprs.size())});
      breaker.exprs.push_back(negation);
      Bounds bounds;
      if (TakeSomeOf(breaker, translator, bounds)) continue;
      total_.coverage.bounds.merge(bounds);
      // What the checker assumes away is accepted all the same.
      if (!std::exchange(breaker.assumptions, {}).empty()) TakeSomeOf(breaker, translator, bounds);
    }
  }

  // Whether the plan has a case that either spec accepts.
  bool TakeSomeOf(const Spec& planned, Translator& translator, Bounds& bounds) {
    std::vector<Case> cases;
    Guard([&] {
      const Plan plan(planned, effort_);
      bounds = plan.bounds();
      for (size_t setting = 0; setting < plan.settings(); ++setting) {
        const size_t most = cases.size() + kMostSamplesOfARule / plan.settings() + 1;
        bounds.merge(plan.ForEachBatch(setting, [&](const Batch& batch) {
          if (cases.size() >= most) return;
          if (std::optional<Case> input = translator.Copy(batch.cases[0]))
            cases.push_back(std::move(*input));
        }));
      }
    });
    const size_t known = total_.coverage.samples.size();
    TakeAll(cases);
    return total_.coverage.samples.size() > known;
  }

  bool IsImplied(const LengthLimit& limit) const {
    return std::ranges::any_of(before_.requirements, [&](const Requirement& rule) {
      const std::optional<LengthLimit> old_limit = AsLengthLimit(before_, rule.condition);
      return old_limit && old_limit->most <= limit.most &&
             std::ranges::all_of(limit.lists, [&](uint32_t list) {
               return std::ranges::count(old_limit->lists, list) >=
                      std::ranges::count(limit.lists, list);
             });
    });
  }

  // The checker reasons about loops in a way that single runs cannot, so its witnesses are tried.
  void VisitFindings() {
    Translator translator(after_, shared_);
    std::vector<Case> cases;
    for (const Finding& finding : verified_.findings) {
      std::optional<Case> input =
          finding.witness ? translator.Copy(*finding.witness) : std::nullopt;
      if (input) cases.push_back(std::move(*input));
    }
    TakeAll(cases);
  }

  // The lightest case for each choice of lists that are not empty, then for each of flags too.
  std::vector<Case> ChooseBases() const {
    std::multimap<size_t, const Case*> by_weight;
    for (const Sample& sample : total_.coverage.samples)
      by_weight.emplace(Weight(shared_, sample.input), &sample.input);
    const bool has_set = std::ranges::any_of(shared_.inputs, &Field::in_set);
    std::vector<Case> bases;
    std::set<std::vector<int64_t>> seen;
    for (const bool by_flags : {false, true}) {
      for (const auto& [weight, input] : by_weight) {
        std::vector<int64_t> shape;
        for (size_t i = 0; i < shared_.inputs.size(); ++i) {
          const Value& value = input->inputs[i];
          if (value.kind == Kind::kList) shape.push_back(value.size > 0);
          const bool is_flag = shared_.inputs[i].in_set || (value.kind == Kind::kBool && !has_set);
          if (by_flags && is_flag) shape.push_back(value.number);
        }
        if (bases.size() < kMostBases && seen.insert(shape).second) bases.push_back(*input);
      }
    }
    return bases;
  }

  void VisitProbes() {
    const std::vector<Case> bases = ChooseBases();
    if (bases.empty()) return;
    TakeAll(HookProbes(shared_, bases[0]));
    TakeAll(LengthProbes(shared_, bases));
    TakeAll(InputProbes(shared_, joint_, before_, after_, bases));
    TakeAll(AddressProbes(shared_, joint_, bases));
  }

  // A difference needs a witness that is within the limits.
  void ShortenLongCases() {
    Comparer comparer(shared_, before_, after_);
    for (const auto& entry : total_.too_long) {
      const auto matches = [&](const Difference& it) { return it.key() == entry.first; };
      if (Saw(matches)) continue;
      Take(Shrink(shared_, entry.second,
                  [&](const Case& input) {
                    return comparer.Compare(input).differences.Find(entry.first) != nullptr;
                  }),
           comparer, total_);
      if (!Saw(matches))
        total_.coverage.bounds.insert(
            fmt::format("a difference ({}) was seen only with more hooks than fit", entry.first));
    }
  }

  void NoteWhatWasSampled() {
    Bounds& bounds = total_.coverage.bounds;
    for (const auto& [setting, name] :
         {std::pair(Setting::kMaxSize, "max_size"), {Setting::kMaxDistance, "max_distance"}}) {
      if (std::ranges::count(joint_.new_settings, setting) > 0) open_limits_.emplace_back(name);
    }
    for (const std::string& name : open_limits_) {
      if (!Saw([&](const Difference& it) {
            return it.subject == name && (it.topic == "refused" || it.topic == "accepted");
          }))
        bounds.insert(
            fmt::format("the limit `{}` changed, and no case that was tried shows it", name));
    }
    const bool encodes_otherwise = std::ranges::any_of(joint_.new_settings, [](Setting it) {
      return !KeyOf(it).is_of_caller() && !KeyOf(it).is_limit;
    });
    if (encodes_otherwise && !Saw([](const Difference& it) { return it.topic == kCodeTopic; }))
      bounds.insert("the `encoding` changed, and only some addresses were tried");
    if (!joint_.new_defaults.empty())
      bounds.insert(
          fmt::format("the default of `{}` changed, and only some cases that rely on it were tried",
                      fmt::join(joint_.new_defaults, "`, `")));
    if (!joint_.new_types.empty())
      bounds.insert(
          fmt::format("the type of `{}` changed, so only cases of the old spec were tried",
                      fmt::join(joint_.new_types, "`, `")));
    if (!verified_.is_exhaustive())
      bounds.insert("the check of the new spec has bounds, such as: " + verified_.bounds[0]);
  }

  const Spec& shared_;
  const Spec& before_;
  const Spec& after_;
  const CheckReport& verified_;
  const Effort& effort_;
  const Joint joint_;
  const std::optional<uint64_t> waivers_;
  std::vector<LengthLimit> limits_;
  std::vector<std::string> open_limits_;      // Those that may refuse what the old spec accepts.
  std::atomic<bool> may_have_moved_ = false;  // Code for an element that was taken to be the same.
  Harvest total_;
};

}  // namespace

Coverage Cover(const Spec& shared, const Spec& before, const Spec& after,
               const CheckReport& verified, const Effort& effort) {
  return Explorer(shared, before, after, verified, effort).Run();
}

}  // namespace trampc::diff

// The cases of one setting: each group is varied in full beside a few lists of the other.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/check/examiner.h"
#include "compiler/check/plan.h"
#include "compiler/instantiate/work_limit.h"

namespace trampc {
namespace {

constexpr size_t kMostEncodings = 1024;

// What makes a list worth keeping while the other group varies.
struct Merit {
  const Lists* lists = nullptr;
  std::vector<int64_t> crossed;
  uint64_t waivers = 0;
  std::set<int64_t>
      shows;  // Needed statements that it generates, or uniform terms that it changes.
};

std::vector<const Lists*> ChooseRepresentatives(std::vector<Merit> candidates) {
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Merit& merit) { return merit.shows.size(); });
  std::map<std::vector<int64_t>, std::vector<const Merit*>> kept;
  std::vector<const Lists*> chosen;
  for (const Merit& candidate : candidates) {
    // One under more waivers could hide what this one shows.
    std::set<int64_t> unshown = candidate.shows;
    bool has_peer = false;
    for (const Merit* other : kept[candidate.crossed]) {
      if ((other->waivers & ~candidate.waivers) != 0) continue;
      has_peer = true;
      for (const int64_t shown : other->shows) unshown.erase(shown);
    }
    if (has_peer && unshown.empty()) continue;
    kept[candidate.crossed].push_back(&candidate);
    chosen.push_back(candidate.lists);
  }
  return chosen;
}

}  // namespace

class Plan::Visit {
 public:
  Visit(const Plan& plan, size_t index, const std::function<void(const Batch&)>& visit,
        std::array<bool, kGroups> only_smallest)
      : plan_(plan),
        index_(index),
        setting_(plan.settings_[index]),
        visit_(visit),
        only_smallest_(only_smallest),
        case_(setting_.scalars),
        instantiator_(plan.spec_) {}

  Bounds Run() && {
    try {
      const WorkLimit limit(limits::kCheckingSteps / plan_.full_settings());
      VaryAll();
    } catch (const WorkLimit::Reached&) {
      bounds_.insert(fmt::format("the cases take more than {} steps to run, so only some were",
                                 limits::kCheckingSteps));
    }
    return std::move(bounds_);
  }

 private:
  void VaryAll() {
    const std::vector<const Lists*> signatures = ChooseSignatures();
    const std::vector<const Lists*> hooks = ChooseHooks();
    // The smallest pairs come first, and make the best witnesses.
    for (const Context& context :
         contexts(kHooks).first(std::min<size_t>(contexts(kHooks).size(), 4))) {
      One(Batch::Purpose::kEncoding, contexts(kSignature)[0].smallest, context.smallest);
    }
    if (setting_.is_dominated) {
      for (const Lists* signature : signatures)
        One(Batch::Purpose::kSignature, *signature, *hooks[0]);
      return;
    }
    VarySignature(hooks);
    VaryHooks(signatures);
    VaryFrame();
    VaryEncoding(*signatures.back(), *hooks[0]);
  }

  std::span<const Lists> CoverOf(Group group, const Context& context) const {
    return only_smallest_[group] ? std::span<const Lists>() : context.cover;
  }

  std::span<const Context> contexts(Group group) const { return *setting_.contexts[group]; }

  // False if a rule that reads both groups refuses the pair.
  bool Pair(const Lists& signature, const Lists& hooks) {
    Assign(signature, case_);
    Assign(hooks, case_);
    instantiator_.Start(case_);
    return std::ranges::all_of(setting_.survey.mixed_requirements, [&](ExprId rule) {
      return TryNumber(instantiator_.evaluator(), rule) != 0;
    });
  }

  void One(Batch::Purpose purpose, const Lists& signature, const Lists& hooks) {
    if (Pair(signature, hooks)) visit_({purpose, {&case_, 1}});
  }

  // Past its share of the effort, a pass takes every n-th item, each setting from another start.
  void Thin(size_t items, size_t cases, const char* what, const auto& take) {
    const size_t stride = cases / plan_.share() + 1;
    if (stride > 1)
      bounds_.insert(fmt::format(
          "there are too many settings to try all {} with each: each got about {} of them", what,
          plan_.share()));
    for (size_t i = index_ % stride; i < items; i += stride) take(i);
  }

  std::span<const Context> SmallestContexts(Group group) {
    const size_t most = plan_.share() / 4;
    if (contexts(group).size() <= most) return contexts(group);
    bounds_.insert(
        fmt::format("signatures and hook lists were paired from the {} smallest of each", most));
    return contexts(group).first(most);
  }

  Merit Weigh(Group group, const Lists& lists) {
    const Lists& other = contexts(group == kSignature ? kHooks : kSignature)[0].smallest;
    group == kSignature ? Pair(lists, other) : Pair(other, lists);
    Merit merit{&lists};
    for (const ExprId observation : setting_.separation.crossed[group])
      merit.crossed.push_back(TryNumber(instantiator_.evaluator(), observation));
    merit.waivers = WaiversInForce(instantiator_.evaluator());
    return merit;
  }

  // A constant that stands in for a uniform term cannot be right for two of its values.
  std::vector<const Lists*> ChooseSignatures() {
    std::vector<Merit> merits;
    std::vector<int64_t> first_values;
    for (const Context& context : SmallestContexts(kSignature)) {
      merits.push_back(Weigh(kSignature, context.smallest));
      size_t i = 0;
      for (const ExprId term : setting_.survey.uniform_terms) {
        const int64_t value = TryNumber(instantiator_.evaluator(), term);
        if (merits.size() == 1) first_values.push_back(value);
        merits.back().shows.insert(2 * term + (value == first_values[i++] ? 0 : 1));
      }
    }
    return ChooseRepresentatives(std::move(merits));
  }

  std::vector<const Lists*> ChooseHooks() {
    const Separation& separation = setting_.separation;
    instantiator_.treatments = separation.treatments;
    for (const uint32_t statement : separation.needed_statements)
      instantiator_.treatments[statement] = Treatment::kMark;
    std::vector<Merit> merits;
    std::set<int64_t> shown;
    const auto weigh = [&](const Lists& lists) {
      Merit merit = Weigh(kHooks, lists);
      if (separation.needed_statements.empty() || setting_.is_dominated) return merit;
      try {
        instantiator_.LayOut();
        instantiator_.Generate();
      } catch (const SpecFault&) {
        return merit;  // The pass over the hooks reports it.
      }
      std::vector<bool> is_generated(plan_.spec_.code.size());
      for (const Instruction& instruction : instantiator_.instance().code)
        is_generated[instruction.statement.index] = true;
      for (const uint32_t statement : separation.needed_statements) {
        if (is_generated[statement]) merit.shows.insert(statement);
      }
      return merit;
    };
    for (const Context& context : SmallestContexts(kHooks)) {
      merits.push_back(weigh(context.smallest));
      shown.insert(merits.back().shows.begin(), merits.back().shows.end());
    }
    // Long lists cost more, so one is kept only for a statement that no short one has.
    for (const Context& context : SmallestContexts(kHooks)) {
      for (size_t i = 0;
           i < context.cover.size() && shown.size() < separation.needed_statements.size() &&
           !setting_.is_dominated;
           ++i) {
        Merit merit = weigh(context.cover[i]);
        if (std::ranges::includes(shown, merit.shows)) continue;
        shown.insert(merit.shows.begin(), merit.shows.end());
        merits.push_back(std::move(merit));
      }
    }
    return ChooseRepresentatives(std::move(merits));
  }

  void VarySignature(const std::vector<const Lists*>& hooks) {
    std::vector<const Lists*> signatures;
    for (const Context& context : contexts(kSignature)) {
      signatures.push_back(&context.smallest);
      for (const Lists& lists : CoverOf(kSignature, context)) signatures.push_back(&lists);
    }
    const size_t pairs = signatures.size() * hooks.size();
    Thin(pairs, pairs, "signatures", [&](size_t i) {
      One(Batch::Purpose::kSignature, *signatures[i % signatures.size()],
          *hooks[i / signatures.size()]);
    });
  }

  void VaryHooks(const std::vector<const Lists*>& signatures) {
    if (setting_.survey.groups[kHooks].lists.empty()) return;
    const size_t pairs = signatures.size() * contexts(kHooks).size();
    // A batch is several long cases, each run more than once.
    Thin(pairs, 16 * pairs, "hook lists", [&](size_t i) {
      const Context& context = contexts(kHooks)[i % contexts(kHooks).size()];
      if (!Pair(*signatures[i / contexts(kHooks).size()], context.smallest)) return;
      std::vector<Case> cases = {case_};
      for (const Lists& lists : CoverOf(kHooks, context)) Assign(lists, cases.emplace_back(case_));
      visit_({Batch::Purpose::kHooks, cases});
    });
  }

  void VaryFrame() {
    std::array<std::vector<const Lists*>, kGroups> shapes;
    for (const Group group : {kSignature, kHooks}) {
      for (const Context& context : contexts(group)) {
        if (context.has_new_frame) shapes[group].push_back(&context.smallest);
      }
    }
    const size_t width = shapes[kSignature].size();
    const size_t pairs = width * shapes[kHooks].size();
    Thin(pairs, pairs / 4, "frames", [&](size_t i) {
      One(Batch::Purpose::kFrame, *shapes[kSignature][i % width], *shapes[kHooks][i / width]);
    });
  }

  void VaryEncoding(const Lists& signature, const Lists& hooks) {
    std::vector<uint32_t> free;
    size_t combinations = 1;
    for (const uint32_t input : setting_.survey.cosmetic_scalars) {
      if (setting_.survey.scalars.contains(input)) continue;
      free.push_back(input);
      combinations = std::min(combinations * plan_.candidates_[input].size(), kMostEncodings + 1);
    }
    if (combinations > kMostEncodings)
      bounds_.insert(fmt::format(
          "only {} settings of the inputs that change nothing but the encoding were tried",
          kMostEncodings));
    for (size_t combination = 0; combination < combinations; ++combination) {
      size_t rest = combination;
      for (const uint32_t input : free) {
        const std::vector<Value>& values = plan_.candidates_[input];
        case_.inputs[input] = values[rest % values.size()];
        rest /= values.size();
      }
      if (Pair(signature, hooks) && IsAllowed(instantiator_.evaluator(), true))
        visit_({Batch::Purpose::kEncoding, {&case_, 1}});
      if (plan_.must_encode_ &&
          Pair(contexts(kSignature).back().smallest, contexts(kHooks).back().smallest) &&
          IsAllowed(instantiator_.evaluator(), true)) {
        visit_({Batch::Purpose::kEncoding, {&case_, 1}});
      }
    }
  }

  const Plan& plan_;
  size_t index_;
  const ScalarSetting& setting_;
  const std::function<void(const Batch&)>& visit_;
  std::array<bool, kGroups> only_smallest_;
  Case case_;
  Instantiator instantiator_;
  Bounds bounds_;
};

Bounds Plan::ForEachBatch(size_t setting, const std::function<void(const Batch&)>& visit,
                          std::array<bool, kGroups> only_smallest) const {
  return Visit(*this, setting, visit, only_smallest).Run();
}

}  // namespace trampc

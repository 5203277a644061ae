#include "compiler/diff/calls.h"

#include <fmt/format.h>

#include <utility>

namespace trampc::diff {
namespace {

// A callee that is shown a view.
bool IsHook(const Side& side, const Call& call) {
  return std::ranges::any_of(side.promises.Of(call),
                             [](const Promise& it) { return !it.name.empty(); });
}

std::string Where(const Promise& promise) {
  return Describe(promise.position, promise.is_bit_field);
}

std::string WhereExactly(const Promise& promise) {
  return Where(promise) + (promise.address && !promise.name.empty()
                               ? fmt::format(" ({}{:+})", promise.origin.name,
                                             *promise.address - promise.origin.offset)
                               : "");
}

Difference Narrowed(std::string_view name, const BitField& was, const BitField& now) {
  return {"promise moved", std::string(name), Impact::kBreaking,
          fmt::format("`{}` narrows from {} to {}; a hook that reads the old width can get other "
                      "fields with it",
                      name, DescribeBits(was.shift, was.width), DescribeBits(now.shift, now.width)),
          now.span};
}

// The index in Spec::bit_fields of what a promise names, such as "func_meta.count".
uint32_t FindField(const Side& side, std::string_view name) {
  const Spec& spec = side.spec;
  for (uint32_t row = 0; row < spec.rows.size(); ++row) {
    for (uint32_t field = 0; spec.rows[row].bits != kNoIndex && field < spec.bit_fields.size();
         ++field) {
      if (spec.bit_fields[field].bits == spec.rows[row].bits &&
          side.promises.FieldName(row, field) == name)
        return field;
    }
  }
  return kNoIndex;
}

void AddUnmatched(const Side& side, const Call& call, const Side& other, bool side_is_old,
                  const std::string& cause, Differences& differences) {
  const char* const topic = side_is_old ? "promise removed" : "promise added";
  for (const Promise& promise : side.promises.Of(call)) {
    if (promise.name.empty() || differences.Has(topic, promise.name)) continue;
    const uint32_t twin = promise.is_bit_field ? FindField(other, promise.name)
                                               : IndexOf(other.spec.rows, promise.name);
    if (twin == kNoIndex) {
      differences.Add({topic, std::string(promise.name),
                       side_is_old ? Impact::kBreaking : Impact::kCompatible,
                       fmt::format("`{}` is {} promised at {}", promise.name,
                                   side_is_old ? "no longer" : "now", WhereExactly(promise)),
                       promise.span, side_is_old, cause});
    } else if (promise.is_bit_field && !side_is_old &&
               !differences.Has("promise moved", promise.name)) {
      // The bits that a field gave up show only in a case that puts something there.
      const BitField& was = other.spec.bit_fields[twin];
      const BitField& now = side.spec.bit_fields[FindField(side, promise.name)];
      const bool is_shown = std::ranges::any_of(side.promises.Of(call), [&](const Promise& it) {
        const BitField bits{.shift = it.position.shift, .width = it.position.width};
        return it.is_bit_field && it.position.offset == promise.position.offset &&
               (bits.mask() & was.mask() & ~now.mask()) != 0;
      });
      if (was.shift == now.shift && is_shown) differences.Add(Narrowed(promise.name, was, now));
    }
  }
}

// Only who shares a word with whom matters, so owners are numbered as they are first compared.
std::vector<Promise> NumberOwners(std::span<const Promise> promises, std::vector<int64_t>& owners) {
  std::vector<Promise> numbered(promises.begin(), promises.end());
  for (Promise& promise : numbered) {
    if (promise.meaning.claim != ClaimKind::kOwns) continue;
    const int64_t owner = promise.meaning.number;
    promise.meaning.number = std::ranges::find(owners, owner) - owners.begin();
    if (promise.meaning.number == std::ssize(owners)) owners.push_back(owner);
  }
  return numbered;
}

class CallComparison {
 public:
  CallComparison(const Side& before, const Side& after, const FrameComparison& frames,
                 Differences& differences)
      : old_(before), new_(after), frames_(frames), differences_(differences) {}

  // Which calls are really made is for the machine to say.
  void CompareAll() {
    const std::vector<Call>& calls = new_.promises.calls();
    size_t last_hook = 0;
    for (const Call& call : old_.promises.calls()) {
      const size_t twin = call.is_excused ? calls.size() : FindTwin(call);
      if (twin == calls.size()) continue;
      is_paired_[twin] = true;
      if (IsHook(old_, call) && std::exchange(last_hook, twin) > twin) {
        differences_.Add({"call order", call.callee->name, Impact::kCompatible,
                          fmt::format("the calls of `{}` come in another order", call.callee->name),
                          calls[twin].span});
      }
      CompareConventions(*call.callee, *calls[twin].callee);
      Compare(call, calls[twin]);
    }
    for (size_t i = 0; i < calls.size(); ++i) {
      if (!is_paired_[i]) AddUnmatched(new_, calls[i], old_, false, "", differences_);
    }
  }

 private:
  // The next new call of that address. If the new code adds calls of it, any may be the old one.
  size_t FindTwin(const Call& call) {
    const std::vector<Call>& calls = new_.promises.calls();
    const auto has_target = [&](const Call& it) {
      return !it.is_excused && SameScalar(it.target, call.target);
    };
    const auto find_from = [&](size_t i) {
      while (i < calls.size() && (is_paired_[i] || !has_target(calls[i]))) ++i;
      return i;
    };
    while (first_free_ < calls.size() && is_paired_[first_free_]) ++first_free_;
    const size_t next = find_from(first_free_);
    if (next == calls.size() || AreAlike(call, calls[next]) ||
        std::ranges::count_if(calls, has_target) <=
            std::ranges::count_if(old_.promises.calls(), has_target))
      return next;
    for (size_t i = next; i < calls.size(); i = find_from(i + 1)) {
      if (AreAlike(call, calls[i])) return i;
    }
    return next;
  }

  // They are promised the same, whoever owns which word.
  bool AreAlike(const Call& was, const Call& now) const {
    std::vector<int64_t> old_owners;
    std::vector<int64_t> new_owners;
    return std::ranges::equal(NumberOwners(old_.promises.Of(was), old_owners),
                              NumberOwners(new_.promises.Of(now), new_owners),
                              &Promise::SaysTheSame);
  }

  void CompareConventions(const Callee& was, const Callee& now) {
    const Convention& followed = old_.spec.conventions[was.convention];
    const Convention& expected = new_.spec.conventions[now.convention];
    if (followed.Serves(expected) && followed.stack_alignment <= expected.stack_alignment) return;
    differences_.Add({"convention", was.contract, Impact::kBreaking,
                      fmt::format("`{}` must follow another convention", was.contract), now.span});
  }

  void Compare(const Call& was, const Call& now) {
    const std::vector<Promise> old_promises = NumberOwners(old_.promises.Of(was), old_owners_);
    const std::vector<Promise> new_promises = NumberOwners(new_.promises.Of(now), new_owners_);
    if (std::ranges::equal(old_promises, new_promises, &Promise::SaysTheSame)) return;

    std::vector<const Promise*> lost;
    std::vector<const Promise*> gained;
    lost.reserve(old_promises.size());
    gained.reserve(new_promises.size());
    for (const Promise& promise : old_promises) lost.push_back(&promise);
    for (const Promise& promise : new_promises) gained.push_back(&promise);
    const auto pair_by = [&](const auto& belong_together) {
      std::erase_if(lost, [&](const Promise* a) {
        const auto b = std::ranges::find_if(
            gained, [&](const Promise* it) { return belong_together(*a, *it); });
        if (b == gained.end()) return false;
        if (!a->SaysTheSame(**b)) ReportChanged(*a, **b);
        gained.erase(b);
        return true;
      });
    };
    using P = const Promise&;
    pair_by([](P a, P b) { return a.SaysTheSame(b); });
    pair_by([](P a, P b) { return a.name == b.name && a.meaning == b.meaning; });
    pair_by(
        [](P a, P b) { return a.name == b.name && a.position == b.position && !Where(a).empty(); });
    pair_by([](P a, P b) { return !a.name.empty() && a.name == b.name; });
    pair_by([](P a, P b) { return a.position == b.position && a.meaning == b.meaning; });
    for (const Promise* promise : lost) ReportAlone(old_, *promise, true);
    for (const Promise* promise : gained) ReportAlone(new_, *promise, false);
  }

  void ReportAlone(const Side& side, const Promise& promise, bool is_lost) {
    const char* const topic = is_lost ? "promise removed" : "promise added";
    const std::string subject(promise.subject);
    if (differences_.Has(topic, subject) && !promise.meaning.is_demand()) return;
    const char* const verb = is_lost ? "no longer" : "now";
    if (promise.meaning.is_demand()) {
      return differences_.Add({is_lost ? "demand removed" : "demand added", subject,
                               is_lost ? Impact::kCompatible : Impact::kBreaking,
                               fmt::format("the code {} expects of `{}` {}", verb, subject,
                                           Describe(promise.meaning, side.input())),
                               promise.span, is_lost});
    }
    differences_.Add(
        {topic, subject, is_lost ? Impact::kBreaking : Impact::kCompatible,
         promise.name.empty()
             ? fmt::format("`{}` is {} promised {}", subject, verb, Describe(promise, side.input()))
             : fmt::format("`{}` is {} promised at {}", subject, verb, WhereExactly(promise)),
         promise.span, is_lost,
         is_lost ? frames_.CauseOfLoss(promise) : frames_.CauseAt(promise.address)});
  }

  // A hook that reads the old width still gets the whole value.
  bool WidensHarmlessly(const Promise& was, const Promise& now) const {
    const int64_t largest = was.meaning.claim == ClaimKind::kHolds ? now.meaning.number
                                                                   : new_.instance().frame.size / 8;
    return was.position.shift == now.position.shift && was.position.width < now.position.width &&
           largest >> was.position.width == 0;
  }

  void ReportMovedField(const Promise& was, const Promise& now) {
    const Position& from = was.position;
    const Position& to = now.position;
    // If only the word moved, its own row says so.
    if (from.shift == to.shift && from.width == to.width) return;
    const std::string name(was.name);
    if (from.shift == to.shift && to.width < from.width)
      return differences_.Add(Narrowed(name, {.shift = from.shift, .width = from.width},
                                       {.span = now.span, .shift = to.shift, .width = to.width}));
    const bool is_harmless = WidensHarmlessly(was, now);
    differences_.Add({is_harmless ? "promise widened" : "promise moved", name,
                      is_harmless ? Impact::kCompatible : Impact::kBreaking,
                      fmt::format("`{}` {} from {} to {}", name, is_harmless ? "widens" : "moves",
                                  DescribeBits(from.shift, from.width), WhereExactly(now)),
                      now.span});
  }

  void ReportChanged(const Promise& was, const Promise& now) {
    const std::string subject(was.subject);
    const auto add = [&](const char* topic, Impact impact, const auto& describe) {
      if (!differences_.Has(topic, subject))
        differences_.Add(
            {topic, subject, impact, describe(), now.span, false, frames_.CauseOfLoss(was)});
    };
    if (was.name != now.name) {
      add("promise renamed", Impact::kBreaking, [&] {
        return fmt::format("`{}` is renamed `{}`, which breaks only source that names it", subject,
                           now.name);
      });
    } else if (was.name.empty()) {
      add("contract", Impact::kBreaking, [&] {
        return fmt::format("`{}` is promised {}, and was promised {}", subject,
                           Describe(now, new_.input()), Describe(was, old_.input()));
      });
    } else if (was.is_bit_field && now.is_bit_field && was.position != now.position) {
      ReportMovedField(was, now);
    } else if (was.position != now.position) {
      add("promise moved", Impact::kBreaking, [&] {
        return fmt::format("`{}` moves from {} to {}", subject, WhereExactly(was),
                           WhereExactly(now));
      });
    }
    if (was.name.empty() || was.meaning == now.meaning) return;
    const bool is_stronger =
        was.meaning.claim == ClaimKind::kReads && now.meaning.claim == ClaimKind::kHolds;
    const bool has_owner =
        was.meaning.claim == ClaimKind::kOwns && now.meaning.claim == ClaimKind::kOwns;
    add(is_stronger ? "promise strengthened"
        : has_owner ? kOwnerTopic
                    : "promise changed",
        is_stronger ? Impact::kCompatible : Impact::kBreaking, [&] {
          return fmt::format("`{}`, at {}, holds {} instead of {}", subject, WhereExactly(now),
                             Describe(now.meaning, new_.input()),
                             Describe(was.meaning, old_.input()));
        });
  }

  const Side& old_;
  const Side& new_;
  const FrameComparison& frames_;
  Differences& differences_;
  std::vector<bool> is_paired_ = std::vector<bool>(new_.promises.calls().size());
  size_t first_free_ = 0;
  std::vector<int64_t> old_owners_;
  std::vector<int64_t> new_owners_;
};

}  // namespace

void ComparePromises(const Side& before, const Side& after, const FrameComparison& frames,
                     Differences& differences) {
  CallComparison(before, after, frames, differences).CompareAll();
}

void FindUnmatchedPromises(const Side& side, const Side& other, bool side_is_old,
                           const std::string& cause, Differences& differences) {
  for (const Call& call : side.promises.calls())
    AddUnmatched(side, call, other, side_is_old, cause, differences);
}

}  // namespace trampc::diff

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
                               ? fmt::format(" (rbp{:+})", *promise.address)
                               : "");
}

std::string SubjectOf(const Call& call, const Promise& promise) {
  return promise.name.empty() ? call.callee->contract : std::string(promise.name);
}

// "the address of `ctx` in rdi"
std::string Claim(const Side& side, const Promise& promise) {
  const std::string place = Where(promise);
  return Describe(promise.meaning, side.input()) + (place.empty() ? "" : " in " + place);
}

// The change of the frame that took an old promise's word away from where its view looks.
std::string FrameCause(const Side& before, const Promise& promise, const FrameComparison& frames) {
  const uint32_t view = IndexOf(before.spec.views, promise.position.view);
  const uint32_t slot = SlotAt(before.instance().frame, promise.address);
  if (view == kNoIndex || slot == kNoIndex) return "";
  return frames.CauseBetween(slot, before.spec.views[view].base);
}

Difference Narrowed(std::string_view name, const BitField& was, const BitField& now) {
  return {"promise moved", std::string(name), Impact::kBreaking,
          fmt::format("`{}` narrows from {} to {}; a hook that reads the old width can get other "
                      "fields with it",
                      name, DescribeBits(was.shift, was.width), DescribeBits(now.shift, now.width)),
          now.span};
}

class CallComparison {
 public:
  CallComparison(const Side& before, const Side& after, const FrameComparison& frames,
                 Differences& differences)
      : old_(before), new_(after), frames_(frames), differences_(differences) {}

  void CompareAll() {
    const std::vector<Call>& calls = new_.promises.calls();
    std::vector<bool> is_paired(calls.size());
    size_t first_free = 0;
    size_t last_hook = 0;
    for (const Call& call : old_.promises.calls()) {
      while (first_free < calls.size() && is_paired[first_free]) ++first_free;
      size_t twin = first_free;
      while (twin < calls.size() &&
             (is_paired[twin] || !SameScalar(calls[twin].target, call.target)))
        ++twin;
      const bool is_hook = IsHook(old_, call);
      if (twin == calls.size()) {
        differences_.Add(
            {"call removed", call.callee->name, is_hook ? Impact::kBreaking : Impact::kCompatible,
             fmt::format("a call of `{}` is gone", call.callee->name), call.span, true});
        continue;
      }
      is_paired[twin] = true;
      if (is_hook) CompareTurns(call, calls[twin], std::exchange(last_hook, twin) > twin);
      Compare(call, calls[twin]);
    }
    for (size_t i = 0; i < calls.size(); ++i) {
      if (is_paired[i]) continue;
      differences_.Add({"call added", calls[i].callee->name, Impact::kCompatible,
                        fmt::format("a call of `{}` is added", calls[i].callee->name),
                        calls[i].span});
    }
  }

 private:
  void CompareTurns(const Call& was, const Call& now, bool overtakes) {
    const std::string& name = was.callee->name;
    if (was.follows_body != now.follows_body) {
      differences_.Add({"call phase", name, Impact::kBreaking,
                        fmt::format("`{}` {} follows the call of the function's body", name,
                                    now.follows_body ? "now" : "no longer"),
                        now.span});
    } else if (overtakes) {
      differences_.Add({"call order", name, Impact::kCompatible,
                        fmt::format("the calls of `{}` come in another order", name), now.span});
    }
  }

  void Compare(const Call& was, const Call& now) {
    const std::span<const Promise> old_promises = old_.promises.Of(was);
    const std::span<const Promise> new_promises = new_.promises.Of(now);
    if (std::ranges::equal(old_promises, new_promises, &Promise::SaysTheSame)) return;

    std::vector<const Promise*> lost;
    std::vector<const Promise*> gained;
    for (const Promise& promise : old_promises) lost.push_back(&promise);
    for (const Promise& promise : new_promises) gained.push_back(&promise);
    const auto pair_by = [&](const auto& belong_together) {
      std::erase_if(lost, [&](const Promise* a) {
        const auto b = std::ranges::find_if(
            gained, [&](const Promise* it) { return belong_together(*a, *it); });
        if (b == gained.end()) return false;
        if (!a->SaysTheSame(**b)) ReportChanged(was, *a, **b);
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
    for (const Promise* promise : lost) ReportAlone(old_, was, *promise, true);
    for (const Promise* promise : gained) ReportAlone(new_, now, *promise, false);
  }

  void ReportAlone(const Side& side, const Call& call, const Promise& promise, bool is_lost) {
    const char* const topic = is_lost ? "promise removed" : "promise added";
    const std::string subject = SubjectOf(call, promise);
    if (differences_.Has(topic, subject)) return;
    const char* const verb = is_lost ? "no longer" : "now";
    differences_.Add(
        {topic, subject, is_lost ? Impact::kBreaking : Impact::kCompatible,
         promise.name.empty()
             ? fmt::format("`{}` is {} promised {}", subject, verb, Claim(side, promise))
             : fmt::format("`{}` is {} promised at {}", subject, verb, WhereExactly(promise)),
         promise.span, is_lost,
         is_lost ? FrameCause(old_, promise, frames_) : frames_.CauseAt(promise.address)});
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

  void ReportChanged(const Call& call, const Promise& was, const Promise& now) {
    const std::string subject = SubjectOf(call, was);
    const auto add = [&](const char* topic, Impact impact, const auto& describe) {
      if (!differences_.Has(topic, subject))
        differences_.Add(
            {topic, subject, impact, describe(), now.span, false, FrameCause(old_, was, frames_)});
    };
    if (was.name != now.name) {
      add("promise renamed", Impact::kBreaking, [&] {
        return fmt::format("`{}` is renamed `{}`, which breaks only source that names it", subject,
                           now.name);
      });
    } else if (was.name.empty()) {
      add("contract", Impact::kBreaking, [&] {
        return fmt::format("`{}` is promised {}, and was promised {}", subject, Claim(new_, now),
                           Claim(old_, was));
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
    add(is_stronger ? "promise strengthened" : "promise changed",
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
};

struct Breach {
  std::string subject;
  const Fault* fault;
  const Promise* promise;  // Null if the fault is not at a claim.
};

// After a read of nothing the checker lets the value pass, so a later callee may be handed it.
bool ReachesCallee(const Side& side, const Fault& fault) {
  if (!CanBreakPromises(fault.check)) return false;
  bool has_happened = false;
  for (const Instruction& instruction : side.instance().code) {
    has_happened |= side.instance().SourceOf(instruction).span == fault.span;
    if (has_happened && instruction.action.is(ClaimKind::kHolds)) return true;
  }
  return false;
}

std::vector<Breach> BreachesOf(const Side& side, const Faults& faults) {
  std::vector<Breach> breaches;
  const auto find = [&](const Fault& fault) -> std::optional<Breach> {
    for (const Call& call : side.promises.calls()) {
      for (const Promise& promise : side.promises.Of(call)) {
        if (side.instance().SourceOf(side.instance().code[promise.instruction]).span == fault.span)
          return Breach{SubjectOf(call, promise), &fault, &promise};
      }
    }
    if (fault.check != Check::kCallee && !ReachesCallee(side, fault)) return std::nullopt;
    return Breach{"calls", &fault, nullptr};
  };
  for (const Fault& fault : faults.found) {
    if (std::optional<Breach> breach = find(fault)) breaches.push_back(std::move(*breach));
  }
  return breaches;
}

const Promise* FindPromise(const Side& side, std::string_view name) {
  for (const Call& call : side.promises.calls()) {
    const auto found = std::ranges::find(side.promises.Of(call), name, &Promise::name);
    if (found != side.promises.Of(call).end()) return &*found;
  }
  return nullptr;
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

}  // namespace

bool CanBreakPromises(Check check) {
  using enum Check;
  return std::ranges::count(std::array{kView, kOwnership, kCallee, kUnwritten, kSpoiled, kBounds},
                            check) > 0;
}

void ComparePromises(const Side& before, const Side& after, const FrameComparison& frames,
                     Differences& differences) {
  CallComparison(before, after, frames, differences).CompareAll();
}

void FindBrokenPromises(Side& before, Side& after, const FrameComparison& frames,
                        Differences& differences) {
  const Faults faults = after.Examine(true);
  const std::vector<Breach> breaches = BreachesOf(after, faults);
  if (breaches.empty()) return;
  const Faults old_faults = before.Examine(false);
  const std::vector<Breach> old_breaches = BreachesOf(before, old_faults);
  for (const Breach& breach : breaches) {
    const auto count = [&](const std::vector<Breach>& list) {
      return std::ranges::count(list, breach.subject, &Breach::subject);
    };
    const bool is_row = breach.promise != nullptr && !breach.promise->name.empty();
    const Promise* was = is_row ? FindPromise(before, breach.subject) : nullptr;
    const bool is_told = std::ranges::any_of(differences.all, [&](const Difference& it) {
      return it.impact == Impact::kBreaking &&
             (it.subject == breach.subject || (!is_row && it.topic == "call removed"));
    });
    // A new promise that is not kept is a finding, but breaks no hook that exists.
    if (count(breaches) <= count(old_breaches) || is_told || (is_row && was == nullptr)) continue;

    Difference difference{
        "promise broken", breach.subject, Impact::kBreaking,
        fmt::format("{}: {}",
                    breach.promise != nullptr
                        ? "`" + breach.subject + "` no longer gets what was promised"
                        : "hooks can no longer rely on their calls",
                    breach.fault->explanation.message),
        breach.fault->span};
    if (was != nullptr) {
      difference.summary = fmt::format("`{}` is no longer kept: {}", breach.subject,
                                       breach.fault->explanation.message);
      difference.cause = FrameCause(before, *was, frames);
    }
    if (difference.cause.empty()) difference.cause = frames.FirstCause();
    differences.Add(std::move(difference));
  }
}

void FindUnmatchedPromises(const Side& side, const Side& other, bool side_is_old,
                           const std::string& cause, Differences& differences) {
  const char* const topic = side_is_old ? "promise removed" : "promise added";
  for (const Call& call : side.promises.calls()) {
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
}

}  // namespace trampc::diff

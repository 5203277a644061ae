#include "compiler/diff/prove/proof.h"

#include "compiler/check/prove/sizes.h"
#include "compiler/diff/prove/call_watcher.h"
#include "compiler/diff/prove/likeness.h"
#include "compiler/diff/prove/shared_inputs.h"

namespace trampc::prove {
namespace {

// Two specs on the cases that the first accepts.
class PairTerms {
 public:
  PairTerms(const SpecPair& specs, const Spec& lead, const Spec& other, SharedInputs& shared,
            Attempt& current)
      : pair(specs),
        inputs(shared),
        attempt(current),
        before(lead, attempt.unknowns, inputs.Policy(lead)),
        after(other, attempt.unknowns, inputs.Policy(other)) {
    for (const Requirement& rule : lead.requirements)
      attempt.solver.Assume(before.Admits(rule) & before.alarms.goes_on);
  }

  void Ask(const Spec& spec, Span span, std::string_view topic, Bool fails) {
    questions.push_back({&spec, {span, {}, "", {fails}}, false, topic});
  }
  void AskOfUnmodelled(const SpecTerms& terms, Bool is_excused) {
    for (const Alarm& alarm : terms.alarms.all) {
      if (!alarm.check) questions.push_back({&terms.spec, alarm, is_excused});
    }
  }
  void Settle() { attempt.Settle(std::exchange(questions, {}), pair.breaks, pair.progress); }
  // Shows the caller one such case.
  bool MayHave(Bool difference) { return attempt.Find(difference, pair.breaks).has_value(); }

  const SpecPair& pair;
  SharedInputs& inputs;
  Attempt& attempt;
  SpecTerms before;
  SpecTerms after;
  std::vector<Question> questions;
};

DiffProof Try(const SpecPair& pair, const Spec& lead, const Spec& other, bool heeds_assumptions,
              bool (*prove)(PairTerms&, Part), Part part) {
  std::optional<SharedInputs> inputs;
  try {
    inputs.emplace(pair.joint, lead, other);
  } catch (const OutOfEffort&) {
    return {{false, {"an input changed its type, so nothing was proved"}}, true};
  }
  if (inputs->narrower != nullptr)
    return {{false,
             {"`" + inputs->narrower->name +
              "` no longer takes all that it took, so nothing was proved"}},
            true};
  DiffProof proof;
  static_cast<Proof&>(proof) = TryToProve(
      inputs->spec,
      [&] { return MeasureSizes(lead, inputs->spec, heeds_assumptions, inputs->Policy(lead)); },
      pair.effort,
      [&](Attempt& attempt) {
        PairTerms terms(pair, lead, other, *inputs, attempt);
        proof.may_differ = prove(terms, part);
      });
  return proof;
}

// Like all of these, it returns whether the two may differ.
bool FindRefusals(PairTerms& terms, Part /*part*/) {
  Bool is_refused = false;
  for (const Requirement& rule : terms.after.spec.requirements)
    is_refused |= !terms.after.Admits(rule);
  return terms.MayHave(is_refused | !terms.after.alarms.goes_on);
}

void AskOfLimits(PairTerms& terms, Bool is_excused) {
  if (!terms.before.code || !terms.after.code) return;
  CodeTerms& was = *terms.before.code;
  CodeTerms& now = *terms.after.code;
  const Spec& spec = terms.after.spec;
  const Bool has_origin = !now.encoding.origin.options.empty();
  terms.Ask(spec, spec.setting(Setting::kMaxDistance).span, "every address is still in reach",
            has_origin & ((now.encoding.max_distance < was.encoding.max_distance) |
                          !AreEqual(was.encoding.origin, now.encoding.origin)));
  terms.Ask(spec, {}, "every address still fits its field",
            Without(now.refuses_far_address, was.refuses_far_address | is_excused));
  if (!terms.attempt.solver.May(now.encoding.max_size < was.encoding.max_size)) return;
  terms.Ask(spec, spec.setting(Setting::kMaxSize).span, "the code still fits",
            Without(now.IsLongerThan(now.encoding.max_size),
                    is_excused | now.IsLongerThan(was.encoding.max_size) |
                        was.IsLongerThan(was.encoding.max_size)));
}

bool ShowStillAccepted(PairTerms& terms, Part /*part*/) {
  auto& [pair, inputs, attempt, before, after, questions] = terms;
  before.Compile();
  std::vector<Bool> admits;
  for (const Requirement& rule : after.spec.requirements) admits.push_back(after.Admits(rule));
  after.Compile();
  Bool is_mended = Without(after.alarms.goes_on, before.alarms.goes_on);
  for (const Bool is_met : admits) is_mended &= is_met;
  const bool compiles_more = terms.MayHave(is_mended);
  attempt.solver.Assume(before.alarms.goes_on);
  // A refusal that only a new feature brings about is no break.
  const Bool is_excused = inputs.UseNewInputs(attempt.unknowns);

  for (size_t i = 0; i < admits.size(); ++i)
    terms.Ask(after.spec, after.spec.requirements[i].span, "this rule is met",
              !(admits[i] | is_excused));
  terms.Settle();
  for (const Bool is_met : admits) attempt.solver.Assume(is_met);
  for (const Alarm& alarm : after.alarms.all) {
    using enum Check;
    const bool stops = alarm.check == kEvaluation || alarm.check == kBitOverflow ||
                       alarm.check == kDisplacement || alarm.check == kJumpRange;
    if (stops) questions.push_back({&after.spec, alarm, is_excused});
  }
  AskOfLimits(terms, is_excused);
  terms.AskOfUnmodelled(before, false);
  terms.AskOfUnmodelled(after, false);
  terms.Settle();
  for (const Field* field : inputs.wider)
    attempt.bounds.insert("cases in which old hooks are beside a new value of `" + field->name +
                          "` were only searched");
  // No break is looked for in the cases that the old spec assumes away, but they may differ.
  const bool may_hide_change =
      !before.spec.assumptions.empty() &&
      terms.MayHave(!(HaveSameFrame(before, after) & HaveSameCode(before, after)));
  return terms.MayHave(!after.alarms.goes_on) || compiles_more || may_hide_change ||
         (after.code && before.code &&
          terms.MayHave(!Equal(before.code->encoding.max_size, after.code->encoding.max_size)));
}

// A fault is no break where the old code had it too, or left it to luck.
void AskOfNewFaults(PairTerms& terms, size_t first_new, Bool is_same) {
  SpecTerms& before = terms.before;
  std::map<std::pair<Check, Subject>, Bool> had;
  Bool goes_by_layout = false;
  // After an edit the terms forget more than the machine, so the old code may not have such a
  // fault.
  const bool are_certain = std::ranges::none_of(
      before.spec.code, [](const Statement& it) { return it.action.is(ClaimKind::kEdits); });
  for (const Alarm& alarm : before.alarms.all) {
    if (!alarm.check || !are_certain) continue;
    for (size_t i = 0; i < alarm.whens.size(); ++i)
      had[{*alarm.check, alarm.subjects[i]}] |= alarm.whens[i];
    using enum Check;
    if (alarm.check == kArguments || alarm.check == kView || alarm.check == kResult)
      goes_by_layout |= alarm.when() & before.IsWaived(*alarm.check);
  }
  goes_by_layout &= !Equal(before.frame.size, terms.after.frame.size);
  for (Alarm alarm : std::span(terms.after.alarms.all).subspan(first_new)) {
    // What comes of such a read is a fault of its own.
    if (!alarm.check || alarm.check == Check::kSpoiled || !before.alarms.Heeds(*alarm.check))
      continue;
    for (size_t i = 0; i < alarm.whens.size(); ++i)
      alarm.whens[i] &= !had[{*alarm.check, alarm.subjects[i]}];
    const Bool is_luck =
        before.IsWaived(*alarm.check) & (goes_by_layout | (alarm.check == Check::kStackAlignment));
    terms.questions.push_back({&terms.after.spec, alarm, is_same | is_luck});
  }
}

bool ShowNoBreak(PairTerms& terms, Part part) {
  auto& [pair, inputs, attempt, before, after, questions] = terms;
  Solver& solver = attempt.solver;
  for (const Requirement& rule : before.spec.assumptions) solver.Assume(before.Admits(rule));
  for (const Requirement& rule : after.spec.requirements) solver.Assume(after.Admits(rule));
  before.KeepTo(part);
  after.alarms.ignored = before.alarms.ignored;
  if (!solver.Find(true)) return false;
  before.Compile();
  after.Compile();
  solver.Assume(before.alarms.goes_on & after.alarms.goes_on);

  const Bool has_same_frame = HaveSameFrame(before, after);
  const Bool is_same = HaveSameCaller(before, after) & has_same_frame & HaveSameCode(before, after);
  if (!terms.MayHave(!is_same)) return false;
  terms.MayHave(!has_same_frame);
  terms.Ask(after.spec, {}, "a change to `caller` takes nothing from anyone",
            !KeepsDuties(before, after));
  if (!before.code || !after.code) {
    terms.Ask(after.spec, {}, "the code is not missed", before.code.has_value());
    terms.Settle();
    return true;
  }

  const size_t first_new = after.alarms.all.size();
  Vocabulary vocabulary(attempt.unknowns);
  CallWatcher watcher(before, after, vocabulary.words, part == Part::kStraying);
  before.Run(vocabulary, pair.progress, &watcher);
  watcher.TurnToNewCode(inputs.UseNewInputs(attempt.unknowns));
  solver.Unload();
  after.Run(vocabulary, pair.progress, &watcher);
  AskOfNewFaults(terms, first_new, is_same);
  for (const Alarm& alarm : watcher.Shortfalls())
    questions.push_back({&before.spec, alarm, is_same, "all that this gave is still given"});
  if (part == Part::kStraying) {
    Bool strays = false;
    for (const Alarm& alarm : before.alarms.all)
      strays |= alarm.check == Check::kBounds ? alarm.when() : false;
    terms.Ask(before.spec, {}, "nothing breaks where `bounds` is waived but does not fail",
              !(strays | is_same));
  }
  terms.AskOfUnmodelled(before, is_same);
  terms.AskOfUnmodelled(after, is_same);
  terms.Settle();
  return true;
}

}  // namespace

DiffProof ProveStillAccepted(const SpecPair& pair) {
  DiffProof proof = Try(pair, pair.before, pair.after, false, ShowStillAccepted, {});
  if (!proof.is_complete) return proof;
  // Whether the new one accepts more matters only to the verdict.
  const DiffProof reverse = Try(pair, pair.after, pair.before, false, FindRefusals, {});
  proof.may_differ |= reverse.may_differ || !reverse.is_complete;
  return proof;
}

DiffProof ProveNoBreak(const SpecPair& pair, Part part) {
  bool has_break = false;
  SpecPair watched = pair;
  watched.breaks = [&](const Case& input) {
    const bool breaks = pair.breaks(input);
    has_break |= breaks;
    return breaks;
  };
  DiffProof proof = Try(watched, pair.before, pair.after, true, ShowNoBreak, part);
  proof.has_cases_set_aside = has_break;
  return proof;
}

}  // namespace trampc::prove

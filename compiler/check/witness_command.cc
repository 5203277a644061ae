#include "compiler/check/witness_command.h"

#include <nlohmann/json.hpp>

#include "compiler/check/given_case.h"
#include "compiler/check/search/shrink.h"
#include "compiler/check/shortest_spelling.h"
#include "compiler/instantiate/work_limit.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

// After this much work on one witness, it stays as long as it is.
constexpr size_t kShorteningSteps = 64 * limits::kEvaluationSteps;

// Does what `check` does with a case, in search of one finding.
class FindingReplay {
 public:
  FindingReplay(const Spec& spec, const Finding& finding, const Case& witness)
      : spec_(spec), finding_(finding), examiner_(spec), standing_(StandingOf(witness)) {}

  std::optional<Finding> Run(const Case& input) {
    if (StandingOf(input) != standing_ || IsRefused()) return std::nullopt;
    CheckReport report;
    CheckGivenCase(spec_, examiner_, input, {}, report);
    for (Finding& found : report.findings) {
      if (found.check == finding_.check && found.span == finding_.span) return std::move(found);
    }
    return std::nullopt;
  }

 private:
  // Under another waiver, or outside the assumptions, the same fault would be another finding.
  using Standing = std::pair<uint64_t, bool>;

  Standing StandingOf(const Case& input) {
    examiner_.instantiator().Start(input);
    Evaluator& evaluator = examiner_.instantiator().evaluator();
    return {CoveringWaivers(spec_, finding_.check, WaiversInForce(evaluator)),
            IsAllowed(evaluator)};
  }

  bool IsRefused() {
    try {
      return examiner_.instantiator().FindRefusal().has_value();
    } catch (const SpecFault& fault) {
      // `check` stops at a requirement that cannot be worked out.
      return fault.check != finding_.check || fault.span != finding_.span;
    }
  }

  const Spec& spec_;
  const Finding& finding_;
  Examiner examiner_;
  Standing standing_;
};

bool GivesDerivedList(const Spec& spec, const Case& input) {
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    if (input.inputs[i].kind == Kind::kList && spec.inputs[i].fallback != kNoExpr) return true;
  }
  return false;
}

std::string QuotePath(const std::string& path) {
  return ShellQuote(path.starts_with('-') ? "./" + path : path);
}

void AddWitnessCommand(const Spec& spec, const CheckInvocation& invocation, Finding& finding) {
  const std::string program = "trampc check " + QuotePath(invocation.spec) +
                              (finding.waiver != kNoIndex ? " --no-waivers" : "");
  // With no case, the whole check runs again. That shows whatever no single case does.
  finding.command = program;
  if (!invocation.types.empty() &&
      (finding.check == Check::kDrift || finding.check == Check::kUnusedWaiver))
    finding.command += " --types " + QuotePath(invocation.types);
  if (!finding.witness || finding.access || finding.check == Check::kUnusedWaiver) return;

  FindingReplay replay(spec, finding, *finding.witness);
  // The whole check may miss what a given case shows, or report it at another line.
  const bool needs_options = invocation.gives_cases && !GivenInputs(spec, *finding.witness).empty();
  const auto spell = [&](const Case& witness) {
    const WorkLimit limit(kShorteningSteps);
    return ShortestSpelling(spec, witness, [&](const CaseSpelling& spelling, const Case& input) {
      try {
        return !(needs_options && spelling.Command("").empty()) && replay.Run(input);
      } catch (const WorkLimit::Reached&) {
        return false;
      }
    });
  };
  std::optional<CaseSpelling> shortest = spell(*finding.witness);
  // Once its lists follow from hooks, the case may shrink further.
  if (shortest && !invocation.gives_cases && GivesDerivedList(spec, *finding.witness)) {
    const std::optional<CaseSpelling> again =
        spell(Shrink(spec, shortest->Bind(spec), [&](const Case& input) {
          try {
            return replay.Run(input).has_value();
          } catch (const InputError&) {
            return false;
          }
        }));
    if (again && again->Command("").size() < shortest->Command("").size()) shortest = again;
  }
  if (!shortest) return;
  finding.command = shortest->Command(program);
  if (invocation.gives_cases) return;
  if (std::optional<Finding> shown = replay.Run(shortest->Bind(spec))) {
    finding.explanation = std::move(shown->explanation);
    finding.witness = std::move(shown->witness);
  }
}

}  // namespace

void AddWitnessCommands(const Spec& spec, const CheckInvocation& invocation, CheckReport& report) {
  for (Finding& finding : report.findings) {
    if (invocation.shows_waived || !finding.is_waived) AddWitnessCommand(spec, invocation, finding);
  }
}

}  // namespace trampc

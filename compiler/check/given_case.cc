#include "compiler/check/given_case.h"

#include <bit>

namespace trampc {

void CheckGivenCase(const Spec& spec, Examiner& examiner, const Case& input,
                    const CheckOptions& options, CheckReport& report) {
  Faults faults{.explains = true};
  try {
    examiner.Examine(input, faults);
  } catch (const std::length_error& limit) {
    ThrowPastLimit(spec, limit);
  }
  const uint64_t in_force = WaiversInForce(examiner.instantiator().evaluator());
  ++report.configurations;
  for (const LineBound& bound : faults.bounds) {
    std::string text = BoundText(spec, bound);
    if (std::ranges::count(report.bounds, text) == 0) report.bounds.push_back(std::move(text));
  }
  for (Fault& fault : faults.found) {
    const uint64_t covering = CoveringWaivers(spec, fault.check, in_force);
    const uint32_t waiver = covering != 0 ? std::countr_zero(covering) : kNoIndex;
    const auto is_the_same = [&](const Finding& known) {
      return known.check == fault.check && known.span == fault.span && known.waiver == waiver;
    };
    if (std::ranges::any_of(report.findings, is_the_same)) continue;
    report.findings.push_back({fault.check, fault.span, std::move(fault.explanation), waiver,
                               options.honours_waivers && covering != 0, input});
  }
}

}  // namespace trampc

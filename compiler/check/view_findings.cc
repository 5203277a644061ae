// Asks a view at a struct its questions, and turns the faults into findings.
#include <algorithm>

#include "compiler/check/view_questions.h"

namespace trampc {
namespace {

// A view's fault is there in every case, so only a waiver with no condition covers it.
bool Covers(const Spec& spec, const Waiver& waiver, Check check) {
  const Expr& condition = spec.exprs[waiver.condition];
  return condition.op == Op::kConstant && condition.number != 0 &&
         std::ranges::count(waiver.checks, check) > 0;
}

// As if each struct had only its declared members.
Case WithMadeUpOffsets(const Spec& spec, Case input) {
  for (const Struct& layout : spec.structs) {
    int64_t offset = layout.size;
    for (const StructMember& member : layout.members) {
      if (member.offset_input == kNoIndex) continue;
      offset = (offset + 7) / 8 * 8;
      input.inputs[member.offset_input] = Value::Int(std::min<int64_t>(offset, INT32_MAX));
      offset += member.size;
    }
  }
  return input;
}

}  // namespace

std::vector<Finding> FindViewFindings(const Spec& spec, const CheckOptions& options,
                                      const Case& any_case) {
  if (FindViewAtStruct(spec) == nullptr) return {};
  const FlatView view(spec);
  std::vector<ViewFault> faults = CheckFieldBounds(view);
  std::ranges::move(CheckPointerAccess(view), std::back_inserter(faults));
  if (options.types != nullptr)
    std::ranges::move(CheckDrift(view, *options.types), std::back_inserter(faults));

  const Case witness = WithMadeUpOffsets(spec, any_case);
  std::vector<Finding> findings;
  for (const ViewFault& found : faults) {
    const Fault& fault = found.fault;
    Finding finding{fault.check, fault.span, fault.explanation};
    const auto waiver = std::ranges::find_if(
        spec.waivers, [&](const Waiver& one) { return Covers(spec, one, fault.check); });
    if (waiver != spec.waivers.end()) {
      finding.waiver = waiver - spec.waivers.begin();
      finding.is_waived = options.honours_waivers;
    }
    if (found.witness) finding.witness = witness;
    finding.access = found.witness;
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace trampc

#include "tests/prove/verdicts.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "compiler/cases/case_json.h"
#include "compiler/check/prove/prove.h"
#include "tests/prove/all_cases.h"

namespace trampc::testing {

BruteForce::BruteForce(const Spec& spec, const SignatureKinds& signatures) : evidence(spec) {
  Encoder encoder;
  for (const Case& input : AllCases(spec, signatures)) {
    const Evidence::Shown shown = evidence.Examine(input);
    if (!shown.is_allowed) continue;
    faulty += shown.has_unwaived_fault;
    if (shown.has_code) {
      encoder.Encode(evidence.examiner().instantiator().instance());
      longest_code = std::max(longest_code, encoder.code().bytes.size());
    }
    for (const Fault& fault : evidence.last_faults().found) checks.insert(fault.check);
    if (!example.empty() || !(shown.has_unwaived_fault || shown.has_bound)) continue;
    example = CaseToJson(spec, input).dump();
    for (const Fault& fault : evidence.last_faults().found)
      example += fmt::format("\n  line {}: {}", fault.span.line, CheckName(fault.check));
    for (const std::string& bound : evidence.bounds) example += "\n  " + bound;
  }
}

ProofAlone::ProofAlone(const Spec& spec) : evidence(spec) {
  const auto examine = [&](const Case& input) {
    const Evidence::Shown shown = evidence.Examine(input);
    if (!shown.is_allowed) refused_witness = CaseToJson(spec, input).dump();
    if (shown.has_unwaived_fault) witness = CaseToJson(spec, input).dump();
    return shown.has_unwaived_fault;
  };
  const auto has_fired = [&](size_t i, Check check) { return evidence.HasFired(i, check); };
  for (const prove::Part part : prove::PartsOf(spec)) {
    prove::SpecProof proof = prove::ProveSpec(spec, part, {examine, has_fired});
    is_complete &= proof.is_complete;
    bounds.merge(proof.bounds);
    may_fire.merge(proof.may_fire);
  }
}

}  // namespace trampc::testing

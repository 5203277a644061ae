// Two ways to judge a spec, which must agree.
#pragma once

#include <set>
#include <string>

#include "compiler/check/evidence.h"
#include "tests/prove/random_spec.h"

namespace trampc::testing {

// Runs every case on its real bytes.
struct BruteForce {
  explicit BruteForce(const Spec& spec, const SignatureKinds& signatures = {});

  bool is_clean() const { return example.empty(); }

  Evidence evidence;
  uint64_t faulty = 0;  // Cases with a fault that is not waived.
  size_t longest_code = 0;
  std::set<Check> checks;  // Those that fail, waived or not.
  std::string example;     // The first case with a fault or a bound, and what it showed.
};

// The prover, with no search to help it.
struct ProofAlone {
  explicit ProofAlone(const Spec& spec);

  bool proves() const { return is_complete && witness.empty() && evidence.bounds.empty(); }

  Evidence evidence;
  bool is_complete = true;
  std::set<std::string> bounds;
  std::set<std::pair<size_t, Check>> may_fire;
  std::string witness;  // Of a fault that is not waived.
  std::string refused_witness;
};

}  // namespace trampc::testing

// Turns what goes wrong in one run into findings that show the code, the frame and the path.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/audit/judge/audit.h"
#include "compiler/audit/judge/follower.h"
#include "compiler/audit/judge/subject.h"
#include "compiler/spec/spec.h"

namespace trampc::audit {

// A span in audited code: its line is the index of an instruction.
inline constexpr uint32_t kAuditedFile = UINT32_MAX;

// A moment of a run.
struct Scene {
  const machine::State& state;
  const machine::Contract& contract;
  const machine::Annotations& annotations;
  const machine::Observer& observer;
  uint32_t instruction = 0;
  std::vector<Turn> path;
};

class FindingWriter {
 public:
  FindingWriter(const Spec& spec, const Subject& subject, const Script* script)
      : spec_(spec), subject_(subject), script_(script) {}

  // `span` is a line of the contract, an instruction, or nothing.
  Finding Describe(std::string_view check, const Explanation& explanation, Span span = {}) const;
  void Illustrate(const Scene& scene, Finding& finding) const;
  void PointAt(uint32_t instruction, Finding& finding) const;

  // Such as "`enter`" or "the body".
  std::string NameOfStep(uint32_t step) const;

 private:
  const Spec& spec_;
  const Subject& subject_;
  const Script* script_;
};

// For what could not be followed, at no one place.
Finding NotFollowed(std::string message);

}  // namespace trampc::audit

// What one of the two specs makes of a case.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend_x86/encoder.h"
#include "compiler/check/examiner.h"
#include "compiler/diff/promises.h"
#include "compiler/diff/translate.h"

namespace trampc::diff {

// Why there is no trampoline: a `require`, a value out of an input's range, or a fault.
struct Obstacle {
  std::string subject;
  std::string reason;
  Span span;
};

// Reuse one for many cases. What it shows lasts until the next.
class Side {
 public:
  // Cases are those of `shared`.
  Side(const Spec& shared, const Spec& own, const Spec& other);

  void Observe(const Case& input);
  // Only the frame, whether or not the spec accepts the case; null if there is none.
  const Frame* LayOut(const Case& input);

  // The inputs that only this spec has, and that make a difference to the last case. This observes
  // `input` again.
  std::vector<const Field*> OwnInputsThatMatter(const Case& input);
  // What the checker says of the last case.
  Faults Examine(bool explains);

  const Case& input() const { return input_; }
  const Instance& instance() const { return instantiator_.instance(); }
  const Code& code() const { return spec.code.empty() ? no_code_ : encoder_.code(); }
  Evaluator& evaluator() { return instantiator_.evaluator(); }

  const Spec& spec;
  std::optional<Obstacle> obstacle;
  std::optional<Obstacle> too_large;  // There is code to compare, but it passes `max_size`.
  Promises promises;

 private:
  void Compile();
  void Stop(Obstacle cause);
  std::string Fingerprint() const;

  Translator translator_;
  Case input_;
  Instantiator instantiator_;
  Encoder encoder_;
  Examiner examiner_;
  Code no_code_;
};

// Its name as messages give it: "flags.ip_arg", or "Program.kind" for a field.
std::string QualifiedName(const Spec& spec, const Field& field);

// The inputs and fields of `spec`, other than addresses and offsets, that `other` lacks.
std::vector<const Field*> OwnInputs(const Spec& spec, const Spec& other);

}  // namespace trampc::diff

// What one of the two specs makes of a case.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend_x86/encoder.h"
#include "compiler/check/examiner.h"
#include "compiler/diff/promises.h"
#include "compiler/diff/translate.h"
#include "compiler/machine/trace.h"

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
  // The same, without the hooks that this spec cannot take, or with each as one of the old kind
  // `stand_in`. Returns them.
  Users ObserveWithoutNewHooks(const Case& input, std::optional<size_t> stand_in);

  // The inputs that only this spec has, and that make a difference to the last case. This observes
  // `input` again.
  std::vector<const Field*> OwnInputsThatMatter(const Case& input);
  // Who uses them.
  const Users& UsersOfOwnInputs() const { return translator_.users; }
  // From now until the next case, nothing that is done for `users` is compared.
  void Excuse(const Users& users);
  bool IsExcused(const machine::Trace::Call& call) const;
  const Users& excused() const { return excused_; }

  // Runs the code of the last case, for the callers that `old` describes if it is not null. Returns
  // whether it ran to the end. Throws std::length_error.
  bool Run(const machine::Contract* old);
  const machine::Contract& contract() const { return contract_; }
  const machine::Trace& trace() const { return trace_; }
  // The input that gives the routine's address.
  std::string NameOf(const machine::Trace::Call& call) const;
  const Convention& ConventionOf(const machine::Trace::Call& call) const;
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
  // A run then shows what really happens after a fault, and no waiver makes a difference to it.
  struct WaivingAll : SpecAnnotations {
    using SpecAnnotations::SpecAnnotations;
    bool Waives(Check /*check*/) override { return true; }
  };

  void Compile();
  void Stop(Obstacle cause);
  std::string Fingerprint() const;

  Translator translator_;
  Case input_;
  Instantiator instantiator_;
  Encoder encoder_;
  Examiner examiner_;
  Code no_code_;
  Users excused_;
  ProgramBuilder programs_;
  ContractBuilder contracts_{spec};
  WaivingAll annotations_{instantiator_};
  machine::Contract contract_;
  machine::Machine machine_;
  machine::Trace trace_;
};

// Its name as messages give it: "flags.ip_arg", or "Program.kind" for a field.
std::string QualifiedName(const Spec& spec, const Field& field);

// The inputs and fields of `spec`, other than addresses and offsets, that `other` lacks.
std::vector<const Field*> OwnInputs(const Spec& spec, const Spec& other);

}  // namespace trampc::diff

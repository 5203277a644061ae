// Holds machine code that no spec made to the contracts of a spec.
// docs/design/audit.md works through an example.
#pragma once

#include <memory>

#include "compiler/audit/binary/stub.h"
#include "compiler/audit/judge/audit.h"
#include "compiler/instantiate/case.h"

namespace trampc::audit {

struct AuditOptions {
  bool honours_waivers = true;
  bool checks_unwind = true;
  bool may_be_cut = false;  // The bytes are a dump, which may stop short of the end of the code.
};

// Reuse one for many cases: it keeps its memory. Its methods throw SpecFault and MissingInput.
class Auditor {
 public:
  Auditor(const Spec& spec, AuditOptions options);
  ~Auditor();

  // If the code's origin is 0, it is the case's.
  Audit AuditBytes(const Case& input, MachineCode code);
  // The stub must outlast the auditor.
  Audit AuditStub(const Case& input, const Stub& stub);

 private:
  class Steps;
  std::unique_ptr<Steps> steps_;
};

}  // namespace trampc::audit

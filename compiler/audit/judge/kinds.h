// An audit with no signature: one for each kind of argument and of result.
#pragma once

#include <functional>
#include <string>

#include "compiler/audit/judge/audit.h"

namespace trampc::audit {

// `audit_for` takes a C prototype.
Audit AuditEachKind(const std::function<Audit(const std::string&)>& audit_for);

}  // namespace trampc::audit

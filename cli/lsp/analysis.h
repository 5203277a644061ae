// What is wrong with a document: first its syntax and names, then what the checker finds.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/lsp/workspace.h"
#include "compiler/spec/spec.h"

namespace trampc::lsp {

struct Analysis {
  std::optional<Spec> spec;
  std::optional<Diagnostic> error;  // If there is no spec.
  std::set<std::string> paths;      // Every file that was read or looked for.
};

Analysis Analyze(const Workspace& workspace, const std::string& path);

// Of a diagnostic that is no error: it says what the check left out.
inline constexpr const char* kBoundedCode = "bounded";

// The warnings, and the findings that are not waived, each with its witness in the message. Slow.
std::vector<Diagnostic> FindFaults(const Spec& spec, const std::string& path);

// An editor shows only what is in the document. A diagnostic from another file moves to its first
// note that is here, or else to the document's `extends` or first `import`.
Diagnostic MoveInto(const SourceFile& document, Diagnostic diagnostic);

}  // namespace trampc::lsp

// `diff --against`: which specs a repository has, then and now, and which of them belong together.
#pragma once

#include <string>
#include <vector>

#include "compiler/diff/git.h"
#include "compiler/diff/review.h"

namespace trampc {

// Each of `wanted` is a file, a directory or a spec's name; none means all. `bundled` are the files
// that imports fall back on. Throws InputError and UsageError.
Review ReviewRevision(GitRevision& revision, const std::vector<std::string>& wanted,
                      const std::vector<SourceFile>& bundled, const DiffOptions& options = {});

}  // namespace trampc

// Where a remark on a diff can be shown among the files of the current directory's repository.
#pragma once

#include "compiler/diff/diff.h"

namespace trampc {

// With the file's path from the root. Nowhere, if the file is absent, outside or in a submodule.
Location FromRepositoryRoot(Location location);

// A location of the new spec if it is in the repository. Otherwise the line of the spec's own files
// that most likely led there, or nowhere if it has none.
Location PlaceInRepository(const Diff& diff, const Location& location);

}  // namespace trampc

#pragma once

#include <vector>

#include "compiler/source/source_file.h"
#include "compiler/syntax/tree.h"

namespace trampc::syntax {

// Parses files[index]. Throws InputError at the first syntax error.
File Parse(const std::vector<SourceFile>& files, uint32_t index);

}  // namespace trampc::syntax

// Makes what it can of a file that is half typed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/tree.h"

namespace trampc::lsp {

// The words with which a declaration can begin.
const std::vector<std::string>& DeclarationKeywords();

// `text` with each byte of a comment turned into `#`, and each byte of a string into `"`.
std::string MaskCommentsAndStrings(std::string_view text);

// Like syntax::Parse, but leaves out the lines that do not parse. The rest keep their positions.
syntax::File Salvage(const SourceFile& file, uint32_t index);

}  // namespace trampc::lsp

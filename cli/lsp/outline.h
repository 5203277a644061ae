// What is declared in and around a document, however many errors it has.
#pragma once

#include <string>
#include <vector>

#include "cli/lsp/workspace.h"
#include "compiler/resolve/declarations.h"

namespace trampc::lsp {

class Outline {
 public:
  Outline(const Workspace& workspace, const std::string& path);

  const SourceFile& document() const { return files[index]; }

  std::vector<SourceFile> files;
  uint32_t index = 0;                  // Of the document.
  syntax::File tree;                   // Of the document.
  resolve::Declarations declarations;  // Of all the files.

 private:
  void Load(const Workspace& workspace, SourceFile file, const std::string& path, size_t depth);
  bool Has(const std::string& path) const;
};

// Whether it is an `import` or an `extends`.
bool NamesFile(const syntax::Declaration& declaration);

}  // namespace trampc::lsp

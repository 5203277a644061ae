// The files that the server sees: those open in the editor, then the disk, then the bundled ones.
// Only a bundled file has a relative path.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/source/source_file.h"

namespace trampc::lsp {

class Workspace {
 public:
  struct Document {
    std::string uri;
    std::string text;  // As the editor has it.
    int64_t version = 0;
  };

  std::map<std::string, Document> open;  // By path.

  // Throws UsageError if the file exists but cannot be read.
  std::optional<std::string> Read(const std::string& path) const;

  // What `import "name"` means in the file `importer`.
  std::optional<SourceFile> FindImport(const std::string& importer, const std::string& name) const;
  std::vector<std::string> ImportableNames(const std::string& importer) const;

  // The spec in which to judge a file. A part with no `main` and no parent may use the names of
  // whoever imports it, so it is judged in the first open or neighbouring file that does.
  std::string FindRoot(const std::string& path) const;

  // A bundled file is first copied to the user's cache directory, where an editor can open it.
  std::string UriOf(const std::string& path) const;

 private:
  std::vector<std::string> Neighbours(const std::string& path) const;
  bool Imports(const std::string& importer, const std::string& path) const;
};

}  // namespace trampc::lsp

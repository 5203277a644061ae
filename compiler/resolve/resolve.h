// From the path of a spec to a Spec.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/resolve/declarations.h"
#include "compiler/spec/named_spec.h"

namespace trampc {

// The text of a file, or nothing if there is no such file.
using FileReader = std::function<std::optional<std::string>(const std::string& path)>;

std::optional<std::string> ReadSpecFromDisk(const std::string& path);

// Could an import of `name` mean this bundled file? Any folder that it names must be the file's.
bool NamesBundledFile(const std::string& name, std::string_view path);

struct SpecSources {
  FileReader read = ReadSpecFromDisk;
  // An import that is not beside its importer is looked for here, by its file name.
  std::vector<SourceFile> bundled;
};

// Throws InputError at the first error in the spec, and UsageError if `path` cannot be read.
Spec ResolveSpec(const std::string& path, const SpecSources& sources);

// For what shows a spec in its own terms. They throw likewise.
NamedSpec ResolveNamedSpec(const std::string& path, const SpecSources& sources);
resolve::Declarations ReadDeclarations(const std::string& path, const SpecSources& sources);

}  // namespace trampc
